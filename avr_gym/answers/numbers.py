"""Answers that are numbers: a choice, a quantity, and whole numbers in a list or by name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema

from avr_gym.core.boxes import Box
from avr_gym.core.errors import ActionError
from avr_gym.core.fields import between
from avr_gym.core.kinds import AnswerView, Kind, Widget
from avr_gym.core.task import Task

_DECORATED_CHOICE = re.compile(
    r"[\s*$({\[]*+(?:choice|option|candidate|panel|cell|number|选项|\\boxed)?[\s:#*({]*+(\d{1,4})[\s.*$)}\]]*+", re.I
)
_DECORATED_NUMBER = re.compile(r"[\s*$`]*+(-?\d{1,18}(?:\.\d{1,18})?)[\s.*$`]*+")
_INTEGER_LIST = re.compile(r"-?\d{1,18}(?:(?:\s*+[,;]\s++|\s++)-?\d{1,18})*+")
_NAMED_INTEGER = re.compile(r"[\s*•-]*+(\w[\w ]*+)\**+[:=][\s*]*+(-?\d{1,18})[\s*]*+")


def share_equal(first: Sequence[Any], second: Sequence[Any]) -> float:
    """The share of places at which two lists are equal. A place that one of them lacks differs."""
    longest = max(len(first), len(second))
    return sum(one == other for one, other in zip(first, second)) / longest if longest else 1.0


@dataclass(frozen=True, eq=False)
class Choice(Kind):
    """One of some numbered choices, as an `int`. "Option 3" and "**3**" are read too.

    Args:
        count: How many there are.
        first: The number of the first.
        places: Where each is in the picture, as [x1, y1, x2, y2] in shares of its sides. A person can click them.
        noun: What reports call one.
        hint: What the form says above them.
    """

    count: int
    first: int = 1
    places: Sequence[Box] = ()
    noun: str = "Choice"
    hint: str = ""

    def __post_init__(self) -> None:
        if self.places and len(self.places) != self.count:
            raise ValueError(f"{self.count} choices need as many places, not {len(self.places)}")

    def value_type(self, annotated: Any) -> Any:
        return between(self.first, self.first + self.count - 1)

    def tidied(self, given: Any) -> Any:
        decorated = isinstance(given, str) and _DECORATED_CHOICE.fullmatch(given)
        return int(decorated[1]) if decorated else given

    def sample(self, task: Task, rng: np.random.Generator) -> int:
        return int(rng.integers(self.count)) + self.first

    def widget(self, task: Task) -> Widget:
        return Widget("choice", {"count": self.count, "first": self.first, "places": self.places, "hint": self.hint})

    def view(self, value: int, task: Task, puzzle: Any) -> AnswerView:
        lines = [f"{self.noun} {value}"]
        if not self.places:
            return AnswerView(lines)
        (x1, y1, x2, y2), (width, height, _) = self.places[value - self.first], task.frame
        return AnswerView(lines, box=(x1 * width, y1 * height, x2 * width, y2 * height))


@dataclass(frozen=True, eq=False)
class Quantity(Kind):
    """A number within bounds, as an `int` or a `float`.

    Args:
        low: The least.
        high: The greatest.
        whole: Whether it must be a whole number.
    """

    low: float
    high: float
    whole: bool = True

    def value_type(self, annotated: Any) -> Any:
        return between(self.low, self.high, self.whole)

    def tidied(self, given: Any) -> Any:
        decorated = isinstance(given, str) and _DECORATED_NUMBER.fullmatch(given)
        if not decorated:
            return given
        return float(decorated[1]) if "." in decorated[1] else int(decorated[1])

    def sample(self, task: Task, rng: np.random.Generator) -> float:
        if self.whole:
            return int(rng.integers(int(self.low), int(self.high) + 1))
        return float(rng.uniform(self.low, self.high))

    def view(self, value: float, task: Task, puzzle: Any) -> AnswerView:
        return AnswerView([str(value)])


@dataclass(frozen=True, eq=False)
class Integers(Kind):
    """Whole numbers in order, as a `tuple[int, ...]`.

    Args:
        low: The least that one can be.
        high: The greatest.
        length: How many there are or, with `shortest`, how many at most.
        shortest: How many at least, if that varies.
    """

    low: int
    high: int
    length: int
    shortest: int | None = None

    @property
    def _least(self) -> int:
        return self.length if self.shortest is None else self.shortest

    def value_type(self, annotated: Any) -> Any:
        number = between(self.low, self.high)
        return Annotated[tuple[number, ...], Field(min_length=self._least, max_length=self.length)]  # type: ignore[valid-type]

    def tidied(self, given: Any) -> Any:
        if isinstance(given, str) and _INTEGER_LIST.fullmatch(given.strip()):
            return [int(number) for number in re.findall(r"-?\d++", given)]
        return [given] if isinstance(given, int) else given

    def sample(self, task: Task, rng: np.random.Generator) -> list[int]:
        return rng.integers(self.low, self.high + 1, rng.integers(self._least, self.length + 1)).tolist()

    def agreement(self, first: Sequence[int], second: Sequence[int]) -> float:
        return share_equal(first, second)

    def widget(self, task: Task) -> Widget:
        return Widget("integers", {"low": self.low, "high": self.high, "length": self.length, "least": self._least})

    def view(self, value: Sequence[int], task: Task, puzzle: Any) -> AnswerView:
        return AnswerView([", ".join(map(str, value)) or "none"])


@dataclass(frozen=True, eq=False)
class NamedIntegers(Kind):
    """A whole number for each of some names, as a `dict[str, int]`. Case is ignored, and "a = 1, b = 2" is read too.

    Args:
        names: The keys.
        low: The least that a number can be.
        high: The greatest.
        complete: Whether every name must be given. If not, at least one must.
    """

    names: Sequence[str]
    low: int
    high: int
    complete: bool = True

    def value_type(self, annotated: Any) -> Any:
        number = between(self.low, self.high)
        each = {"type": "integer", "minimum": self.low, "maximum": self.high}
        schema = {"type": "object", "properties": dict.fromkeys(self.names, each), "additionalProperties": False}
        schema |= {"required": list(self.names)} if self.complete else {"minProperties": 1}
        return Annotated[dict[str, number], BeforeValidator(self._in_order), WithJsonSchema(schema)]  # type: ignore[valid-type]

    def _in_order(self, given: Any) -> Any:
        """The keys are checked first, since the message about a bad value would quote its key to the agent."""
        if not isinstance(given, Mapping):
            return given
        known = {name: given[name] for name in self.names if name in given}
        if not known or len(known) < len(given) or (self.complete and len(known) < len(self.names)):
            raise ValueError(f"the keys must be {'' if self.complete else 'among '}{', '.join(self.names)}")
        return known

    def tidied(self, given: Any) -> Any:
        if isinstance(given, dict):
            pairs = list(given.items())
        elif isinstance(given, str):
            matches = [_NAMED_INTEGER.fullmatch(part) for part in re.split(r"[,;]\s*+|\n", given.strip())]
            pairs = [(match[1], int(match[2])) for match in matches if match]
            if len(pairs) < len(matches):
                return given
        else:
            return given
        spelled = {name.lower(): name for name in self.names}
        named = {key if key in self.names else spelled.get(str(key).strip().lower(), key): n for key, n in pairs}
        if len(named) < len(pairs):
            raise ActionError("Give each name once.")
        return named

    def sample(self, task: Task, rng: np.random.Generator) -> dict[str, int]:
        return {name: int(rng.integers(self.low, self.high + 1)) for name in self.names}

    def agreement(self, first: dict[str, int], second: dict[str, int]) -> float:
        names = first.keys() | second.keys()
        return sum(first.get(name) == second.get(name) for name in names) / len(names)

    def widget(self, task: Task) -> Widget:
        least = len(self.names) if self.complete else 1
        return Widget("integers", {"low": self.low, "high": self.high, "names": self.names, "least": least})

    def view(self, value: dict[str, int], task: Task, puzzle: Any) -> AnswerView:
        return AnswerView([", ".join(f"{name} {number}" for name, number in value.items())])
