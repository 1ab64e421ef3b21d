"""Where the tiles and their marks lie in the picture, and which views show a mark."""

import re
from string import ascii_uppercase
from typing import NamedTuple

from avr_gym.core.boxes import Box, Region

PIXELS = 672
HEADER = 112
_LEFT, _TOP = 22, HEADER + 20
"""The tiles start here. The names of the rows and columns stand before them."""
_WIDTH, _HEIGHT = 648, 540

MARK_START, MARK_SIDE = 0.58, 0.36
"""The square of a mark within its tile, in tiles."""
WIDEST_LEGIBLE = 2.25
"""In tiles. Two whole marks with a tile between them span 2 + `MARK_SIDE`, so no legible view holds both."""

_NAME = re.compile(r"([A-Z])(\d{1,2})")


class Layout(NamedTuple):
    """A canvas of tiles, which are numbered from 0 in reading order."""

    columns: int

    @property
    def pitch(self) -> int:
        """The side of a tile in pixels."""
        return _WIDTH // self.columns

    @property
    def rows(self) -> int:
        return _HEIGHT // self.pitch

    @property
    def tiles(self) -> int:
        return self.rows * self.columns

    def name(self, tile: int) -> str:
        row, column = divmod(tile, self.columns)
        return f"{ascii_uppercase[row]}{column + 1}"

    def tile(self, name: str) -> int | None:
        """The tile of a name such as C7, if the canvas has it."""
        if not (found := _NAME.fullmatch(name)):
            return None
        row, column = ascii_uppercase.index(found[1]), int(found[2]) - 1
        return row * self.columns + column if row < self.rows and 0 <= column < self.columns else None

    def box(self, tile: int) -> Region:
        (row, column), pitch = divmod(tile, self.columns), self.pitch
        x, y = _LEFT + column * pitch, _TOP + row * pitch
        return x, y, x + pitch, y + pitch

    def mark_box(self, tile: int) -> Box:
        x, y = (corner + MARK_START * self.pitch for corner in self.box(tile)[:2])
        return x, y, x + MARK_SIDE * self.pitch, y + MARK_SIDE * self.pitch

    def apart(self, one: int, other: int) -> bool:
        """Whether two tiles do not touch, even at a corner."""
        columns = self.columns
        return abs(one // columns - other // columns) > 1 or abs(one % columns - other % columns) > 1

    def within(self, region: Region) -> list[int]:
        """The tiles of which a region holds any part."""
        (x1, y1, x2, y2), pitch = region, self.pitch
        rows = range(max((y1 - _TOP) // pitch, 0), min((y2 - 1 - _TOP) // pitch + 1, self.rows))
        columns = range(max((x1 - _LEFT) // pitch, 0), min((x2 - 1 - _LEFT) // pitch + 1, self.columns))
        return [row * self.columns + column for row in rows for column in columns]

    def is_close(self, region: Region) -> bool:
        """Whether a view is near enough to show marks."""
        return max(region[2] - region[0], region[3] - region[1]) <= WIDEST_LEGIBLE * self.pitch

    def legible(self, region: Region) -> list[int]:
        """The tiles whose marks a view shows. It must be close, and hold the whole mark."""
        if not self.is_close(region):
            return []
        left, top, right, bottom = region
        boxes = ((tile, self.mark_box(tile)) for tile in self.within(region))
        return [tile for tile, (x1, y1, x2, y2) in boxes if left <= x1 and top <= y1 and x2 <= right and y2 <= bottom]
