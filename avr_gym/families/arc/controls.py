"""The settings that choose which puzzles are generated."""

from typing import Literal

from pydantic import Field

from avr_gym.core.ladder import LadderControls

MOST_EXAMPLES = 10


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
