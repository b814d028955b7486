import bisect
import itertools
from fractions import Fraction
from typing import Any

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuprim as gp
from support import Array, Form, arrays, assert_same, axes, dtypes, exact_arrays, flat_shapes, forms, no_wait, shapes

pytestmark = pytest.mark.filterwarnings("ignore:(invalid value|overflow) encountered")

tables = arrays(shape=shapes.filter(len))


def stable_order(a: Array, axis: int | None, descending: bool) -> Array:
    """Negating a float, or inverting an integer, turns the order round and leaves NaN last."""
    return np.argsort((-a if a.dtype.kind == "f" else ~a) if descending else a, axis, kind="stable")


@given(tables, forms, forms, st.booleans(), st.data())
def test_sorts_are_stable_with_nan_last(a: Array, form: Form, other: Form, down: bool, data: st.DataObject) -> None:
    axis, values = data.draw(axes(a)), data.draw(arrays(shape=a.shape))
    order, x, y = stable_order(a, axis, down), form(a), other(values)
    assert_same(gp.argsort(x, axis, descending=down), order, x)
    assert_same(gp.sort(x, axis, descending=down), np.take_along_axis(a, order, axis), x)
    for result, source in zip(gp.sort_by_key(x, y, axis, descending=down), (a, values), strict=True):
        assert_same(result, np.take_along_axis(source, order, axis), x, y)
    assert_same(x, a)


@pytest.mark.parametrize("name", ["argmin", "argmax"])
@given(arrays(), forms, st.booleans(), st.data())
def test_the_places_of_extremes_are_numpys(name: str, a: Array, form: Form, keep: bool, data: st.DataObject) -> None:
    axis, x = data.draw(axes(a)), form(a)
    if a.size if axis is None else a.shape[axis]:
        assert_same(getattr(gp, name)(x, axis, keepdims=keep), getattr(np, name)(a, axis, keepdims=keep), x)
    else:
        with pytest.raises(ValueError, match="no elements"):
            getattr(gp, name)(a, axis)


def in_order(number: Any) -> tuple[bool, Any]:
    """Python compares its integers and floats exactly. NaN comes last."""
    return (True, 0) if number != number else (False, number)


@given(arrays(shape=flat_shapes), arrays(), forms, forms, st.sampled_from(["left", "right"]))
def test_a_search_is_exact(a: Array, v: Array, form: Form, other: Form, side: Any) -> None:
    a = np.sort(a, kind="stable")
    x, y = form(a), other(v)
    search, table = getattr(bisect, f"bisect_{side}"), [in_order(number) for number in a.tolist()]
    expected = np.array([search(table, in_order(number)) for number in v.ravel().tolist()], np.int64).reshape(v.shape)
    assert_same(gp.searchsorted(x, y, side), expected[()], x, y)


T = 1_700_000_000_000_000_000


@pytest.mark.parametrize(
    ("a", "v", "left", "right"),
    [
        (np.array([T, T + 1, T + 2], np.uint64), T + 1, 1, 2),
        (np.array([T - 1, T, T + 1]), float(T), 1, 2),
        (np.array([float(T)]), T - 1, 0, 0),
        (np.array([-1, 2**63 - 1]), 2**63, 2, 2),
        (np.array([0, 255], np.uint8), 256, 2, 2),
        (np.array([0.1], np.float32), 0.1, 0, 0),
    ],
)
def test_a_search_for_a_python_number_rounds_nothing(a: Array, v: Any, left: int, right: int) -> None:
    assert (gp.searchsorted(a, v), gp.searchsorted(a, v, "right")) == (left, right)


@given(arrays(np.float32, (2, 3, 9)), arrays(np.float32, (2, 3, 4)))
def test_a_search_goes_row_by_row(a: Array, v: Array) -> None:
    a = np.sort(a)
    assert_same(gp.searchsorted(a, v), [[np.searchsorted(a[i, k], v[i, k]) for k in range(3)] for i in range(2)])


@given(arrays(), forms, forms, st.data())
def test_compress_is_indexing_by_a_mask(a: Array, form: Form, other: Form, data: st.DataObject) -> None:
    flags = data.draw(arrays(shape=a.shape))
    x, y = form(a), other(flags)
    assert_same(gp.compress(y, x), a[flags != 0], x, y)


@given(arrays(), forms, st.data())
def test_a_flip_is_numpys(a: Array, form: Form, data: st.DataObject) -> None:
    axis, x = data.draw(axes(a) | hnp.valid_tuple_axes(a.ndim) if a.ndim else st.none()), form(a)
    assert_same(gp.flip(x, axis), np.flip(a, axis), x)


@pytest.mark.parametrize("axis", [None, 0, ()])
def test_a_flip_takes_only_what_was_selected(axis: Any) -> None:
    selected = gp.compress(gp.asarray([1, 0, 1, 1, 0]), gp.asarray([1, 2, 3, 4, 5]))
    assert_same(gp.flip(selected, axis), np.flip([1, 3, 4], axis), selected)


