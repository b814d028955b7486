"""The methods of a ufunc, and ufuncs that are made of others."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import _calls, _core, _scans
from .._arguments import Input, Result, as_output, in_reach, numpy_out, operand, store
from .._core import DeviceArray
from .._indexing import take
from .._primitives import gather, join, scatter, split
from .._primitives import indices as counting
from .._standard.data_types import kind_of, result_type
from .._standard.manipulation import along, concat, repeat
from .._standard.views import expand_dims
from .._subscripts import fitted, locate
from .common import Axes, as_lines, axes_of, integers, is_float, lacking, operands
from .counting import totals_by_key
from .missing import nanmax, nanmin

# The operator of scans that each ufunc is. The logical ones first make their elements bool.
_OPERATORS: dict[str, Any] = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    **{f"{family}_{name}": name for family in ("bitwise", "logical") for name in ("and", "or", "xor")},
}


def _operator(ufunc: Any, method: str, x: DeviceArray) -> tuple[Any, DeviceArray]:
    name = ufunc.__name__
    if name not in _OPERATORS:
        raise lacking(f"{name}.{method}", f"{method} is for {', '.join(_OPERATORS)}")
    return _OPERATORS[name], x.astype(bool) if name.startswith("logical") else x


def _log_sum_exp(x: DeviceArray, axis: Axes, keepdims: bool) -> Any:
    x = x if is_float(x) else x.astype(_core.promote(x.dtype, np.float16))
    greatest = x.max(axis, keepdims=True, initial=-math.inf)
    shift = _core.where(_core.isfinite(greatest), greatest, 0)
    total = _core.log(_core.exp(x - shift).sum(axis, keepdims=keepdims))
    return total + shift.reshape(total.shape)


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "add": _core.sum,
    "multiply": _core.prod,
    "minimum": _core.min,
    "maximum": _core.max,
    "fmin": nanmin,
    "fmax": nanmax,
}


@numpy_out
def reduce(
    self: Any,
    array: Input,
    axis: Axes = 0,
    dtype: DTypeLike | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Result:
    """Combines the elements along some axes, in gpuprim's order of summation."""
    x, name = operand(array, dtype), self.__name__
    axis = None if not x.ndim and axis in (0, -1) else axis
    more = {} if where is True else {"where": where}
    if name in _REDUCTIONS:
        more |= {} if initial is None else {"initial": initial}
        more |= {"dtype": dtype} if name in ("add", "multiply") else {}
        return _REDUCTIONS[name](x, axis=axis, out=out, keepdims=keepdims, **more)
    if name in ("logical_and", "logical_or"):
        result = (x.all if name == "logical_and" else x.any)(axis, keepdims=keepdims, **more)
    elif name == "logaddexp":
        result = _log_sum_exp(x if where is True else _core.where(where, x, -math.inf), axis, keepdims)
    else:
        op, x = _operator(self, "reduce", x)
        if where is not True:
            x = _core.where(where, x, ~x.dtype.type(0) if op == "and" else x.dtype.type(0))
        result = _scans.reduce(as_lines(x, axes := axes_of(x, axis)), op, -1)
        result = expand_dims(result, axes) if keepdims else result
    return store(result if initial is None else self(result, operand(initial, result.dtype)), out)


@numpy_out
def accumulate(self: Any, array: Input, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None) -> Result:
    """The running results along an axis."""
    op, x = _operator(self, "accumulate", operand(array))
    return _scans.scan(x, op, normalize_axis_index(axis, x.ndim), dtype, out)


