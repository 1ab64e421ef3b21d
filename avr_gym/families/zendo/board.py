"""The 3×3 board, its pieces, and how a scene is written."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from avr_gym.core.randomness import Draw, pick, pick_distinct, stream
from avr_gym.scene_rules import Vocabulary

SIDE = 3
CELLS = SIDE * SIDE
MOST_PIECES = 6
CELL_NAMES = tuple(f"{column}{row}" for row in "123" for column in "abc")
ATTRIBUTES = {"size": ("small", "large"), "color": ("red", "blue", "yellow"), "shape": ("circle", "square", "triangle")}

EMPTY = 0
PIECES = {kind: dict(zip(ATTRIBUTES, values)) for kind, values in enumerate(product(*ATTRIBUTES.values()), start=1)}
"""The 18 kinds of piece by their numbers."""
KINDS = len(PIECES) + 1
"""How many things a cell can hold."""

PLACE_RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "touching": lambda down, across: abs(down) + abs(across) == 1,
    "left of": lambda down, across: across > 0,
    "above": lambda down, across: down > 0,
    "in the same row as": lambda down, across: down == 0,
    "in the same column as": lambda down, across: across == 0,
}
"""Each as a condition on the way from the first piece to the second."""
LARGER = "larger than"
MIRRORS = {"left to right": (2, 1, 0, 5, 4, 3, 8, 7, 6), "top to bottom": (6, 7, 8, 3, 4, 5, 0, 1, 2)}
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))

VOCABULARY = Vocabulary(ATTRIBUTES, (*PLACE_RELATIONS, LARGER), tuple(MIRRORS), noun="piece")

_KIND_OF_WORDS = {tuple(sorted(piece.values())): kind for kind, piece in PIECES.items()}


def placed(first: int, relation: str, second: int) -> bool:
    """Whether one cell stands in a relation of place to another."""
    return first != second and PLACE_RELATIONS[relation](second // SIDE - first // SIDE, second % SIDE - first % SIDE)


@dataclass(frozen=True)
class Scene:
    """The kind of piece in each cell, row by row. To rules, its objects are the pieces in that order."""

    cells: tuple[int, ...]
    taken: tuple[int, ...] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "taken", tuple([cell for cell, kind in enumerate(self.cells) if kind != EMPTY]))

    def __len__(self) -> int:
        return len(self.taken)

    def value(self, index: int, attribute: str) -> str:
        return PIECES[self.cells[self.taken[index]]][attribute]

    def related(self, first: int, relation: str, second: int) -> bool:
        if relation == LARGER:
            return (self.value(first, "size"), self.value(second, "size")) == ("large", "small")
        return placed(self.taken[first], relation, self.taken[second])

    def in_line(self, first: int, second: int, third: int) -> bool:
        return tuple(sorted(self.taken[index] for index in (first, second, third))) in LINES

    def mirrored(self, axis: str) -> bool:
        return all(MIRRORS[axis][cell] in self.taken for cell in self.taken)

    def beside(self, dealt: "Scene") -> "Scene":
        """These pieces and the dealt ones, which keep their cells."""
        return Scene(tuple(fixed or own for fixed, own in zip(dealt.cells, self.cells)))

    def without(self, dealt: "Scene") -> "Scene":
        return Scene(tuple(EMPTY if fixed else own for fixed, own in zip(dealt.cells, self.cells)))

    def to_json(self) -> list[str]:
        return [" ".join([CELL_NAMES[cell], *PIECES[self.cells[cell]].values()]) for cell in self.taken]


def read_scene(pieces: Iterable[str]) -> Scene:
    """The scene that texts such as "b2 large red circle" describe. The order and the case of the words are free.

    Raises:
        ValueError: If a text is no piece, or two pieces share a cell.
    """
    cells = [EMPTY] * CELLS
    for number, text in enumerate(pieces, start=1):
        words = re.findall(r"\w+", text.lower())
        places = [word for word in words if word in CELL_NAMES]
        kind = _KIND_OF_WORDS.get(tuple(sorted(word for word in words if word not in CELL_NAMES)))
        if len(places) != 1 or kind is None:
            values = "; ".join(", ".join(values) for values in ATTRIBUTES.values())
            raise ValueError(f"piece {number} must be a cell from a1 to c3 and one word of each of: {values}")
        cell = CELL_NAMES.index(places[0])
        if cells[cell] != EMPTY:
            raise ValueError(f"two pieces are in {places[0]}")
        cells[cell] = kind
    return Scene(tuple(cells))


NO_PIECES = Scene((EMPTY,) * CELLS)


class Board(NamedTuple):
    """Which scenes are legal: those with so many pieces."""

    fewest: int
    most: int

    def allows(self, scene: Scene) -> bool:
        return self.fewest <= len(scene) <= self.most

    def random_scene(self, draw: Draw, free: int = CELLS) -> Scene:
        """A scene in the first `free` cells. Each legal number of pieces, each cell and each kind is equally likely."""
        cells = [EMPTY] * CELLS
        for cell in pick_distinct(draw, range(free), pick(draw, range(self.fewest, self.most + 1))):
            cells[cell] = pick(draw, range(1, KINDS))
        return Scene(tuple(cells))


def deal(given: int, positive: Scene, negative: Scene, tests: int) -> Scene:
    """The pieces that the board puts into the next test. They depend only on what the agent has seen.

    The first deal is the same for all puzzles, because the prompt of the image view holds nothing of the puzzle.

    Args:
        given: How many pieces are dealt.
        positive: The puzzle's scene that follows the rule.
        negative: Its scene that breaks the rule.
        tests: How many tests have been made.
    """
    key = f"{positive.cells} {negative.cells} {tests}" if tests else "first"
    return Board(given, given).random_scene(stream(f"zendo deal {key}")) if given else NO_PIECES
