import copy
import gc
import os
import pickle
import time
from typing import Any

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpuprim as gp
from daemons import ROOT
from support import Array, Form, OnlyDLPack, arrays, assert_same, forms


@given(arrays(), forms)
def test_an_array_comes_back_as_it_went(a: Array, form: Form) -> None:
    x = gp.asarray(form(a))
    assert (x.dtype, x.shape, x.ndim, x.size, x.nbytes) == (a.dtype, a.shape, a.ndim, a.size, a.nbytes)
    assert x.numpy().tobytes() == a.tobytes()
    for same in x.copy(), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), gp.host_array(x), gp.host_array(form(a)):
        assert_same(same, a)


@given(st.lists(st.integers(-3, 2), max_size=2), st.slices(3).filter(lambda s: s.step in (None, 1)), forms)
def test_views_read_and_write_as_numpys_do(places: list[int], part: slice, form: Form) -> None:
    a = np.arange(27).reshape(3, 3, 3)
    x = gp.asarray(a)
    keys: list[Any] = [(*places, part), (*places, ...), tuple(places)]
    for key in keys:
        assert_same(x[key], a[key])
        for value in np.asarray(-a[key]), np.array(5, np.int8):
            x[key], a[key] = form(value), value
            assert_same(x, a)


def test_assignment_broadcasts_and_may_overlap() -> None:
    x = gp.zeros((2, 3), np.int32)
    x[...] = [1, 2, 3]
    flat = x.reshape(-1)
    flat[1:] = flat[:-1]
    assert_same(x, np.array([[1, 1, 2], [3, 1, 2]], np.int32))
    flat[[0, -1]] = 7
    assert_same(flat[[5, 0, 2]], np.array([7, 7, 2], np.int32))


def test_one_element_is_a_number() -> None:
    x = gp.asarray([0, 2])
    assert [(bool(each), int(each), float(each), "abc"[each]) for each in x] == [(False, 0, 0, "a"), (True, 2, 2, "c")]


def test_conversion_saturates_floats_and_wraps_integers() -> None:
    assert_same(gp.asarray([np.nan, -1e9, 2.7, 300]).astype(np.uint8), np.array([0, 0, 2, 255], np.uint8))
    assert_same(gp.asarray(gp.asarray([300, -1]), np.uint8), np.array([44, 255], np.uint8))


def test_lists_numbers_and_series_are_arrays() -> None:
    assert_same(gp.cumsum([[1, 2], [3, 4]], 0), [[1, 2], [4, 6]])
    assert_same(gp.cumsum(2.5), [2.5])
    assert_same(gp.cumsum(pd.Series([1, 2])), [1, 3])
    assert_same(gp.cumsum(range(4)), [0, 1, 3, 6])


def test_host_buffers_are_used_where_they_lie() -> None:
    x, out = gp.host_array(np.arange(100_000)), gp.host_zeros((2, 100_000), np.int64)
    pool = gp.Pool()
    with gp.Stream(pool=pool):
        gp.cumsum(x, out=out[1])
    assert pool.figures().peak_bytes < x.nbytes / 4
    assert_same(out, [np.zeros_like(x), np.cumsum(x)])


def test_a_view_keeps_its_host_buffer_mapped() -> None:
    view = gp.host_array(np.arange(1_000_000))[-2:]
    gc.collect()
    assert_same(gp.cumsum(view), [999_998, 1_999_997])


def test_a_misaligned_view_of_a_host_buffer_is_copied() -> None:
    view = gp.host_zeros(17, np.uint8)[1:].view(np.int64)
    view[:] = 1, 2
    assert_same(gp.cumsum(view, out=view), [1, 3])


def test_memory_goes_with_the_last_reference() -> None:
    pool = gp.Pool(limit_bytes=3_000_000)
    with gp.Stream(pool=pool):
        x = gp.zeros(1_000_000, np.uint8)
        for _ in range(50):
            x = gp.cummax(x)
        gp.wait()
        assert 1_000_000 <= pool.figures().used_bytes < 2_000_000
        del x
    assert pool.figures().used_bytes == 0


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: gp.asarray(["a"]), TypeError, "no type <U1"),
        (lambda x: gp.asarray(np.empty(1, object)), TypeError, "no type object"),
        (lambda x: gp.asarray(np.zeros(1, "M8[s]")), TypeError, "no type datetime64"),
        (lambda x: gp.asarray(np.ma.array([1, 2], mask=[False, True])), TypeError, "mask"),
        (lambda x: gp.asarray(OnlyDLPack(np.zeros(1), device=10)), TypeError, "not CUDA's"),
        (lambda x: gp.asarray([300], np.uint8), OverflowError, "300"),
        (lambda x: gp.zeros(-1), ValueError, "an extent"),
        (lambda x: gp.zeros((2**32, 2**32)), ValueError, "limit of 2\\^48"),
        (lambda x: gp.zeros(2**45).ticket().wait(), gp.OutOfMemoryError, "limit"),
        (lambda x: gp.host_zeros(2**50), gp.OutOfMemoryError, "limit"),
        (lambda x: x[2], IndexError, "index 2 is out of bounds"),
        (lambda x: x[0, 0, 0], IndexError, "too many"),
        (lambda x: x[[2]], IndexError, "index 2 is out of bounds"),
        (lambda x: x.reshape(4), ValueError, "reshape"),
        (lambda x: x.numpy(np.zeros(5)), ValueError, "shape"),
        (bool, ValueError, "not one number"),
        (lambda x: np.asarray(x, copy=False), ValueError, "without a copy"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(call: Any, error: type[Exception], words: str) -> None:
    with pytest.raises(error, match=words):
        call(gp.zeros((2, 3)))


def test_the_version_is_the_projects() -> None:
    assert f"project(gpuprim VERSION {gp.__version__} " in (ROOT / "CMakeLists.txt").read_text()


def test_a_large_array_is_read_whole_and_leaves_no_thread() -> None:
    x = gp.arange(5_000_001, dtype=np.int32)
    before = len(os.listdir("/proc/self/task"))
    assert np.array_equal(x.numpy(), np.arange(5_000_001))
    deadline = time.monotonic() + 10
    while len(os.listdir("/proc/self/task")) > before:  # one that has been joined is listed a moment longer
        assert time.monotonic() < deadline
