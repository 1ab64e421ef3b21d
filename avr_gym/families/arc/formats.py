"""Reads the JSON files of ARC-AGI: a task a file, or many tasks in one with their solutions in another."""

import re
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.limits import MAX_TABLE_BYTES, MAX_TASK_CHARS, check_size
from avr_gym.core.randomness import Split, split_of, stable_hash
from avr_gym.core.sources import Entry, SourceFile, natural_key
from avr_gym.families.arc import drawing
from avr_gym.families.arc.answers import LONGEST_SIDE
from avr_gym.families.arc.puzzle import ArcPuzzle, Pair, content_of
from avr_gym.families.arc.scenes import Grid
from avr_gym.runtime.files import blame
from avr_gym.runtime.json_files import read_members

MOST_EXAMPLES, MOST_TESTS = 20, 100
MOST_CELLS = 20_000
"""In the examples and one test input together. It keeps the text view within the limit on an observation's text."""
MOST_GRIDS = 1_000_000
"""In a file of many tasks and its solutions together. The puzzles of a file are all held in memory."""
FROM_FILE = "file"
"""The `group` of an entry that was not generated here."""

_KIND = "a task in the format of ARC-AGI"
_ROLE = re.compile(r"challenges|solutions", re.IGNORECASE)
_BYTES_AT_ONCE = 1_000_000


