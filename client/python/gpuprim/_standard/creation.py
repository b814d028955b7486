"""New arrays. All but `empty` are formulas, which take no memory unless they have to be stored."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, unmoved
from .._array import asarray
from .._connection import Device, check_device
from .._core import DeviceArray
from .._primitives import as_long_as, flat, indices
from .._types import check_order
from .data_types import kind_of, result_type
from .views import broadcast_arrays, moveaxis

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


def empty(
    shape: Shape, dtype: DTypeLike | None = None, order: str | None = None, *, device: Device | None = None
) -> DeviceArray:
    """An array whose elements are unspecified until they are written."""
    check_order(order)
    check_device(device)
    return _core.empty(shape, np.float64 if dtype is None else dtype)


def ones(
    shape: Shape, dtype: DTypeLike | None = None, order: str | None = None, *, device: Device | None = None
) -> DeviceArray:
    """An array of ones."""
    check_order(order)
    check_device(device)
    return _core.full(shape, 1, np.float64 if dtype is None else dtype)


def full(
    shape: Shape,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Device | None = None,
) -> DeviceArray:
    """An array of one number, or of an array that is broadcast."""
    check_order(order)
    check_device(device)
    return _core.broadcast(operand(fill_value, dtype), shape).copy()


def empty_like(
    x: Input,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    shape: Shape | None = None,
    device: Device | None = None,
) -> DeviceArray:
    """`empty`, with the shape and the type of x."""
    check_order(order)
    model = unmoved(x)
    dtype = model.dtype if dtype is None else dtype
    if shape is None and isinstance(model, DeviceArray):
        return as_long_as(model, empty(_core.describe(model).room, dtype, device=device))
    return empty(model.shape if shape is None else shape, dtype, device=device)


def full_like(
    x: Input,
    /,
    fill_value: Any,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    shape: Shape | None = None,
    device: Device | None = None,
) -> DeviceArray:
    """`full`, with the shape and the type of x."""
    check_order(order)
    model = unmoved(x)
    value = operand(fill_value, model.dtype if dtype is None else dtype)
    if shape is None and isinstance(model, DeviceArray) and value.ndim < model.ndim:
        return as_long_as(model, full(_core.describe(model).room, value, device=device))
    return full(model.shape if shape is None else shape, value, device=device)


def zeros_like(
    x: Input,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    shape: Shape | None = None,
    device: Device | None = None,
) -> DeviceArray:
    """`zeros`, with the shape and the type of x."""
    return full_like(x, 0, dtype, order, shape=shape, device=device)


def ones_like(
    x: Input,
    /,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    shape: Shape | None = None,
    device: Device | None = None,
) -> DeviceArray:
    """`ones`, with the shape and the type of x."""
    return full_like(x, 1, dtype, order, shape=shape, device=device)


def _number(given: Any) -> int | float:
    number = given.item() if isinstance(given, DeviceArray | np.ndarray | np.generic) else given
    if not isinstance(number, int | float):
        raise TypeError(f"arange takes real numbers, not {type(number).__name__}")
    return number


def _count_steps(start: float, stop: float, step: float) -> int:
    if not step:
        raise ZeroDivisionError("the step of arange is 0")
    if isinstance(start + stop + step, int):
        return max(int(-((start - stop) // step)), 0)
    steps = (stop - start) / step
    if not math.isfinite(steps):
        raise ValueError(f"the steps of {step} from {start} to {stop} cannot be counted")
    # The quotient may underflow, but the start is still before the stop.
    return max(math.ceil(steps), int(start < stop if step > 0 else start > stop))


def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: Device | None = None,
) -> DeviceArray:
    """Numbers from `start` in equal steps, up to but not including `stop`. With one argument it starts at 0."""
    check_device(device)
    if stop is None:
        start, stop = None, start
    start, stop, step = _number(0 if start is None else start), _number(stop), _number(1 if step is None else step)
    count, whole = _count_steps(start, stop, step), isinstance(start + stop + step, int)
    dtype = _core.as_dtype((np.int64 if whole else np.float64) if dtype is None else dtype)
    if not count:
        return _core.empty(0, dtype)
    if count == 1:
        return full(1, start, dtype)
    if kind_of(dtype) == "f" and not (whole and max(abs(start), abs(stop), abs(step)) < 2**63):
        # NumPy's float64 steps by the distance of its first two elements.
        first = float(start)
        return _core.arange(first, (first + step) - first if dtype == np.float64 else float(step), count, dtype)
    first, second = int(start), int(start + step)
    if kind_of(dtype) != "f":
        np.array([first, second], dtype)  # raises if they do not fit
    return _core.arange(first, (second - first + 2**63) % 2**64 - 2**63, count, dtype)


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: Device | None = None,
) -> Any:
    """`num` numbers in equal steps. The ends may be arrays, and are not waited for."""
    check_device(device)
    if (num := operator.index(num)) < 0:
        raise ValueError(f"linspace cannot make {num} numbers")
    ends = [end if type(end) in (int, float) else unmoved(end) for end in (start, stop)]
    inexact = result_type(*ends, 1.0)
    on_device = any(isinstance(end, DeviceArray) for end in ends)
    start, stop = (operand(end, inexact) if on_device else np.asarray(end, inexact) for end in ends)

    steps, distance = num - 1 if endpoint else num, stop - start
    step = distance / steps if steps > 0 else math.nan
    index = indices(num).reshape((num,) + (1,) * distance.ndim)
    counted = index.astype(inexact)
    if steps <= 0:
        result = counted * distance + start
    elif on_device or not np.all(step):  # the step may have underflowed
        result = _core.where(step == 0, counted / steps * distance, counted * step) + start
    else:
        result = counted * step + start
    if endpoint and num > 1:
        result = _core.where(index == steps, stop, result)
    if dtype is not None:
        result = (_core.floor(result) if _core.as_dtype(dtype).kind in "iu" else result).astype(dtype)
    result = moveaxis(result, 0, axis) if axis else result
    return (result, step) if retstep else result


def _against_diagonal(compare: _core.ufunc, rows: int, columns: int, k: int) -> Any:
    """Compares each element's column with the one at which diagonal k crosses its row."""
    k = max(-rows - 1, min(operator.index(k), columns))
    return compare(indices(columns), _core.arange(k, 1, rows, np.int64)[:, None])


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: Device | None = None,
) -> DeviceArray:
    """N rows of M zeros, with ones on the diagonal that is k places above the main one."""
    check_order(order)
    check_device(device)
    rows, columns = operator.index(N), operator.index(N if M is None else M)
    if rows < 0 or columns < 0:
        raise ValueError(f"the shape {rows, columns} has a negative extent")
    diagonal: DeviceArray = _against_diagonal(_core.equal, rows, columns, k)
    return diagonal.astype(np.float64 if dtype is None else dtype)


