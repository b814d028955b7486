import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from hypothesis import given

import gpuprim as gp
from support import Form, assert_same, forms

SAXPY = """kernel void saxpy(long n, float a, const float x[n], float y[n]) {
  forall (long i = 0; i < n; i++)
    y[i] += a * x[i];
}"""
TRANSPOSE = """kernel void transpose(int h, int w, const long in[h][w], long out[w][h]) {
  forall (int y = 0; y < h; y++) forall (int x = 0; x < w; x++) out[x][y] = in[y][x];
}"""


@pytest.fixture(scope="module")
def saxpy() -> gp.Kernel:
    return gp.Kernel(SAXPY)


@given(forms, forms)
def test_given_arrays_change_in_place(saxpy: gp.Kernel, form: Form, other: Form) -> None:
    x, y = form(np.array([1, 2, 3], np.float32)), other(np.array([10, 20, 30], np.float32))
    assert saxpy(a=2, x=x, y=y) is None
    assert saxpy(3, np.float32(1), x, y) is None
    assert_same(y, np.array([13, 26, 39], np.float32))


@given(forms)
def test_arrays_that_are_left_out_are_made_and_returned(saxpy: gp.Kernel, form: Form) -> None:
    x = form(np.array([1, 2], np.float32))
    assert_same(saxpy(a=0.5, x=x), np.array([0.5, 1], np.float32), x)


def test_an_array_that_cannot_start_as_zeros_must_be_given() -> None:
    source = "kernel void f(int n, const long x[n], long a[1]) { %s forall (int i = 0; i < n; i++) %s }"
    for statement in "reduce_min(a[0], x[i]);", "atomic_max(a[0], -x[i]);", "if (i == 0) a[0] *= x[i];":
        with pytest.raises(TypeError, match="needs the array 'a', since zeros"):
            gp.Kernel(source % ("", statement))(x=[5, 6])
    assert_same(gp.Kernel(source % ("a[0] = LONG_MAX;", "reduce_min(a[0], x[i]);"))(x=[5, 6]), [5])


def test_one_array_may_be_both_input_and_output(saxpy: gp.Kernel) -> None:
    x = gp.asarray([1, 2], np.float32)
    saxpy(a=2, x=x, y=x)
    assert_same(x, np.array([3, 6], np.float32))


@pytest.mark.parametrize("make", [np.array, gp.host_array, gp.asarray])
def test_two_outputs_must_not_overlap(make: Any) -> None:
    kernel = gp.Kernel("kernel void both(long x[1], long y[1]) { x[0] += 1; y[0] += 2; }")
    a = make([0, 0])
    kernel(a[:1], a[1:])
    with pytest.raises(ValueError, match="y overlaps x"):
        kernel(a[:1], a[:1])
        gp.wait()
    assert_same(a, [1, 2])


def test_extents_may_be_any_expression() -> None:
    kernel = gp.Kernel("""kernel void pairs(long n, const long edges[2 * n + 1], long all[n * n], long last[1]) {
      forall (long i = 0; i < n * n; i++) all[i] = edges[i % n];
      last[0] = edges[2 * n];
    }""")
    for n in 2, 3, 2:
        everything, last = kernel(edges=np.arange(2 * n + 1))
        assert_same(everything, np.tile(np.arange(n), n))
        assert_same(last, [2 * n])


def test_shapes_must_match_extent_by_extent() -> None:
    transpose, a = gp.Kernel(TRANSPOSE), np.arange(6).reshape(2, 3)
    assert_same(transpose(2, 3, a.ravel()), a.T)
    with pytest.raises(ValueError, match=r"out has the shape \(2, 3\), but transpose needs \(3, 2\)"):
        transpose(**{"in": a, "out": a.copy()})


def test_a_kernel_takes_a_length_from_the_device() -> None:
    kernel = gp.Kernel("""kernel void mark(long n, const long count[1], long x[n]) {
      forall (long i = 0; i < count[0]; i++) x[i] = -x[i];
    }""")
    chosen = gp.compress([1, 0, 1], gp.asarray([5, 6, 7]))
    room, count = chosen.padded()
    kernel(count=count, x=room)
    assert room.shape == (3,)
    assert_same(chosen, [-5, -7])


def test_a_file_names_its_kernels_and_its_errors(tmp_path: Path) -> None:
    path = tmp_path / "two.c"
    path.write_text(f"{SAXPY}\n{TRANSPOSE}")
    kernel = pickle.loads(pickle.dumps(gp.Kernel(path, "saxpy")))
    assert_same(kernel(a=2, x=[1, 2]), np.array([2, 4], np.float32))
    path.write_text(SAXPY.replace("a * x", "b * x"))
    with pytest.raises(gp.CompileError, match=r"two\.c:3:13"):
        gp.Kernel(path)


def test_a_bad_index_names_its_line() -> None:
    with pytest.raises(gp.BadIndexError, match=":3:.*'x'"):
        gp.Kernel(SAXPY.replace("x[i]", "x[i + 1]"))(a=1, x=[1])


def test_a_stream_sets_the_determinism() -> None:
    kernel = gp.Kernel(
        "kernel void f(int n, const float x[n], float s[1]) { forall (int i = 0; i < n; i++) atomic_add(s[0], x[i]); }"
    )
    assert_same(kernel(x=[1, 2]), np.array([3], np.float32))
    with gp.Stream(determinism="gpu_to_gpu"), pytest.raises(gp.Error, match="float atomics"):
        kernel(x=[1, 2])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda k: k(x=[1]), TypeError, "needs 'a', which no array's shape decides"),
        (lambda k: k(a=1, n=1), TypeError, "needs the array 'x'"),
        (lambda k: gp.Kernel(SAXPY.replace("const ", ""))(a=1, n=1), TypeError, "needs the array 'x'"),
        (lambda k: k(a=1, x=[1], z=2), TypeError, "has no 'z'"),
        (lambda k: k(1, n=1), TypeError, "two values for 'n'"),
        (lambda k: k(1, 2, 3, 4, 5), TypeError, "takes 4 arguments, not 5"),
        (lambda k: k(a=[1], x=[1]), TypeError, "a must be a real number"),
        (lambda k: k(a=1, x=np.zeros(2)), TypeError, "x has the type float64, but saxpy needs float32"),
        (lambda k: k(a=1, x=[1], y=[1]), TypeError, "y must be an array"),
        (lambda k: k(a=1, x=[1], y=np.zeros(2, "f4")), ValueError, r"y has the shape \(2,\), but saxpy needs \(1,\)"),
        (lambda k: k(n=-1, a=1, x=[]), ValueError, "negative"),
        (lambda k: k(n=1.5, a=1, x=[1]), ValueError, "n"),
        (lambda k: gp.Kernel(SAXPY + "\0"), ValueError, "null character"),
        (lambda k: gp.Kernel(SAXPY, time_limit_ms=2**32), ValueError, "time_limit_ms"),
        (lambda k: gp.Kernel(SAXPY, team_size=[1] * 4), ValueError, "team_size"),
    ],
)
def test_a_wrong_call_is_refused_by_name(saxpy: gp.Kernel, call: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        call(saxpy)
