"""The settings that choose which puzzles are posed."""

from typing import Literal

from pydantic import Field

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.families.zendo.board import MOST_PIECES
from avr_gym.families.zendo.levels import Level
from avr_gym.families.zendo.rules import RICHEST

Regime = Literal["conjunction", "attribute", "pieces"]
LONGEST_RULE = 4
_FEW_PIECES = 4
"""In the regime `pieces`, train and val have at most so many, and test has more."""
_GIVEN_OF_FEW = 2


class ZendoControls(LadderControls):
    atoms: int | None = Field(None, ge=1, le=LONGEST_RULE, description="how many conditions the rule joins")
    vocabulary: int | None = Field(None, ge=0, le=RICHEST, description="which kinds of condition and relation occur")
    words: int | None = Field(None, ge=1, le=6, description="the most sizes, colours and shapes that a condition names")
    fewest: int | None = Field(None, ge=1, le=MOST_PIECES, description="the fewest pieces in a legal scene")
    most: int | None = Field(None, ge=3, le=MOST_PIECES, description="the most pieces in a legal scene")
    relations: int | None = Field(
        None, ge=0, le=LONGEST_RULE, description="at least so many conditions are relations, if there is room for them"
    )
    mixed: bool | None = Field(
        None,
        description="whether a rule of three or more conditions has both and and or; with parity, whether its "
        "conditions are of different kinds",
    )
    given: int | None = Field(None, ge=0, lt=MOST_PIECES, description="how many pieces of each test the board deals")
    parity: bool | None = Field(
        None, description="whether the rule is that an odd number of its conditions hold, in place of and and or"
    )
    rarest: float | None = Field(
        None, ge=0, le=0.4, description="the least share of scenes that meet, and that fail, each condition"
    )
    closest: float | None = Field(
        None, ge=0.55, le=1, description="the largest share of scenes on which any one condition agrees with the rule"
    )
    slack: float | None = Field(None, ge=1, le=8, description="the budget of tests, in multiples of the solver's need")
    regime: Regime | None = Field(None, description="a held-out regime, whose test rules never occur in train or val")

    def played(self, level: Level, split: Split) -> Level:
        """Under the regime."""
        if self.regime == "pieces" and (self.fewest or self.most):
            raise UserError("the regime pieces sets fewest and most itself")
        if self.regime == "pieces" and (self.given or 0) > _GIVEN_OF_FEW:
            raise UserError(f"in the regime pieces, given is at most {_GIVEN_OF_FEW}")
        if level.fewest > level.most:
            raise UserError(f"at a level that is played, fewest is {level.fewest} and most only {level.most}")
        if level.given >= level.most:
            raise UserError(f"at a level that is played, given is {level.given}, so most must be more than that")
        if self.regime == "conjunction":
            return level._replace(atoms=max(level.atoms, 2))
        if self.regime == "pieces":
            level = level._replace(given=min(level.given, _GIVEN_OF_FEW))
            if split == "test":
                return level._replace(fewest=_FEW_PIECES + 1)
            return level._replace(fewest=min(level.fewest, _FEW_PIECES), most=_FEW_PIECES)
        return level
