"""Which puzzle an index or an id stands for.

A generated puzzle's id is `<task>/<split>/<index>`, with `?<controls>` if the distribution is narrowed. The id of a
puzzle from a file is `<task>/file/<relative path>#<content hash>`.
"""

import time
import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from avr_gym.core.errors import DataError, UserError, unknown
from avr_gym.core.ladder import LadderControls
from avr_gym.core.randomness import SPLITS, Split, stable_hash
from avr_gym.core.settings import Controls
from avr_gym.core.sources import MIXTURE_MANIFEST, Entry, parse_generated_id
from avr_gym.core.task import Task

EVALUATED = 200
"""How many generated puzzles an evaluation plays, unless the user says."""

INDICES = 2**53
"""Generated puzzles are drawn from so many."""

_SLOW_SECONDS, _MOST_REMEMBERED = 0.002, 4096


def evaluated_split(settings: Mapping[str, Any]) -> str:
    """The split that an evaluation plays under these settings of `gym.make`: theirs, else test or all of a source."""
    return settings.get("split") or ("test" if settings.get("source") is None else "all")


def check_split(split: Any, valid: Iterable[str] = SPLITS) -> Split:
    if split not in valid:
        raise unknown("split", split, valid)
    return split


def _without_copies(listed: Sequence[Entry]) -> list[Entry]:
    """Each puzzle once. Of copies in several splits the one in test stays, or else in val, so none is trained on."""
    kept: dict[int, Entry] = {}
    for entry in listed:
        if entry.fingerprint is not None:
            first = kept.setdefault(entry.fingerprint, entry)
            if SPLITS.index(entry.split) > SPLITS.index(first.split):
                kept[entry.fingerprint] = entry
    return [entry for entry in listed if entry.fingerprint is None or kept[entry.fingerprint] is entry]


def _spread(number: int, size: int) -> int:
    """Place `number` of an order of range(size) whose every beginning is spread evenly over the range.

    The two halves of the range take turns, and so do the halves of each half. A hash decides which goes first, since
    a regular stride would fall into step with a source that cycles through its kinds of puzzle.
    """
    start = 0
    while size > 1:
        number, second = divmod(number, 2)
        # The half that goes first has the extra place of an odd size.
        own = (size + 1 - second) // 2
        if (stable_hash(f"{start}+{size}") + second) % 2:
            start += size - own
        size = own
    return start


def _levels_played(task: Task, split: Split, controls: Controls) -> dict[int, Any]:
    """By difficulty, the levels that puzzles are generated with."""
    return task.ladder.played(controls, split) if task.ladder and isinstance(controls, LadderControls) else {0: None}


class _Catalog(ABC):
    _most_kept = 8
    _latest: tuple[tuple[str, Any], ...] = ()

    def find(self, puzzle_id: str) -> tuple[str, Any]:
        """The latest few are kept, since a trainer scores, and a report replays, several episodes of one puzzle."""
        found = next((kept for kept in self._latest if kept[0] == puzzle_id), None)
        if found is None:
            found = self._find(puzzle_id)
            self._latest = (found, *self._latest)[: self._most_kept]
        return found

    @abstractmethod
    def _find(self, puzzle_id: str) -> tuple[str, Any]: ...

    @abstractmethod
    def levels(self) -> list[Any]:
        """Every level that one of the puzzles may have, from the lowest. None stands for a task without levels."""


