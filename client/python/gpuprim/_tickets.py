"""Tickets, and waiting for them in a thread or in an event loop."""

import asyncio
import bisect
import copy
import ctypes
import itertools
import math
import time
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from . import _abi
from ._abi import lib
from ._connection import Connection
from ._errors import Error

# Python runs signal handlers only between calls, so a wait is cut into slices.
_SLICE_MS = 50


class Run:
    """A stream's tickets up to the one at which it learns of a failure.

    The library remembers only so many failures, and lets a stream go on as soon as any thread has looked at one. Arrays
    live longer than that, so the outcome is kept here, where they find it through their tickets.
    """

    __slots__ = ("connection", "error", "first_failed", "raised", "stream", "succeeded")

    def __init__(self, connection: Connection, start: Any) -> None:
        self.connection = connection
        self.stream: int = start.stream
        self.succeeded: int = start.sequence  # all up to this one are known to have
        self.first_failed = math.inf
        self.error: Error | None = None
        self.raised = False

    def poll(self, sequence: int, timeout_ms: int) -> bool:
        """Whether the ticket is done. A failure is noted, and not raised."""
        if sequence <= self.succeeded:
            return True
        status = self._status(sequence, timeout_ms)
        if status == _abi.TIMEOUT:
            return False
        if not status:
            self.succeeded = max(self.succeeded, sequence)
        elif not self.error:
            error = self.connection.error(status)
            unknown = range(self.succeeded + 1, sequence)
            good = bisect.bisect_left(unknown, True, key=lambda earlier: self._status(earlier, 0) != 0)
            self.first_failed, self.succeeded, self.error = unknown.start + good, unknown.start + good - 1, error
        return True

    def _status(self, sequence: int, timeout_ms: int) -> int:
        status: int = lib.gpuprim_wait_ticket(self.connection.handle, _abi.Ticket(self.stream, sequence), timeout_ms)
        return status

    def finish(self, sequence: int) -> None:
        while not self.poll(sequence, _SLICE_MS):
            pass

    def check(self, sequence: int) -> None:
        if self.error and sequence >= self.first_failed:
            self.raised = True
            raise copy.copy(self.error)  # the kept one gets no traceback, which would keep arrays alive


class Ticket:
    """A place in a stream, which is done when all work up to it is. It can be awaited."""

    __slots__ = ("_run", "_sequence")

    def __init__(self, run: Run, sequence: int) -> None:
        self._run, self._sequence = run, sequence

    def __repr__(self) -> str:
        return f"<gpuprim.Ticket {self._run.stream}:{self._sequence}>"

    def done(self) -> bool:
        """Does not wait. Raises the failure, if the work failed or was skipped."""
        done = self._run.poll(self._sequence, 0)
        self._run.check(self._sequence)
        return done

    def wait(self, timeout: float | None = None) -> None:
        """Raises the failure, if the work failed or was skipped, and TimeoutError after `timeout` seconds."""
        if timeout is None:
            self._run.finish(self._sequence)
        else:
            deadline = time.monotonic() + timeout
            left_ms = timeout * 1000
            while not self._run.poll(self._sequence, math.ceil(min(max(left_ms, 0), _SLICE_MS))):
                if (left_ms := (deadline - time.monotonic()) * 1000) <= 0:
                    raise TimeoutError(f"the work is not done after {timeout} s")
        self._run.check(self._sequence)

    def __await__(self) -> Generator[Any, None, None]:
        if not self.done():
            yield from _until_done(self._run, self._sequence).__await__()
            self.wait()


_tags = itertools.count(1)
_awaiting: Counter[tuple[asyncio.AbstractEventLoop, int]] = Counter()


async def _until_done(run: Run, sequence: int) -> None:
    connection, loop, tag = run.connection, asyncio.get_running_loop(), next(_tags)
    descriptor, done = ctypes.c_int(), asyncio.Event()
    connection.check(lib.gpuprim_descriptor(connection.handle, ctypes.byref(descriptor)))
    connection.watched[tag] = run, loop, done
    connection.check(lib.gpuprim_watch(connection.handle, _abi.Ticket(run.stream, sequence), tag))
    reader = loop, descriptor.value
    if not _awaiting[reader]:
        loop.add_reader(descriptor.value, _reap, connection)
    _awaiting[reader] += 1
    try:
        await done.wait()
    finally:
        _awaiting[reader] -= 1
        if not _awaiting[reader]:
            del _awaiting[reader]
            loop.remove_reader(descriptor.value)


def _reap(connection: Connection) -> None:
    """Loops in several threads share the descriptor, so any may get another's tickets."""
    completions, count = (_abi.Completion * 64)(), ctypes.c_size_t()
    # It fails only once every watched ticket has been handed out.
    lib.gpuprim_reap(connection.handle, completions, len(completions), ctypes.byref(count))
    for completion in completions[: count.value]:
        run, loop, done = connection.watched.pop(completion.tag)
        run.poll(completion.ticket.sequence, 0)
        with suppress(RuntimeError):  # the task was cancelled, and its loop has closed
            loop.call_soon_threadsafe(done.set)
