"""NumPy's further ways to make an array. Like the standard's, they give a DeviceArray whatever their arguments are."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, unmoved
from .._array import asarray
from .._core import DeviceArray
from .._scans import cumprod
from .._standard.creation import arange, linspace
from .._standard.data_types import result_type
from .._standard.manipulation import concat
from .._standard.views import broadcast_arrays, moveaxis
from .arranging import atleast_1d, is_contiguous
from .common import facing, integers, lacking
from .picking import flatnonzero


def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
) -> DeviceArray:
    """A new array on the device. It is row-major whatever `order` says."""
    x = asarray(object, dtype, order, copy=copy)
    return x[(None,) * (ndmin - x.ndim)] if x.ndim < ndmin else x


def asanyarray(a: Any, dtype: DTypeLike | None = None, order: str | None = None, *, copy: Any = None) -> DeviceArray:
    """`asarray`, since a DeviceArray has no subclasses."""
    return array(a, dtype, copy=copy, order=order)


def ascontiguousarray(a: Any, dtype: DTypeLike | None = None) -> DeviceArray:
    """The array if its elements lie in row-major order with no gaps, and otherwise a copy in which they do."""
    x = array(a, dtype, copy=None, ndmin=1)
    return x if is_contiguous(x) else x.copy()


def asfortranarray(a: Any, dtype: DTypeLike | None = None) -> DeviceArray:
    """`ascontiguousarray`, in column-major order."""
    x = array(a, dtype, copy=None, ndmin=1)
    return x if is_contiguous(x.T) else x.T.copy().T


def copy(a: Any, order: str = "K", subok: bool = False) -> DeviceArray:
    """A new array on the device with the same elements."""
    return array(a, order=order)


def _grids(lines: Sequence[DeviceArray], sparse: bool) -> Any:
    crossed = tuple(facing(line, axis, len(lines)) for axis, line in enumerate(lines))
    if sparse:
        return crossed
    # A choice by the first index is a formula, where a stack would have to be stored.
    which, result = facing(_core.arange(0, 1, len(lines), np.int64), 0, len(lines) + 1), crossed[0]
    for axis, line in enumerate(crossed[1:], 1):
        result = _core.where(which == axis, line, result)
    return result if len(lines) > 1 else result[None]


def indices(dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False) -> Any:
    """Each element's index along each axis: stacked, or if `sparse` as arrays that broadcast together."""
    lines = [_core.arange(0, 1, extent, dtype) for extent in dimensions]
    return _grids(lines, sparse) if lines or sparse else _core.empty(0, dtype)


def fromfunction(function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, **more: Any) -> Any:
    """Calls the function once, with an array of indices for each axis. They take no memory."""
    return function(*(_core.broadcast(line, shape).copy() for line in indices(shape, dtype, sparse=True)), **more)


def ix_(*sequences: Input) -> tuple[DeviceArray, ...]:
    """The key that picks every combination of some indices along each axis."""
    lines = [operand(each) for each in sequences]
    if any(line.ndim != 1 for line in lines):
        raise ValueError("each argument of ix_ must be flat")
    lines = [flatnonzero(line) if line.dtype == bool else line if line.size else integers(line, "") for line in lines]
    return tuple(_grids(lines, sparse=True))


def _line(part: slice) -> Any:
    """A step such as 5j is a number of points, of which the last is the stop."""
    start = 0 if part.start is None else part.start
    if isinstance(part.step, complex | np.complexfloating):
        return linspace(start, part.stop, int(abs(complex(part.step))))
    return arange(start, part.stop, part.step)


class _Grid:
    """Indexed with a slice for each axis, it gives each point's coordinate along each."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _line(key)
        dtype = result_type(*(lines := [_line(part) for part in key]))
        return _grids([line.astype(dtype) for line in lines], self._sparse)


class _Joiner:
    """Indexed with arrays, numbers and slices, it joins them: r_ along the first axis, and c_ as columns."""

    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            raise lacking("directives in r_ and c_", "use concatenate or stack")
        given = [
            _line(item) if isinstance(item, slice) else item if type(item) in (int, float) else operand(item)
            for item in items
        ]
        dtype = result_type(*given)
        parts = [atleast_1d(operand(each, dtype)) for each in given]
        if not self._as_columns:
            return concat(parts)
        return concat([part if part.ndim > 1 else part[:, None] for part in parts], -1)


mgrid, ogrid = _Grid(sparse=False), _Grid(sparse=True)
r_, c_ = _Joiner(as_columns=False), _Joiner(as_columns=True)


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Any:
    """`base` to the powers that `linspace` gives."""
    if unmoved(base).ndim:
        start, stop, base = broadcast_arrays(*map(operand, (start, stop, base)))
    result = moveaxis(_core.pow(base, linspace(start, stop, num, endpoint)), 0, axis)
    return result if dtype is None else result.astype(dtype)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: DTypeLike | None = None, axis: int = 0
) -> Any:
    """Numbers from `start` to `stop`, each a fixed multiple of the one before."""
    if any((unmoved(end) == 0).any() for end in (start, stop)):
        raise ValueError("a geometric sequence cannot include zero")
    first, last = operand(start, np.float64), operand(stop, np.float64)
    sign = _core.sign(first)
    result = logspace(_core.log10(first * sign), _core.log10(last * sign), num, endpoint) * sign
    place = facing(_core.arange(0, 1, num, np.int64), 0, result.ndim)
    result = _core.where(place == 0, first, _core.where(place == num - 1, last, result) if endpoint else result)
    return moveaxis(result if dtype is None else result.astype(dtype), 0, axis)


@numpy_out
def vander(x: Input, N: int | None = None, increasing: bool = False) -> Result:
    """A row of N powers for each element, the highest first."""
    if (line := operand(x)).ndim != 1:
        raise ValueError(f"vander takes a flat array, not one of the shape {line.shape}")
    column = _core.arange(0, 1, line.size if N is None else N, np.int64)
    powers = cumprod(_core.where(column == 0, 1, line.astype(result_type(line, np.int64))[:, None]), 1)
    return powers if increasing else powers[:, ::-1]


def _cosine_window(count: int, *weights: float) -> Any:
    if (count := operator.index(count)) <= 1:
        return _core.full(max(count, 0), 1, np.float64)
    angle = _core.arange(1 - count, 2, count, np.float64) * math.pi / (count - 1)
    return sum((weight * _core.cos(angle * turns) for turns, weight in enumerate(weights[1:], 1)), weights[0])


def hanning(M: int) -> Any:
    """The Hann window of M points."""
    return _cosine_window(M, 0.5, 0.5)


def hamming(M: int) -> Any:
    """The Hamming window of M points."""
    return _cosine_window(M, 0.54, 0.46)


def blackman(M: int) -> Any:
    """The Blackman window of M points."""
    return _cosine_window(M, 0.42, 0.5, 0.08)
