"""The settings that choose which puzzles are posed: the dials of the ladder, and the held-out regimes."""

from typing import Literal

from pydantic import Field

from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.families.folding.levels import (
    MOST_FOLDS,
    MOST_HIDDEN,
    MOST_TEST_PUNCHES,
    MOST_TURNS,
    ONE_OF_EACH,
    SIZES,
    Level,
    Shapes,
    TestSheet,
)

Regime = Literal["more_folds", "diagonal", "larger_sheet"]

_TRAINED_FOLDS = 4
_TRAINED_SIZE = 12
_ROOMY_SIZE = 8


class FoldingControls(LadderControls):
    size: int | None = Field(None, ge=SIZES[0], le=SIZES[-1], description="cells a side")
    folds: int | None = Field(None, ge=1, le=MOST_FOLDS, description="how often the sheet is folded")
    turns: int | None = Field(None, ge=0, le=MOST_TURNS, description="how often it is turned; at most once a fold")
    diagonals: bool | None = Field(None, description="whether a crease may be diagonal")
    shapes: Shapes | None = Field(None, description="of the holes: plain, triangles or flags")
    punches: int | None = Field(None, ge=1, le=4, description="how often the folded sheet is punched")
    hidden: int | None = Field(None, ge=0, le=MOST_HIDDEN, description="how many of the folds are hidden")
    hidden_turn: bool | None = Field(None, description="whether one of the turns is hidden too")
    test_punches: int | None = Field(None, ge=1, le=MOST_TEST_PUNCHES, description="punches of the test sheet")
    test_sheet: TestSheet | None = Field(
        None, description="its holes shown: whole, patched (some), or one a punch, paired by letters or unpaired"
    )
    depth: int | None = Field(None, ge=1, le=3, description="with one hole a punch: the fewest folds that part two")
    crossings: int | None = Field(None, ge=1, le=5, description="with one hole a punch: the fewest folds that move it")
    regime: Regime | None = Field(None, description="held out for test: more_folds, diagonal or larger_sheet")

    def played(self, level: Level, split: Split) -> Level:
        """As the regime changes the dials, with no more steps hidden than there are."""
        regime, test = self.regime, split == "test"
        if regime == "more_folds" and test:
            level = level._replace(folds=max(level.folds, _TRAINED_FOLDS + 1), size=max(level.size, _ROOMY_SIZE))
        elif regime == "more_folds":
            level = level._replace(folds=min(level.folds, _TRAINED_FOLDS))
        elif regime == "diagonal":
            level = level._replace(diagonals=test)
        elif regime == "larger_sheet":
            level = level._replace(size=SIZES[-1] if test else min(level.size, _TRAINED_SIZE))
        if regime and not test and level.test_sheet in ONE_OF_EACH:
            # What is held out leaves too few deep layers for the top levels, and each hole needs one of its own.
            level = level._replace(
                crossings=min(level.crossings, (level.folds + 1) // 2),
                test_punches=min(level.test_punches, level.folds + level.folds // 3),
            )
        hidden, turns = min(level.hidden, level.folds), min(level.turns, level.folds)
        return level._replace(hidden=hidden, turns=turns, hidden_turn=level.hidden_turn and min(hidden, turns) > 0)
