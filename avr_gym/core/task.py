"""What a task gives the episode loop. docs/extending.md walks through a new one."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from avr_gym.core import images
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.errors import UserError
from avr_gym.core.fields import Arguments
from avr_gym.core.images import Image
from avr_gym.core.randomness import Split
from avr_gym.core.settings import Controls, Settings
from avr_gym.replies import SUBMIT

if TYPE_CHECKING:
    from avr_gym.core.rewards import Reward
    from avr_gym.core.tools import Tool


class Puzzle(Protocol):
    """A small immutable value that can be pickled."""

    @property
    def split(self) -> Split: ...

    def digest(self) -> str:
        """A short hash of the content. It is part of the id of a puzzle from a file."""

    def to_dict(self) -> dict[str, Any]:
        """The puzzle with its answer, as JSON."""

    def traits(self) -> dict[str, list[str]]:
        """The groups that the puzzle is in, by kind, for breakdowns: `{"layout": ["grid_2x2"], ...}`."""


P = TypeVar("P", bound=Puzzle)
A = TypeVar("A", bound=Arguments)


class Entry(NamedTuple):
    """One puzzle of a data set, not yet loaded."""

    name: str
    """Unique in the data set: the relative path, with the line or row if the file holds several."""
    split: Split
    load: Callable[[], Any]
    """Can be pickled."""
    group: str = ""
    """What is known of the puzzle without loading it, for `Task.admits`."""
    fingerprint: int | None = None
    """Equal for entries that hold the same puzzle, and for no others. Of such copies only one is played."""


class Shown(NamedTuple):
    """What a tool returns."""

    text: str
    image: Image | None = None


class Judgement(NamedTuple):
    """A task's verdict on an answer."""

    correct: bool
    reward: float
    """The default reward, in [0, 1]."""
    overlap: float
    """How near the answer is in the picture, in [0, 1]: IoU, or Raven's similarity."""
    attributes: float
    """How much of its description is right, in [0, 1]: F1, or Raven's share of right attributes."""
    metrics: dict[str, float]
    mistakes: tuple[str, ...] = ()
    """What was wrong, in words for people."""


class Task(ABC, Generic[P, A]):
    """Puzzles, how they are shown and how answers are judged. A task holds no state of an episode."""

    name: ClassVar[str]
    """Starts each puzzle id. Tasks that pose the same puzzles share it; other puzzles need another version in it."""
    answer_type: ClassVar[type[Arguments]]
    settings_type: ClassVar[type[Settings]] = Settings
    controls_type: ClassVar[type[Controls]] = Controls
    submit_names: ClassVar[tuple[str, ...]] = (SUBMIT,)
    tools: ClassVar[tuple[str | type[Tool], ...]] = ("zoom", "canny", "color", "reflect")
    """Those that are on by default: the names of common ones, and classes of its own."""
    rewards: ClassVar[Mapping[str, Reward]] = {}
    """Presets of its own, beside those in `avr_gym.core.rewards`."""
    metrics: ClassVar[tuple[str, ...]] = ()
    """The keys of `Judgement.metrics`, which an episode with no answer reports as 0."""
    difficulties: ClassVar[range] = range(1)
    shows_choices: ClassVar[bool] = False
    export_formats: ClassVar[tuple[str, ...]] = ("parquet", "jsonl", "jsonl.gz", "verl")
    """Those of `avr_gym.export` that suit the task; the first is the default."""

    frame: Frame
    shows_image = True

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    @abstractmethod
    def generator(self, split: Split, controls: Any) -> Callable[[str], P]:
        """A picklable, pure function from a puzzle id to a puzzle in `split`. Raises if none can meet `controls`."""

    def open(self, source: Path) -> Sequence[Entry]:
        """List a data set in natural order. The loop calls this once, before it asks for `instructions`."""
        raise UserError(f"{self.name} has no file format, so it takes no source")

    def admits(self, entry: Entry, controls: Any) -> bool:
        """Whether a data set's puzzle meets `controls`."""
        raise UserError(f"{controls.to_query()} applies to generated puzzles only, not to a source")

    def check_reward(self, name: str) -> None:
        """Raise if this reward cannot be given on the opened source."""

    @abstractmethod
    def instructions(self) -> str:
        """All that an agent needs to write an answer. The loop adds the tools, the coordinates and the budget."""

    def answer_format(self) -> str:
        """What an answer must look like. It follows a user's own prompt, which replaces `instructions`."""
        return f"The answer is JSON with this schema: {json.dumps(self.answer_type.parameters())}"

    def statement(self, puzzle: P) -> str:
        """The text that belongs to one puzzle. It follows the prompt, also a user's own."""
        return ""

    @abstractmethod
    def picture(self, puzzle: P) -> Image:
        """The first image, of the size of `frame`."""

    def detail(self, puzzle: P, picture: Image, region: Region) -> Image:
        """A region of the picture at the picture's size. Override it to show more than the picture holds."""
        return images.enlarge(picture, region)

    def check(self, answer: A) -> None:
        """Raise `ActionError` if the answer is malformed in a way that its type cannot tell."""

    @abstractmethod
    def show_draft(self, puzzle: P, picture: Image, draft: A) -> Shown:
        """Show a draft in the picture, without using the truth and without writing into `picture`."""

    def recite_draft(self, draft: A) -> str:
        """What `reflect` returns in a view with no image."""
        return "Draft noted. Check it against the puzzle."

    @abstractmethod
    def judge(self, puzzle: P, answer: A) -> Judgement: ...

    @abstractmethod
    def sample_answer(self, rng: np.random.Generator) -> dict[str, Any]:
        """A random well-formed answer."""

    @abstractmethod
    def solution(self, puzzle: P, near: A | None = None) -> dict[str, Any]:
        """A right answer: if there are several, the one nearest to `near`. For traces and reports."""

    def export_row(self, puzzle: P) -> tuple[Image, dict[str, Any]]:
        """The image and the columns from which `open` can read the puzzle back."""
        return self.picture(puzzle), {"puzzle": json.dumps(puzzle.to_dict())}

    def explain(self, puzzle: P) -> list[str]:
        """Why the solution is right, in sentences for people."""
        return []

    def figures(self, puzzle: P, answer: A, *, lpips: bool = False) -> dict[str, float]:
        """Figures for evaluation that no reward needs. One that has nothing to go on is left out."""
        return {}
