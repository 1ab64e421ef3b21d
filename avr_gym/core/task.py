"""What a task gives the episode loop. docs/extending.md walks through a new one."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from avr_gym.core import kinds, sources
from avr_gym.core.boxes import Frame, Region
from avr_gym.core.errors import DataError, UserError
from avr_gym.core.fields import Arguments
from avr_gym.core.kinds import AnswerView, FormField
from avr_gym.core.ladder import Ladder, LadderControls
from avr_gym.core.metrics import Declaration
from avr_gym.core.randomness import Split
from avr_gym.core.settings import Controls, Settings, ViewSettings
from avr_gym.core.sources import Entry, Header, SourceFile
from avr_gym.imaging import images
from avr_gym.imaging.images import Image
from avr_gym.replies import SUBMIT

if TYPE_CHECKING:
    from avr_gym.core.episode import Episode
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
        """The groups that the puzzle is in, by kind, for breakdowns: `{"difficulty": ["3"], ...}`."""


P = TypeVar("P", bound=Puzzle)
A = TypeVar("A", bound=Arguments)

Targets = Mapping[str, np.ndarray]
"""Facts about a puzzle for a supervised network to predict: by name, an int64 array of class numbers."""
NO_TARGET = -100
"""Stands where a target does not apply or is not known. PyTorch's cross-entropy ignores this number by default."""


class Place(NamedTuple):
    """Where a puzzle comes in an export."""

    split: Split
    index: int  # type: ignore[assignment]
    """Its index in its split."""
    rank: int
    """How many puzzles of its split and group come before it."""


class FolderFormat(NamedTuple):
    """An export format of a task's own, which is a folder of files."""

    name: str
    files: Callable[[Any, Any, Place], Mapping[str, bytes]]
    """From the task, a puzzle and its place to contents by relative path. Content for an earlier path is appended."""
    numbered_by: str = ""
    """The trait whose values are the task's `export_groups`, if the files of each group are numbered apart."""


class Shown(NamedTuple):
    """What a tool returns."""

    text: str
    image: Image | None = None


class Judgement(NamedTuple):
    """A task's verdict on an answer."""

    correct: bool
    reward: float
    """The default reward: 1 for a right answer, and at most 0.5 for a wrong one."""
    overlap: float | None = None
    """For the reward `foresight`: how near the answer is in the picture, in [0, 1]. By default, the reward."""
    attributes: float | None = None
    """For the reward `foresight`: how much of the answer's description is right, in [0, 1]. By default, the reward."""
    metrics: Mapping[str, float] = {}
    """The values of the task's `metrics`."""
    mistakes: tuple[str, ...] = ()
    """What was wrong, in words for people."""


class Budget(NamedTuple):
    """What an episode may use. It belongs to a level: one made for the puzzle would give the puzzle away."""

    steps: int = 8
    calls: Mapping[str | tuple[str, ...], int] = {}
    """Calls an episode, by tool. The tools of a tuple share their number. One that is not here has its own `limit`."""


