"""Rows of delimited tables and of JSON Lines, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from avr_gym.core.errors import DataError
from avr_gym.core.limits import MAX_PUZZLE_BYTES, MAX_TABLE_BYTES, check_size
from avr_gym.families.odd_one_out.formats.records import column_name
from avr_gym.runtime.files import blame

Row = dict[str, Any]

_DELIMITERS = ",;\t|"
_LINES_BEFORE_HEADER = 20


def read_rows(path: Path, keys: tuple[str, ...]) -> Iterator[tuple[str, Row]]:
    """Each row that is not empty, with its place. The header is the first line that names one of `keys`."""
    with blame(path):
        check_size(path, MAX_TABLE_BYTES)
        try:
            with path.open(encoding="utf-8-sig", newline="") as file:
                yield from _objects(path, file) if path.suffix.lower() == ".jsonl" else _cells(path, file, keys)
        except UnicodeDecodeError:
            raise DataError(path, "is not UTF-8 text; save it as UTF-8") from None


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_PUZZLE_BYTES + 1):
        if len(line) > MAX_PUZZLE_BYTES:
            raise DataError(path, f"has a line over the limit of {MAX_PUZZLE_BYTES:,} characters")
        yield line


def _objects(path: Path, file: TextIO) -> Iterator[tuple[str, Row]]:
    for number, line in enumerate(_lines(path, file), 1):
        if line.strip():
            where = f"{path}, line {number}"
            try:
                row = json.loads(line)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise DataError(where, "is not a JSON object on one line")
            yield where, {column_name(key): value for key, value in row.items()}


def _cells(path: Path, file: TextIO, keys: tuple[str, ...]) -> Iterator[tuple[str, Row]]:
    lines = _lines(path, file)
    header_line, delimiter, header = _find_header(path, lines, keys)
    # Strict, or a quotation mark left open would swallow the rows after it. That forbids spaces after a closing one.
    tidied = (re.sub(rf'" +(?=[{delimiter}\r\n]|$)', '"', line) for line in lines)
    # The limit is one for the whole process, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_PUZZLE_BYTES))
    reader = csv.reader(tidied, delimiter=delimiter, skipinitialspace=True, strict=True)
    where = f"{path}, line {header_line + 1}"
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells[len(header) :]):
                raise DataError(where, f"has more cells than the header; put a value with {delimiter!r} in quotes")
            if any(cells):
                yield where, dict(zip(header, cells + [""] * len(header)))
            where = f"{path}, line {header_line + reader.line_num + 1}"
    except csv.Error as error:
        raise DataError(where, f"{error}; is a quotation mark left open?") from None


def _find_header(path: Path, lines: Iterator[str], keys: tuple[str, ...]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _LINES_BEFORE_HEADER), 1):
        for delimiter in _DELIMITERS:
            header = [column_name(cell.strip().strip('"')) for cell in line.split(delimiter)]
            if len(header) > 1 and not set(keys).isdisjoint(header):
                named = [name for name in header if name]
                if len(set(named)) < len(named):
                    raise DataError(f"{path}, line {number}", "two columns have the same name")
                return number, delimiter, header[: header.index(named[-1]) + 1]
    raise DataError(path, f"has no header with the column {' or '.join(keys)}")
