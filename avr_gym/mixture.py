"""Several environments with weights, in the one form that recipes, traces, data sets and exports take."""

import math
import operator
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from fractions import Fraction
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias, TypeVar

from pydantic import BeforeValidator, Field, field_validator

from avr_gym.core.errors import DataError, UserError, checked_count
from avr_gym.core.settings import Settings
from avr_gym.core.teacher import Habits
from avr_gym.registry import env_settings_from_yaml, with_absolute_paths

T = TypeVar("T")

_FORM = "a mixture is a list of rows such as {env: ID, weight: 2, settings: {difficulty: 1}}"
_FOR_ALL_ROWS = {"env_settings", "teacher"}


class Row(Settings):
    """One environment of a mixture."""

    env: str
    """An environment's id, or `my_module:MyTask`."""
    weight: float = Field(1, gt=0, allow_inf_nan=False)
    """Its share of the puzzles is its weight over the sum of all weights."""
    settings: dict[str, Any] = Field(default_factory=dict)
    """Those of `gym.make`."""
    teacher: dict[str, Any] = Field(default_factory=dict)
    """The habits of the built-in teacher in its traces."""
    name: str | None = Field(None, pattern=r"^\w[\w.-]*$")
    """What logs and files call it. Default: the id, with a number if an earlier row has that id too."""

    @field_validator("settings", "teacher", mode="before")
    @classmethod
    def _may_be_left_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    @field_validator("teacher")
    @classmethod
    def _known_habits(cls, value: dict[str, Any]) -> dict[str, Any]:
        Habits.read(value)
        return value

    def changed(self, **fields: Any) -> Self:
        return self.model_copy(update=fields)

    def split(self, asked: str | None) -> str | None:
        """The split to take its puzzles from. Its own must not pass for another one that was asked for."""
        own = self.settings.get("split")
        if own and asked and own != asked:
            raise UserError(f"its settings name the split {own}, but {asked} is asked for")
        return own or asked


class Mixture:
    """Environments that take turns by their weights. A single environment is the mixture of one row.

    Args:
        rows: Each a `Row`, a dict of its fields, or just an id.

    Examples:
        >>> mixture = Mixture([{"env": "RavenFair-v0", "weight": 2}, "OddOneOut-v0"])
        >>> [mixture.names[mixture.place(number)[0]] for number in range(3)]
        ['RavenFair-v0', 'OddOneOut-v0', 'RavenFair-v0']
    """

    def __init__(self, rows: Iterable[Row | Mapping[str, Any] | str]) -> None:
        if isinstance(rows, str | Mapping) or not isinstance(rows, Iterable):
            raise UserError(_FORM)
        self.rows = tuple(_read_row(number, row) for number, row in enumerate(rows, 1))
        if not self.rows:
            raise UserError(f"the mixture is empty; {_FORM}")
        self.names = _names(self.rows)
        weights = [Fraction(str(row.weight)) for row in self.rows]
        self._cuts: dict[tuple[int, int], tuple[int, int, int]] = {}
        """For a stretch of rows: where its second half starts, and the first half's share as a fraction."""
        self._cut(weights, 0, len(weights))
        self.shares = [float(weight / sum(weights)) for weight in weights]

    def _cut(self, weights: Sequence[Fraction], start: int, end: int) -> None:
        if end - start > 1:
            middle = (start + end) // 2
            self._cuts[start, end] = middle, *(sum(weights[start:middle]) / sum(weights[start:end])).as_integer_ratio()
            self._cut(weights, start, middle)
            self._cut(weights, middle, end)

    @classmethod
    def of(
        cls, env: "Envs", settings: Mapping[str, Any] | None = None, teacher: Mapping[str, Any] | None = None
    ) -> "Mixture":
        """The mixture that an argument stands for.

        Args:
            env: An environment's id, a mixture, its rows, or a YAML file of them.
            settings: Those of `gym.make`, for each row that does not set them itself.
            teacher: The same for the teacher's habits.
        """
        if isinstance(env, os.PathLike) or (isinstance(env, str) and env.lower().endswith((".yaml", ".yml"))):
            env = cls.read(env)
        rows = cls([env] if isinstance(env, str) else env)
        return cls(
            row.changed(settings={**(settings or {}), **row.settings}, teacher={**(teacher or {}), **row.teacher})
            for row in rows
        )

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Mixture":
        """The mixture in a YAML file: a list of rows, or a recipe with `mixture`, `env_settings` and `teacher`."""
        from avr_gym.runtime.yaml_files import read_yaml  # PyYAML would slow `import avr_gym`.

        path = Path(path).expanduser()
        if not path.is_file():
            raise DataError(path, "no such file")
        content = read_yaml(path)
        recipe = content if isinstance(content, dict) else {"mixture": content}
        try:
            # A recipe's other keys are its trainer's, so only one that was surely meant for the rows can be refused.
            for key in recipe.keys() - _FOR_ALL_ROWS:
                if get_close_matches(str(key), [*_FOR_ALL_ROWS, "settings", "weight"], cutoff=0.8):
                    raise UserError(f"{key} would not be read: all rows share only env_settings and teacher; {_FORM}")
            shared = Row.read({"env": "", "settings": recipe.get("env_settings"), "teacher": recipe.get("teacher")})
            rows = recipe.get("mixture") or ([recipe["env"]] if "env" in recipe else [])
            folder = path.parent
            if isinstance(rows, str) and (named := folder / Path(rows).expanduser()).is_file():
                rows, folder = read_yaml(named), named.parent
            mixture, settings = cls(rows_from_yaml(rows, folder)), env_settings_from_yaml(shared.settings, path.parent)
            # In a recipe with `env`, paths count from the working directory.
            if recipe.get("mixture"):
                settings = mixture.shared_from(path.parent, settings)
            return cls.of(mixture, settings, shared.teacher)
        except UserError as error:
            raise DataError(path, str(error)) from None

    def shared_from(self, folder: Path, settings: dict[str, Any]) -> dict[str, Any]:
        """The settings that a file in `folder` gives to all rows, with their paths counted from there."""
        for row in self.rows if settings else ():
            settings = with_absolute_paths(row.env, settings, folder)
        return settings

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixture) and self.rows == other.rows

    def __repr__(self) -> str:
        return f"Mixture({[row.model_dump(exclude_defaults=True) for row in self.rows]})"

    def place(self, number: int) -> tuple[int, int]:
        """The row whose turn is number `number`, and how many turns that row had before. All count from 0.

        The turns are spread evenly, so any stretch of them holds each row in about its share: the two halves of the
        rows share the turns by their weights, and so do the halves of each half.
        """
        start, end = 0, len(self)
        while end - start > 1:
            middle, *share = self._cuts[start, end]
            taken = _rounded(number, *share)
            if _rounded(number + 1, *share) > taken:
                end, number = middle, taken
            else:
                start, number = middle, number - taken
        return start, number

    def counts(self, size: int) -> list[int]:
        """How many of the first `size` turns each row has."""
        turns = {(0, len(self)): size}
        for (start, end), (middle, *share) in self._cuts.items():
            turns[start, middle] = _rounded(turns[start, end], *share)
            turns[middle, end] = turns[start, end] - turns[start, middle]
        return [turns[row, row + 1] for row in range(len(self))]

    def turns_for(self, sizes: Sequence[int]) -> int:
        """A number of turns in which each row has at least as many as `sizes` says, and one has hardly more."""
        turns = max(math.ceil(size / share) for size, share in zip(sizes, self.shares))
        while any(count < size for count, size in zip(self.counts(turns), sizes)):
            turns += 1
        return turns

    def sizes(self, size: int | None) -> list[int | None]:
        """`counts` for a set of puzzles in which every row must have one. A single row needs no size."""
        size = None if size is None else checked_count("size", size)
        if size is None:
            if len(self) > 1:
                raise UserError("a mixture needs a size, which its rows share by their weights")
            return [None]
        counts = self.counts(operator.index(size))
        if 0 in counts:
            enough = self.turns_for([1] * len(self))
            raise UserError(f"of {size:,} puzzles, {self.names[counts.index(0)]} would get none; ask for {enough:,}")
        return list(counts)

    def each(self, function: Callable[..., T], *others: Iterable[Any]) -> list[T]:
        """`function` of each row and of the items of `others` that go with it. An error names its row, of several."""
        results = []
        for name, *arguments in zip(self.names, self.rows, *others, strict=True):
            try:
                results.append(function(*arguments))
            except UserError as error:
                if len(self) == 1:
                    raise
                raise UserError(f"row {name}: {error}") from error
        return results


