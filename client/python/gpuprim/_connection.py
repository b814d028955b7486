"""The process's one connection, which is made on first use, and again after a fork or once it is lost."""

import atexit
import math
import os
import sys
import threading
import warnings
from dataclasses import dataclass

from _gpuprim_programs import prepare_daemon

from . import _core
from ._core import Connection
from ._types import text

_lock = threading.RLock()  # a signal's handler or a finalizer may come here again
_path: bytes | None = None
_timeout_ms = 0
_current: Connection | None = None


def _connect(path: bytes | None, timeout_ms: int) -> Connection:
    connection = Connection(path, os.fsencode(prepare_daemon()), timeout_ms)
    if notice := connection.notice():
        warnings.warn(f"gpuprim: {notice}", RuntimeWarning, stacklevel=3)
    return connection


def _adopt(connection: Connection) -> Connection:
    global _current
    _current = connection
    connection.make_current()
    # A child of multiprocessing leaves by os._exit, and runs only these.
    if workers := sys.modules.get("multiprocessing.util"):
        workers.Finalize(None, _finish_writes, exitpriority=0)
    return connection


def reconnect() -> Connection:
    """The compiled module calls this when it has no connection that is of use."""
    with _lock:
        return _current if _current and not _current.end else _adopt(_connect(_path, _timeout_ms))


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    if _current:
        _current.end = "forked", "the parent process; to share an array, publish it there and attach to it here"


def _finish_writes() -> None:
    if _current:
        _current.finish_writes()


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_finish_writes)


def connect(socket_path: str | os.PathLike[str] | None = None, *, timeout: float | None = None) -> None:
    """Connects now, and to this daemon from now on. Without this call, the first use finds a daemon or starts one.

    Device arrays, streams and pools of an earlier connection are then of no more use. `timeout` is the most seconds to
    wait for the daemon, now and when it has been restarted. The default is 60, and more while it says that it starts.
    """
    global _path, _timeout_ms
    if timeout is not None and not timeout > 0:
        raise ValueError(f"the timeout must be above 0 seconds, not {timeout}")
    timeout_ms = 0 if timeout is None else math.ceil(min(timeout, 1e15) * 1000)
    path = None if socket_path is None else text(os.fsdecode(socket_path), "the socket's path")
    connection = _connect(path, timeout_ms)
    _finish_writes()
    with _lock:
        if _current and not _current.end:
            _current.end = "disconnected", "a connection that connect() has replaced"
        _path, _timeout_ms = path, timeout_ms
        _adopt(connection)


@dataclass(frozen=True)
class Device:
    """What the daemon computes on."""

    name: str
    backend: str  # "cuda" or "cpu"
    daemon_version: str
    memory_bytes: int
    host_memory_bytes: int
    multiprocessors: int
    preferred_warp_size: int
    warp_sizes: tuple[int, ...]


_described: tuple[Connection, Device] | None = None


def device() -> Device:
    """Describes the daemon's device."""
    global _described
    connection, described = _core.current_connection(), _described
    if not described or described[0] is not connection:
        described = _described = connection, Device(*connection.describe_device())
    return described[1]


def check_device(given: object) -> None:
    """For the argument `device` of a function that makes an array."""
    if given is not None and given != device():
        raise ValueError(f"the only device is gpuprim.device(), and not {given!r}")
