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
    parity: bool = False
    given: int = 0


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
    given: int = 0
    parity: bool = False
    rarest: float = 0.0
    closest: float = 1.0

    @property
    def board(self) -> Board:
        return Board(self.fewest, self.most)

    @property
    def language(self) -> Language:
        return Language(self.atoms, self.vocabulary, self.words, self.board, self.parity, self.given)


_ROWS = {
    Level(atoms=1, vocabulary=0, words=2): 6,
    Level(atoms=1, vocabulary=1, words=2): 7,
    Level(atoms=1, vocabulary=4, words=2): 9,
    Level(atoms=2, vocabulary=0, words=1): 11,
    Level(atoms=2, vocabulary=2, words=2): 19,
    Level(atoms=3, vocabulary=2, words=2, fewest=2): 37,
    Level(atoms=3, vocabulary=4, words=4, fewest=5, relations=2, mixed=True): 42,
    Level(atoms=3, vocabulary=4, words=4, fewest=6, relations=1, mixed=True, given=2): 40,
    Level(atoms=2, vocabulary=5, words=3, fewest=6, relations=1, mixed=True, given=3, parity=True, rarest=0.2): 27,
    Level(
        atoms=3, vocabulary=5, words=3, fewest=6, relations=1, mixed=True, given=4, parity=True, rarest=0.3, closest=0.6
    ): 38,
}

LADDER = Ladder(list(_ROWS))
SOLVER_NEEDS = {level.language: tests for level, tests in _ROWS.items()}
"""The most tests that the solver was seen to need, as `python -m benchmarks.zendo` measures it."""
