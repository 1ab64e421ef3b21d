"""Clean traces by number: fresh ones from the built-in teacher, or those of a stored set."""

import itertools
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from avr_gym import Session
from avr_gym.core import references
from avr_gym.core.catalog import Handout
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.family import family_of
from avr_gym.core.teacher import Habits, Teacher
from avr_gym.mixture import Envs, Mixture
from avr_training.puzzles import STRETCH_OF_A_ROW, training_env
from avr_training.traces import store
from avr_training.traces.cleaning import Trace, replayed
from avr_training.traces.stored import StoredTraces

_TRIES = 100
_FAR = 10**15 + 37


def built_in_teacher(env: PuzzleEnv, habits: Habits) -> Teacher:
    family = family_of(env.task.name)
    teacher_type = references.load(family.reference(family.teacher)) if family and family.teacher else Teacher
    return teacher_type(env.task, habits)


class TraceSource:
    """The traces that a recipe trains on: those in the folder `stored`, or else the built-in teacher's."""

    def __init__(
        self, env_id: str, settings: dict[str, Any], habits: Habits, stored: str | None = None, name: str = ""
    ) -> None:
        self.settings, self.env = settings, training_env(env_id, settings)
        self._teacher = built_in_teacher(self.env, habits)
        self._stored = None
        if stored is not None:
            self._stored = StoredTraces(Path(stored).expanduser(), env_id, self.env, self._teacher, name)
        self.size = self.env.num_puzzles if self._stored is None else len(self._stored)
        self.values = self._teacher.values

    def __iter__(self) -> Iterator[Trace]:
        """Stored traces in their order, or fresh ones in an order that is spread over a source from the start."""
        return self.starting_at(0)

    def starting_at(self, first: int) -> Iterator[Trace]:
        """The same, but generated puzzles begin at the index `first`."""
        numbers = itertools.count(first) if self.size is None else range(self.size)
        return map(self.near, map(self.env.catalog.sampled, numbers) if self._stored is None else numbers)

    def sample(self, count: int) -> Iterator[Trace]:
        """At most `count` traces from all over the set, the same ones each time."""
        if self._stored is None:
            return itertools.islice(self, count)
        size = len(self._stored)
        return map(self.near, random.Random(0).sample(range(size), min(count, size)))

    def near(self, index: int) -> Trace:
        """Trace number `index` or, if cleaning drops that one, another that depends on `index` alone."""
        if self._stored is not None:
            return self._stored[index]
        for attempt in range(_TRIES):
            number = index + attempt * _FAR
            session = Session(self.env, number % self.size if self.size else number)
            episode = session.episode
            trace = replayed(session, self._teacher.write(episode, self._teacher.needs_tools(episode.puzzle)))
            if not trace.flaw:
                return trace
        raise UserError(f"with these settings the built-in teacher writes no clean trace: each one {trace.flaw}")


def trace_sources(mixture: Mixture, stored: str | None = None) -> list[TraceSource]:
    """The traces of each row of a mixture."""
    return mixture.each(
        lambda row, name: TraceSource(row.env, row.settings, Habits.read(row.teacher), stored, name), mixture.names
    )


def stream_traces(env_id: Envs, *, teacher: dict[str, Any] | None = None, **settings: Any) -> Iterator[dict[str, Any]]:
    """Endless rows for TRL's `SFTTrainer`, with the columns of `avr-gym traces`.

    If all puzzles are from sources, it ends when each has come. In a mixture, a source is repeated to fill its share.

    Args:
        env_id: An environment with text actions; or a `Mixture` of such, its rows, or a YAML file of them.
        teacher: The built-in teacher's habits, as in a recipe's section of that name.
        **settings: Those of `gym.make`. Like the habits, they hold for each row that does not set them itself.
    """
    Habits.read(teacher or {})
    mixture = Mixture.of(env_id, settings, teacher)
    sources = trace_sources(mixture)
    sizes = [source.size or 0 for source in sources]
    with_images = any(source.env.task.shows_image for source in sources)
    handout = Handout()
    firsts = [handout.take(source.env.catalog, STRETCH_OF_A_ROW) for source in sources]
    streams = [
        itertools.chain.from_iterable(map(source.starting_at, itertools.repeat(first)))
        for source, first in zip(sources, firsts)
    ]
    turns = map(mixture.place, range(mixture.turns_for(sizes)) if all(sizes) else itertools.count())
    return (store.to_row(next(streams[row]), mixture.names[row], with_images) for row, _ in turns)
