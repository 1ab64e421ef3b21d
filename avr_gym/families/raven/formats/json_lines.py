"""Our JSON Lines, plain or gzipped: one `puzzle.to_dict()` a line."""

import gzip
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, with_config
from pydantic_core import to_json
from typing_extensions import TypedDict

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.fields import Arguments, Whole
from avr_gym.core.limits import MAX_PUZZLE_BYTES
from avr_gym.core.randomness import Split, stable_hash
from avr_gym.core.splits import read_split, split_of_id
from avr_gym.core.task import Entry
from avr_gym.families.raven import verdict
from avr_gym.families.raven.answers import LayoutName, PanelAnswer
from avr_gym.families.raven.controls import Attribute, RuleName
from avr_gym.families.raven.generator import split_of_context
from avr_gym.families.raven.puzzle import Label, RavenPuzzle, check_answer, checked_readings, labels_of
from avr_gym.runtime.files import blame

_KIND = "a Raven puzzle"
_BOM = b"\xef\xbb\xbf"
_SPLIT_IN_ID = re.compile(r"_(train|val|test)$")


class _Label(Arguments):
    component: Whole = Field(ge=0, le=1)
    attribute: Attribute
    rule: RuleName


@with_config(ConfigDict(extra="allow"))
class _UncheckedObject(TypedDict, total=False):
    position: float | None
    shape: Any
    size: float | None
    color: float | None
    angle: float | None


@with_config(ConfigDict(extra="allow"))
class _UncheckedPanel(TypedDict, total=False):
    """Keys come out in one order and numbers in one form, so a copy is known however its JSON was written."""

    config_type: Any
    objects: list[_UncheckedObject]


class _Header(Arguments):
    """What listing needs of a line."""

    id: str | int = ""
    split: Annotated[Split, BeforeValidator(read_split)] | None = None
    layout: LayoutName | None = None
    context: list[_UncheckedPanel]

    def stated_split(self, of_file: Split | None) -> Split | None:
        """None if only the content can tell. A generated puzzle's id gives what its content would, and sooner."""
        official = _SPLIT_IN_ID.search(str(self.id))
        return self.split or (read_split(official[1]) if official else of_file or split_of_id(self.id))


class _Line(_Header):
    context: list[PanelAnswer]  # type: ignore[assignment]
    answer: PanelAnswer | None = None
    choices: list[PanelAnswer] = Field([])
    target: Whole | None = None
    rules: list[_Label] = Field([])
    packed: bool = False


def list_lines(path: Path, name: str, split: Split | None) -> list[Entry]:
    zipped = path.suffix.lower() == ".gz"
    return [
        _entry(f"{path}, line {number}", f"{name}:{number}", split, line, None if zipped else (path, offset, len(line)))
        for number, offset, line in _lines(path, zipped)
    ]


def list_rows(path: Path, name: str, split: Split | None) -> list[Entry]:
    """A parquet export holds the same lines in its column `puzzle`."""
    import pyarrow.parquet as pq

    entries: list[Entry] = []
    with blame(path, "a parquet export of Raven puzzles"), pq.ParquetFile(path) as file:
        if "puzzle" not in file.schema_arrow.names:
            raise UserError("it has no column `puzzle`, so it is no parquet export of Raven puzzles")
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if any(group.total_byte_size > MAX_PUZZLE_BYTES * max(group.num_rows, 1) for group in groups):
            raise UserError(f"a row is over the limit of {MAX_PUZZLE_BYTES:,} bytes")
        for batch in file.iter_batches(256, columns=["puzzle"]):
            for number, line in enumerate(batch.column(0).to_pylist(), len(entries) + 1):
                entries.append(_entry(f"{path}, row {number}", f"{name}:{number}", split, str(line).encode(), None))
    return entries


def _entry(where: str, name: str, of_file: Split | None, line: bytes, place: tuple[Path, int, int] | None) -> Entry:
    """A line with no place to seek to, as in a gzip stream, is kept in memory, compressed."""
    with blame(where, _KIND):
        header = _Header.model_validate_json(line)
    split = header.stated_split(of_file)
    load = partial(_load, where, name, split, place or zlib.compress(line, 1))
    return Entry(name, split or load().split, load, header.layout or "", stable_hash(to_json(header.context)))


def _lines(path: Path, zipped: bool) -> Iterator[tuple[int, int, bytes]]:
    with blame(path, "JSON Lines"), gzip.open(path) if zipped else path.open("rb") as file:
        end = 0
        for number, raw in enumerate(iter(partial(file.readline, MAX_PUZZLE_BYTES + 1), b""), 1):
            if len(raw) > MAX_PUZZLE_BYTES:
                raise DataError(path, f"line {number} is over the limit of {MAX_PUZZLE_BYTES:,} bytes")
            end += len(raw)
            line = raw.removeprefix(_BOM)
            if line.strip():
                yield number, end - len(line), line


def _load(where: str, name: str, split: Split | None, stored: bytes | tuple[Path, int, int]) -> RavenPuzzle:
    with blame(where, _KIND):
        if isinstance(stored, bytes):
            text = zlib.decompress(stored)
        else:
            with stored[0].open("rb") as file:
                file.seek(stored[1])
                text = file.read(stored[2])
        return _puzzle(_Line.model_validate_json(text), name, split)


def _puzzle(line: _Line, name: str, split: Split | None) -> RavenPuzzle:
    context = tuple(given.panel for given in line.context)
    readings = checked_readings(context, line.packed)
    if line.layout not in (None, context[0].layout):
        raise UserError(f"its layout is {line.layout}, but its panels' is {context[0].layout}")
    choices = tuple(given.panel for given in line.choices)
    if choices and line.target not in range(len(choices)):
        raise UserError(f"with {len(choices)} choices, target must be from 0 to {len(choices) - 1}")
    target = line.target if choices and line.target is not None else -1
    if line.answer:
        answer = line.answer.panel
    else:
        answer = choices[target] if choices else verdict.complete(readings, context[0].layout, context[-1])
    rules = tuple(Label(label.component, label.attribute, label.rule) for label in line.rules) or labels_of(readings)
    split = split or split_of_context(context, readings)
    puzzle = RavenPuzzle(
        str(line.id) or name, split, context, answer, rules, (choices, target), line.packed, None, readings
    )
    check_answer(puzzle)
    return puzzle
