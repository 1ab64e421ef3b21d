"""The settings that choose which puzzles are generated."""

from typing import Literal

from pydantic import Field

from avr_gym.core.errors import UserError
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import Split
from avr_gym.families.arc.levels import Level

MOST_EXAMPLES = 10
_CELLS_AN_OBJECT = 20


class ArcControls(LadderControls):
    regime: Literal["neutral", "pair", "selector", "size"] = Field(
        "neutral", description="what the split test has that train and val never have"
    )
    steps: int | None = Field(None, ge=1, le=5, description="the steps of a rule")
    terms: int | None = Field(None, ge=1, le=3, description="the tests that a step's condition joins")
    reach: int | None = Field(
        None,
        ge=0,
        le=3,
        description="what its first test reads: 0 the object, 1 the scene, 2 another object, 3 the nearest of a kind",
    )
    argument: int | None = Field(
        None, ge=0, le=2, description="an action's argument: 0 fixed, 1 read from the scene, 2 through an indirection"
    )
    branches: int | None = Field(None, ge=0, le=2, description="the steps that do something else to the other objects")
    exclusive: int | None = Field(None, ge=0, le=5, description="the steps whose two tests are joined by `exactly one`")
    chained: int | None = Field(None, ge=0, le=4, description="the steps that make sense only after an earlier one")
    objects: int | None = Field(None, ge=3, le=10, description="the objects in a grid")
    side: int | None = Field(None, ge=8, le=24, description="the longest side of a grid, without its key")
    examples: int | None = Field(
        None, ge=2, le=MOST_EXAMPLES, description="the fewest examples; the proof adds those that it needs"
    )

    def played(self, level: Level, split: Split) -> Level:
        if level.objects * _CELLS_AN_OBJECT > level.side**2:
            raise UserError(
                f"{level.objects} objects have no room in a grid of side {level.side}; "
                f"each needs {_CELLS_AN_OBJECT} cells, so set `side` and `objects` together"
            )
        return level
