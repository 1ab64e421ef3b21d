"""A task that tells its level and its answer, and scripted agents whose skill on it is known exactly."""

import math
import random
import re
from functools import partial
from typing import NamedTuple

import numpy as np

from avr_gym.core.agent import Agent
from avr_gym.core.boxes import Frame
from avr_gym.core.fields import Arguments
from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.randomness import stable_hash
from avr_gym.core.settings import ViewSettings
from avr_gym.core.task import Judgement, Shown, Task
from avr_gym.core.tools import Tool

ID = "skill:Told"


class Level(NamedTuple):
    height: int


class Number(NamedTuple):
    split: str
    level: int
    value: int

    def to_dict(self):
        return {"answer": {"value": self.value}}

    def traits(self):
        return {}


class Value(Arguments):
    value: int


class Ask(Tool):
    """Tell the number."""

    name = "ask"
    needs_image = False

    def run(self, episode):
        return Shown(f"It is {episode.puzzle.value}.")


def _generate(split, level, puzzle_id):
    return Number(split, level, 1 + stable_hash(puzzle_id) % 1000)


class Told(Task):
    name = "told-v0"
    answer_type = Value
    settings_type = ViewSettings
    controls_type = LadderControls
    ladder = Ladder([Level(height) for height in range(10)])
    tools = ("zoom", Ask, "reflect")
    frame = Frame(28, 28)

    def generator(self, split, controls):
        return partial(_generate, split, min(self.ladder.levels(controls)))

    def instructions(self):
        return "Say the number."

    def statement(self, puzzle):
        return f"Level {puzzle.level}, number {puzzle.value}."

    def picture(self, puzzle):
        return np.zeros((28, 28), np.uint8)

    def judge(self, puzzle, answer):
        return Judgement(answer.value == puzzle.value, float(answer.value == puzzle.value))

    def sample_answer(self, rng):
        return {"value": int(rng.integers(1000))}

    def solution(self, puzzle, near=None):
        return {"value": puzzle.value}


def told(text):
    return tuple(map(int, re.search(r"Level (\d+), number (\d+)", text).groups()))


class Climber(Agent):
    """Is right half of the time at the level `image` or `text`, by its view."""

    def __init__(self, image=3.5, text=6.5, width=0.8):
        self.image, self.text, self.width = image, text, width

    def act(self, obs):
        level, value = told(obs["text"])
        chance = 1 / (1 + math.exp((level - (self.image if "image" in obs else self.text)) / self.width))
        self.usage.input_tokens += 10
        return {"value": value if random.Random(self.briefing.seed).random() < chance else 0}


class Asker(Agent):
    """Knows the numbers that 4 divides, and asks for the odd ones. It checks a draft if it can.

    That mends its draft of 0 for a number that leaves 2 in 8, and spoils its right draft for one that 8 divides.
    """

    value = None

    def act(self, obs):
        if self.value is not None:
            heard = re.search(r"It is (\d+)", obs["text"])
            return {"value": int(heard[1]) if heard else self.value * (self.value % 8 in (2, 4))}
        self.value = value = told(obs["text"])[1]
        answer = {"value": 0 if value % 4 else value}
        if value % 2 and "ask" in self.briefing.limits:
            return {"name": "ask", "arguments": {}}
        if not value % 2 and "reflect" in self.briefing.limits:
            return {"name": "reflect", "arguments": {"draft": answer}}
        return answer
