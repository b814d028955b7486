"""Functions that arrange elements in a new array.

`tile` and `repeat` by a number are lazy views, and fuse with what follows. The others assign parts to an empty array,
so that each part is computed straight into its place.
"""

import itertools
import math
import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, store, unmoved
from .._core import DeviceArray
from .._indexing import take
from .._primitives import flat, indices
from .._scans import cumsum
from .._sorting import searchsorted
from .._types import require_cast
from .data_types import result_type


def along(axis: int, start: int | None, stop: int | None) -> tuple[slice, ...]:
    """The key that slices one axis."""
    return (slice(None),) * axis + (slice(start, stop),)


def _parts(arrays: Iterable[Input]) -> list[DeviceArray]:
    if not hasattr(arrays, "__getitem__"):
        raise TypeError(f"the arrays must be a sequence, such as a list, not a {type(arrays).__name__}")
    parts = [operand(array) for array in arrays]
    if not parts:
        raise ValueError("there are no arrays to join")
    return parts


def _join(
    parts: list[DeviceArray], axis: int, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> DeviceArray:
    first = parts[0].shape
    if not first:
        raise ValueError("arrays with no axes cannot be concatenated, but they can be stacked")
    axis = normalize_axis_index(axis, len(first))
    before, after = first[:axis], first[axis + 1 :]
    dtypes = {part.dtype for part in parts}
    dtype = result_type(*dtypes) if dtype is None else _core.as_dtype(dtype)
    for each in dtypes:
        require_cast("joining", each, dtype, casting)
    for shape in (part.shape for part in parts):
        if len(shape) != len(first) or shape[:axis] != before or shape[axis + 1 :] != after:
            raise ValueError(f"the shapes {first} and {shape} differ in more than axis {axis}")
    ends = list(itertools.accumulate((part.shape[axis] for part in parts), initial=0))
    result = _core.empty((*before, ends[-1], *after), dtype)
    for part, (start, stop) in zip(parts, itertools.pairwise(ends), strict=True):
        result[along(axis, start, stop)] = part
    return result


@numpy_out
def concat(
    arrays: Sequence[Input],
    /,
    axis: int | None = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Result:
    """Joins arrays along an axis that they have, or with None flattened."""
    parts = _parts(arrays)
    return store(_join([*map(flat, parts)] if axis is None else parts, axis or 0, dtype, casting), out)


concatenate = concat


@numpy_out
def stack(
    arrays: Sequence[Input],
    /,
    axis: int = 0,
    out: Any = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Result:
    """Joins arrays of one shape along a new axis."""
    parts = _parts(arrays)
    for part in parts:
        if part.shape != parts[0].shape:
            raise ValueError(f"arrays of the shapes {parts[0].shape} and {part.shape} cannot be stacked")
    axis = normalize_axis_index(axis, parts[0].ndim + 1)
    return store(_join([_core.expand(part, axis) for part in parts], axis, dtype, casting), out)


def _with_rank(x: DeviceArray, rank: int) -> DeviceArray:
    """Adds axes in front, if it has fewer."""
    return x[(None,) * (rank - x.ndim)] if x.ndim < rank else x


@numpy_out
def hstack(tup: Sequence[Input], *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> Result:
    """Joins arrays along their second axis, or their only one."""
    parts = [_with_rank(part, 1) for part in _parts(tup)]
    return _join(parts, min(parts[0].ndim - 1, 1), dtype, casting)


@numpy_out
def vstack(tup: Sequence[Input], *, dtype: DTypeLike | None = None, casting: str = "same_kind") -> Result:
    """Joins arrays along their first axis. A flat one is a row."""
    return _join([_with_rank(part, 2) for part in _parts(tup)], 0, dtype, casting)


@numpy_out
def dstack(tup: Sequence[Input]) -> Result:
    """Joins arrays along their third axis. A matrix is one layer."""
    return _join([part if part.ndim > 2 else _with_rank(part, 2)[..., None] for part in _parts(tup)], 2)


@numpy_out
def column_stack(tup: Sequence[Input]) -> Result:
    """Joins arrays along their second axis. A flat one is a column."""
    return _join([part if part.ndim > 1 else _with_rank(part, 1)[:, None] for part in _parts(tup)], 1)


def _whole_numbers(given: Any) -> list[int]:
    """From a number or a sequence. They decide a shape or a view, so any on the device are waited for."""
    is_sequence = isinstance(given, Sequence) or getattr(given, "ndim", False)
    return [operator.index(each) for each in (given if is_sequence else [given])]


@numpy_out
def roll(x: Input, /, shift: int | Sequence[int], axis: int | Sequence[int] | None = None) -> Result:
    """Shifts along some axes, or the flattened array. What leaves at one end comes back at the other."""
    x = operand(x)
    shape = x.shape
    if axis is None:
        return roll(flat(x), shift, 0).reshape(shape)
    shifts, axes = _whole_numbers(shift), normalize_axis_tuple(axis, x.ndim, allow_duplicate=True)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"there are {len(shifts)} shifts for {len(axes)} axes")
    totals = [0] * x.ndim
    for each, count in zip(axes, shifts, strict=True):
        totals[each] = (totals[each] + count) % max(shape[each], 1)
    if not any(totals):
        return x.copy()
    moves = [
        [(slice(count, None), slice(-count)), (slice(count), slice(-count, None))] if count else [(slice(None),) * 2]
        for count in totals
    ]
    result = _core.empty(shape, x.dtype)
    for block in itertools.product(*moves):
        to, source = zip(*block, strict=True)
        result[to] = x[source]
    return result


def _repeat_blocks(x: DeviceArray, first_axis: int, count: int, axis: int) -> DeviceArray:
    """Repeats each block of the axes from `first_axis` on, which lengthens `axis`. It needs three axes for any rank."""
    shape = list(x.shape)
    blocks, block = math.prod(shape[:first_axis]), math.prod(shape[first_axis:])
    shape[axis] *= count
    return _core.broadcast(x.reshape(blocks, 1, block), (blocks, count, block)).reshape(shape)


@numpy_out
def tile(x: Input, /, reps: int | Sequence[int]) -> Result:
    """Repeats the whole array along each axis. The counts and the axes are matched from the last."""
    counts = _whole_numbers(reps)
    if min(counts, default=0) < 0:
        raise ValueError(f"the repetitions {tuple(counts)} must not be negative")
    x = _with_rank(operand(x), len(counts))
    for axis, count in reversed(list(enumerate(counts, x.ndim - len(counts)))):
        if count != 1:
            x = _repeat_blocks(x, axis, count, axis)
    return x.copy()


@numpy_out
def repeat(x: Input, /, repeats: "int | Input", axis: int | None = None) -> Result:
    """Repeats each element along an axis, or of the flattened array. Counts on the device cost a wait for their sum."""
    x = operand(x)
    x = flat(x) if axis is None or not x.ndim else x
    axis = normalize_axis_index(axis or 0, x.ndim)
    counts: Any = unmoved(repeats)
    if counts.dtype.kind not in "biu" and counts.size:
        raise TypeError(f"the repeats must be integers, not {counts.dtype}")
    if counts.shape not in ((), (1,), (x.shape[axis],)):
        raise ValueError(f"the repeats have the shape {counts.shape}, for an axis of {x.shape[axis]} elements")
    if not counts.size:
        return x.copy()
    # A sum of floats cannot wrap, and is exact for any array that can exist.
    least, total = (counts.item(),) * 2 if counts.size == 1 else (counts.min(), counts.sum(dtype=np.float64))
    if least < 0:
        raise ValueError(f"an element cannot be repeated {int(least)} times")
    if counts.size == 1:
        return _repeat_blocks(x, axis + 1, int(total), axis).copy()
    return take(x, searchsorted(cumsum(operand(counts)), indices(int(total)), "right"), axis)
