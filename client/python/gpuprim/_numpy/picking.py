"""Picking elements by index or by condition, to read them or to write them."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core, _indexing
from .._arguments import Input, Output, Result, as_output, numpy_out, operand, store, unmoved
from .._core import DeviceArray
from .._primitives import flat, gather, places
from .._scans import cumsum
from .._standard.data_types import result_type
from .._standard.manipulation import along, stack
from .._standard.searching import nonzero
from .._types import choice, require_cast
from .common import integers


def wrapped(indices: DeviceArray, extent: int, mode: str) -> Any:
    """NumPy's modes for an index that is out of bounds. With "raise" it stays so."""
    choice(mode, ("raise", "wrap", "clip"), "mode")
    if mode == "raise" or not extent:
        return indices
    return indices % extent if mode == "wrap" else _core.clip(indices, 0, extent - 1)


@numpy_out
def take(a: Input, indices: Input, axis: int | None = None, out: Any = None, mode: str = "raise") -> Result:
    """The elements at some indices along an axis, or of the flattened array."""
    if mode != "raise":
        x = unmoved(a)
        extent = x.size if axis is None else x.shape[normalize_axis_index(axis, x.ndim)]
        indices = wrapped(integers(indices, "indices"), extent, mode)
    return _indexing.take(a, indices, axis, out)


def put(a: Output, indices: Input, values: Input, mode: str = "raise") -> None:
    """`a.flat[indices] = values`, where too few values are repeated. Of equal indices the last wins."""
    chosen = indices if mode == "raise" else wrapped(integers(indices, "indices"), unmoved(a).size, mode)
    _indexing.put(a, chosen, values)


@numpy_out
def flatnonzero(a: Input) -> Result:
    """The indices of the elements that are not zero, in the flattened array."""
    x = operand(a)
    return _core.select(places(x), x.astype(bool)) if x.ndim else flatnonzero(x[None])


@numpy_out
def argwhere(a: Input) -> Result:
    """A row with the indices of each element that is not zero."""
    x = operand(a)
    return stack(nonzero(x), 1) if x.ndim else _core.empty((int(bool(x)), 0), np.int64)


@numpy_out
def compress(condition: Input, a: Input, axis: int | None = None, out: Any = None) -> Result:
    """The slices along an axis where a flat condition is not zero.

    Without an axis it is `a[condition]`, flat, for a condition of a's shape or size and of any type. The result's
    length stays on the device, so the next operation needs no wait.
    """
    if axis is None:
        return store(_indexing.compress(operand(condition), a), out)
    x, flags = operand(a), operand(condition).astype(bool)
    axis = normalize_axis_index(axis, x.ndim)
    if flags.ndim != 1:
        raise ValueError(f"along an axis the condition must be flat, but it has the shape {flags.shape}")
    extent = x.shape[axis]
    if flags.size > extent and flags[extent:].any():
        raise IndexError(f"the condition holds beyond the {extent} elements of the axis")
    return store(x[along(axis, None, flags.size)][(slice(None),) * axis + (flags[:extent],)], out)


@numpy_out
def extract(condition: Input, arr: Input) -> Result:
    """The elements where the condition is not zero, with both flattened."""
    return compress(flat(operand(condition)), flat(operand(arr)), 0)


def _strides(shape: Any, order: str) -> tuple[list[int], list[int]]:
    choice(order, ("C", "F"), "order")
    extents = [operator.index(each) for each in (shape if np.iterable(shape) else [shape])]
    inner = [extents[axis + 1 :] if order == "C" else extents[:axis] for axis in range(len(extents))]
    return extents, [math.prod(each) for each in inner]


@numpy_out
def unravel_index(indices: Input, shape: Any, order: str = "C") -> tuple[Result, ...]:
    """For indices into the flattened array, those along each axis. It waits, to check them."""
    given, (extents, strides) = integers(indices, "indices"), _strides(shape, order)
    if ((given < 0) | (given >= math.prod(extents))).any():
        raise ValueError(f"an index is out of bounds for {math.prod(extents)} elements")
    return tuple(given // stride % extent for extent, stride in zip(extents, strides, strict=True))


@numpy_out
def ravel_multi_index(multi_index: Sequence[Input], dims: Any, mode: Any = "raise", order: str = "C") -> Result:
    """For indices along each axis, those into the flattened array. With the mode "raise" it waits, to check them."""
    extents, strides = _strides(dims, order)
    modes = [mode] * len(extents) if isinstance(mode, str) else mode
    if not len(multi_index) == len(modes) == len(extents):
        raise ValueError(f"there must be indices, and one mode or a mode, for each of {len(extents)} axes")
    total, outside = _core.full((), 0, np.int64), _core.full((), False, bool)
    for given, extent, stride, each in zip(multi_index, extents, strides, modes, strict=True):
        index = wrapped(integers(given, "indices"), extent, each)
        total, outside = total + index * stride, outside | (index < 0) | (index >= extent)
    if ("raise" in modes or not all(extents)) and outside.any():
        raise ValueError(f"an index is out of bounds for the shape {tuple(extents)}")
    return total


def copyto(dst: Output, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """`dst[...] = src`, where the condition holds."""
    target = operand(as_output(dst, "dst"))
    given = result_type(target, src) if type(src) in (int, float) else unmoved(src).dtype
    require_cast("copyto", given, target.dtype, casting)
    result = _core.empty(target.shape, target.dtype)
    result[...] = src
    store(result if where is True else _core.where(where, result, target), dst)


def _write_in_turn(name: str, array: Any, mask: Input, values: Input, counts_all: bool) -> None:
    target = operand(as_output(array, "the array"))
    flags, given = operand(mask).astype(bool), flat(operand(values, target.dtype))
    if flags.size != target.size:
        raise ValueError(f"the mask of {name} has {flags.size} elements, but the array has {target.size}")
    if not given.size:
        if not counts_all and flags.any():
            raise ValueError(f"{name} has no values to put where the mask holds")
        return
    flags = flags.reshape(target.shape)
    if given.size == 1:
        chosen = given[0]
    elif counts_all and given.size >= target.size:
        chosen = given[: target.size].reshape(target.shape)
    else:
        turn = places(target) if counts_all else (cumsum(flags) - 1).reshape(target.shape)
        chosen = gather(given, turn % given.size, trusted=True)
    store(_core.where(flags, chosen, target), array)


def putmask(a: Output, /, mask: Input, values: Input) -> None:
    """Where the mask holds, element n of the flattened array gets value n. Too few values are repeated."""
    _write_in_turn("putmask", a, mask, values, counts_all=True)


def place(arr: Output, mask: Input, vals: Input) -> None:
    """The nth element where the mask holds gets value n. Too few values are repeated."""
    _write_in_turn("place", arr, mask, vals, counts_all=False)
