"""The answer, which is a set of holes, and its kind."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AliasChoices, Field

from avr_gym.core.errors import ActionError
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.kinds import AnswerView, Kind, Widget
from avr_gym.core.task import Task
from avr_gym.families.folding import drawing, wording
from avr_gym.families.folding.levels import SIZES
from avr_gym.families.folding.rules import SHAPES, Hole, Holes

MOST_GIVEN = 64

_WRITTEN_HOLE = re.compile(r"\(\s*+(\d{1,2})\s*+,\s*+(\d{1,2})\s*+\)[ \t]*+([a-zA-Z_-]*+)[\s,;.]*+")
_OTHER_NAMES = {"circle": "round", "": "round"}
_ICON_PIXELS = 20


class GivenHole(Arguments):
    row: Whole = Field(ge=1, le=SIZES[-1])
    column: Whole = Field(ge=1, le=SIZES[-1], validation_alias=AliasChoices("column", "col"))
    shape: Literal[SHAPES] = "round"  # type: ignore[valid-type]


def as_holes(given: tuple[GivenHole, ...]) -> Holes:
    """In reading order, and each once."""
    return tuple(sorted({Hole(hole.row, hole.column, hole.shape) for hole in given}))


class HolesKind(Kind):
    """Holes in any order. Each may also be given as [2, 3, "up"], and all of them as the text view writes them."""

    def tidied(self, given: Any) -> Any:
        if isinstance(given, str) and given.strip() and not _WRITTEN_HOLE.sub("", given.strip()):
            given = [[int(row), int(column), shape] for row, column, shape in _WRITTEN_HOLE.findall(given)]
        return [_tidied_hole(hole) for hole in given] if isinstance(given, list) else given

    def from_bare(self, given: Any, announced: bool) -> Any:
        """Cells are named all through the reasoning, so a bare list counts only if it is announced as the answer."""
        return self.tidied(given) if announced else None

    def check(self, value: tuple[GivenHole, ...], task: Task) -> None:
        holes = as_holes(value)
        if len({hole.cell for hole in holes}) < len(holes):
            raise ActionError("A cell has at most one hole, but one is given with two shapes.")

    def sample(self, task: Task, rng: np.random.Generator) -> list[dict[str, Any]]:
        side = int(rng.integers(SIZES[0], SIZES[-1] + 1))
        cells = rng.choice(side * side, int(rng.integers(2, 9)), replace=False).tolist()
        return [Hole(at // side + 1, at % side + 1, SHAPES[rng.integers(len(SHAPES))])._asdict() for at in cells]

    def agreement(self, first: tuple[GivenHole, ...], second: tuple[GivenHole, ...]) -> float:
        one, other = set(as_holes(first)), set(as_holes(second))
        return len(one & other) / len(one | other) if one | other else 1.0

    def widget(self, task: Task) -> Widget:
        outlines = {shape: drawing.hole_shape(shape, _ICON_PIXELS).paths[0] for shape in SHAPES}
        files = (Path(__file__).with_name("holes.js"), Path(__file__).with_name("holes.css"))
        return Widget("holes", {"size": SIZES[-1], "shapes": SHAPES, "outlines": outlines}, files)

    def view(self, value: tuple[GivenHole, ...], task: Task, puzzle: Any) -> AnswerView:
        image = drawing.draw_opened(puzzle.question.size, as_holes(value))
        return AnswerView([wording.hole_words(as_holes(value))], image)


def _tidied_hole(hole: Any) -> Any:
    if isinstance(hole, list) and len(hole) in (2, 3):
        hole = dict(zip(Hole._fields, hole))
    if not isinstance(hole, dict) or not isinstance(hole.get("shape"), str):
        return hole
    name = "-".join(hole["shape"].lower().replace("_", " ").split())
    return hole | {"shape": _OTHER_NAMES.get(name, name)}


class HolesAnswer(Arguments):
    """Submit the holes of the opened sheet. This ends the episode."""

    holes: Annotated[tuple[GivenHole, ...], Field(max_length=MOST_GIVEN), HolesKind()]
