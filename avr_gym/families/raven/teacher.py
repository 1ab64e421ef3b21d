"""The built-in teacher for Raven: each attribute's eight values, the rule that fits them, and the ninth.

It follows the verdict's reading of the context, never the generator's labels, so all that it says can be seen in the
picture. Every line has a fixed form, which is what lets a small model learn it.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import Any

from avr_gym.core.randomness import Draw, pick
from avr_gym.core.teacher import Approach, Teacher, answer, call, think, verify
from avr_gym.families.raven import drawing, legend
from avr_gym.families.raven.layouts import ATTRIBUTES, INNER_GRID, LAYOUTS, SHAPES, SIZES, Component
from avr_gym.families.raven.panels import Item
from avr_gym.families.raven.puzzle import RavenPuzzle
from avr_gym.families.raven.reading import Part, Reading
from avr_gym.families.raven.rules import RULES, Rule
from avr_gym.families.raven.squares import TWIN_SIZES

_RULE_WORDS = (
    "constant",
    *(f"progression {way} {steps}" for steps in ("one", "two") for way in ("up", "down")),
    "arithmetic plus",
    "arithmetic minus",
    "distribute_three leftward",
    "distribute_three rightward",
)
_SAID = dict(zip(RULES, _RULE_WORDS, strict=True))
_WRITTEN: tuple[Sequence[Any], ...] = (SHAPES, SIZES, range(10))
_SIZE = ATTRIBUTES.index("size")
_MIXED, _EITHER_SIZE = "mixed", "0.6/0.7"
_SLOT_ROWS = tuple("".join(row) for length in (2, 3) for row in product("xo", repeat=length))
_NARROW_SLOT = 0.4


class RavenTeacher(Teacher):
    values = (*SHAPES, *LAYOUTS, _MIXED, _EITHER_SIZE, *_SLOT_ROWS)

    def needs_tools(self, puzzle: Any) -> bool:
        return min(slot.width for slot in LAYOUTS[puzzle.layout].slots) < _NARROW_SLOT

    def follow(self, puzzle: Any, approach: Approach, draw: Draw) -> list[str]:
        if not isinstance(puzzle, RavenPuzzle) or puzzle.packed:
            return super().follow(puzzle, approach, draw)
        replies, lines = [], [f"Layout: {puzzle.layout}"]
        if approach.look and "zoom" in approach.limits and not self.task.shows_choices:
            cells = legend.MATRIX_CELLS if self.task.settings.legend else drawing.MATRIX_CELLS
            (top, left), (bottom, right) = cells[3], cells[7]
            box = self.task.frame.from_pixels((left.start, top.start, right.stop, bottom.stop))
            last_panels = [round(side) for side in box]
            why = "Small differences matter, so I enlarge the panels next to the gap."
            replies.append(think(*lines, why) + call("zoom", bbox=last_panels))
            lines = ["The shapes and sizes are clear now."]
        items: list[Item] = []
        for component, (reading, *_) in zip(LAYOUTS[puzzle.layout].components, puzzle.readings):
            parts = [panel.part(component) for panel in puzzle.context]
            items += _work_out(component, parts, reading, lines)
        solution = self.task.solution(puzzle) if self.task.shows_choices else _panel(puzzle.layout, items)
        if approach.draft == "none":
            return [*replies, think(*lines) + answer(solution)]
        draft, finding = solution, "The draft continues every row."
        if approach.draft == "wrong":
            draft, finding = self._slip(puzzle, items, draw) or (draft, finding)
        return [*replies, think(*lines) + call("reflect", draft=draft), verify(finding) + answer(solution)]

    def _slip(self, puzzle: RavenPuzzle, items: list[Item], draw: Draw) -> tuple[dict[str, Any], str] | None:
        """A draft with one mistake, and what checking it finds. None if the mistake would not show."""
        if self.task.shows_choices:
            choice = pick(draw, [number + 1 for number in range(len(puzzle.choices)) if number != puzzle.target])
            return {"choice": choice}, "That choice breaks a rule of the last row."
        component, index = pick(draw, LAYOUTS[puzzle.layout].components), pick(draw, range(len(ATTRIBUTES)))
        name, value = ATTRIBUTES[index], pick(draw, component.scales[index].values)
        slipped = [item._replace(**{name: value}) if item.position in component.positions else item for item in items]
        draft = _panel(puzzle.layout, slipped)
        if self.task.judge(puzzle, self.task.answer_type.model_validate(draft)).correct:
            return None
        return draft, f"The {_title(component, name).lower()} of the draft breaks the last row, so I mend it."


def _work_out(component: Component, parts: Sequence[Part], reading: Reading, lines: list[str]) -> list[Item]:
    """Add one component's reasoning to `lines`, and return its objects in the ninth panel."""
    slots = reading.positions or tuple(component.positions[: reading.count])
    if component.is_grid:
        lines += _arrangement(component, parts, reading, slots)
    shared: list[int | None] = []
    for index, (fits, scale) in enumerate(zip(reading.fits, component.scales)):
        rule, ninth = next(iter(fits.items()), (None, scale.values[len(scale.values) // 2]))
        shared.append(None if isinstance(ninth, tuple) else ninth)
        ending = "each object keeps its own" if shared[-1] is None else _so(rule, _WRITTEN[index][ninth])
        seen = [_seen(component, part, index) for part in parts]
        lines.append(f"{_title(component, ATTRIBUTES[index])}: {_rows(seen)}; {ending}")
    if not component.is_grid or reading.attribute == "number" or reading.rule.name == "arithmetic":
        return [Item(slot, *shared) for slot in slots]  # type: ignore[arg-type]
    last = parts[-1]
    if reading.rule.name == "progression":
        slots = tuple(
            component.positions[(item.position - component.first + reading.rule.step) % len(component.slots)]
            for item in last
        )
    moves = [
        f"{item.position} {SHAPES[item.shape]} {SIZES[item.size]} {item.color} to {to}" for item, to in zip(last, slots)
    ]
    lines.append(f"Objects of the last panel: {', '.join(moves)}")
    return [
        Item(slot, *[own if value is None else value for own, value in zip(item[1:4], shared)])
        for item, slot in zip(last, slots)
    ]


def _arrangement(component: Component, parts: Sequence[Part], reading: Reading, slots: Sequence[int]) -> list[str]:
    filled = [_drawn(component, [item.position for item in part]) for part in parts]
    counts = [len(part) for part in parts]
    count_rule = next((rule for rule, n in component.counts.fitting(counts).items() if n == reading.count), None)
    slot_rule = reading.rule if reading.attribute == "position" else None
    return [
        f"{_title(component, 'slots')}, row by row, x where filled: {'; '.join(map(', '.join, _by_row(filled)))}",
        f"Number: {_rows(counts)}; {_so(count_rule, reading.count) if count_rule else 'no rule'}",
        f"Position: {_so(slot_rule, _drawn(component, slots))}",
    ]


def _seen(component: Component, part: Part, index: int) -> Any:
    """What a panel shows of one attribute. The size of some squares cannot be told, so it is left open."""
    visible = part
    if component is INNER_GRID and index == _SIZE:
        visible = [item for item in part if SHAPES[item.shape] != "square" or item.size not in TWIN_SIZES]
    levels = {getattr(item, ATTRIBUTES[index]) for item in visible}
    if not levels:
        return _EITHER_SIZE
    if len(levels) > 1 or (len(visible) < len(part) and not levels <= set(TWIN_SIZES)):
        return _MIXED
    return _WRITTEN[index][levels.pop()]


def _drawn(component: Component, filled: Sequence[int]) -> str:
    marks = "".join("x" if position in filled else "o" for position in component.positions)
    side = math.isqrt(len(marks))
    return " ".join(marks[start : start + side] for start in range(0, len(marks), side))


def _by_row(eight: Sequence[Any]) -> tuple[Sequence[Any], ...]:
    return eight[:3], eight[3:6], eight[6:]


def _rows(eight: Sequence[Any]) -> str:
    return ", ".join(" ".join(map(str, row)) for row in _by_row(eight))


def _so(rule: Rule | None, ninth: object) -> str:
    return f"no rule, so I take {ninth}" if rule is None else f"{_SAID[rule]}, so {ninth}"


def _title(component: Component, attribute: str) -> str:
    return f"{component.name} {attribute}".strip().capitalize()


def _panel(layout: str, items: list[Item]) -> dict[str, Any]:
    objects = [
        {"position": item.position, "shape": SHAPES[item.shape], "size": SIZES[item.size], "color": item.color}
        for item in items
    ]
    return {"config_type": layout, "objects": objects}
