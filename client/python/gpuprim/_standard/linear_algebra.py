"""Products of vectors and matrices. Each lines its arguments up with views, and is then one sum of products.

That sum has the order of every other, so `m @ v` has the bits of `(m * v).sum(-1)`, and the products are never stored.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store
from .._core import DeviceArray
from .views import broadcast_shapes, moveaxis


def _require_equal_extents(name: str, a: DeviceArray, a_axis: int, b: DeviceArray, b_axis: int) -> None:
    """The sum would broadcast an extent of 1. It waits for no length that is the same in both, or on another axis."""
    extents = [
        (_core.describe(x).room[axis], 0 if axis % x.ndim else _core.describe(x).length)
        for x, axis in ((a, a_axis), (b, b_axis))
    ]
    if extents[0] != extents[1] and a.shape[a_axis] != b.shape[b_axis]:
        raise ValueError(
            f"{name}: the shapes {a.shape} and {b.shape} do not fit: "
            f"the axes to sum along have {a.shape[a_axis]} and {b.shape[b_axis]} elements"
        )


def _stacks_times(a: DeviceArray, b: DeviceArray) -> DeviceArray:
    if a.ndim == b.ndim == 2:
        return _core.contract(a[..., None], b, -2)
    try:
        stack = broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ValueError(f"matmul: the stacks in the shapes {a.shape} and {b.shape} do not broadcast") from None
    if len(stack) + 3 <= _core.MAX_RANK:
        return _core.contract(a[..., None], b[..., None, :, :], -2)
    # The products would need one axis more than there can be.
    a, b = (_core.broadcast(x, stack + x.shape[-2:]).reshape(math.prod(stack), *x.shape[-2:]) for x in (a, b))
    return _stacks_times(a, b).reshape(*stack, a.shape[-2], b.shape[-1])


@numpy_out
def matmul(x1: Input, x2: Input, /, out: Any = None) -> Result:
    """x1 @ x2, for vectors, matrices, and stacks of matrices in the last two axes."""
    a, b = operand(x1), operand(x2)
    if not a.ndim or not b.ndim:
        raise ValueError("matmul: an argument has no axes; multiply by a number with *")
    _require_equal_extents("matmul", a, -1, b, -2 if b.ndim > 1 else -1)
    if b.ndim == 1:
        return store(_core.contract(a, b, -1), out)
    return store(_core.contract(a[:, None], b, -2) if a.ndim == 1 else _stacks_times(a, b), out)


@numpy_out
def vecdot(x1: Input, x2: Input, /, out: Any = None, *, axis: int = -1) -> Result:
    """The dot products of the vectors along an axis. The other axes are broadcast."""
    a, b = operand(x1), operand(x2)
    a_axis, b_axis = normalize_axis_index(axis, a.ndim), normalize_axis_index(axis, b.ndim)
    _require_equal_extents("vecdot", a, a_axis, b, b_axis)
    if a_axis - a.ndim != b_axis - b.ndim:  # broadcasting would not line them up
        a, b, axis = moveaxis(a, axis, -1), moveaxis(b, axis, -1), -1
    return store(_core.contract(a, b, axis), out)


@numpy_out
def tensordot(x1: Input, x2: Input, /, axes: int | Sequence[int | Sequence[int]] = 2) -> Result:
    """Sums products along pairs of axes: the last n of x1 and the first n of x2, or those in two sequences."""
    a, b = operand(x1), operand(x2)
    if not np.iterable(axes):
        if (count := operator.index(axes)) < 0:
            raise ValueError(f"tensordot: the number of axes cannot be {count}")
        axes = range(-count, 0), range(count)
    a_axes, b_axes = (normalize_axis_tuple(some, x.ndim) for some, x in zip(axes, (a, b), strict=True))
    if len(a_axes) != len(b_axes):
        raise ValueError(f"tensordot: {len(a_axes)} axes cannot be paired with {len(b_axes)}")
    for a_axis, b_axis in zip(a_axes, b_axes, strict=True):
        _require_equal_extents("tensordot", a, a_axis, b, b_axis)
    a, b = moveaxis(a, a_axes, range(-len(a_axes), 0)), moveaxis(b, b_axes, range(len(b_axes)))
    rows, columns, shared = a.shape[: a.ndim - len(a_axes)], b.shape[len(b_axes) :], math.prod(b.shape[: len(b_axes)])
    product = _stacks_times(a.reshape(math.prod(rows), shared), b.reshape(shared, math.prod(columns)))
    return product.reshape(rows + columns)
