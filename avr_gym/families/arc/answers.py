"""The answer, which is a grid."""

from typing import Annotated

from avr_gym.answers import Arguments, Grid
from avr_gym.answers.grid import Rows
from avr_gym.families.arc import scenes
from avr_gym.families.arc.drawing import PALETTE

LONGEST_SIDE = 100
"""ARC-AGI stops at 30, but other sets in its format do not."""


class GridAnswer(Arguments):
    """Submit the output grid for the test input, row by row."""

    grid: Annotated[Rows, Grid(PALETTE, longest=LONGEST_SIDE)]

    def rows(self) -> scenes.Grid:
        return tuple(map(bytes, self.grid))
