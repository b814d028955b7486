"""Runs of equal elements, and histograms. All NaNs are equal in a run, and so are -0 and +0."""

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arguments import Input, Result, numpy_out, operand, require_same_shape
from ._core import DeviceArray
from ._group_by import COUNT, in_groups
from ._host import as_numpy
from ._primitives import flat, split, split_flat
from ._scans import Op, accumulated, op_number
from ._sorting import sort
from ._types import INDEX, number, unsigned


def _for_each_run(
    name: str, x: DeviceArray, keys: DeviceArray | None, *dtypes: np.dtype[Any], **options: Any
) -> list[DeviceArray]:
    """A primitive whose results are as long as there are runs."""
    room, length = split_flat(x)
    count, results = _core.empty((), INDEX), [_core.empty(room.size, dtype) for dtype in dtypes]
    if not room.size:
        return results
    inputs = room, length, None if keys is None else split(keys)[0]
    _core.primitive(name, inputs, (results[0], count, *results[1:]), **options)
    return [_core.truncate(result, count) for result in results]


@numpy_out
def runs(a: Input) -> tuple[Result, Result]:
    """Run-length encoding of the flattened array: each run's first element, and its length. np.repeat undoes it."""
    x = operand(a)
    firsts, lengths = _for_each_run("runs", x, None, x.dtype, INDEX)
    return firsts, lengths


@numpy_out
def unique(a: Input, *, return_counts: bool = False) -> Result:
    """np.unique."""
    x = operand(a)
    if x.dtype.kind in "biu" and x.dtype.itemsize <= 2:  # wider ones may be all distinct, and a sort is then quicker
        distinct, *counts = in_groups([x], [COUNT] if return_counts else [])
        return (distinct, *counts) if return_counts else distinct
    x = sort(flat(x))
    return runs(x) if return_counts else _for_each_run("runs", x, None, x.dtype)[0]


@numpy_out
def reduce_by_key(keys: Input, values: Input, op: Op = "sum", dtype: DTypeLike | None = None) -> tuple[Result, Result]:
    """For each run of equal keys, its key and the reduction of its values. After `sort_by_key`, that is a group-by."""
    names, x = operand(keys), operand(values)
    require_same_shape(x, names, "values")
    result_type = accumulated(x.dtype, op) if dtype is None else _core.as_dtype(dtype)
    if not np.can_cast(x.dtype, result_type):
        x = x.astype(result_type)
    options = {"op": op_number(op, result_type), "trusted": result_type.kind in "biu" or op not in ("and", "or", "xor")}
    totals, firsts = _for_each_run("reduce_by_key", x, names, result_type, names.dtype, **options)
    return firsts, totals


def _extremes(x: DeviceArray) -> NDArray[Any]:
    """Waits for the least and the greatest element, or finds none."""
    return operand([x.min(), x.max()]).numpy() if x.size else np.empty(0, x.dtype)


def _count(x: DeviceArray, bins: int, edges: DeviceArray | None = None, **options: Any) -> DeviceArray:
    room, length = split_flat(x)
    counts = _core.empty(bins, INDEX)
    if bins:
        _core.primitive("histogram", (room, length, edges), (counts,), **{"trusted": edges is None} | options)
    return counts


def _wide_ends(ends: Any) -> list[Any] | None:
    """The two ends of a range, if one is an integer that float64 may round."""
    numbers = [end.item() if isinstance(end, np.generic | np.ndarray) else end for end in ends]
    if len(numbers) != 2 or not all(map(math.isfinite, numbers)):
        return None
    exact = [
        int(number) if number == int(number) and -(2**63) <= number < 2**64 else float(number) for number in numbers
    ]
    return exact if any(isinstance(number, int) and abs(number) >= 2**53 for number in exact) else None


