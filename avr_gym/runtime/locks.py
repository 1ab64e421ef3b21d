"""One writer at a time for a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from avr_gym.core.errors import UserError

LOCK = ".lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Refuse a second writer. The system drops the lock when its process dies, so a killed job leaves none behind.

    The half-written files that such a job did leave in the folder are removed.
    """
    lock = FileLock(folder / LOCK, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise UserError(f"{folder} is being written by another process; wait for it, or name another folder") from None
    try:
        for stale in folder.glob(".*.part"):
            stale.unlink()
        yield
    finally:
        lock.release()
