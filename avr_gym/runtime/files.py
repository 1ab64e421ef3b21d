"""Finding, reading and writing files, with errors that name the file and no half-written one left behind."""

import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from pydantic import ValidationError

from avr_gym.core.errors import DataError, UserError, describe

# SyntaxError is what an XML parser raises.
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    MemoryError,
    RuntimeError,
    SyntaxError,
    BadZipFile,
    zlib.error,
)
_LONGEST_CAUSE = 600
_TRAINING_RECORD = re.compile(rb'\{\s*"format": \d+,')


class blame:
    """Reports whatever goes wrong in the block as a fault of this file or line, which was to be read as `kind`.

    It is entered for each row of a table, where `contextmanager` would be slow.
    """

    def __init__(self, where: object, kind: str = "") -> None:
        self._where, self._kind = where, kind

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, _UNREADABLE) and not isinstance(error, DataError):
            cause = describe(error) if isinstance(error, ValidationError) else " ".join(str(error).split())
            if isinstance(error, MemoryError):
                cause = "it takes more memory than there is"
            elif len(cause) > _LONGEST_CAUSE:
                # It quotes the file, and what is wrong may stand before or after that.
                cause = f"{cause[: _LONGEST_CAUSE // 2]} ... {cause[-_LONGEST_CAUSE // 2 :]}"
            if self._kind and not isinstance(error, UserError):
                cause = f"cannot be read as {self._kind}: {cause}"
            raise DataError(self._where, cause) from None


def walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, but into linked folders, and stopped by a folder that cannot be read.

    It passes over hidden files, and over the runs, training folders and traces that were written below `top`.
    """

    def refuse(error: OSError) -> None:
        raise DataError(error.filename, error.strerror or "cannot be read")

    seen = set()
    for folder, folders, files in os.walk(top, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        path, real = Path(folder), os.path.realpath(folder)
        if real in seen or (path != top and _holds_results(path, files)):
            folders.clear()
        else:
            seen.add(real)
            shown = (name for name in files if not name.startswith("."))
            yield path, folders, [name for name in shown if not (name.endswith(".parquet") and _is_traces(path / name))]


def _holds_results(folder: Path, files: list[str]) -> bool:
    """Whether this is the folder of a run, of a training or of a trained model."""
    if "avr_gym.json" in files or ("run.json" in files and "episodes.jsonl" in files):
        return True
    if "training.json" in files:
        # A data set may have a file of this name too.
        with blame(folder / "training.json"), (folder / "training.json").open("rb") as file:
            return _TRAINING_RECORD.match(file.read(100)) is not None
    return False


def _is_traces(file: Path) -> bool:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        schema = pq.read_schema(file)
        return b"avr_gym" in (schema.metadata or {}) and "messages" in schema.names
    except (pa.ArrowException, *_UNREADABLE):
        return False  # Its reader will say what is wrong with it.


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a scratch path to write to, which takes the place of `path` only if the block ends normally.

    The scratch files that killed processes left in the same folder are removed.
    """
    _remove_abandoned(path)
    scratch = path.with_name(f".{path.name}.avr-gym.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(scratch)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        # On a read-only disk even this fails, and would hide the error above.
        with suppress(OSError):
            scratch.unlink()


def _remove_abandoned(path: Path) -> None:
    ours = re.compile(rf"\.(?:.+\.avr-gym|{re.escape(path.name)})\.([0-9]{{1,9}})\.part")
    for scratch in path.parent.glob(".*.part"):
        if (found := ours.fullmatch(scratch.name)) and not _may_be_writing(int(found[1])):
            with suppress(OSError):
                scratch.unlink()


def _may_be_writing(process: int) -> bool:
    if os.name == "nt":
        # There `os.kill` would stop the process, and a file that is open cannot be removed anyway.
        return process == os.getpid()
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
