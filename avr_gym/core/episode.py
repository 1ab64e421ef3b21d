"""The record of one episode. Reward functions, traces and reports read it; agents never get it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from avr_gym.core.boxes import Region
from avr_gym.core.task import Judgement, Task
from avr_gym.imaging.images import Image
from avr_gym.imaging.packing import PackedImage, pack, unpack

Status = Literal["tool", "answer", "invalid", "refused", "late"]


class Turn(NamedTuple):
    """An agent's reply, and what it saw next. The first turn has no reply, and the last may show nothing."""

    reply: str | None
    text: str = ""
    image: Image | None = None


class Step(NamedTuple):
    """A reply, what it was understood to be, and what came of it."""

    reply: str
    action: str
    """The tool's name, or "submit". "unknown" if there is no such tool, and empty if the reply held no action."""
    arguments: dict[str, Any]
    """As validated. Empty if they were not."""
    status: Status
    """A tool ran; an answer was given; the action was malformed; the tool was off or used up; no step was left."""
    text: str
    kept_image: Image | PackedImage | None = None
    ignored: int = 0
    """How many other actions the reply held."""

    @property
    def image(self) -> Image | None:
        """What the tool showed."""
        return unpack(self.kept_image) if isinstance(self.kept_image, PackedImage) else self.kept_image


class Conditions(NamedTuple):
    """What holds for every episode of one level, under an environment's settings."""

    prompt: str
    max_steps: int
    calls: Mapping[tuple[str, ...], int]
    """The tools that are on. Those of one tuple share their number of calls."""

    @property
    def limits(self) -> dict[str, int]:
        """The most calls of each tool that is on."""
        return {name: limit for names, limit in self.calls.items() for name in names}


@dataclass
class Episode:
    """A puzzle, the steps that were taken on it and, once it is done, their verdict and reward."""

    task: Task
    puzzle: Any
    puzzle_id: str
    conditions: Conditions
    prompt: str
    """The text of the first observation."""
    steps: list[Step] = field(default_factory=list)
    done: bool = False
    answer: Any = None
    """The submitted answer, as the task's answer type."""
    judgement: Judgement | None = None
    error: str = ""
    reward: float = 0.0
    reward_terms: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    drawn: dict[str, Image] = field(default_factory=dict, repr=False, compare=False)
    """Images that the task keeps for later steps, so as not to draw them again."""
    details: dict[Region, Image] | None = field(default=None, repr=False, compare=False)
    """The regions that have been drawn. Set it to a dict where several episodes on one puzzle should share them."""

    @cached_property
    def picture(self) -> Image:
        """The first image. It is drawn in the text view too, if asked for."""
        return self.task.picture(self.puzzle)

    def detail(self, region: Region) -> Image:
        """A region of the first image, at the size of the whole. It may be shared, so do not write into it."""
        if region == self.task.frame.whole:
            return self.picture
        known = {} if self.details is None else self.details
        if region not in known:
            known[region] = self.task.detail(self.puzzle, self.picture, region)
        return known[region]

    @property
    def latest_image(self) -> Image:
        for step in reversed(self.steps):
            if (image := step.image) is not None:
                return image
        return self.picture

    def save_memory(self, most_bytes: int) -> None:
        """Keep the latest images that fit. The other tools' are packed, and the first picture is drawn when needed."""
        for place, step in reversed(list(enumerate(self.steps))):
            if isinstance(step.kept_image, np.ndarray):
                most_bytes -= step.kept_image.nbytes
                if most_bytes < 0:
                    self.steps[place] = step._replace(kept_image=pack(step.kept_image))
        if "picture" in vars(self) and self.picture.nbytes > most_bytes:
            del self.picture

    @property
    def correct(self) -> bool:
        return self.judgement is not None and bool(self.judgement.correct)

    @property
    def turns(self) -> list[Turn]:
        """What the agent has seen and said."""
        turns = [Turn(None, self.prompt, self.picture if self.task.shows_image else None)]
        turns += [Turn(step.reply, step.text, step.image) for step in self.steps]
        if self.done and self.steps and self.steps[-1].image is None:
            turns[-1] = Turn(self.steps[-1].reply)
        return turns

    @property
    def steps_left(self) -> int:
        return self.conditions.max_steps - len(self.steps)

    @property
    def calls_left(self) -> dict[str, int]:
        """For each tool that is on, how often it can still be called."""
        left: dict[str, int] = {}
        for names, limit in self.conditions.calls.items():
            left |= dict.fromkeys(names, limit - sum(map(self.calls, names)))
        return left

    def calls(self, tool: str) -> int:
        """How often a tool has run."""
        return sum(step.action == tool and step.status == "tool" for step in self.steps)
