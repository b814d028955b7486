"""Diagonals and triangles of matrices."""

import operator
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Output, Result, as_output, numpy_out, operand, store, unmoved
from .._core import DeviceArray
from .._primitives import flat, indices, layout
from .._standard.creation import eye, tril, triu
from .._standard.searching import nonzero
from .._standard.views import moveaxis
from .arranging import resize


def diagonal(a: Input, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Result:
    """A view of the elements [i, i + offset] of two axes. Their place is taken by one axis, which comes last."""
    x = unmoved(a)
    if not isinstance(x, DeviceArray):
        return x.diagonal(offset, axis1, axis2)
    if x.ndim < 2:
        raise ValueError(f"a diagonal needs two axes, but the array has {x.ndim}")
    offset, moved = operator.index(offset), moveaxis(x, normalize_axis_tuple((axis1, axis2), x.ndim), (-2, -1))
    shape, strides, start = layout(moved[..., max(-offset, 0) :, max(offset, 0) :])
    return _core.strided(x, (*shape[:-2], min(shape[-2:])), (*strides[:-2], sum(strides[-2:])), start)


@numpy_out
def trace(
    a: Input, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None, out: Any = None
) -> Result:
    """The sum of a diagonal."""
    return diagonal(operand(a), offset, axis1, axis2).sum(-1, dtype, out)


@numpy_out
def diagflat(v: Input, k: int = 0) -> Result:
    """A square matrix of zeros with the elements on diagonal k."""
    line = flat(operand(v))
    result = _core.full((line.size + abs(k),) * 2, 0, line.dtype)
    diagonal(result, k)[...] = line
    return result


def diag(v: Input, k: int = 0) -> Result:
    """Diagonal k of a matrix, or the matrix that has a flat array as that diagonal."""
    if (x := unmoved(v)).ndim not in (1, 2):
        raise ValueError(f"diag takes an array of one or two axes, not {x.ndim}")
    return diagflat(x, k) if x.ndim == 1 else diagonal(x, k)


def fill_diagonal(a: Output, val: Any, wrap: bool = False) -> None:
    """Writes to the elements whose indices are all the same. With `wrap`, a tall matrix starts again after a gap."""
    if _core.is_cuda(a):
        fill_diagonal(changed := operand(a), val, wrap)
        store(changed, a)
        return None
    if not isinstance(a, DeviceArray):
        return np.fill_diagonal(unmoved(as_output(a, "the array")), np.asarray(val), wrap)
    shape, strides, start = layout(a)
    if a.ndim < 2 or (a.ndim > 2 and len(set(shape)) > 1):
        raise ValueError(f"the shape {shape} is neither a matrix's nor a cube's")
    values, rows = flat(operand(val, a.dtype)), range(0, shape[0] if wrap else 1, shape[1] + 1)
    counts = [min(shape[0] - row, *shape[1:]) for row in rows]
    if values.size:
        values, done = resize(values, sum(counts)), 0
        for row, count in zip(rows, counts, strict=True):
            _core.strided(a, (count,), (sum(strides),), start + row * strides[0])[...] = values[done : done + count]
            done += count


def identity(n: int, dtype: DTypeLike | None = None) -> DeviceArray:
    """A square matrix of zeros with ones on its diagonal."""
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> Result:
    """N rows of M elements: ones up to diagonal k, and zeros above it."""
    return tril(_core.full((N, N if M is None else M), 1, dtype), k)


def diag_indices(n: int, ndim: int = 2) -> tuple[DeviceArray, ...]:
    """The key of the diagonal."""
    return (indices(n),) * ndim


def tril_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    """The key of the elements up to diagonal k."""
    return nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> Any:
    """The key of the elements from diagonal k on."""
    return nonzero(triu(_core.full((n, n if m is None else m), True, bool), k))


def _matrix_shape(arr: Input) -> tuple[int, int]:
    if len(shape := unmoved(arr).shape) != 2:
        raise ValueError(f"the shape {shape} is not a matrix's")
    return shape[0], shape[1]


def diag_indices_from(arr: Input) -> tuple[DeviceArray, ...]:
    """`diag_indices` for an array."""
    if len(shape := unmoved(arr).shape) < 2 or len(set(shape)) > 1:
        raise ValueError(f"the shape {shape} is neither a square's nor a cube's")
    return diag_indices(shape[0], len(shape))


def tril_indices_from(arr: Input, k: int = 0) -> Any:
    """`tril_indices` for a matrix."""
    rows, columns = _matrix_shape(arr)
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: Input, k: int = 0) -> Any:
    """`triu_indices` for a matrix."""
    rows, columns = _matrix_shape(arr)
    return triu_indices(rows, k, columns)
