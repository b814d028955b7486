"""Several handles on one buffer, and contents that change behind the package's back."""

import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import gpuprim as gp
from support import assert_same, delay

PRELUDE = "import multiprocessing, sys, gpuprim as gp\nsys.path[:0] = {path!r}\n"


@pytest.fixture(autouse=True)
def no_name_is_left_behind() -> Iterator[None]:
    yield
    for entry in gp.published():
        gp.unpublish(entry.name)


def run(program: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", PRELUDE.format(path=sys.path) + program]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)


@pytest.mark.parametrize("make", [gp.asarray, gp.host_array])
def test_nothing_is_remembered_of_a_shared_mask(make: Any) -> None:
    x, mask = gp.asarray([10, 20, 30, 40]), make([True] * 4)
    before = x[mask]
    gp.publish("mask", mask)
    masks = mask, gp.attach("mask")
    for each in masks:
        assert_same(x[each], before)
    run("gp.attach('mask', writable=True)[1:] = False; gp.wait()")
    for each in masks:
        assert_same(x[each], [10])
    gp.attach("mask", writable=True)[3] = True
    for each in masks:
        assert_same(x[each], [10, 40])


def test_changing_a_padded_count_changes_no_length() -> None:
    x, mask = gp.asarray([1, 2, 3]), gp.asarray([True, False, True])
    x[mask].padded()[1][...] = 3
    assert_same(x[mask], [1, 3])


def handle(kind: str, published: gp.DeviceArray) -> Any:
    return published if kind == "published" else gp.attach(kind, writable=True)


@pytest.mark.parametrize("kinds", [("published", "a"), ("a", "published"), ("a", "a"), ("a", "b")])
def test_handles_keep_the_order_of_the_calls(kinds: tuple[str, str]) -> None:
    x = gp.asarray([1, 2])
    gp.publish("a", x)
    gp.publish("b", x)
    first, second = (handle(kind, x) for kind in kinds)
    delay()
    first[...] = 3
    assert_same(second, [3, 3])

    with gp.Stream():
        delay()
        seen = gp.cumsum(first)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(second.__setitem__, ..., 5).result()
    assert_same(gp.cumsum(first), [5, 10])
    assert_same(seen, [3, 6])


def test_arrays_of_one_size_share_no_failure() -> None:
    gp.publish("a", [1, 2])
    gp.publish("b", [3, 4])
    a, b = gp.attach("a", writable=True), gp.attach("b")
    with gp.Stream():
        gp.put(a, [9], 0)
    assert_same(gp.cumsum(b), [3, 7])
    with pytest.raises(gp.BadIndexError):
        gp.attach("a").numpy()


def test_a_handle_comes_after_the_work_of_one_that_has_gone() -> None:
    gp.publish("a", [1, 2])
    with gp.Stream():
        delay()
        gp.attach("a", writable=True)[...] = 3
    assert_same(gp.attach("a"), [3, 3])


@pytest.mark.parametrize("make", [gp.asarray, gp.host_array])
def test_an_output_may_overlap_its_input_through_another_handle(make: Any) -> None:
    x = make([1, 2, 3, 4])
    gp.publish("a", x)
    gp.cumsum(gp.attach("a")[:-1], out=x[1:])
    assert_same(x, [1, 1, 3, 6])
    x[1:] = gp.attach("a")[:-1]
    assert_same(x, [1, 1, 1, 3])


def test_threads_may_write_parts_of_one_array_at_once() -> None:
    x, start = gp.zeros((4, 100), int), threading.Barrier(4)

    def write(row: int) -> None:
        start.wait()
        for column in range(0, 100, 2):
            x[row, column] = 7
            gp.put(x[row], [column + 1], 7)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert_same(x, np.full((4, 100), 7))


def test_bfloat16_needs_no_import() -> None:
    gp.publish("a", np.array([1.5, 2], ml_dtypes.bfloat16))
    start = "assert 'ml_dtypes' not in sys.modules\n"
    assert run(start + "print(gp.cumsum(gp.attach('a')).numpy().tolist())").stdout == "[1.5, 3.5]\n"
    assert run(start + "print(gp.zeros(1, 'bfloat16').dtype)").stdout == "bfloat16\n"


ENDINGS = {
    "exit": "work()",
    "last handler": "import atexit; atexit._clear(); atexit.register(work)",
    "new connection": "import os; work(); gp.connect(); sys.stderr.flush(); os._exit(0)",
    "worker": "multiprocessing.get_context('fork').Process(target=work).start()",
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_process_that_ends_finishes_its_writes_and_reports_a_failure(ending: str) -> None:
    gp.publish("a", [1, 2])
    work = "from support import delay\ndef work():\n    x = gp.attach('a', writable=True)\n    delay()\n    {}\n"
    assert run(work.format("x[...] = 3") + ENDINGS[ending]).stderr == ""
    assert_same(gp.attach("a"), [3, 3])
    complaint = run(work.format("gp.put(x, [9], 0)") + ENDINGS[ending]).stderr
    assert complaint.startswith("gpuprim: a write to a shared array failed: ") and complaint.count("\n") == 1
