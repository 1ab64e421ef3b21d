"""The picture with `legend=true`: panels between thick borders, above a scale of greys and of sizes.

The scale is the same on every puzzle, so it tells nothing of one.
"""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from avr_gym.core.boxes import Frame
from avr_gym.families.raven.drawing import SHEET_CHOICES, SHEET_HEIGHT, SHEET_WIDTH, Drawable, Region, paint
from avr_gym.families.raven.layouts import GREYS, INNER_GRID, SHAPES, SIZES, Slot
from avr_gym.families.raven.sprites import SIDE, sprite
from avr_gym.imaging.images import Image

if TYPE_CHECKING:
    from avr_gym.imaging.canvas import Canvas

BORDER = 4
_BLACK = (0, 0, 0)
_SCALES_HEIGHT = 420
_MARGIN = 8
_TEXT = 11

_CORNERS = [(8 + row * (SIDE + BORDER), 92 + column * (SIDE + BORDER)) for row in range(3) for column in range(3)]
MATRIX_CELLS: list[Region] = [(slice(top, top + SIDE), slice(left, left + SIDE)) for top, left in _CORNERS]
FRAME = Frame(SHEET_WIDTH, 504 + _SCALES_HEIGHT)
FRAME_WITH_CHOICES = Frame(SHEET_WIDTH, SHEET_HEIGHT + _SCALES_HEIGHT)


def draw(panels: Sequence[Drawable], choices: Sequence[Drawable] = ()) -> Image:
    """The matrix, any choices, and the scales. With eight panels the last cell holds a question mark."""
    picture = _empty(len(panels) < 9, bool(choices)).copy()
    for cell, panel in (*zip(MATRIX_CELLS, panels), *zip(SHEET_CHOICES, choices)):
        paint(picture[cell], panel)
    return picture


@cache
def _empty(question_mark: bool, choices: bool) -> Image:
    from avr_gym.imaging.canvas import Canvas  # Raven needs it for nothing else.

    frame = FRAME_WITH_CHOICES if choices else FRAME
    canvas = Canvas(frame.width, frame.height)
    for cells, width in ((MATRIX_CELLS, BORDER), (SHEET_CHOICES if choices else [], BORDER - 1)):
        for rows, columns in cells:
            outer = columns.start - width, rows.start - width, columns.stop + width, rows.stop + width
            canvas.border(*outer, _BLACK, width)
    for number, (rows, columns) in enumerate(SHEET_CHOICES if choices else [], 1):
        canvas.text(str(number), columns.start + SIDE / 2, rows.start - 15, 15, _BLACK)
    if question_mark:
        top, left = _CORNERS[-1]
        canvas.text("?", left + SIDE / 2, top + SIDE / 2, 60, _BLACK)
    top, every = frame.height - _SCALES_HEIGHT + 20, range(len(SIZES))
    _greys(canvas, _MARGIN, top)
    _sizes(canvas, 486, top, "size in the inner grid", INNER_GRID.slots[0].width, INNER_GRID.scales[1].values)
    _sizes(canvas, _MARGIN, top + 90, "size of a single or outer object", 1, every)
    _sizes(canvas, _MARGIN, top + 284, "size in a half or a 2x2 grid", 0.5, every)
    _sizes(canvas, 400, top + 284, "size in a 3x3 grid or inside out_in", 0.33, every)
    return np.ascontiguousarray(canvas.image[:, :, 0])


def _greys(canvas: "Canvas", left: int, top: int) -> None:
    canvas.text("color", left, top, _TEXT, _BLACK, "left")
    for color, grey in enumerate(GREYS):
        x = left + 44 * color
        canvas.box(x, top + 14, x + 38, top + 48, (grey, grey, grey))
        canvas.border(x, top + 14, x + 38, top + 48, _BLACK, 2)
        canvas.text(str(color), x + 19, top + 60, _TEXT, _BLACK)


def _sizes(canvas: "Canvas", left: int, top: int, title: str, slot_width: float, levels: Sequence[int]) -> None:
    """A row of white circles, each with the very pixels that it has in a slot of this width."""
    canvas.text(title, left, top, _TEXT, _BLACK, "left")
    circles = [sprite(Slot(0.5, 0.5, slot_width), SHAPES.index("circle"), level, 0).shades[0] for level in levels]
    bottom = top + 14 + max(len(circles[-1]), 34)
    for level, circle in zip(levels, circles):
        height, width = circle.shape
        room = max(width, 30)
        x = left + (room - width) // 2
        canvas.image[bottom - height : bottom, x : x + width] = circle[:, :, None]
        canvas.text(str(SIZES[level]), left + room / 2, bottom + 12, _TEXT, _BLACK)
        left += room + 3
