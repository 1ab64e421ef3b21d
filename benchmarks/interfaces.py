"""Every family, at its lowest and its highest level, through every interface, at a usual size and ten times that.

    python -m benchmarks.interfaces [--parts NAME ...] [--families NAME ...] [--size N] [--other CHECKOUT]

Nothing is pinned or set. A time is the CPU time of a process with its threads and children, after its imports and a
first puzzle. Each cell has a process of its own, so its peak memory is its own too. A level's usual size is what its
solver plays in `--seconds`, and holds for all interfaces. `read` and `report` take the files that `export` and `eval`
wrote. The part `files` has larger ones, in each format. The tables go to stdout, and each timing to stderr.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym

import avr_gym
from avr_gym.export import export
from avr_gym.export.formats import formats_of
from avr_gym.registry import task_type
from avr_gym.testing import levels_of
from benchmarks.tables import table
from benchmarks.versions import cpu_time

COPIES, BATCH, LOADERS = 16, 16, 2
SIZES = (1, 2, 5, 10, 20, 50, 100, 200)
FEWEST_TO_COMPARE = 10
"""Puzzles differ in cost, so fewer than these do not tell how the time grows."""
FILES = {"RavenFair-v0": ("npz", "jsonl", "parquet"), "OddOneOut-v0": ("images", "parquet")}
FILE_SIZE = 300
START_ROUNDS = 7


class Case(NamedTuple):
    """An environment at one level, or at its default ones; and for files their format."""

    env_id: str
    level: int | None
    folder: Path
    format: str
    size: int = 1

    @property
    def settings(self):
        """All interfaces but the vector env get the same puzzles."""
        return {"split": "train"} | ({} if self.level is None else {"difficulty": self.level})

    def out(self, interface, size):
        return self.folder / f"{self.env_id}-{self.level}-{self.format}-{interface}-{size}"

    def new_out(self, interface, size):
        shutil.rmtree(self.out(interface, size), ignore_errors=True)
        return self.out(interface, size)


class Timing(NamedTuple):
    puzzles: int
    seconds: float
    megabytes: float

    @property
    def rate(self):
        return self.puzzles / self.seconds


# Each interface is given a case, and returns its work: a function from a size to the number of puzzles that it did.


def random_replies(case):
    space = avr_gym.make(case.env_id, **case.settings).action_space
    space.seed(0)
    return cycle([f"<answer>{json.dumps(space.sample_answer())}</answer>" for _ in range(101)])


def through_env(case):
    env, replies = gym.make(case.env_id, **case.settings), random_replies(case)

    def work(size):
        for index in range(size):
            env.reset(options={"index": index})
            while not env.step(next(replies))[2]:
                pass
        return size

    return work


def through_vector(case):
    """A level whose usual size is under 16 gets so many copies."""
    copies, replies = min(case.size, COPIES), random_replies(case)
    same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    envs = gym.make_vec(case.env_id, copies, vector_kwargs=same_step, **case.settings)
    envs.reset(seed=0)

    def work(size):
        ended = 0
        while ended < size:
            ended += int(envs.step(tuple(islice(replies, copies)))[2].sum())
        return ended

    return work


def through_dataset(case):
    from torch.utils.data import DataLoader

    def work(size):
        puzzles = avr_gym.dataset(case.env_id, size=size, **case.settings)
        loader = DataLoader(puzzles, BATCH, num_workers=LOADERS, multiprocessing_context="fork")
        return sum(len(batch["index"]) for batch in loader)

    avr_gym.dataset(case.env_id, size=1, **case.settings)[0]
    return work


def through_export(case):
    def work(size):
        export(case.env_id, case.new_out("export", size), format=case.format, size=size, **case.settings)
        return size

    return work


def through_read(case):
    """Opens an export, and resets to each of its puzzles in the environment's own, shuffled, order."""
    warnings.filterwarnings("ignore", "left out .* since they repeat others")

    def work(size):
        env = gym.make(case.env_id, source=case.out("export", size))
        for number in range(env.unwrapped.num_puzzles):
            env.reset(seed=None if number else 0)
        return env.unwrapped.num_puzzles

    return work


def through_traces(case):
    from avr_gym.core.teacher import Habits
    from avr_training.traces.pipeline import make_traces

    def work(size):
        out = case.new_out("traces", size)
        return make_traces(case.env_id, {"difficulty": case.level}, out, episodes=size, habits=Habits())["kept"]

    return work


