"""A run whose player is outside the program: a person in `avr-gym play`, or an agent that calls `avr-gym turn`."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Self, TypedDict, cast

from avr_agents.analysis.summary import Summary
from avr_agents.evaluation import resuming
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.runs import fingerprints
from avr_agents.runs.journal import Journal
from avr_agents.runs.reader import REPLIES
from avr_agents.runs.records import Record
from avr_agents.runs.settings import decisive
from avr_agents.runs.writer import RunWriter, episode_record
from avr_gym import Session, UserError
from avr_gym.core.agent import Agent
from avr_gym.core.episode import Step
from avr_gym.runtime.files import write_json

DEFAULT_EPISODES = 20
_CLOCK = ".shown.json"


class _Move(TypedDict):
    """A line of the journal of replies. It holds neither the puzzle's id nor a verdict."""

    index: int
    reply: str | None
    """None gives the puzzle up."""
    ended: bool
    seconds: float
    check: str
    """A hash of the puzzle and of what the step did, which tells whether the reply still means the same."""


def interactive_plan(
    env_id: str,
    env_settings: dict[str, Any] | None,
    name: str,
    player: str,
    episodes: int | None = None,
    balance: str | None = None,
    start: int = 0,
) -> EvalPlan:
    """The plan of a player outside the program. `InteractiveRun` describes the arguments."""
    given = {"env": env_id, "env_settings": env_settings or {}, "episodes": episodes, "balance": balance}
    plan = EvalPlan(EvalOptions.read(given | {"agent": Agent, "name": name}), start)
    plan.settings["agent_settings"] = {"played_by": player}
    plan.settings["episodes"] = episodes or min(DEFAULT_EPISODES, plan.settings["episodes"])
    return plan


class InteractiveEpisodes:
    """Puzzles that one player meets in turn. Only the replies are stored, so on its own this is practice.

    Each reply is written down before its result is shown, so stopping and starting again gives no step back.

    Args:
        plan: It has the puzzles.
        journal: The file for the replies. The caller sees to it that nobody else writes there.
        order: The indices of the puzzles, as they are to be played.
    """

    session: Session
    """The episode in hand. Show the player nothing of it but what an agent would see."""
    index: int | None
    """That of its puzzle; None once all have been played."""
    shown_at: float
    """The `time.time()` at which the player got what they are to answer."""

    def __init__(self, plan: EvalPlan, journal: Path, order: Sequence[int]) -> None:
        self.folder, self.order = journal.parent, order
        self.identity = fingerprints.of_text(repr((journal.resolve(), decisive(plan.settings))))
        """The same after a restart, and another for other puzzles or another player."""
        self._puzzles, self.env = plan.puzzles, plan.puzzles.env
        self._journal = Journal(journal, _Move.__required_keys__)
        self._moves: defaultdict[int, list[_Move]] = defaultdict(list)
        for line in self._journal.recover():
            self._moves[line["index"]].append(cast(_Move, line))
        if not all(index in order for index in self._moves):
            raise UserError(f"{self.folder} holds more episodes than that, and a run can only grow")
        self._begin()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._journal.close()

    @property
    def moves(self) -> int:
        """How many replies have been given, and puzzles given up, in all."""
        return sum(map(len, self._moves.values()))

    def reply(self, action: Any) -> Step:
        """Take one step.

        Args:
            action: Anything that `Session.reply` takes.
        """
        self._move(self.env.as_reply(action))
        return self.session.episode.steps[-1]

    def give_up(self) -> None:
        """End the episode in hand with no answer."""
        self._move(None)

    def advance(self) -> None:
        """Go on to the next puzzle, if the episode in hand has ended."""
        if self.index is not None and self.session.done:
            self._begin()

    def has_ended(self, index: int) -> bool:
        """Whether the replies to a puzzle have ended its episode."""
        return any(move["ended"] for move in self._moves.get(index, ()))

    def start_clock(self) -> None:
        """Say that the player sees the puzzle in hand, for the first time since it was taken up."""
        self.shown_at = time.time()

    def _move(self, reply: str | None) -> None:
        index, session = self.index, self.session
        if index is None or session.done:
            raise UserError("the episode is over")
        now = time.time()
        try:
            check = _play(session, reply)
            move = _Move(index=index, reply=reply, ended=session.done, seconds=max(now - self.shown_at, 0), check=check)
            self._journal.append(move)
        except BaseException:
            # A step that is not on the disk has not been taken.
            self.session = self._rebuilt(index)
            raise
        self._moves[index].append(move)
        self.shown_at = now

    def _open_indices(self) -> Iterable[int]:
        return (index for index in self.order if not self.has_ended(index))

    def _begin(self) -> None:
        index = next(iter(self._open_indices()), None)
        if index is not None:
            self.session = self._rebuilt(index)
        self.index, self.shown_at = index, time.time()

    def _rebuilt(self, index: int) -> Session:
        session = self._puzzles.start(index)
        for move in self._moves.get(index, ()):
            if _play(session, move["reply"]) != move["check"]:
                raise UserError(
                    f"{self.folder} cannot go on: puzzle {index}, or how a reply to it is read, has changed since it "
                    "was played. Name another folder"
                )
        return session

    def _seconds_on(self, index: int) -> float:
        return sum(move["seconds"] for move in self._moves.get(index, ()))


