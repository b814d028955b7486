"""The functions of elements that take more than a ufunc does, or that only complex numbers need."""

import inspect
import operator
from typing import Any

import numpy as np

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store
from .._core import DeviceArray
from .creation import zeros_like
from .data_types import kind_of


def _signature(function: _core.ufunc) -> inspect.Signature:
    kind = inspect.Parameter
    names = {1: ["x"], 2: ["x1", "x2"], 3: ["x1", "x2", "x3"]}[function.nin]
    options = [kind(name, kind.KEYWORD_ONLY, default=value) for name, value in _OPTIONS.items()]
    return inspect.Signature([*(kind(name, kind.POSITIONAL_ONLY) for name in names), *options])


_OPTIONS = {"out": None, "dtype": None, "where": True}
_core.ufunc.__signature__ = property(_signature)  # type: ignore[attr-defined]


@numpy_out
def clip(
    x: Input, /, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None
) -> Result:
    """Keeps the elements between two bounds, either of which may be None. NaN in any of the three gives NaN."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise TypeError("a_min and a_max are other names for min and max, so a bound is given twice")
    low, high = a_min if min is None else min, a_max if max is None else max
    x = operand(x)
    if low is not None and high is not None:
        return _core.clip(x, low, high, out=out)
    if x.dtype.kind in "iu" and type(high if low is None else low) is int:  # which need not fit the type
        limits = np.iinfo(x.dtype)
        return _core.clip(x, limits.min if low is None else low, limits.max if high is None else high, out=out)
    if low is not None:
        return _core.maximum(x, low, out=out)
    return store(x.copy(), out) if high is None else _core.minimum(x, high, out=out)


def _round_floats(x: DeviceArray, decimals: int) -> Any:
    wide = x.astype(np.float32) if x.itemsize == 2 else x
    scale = 10.0 ** abs(decimals) if abs(decimals) <= 308 else np.inf
    if decimals < 0:
        whole = _core.round(wide / scale)
        return _core.where(_core.isfinite(x), _core.where(whole == 0, whole, whole * scale), x).astype(x.dtype)
    scaled = wide * scale
    return _core.where(_core.isfinite(scaled), _core.round(scaled) / scale, x).astype(x.dtype)


def _round_integers(x: DeviceArray, digits: int) -> Any:
    """Exact, where a float would lose the digits of a large integer."""
    wide = x.astype(np.uint64 if x.dtype.kind == "u" else np.int64)
    unit = 10 ** min(digits, 20)
    if unit > np.iinfo(wide.dtype).max:
        return zeros_like(x)
    whole, rest = divmod(wide, unit)
    return ((whole + (rest + (whole & 1) > unit // 2)) * unit).astype(x.dtype)


@numpy_out
def round(x: Input, /, decimals: int = 0, out: Any = None) -> Result:
    """Rounds to so many digits after the point, or before it if they are negative. A tie goes to the even one."""
    x, decimals = operand(x), operator.index(decimals)
    if decimals and kind_of(x.dtype) == "f":
        return store(_round_floats(x, decimals), out)
    return store(_round_integers(x, -decimals), out) if decimals < 0 else _core.round(x, out=out)


@numpy_out
def real(x: Input, /) -> Result:
    """The array itself, since every type is real."""
    return operand(x)


@numpy_out
def imag(x: Input, /) -> Result:
    """Zeros, since every type is real."""
    return zeros_like(x)


@numpy_out
def conj(x: Input, /, out: Any = None) -> Result:
    """A copy, since every type is real."""
    return store(operand(x).copy(), out)
