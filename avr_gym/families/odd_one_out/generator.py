"""Draws scenes after P3 (Kotseruba et al., BMVC 2019): a jittered 7×7 grid of like items, of which one is changed."""

import colorsys
from itertools import product

from avr_gym.core.boxes import RELATIVE_SCALE, Box, Frame
from avr_gym.core.randomness import Draw, Split, pick, split_of, stream
from avr_gym.families.odd_one_out.controls import SceneControls
from avr_gym.families.odd_one_out.drawing import PATTERNS, SHAPES, UNLIKE, Color, Form
from avr_gym.families.odd_one_out.features import Features, in_order
from avr_gym.families.odd_one_out.levels import LADDER, LEVELS, Between, Level
from avr_gym.families.odd_one_out.puzzle import GRID, SCENE_SIZE, Content, Scene

ITEM_SIZE = 75
JITTER = 15

_LINES = [round((line + 0.5) * SCENE_SIZE / GRID) for line in range(GRID)]
_CELL_CENTRES = [(x, y) for y in _LINES for x in _LINES]
_JITTERS = list(product(range(-JITTER, JITTER + 1), repeat=2))
_DIRECTIONS = [direction for direction in product((-1, 0, 1), repeat=3) if any(direction)]
_NOT_AGAINST = {
    first: [second for second in _DIRECTIONS if sum(a * b for a, b in zip(first, second)) >= 0] for first in _DIRECTIONS
}
_SIZES_THAT_SHOW_DETAIL = (50, 120)


class SceneGenerator:
    """A pure function from a puzzle id to its scene."""

    def __init__(self, split: Split, controls: SceneControls, frame: Frame) -> None:
        self._split, self._frame = split, frame
        self._difficulty = controls.difficulty or LADDER.default
        labels = controls.labels()
        self._vocabulary = in_order(name for label in labels for name in label)
        counts = sorted({len(label) for label in labels}, reverse=True)
        # Each number of features is twice as likely as the next higher one.
        self._groups = [
            [label for label in labels if len(label) == count]
            for rank, count in enumerate(counts)
            for _ in range(2**rank)
        ]

    def __call__(self, puzzle_id: str) -> Scene:
        draw = stream(puzzle_id)
        label, difficulty = pick(draw, pick(draw, self._groups)), _between(draw, self._difficulty)
        level, cell = LEVELS[difficulty], int(draw() * GRID**2)
        form = Form(shape := pick(draw, SHAPES), 5 * int(draw() * 72), ITEM_SIZE, shape)
        odd_form = _change(draw, form, label, level)
        shift = _shift(draw, cell, level) if "location" in label else None
        faint = draw() < level.faint_share
        # Only colours are drawn again, and there are millions: every split has the same shares of all the rest.
        rest = repr((*form, *odd_form, cell, shift)).encode()
        while True:
            ground, color, odd_color = (_faint_colors if faint else _colors)(draw, level, "color" in label)
            if split_of(bytes(ground + color + odd_color) + rest) == self._split:
                break
        content = Content(ground, color, form, odd_color, odd_form, cell, shift)
        centres = _place(draw, content)
        box = self._box(centres[cell], odd_form)
        return Scene(puzzle_id, self._split, self._frame, box, label, self._vocabulary, difficulty, content, centres)

    def _box(self, centre: tuple[int, int], form: Form) -> Box:
        """The box lies on whole thousandths, so that an answer in whole numbers can be exact."""
        (x, y), (width, height) = centre, form.extent
        x1, y1, x2, y2 = (
            round(side * RELATIVE_SCALE / SCENE_SIZE) * self._frame.width / RELATIVE_SCALE
            for side in (x - width / 2, y - height / 2, x + width / 2, y + height / 2)
        )
        return x1, y1, x2, y2


def _between(draw: Draw, span: Between) -> int:
    return span[0] + int(draw() * (span[1] - span[0] + 1))


def _sign(draw: Draw) -> int:
    return 1 if draw() < 0.5 else -1


