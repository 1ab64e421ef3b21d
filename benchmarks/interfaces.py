"""Every family, at its lowest and its highest level, through every interface, at a usual size and ten times that.

    python -m benchmarks.interfaces [--families NAME ...] [--interfaces NAME ...] [--other CHECKOUT]

Nothing is pinned or set. A time is the CPU time of a process with its threads and children, after its imports and a
first puzzle. Each row has a process of its own, so its peak memory is its own too. The usual size is the first of
1, 2, 4, ... puzzles that takes `--seconds`. `read` and `report` take the files that `export` and `eval` wrote.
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
FEWEST_TO_COMPARE = 8
"""Puzzles differ in cost, so fewer than these do not tell how the time grows."""
START_ROUNDS = 9


class Case(NamedTuple):
    """One row: an environment at one level, and for files their format."""

    env_id: str
    level: int
    folder: Path
    format: str = ""

    def out(self, interface, size):
        return self.folder / f"{self.env_id}-{self.level}-{self.format}-{interface}-{size}"

    def new_out(self, interface, size):
        shutil.rmtree(self.out(interface, size), ignore_errors=True)
        return self.out(interface, size)


class Timing(NamedTuple):
    size: int
    puzzles: int
    seconds: float
    megabytes: float

    @property
    def rate(self):
        return self.puzzles / self.seconds


# Each interface is given a case, and returns its work: a function from a size to the number of puzzles that it did.


def random_replies(case):
    space = avr_gym.make(case.env_id, difficulty=case.level).action_space
    space.seed(0)
    return cycle([f"<answer>{json.dumps(space.sample_answer())}</answer>" for _ in range(101)])


def through_env(case):
    env, replies = gym.make(case.env_id, difficulty=case.level), random_replies(case)

    def work(size):
        for number in range(size):
            env.reset(seed=None if number else size)
            while not env.step(next(replies))[2]:
                pass
        return size

    return work


def through_vector(case, env_size=COPIES):
    """Its size is in steps. A level so costly that its usual size is under 16 gets fewer copies."""
    copies, replies = min(max(env_size, 2), COPIES), random_replies(case)
    same_step = {"autoreset_mode": gym.vector.AutoresetMode.SAME_STEP}
    envs = gym.make_vec(case.env_id, copies, vector_kwargs=same_step, difficulty=case.level)
    envs.reset(seed=0)
    return lambda size: sum(int(envs.step(tuple(islice(replies, copies)))[2].sum()) for _ in range(size))


def through_dataset(case):
    from torch.utils.data import DataLoader

    def work(size):
        puzzles = avr_gym.dataset(case.env_id, size=size, difficulty=case.level)
        loader = DataLoader(puzzles, BATCH, num_workers=LOADERS, multiprocessing_context="fork")
        return sum(len(batch["index"]) for batch in loader)

    avr_gym.dataset(case.env_id, size=1, difficulty=case.level)[0]
    return work


def through_export(case):
    def work(size):
        export(case.env_id, case.new_out("export", size), format=case.format, size=size, difficulty=case.level)
        return size

    return work


def through_read(case):
    """Opens an export, and resets to each of its puzzles in the environment's own, shuffled, order."""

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
        return evaluate(solver, case.env_id, episodes=size, out=out, progress=False, difficulty=case.level)["episodes"]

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
    """They are paid for once, before the rows' processes are forked."""
    reads: str = ""
    """The interface whose files and sizes it takes."""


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
    return Timing(size, puzzles, seconds - before, peak)


def measure(set_up, case, seconds, size=None):
    """The timings at the usual size and at ten times that."""
    work = set_up(case)
    work(1)
    usual = timed(work, size or 1)
    while size is None and usual.seconds < seconds:
        usual = timed(work, 2 * usual.size)
    return usual, timed(work, 10 * usual.size)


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


def cases_of(interface, given, folder):
    """Files are timed in a family's first format. At its lowest level, JSON Lines and parquet are timed too."""
    for family in given.families:
        env_id = next(iter(avr_gym.FAMILIES[family].tasks))
        levels, offered = levels_of(env_id), list(formats_of(task_type(env_id)))
        for end, level, others in (("lowest", levels[0], ("jsonl", "parquet")), ("highest", levels[-1], ())):
            formats = [name for name in offered if name in (given.formats or (offered[0], *others))]
            for name in formats if interface in ("export", "read") else [""]:
                if end in given.levels:
                    yield Case(env_id, level, folder, name)


def growth(usual, larger):
    """The time of a puzzle at ten times the size, over that at the usual size. Above 1, time outgrows the work."""
    return usual.rate / larger.rate if usual.puzzles >= FEWEST_TO_COMPARE else None


