"""`avr-gym traces`: sort the puzzles, have a teacher write their traces, replay and clean these, and store the rest."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from avr_agents.evaluation.progress import progress_bar
from avr_gym.core.env import PuzzleEnv
from avr_gym.core.errors import UserError
from avr_gym.core.ids import bare_id
from avr_gym.core.teacher import Habits
from avr_gym.registry import with_absolute_paths
from avr_gym.runtime.locks import locked
from avr_gym.runtime.parallel import parallel_map
from avr_training.puzzles import training_env, training_settings
from avr_training.traces import agents, store
from avr_training.traces.cleaning import replayed
from avr_training.traces.stream import built_in_teacher

_CANDIDATES_A_TRACE = 4
_BATCH = 64


class Job(NamedTuple):
    number: int
    """The place in the sample of training puzzles."""
    needs_tools: bool
    puzzle_id: str | None = None
    """The puzzle that an agent played at that place. A resumed run keeps the puzzles that it began with."""
    replies: list[str] | None = None
    """A model's; None leaves them to the built-in teacher."""


def make_traces(
    env_id: str,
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
    """Write `out/train.parquet`, and count what was kept and dropped. `teacher` and `weak` are options of `eval`."""
    writer = _Writer(env_id, training_settings(settings), habits)
    env = writer.env
    if env.num_puzzles is not None and episodes > env.num_puzzles:
        raise UserError(f"{episodes:,} episodes are too many: the source's train split has {env.num_puzzles:,} puzzles")

    def played(options: dict[str, Any], indices: Sequence[int], name: str, **changes: Any) -> dict[int, Any]:
        where = {"env": env_id, "env_settings": writer.settings | changes, "workers": workers, "ray": ray}
        return agents.play(options | where, indices, out / name)

    def sort(numbers: range) -> list[Job]:
        if weak is None:
            return [Job(number, writer.teacher.needs_tools(writer.puzzle(number)[1])) for number in numbers]
        attempts = played(weak, numbers, "weak", tools=[])
        return [Job(number, not attempts[number]["correct"], attempts[number]["puzzle_id"]) for number in numbers]

    with locked(out):
        if (out / store.NAME).exists():
            raise UserError(f"{out} already holds traces; choose another --out")
        if env.tools and habits.tools == "needed":
            jobs = _balanced(sort, episodes, min(env.num_puzzles or 2**63, _CANDIDATES_A_TRACE * episodes))
        else:
            jobs = [Job(number, habits.tools == "always") for number in range(episodes)]
        if teacher is not None:
            with_tools, without = ([job.number for job in jobs if job.needs_tools == kind] for kind in (True, False))
            # Left alone, evaluation would ask some models for boxes in other units than those of the traces.
            units = env.task.settings.model_dump(include={"coordinates"})
            records = played(teacher, with_tools, "teacher", **units)
            records |= played(teacher, without, "teacher-no-tools", tools=[], **units)
            jobs = [_taught(job, records[job.number]) for job in jobs]
        counts: Counter[str] = Counter()
        about = {"env_id": env_id, "env_settings": writer.settings, "teacher": (teacher or {}).get("model", "built-in")}
        store.write(out, _kept(writer, jobs, counts, workers, ray), env, about)
    return counts


def _taught(job: Job, record: Any) -> Job:
    return job._replace(puzzle_id=record["puzzle_id"], replies=[step["reply"] for step in record["steps"]])


def _balanced(sort: Callable[[range], list[Job]], wanted: int, most: int) -> list[Job]:
    """Half of each kind. If `most` puzzles hold too few of one, the other makes up the number."""
    kinds: tuple[list[Job], list[Job]] = ([], [])
    for start in range(0, most, wanted):
        for job in sort(range(start, min(start + wanted, most))):
            kinds[job.needs_tools].append(job)
        if min(map(len, kinds)) >= wanted // 2:
            break
    return [job for pair in zip_longest(*kinds) for job in pair if job is not None][:wanted]


def _kept(
    writer: "_Writer", jobs: list[Job], counts: Counter[str], workers: int, ray: str | None
) -> Iterator[list[dict[str, Any]]]:
    batches = [jobs[start : start + _BATCH] for start in range(0, len(jobs), _BATCH)]
    with progress_bar("traces", len(jobs), 0, True) as advance:
        for number, (rows, flaws) in enumerate(parallel_map(writer, batches, workers=workers, ray=ray), 1):
            counts.update(kept=len(rows), **{key: sum(row[key] for row in rows) for key in ("uses_tools", "corrected")})
            counts.update(flaws)
            advance(min(number * _BATCH, len(jobs)))
            yield rows
    if not counts["kept"]:
        raise UserError(f"no trace was fit to keep. Dropped: {describe_flaws(counts)}")


def describe_flaws(counts: Counter[str]) -> str:
    flaws = {name: count for name, count in counts.most_common() if name not in ("kept", "uses_tools", "corrected")}
    return ", ".join(f"{count:,} × {name}" for name, count in flaws.items()) or "none"


class _Writer:
    """Makes the rows of a batch of jobs, here or in a worker."""

    def __init__(self, env_id: str, settings: dict[str, Any], habits: Habits) -> None:
        self._env_id, self.settings, self._habits = env_id, with_absolute_paths(env_id, settings), habits

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker opens the source for itself."""
        return _Writer, (self._env_id, self.settings, self._habits)

    @cached_property
    def env(self) -> PuzzleEnv:
        return training_env(self._env_id, self.settings)

    @cached_property
    def teacher(self) -> Any:
        return built_in_teacher(self.env, self._habits)

    def puzzle(self, number: int, played: str | None = None) -> tuple[str, Any]:
        catalog = self.env.catalog
        return catalog.get(catalog.sampled(number)) if played is None else catalog.find(bare_id(played))

    def __call__(self, jobs: list[Job]) -> tuple[list[dict[str, Any]], list[str]]:
        rows, flaws = [], []
        for number, needs_tools, played, replies in jobs:
            puzzle_id, puzzle = self.puzzle(number, played)
            if replies is None:
                replies = self.teacher.write(self.env.loop.start(puzzle_id, puzzle), needs_tools)
            trace = replayed(self.env, puzzle_id, puzzle, replies)
            if trace.flaw:
                flaws.append(trace.flaw)
            else:
                row = store.to_row(trace, self.env)
                rows.append(row | {"images": [{"bytes": _png(image)} for image in row.get("images", ())]})
        return rows, flaws


def _png(image: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()
