"""Small tasks of one's own whose answers are of every shared kind. Their puzzle is a row of three colours."""

from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from avr_gym.answers import Arguments, BBox, Choice, Flags, Grid, Integers, Labels, NamedIntegers, Quantity, Unscored
from avr_gym.core.boxes import Frame
from avr_gym.core.randomness import stream
from avr_gym.core.task import Budget, Judgement, Shown, Task
from avr_gym.core.tools import Tool

GRID = Grid(["#000000", "#0074D9", "#FF4136", "#2ECC40", "#FFDC00"], longest=12)
HALVES = [(0, 0, 0.5, 1), (0.5, 0, 1, 1)]


class Row(NamedTuple):
    split: str
    colors: tuple[int, ...]

    def digest(self):
        return "".join(map(str, self.colors))

    def to_dict(self):
        return self._asdict()

    def traits(self):
        return {}


class Rows(NamedTuple):
    split: str

    def __call__(self, puzzle_id):
        draw = stream(puzzle_id)
        return Row(self.split, tuple(1 + int(draw() * 4) for _ in range(3)))


class Painting(Arguments):
    """Submit the row with a black row under it."""

    grid: Annotated[tuple[tuple[int, ...], ...], GRID]


class Count(Tool):
    """Count the cells of one colour in a grid."""

    name = "count"
    cells: Annotated[tuple[tuple[int, ...], ...], GRID]
    color: Annotated[int, Quantity(0, 4)]

    def run(self, episode):
        return Shown(f"There are {np.equal(self.cells, self.color).sum()}.")


class Hint(Tool):
    """Tell the first colour."""

    name = "hint"

    def run(self, episode):
        return Shown(f"It starts with {episode.puzzle.colors[0]}.")


class PaintTask(Task):
    name = "paint-v0"
    answer_type = Painting
    frame = Frame(330, 220)
    tools = (Count, Hint, "reflect")

    def generator(self, split, controls):
        return Rows(split)

    def instructions(self):
        return "Add a black row under the row."

    def level(self, puzzle):
        return puzzle.colors[0]

    def level_instructions(self, level):
        return f"This is level {level}."

    def budget(self, level):
        return Budget(6, {("count", "hint"): 2})

    def picture(self, puzzle):
        image = np.full((220, 330, 3), 255, np.uint8)
        row = GRID.draw([puzzle.colors])
        image[55 : 55 + row.shape[0], 5 : 5 + row.shape[1]] = row
        return image

    def form_options(self, puzzle):
        return {"grid": {"starts": {"Copy the input": [puzzle.colors]}}}

    def judge(self, puzzle, answer):
        right = answer == self.answer_type.model_validate(self.solution(puzzle))
        return Judgement(right, float(right))

    def solution(self, puzzle, near=None):
        return {"grid": [list(puzzle.colors), [0, 0, 0]]}


class Survey(Arguments):
    """Submit one of everything."""

    half: Annotated[int, Choice(2, places=HALVES)]
    number: Annotated[int, Quantity(0, 99)]
    where: BBox
    other: BBox | None = None
    tags: Annotated[tuple[str, ...], Labels(["red", "dark_red", "Round"])]
    sides: Annotated[tuple[bool, ...], Flags(3)]
    steps: Annotated[tuple[int, ...], Integers(-5, 5, 2)]
    values: Annotated[dict[str, int], NamedIntegers(["Type", "Size"], 0, 999)]
    remark: Annotated[str, Unscored] = ""


class SurveyTask(PaintTask):
    name = "survey-v0"
    answer_type = Survey
    tools = ("zoom",)

    def solution(self, puzzle, near=None):
        return {
            "half": 2,
            "number": 0,
            "where": [100, 200, 300, 400],
            "other": [500, 600, 700, 800],
            "tags": ["dark_red"],
            "sides": [True, False, True],
            "steps": [-1, 0],
            "values": {"Type": 7, "Size": 120},
        }


class Plain(Arguments):
    """No field has a kind, whatever its name suggests."""

    choice: str
    rules: list[int]
    bbox: int = Field(description="how many boxes")
    name: Literal["left", "right"]
    sure: bool


class PlainTask(PaintTask):
    name = "plain-v0"
    answer_type = Plain
    tools = ()

    def solution(self, puzzle, near=None):
        return {"choice": "Option 3", "rules": [1, 2], "bbox": 0, "name": "right", "sure": False}
