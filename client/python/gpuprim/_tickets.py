"""Tickets, and waiting for them in a thread or in an event loop."""

import copy
import itertools
import math
from collections import Counter
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import _core
from ._core import Connection
from ._errors import Error

if TYPE_CHECKING:
    import asyncio

_FOREVER = -1


class Ticket:
    """A place in a stream, which is done when all work up to it is. It can be awaited."""

    __slots__ = ("_connection", "_error", "_place")

    def __init__(self, connection: Connection, place: tuple[int, int]) -> None:
        self._connection, self._place = connection, place
        self._error: Error | None = None  # the library remembers the words of only so many failures

    def __repr__(self) -> str:
        return f"<gpuprim.Ticket {self._place[0]}:{self._place[1]}>"

    def _wait(self, timeout_ms: int) -> bool:
        if self._error:
            raise copy.copy(self._error)
        try:
            return _core.wait_ticket(self._connection, self._place, timeout_ms)
        except Error as error:
            self._error = copy.copy(error)  # with no traceback, which would keep arrays alive
            raise

    def done(self) -> bool:
        """Does not wait. Raises the failure, if the work failed or was skipped."""
        return self._wait(0)

    def wait(self, timeout: float | None = None) -> None:
        """Raises the failure, if the work failed or was skipped, and TimeoutError after `timeout` seconds."""
        if not self._wait(_FOREVER if timeout is None else math.ceil(min(max(timeout, 0) * 1000, 2**40))):
            raise TimeoutError(f"the work is not done after {timeout} s")

    def __await__(self) -> Generator[Any, None, None]:
        if not self.done():
            yield from _until_done(self._connection, self._place).__await__()
            self.wait()


_tags = itertools.count(1)
_watched: "dict[int, tuple[asyncio.AbstractEventLoop, asyncio.Event]]" = {}
_awaiting: "Counter[tuple[asyncio.AbstractEventLoop, int]]" = Counter()


async def _until_done(connection: Connection, place: tuple[int, int]) -> None:
    import asyncio  # it takes longer to import than all of this package

    loop, done, tag = asyncio.get_running_loop(), asyncio.Event(), next(_tags)
    _watched[tag] = loop, done
    try:
        descriptor = _core.watch(connection, place, tag)
        reader = loop, descriptor
        if not _awaiting[reader]:
            loop.add_reader(descriptor, _reap, connection)
        _awaiting[reader] += 1
        try:
            await done.wait()
        finally:
            _awaiting[reader] -= 1
            if not _awaiting[reader]:
                del _awaiting[reader]
                loop.remove_reader(descriptor)
    finally:
        del _watched[tag]


def _reap(connection: Connection) -> None:
    """Loops in several threads share the descriptor, so any may get another's tickets."""
    for loop, done in filter(None, map(_watched.get, _core.reap(connection))):
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(done.set)
