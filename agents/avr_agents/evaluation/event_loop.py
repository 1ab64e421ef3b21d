"""Runs async work for a caller that is not async."""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_SECONDS_TO_CLOSE = 2
_HEAD_START = 30
"""Turns of the loop."""


class BackgroundLoop:
    """An event loop on a thread of its own, so the caller may be inside another loop, as in Jupyter.

    `aclose` releases what the work has opened on this loop.
    """

    def __init__(self, aclose: Callable[[], Awaitable[None]] | None = None) -> None:
        self._aclose = aclose
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    def submit(self, work: Awaitable[R]) -> Future[R]:
        if self._running is None:
            loop = asyncio.new_event_loop()
            self._running = loop, threading.Thread(target=loop.run_forever, name="avr-gym loop", daemon=True)
            self._running[1].start()
        result: Future[R] = Future()
        asyncio.run_coroutine_threadsafe(_settle(work, result), self._running[0])
        return result

    def map(self, work: Callable[[T], Awaitable[R]], items: Iterable[T], at_once: int) -> Generator[R, None, None]:
        """Results as they come. An item is taken only when there is room to start it."""
        items, running, gate = iter(items), 0, asyncio.Lock()

        async def in_turn(item: T) -> R:
            # The loop serves its tasks evenly. Let in together, they would all send their requests when the last is
            # ready, and come back as one crowd each time. Later ones start at once, and so keep these distances.
            async with gate:
                for _ in range(_HEAD_START):
                    await asyncio.sleep(0)
            return await work(item)

        finished: queue.SimpleQueue[Future[R]] = queue.SimpleQueue()
        start: Callable[[T], Awaitable[R]] = in_turn
        while True:
            for item in islice(items, at_once - running):
                self.submit(start(item)).add_done_callback(finished.put)
                running += 1
            if not running:
                return
            running, start = running - 1, work
            yield finished.get().result()

    def close(self) -> None:
        """Abandon the work in flight. Work that will not stop is left to a daemon thread."""
        if self._running is not None:
            loop, thread = self._running
            with suppress(TimeoutError):
                self.submit(self._wind_down()).result(_SECONDS_TO_CLOSE)
            loop.call_soon_threadsafe(loop.stop)
            thread.join(_SECONDS_TO_CLOSE / 4)
            if not thread.is_alive():
                loop.close()
            self._running = None

    async def _wind_down(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        if self._aclose is not None:
            await self._aclose()
        await asyncio.get_running_loop().shutdown_asyncgens()


async def _settle(work: Awaitable[R], result: Future[R]) -> None:
    """Also hands over a SystemExit or KeyboardInterrupt, which would else end the loop under its caller."""
    try:
        result.set_result(await work)
    except BaseException as error:
        result.set_exception(error)


def in_thread(function: Callable[[Any], R], argument: Any) -> Awaitable[R]:
    """Python joins a pool's threads at exit, so with `asyncio.to_thread` one blocked call would hold up Ctrl-C."""
    result: Future[R] = Future()
    result.set_running_or_notify_cancel()

    def call() -> None:
        try:
            result.set_result(function(argument))
        except StopIteration as error:
            # An asyncio future cannot hold this one, and would never finish.
            result.set_exception(RuntimeError(f"{function} raised {error!r}"))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return asyncio.wrap_future(result)