class Generated(_Catalog):
    """Endless puzzles, each a pure function of its id."""

    size = None

    def __init__(self, task: Task, split: str | None, controls: Controls) -> None:
        self.task, self.split, self.controls = task, check_split("train" if split is None else split), controls
        self._generate: Callable[[str], Any] = task.generator(self.split, controls)
        query = controls.to_query()
        self._prefix, self._suffix = f"{task.name}/{self.split}/", f"?{query}" if query else ""
        self.key: Hashable = task.name, self.split, query
        """Equal for catalogs that hold the same puzzles."""

    def narrowed(self, controls: Controls) -> "Generated":
        return Generated(self.task, self.split, controls)

    def in_split(self, split: str | None) -> "Generated":
        return Generated(self.task, split, self.controls)

    def remembering(self, shared: dict[str, Any] | None = None) -> "Generated":
        """The same for work that comes back to its puzzles: the first few thousand that are slow to make are kept.

        Args:
            shared: Where to keep them by id, the quick ones too, if several catalogs of one task are to share them.
        """
        kept = {} if shared is None else shared

        def generate(puzzle_id: str) -> Any:
            if puzzle_id in kept:
                return kept[puzzle_id]
            began = time.perf_counter()
            puzzle = self._generate(puzzle_id)
            is_wanted = shared is not None or time.perf_counter() - began > _SLOW_SECONDS
            if is_wanted and len(kept) < _MOST_REMEMBERED:
                kept[puzzle_id] = puzzle
            return puzzle

        twin = copy(self)
        twin._generate = generate
        return twin

    def sampled(self, number: int) -> int:
        """The index of the puzzle that comes at this place in a sample. A larger sample extends a smaller one."""
        return number

    def id_of(self, index: int) -> str:
        return f"{self._prefix}{index}{self._suffix}"

    def get(self, index: int) -> tuple[str, Any]:
        puzzle_id = self.id_of(index)
        return puzzle_id, self._generate(puzzle_id)

    def _find(self, puzzle_id: str) -> tuple[str, Any]:
        return _rebuild(self.task, puzzle_id, self)

    def levels(self) -> list[Any]:
        return list(_levels_played(self.task, self.split, self.controls).values())


class Stored(_Catalog):
    """The puzzles of a data set, loaded when they are played."""

    _most_kept = 1  # A stored puzzle may hold a photo.

    def __init__(self, task: Task, source: Path, split: str | None, controls: Controls) -> None:
        if not source.exists():
            raise DataError(source, "no such file or folder")
        try:
            self.source, self._listed = source, task.open(source)
        except DataError as error:
            if not (source / MIXTURE_MANIFEST).is_file():
                raise
            raise UserError(f"{error}. {source} is a mixture's export: give the folder of one of its rows") from None
        self.task = task.for_source(self._listed)
        self._playable: Sequence[Entry] = _without_copies(self._listed)
        if copies := len(self._listed) - len(self._playable):
            counts = f"{copies:,} of the {len(self._listed):,} puzzles"
            warnings.warn(f"left out {counts} in {source}, since they repeat others", stacklevel=1)
        self._select(split, controls)

    def _select(self, split: str | None, controls: Controls) -> "Stored":
        self.split = None if split in (None, "all") else check_split(split, (*SPLITS, "all"))
        self.controls = controls
        query = controls.to_query()
        self.key: Hashable = self.source.resolve(), self.split, query
        self.entries = [
            entry
            for entry in self._playable
            if self.split in (None, entry.split) and (not query or self.task.admits(entry, controls))
        ]
        self.size = len(self.entries)
        if not self.size:
            wanted = " and ".join(filter(None, [self.split and f"split={self.split}", query]))
            raise DataError(
                self.source, f"none of its {len(self._playable):,} puzzles meets {wanted or 'the settings'}"
            )
        return self

    def narrowed(self, controls: Controls) -> "Stored":
        return copy(self)._select(self.split, controls)

    def in_split(self, split: str | None) -> "Stored":
        return copy(self)._select(split, self.controls)

    def remembering(self) -> "Stored":
        """None is kept, since a stored puzzle may hold a photo."""
        return self

    def with_copies(self) -> "Stored":
        """The same with no copy left out, which is how a run of format 1 numbers its puzzles."""
        whole = copy(self)
        whole._playable = self._listed
        return whole._select(self.split, self.controls)

    def sampled(self, number: int) -> int:
        """The index of the puzzle that comes at this place in a sample.

        A sample of any size is spread evenly over the source, and a larger one extends it. It depends on nothing but
        the number of puzzles.
        """
        self._check(number)
        return _spread(number, self.size)

    def _check(self, index: int) -> None:
        if index >= self.size:
            raise UserError(f"{self.source} has {self.size:,} puzzles with these settings, so index {index} is past it")

    def get(self, index: int) -> tuple[str, Any]:
        self._check(index)
        return self._load(self.entries[index])

    def levels(self) -> list[Any]:
        """A puzzle that was generated may be slow to load, so its id tells which levels it may have."""
        if type(self.task).level is Task.level:
            return [None]
        origins: dict[tuple[Split, str], None] = {}
        found: dict[Any, int] = {}
        for entry in self.entries:
            if parts := parse_generated_id(self.task.name, entry.generated_id):
                origins[parts[0], parts[2]] = None
                continue
            with suppress(UserError):  # A faulty puzzle is named when it is played.
                found[self.task.level(entry.load())] = 0
        asked = self.controls.difficulty if isinstance(self.controls, LadderControls) else None
        for split, query in origins:
            with suppress(UserError):
                for number, level in _levels_played(
                    self.task, split, self.task.controls_type.from_query(query)
                ).items():
                    if asked is None or asked[0] <= number <= asked[1]:
                        found.setdefault(level, number)
        return sorted(found, key=found.__getitem__) or [None]

    def _find(self, puzzle_id: str) -> tuple[str, Any]:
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


