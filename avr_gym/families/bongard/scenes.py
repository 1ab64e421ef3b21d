"""A scene: objects in the cells of a 3×3 grid, and what its relations mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from avr_gym.families.bongard.levels import QUERIES
from avr_gym.scene_rules import Vocabulary

SIDE = 3
CELLS = SIDE * SIDE
VALUES = {
    "shape": ("oval", "box", "triangle"),
    "fill": ("hollow", "striped", "solid"),
    "size": ("large", "medium", "small"),
    "angle": ("upright", "tilted", "lying"),
}
"""In the order in which levels bring them in. An attribute that a level lacks always has its first value."""
ATTRIBUTES = tuple(VALUES)
RELATIONS = ("left of", "above", "larger than", "inside", "touching")
AXES = ("left to right", "top to bottom")
VOCABULARY = Vocabulary({name: VALUES[name] for name in ("size", "fill", "angle", "shape")}, RELATIONS, AXES)
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


class Item(NamedTuple):
    """One object. A small one may be `inner`: it lies inside the large one of its cell, which is no triangle."""

    cell: int
    """From 0, row by row."""
    inner: bool
    shape: str
    fill: str
    size: str
    angle: str

    @property
    def look(self) -> tuple[str, str, str, str]:
        return self[2:]


@dataclass(frozen=True, slots=True)
class Scene:
    """What one panel shows.

    Attributes:
        items: Its objects, sorted.
        contacts: Sorted pairs of neighbouring cells whose objects touch. No cell is in two, or has an inner object.
    """

    items: tuple[Item, ...]
    contacts: tuple[tuple[int, int], ...] = ()

    def __len__(self) -> int:
        return len(self.items)

    def value(self, index: int, attribute: str) -> str:
        return str(getattr(self.items[index], attribute))

    def related(self, first: int, relation: str, second: int) -> bool:
        one, other = self.items[first], self.items[second]
        return {
            "left of": one.cell % SIDE < other.cell % SIDE,
            "above": one.cell // SIDE < other.cell // SIDE,
            "larger than": VALUES["size"].index(one.size) < VALUES["size"].index(other.size),
            "inside": one.inner and one.cell == other.cell,
            "touching": tuple(sorted((one.cell, other.cell))) in self.contacts,
        }[relation]

    def in_line(self, first: int, second: int, third: int) -> bool:
        return tuple(sorted(self.items[index].cell for index in (first, second, third))) in LINES

    def mirrored(self, axis: str) -> bool:
        cells = {item.cell for item in self.items}
        return cells == {mirror_of(cell, axis) for cell in cells}

    def to_dict(self) -> dict[str, Any]:
        return {"objects": [item._asdict() for item in self.items], "touching": list(map(list, self.contacts))}


def mirror_of(cell: int, axis: str) -> int:
    """The cell that a cell is mirrored to."""
    row, column = divmod(cell, SIDE)
    return row * SIDE + SIDE - 1 - column if axis == AXES[0] else (SIDE - 1 - row) * SIDE + column


class Board(NamedTuple):
    """All that an agent is shown of a puzzle."""

    positives: tuple[Scene, ...]
    negatives: tuple[Scene, ...]
    queries: tuple[Scene, ...]

    @classmethod
    def of(cls, scenes: Sequence[Scene]) -> "Board":
        """The reverse of `scenes`."""
        examples = (len(scenes) - QUERIES) // 2
        return cls(tuple(scenes[:examples]), tuple(scenes[examples:-QUERIES]), tuple(scenes[-QUERIES:]))

    @property
    def scenes(self) -> tuple[Scene, ...]:
        return self.positives + self.negatives + self.queries
