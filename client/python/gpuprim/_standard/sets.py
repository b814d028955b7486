"""Distinct elements and membership. As the standard has it, a NaN equals nothing, not even another NaN.

None of these waits: the number of distinct elements stays on the device, and is the same for all parts of a result.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._arguments import Input, Result, numpy_out, operand, unmoved
from .._core import DeviceArray
from .._joins import among
from .._primitives import as_long_as, flat, indices, places, scatter, split
from .._scans import cumsum
from .._sorting import sort, sort_by_key
from .._tables import require_same_meaning
from .creation import zeros_like
from .data_types import kind_of

# So many values are each compared with the elements, which fuses, where a table takes passes of its own.
_FEW = 16


class UniqueAll(NamedTuple):
    values: Result
    indices: Result
    inverse_indices: Result
    counts: Result


class UniqueCounts(NamedTuple):
    values: Result
    counts: Result


class UniqueInverse(NamedTuple):
    values: Result
    inverse_indices: Result


def _starts(ordered: DeviceArray) -> DeviceArray:
    """Whether each element is the first of its run."""
    room, _ = split(ordered)
    starts = _core.empty(room.shape, bool)
    starts[:1] = True
    starts[1:] = room[1:] != room[:-1]
    return as_long_as(ordered, starts)


def _counts(starts: DeviceArray) -> DeviceArray:
    """Each run ends where the next begins, and the last with the array."""
    begins = _core.select(places(starts), starts)
    room, _ = split(begins)
    following = _core.empty(room.shape, np.int64)
    following[:-1] = room[1:]
    is_last = indices(room.size) == _core.length(begins) - 1
    return as_long_as(begins, _core.where(is_last, _core.length(starts), following) - room)


def _inverse(x: DeviceArray, order: DeviceArray, starts: DeviceArray) -> DeviceArray:
    inverse = _core.empty(_core.describe(x).room, np.int64)
    scatter(inverse, order, cumsum(starts) - 1, trusted=True)
    return as_long_as(x, inverse)


@numpy_out
def unique_values(x: Input, /) -> Result:
    """The distinct elements, in ascending order."""
    ordered = sort(flat(operand(x)))
    return _core.select(ordered, _starts(ordered))


@numpy_out
def unique_counts(x: Input, /) -> UniqueCounts:
    """The distinct elements, and how often each occurs."""
    ordered = sort(flat(operand(x)))
    starts = _starts(ordered)
    return UniqueCounts(_core.select(ordered, starts), _counts(starts))


def _sort_with_places(x: DeviceArray) -> tuple[DeviceArray, DeviceArray, DeviceArray]:
    elements = flat(x)
    ordered, order = sort_by_key(elements, places(elements))
    return ordered, order, _starts(ordered)


@numpy_out
def unique_inverse(x: Input, /) -> UniqueInverse:
    """The distinct elements, and for each element of x its place among them."""
    x = operand(x)
    ordered, order, starts = _sort_with_places(x)
    return UniqueInverse(_core.select(ordered, starts), _inverse(x, order, starts))


@numpy_out
def unique_all(x: Input, /) -> UniqueAll:
    """The distinct elements, where each is first in the flattened array, the inverse indices, and the counts."""
    x = operand(x)
    ordered, order, starts = _sort_with_places(x)
    inverse = _inverse(x, order, starts)
    return UniqueAll(_core.select(ordered, starts), _core.select(order, starts), inverse, _counts(starts))


def _look_up(x: DeviceArray, values: DeviceArray) -> Any:
    require_same_meaning(x, values)
    dtype = _core.promote(x.dtype, values.dtype)
    if kind_of(dtype) != "f":
        return among(x.astype(dtype, copy=False), values.astype(dtype, copy=False))
    if "f" in (kind_of(x.dtype), kind_of(values.dtype)):  # `equal` promotes these
        return among(x.astype(dtype, copy=False), values.astype(dtype, copy=False)) & (x == x)
    # uint64 and a signed type have in common what int64 holds and is not negative.
    wide = x.astype(np.int64)
    return among(wide, values.astype(np.int64)) & (wide >= 0)


@numpy_out
def isin(x1: Any, x2: Any, /, assume_unique: bool = False, invert: bool = False) -> Result:
    """Whether each element of x1 equals any of x2, or with `invert` none. `assume_unique` changes nothing."""
    if type(x2) in (bool, int, float):
        found = _core.equal(operand(x1), x2)
    elif type(x1) in (bool, int, float):
        found = _core.equal(x1, operand(x2)).any()
    else:
        x = operand(x1)
        values: Any = unmoved([*x2] if type(x2) is set else x2)
        values = flat(values) if isinstance(values, DeviceArray) else values.ravel()
        is_few = not _core.describe(values).room[0] if isinstance(values, DeviceArray) else values.size <= _FEW
        if is_few:
            found = functools.reduce(_core.logical_or, (x == value for value in values), zeros_like(x, bool))
        else:
            found = _look_up(x, operand(values))
    return ~found if invert else found
