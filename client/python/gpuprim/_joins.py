"""Joins and membership. Keys are compared by their exact values; -0 equals +0, and NaN equals NaN."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from . import _core
from ._arguments import Input, Result, are_columns, numpy_out, operand, require_same_shape
from ._core import DeviceArray
from ._errors import InvalidError, OutOfMemoryError, make_error
from ._primitives import as_long_as, counted, indices, split, split_flat
from ._tables import require_same_meaning
from ._types import INDEX, choice, unsigned

How = Literal["inner", "left", "semi", "anti"]

_MOST_KEYS = 2**31 - 1  # on one side of a request


def _key_columns(keys: Any, side: str) -> list[DeviceArray]:
    """A list of lists could be rows as well as columns, so it is refused."""
    columns = [operand(column) for column in (keys if are_columns(keys) else [keys])]
    for column in columns:
        if column.ndim != 1:
            raise ValueError(f"the {side} keys have {column.ndim} axes: give a flat array, or a tuple of flat arrays")
        require_same_shape(column, columns[0], f"a column of the {side} keys")
    return columns


def _is_wide_integer(x: DeviceArray) -> bool:
    return x.dtype.kind in "iu" and x.dtype.itemsize == 8


def _as_two_floats(x: DeviceArray) -> list[DeviceArray]:
    """The nearest float64, and what that leaves over."""
    nearest = x.astype(np.float64)
    if not _is_wide_integer(x):
        return [nearest, as_long_as(x, _core.full(split(x)[0].shape, 0, np.float64))]
    high, low = (x >> 32).astype(np.float64) * 2.0**32, (x & 0xFFFFFFFF).astype(np.float64)
    return [nearest, low - (nearest - high)]


def _common_type(columns: Sequence[DeviceArray]) -> np.dtype[Any]:
    return functools.reduce(_core.promote, (column.dtype for column in columns))


def _packed(columns: Sequence[DeviceArray], types: Sequence[np.dtype[Any]]) -> DeviceArray:
    """Integers side by side in one, which the device looks up quicker than several."""
    bits = [8 * dtype.itemsize for dtype in types]
    word = np.uint32 if sum(bits) <= 32 else np.uint64
    parts = ((x.astype(word) & (2 ** bits[i] - 1)) << sum(bits[:i]) for i, x in enumerate(columns))
    packed: DeviceArray = functools.reduce(_core.bitwise_or, parts)
    return packed


def _interleaved(columns: Sequence[DeviceArray], dtype: np.dtype[Any]) -> DeviceArray:
    if len(columns) == 1:
        return columns[0].astype(dtype, copy=False)
    upright = [as_long_as(x, split(x)[0][:, None]).astype(dtype) for x in columns]  # a view of x itself would wait
    rows, place = upright[0], indices(len(columns))
    for number, column in enumerate(upright[1:], 1):
        rows = _core.where(place == number, column, rows)
    return rows


def _comparable(left: Sequence[DeviceArray], right: Sequence[DeviceArray]) -> tuple[DeviceArray, DeviceArray]:
    """Arrays of one type, whose rows are equal if and only if the columns' values are."""
    pairs = [*zip(left, right, strict=True)]
    types = [_common_type(pair) for pair in pairs]
    if len(types) > 1 and all(dtype.kind in "biu" for dtype in types):
        if sum(dtype.itemsize for dtype in types) <= 8:
            return _packed(left, types), _packed(right, types)
        dtype = np.dtype(f"i{max(dtype.itemsize for dtype in types)}")  # wrapping keeps equal what was, and only that
    elif (dtype := _common_type([*left, *right])).kind not in "biu" and any(map(_is_wide_integer, [*left, *right])):
        dtype = np.dtype(np.float64)
        pairs = [
            part
            for pair in pairs
            for part in (zip(*map(_as_two_floats, pair), strict=True) if any(map(_is_wide_integer, pair)) else [pair])
        ]
    return _interleaved([pair[0] for pair in pairs], dtype), _interleaved([pair[1] for pair in pairs], dtype)


@numpy_out
def join(
    left: Input | Sequence[Input], right: Input | Sequence[Input], how: How = "inner", *, room: int | None = None
) -> Result:
    """The left and the right index of each pair of equal keys, by left index and then by right.

    A side is a flat array, or a tuple of them for a key of several columns. "left" adds a pair with the right index -1
    for each left key that has none. "semi" gives only the left indices that have a pair, and "anti" the others.

    An inner or a left join waits for the number of pairs. With `room`, the most that there can be, it does not: if
    there are more, a later wait raises OutOfRangeError.
    """
    kind = choice(how, ("inner", "left", "semi", "anti"), "how")
    sides = _key_columns(left, "left"), _key_columns(right, "right")
    if len(sides[0]) != len(sides[1]):
        raise ValueError(f"the left key has {len(sides[0])} columns, and the right one {len(sides[1])}")
    for pair in zip(*sides, strict=True):
        require_same_meaning(*pair)
    keys, lengths = zip(*map(split, _comparable(*sides)), strict=True)
    inputs = keys[0], lengths[0], keys[1], lengths[1]
    gives_pairs, width = how in ("inner", "left"), keys[0].shape[1] if keys[0].ndim > 1 else 1
    if (most := max(side.size for side in keys)) > _MOST_KEYS:
        raise InvalidError(f"a side of the join has {most} elements, and the limit is {_MOST_KEYS}")

    def run(room: int, **options: bool) -> tuple[list[DeviceArray], DeviceArray]:
        count, results = _core.empty((), INDEX), [_core.empty(room, INDEX) for _ in range(1 + gives_pairs)]
        _core.primitive("join", inputs, (results[0], count, *results[1:]), how=kind, width=width, **options)
        return results, count

    if room is not None or not gives_pairs:
        room = len(keys[0]) if room is None else unsigned(room, 63, "room")
        results, count = run(room, trusted=not gives_pairs and room >= len(keys[0]))
        results = [counted(result, count) for result in results]
        return tuple(results) if gives_pairs else results[0]

    # This is room enough if the keys of either side are distinct.
    room = max(map(len, keys)) if how == "inner" else sum(map(len, keys))
    results, count = run(room, truncate=True)
    if (pairs := int(count)) <= room:
        return tuple(result[:pairs] if 2 * pairs > room else result[:pairs].copy() for result in results)
    del results
    try:
        return tuple(run(pairs)[0])
    except (OutOfMemoryError, InvalidError) as error:
        raise make_error(
            "out_of_memory", f"the join has {pairs} pairs, which take {16 * pairs} bytes: {error}"
        ) from None


def among(x: DeviceArray, values: DeviceArray) -> DeviceArray:
    """Whether each element equals any of the values. Both have one type."""
    (room, length), (table, table_length) = split_flat(x), split_flat(values)
    if table.size > _MOST_KEYS:
        raise InvalidError(f"there are {table.size} values to look for, and the limit is {_MOST_KEYS}")
    found = _core.empty(room.shape, bool)
    if room.size <= _MOST_KEYS:
        _core.primitive("isin", (room, length, table, table_length), (found,))
    else:
        for first in range(0, room.size, _MOST_KEYS):
            part = slice(first, first + _MOST_KEYS)
            inputs = room.reshape(-1)[part], None if length is None else length - first, table, table_length
            _core.primitive("isin", inputs, (found.reshape(-1)[part],))
    return as_long_as(x, found)
