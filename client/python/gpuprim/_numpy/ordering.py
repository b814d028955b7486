"""What follows from a sort: medians, quantiles and partitions. A sort puts NaN last, so leaving it out is counting."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core, _sorting
from .._arguments import Input, Result, numpy_out, operand, store, unmoved
from .._core import DeviceArray
from .._indexing import take_along_axis
from .._primitives import as_result, flat, with_axis
from .._standard.manipulation import concat
from .._standard.views import expand_dims, moveaxis
from .._types import choice
from .common import Axes, as_lines, axes_of, floats, is_float, lacking, widened

# Where a partition takes less time than a sort, whose short rows stay on the chip.
_LONG_LINE, _MANY = 1 << 14, 1 << 22


def _partition(a: Input, kth: Any, axis: int | None, gives_indices: bool) -> Any:
    """A sort is a partition at every place, so it serves for several, and for short lines."""
    x, axis = with_axis(flat(x) if not (x := operand(a)).ndim and gives_indices else x, axis)
    places = [*map(operator.index, kth if np.iterable(kth) else [kth])]
    shape = x.shape if min(places, default=0) < 0 else _core.describe(x).room  # only the first waits for a length
    extent, is_empty = shape[axis], not math.prod(shape)
    for place in places:
        if not is_empty and not -extent <= place < extent:
            raise ValueError(f"kth is {place}, which is out of bounds for {extent} elements")
    if len(places) == 1 and extent >= _LONG_LINE and not is_empty:
        return _sorting.partitioned(x, places[0] % extent, axis, gives_indices=gives_indices)
    return (_sorting.argsort if gives_indices else _sorting.sort)(x, axis)


@numpy_out
def partition(a: Input, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Result:
    """A copy in which element `kth` is where a sort would put it, with none greater before it and none less after."""
    return _partition(a, kth, axis, gives_indices=False)


@numpy_out
def argpartition(a: Input, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Result:
    """The indices of `partition`."""
    return _partition(a, kth, axis, gives_indices=True)


@numpy_out
def lexsort(keys: "Sequence[Input] | Input", axis: int = -1) -> Result:
    """The indices that sort by the last key, then by the one before it, and so on."""
    columns = [operand(key) for key in keys]  # type: ignore[union-attr]
    return _sorting.argsort_by(columns[::-1], axis)


def _ordered_round(x: DeviceArray, axes: tuple[int, ...], skips_nan: bool, place_of: Callable[[Any], Any]) -> Any:
    """Sorted lines, the places in them that `place_of` gives for a count of elements, and that count.

    The count is a number, or an array whose last extent is 1. For one place, a long line shrinks to the two elements
    that enclose it. Either way a line ends with NaN if it had one.
    """
    lines = as_lines(x, axes)
    count = lines.shape[-1]
    if not count:
        return _core.full((*lines.shape[:-1], 1), math.nan, floats(x).dtype), place_of(1), 1
    if skips_nan and is_float(x):
        ordered = _sorting.sort(lines)
        counts = _core.maximum((ordered == ordered).sum(-1, keepdims=True), 1)
        return ordered, place_of(counts), counts
    place = place_of(count)
    if np.size(place) != 1 or count < _LONG_LINE or lines.size < _MANY:
        return _sorting.sort(lines), place, count
    below = min(int(np.asarray(place).item()), count - 2)
    parted = _sorting.partitioned(lines, below, lines.ndim - 1)
    return (
        concat([parted[..., below, None], parted[..., below + 1 :].min(-1, keepdims=True)], axis=-1),
        place - below,
        2,
    )


def _pick(ordered: DeviceArray, places: Any) -> Any:
    """Places that the host knows are a view, which fuses with what follows."""
    if not isinstance(places, DeviceArray) and np.size(places) == 1:
        return ordered[..., int(np.asarray(places).item()), None]
    wanted = operand(places).astype(np.int64, copy=False)
    return take_along_axis(ordered, _core.broadcast(wanted, (*ordered.shape[:-1], wanted.shape[-1])), -1)


def _spoiled(result: Any, ordered: DeviceArray, skips_nan: bool) -> Any:
    last = ordered[..., -1:]
    return result if skips_nan or not is_float(ordered) else _core.where(last != last, math.nan, result)


def _median(a: Input, axis: Axes, keepdims: bool, skips_nan: bool) -> Any:
    axes = axes_of(x := operand(a), axis)
    ordered, place, _ = _ordered_round(x, axes, skips_nan, lambda count: (count - 1) / 2)
    low, high = (floats(_pick(ordered, each)) for each in (place // 1, (place + 0.5) // 1))
    middle = _core.where(low == high, low, ((widened(low) + high) / 2).astype(low.dtype))
    result = _spoiled(middle, ordered, skips_nan)[..., 0].copy()
    return as_result(expand_dims(result, axes) if keepdims else result)


@numpy_out
def median(
    a: Input, axis: Axes = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Result:
    """The middle element, or the mean of the two in the middle. It is NaN if any element is."""
    return store(_median(a, axis, keepdims, skips_nan=False), out)


@numpy_out
def nanmedian(
    a: Input, axis: Axes = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Result:
    """The median of the elements that are not NaN."""
    return store(_median(a, axis, keepdims, skips_nan=True), out)


def _plotted(alpha: float, beta: float) -> Callable[[Any, Any], Any]:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


def _between_at_steps(place: Any) -> Any:
    return -(-place // 1) + (place % 1 == 0) * 0.5


# Where quantile q of n sorted elements lies, from 0. They are written with operators, so they run on either side.
_PLACES: dict[str, Callable[[Any, Any], Any]] = {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: ((n - 1) * q // 1 - (1 - n) * q // 1) / 2,
    "averaged_inverted_cdf": lambda n, q: _between_at_steps(n * q - 1),
    "interpolated_inverted_cdf": _plotted(0, 1),
    "hazen": _plotted(0.5, 0.5),
    "weibull": _plotted(0, 0),
    "median_unbiased": _plotted(1 / 3, 1 / 3),
    "normal_unbiased": _plotted(3 / 8, 3 / 8),
}

# The methods that give one of the elements, in its own type.
_WHOLE_PLACES: dict[str, Callable[[Any, Any], Any]] = {
    "lower": lambda n, q: (n - 1) * q // 1,
    "higher": lambda n, q: -((1 - n) * q // 1),
    "nearest": lambda n, q: ((n - 1) * q).round(),
    "inverted_cdf": lambda n, q: -((1 - n * q) // 1),
    "closest_observation": lambda n, q: (n * q).round() - 1,
}

# NumPy finds these methods' places by integers alone if q is an array of them, and its result's type follows.
_FREE_OF_FRACTIONS = ("averaged_inverted_cdf", "interpolated_inverted_cdf", "weibull")


def _interpolate(ordered: DeviceArray, place: Any, count: Any, dtype: np.dtype[Any]) -> Any:
    """It starts from the nearer element, so that the result grows with the place and never passes the other."""
    below = place // 1
    low, high = (widened(_pick(ordered, each).astype(dtype)) for each in (below, (below + 1).clip(0, count - 1)))
    part = operand(place - below)
    from_low, from_high = (high - low) * part.astype(low.dtype), (high - low) * (1 - part).astype(low.dtype)
    between = _core.where(part < 0.5, low + from_low, high - from_high)
    return _core.where((part == 0) | (low == high), low, between).astype(dtype, copy=False)


def _quantile(a: Input, q: Any, whole: int, axis: Axes, method: str, keepdims: bool, skips_nan: bool) -> Any:
    choice(method, [*_PLACES, *_WHOLE_PLACES], "method")
    given = unmoved(q)
    if not ((given >= 0) & (given <= whole)).all():
        raise ValueError(f"q must lie between 0 and {whole}")
    axes = axes_of(x := operand(a), axis)
    place_of, parts = (_PLACES | _WHOLE_PLACES)[method], given.astype(np.float64).reshape(-1) / whole
    ordered, place, count = _ordered_round(x, axes, skips_nan, lambda n: place_of(n, parts).clip(0, n - 1))
    is_weak, is_at_ends = type(q) in (int, float), whole == 1 and given.dtype.kind in "biu"
    if method in _WHOLE_PLACES or (is_at_ends and method == "linear"):
        result = _pick(ordered, place)
    elif is_at_ends and not is_weak and method in _FREE_OF_FRACTIONS:
        result = _pick(ordered, place).astype(_core.promote(x.dtype, (given * 1).dtype))
    else:
        dtype = floats(x).dtype if is_weak else _core.promote(x.dtype, (given / 1).dtype)
        result = _interpolate(ordered, place, count, dtype)
    result = moveaxis(_spoiled(result, ordered, skips_nan), -1, 0)
    result = expand_dims(result, [each + 1 for each in axes]) if keepdims else result
    return as_result(result.reshape(given.shape + result.shape[1:]).copy())


def _quantile_function(name: str, whole: int, skips_nan: bool) -> Callable[..., Result]:
    def function(
        a: Input,
        q: Any,
        axis: Axes = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        weights: None = None,
    ) -> Result:
        if weights is not None:
            raise lacking(f"{name} with weights")
        return store(_quantile(a, q, whole, axis, method, keepdims, skips_nan), out)

    function.__name__ = function.__qualname__ = name
    among = "the elements that are not NaN" if skips_nan else "the elements"
    function.__doc__ = f"The value below which the part q / {whole} of {among} lies, by any of NumPy's methods."
    return numpy_out(function)


quantile = _quantile_function("quantile", 1, skips_nan=False)
percentile = _quantile_function("percentile", 100, skips_nan=False)
nanquantile = _quantile_function("nanquantile", 1, skips_nan=True)
nanpercentile = _quantile_function("nanpercentile", 100, skips_nan=True)
