"""The answer."""

from typing import Annotated

from avr_gym.answers import Arguments, Flags
from avr_gym.families.bongard.levels import QUERIES


class LabelsAnswer(Arguments):
    """Submit, for each of Q1 to Q8, whether it follows the rule. This ends the episode."""

    labels: Annotated[tuple[bool, ...], Flags(QUERIES)]