@numpy_out
def reduceat(
    self: Any, array: Input, indices: Input, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None
) -> Result:
    """Reduces from each index up to the next. Where the next is no greater, it gives that one element."""
    op, x = _operator(self, "reduceat", operand(array))
    axis, starts = normalize_axis_index(axis, x.ndim), integers(indices, "the indices")
    if starts.ndim != 1:
        raise ValueError(f"the indices must be flat, but have the shape {starts.shape}")
    extent = x.shape[axis]
    if not starts.size:
        return store(x[along(axis, 0, 0)].astype(_scans.accumulated(x.dtype, op) if dtype is None else dtype), out)
    if ((starts < 0) | (starts >= extent)).any():
        raise IndexError(f"an index of reduceat is out of bounds for an axis of {extent} elements")
    offsets = concat([starts, _core.full(1, extent, np.int64)])
    if (offsets[1:] > offsets[:-1]).all():
        first = int(starts[0])
        x, offsets = x[along(axis, first, None)], offsets - first
    else:  # the segments may overlap, so they are laid end to end
        lengths = _core.maximum(offsets[1:] - starts, 1)
        offsets = concat([_core.full(1, 0, np.int64), _scans.cumsum(lengths)])
        shifts = repeat(starts - offsets[:-1], lengths)
        x = take(x, shifts + counting(shifts.size), axis)
    return _scans.reduce(x, op, axis, dtype, out, offsets=offsets)


@numpy_out
def outer(self: Any, a: Input, b: Input, /, **options: Any) -> Result:
    """The function of every pair: the axes of a, and then those of b."""
    if self.nin != 2:
        raise ValueError(f"outer is for functions of two arguments, and {self.__name__} has {self.nin}")
    left, right = operand(a), operand(b)
    return self(left[(..., *(None,) * right.ndim)], right, **options)


def at(self: Any, a: Any, indices: Any, b: Any = None, /) -> None:
    """`a[indices] = f(a[indices], b)`, where an index that repeats counts each time.

    The values for one place are first combined with each other, so the bits do not depend on the run or the device.
    """
    name = self.__name__
    if name != "subtract" and name not in _OPERATORS:
        raise lacking(f"{name}.at", f"at is for subtract, {', '.join(_OPERATORS)}")
    if b is None:
        raise ValueError(f"{name}.at needs the values")
    array = as_output(a, "the array")
    target, given = operands(array, b)
    working = result_type(target, given)
    if not is_float(target) and kind_of(working) == "f":
        if kind_of(result_type(given)) == "f":
            raise TypeError(f"{name}.at gives {working}, which cannot be stored in place in {target.dtype}")
        working = target.dtype  # no integer holds both types, but they wrap alike
    op, values = _operator(_core.add if name == "subtract" else self, "at", operand(given, working))
    memory, found, trusted = locate(target, indices)
    values = join(split(fitted(values, found))[0], split(found)[1])
    keys, totals = totals_by_key(found, values, memory.size, op)
    results = self(gather(memory, keys, trusted=trusted), totals)
    scatter(memory, keys, results, trusted=trusted, distinct=True)
    if in_reach(array) is None:
        store(target, array)


class Formula:
    """A ufunc that is a few others. They fuse, so it costs one pass all the same."""

    def __init__(self, formula: Callable[..., Any]) -> None:
        self._formula, self.__name__, self.__doc__ = formula, formula.__name__, formula.__doc__
        self.nin, self.__module__ = formula.__code__.co_argcount, formula.__module__

    def _record(self, *arguments: Any) -> Any:
        if len(arguments) != self.nin:
            raise TypeError(f"{self.__name__} takes {self.nin} arguments, not {len(arguments)}")
        return self._formula(*operands(*arguments))

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if not options and len(arguments) == self.nin and isinstance(arguments[0], DeviceArray):
            return self._record(*arguments)
        return _calls.apply(self, arguments, **options)  # type: ignore[arg-type]

    def __reduce__(self) -> str:
        return self.__name__

    def __repr__(self) -> str:
        return f"<gpuprim.ufunc {self.__name__}>"


for _method in (reduce, accumulate, reduceat, outer, at):
    for _kind in (_core.ufunc, Formula):
        setattr(_kind, _method.__name__, _method)
