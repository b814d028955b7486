"""The library's statuses as exceptions. Each is also the built-in one that NumPy or Python would raise."""


class Error(Exception):
    """What the library or the daemon refused, or what failed. `status` is C's name for it, such as "bad_index"."""

    status: str = ""


class InvalidError(Error, ValueError):
    """An argument is wrong, or is not supported."""


class UnsupportedError(InvalidError, TypeError):
    """An operation does not take this type."""


class OutOfRangeError(InvalidError, OverflowError):
    """A number does not fit in its type, or a result in its room."""


class BadIndexError(Error, IndexError):
    """An index or an offset was out of range."""


class OutOfMemoryError(Error, MemoryError):
    """The device, a pool or the allowance for host buffers is full."""


class CompileError(Error):
    """A kernel or a function does not compile."""


class TimeLimitError(Error):
    """A kernel passed its time limit."""


class NotFoundError(Error, LookupError):
    """Nothing that this user may read is published under the name."""


class ForbiddenError(Error, PermissionError):
    """This user may not do that to what is published."""


class DaemonError(Error, ConnectionError):
    """No daemon listens, or the connection that an object belongs to is lost, or is the parent process's."""


_CLASSES: dict[str, type[Error]] = {
    "invalid": InvalidError,
    "limit": InvalidError,
    "out_of_range": OutOfRangeError,
    "unsupported": UnsupportedError,
    "bad_index": BadIndexError,
    "out_of_memory": OutOfMemoryError,
    "compile_error": CompileError,
    "time_limit": TimeLimitError,
    "unknown_id": NotFoundError,
    "forbidden": ForbiddenError,
    "no_daemon": DaemonError,
    "timeout": DaemonError,
    "disconnected": DaemonError,
    "protocol_error": DaemonError,
    "device_error": DaemonError,
    "forked": DaemonError,
}


def make_error(status: str, message: str) -> Error:
    error = _CLASSES.get(status, Error)(message)
    error.status = status
    return error