def rows(name, given, folder, timings):
    interface, cases = INTERFACES[name], list(cases_of(name, given, folder))
    for module in interface.imports:
        importlib.import_module(module)

    def call(case):
        if name == "vector" and ("env", case) in timings:
            return partial(measure, partial(through_vector, env_size=timings["env", case][0].size), case, given.seconds)
        size = timings[interface.reads, case][0].size if interface.reads else None
        return partial(measure, interface.set_up, case, given.seconds, size)

    for case, (usual, larger) in zip(cases, in_forks(list(map(call, cases)), given.at_once)):
        timings[name, case] = usual, larger
        cells = [f"{part.puzzles:,}: {part.seconds:.2f} s, {part.megabytes:.0f} MB" for part in (usual, larger)]
        ratio = growth(usual, larger)
        grown = f"{ratio:.2f}" if ratio else "", f"{larger.megabytes / usual.megabytes:.2f}"
        yield f"`{case.env_id}` {case.format}".strip(), case.level, *cells, per_second(larger), *grown


def per_second(timing):
    return f"{timing.rate:,.{0 if timing.rate >= 10 else 1}f}"


def summarize(timings):
    """Puzzles a second at the larger size, with files in the family's first format; and the steepest growth."""
    names, lines = list(dict.fromkeys(name for name, _ in timings)), {}
    for (name, case), (_, larger) in timings.items():
        lines.setdefault((f"`{case.env_id}`", case.level), {}).setdefault(name, per_second(larger))
    table(
        ("puzzles a second", "level", *names),
        ((*start, *(line.get(name, "") for name in names)) for start, line in lines.items()),
    )

    def steepest(name, measured):
        found = [(measured(*pair) or 0, case) for (other, case), pair in timings.items() if other == name]
        ratio, case = max(found)
        return f"{ratio:.2f}: `{case.env_id}` {case.format} at level {case.level}".replace("  ", " ") if ratio else ""

    measures = growth, lambda usual, larger: larger.megabytes / usual.megabytes
    header = "at ten times the size, the most", "time a puzzle", "peak memory"
    table(header, ((name, *(steepest(name, measured) for measured in measures)) for name in names))


def start_rows(other):
    """The best of several new processes. Two checkouts take turns."""
    checkouts = [Path(__file__).parents[1], *([other.resolve()] if other else [])]
    commands = {
        "import avr_gym": ("-c", "import avr_gym"),
        "avr-gym --help": ("-m", "avr_cli", "--help"),
        "avr-gym eval --help": ("-m", "avr_cli", "eval", "--help"),
    }
    for name, arguments in commands.items():
        rounds = [[cpu_time(checkout, *arguments)[1] for checkout in checkouts] for _ in range(START_ROUNDS)]
        here, *there = map(min, zip(*rounds))
        yield f"`{name}`", f"{here:.3f} s", *((f"{there[0]:.3f} s", f"{here / there[0]:.2f}") if there else ())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    names, ends = ["start", *INTERFACES], ["lowest", "highest"]
    parser.add_argument("--families", nargs="+", choices=list(avr_gym.FAMILIES), default=list(avr_gym.FAMILIES))
    parser.add_argument("--interfaces", nargs="+", choices=names, default=names)
    parser.add_argument("--levels", nargs="+", choices=ends, default=ends)
    parser.add_argument("--formats", nargs="+", help="of `export` and `read`")
    parser.add_argument("--seconds", type=float, default=0.15, help="the least CPU time of the usual size")
    parser.add_argument("--at-once", type=int, default=2, help="how many rows are measured side by side")
    parser.add_argument("--other", type=Path, metavar="CHECKOUT", help="another release, to compare `start` with")
    given, timings = parser.parse_args(), {}
    wanted = {*given.interfaces, *(INTERFACES[name].reads for name in given.interfaces if name in INTERFACES)}
    with tempfile.TemporaryDirectory() as folder:
        if "start" in wanted:
            # Installed packages run from bytecode. The first round writes it here, and leaves the checkouts alone.
            os.environ.update(PYTHONPYCACHEPREFIX=folder, PYTHONDONTWRITEBYTECODE="")
            table(("a new process", "this", *(("the other", "ratio") if given.other else ())), start_rows(given.other))
        for name in filter(wanted.__contains__, INTERFACES):
            header = name, "level", "usual size", "ten times that", "a second", "time a puzzle, ×", "peak memory, ×"
            table(header, rows(name, given, Path(folder), timings))
    if timings:
        summarize(timings)
    print(f"\nThis took {usage()[0]:.0f} s of CPU time.")


if __name__ == "__main__":
    main()
