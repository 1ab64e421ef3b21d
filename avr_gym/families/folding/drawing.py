"""The picture: a frame for each step, the test sheet, the punches, and an empty frame for the answer."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.families.folding import paper
from avr_gym.families.folding.levels import ONE_OF_EACH, TestSheet
from avr_gym.families.folding.puzzle import Hidden, Question
from avr_gym.families.folding.rules import (
    DIRECTIONS,
    LETTERS,
    SIDES,
    Cell,
    Fold,
    Holes,
    Step,
    Turn,
    all_cells,
    index_of,
    on_table,
)
from avr_gym.imaging.canvas import GREY, INK, RED, WHITE, Canvas, Color, Shape, circle, line, polygon
from avr_gym.imaging.images import Image

PIXELS = 1008
_SLIM_SPAN = PIXELS // 7
"""Of a frame that holds only a caption and a question mark."""
_CAPTIONED_SPAN = PIXELS // 4
"""Smaller frames have captions as large as one of this span."""
GRID: Color = (176, 184, 194)
CREASE = RED
ARROW: Color = (16, 52, 112)
HOLE = INK
_LABEL: Color = (84, 90, 98)
_FORMER: Color = (240, 241, 243)
_UNKNOWN: Color = (250, 246, 234)
_SHADES = np.array(
    [WHITE, (212, 233, 249), (170, 210, 240), (133, 188, 230), (104, 167, 219), (84, 148, 206)], np.uint8
)
"""For no paper, and for 1, 2, up to 4, up to 8 and more layers."""
_SHADE_STEPS = (1, 2, 3, 5, 9)

STEP_CAPTIONS: dict[Turn | Hidden | None, str] = {
    None: "Fold",
    Turn(1): "Quarter turn right",
    Turn(2): "Half turn",
    Turn(3): "Quarter turn left",
    Hidden("fold"): "Hidden fold",
    Hidden("turn"): "Hidden turn",
}
TEST_PUNCHED, PUNCHED, OPENED = "Test sheet: punched", "Your sheet: punched", "Your sheet: opened"
TEST_OPENED: dict[TestSheet, str] = {
    "whole": "Test sheet: all holes",
    "patched": "Test sheet: some holes",
    "paired": "Test sheet: a hole of each",
    "unpaired": "Test sheet: unpaired holes",
}


class Panel(NamedTuple):
    """One frame: a square of `span` pixels at (x, y), which holds a caption and the table."""

    x: int
    y: int
    span: int
    size: int

    @property
    def cell(self) -> int:
        """The side of a cell. It is even, so that centres lie on whole pixels."""
        return int(self.span * 0.82) // (2 * self.size) * 2

    @property
    def side(self) -> int:
        return self.cell * self.size

    @property
    def left(self) -> int:
        return self.x + (self.span - self.side) // 2 + self.span // 50

    @property
    def top(self) -> int:
        return self.y + int(self.span * 0.15)

    def centre(self, row: float, column: float) -> tuple[float, float]:
        return self.left + (column - 0.5) * self.cell, self.top + (row - 0.5) * self.cell


@cache
def panels(count: int, size: int) -> tuple[Panel, ...]:
    """Frames in reading order, as large as the picture allows."""
    columns = math.isqrt(count - 1) + 1
    span = PIXELS // columns
    top = (PIXELS - span * math.ceil(count / columns)) // 2
    return tuple(Panel(at % columns * span, top + at // columns * span, span, size) for at in range(count))


@cache
def panels_under_hidden_steps(steps: int, size: int) -> tuple[Panel, ...]:
    """A row of slim frames for steps that show nothing, which leaves room for four large ones."""
    left, span = (PIXELS - steps * _SLIM_SPAN) // 2, (PIXELS - _SLIM_SPAN) // 2
    slim = [Panel(left + at * _SLIM_SPAN, 0, _SLIM_SPAN, 1) for at in range(steps)]
    large = [Panel(_SLIM_SPAN // 2 + at % 2 * span, _SLIM_SPAN + at // 2 * span, span, size) for at in range(4)]
    return (*slim, *large)


def frames_of(question: Question) -> tuple[Panel, ...]:
    all_hidden = all(isinstance(step, Hidden) for step in question.steps)
    if all_hidden and question.evidence and question.evidence.kind in ONE_OF_EACH:
        return panels_under_hidden_steps(len(question.steps), question.size)
    return panels(len(question.steps) + (4 if question.evidence else 2), question.size)


def draw(question: Question, draft: Holes | None = None, region: Region | None = None) -> Image:
    """The puzzle.

    Args:
        question: What is shown.
        draft: Holes to put in the last frame, in place of its question mark.
        region: The part to draw enlarged; by default all.
    """
    size, evidence, canvas = question.size, question.evidence, Canvas(PIXELS, PIXELS, region)
    frames = iter(frames_of(question))
    stages = [paper.layers(places) for places in paper.stages(size, question.known_steps())]

    def frame(words: str, stage: int) -> Panel:
        """The next frame, with the paper after so many steps if that may be shown."""
        panel = next(frames)
        if region is None:
            strip = caption_strip(panel.span, words)
            canvas.image[panel.y : panel.y + len(strip), panel.x : panel.x + panel.span] = strip
        else:
            _caption(canvas, panel, words)
        if panel.span == _SLIM_SPAN:
            canvas.box(panel.left, panel.top + 2, panel.left + panel.side, panel.top + panel.side, _UNKNOWN)
        else:
            _table(canvas, panel, stages[max(stage - 1, 0) : stage + 1] if stage < len(stages) else [])
        return panel

    for at, step in enumerate(question.steps):
        panel = frame(f"{at + 1}. {STEP_CAPTIONS[None if isinstance(step, Fold) else step]}", at)
        _step(canvas, panel, step, stages[at] if at < len(stages) else None)
    if evidence:
        _holes(canvas, frame(TEST_PUNCHED, len(question.steps)), evidence.punches)
        _holes(canvas, frame(TEST_OPENED[evidence.kind], 0), evidence.holes)
    _holes(canvas, frame(PUNCHED, len(question.steps)), question.punches)
    last = frame(OPENED, 0)
    if draft is None:
        _question_mark(canvas, last)
    else:
        _holes(canvas, last, draft)
    return canvas.image


def draw_opened(size: int, holes: Holes) -> Image:
    """Holes on a sheet with its grid and numbers."""
    canvas, panel = Canvas(PIXELS // 3, PIXELS // 3), Panel(0, 0, PIXELS // 3, size)
    _table(canvas, panel, [paper.layers(paper.flat(size))])
    _holes(canvas, panel, holes)
    return canvas.image


def draw_holes(size: int, holes: Holes) -> Image:
    """Holes alone on white."""
    cell = 256 // size // 2 * 2
    canvas = Canvas(cell * size, cell * size)
    for hole in holes:
        if on_table(hole.cell, size):
            canvas.draw(hole_shape(hole.shape, cell), (hole.column - 0.5) * cell, (hole.row - 0.5) * cell, HOLE)
    return canvas.image


@cache
def caption_strip(span: int, words: str) -> Image:
    """The top of a frame with its caption, drawn once."""
    canvas = Canvas(span, max(span, _CAPTIONED_SPAN) // 11)
    _caption(canvas, Panel(0, 0, span, 1), words)
    return canvas.image


def _caption(canvas: Canvas, panel: Panel, words: str) -> None:
    scale = max(panel.span, _CAPTIONED_SPAN)
    canvas.text(words, panel.x + panel.span * 0.52, panel.y + scale * 0.05, scale // 24)


def _table(canvas: Canvas, panel: Panel, stages: list[np.ndarray]) -> None:
    """The grid with the last of some stages of the paper, over the faint shape of the first; or with no paper."""
    size, left, top, side = panel.size, panel.left, panel.top, panel.side
    if not canvas.shows(panel.x, panel.y, panel.x + panel.span, panel.y + panel.span):
        return
    if stages:
        colors = _SHADES[np.searchsorted(_SHADE_STEPS, stages[-1], side="right")]
        colors[(stages[0] > 0) & (stages[-1] == 0)] = _FORMER
        _paper(canvas, panel, colors.reshape(size * size, 4, 3))
    else:
        canvas.box(left, top, left + side, top + side, _UNKNOWN)
    for offset in range(panel.cell, side, panel.cell):
        canvas.box(left + offset, top, left + offset + 1, top + side, GRID)
        canvas.box(left, top + offset, left + side, top + offset + 1, GRID)
    canvas.border(left - 1, top - 1, left + side + 1, top + side + 1, GREY)
    if canvas.scale == 1:
        above, beside = _number_strips(panel._replace(x=0, y=0))
        canvas.image[top - 1 - len(above) : top - 1, left : left + side] = above
        canvas.image[top : top + side, left - 1 - beside.shape[1] : left - 1] = beside
    else:
        _numbers(canvas, panel)


def _paper(canvas: Canvas, panel: Panel, colors: Image) -> None:
    """Fill the cells, given the colours of their quarters."""
    whole = colors[:, 0]
    if (whole == whole[0]).all():
        canvas.box(panel.left, panel.top, panel.left + panel.side, panel.top + panel.side, tuple(whole[0].tolist()))
    else:
        canvas.cells(whole.reshape(panel.size, panel.size, 3), panel.left, panel.top, panel.cell)
    differs = (colors != whole[:, None]).any(axis=2)
    for index in np.flatnonzero(differs.any(axis=1)).tolist():
        quarters = [tuple(color) for color in colors[index].tolist()]
        for color in dict.fromkeys(quarters):
            if color != quarters[0]:
                shape = _quarters(tuple(other == color for other in quarters), panel.cell)
                canvas.draw(shape, *panel.centre(*all_cells(panel.size)[index]), color)


@cache
def _quarters(which: tuple[bool, ...], cell: int) -> Shape:
    half = cell / 2
    corners = [(-half, -half), (half, -half), (half, half), (-half, half), (-half, -half)]
    return Shape(tuple(((0, 0), corners[side], corners[side + 1]) for side in range(4) if which[side]))


def _numbers(canvas: Canvas, panel: Panel) -> None:
    height = min(panel.span // 32, int(panel.cell * 0.44))
    for number in range(1, panel.size + 1):
        x, y = panel.centre(number, number)
        canvas.text(str(number), x, panel.top - panel.span // 36, height, _LABEL)
        canvas.text(str(number), panel.left - panel.span // 60, y, height, _LABEL, "right")


@lru_cache(maxsize=64)
def _number_strips(panel: Panel) -> tuple[Image, Image]:
    """The numbers of the columns and of the rows, drawn once, since every frame repeats them."""
    canvas, left, top = Canvas(panel.span, panel.span), panel.left, panel.top
    _numbers(canvas, panel)
    above = canvas.image[top - panel.span // 18 : top - 1, left : left + panel.side]
    return above, canvas.image[top : top + panel.side, left - panel.span // 12 : left - 1]


def _step(canvas: Canvas, panel: Panel, step: Step | Hidden, layers: np.ndarray | None) -> None:
    if isinstance(step, Hidden):
        _question_mark(canvas, panel)
    elif isinstance(step, Turn):
        middle = (panel.size + 1) / 2
        for shape in _turn_arrow(step.quarters, panel.side // 4):
            canvas.draw(shape, *panel.centre(middle, middle), ARROW)
    else:
        _fold(canvas, panel, step, layers)


def _fold(canvas: Canvas, panel: Panel, fold: Fold, layers: np.ndarray | None) -> None:
    """The crease across the whole table, and an arrow over it where the paper is."""
    (down, right), width = DIRECTIONS[fold.direction], max(panel.span // 90, 3)
    along = _along_crease(panel.size, fold)
    dashes = max(panel.cell // 24, 1)
    dash = _dashes(down, right, panel.cell, dashes, width)
    back = 0 if fold.diagonal else 0.5
    for row, column in along:
        canvas.draw(dash, *panel.centre(row - back * down, column - back * right), CREASE)
    if layers is not None:
        covered = layers.reshape(-1, 4).max(axis=1)
        along = [cell for cell in along if covered[index_of(cell, panel.size)]] or along
    y, x = ((first + last) / 2 for first, last in zip(along[0], along[-1]))
    canvas.draw(_arrow(down, right, panel.span // 11), *panel.centre(y - back * down, x - back * right), ARROW)


@cache
def _along_crease(size: int, fold: Fold) -> list[Cell]:
    """The cells that a diagonal crease cuts, or those just past a straight one."""
    return [cell for cell in all_cells(size) if 0 <= fold.past(cell) <= 1]


@cache
def _dashes(down: int, right: int, cell: int, count: int, width: int) -> Shape:
    """A cell's length of crease."""
    ends = [[cell * ((dash + share) / count - 0.5) for share in (0.24, 0.76)] for dash in range(count)]
    return Shape(tuple(tuple((down * at, -right * at) for at in pair) for pair in ends), width)


