"""What the modules of this package do to their arguments."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from .. import _core
from .._arguments import operand
from .._core import DeviceArray
from .._primitives import flat
from .._standard.data_types import kind_of
from .._standard.views import moveaxis

Axes: TypeAlias = int | Sequence[int] | None


def operands(*given: Any) -> list[Any]:
    """DeviceArrays, but for Python's numbers, which must stay as they are to take the type of the array beside them."""
    result = [each if type(each) in (int, float) else operand(each) for each in given]
    return result if _core.is_resident(result) else [*map(operand, result)]


def is_float(x: DeviceArray) -> bool:
    return kind_of(x.dtype) == "f"


def floats(x: Any) -> DeviceArray:
    """Integers become float64."""
    array = operand(x)
    return array if is_float(array) else array.astype(np.float64)


def widened(x: DeviceArray) -> DeviceArray:
    """A float of 16 bits becomes a float32, for work of several steps."""
    return x.astype(np.float32) if is_float(x) and x.itemsize == 2 else x


def integers(x: Any, what: str) -> DeviceArray:
    """As int64. An empty list has no type of its own."""
    array = operand(x)
    if is_float(array) and array.size:
        raise TypeError(f"{what} must be integers, not {array.dtype}")
    return array.astype(np.int64, copy=False)


def axes_of(x: DeviceArray, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def as_lines(x: DeviceArray, axes: tuple[int, ...]) -> DeviceArray:
    """Merges some axes into one, which comes last."""
    if len(axes) == x.ndim:
        return flat(x)
    moved, kept = moveaxis(x, sorted(axes), range(-len(axes), 0)), x.ndim - len(axes)
    lines: DeviceArray = moved.reshape(*moved.shape[:kept], math.prod(moved.shape[kept:]))
    return lines


def facing(line: Any, axis: int, rank: int) -> Any:
    """A view of a flat array that broadcasts along one axis of `rank`."""
    return line[(None,) * axis + (slice(None),) + (None,) * (rank - 1 - axis)]


def lacking(what: str, advice: str = "x.numpy() brings an array to the host, where NumPy has it") -> TypeError:
    """NumPy raises a TypeError too where an array type declines a function, and libraries expect that."""
    return TypeError(f"gpuprim has no {what}: {advice}")
