"""Shapes whose first extent may still be on the device, and what the primitives share.

The primitives take contiguous rows, and a length on the device as an array of its own. All of this is on
DeviceArrays alone, and none of it waits for a length unless it says so.
"""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._core import DeviceArray

MOST_SCATTERED = 2**31 - 1  # in one request


def split(x: DeviceArray) -> tuple[DeviceArray, DeviceArray | None]:
    """The room that holds the array, and its first extent if that is still on the device."""
    return (_core.padded(x), _core.length(x)) if _core.describe(x).length else (x, None)


def join(room: DeviceArray, length: DeviceArray | None) -> DeviceArray:
    """Undoes `split`."""
    return room if length is None else _core.truncate(room, length)


def counted(room: DeviceArray, count: DeviceArray) -> DeviceArray:
    """The flat result of a request that fails if it lacks room. An empty array has no length to carry that failure."""
    return _core.truncate(room if room.size else _core.full(1, 0, room.dtype), count)


def as_long_as(x: DeviceArray, room: DeviceArray) -> DeviceArray:
    """Gives an array that was made for the room of x the length of x."""
    return _core.truncate(room, _core.length(x)) if _core.describe(x).length else room


def indices(count: int) -> DeviceArray:
    return _core.arange(0, 1, count, np.int64)


def places(x: DeviceArray) -> DeviceArray:
    """Each element's index in the flattened array."""
    shape = _core.describe(x).room
    return as_long_as(x, indices(math.prod(shape)).reshape(shape))


def layout(x: DeviceArray) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    """The shape, and the strides and the offset in elements. It waits for the length."""
    shape, described = x.shape, _core.describe(x)
    return shape, described.strides, described.offset


def split_flat(x: DeviceArray) -> tuple[DeviceArray, DeviceArray | None]:
    """As `split`, but the length counts elements and not rows."""
    room, length = split(x)
    return room, length if length is None or x.ndim == 1 else length * math.prod(room.shape[1:])


def flat(x: DeviceArray) -> DeviceArray:
    """It is a view where strides can express that."""
    if x.ndim == 1:
        return x
    room, length = split_flat(x)
    return join(room.reshape(-1), length)


def resolved(x: DeviceArray) -> DeviceArray:
    """Waits for the length."""
    _ = x.shape
    return x


def with_axis(x: DeviceArray, axis: int | None) -> tuple[DeviceArray, int]:
    """NumPy's `axis`, where None means the flattened array. With several axes it waits for the length."""
    if axis is None:
        return flat(x), 0
    return x if x.ndim == 1 else resolved(x), normalize_axis_index(axis, x.ndim)


def to_rows(x: DeviceArray, axis: int) -> DeviceArray:
    """np.moveaxis(x, axis, -1)."""
    return x if axis == x.ndim - 1 else _core.permute(x, [*range(axis), *range(axis + 1, x.ndim), axis])


def from_rows(x: DeviceArray, axis: int) -> DeviceArray:
    """np.moveaxis(x, -1, axis), as an array of its own."""
    return x if axis == x.ndim - 1 else _core.permute(x, [*range(axis), -1, *range(axis, x.ndim - 1)]).copy()


def row_count(room: DeviceArray) -> int:
    return math.prod(room.shape[:-1])


def as_result(x: DeviceArray) -> DeviceArray:
    """With no axis it acts as a scalar, which is what NumPy would give."""
    return x if x.ndim else x[()]


def run(name: str, inputs: tuple[DeviceArray | None, ...], *dtypes: np.dtype[Any], **options: Any) -> list[DeviceArray]:
    """A primitive with a result of each type, in the shape of its first input."""
    assert inputs[0] is not None
    results = [_core.empty(inputs[0].shape, dtype) for dtype in dtypes]
    if inputs[0].size:
        _core.primitive(name, inputs, tuple(results), **options)
    return results


def gather(table: DeviceArray, indices: DeviceArray, *, trusted: bool = False) -> DeviceArray:
    """flat(table)[indices]. `trusted` promises that no index is out of range."""
    table, extent = split_flat(table)
    if extent is not None:  # the request knows only the room, so an index beyond the length is sent beyond that
        wide = indices.astype(np.int64)
        places = _core.where(wide < 0, wide + extent, wide)
        indices = _core.where((indices >= -extent) & (indices < extent), places, table.size)
    room, count = split_flat(indices)
    (result,) = run("gather", (room, count, table), table.dtype, trusted=trusted)
    return as_long_as(indices, result)


def scatter(
    target: DeviceArray, indices: DeviceArray, values: DeviceArray, *, trusted: bool = False, distinct: bool = False
) -> None:
    """target.flat[indices] = values, with a value for each index. Of equal indices the last wins."""
    places, count = split_flat(indices)
    given = values.astype(target.dtype, copy=False)
    given = given if count is None else _core.padded(given)
    for first in range(0, places.size, MOST_SCATTERED):
        inputs = places, count, given
        if places.size > MOST_SCATTERED:
            part = slice(first, first + MOST_SCATTERED)
            inputs = places.reshape(-1)[part], None if count is None else count - first, given.reshape(-1)[part]
        _core.primitive("scatter", inputs, (target,), trusted=trusted, unordered=distinct)
