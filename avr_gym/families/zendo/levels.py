"""The ladder."""

from typing import NamedTuple

from avr_gym.core.ladder import Ladder
from avr_gym.families.zendo.board import MOST_PIECES, Board


class Language(NamedTuple):
    """What the prompt tells of the hidden rule and the board."""

    atoms: int
    vocabulary: int
    words: int
    board: Board


class Level(NamedTuple):
    """The dials of one difficulty. `ZendoControls` describes them."""

    atoms: int
    vocabulary: int
    words: int
    fewest: int = 1
    relations: int = 0
    mixed: bool = False
    most: int = MOST_PIECES
    slack: float = 2.0

    @property
    def board(self) -> Board:
        return Board(self.fewest, self.most)

    @property
    def language(self) -> Language:
        return Language(self.atoms, self.vocabulary, self.words, self.board)


_ROWS = {
    Level(atoms=1, vocabulary=0, words=2): 6,
    Level(atoms=1, vocabulary=1, words=2): 7,
    Level(atoms=1, vocabulary=4, words=2): 9,
    Level(atoms=2, vocabulary=0, words=1): 11,
    Level(atoms=2, vocabulary=2, words=2): 19,
    Level(atoms=2, vocabulary=4, words=3, fewest=2, relations=1): 24,
    Level(atoms=3, vocabulary=2, words=2, fewest=2): 37,
    Level(atoms=3, vocabulary=3, words=2, fewest=3, relations=1, mixed=True): 35,
    Level(atoms=3, vocabulary=4, words=3, fewest=4, relations=1, mixed=True): 48,
    Level(atoms=3, vocabulary=4, words=4, fewest=5, relations=2, mixed=True): 42,
}

LADDER = Ladder(list(_ROWS))
SOLVER_NEEDS = {level.language: tests for level, tests in _ROWS.items()}
"""The most tests that the solver was seen to need, as `python -m benchmarks.zendo` measures it."""
