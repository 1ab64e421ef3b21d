"""The keyword arguments of `gym.make`, as typed models."""

import os
import re
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from avr_gym.core.errors import UserError, describe, unknown

PATH_SETTINGS = ("source", "masks")
"""The settings that name a data set: each a path, or a list of them."""


def paths_of(value: Any, base: Path = Path()) -> list[Path]:
    given = [value] if isinstance(value, str | os.PathLike) else value
    return [(base / Path(path).expanduser()).absolute() for path in given]


def with_absolute_paths(settings: Mapping[str, Any], base: Path = Path()) -> dict[str, Any]:
    """The settings as they hold in any working directory, and in JSON."""
    settled = dict(settings)
    for name in filter(settled.get, PATH_SETTINGS):
        paths = list(map(str, paths_of(settled[name], base)))
        settled[name] = paths[0] if len(paths) == 1 else paths
    return settled


def as_list(value: Any) -> Any:
    """Take one name, or several separated by commas, in place of a list."""
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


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


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Self:
        for name in given:
            if name not in cls.model_fields:
                raise unknown("setting", name, cls.model_fields)
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            raise UserError(describe(error)) from None


class Controls(Settings):
    """The settings that narrow a task's distribution of puzzles.

    They are part of a puzzle's id, so a subclass normalises each field: equal requests must give equal values. A field
    is None, a name, a tuple, or a dict of tuples.
    """

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.read(self.model_dump(exclude_defaults=True) | dict(changes))

    def to_query(self) -> str:
        flat: dict[str, Any] = {}
        for name, value in self.model_dump(exclude_defaults=True).items():
            flat |= (
                {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
            )
        texts = {name: value if isinstance(value, str) else ",".join(map(str, value)) for name, value in flat.items()}
        return "&".join(f"{name}={texts[name]}" for name in sorted(texts))

    @classmethod
    def from_query(cls, query: str) -> Self:
        given: dict[str, Any] = {}
        for path, value in parse_qsl(query.replace("+", "%2B")):
            name, _, key = path.partition(".")
            earlier = given.get(name)
            given[name] = (earlier if isinstance(earlier, dict) else {}) | {key: value} if key else value
        return cls.read(given)
