"""Derivatives, integrals, interpolation and convolution of samples."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, unmoved
from .._core import DeviceArray
from .._primitives import flat, gather
from .._scans import cumsum
from .._sorting import searchsorted, sort_by_key
from .._standard.manipulation import along, concat
from .._standard.running import diff
from .._standard.views import moveaxis
from .._types import choice
from .arranging import atleast_1d, sliding_window_view
from .common import Axes, axes_of, facing, floats
from .padding import pad


def _even_slopes(f: DeviceArray, step: Any, edge_order: int) -> tuple[Any, Any, Any]:
    """Along the first axis: at the first sample, between, and at the last."""
    between = (f[2:] - f[:-2]) / (2.0 * step)
    if edge_order == 1:
        return (f[1] - f[0]) / step, between, (f[-1] - f[-2]) / step
    first = -1.5 / step * f[0] + 2.0 / step * f[1] - 0.5 / step * f[2]
    return first, between, 0.5 / step * f[-3] - 2.0 / step * f[-2] + 1.5 / step * f[-1]


def _uneven_slopes(f: DeviceArray, steps: DeviceArray, edge_order: int) -> tuple[Any, Any, Any]:
    """The slopes of the parabola through each three samples, from those of its two chords."""
    chords = (f[1:] - f[:-1]) / steps
    bends = (chords[1:] - chords[:-1]) / (steps[1:] + steps[:-1])
    between = (chords[:-1] * steps[1:] + chords[1:] * steps[:-1]) / (steps[1:] + steps[:-1])
    if edge_order == 1:
        return chords[0], between, chords[-1]
    return chords[0] - bends[0] * steps[0], between, chords[-1] + bends[-1] * steps[-1]


def _derivative(f: DeviceArray, axis: int, spacing: Any, edge_order: int) -> DeviceArray:
    lines, result = moveaxis(f, axis, 0), _core.empty(f.shape, f.dtype)
    if len(lines) <= edge_order:
        raise ValueError(f"a gradient of order {edge_order} needs {edge_order + 1} samples, not {len(lines)}")
    if not unmoved(spacing).ndim:
        slopes = _even_slopes(lines, spacing, edge_order)
    elif (coordinates := floats(spacing)).shape == (len(lines),):
        slopes = _uneven_slopes(lines, facing(diff(coordinates), 0, f.ndim), edge_order)
    else:
        raise ValueError(f"coordinates of the shape {coordinates.shape} do not fit an axis of {len(lines)} samples")
    target = moveaxis(result, axis, 0)
    target[0], target[1:-1], target[-1] = slopes
    return result


@numpy_out
def gradient(f: Input, *spacings: Any, axis: Axes = None, edge_order: int = 1) -> Result:
    """The derivative along each axis, by central differences. A spacing is a number or the samples' coordinates."""
    choice(edge_order, (1, 2), "edge_order")
    axes = axes_of(x := floats(f), axis)
    if not spacings or (len(spacings) == 1 and not unmoved(spacings[0]).ndim):
        spacings = (spacings or (1.0,)) * len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"there are {len(spacings)} spacings for {len(axes)} axes")
    results = tuple(_derivative(x, *each, edge_order) for each in zip(axes, spacings, strict=True))
    return results[0] if len(results) == 1 else results


@numpy_out
def trapezoid(y: Input, x: "Input | None" = None, dx: Any = 1.0, axis: int = -1) -> Result:
    """The integral along an axis by the trapezoid rule, at the coordinates x or in steps of dx."""
    values = operand(y)
    place = normalize_axis_index(axis, values.ndim)
    if x is not None:
        at = operand(x)
        dx = facing(diff(at), place, values.ndim) if at.ndim == 1 else diff(at, axis=axis)
    return (dx * (values[along(place, 1, None)] + values[along(place, None, -1)]) / 2.0).sum(axis)


@numpy_out
def ediff1d(ary: Input, to_end: Any = None, to_begin: Any = None) -> Result:
    """`diff` of the flattened array, between the elements that are given to begin and to end it."""
    line = flat(operand(ary))
    parts = [operand(part) for part in (to_begin, line[1:] - line[:-1], to_end) if part is not None]
    return concat(parts, None, dtype=line.dtype) if len(parts) > 1 else parts[0]