class InteractiveRun(InteractiveEpisodes):
    """One player, one run folder and the episode in hand. It holds the folder's lock until it is closed.

    Args:
        env_id: The environment.
        env_settings: Its settings, as for `gym.make`.
        name: The player's name in tables and reports.
        player: What kind of player it is. A run of one kind is never continued by another, or by `eval`.
        episodes: How many puzzles. By default 20, or as many as the run has.
        out: The run folder. By default one under runs/, named for the settings.
        balance: A control whose values take turns.
        start: The index of the first puzzle.
        hide_verdicts: Write no episode into the folder until the last has ended.
    """

    def __init__(
        self,
        env_id: str,
        env_settings: dict[str, Any] | None = None,
        *,
        name: str = "person",
        player: str = "a person",
        episodes: int | None = None,
        out: Path | None = None,
        balance: str | None = None,
        start: int = 0,
        hide_verdicts: bool = False,
    ) -> None:
        plan = interactive_plan(env_id, env_settings, name, player, episodes, balance, start)
        self._open(plan, out or resuming.default_folder(plan), hide_verdicts=hide_verdicts)

    def _open(
        self, plan: EvalPlan, folder: Path, order: Sequence[int] | None = None, hide_verdicts: bool = False
    ) -> None:
        self._hide_verdicts = hide_verdicts
        with ExitStack() as stack:
            self.writer = stack.enter_context(RunWriter(folder, resuming.settings_for(plan, folder)))
            start = plan.settings.get("start", 0)
            super().__init__(plan, folder / REPLIES, order or range(start, start + self.writer.settings["episodes"]))
            stack.enter_context(closing(self._journal))
            self._closing = stack.pop_all()

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def close(self) -> Summary:
        """Let go of the folder, and return the run's summary."""
        with self:
            return self.writer.summarize()

    def save(self) -> None:
        """Write every episode that has ended into the folder, with its verdict."""
        unsaved = [index for index in self._moves if self.has_ended(index) and not self.writer.has(0, index)]
        for index in unsaved:
            self.writer.add(self._record_of(self._rebuilt(index), index))
        if unsaved:
            self.writer.summarize()

    def _move(self, reply: str | None) -> None:
        super()._move(reply)
        if self.index is not None and self.session.done and not self._hide_verdicts:
            self.writer.add(self._record_of(self.session, self.index))
            self.writer.summarize()

    def _open_indices(self) -> Iterable[int]:
        return (index for index in super()._open_indices() if not self.writer.has(0, index))

    def _begin(self) -> None:
        if not self._hide_verdicts or next(iter(self._open_indices()), None) is None:
            self.save()
        super()._begin()

    def _record_of(self, session: Session, index: int) -> Record:
        return episode_record(session.episode, index, seconds=self._seconds_on(index))


class TimedRun(InteractiveRun):
    """A run in a given order, in which a puzzle's time goes from its first showing to its answer, across restarts.

    Args:
        plan: From `interactive_plan`.
        folder: The run folder.
        order: The indices of the plan's puzzles, as they are to be played.
    """

    def __init__(self, plan: EvalPlan, folder: Path, order: Sequence[int]) -> None:
        self._open(plan, folder, order)

    def start_clock(self) -> None:
        path = self.folder / _CLOCK
        shown = json.loads(path.read_bytes()) if path.exists() else {}
        if shown.get("index") != self.index:
            shown = {"index": self.index, "at": time.time()}
            write_json(path, shown)
        self.shown_at = shown["at"] + self._seconds_on(shown["index"])


def _play(session: Session, reply: str | None) -> str:
    """Take a step or give up, and return the move's `check`."""
    if reply is None:
        session.give_up()
    else:
        session.reply(reply)
    steps = [(step.action, step.status) for step in session.episode.steps]
    return fingerprints.of_text(repr((session.episode.puzzle.digest(), steps, session.done)))
