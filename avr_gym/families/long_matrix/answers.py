"""The answer: a value for each attribute that follows a rule."""

from typing import Annotated, Any

from pydantic import WithJsonSchema

from avr_gym.answers import Arguments, NamedIntegers
from avr_gym.families.long_matrix.levels import LARGEST_VALUE, NAMES


class _ValuesByName(NamedIntegers):
    def value_type(self, annotated: Any) -> Any:
        """The schema does not list the names, since most puzzles have only a few of them."""
        each = {"type": "integer", "minimum": self.low, "maximum": self.high}
        schema = {"type": "object", "additionalProperties": each, "minProperties": 1}
        return Annotated[super().value_type(annotated), WithJsonSchema(schema)]


class Panel(Arguments):
    """Submit the values of the missing panel, by the attributes' letters. This ends the episode."""

    values: Annotated[dict[str, int], _ValuesByName(NAMES, 0, LARGEST_VALUE, complete=False)]