def _rectangular(rows: list[list[int]]) -> list[list[int]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(f"row {number} has {len(row)} cells, and the first has {len(rows[0])}")
    return rows


_Sized = Field(min_length=1, max_length=LONGEST_SIDE, fail_fast=True)
_Rows = Annotated[
    list[Annotated[list[Annotated[int, Field(ge=0, le=9)]], _Sized]], _Sized, AfterValidator(_rectangular)
]


class _Example(BaseModel):
    model_config = ConfigDict(defer_build=True)
    input: _Rows
    output: _Rows


class _Test(BaseModel):
    model_config = ConfigDict(defer_build=True)
    input: _Rows
    output: _Rows | None = None


class _Task(BaseModel):
    model_config = ConfigDict(defer_build=True)
    train: list[_Example] = Field(min_length=1, max_length=MOST_EXAMPLES, fail_fast=True)
    test: list[_Test] = Field(min_length=1, max_length=MOST_TESTS, fail_fast=True)


_SOLUTIONS = TypeAdapter(
    Annotated[list[_Rows], Field(min_length=1, max_length=MOST_TESTS, fail_fast=True)],
    config=ConfigDict(defer_build=True),
)


def _grid(rows: list[list[int]]) -> Grid:
    return tuple(map(bytes, rows))


def _in_any_order(examples: tuple[Pair, ...]) -> bytes:
    """ARC-AGI-2 has tasks of ARC-AGI-1 with their examples in another order."""
    return content_of(tuple(sorted(examples)))


def fingerprint(puzzle: ArcPuzzle) -> int:
    return stable_hash(_in_any_order(puzzle.examples) + b"?" + content_of(((puzzle.test, puzzle.output),)))


def read_task(data: object, name: str, split: Split | None, solutions: list[Grid] | None = None) -> list[ArcPuzzle]:
    """A puzzle for each test of a task.

    Args:
        data: The task, as JSON gave it.
        name: What the task is called in its data set.
        split: If it is None, a hash of the examples decides, so that the tests of a task stay together.
        solutions: The output of each test, if they are stored apart.
    """
    if not _looks_like_task(data):
        raise UserError(f'it is not {_KIND}, which is an object with the lists "train" and "test"')
    task = _Task.model_validate(data)
    outputs = [_grid(test.output or []) for test in task.test] if solutions is None else solutions
    if len(outputs) != len(task.test):
        raise UserError(f"it has {len(task.test)} tests, but {len(outputs)} solutions")
    examples = tuple((_grid(example.input), _grid(example.output)) for example in task.train)
    split, puzzles = split or split_of(_in_any_order(examples)), []
    for number, (test, output) in enumerate(zip(task.test, outputs), 1):
        if not output:
            raise UserError(f"test {number} has no output, here or in a file of solutions, so it cannot be scored")
        if test.output and _grid(test.output) != output:
            raise UserError(f"test {number} has one output here, and another in the file of solutions")
        puzzle = ArcPuzzle(split, examples, _grid(test.input), output, name)
        panels = drawing.panels_of(puzzle)
        cells = sum(len(grid) * len(grid[0]) for panel in panels for grid in panel.grids)
        if cells > MOST_CELLS:
            raise UserError(f"its examples and test {number} have {cells:,} cells, over the limit of {MOST_CELLS:,}")
        if not drawing.layout_of(panels, drawing.FILE_PIXELS):
            raise UserError(f"its grids do not fit in one picture with cells of {drawing.SMALLEST_CELL} pixels")
        puzzles.append(puzzle)
    return puzzles


def list_file(file: SourceFile) -> list[Entry]:
    """The puzzles of a JSON file. One of solutions has none: it is read with its challenges."""
    path = file.path
    if _role(path) == "solutions":
        if _partner(path) is None:
            raise DataError(path, "holds solutions, but no file of challenges lies beside it")
        if file.source == path:
            raise DataError(path, "holds solutions; give the file of challenges, or the folder, as the source")
        return []
    members = read_members(path, "JSON")
    first = list(islice(members, 1))
    if not any(_looks_like_task(value) and name not in ("train", "test") for name, value in first):
        with blame(path):
            if path.stat().st_size > MAX_TASK_CHARS:
                limit = f"is over the limit of {MAX_TASK_CHARS:,} bytes for a single task"
                raise UserError(f"it does not hold tasks by name in the format of ARC-AGI, and {limit}")
            return _entries(read_task(dict(chain(first, members)), file.name, file.split))
    partner = _partner(path)
    if (grids := sum(map(_count_grids, filter(None, (path, partner))))) > MOST_GRIDS:
        whose = "it and its solutions hold" if partner else "it holds"
        raise DataError(path, f"{whose} {grids:,} grids, over the limit of {MOST_GRIDS:,}; split it into several files")
    solutions = _read_solutions(partner) if partner else {}
    puzzles = {}
    for name, task in chain(first, members):
        if partner and name not in solutions:
            raise DataError(f"{partner}, task {name[:40]!r}", "it has no solutions for this task")
        with blame(f"{path}, task {name[:40]!r}"):
            puzzles[name] = read_task(task, f"{file.name}:{name}", file.split, solutions.get(name))
    # As in a folder, so that a sample is the same whichever program wrote the file.
    return [entry for name in sorted(puzzles, key=natural_key) for entry in _entries(puzzles[name])]


def _looks_like_task(value: object) -> bool:
    return isinstance(value, dict) and ("train" in value or "test" in value)


def _role(path: Path) -> str:
    return next(iter(_ROLE.findall(path.name.lower())[::-1]), "")


def _partner(path: Path) -> Path | None:
    """The file of solutions for one of challenges, and the other way round."""
    if not (role := _role(path)):
        return None
    wanted = {"challenges": "solutions", "solutions": "challenges"}[role].join(path.name.lower().rsplit(role, 1))
    return next((other for other in sorted(path.parent.iterdir()) if other.name.lower() == wanted), None)


def _count_grids(path: Path) -> int:
    """Each grid ends in `]]`. To count those takes a small part of the time that reading the tasks does."""
    count, unpaired = 0, b""
    with blame(path, "JSON"), path.open("rb") as file:
        check_size(path, MAX_TABLE_BYTES)
        while part := file.read(_BYTES_AT_ONCE):
            # UTF-16 has a zero beside each of these characters.
            text = unpaired + part.translate(None, b" \t\r\n\0")
            count += text.count(b"]]")
            unpaired = b"]" if (len(text) - len(text.rstrip(b"]"))) % 2 else b""
    return count


def _read_solutions(path: Path) -> dict[str, list[Grid]]:
    solutions = {}
    for name, outputs in read_members(path, "JSON"):
        with blame(f"{path}, task {name[:40]!r}"):
            solutions[name] = [_grid(rows) for rows in _SOLUTIONS.validate_python(outputs)]
    return solutions


def _entries(puzzles: list[ArcPuzzle]) -> list[Entry]:
    return [
        Entry(f"{puzzle.task}:{number}", puzzle.split, partial(ArcPuzzle, *puzzle), FROM_FILE, fingerprint(puzzle))
        for number, puzzle in enumerate(puzzles, 1)
    ]
