"""A task of a user's own, for the tests of agents and trainers. Its prompt, steps and tools differ by level."""

from functools import partial
from typing import NamedTuple

import numpy as np

from avr_gym.core.boxes import Frame
from avr_gym.core.fields import Arguments
from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.randomness import stable_hash
from avr_gym.core.task import Budget, DiscreteTask, Judgement, Shown, Task
from avr_gym.core.tools import Tool

ID = "levelled:Brightness"
DISCRETE_ID = "levelled:DiscreteBrightness"


class Level(NamedTuple):
    greys: int


class Patch(NamedTuple):
    split: str
    level: Level
    grey: int

    def digest(self):
        return str(self.grey)

    def to_dict(self):
        return {"greys": self.level.greys, "grey": self.grey}

    def traits(self):
        return {}


class Pick(Arguments):
    """Its fields have names that other tasks use too."""

    choice: int
    rules: str = ""


class Hint(Tool):
    """Says something kind."""

    name = "hint"

    def run(self, episode):
        return Shown("Take your time.")


def half_reward(episode):
    return episode.correct / 2


def _generate(split, levels, puzzle_id):
    level = levels[int(puzzle_id.partition("?")[0].rpartition("/")[2]) % len(levels)]
    return Patch(split, level, stable_hash(puzzle_id) % level.greys)


class Brightness(Task):
    """The levels that are allowed take turns by index."""

    name = "brightness-v0"
    answer_type = Pick
    controls_type = LadderControls
    ladder = Ladder([Level(2), Level(4)], default=(0, 1))
    tools = ("canny",)
    frame = Frame(56, 56)

    def generator(self, split, controls):
        return partial(_generate, split, list(self.ladder.levels(controls).values()))

    def level(self, puzzle):
        return puzzle.level

    def instructions(self):
        return 'Say which grey this is, from 0, as {"choice": n}.'

    def level_instructions(self, level):
        return f"There are {level.greys} greys."

    def budget(self, level):
        return Budget(level.greys, {"canny": level.greys - 2})

    def picture(self, puzzle):
        return np.full((56, 56), 60 * puzzle.grey, np.uint8)

    def judge(self, puzzle, answer):
        return Judgement(answer.choice == puzzle.grey, float(answer.choice == puzzle.grey))

    def solution(self, puzzle, near=None):
        return {"choice": puzzle.grey}


class DiscreteBrightness(Brightness, DiscreteTask):
    def actions(self):
        return [{"name": "submit", "arguments": {"choice": choice}} for choice in range(4)]
