"""`avr-gym traces`: sort the puzzles, have a teacher write their traces, replay and clean these, and store the rest."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from avr_agents import Run, ServiceError
from avr_agents.evaluation.plan import EvalOptions, EvalPlan
from avr_agents.evaluation.progress import progress_bar
from avr_agents.evaluation.runner import run_plan
from avr_agents.runs.records import Record
from avr_gym import Session
from avr_gym.core.catalog import Handout, place_in
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.teacher import Habits, Teacher
from avr_gym.mixture import Envs, Mixture, Row
from avr_gym.registry import with_absolute_paths
from avr_gym.runtime.locks import locked
from avr_gym.runtime.parallel import parallel_map
from avr_training.puzzles import training_env, training_settings
from avr_training.traces import store
from avr_training.traces.cleaning import replayed
from avr_training.traces.stream import built_in_teacher

T = TypeVar("T")

_CANDIDATES_A_TRACE = 4
_ENOUGH_OF_ONE_KIND = 20
_BATCH = 64


class TraceJob(NamedTuple):
    number: int
    """The place in the sample of training puzzles."""
    needs_tools: bool
    puzzle_id: str | None = None
    """The puzzle that an agent played at that place. A resumed run keeps the puzzles that it began with."""
    replies: list[str] | None = None
    """A model's; None leaves them to the built-in teacher."""


def make_traces(
    env_id: Envs,
    settings: dict[str, Any],
    out: Path,
    *,
    episodes: int,
    habits: Habits,
    teacher: dict[str, Any] | None = None,
    weak: dict[str, Any] | None = None,
    workers: int = 1,
    ray: str | None = None,
) -> Counter[str]:
    """Write `out/train.parquet`, and count what was kept and why the rest was dropped.

    Args:
        env_id: An environment with text actions, or `my_module:MyTask`; or a `Mixture` of such, its rows, or a YAML
            file of them.
        settings: Those of `gym.make`. Like `habits`, they hold for each row that does not set them itself.
        out: The folder for the traces, and for the runs of `teacher` and `weak`.
        episodes: How many puzzles get a trace. The rows share them by their weights.
        habits: Those of the built-in teacher.
        teacher: The options of `evaluate` for a model that writes the traces in its place.
        weak: The options of `evaluate` for an agent. The puzzles that it fails without tools get traces with tools.
        workers: How many processes share the work.
        ray: The address of a Ray cluster to run them on.
    """
    mixture = Mixture.of(env_id, settings, habits.model_dump(exclude_unset=True))

    def checked_writer(row: Row, name: str, size: int) -> _Writer:
        writer = _Writer(name, row.env, training_settings(row.settings), Habits.read(row.teacher))
        if (most := writer.env.num_puzzles) is not None and size > most:
            raise UserError(f"{size:,} episodes are too many: the source's train split has {most:,} puzzles")
        return writer

    sizes = mixture.sizes(episodes)
    writers = mixture.each(checked_writer, mixture.names, sizes)
    with_images = any(writer.env.task.shows_image for writer in writers)
    counts: Counter[str] = Counter()

    def batches() -> Iterator[list[dict[str, Any]]]:
        handout = Handout()
        for writer, size in zip(writers, sizes):
            runs = out if len(writers) == 1 else out / writer.name
            jobs = _jobs(writer, size or 0, handout, runs, teacher, weak, {"workers": workers, "ray": ray})
            yield from _kept(writer, with_images, jobs, counts, workers, ray)

    with locked(out):
        if (out / store.NAME).exists():
            raise UserError(f"{out} already holds traces; choose another --out")
        rows = [{"name": writer.name, "env_id": writer.env_id, "env_settings": writer.settings} for writer in writers]
        store.write(out, batches(), with_images, {"rows": rows, "teacher": (teacher or {}).get("model", "built-in")})
    return counts


def _jobs(
    writer: "_Writer",
    episodes: int,
    handout: Handout,
    runs: Path,
    teacher: dict[str, Any] | None,
    weak: dict[str, Any] | None,
    spread: dict[str, Any],
) -> list[TraceJob]:
    """Sort the puzzles of one row, and have a model play them if it is the teacher. Their runs go under `runs`."""
    env, habits = writer.env, writer.habits
    first = handout.next_place(env.catalog)

    def played(options: dict[str, Any], indices: Sequence[int], name: str, **changes: Any) -> dict[int, Record]:
        where = {"env": writer.env_id, "env_settings": writer.settings | changes}
        return _play(options | where | spread, indices, runs / name)

    def places(stretch: range) -> list[int]:
        return [place_in(env.catalog, first + number) for number in stretch]

    def sort(stretch: range) -> Generator[TraceJob, None, None]:
        numbers = places(stretch)
        if weak is None:
            with closing(parallel_map(writer.sort, _in_batches(numbers), **spread)) as batches:
                yield from chain.from_iterable(batches)
        else:
            attempts = played(weak, numbers, "weak", tools=[])
            yield from (TraceJob(n, not attempts[n]["correct"], attempts[n]["puzzle_id"]) for n in numbers)

    if env.tools and habits.tools == "needed":
        jobs = _balanced(sort, episodes, min(env.num_puzzles or 2**63, _CANDIDATES_A_TRACE * episodes))
    else:
        jobs = [TraceJob(number, habits.tools == "always") for number in places(range(episodes))]
    handout.take(env.catalog, 1 + max(place_in(env.catalog, job.number - first) for job in jobs))
    if teacher is None:
        return jobs
    with_tools, without = ([job.number for job in jobs if job.needs_tools == kind] for kind in (True, False))
    # Left alone, evaluation would ask some models for boxes in other units than those of the traces.
    units = env.task.settings.model_dump(include={"coordinates"})
    records = played(teacher, with_tools, "teacher", **units)
    records |= played(teacher, without, "teacher-no-tools", tools=[], **units)
    return [_taught(job, records[job.number]) for job in jobs]


