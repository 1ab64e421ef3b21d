"""An answer that is a grid of colours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from avr_gym.core.fields import between
from avr_gym.core.kinds import AnswerView, Kind, Widget
from avr_gym.core.task import Task
from avr_gym.imaging.images import Image

Rows = Sequence[Sequence[int]]

_ROW = re.compile(r"\d++|\d(?:[ \t,]++\d)++", re.ASCII)
_LINE_GREY = 110
_DRAWN_SIDE = 320
_SMALLEST_CELL = 5
_LARGEST_SAMPLE = 10


@dataclass(frozen=True, eq=False)
class Grid(Kind):
    """Rows of colours, as a `tuple[tuple[int, ...], ...]`. A bare grid and rows of digits are read too.

    Args:
        palette: The colour of each digit from 0, as "#rrggbb". At most ten.
        longest: The most rows, and the most columns.
    """

    palette: Sequence[str]
    longest: int = 30

    def __post_init__(self) -> None:
        if not 0 < len(self.palette) <= 10 or not all(re.fullmatch("#[0-9a-fA-F]{6}", rgb) for rgb in self.palette):
            raise ValueError('a palette has one to ten colours, each written as "#rrggbb"')

    def value_type(self, annotated: Any) -> Any:
        cell = between(0, len(self.palette) - 1)
        row = Annotated[tuple[cell, ...], Field(min_length=1, max_length=self.longest)]  # type: ignore[valid-type]
        return Annotated[tuple[row, ...], Field(min_length=1, max_length=self.longest), AfterValidator(_rectangular)]

    def tidied(self, given: Any) -> Any:
        rows = given.strip().splitlines() if isinstance(given, str) else given
        if not isinstance(rows, list) or not all(isinstance(row, str) and _ROW.fullmatch(row.strip()) for row in rows):
            return given
        return [[int(digit) for digit in row if digit.isdecimal()] for row in rows]

    def from_bare(self, given: Any, announced: bool) -> Any:
        """One line of digits may be any number, so it is a grid only if it is announced as the answer."""
        return None if isinstance(given, str) and not announced and "\n" not in given else self.tidied(given)

    def sample(self, task: Task, rng: np.random.Generator) -> list[list[int]]:
        shape = rng.integers(1, min(self.longest, _LARGEST_SAMPLE) + 1, 2)
        return rng.integers(len(self.palette), size=tuple(shape)).tolist()

    def agreement(self, first: Rows, second: Rows) -> float:
        """The share of equal cells, or 0 if the sizes differ."""
        return float(np.equal(first, second).mean()) if np.shape(first) == np.shape(second) else 0.0

    def widget(self, task: Task) -> Widget:
        return Widget("grid", {"palette": self.palette, "longest": self.longest})

    def view(self, value: Rows, task: Task, puzzle: Any) -> AnswerView:
        rows = ["".join(map(str, row)) for row in value]
        return AnswerView([f"{len(value)} × {len(value[0])}", *rows], self.draw(value))

    def draw(self, rows: Rows) -> Image:
        """A grid in its colours, with lines between the cells."""
        colors = np.array([list(bytes.fromhex(rgb[1:])) for rgb in self.palette], np.uint8)
        side = max(_DRAWN_SIDE // max(len(rows), len(rows[0])), _SMALLEST_CELL)
        cells = colors[np.array(rows)].repeat(side, axis=0).repeat(side, axis=1)
        image = np.pad(cells, ((0, 1), (0, 1), (0, 0)))
        image[::side] = image[:, ::side] = _LINE_GREY
        return image


def _rectangular(rows: Rows) -> Rows:
    if any(len(row) != len(rows[0]) for row in rows):
        raise ValueError("every row must have the same length")
    return rows
