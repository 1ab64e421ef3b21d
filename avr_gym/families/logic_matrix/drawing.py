"""The picture. A panel is a grid of square cells, one around each point, and a cell's look follows from eight bits."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import NamedTuple

from avr_gym.core.boxes import Region
from avr_gym.families.logic_matrix.lattice import LETTERS, members
from avr_gym.families.logic_matrix.rules import Matrix
from avr_gym.imaging.canvas import BLUE, FAINT, GREY, INK, PAPER, RED, WHITE, Canvas, Color, Shape, circle, regular
from avr_gym.imaging.images import Image

PIXELS = 672
Panel = Mapping[str, int]
"""The mask of each layer."""

DOT, SHAPE, LEFT, RIGHT, UP, DOWN, ACROSS, UPRIGHT = (1 << bit for bit in range(8))
"""What a cell may hold: a dot, a shape, four halves of edges, and two pieces of lines."""
CELL_LOOKS = 256

_GAP = 14
_BORDER = 2
_BAND: Color = (250, 226, 130)
_SHAPE_FILL: Color = (190, 224, 246)


class Layout(NamedTuple):
    """Where the panels and their cells lie, in pixels."""

    lattice: int
    rows: int

    @property
    def pitch(self) -> int:
        """The side of a cell. It is even, so that marks are centred."""
        return (PIXELS - _GAP * (self.rows + 1)) // (2 * self.rows * self.lattice) * 2

    def box(self, place: int) -> Region:
        """The inside of a panel."""
        side = self.pitch * self.lattice
        row, column = divmod(place, 3)
        left = (PIXELS - 3 * side - 2 * _GAP) // 2 + column * (side + _GAP)
        top = (PIXELS - self.rows * side - (self.rows - 1) * _GAP) // 2 + row * (side + _GAP)
        return left, top, left + side, top + side

    def corners(self, place: int) -> list[tuple[int, int]]:
        """The top left pixel of each cell of a panel, row by row."""
        (left, top, right, bottom), pitch = self.box(place), self.pitch
        return [(x, y) for y in range(top, bottom, pitch) for x in range(left, right, pitch)]


@cache
def pieces(layer: str, lattice: int) -> tuple[tuple[tuple[int, int], ...], ...]:
    """For each member, the cells that it is drawn in, each with the bit of what it puts there."""
    found = []
    for points in members(layer, lattice):
        is_level = points[0][0] == points[-1][0]
        looks = {
            "dots": [DOT],
            "shapes": [SHAPE],
            "edges": [RIGHT, LEFT] if is_level else [DOWN, UP],
            "lines": [ACROSS if is_level else UPRIGHT] * lattice,
        }[layer]
        found.append(tuple((row * lattice + column, look) for (row, column), look in zip(points, looks)))
    return tuple(found)


def draw_matrix(matrix: Matrix, draft: Panel | None = None, region: Region | None = None) -> Image:
    """The picture of a matrix.

    Args:
        matrix: What is shown.
        draft: What stands in the place of the missing panel.
        region: The part to draw enlarged.
    """
    layout, last = Layout(matrix.lattice, matrix.rows), 3 * matrix.rows - 1
    panels: list[Panel] = [{layer: masks[place] for layer, masks in matrix.panels.items()} for place in range(last)]
    if draft is not None:
        panels.append(draft)
    pitch = layout.pitch
    if region is not None:
        canvas = _draw_frames(layout, region)
        for place, panel in enumerate(panels):
            for x, y, look in _cells(layout, place, panel) if canvas.shows(*layout.box(place)) else ():
                if canvas.shows(x, y, x + pitch, y + pitch):
                    _draw_cell(canvas, x, y, pitch, look)
        return canvas.image
    image = empty_matrix(layout).copy()
    for place, panel in enumerate(panels):
        for x, y, look in _cells(layout, place, panel):
            image[y : y + pitch, x : x + pitch] = cell_image(pitch, look)
    return image


def draw_panel(panel: Panel, lattice: int) -> Image:
    """One panel alone, on white, without the lattice's own points."""
    pitch = Layout(lattice, 3).pitch
    image = Canvas(pitch * lattice, pitch * lattice).image
    for cell, look in enumerate(_looks(panel, lattice)):
        if look:
            y, x = (pitch * steps for steps in divmod(cell, lattice))
            image[y : y + pitch, x : x + pitch] = cell_image(pitch, look)
    return image


