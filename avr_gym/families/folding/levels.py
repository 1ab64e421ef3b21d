"""The ladder: first the folds are followed, then inferred from all holes of a test sheet, then from a few."""

from typing import Literal, NamedTuple

from avr_gym.core.ladder import Ladder

Shapes = Literal["plain", "triangles", "flags"]

SIZES = range(4, 17)
MOST_FOLDS = 8
MOST_TURNS = 3
MOST_HOLES = 12


class Level(NamedTuple):
    """The dials of one difficulty. `FoldingControls` describes each."""

    size: int
    folds: int
    turns: int
    diagonals: bool
    shapes: Shapes
    punches: int
    hidden: int = 0
    hidden_turn: bool = False
    test_punches: int = 2
    patched: bool = False


LADDER = Ladder(
    [
        Level(4, 1, 0, False, "plain", 3),
        Level(6, 2, 0, False, "plain", 2),
        Level(8, 3, 0, True, "triangles", 2),
        Level(8, 5, 1, True, "flags", 2),
        Level(10, 3, 0, True, "triangles", 2, hidden=2),
        Level(10, 4, 1, True, "triangles", 1, hidden=3, hidden_turn=True),
        Level(8, 3, 1, True, "triangles", 1, hidden=2, hidden_turn=True, test_punches=3, patched=True),
        Level(8, 3, 1, True, "triangles", 1, hidden=3, hidden_turn=True, test_punches=4, patched=True),
        Level(12, 4, 1, True, "triangles", 1, hidden=3, hidden_turn=True, test_punches=4, patched=True),
        Level(12, 4, 1, True, "triangles", 1, hidden=4, hidden_turn=True, test_punches=5, patched=True),
    ]
)
