"""A puzzle: the board, which is all that the first view shows, and the marks, which only a zoom does."""

from typing import Any, NamedTuple

from avr_gym.core.randomness import Split, short_hash, split_of
from avr_gym.families.zoom_search.levels import Level
from avr_gym.families.zoom_search.rules import Look, Mark, Rule, named


class Board(NamedTuple):
    level: Level
    looks: tuple[Look, ...]
    """In reading order."""
    clue: Look
    digit: int | None
    """The first digit of the start's mark, if several tiles look like the clue."""

    @property
    def candidates(self) -> list[int]:
        return [tile for tile, look in enumerate(self.looks) if look == self.clue]

    @property
    def content(self) -> bytes:
        """What decides the split, so that no first view is in two splits."""
        return bytes([value for look in self.looks for value in look])


class ZoomSearchPuzzle(NamedTuple):
    id: str
    difficulty: int
    board: Board
    marks: tuple[Mark, ...]
    """Of every tile. In a matrix, that of the path's last tile is the answer, and is never drawn."""
    path: tuple[int, ...]
    """The tiles of the chain, from the start."""
    rule: Rule
    """Empty if there is no matrix."""

    @property
    def level(self) -> Level:
        return self.board.level

    @property
    def split(self) -> Split:
        return split_of(self.board.content)

    @property
    def last_mark(self) -> Mark:
        return self.marks[self.path[-1]]

    @property
    def matrix(self) -> list[list[Mark]]:
        marks = [self.marks[tile] for tile in self.path[self.level.chain :]]
        return [marks[start : start + 3] for start in range(0, len(marks), 3)]

    def shown_mark(self, tile: int) -> Mark | None:
        """What a close view shows on a tile: None for the question mark."""
        return None if self.rule and tile == self.path[-1] else self.marks[tile]

    def answer(self) -> dict[str, Any]:
        return {"tile": self.level.layout.name(self.path[-1]), "mark": list(self.last_mark)}

    def digest(self) -> str:
        return short_hash(self.board.content + repr((tuple(self.board.clue), self.marks, self.path)).encode())

    def to_dict(self) -> dict[str, Any]:
        board = self.board
        return {
            "id": self.id,
            "split": self.split,
            "difficulty": self.difficulty,
            "level": self.level._asdict(),
            "clue": {"look": str(board.clue), "digit": board.digit},
            "looks": [str(look) for look in board.looks],
            "marks": ["".join(map(str, mark)) for mark in self.marks],
            "path": [self.level.layout.name(tile) for tile in self.path],
            "rule": named(self.rule),
            "answer": self.answer(),
        }

    def traits(self) -> dict[str, list[str]]:
        level = self.level
        kind = (
            "matrix" if level.depth else "chain" if level.length > 1 else "search" if level.candidates > 1 else "read"
        )
        return {
            "difficulty": [str(self.difficulty)],
            "kind": [kind],
            "tiles": [str(level.layout.tiles)],
            "chain length": [str(level.length)],
            "link": [level.link] if level.length > 1 else [],
            "step": sorted(set(named(self.rule))),
        }
