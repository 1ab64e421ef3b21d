"""One writer at a time for a folder or a file."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from avr_gym.core.errors import UserError

LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse a second writer. The system drops the lock when its process dies, so a killed job leaves none behind.

    The half-written files that such a job did leave in the folder are removed.
    """
    with _held(folder / LOCK, f"{folder} is being written by another process; wait for it, or name another folder"):
        for stale in folder.glob(".*.part"):
            stale.unlink()
        yield


@contextmanager
def reserved(out: Path, lock_file: Path) -> Iterator[None]:
    """Refuse a second writer of something that is written only once, and leave no lock file behind.

    Args:
        out: The file or folder. The caller checks inside the block that it has not been written yet.
        lock_file: Where the lock is kept meanwhile.
    """
    with _held(lock_file, f"{out} is being written by another process; name another place"):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows deletes the lock file itself, on release.
                lock_file.unlink()


@contextmanager
def _held(lock_file: Path, refusal: str) -> Iterator[None]:
    lock = FileLock(lock_file, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(refusal) from None
    try:
        yield
    finally:
        lock.release()