class Task(ABC, Generic[P, A]):
    """Puzzles, how they are shown and how answers are judged. A task holds no state of an episode, and never changes.

    Five methods are required: `generator`, `instructions`, `picture`, `judge` and `solution`.

    Args:
        settings: The settings of `gym.make` that `settings_type` declares.
    """

    name: ClassVar[str]
    """Starts each puzzle id. Tasks that pose the same puzzles share it; other puzzles need another version in it."""
    answer_type: ClassVar[type[Arguments]]
    """A field of a shared kind, from `avr_gym.answers`, brings its reading, sampling, agreement, form and view."""
    settings_type: ClassVar[type[Settings]] = Settings
    """How a puzzle is shown. With `ViewSettings` the task has a text view, which `statement` writes."""
    controls_type: ClassVar[type[Controls]] = Controls
    """Which puzzles are posed."""
    ladder: ClassVar[Ladder[Any] | None] = None
    made_ahead: ClassVar[int] = 0
    """How many puzzles an env may make before they are asked for. It pays if one takes less time than its picture."""
    tools: ClassVar[tuple[str | type[Tool], ...]] = ("zoom", "canny", "color", "reflect")
    """Those that are on by default: the names of common ones, and classes of its own."""
    submit_names: ClassVar[tuple[str, ...]] = (SUBMIT,)
    rewards: ClassVar[Mapping[str, Reward]] = {}
    """Presets of its own, beside those in `avr_gym.core.rewards`."""
    metrics: ClassVar[tuple[Declaration, ...]] = ()
    aspects: ClassVar[Mapping[str, str]] = {}
    """What the specialists of `multi-agent` look at: each subject with its question. By default, the answer's keys."""
    reasoning_request: ClassVar[str] = ""
    """A sentence that agents add when they ask a model to reason, such as where to put what it found."""
    plain_words: ClassVar[Mapping[str, str]] = {}
    """How `avr-gym play` rewords texts for a person, who has a form and needs no notation: patterns for `re.sub`,
    in order, each with its replacement. They must neither add a fact about the puzzle nor drop one."""
    shows_choices: ClassVar[bool] = False
    """Whether the answer is picked from some that are shown, which reports then say."""
    export_formats: ClassVar[tuple[str | FolderFormat, ...]] = ("parquet", "jsonl", "jsonl.gz", "verl")
    """The names of the common formats that suit the task, and formats of its own. The first is the default."""
    source_formats: ClassVar[tuple[str, ...]] = ()
    """What `list_file` reads besides the exports, in words, for the message about a source that holds nothing."""
    target_classes: ClassVar[Mapping[str, Sequence[str]]] = {}
    """For each array that `targets` gives, the names of its classes in order."""

    frame: Frame
    """The size of every picture, at every level."""
    shows_image = True
    shows_text = False

    def __init__(self, settings: Any) -> None:
        self.settings = settings
        if isinstance(settings, ViewSettings):
            self.shows_image, self.shows_text = settings.view != "text", settings.view != "image"
            self.frame = self.frame._replace(coordinates=settings.coordinates)

    # Which puzzles

    @abstractmethod
    def generator(self, split: Split, controls: Any) -> Callable[[str], P]:
        """A picklable, pure function from a puzzle id to a puzzle in `split`. Raises if none can meet `controls`."""

    def meets(self, puzzle: P, controls: Any) -> bool:
        """Whether a puzzle from a file, or one that was generated under other controls, meets `controls`.

        By default only `difficulty` can be told, from the puzzle's traits. A control that cannot be told raises.
        """
        asked = controls.model_dump(exclude_defaults=True)
        difficulty = puzzle.traits().get("difficulty", [])
        span = asked.pop("difficulty", None) if difficulty and isinstance(controls, LadderControls) else None
        if asked:
            raise UserError(f"{min(asked)} applies to generated puzzles only, and cannot be told of a stored one")
        return span is None or bool(span[0] <= int(difficulty[0]) <= span[1])

    # Files. With none of these overridden, a task's exports are written and read back.

    def open(self, source: Path) -> Sequence[Entry]:
        """List a data set in natural order, and change nothing."""
        entries = [entry for file in sources.files_in(source) for entry in self.list_file(file)]
        if not entries:
            formats = " and ".join([*self.source_formats, "our exports (.jsonl, .jsonl.gz or .parquet)"])
            raise DataError(source, f"holds no puzzle of {self.name}, which is read from {formats}")
        return entries

    def list_file(self, file: SourceFile) -> Sequence[Entry]:
        """The puzzles in one file of a data set. To read another format, list its files and leave the rest to this."""
        return sources.list_export(self, file)

    def read_header(self, line: bytes) -> Header:
        """What listing needs of an exported line. Override it if less than the whole content makes a copy."""
        return sources.read_header(line)

    def from_dict(self, data: dict[str, Any], split: Split | None) -> P:
        """The puzzle of an exported line. By default it is generated again from its id, and checked against the line.

        Override it to read puzzles that were not generated. Raise `UserError` if the data is no valid puzzle.

        Args:
            data: What `to_dict` gave, or what a user wrote in its place. It always has an `id`.
            split: The split that the data set gives the puzzle. If it is None, the puzzle's content decides.
        """
        puzzle: P = sources.generate_again(self, data, split)
        return puzzle

    def for_source(self, entries: Sequence[Entry]) -> Task[P, Any]:
        """The task that plays a data set: another one if, say, its puzzles lack a part of the answer."""
        return self

    def admits(self, entry: Entry, controls: Any) -> bool:
        """`meets` for a data set's puzzle. Override it where `entry.group` can tell without loading the puzzle."""
        return self.meets(entry.load(), controls)

    def export_columns(self, puzzle: P) -> dict[str, Any]:
        """Columns that a parquet export has beside the common ones."""
        return {}

    def export_groups(self, split: Split, controls: Any) -> tuple[Sequence[str], Callable[[str], str]]:
        """The groups that a balanced export fills equally, and a quick function from a generated id to its group."""
        raise UserError(f"the puzzles of {self.name} have no groups that an export could balance")

    # Levels

    @property
    def difficulties(self) -> range:
        return range(len(self.ladder.rows) if self.ladder else 1)

    def level(self, puzzle: P) -> Any:
        """The dials that a puzzle was made with, if its instructions or its budget depend on them.

        If a task overrides it, an evaluation on a source first loads each puzzle that was not generated, to find
        its level.
        """
        return None

    def level_instructions(self, level: Any) -> str:
        """What follows `instructions` at one level, such as its language of rules. `level` may be None."""
        return ""

    def budget(self, level: Any) -> Budget:
        """The steps and calls of one level. `level` may be None."""
        return Budget()

    # What the agent is shown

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

    def show_draft(self, puzzle: P, picture: Image, draft: A) -> Shown:
        """What `reflect` returns: the draft in the picture, without using the truth or writing into `picture`."""
        return Shown(self.recite_draft(draft))

    def recite_draft(self, draft: A) -> str:
        """What `reflect` returns in a view with no image."""
        return "Draft noted. Check it against the puzzle."

    # Answers

    def check(self, answer: A) -> None:
        """Raise `ActionError` if the answer is malformed in a way that its type cannot tell."""
        kinds.check(self, answer)

    @abstractmethod
    def judge(self, puzzle: P, answer: A) -> Judgement:
        """The verdict on a well-formed answer. It must accept every answer that is right."""

    def check_reward(self, name: str) -> None:
        """Raise if this reward cannot be given on the task's puzzles."""

    @abstractmethod
    def solution(self, puzzle: P, near: A | None = None) -> dict[str, Any]:
        """A right answer: if there are several, the one nearest to `near`. For traces and reports."""

    def explain(self, puzzle: P) -> list[str]:
        """Why the solution is right, in sentences for people."""
        return []

    def describe(self, puzzle: P) -> dict[str, Any]:
        """The puzzle as a judge model reads it."""
        return {name: value for name, value in puzzle.to_dict().items() if name not in ("id", "split")}

    def targets(self, puzzle: P) -> Targets:
        """The arrays that `target_classes` declares, each of one shape for all puzzles. Only data sets hold them."""
        return {}

    def sample_answer(self, rng: np.random.Generator) -> dict[str, Any]:
        """A random well-formed answer."""
        return kinds.sample(self, rng)

    def agreement(self, first: A, second: A) -> float:
        """How far two answers say the same: 1 if they do wholly, and else the share of their parts that do."""
        return kinds.agreement(first, second)

    def agreement_at(self, level: Any, first: A, second: A) -> float:
        """`agreement` for answers to a puzzle of one level, which is what votes ask. `level` may be None.

        Override it if what a level tells the agent makes more answers the same. It never gets the puzzle, so that a
        vote cannot lean on the truth.
        """
        return self.agreement(first, second)

    # For people

    def form(self) -> list[FormField]:
        """How a person enters an answer in `avr-gym play`. It knows no puzzle."""
        return kinds.form(self, self.answer_type)

    def form_options(self, puzzle: P) -> Mapping[str, Mapping[str, Any]]:
        """What the forms of one episode may know, such as a grid to start from. Only what the agent is shown too.

        It is JSON, and outranks the options of each widget. The keys are the answer's fields, "" for an `answer_kind`,
        and "tool.field" for a tool's argument.
        """
        return {}

    def feedback(self, puzzle: P, judgement: Judgement | None) -> tuple[list[str], list[str]]:
        """What `avr-gym play` tells a person after an episode: their mistakes, and why the solution is right.

        Override it if the mistakes or `explain`, which models read too, use terms that a newcomer would not know.
        """
        return list(judgement.mistakes if judgement else ()), self.explain(puzzle)

    def preview(self, answer: A) -> Image | None:
        """An answer drawn on its own, beside its form. Seeing it in the puzzle is `reflect`, and costs a call."""
        return kinds.preview(answer)

    def view(self, puzzle: P, answer: A) -> AnswerView:
        """An answer as reports show it."""
        return kinds.view(self, puzzle, answer)


class DiscreteTask(Task[P, A]):
    """A task for policies that read no text: its observation is one array, and its actions are numbers."""

    @abstractmethod
    def actions(self) -> list[dict[str, Any]]:
        """The action that each number stands for."""

    def observation_shape(self) -> tuple[int, ...]:
        return self.frame.height, self.frame.width, 3

    def observation(self, episode: Episode) -> Image:
        """The latest observation, as a fresh array."""
        return images.fresh_rgb(episode.latest_image)

    def picture_of(self, observation: Image) -> Image:
        """An observation as a person sees it in `avr-gym play`, with no more detail than a policy gets."""
        return observation