def test_a_flip_is_a_view() -> None:
    x = gp.asarray([1, 2, 3])
    gp.flip(x)[0] = 7
    assert_same(x, [1, 2, 7])


def indices_into(length: int, shape: Any) -> st.SearchStrategy[Array]:
    return hnp.arrays(np.int32, shape, elements=st.integers(-length, length - 1))


@given(arrays().filter(np.size), forms, forms, forms, st.data())
def test_take_and_put_are_numpys(a: Array, form: Form, second: Form, third: Form, data: st.DataObject) -> None:
    indices = data.draw(indices_into(a.size, shapes))
    values = data.draw(arrays(a.dtype, st.sampled_from([indices.shape, ()])))
    x, i = form(a), second(indices)
    assert_same(gp.take(x, i), np.take(a, indices), x, i)
    gp.put(x, i, third(values))
    np.put(a, indices, values)
    assert_same(x, a)


@given(tables, forms, forms, st.data())
def test_take_and_put_along_an_axis_are_numpys(a: Array, form: Form, other: Form, data: st.DataObject) -> None:
    axis = data.draw(st.integers(0, a.ndim - 1))
    assume(a.shape[axis])
    shape = (*a.shape[:axis], data.draw(st.integers(0, 6)), *a.shape[axis + 1 :])
    indices, values = data.draw(indices_into(a.shape[axis], shape)), data.draw(arrays(a.dtype, shape))
    x, i = form(a), other(indices)
    assert_same(gp.take_along_axis(x, i, axis), np.take_along_axis(a, indices, axis), x, i)
    gp.put_along_axis(x, i, values, axis)
    np.put_along_axis(a, indices, values, axis)
    assert_same(x, a)


def test_put_may_read_from_the_array_that_it_changes() -> None:
    x = gp.asarray([2, 0, 1])
    gp.put(x, x, x)
    assert_same(x, [0, 1, 2])


def run_lengths(a: Array) -> Array:
    groups = itertools.groupby(a.ravel().tolist(), lambda value: None if value != value else value)
    return np.array([len(list(group)) for _, group in groups], np.int64)


@given(arrays(), forms)
def test_runs_are_those_of_groupby_and_unique_is_numpys(a: Array, form: Form) -> None:
    x, lengths = form(a), run_lengths(a)
    for result, expected in zip(gp.runs(x), (a.ravel()[np.cumsum(lengths) - lengths], lengths), strict=True):
        assert_same(result, expected, x)
    for result, expected in zip(gp.unique(x, return_counts=True), np.unique(a, return_counts=True), strict=True):
        assert_same(result, expected, x)
    assert_same(gp.unique(x), np.unique(a), x)


@given(exact_arrays(flat_shapes), forms, forms, st.sampled_from([("sum", np.add), ("max", np.maximum)]), st.data())
def test_reduce_by_key_is_reduceat(a: Array, form: Form, other: Form, op: Any, data: st.DataObject) -> None:
    keys = data.draw(arrays(shape=a.shape))
    starts = np.cumsum(run_lengths(keys)) - run_lengths(keys)
    k, x = other(keys), form(a)
    firsts, totals = gp.reduce_by_key(k, x, op[0])
    assert_same(firsts, keys[starts], k, x)
    assert_same(totals, op[1].reduceat(a, starts), k, x)


def test_reduce_by_key_computes_in_dtype() -> None:
    assert_same(gp.reduce_by_key([1, 1], [0.75, 1.75], dtype=int)[1], [1])


@given(dtypes, forms, st.integers(1, 12), st.sampled_from([None, (0, 100), (3.3, 47.1), (5, 5)]), st.data())
def test_a_histogram_is_numpys(dtype: np.dtype[Any], form: Form, bins: int, span: Any, data: st.DataObject) -> None:
    assume(dtype.kind != "b")
    a = data.draw(hnp.arrays(dtype, shapes, elements=st.integers(0, 120)))
    expected_edges, x = np.histogram_bin_edges(a, bins, span), form(a)
    # Given a range, NumPy rounds it before it compares for some narrow floats. The edges that it returns define it.
    expected = np.histogram(a.astype(np.float64), expected_edges.astype(np.float64))[0]
    counts, edges = gp.histogram(x, bins, span)
    assert_same(counts, expected, x)
    assert_same(edges, expected_edges)
    assert_same(gp.histogram(x, form(edges))[0], expected, x)


def test_wide_integers_are_compared_exactly_with_edges() -> None:
    a = T + np.array([-1, 5, 10**9 - 1, 10**9])
    edges = [T, T + 10**9, T + 2 * 10**9]
    for bins in edges, np.array(edges, float), gp.asarray(edges, np.uint64):
        assert_same(gp.histogram(a, bins)[0], [2, 1])
    ranges: list[Any] = [(T, edges[-1]), (float(T), float(edges[-1])), (T, float(edges[-1])), gp.asarray(edges[::2])]
    for ends in ranges:
        assert_same(gp.histogram(a, 2, ends)[0], [2, 1])
    assert_same(gp.histogram(a, 1, (0.5, T + 5))[0], [2])


