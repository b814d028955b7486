"""Running sums and products, and the differences that undo a sum."""

import operator
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store
from .._core import DeviceArray
from .._scans import cumprod, cumsum
from .manipulation import along, concat


def _edge(value: DeviceArray, x: DeviceArray, axis: int) -> DeviceArray:
    """A number becomes one layer across the axis of x."""
    return value if value.ndim else _core.broadcast(value, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))


def _cumulative(
    scan: Callable[..., Any], x: DeviceArray, axis: int | None, dtype: DTypeLike | None, initial: int | None
) -> Any:
    if axis is None and x.ndim > 1:
        raise ValueError(f"the array has {x.ndim} axes, so `axis` must say which")
    x = x if x.ndim else x[None]
    axis = normalize_axis_index(axis or 0, x.ndim)
    result = scan(x, axis, dtype)
    return result if initial is None else concat([_edge(_core.full((), initial, result.dtype), x, axis), result], axis)


@numpy_out
def cumulative_sum(
    x: Input,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Result:
    """`cumsum` along an axis, which only a flat array need not name. With `include_initial` it starts at 0."""
    return store(_cumulative(cumsum, operand(x), axis, dtype, 0 if include_initial else None), out)


@numpy_out
def cumulative_prod(
    x: Input,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Any = None,
    include_initial: bool = False,
) -> Result:
    """`cumprod` along an axis, which only a flat array need not name. With `include_initial` it starts at 1."""
    return store(_cumulative(cumprod, operand(x), axis, dtype, 1 if include_initial else None), out)


@numpy_out
def diff(x: Input, /, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Result:
    """Each element less the one before it, n times over. For bool, whether the two differ."""
    if (n := operator.index(n)) < 0:
        raise ValueError(f"the order of a difference cannot be {n}")
    x = operand(x)
    axis = normalize_axis_index(axis, x.ndim)
    if prepend is not None or append is not None:
        x = concat([_edge(operand(part), x, axis) for part in (prepend, x, append) if part is not None], axis)
    subtract = _core.not_equal if x.dtype == bool else _core.subtract
    for _ in range(min(n, x.shape[axis])):
        x = subtract(x[along(axis, 1, None)], x[along(axis, None, -1)])
    return x.copy()
