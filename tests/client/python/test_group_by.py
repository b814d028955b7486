"""The group-by against pandas, and its sums against exact arithmetic."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuprim as gp
from support import arrays, assert_same, dtypes, forms, no_wait, of_a_length_on_the_device

SPECIAL = [0.0, -0.0, np.nan, np.inf, -np.inf]


@st.composite
def tables(draw):
    rows = draw(st.integers(0, 60))
    keys = [draw(arrays(dtypes, rows)) for _ in range(draw(st.integers(1, 3)))]
    values = draw(hnp.arrays(np.float64, rows, elements=st.integers(-99, 99).map(float) | st.sampled_from(SPECIAL)))
    return keys, values, draw(st.none() | arrays(bool, rows))


def by_pandas(keys, values, where=None):
    """pandas has no index of float16."""
    columns = {place: key.astype(np.float32) if key.dtype == np.float16 else key for place, key in enumerate(keys)}
    frame = pd.DataFrame({**columns, "x": values})
    return (frame if where is None else frame[where]).groupby([*columns], dropna=False)["x"]


@given(tables(), forms)
@example(([np.zeros(4, bool)], np.array([0, 0, np.inf, -np.inf]), None), gp.asarray)
def test_groups_and_statistics_are_those_of_pandas(table, form):
    keys, values, where = table
    x = form(values)
    aggregates = {"size": "count"} | {name: (name, x) for name in ("sum", "mean", "min", "max")}
    aggregates["var"] = "var", x, 1
    distinct, results = gp.group_by(tuple(map(form, keys)), aggregates, where=None if where is None else form(where))
    groups = by_pandas(keys, values, where)
    sizes = groups.size()
    for place, key in enumerate(keys):
        assert_same(distinct[place], sizes.index.get_level_values(place).to_numpy(key.dtype), x)
    assert_same(results.pop("size"), sizes.to_numpy(), x)
    for name, result in results.items():
        with np.errstate(invalid="ignore"):  # pandas warns of a group with both infinities
            expected = getattr(groups, name)(skipna=False).to_numpy()
        np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-13, strict=True, err_msg=name)


def test_millions_of_close_keys_in_no_order():
    keys = np.random.default_rng(1).permutation(6_000_000).astype(np.int32)
    distinct, (sums,) = gp.group_by(keys, [("sum", keys.astype(np.float32))])
    assert np.array_equal(distinct, np.arange(keys.size)) and np.array_equal(sums, distinct)


@pytest.mark.parametrize("step", [1, 2**40], ids=["close", "sparse"])
@pytest.mark.parametrize("groups", [6, 1000, 100_000])
def test_one_huge_group_beside_small_ones(groups, step):
    generator = np.random.default_rng(groups)
    keys = np.where(generator.random(200_000) < 0.7, 3, generator.integers(0, groups, 200_000)) * step
    values = generator.integers(-(2**40), 2**40, keys.size)
    distinct, (sums, least, counts) = gp.group_by(keys, [("sum", values), ("min", values), "count"])
    expected = by_pandas([keys], values).agg(["sum", "min", "size"])
    for got, wanted in zip((distinct, sums, least, counts), expected.reset_index().to_numpy().T, strict=True):
        assert_same(got, wanted)


def test_a_sum_is_rounded_once_whatever_the_order_of_the_rows():
    generator = np.random.default_rng(0)
    keys = generator.integers(0, 5, 50_000)
    values = generator.standard_normal(keys.size) * (10.0**-60) ** keys
    exact = [math.fsum(values[keys == key]) for key in range(5)]
    for order in (np.arange(keys.size), generator.permutation(keys.size), np.argsort(values)):
        assert gp.group_by(keys[order], [("sum", values[order])])[1][0].tolist() == exact


@given(hnp.arrays(np.float64, st.integers(1, 40), elements=st.floats(-1e300, 1e300)))
def test_a_sum_loses_less_than_its_stated_bound(values):
    (total,) = gp.group_by(np.zeros(values.size, int), [("sum", values)])[1][0]
    error = abs(Fraction(total) - sum(map(Fraction, values)))
    assert error <= Fraction(np.spacing(abs(total))) / 2 + values.size * Fraction(abs(values).max()) / 2**94


def test_a_variance_keeps_its_digits_far_from_zero():
    values = np.array([0.1, 0.1, 0.1, 1e15 + 1, 1e15 + 2, 1e15 + 3])
    assert gp.group_by([0, 0, 0, 1, 1, 1], [("var", values, 1)])[1][0].tolist() == [0, 1]


def test_both_zeros_are_one_key_and_so_are_all_nans():
    keys = np.array([np.nan, -0.0, -np.nan, 0.0, -np.inf])
    distinct, (counts, least, greatest) = gp.group_by(keys, ["count", ("min", keys), ("max", keys)])
    assert distinct.tobytes() == np.array([-np.inf, 0.0, np.nan]).tobytes()
    assert counts.tolist() == [1, 2, 2]
    assert np.signbit([least[1], greatest[1]]).tolist() == [True, False]


@given(dtypes)
def test_results_have_numpys_types(dtype):
    x, names = np.ones(3, dtype), ("sum", "mean", "min", "max", "var")
    for rows in (0, 3):
        _, results = gp.group_by(x[:rows], [(name, x[:rows]) for name in names])
        assert [result.dtype for result in results] == [getattr(x, name)().dtype for name in names]


def test_expressions_of_a_filtered_table_need_no_wait():
    table = gp.arange(1000)

    def query():
        x = table[table % 3 == 0]
        return gp.group_by((x % 2, x > 500), {"total": ("sum", x * 2.0), "rows": "count"}, where=x % 5)

    with no_wait():
        query()
    (odd, large), results = query()
    x = np.arange(0, 1000, 3)
    expected = by_pandas([x % 2, x > 500], x * 2.0, x % 5 != 0)
    assert [*zip(odd.tolist(), large.tolist(), strict=True)] == [*expected.size().index]
    assert_same(results["total"], expected.sum().to_numpy())
    assert_same(results["rows"], expected.size().to_numpy())


def test_columns_of_one_length_need_not_share_it():
    keys = of_a_length_on_the_device(np.array([4, 1, 4]))
    assert gp.group_by(keys, [("sum", [1, 2, 3])])[1][0].tolist() == [2, 4]


def test_more_groups_than_max_groups_are_an_error_that_counts_them():
    keys = np.arange(100) * 7
    assert_same(gp.group_by(keys, max_groups=100)[0], keys)
    with pytest.raises(gp.Error, match="there are 100 groups, but the results have room for 99"):
        gp.group_by(keys, max_groups=99)
    with pytest.raises(gp.Error, match="there are 100 groups, but the results have room for 0"):
        gp.group_by(keys, max_groups=0)
    assert_same(gp.group_by(keys, where=keys < 0, max_groups=0)[0], keys[:0])


def test_a_list_of_columns_is_several_keys_and_a_table_is_refused():
    frame = pd.DataFrame({"a": [1, 1, 2, 1], "b": [1, 2, 2, 1]})
    for form in pd.Series, np.asarray, gp.asarray:
        (a, b), (counts,) = gp.group_by([form(frame["a"]), form(frame["b"])], ["count"])
        assert (a.tolist(), b.tolist(), counts.tolist()) == ([1, 1, 2], [1, 2, 2], [2, 1, 1])
    assert gp.group_by([2, 1, 2])[0].tolist() == [1, 2]
    for table in frame, gp.Table(dict(frame.items())):
        with pytest.raises(TypeError, match="give a tuple of its columns"):
            gp.group_by(table, ["count"])


@pytest.mark.parametrize("size", [50, 2**21 + 1], ids=["grouped", "sorted"])
def test_at_gives_numpys_results_by_either_way(size):
    generator = np.random.default_rng(size)
    places, values = generator.integers(0, size, size), generator.integers(-9, 9, size, np.int32)
    ours, theirs = gp.zeros(size, np.int32), np.zeros(size, np.int32)
    gp.add.at(ours, places, values)
    np.add.at(theirs, places, values)
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    ("keys", "aggregates", "error", "words"),
    [
        ((), [], ValueError, "there are 0 keys"),
        (([1],) * 9, [], ValueError, "there are 9 keys"),
        ([1], ["count"] * 17, ValueError, "17 aggregates"),
        ([1], "count", TypeError, "a list or a dict"),
        ([1], [np.ones(1)], TypeError, "aggregate 0 must be"),
        ([1], {"m": ("median", [1])}, ValueError, "aggregate 'm' asks for 'median'"),
        ([1], ["sum"], TypeError, r'written \("sum", x\)'),
        ([1], [("count", [1])], TypeError, 'written "count"'),
        ([1], [("var", [1], -1)], ValueError, "ddof"),
        ([1], {"s": ("sum", [1, 2])}, ValueError, r"aggregate 's' has the shape \(2,\)"),
    ],
)
def test_a_mistake_names_its_cause(keys, aggregates, error, words):
    with pytest.raises(error, match=words):
        gp.group_by(keys, aggregates)
