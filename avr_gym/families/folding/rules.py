"""Folds and turns, and what they do to a cell and to a hole.

The sheet starts by covering a square table, whose rows and columns count from 1 and never move.
"""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

Cell = tuple[int, int]

SIDES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
CORNERS = {"up-right": (-1, 1), "down-right": (1, 1), "down-left": (1, -1), "up-left": (-1, -1)}
DIRECTIONS = SIDES | CORNERS
_SIDE_NAMES = {vector: name for name, vector in SIDES.items()}

PLAIN = ("round", "square")
TRIANGLES = tuple(SIDES)
"""A triangle is named for where it points."""
FLAGS = ("up-left", "up-right", "right-up", "right-down", "down-left", "down-right", "left-up", "left-down")
"""A flag is named for where its pole points, and then for the side on which its cloth flies."""
SHAPE_SETS = {"plain": PLAIN, "triangles": TRIANGLES, "flags": FLAGS}
SHAPES = (*PLAIN, *TRIANGLES, *FLAGS)
"""Each look has one name, so holes that are equal up to their shape's own symmetry are equal."""
LETTERS = tuple("ABCDEFGHIJKL")
"""On a paired test sheet, a letter takes the place of a shape, and tells which punch made a hole."""


class Hole(NamedTuple):
    row: int
    column: int
    shape: str = "round"

    @property
    def cell(self) -> Cell:
        return self.row, self.column


Holes = tuple[Hole, ...]


class Fold(NamedTuple):
    """All paper behind a crease is laid over it."""

    direction: str
    """Where the flap moves."""
    offset: int
    """Twice the product of that direction with any point of the crease. It is odd unless the crease is diagonal."""

    @property
    def diagonal(self) -> bool:
        return self.direction in CORNERS

    def past(self, cell: Cell) -> int:
        """Negative for a cell of the flap, 0 for one that the crease cuts, and positive for one that stays."""
        down, right = DIRECTIONS[self.direction]
        return 2 * (down * cell[0] + right * cell[1]) - self.offset

    def mirror(self, cell: Cell) -> Cell:
        down, right = DIRECTIONS[self.direction]
        distance = self.past(cell) // (down * down + right * right)
        return cell[0] - distance * down, cell[1] - distance * right

    def redirect(self, side: str) -> str:
        """Where something on the flap points afterwards."""
        return _SIDE_NAMES[Fold(self.direction, 0).mirror(SIDES[side])]


class Turn(NamedTuple):
    """All paper turns around the centre of the table."""

    quarters: int
    """Clockwise, from 1 to 3."""

    def move(self, cell: Cell, size: int) -> Cell:
        row, column = cell
        for _ in range(self.quarters):
            row, column = column, size + 1 - row
        return row, column

    def redirect(self, side: str) -> str:
        return TRIANGLES[(TRIANGLES.index(side) + self.quarters) % 4]


Step = Fold | Turn
TURNS = (Turn(1), Turn(2), Turn(3))


@cache
def all_folds(size: int) -> tuple[Fold, ...]:
    """Both ways over each grid line and each diagonal of cells."""
    folds = []
    for direction, (down, right) in DIRECTIONS.items():
        values = sorted({2 * (down * row + right * column) for row, column in all_cells(size)})
        offsets = values if direction in CORNERS else [value + 1 for value in values[:-1]]
        folds += [Fold(direction, offset) for offset in offsets]
    return tuple(folds)


@cache
def all_cells(size: int) -> tuple[Cell, ...]:
    """In reading order, which is the order of every array of cells."""
    return tuple((row, column) for row in range(1, size + 1) for column in range(1, size + 1))


def index_of(cell: Cell, size: int) -> int:
    return (cell[0] - 1) * size + cell[1] - 1


def squared_distance(one: Cell, other: Cell) -> int:
    return (one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2


def on_table(cell: Cell, size: int) -> bool:
    return 1 <= cell[0] <= size and 1 <= cell[1] <= size


@cache
def _reshaped(shape: str, step: Step) -> str:
    return shape if shape in PLAIN + LETTERS else "-".join(map(step.redirect, shape.split("-")))


def moved(hole: Hole, step: Step, size: int) -> Hole:
    """Where a step takes a hole that its crease does not cut."""
    if isinstance(step, Turn):
        return Hole(*step.move(hole.cell, size), _reshaped(hole.shape, step))
    return hole if step.past(hole.cell) > 0 else Hole(*step.mirror(hole.cell), _reshaped(hole.shape, step))


@lru_cache(maxsize=1 << 16)
def _origins(hole: Hole, step: Step, size: int) -> Holes:
    """The places on the table from which a step would bring paper to a hole."""
    if isinstance(step, Turn):
        return (moved(hole, Turn(4 - step.quarters), size),)
    if step.past(hole.cell) <= 0:
        return ()
    twin = Hole(*step.mirror(hole.cell), _reshaped(hole.shape, step))
    return (hole, twin) if on_table(twin.cell, size) else (hole,)


def opened(size: int, steps: Sequence[Step], punches: Iterable[Hole]) -> Holes:
    """The holes of the opened sheet, in reading order.

    It needs no outlines: a place that held no paper has no origin on the flat sheet, and so drops out on the way back.

    Args:
        size: Cells a side.
        steps: What was done to the sheet, in order.
        punches: Where and how it was punched after the last step.
    """
    holes = list(punches)
    for step in reversed(steps):
        holes = [origin for hole in holes for origin in _origins(hole, step, size)]
    return tuple(sorted(holes))