@lru_cache(maxsize=8 * CELL_LOOKS)
def cell_image(pitch: int, look: int) -> Image:
    """Shared between callers, so it must not be written to."""
    canvas = Canvas(pitch, pitch)
    _draw_cell(canvas, 0, 0, pitch, look)
    return canvas.image


@cache
def empty_matrix(layout: Layout) -> Image:
    """Shared between callers, so it must not be written to."""
    return _draw_frames(layout, None).image


def _cells(layout: Layout, place: int, panel: Panel) -> list[tuple[int, int, int]]:
    """The left, the top and the look of each cell of a panel."""
    return [(x, y, look) for (x, y), look in zip(layout.corners(place), _looks(panel, layout.lattice))]


def _looks(panel: Panel, lattice: int) -> list[int]:
    looks = [0] * lattice**2
    for layer, mask in panel.items():
        for bit, drawn in enumerate(pieces(layer, lattice)):
            if mask >> bit & 1:
                for cell, look in drawn:
                    looks[cell] |= look
    return looks


def _draw_frames(layout: Layout, region: Region | None) -> Canvas:
    """The borders of the panels, and the missing one with the names of its columns and rows."""
    canvas, last, pitch = Canvas(PIXELS, PIXELS, region), 3 * layout.rows - 1, layout.pitch
    for place in range(last + 1):
        left, top, right, bottom = layout.box(place)
        color = INK if place == last else GREY
        if canvas.shows(*(frame := (left - _BORDER, top - _BORDER, right + _BORDER, bottom + _BORDER))):
            canvas.border(*frame, color, _BORDER)
    if not canvas.shows(left, top, right, bottom):
        return canvas
    canvas.box(left, top, right, bottom, PAPER)
    for x, y in layout.corners(last):
        canvas.draw(circle(pitch * 0.06), x + pitch // 2, y + pitch // 2, FAINT)
    height = min(pitch // 4, 12)
    for step in range(layout.lattice):
        middle = step * pitch + pitch // 2
        canvas.text(LETTERS[step], left + middle, top + height * 0.9, height, GREY)
        canvas.text(str(step + 1), left + height * 0.8, top + middle, height, GREY)
    canvas.text("?", (left + right) // 2, (top + bottom) // 2, (right - left) // 3)
    return canvas


def _draw_cell(canvas: Canvas, left: int, top: int, pitch: int, look: int) -> None:
    """From the widest mark to the smallest, so that none hides another."""
    right, bottom, x, y = left + pitch, top + pitch, left + pitch // 2, top + pitch // 2
    band, stroke = pitch // 5, max(pitch // 20, 1)
    diamond, face, point, halo, dot = _marks(pitch)
    if look & ACROSS:
        canvas.box(left, y - band, right, y + band, _BAND)
    if look & UPRIGHT:
        canvas.box(x - band, top, x + band, bottom, _BAND)
    if look & SHAPE:
        canvas.draw(diamond, x, y, BLUE)
        canvas.draw(face, x, y, _SHAPE_FILL)
    if not look & (LEFT | RIGHT | UP | DOWN | DOT):
        canvas.draw(point, x, y, GREY)
    if look & (LEFT | RIGHT):
        start, end = left if look & LEFT else x - stroke, right if look & RIGHT else x + stroke
        canvas.box(start, y - stroke, end, y + stroke, INK)
    if look & (UP | DOWN):
        start, end = top if look & UP else y - stroke, bottom if look & DOWN else y + stroke
        canvas.box(x - stroke, start, x + stroke, end, INK)
    if look & DOT:
        canvas.draw(halo, x, y, WHITE)
        canvas.draw(dot, x, y, RED)


@cache
def _marks(pitch: int) -> tuple[Shape, ...]:
    """A diamond and its face, the lattice's own point, and a dot's halo and the dot."""
    diamonds = (regular(4, pitch * share) for share in (0.42, 0.34))
    return *diamonds, *(circle(pitch * share) for share in (0.05, 0.2, 0.17))
