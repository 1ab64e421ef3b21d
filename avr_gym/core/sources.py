"""Lists the puzzles of a data set, and reads our own exports for any task: JSON Lines, plain or gzipped, and parquet.

A line, or a cell of the parquet column `puzzle`, is one `puzzle.to_dict()` with its split and its id.
"""

from __future__ import annotations

import gzip
import json
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic_core import from_json

from avr_gym.core.errors import DataError, UserError
from avr_gym.core.ids import bare_id, check_id
from avr_gym.core.limits import MAX_PUZZLE_BYTES, MAX_PUZZLE_LISTS
from avr_gym.core.randomness import Split, stable_hash
from avr_gym.core.splits import read_split, split_of_id, split_of_path
from avr_gym.runtime.files import blame, walk

if TYPE_CHECKING:
    from avr_gym.core.task import Task

MANIFEST, MIXTURE_MANIFEST = "export.json", "mixture.json"
_NOT_CONTENT = ("id", "puzzle_id", "split")
_BOM = b"\xef\xbb\xbf"
_DIGITS = re.compile(r"\d+")


class Entry(NamedTuple):
    """One puzzle of a data set, not yet loaded."""

    name: str
    """Unique in the data set: the relative path, with the line or row if the file holds several."""
    split: Split
    load: Callable[[], Any]
    """Can be pickled."""
    group: Any = None
    """What the task knows of the puzzle without loading it, for `Task.admits` and `Task.for_source`."""
    fingerprint: int | None = None
    """Equal for entries that hold the same puzzle, and for no others. Of such copies only one is played."""
    generated_id: str = ""
    """The id that the puzzle was generated from, if the file tells. An export of the data set carries it along."""


class SourceFile(NamedTuple):
    """One file of a data set."""

    source: Path
    root: Path
    """The source if that is a folder, and else the folder that it is in."""
    name: str
    """The path from `root`, with `/`."""

    @property
    def path(self) -> Path:
        return self.root / self.name

    @property
    def split(self) -> Split | None:
        """The split that the name of the file, or else of a folder, gives to its puzzles."""
        return split_of_path(self.source, self.name)


class Header(NamedTuple):
    """What listing needs to know of one line of an export. `group` and `fingerprint` are those of its `Entry`."""

    id: str
    split: Split | None
    """The one that the line itself states."""
    fingerprint: int
    group: Any = None


def natural_key(name: str) -> str:
    """Sorts puzzle_2 before puzzle_10, and a folder's files together."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name).replace("/", "\0")


def files_in(source: Path) -> list[SourceFile]:
    """The files of a source in natural order, without hidden ones and the manifests of exports."""
    if not source.is_dir():
        return [SourceFile(source, source.parent, source.name)]
    names = []
    for folder, _, files in walk(source):
        prefix = "".join(f"{part}/" for part in folder.relative_to(source).parts)
        names += [prefix + name for name in files if name != MANIFEST]
    return [SourceFile(source, source, name) for name in sorted(names, key=natural_key)]


def fingerprint(described: Mapping[str, Any]) -> int:
    """The fingerprint that an exported line has by default. Give it to the entries of another format, too.

    Args:
        described: `puzzle.to_dict()`. Its id, its split and the way that its JSON was written make no difference.
    """
    return stable_hash(_canonical({key: value for key, value in described.items() if key not in _NOT_CONTENT}))


def fingerprints(hints: Sequence[Hashable], exact: Callable[[int], int]) -> list[int | None]:
    """Values for `Entry.fingerprint` that read only the puzzles that may have a copy.

    Args:
        hints: For each puzzle, something cheap that its copies share. Other puzzles may share it by chance.
        exact: The hash of the content of the puzzle at an index.
    """
    counts = Counter(hints)
    return [exact(index) if counts[hint] > 1 else None for index, hint in enumerate(hints)]


def read_header(line: bytes) -> Header:
    """The header of any task's line."""
    data = _as_object(line)
    split = None if data.get("split") is None else read_split(data["split"])
    return Header(_id_in(data), split, fingerprint(data))


def parse_generated_id(task_name: str, puzzle_id: str) -> tuple[Split, int, str] | None:
    """The split, the index and the controls in the id of a generated puzzle. None for any other text."""
    check_id(puzzle_id)
    parts = re.fullmatch(rf"{re.escape(task_name)}/(train|val|test)/([0-9]{{1,30}})(?:\?(.*))?", puzzle_id)
    return parts and (read_split(parts[1]), int(parts[2]), parts[3] or "")


def generate_again(task: Task, data: Mapping[str, Any], split: Split | None, unchecked: Collection[str] = ()) -> Any:
    """The puzzle of an exported line, made from its id and checked against the rest of the line.

    Args:
        task: The task that generated it.
        data: The line.
        split: The split that the data set gives it, if any.
        unchecked: Keys whose values depend on the task's settings, so that they may differ.
    """
    puzzle_id = _id_in(data)
    parts = parse_generated_id(task.name, puzzle_id)
    if parts is None:
        raise UserError(f"it has no id like {task.name}/test/0, and only generated puzzles of that task can be read")
    if split not in (None, parts[0]):
        raise UserError(f"it is stored as a {split} puzzle, but was generated as a {parts[0]} puzzle")
    puzzle = _generator(task, parts[0], parts[2])(puzzle_id)
    for key, value in puzzle.to_dict().items():
        if key not in (*_NOT_CONTENT, *unchecked) and _canonical(value) != _canonical(data.get(key)):
            raise UserError(f"its {key!r} is not that of {puzzle_id}; it was edited, or made with other settings")
    return puzzle


