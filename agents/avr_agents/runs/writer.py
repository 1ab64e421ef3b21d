"""Writes a run folder: one writer at a time, each episode once, and never under other settings."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from avr_agents.runs.journal import Journal
from avr_agents.runs.reader import EPISODE_KEYS, EPISODES, FAILURES, FORMAT, SETTINGS, SUMMARY, Run
from avr_agents.runs.records import Record
from avr_agents.runs.settings import check_same
from avr_gym import DataError, UserError
from avr_gym.runtime.files import write_json
from avr_gym.runtime.locks import locked


def write_summary(folder: Path) -> dict[str, Any]:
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

    def __init__(self, path: str | os.PathLike[str], settings: dict[str, Any]) -> None:
        self.path = Path(path)
        self.settings: dict[str, Any] = {"format": FORMAT} | settings
        self.count = self.correct = self.tokens = 0
        """Of the whole folder. The tokens include those of attempts that the service broke off."""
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
        done = self._done[run]
        return index < len(done) and bool(done[index])

    def missing(self) -> Iterator[tuple[int, int]]:
        """The (run, index) of each episode that is still to be played, a run at a time."""
        for run in range(self.settings["runs"]):
            yield from ((run, index) for index in range(self.settings["episodes"]) if not self.has(run, index))

    def add(self, record: Record) -> None:
        """Write an episode at once, unless the folder has it."""
        if not self.has(record["run"], record["index"]):
            self._drop_summary()
            self._episodes.append(record)
            self._count(record)

    def add_failure(self, run: int, index: int, message: str, tokens: int) -> None:
        self._drop_summary()
        self._failures.append({"index": index, "run": run, "message": message, "tokens": tokens})
        self.tokens += tokens

    def summarize(self) -> dict[str, Any]:
        """Write summary.json, and return it."""
        self._summarized = True
        return write_summary(self.path)

    def _drop_summary(self) -> None:
        """No summary is better than one that a kill has left out of date."""
        if self._summarized:
            (self.path / SUMMARY).unlink(missing_ok=True)
            self._summarized = False

    def _count(self, record: Record) -> None:
        run, index = record["run"], record["index"]
        if not (isinstance(run, int) and isinstance(index, int) and run >= 0 and index >= 0):
            raise DataError(self._episodes.path, f"{index!r} of run {run!r} is not the index of an episode")
        for name, place in (("runs", run), ("episodes", index)):
            if place >= self.settings[name]:
                raise UserError(
                    f"{self.path} holds more than {name}={self.settings[name]}, and a run can only grow; "
                    f"ask for more {name}, or name another folder"
                )
        done = self._done[run]
        done.extend(bytes(max(index + 1 - len(done), 0)))
        done[index] = True
        self.count += 1
        self.correct += record["correct"]
        self.tokens += record["usage"]["input_tokens"] + record["usage"]["output_tokens"]

    def _resume(self) -> None:
        earlier = Run(self.path).settings if (self.path / SETTINGS).exists() else None
        # With no episode there is nothing to protect, as after a first try with a mistyped model name.
        if earlier and next(self._episodes.recover(), None):
            check_same(self.path, earlier, self.settings)
            self.settings = earlier | self.settings | {"created": earlier.get("created")}
        for record in self._episodes.recover():
            self._count(record)
        self.tokens += sum(line.get("tokens", 0) for line in self._failures.recover())
        if earlier and self.count == earlier["episodes"] * earlier["runs"] and not any(self.missing()):
            # Nothing will be played, so the folder goes on saying which release played it.
            self.settings = earlier | {"env_settings": self.settings["env_settings"]}
        if self.settings != earlier:
            write_json(self.path / SETTINGS, self.settings)
            self._drop_summary()
