"""The shared kinds of answer. A field of one is read leniently, sampled, compared, entered in `play` and shown.

Examples:
    >>> from typing import Annotated
    >>> class Answer(Arguments):
    ...     side: Annotated[int, Choice(4)]
    >>> Answer.from_bare("Option 3", announced=True)
    {'side': 3}
"""

from avr_gym.answers.grid import Grid
from avr_gym.answers.labels import Flags, Labels
from avr_gym.answers.numbers import Choice, Integers, NamedIntegers, Quantity
from avr_gym.core.boxes import BBox
from avr_gym.core.fields import Arguments
from avr_gym.core.kinds import AnswerView, Kind, Unscored, Widget

__all__ = [
    "AnswerView",
    "Arguments",
    "BBox",
    "Choice",
    "Flags",
    "Grid",
    "Integers",
    "Kind",
    "Labels",
    "NamedIntegers",
    "Quantity",
    "Unscored",
    "Widget",
]
