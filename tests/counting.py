"""A very small task that uses every hook of the contract: name the black cells of a row."""

import re
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field, StrictBool

from avr_gym.core.agent import Agent
from avr_gym.core.boxes import Frame
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.randomness import pick, pick_distinct, split_of, stream
from avr_gym.core.settings import Span, ViewSettings
from avr_gym.core.task import Budget, Judgement, Shown, Task
from avr_gym.core.tools import Tool

CELLS = 40


class Level(NamedTuple):
    black: int
    looks: int


class Board(NamedTuple):
    split: str
    difficulty: int
    level: Level
    cells: tuple[int, ...]

    def digest(self):
        return "-".join(map(str, self.cells))

    def to_dict(self):
        return {"answer": {"cells": list(self.cells)}}

    def traits(self):
        return {"difficulty": [str(self.difficulty)]}


class Cells(Arguments):
    """Submit the black cells."""

    cells: tuple[Whole, ...]


class Peek(Tool):
    """Tell the first black cell."""

    name = "peek"
    needs_image = False

    def run(self, episode):
        return Shown(f"It is {episode.puzzle.cells[0]}.", episode.picture)

    @classmethod
    def sample(cls, task, rng):
        return {}


class CountControls(LadderControls):
    black: int | None = Field(None, ge=1, le=CELLS)
    looks: int | None = None
    noise: float = 0.0
    mirrored: StrictBool = False
    corners: Literal[3, 4] | None = 4
    word: str | None = "plain"
    words: tuple[str, ...] | None = ("one",)
    numbers: tuple[float, ...] = ()
    span: Span | None = None
    ranges: dict[str, Span] = Field(default_factory=dict)


class CountSettings(ViewSettings):
    title: str | None = "Count."
    scale: Literal[1, 2] = 1


def generate(split, levels, puzzle_id):
    draw = stream(puzzle_id)
    difficulty, level = pick(draw, list(levels.items()))
    while True:
        cells = tuple(sorted(pick_distinct(draw, range(CELLS), level.black)))
        if split_of(str(cells)) == split:
            return Board(split, difficulty, level, cells)


class CountTask(Task):
    name = "count-v0"
    answer_type = Cells
    settings_type = CountSettings
    controls_type = CountControls
    ladder = Ladder([Level(3, 0), Level(4, 2), Level(5, 3)], default=(0, 1))
    frame = Frame(CELLS, CELLS)
    tools = ("zoom", Peek, "reflect")
    metrics = ("found",)

    def generator(self, split, controls):
        return partial(generate, split, self.ladder.levels(controls))

    def level(self, puzzle):
        return puzzle.level

    def level_instructions(self, level):
        return f"There are {level.black}." if level else ""

    def budget(self, level):
        return Budget(level.looks + 2, {("zoom", "peek"): level.looks}) if level else Budget()

    def instructions(self):
        return f"{self.settings.title} Name the black cells."

    def statement(self, puzzle):
        return "".join("#" if cell in puzzle.cells else "_" for cell in range(CELLS)) if self.shows_text else ""

    def picture(self, puzzle):
        picture = np.full((CELLS, CELLS), 255, np.uint8)
        picture[:, list(puzzle.cells)] = 0
        return picture

    def judge(self, puzzle, answer):
        right = set(answer.cells) == set(puzzle.cells)
        return Judgement(right, float(right), metrics={"found": len({*answer.cells} & {*puzzle.cells})})

    def solution(self, puzzle, near=None):
        return {"cells": list(puzzle.cells)}

    def sample_answer(self, rng):
        return {"cells": rng.integers(CELLS, size=3).tolist()}


class Counter(Agent):
    def act(self, obs):
        if "image" in obs:
            return {"cells": np.flatnonzero(obs["image"][0, :, 0] == 0).tolist()}
        return {"cells": [found.start() for found in re.finditer("#", obs["text"][-CELLS:])]}


def by_pythons_hash(split, levels, puzzle_id):
    return generate(split, levels, str(hash(puzzle_id)))


class HashedTask(CountTask):
    """Its puzzles are the same within a process, and others in the next."""

    def generator(self, split, controls):
        return partial(by_pythons_hash, split, self.ladder.levels(controls))


def brief(episode):
    return {"correct": episode.correct, "steps": -0.125 * len(episode.steps)}


class Shout(Tool):
    """Say hello."""

    name = "shout"

    def run(self, episode):
        return Shown("Hello.")