Envs: TypeAlias = str | os.PathLike[str] | Mixture | Iterable[Row | Mapping[str, Any] | str]
"""What `Mixture.of` takes."""
Rows = Annotated[list[Row], BeforeValidator(lambda rows: list(Mixture(rows)))]
"""A mixture as the field of a recipe."""


def rows_from_yaml(rows: Any, folder: Path) -> Any:
    """Rows as YAML gave them, with their settings as a person meant them, and their files found from `folder`."""
    if not isinstance(rows, list):
        return rows

    def meant(row: Any) -> Any:
        if isinstance(row, str):
            return {"env": row}
        if not (isinstance(row, dict) and isinstance(row.get("env"), str) and isinstance(row.get("settings"), dict)):
            return row
        settings = env_settings_from_yaml(row["settings"], folder)
        return row | {"settings": with_absolute_paths(row["env"], settings, folder)}

    return list(map(meant, rows))


def _read_row(number: int, row: Any) -> Row:
    if isinstance(row, Row):
        return row
    if not isinstance(row, str | Mapping):
        raise UserError(_FORM)
    try:
        return Row.read({"env": row} if isinstance(row, str) else row)
    except UserError as error:
        raise UserError(f"row {number} of the mixture: {error}") from None


def _names(rows: Iterable[Row]) -> list[str]:
    """They also name folders, so they differ in more than their case, and hold no colon or slash."""
    names: list[str] = []
    seen: Counter[str] = Counter()
    for row in rows:
        name = row.name or re.split("[:/]", row.env)[-1]
        seen[name] += 1
        names.append(name if row.name or seen[name] == 1 else f"{name}.{seen[name]}")
        if names[-1].lower() in map(str.lower, names[:-1]):
            raise UserError(f"two rows of the mixture have the name {names[-1]}")
    return names


def _rounded(count: int, numerator: int, denominator: int) -> int:
    """`count` times a fraction, to the nearest whole number."""
    return (2 * count * numerator + denominator) // (2 * denominator)
