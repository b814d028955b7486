"""Arrays that another library maps. With the CPU back end that is NumPy, and otherwise PyTorch."""

import gc
import os
import threading
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from hypothesis import given

import daemons
import gpuprim as gp
from support import Array, arrays, assert_same

ON_GPU = os.getenv("GPUPRIM_TEST_BACKEND") == "cuda"
other: Any = pytest.importorskip("torch") if ON_GPU else np

VIEWS: dict[str, Callable[[Any], Any]] = {
    "whole": lambda x: x,
    "transposed": lambda x: x.T,
    "rows": lambda x: x[1:],
    "gaps": lambda x: x[::2, 1::2],
    "element": lambda x: x[1, 2, ...],
}


def read(tensor: Any) -> Array:
    return tensor.cpu().numpy() if ON_GPU else tensor.copy()  # type: ignore[no-any-return]


def table() -> tuple[gp.DeviceArray, Array]:
    return gp.arange(12).reshape(3, 4), np.arange(12).reshape(3, 4)


@given(arrays())
def test_any_array_goes_out_and_comes_back(a: Array) -> None:
    if a.dtype.name != "bfloat16":  # which NumPy's DLPack lacks
        tensor = other.from_dlpack(gp.asarray(a))
        np.testing.assert_array_equal(read(tensor), a, strict=True)
        np.testing.assert_array_equal(gp.from_dlpack(tensor).numpy(), a, strict=True)


@pytest.mark.parametrize("view", VIEWS.values(), ids=list(VIEWS))
def test_a_view_is_the_same_memory_on_both_sides(view: Callable[[Any], Any]) -> None:
    x, a = table()
    tensor = other.from_dlpack(view(x))
    tensor += 100
    view(a)[...] += 100
    assert_same(x, a)
    x *= 2
    assert_same(read(tensor), view(a) * 2)


@pytest.mark.parametrize("view", VIEWS.values(), ids=list(VIEWS))
def test_a_tensor_in_our_memory_comes_back_with_no_copy(view: Callable[[Any], Any]) -> None:
    x, a = table()
    tensor = other.from_dlpack(x)
    del x
    gp.from_dlpack(view(tensor), copy=False)[...] = -1
    gp.from_dlpack(view(tensor), copy=True)[...] = -2
    view(a)[...] = -1
    assert_same(read(tensor), a)


def test_what_was_made_before_keeps_the_old_values() -> None:
    x, a = table()
    unsent, copy = x + 1, x.copy()
    tensor = other.from_dlpack(x)
    sent = x + 2
    tensor[...] = 0
    for result, step in (copy, 0), (unsent, 1), (sent, 2):
        assert_same(result, a + step)
    assert not x.any()


def test_what_cannot_be_shared_is_copied_unless_that_is_forbidden() -> None:
    x, a = table()
    for ours, expected, why in (x[::-1], a[::-1], "negative stride"), (x.sum(), a.sum(), "scalar"):
        tensor = other.from_dlpack(ours)
        assert_same(read(tensor), expected)
        tensor[...] = 0
        assert_same(ours, expected)
        with pytest.raises(BufferError, match=why):
            ours.__dlpack__(max_version=(1, 0), copy=False)
    for ours, why in (x[:, ::2], "gaps"), (x.reshape(-1)[1:], "aligned"):
        with pytest.raises(BufferError, match=why):
            ours.__dlpack__(copy=False)


def test_a_length_on_the_device_is_waited_for() -> None:
    x = gp.arange(10)
    assert_same(read(other.from_dlpack(x[x > 6])), [7, 8, 9])
    assert tuple(other.from_dlpack(x[x > 9]).shape) == (0,)


def test_a_failure_is_raised_and_no_memory_given() -> None:
    wrong = gp.arange(3)[gp.asarray([5])]
    with pytest.raises(gp.BadIndexError):
        other.from_dlpack(wrong)


def test_a_published_array_is_shared_with_writers_and_copied_for_readers() -> None:
    gp.publish("writable", [1, 2])
    gp.publish("fixed", [1, 2], mode=0o400)
    reading, writing = (other.from_dlpack(gp.attach("writable", writable=each)) for each in (False, True))
    writing += 1
    assert_same(gp.attach("writable"), [2, 3])
    assert_same(read(reading), [2, 3])
    assert ON_GPU or not reading.flags.writeable
    copy = other.from_dlpack(gp.attach("fixed"))
    copy += 1
    assert_same(gp.attach("fixed"), [1, 2])
    with pytest.raises(BufferError, match="may not write"):
        gp.attach("fixed").__dlpack__(copy=False)
    gp.unpublish("writable")
    gp.unpublish("fixed")


def test_the_memory_goes_with_the_last_tensor_or_unused_capsule() -> None:
    pool = gp.Pool()
    with gp.Stream(pool=pool):
        held = [other.from_dlpack(gp.arange(5)), gp.arange(5).__dlpack__(), gp.arange(5).__dlpack__(max_version=(1, 0))]
        gp.wait()
    gc.collect()
    assert pool.figures().used_bytes >= 3 * 4096
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    deadline = time.monotonic() + 30
    while pool.figures().used_bytes:
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_tensor_outlives_the_array_the_connection_and_the_daemon() -> None:
    try:
        with daemons.socket_path() as socket, daemons.running(socket) as daemon:
            gp.connect(socket)
            tensor = other.from_dlpack(gp.arange(5) * 2)
            daemon.kill()
    finally:
        gp.connect()
    tensor += 1
    assert_same(read(tensor), [1, 3, 5, 7, 9])
    assert_same(gp.cumsum(gp.from_dlpack(tensor)), [1, 4, 9, 16, 25])
