"""The keyword arguments of `gym.make`, as typed models."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import quote, unquote

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    ValidationError,
    model_validator,
)

from avr_gym.core.boxes import Coordinates
from avr_gym.core.errors import UserError, describe, unknown


def as_list(value: Any) -> Any:
    """Take one name, or several separated by commas, in place of a list."""
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


def paths_of(value: Any, base: Path = Path()) -> list[Path]:
    """One path or a list of them, each made absolute from `base`."""
    given = [value] if isinstance(value, str | os.PathLike) else value or ()
    return [(base / Path(path).expanduser()).absolute() for path in given]


def split_paths(value: Any, base: Path = Path()) -> Any:
    """Text that is no path itself may be several, with commas between."""
    return as_list(value) if isinstance(value, str) and not paths_of(value, base)[0].exists() else value


def _as_paths(value: Any) -> list[Path]:
    try:
        return paths_of(split_paths(value))
    except TypeError:
        raise ValueError("must be a path or a list of paths") from None


Paths = Annotated[tuple[Path, ...], BeforeValidator(_as_paths)]
"""A setting that names files or folders. Like `source`, it is never part of a puzzle's id."""


def _as_span(value: Any) -> Any:
    if isinstance(value, Mapping | Set):
        raise ValueError("must be a number, or the lowest and the highest of a range; it takes no set and no weights")
    if isinstance(value, range):
        if not value or value.step != 1:
            raise ValueError("a range must have step 1 and not be empty")
        return value[0], value[-1]
    value = re.split(r"\s*(?:,|(?<=\d)-|\.\.)\s*", value.strip()) if isinstance(value, str) else value
    values = list(value) if isinstance(value, Iterable) else [value]
    return values * 2 if len(values) == 1 else values


def _ordered(span: tuple[int, int]) -> tuple[int, int]:
    if span[0] > span[1]:
        raise ValueError("the lowest value comes first")
    return span


Span = Annotated[tuple[int, int], BeforeValidator(_as_span), AfterValidator(_ordered)]
"""A whole number, a `range`, or (lowest, highest) with both ends included."""


def _mentions(annotation: Any, wanted: Any) -> bool:
    return annotation == wanted or any(_mentions(part, wanted) for part in get_args(annotation))


class Settings(BaseModel):
    """Named settings that are checked at once. The description of a field is what `--help` shows."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        """The settings from a dict. A wrong name or value raises `UserError`, with the valid ones."""
        for name in given:
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            raise UserError(describe(error)) from None

    @classmethod
    def path_fields(cls) -> tuple[str, ...]:
        return tuple(name for name, field in cls.model_fields.items() if _mentions(field.annotation, Path))


def _whole_from_one(value: Any) -> Any:
    if value is not None and (isinstance(value, bool) or not isinstance(value, int) or value < 1):
        raise ValueError(f"must be a whole number from 1, not {value!r}")
    return value


class EpisodeSettings(Settings):
    """The settings that every environment has."""

    tools: Any = Field(None, description="names or my_module:MyTool, or a dict from those to calls an episode")
    max_steps: Annotated[int | None, BeforeValidator(_whole_from_one)] = Field(
        None, description="the budget of steps, in place of the level's"
    )
    reward: Any = Field("default", description="a preset, or a function of the episode as my_module:my_reward")
    prompt: Any = Field(None, description="a prompt of your own; on the command line also @file")
    exact_prompt: StrictBool = Field(False, description="send that prompt as it is")
    placebo: StrictBool = Field(False, description="tools take their call and their step, but show nothing")

    @model_validator(mode="after")
    def _has_a_prompt_to_send(self) -> Self:
        if self.exact_prompt and self.prompt is None:
            raise ValueError("exact_prompt goes with a prompt of your own")
        return self


class ViewSettings(Settings):
    """The settings of a task that can show its puzzles as an image, as text, or as both."""

    view: Literal["image", "text", "both"] = Field("image", description="how the puzzle is shown")
    coordinates: Coordinates = Field("relative", description="boxes in 0-1000 over the image, or in its pixels")


class Controls(Settings):
    """The settings that narrow a task's distribution of puzzles.

    They are part of a puzzle's id, so a subclass normalises each field: equal requests must give equal values. A field
    is None, a word, a number, a switch, a tuple of those, or a dict of tuples.
    """

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.read(self.model_dump(exclude_defaults=True) | dict(changes))

    def shares(self, name: str) -> list[Any]:
        """The values of a control that take turns in a balanced run: each of a list, or each number of a range."""
        value = getattr(self, name)
        if not isinstance(value, tuple):
            return []
        is_span = _mentions(type(self).model_fields[name].annotation, tuple[int, int])
        return list(range(value[0], value[1] + 1)) if is_span else [[part] for part in value]

    def to_query(self) -> str:
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(mode="json", exclude_defaults=True).items():
            is_dict = isinstance(value, dict)
            flat |= {f"{name}.{key}": inner for key, inner in value.items()} if is_dict else {name: value}
        return "&".join(f"{name}={_written(flat[name])}" for name in sorted(flat))

    @classmethod
    def from_query(cls, query: str) -> Self:
        given: dict[str, Any] = {}
        for pair in filter(None, query.split("&")):
            path, _, text = pair.partition("=")
            name, _, key = unquote(path).partition(".")
            value, earlier = cls._from_text(name, text), given.get(name)
            given[name] = (earlier if isinstance(earlier, dict) else {}) | {key: value} if key else value
        return cls.read(given)

    @classmethod
    def _from_text(cls, name: str, text: str) -> Any:
        """A query does not show the difference between a value and a list of one, so the field's type decides."""
        annotation = cls.model_fields[name].annotation if name in cls.model_fields else None
        if _holds_tuple(annotation) and text != "null":
            return [value_of(unquote(part)) for part in text.split(",")] if text else []
        return value_of(unquote(text))


def _holds_tuple(annotation: Any) -> bool:
    return getattr(annotation, "__origin__", None) is tuple or any(map(_holds_tuple, get_args(annotation)))


def _written(value: Any) -> str:
    return ",".join(map(_written, value)) if isinstance(value, list) else quote(text_of(value), safe="+")


def text_of(value: Any) -> str:
    """A setting as a puzzle's id holds it: JSON, but a word has no quotes unless it would read as something else."""
    is_word = isinstance(value, str) and value and value_of(value) == value
    return value if is_word else json.dumps(value, separators=(",", ":"))


def value_of(text: str) -> Any:
    """The reverse of `text_of`."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
