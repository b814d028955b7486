"""Where the standard is silent, its functions behave as NumPy's do: further arguments, views, copies and errors."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from oracles import assert_agree, with_its_length_on_the_device

import gpuprim as gp
from support import assert_same, no_wait

Program = Callable[[Any, Any], Any]  # of a namespace, and its array that holds MATRIX
MATRIX = np.array([[3.5, -1, 0, 7], [2, 2, -4.25, 1], [0, 9, 5, 3.5]])


def each(text: str) -> Any:
    """Each line is a program."""
    lines = text.strip().splitlines()
    return pytest.mark.parametrize("program", [eval(f"lambda xp, m: {line}") for line in lines], ids=lines)


@each("""
xp.concatenate([m, m[:1] > 0])
xp.concatenate((m, m), 1, dtype=xp.float32)
xp.concatenate(m)
xp.concatenate([m[0], [1, 2]])
xp.concatenate([m, m], axis=0, out=xp.concatenate([m, m]) * 0)
xp.stack(m, -1)
xp.stack([m.sum(), m.max(), 4])
xp.hstack([m, m[:, :1]])
xp.hstack([1, m[0]])
xp.vstack([m, m[0]])
xp.dstack([m, m])
xp.dstack([m[0], m[1]])
xp.column_stack([m, m[:, 0]])
xp.roll(m, (1, 2), 0)
xp.roll(m, [1, -1, 1], [0, 1, 0])
xp.tile(m, 2)
xp.repeat(m, [1, 0, 2], 0)
xp.repeat(m[0, 0], 3)
xp.diff(m, 2, 0)
xp.diff(m > 0)
xp.diff(m, prepend=0, append=m[:, :1])
xp.where(m > 2)
xp.where(m, 1, 0.5)
xp.clip(m, 0, None)
xp.clip(m, a_min=None, a_max=m[0])
xp.clip((m > 0).astype(xp.uint8), None, 1000)
xp.clip(m.astype(xp.int8), 0.5, 2.5)
xp.round(m, 1)
xp.tril(m[0], 1)
xp.meshgrid(m[0], m[:, 0], sparse=True)
xp.meshgrid(m, m[0], indexing="ij")
xp.isin(m, [2, 3.5])
xp.isin(m, range(-30, 3), invert=True)
xp.isin(m, [])
xp.count_nonzero(m, 1)
xp.reshape(m, (2, -1), order="F")
xp.reshape(m, -1)
xp.squeeze(m[None, :, :1])
xp.permute_dims(m)
xp.expand_dims(m, [0, -1])
xp.broadcast_arrays(m, 1)
xp.tensordot(m, m, (0, 0))
xp.vecdot(m, m[:, 0], axis=0)
xp.matmul(m > 2, m.T < 0)
xp.unique_counts(m)
xp.imag(m)
""")
def test_numpys_further_arguments_work_on_the_device_and_from_the_host(program: Program) -> None:
    expected = program(np, MATRIX)
    assert_agree(program(gp, gp.asarray(MATRIX)), expected)
    from_host = program(gp, MATRIX)
    for pair in zip(from_host, expected, strict=True) if isinstance(expected, tuple) else [(from_host, expected)]:
        assert_same(*pair, MATRIX)


@each("""
xp.arange(stop=3)
xp.arange(0, 1, 0.1)
xp.arange(0.5, 5, 1.5, xp.int32)
xp.arange(m[0, 2], m[0, 3])
xp.linspace(0, 1)
xp.linspace(-3, 8, 7, dtype=xp.int16)
xp.linspace(0, 5e-324, 4)
xp.linspace(m[0], m[1], 4, axis=1)
xp.linspace(0, m.max(), 4, retstep=True)
xp.linspace(xp.float32(0.1), 1, 5)
xp.eye(2, M=3, k=1, dtype=bool)
xp.full((2, 4), m[0])
xp.full_like(m, m[0], xp.int8)
xp.ones_like(m, shape=2)
xp.zeros_like([1, 2])
""")
def test_numpys_further_ways_to_make_an_array_work(program: Program) -> None:
    assert_agree(program(gp, gp.asarray(MATRIX)), program(np, MATRIX))


@each("""
xp.reshape(m, (2, 6))
xp.reshape(m, (2, 6), copy=True)
xp.reshape(m.T, -1)
xp.permute_dims(m, (1, 0))
xp.moveaxis(m, 0, 1)
xp.expand_dims(m, 1)
xp.squeeze(m[None], 0)
xp.unstack(m)[1]
xp.broadcast_arrays(m, m[0])[1]
xp.astype(m, xp.float64)
xp.astype(m, xp.float64, copy=False)
xp.asarray(m)
xp.asarray(m, copy=True)
xp.real(m)
xp.conj(m)
xp.clip(m, None, None)
xp.round(m)
xp.roll(m, 0)
xp.tile(m, 1)
xp.repeat(m, 1, 0)
xp.concat([m])
xp.stack([m])
xp.meshgrid(m[0])[0]
xp.full((3, 4), m)
xp.triu(m, -5)
""")
def test_a_result_is_a_view_or_a_copy_as_in_numpy(program: Program) -> None:
    a, x = MATRIX.copy(), gp.asarray(MATRIX)
    expected, result = program(np, a), program(gp, x)
    a += 1
    x += 1
    assert_agree(result, expected)


@each("""
xp.tile(m, (2, 2))
xp.tile(m[:1], (3, 1))
xp.repeat(m[:, :1], 3, 1)
xp.meshgrid(m[0], m[1])[0]
xp.full((2, 3), 1.5)
xp.zeros_like(m)
xp.eye(3)
xp.linspace(0, 1, 5)[None]
xp.arange(4)[None]
""")
def test_one_element_of_a_new_array_can_be_changed(program: Program) -> None:
    expected, result = program(np, MATRIX), program(gp, gp.asarray(MATRIX))
    expected[0, 1] = result[0, 1] = 77
    assert_agree(result, expected)


@each("""
xp.reshape(m.T, -1, copy=False)
xp.reshape(m, 5)
xp.squeeze(m, 0)
xp.expand_dims(m, 3)
xp.expand_dims(m, (0, 0))
xp.moveaxis(m, (0, 1), 0)
xp.matrix_transpose(m[0])
xp.broadcast_to(m, (4,))
xp.broadcast_shapes((2,), (3,))
xp.concat([])
xp.concat([m, m.T])
xp.concat([m, m], axis=2)
xp.concat([m, m], dtype=xp.int8)
xp.stack([m, m[0]])
xp.stack(row for row in m)
xp.repeat(m, -1)
xp.repeat(m, xp.asarray([1, -1, 1]), axis=0)
xp.repeat(m, [1, 2], axis=0)
xp.tile(m, -1)
xp.roll(m, (1, 2, 3), (0, 1))
xp.diff(m, -1)
xp.where(m, 1)
xp.nonzero(m[0, 0, ...])
xp.max(m[:0], axis=0)
xp.arange(0, 5, 0)
xp.arange(0, xp.inf)
xp.arange(300, 302, dtype=xp.uint8)
xp.full(2, 300, dtype=xp.uint8)
xp.linspace(0, 1, -1)
xp.eye(-1)
xp.ones(-1)
xp.meshgrid(m, indexing="yx")
""")
def test_a_wrong_call_raises_what_numpy_raises(program: Program) -> None:
    with pytest.raises((ValueError, TypeError, ArithmeticError)) as theirs:
        program(np, MATRIX)
    with pytest.raises(theirs.type):
        program(gp, gp.asarray(MATRIX))


def test_a_length_on_the_device_is_not_waited_for() -> None:
    with no_wait():
        m = with_its_length_on_the_device(MATRIX)
        v = m[m > 0]
        for x in m, v:
            for function in gp.unique_all, gp.nonzero, gp.count_nonzero, gp.zeros_like, gp.empty_like, gp.round:
                function(x)
            gp.isin(x, v)
            gp.clip(x, 0, 1)
            gp.cumulative_sum(x, axis=0)
            gp.linspace(x.min(), x.max(), 4)
            gp.vecdot(x, x)
            gp.broadcast_arrays(x, x)
        gp.reshape(v, (-1,))
        gp.matmul(m, gp.ones(4))


@each("""
xp.unique_all(m)
xp.nonzero(m > 90)
xp.isin(m, m[0, :20])
xp.repeat(m, (m[:, 0] % 3).astype(xp.int8), axis=0)
xp.roll(m, (7, -100), (0, 1))
xp.tile(m.T, (2, 3))
xp.concat([m.T, m.T * 2], axis=1)
xp.cumulative_sum(m, axis=0, dtype=xp.float64, include_initial=True)
xp.diff(m, 2)
xp.tril(m, 5)
xp.eye(301, dtype=xp.int64) @ m.astype(xp.int8)
""")
@pytest.mark.parametrize("dtype", ["int32", "float16"])
def test_arrays_of_many_tiles_give_numpys_results(program: Program, dtype: str) -> None:
    a = np.random.default_rng(0).integers(0, 100, (301, 257)).astype(dtype)
    assert_agree(program(gp, gp.asarray(a)), program(np, a))


def test_a_ninth_axis_is_refused() -> None:
    x = gp.ones((1,) * 8)
    for call in lambda: gp.ones((1,) * 9), lambda: x[None], lambda: gp.stack([x]), lambda: gp.tile(x, (1,) * 9):
        with pytest.raises(ValueError, match="limit is 8"):
            call()