@numpy_out
def unwrap(p: Input, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi) -> Result:
    """Adds multiples of the period, so that no step is longer than half of it, or than `discont`."""
    x = operand(p)
    steps, axis = diff(x, axis=axis), normalize_axis_index(axis, x.ndim)
    is_whole = (steps * period).dtype.kind in "iu"
    half = period // 2 if is_whole else period / 2
    short = (steps + half) % period - half
    if not is_whole or not period % 2:
        short = _core.where((short == -half) & (steps > 0), half, short)
    jumps = _core.where(abs(steps) < (period / 2 if discont is None else discont), 0, short - steps)
    result = x.astype(jumps.dtype)
    result[along(axis, 1, None)] = x[along(axis, 1, None)] + cumsum(jumps, axis)
    return result


@numpy_out
def interp(x: Input, xp: Input, fp: Input, left: Any = None, right: Any = None, period: Any = None) -> Result:
    """The line through the points (xp, fp), whose xp rise, at each x. Beyond them it is level, or repeats."""
    at, knots, values = (operand(each).astype(np.float64, copy=False) for each in (x, xp, fp))
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(f"xp and fp must be flat, not empty and equally long, not {knots.shape} and {values.shape}")
    if period is not None:
        if not period:
            raise ValueError("the period must not be 0")
        at, (knots, values) = at % abs(period), sort_by_key(knots % abs(period), values)
        knots = concat([knots[-1:] - abs(period), knots, knots[:1] + abs(period)])
        values, left, right = concat([values[-1:], values, values[:1]]), None, None
    stays_infinite = _core.isinf(values[:-1]) & (_core.isfinite(values[1:]) | (values[1:] == values[:-1]))
    slopes = concat([_core.where(stays_infinite, 0, diff(values) / diff(knots)), _core.full(1, 0, np.float64)])
    piece = _core.maximum(searchsorted(knots, at, "right") - 1, 0)
    start, value, slope = (gather(each, piece, trusted=True) for each in (knots, values, slopes))
    inside = _core.where(at == start, value, slope * (at - start) + value)
    inside = _core.where(at > knots[-1], values[-1] if right is None else right, inside)
    return _core.where(at < knots[0], values[0] if left is None else left, inside)


def _signals(a: Input, v: Input) -> list[DeviceArray]:
    both = [atleast_1d(each) for each in (operand(a), operand(v))]
    if any(each.ndim != 1 or not each.size for each in both):
        raise ValueError(f"the arrays must be flat and not empty, not of the shapes {both[0].shape}, {both[1].shape}")
    return both


def _overhang(end: DeviceArray, short: DeviceArray, widths: tuple[int, int]) -> DeviceArray:
    """Weights that hang over the end are left out, since an infinite one times the padding would be NaN."""
    inside = _core.full(end.size, True, bool)
    samples, inside = (sliding_window_view(pad(each, widths), short.size) for each in (end, inside))
    return _core.contract(samples, _core.where(inside, short, False), -1)


def _slide(long: DeviceArray, short: DeviceArray, mode: str) -> DeviceArray:
    choice(mode, ("full", "same", "valid"), "mode")
    reach = short.size - 1
    before, after = {"full": (reach, reach), "same": (short.size // 2, reach // 2), "valid": (0, 0)}[mode]
    first = [_overhang(long[:reach], short, (before, 0))] if before else []
    last = [_overhang(long[-reach:], short, (0, after))] if after else []
    middle = _core.contract(sliding_window_view(long, short.size), short, -1)
    return concat([*first, middle, *last]) if before else middle


@numpy_out
def correlate(a: Input, v: Input, mode: str = "valid") -> Result:
    """The sum of a[n + k] * v[n] for each k, computed directly."""
    first, second = _signals(a, v)
    return _slide(first, second, mode) if first.size >= second.size else _slide(second, first, mode)[::-1]


@numpy_out
def convolve(a: Input, v: Input, mode: str = "full") -> Result:
    """The sum of a[n] * v[k - n] for each k, computed directly."""
    long, short = sorted(_signals(a, v), key=len, reverse=True)
    return _slide(long, short[::-1], mode)