def through_eval(case):
    """The family's solver, from the pixels."""
    from avr_agents import evaluate

    def work(size):
        solver, out = next(iter(avr_gym.ENV_IDS[case.env_id].agents)), case.new_out("eval", size)
        return evaluate(solver, case.env_id, episodes=size, out=out, progress=False, **case.settings)["episodes"]

    return work


def through_report(case):
    from avr_agents.reports.boards import Standings
    from avr_agents.reports.finding import find_runs
    from avr_agents.reports.report import write_page

    def work(size):
        write_page(Standings(find_runs([case.out("eval", size)])[0]), case.out("report", size).with_suffix(".html"))
        return size

    return work


class Interface(NamedTuple):
    set_up: Callable
    imports: tuple[str, ...] = ()
    """They are paid for once, before the cells' processes are forked."""
    reads: str = ""
    """The interface whose files it takes."""


# In the order of the memory that their imports take, which stays in the processes of all that follow.
INTERFACES = {
    "env": Interface(through_env),
    "vector": Interface(through_vector),
    "eval": Interface(through_eval, ("avr_agents.evaluation.runner", "rich.console", "scipy.special")),
    "export": Interface(through_export, ("pyarrow.parquet",)),
    "read": Interface(through_read, reads="export"),
    "traces": Interface(through_traces, ("avr_training.traces.pipeline", "pyarrow.parquet")),
    "report": Interface(through_report, ("avr_agents.reports.report", "matplotlib.figure"), reads="eval"),
    "dataset": Interface(through_dataset, ("torch.utils.data",)),
}


def usage():
    """CPU seconds so far, and the peak MB of the largest process, of this one and its children that have ended."""
    used = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    peak = max(part.ru_maxrss for part in used) / (1e6 if sys.platform == "darwin" else 1e3)
    return sum(part.ru_utime + part.ru_stime for part in used), peak


def timed(work, size):
    before, puzzles = usage()[0], work(size)
    seconds, peak = usage()
    return Timing(puzzles, seconds - before, peak)


def measure(set_up, case):
    """The timings at the usual size and at ten times that. A first puzzle fills the caches."""
    work = set_up(case)
    if case.size > 1:
        work(1)
    return timed(work, case.size), timed(work, 10 * case.size)


def sized(case, seconds):
    """The case with the largest of `SIZES` that its solver plays in this time."""
    work = through_eval(case)
    timing = timed(work, 1)
    # The first few fill the caches, so they are played again. A level as slow as this is not tried further.
    if timing.seconds < 4 * seconds:
        work(size := max(round(seconds / timed(work, 1).seconds), 1))
        timing = timed(work, size)
    return case._replace(size=max(size for size in SIZES if size <= max(seconds * timing.rate, 1)))


def in_forks(calls, at_once):
    """The results of calls, in their order, each made in a fork of this process."""
    context, waiting, running, results = multiprocessing.get_context("fork"), [*enumerate(calls)], {}, {}
    for wanted in range(len(calls)):
        while wanted not in results:
            while waiting and len(running) < at_once:
                (place, call), (here, there) = waiting.pop(0), context.Pipe(duplex=False)
                running[here] = place, context.Process(target=lambda call=call, there=there: there.send(call()))
                running[here][1].start()
                there.close()
            for here in wait(list(running)):
                place, process = running.pop(here)
                results[place] = here.recv()
                process.join()
        yield results[wanted]


def measure_all(cases, at_once):
    """For each interface and each of its cases, the two timings."""
    timings = {}
    for name in filter(cases.get, INTERFACES):
        for module in INTERFACES[name].imports:
            importlib.import_module(module)
        # The slowest go first, so that no core waits for the last one.
        order = sorted(cases[name], key=lambda case: (case.size != FILE_SIZE, case.size))
        calls = [partial(measure, INTERFACES[name].set_up, case) for case in order]
        for case, pair in zip(order, in_forks(calls, at_once)):
            timings[name, case] = pair
            print(name, case.env_id, case.level, case.format, *map(in_words, pair), sep=" | ", file=sys.stderr)
    return timings


def in_words(timing):
    return f"{timing.puzzles:,}: {timing.seconds:.2f} s, {timing.megabytes:.0f} MB"


def per_second(timing):
    return f"{timing.rate:,.{0 if timing.rate >= 10 else 1}f}"


def growth(usual, larger):
    """The time of a puzzle and the peak memory at ten times the size, over those at the usual size."""
    return usual.rate / larger.rate, larger.megabytes / usual.megabytes


