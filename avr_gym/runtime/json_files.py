"""Reads a large JSON file one value at a time, since a whole one takes ten times its size in memory.

The standard library decodes each value. ijson streams too, but has no limit on a value's size or depth: 100 kB of
opening brackets take it more than 1 GB.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from avr_gym.core.errors import UserError
from avr_gym.core.limits import MAX_NAME_CHARS, MAX_TABLE_BYTES, MAX_TASK_CHARS, check_size
from avr_gym.runtime.files import blame

_READ_AHEAD = MAX_TASK_CHARS + 400_000
_SPACE = re.compile(r"[ \t\r\n]*+")


def read_members(path: Path, kind: str) -> Iterator[tuple[str, Any]]:
    """Each key of the object that a file holds, with its value. A file that holds a list has none.

    Args:
        path: The file, in any encoding that `json.loads` reads.
        kind: What messages call it.
    """
    with blame(path, kind):
        check_size(path, MAX_TABLE_BYTES)
        with path.open("rb") as start:
            encoding = json.detect_encoding(start.read(4))
        with path.open(encoding=encoding) as file:
            yield from _members(_Window(file, path.stat().st_size))


class _Window:
    """The part of a file that is being read. It is long enough for any value within the limit, and little longer."""

    def __init__(self, file: TextIO, file_bytes: int) -> None:
        # `read` takes the memory for all that it is asked for, which is slow in a folder of many small files.
        self._length = min(_READ_AHEAD, file_bytes + 1)
        self._file, self._text, self._at, self._lines_before, self._has_all = file, "", 0, 0, False

    def take(self, mark: str) -> bool:
        """Step over a mark if it comes next."""
        found = self.peek() == mark
        self._at += found
        return found

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end of the file."""
        while True:
            if not self._has_all and len(self._text) - self._at <= MAX_TASK_CHARS:
                self._move_on()
            if self._text[self._at : self._at + 1] not in (" ", "\t", "\r", "\n"):
                return self._text[self._at : self._at + 1]
            self._at = _SPACE.match(self._text, self._at).end()  # type: ignore[union-attr]

    def value(self) -> Any:
        self.peek()
        try:
            value, end = _decode(self._text, self._at)
        except json.JSONDecodeError as error:
            # A value that runs out of the window looks malformed there.
            self._check_length(len(self._text) if error.msg.startswith("Unterminated") else error.pos)
            raise self.fault(error.msg.removesuffix(" at"), error.pos) from None
        self._check_length(end)
        self._at = end
        return value

    def fault(self, problem: str, at: int | None = None) -> ValueError:
        line = self._lines_before + self._text.count("\n", 0, self._at if at is None else at) + 1
        return ValueError(f"{problem} in line {line}")

    def _check_length(self, end: int) -> None:
        if end - self._at > MAX_TASK_CHARS:
            raise self.fault(f"the limit of {MAX_TASK_CHARS:,} characters is passed by the value that starts")

    def _move_on(self) -> None:
        self._lines_before += self._text.count("\n", 0, self._at)
        rest = self._text[self._at :]
        self._text, self._at = rest + self._file.read(self._length - len(rest)), 0
        self._has_all = len(self._text) < self._length


def _members(window: _Window) -> Iterator[tuple[str, Any]]:
    if window.peek() == "[":
        return  # It is JSON of another kind, and the caller knows best what to say to that.
    if not window.take("{"):
        raise window.fault("Expecting '{'")
    keys: set[str] = set()
    while not window.take("}"):
        if keys and not window.take(","):
            raise window.fault("Expecting ',' or '}'")
        if window.peek() != '"':
            raise window.fault("Expecting a key in double quotes")
        key = window.value()
        if len(key) > MAX_NAME_CHARS or not key.isprintable():
            raise window.fault(f"Expecting a key of at most {MAX_NAME_CHARS} printable characters")
        if key in keys:
            raise _repeated(key)
        if not window.take(":"):
            raise window.fault("Expecting ':'")
        keys.add(key)
        yield key, window.value()
    if window.peek():
        raise window.fault("More follows the file's one object")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise _repeated(Counter(key for key, _ in pairs).most_common(1)[0][0])
    return found


def _repeated(key: str) -> UserError:
    return UserError(f"the key {key[:40]!r} occurs twice in one object")


_decode = json.JSONDecoder(object_pairs_hook=_without_repeats).raw_decode
