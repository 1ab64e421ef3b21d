"""The picture: each example as a pair of grids, then the test input, above a legend of the colours."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.families.arc.puzzle import ArcPuzzle, size_of
from avr_gym.families.arc.scenes import Grid
from avr_gym.imaging.canvas import GREY, INK, WHITE, Canvas, Color, Shape, lettering
from avr_gym.imaging.images import Image

PALETTE = ("#000000", "#0074D9", "#FF4136", "#2ECC40", "#FFDC00", "#AAAAAA", "#F012BE", "#FF851B", "#7FDBFF", "#870C25")
"""That of ARC-AGI. Not everyone can tell its colours apart, so a cell also shows its digit."""
RGB: list[Color] = [(red, green, blue) for red, green, blue in (bytes.fromhex(code[1:]) for code in PALETTE)]
LINE: Color = (72, 76, 96)
"""Of the lines between cells, and of nothing else."""
PIXELS, FILE_PIXELS = 896, 1344
"""The side of the picture of a generated puzzle, and of one from a file in the format of ARC-AGI."""
SMALLEST_CELL = 3

_DIGIT_COLORS = [WHITE if color in (0, 1, 2, 6, 9) else INK for color in range(10)]
_RGB_TABLE = np.array(RGB, np.uint8)
_DIGITS_FROM = 10
_LARGEST_CELL = 56
_MARGIN, _ARROW, _GAP, _TITLE, _LEGEND = 8, 20, 22, 24, 30
_NARROWEST = 140

Size = tuple[int, int]


class Panel(NamedTuple):
    """An input beside its output, or beside a question mark."""

    title: str
    grids: tuple[Grid, ...]


class Layout(NamedTuple):
    cell: int
    corners: tuple[tuple[int, int], ...]
    """Of each panel's first grid."""


def panels_of(puzzle: ArcPuzzle) -> list[Panel]:
    examples = [Panel(f"Example {number}", pair) for number, pair in enumerate(puzzle.examples, 1)]
    return [*examples, Panel("Test", (puzzle.test,))]


def layout_of(panels: Sequence[Panel], pixels: int) -> Layout | None:
    """The layout with the largest cells, or None if the panels do not fit."""
    return _layout(tuple(tuple(map(size_of, panel.grids)) for panel in panels), pixels)


@lru_cache(maxsize=1024)
def _layout(sizes: tuple[tuple[Size, ...], ...], pixels: int) -> Layout | None:
    cells = [(max(rows for rows, _ in pair), sum(columns for _, columns in pair), len(pair)) for pair in sizes]
    best, low, high = None, SMALLEST_CELL, _LARGEST_CELL
    while low <= high:
        cell = (low + high) // 2
        boxes = [(max(wide * cell + _ARROW * (5 - 2 * count), _NARROWEST), tall * cell) for tall, wide, count in cells]
        if corners := _flow(boxes, pixels):
            best, low = Layout(cell, corners), cell + 1
        else:
            high = cell - 1
    return best


