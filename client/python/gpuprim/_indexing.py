"""Selecting, gathering and scattering. A negative index counts from the end; one out of range is a BadIndexError."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._arguments import (
    Input,
    Output,
    Result,
    as_output,
    common_shape,
    in_reach,
    numpy_out,
    operand,
    require_same_shape,
    store,
)
from ._core import DeviceArray
from ._host import as_numpy
from ._primitives import as_result, flat, gather, scatter, with_axis
from ._subscripts import fitted, index_array
from ._types import Shape


@numpy_out
def compress(condition: Input, a: Input) -> Result:
    """`a[condition]`, for a condition of the same shape and of any type: the elements where it is not zero, flat.

    On the device the result's length stays there too, so the next operation needs no wait.
    """
    mask, x = operand(condition, bool), operand(a)
    x = flat(x) if mask.ndim == 1 and common_shape(mask, x) is None and mask.size == x.size else x
    require_same_shape(mask, x, "the condition")
    return _core.select(x, mask)


def _indices(indices: Input) -> DeviceArray:
    x = operand(index_array(indices))
    if x.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {x.dtype}")
    return x


@numpy_out
def take(a: Input, indices: Input, axis: int | None = None, out: Output | None = None) -> Result:
    """np.take: along an axis, or of the flattened array."""
    x, places = operand(a), _indices(indices)
    before = [] if axis is None else [slice(None)] * normalize_axis_index(axis, x.ndim or 1)
    return store(as_result(gather(x, places)) if axis is None or x.ndim < 2 else x[(*before, places)], out)


def _with_extent(shape: Shape, axis: int, extent: int) -> Shape:
    return (*shape[:axis], extent, *shape[axis + 1 :])


def _lines(x: DeviceArray, places: DeviceArray, axis: int) -> Shape:
    """The shape that both broadcast to, with an extent of 1 along the axis."""
    if places.ndim != x.ndim:
        raise ValueError(f"indices has the shape {places.shape}, but must have as many axes as the array, {x.shape}")
    if x.ndim == 1:
        return (1,)
    ours, theirs = _with_extent(x.shape, axis, 1), _with_extent(places.shape, axis, 1)
    try:
        return ours if ours == theirs else np.broadcast_shapes(ours, theirs)
    except ValueError:
        raise ValueError(f"indices has the shape {places.shape}, which does not match the array's, {x.shape}") from None


def _over(lines: Shape, x: DeviceArray, axis: int) -> DeviceArray:
    """The array, repeated where it lacks some of those lines."""
    shape = _with_extent(lines, axis, x.shape[axis])
    return x if shape == x.shape else _core.broadcast(x, shape)


def _key_along(x: DeviceArray, places: DeviceArray, axis: int) -> tuple[DeviceArray, ...]:
    """The same as a subscript, in which the array's lines may repeat."""
    ones = (1,) * x.ndim
    key = [_core.arange(0, 1, size, np.int64).reshape(_with_extent(ones, i, size)) for i, size in enumerate(x.shape)]
    return (*key[:axis], places, *key[axis + 1 :])


@numpy_out
def take_along_axis(a: Input, indices: Input, axis: int | None = -1) -> Result:
    """np.take_along_axis."""
    (x, axis), places = with_axis(operand(a), axis), _indices(indices)
    if places.ndim == x.ndim and (taken := _core.gather_along(x, places, axis)) is not None:
        return taken
    lines = _lines(x, places, axis)
    if x.ndim == 1:
        return gather(x, places)
    table, spread = _over(lines, x, axis), _over(lines, places, axis)
    taken = _core.gather_along(table, spread, axis)
    return x[_key_along(x, places, axis)] if taken is None else taken


def _changed(a: Output) -> tuple[DeviceArray, Any]:
    """The array on the device, and where it has to be stored afterwards if that is only a copy."""
    array = as_output(a, "`a`")
    return (operand(array), array) if (x := in_reach(array)) is None else (x, None)


def put(a: Output, indices: Input, values: Input) -> None:
    """`a.flat[indices] = values`, where too few values are repeated. Of equal indices the last wins."""
    (x, copied), places = _changed(a), _indices(indices)
    given = operand(values, x.dtype)
    if given.ndim and common_shape(given, places) is None:
        if given.size != 1 and given.size != places.size and not 0 < given.size < places.size:
            raise ValueError(f"there are {given.size} values for {places.size} indices")
        copies = -(-places.size // max(given.size, 1))
        given = _core.broadcast(flat(given), (copies, given.size)).reshape(-1)[: places.size].reshape(places.shape)
    scatter(x, places, fitted(given, places))
    store(x, copied)


def put_along_axis(a: Output, indices: Input, values: Input, axis: int | None) -> None:
    """np.put_along_axis. Of equal indices the last wins."""
    (x, copied), places = _changed(a), _indices(indices)
    shaped, axis = with_axis(x, axis)
    lines, given = _lines(shaped, places, axis), operand(values, x.dtype)
    if shaped.ndim == 1:
        scatter(x, places, fitted(given, places))
    else:
        spread = _over(lines, places, axis)
        if not _core.scatter_along(x, spread, fitted(given, spread), axis):
            x[_key_along(x, places, axis)] = given
    store(x, copied)


def flip(m: Input, axis: int | Sequence[int] | None = None) -> Result:
    """np.flip: a view, which for host memory is a NumPy array."""
    if not _core.is_resident(m):
        return np.flip(as_numpy(m), tuple(axis) if isinstance(axis, Sequence) else axis)
    return as_result(_core.flip(operand(m), axis))
