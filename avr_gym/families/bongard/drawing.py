"""A puzzle as a picture: the two sides of examples next to each other, and the queries below them."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from avr_gym.core.boxes import Region
from avr_gym.families.bongard.levels import QUERIES
from avr_gym.families.bongard.scenes import SIDE, Board, Scene
from avr_gym.imaging import canvas
from avr_gym.imaging.canvas import Canvas, Color, Path, Point, Shape
from avr_gym.imaging.images import Image

Look = tuple[str, str, str, str]

PIXELS = 1344
STRIPE, SOLID, GROUND = canvas.ORANGE, canvas.BLUE, canvas.WHITE
_MARGIN, _GAP, _AISLE, _HEADING, _CAPTION = 14, 8, 36, 34, 20
_YES, _NO = canvas.GREEN, canvas.RED

_OUTLINES: dict[str, Path] = {
    "oval": tuple((0.58 * x, 0.86 * y) for x, y in canvas.circle(0.5).paths[0]),
    "box": ((-0.26, -0.37), (0.26, -0.37), (0.26, 0.37), (-0.26, 0.37)),
    "triangle": ((0, -0.45), (0.27, 0.37), (-0.27, 0.37)),
}
"""Large and upright, in cells. All are longer than wide, so that an angle always shows."""
_SCALES = {"large": 1.0, "medium": 0.67, "small": 0.41}
_TURNS = {"upright": (1.0, 0.0), "tilted": (0.7071, 0.7071), "lying": (0.0, 1.0)}
"""The cosine and the sine."""


class Layout(NamedTuple):
    """Where the panels lie, for one number of examples."""

    cell: int
    corners: tuple[tuple[int, int], ...]
    """The top left corner of each panel, in the order of `Board.scenes`."""

    @property
    def panel(self) -> int:
        return SIDE * self.cell

    def around(self, panels: slice) -> Region:
        """The box that holds some panels with their captions."""
        xs, ys = zip(*self.corners[panels])
        return min(xs), min(ys) - _CAPTION, max(xs) + self.panel, max(ys) + self.panel


@cache
def layout_of(examples: int) -> Layout:
    """The layout with the largest panels for so many examples a side."""
    return max((_layout(examples, columns) for columns in (2, 3, 4)), key=lambda layout: layout.cell)


def _layout(examples: int, columns: int) -> Layout:
    query_columns = QUERIES if 2 * columns >= QUERIES else QUERIES // 2
    example_rows = math.ceil(examples / columns)
    rows = example_rows + QUERIES // query_columns
    across = (PIXELS - 2 * _MARGIN - _AISLE - 2 * (columns - 1) * _GAP) // (2 * columns)
    down = (PIXELS - 2 * _MARGIN - 2 * _HEADING - _GAP) // rows - _CAPTION
    cell = min(across, down) // SIDE
    wide, high = SIDE * cell + _GAP, SIDE * cell + _CAPTION
    top = (PIXELS - rows * high - 2 * _HEADING - _GAP) // 2 + _HEADING + _CAPTION
    lefts = ((PIXELS - _AISLE) // 2 - columns * wide + _GAP, (PIXELS + _AISLE) // 2)
    corners = [(left + at % columns * wide, top + at // columns * high) for left in lefts for at in range(examples)]
    left, top = (PIXELS - query_columns * wide + _GAP) // 2, top + example_rows * high + _HEADING + _GAP
    corners += [(left + at % query_columns * wide, top + at // query_columns * high) for at in range(QUERIES)]
    return Layout(cell, tuple(corners))


def names_of(examples: int) -> list[str]:
    """What the scenes are called, in the order of `Board.scenes`."""
    parts = (("Y", examples), ("N", examples), ("Q", QUERIES))
    return [f"{letter}{number}" for letter, count in parts for number in range(1, count + 1)]


def draw(board: Board, region: Region | None = None) -> Image:
    """The whole picture, or a region of it drawn anew at the same size.

    Args:
        board: The scenes.
        region: The part to show; by default all.
    """
    examples = len(board.positives)
    layout = layout_of(examples)
    if region is None:
        sheet = Canvas(1, 1)
        sheet.image = empty_picture(examples).copy()
    else:
        sheet = Canvas(PIXELS, PIXELS, region, canvas.PAPER)
        _draw_panels(sheet, examples)
    for scene, (left, top) in zip(board.scenes, layout.corners):
        if sheet.shows(left, top, left + layout.panel, top + layout.panel):
            _draw_scene(sheet, scene, left, top, layout.cell, reuse=region is None)
    return sheet.image


def draw_labels(picture: Image, examples: int, labels: Sequence[bool]) -> Image:
    """A copy of the picture in which each query is framed and captioned with a label.

    Args:
        picture: The whole picture.
        examples: How many each side has.
        labels: One for each query.
    """
    sheet, layout = Canvas(1, 1), layout_of(examples)
    sheet.image = picture.copy()
    for (left, top), label in zip(layout.corners[-QUERIES:], labels):
        color, right = _YES if label else _NO, left + layout.panel
        sheet.border(left - 3, top - 3, right + 3, top + layout.panel + 3, color, 3)
        sheet.box(right - 56, top - _CAPTION + 2, right + 3, top, color)
        sheet.text("YES" if label else "NO", right - 26, top - 9, 12, canvas.WHITE)
    return sheet.image


@lru_cache(maxsize=6)
def empty_picture(examples: int) -> Image:
    """The picture without its objects. It is shared, so do not write into it."""
    sheet = Canvas(PIXELS, PIXELS, ground=canvas.PAPER)
    _draw_panels(sheet, examples)
    return sheet.image


def _draw_panels(sheet: Canvas, examples: int) -> None:
    layout, names = layout_of(examples), names_of(examples)
    parts: list[tuple[slice, str, Color]] = [
        (slice(examples), "YES: these follow the rule", _YES),
        (slice(examples, 2 * examples), "NO: these do not", _NO),
        (slice(2 * examples, None), "Which of these follow the rule?", canvas.GREY),
    ]
    for panels, heading, color in parts:
        left, top, right, _ = layout.around(panels)
        sheet.box(left - 2, top - _HEADING + 4, right + 2, top, color)
        sheet.text(heading, (left + right) / 2, top - _HEADING / 2 + 2, 15, canvas.WHITE)
        for name, (x, y) in zip(names[panels], layout.corners[panels]):
            if not sheet.shows(x - 2, y - _CAPTION, x + layout.panel + 2, y + layout.panel + 2):
                continue
            sheet.text(name, x, y - 11, 11, canvas.INK, "left")
            sheet.box(x, y, x + layout.panel, y + layout.panel, GROUND)
            for step in range(layout.cell, layout.panel, layout.cell):
                sheet.box(x + step, y, x + step + 1, y + layout.panel, canvas.FAINT)
                sheet.box(x, y + step, x + layout.panel, y + step + 1, canvas.FAINT)
            sheet.border(x - 2, y - 2, x + layout.panel + 2, y + layout.panel + 2, color, 2)


def _draw_scene(sheet: Canvas, scene: Scene, left: int, top: int, cell: int, reuse: bool) -> None:
    """With `reuse`, an object that is alone in its cell is copied from a tile, which gives the same pixels."""
    shifts: dict[int, tuple[int, int]] = {}
    for first, second in scene.contacts:
        looks, sideways = {item.cell: item.look for item in scene.items}, second == first + 1
        forth, back = _approach(looks[first], looks[second], sideways, cell)
        shifts[first], shifts[second] = ((forth, 0), (-back, 0)) if sideways else ((0, forth), (0, -back))
    for item in scene.items:
        x, y = left + item.cell % SIDE * cell, top + item.cell // SIDE * cell
        if reuse and not item.inner and item.cell not in shifts:
            sheet.image[y + 1 : y + cell, x + 1 : x + cell] = tile(item.look, cell)[1:, 1:]
        else:
            across, down = shifts.get(item.cell, (0, 0))
            for shape, color in _layers(item.look, cell, item.inner):
                sheet.draw(shape, x + cell // 2 + across, y + cell // 2 + down, color)


@lru_cache(maxsize=1024)
def tile(look: Look, cell: int) -> Image:
    """One object in the middle of a cell."""
    sheet = Canvas(cell, cell, ground=GROUND)
    for shape, color in _layers(look, cell):
        sheet.draw(shape, cell // 2, cell // 2, color)
    return sheet.image


def _outline(look: Look, cell: int) -> Path:
    shape, _, size, angle = look
    (cos, sin), scale = _TURNS[angle], _SCALES[size] * (cell - 4)
    return tuple(((x * cos - y * sin) * scale, (x * sin + y * cos) * scale) for x, y in _OUTLINES[shape])


@lru_cache(maxsize=1024)
def _layers(look: Look, cell: int, inner: bool = False) -> tuple[tuple[Shape, Color], ...]:
    """What to draw for one object. An inner one has a white rim, which sets it off from the fill around it."""
    outline, fill = _outline(look, cell), look[1]
    body, edge, rim = _shapes(outline, cell)
    layers = [(rim, canvas.WHITE)] if inner else []
    layers.append((body, SOLID if fill == "solid" else canvas.WHITE))
    if fill == "striped":
        period = max(cell // 14, 4)
        tops = range(-(cell // period) * period, cell, period)
        bands = [_cut(_cut(outline, top, 1), top + (period + 1) // 2, -1) for top in tops]
        layers.append((Shape(tuple(band for band in bands if band)), STRIPE))
    return (*layers, (edge, canvas.INK))


@lru_cache(maxsize=1024)
def _shapes(outline: Path, cell: int) -> tuple[Shape, Shape, Shape]:
    """A body, its edge and its rim. All fills share them, so that a canvas need not compare their points."""
    body, stroke = canvas.polygon(outline), max(cell / 36, 2)
    return body, body.outlined(stroke), body.outlined(stroke + cell / 20)


def _cut(path: Path, level: float, side: int) -> Path:
    """The part of a convex outline below (`side` 1) or above (-1) a horizontal line."""
    kept: list[Point] = []
    for (x1, y1), (x2, y2) in zip(path, path[1:] + path[:1]):
        if (y1 - level) * side >= 0:
            kept.append((x1, y1))
        if (y1 - level) * (y2 - level) < 0:
            kept.append((x1 + (x2 - x1) * (level - y1) / (y2 - y1), level))
    return tuple(kept)


@lru_cache(maxsize=1024)
def _profile(look: Look, sideways: bool, cell: int) -> dict[int, tuple[int, int]]:
    """For each row of pixels that an object has ink in, or each column, the first and the last, from its centre."""
    inked = tile(look, cell).max(axis=2) < 128
    lines = (line.nonzero()[0] - cell // 2 for line in (inked if sideways else inked.T))
    return {at: (int(ink[0]), int(ink[-1])) for at, ink in enumerate(lines) if len(ink)}


@lru_cache(maxsize=16384)
def _approach(first: Look, second: Look, sideways: bool, cell: int) -> tuple[int, int]:
    """How far each of two neighbours moves towards the other, so that they meet at the line between their cells."""
    one, other = _profile(first, sideways, cell), _profile(second, sideways, cell)
    apart = 1 + max(one[at][1] - other[at][0] for at in one.keys() & other.keys())
    reach = max(last for _, last in one.values()), -min(start for start, _ in other.values())
    forth = cell - cell // 2 - apart * reach[0] // sum(reach)
    return forth, cell - apart - forth