def _triangle(compare: _core.ufunc, x: DeviceArray, k: int) -> Any:
    if not x.ndim:
        raise ValueError("a triangle is part of a matrix, but the array has no axes")
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    return _core.where(_against_diagonal(compare, rows, columns, k), x, x.dtype.type(0))


@numpy_out
def tril(x: Input, /, k: int = 0) -> Result:
    """The matrices in the last two axes, with zeros above diagonal k."""
    return _triangle(_core.less_equal, operand(x), k)


@numpy_out
def triu(x: Input, /, k: int = 0) -> Result:
    """The matrices in the last two axes, with zeros below diagonal k."""
    return _triangle(_core.greater_equal, operand(x), k)


@numpy_out
def meshgrid(
    *arrays: Input, copy: bool = True, sparse: bool = False, indexing: Literal["xy", "ij"] = "xy"
) -> tuple[Result, ...]:
    """A grid of coordinates for each array. With "xy", the first two axes change places."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing must be 'xy' or 'ij', not {indexing!r}")
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = reversed(axes[:2])
    lines = [flat(asarray(array)) for array in arrays]
    grids = [
        line.reshape([line.size if each == axis else 1 for each in range(len(axes))])
        for line, axis in zip(lines, axes, strict=True)
    ]
    return tuple(grid.copy() if copy else grid for grid in (grids if sparse else broadcast_arrays(*grids)))
