from contextlib import nullcontext, suppress
from typing import Any

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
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


@st.composite
def views(draw: st.DrawFn) -> Any:
    """Distinct elements, the same on the device, and the same view of both."""
    shape = draw(hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4) | hnp.array_shapes(min_side=2))
    a = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    x = gp.asarray(a)
    key: Any = (*(draw(st.just(slice(None)) | st.slices(extent)) for extent in shape), ...)
    return (a, x, a[key].T, x[key].T) if draw(st.booleans()) else (a, x, a[key], x[key])


@st.composite
def keys(draw: st.DrawFn, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """With every kind of part, in any order. The arrays' shapes mostly broadcast together."""
    parts: list[Any] = []
    picked, axis = draw(st.sampled_from([(2,), (3,), (0,), (2, 3)])), 0
    for kind in draw(st.lists(st.sampled_from(["array", "array", "slice", "int", "mask", "new", "..."]), max_size=5)):
        extent = shape[axis] if axis < len(shape) else 0
        if kind == "new":
            parts.append(None)
        elif kind == "...":
            if all(part is not ... for part in parts):
                parts.append(...)
                axis = draw(st.integers(axis, len(shape)))
        elif kind == "mask":
            parts.append(draw(arrays(bool, shape[axis : axis + draw(st.integers(0, 2))])))
            axis += parts[-1].ndim
        elif axis < len(shape):
            places = st.integers(-extent, max(extent - 1, 0))
            shapes = st.sampled_from([picked, picked[-1:], (*picked[:-1], 1), ()])
            indices = hnp.arrays(st.sampled_from([np.int8, np.int64]), shapes, elements=places)
            parts.append(draw({"array": indices, "int": places, "slice": st.slices(extent)}[kind]))
            axis += 1
    return tuple(parts)


@given(views(), forms, forms, st.data())
def test_any_key_reads_and_assigns_any_view_as_in_numpy(
    made: Any, form: Form, other: Form, data: st.DataObject
) -> None:
    whole, ours_whole, a, x = made
    key = data.draw(keys(a.shape))
    ours = tuple(form(part) if isinstance(part, np.ndarray) else part for part in key)
    try:
        expected = np.array(a[key])
    except IndexError:
        if not any(isinstance(part, gp.DeviceArray) for part in ours):
            with pytest.raises(IndexError):
                x[ours]
        return
    assume(expected.ndim <= 8)
    with nullcontext() if expected.size else suppress(IndexError):  # NumPy may not look at the indices then
        earlier, value = x[ours].copy(), data.draw(values_for(expected))
        x[ours], a[key] = other(value), np.broadcast_to(value, expected.shape).copy()
        assert_same(earlier, expected)
    assert_same(ours_whole, whole)


@given(views(), st.data())
def test_a_basic_key_gives_a_view(made: Any, data: st.DataObject) -> None:
    whole, ours_whole, a, x = made
    key = data.draw(hnp.basic_indices(a.shape, allow_newaxis=True, max_dims=6))
    view, expected = x[key], a[key]
    ours_whole += 100
    whole += 100
    assert_same(view, expected)


@pytest.mark.parametrize("index", [3, -4, 2**32, np.uint64(2**64 - 1)])
@pytest.mark.parametrize("make_key", [lambda i: (0, i), lambda i: (slice(None), i), lambda i: ([0], i)])
def test_an_index_on_the_device_never_reaches_another_row(index: Any, make_key: Any) -> None:
    x, key = gp.asarray([[1, 2, 3], [4, 5, 6]]), make_key(gp.asarray([index]))
    doubled = x * 2
    with pytest.raises(gp.BadIndexError):
        x[key].numpy()
    x[key] = 0
    with pytest.raises(gp.BadIndexError):
        x.numpy()
    assert_same(x, [[1, 2, 3], [4, 5, 6]])
    assert_same(doubled, [[2, 4, 6], [8, 10, 12]])


def test_indices_on_the_device_need_no_wait() -> None:
    def work() -> Any:
        x = gp.asarray([[1, 2], [3, 4], [5, 6]])
        rows = gp.argsort(-x[:, 0][x[:, 0] > 1])
        x[x[:, 0] == 5] = x[0]
        x[rows, ::-1] = x[rows]
        x[x[:, 1].argmin(), 1] += 5
        return x

    with no_wait():
        work()
    assert_same(work(), [[2, 6], [4, 3], [1, 2]])


def test_a_few_elements_of_a_view_are_picked_without_a_copy_of_it() -> None:
    x, pool = gp.asarray(np.ones((1000, 1000), np.uint8)), gp.Pool()
    with gp.Stream(pool=pool):
        x.T[::2][[1, 2], gp.asarray([3, 4])] = 7
        assert_same(x[::-1][[-4, -5], [2, 4]], np.array([7, 7], np.uint8))
    assert pool.figures().peak_bytes < 100_000


def test_a_scalar_on_the_device_gives_a_view_as_numpys_scalar_does() -> None:
    x = gp.asarray([[1, 2], [3, 4]])
    last = x[:, 0].argmax()
    x[last][0] = 7
    column = x[..., last]
    column += 10
    x[last, last, ...][...] += 100
    x[gp.asarray(last)][0] = x[[last]][0] = 0  # an array with no axis gives a copy
    element = x[last, last]
    x[1, 1] = 4
    assert (x.tolist(), int(element)) == ([[1, 12], [7, 4]], 114)


def test_an_array_is_a_sequence_of_its_rows() -> None:
    x = gp.asarray([[1, 2], [3, 4]])
    assert [row.numpy().tolist() for row in reversed(x)] == [[3, 4], [1, 2]]
    rows: Any = [x[1], [x[0, 0], 0.5]]
    assert_same(gp.asarray(rows), [[3, 4], [1, 0.5]])
    assert_same(x[[x[0, 0], 0]], [[3, 4], [1, 2]])


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 1, 0, 2), (2, 3, 1, 0)])
@pytest.mark.parametrize("cut", [np.s_[...], np.s_[::-1, :, 1:], np.s_[:, ::2, 1:, ::2]])
@pytest.mark.parametrize("axis", range(4))
def test_one_array_of_indices_reads_and_assigns_along_any_axis_of_any_view(order: Any, cut: Any, axis: int) -> None:
    a = np.arange(3 * 4 * 5 * 6, dtype=np.int16).reshape(3, 4, 5, 6)
    x = gp.asarray(a)
    view, theirs = x[cut].transpose(order), a[cut].transpose(order)
    indices = np.array([[1, -1], [0, 1]])
    ours, key = ((*[slice(None)] * axis, each) for each in (gp.asarray(indices), indices))
    assert_same(view[ours], theirs[key], x)
    view[ours], theirs[key] = -view[ours] - 1, -theirs[key] - 1
    assert_same(x, a)
    along = np.argsort(theirs, axis)
    assert_same(gp.take_along_axis(view, gp.asarray(along), axis), np.take_along_axis(theirs, along, axis), x)
    assert_same(view.argmin(axis), theirs.argmin(axis), x)


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T, lambda a: a[::-1, 1:], lambda a: a.reshape(2, -1).T])
@pytest.mark.parametrize("share", [0, 0.4, 1])
def test_a_mask_keeps_the_rows_of_a_large_array_with_no_wait(view: Any, share: float) -> None:
    a = np.arange(1100 * 1000, dtype=np.int32).reshape(1100, 1000)
    x, theirs = view(gp.asarray(a)), view(a)
    mask = np.random.default_rng(1).random(len(theirs)) < share
    key = gp.asarray(mask)
    with no_wait():
        _ = x[key].max(1) + x[:, 0][key]
    assert_same(x[gp.asarray(mask)], theirs[mask], x)
