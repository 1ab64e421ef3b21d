"""The puzzle and its rule, which the generator, the verdict and the solver share."""

from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash, split_of

SIDE, HOLE = 12, 3
"""The sides of the wall and of its hole, in cells."""

Rows = tuple[tuple[int, ...], ...]
Cells = dict[tuple[int, int], int]
"""Colours by row and column."""


class Level(NamedTuple):
    """The dials of one difficulty."""

    largest: int
    """The side of the largest tile."""
    colors: int


class Wall(NamedTuple):
    difficulty: int
    level: Level
    tile: Rows
    hole: tuple[int, int]
    """The row and the column of its top left cell."""

    @property
    def split(self) -> Split:
        """It follows from the tile, so no tile of the test split is ever trained on."""
        return split_of(str(self.tile))

    @property
    def cells(self) -> Cells:
        """Those that are shown."""
        (top, left), size = self.hole, len(self.tile)
        return {
            (row, column): self.tile[row % size][column % size]
            for row in range(SIDE)
            for column in range(SIDE)
            if not (top <= row < top + HOLE and left <= column < left + HOLE)
        }

    def digest(self) -> str:
        return short_hash(str((self.tile, self.hole)))

    def to_dict(self) -> dict[str, Any]:
        return {"tile": self.tile, "hole": self.hole, "answer": {"grid": missing(self.cells)}}

    def traits(self) -> dict[str, list[str]]:
        return {"difficulty": [str(self.difficulty)], "tile": [str(len(self.tile))]}


def clashes(cells: Cells, size: int) -> int:
    """How many colours too many there are, if the wall is taken to repeat a tile of this size."""
    placed = {(row % size, column % size, color) for (row, column), color in cells.items()}
    return len(placed) - len({(row, column) for row, column, _ in placed})


def smallest_size(cells: Cells) -> int:
    return next(size for size in range(1, SIDE + 1) if not clashes(cells, size))


def missing(cells: Cells) -> list[list[int]]:
    """What the smallest tile that fits puts into the hole."""
    size = smallest_size(cells)
    tile = {(row % size, column % size): color for (row, column), color in cells.items()}
    top, left = min((row, column) for row in range(SIDE) for column in range(SIDE) if (row, column) not in cells)
    return [[tile[(top + down) % size, (left + across) % size] for across in range(HOLE)] for down in range(HOLE)]
