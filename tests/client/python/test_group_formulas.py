"""Columns that a group-by computes itself, against the same columns from NumPy."""

import itertools
import operator

import numpy as np
import pytest

import gpuprim as gp
from gpuprim import _core

ROWS = 6000
COMPARISONS = operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge
ARITHMETIC = operator.add, operator.sub, operator.mul
BITWISE = operator.and_, operator.or_, operator.xor
WIDE = "i4", "i8", "f4", "f8"


def column(dtype, seed):
    """It has many small values, so that some are equal, and the ends of its type."""
    random, dtype = np.random.default_rng(seed), np.dtype(dtype)
    x = random.integers(-4, 5, ROWS).astype(dtype)
    if dtype.kind == "f":
        x[::3] = random.uniform(1, 4, ROWS // 3)
        x[seed : seed + 4] = np.nan, np.inf, -np.inf, -0.0
    elif dtype.kind != "b":
        x[seed : seed + 2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    return x


def on_device(*columns):
    arrays = [*map(gp.asarray, columns)]
    _core.evaluate(*arrays)
    return arrays


def observed(call):
    """The results as bytes, and the number of passes."""
    _core.observe(True)
    try:
        keys, results = call()
    finally:
        _core.observe(False)
    return [(x.dtype, np.asarray(x).tobytes()) for x in (keys, *results)], len(_core.take_passes())


def assert_as_if_stored(call, *columns, fused=True):
    arrays = on_device(*columns)
    found, passes = observed(lambda: call(gp, *arrays))
    with np.errstate(all="ignore"):
        assert found == observed(lambda: call(np, *columns))[0]
    assert (passes == 1) == fused


def assert_each_row(formula, *columns, fused=True):
    """Each row is a group, whose greatest value is the formula's."""

    def call(xp, rows, *arrays):
        return gp.group_by(rows, [("max", formula(xp, *arrays))])

    assert_as_if_stored(call, np.arange(ROWS), *columns, fused=fused)


@pytest.mark.parametrize("dtype", [*WIDE, "?", "i1", "u1", "i2", "u2"])
def test_functions_of_two_arguments_in_either_order(dtype):
    x, y = column(dtype, 1), column(dtype, 2)
    kind, scalar = x.dtype.kind, x.dtype.type(3)
    functions = COMPARISONS + (ARITHMETIC if dtype in WIDE else ()) + (BITWISE if dtype in ("i4", "i8", "?") else ())
    for f in functions:
        assert_each_row(lambda _, a, b, f=f: f(a, b), x, y)
        assert_each_row(lambda _, a, f=f: f(a, scalar), x)
        assert_each_row(lambda _, a, f=f: f(scalar, a), x)
        if dtype in WIDE:
            assert_each_row(lambda _, a, b, f=f: f(a, b * a), x, y)
    if kind == "i" and dtype in WIDE:
        assert_each_row(lambda _, a, b: (a >> 1) + (a >> 2), x, y)
        assert_each_row(lambda _, a, b: a >> b, x, abs(y) & 127)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("scalar", [0.0, -0.0, 1.7, np.inf])
def test_sums_and_products_of_terms_round_step_by_step(dtype, scalar):
    x, y = column(dtype, 1), column(dtype, 2)
    for f, g in itertools.product(ARITHMETIC, repeat=2):
        assert_each_row(lambda _, a, b, f=f, g=g: f(g(a, scalar), g(scalar, b)), x, y)
        assert_each_row(lambda _, a, b, f=f, g=g: g(f(g(scalar, b), f(a, b)), scalar), x, y)
    assert_each_row(lambda _, a, b: (a * 3 + scalar) * (b * 3 - scalar), x, y)


@pytest.mark.parametrize("dtype", WIDE)
def test_functions_of_one_argument(dtype):
    for name in "negative", "abs", "square":
        assert_each_row(lambda xp, a, name=name: getattr(xp, name)(a), column(dtype, 3))
    if dtype.startswith("f"):
        assert_each_row(lambda xp, a: ~xp.isnan(a), column(dtype, 3))


@pytest.mark.parametrize("dtype", [*WIDE, "?", "i1", "u2"])
def test_conversions(dtype):
    x = column(dtype, 4)
    for to in {*WIDE, "?"} - {dtype}:
        is_defined = x.dtype.kind != "f" or not to.startswith("i")
        assert_each_row(lambda _, a, to=to: a.astype(to), x if is_defined else np.nan_to_num(x, posinf=0, neginf=0))


@pytest.mark.parametrize(
    "formula",
    [
        lambda xp, a, b: xp.sqrt(abs(a)) * b,
        lambda xp, a, b: (a + b) * (a - b),
        lambda xp, a, b: a[::-1] * b,
        lambda xp, a, b: (a * b).astype("f2"),
        lambda xp, a, b: xp.where(a > 0, a, b),
        lambda xp, a, b: sum([a] * 30, b),
    ],
)
def test_any_other_expression_is_stored_first(formula):
    assert_each_row(formula, column("f8", 5), column("f8", 6), fused=False)


@pytest.mark.parametrize("statistic", ["mean", "var"])
@pytest.mark.parametrize("outlier", [1, 1e-30])
@pytest.mark.parametrize("groups, step", [(6, 1), (ROWS, 9), (6, 2**40), (2**20, 2**40)])
def test_keys_values_and_filter_are_computed_whichever_way_the_data_takes(groups, step, outlier, statistic):
    random = np.random.default_rng(7)
    price, discount = random.uniform(1, 9, (2, ROWS + 1))
    price[2001] *= outlier

    def call(xp, key, price, discount, day):
        net = price[1:] * (1 - discount[:-1])
        aggregates = [(statistic, net), ("sum", net * (1 + price[:-1])), ("min", net), ("sum", day * 3), "count"]
        return gp.group_by(key * step - 2, [*aggregates, ("max", day)], where=(day <= 90) & (day != 5))

    day = np.arange(ROWS, dtype=np.int32) % 100 + 7
    assert_as_if_stored(call, random.integers(0, groups, ROWS), price, discount, day)


def test_columns_beyond_the_limit_are_stored():
    def call(xp, key, x):
        return gp.group_by(key, [("sum", x * factor) for factor in range(2, 18)])

    assert_as_if_stored(call, column("i1", 8), column("f8", 9), fused=False)


def test_a_formula_keeps_the_values_that_it_was_written_with():
    keys, x = on_device(np.array([1, 2, 1]), np.array([1.0, 2.0, 4.0]))
    doubled = 2 * x
    x[0] = 100
    assert gp.group_by(keys, [("sum", doubled)])[1][0].tolist() == [10, 4]
    assert doubled.tolist() == [2, 4, 8]


def test_a_formula_that_is_used_again_and_again_is_stored_once():
    keys, x = on_device(column("i1", 10), column("f8", 11))
    squares = x * x
    assert [observed(lambda: gp.group_by(keys, [("sum", squares)]))[1] for _ in range(5)] == [1, 1, 2, 1, 1]
