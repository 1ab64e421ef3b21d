"""The answer: a tile by its name, and a mark."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from avr_gym.answers import AnswerView, Arguments, Integers, Kind, Widget
from avr_gym.core.task import Task
from avr_gym.families.zoom_search.levels import LADDER
from avr_gym.families.zoom_search.puzzle import ZoomSearchPuzzle
from avr_gym.families.zoom_search.rules import BASE, DIGITS

_TILE = re.compile(r"[\s*`]*+([A-Za-z])[\s,-]*+0?(\d{1,2})[\s*`.]*+")
_MARK = re.compile(r"[\s*`\[(]*+" + r"[\s,;/]*+".join([r"(\d)"] * DIGITS) + r"[\s*`\]).]*+")


def _tile_name(given: Any) -> str:
    if not (found := isinstance(given, str) and _TILE.fullmatch(given)):
        raise ValueError('must be the letter of a row and the number of a column, such as "C4"')
    return found[1].upper() + found[2]


class TileName(Kind):
    """A name such as "C4", in either case. One that is off the canvas makes a wrong answer, not a malformed one."""

    def value_type(self, annotated: Any) -> Any:
        return Annotated[str, BeforeValidator(_tile_name)]

    def sample(self, task: Task, rng: np.random.Generator) -> str:
        smallest = LADDER.rows[0].layout
        return smallest.name(int(rng.integers(smallest.tiles)))

    def widget(self, task: Task) -> Widget:
        return Widget("tile", files=(Path(__file__).with_name("tile.js"),))

    def view(self, value: str, task: Task, puzzle: ZoomSearchPuzzle) -> AnswerView:
        tile = puzzle.level.layout.tile(value)
        return AnswerView([value], box=None if tile is None else puzzle.level.layout.box(tile))


class Digits(Integers):
    """The digits of a mark. "3052", "3 0 / 5 2" and two rows of two are read too."""

    def tidied(self, given: Any) -> Any:
        if (
            isinstance(given, list)
            and len(given) == 2
            and all(isinstance(row, list) and len(row) == 2 for row in given)
        ):
            return [*given[0], *given[1]]
        found = isinstance(given, str | int) and _MARK.fullmatch(str(given))
        return [int(digit) for digit in found.groups()] if found else given


class MarkAnswer(Arguments):
    """Submit the tile and its mark. This ends the episode."""

    tile: Annotated[str, TileName()] = Field(description="its row and column, such as C4")
    mark: Annotated[tuple[int, ...], Digits(0, BASE - 1, DIGITS)] = Field(description="the digits a, b, c and d")