def _play(options: dict[str, Any], indices: Sequence[int], folder: Path) -> dict[int, Record]:
    """The episodes at these places in the sample of puzzles. `options` are those of `avr-gym eval`.

    They go into an ordinary run folder as they end, so no reply that was paid for is asked for twice.
    """
    if not indices:
        return {}
    plan = EvalPlan(EvalOptions.read(options | {"episodes": max(indices) + 1}))
    try:
        run_plan(plan, folder, indices=indices)
    except ServiceError as error:
        raise UserError(f"the service failed ({error}); run the same command again to go on") from None
    return {record["index"]: record for record in Run(folder).episodes()}


def _taught(job: TraceJob, record: Record) -> TraceJob:
    return job._replace(puzzle_id=record["puzzle_id"], replies=[step["reply"] for step in record["steps"]])


def _balanced(sort: Callable[[range], Generator[TraceJob, None, None]], wanted: int, most: int) -> list[TraceJob]:
    """Half of each kind. If `most` puzzles hold too few of one, the other makes up the number.

    At one level the puzzles are often all of one kind. If the first `wanted` are, no more are made in vain.
    """
    kinds: tuple[list[TraceJob], list[TraceJob]] = ([], [])
    for start in range(0, most, wanted):
        with closing(sort(range(start, min(start + wanted, most)))) as jobs:
            for job in jobs:
                kinds[job.needs_tools].append(job)
                if min(map(len, kinds)) > wanted // 2:
                    break
        fewer, more = sorted(map(len, kinds))
        if fewer >= wanted // 2 or (not fewer and more >= _ENOUGH_OF_ONE_KIND):
            break
    return [job for pair in zip_longest(*kinds) for job in pair if job is not None][:wanted]


def _in_batches(items: list[T]) -> list[list[T]]:
    return [items[start : start + _BATCH] for start in range(0, len(items), _BATCH)]


def _kept(
    writer: "_Writer", with_images: bool, jobs: list[TraceJob], totals: Counter[str], workers: int, ray: str | None
) -> Iterator[list[dict[str, Any]]]:
    counts: Counter[str] = Counter()
    write = partial(writer, with_images)
    with progress_bar(f"traces of {writer.name}", len(jobs), 0, True) as advance:
        for number, (rows, flaws) in enumerate(parallel_map(write, _in_batches(jobs), workers=workers, ray=ray), 1):
            counts.update(kept=len(rows), **{key: sum(row[key] for row in rows) for key in ("uses_tools", "corrected")})
            counts.update(flaws)
            advance(min(number * _BATCH, len(jobs)))
            yield rows
    if not counts["kept"]:
        raise UserError(f"no trace was fit to keep for {writer.name}. Dropped: {describe_flaws(counts)}")
    totals.update(counts)


def describe_flaws(counts: Counter[str]) -> str:
    flaws = {name: count for name, count in counts.most_common() if name not in ("kept", "uses_tools", "corrected")}
    return ", ".join(f"{count:,} × {name}" for name, count in flaws.items()) or "none"


class _Writer:
    """Makes the rows of a batch of jobs, here or in a worker."""

    def __init__(self, name: str, env_id: str, settings: dict[str, Any], habits: Habits) -> None:
        self.name = name
        self.env_id, self.settings, self.habits = env_id, with_absolute_paths(env_id, settings), habits

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the source for itself."""
        return _Writer, (self.name, self.env_id, self.settings, self.habits)

    @cached_property
    def env(self) -> PuzzleEnv:
        """A puzzle is made to be sorted, and wanted again for its trace."""
        env = training_env(self.env_id, self.settings)
        env.catalog = env.catalog.remembering()
        return env

    @cached_property
    def teacher(self) -> Teacher:
        return built_in_teacher(self.env, self.habits)

    def start(self, number: int, played: str | None = None) -> Session:
        """A session on the puzzle that an agent has played or, if none has, on the one at this place in the sample."""
        return Session.from_id(played, env=self.env) if played else Session(self.env, self.env.catalog.sampled(number))

    def sort(self, numbers: list[int]) -> list[TraceJob]:
        return [TraceJob(number, self.teacher.needs_tools(self.start(number).episode.puzzle)) for number in numbers]

    def __call__(self, with_images: bool, jobs: list[TraceJob]) -> tuple[list[dict[str, Any]], list[str]]:
        rows, flaws = [], []
        for number, needs_tools, played, replies in jobs:
            session = self.start(number, played)
            trace = replayed(session, self.teacher.write(session.episode, needs_tools) if replies is None else replies)
            if trace.flaw:
                flaws.append(trace.flaw)
            else:
                rows.append(store.to_row(trace, self.name, with_images, store.png_part))
        return rows, flaws