def _flow(boxes: list[tuple[int, int]], pixels: int) -> tuple[tuple[int, int], ...]:
    """Boxes of (width, height) in lines like words, with the spare room shared out. Empty if they do not fit."""
    room = pixels - 2 * _MARGIN
    lines: list[list[tuple[int, int]]] = [[]]
    for width, height in boxes:
        if width > room:
            return ()
        if sum(other + _GAP for other, _ in lines[-1]) + width > room:
            lines.append([])
        lines[-1].append((width, height))
    heights = [_TITLE + max(height for _, height in line) for line in lines]
    spare = pixels - _LEGEND - _MARGIN - sum(heights)
    if spare < 0:
        return ()
    corners, y, most = [], 0, max(map(len, lines))
    pitch = (room + _GAP) // most
    # Panels stand in columns where they fit them.
    in_columns = all(width + _GAP <= pitch for width, _ in boxes)
    for line, height in zip(lines, heights):
        y += spare // (len(lines) + 1)
        slack = (room + _GAP - sum(width + _GAP for width, _ in line)) // len(line)
        x = _MARGIN + ((pitch - _GAP - max(width for width, _ in boxes)) // 2 if in_columns else slack // 2)
        for width, _ in line:
            corners.append((x, y + _TITLE))
            x += pitch if in_columns else width + _GAP + slack
        y += height
    return tuple(corners)


def panel_box(panels: Sequence[Panel], index: int, pixels: int) -> Region:
    """Where a panel's grids are in the picture."""
    layout = layout_of(panels, pixels)
    assert layout
    (x, y), grids = layout.corners[index], panels[index].grids
    width = sum(len(grid[0]) * layout.cell + _ARROW for grid in grids) - _ARROW
    return x, y, x + width + 1, y + max(map(len, grids)) * layout.cell + 1


def draw(panels: Sequence[Panel], pixels: int, region: Region | None = None) -> Image:
    """The picture, or a region of it drawn anew at the picture's size."""
    canvas, layout = Canvas(pixels, pixels, region), layout_of(panels, pixels)
    assert layout, "a file's puzzle is refused if it does not fit"
    cell = layout.cell
    for (title, grids), (x, y) in zip(panels, layout.corners):
        canvas.text(title, x, y - 10, 11, align="left")
        middle, right = y + min(map(len, grids)) * cell // 2, x + len(grids[0][0]) * cell
        canvas.text("→", right + _ARROW // 2, middle, 13, GREY)
        for grid, left in zip(grids, (x, right + _ARROW)):
            (_draw_enlarged if region else _draw_grid)(canvas, grid, left, y, cell)
        if len(grids) == 1:
            canvas.text("?", right + 2 * _ARROW, middle, 30)
    if not region:
        canvas.image[-_LEGEND:] = _legend(pixels)
    elif canvas.shows(0, pixels - _LEGEND, pixels, pixels):
        _draw_legend(canvas, pixels, pixels - _LEGEND)
    return canvas.image


def _draw_legend(canvas: Canvas, pixels: int, top: int) -> None:
    for color in range(10):
        x = pixels // 2 + 30 * (color - 5)
        canvas.box(x + 2, top + 2, x + 28, top + _LEGEND - 4, RGB[color])
        canvas.text(str(color), x + 15, top + _LEGEND // 2 - 1, 13, _DIGIT_COLORS[color])


@lru_cache(maxsize=2)
def _legend(pixels: int) -> Image:
    canvas = Canvas(pixels, _LEGEND)
    _draw_legend(canvas, pixels, 0)
    return canvas.image


def _draw_enlarged(canvas: Canvas, grid: Grid, x: int, y: int, cell: int) -> None:
    cells = _array(grid)
    right, bottom = x + cells.shape[1] * cell, y + len(cells) * cell
    if not canvas.shows(x, y, right + 1, bottom + 1):
        return
    canvas.cells(_RGB_TABLE.take(cells, axis=0), x, y, cell, LINE)
    if cell * canvas.scale < _DIGITS_FROM:
        return
    lefts, tops = range(x, right, cell), range(y, bottom, cell)
    columns = [(column, left) for column, left in enumerate(lefts) if canvas.shows(left, y, left + cell, bottom)]
    for row, top in zip(grid, tops):
        if canvas.shows(x, top, right, top + cell):
            _draw_digits(canvas, [(row[column], left) for column, left in columns], top, cell)


def _draw_digits(canvas: Canvas, cells: Iterable[tuple[int, int]], top: int, cell: int) -> None:
    """In one row of cells, each given by its colour and its left. Black ones have no digit."""
    middle, digits = (cell + 1) / 2, _digits(cell)
    for color, left in cells:
        if color:
            canvas.draw(digits[color], left + middle, top + middle, _DIGIT_COLORS[color])


@lru_cache(maxsize=64)
def _digits(cell: int) -> list[Shape]:
    return [lettering(str(color), cell * (0.6 if cell < 20 else 0.45)) for color in range(10)]


def _array(grid: Grid) -> Image:
    return np.frombuffer(b"".join(grid), np.uint8).reshape(len(grid), -1)


@lru_cache(maxsize=64)
def _tiles(cell: int) -> Image:
    """A cell of each colour with the lines above it and to its left, as (line of pixels, colour, bytes)."""
    canvas = Canvas(10 * cell, cell, ground=LINE)
    for color in range(10):
        canvas.box(color * cell + 1, 1, (color + 1) * cell, cell, RGB[color])
        if cell >= _DIGITS_FROM:
            _draw_digits(canvas, [(color, color * cell)], 0, cell)
    return canvas.image.reshape(cell, 10, 3 * cell)


def _draw_grid(canvas: Canvas, grid: Grid, x: int, y: int, cell: int) -> None:
    rows, columns = size_of(grid)
    target = canvas.image[y : y + rows * cell + 1, x : x + columns * cell + 1]
    lines = _tiles(cell).take(_array(grid), axis=1).reshape(cell, rows, -1)
    target[:-1, :-1].reshape(rows, cell, -1)[:] = lines.swapaxes(0, 1)
    target[-1] = target[:, -1] = LINE


def draw_alone(grid: Grid) -> Image:
    """One grid, about 224 pixels on its longer side."""
    rows, columns = size_of(grid)
    cell = min(max(224 // max(rows, columns), SMALLEST_CELL), _LARGEST_CELL)
    canvas = Canvas(max(columns * cell + 1, 32), max(rows * cell + 1, 32))
    _draw_grid(canvas, grid, 0, 0, cell)
    return canvas.image
