"""Sorting and searching. Sorts are stable and put NaN last, in either direction."""

import operator
from collections.abc import Sequence
from typing import Literal

import numpy as np

from . import _core
from ._arguments import Input, Result, numpy_out, operand, require_same_shape
from ._core import DeviceArray
from ._primitives import as_result, flat, from_rows, gather, join, row_count, run, split, split_flat, to_rows, with_axis
from ._types import INDEX, choice

Kind = Literal["quicksort", "mergesort", "heapsort", "stable"]


def _check_kind(kind: Kind | None) -> None:
    if kind is not None:
        choice(kind, ("quicksort", "mergesort", "heapsort", "stable"), "kind")


@numpy_out
def sort(
    a: Input, axis: int | None = -1, kind: Kind | None = None, *, descending: bool = False, stable: bool | None = True
) -> Result:
    """np.sort. It is stable whatever `kind` and `stable` say."""
    _check_kind(kind)
    x, axis = with_axis(operand(a), axis)
    rows, length = split(to_rows(x, axis))
    (result,) = run("sort", (rows, length), x.dtype, rows=row_count(rows), descending=descending)
    return from_rows(join(result, length), axis)


@numpy_out
def argsort(
    a: Input, axis: int | None = -1, kind: Kind | None = None, *, descending: bool = False, stable: bool | None = True
) -> Result:
    """np.argsort. It is stable whatever `kind` and `stable` say."""
    _check_kind(kind)
    x = operand(a)
    x, axis = with_axis(x if x.ndim else flat(x), axis)
    rows, length = split(to_rows(x, axis))
    (order,) = run("argsort", (rows, length), INDEX, rows=row_count(rows), descending=descending)
    return from_rows(join(order, length), axis)


@numpy_out
def sort_by_key(
    keys: Input, values: Input, axis: int | None = -1, *, descending: bool = False
) -> tuple[Result, Result]:
    """Returns the sorted keys, and the values in their order."""
    x, y = operand(keys), operand(values)
    require_same_shape(y, x, "values")
    (x, place), (y, _) = with_axis(x, axis), with_axis(y, axis)
    (rows, length), (beside, _) = split(to_rows(x, place)), split(to_rows(y, place))
    x, y = run("sort", (rows, length, beside), x.dtype, y.dtype, rows=row_count(rows), descending=descending)
    return from_rows(join(x, length), place), from_rows(join(y, length), place)


@numpy_out
def argsort_by(keys: Sequence[Input], axis: int | None = -1, *, descending: bool | Sequence[bool] = False) -> Result:
    """The indices that sort by the first key, equal ones by the second, and so on.

    The keys have one shape and any types. `descending` is one flag for all of them, or one for each.
    """
    columns = [operand(key) for key in keys]
    downs = list(descending) if np.iterable(descending) else [descending] * len(columns)
    if not columns:
        raise ValueError("there is no key to sort by")
    if len(downs) != len(columns):
        raise ValueError(f"`descending` has {len(downs)} flags, but there are {len(columns)} keys")
    for column in columns[1:]:
        require_same_shape(column, columns[0], "each key")
    order = None
    for column, down in zip(reversed(columns), reversed(downs), strict=True):
        x, place = with_axis(column if column.ndim else flat(column), axis)
        rows, length = split(to_rows(x, place))
        (order,) = run("argsort", (rows, length, order), INDEX, rows=row_count(rows), descending=down)
    assert order is not None
    return from_rows(join(order, length), place)


@numpy_out
def top_k(
    a: Input, k: int, axis: int | None = -1, *, mode: Literal["largest", "smallest"] = "largest"
) -> tuple[Result, Result]:
    """The k largest or smallest elements along an axis, the most extreme first, and their indices.

    They are the first k of a stable sort: ties keep their order, NaN comes last, and a shorter axis gives all it has.
    """
    smallest = choice(mode, ("largest", "smallest"), "mode")
    if (k := operator.index(k)) < 0:
        raise ValueError(f"k is {k}, but must not be negative")
    x, axis = with_axis(operand(a), axis)
    rows, length = split(to_rows(x, axis))
    shape = (*rows.shape[:-1], min(k, rows.shape[-1]))
    best, places = _core.empty(shape, x.dtype), _core.empty(shape, INDEX)
    if best.size:
        _core.primitive("top_k", (rows, length), (best, places), rows=row_count(rows), descending=not smallest)
    return from_rows(join(best, length), axis), from_rows(join(places, length), axis)


def partitioned(x: DeviceArray, kth: int, axis: int, *, gives_indices: bool = False) -> DeviceArray:
    """The elements that sort before the one at `kth`, those equal to it and the others, each in their order."""
    rows, length = split(to_rows(x, axis))
    dtypes = (x.dtype, INDEX) if gives_indices else (x.dtype,)
    return from_rows(join(run("partition", (rows, length), *dtypes, rows=row_count(rows), kth=kth)[-1], length), axis)


@numpy_out
def searchsorted(a: Input, v: Input, side: Literal["left", "right"] = "left", sorter: Input | None = None) -> Result:
    """np.searchsorted, but exact for any two types.

    If `a` has rows, so has `v`, and each row of `v` is looked up in its row of `a`.
    """
    right = choice(side, ("left", "right"), "side")
    table, wanted = operand(a), operand(v)
    if not table.ndim:
        raise ValueError("`a` must have an axis to search along")
    if table.ndim > 1 and wanted.shape[:-1] != table.shape[:-1]:
        raise ValueError(f"`a` has the shape {table.shape}, so `v` must have as many rows, and not {wanted.shape}")
    if sorter is not None:
        require_same_shape(order := operand(sorter), table, "sorter")
        if table.ndim > 1 or order.dtype.kind not in "iu":
            raise ValueError("sorter must be integers, and is only for a flat `a`")
        table = gather(table, order)
    (table, table_length), (room, count) = split(table), split_flat(wanted)
    (result,) = run("search", (room, count, table, table_length), INDEX, rows=row_count(table), right=bool(right))
    return as_result(join(result, split(wanted)[1]))
