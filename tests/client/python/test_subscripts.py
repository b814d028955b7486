from typing import Any

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import gpuprim as gp
from support import Array, Form, arrays, assert_same, forms, no_wait

small = arrays(shape=hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4))


def values_for(target: Array) -> st.SearchStrategy[Array]:
    """Of every shape that broadcasts to the target's."""
    shapes = hnp.broadcastable_shapes(target.shape, max_dims=target.ndim, min_side=0, max_side=4)
    fitting = shapes.filter(lambda shape: np.broadcast_shapes(shape, target.shape) == target.shape)
    return arrays(target.dtype, st.just(target.shape) | fitting)


@given(small, forms, forms, st.data())
def test_a_mask_reads_and_assigns_as_numpys_does(a: Array, form: Form, other: Form, data: st.DataObject) -> None:
    mask = data.draw(arrays(bool, a.shape[: data.draw(st.integers(0, a.ndim))]))
    x, key, value = gp.asarray(a), form(mask), data.draw(values_for(a[mask]))
    assert_same(x[key], a[mask], x)
    x[key], a[mask] = other(value), value
    assert_same(x, a)


@given(small, forms, st.data())
def test_any_slice_can_be_assigned(a: Array, form: Form, data: st.DataObject) -> None:
    key = data.draw(hnp.basic_indices(a.shape, allow_newaxis=True))
    x, value = gp.asarray(a), data.draw(values_for(np.asarray(a[key])))
    x[key], a[key] = form(value), value
    assert_same(x, a)


@given(small.filter(lambda a: a.ndim and a.size), forms, forms, st.data())
def test_arrays_of_indices_are_numpys(a: Array, form: Form, other: Form, data: st.DataObject) -> None:
    parts = data.draw(hnp.integer_array_indices(a.shape, result_shape=hnp.array_shapes(max_dims=2, max_side=3)))
    key: Any = tuple(data.draw(st.sampled_from([part, slice(None, None, -1), -1])) for part in parts[:-1]) + parts[-1:]
    ours = tuple(form(part) if isinstance(part, np.ndarray) else part for part in key)
    x, value = gp.asarray(a), data.draw(values_for(a[key]))
    assert_same(x[ours], a[key], x)
    x[ours], a[key] = other(value), np.broadcast_to(value, a[key].shape).copy()
    assert_same(x, a)


@pytest.mark.parametrize(
    "key",
    [
        [True, False],
        pd.Series([False, True]),
        (slice(None), [True, False, True]),
        (..., 0),
        [],
        [1],
        range(2),
        True,
        False,
        np.nonzero(np.eye(2, 3)),
        np.ix_([1], [0, 2]),
    ],
)
@pytest.mark.parametrize("value", [0, -2.7, [9], np.float32(4)])
def test_what_numpy_users_type_is_assigned(key: Any, value: Any) -> None:
    a = np.arange(1, 7).reshape(2, 3)
    x = gp.asarray(a)
    x[key] = a[key] = value
    assert_same(x, a)


def test_the_mask_and_the_values_may_be_the_array() -> None:
    mask, x = gp.asarray([True, False, True]), gp.asarray([1, 2, 3])
    x[mask] = x[:2]
    mask[mask] = False
    assert_same(x, [1, 2, 2])
    assert_same(mask, [False] * 3)


@pytest.mark.parametrize("value", [7, [7, 8, 9], np.arange(12).reshape(4, 3)])
def test_a_mask_writes_only_its_rows_of_a_shared_array(monkeypatch: pytest.MonkeyPatch, value: Any) -> None:
    a, mask = np.arange(21).reshape(7, 3), np.array([1, 0, 1, 1, 0, 0, 1], bool)
    x = gp.asarray(a)
    gp.publish("rows", x)
    monkeypatch.setattr("gpuprim._primitives.MOST_SCATTERED", 5)
    x[mask], a[mask] = value, value
    gp.unpublish("rows")
    assert_same(x, a)


def test_masks_and_columns_need_no_compiler(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delattr("gpuprim._core.launch")
    x = gp.sort(gp.asarray([[5, 2], [1, 6], [3, 4]]), axis=0)
    x[[True, False, True]] = [[7, 8], [9, 10]]
    x[[False, True, False]] = 0
    assert_same(x, [[7, 8], [0, 0], [9, 10]])


def test_assignment_by_a_device_mask_does_not_wait() -> None:
    def work() -> Any:
        x, y, mask = gp.asarray([1, 2, 3]), gp.asarray([1, 2, 3]), gp.asarray([True, False, True])
        x[mask] = gp.cumsum(x[mask])
        y[mask] = 0
        y[mask] = gp.reduce(y)
        return x, y

    with no_wait():
        work()
    x, y = work()
    assert_same(x, [1, 2, 4])
    assert_same(y, [2, 2, 2])


@pytest.mark.parametrize("make", [np.array, gp.asarray])
@pytest.mark.parametrize(
    ("key", "value", "error", "words"),
    [
        ([True, False], 0, IndexError, r"the mask has the shape \(2,\)"),
        ([True, False, True], [1, 2, 3], ValueError, r"shape \(3,\), which does not broadcast to \(2,\)"),
        ([True, False, True], [], ValueError, "does not broadcast"),
        ([0, 1], [1, 2, 3], ValueError, "does not broadcast"),
        ([0.0], 0, IndexError, "integer"),
    ],
)
def test_a_wrong_assignment_changes_nothing(make: Any, key: Any, value: Any, error: Any, words: str) -> None:
    x = gp.asarray([7, 8, 9])
    with pytest.raises(error, match=words):
        x[make(key)] = make(value)
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        x[[0, 3]] = 0
    assert_same(x, [7, 8, 9])


@pytest.mark.parametrize("make", [np.array, gp.asarray])
def test_put_repeats_its_values_as_numpy_does(make: Any) -> None:
    x, a = gp.zeros(4, int), np.zeros(4, int)
    gp.put(x, make([[0, 1], [2, 3]]), make([[5], [6]]))
    np.put(a, [[0, 1], [2, 3]], [[5], [6]])
    assert_same(x, a)
    with pytest.raises(ValueError, match="3 values for 2 indices"):
        gp.put(x, make([0, 1]), make([1, 2, 3]))
