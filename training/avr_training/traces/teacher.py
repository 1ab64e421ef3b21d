"""The built-in teacher, which writes a trace from the puzzle's truth and needs no model."""

import json
from typing import Any, ClassVar, Literal, NamedTuple

from pydantic import Field

from avr_gym.core.env import PuzzleEnv
from avr_gym.core.randomness import Draw, stream
from avr_gym.core.settings import Controls, Settings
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


class Plan(NamedTuple):
    look: bool = False
    draft: Literal["none", "right", "wrong"] = "none"


class Teacher:
    """This one serves any task, from its `explain` and `solution`. A subclass shows its working and uses tools."""

    values: ClassVar[tuple[str, ...]] = ()
    """The words that stand for values in its traces. A tokenizer gives each a token of its own."""

    def __init__(self, env: PuzzleEnv, habits: Habits) -> None:
        self.task, self.limits, self._max_steps = env.task, env.loop.toolbox.limits, env.loop.max_steps
        self.habits = habits

    def needs_tools(self, puzzle: Any) -> bool:
        """Whether one look at the whole picture is likely to fail. It stands in for a weak agent's attempt."""
        return False

    def meets(self, puzzle: Any, controls: Controls) -> bool:
        """Whether a puzzle that was generated under other controls is known to meet these too."""
        return False

    def follow(self, puzzle: Any, plan: Plan, draw: Draw) -> list[str]:
        """The replies of one episode, with only those tools of the plan that are on."""
        return [think(*self.task.explain(puzzle)) + answer(self.task.solution(puzzle))]

    def write(self, puzzle_id: str, puzzle: Any, needs_tools: bool) -> list[str]:
        """The same replies for the same puzzle, on every machine."""
        draw, habits = stream(f"teacher/{puzzle_id}"), self.habits
        plan = Plan()
        wanted = habits.tools == "always" or (habits.tools == "needed" and needs_tools)
        if wanted and (habits.share == 1 or draw() < habits.share):
            drafts = REFLECT in self.limits and draw() < habits.reflect
            plan = Plan(True, ("wrong" if draw() < habits.corrected else "right") if drafts else "none")
        for shorter in (plan, Plan(plan.look)):
            replies = self.follow(puzzle, shorter, draw)
            if len(replies) <= self._max_steps:
                return replies
        return self.follow(puzzle, Plan(), draw)


def think(*lines: str) -> str:
    return "<think>" + "\n".join(lines) + "</think>"


def verify(*lines: str) -> str:
    return "<verify>" + "\n".join(lines) + "</verify>"


def call(name: str, **arguments: Any) -> str:
    return format_action({"name": name, "arguments": arguments})


def answer(arguments: dict[str, Any]) -> str:
    return f"<answer>{json.dumps(arguments)}</answer>"
