"""a[key] and a[key] = value, for the keys of a DeviceArray that are not a contiguous view.

A mask of the first axes, and the indices of a flat array, stay on the device. For any other key NumPy works out the
places on the host, so its rules and errors hold.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._array import DeviceArray
from ._call import Call, Result, matched
from ._host import as_numpy
from ._indexing import compress, index_array, known_count, scatter, take
from ._memory import INDEX, Span
from ._moves import MOST_SCATTERED, fill_rows, spread_rows


def _is_basic(index: Any) -> bool:
    return index is None or index is ... or (isinstance(index, int | np.integer | slice) and type(index) is not bool)


def _as_key(key: Any) -> tuple[Any, ...]:
    """Each of its parts is basic, or an array."""
    parts = key if isinstance(key, tuple) else (key,)
    return tuple(index if isinstance(index, DeviceArray) or _is_basic(index) else index_array(index) for index in parts)


def _only_array(key: tuple[Any, ...]) -> Any:
    is_array = len(key) == 1 and isinstance(key[0], np.ndarray | DeviceArray)
    return key[0] if is_array else None


def _places(a: DeviceArray, key: tuple[Any, ...]) -> NDArray[Any]:
    """In the flattened array. No array of a's size is made, since the key may pick only a few."""
    shape, key = a.shape, tuple(index.numpy() if isinstance(index, DeviceArray) else index for index in key)
    places = np.array(np.broadcast_to(INDEX.type(0), shape)[key], order="C")
    for axis, extent in enumerate(shape if places.size else ()):
        rest = shape[axis + 1 :]
        starts = np.arange(extent, dtype=INDEX).reshape(extent, *(1,) * len(rest)) * math.prod(rest)
        places += np.broadcast_to(starts, shape)[key]
    return places


def _require_match(mask: Any, a: DeviceArray) -> None:
    flags, array = matched(mask._span, a._span) if isinstance(mask, DeviceArray) else (mask, a)
    if flags.shape != array.shape[: mask.ndim]:
        raise IndexError(f"the mask has the shape {flags.shape}, which does not match the array's, {array.shape}")


def get(a: DeviceArray, key: Any) -> Result:
    key = _as_key(key)
    if all(map(_is_basic, key)):
        # NumPy would give a view, so a copy would lose what is written to it.
        raise IndexError("a view of a DeviceArray is contiguous: give integers, and last a slice with no step")
    if (index := _only_array(key)) is not None:
        if index.dtype == bool and index.ndim == a.ndim:
            _require_match(index, a)
            return compress(index, a)
        if index.dtype.kind in "iu" and a.ndim == 1:
            return take(a, index)
    return take(a, _places(a, key))


def assign(a: DeviceArray, key: Any, value: Any) -> None:
    key = _as_key(key)
    index = _only_array(key)
    if index is not None and index.dtype == bool and index.ndim:
        _require_match(index, a)
        with Call() as call:
            _assign_masked(call, a, index, value)
    else:
        on_device = index is not None and index.dtype.kind in "iu" and a.ndim == 1
        # NumPy changes nothing if an index is bad, so those that can be checked at once are.
        if on_device and isinstance(index, np.ndarray) and index.size:
            for extreme in int(index.min()), int(index.max()):
                if not -len(a) <= extreme < len(a):
                    raise IndexError(f"index {extreme} is out of bounds for axis 0 with size {len(a)}")
        scatter(a, index if on_device else _places(a, key), value)


def _assign_masked(call: Call, a: DeviceArray, mask: Any, value: Any) -> None:
    flags, row = call.input(mask).resolved(), a.shape[mask.ndim :]
    value = value if isinstance(value, DeviceArray) else as_numpy(value, a.dtype)
    count = value._span.count if isinstance(value, DeviceArray) else None
    move = spread_rows
    if count and not row and count is known_count(mask) and flags.size <= MOST_SCATTERED:  # it selected these values
        values = call.convert(call.input(value), a.dtype)
    elif math.prod(value.shape[: max(value.ndim - len(row), 0)]) == 1:
        move, values = fill_rows, call.broadcast(value, () if value.size == 1 else row, a.dtype)
    else:
        length = int(np.count_nonzero(mask)) if isinstance(mask, np.ndarray) else _trues(call, flags)
        values = call.broadcast(value, (length, *row), a.dtype)
    target = call.inout(a, "the array")
    if target.size and values.size:
        move(call, flags, values, target)
    call.result(target, a)


def _trues(call: Call, flags: Span) -> int:
    total = call.new((), INDEX)
    call.send("reduce", flags.view, total.view, None)
    call.mark()
    return int(total.read())
