"""Arrays that are published under a name, for other processes to use with no copy."""

from typing import Any, NamedTuple

from . import _core
from ._arguments import Input, Result, operand
from ._memory import map_array
from ._types import NAMES, Shape, text, unsigned


class Entry(NamedTuple):
    """What is published under a name. Another user's is attached to as f"{owner}/{name}"."""

    name: str
    shape: Shape
    dtype: str
    on_host: bool
    owner: int
    group: int
    mode: int
    damaged: bool = False  # it did not outlast a daemon whole, and cannot be attached to


def _entry(name: str, shape: Shape, element_type: int, *rest: Any) -> Entry:
    return Entry(name, shape, NAMES[element_type], *rest)


def publish(name: str, a: Input, *, mode: int = 0o600, group: int | None = None, replace: bool = False) -> None:
    """Gives an array a name, under which it outlives this process. It waits for the work that writes the array.

    A whole device array or host buffer is shared as it is. Anything else is first copied to the device.
    """
    if not mode:
        raise ValueError("a mode of 0 lets nobody attach")
    access = unsigned(mode, 32, "mode"), group is not None, unsigned(group or 0, 32, "group")
    _core.publish(text(name, "the name"), operand(a), *access, replace)


def attach(name: str, *, writable: bool = False, constant: bool = False) -> Result:
    """The published array: a DeviceArray, or a NumPy array if it is a host buffer. It stays valid once unpublished.

    `constant` promises that nobody writes to it while you use it, so that work on it can fuse.
    """
    if writable and constant:
        raise ValueError("writable and constant exclude each other")
    (buffer, address), described = _core.attach(text(name, "the name"), writable)
    entry = _entry(*described)
    if entry.on_host:
        return map_array(buffer, address, entry.shape, _core.as_dtype(entry.dtype), writable)
    return _core.wrap(buffer, entry.dtype, entry.shape, 0, writable, constant)


def unpublish(name: str) -> None:
    """Removes the name. The memory goes when the last array that uses it has."""
    _core.unpublish(_core.current_connection(), text(name, "the name"))


def published() -> list[Entry]:
    """What this user owns or may read, the oldest first."""
    return [_entry(*described) for described in _core.published(_core.current_connection())]