@cache
def _arrow(down: int, right: int, reach: int) -> Shape:
    unit = reach / math.sqrt(down * down + right * right)
    outline = [(-1, -0.09), (0.35, -0.09), (0.35, -0.36), (1, 0), (0.35, 0.36), (0.35, 0.09), (-1, 0.09)]
    return polygon([((on * right - by * down) * unit, (on * down + by * right) * unit) for on, by in outline])


@cache
def _turn_arrow(quarters: int, radius: int) -> tuple[Shape, Shape]:
    """An arc from the top, as long as the turn, and its head."""
    sign, rim = -1 if quarters == 3 else 1, circle(radius).paths[0]
    arc = [(sign * x, y) for x, y in rim[: len(rim) // (2 if quarters == 2 else 4) + 1]]
    (x, y), head = arc[-1], radius / 4
    if quarters == 2:
        return line(arc, radius / 9), polygon([(x, y - head), (x, y + head), (x - 1.6 * head, y)])
    return line(arc, radius / 9), polygon([(x - head, y), (x + head, y), (x, y + 1.6 * head)])


def _question_mark(canvas: Canvas, panel: Panel) -> None:
    middle = (panel.size + 1) / 2
    canvas.text("?", *panel.centre(middle, middle), panel.span // 4, GREY)


def _holes(canvas: Canvas, panel: Panel, holes: Holes) -> None:
    for hole in holes:
        if on_table(hole.cell, panel.size):
            draw_hole(canvas, hole.shape, panel.cell, *panel.centre(*hole.cell))


def draw_hole(canvas: Canvas, name: str, cell: int, x: float, y: float) -> None:
    """A shape, or a round hole with a letter, centred at (x, y) in a cell of so many pixels a side."""
    if name in LETTERS:
        canvas.draw(circle(cell / 2 - 0.5), x, y, HOLE)
        canvas.text(name, x, y, cell * 0.56, WHITE)
    else:
        canvas.draw(hole_shape(name, cell), x, y, HOLE)


@cache
def hole_shape(name: str, cell: int) -> Shape:
    """A hole in a cell of so many pixels a side."""
    if name == "round":
        return circle(cell * 0.3)
    if name == "square":
        return polygon([(x * cell * 0.3, y * cell * 0.3) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
    ahead, _, aside = name.partition("-")
    down, right = SIDES[ahead]
    side_down, side_right = SIDES[aside] if aside else (right, -down)
    flag = [(-0.4, -0.3), (0.4, -0.3), (0.4, -0.16), (0.17, 0.36), (-0.06, -0.16), (-0.4, -0.16)]
    outline = flag if aside else [(0.39, 0), (-0.34, 0.26), (-0.34, -0.26)]
    return polygon([((on * right + by * side_right) * cell, (on * down + by * side_down) * cell) for on, by in outline])
