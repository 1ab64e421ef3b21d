"""The ladder of Raven puzzles. A level is the number of rules that vary."""

from typing import NamedTuple

from avr_gym.core.ladder import Ladder


class Level(NamedTuple):
    varying_rules: int
    """How many of the puzzle's rules are not constant."""


LADDER = Ladder([Level(count) for count in range(7)], default=(0, 6))
