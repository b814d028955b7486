"""Queries 1, 3 and 6 of TPC-H. Reading a result is one wait for the device, and only query 3 has another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuprim as gp

Columns = Sequence[gp.DeviceArray]


def pricing_summary(lineitem: gp.Table, day: str = "1998-09-02") -> Columns:
    """Query 1: totals and means of what was shipped by a day, for each flag and status."""
    quantity, price, discount = lineitem["l_quantity"], lineitem["l_extendedprice"], lineitem["l_discount"]
    discounted = price * (1 - discount)
    sums = [("sum", x) for x in (quantity, price, discounted, discounted * (1 + lineitem["l_tax"]))]
    means = [("mean", x) for x in (quantity, price, discount)]
    shipped = lineitem["l_shipdate"] <= lineitem.encode("l_shipdate", day)
    keys = lineitem["l_returnflag"], lineitem["l_linestatus"]
    groups, results = gp.group_by(keys, [*sums, *means, "count"], where=shipped)
    return *groups, *results


def shipping_priority(
    customer: gp.Table, orders: gp.Table, lineitem: gp.Table, segment: str = "BUILDING", day: str = "1995-03-15"
) -> Columns:
    """Query 3: a segment's orders that were placed but not shipped by a day, the most valuable first."""
    buyers = customer["c_custkey"][customer["c_mktsegment"] == customer.encode("c_mktsegment", segment)]
    wanted = (orders["o_orderdate"] < orders.encode("o_orderdate", day)) & gp.isin(orders["o_custkey"], buyers)
    keys, dates, priorities = (orders[name][wanted] for name in ("o_orderkey", "o_orderdate", "o_shippriority"))

    cutoff = lineitem.encode("l_shipdate", day)
    (lines,) = gp.nonzero((lineitem["l_shipdate"] > cutoff) & gp.isin(lineitem["l_orderkey"], keys))
    room = len(lines)  # a wait, after which no array needs room for all of the table
    pair, order = gp.join(lineitem["l_orderkey"][lines], keys, room=room)  # a line has one order
    revenue = lineitem["l_extendedprice"][lines] * (1 - lineitem["l_discount"][lines])
    order, (revenue,) = gp.group_by(order, [("sum", revenue[pair])])

    best = gp.argsort_by([revenue, dates[order]], descending=[True, False])
    order = order[best]
    return keys[order], revenue[best], dates[order], priorities[order]


def revenue_change(lineitem: gp.Table, year: int = 1994, percent: int = 6, quantity: int = 24) -> gp.DeviceArray:
    """Query 6: what a year's discounts of about so many percent on small orders have cost."""
    ship, discount = lineitem["l_shipdate"], lineitem["l_discount"]
    first, end = (lineitem.encode("l_shipdate", f"{each}-01-01") for each in (year, year + 1))
    wanted = (ship >= first) & (ship < end) & (lineitem["l_quantity"] < quantity)
    wanted &= (discount >= (percent - 1) / 100) & (discount <= (percent + 1) / 100)
    cost: gp.DeviceArray = gp.where(wanted, lineitem["l_extendedprice"] * discount, 0).sum()
    return cost


def fetch(columns: Columns, limit: int = 10) -> NDArray[Any]:
    """The first rows of a result, read together with their number. A float64 holds these queries' integers exactly."""
    rows = columns[0].padded()[1].astype(np.float64)
    place = gp.arange(len(columns) + 1)
    for number, column in enumerate(columns):
        rows = gp.where(place == number, column.padded()[0][:limit, None], rows)
    table = rows.numpy()
    return table[: int(table[:1, -1].sum()), :-1]
