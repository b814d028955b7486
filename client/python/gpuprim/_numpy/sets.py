"""NumPy's functions of sets, in which all NaNs are one element."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core, _groups
from .._arguments import Input, Result, numpy_out, operand
from .._indexing import take
from .._primitives import flat, indices, scatter
from .._scans import cumsum
from .._sorting import sort, sort_by_key
from .._standard.manipulation import concat
from .._standard.sets import isin
from .._standard.views import moveaxis
from .common import as_lines
from .ordering import lexsort


def _differ(a: Any, b: Any, equal_nan: bool) -> Any:
    return (a != b) & ((a == a) | (b == b)) if equal_nan else a != b


@numpy_out
def unique(
    a: Input,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Result:
    """The distinct elements, or slices along an axis, in ascending order.

    It can also give where each is first, each element's place among them, and how often each occurs.
    """
    if axis is None and equal_nan and not return_index and not return_inverse:
        return _groups.unique(a, return_counts=return_counts)
    x = operand(a)
    axis = None if axis is None else normalize_axis_index(axis, x.ndim)
    if axis is None or x.ndim == 1:
        count = x.size
        ordered, order = sort_by_key(flat(x), indices(count))
        changes = _differ(ordered[1:], ordered[:-1], equal_nan)
    else:
        rows = as_lines(moveaxis(x, axis, 0), tuple(range(1, x.ndim)))
        count = len(rows)
        order = lexsort(rows.T[::-1]) if rows.size else indices(count)
        ordered = take(rows, order, 0)
        changes = (ordered[1:] != ordered[:-1]).any(1)
    starts = _core.full(count, True, bool)
    starts[1:] = changes
    firsts, group = order[starts], cumsum(starts) - 1
    results = [ordered[starts] if ordered.ndim == 1 else take(x, firsts, axis)]
    if return_index:
        results.append(firsts)
    if return_inverse:
        inverse = _core.empty(count, np.int64)
        scatter(inverse, order, group, trusted=True)
        results.append(inverse.reshape(x.shape) if axis is None else inverse)
    if return_counts:
        results.append(_groups.runs(group)[1])
    return tuple(results) if len(results) > 1 else results[0]


@numpy_out
def union1d(ar1: Input, ar2: Input) -> Result:
    """The distinct elements that are in either array, sorted."""
    return unique(concat([operand(ar1), ar2], None))


@numpy_out
def intersect1d(ar1: Input, ar2: Input, assume_unique: bool = False, return_indices: bool = False) -> Result:
    """The distinct elements that are in both arrays, sorted, and if asked where each is first in either."""
    if not return_indices:
        ordered = _merged(ar1, ar2)
        return ordered[:-1][ordered[1:] == ordered[:-1]]
    (a, a_firsts), (b, b_firsts) = unique(operand(ar1), True), unique(operand(ar2), True)
    both, firsts = concat([a, b]), concat([a_firsts, b_firsts])
    ordered, places = sort_by_key(both, firsts)
    twice = ordered[1:] == ordered[:-1]
    return ordered[:-1][twice], places[:-1][twice], places[1:][twice]


def _merged(a: Input, b: Input) -> Any:
    """The distinct elements of each array, sorted together."""
    return sort(concat([unique(operand(a)), unique(operand(b))]))


@numpy_out
def setxor1d(ar1: Input, ar2: Input, assume_unique: bool = False) -> Result:
    """The distinct elements that are in just one of the arrays, sorted."""
    ordered = _merged(ar1, ar2)
    edges = _core.full(ordered.size + 1, True, bool)
    edges[1:-1] = ordered[1:] != ordered[:-1]
    return ordered[edges[1:] & edges[:-1]]


@numpy_out
def setdiff1d(ar1: Input, ar2: Input, assume_unique: bool = False) -> Result:
    """The distinct elements of the first array that the second lacks. With `assume_unique` they keep their order."""
    a = flat(operand(ar1)) if assume_unique else unique(operand(ar1))
    return a[isin(a, operand(ar2), invert=True)]
