"""Further views of an array, and copies with parts added or taken out. A view of a NumPy array is a NumPy array."""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, unmoved
from .._core import DeviceArray
from .._primitives import flat, indices, layout, with_axis
from .._sorting import sort_by_key
from .._standard.manipulation import along, concat, tile
from .._standard.views import moveaxis, permute_dims
from .._types import choice
from .common import Axes, integers
from .picking import flatnonzero


def is_contiguous(x: DeviceArray) -> bool:
    shape, strides, _ = layout(x)
    return not all(shape) or all(
        extent == 1 or strides[axis] == math.prod(shape[axis + 1 :]) for axis, extent in enumerate(shape)
    )


def ravel(a: Input, order: str = "C") -> Result:
    """The elements along one axis: a view if the array is contiguous, and otherwise a copy."""
    if not isinstance(x := unmoved(a), DeviceArray):
        return x.ravel(order)
    choice(order, ("C", "F", "A", "K"), "order")
    if order in ("A", "K") and not is_contiguous(x):
        strides = layout(x)[1]
        by_memory = sorted(range(x.ndim), key=lambda axis: -abs(strides[axis]))
        x = _core.permute(x, by_memory) if order == "K" or is_contiguous(x.T) else x
    x = x.T if order == "F" else x
    if x.ndim == 1 and _core.describe(x).strides == (1,):  # which need not wait for its length
        return x[...]
    return (x if is_contiguous(x) else x.copy()).reshape(-1)


def swapaxes(a: Input, axis1: int, axis2: int) -> Result:
    """A view in which two axes have changed places."""
    order = list(range((x := unmoved(a)).ndim))
    first, second = normalize_axis_index(axis1, x.ndim), normalize_axis_index(axis2, x.ndim)
    order[first], order[second] = second, first
    return permute_dims(x, order)


def rollaxis(a: Input, axis: int, start: int = 0) -> Result:
    """A view in which an axis has moved to before axis `start`."""
    axis = normalize_axis_index(axis, (x := unmoved(a)).ndim)
    start = start if start == x.ndim else normalize_axis_index(start, x.ndim)
    return moveaxis(x, axis, start - (axis < start))


def _at_least(arrays: tuple[Input, ...], *keys: Any) -> Any:
    """Key i is for an array with i axes."""
    views = tuple(x[keys[x.ndim]] if x.ndim < len(keys) else x for x in map(unmoved, arrays))
    return views[0] if len(views) == 1 else views


def atleast_1d(*arrays: Input) -> Any:
    """A view of each array with at least one axis."""
    return _at_least(arrays, None)


def atleast_2d(*arrays: Input) -> Any:
    """A view of each array with at least two axes. A flat one is a row."""
    return _at_least(arrays, (None, None), None)


def atleast_3d(*arrays: Input) -> Any:
    """A view of each array with at least three axes. A matrix is one layer."""
    return _at_least(arrays, (None, None, None), (None, ..., None), (..., None))


def _with_axes(name: str, a: Input, least: int) -> Any:
    if (x := unmoved(a)).ndim < least:
        raise ValueError(f"{name} needs {least} or more axes, but the array has {x.ndim}")
    return x


def flipud(m: Input) -> Result:
    """A view with the first axis turned round."""
    return _with_axes("flipud", m, 1)[::-1]


def fliplr(m: Input) -> Result:
    """A view with the second axis turned round."""
    return _with_axes("fliplr", m, 2)[:, ::-1]


