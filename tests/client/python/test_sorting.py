"""Top-k, partitions and sorts by several keys. Plain sorts are in test_primitives.py."""

from typing import Any

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuprim as gp
from support import Array, Form, arrays, assert_same, axes, forms, no_wait, shapes

tables = arrays(shape=shapes.filter(len))
KINDS = "normal", "constant", "sorted", "skewed", "special"


def turned(a: Array, descending: bool) -> Array:
    """Negating a float, or inverting an integer, turns the order round and leaves NaN last."""
    return (-a if a.dtype.kind == "f" else ~a) if descending else a


def long_lines(kind: str, shape: tuple[int, ...]) -> Array:
    generator = np.random.default_rng(KINDS.index(kind))
    a = generator.standard_normal(shape, np.float32)
    if kind == "special":
        a = np.where(a < 1, generator.choice(np.float32([0.0, -0.0, np.inf, -np.inf]), shape), a)
        a.flat[7] = np.nan
    return {"constant": np.full_like(a, 3), "sorted": np.sort(a), "skewed": np.floor(a**4)}.get(kind, a)


@given(tables, forms, st.integers(0, 9), st.sampled_from(["largest", "smallest"]), st.data())
def test_the_top_k_start_a_stable_sort(a: Array, form: Form, k: int, mode: str, data: st.DataObject) -> None:
    axis, x = data.draw(axes(a)), form(a)
    order = np.argsort(turned(a, mode == "largest"), axis, kind="stable")
    order = order.take(range(min(k, order.shape[axis or 0])), axis or 0)
    values, indices = gp.top_k(x, k, axis, mode=mode)
    assert_same(indices, order, x)
    assert_same(values, np.take_along_axis(a, order, axis), x)


@given(shapes.filter(len), st.lists(st.booleans(), min_size=1, max_size=3), forms, st.data())
def test_several_keys_sort_as_in_lexsort(
    shape: tuple[int, ...], downs: list[bool], form: Form, data: st.DataObject
) -> None:
    keys = [data.draw(arrays(shape=shape)) for _ in downs]
    axis, given = data.draw(st.integers(-len(shape), len(shape) - 1)), [form(key) for key in keys]
    expected = np.lexsort([turned(key, down) for key, down in zip(keys, downs, strict=True)][::-1], axis)
    assert_same(gp.argsort_by(given, axis, descending=downs), expected, *given)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("shape", "axis", "kth"), [((40000,), 0, -300), ((17000, 2), 0, 5), ((2, 17000), -1, 9000)])
def test_a_long_partition_keeps_each_side_in_order(kind: str, shape: tuple[int, ...], axis: int, kth: int) -> None:
    a = long_lines(kind, shape)
    pivot = np.sort(a, axis).take([kth], axis)
    order = np.argsort(np.where(a < pivot, 0, np.where(a == pivot, 1, 2)), axis, kind="stable")
    assert_same(gp.argpartition(a, kth, axis), order)
    assert_same(gp.partition(a, kth, axis), np.take_along_axis(a, order, axis))


@pytest.mark.filterwarnings("ignore:invalid value encountered")
@pytest.mark.parametrize("kind", KINDS)
def test_quantiles_of_long_lines_are_numpys(kind: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr("gpuprim._numpy.ordering._MANY", 0)
    a = long_lines(kind, (2, 17000 + KINDS.index(kind))).clip(-9, 9).astype(np.float64)
    x = gp.asarray(a)
    for axis in None, 1:
        np.testing.assert_array_equal(gp.median(x, axis).numpy(), np.median(a, axis))
    for q, method in (0, "linear"), (1, "linear"), (0.3, "linear"), (0.999, "higher"), (1, "nearest"):
        np.testing.assert_allclose(gp.quantile(x, q, 1, method=method).numpy(), np.quantile(a, q, 1, method=method))


def test_lengths_stay_on_the_device() -> None:
    a = np.random.default_rng(0).integers(0, 5000, 40000)
    x = gp.asarray(a)

    def work() -> Any:
        kept = x[x < 2000]
        few = gp.top_k(x[x == a[0]], 1000)[0]
        return few, gp.top_k(kept, 5), gp.argsort_by([kept % 7, kept]), gp.partition(kept, 10)

    with no_wait():
        work()
    few, best, order, parted = work()
    expected = a[a < 2000]
    assert few.tolist() == a[a == a[0]].tolist()
    assert best[1].tolist() == np.argsort(-expected, kind="stable")[:5].tolist()
    assert order.tolist() == np.lexsort([expected, expected % 7]).tolist()
    assert (parted.shape, parted[10]) == (expected.shape, np.sort(expected)[10])


def test_bad_arguments_are_named() -> None:
    with pytest.raises(ValueError, match="k is -1"):
        gp.top_k([1, 2], -1)
    with pytest.raises(ValueError, match="mode"):
        gp.top_k([1, 2], 1, mode="best")
    with pytest.raises(ValueError, match="no key"):
        gp.argsort_by([])
    with pytest.raises(ValueError, match="2 flags, but there are 1 keys"):
        gp.argsort_by([[1, 2]], descending=[True, False])
    with pytest.raises(ValueError, match="each key"):
        gp.argsort_by([[1, 2], [1, 2, 3]])
    with pytest.raises(ValueError, match="kth is -3"):
        gp.partition([1, 2], -3)
