"""Reductions and scans that leave NaN out. Each is the plain one with another element in NaN's place, which fuses."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store
from .._core import DeviceArray
from .._scans import cumprod, cumsum
from .common import Axes, is_float, widened


def _filled(a: Input, value: float) -> Any:
    x = operand(a)
    return _core.where(_core.isnan(x), value, x) if is_float(x) else x


def _present(x: DeviceArray, where: Any) -> Any:
    return x == x if where is True else (x == x) & where


@numpy_out
def nansum(
    a: Input, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False, **more: Any
) -> Result:
    """`sum`, with NaN as 0."""
    return _core.sum(_filled(a, 0), axis, dtype, out, keepdims, **more)


@numpy_out
def nanprod(
    a: Input, axis: Axes = None, dtype: DTypeLike | None = None, out: Any = None, keepdims: bool = False, **more: Any
) -> Result:
    """`prod`, with NaN as 1."""
    return _core.prod(_filled(a, 1), axis, dtype, out, keepdims, **more)


@numpy_out
def nancumsum(a: Input, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Result:
    """`cumsum`, with NaN as 0."""
    return cumsum(_filled(a, 0), axis, dtype, out)


@numpy_out
def nancumprod(a: Input, axis: int | None = None, dtype: DTypeLike | None = None, out: Any = None) -> Result:
    """`cumprod`, with NaN as 1."""
    return cumprod(_filled(a, 1), axis, dtype, out)


def _extreme(
    reduce: Callable[..., Any], loser: float, x: DeviceArray, axis: Axes, keepdims: bool, initial: Any, where: Any
) -> Any:
    more = {} if initial is None else {"initial": initial}
    more |= {} if where is True else {"where": where}
    if not is_float(x):
        return reduce(x, axis, keepdims=keepdims, **more)
    if initial is not None and not math.isnan(initial):
        return reduce(_filled(x, loser), axis, keepdims=keepdims, **more)
    more |= {} if initial is None else {"initial": loser}
    extreme = reduce(_filled(x, loser), axis, keepdims=keepdims, **more)
    return _core.where(_present(x, where).any(axis, keepdims=keepdims), extreme, math.nan)


@numpy_out
def nanmin(
    a: Input, axis: Axes = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Result:
    """The least element that is not NaN, or NaN if there is none."""
    return store(_extreme(_core.min, math.inf, operand(a), axis, keepdims, initial, where), out)


@numpy_out
def nanmax(
    a: Input, axis: Axes = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Result:
    """The greatest element that is not NaN, or NaN if there is none."""
    return store(_extreme(_core.max, -math.inf, operand(a), axis, keepdims, initial, where), out)


def _place(name: str, extreme: Callable[..., Any], x: DeviceArray, axis: int | None, keepdims: bool) -> Any:
    value = extreme(x, axis, keepdims=True)
    if is_float(x) and _core.isnan(value).any():
        raise ValueError(f"{name} has no answer for an all-NaN slice")
    return (x == value).argmax(axis, keepdims=keepdims)


@numpy_out
def nanargmin(a: Input, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Result:
    """The first place of `nanmin`. For floats it waits, to see that there is one."""
    return store(_place("nanargmin", nanmin, operand(a), axis, keepdims), out)


@numpy_out
def nanargmax(a: Input, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Result:
    """The first place of `nanmax`. For floats it waits, to see that there is one."""
    return store(_place("nanargmax", nanmax, operand(a), axis, keepdims), out)


def _working(x: DeviceArray, dtype: DTypeLike | None) -> tuple[DeviceArray, np.dtype[Any]]:
    """The elements in the type to compute in, and the type of the result."""
    result = x.astype(x.dtype if dtype is None else dtype, copy=False)
    if not is_float(result):
        raise TypeError(f"the result may be NaN, so its type cannot be {result.dtype}")
    return widened(result), result.dtype


def _mean(x: DeviceArray, present: DeviceArray, axis: Axes, keepdims: bool, ddof: float = 0) -> Any:
    count = present.sum(axis, keepdims=keepdims)
    total = _core.where(present, x, 0).sum(axis, keepdims=keepdims)
    mean = total / (count - ddof).astype(x.dtype)
    return _core.where(count > ddof, mean, math.nan) if ddof else mean


@numpy_out
def nanmean(
    a: Input,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Result:
    """The mean of the elements that are not NaN, or NaN if there are none."""
    if not is_float(x := operand(a)):
        return _core.mean(x, axis, dtype, out, keepdims, **({} if where is True else {"where": where}))
    x, result = _working(x, dtype)
    return store(_mean(x, _present(x, where), axis, keepdims).astype(result, copy=False), out)


def _spread(
    root: bool, x: DeviceArray, axis: Axes, dtype: Any, keepdims: bool, ddof: float, correction: Any, where: Any
) -> Any:
    if ddof and correction is not None:
        raise ValueError("ddof and correction exclude each other")
    ddof = ddof if correction is None else correction
    if not is_float(x):
        more = {} if where is True else {"where": where}
        return (x.std if root else x.var)(axis, dtype, None, ddof, keepdims, **more)
    x, result = _working(x, dtype)
    present = _present(x, where)
    variance = _mean(_core.square(x - _mean(x, present, axis, True)), present, axis, keepdims, ddof)
    return (_core.sqrt(variance) if root else variance).astype(result, copy=False)


@numpy_out
def nanvar(
    a: Input,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
) -> Result:
    """The variance of the elements that are not NaN, or NaN if there are no more than `ddof`."""
    return store(_spread(False, operand(a), axis, dtype, keepdims, ddof, correction, where), out)


@numpy_out
def nanstd(
    a: Input,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    correction: float | None = None,
) -> Result:
    """The square root of `nanvar`."""
    return store(_spread(True, operand(a), axis, dtype, keepdims, ddof, correction, where), out)
