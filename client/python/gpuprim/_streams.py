"""Streams and pools: the environment in which work is queued."""

from contextvars import ContextVar
from typing import Literal, NamedTuple

from . import _core
from ._core import Handle
from ._tickets import Ticket
from ._types import choice, unsigned

Determinism = Literal["default", "not_guaranteed", "run_to_run", "gpu_to_gpu"]


class Figures(NamedTuple):
    used_bytes: int
    peak_bytes: int


class Pool:
    """An account for the device memory of the streams that are made with it, scratch memory included."""

    def __init__(self, limit_bytes: int | None = None) -> None:
        if limit_bytes == 0:
            raise ValueError("limit_bytes must be positive, or None for no limit")
        self._handle = _core.new_pool(unsigned(limit_bytes or 0, 64, "limit_bytes"))

    def figures(self) -> Figures:
        """What is in use now, and the most that has been."""
        return Figures(*_core.pool_figures(self._handle))


_innermost: ContextVar[Handle | None] = ContextVar("gpuprim stream", default=None)
_outer: ContextVar[tuple[Handle | None, ...]] = ContextVar("gpuprim outer streams", default=())

entered_stream = _innermost.get  # the compiled module asks at every operation


class Stream:
    """A queue of work that runs in order, and beside that of other streams. Calls inside `with stream:` join it.

    Leaving the block sends its work, and does not wait. An array may be used on any stream: its uses keep the order of
    the calls.
    """

    def __init__(self, *, determinism: Determinism = "default", pool: Pool | None = None) -> None:
        level = choice(determinism, _core.DETERMINISMS, "determinism")
        self._handle = _core.new_stream(level, pool._handle if pool else None)

    def __enter__(self) -> "Stream":
        self._handle.connection.require("the stream")
        _outer.set((*_outer.get(), _innermost.get()))
        _innermost.set(self._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        *outer, innermost = _outer.get() or (None,)
        _outer.set(tuple(outer))
        _innermost.set(innermost)
        _core.follow_stream(self._handle.connection)

    def ticket(self) -> Ticket:
        """Stands for all that has been queued so far."""
        with self:
            return Ticket(*_core.stream_ticket())

    def wait(self, timeout: float | None = None) -> None:
        """Waits for all that has been queued, and raises a failure that has not been raised yet."""
        self.ticket().wait(timeout)


def wait(timeout: float | None = None) -> None:
    """Stream.wait for the current stream: that of the enclosing `with`, or else this thread's own."""
    Ticket(*_core.stream_ticket()).wait(timeout)
