"""Writes a run folder: one writer at a time, each episode once, and never under other settings."""

import os
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self, cast

from avr_agents.analysis.conventions import box_readings
from avr_agents.analysis.costs import Spending, stored_prices
from avr_agents.analysis.metrics import measure
from avr_agents.analysis.scores import TOKEN_DETAILS
from avr_agents.analysis.summary import Summary
from avr_agents.runs.journal import Journal
from avr_agents.runs.reader import EPISODE_KEYS, EPISODES, FAILURES, SETTINGS, SUMMARY, Run, usage_of_failure
from avr_agents.runs.records import Record, RunSettings, UsageRecord
from avr_agents.runs.settings import decisive
from avr_gym import DataError, Episode, UserError
from avr_gym.core.agent import Usage
from avr_gym.runtime.files import write_json
from avr_gym.runtime.locks import locked
from avr_gym.runtime.resume import check_same


def episode_record(
    episode: Episode, index: int, run: int = 0, usage: Usage | None = None, seconds: float = 0.0
) -> Record:
    """A finished episode as it is stored.

    Args:
        episode: The episode.
        index: That of its puzzle.
        run: Which of the repeated runs it is in.
        usage: What the agent spent on it.
        seconds: How long it took.
    """
    return {
        "index": index,
        "run": run,
        "puzzle_id": episode.puzzle_id,
        "split": episode.puzzle.split,
        "correct": episode.correct,
        "reward": episode.reward,
        "error": episode.error,
        "answer": None if episode.answer is None else episode.steps[-1].arguments,
        "mistakes": list(episode.judgement.mistakes) if episode.judgement else [],
        "metrics": {name: float(value) for name, value in episode.metrics.items()},
        "reward_terms": episode.reward_terms,
        "figures": measure(episode),
        "box_readings": box_readings(episode),
        "traits": episode.puzzle.traits(),
        "prompt": episode.conditions.prompt,
        "statement": episode.task.statement(episode.puzzle),
        "steps": [
            {"reply": s.reply, "action": s.action, "arguments": s.arguments, "status": s.status, "text": s.text}
            for s in episode.steps
        ],
        "usage": cast(UsageRecord, asdict(usage or Usage())),
        "seconds": round(seconds, 6),
    }


def token_counts(usage: Usage) -> dict[str, Any]:
    """The part of a usage that its cost follows from. It holds no text."""
    names = ("input_tokens", "output_tokens", *TOKEN_DETAILS, "unpriced_calls")
    return {name: getattr(usage, name) for name in names} | {"dollars": dict(usage.dollars)}


def write_summary(folder: Path) -> Summary:
    summary = Run(folder).summary
    write_json(folder / SUMMARY, summary)
    return summary


def check_usable(folder: Path) -> None:
    """A run goes into a new folder, an empty one, or its own."""
    if not folder.exists() or (folder / SETTINGS).exists():
        return
    names = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    if EPISODES in names or SUMMARY in names:
        raise DataError(folder, f"it holds results but no {SETTINGS}; name another folder")
    if names:
        raise UserError(f"{folder} is no run folder and is not empty: it holds {names[0]}. Name another folder")


class RunWriter:
    """Starts the run of `settings` (from `describe_run`), or goes on with it. Use it as a context manager."""

    def __init__(self, path: str | os.PathLike[str], settings: RunSettings) -> None:
        self.path = Path(path)
        self.settings, self._start = settings.copy(), settings.get("start", 0)
        self.count = self.correct = 0
        self.spent = Spending()
        """Of the whole folder, as the two counts are. It includes the attempts that were broken off."""
        self._done: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._episodes = Journal(self.path / EPISODES, EPISODE_KEYS)
        self._failures = Journal(self.path / FAILURES)
        self._summarized = True
        check_usable(self.path)
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            stack.enter_context(locked(self.path))
            stack.callback(self._episodes.close)
            stack.callback(self._failures.close)
            self._resume()
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def has(self, run: int, index: int) -> bool:
        done, place = self._done[run], index - self._start
        return 0 <= place < len(done) and bool(done[place])

    def missing(self, only: Container[int] | None = None) -> Iterator[tuple[int, int]]:
        """The (run, index) of each episode that is still to be played, a run at a time.

        Args:
            only: The indices to look at, if not all.
        """
        for run in range(self.settings["runs"]):
            for index in range(self._start, self._start + self.settings["episodes"]):
                if (only is None or index in only) and not self.has(run, index):
                    yield run, index

    def add(self, record: Record) -> None:
        """Write an episode at once, unless the folder has it."""
        if not self.has(record["run"], record["index"]):
            self._drop_summary()
            line = record.copy()
            if line.get("prompt") == self.settings["prompt"]:
                del line["prompt"]
            self._episodes.append(line)
            self._count(record)

    def add_failure(self, run: int, index: int, message: str, usage: Usage, interrupted: bool = False) -> None:
        """Write down what an attempt spent before the service failed or, if `interrupted`, the run was stopped."""
        self._drop_summary()
        line = {"index": index, "run": run, "message": message, "tokens": usage.input_tokens + usage.output_tokens}
        counts = token_counts(usage)
        self._failures.append(line | {"usage": counts} | ({"interrupted": True} if interrupted else {}))
        self.spent.add(counts)

    def summarize(self) -> Summary:
        """Write summary.json, and return it."""
        self._summarized = True
        return write_summary(self.path)

    def _drop_summary(self) -> None:
        """No summary is better than one that a kill has left out of date."""
        if self._summarized:
            (self.path / SUMMARY).unlink(missing_ok=True)
            self._summarized = False

    def _count(self, record: Mapping[str, Any]) -> None:
        run, index = record["run"], record["index"]
        if not (isinstance(run, int) and isinstance(index, int) and run >= 0 and index >= self._start):
            raise DataError(self._episodes.path, f"{index!r} of run {run!r} is not the index of an episode")
        place, settings = index - self._start, self.settings
        for name, number, most in (("runs", run, settings["runs"]), ("episodes", place, settings["episodes"])):
            if number >= most:
                raise UserError(
                    f"{self.path} holds more than {name}={most}, and a run can only grow; "
                    f"ask for more {name}, or name another folder"
                )
        done = self._done[run]
        done.extend(bytes(max(place + 1 - len(done), 0)))
        done[place] = True
        self.count += 1
        self.correct += record["correct"]
        self.spent.add(record["usage"])

    def _resume(self) -> None:
        run = Run(self.path) if (self.path / SETTINGS).exists() else None
        earlier = run.settings if run else None
        # With no episode there is nothing to protect, as after a first try with a mistyped model name.
        if run and earlier and run.has_begun:
            check_same(self.path, decisive(earlier), decisive(self.settings))
            self.settings = earlier | self.settings | {"created": earlier.get("created", "")}
        stated = self.settings.get("prices")
        self.spent = Spending(stored_prices(stated))
        for record in self._episodes.recover():
            self._count(record)
        for line in self._failures.recover():
            self.spent.add(usage_of_failure(line))
        if earlier and self.count == earlier["episodes"] * earlier["runs"] and not any(self.missing()):
            # Nothing will be played, so the folder goes on saying which release played it.
            self.settings = earlier | {"env_settings": self.settings["env_settings"]}
            if stated:
                self.settings["prices"] = stated
        if self.settings != earlier:
            write_json(self.path / SETTINGS, self.settings)
            self._drop_summary()
