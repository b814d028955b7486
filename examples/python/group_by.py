"""Usage: group_by.py [SEATTLE-WEATHER.CSV]

The rain of each month in Seattle, over its wet days: a filter and a sum by key, in one pass.
"""

import sys

import numpy as np
import pandas as pd

import gpuprim as gp

DEBIANS_COPY = "/usr/lib/python3/dist-packages/vega_datasets/_data/seattle-weather.csv"

table = pd.read_csv(sys.argv[1] if sys.argv[1:] else DEBIANS_COPY, parse_dates=["date"])
month, rain = gp.asarray(table.date.dt.month), gp.asarray(table.precipitation)

# How many groups the wet days make is a number that only the device knows until the end.
months, (totals,) = gp.group_by(month, [("sum", rain)], where=rain != 0)

for number, total in zip(months.numpy(), totals.numpy(), strict=True):
    print(f"month {number:2}: {total:6.1f} mm")

expected = table[table.precipitation != 0].groupby(table.date.dt.month).precipitation.sum()
np.testing.assert_array_equal(months, expected.index)
np.testing.assert_allclose(totals, expected, rtol=1e-13)
print("pandas agrees")
