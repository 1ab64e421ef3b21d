"""Runs a function over items in this process, in local workers or on a Ray cluster, with the same results."""

import logging
import os
import signal
import socket
import sys
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlsplit

import cloudpickle
import cv2

from avr_gym.core.errors import UserError, checked_count, needs_extra
from avr_gym.runtime.hosts import is_loopback

T = TypeVar("T")
R = TypeVar("R")

_TRIES = 4
_KEEPS_DYING = f"workers died {_TRIES} times on the same piece of work; they may be out of memory"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_SECONDS = 5


def parallel_map(
    function: Callable[[T], R], items: Iterable[T], *, workers: int = 1, ray: str | None = None
) -> Generator[R, None, None]:
    """Yield `function(item)` in the order of `items`, with a bounded number of them in flight.

    `function` must be safe to run twice on an item, because the work of a worker that dies is run again. Each worker
    unpickles it once, so it may keep what it has loaded. Closing the generator stops the workers.
    """
    workers = checked_count("workers", workers)
    if workers == 1 and ray is None:
        yield from map(function, items)
        return
    try:
        work = _Work(cloudpickle.dumps(function), uuid.uuid4().hex, Path.cwd(), tuple(sys.path))
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise UserError(f"the work cannot be sent to another process: {error}") from None
    items = iter(items)
    with closing(_Processes(work, workers) if ray is None else _Cluster(work, workers, ray)) as pool:
        while True:
            for item in islice(items, pool.window - len(pool.pending)):
                pool.submit(item)
            if not pool.pending:
                return
            yield pool.take()


class _Work(NamedTuple):
    pickled: bytes
    call_id: str
    """Keeps a worker that outlives one call from using, in the next, what it loaded from files since changed."""
    folder: Path
    import_path: tuple[str, ...]


@lru_cache(maxsize=1)
def _load(work: _Work) -> Callable[[Any], Any]:
    """Relative paths and the user's own modules mean in a worker what they mean to the caller, if it has them."""
    with suppress(OSError):
        os.chdir(work.folder)
    sys.path += [folder for folder in work.import_path if folder not in sys.path]
    cv2.setNumThreads(1)
    try:
        return cloudpickle.loads(work.pickled)
    except ModuleNotFoundError as error:
        raise UserError(f"a worker on {socket.gethostname()} cannot import {error.name}; install it there") from None


def _call(work: _Work, item: Any) -> Any:
    return _load(work)(item)


class _Processes:
    """Local workers. If one dies its pool is broken, and a new pool takes over what was unfinished."""

    def __init__(self, work: _Work, workers: int) -> None:
        self._work, self._workers = work, workers
        self.window = 2 * workers
        self.pending: deque[tuple[Any, Any]] = deque()
        self._pool = self._start()

    def submit(self, item: Any) -> None:
        self.pending.append((item, self._send(item)))

    def take(self) -> Any:
        for attempt in range(_TRIES):
            if attempt:
                self.close()
                self._pool = self._start()
                self.pending = deque((item, self._send(item) if _lost(sent) else sent) for item, sent in self.pending)
            if not _lost(self.pending[0][1]):
                return self.pending.popleft()[1].result()
        raise ChildProcessError(_KEEPS_DYING)

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _start(self) -> Any:
        from loky import ProcessPoolExecutor

        return ProcessPoolExecutor(self._workers, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)

    def _send(self, item: Any) -> Any:
        with suppress(BrokenExecutor), _interrupts_held():
            return self._pool.submit(_call, self._work, item)
        return None


def _lost(future: Any) -> bool:
    """Waits for the future."""
    return future is None or isinstance(future.exception(), BrokenExecutor)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C reaches the whole process group. Workers started in here are deaf to it from their first moment."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _Cluster:
    """Ray tasks of one CPU each. Ray places them, and runs one again if its worker or its node is lost."""

    def __init__(self, work: _Work, workers: int, address: str) -> None:
        self._ray, self._connected_here = _connect(address)
        self._task = self._ray.remote(num_cpus=1, max_retries=_TRIES - 1)(_call)
        self._work = self._ray.put(work)
        self.window = workers if workers > 1 else 2 * max(int(self._ray.cluster_resources().get("CPU", 0)), 1)
        self.pending: deque[Any] = deque()

    def submit(self, item: Any) -> None:
        self.pending.append(self._task.remote(self._work, item))

    def take(self) -> Any:
        errors = self._ray.exceptions
        try:
            result = self._ray.get(self.pending[0])
        except errors.RayTaskError as error:
            raise error.cause from error
        except (errors.WorkerCrashedError, errors.NodeDiedError, errors.OutOfMemoryError) as error:
            raise ChildProcessError(_KEEPS_DYING) from error
        self.pending.popleft()
        return result

    def close(self) -> None:
        if self._connected_here:
            self._ray.shutdown()
        else:
            for task in self.pending:
                self._ray.cancel(task, force=True)


def _connect(address: str) -> tuple[Any, bool]:
    """Join a cluster that is running, or keep the caller's own connection. This never starts a cluster."""
    host = port = None
    with suppress(ValueError):
        place = urlsplit(address if "://" in address else f"//{address}")
        host, port = place.hostname, place.port
    if address != "auto" and not (host and port):
        raise UserError(f"ray must be the HOST:PORT of a running cluster, or auto, not {address!r}")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if is_loopback(host):
        # Despite its name this holds on Linux too. Without it Ray swaps loopback for the machine's outside address.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    with needs_extra("ray"):
        import ray
    if ray.is_initialized():
        return ray, False
    try:
        if host and port:
            # Ray itself would keep trying for minutes.
            socket.create_connection((host, port), _CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError) as error:
        raise UserError(f"cannot join a Ray cluster at {address}: {' '.join(str(error).split())}") from error
    return ray, True
