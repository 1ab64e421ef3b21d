"""The ladder: first the folds are followed, then inferred from a test sheet that shows less and less."""

from typing import Literal, NamedTuple

from avr_gym.core.ladder import Ladder

Shapes = Literal["plain", "triangles", "flags"]
TestSheet = Literal["whole", "patched", "paired", "unpaired"]
"""What the opened test sheet shows: all its holes, some, or one of each punch, with that punch's letter or without."""
ONE_OF_EACH = ("paired", "unpaired")

SIZES = range(4, 17)
MOST_FOLDS = 8
MOST_HIDDEN = 6
MOST_TURNS = 3
MOST_HOLES = 12
MOST_TEST_PUNCHES = 12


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
    test_sheet: TestSheet = "whole"
    depth: int = 1
    crossings: int = 1


_PAIRED = Level(14, 5, 0, True, "triangles", 1, hidden=5, test_punches=5, test_sheet="paired", depth=2, crossings=3)

LADDER = Ladder(
    [
        Level(4, 1, 0, False, "plain", 3),
        Level(6, 2, 0, False, "plain", 2),
        Level(8, 3, 0, True, "triangles", 2),
        Level(8, 5, 1, True, "flags", 2),
        Level(10, 3, 0, True, "triangles", 2, hidden=2),
        Level(8, 3, 1, True, "triangles", 1, hidden=3, hidden_turn=True, test_punches=4, test_sheet="patched"),
        Level(12, 4, 1, True, "triangles", 1, hidden=4, hidden_turn=True, test_punches=5, test_sheet="patched"),
        _PAIRED,
        _PAIRED._replace(size=16, folds=6, hidden=6, test_punches=6, crossings=4),
        _PAIRED._replace(size=16, folds=6, hidden=6, test_punches=9, test_sheet="unpaired", depth=1, crossings=4),
    ]
)
