"""Panels, the matrix and the sheet with choices, as grey images."""

from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from avr_gym.families.raven.layouts import LAYOUTS, OUTER
from avr_gym.families.raven.panels import Panel
from avr_gym.families.raven.sprites import FORMS, SIDE, sprite
from avr_gym.imaging.images import Image

MATRIX_SIDE = 3 * SIDE
SHEET_WIDTH, SHEET_HEIGHT = 672, 896
RULE_GREY = 150

Region = tuple[slice, slice]
Drawable = Panel | Image
"""A panel, or the pixels that a file holds for it."""


def _cell(top: int, left: int) -> Region:
    return slice(top, top + SIDE), slice(left, left + SIDE)


MATRIX_CELLS = [_cell(row * SIDE, column * SIDE) for row in range(3) for column in range(3)]
SHEET_MATRIX = slice(8, 8 + MATRIX_SIDE), slice(96, 96 + MATRIX_SIDE)
SHEET_CHOICES = [_cell(top, 4 + 168 * column) for top in (532, 728) for column in range(4)]
_MARK = slice(360, 440), slice(370, 430)

_ACROSS, _MIDDLE = slice(None), slice(SIDE // 2, SIDE // 2 + 1)
DIVIDERS = {"left_right": (_ACROSS, _MIDDLE), "up_down": (_MIDDLE, _ACROSS)}

_Paste = tuple[Region, Image, int, int | None]
"""Where an object goes; its pixels in each colour; the room that it needs for its box to be copied whole; and the room
that it leaves if it is white, or None if it takes none. Room is a distance from the panel's centre, free of ink."""
_NO_ROOM = -1
_pastes: dict[str, list[list[_Paste | None]]] = {
    name: [[None] * len(FORMS) for _ in layout.slots] for name, layout in LAYOUTS.items()
}


def _paste_for(layout: str, position: int, shape: int, size: float, angle: float) -> _Paste:
    """Of the objects that puzzles have, only an outer one can have ink in the box of another."""
    drawn = sprite(LAYOUTS[layout].slots[position], shape, size, angle)
    region, form = drawn.region, FORMS.get((shape, size, angle))
    if form is None:
        return region, drawn.shades, SIDE + 1, _NO_ROOM
    needs, leaves, middle = 0, None, SIDE // 2
    if LAYOUTS[layout].components[0] is OUTER and position:
        needs = max(max(middle - side.start, side.stop - 1 - middle) for side in region)
    elif LAYOUTS[layout].components[0] is OUTER:
        rows, columns = np.nonzero(drawn.shades[0] < 255)
        leaves = int(np.maximum(abs(rows + drawn.top - middle), abs(columns + drawn.left - middle)).min()) - 1
    paste = _pastes[layout][position][form] = region, drawn.shades, needs, leaves
    return paste


def paint(cell: Image, panel: Drawable, divider: bool = True) -> None:
    """Draw a panel into a white 160×160 view."""
    if not isinstance(panel, Panel):
        np.minimum(cell, panel, out=cell)
        return
    layout = panel.layout
    known, room = _pastes[layout], SIDE
    for position, shape, size, color, angle in panel.objects:
        form = FORMS.get((shape, size, angle))
        paste = None if form is None else known[position][form]
        region, shades, needs, leaves = paste or _paste_for(layout, position, shape, size, angle)
        if needs <= room:
            cell[region] = shades[color]
        else:
            pixels = shades[color]
            cv2.copyTo(pixels, ~pixels, cell[region])
        if leaves is not None:
            room = _NO_ROOM if color else leaves
    if divider and layout in DIVIDERS:
        cell[DIVIDERS[layout]] = 0


def _white(*shape: int) -> Image:
    image = np.empty(shape, np.uint8)
    image.fill(255)
    return image


def draw_panel(panel: Drawable, divider: bool = True) -> Image:
    cell = _white(SIDE, SIDE)
    paint(cell, panel, divider)
    return cell


def draw_panels(panels: Sequence[Drawable], side: int = SIDE) -> Image:
    """An array of shape (number of panels, side, side). They are shrunk one by one, which wakes no thread of OpenCV."""
    stack = np.empty((len(panels), side, side), np.uint8)
    for cell, panel in zip(stack, panels):
        cv2.resize(draw_panel(panel), (side, side), cell, interpolation=cv2.INTER_AREA)
    return stack


def draw_matrix(panels: Sequence[Drawable]) -> Image:
    """The 3×3 matrix: with eight panels the last cell holds a question mark."""
    matrix = _empty_matrix(len(panels) < 9)
    for cell, panel in zip(MATRIX_CELLS, panels):
        paint(matrix[cell], panel)
    return matrix


def draw_sheet(panels: Sequence[Drawable], choices: Sequence[Drawable]) -> Image:
    """The matrix above its eight numbered choices."""
    sheet = _empty_sheet(len(panels) < 9).copy()
    matrix = sheet[SHEET_MATRIX]
    for cell, panel in zip(MATRIX_CELLS, panels):
        paint(matrix[cell], panel)
    for cell, choice in zip(SHEET_CHOICES, choices):
        paint(sheet[cell], choice)
    return sheet


def _empty_matrix(question_mark: bool) -> Image:
    """Made anew each time, which is quicker than to read a copy from memory."""
    matrix = _white(MATRIX_SIDE, MATRIX_SIDE)
    # No object of a puzzle reaches a panel's last row or column, so these lines hide nothing.
    matrix[SIDE - 1 : -1 : SIDE] = matrix[:, SIDE - 1] = matrix[:, 2 * SIDE - 1] = RULE_GREY
    if question_mark:
        matrix[_MARK] = _question_mark()
    return matrix


@cache
def _question_mark() -> Image:
    matrix = _empty_matrix(False)
    _write(matrix, "?", 2.5 * SIDE, 2.5 * SIDE, 30)
    return matrix[_MARK].copy()


@cache
def _empty_sheet(question_mark: bool) -> Image:
    sheet = _white(SHEET_HEIGHT, SHEET_WIDTH)
    for rows, columns in (SHEET_MATRIX, *SHEET_CHOICES):
        cv2.rectangle(sheet, (columns.start - 1, rows.start - 1), (columns.stop, rows.stop), RULE_GREY)
    sheet[SHEET_MATRIX] = _empty_matrix(question_mark)
    for number, (rows, columns) in enumerate(SHEET_CHOICES, 1):
        _write(sheet, str(number), columns.start + SIDE / 2, rows.start - 15, 9)
    return sheet


# Strokes on a grid of 7×11, because fonts differ between library versions and an observation's pixels must not.
_GLYPHS = {
    "?": "0,2 1,0.6 3,0 5,0.6 6,2 5.6,3.6 3,5.4 3,7.2 | 3,9.8 3,10",
    "1": "1,2 3.4,0 3.4,10",
    "2": "0,2 1,0.5 3,0 5,0.5 6,2 5.6,4 0,10 6,10",
    "3": "0,1.2 2,0 4.5,0.2 5.7,2.2 4.8,4.2 2.6,4.8 5,5.4 6,7.4 5,9.4 2.6,10 0,8.8",
    "4": "4.6,10 4.6,0 0,7 6.4,7",
    "5": "5.6,0 0.8,0 0.4,4.4 3,3.8 5.2,4.6 6,6.8 5.2,9.2 2.8,10 0,9",
    "6": "5.2,0.4 3,0 1,1.4 0,5 0.4,8.6 3,10 5.4,9 6,6.8 5,4.6 3,4 0,5.8",
    "7": "0,0 6,0 2.2,10",
    "8": "3,4.6 0.6,3.4 0.6,1.2 3,0 5.4,1.2 5.4,3.4 3,4.6 0,6.2 0.2,8.8 3,10 5.8,8.8 6,6.2 3,4.6",
}


def _write(image: Image, glyph: str, x: float, y: float, half_height: int) -> None:
    """Draw a glyph centred on (x, y)."""
    scale = half_height / 5
    for stroke in _GLYPHS[glyph].split("|"):
        points = np.array([point.split(",") for point in stroke.split()], float)
        corners = np.rint((points - (3, 5)) * scale + (x, y)).astype(np.int32)
        cv2.polylines(image, [corners], False, 0, max(2, half_height // 5))