def _wide_histogram(source: DeviceArray, bins: int, low: Any, high: Any) -> tuple[Result, Result]:
    """NumPy's edges could put the least and the greatest element outside the range, or all be equal."""
    if bins < 1 or low > high:
        raise ValueError(f"the range from {low} to {high} cannot be cut into {bins} bins")
    edges = np.linspace(float(low), float(high), bins + 1)
    if low < high:
        return _count(source, bins, low=number(low, "an edge"), high=number(high, "an edge")), edges
    # NumPy widens such a range by a half on each side.
    counts = _core.full(bins, 0, INDEX)
    counts[bins // 2] = _count(source, 1, operand([low, high]))
    return counts, edges


def edge_arguments(x: DeviceArray, bins: Any, ends: Any) -> tuple[NDArray[Any], Any, Any]:
    """What np.histogram_bin_edges needs, which is at most two elements of x."""
    if isinstance(bins, str):
        raise TypeError(f"gpuprim has no estimate {bins!r} of the bins: give their number or their edges")
    wanted = as_numpy(bins)
    sample = _extremes(x) if ends is None and not wanted.ndim else np.empty(0, x.dtype)
    ends = None if ends is None else [end.item() if isinstance(end, DeviceArray) else end for end in ends]
    return sample.view(np.uint8) if sample.dtype == bool else sample, wanted[()], ends


def _count_in_plain_range(source: DeviceArray, bins: Any, ends: Any) -> DeviceArray | None:
    """The commonest histogram of floats needs nothing from the host, so it can run while NumPy works out the edges."""
    if type(bins) is not int or type(ends) not in (tuple, list) or len(ends) != 2 or source.dtype.char not in "fd":
        return None
    if not {*map(type, ends)} <= {int, float} or not 0 < bins <= 2**16 or not -1e30 < ends[0] < ends[1] < 1e30:
        return None
    low, high = map(float, ends)
    step = (high - low) / bins
    if step < 1e-5 * max(-low, high, 1e-25):  # neighbouring edges may round to one number
        return None
    if source.dtype == np.float64:
        return _count(source, bins, low=low, high=high)
    if np.float32(bins * step + low) != np.float32(high):
        return None
    return _count(source, bins, _core.arange(low, step, bins + 1, np.float32), trusted=True)


@numpy_out
def histogram(a: Input, bins: int | Input = 10, range: tuple[Any, Any] | None = None) -> tuple[Result, Result]:
    """np.histogram, for a number of bins or for their edges. Without `range`, a number of bins costs a wait."""
    source = operand(a)
    if (counts := _count_in_plain_range(source, bins, range)) is not None:
        return counts, np.histogram_bin_edges(np.empty(0, source.dtype), counts.size, range)
    bins = operand(bins) if _core.is_cuda(bins) else bins
    if isinstance(bins, DeviceArray) and bins.ndim:
        if bins.ndim != 1 or not bins.size:
            raise ValueError(f"the edges have the shape {bins.shape}, but must be flat and not empty")
        return _count(source, bins.size - 1, bins), bins
    sample, wanted, ends = edge_arguments(source, bins, range)
    even = not wanted.ndim
    if even and source.dtype.kind in "iu" and (wide := _wide_ends(sample if ends is None else ends)):
        return _wide_histogram(source, operator.index(wanted), *wide)
    edges = np.histogram_bin_edges(sample, wanted, ends)
    # The daemon works out the same edges, unless NumPy has rounded them: to a narrower float, or in a narrow range.
    if even and edges.dtype == np.float64 and edges[1] - edges[0] > 32 * np.spacing(max(-edges[0], edges[-1], 1e-290)):
        return _count(source, edges.size - 1, low=float(edges[0]), high=float(edges[-1])), edges
    return _count(source, max(edges.size - 1, 0), operand(edges)), edges


def number_of_bins(x: DeviceArray, minlength: int, length: int | None) -> int:
    """For `bincount`. Without `length` it waits for the greatest element."""
    bins = unsigned(minlength if length is None else length, 63, "the number of bins")
    if length is not None and minlength:
        raise ValueError("minlength and length exclude each other")
    if x.dtype.kind not in "biu" and split(x)[0].size:
        raise TypeError(f"bincount takes integers, not {x.dtype}")
    if length is not None or not x.size:
        return bins
    # Without their sign the negative elements are the greatest, so one pass finds those too.
    is_signed = x.dtype.kind == "i"
    greatest = int((x.astype(f"u{x.dtype.itemsize}") if is_signed else x).max())
    if is_signed and greatest > np.iinfo(x.dtype).max:
        raise ValueError(f"bincount has no bin for {int(x.min())}")
    return max(bins, greatest + 1)


@numpy_out
def bincount(x: Input, *, minlength: int = 0, length: int | None = None) -> Result:
    """np.bincount, which waits for the greatest element. With `length` it does not, and leaves out what has no bin."""
    bins = number_of_bins(source := operand(x), minlength, length)
    return _count(source, bins, truncate=length is not None) if split(source)[0].size else _core.full(bins, 0, INDEX)