def list_export(task: Task, file: SourceFile) -> list[Entry]:
    """The puzzles in one file of an export. A file with another ending has none."""
    name = file.name.lower()
    if not name.endswith((".jsonl", ".jsonl.gz", ".parquet")):
        return []
    is_parquet, path, of_file = name.endswith(".parquet"), file.path, file.split
    entries = []
    for number, line, offset in _rows(path) if is_parquet else read_lines(path):
        where, entry_name = f"{path}, {'row' if is_parquet else 'line'} {number}", f"{file.name}:{number}"
        with blame(where, f"a puzzle of {task.name}"):
            header = task.read_header(line)
            generated_id = header.id if parse_generated_id(task.name, header.id) else ""
        split = header.split or of_file or split_of_id(header.id)
        # Where a reader cannot seek, the line is kept in memory, compressed.
        stored = zlib.compress(line, 1) if offset is None else (path, offset, len(line))
        load = partial(_load, task, where, entry_name, split, stored)
        entries.append(Entry(entry_name, split or load().split, load, header.group, header.fingerprint, generated_id))
    return entries


def read_lines(path: Path) -> Iterator[tuple[int, bytes, int | None]]:
    """Each line that is not blank, with its number from 1 and, unless the file is gzipped, its offset."""
    zipped = path.suffix.lower() == ".gz"
    with blame(path, "JSON Lines"), gzip.open(path) if zipped else path.open("rb") as file:
        end = 0
        for number, raw in enumerate(iter(partial(file.readline, MAX_PUZZLE_BYTES + 1), b""), 1):
            if len(raw) > MAX_PUZZLE_BYTES:
                raise DataError(path, f"line {number} is over the limit of {MAX_PUZZLE_BYTES:,} bytes")
            end += len(raw)
            line = raw.removeprefix(_BOM)
            if line.strip():
                yield number, line, None if zipped else end - len(line)


def _rows(path: Path) -> Iterator[tuple[int, bytes, None]]:
    import pyarrow.parquet as pq  # It is slow to import.

    with blame(path, "a parquet export"), pq.ParquetFile(path) as file:
        if "puzzle" not in file.schema_arrow.names:
            raise UserError("it has no column `puzzle`, so it is no export in the format parquet")
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if any(group.total_byte_size > MAX_PUZZLE_BYTES * max(group.num_rows, 1) for group in groups):
            raise UserError(f"a row is over the limit of {MAX_PUZZLE_BYTES:,} bytes")
        # Few rows at a time, since equal cells are stored once and may each be near the limit.
        batches = file.iter_batches(32, columns=["puzzle"], use_threads=False)
        for number, cell in enumerate((cell for batch in batches for cell in batch.column(0).to_pylist()), 1):
            line = str(cell)[: MAX_PUZZLE_BYTES + 1].encode()
            if len(line) > MAX_PUZZLE_BYTES:
                raise UserError(f"row {number} is over the limit of {MAX_PUZZLE_BYTES:,} bytes")
            yield number, line, None


def _load(task: Task, where: str, name: str, split: Split | None, stored: bytes | tuple[Path, int, int]) -> Any:
    with blame(where, f"a puzzle of {task.name}"):
        if isinstance(stored, bytes):
            line = zlib.decompress(stored)
        else:
            path, offset, length = stored
            with path.open("rb") as file:
                file.seek(offset)
                line = file.read(length)
        data = _as_object(line)
        if data.get("id") in (None, ""):
            data["id"] = name
        try:
            return task.from_dict(data, split)
        except (TypeError, AttributeError) as error:
            raise UserError(f"it has a value of the wrong type: {error}") from error


def _as_object(line: bytes) -> dict[str, Any]:
    if len(line) > MAX_PUZZLE_LISTS and line.count(b"[") + line.count(b"{") > MAX_PUZZLE_LISTS:
        raise UserError(f"it is over the limit of {MAX_PUZZLE_LISTS:,} lists and objects")
    data = from_json(line.decode())  # Decoded first, so that the error names the encoding.
    if not isinstance(data, dict):
        raise UserError("it is not a JSON object")
    return data


def _id_in(data: Mapping[str, Any]) -> str:
    return bare_id(str(data.get("puzzle_id") or data.get("id") or ""))


def _canonical(value: Any) -> str:
    """JSON with sorted keys, in which 1 and 1.0 are written alike."""
    return json.dumps(json.loads(json.dumps(value), parse_float=_number), sort_keys=True)


def _number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


@lru_cache(maxsize=64)
def _generator(task: Task, split: Split, query: str) -> Callable[[str], Any]:
    return task.generator(split, task.controls_type.from_query(query))