def rot90(m: Input, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Result:
    """A view that is turned k times by a right angle, from the first of two axes towards the second."""
    x = _with_axes("rot90", m, 2)
    first, second = normalize_axis_tuple(axes, x.ndim)
    for _ in range(k % 4):
        x = swapaxes(x[(slice(None),) * second + (slice(None, None, -1),)], first, second)
    return x[...]


def array_split(ary: Input, indices_or_sections: Any, axis: int = 0) -> list[Result]:
    """Views of the parts between some indices, or of so many parts that are as near as can be in length."""
    axis = normalize_axis_index(axis, (x := unmoved(ary)).ndim)
    if (cuts := unmoved(indices_or_sections)).ndim:
        bounds = [0, *cuts.tolist(), x.shape[axis]]
    elif (count := int(cuts)) > 0:
        each, longer = divmod(x.shape[axis], count)
        bounds = [part * each + min(part, longer) for part in range(count + 1)]
    else:
        raise ValueError(f"an array cannot be split into {count} parts")
    return [x[along(axis, start, stop)] for start, stop in itertools.pairwise(bounds)]


def split(ary: Input, indices_or_sections: Any, axis: int = 0) -> list[Result]:
    """`array_split`, where a number of parts must divide the axis."""
    parts = array_split(ary, indices_or_sections, axis)
    if not unmoved(indices_or_sections).ndim and parts[0].shape != parts[-1].shape:
        raise ValueError(f"{len(parts)} parts are no equal division of {unmoved(ary).shape[axis]} elements")
    return parts


def hsplit(ary: Input, indices_or_sections: Any) -> list[Result]:
    """`split` along the second axis, or the only one."""
    return split(x := _with_axes("hsplit", ary, 1), indices_or_sections, min(x.ndim - 1, 1))


def vsplit(ary: Input, indices_or_sections: Any) -> list[Result]:
    """`split` along the first axis."""
    return split(_with_axes("vsplit", ary, 2), indices_or_sections, 0)


def dsplit(ary: Input, indices_or_sections: Any) -> list[Result]:
    """`split` along the third axis."""
    return split(_with_axes("dsplit", ary, 3), indices_or_sections, 2)


def sliding_window_view(x: Input, window_shape: Any, axis: Axes = None, *, writeable: bool = False) -> Result:
    """A view of every window along some axes, whose own axes come last. Windows overlap, so it cannot be written."""
    if not isinstance(array := unmoved(x), DeviceArray):
        return np.lib.stride_tricks.sliding_window_view(array, window_shape, axis, writeable=writeable)  # type: ignore[arg-type]
    widths = [operator.index(each) for each in (window_shape if np.iterable(window_shape) else [window_shape])]
    axes = range(array.ndim) if axis is None else normalize_axis_tuple(axis, array.ndim, allow_duplicate=True)
    if len(widths) != len(axes):
        raise ValueError(f"a window of the shape {tuple(widths)} does not fit {len(axes)} axes")
    shape, strides, offset = layout(array)
    starts = list(shape)
    for each, width in zip(axes, widths, strict=True):
        if not 0 <= width <= starts[each]:
            raise ValueError(f"a window of {width} does not fit an axis of {starts[each]} elements")
        starts[each] -= width - 1
    return _core.strided(array, starts + widths, [*strides, *(strides[each] for each in axes)], offset)


def as_strided(x: Input, shape: Any = None, strides: Any = None, *, writeable: bool = True) -> Result:
    """A view with any strides in bytes, which must stay within the array that x is a view of."""
    if not isinstance(array := unmoved(x), DeviceArray):
        return np.lib.stride_tricks.as_strided(array, shape, strides, writeable=writeable)
    if strides is not None and any(stride % array.itemsize for stride in strides):
        raise ValueError(f"the strides {tuple(strides)} are no multiples of the {array.itemsize} bytes of an element")
    own_shape, steps, offset = layout(array)
    steps = steps if strides is None else tuple(stride // array.itemsize for stride in strides)
    return _core.strided(array, own_shape if shape is None else shape, steps, offset)


def _overlap(test: Callable[..., bool], a: Any, b: Any, max_work: Any) -> bool:
    """NumPy answers from the layouts, for which it gets views of one byte that it never reads."""
    if _core.is_resident((a, b)):
        if (
            not isinstance(a, DeviceArray)
            or not isinstance(b, DeviceArray)
            or _core.describe(a).base != _core.describe(b).base
        ):
            return False
        view, byte = np.lib.stride_tricks.as_strided, np.empty(1, np.uint8)
        a, b = (
            view(view(byte, [offset + 1], [1])[offset:], shape, steps) for shape, steps, offset in map(layout, (a, b))
        )
    return test(a, b, max_work)


def may_share_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether two arrays are views of one, and the stretches that they reach there overlap."""
    return _overlap(np.may_share_memory, a, b, max_work)


def shares_memory(a: Any, b: Any, /, max_work: Any = None) -> bool:
    """Whether two arrays have an element in common, so that a write to one may be seen in the other."""
    return _overlap(np.shares_memory, a, b, max_work)


@numpy_out
def append(arr: Input, values: Input, axis: int | None = None) -> Result:
    """The two arrays joined along an axis, or flattened."""
    return concat([operand(arr), values], axis)


@numpy_out
def delete(arr: Input, obj: Any, axis: int | None = None) -> Result:
    """A copy without the slices that an index, a slice, some indices or a mask names along an axis."""
    x, axis = with_axis(operand(arr), axis)
    if isinstance(obj, int | np.integer) and not isinstance(obj, bool):
        if not -x.shape[axis] <= obj < x.shape[axis]:
            raise IndexError(f"index {obj} is out of bounds for axis {axis} with size {x.shape[axis]}")
        index = int(obj) % x.shape[axis]
        return concat([x[along(axis, None, index)], x[along(axis, index + 1, None)]], axis)
    kept = _core.full(x.shape[axis], True, bool)
    kept[list(obj) if isinstance(obj, tuple) else obj] = False  # as a key, a tuple would name several axes
    return x[(slice(None),) * axis + (kept,)]


@numpy_out
def insert(arr: Input, obj: Any, values: Input, axis: int | None = None) -> Result:
    """A copy with values before one index along an axis, or one before each of several. It waits, to check those."""
    x, axis = with_axis(operand(arr), axis)
    extent, given = x.shape[axis], operand(values, x.dtype)
    before = indices(extent)[obj] if isinstance(obj, slice) else unmoved(obj)
    before = flatnonzero(before) if before.dtype == bool else before
    if before.ndim > 1:
        raise ValueError(f"the indices must be flat, but have the shape {before.shape}")
    if ((before < -extent) | (before > extent)).any():
        raise IndexError(f"an index is out of bounds for axis {axis} with size {extent}")
    if before.size == 1:
        index, given = operator.index(before.item()), given[(None,) * (x.ndim - given.ndim)]
        given = given if before.ndim else moveaxis(given, 0, axis)
        given = _core.broadcast(given, (*x.shape[:axis], given.shape[axis], *x.shape[axis + 1 :]))
        return concat([x[along(axis, None, index)], given, x[along(axis, index, None)]], axis)
    before = integers(before, "the indices")
    given = _core.broadcast(given, (*x.shape[:axis], before.size, *x.shape[axis + 1 :]))
    # A stable sort puts each new slice, which comes first, before the old one with the same key.
    keys = concat([_core.where(before < 0, before + extent, before), indices(extent)])
    return concat([given, x], axis)[(slice(None),) * axis + (sort_by_key(keys, indices(keys.size))[1],)]


@numpy_out
def resize(a: Input, new_shape: Any) -> Result:
    """An array of any shape, filled with the elements over and over."""
    line, zeros = flat(operand(a)), _core.full(new_shape, 0, unmoved(a).dtype)
    return tile(line, -(-zeros.size // line.size))[: zeros.size].reshape(zeros.shape) if line.size else zeros


def _depth(blocks: Any) -> int:
    if isinstance(blocks, tuple):
        raise TypeError("block arranges lists, and a tuple could mean either a list or an array")
    if not isinstance(blocks, list):
        return 0
    if len(depths := set(map(_depth, blocks))) != 1:
        raise ValueError("the lists of block must not be empty, and must all be nested equally deep")
    return 1 + depths.pop()


def _joined(blocks: Any, depth: int) -> Any:
    if not depth:
        return operand(blocks).copy()
    parts = [_joined(each, depth - 1) for each in blocks]
    rank = max(depth, *(part.ndim for part in parts))
    return concat([part[(None,) * (rank - part.ndim) + (...,)] for part in parts], -depth)


@numpy_out
def block(arrays: Any) -> Result:
    """Joins nested lists of arrays: the innermost along the last axis, the next along the one before, and so on."""
    return _joined(arrays, _depth(arrays))
