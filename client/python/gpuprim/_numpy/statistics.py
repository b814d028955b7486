"""Weighted means, ranges and correlations."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store
from .._standard.data_types import result_type
from .._standard.manipulation import concat
from .._standard.views import expand_dims
from .arranging import atleast_2d
from .common import Axes, axes_of, floats, is_float
from .diagonals import diagonal


@numpy_out
def ptp(a: Input, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Result:
    """The greatest element less the least."""
    x = operand(a)
    return store(x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims), out)


@numpy_out
def average(
    a: Input, axis: Axes = None, weights: "Input | None" = None, returned: bool = False, *, keepdims: bool = False
) -> Result:
    """The mean, with weights of the array's shape or of that along `axis`. It does not wait to check their sum."""
    axes = axes_of(x := operand(a), axis)
    if weights is None:
        mean = x.mean(axis, keepdims=keepdims)
        return (mean, _core.full(mean.shape, x.size / max(mean.size, 1), mean.dtype)) if returned else mean
    each = operand(weights)
    if each.shape != x.shape:
        if axis is None:
            raise TypeError(f"weights of the shape {each.shape} need an axis, since the array has {x.shape}")
        if each.shape != tuple(x.shape[one] for one in axes):
            raise ValueError(f"weights of the shape {each.shape} do not fit the axes {axes} of {x.shape}")
        each = _core.permute(each, sorted(range(len(axes)), key=axes.__getitem__))
        each = expand_dims(each, [one for one in range(x.ndim) if one not in axes])
    each = each.astype(result_type(x, each) if is_float(x) else np.float64, copy=False)
    total = each.sum(axis, keepdims=keepdims)
    mean = (x * each).sum(axis, keepdims=keepdims) / total
    return (mean, _core.broadcast(total, mean.shape).copy()) if returned else mean


def _variables(given: Input, in_rows: bool) -> Any:
    if (x := operand(given)).ndim > 2:
        raise ValueError(f"the observations have {x.ndim} axes, but may have at most 2")
    return atleast_2d(x) if in_rows or x.ndim < 2 else x.T


@numpy_out
def cov(
    m: Input,
    y: "Input | None" = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: "Input | None" = None,
    aweights: "Input | None" = None,
    *,
    dtype: DTypeLike | None = None,
) -> Result:
    """The covariance of each pair of variables, which are the rows, or without `rowvar` the columns."""
    x = _variables(m, rowvar) if y is None else concat([_variables(m, rowvar), _variables(y, rowvar)])
    x, lost = x.astype(np.float64 if dtype is None else dtype), int(not bias) if ddof is None else ddof
    given = [floats(each).astype(x.dtype) for each in (fweights, aweights) if each is not None]
    if any(each.shape != x.shape[1:] or (each < 0).any() for each in given):
        raise ValueError(f"the weights must be {x.shape[1]} numbers, none of them negative")
    if not given:
        x = x - x.mean(1, keepdims=True)
        return (_core.contract(x[:, None], x, -1) / max(x.shape[1] - lost, 0)).squeeze()
    weights = given[0] * given[1] if len(given) == 2 else given[0]
    mean, total = average(x, 1, weights, returned=True, keepdims=True)
    freedom = total - lost * (1 if aweights is None else (weights * given[-1]).sum() / total)
    return (_core.contract((x - mean)[:, None], (x - mean) * weights, -1) / _core.maximum(freedom, 0)).squeeze()


@numpy_out
def corrcoef(x: Input, y: "Input | None" = None, rowvar: bool = True, *, dtype: DTypeLike | None = None) -> Result:
    """Pearson's correlation of each pair of variables, given as to `cov`."""
    covariance = cov(operand(x), y, rowvar, dtype=dtype)
    if not covariance.ndim:
        return covariance / covariance
    deviation = _core.sqrt(diagonal(covariance))
    return _core.clip(covariance / deviation[:, None] / deviation, -1, 1)