def _change(draw: Draw, form: Form, label: Features, level: Level) -> Form:
    if "orientation" in label:
        form = form._replace(angle=(form.angle + _sign(draw) * _between(draw, level.turn)) % 360)
    if "size" in label:
        # A large item that is also out of line would cover its neighbours.
        size = _between(draw, level.small if "location" in label or draw() < 0.5 else level.large)
        if not {"shape", "pattern", "focus"}.isdisjoint(label):
            size = min(max(size, _SIZES_THAT_SHOW_DETAIL[0]), _SIZES_THAT_SHOW_DETAIL[1])
        form = form._replace(size=size)
    if "shape" in label:
        form = form._replace(toward=pick(draw, UNLIKE[form.shape]), morph=level.morph)
    if "pattern" in label:
        form = form._replace(pattern=pick(draw, PATTERNS), period=level.period, depth=level.depth)
    if "focus" in label:
        # Full blur would wipe out a pattern, and the corners that tell shapes apart.
        most = 2 * level.period if "pattern" in label else 30 if "shape" in label else level.blur
        form = form._replace(blur=min(level.blur, most, form.size))
        if "pattern" in label:
            form = form._replace(blur=max(form.blur, LEVELS[-1].blur), period=max(form.period, 8))
    return form


def _shift(draw: Draw, cell: int, level: Level) -> tuple[int, int]:
    """Diagonally into the gap between four items; from the border, inwards."""
    dy, dx = (_between(draw, level.shift) * {0: 1, GRID - 1: -1}.get(line, _sign(draw)) for line in divmod(cell, GRID))
    return dx, dy


def _ground(draw: Draw) -> Color:
    grey = 30 + int(draw() * 184)
    return grey + int(draw() * 13), grey + int(draw() * 13), grey + int(draw() * 13)


def _vivid(hue: float, saturation: float, value: float) -> Color:
    red, green, blue = colorsys.hsv_to_rgb(hue % 1, saturation, value)
    return int(red), int(green), int(blue)


def _stepped(color: Color, direction: tuple[int, ...], step: int) -> Color:
    return color[0] + direction[0] * step, color[1] + direction[1] * step, color[2] + direction[2] * step


def _colors(draw: Draw, level: Level, differs: bool) -> tuple[Color, Color, Color]:
    """A greyish ground and vivid items, which stand out on it whatever their hue. Each channel has room for a step."""
    ground, hue, saturation, value = _ground(draw), draw(), 0.68 + 0.14 * draw(), 185 + 40 * draw()
    color = _vivid(hue, saturation, value)
    if not differs:
        return ground, color, color
    if level.hue:
        return ground, color, _vivid(hue + _sign(draw) * _between(draw, level.hue) / 360, saturation, value)
    return ground, color, _stepped(color, pick(draw, _DIRECTIONS), _between(draw, level.step))


def _faint_colors(draw: Draw, level: Level, differs: bool) -> tuple[Color, Color, Color]:
    """Items just off the ground, in grey or in hue. An odd colour never steps back towards the ground."""
    ground, direction = _ground(draw), pick(draw, _DIRECTIONS)
    color = _stepped(ground, direction, _between(draw, level.faint))
    if not differs:
        return ground, color, color
    return ground, color, _stepped(color, pick(draw, _NOT_AGAINST[direction]), _between(draw, level.step))


def _place(draw: Draw, content: Content) -> tuple[tuple[int, int], ...]:
    jitters = [_JITTERS[int(draw() * len(_JITTERS))] for _ in _CELL_CENTRES]
    if content.odd_shift:
        jitters[content.odd_cell] = content.odd_shift
    centres = [(x + dx, y + dy) for (x, y), (dx, dy) in zip(_CELL_CENTRES, jitters)]
    margin = content.odd_form.size // 2 + 3
    x, y = (min(max(place, margin), SCENE_SIZE - margin) for place in centres[content.odd_cell])
    centres[content.odd_cell] = x, y
    return tuple(centres)