def level_tables(names, cases, timings):
    def rates(case):
        cells = (per_second(timings[name, case][1]) for name in names)
        return f"`{case.env_id}`", case.level, f"{10 * case.size:,}", *cells

    def steepest(name):
        ratios = [growth(*timings[name, case]) for case in cases if case.size >= FEWEST_TO_COMPARE]
        return [f"{max(column):.2f}" for column in zip(*ratios)] or ["", ""]

    table(("puzzles a second", "level", "puzzles", *names), map(rates, cases))
    peaks = [f"{max(timings[name, case][1].megabytes for case in cases):,.0f} MB" for name in names]
    labels = "time a puzzle, against a tenth of the size", "peak memory, against a tenth of the size", "peak memory"
    lines = zip(labels, [*zip(*map(steepest, names)), peaks])
    table(("the most of any row", *names), ((label, *line) for label, line in lines))


def file_rows(cases, timings):
    for case in cases:
        cells = (
            f"{per_second(one)}/s, {one.megabytes:.0f} MB" for name in ("export", "read") for one in timings[name, case]
        )
        yield f"`{case.env_id}` {case.format}", *cells


def start_rows(other):
    """The best of several new processes. Two checkouts take turns."""
    checkouts = [Path(__file__).parents[1], *([other.resolve()] if other else [])]
    commands = {
        "import avr_gym": ("-c", "import avr_gym"),
        "import, make, reset": ("-c", "import avr_gym; avr_gym.make('RavenFair-v0').reset(seed=0)"),
        "avr-gym --help": ("-m", "avr_cli", "--help"),
        "avr-gym eval --help": ("-m", "avr_cli", "eval", "--help"),
    }
    for name, arguments in commands.items():
        rounds = [[cpu_time(checkout, *arguments)[1] for checkout in checkouts] for _ in range(START_ROUNDS)]
        here, *there = map(min, zip(*rounds))
        yield f"`{name}`", f"{here:.3f} s", *((f"{there[0]:.3f} s", f"{here / there[0]:.2f}") if there else ())


def level_cases(given, folder):
    """Each family's first id, with files in its first format."""
    for family in given.families:
        env_id = next(iter(avr_gym.FAMILIES[family].tasks))
        levels, format = levels_of(env_id), next(iter(formats_of(task_type(env_id))))
        for end in given.levels:
            yield Case(env_id, levels[0 if end == "lowest" else -1], folder, format, given.size or 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts, ends = ["start", *INTERFACES, "files"], ["lowest", "highest"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--families", nargs="+", choices=list(avr_gym.FAMILIES), default=list(avr_gym.FAMILIES))
    parser.add_argument("--levels", nargs="+", choices=ends, default=ends)
    parser.add_argument("--seconds", type=float, default=0.25, help="the most CPU time of `eval` at the usual size")
    parser.add_argument("--size", type=int, help="the usual size of every level, in place of --seconds")
    parser.add_argument("--at-once", type=int, default=2, help="how many cells are measured side by side")
    parser.add_argument("--other", type=Path, metavar="CHECKOUT", help="another release, to compare `start` with")
    given = parser.parse_args()
    wanted = {*given.parts, *(INTERFACES[name].reads for name in given.parts if name in INTERFACES)}
    names = [name for name in INTERFACES if name in wanted]
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        if "start" in wanted:
            # Installed packages run from bytecode. The first round writes it here, and leaves the checkouts alone.
            os.environ.update(PYTHONPYCACHEPREFIX=place, PYTHONDONTWRITEBYTECODE="")
            table(("a new process", "this", *(("the other", "ratio") if given.other else ())), start_rows(given.other))
        levels = list(level_cases(given, folder)) if names else []
        if levels and not given.size:
            importlib.import_module("avr_agents")
            calls = [partial(sized, case, given.seconds) for case in levels]
            levels = list(in_forks(calls, given.at_once))
        files = [
            Case(env_id, None, folder, format, FILE_SIZE)
            for env_id, formats in FILES.items()
            for format in formats
            if "files" in wanted and avr_gym.ENV_IDS[env_id].name in given.families
        ]
        cases = dict.fromkeys(names, levels)
        cases |= {name: [*cases.get(name, ()), *files] for name in ("export", "read")}
        timings = measure_all(cases, given.at_once)
    if levels:
        level_tables(names, levels, timings)
    if files:
        header = (f"{name} {size:,}" for name in ("export", "read") for size in (FILE_SIZE, 10 * FILE_SIZE))
        table(("files", *header), file_rows(files, timings))
    print(f"\nThis took {usage()[0]:.0f} s of CPU time.")


if __name__ == "__main__":
    main()
