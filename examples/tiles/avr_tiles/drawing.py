"""A wall as a picture and as text."""

import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.imaging import canvas
from avr_gym.imaging.images import Image
from avr_tiles.puzzle import SIDE, Cells

PALETTE = (canvas.BLUE, canvas.YELLOW, canvas.RED, canvas.GREEN, canvas.PINK)
COLOR_NAMES = ("blue", "yellow", "red", "green", "pink")
CELL, MARGIN = 26, 12
PIXELS = SIDE * CELL + 2 * MARGIN


def draw(cells: Cells, region: Region | None = None) -> Image:
    """The whole picture, or a region of it drawn anew at the same size."""
    colors = [
        [PALETTE[cells[row, column]] if (row, column) in cells else canvas.WHITE for column in range(SIDE)]
        for row in range(SIDE)
    ]
    sheet = canvas.Canvas(PIXELS, PIXELS, region)
    sheet.cells(np.array(colors, np.uint8), MARGIN, MARGIN, CELL, lines=canvas.INK)
    return sheet.image


def write(cells: Cells) -> str:
    return "\n".join(" ".join(str(cells.get((row, column), "?")) for column in range(SIDE)) for row in range(SIDE))
