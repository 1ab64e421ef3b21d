"""Which puzzle an index or an id stands for.

A generated puzzle's id is `<task>/<split>/<index>`, with `?<controls>` if the distribution is narrowed. The id of a
puzzle from a file is `<task>/file/<relative path>#<content hash>`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from avr_gym.core.errors import DataError, UserError, unknown
from avr_gym.core.randomness import SPLITS, Split, stable_hash
from avr_gym.core.settings import Controls
from avr_gym.core.task import Entry, Task

_DIGITS = re.compile(r"\d+")


def natural_key(name: str) -> str:
    """Sorts RAVEN_2 before RAVEN_10, and a folder's files together."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name).replace("/", "\0")


def check_split(split: Any, valid: Iterable[str] = SPLITS) -> Split:
    if split not in valid:
        raise unknown("split", split, valid)
    return split


class Generated:
    """Endless puzzles, each a pure function of its id."""

    size = None

    def __init__(self, task: Task, split: str | None, controls: Controls) -> None:
        self.task, self.split, self.controls = task, check_split("train" if split is None else split), controls
        self._generate: Callable[[str], Any] = task.generator(self.split, controls)
        query = controls.to_query()
        self._prefix, self._suffix = f"{task.name}/{self.split}/", f"?{query}" if query else ""

    def narrowed(self, controls: Controls) -> "Generated":
        return Generated(self.task, self.split, controls)

    def in_split(self, split: str | None) -> "Generated":
        return Generated(self.task, split, self.controls)

    def sampled(self, number: int) -> int:
        """The index of the puzzle that comes at this place in a sample. A larger sample extends a smaller one."""
        return number

    def id_of(self, index: int) -> str:
        return f"{self._prefix}{index}{self._suffix}"

    def get(self, index: int) -> tuple[str, Any]:
        puzzle_id = self.id_of(index)
        return puzzle_id, self._generate(puzzle_id)

    def find(self, puzzle_id: str) -> tuple[str, Any]:
        return _rebuild(self.task, puzzle_id, self)


class Stored:
    """The puzzles of a data set, loaded when they are played."""

    def __init__(
        self, task: Task, source: Path, split: str | None, controls: Controls, listed: Sequence[Entry] | None = None
    ) -> None:
        if not source.exists():
            raise DataError(source, "no such file or folder")
        self.task, self.source, self.controls = task, source, controls
        self.split = None if split in (None, "all") else check_split(split, (*SPLITS, "all"))
        self._listed = task.open(source) if listed is None else listed
        query = controls.to_query()
        self.entries = [
            entry
            for entry in self._listed
            if self.split in (None, entry.split) and (not query or task.admits(entry, controls))
        ]
        self.size = len(self.entries)
        if not self.size:
            wanted = " and ".join(filter(None, [self.split and f"split={self.split}", query]))
            raise DataError(source, f"none of its {len(self._listed):,} puzzles meets {wanted or 'the settings'}")

    def narrowed(self, controls: Controls) -> "Stored":
        return Stored(self.task, self.source, self.split, controls, self._listed)

    def in_split(self, split: str | None) -> "Stored":
        return Stored(self.task, self.source, split, self.controls, self._listed)

    def sampled(self, number: int) -> int:
        return self._sample_order[number]

    @cached_property
    def _sample_order(self) -> list[int]:
        return sorted(range(self.size), key=lambda index: stable_hash(self.entries[index].name))

    def get(self, index: int) -> tuple[str, Any]:
        if index >= self.size:
            raise UserError(f"{self.source} has {self.size:,} puzzles with these settings, so index {index} is past it")
        return self._load(self.entries[index])

    def find(self, puzzle_id: str) -> tuple[str, Any]:
        prefix = f"{self.task.name}/file/"
        if not puzzle_id.startswith(prefix):
            return _rebuild(self.task, puzzle_id)
        name = puzzle_id.removeprefix(prefix).rpartition("#")[0]
        if name not in self._by_name:
            raise DataError(self.source, f"has no puzzle {name!r}")
        found = self._load(self._by_name[name])
        if found[0] != puzzle_id:
            raise DataError(self.source, f"{name} is not the puzzle that had this id: its content differs")
        return found

    @cached_property
    def _by_name(self) -> dict[str, Entry]:
        return {entry.name: entry for entry in self._listed}

    def _load(self, entry: Entry) -> tuple[str, Any]:
        puzzle = entry.load()
        return f"{self.task.name}/file/{entry.name}#{puzzle.digest()}", puzzle


def _rebuild(task: Task, puzzle_id: str, at_hand: Generated | None = None) -> tuple[str, Any]:
    if puzzle_id.startswith(f"{task.name}/file/"):
        raise UserError(f"the puzzle {puzzle_id!r} is from a file: pass the source that holds it")
    parts = re.fullmatch(rf"{re.escape(task.name)}/(\w+)/([0-9]{{1,30}})(?:\?(.*))?", puzzle_id)
    if parts is None:
        raise UserError(f"{puzzle_id!r} is not a puzzle id of this task, whose ids read {task.name}/test/0")
    split, query = parts[1], parts[3] or ""
    if at_hand is None or (at_hand.split, at_hand.controls.to_query()) != (split, query):
        at_hand = Generated(task, split, task.controls_type.from_query(query))
    return at_hand.get(int(parts[2]))
