"""What it costs to refuse an input past a limit of docs/limits.md, in a process that may take 1 GB. Linux only.

Name parts of rows to run only those: `python -m benchmarks.limits ARC Zendo`.
"""

import contextlib
import gzip
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import avr_gym
from benchmarks.tables import table

MEMORY = 10**9
FORK = multiprocessing.get_context("fork")
PAIR = '{"input": [[1]], "output": [[2]]}'
TASK = f'{{"train": [{PAIR}], "test": [{PAIR}]}}'
ATOM = '{"kind": "exactly", "of": {}, "number": 1}'


def listed(item, count):
    return "[" + f"{item}," * (count - 1) + f"{item}]"


def of_lists(length):
    """JSON of this length that takes much time and memory to decode."""
    return listed("[" * 25 + "]" * 25, length // 51 - 1)[:-1].ljust(length - 1) + "]"


def task(train=f"[{PAIR}]", test=f"[{PAIR}]"):
    return f'{{"train": {train}, "test": {test}}}'


def pair(grid):
    return f'{{"input": {grid}, "output": [[2]]}}'


def of_cells(cells):
    """Examples of 5,000 cells each, and a test input with the rest."""
    example = f'{{"input": {listed(listed(1, 50), 50)}, "output": {listed(listed(1, 50), 50)}}}'
    return task(listed(example, cells // 5000), f"[{pair(listed(listed(1, cells % 5000), 1))}]")


def of_grids(grids):
    """Tasks of four grids of one cell each."""
    return "{" + ",".join(f'"{number}": {TASK}' for number in range(-(-grids // 4))) + "}"


def matrix(side=3, values=3, number=1):
    panel = {"Type": number, "Size": 1, "Color": 1} | {f"c{more}": 1 for more in range(values - 3)}
    rules = json.dumps([dict.fromkeys(("Type", "Size", "Color"), "Constant")])
    return f'{{"0": {{"rules": {rules}, "target": 0, "rpm": {listed(json.dumps([panel]), side * side + 7)}}}}}'


def reply(env_id, text):
    def play():
        step = session.reply(text)
        if step.status == "invalid":
            raise avr_gym.UserError(step.text)

    session = avr_gym.Session(env_id, difficulty=0, view="text")
    return play


def scene(pieces):
    return reply("Zendo-v0", f'{{"name": "test", "arguments": {{"scene": {pieces}}}}}')


def rule(text):
    return reply("Zendo-v0", f'{{"rule": {text}}}')


def write_parquet(path, text):
    """Among short rows, so that the size of its group does not give the long one away."""
    pq.write_table(pa.table({"puzzle": [text, *["{}"] * 499]}), path, compression="zstd")


def source(env_id, name, text="", size=None):
    path = Path(name)
    if path.suffix == ".parquet":
        # Arrow keeps the memory that it has once taken, which would count against the reader.
        writer = FORK.Process(target=write_parquet, args=(path, text))
        writer.start()
        writer.join()
    else:
        path.write_bytes(gzip.compress(text.encode(), 1) if path.suffix == ".gz" else text.encode())
    if size:
        with path.open("ab") as file:
            file.truncate(size)
    return partial(avr_gym.make(env_id, view="text").task.open, path)


def solutions(text):
    Path("solutions.json").write_text(text)
    return source("Arc-v0", "challenges.json", f'{{"a": {TASK}}}')


arc, iravenx = partial(source, "Arc-v0", "a.json"), partial(source, "LongMatrix-v0", "a.json")
line = partial(source, "Zendo-v0", "a.jsonl")

# Each has the limit, a size far past it, and what prepares the reading of an input of a size. Where a limit lies
# within another, the far size is about the largest that the outer one lets through.
CASES = {
    "characters of a reply": (2_000_000, 100_000_000, lambda n: reply("Arc-v0", "[" * n)),
    "characters of an action": (300_000, 2_000_000, lambda n: reply("Arc-v0", f'{{"grid": {of_lists(n - 10)}}}')),
    "characters of a bare answer": (300_000, 2_000_000, lambda n: reply("Arc-v0", of_lists(n))),
    "nesting of an action": (32, 149_000, lambda n: reply("Arc-v0", f'{{"grid": {"[" * (n - 1)}{"]" * (n - 1)}}}')),
    "rows of a grid": (100, 74_000, lambda n: reply("Arc-v0", f'{{"grid": {listed("[1]", n)}}}')),
    "rows of a bare grid": (100, 149_000, lambda n: reply("Arc-v0", "Answer:\n" + "1\n" * n)),
    "columns of a grid": (100, 149_000, lambda n: reply("Arc-v0", f'{{"grid": [{listed(1, n)}]}}')),
    "holes": (64, 49_000, lambda n: reply("Folding-v0", f'{{"holes": {listed("[1,1]", n)}}}')),
    "characters of a layer": (2000, 299_000, lambda n: reply("LogicMatrix-v0", f'{{"dots": "{"a1".ljust(n)}"}}')),
    "Zendo: conditions": (8, 6800, lambda n: rule(f'{{"and": {listed(ATOM, n)}}}')),
    "Zendo: nesting": (8, 29, lambda n: rule('{"not": ' * n + ATOM + "}" * n)),
    "Zendo: pieces": (9, 12_000, lambda n: scene(listed('"a1 small red circle"', n))),
    "Zendo: characters of a piece": (60, 299_000, lambda n: scene(f'["{"a1 small red circle".ljust(n)}"]')),
    "characters of an id": (
        10_000,
        100_000_000,
        lambda n: partial(avr_gym.score, "zendo-v0/test/0@".ljust(n, "&"), ""),
    ),
    "bytes of a line": (4_000_000, 10**10, lambda n: line(size=n)),
    "bytes of a gzipped line": (4_000_000, 40_000_000, lambda n: source("Zendo-v0", "a.jsonl.gz", "[" * n)),
    "bytes of a row of parquet": (
        4_000_000,
        100_000_000,
        lambda n: source("Zendo-v0", "a.parquet", f'{{"a": "{"a" * (n - 9)}"}}'),
    ),
    "lists in a line": (100_000, 1_300_000, lambda n: line(f'{{"a": {listed("[]", n - 2)}}}')),
    "ARC: bytes of a file": (200_000_000, 10**10, lambda n: arc(size=n)),
    "ARC: bytes of a file of one task": (2_000_000, 40_000_000, lambda n: arc(TASK.ljust(n))),
    "ARC: characters of a task": (2_000_000, 40_000_000, lambda n: arc(f'{{"a": {TASK}, "b": {of_lists(n)}}}')),
    "ARC: characters of solutions": (2_000_000, 40_000_000, lambda n: solutions(f'{{"a": {of_lists(n)}}}')),
    "ARC: characters of a name": (250, 40_000_000, lambda n: arc(f'{{"{"a" * n}": {TASK}}}')),
    "ARC: grids of a file": (1_000_000, 7_800_000, lambda n: arc(of_grids(n))),
    "ARC: grids of solutions": (1_000_000, 33_000_000, lambda n: solutions(f'{{"a": {listed("[[1]]", n - 4)}}}')),
    "ARC: examples": (20, 55_000, lambda n: arc(task(train=listed(PAIR, n)))),
    "ARC: tests": (100, 55_000, lambda n: arc(task(test=listed(PAIR, n)))),
    "ARC: rows": (100, 490_000, lambda n: arc(task(f"[{pair(listed('[1]', n))}]"))),
    "ARC: columns": (100, 990_000, lambda n: arc(task(f"[{pair(listed(listed(1, n), 1))}]"))),
    "ARC: cells": (20_000, 100_001, lambda n: arc(of_cells(n))),
    "I-RAVEN-X: bytes of a file": (200_000_000, 10**10, lambda n: iravenx(size=n)),
    "I-RAVEN-X: characters of a puzzle": (2_000_000, 40_000_000, lambda n: iravenx(f'{{"0": {of_lists(n)}}}')),
    "I-RAVEN-X: panels in a row": (20, 230, lambda n: iravenx(matrix(side=n))),
    "I-RAVEN-X: values of a panel": (36, 9000, lambda n: iravenx(matrix(values=n))),
    "I-RAVEN-X: a number": (9999, 10**4000, lambda n: iravenx(matrix(number=n))),
}


def capped(read, pipe):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    start, outcome = time.process_time(), "NOT REFUSED"
    try:
        read()
    except avr_gym.UserError as error:
        outcome = str(error)
    pipe.send((time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000, outcome))


def measure(read):
    """CPU seconds, the peak memory of the whole process in MB, and the message."""
    ours, theirs = multiprocessing.Pipe()
    process = FORK.Process(target=capped, args=(read, theirs))
    process.start()
    theirs.close()
    try:
        return ours.recv()
    except EOFError:
        return float("nan"), float("nan"), "CRASHED"
    finally:
        process.join()


def rows(wanted):
    for name, (limit, far, prepare) in CASES.items():
        if any(part in name for part in wanted):
            for distance, size in (("just past", limit + 1), ("far past", far)):
                seconds, peak, message = measure(prepare(size))
                yield name, distance, f"{seconds:.2f} s", f"{peak:.0f} MB", message[:160]


def main(wanted=("",)):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        table(("limit", "input", "CPU time", "peak memory", "message"), rows(wanted))


if __name__ == "__main__":
    main(sys.argv[1:] or [""])
