"""What a compiled module can get wrong: references, signals, threads, forks and the interpreter's end."""

import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pytest

import gpuprim as gp
from support import assert_same, busy, delay

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")

TWICE = "kernel void twice(long n, const long x[n], long y[n * n]) { forall (long i = 0; i < n; i++) y[i] = 2 * x[i]; }"

CALLS: list[Callable[[Any, Any], Any]] = [
    lambda x, a: (x + a, a - x, x * 1.5, -x, x < 10**30, divmod(x, np.int8(2)), x**x, gp.where(a, x, True)),
    lambda x, a: x.copy().__iadd__(a),
    lambda x, a: (x[1:, None], x[0], x[a], x[x > 1], x[x], x.T, x.reshape(1, -1, order="F"), list(reversed(x))),
    lambda x, a: (x.copy().__setitem__(a, a), x.copy().__setitem__(..., a)),
    lambda x, a: (x.shape, x.dtype, x.nbytes, len(x), int(x[0]), x.numpy(), x.numpy(a.copy()), x.padded()),
    lambda x, a: (x.sum(0, float), x.var(ddof=1), gp.max(a, initial=0), gp.add(a, a, dtype=float), gp.cumsum(x)),
    lambda x, a: (gp.unique(x), gp.scan(a, keys=x, initial=1), gp.histogram(x), x.ticket().wait(), gp.published()),
    lambda x, a: (gp.Stream(pool=gp.Pool()).ticket(), gp.cumsum(gp.host_array(a))),
    lambda x, a: x + a[:2],
    lambda x, a: x + [1j],
    lambda x, a: x + 10**30,
    lambda x, a: x.copy().__iadd__(a / 2),
    lambda x, a: x[None, 7],
    lambda x, a: x[::0],
    lambda x, a: x.copy().__setitem__(slice(1), a),
    lambda x, a: x.reshape(a),
    lambda x, a: x.sum(a),
    lambda x, a: x.sum(dtype=a),
    lambda x, a: x.item(),
    lambda x, a: gp.take(a, a + 7),
    lambda x, a: gp.attach("no such name"),
]


@pytest.mark.parametrize("place", range(len(CALLS)))
def test_a_call_keeps_and_loses_no_reference_whether_or_not_it_fails(place: int) -> None:
    x, a, turns = gp.asarray([0, 1, 2]), np.arange(3), 100
    watched = x, a, x.dtype, np.dtype(float), gp.DeviceArray, gp._core.current_connection()

    def count() -> list[int]:
        for _ in range(turns):
            with suppress(gp.Error, TypeError, ValueError, OverflowError, IndexError):
                CALLS[place](x, a)
        sys._clear_type_cache()  # it keeps the names of attributes
        gc.collect()  # which also empties Python's lists of free objects
        return [sys.getallocatedblocks(), *map(sys.getrefcount, (None, True, False, NotImplemented, *watched))]

    gc.freeze()
    _, before, after = count(), count(), count()
    gc.unfreeze()
    assert max(abs(first - second) for first, second in zip(before, after, strict=True)) < turns / 2, (before, after)


def test_an_array_takes_weak_references_and_cannot_be_made_empty() -> None:
    x = gp.zeros(1)
    reference = weakref.ref(x)
    assert reference() is x
    del x
    assert reference() is None
    with pytest.raises(TypeError):
        gp.DeviceArray()


@contextmanager
def alarm(handler: Any) -> Iterator[None]:
    previous = signal.signal(signal.SIGALRM, handler)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


@pytest.mark.parametrize("size", [10, 100_000])
def test_an_interrupted_read_is_done_with_its_memory_and_can_be_repeated(size: int) -> None:
    x, out = gp.asarray(np.ones(size)), np.zeros(size)
    with gp.Stream():
        for _ in range(4):
            delay()
        with pytest.raises(KeyboardInterrupt), alarm(signal.default_int_handler):
            x.numpy(out)
        gp.wait()
    assert not out.any()
    assert_same(x, np.ones(size))


def test_a_signals_handler_may_use_arrays_during_a_wait() -> None:
    x, seen = gp.asarray([1, 2]), []

    def handler(*_: Any) -> None:
        with gp.Stream():
            seen.append((int(x.sum()), held.done()))

    with gp.Stream():
        held = busy(300).ticket()
        with alarm(handler), pytest.raises(gp.TimeLimitError):
            gp.wait()
    assert seen == [(3, False)]


def test_a_threads_failure_skips_nothing_that_another_has_recorded() -> None:
    x = gp.asarray([1, 2])

    def fail(queued: threading.Event, recorded: threading.Event) -> None:
        gp.take(x, [5])
        queued.set()
        recorded.wait()
        with pytest.raises(gp.BadIndexError):
            gp.take(x + 1, [0]).numpy()

    events = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as thread:
        failing = thread.submit(fail, *events)
        events[0].wait()
        doubled = x * 2
        events[1].set()
        failing.result()
    assert_same(doubled, [2, 4])


def test_threads_record_long_loops_at_once() -> None:
    one = gp.asarray(np.ones(64, int))

    def work(step: int) -> Any:
        x = one.copy()
        for _ in range(5000):
            x += one * step
        return x

    with ThreadPoolExecutor(4) as threads:
        for step, result in enumerate(threads.map(work, range(4))):
            assert_same(result, np.full(64, 1 + 5000 * step))


def test_a_child_works_though_another_thread_was_busy_at_the_fork() -> None:
    stop, inherited = threading.Event(), [gp.asarray([1, 2]) + 1, gp.Stream(), gp.Kernel(TWICE), gp.host_array([1])]

    def work() -> None:
        with gp.Stream():
            while not stop.is_set():
                int(gp.sort(gp.asarray([2, 1]) + 1)[0])

    with ThreadPoolExecutor(1) as thread:
        thread.submit(work)
        try:
            for _ in range(10):
                if not (child := os.fork()):
                    try:
                        signal.alarm(30)
                        inherited.clear()
                        os._exit(int((gp.asarray([3, 4]) * 2).sum()))
                    finally:
                        os._exit(1)
                assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 14
        finally:
            stop.set()


def test_a_program_may_end_while_its_threads_record_and_wait() -> None:
    program = """
import threading, gpuprim as gp
started = threading.Barrier(5)
def work(reads, stream):
    x = gp.zeros(1000)
    stream and gp.Stream().__enter__()
    started.wait()
    while True:
        x = gp.sort(x + 1)
        reads and x.numpy()
for options in (0, 0), (0, 1), (1, 0), (1, 1):
    threading.Thread(target=work, args=options, daemon=True).start()
gp.Stream().__enter__()
pending = gp.zeros(3) + 1
started.wait()
"""
    ended = subprocess.run([sys.executable, "-X", "dev", "-c", program], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, "")
