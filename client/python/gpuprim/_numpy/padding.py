"""Padding. The array is computed straight into its place, and each margin is then filled from what is there."""

from typing import Any

import numpy as np

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, unmoved
from .._core import DeviceArray
from .._indexing import take
from .._primitives import indices
from .._standard.views import moveaxis
from .._types import choice
from .common import facing, is_float, lacking
from .ordering import median

_STATISTICS: dict[str, Any] = {"maximum": _core.max, "minimum": _core.min, "mean": _core.mean, "median": median}

# Each mode's one option, and its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "edge": {},
    "wrap": {},
    "empty": {},
    "reflect": {"reflect_type": "even"},
    "symmetric": {"reflect_type": "even"},
    "linear_ramp": {"end_values": 0},
    **{name: {"stat_length": None} for name in _STATISTICS},
}


def _pairs(given: Any, rank: int, what: str) -> list[list[Any]]:
    """A value for before and for after each axis, from one for all, one pair, or a pair for each."""
    if given is None or isinstance(given, int | float | str):
        return [[given, given]] * rank
    table = unmoved(given)
    try:
        shape = np.broadcast_shapes(table.shape, (rank, 2))
    except ValueError:
        shape = None
    if shape != (rank, 2):
        raise ValueError(f"{what} has the shape {table.shape}, which does not give a pair for each of {rank} axes")
    return [
        *map(list, _core.broadcast(table, shape) if isinstance(table, DeviceArray) else np.broadcast_to(table, shape))
    ]


def _widths(pad_width: Any, rank: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        given, pad_width = pad_width, [[0, 0]] * rank
        for axis, width in given.items():
            (pad_width[axis],) = _pairs(width, 1, "pad_width")
    if (table := np.asarray(pad_width)).dtype.kind not in "iu" and table.size:
        raise TypeError(f"pad_width must be integers, not {table.dtype}")
    if (table < 0).any():
        raise ValueError("pad_width must not be negative")
    return [[int(before), int(after)] for before, after in _pairs(table, rank, "pad_width")]


def _repeated(inner: DeviceArray, width: int, mode: str) -> Any:
    extent, skipped = len(inner), int(mode == "reflect")
    if width + skipped <= extent:
        return inner[:width] if mode == "wrap" else inner[::-1][skipped : skipped + width]
    if mode == "wrap" or extent == 1:
        return take(inner, indices(width) % extent, 0)
    period = 2 * (extent - skipped)
    turn = (indices(width) + extent) % period
    return take(inner, _core.where(turn < extent, turn, period - 1 + skipped - turn), 0)


def _margin(inner: DeviceArray, width: int, mode: str, option: Any) -> Any:
    """What follows `inner` along its first axis. For what comes before, both are turned round."""
    if mode == "constant":
        return operand(option).astype(inner.dtype)
    if not len(inner):
        raise ValueError(f"an empty axis cannot be padded in the mode {mode!r}")
    if mode == "edge":
        return inner[-1:]
    if mode == "linear_ramp":
        end = operand(option, inner.dtype if is_float(inner) and type(option) in (int, float) else np.float64)
        steps = facing(_core.arange(width - 1, -1, width, end.dtype), 0, inner.ndim)
        ramp = steps * ((inner[-1:] - end) / width) + end
        return ramp if is_float(inner) else _core.floor(ramp)
    if mode in _STATISTICS:
        if option is not None and option < 1:
            raise ValueError(f"stat_length must be at least 1, not {option}")
        value = _STATISTICS[mode](inner if option is None else inner[-int(option) :], 0, keepdims=True)
        return _core.round(value) if inner.dtype.kind in "iu" else value
    if option != "odd":
        return _repeated(inner, width, mode)
    if width + (mode == "reflect") > len(inner):
        raise lacking("odd reflection that is wider than the array")
    return 2 * inner[-1:] - _repeated(inner, width, mode)


@numpy_out
def pad(array: Input, pad_width: Any, mode: str = "constant", **options: Any) -> Result:
    """The array with margins before and after each axis, in any of NumPy's modes that has a name."""
    if callable(mode):
        raise lacking("pad by a function")
    choice(mode, [*_OPTIONS], "mode")
    if unknown := options.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"the mode {mode!r} does not take {', '.join(sorted(unknown))}")
    choice(options.get("reflect_type", "even"), ("even", "odd"), "reflect_type")
    x = operand(array)
    name, given = next(iter((_OPTIONS[mode] | options).items()), ("", None))
    widths, settings = _widths(pad_width, x.ndim), _pairs(given, x.ndim, name)
    inside = [slice(before, before + extent) for (before, _), extent in zip(widths, x.shape, strict=True)]
    result = _core.empty([part.stop + after for part, (_, after) in zip(inside, widths, strict=True)], x.dtype)
    result[(*inside, ...)] = x
    for axis in range(0 if mode == "empty" else x.ndim):
        # The earlier axes have their margins by now, so the corners are filled too.
        lines = moveaxis(result[(*[slice(None)] * (axis + 1), *inside[axis + 1 :])], axis, 0)
        for step, width, option in zip((-1, 1), widths[axis], settings[axis], strict=True):
            if width:
                lines[::step][-width:] = _margin(lines[inside[axis]][::step], width, mode, option)
    return result
