"""The members that each layer can hold, their names, and how they move. A set of members is a bit mask."""

from collections.abc import Iterable
from functools import cache
from itertools import product
from typing import NamedTuple

LAYERS = ("dots", "shapes", "edges", "lines")
ON_POINTS = ("dots", "shapes")
"""The layers whose members are single points. Only these are shifted, and stand in for each other."""
LATTICES = range(3, 8)
LETTERS = "abcdefg"

Point = tuple[int, int]
"""A row and a column, from the top left."""


class Symmetry(NamedTuple):
    """One of the square's eight: first rows and columns change places, then either is reversed."""

    words: str
    swaps: bool = False
    reverses_rows: bool = False
    reverses_columns: bool = False


SYMMETRIES = (
    Symmetry(""),
    Symmetry("mirrored left to right", reverses_columns=True),
    Symmetry("mirrored top to bottom", reverses_rows=True),
    Symmetry("turned a quarter clockwise", swaps=True, reverses_columns=True),
    Symmetry("turned by half", reverses_rows=True, reverses_columns=True),
    Symmetry("turned a quarter anticlockwise", swaps=True, reverses_rows=True),
    Symmetry("mirrored in the diagonal from the top left", swaps=True),
    Symmetry("mirrored in the diagonal from the top right", swaps=True, reverses_rows=True, reverses_columns=True),
)


class Move(NamedTuple):
    """A symmetry, by its place in `SYMMETRIES`, and then a shift that wraps around."""

    symmetry: int = 0
    down: int = 0
    right: int = 0

    def of_point(self, point: Point, lattice: int) -> Point:
        symmetry = SYMMETRIES[self.symmetry]
        row, column = point[::-1] if symmetry.swaps else point
        row = lattice - 1 - row if symmetry.reverses_rows else row
        column = lattice - 1 - column if symmetry.reverses_columns else column
        return (row + self.down) % lattice, (column + self.right) % lattice

    def words(self) -> str:
        axes = (self.down, "down", "up"), (self.right, "right", "left")
        shift = " and ".join(f"{abs(steps)} {ahead if steps > 0 else back}" for steps, ahead, back in axes if steps)
        return ", then ".join(filter(None, [SYMMETRIES[self.symmetry].words, shift and f"shifted {shift}"]))


@cache
def members(layer: str, lattice: int) -> tuple[tuple[Point, ...], ...]:
    """For each bit of a layer's masks, the points that its member lies on."""
    side = range(lattice)
    points = list(product(side, side))
    if layer in ON_POINTS:
        return tuple((point,) for point in points)
    if layer == "edges":
        pairs = (((row, column), end) for row, column in points for end in ((row, column + 1), (row + 1, column)))
        return tuple(pair for pair in pairs if max(pair[1]) < lattice)
    columns = [tuple((row, column) for row in side) for column in side]
    return (*columns, *(tuple((row, column) for column in side) for row in side))


@cache
def names(layer: str, lattice: int) -> tuple[str, ...]:
    """The name of each member: "b3" for a point, "b3-c3" for an edge, "b" or "3" for a line."""
    if layer == "lines":
        return (*LETTERS[:lattice], *(str(row + 1) for row in range(lattice)))
    return tuple("-".join(f"{LETTERS[column]}{row + 1}" for row, column in on) for on in members(layer, lattice))


def names_in(mask: int, layer: str, lattice: int) -> list[str]:
    return [name for bit, name in enumerate(names(layer, lattice)) if mask >> bit & 1]


def mask_of(given: Iterable[str], layer: str, lattice: int) -> int:
    """The mask of those names that lie on the lattice."""
    chosen = set(given)
    return sum(1 << bit for bit, name in enumerate(names(layer, lattice)) if name in chosen)


@cache
def destinations(move: Move, layer: str, lattice: int) -> tuple[int, ...]:
    """For each member, the bit of the member that it becomes."""
    bits = {frozenset(points): bit for bit, points in enumerate(members(layer, lattice))}
    return tuple(bits[frozenset(move.of_point(point, lattice) for point in on)] for on in members(layer, lattice))


def moved(mask: int, move: Move, layer: str, lattice: int) -> int:
    if not any(move):
        return mask
    return sum([1 << to for bit, to in enumerate(destinations(move, layer, lattice)) if mask >> bit & 1])
