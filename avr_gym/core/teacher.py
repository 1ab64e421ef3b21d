"""The built-in teacher, which writes a trace from the puzzle's truth and needs no model."""

import json
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from avr_gym.core.episode import Episode
from avr_gym.core.ids import bare_id
from avr_gym.core.randomness import Draw, stream
from avr_gym.core.settings import Settings
from avr_gym.core.task import Task
from avr_gym.replies import REFLECT, format_action


class Habits(Settings):
    tools: Literal["needed", "always", "never"] = "needed"
    """On which puzzles the teacher uses tools."""
    share: float = Field(1, ge=0, le=1)
    """The share of those puzzles on which it does so. Below 1, GRPO has both ways to compare."""
    reflect: float = Field(0.5, ge=0, le=1)
    """The share of the traces with tools that check a draft."""
    corrected: float = Field(0.25, ge=0, le=1)
    """The share of those drafts that are wrong, and then mended."""
    box_step: int = Field(1, ge=1)
    """Boxes are rounded to this where they stay right, which leaves a small model fewer numbers to learn."""


class Approach(NamedTuple):
    """How the teacher goes about one puzzle."""

    limits: dict[str, int]
    """The tools that are on, each with its most calls."""
    look: bool = False
    draft: Literal["none", "right", "wrong"] = "none"


class Teacher:
    """This one serves any task, from its `explain` and `solution`. A subclass shows its working and uses tools."""

    values: ClassVar[tuple[str, ...]] = ()
    """The words that stand for values in its traces. A tokenizer gives each a token of its own."""

    def __init__(self, task: Task, habits: Habits) -> None:
        self.task, self.habits = task, habits

    def needs_tools(self, puzzle: Any) -> bool:
        """Whether one look at the whole picture is likely to fail. It stands in for a weak agent's attempt."""
        return False

    def follow(self, puzzle: Any, approach: Approach, draw: Draw) -> list[str]:
        """The replies of one episode, with only those tools of the approach that are on."""
        return [think(*self.task.explain(puzzle)) + answer(self.task.solution(puzzle))]

    def write(self, episode: Episode, needs_tools: bool) -> list[str]:
        """The replies for an episode that has just begun: the same for the same puzzle, on every machine."""
        draw, habits = stream(f"teacher/{bare_id(episode.puzzle_id)}"), self.habits
        puzzle, limits = episode.puzzle, episode.conditions.limits
        approach = Approach(limits)
        wanted = habits.tools == "always" or (habits.tools == "needed" and needs_tools)
        if wanted and (habits.share == 1 or draw() < habits.share):
            drafts = REFLECT in limits and draw() < habits.reflect
            approach = Approach(limits, True, ("wrong" if draw() < habits.corrected else "right") if drafts else "none")
        for shorter in (approach, Approach(limits, approach.look)):
            replies = self.follow(puzzle, shorter, draw)
            if len(replies) <= episode.conditions.max_steps:
                return replies
        return self.follow(puzzle, Approach(limits), draw)


def think(*lines: str) -> str:
    return "<think>" + "\n".join(lines) + "</think>"


def verify(*lines: str) -> str:
    return "<verify>" + "\n".join(lines) + "</verify>"


def call(name: str, **arguments: Any) -> str:
    return format_action({"name": name, "arguments": arguments})


def answer(arguments: dict[str, Any]) -> str:
    return f"<answer>{json.dumps(arguments)}</answer>"
