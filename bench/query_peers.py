"""The join and the queries of queries.py, as users of PyTorch and CuPy write them. `xp` is either, or NumPy.

Where there are several ways, all are timed, and the fastest counts.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

Columns = Mapping[str, Any]

BUILDING, FLAGS, STATUSES = 1, 3, 2


def day(text: str) -> int:
    return int(np.datetime64(text).astype(int))


def _is_torch(xp: Any) -> bool:
    return bool(xp.__name__ == "torch")


def _ordered(xp: Any, keys: Any) -> tuple[Any, Any]:
    if _is_torch(xp):
        return tuple(xp.sort(keys, stable=True))
    order = xp.argsort(keys, kind="stable")
    return keys[order], order


def _trues(xp: Any, mask: Any) -> Any:
    return xp.nonzero(mask)[:, 0] if _is_torch(xp) else xp.flatnonzero(mask)


def _look_up(xp: Any, ordered: Any, keys: Any) -> tuple[Any, Any]:
    """Where each key is among distinct ones, and whether it is there."""
    places = xp.searchsorted(ordered, keys).clip(0, len(ordered) - 1)
    return places, ordered[places] == keys


def join_by_right(xp: Any, left: Any, right: Any) -> tuple[Any, Any]:
    """It relies on distinct left keys, and leaves the pairs in the order of their right indices."""
    ordered, order = _ordered(xp, left)
    places, found = _look_up(xp, ordered, right)
    rights = _trues(xp, found)
    return order[places[rights]], rights


def join_by_left(xp: Any, left: Any, right: Any) -> tuple[Any, Any]:
    ordered, order = _ordered(xp, right)
    firsts = xp.searchsorted(ordered, left)
    counts = xp.searchsorted(ordered, left, side="right") - firsts
    ends = counts.cumsum(0)
    results = xp.arange(int(ends[-1]), **({"device": left.device} if _is_torch(xp) else {}))
    lefts = xp.repeat_interleave(counts) if _is_torch(xp) else xp.searchsorted(ends, results, side="right")
    return lefts, order[(firsts + counts - ends)[lefts] + results]


def _host(array: Any) -> Any:
    return np.asarray(array.cpu() if hasattr(array, "cpu") else array.get() if hasattr(array, "get") else array)


def _summands(xp: Any, table: Columns) -> tuple[Any, list[Any]]:
    """Each row's group, or one beyond them if it is left out, and what to sum."""
    groups = table["l_returnflag"] * STATUSES + table["l_linestatus"]
    groups = xp.where(table["l_shipdate"] <= day("1998-09-02"), groups, FLAGS * STATUSES)
    price, discount = table["l_extendedprice"], table["l_discount"]
    discounted = price * (1 - discount)
    return groups, [table["l_quantity"], price, discounted, discounted * (1 + table["l_tax"]), discount]


def _summary(sums: Any, counts: Any) -> Any:
    (groups,) = np.nonzero(counts[: FLAGS * STATUSES])
    sums, counts = sums[:, groups], counts[groups]
    return np.stack([*divmod(groups, STATUSES), *sums[:4], *sums[[0, 1, 4]] / counts, counts], axis=1)


def q1_by_bins(xp: Any, table: Columns) -> Any:
    groups, summands = _summands(xp, table)
    sums = xp.stack([xp.bincount(groups, each, FLAGS * STATUSES + 1) for each in summands])
    return _summary(_host(sums), _host(xp.bincount(groups, None, FLAGS * STATUSES + 1)))


def q1_by_masks(xp: Any, table: Columns) -> Any:
    groups, summands = _summands(xp, table)
    counts = _host(xp.bincount(groups, None, FLAGS * STATUSES + 1))
    sums = np.zeros((len(summands), len(counts)))
    for group in np.flatnonzero(counts[:-1]):
        mask = groups == int(group)
        sums[:, group] = _host(xp.stack([xp.where(mask, each, 0.0).sum() for each in summands]))
    return _summary(sums, counts)


def q3(xp: Any, table: Columns) -> Any:
    buyers, _ = _ordered(xp, table["c_custkey"][table["c_mktsegment"] == BUILDING])
    rows = _trues(xp, table["o_orderdate"] < day("1995-03-15"))
    rows = rows[_look_up(xp, buyers, table["o_custkey"][rows])[1]]
    keys, order = _ordered(xp, table["o_orderkey"][rows])
    lines = _trues(xp, table["l_shipdate"] > day("1995-03-15"))
    places, found = _look_up(xp, keys, table["l_orderkey"][lines])
    found = _trues(xp, found)
    lines, places = lines[found], places[found]
    revenue = xp.bincount(places, table["l_extendedprice"][lines] * (1 - table["l_discount"][lines]), len(keys))
    best = xp.topk(revenue, 10)[1] if _is_torch(xp) else xp.argsort(-revenue)[:10]
    rows = rows[order[best]]
    columns = keys[best], revenue[best], table["o_orderdate"][rows], table["o_shippriority"][rows]
    return np.stack([*map(_host, columns)], axis=1)


def q6(xp: Any, table: Columns) -> Any:
    ship, discount = table["l_shipdate"], table["l_discount"]
    wanted = (ship >= day("1994-01-01")) & (ship < day("1995-01-01")) & (table["l_quantity"] < 24)
    rows = _trues(xp, wanted & (discount >= 0.05) & (discount <= 0.07))
    return _host((table["l_extendedprice"][rows] * discount[rows]).sum()).reshape(1, 1)
