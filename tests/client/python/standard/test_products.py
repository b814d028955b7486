"""What the products promise beyond the standard: our order of summation, and no memory for the terms."""

from typing import Any

import numpy as np
import pytest
from oracles import assert_agree

import gpuprim as gp
from support import Array


def pairwise(terms: Array) -> Array:
    """The sum along the first axis, in the order of docs/scans.md."""
    cut = 1 << max((len(terms) - 1).bit_length() - 1, 0)
    return terms[0] if len(terms) == 1 else np.asarray(pairwise(terms[:cut]) + pairwise(terms[cut:]))


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("shared", [1, 2, 7, 100, 2500])
def test_every_product_has_the_bits_of_the_pairwise_order(shared: int) -> None:
    a, b = normal(5, shared), normal(shared, 3)
    expected = pairwise(a.T[:, :, None] * b[:, None, :])
    x, y = gp.asarray(a), gp.asarray(b)
    assert_agree(x @ y, expected)
    assert_agree((y.T @ x.mT).T, expected)
    assert_agree(x @ y[:, 1], expected[:, 1])
    assert_agree(x[2] @ y, expected[2])
    assert_agree(x[2] @ y[:, 1], expected[2, 1])
    assert_agree(gp.tensordot(y, x, axes=([0], [1])), expected.T)
    assert_agree(gp.vecdot(x[:, :, None], y, axis=-2), expected)


def test_a_product_is_one_pass_that_writes_only_its_result() -> None:
    m, v = gp.asarray(normal(256, 256)), gp.asarray(normal(256))
    for a, b in (m, v), (v, m), (m.T, v), (v, v), (m, m):
        product = a @ b
        assert [(each.kind, each.written_bytes) for each in gp.explain(product)] == [("reduce", product.nbytes)]


def test_a_costly_factor_is_computed_once_and_not_for_each_column() -> None:
    m = gp.asarray(normal(256, 256))
    passes = gp.explain(gp.tanh(m) @ m)
    assert [(each.kind, each.elements) for each in passes] == [("map", 256**2), ("reduce", 256**3)]


def test_stacks_of_matrices_may_have_every_axis() -> None:
    a, b = np.arange(96).reshape(2, 1, 2, 1, 2, 2, 2, 3), np.arange(24).reshape(2, 1, 2, 1, 3, 2)
    assert_agree(gp.asarray(a) @ gp.asarray(b), a @ b)


def test_the_operator_takes_host_arrays_on_either_side_and_works_in_place() -> None:
    a = np.arange(4.0).reshape(2, 2)
    x = gp.asarray(a)
    assert_agree(x @ a, a @ a)
    assert_agree(a.tolist() @ x, a @ a)
    row = x[0]
    x @= x
    assert_agree(row, (a @ a)[0])
    with pytest.raises(ValueError, match="cannot replace"):
        x @= gp.ones((2, 1))
    whole = gp.ones((2, 2), gp.int32)
    with pytest.raises(TypeError, match="float64.*int32"):
        whole @= x


@pytest.mark.parametrize(
    ("function", "a", "b", "words"),
    [
        (gp.matmul, (), (2,), "no axes"),
        (gp.matmul, (2, 1), (3, 2), "have 1 and 3 elements"),
        (gp.matmul, (2, 2, 2), (3, 2, 2), "stacks"),
        (gp.vecdot, (2, 1), (3,), "have 1 and 3 elements"),
        (gp.tensordot, (2, 3), (3, 2), "have 2 and 3 elements"),
    ],
)
def test_shapes_that_do_not_fit_are_named(function: Any, a: Any, b: Any, words: str) -> None:
    with pytest.raises(ValueError, match=words):
        function(gp.ones(a), gp.ones(b))
