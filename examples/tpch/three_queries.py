"""Runs TPC-H's queries 1, 3 and 6, and checks them. Usage: three_queries.py [SCALE-FACTOR]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

import tpch_data
from tpch_queries import fetch, pricing_summary, revenue_change, shipping_priority

with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    tpch_data.generate(folder, float(sys.argv[1]) if sys.argv[1:] else 0.01)
    customer, orders, lineitem = (tpch_data.load(folder, table) for table in tpch_data.COLUMNS)
    summary = fetch(pricing_summary(lineitem))
    priorities = fetch(shipping_priority(customer, orders, lineitem))
    change = float(revenue_change(lineitem))

    for flag, status, *_, charge, _, _, _, count in summary:
        labels = lineitem.decode("l_returnflag", flag), lineitem.decode("l_linestatus", status)
        print(f"flag {labels[0]}, status {labels[1]}: {count:,.0f} lines, charged {charge:,.2f}")
    for key, revenue, day, _ in priorities:
        print(f"order {key:.0f} of {orders.decode('o_orderdate', day)}: {revenue:,.2f} to ship")
    print(f"discounts of 5 to 7% cost {change:,.2f} in 1994")

    np.testing.assert_allclose(summary, tpch_data.answer(folder, tpch_data.PRICING_SUMMARY), rtol=1e-12)
    np.testing.assert_allclose(priorities, tpch_data.answer(folder, tpch_data.SHIPPING_PRIORITY), rtol=1e-12)
    np.testing.assert_allclose(change, tpch_data.answer(folder, tpch_data.REVENUE_CHANGE, 1994, 6), rtol=1e-12)
print("DuckDB agrees")
