"""Sorting and searching. Sorts are stable and put NaN last, in either direction."""

from typing import Literal

from ._arguments import Input, Result, numpy_out, operand, require_same_shape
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
