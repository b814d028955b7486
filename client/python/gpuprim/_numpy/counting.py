"""Bins, with weights too. Those are added by a group-by, so no sum depends on the run."""

import builtins
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .. import _core, _groups
from .._arguments import Input, Result, numpy_out, operand, require_same_shape, to_numpy, unmoved
from .._core import DeviceArray
from .._group_by import Aggregate, in_bins, in_groups
from .._primitives import flat, join, split
from .._sorting import searchsorted, sort_by_key
from .common import facing, integers, is_float

_FEW_GROUPS = 1 << 21  # with more, a group-by leaves the GPU's cache, and a sort is quicker


def totals_by_key(keys: DeviceArray, values: DeviceArray, greatest: int, op: Any = "sum") -> tuple[Any, Any]:
    """The distinct keys, which lie from 0 to `greatest`, and each one's values combined, in their type.

    The bound spares what follows the room that the results do not fill.
    """
    if op in ("sum", "min", "max") and values.dtype != bool and min(greatest, split(keys)[0].size) <= _FEW_GROUPS:
        distinct, totals = in_groups([keys], [Aggregate(op, values, values.dtype)], most=greatest + 1)
        return distinct, totals
    keys, values = sort_by_key(flat(keys).astype(np.min_scalar_type(greatest)), flat(values))
    distinct, totals = _groups.reduce_by_key(keys, values, op, values.dtype)
    room, count = split(distinct)
    return join(room[: greatest + 1], count), join(split(totals)[0][: greatest + 1], count)


def _sum_in_bins(bin_of_each: Any, weights: DeviceArray, bins: int, dtype: DTypeLike = np.float64) -> DeviceArray:
    """Whatever has no bin is left out."""
    wanted = np.dtype(dtype)
    return in_bins(bin_of_each, Aggregate("max" if wanted.kind == "b" else "sum", weights, wanted), bins)


def _weights_for(x: DeviceArray, weights: Input) -> DeviceArray:
    require_same_shape(each := operand(weights), x, "weights")
    return each


@numpy_out
def bincount(x: Input, weights: "Input | None" = None, minlength: int = 0, *, length: int | None = None) -> Result:
    """How often each integer from 0 occurs, or the sum of its weights in float64. It waits for the greatest.

    With `length` it does not wait, and leaves out what has no bin.
    """
    if weights is None:
        return _groups.bincount(x, minlength=minlength, length=length)
    keys = operand(x)
    keys = integers(keys, "the elements of bincount") if is_float(keys) else keys
    return _sum_in_bins(keys, _weights_for(keys, weights), _groups.number_of_bins(keys, minlength, length))


@numpy_out
def digitize(x: Input, bins: Input, right: bool = False) -> Result:
    """The bin of each element, between edges that rise or fall. It waits for edges that are on the device."""
    edges = unmoved(bins)
    if edges.ndim != 1:
        raise ValueError(f"the edges must be flat, but have the shape {edges.shape}")
    side: Any = "left" if right else "right"
    if not (edges[1:] < edges[:-1]).any():
        return searchsorted(edges, operand(x), side)
    if (edges[1:] > edges[:-1]).any():
        raise ValueError("the edges must be monotonic, but both rise and fall")
    return edges.size - searchsorted(edges[::-1], operand(x), side)


def _edges(x: DeviceArray, bins: Any, ends: Any) -> Any:
    return np.histogram_bin_edges(*_groups.edge_arguments(x, bins, ends))


def histogram_bin_edges(a: Input, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    """The edges that `histogram` would give."""
    return _edges(operand(a), bins, range)


def _bin_of_each(x: DeviceArray, edges: Any) -> Any:
    """-1 or the number of bins for an element that has none. The last bin includes its upper edge."""
    return searchsorted(edges, x, "right") - 1 - (x == edges[-1])


def histogram(
    a: Input, bins: Any = 10, range: Any = None, density: bool | None = None, weights: "Input | None" = None
) -> Any:
    """Each bin's count, weight or density, and the edges. Without `range`, a number of bins costs a wait."""
    if weights is None and not density:
        return _groups.histogram(a, bins, range)
    x = operand(a)
    if weights is None:
        counts, edges = _groups.histogram(x, bins, range)
    else:
        each, edges = _weights_for(x, weights), unmoved(bins)
        edges = edges if edges.ndim else _edges(x, bins, range)
        if edges.ndim != 1 or not edges.size or (edges[1:] < edges[:-1]).any():
            raise ValueError("the edges must be flat, and must not fall")
        counts = _sum_in_bins(_bin_of_each(x, edges), each, edges.size - 1, each.dtype)
    if density:
        counts = counts / (edges[1:] - edges[:-1]).astype(np.float64) / counts.sum()
    return counts if _core.is_resident((a, bins, weights)) else to_numpy(counts), edges


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: "Input | None" = None
) -> tuple[Result, list[Any]]:
    """The histogram of points: the rows of an array, or a sequence with an array for each coordinate."""
    if isinstance(sample, Sequence):
        columns = [operand(each) for each in sample]
        columns = columns if columns and columns[0].ndim else [operand(sample)]
    else:
        columns = [points] if (points := operand(sample)).ndim == 1 else [*points.T]
    if len({column.shape for column in columns}) != 1 or columns[0].ndim != 1:
        raise ValueError("the coordinates must be flat arrays of one length")
    rank = len(columns)
    each_bins, ranges = [*bins] if np.iterable(bins) else [bins] * rank, [None] * rank if range is None else range
    if len(each_bins) != rank or len(ranges) != rank:
        raise ValueError(f"bins and range must have an entry for each of the {rank} coordinates")
    edges = [_edges(*each) for each in zip(columns, each_bins, ranges, strict=True)]
    shape = [each.size - 1 for each in edges]
    cell, inside, cells = 0, True, math.prod(shape)
    for column, each, extent in zip(columns, edges, shape, strict=True):
        found = _bin_of_each(column, each)
        cell, inside = cell * extent + found, inside & (found >= 0) & (found < extent)
    chosen = _core.where(inside, cell, cells)
    if weights is None:
        counts = _core.bincount(chosen, cells + 1, False)[:cells].astype(np.float64)
    else:
        counts = _sum_in_bins(chosen, _weights_for(chosen, weights), cells)
    counts = counts.reshape(shape)
    if density:
        total = counts.sum()
        for axis in builtins.range(rank):
            counts = counts / facing(np.diff(edges[axis]), axis, rank)
        counts = counts / total
    return counts if _core.is_resident((sample, bins, weights)) else to_numpy(counts), edges


def histogram2d(
    x: Input, y: Input, bins: Any = 10, range: Any = None, density: bool | None = None, weights: "Input | None" = None
) -> tuple[Result, Any, Any]:
    """The histogram of the points (x, y), and the edges along each."""
    shared_edges = np.iterable(bins) and len([*bins]) not in (1, 2)
    counts, edges = histogramdd([x, y], [bins, bins] if shared_edges else bins, range, density, weights)
    return counts, edges[0], edges[1]
