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

    def tidied(self, given: Any) -> Any:
        """Noise that is given as null or as a question mark counts as left out."""
        if isinstance(given, dict):
            given = {name: value for name, value in given.items() if value not in (None, "?")}
        return super().tidied(given)


class PanelAnswer(Arguments):
    """Submit the values of the missing panel, by the attributes' letters. This ends the episode."""

    values: Annotated[dict[str, int], _ValuesByName(NAMES, 0, LARGEST_VALUE, complete=False)]

    @classmethod
    def tidied(cls, given: dict[str, Any]) -> dict[str, Any]:
        """An object of letters alone stands for the values."""
        is_bare = given and all(name.upper() in NAMES for name in given)
        return super().tidied({"values": given} if is_bare else given)
