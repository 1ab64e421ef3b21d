"""Answers that are labels: a set of names, and a yes or no for each of some items."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, WithJsonSchema

from avr_gym.answers.numbers import share_equal
from avr_gym.core.errors import ActionError
from avr_gym.core.kinds import AnswerView, Kind, Widget
from avr_gym.core.task import Task

_SEPARATOR = re.compile(r"[,;+|/&\n]|\band\b")
_REMARK = re.compile(r"\([^()]*+\)")
_ORNAMENT = re.compile(r"[*_`\"“”。]|^[-•] ", re.M)
_FLAG_SEPARATOR = re.compile(r"[\s,;*`]++")
_FLAG_WORDS = dict.fromkeys(("yes", "y", "true", "1"), True) | dict.fromkeys(("no", "n", "false", "0"), False)


class Labels(Kind):
    """A set of names, as a `tuple[str, ...]` in the order of `names`.

    A list or a separated text is read, in any case. An unknown name is kept, so it makes a wrong answer and not a
    malformed one.

    Args:
        names: The names. None may hold a separator, such as a comma or the word "and".
        spellings: Other ways to write them, each with the name that it stands for.
        noun: What messages call one.
        hint: What the form says above them.
        can_be_empty: Whether the form takes no name at all.
    """

    def __init__(
        self,
        names: Sequence[str],
        spellings: Mapping[str, str] | None = None,
        noun: str = "label",
        hint: str = "",
        can_be_empty: bool = False,
    ) -> None:
        self.names, self.noun, self.hint, self.can_be_empty = tuple(names), noun, hint, can_be_empty
        written = {name.replace("_", " "): name for name in names} | {name: name for name in names}
        self._spellings = {text.lower(): name for text, name in (written | dict(spellings or {})).items()}
        self._known = frozenset(names)
        if any(self.read(f"{name},") != (name,) for name in names):
            raise ValueError("labels must differ by more than their case, and hold no separator")
        longest_first = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        self._mention = re.compile(f"(?<![a-z])(?:{longest_first})(?![a-z])")

    def in_order(self, names: Iterable[str]) -> tuple[str, ...]:
        """Each name once: the known ones in their order, then the others."""
        distinct = set(names)
        return (*(name for name in self.names if name in distinct), *sorted(distinct.difference(self.names)))

    def read(self, given: Any) -> tuple[str, ...]:
        """The names in a list or a separated text, whatever their case and spelling."""
        texts = [given] if isinstance(given, str) else given
        if not isinstance(texts, (list, tuple, set, frozenset)) or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"must be a list of {self.noun} names")
        if self._known.issuperset(texts):
            return tuple([name for name in self.names if name in texts])
        parts = (part.strip().strip(" .'\"[]") for part in _SEPARATOR.split(",".join(texts).lower()))
        return self.in_order(self._spellings.get(part, part) for part in parts if part)

    def stated(self, given: Any) -> tuple[str, ...]:
        """As `read`, for a model's reply, in which a name may have Markdown or a remark in brackets.

        Raises:
            ActionError: If a known name stands among other words, as in "not red" or "red (or blue)".
        """
        names = self.read(given)
        if not names or names[-1] in self.names:
            return names
        text = _ORNAMENT.sub(" ", given if isinstance(given, str) else ",".join(given)).lower()
        names = self.read(_REMARK.sub("", text))
        if not {self._spellings[word] for word in self._mention.findall(text)}.issubset(names):
            raise ActionError(f"Give each {self.noun} by its name alone: {', '.join(self.names)}.")
        return names

    def value_type(self, annotated: Any) -> Any:
        schema = {"type": "array", "items": {"type": "string", "enum": list(self.names)}}
        return Annotated[tuple[str, ...], BeforeValidator(self.read), WithJsonSchema(schema)]

    def tidied(self, given: Any) -> Any:
        if isinstance(given, list) and all(name in self.names for name in given):
            return given
        if isinstance(given, str) or (isinstance(given, list) and all(isinstance(name, str) for name in given)):
            return self.stated(given)
        return given

    def from_bare(self, given: Any, announced: bool) -> tuple[str, ...] | None:
        """Bare words are an answer only if every one of them is a name."""
        try:
            names = self.stated(given)
        except ValueError:
            return None
        # A remark in brackets is left to the reader, which weighs it like any words after an answer.
        return names if names and names[-1] in self.names and "(" not in given else None

    def sample(self, task: Task, rng: np.random.Generator) -> list[str]:
        return [self.names[rng.integers(len(self.names))]]

    def widget(self, task: Task) -> Widget:
        options = {"names": self.names, "noun": self.noun, "hint": self.hint, "can_be_empty": self.can_be_empty}
        return Widget("labels", options)

    def view(self, value: Sequence[str], task: Task, puzzle: Any) -> AnswerView:
        return AnswerView([", ".join(value) or f"no {self.noun}"])


@dataclass(frozen=True, eq=False)
class Flags(Kind):
    """A yes or no for each of some items, as a `tuple[bool, ...]`. "yes, no, no" and "100" are read too.

    Args:
        count: How many items there are. People see them numbered from 1.
    """

    count: int

    def value_type(self, annotated: Any) -> Any:
        return Annotated[tuple[bool, ...], Field(min_length=self.count, max_length=self.count)]

    def tidied(self, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        text = given.strip().lower().removeprefix("[").removesuffix("]") if "]" in given else given.strip().lower()
        words = list(text) if text.isdecimal() else [word for word in _FLAG_SEPARATOR.split(text) if word]
        return [_FLAG_WORDS[word] for word in words] if all(word in _FLAG_WORDS for word in words) else given

    def sample(self, task: Task, rng: np.random.Generator) -> list[bool]:
        return (rng.random(self.count) < 0.5).tolist()

    def agreement(self, first: Sequence[bool], second: Sequence[bool]) -> float:
        return share_equal(first, second)

    def widget(self, task: Task) -> Widget:
        return Widget("flags", {"count": self.count})

    def view(self, value: Sequence[bool], task: Task, puzzle: Any) -> AnswerView:
        yes = [str(item) for item, flag in enumerate(value, 1) if flag]
        no = [str(item) for item, flag in enumerate(value, 1) if not flag]
        return AnswerView([f"yes for {', '.join(yes) or 'none'}", f"no for {', '.join(no) or 'none'}"])