class Handout:
    """Shares out a sample among the rows of a mixture, so that rows with the same puzzles take different ones."""

    def __init__(self) -> None:
        self._used: Counter[Hashable] = Counter()

    def take(self, catalog: Generated | Stored, count: int) -> int:
        """Use up so many places of the catalog's sample, and return the first. `place_in` makes it one of a source."""
        first = self._used[catalog.key]
        self._used[catalog.key] += count
        return first

    def next_place(self, catalog: Generated | Stored) -> int:
        """The first place that no row has used."""
        return self._used[catalog.key]


def place_in(catalog: Generated | Stored, place: int) -> int:
    """A source that is used up begins again."""
    return place % catalog.size if catalog.size else place


class Draws:
    """Indices at random. A source is drawn in shuffled passes, so that no puzzle comes twice before all came."""

    def __init__(self) -> None:
        self._catalog: Generated | Stored | None = None
        self._unplayed: list[int] = []

    def index(self, catalog: Generated | Stored, chance: np.random.Generator) -> int:
        if catalog.size is None:
            return int(chance.random() * INDICES)
        if catalog is not self._catalog or not self._unplayed:
            self._catalog, self._unplayed = catalog, chance.permutation(catalog.size).tolist()
        return self._unplayed.pop()

    @staticmethod
    def upcoming(chance: np.random.Generator, count: int) -> list[int]:
        """The indices of generated puzzles that `index` will draw next. It leaves `chance` as it was."""
        state = chance.bit_generator.state
        shares = chance.random(count).tolist()
        chance.bit_generator.state = state
        return [int(share * INDICES) for share in shares]


def _rebuild(task: Task, puzzle_id: str, at_hand: Generated | None = None) -> tuple[str, Any]:
    if puzzle_id.startswith(f"{task.name}/file/"):
        raise UserError(f"the puzzle {puzzle_id!r} is from a file: pass the source that holds it")
    parts = parse_generated_id(task.name, puzzle_id)
    if parts is None:
        raise UserError(f"{puzzle_id!r} is not a puzzle id of this task, whose ids read {task.name}/test/0")
    split, index, query = parts
    if at_hand is None or (at_hand.split, at_hand.controls.to_query()) != (split, query):
        at_hand = Generated(task, split, task.controls_type.from_query(query))
    return at_hand.get(index)