@given(st.sampled_from([T, -(2**63) + 9000, 2**64 - 9000]), st.integers(1, 12), forms, st.data())
def test_a_range_of_wide_integers_is_cut_exactly(middle: int, bins: int, form: Form, data: st.DataObject) -> None:
    numbers = st.integers(middle - 3, middle + 3) | st.integers(middle - 3000, middle + 3000)
    values = data.draw(st.lists(numbers, min_size=1))
    ends: Any = data.draw(st.none() | st.tuples(numbers, numbers).map(sorted))
    low, high = map(Fraction, ends or (min(values), max(values)))
    low, high = (low, high) if low < high else (low - Fraction(1, 2), high + Fraction(1, 2))
    places = [min((value - low) * bins // (high - low), bins - 1) for value in values if low <= value <= high]
    counts, edges = gp.histogram(form(np.array(values)), bins, ends)
    assert_same(counts, np.bincount(np.array(places, int), minlength=bins))
    assert_same(edges, np.linspace(float(low), float(high), bins + 1))


def test_a_range_may_be_as_narrow_as_numpy_allows() -> None:
    a = 1e15 + np.arange(9) / 8
    for result, expected in zip(gp.histogram(a, 4), np.histogram(a, 4), strict=True):
        assert_same(result, expected)


@given(hnp.arrays(np.int16, flat_shapes, elements=st.integers(0, 40)), forms, st.integers(0, 50))
def test_bincount_is_numpys(a: Array, form: Form, length: int) -> None:
    x, expected = form(a), np.bincount(a, minlength=length)
    assert_same(gp.bincount(x, minlength=length), expected, x)
    assert_same(gp.bincount(x, length=length), expected[:length], x)


def test_filter_sort_and_group_by_read_nothing_back_until_the_end() -> None:
    keys, values, mask = gp.asarray([3, 1, 9, 3, 1]), gp.asarray([1, 2, 4, 8, 16]), gp.asarray([1, 1, 0, 1, 1], bool)

    def work() -> Any:
        groups, totals = gp.reduce_by_key(*gp.sort_by_key(keys[mask], values[mask]))
        return groups, gp.cumsum(totals)

    with no_wait():
        work()
    groups, running = work()
    assert_same(groups, [1, 3])
    assert_same(running, [18, 27])


def test_a_mask_that_has_changed_gives_a_new_length() -> None:
    x, mask = gp.asarray([1, 2, 3]), gp.asarray([True, False, False])
    first = x[mask]
    mask[1:] = True
    assert_same(x[mask], [1, 2, 3])
    assert_same(first, [1])


def test_a_bad_index_leaves_a_numpy_array_as_it_was() -> None:
    a = np.arange(3)
    with pytest.raises(IndexError):
        gp.put(a, [0, 3], 9)
    assert_same(a, [0, 1, 2])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: gp.take([1, 2], [2]), gp.BadIndexError, "index"),
        (lambda: gp.take([1, 2], [0.0]), TypeError, "indices must be integers"),
        (lambda: gp.take_along_axis([[1, 2]], [0]), ValueError, "as many axes"),
        (lambda: gp.take_along_axis([[1], [2]], [[0], [0], [0]]), ValueError, "indices has the shape"),
        (lambda: gp.compress([True], [1, 2]), ValueError, "the condition has the shape"),
        (lambda: gp.sort_by_key([1, 2], [1]), ValueError, "values has the shape"),
        (lambda: gp.reduce_by_key([1, 2], [1]), ValueError, "values has the shape"),
        (lambda: gp.searchsorted([[1], [2]], [1, 2]), ValueError, "as many rows"),
        (lambda: gp.bincount([1, -1]), ValueError, "no bin for -1"),
        (lambda: gp.bincount([1.0]), TypeError, "integers"),
        (lambda: gp.histogram([np.nan]), ValueError, "not finite"),
        (lambda: gp.histogram([1], [2, 1]), ValueError, "monotonically"),
        (lambda: gp.histogram([1], "auto"), TypeError, "no estimate 'auto' of the bins"),
    ],
)
def test_wrong_arguments_are_refused_by_name(call: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_histogram_in_a_range_puts_what_lies_at_and_beside_numpys_edges_where_numpy_does(dtype: Any) -> None:
    random = np.random.default_rng(1)
    for _ in range(60):
        low, bins = float(random.normal() * 10 ** random.uniform(-3, 3)), int(random.integers(1, 3000))
        ends = (low, low + abs(low) * 10 ** random.uniform(-2, 3)) if bins % 4 else (-bins, 7)
        edges = np.histogram_bin_edges(np.empty(0, dtype), bins, ends)
        a = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
        counts, given = gp.histogram(a, bins, ends)
        np.testing.assert_array_equal(given, edges, strict=True)
        np.testing.assert_array_equal(counts, np.histogram(a, edges)[0])
