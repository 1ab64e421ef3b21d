"""Three ways to work the play page, with real input only: a mouse, a finger, and the keyboard alone.

Controls are named by CSS selectors. Points and boxes on the picture are in shares of its sides.
"""

import json
import time

_ARROW_STEP = 0.01


def labelled(label, within=""):
    return f'{within} [aria-label="{label}"]'.strip()


def _element(selector):
    return f"find({json.dumps(selector)})"


class Mouse:
    """For a page of Playwright's."""

    smallest = 20
    """The least side of a control, in pixels."""

    def __init__(self, page):
        self.page = page

    def wait_for(self, condition):
        self.page.wait_for_function(f"Boolean({condition})", polling=10)

    def press(self, selector, at=(0.5, 0.5)):
        self._click(*self._spots(selector, at)[0])

    def type(self, selector, text):
        self.press(selector, (0.2, 0.5))
        self._keys(*text)

    def choose(self, selector, option):
        """A menu's list is drawn by the system, outside the page."""
        self._spots(selector, (0.5, 0.5))
        self.page.select_option(selector, label=option)

    def point(self, x, y):
        self.press("#stage", (x, y))

    def mark(self, box):
        self._drag(*self._spots("#stage", box[:2], box[2:]))

    def _spots(self, selector, *points):
        """Scrolls to a control, and checks that it is large enough, on the screen and not covered."""
        spots, side, reached = self.page.evaluate(f"""(() => {{
            const element = {_element(selector)};
            element.scrollIntoView({{block: "center"}});
            const box = element.getBoundingClientRect();
            const spots = {json.dumps(points)}.map(([x, y]) => [box.x + x * box.width, box.y + y * box.height]);
            const target = element.closest(".board") ?? element;
            const reached = spots.every((spot) => target.contains(document.elementFromPoint(...spot)));
            return [spots, Math.min(box.width, box.height), reached];
        }})()""")
        assert reached, f"{selector} is out of reach"
        assert side >= self.smallest, f"{selector} is too small"
        return spots

    def _click(self, x, y):
        self.page.mouse.click(x, y)

    def _drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end)
        self.page.mouse.up()

    def _keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)


class Finger(Mouse):
    """Types on the phone's keyboard, but only into a field that it has tapped."""

    smallest = 19

    def __init__(self, page):
        super().__init__(page)
        self._screen = page.context.new_cdp_session(page)

    def _click(self, x, y):
        self.page.touchscreen.tap(x, y)

    def _drag(self, start, end):
        """The finger rests before it lifts. Otherwise the browser sees a fling, which the next tap only stops."""
        for kind, spots, ago in (("touchStart", [start], 0.4), ("touchMove", [end], 0.2), ("touchEnd", [], 0)):
            event = {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in spots], "timestamp": time.time() - ago}
            self._screen.send("Input.dispatchTouchEvent", event)


class FirefoxMouse(Mouse):
    """For a page of `firefox.py`."""

    def wait_for(self, condition):
        self.page.wait_for(condition)

    def choose(self, selector, option):
        self.page.evaluate(f"{_element(selector)}.focus()")
        self._keys(*_arrows_to_option(self.page, selector, option))

    def mark(self, box):
        self.page.drag("#stage", box[:2], box[2:])

    def _click(self, x, y):
        self.page.drag_through((x, y))

    def _keys(self, *keys):
        if keys:
            self.page.press(*keys)


class Keyboard(Mouse):
    """Reaches each control by Tab and the arrows, and checks at each stop that the focus can be seen."""

    def press(self, selector, at=None):
        self.reach(selector)
        self._keys("Space")

    def type(self, selector, text):
        self.reach(selector)
        self._keys(*text)

    def choose(self, selector, option):
        self.reach(selector)
        self._keys(*_arrows_to_option(self.page, selector, option))

    def mark(self, box):
        """The first arrow brings up a box, a tenth of the picture wide, in the middle."""
        self.reach("#stage")
        x1, y1, x2, y2 = (round(side / _ARROW_STEP) for side in box)
        self._keys("Escape", "ArrowRight", "ArrowLeft", *(f"Shift+{key}" for key in arrows(x2 - x1 - 10, y2 - y1 - 10)))
        self._keys(*arrows(x1 - 45, y1 - 45))

    def reach(self, selector):
        for _ in range(200):
            key, seen = self.page.evaluate(_NEXT_KEY, selector)
            assert seen, f"the focus cannot be seen on the way to {selector}"
            if key is None:
                return
            self._keys(key)
        raise AssertionError(f"the keyboard cannot reach {selector}")


# Within a group that is one stop of Tab, the arrows lead on: by a row as well, where the keys lie in a square.
_NEXT_KEY = """(selector) => {
    const [goal, here] = [find(selector), document.activeElement];
    const shown = here.closest(".keys label") ?? here;
    const [from, to] = [here, goal].map((one) => one.getBoundingClientRect());
    const inSight = from.bottom > 0 && from.top < innerHeight && getComputedStyle(shown).opacity > 0;
    const seen = here === document.body || (getComputedStyle(shown).outlineStyle !== "none" && inSight);
    if (here === goal) return [null, seen];
    const later = here.compareDocumentPosition(goal) & Node.DOCUMENT_POSITION_FOLLOWING;
    const group = goal.closest("[role=radiogroup], .opened");
    if (!group?.contains(here)) return [later ? "Tab" : "Shift+Tab", seen];
    const byRow = group.matches(".slots, .opened") && Math.abs(to.y - from.y) > 5;
    return [byRow ? (later ? "ArrowDown" : "ArrowUp") : later ? "ArrowRight" : "ArrowLeft", seen];
}"""


def arrows(across, down):
    return ["ArrowRight" if across > 0 else "ArrowLeft"] * abs(across) + ["ArrowDown" if down > 0 else "ArrowUp"] * abs(
        down
    )


def _arrows_to_option(page, selector, option):
    menu = _element(selector)
    options, chosen = page.evaluate(f"[[...{menu}.options].map((one) => one.text), {menu}.selectedIndex]")
    return arrows(0, options.index(option) - chosen)
