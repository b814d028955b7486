"""Streams and pools: the environment in which work is queued."""

import ctypes
import time
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from . import _abi
from ._abi import lib
from ._connection import Connection, Object, current_connection
from ._tickets import Run, Ticket

Determinism = Literal["default", "not_guaranteed", "run_to_run", "gpu_to_gpu"]

_FULL_QUEUE_PAUSE_S = 100e-6


class Figures(NamedTuple):
    used_bytes: int
    peak_bytes: int


class Pool:
    """An account for the device memory of the streams that are made with it, scratch memory included."""

    def __init__(self, limit_bytes: int | None = None) -> None:
        if limit_bytes == 0:
            raise ValueError("limit_bytes must be positive, or None for no limit")
        options = _abi.PoolOptions(_abi.unsigned(limit_bytes or 0, 64, "limit_bytes"))
        self._object = Object(current_connection(), "pool")
        self._object.connection.ask("pool_create", ctypes.byref(self._object.handle), options)

    def figures(self) -> Figures:
        """What is in use now, and the most that has been."""
        figures = _abi.PoolFigures()
        connection, handle = self._object.connection, self._object.handle
        connection.ask("pool_get_figures", handle, ctypes.byref(figures), ctypes.sizeof(figures))
        return Figures(figures.used_bytes, figures.peak_bytes)


class Queue:
    """The inside of a Stream."""

    def __init__(self, connection: Connection, determinism: int = 0, pool: Object | None = None) -> None:
        self.connection, self.pool, self.handle = connection, pool, ctypes.c_void_p()
        connection.check(lib.gpuprim_stream_create(connection.handle, ctypes.byref(self.handle)))
        self.env = _abi.Env(self.handle, pool.handle if pool else None, determinism, nosync=True, try_again=True)
        self.run = Run(connection, self._last())

    def __del__(self, destroy: Any = lib.gpuprim_stream_destroy) -> None:
        if self.connection.handle:
            destroy(self.connection.handle, self.handle)

    def _last(self) -> Any:
        return lib.gpuprim_last_ticket(self.connection.handle, self.handle)

    def resume(self) -> Run:
        """Starts anew after a failure, and raises that if nothing has yet."""
        run = self.run
        if run.error:
            last = self._last()
            run.finish(last.sequence)
            self.run = Run(self.connection, last)
            if not run.raised:
                run.check(last.sequence)
        return self.run

    def send(self, name: str, *arguments: Any) -> None:
        # The library would wait for room where Ctrl-C cannot reach it.
        while (status := _abi.request(self.connection.handle, self.env, name, *arguments)) == _abi.TRY_AGAIN:
            time.sleep(_FULL_QUEUE_PAUSE_S)
        if status:
            raise self.connection.error(status)

    def ticket(self, run: Run) -> Ticket:
        return Ticket(run, self._last().sequence)


_entered: ContextVar[tuple[Queue, ...]] = ContextVar("gpuprim streams", default=())


def current_queue() -> Queue:
    connection, entered = current_connection(), _entered.get()
    if entered and entered[-1].connection is connection:
        return entered[-1]
    queue: Queue | None = getattr(connection.threads, "queue", None)
    if not queue:
        queue = connection.threads.queue = Queue(connection)
    return queue


class Stream:
    """A queue of work that runs in order, and beside that of other streams. Calls inside `with stream:` join it.

    Leaving the block does not wait. An array may be used on any stream: its uses keep the order of the calls.
    """

    def __init__(self, *, determinism: Determinism = "default", pool: Pool | None = None) -> None:
        level = _abi.choice(determinism, _abi.DETERMINISMS, "determinism")
        if pool:
            pool._object.connection.require("the pool")
        self._queue = Queue(current_connection(), level, pool._object if pool else None)

    def __enter__(self) -> "Stream":
        self._queue.connection.require("the stream")
        _entered.set((*_entered.get(), self._queue))
        return self

    def __exit__(self, *exception: object) -> None:
        _entered.set(_entered.get()[:-1])

    def ticket(self) -> Ticket:
        """Stands for all that has been queued so far."""
        self._queue.connection.require("the stream")
        return self._queue.ticket(self._queue.resume())

    def wait(self, timeout: float | None = None) -> None:
        """Waits for all that has been queued, and raises a failure that has not been raised yet."""
        self.ticket().wait(timeout)


def wait(timeout: float | None = None) -> None:
    """Stream.wait for the current stream: that of the enclosing `with`, or else this thread's own."""
    queue = current_queue()
    queue.ticket(queue.resume()).wait(timeout)
