"""JSON Lines files that are only ever appended to, so that a kill can damage nothing but the last line."""

import json
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

from avr_gym import DataError


def read_lines(path: Path, keys: frozenset[str] = frozenset()) -> Iterator[Any]:
    """The lines of a journal, which each must have `keys`. A torn last line is left out; a missing file has none."""
    return (line for line, _ in _scan(path, keys))


def read_rows(path: Path, rows: set[int]) -> Iterator[Any]:
    """Those at these places among the lines that `read_lines` gave. The others are not parsed."""
    with path.open("rb", buffering=1 << 20) as file:
        texts = islice((text for text in file if not text.isspace()), max(rows) + 1)
        yield from (json.loads(text) for row, text in enumerate(texts) if row in rows)


def _scan(path: Path, keys: frozenset[str]) -> Iterator[tuple[dict[str, Any], int]]:
    """Each line, with the offset of its end."""
    if not path.exists():
        return
    end = torn = 0
    with path.open("rb") as file:
        for number, text in enumerate(file, 1):
            end += len(text)
            if text.isspace():
                continue
            if torn:
                raise DataError(path, f"line {torn:,} is not JSON; delete that line, and it is made again")
            try:
                line = json.loads(text)
            except (ValueError, RecursionError):
                torn = number
                continue
            if not isinstance(line, dict) or not keys <= line.keys():
                raise DataError(path, f"line {number:,} is not one of ours, which have {', '.join(sorted(keys))}")
            yield line, end


class Journal:
    """Appends whole lines. The caller holds the folder's lock, and reads `recover` to its end before it appends."""

    def __init__(self, path: Path, keys: frozenset[str] = frozenset()) -> None:
        self.path, self._keys = path, keys
        self._end = 0
        self._descriptor: int | None = None

    def recover(self) -> Iterator[Any]:
        """The lines that are there. What follows the last good one is cut off by the first `append`."""
        for line, self._end in _scan(self.path, self._keys):  # noqa: B020
            yield line

    def append(self, line: Mapping[str, Any]) -> None:
        data = json.dumps(line, separators=(",", ":")).encode() + b"\n"
        try:
            if self._descriptor is None:
                self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT | getattr(os, "O_BINARY", 0), 0o666)
                os.ftruncate(self._descriptor, self._end)
                os.lseek(self._descriptor, max(self._end - 1, 0), os.SEEK_SET)
                if os.read(self._descriptor, 1) not in (b"", b"\n"):
                    data = b"\n" + data
            written = 0
            while written < len(data):
                written += os.write(self._descriptor, data[written:])
            self._end += written
        except BaseException as error:
            if self._descriptor is not None:
                os.ftruncate(self._descriptor, self._end)
                self.close()
            if isinstance(error, OSError):
                raise OSError(error.errno, error.strerror, str(self.path)) from None
            raise

    def close(self) -> None:
        if self._descriptor is not None:
            descriptor, self._descriptor = self._descriptor, None
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
