"""xarray's labelled arrays, with ours as their data."""

import pytest
from libraries import apart, compare, each_line, needs

pytestmark = needs("xarray", "2025.1")

SETUP = """
import pandas as pd
import xarray as xr

values = rng.normal(size=(12, 5, 4))
labels = {"t": pd.date_range("2000-01-01", periods=12, freq="10D"), "y": np.arange(5.0), "x": [1, 2, 4, 8]}
a = xr.DataArray(xp.asarray(values), labels, name="a").assign_coords(group=("t", np.arange(12) % 3))
gaps, whole = a.copy(data=xp.asarray(np.where(values > 1, np.nan, values))), (a * 9).astype(int)
w = xr.DataArray(xp.asarray(rng.random(5)), dims="y")
"""


@each_line("""
a * 2 + w, a > 0, abs(a) ** 0.5, whole // 2, np.exp(a), np.maximum(a, w), a + a.data, a.data + a, a.y * a
b = a.copy(); b += w; b[0] = 1; b.loc[{"x": 4}] = 2; b[{"t": [1, 3]}] = 7; b
b = a.copy(); b.data[np.ix_([1, 3], [0, 2])] = 0; b
[(x.sum("t"), x.mean(("x", "y")), x.std("t", ddof=1), x.min("x"), x.max(), x.count("t")) for x in (a, gaps, whole)]
gaps.sum("t", min_count=11), a.astype("f4").mean("t"), (a > 0).any("t"), a.argmax("t"), gaps.argmin("t")
a.median("t"), gaps.median("t"), a.quantile([0.1, 0.5], "t"), gaps.quantile(0.3)
a.cumsum("t"), gaps.cumprod("x"), a.diff("t"), a.differentiate("x"), a.integrate("x")
a.isel(t=0), a.isel(t=[1, 3], x=[0, 2]), a.sel(y=slice(1, 3)), a.sel(x=5, method="nearest"), a.sortby("group")
a.where(a > 0), whole.where(whole > 0), xr.where(a > 0, a, w), gaps.fillna(0), a.clip(0, 1), whole.isin([1, 2])
a.T, a.expand_dims(k=2), w.broadcast_like(a), a.stack(s=("y", "x"))[:, 1:].unstack(), gaps.dropna("t", thresh=17)
a.shift(t=2), whole.shift(x=-1), a.roll(x=1), a.pad(y=1), a.pad(y=2, mode="reflect")
xr.concat([a, gaps], "t"), a.reindex(x=[1, 3, 8]), a[:5] + a[2:], gaps.combine_first(a)
a.groupby("group").mean(), a.groupby("t.month") - a.groupby("t.month").mean(), a.resample(t="MS").max()
a.rolling(t=3).mean(), gaps.rolling(t=3, center=True, min_periods=1).max(), a.coarsen(y=2, boundary="pad").sum()
a.weighted(w).mean("y"), gaps.weighted(w).std(("y", "x")), a @ w, xr.cov(a, gaps, "t"), xr.corr(a, a**3, "t")
both = xr.Dataset({"a": a, "gaps": gaps}); both.mean("t"), both * 2, both.to_dataarray(), xr.zeros_like(both)
a.equals(a.copy()), gaps.identical(gaps + 0), a.equals(gaps), float(a.sum())
large = xr.Dataset({"v": ("i", xp.arange(5000))}); "0" in repr(large), "4999" in repr(large.v)
""")
def test_a_call_stays_on_the_device_and_agrees_with_numpy(line):
    apart(compare, SETUP, line)


def test_our_functions_refuse_to_unwrap_by_way_of_the_host():
    with pytest.raises(TypeError, match="this DataArray holds gpuprim arrays"):
        apart(compare, SETUP, "xp.exp(a)")
