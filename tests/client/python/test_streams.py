import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pytest

import gpuprim as gp
from support import assert_same, busy, delay, no_wait

LONG = 3_000_000


def bad_take() -> Any:
    return gp.take(gp.asarray([1, 2]), [5])


def test_a_call_on_device_arrays_returns_before_its_work_is_done() -> None:
    with gp.Stream() as stream:
        ticket = gp.cumsum(busy(500)).ticket()
    assert not ticket.done()
    with pytest.raises(TimeoutError):
        stream.wait(timeout=0.01)
    with pytest.raises(gp.TimeLimitError):
        ticket.wait()


def test_uses_on_different_streams_keep_the_order_of_the_calls() -> None:
    first, second = gp.Stream(), gp.Stream()
    x, totals = gp.zeros(LONG, np.int64), []
    for value in range(1, 6):
        with first:
            x[:] = value
        with second:
            totals.append(gp.reduce(gp.cummax(gp.cumsum(x))[-1]))
    assert [int(total) for total in totals] == [LONG * value for value in range(1, 6)]


def test_an_array_outlives_more_streams_than_a_connection_may_have() -> None:
    x = gp.asarray([1, 2])
    for _ in range(17_000):
        with gp.Stream():
            total = gp.reduce(x)
    assert int(total) == 3


def test_threads_share_arrays_and_have_streams_of_their_own() -> None:
    x = gp.asarray(np.arange(10_000))

    def work(index: int) -> Any:
        if index % 5 == 0:
            with pytest.raises(gp.BadIndexError):
                bad_take().numpy()
        return gp.scan(x, initial=index)

    with ThreadPoolExecutor(8) as threads:
        for index, result in enumerate(threads.map(work, range(200))):
            assert int(result[-1]) == 49_995_000 + index


def test_a_failed_result_fails_whenever_it_is_used_and_spares_earlier_ones() -> None:
    good = gp.cumsum(gp.asarray([1, 2]))
    bad = bad_take()
    skipped = gp.sort(good)
    for _ in range(40):  # more failures than the library tells apart
        with pytest.raises(gp.BadIndexError) as caught:
            bad_take().numpy()
    assert caught.value.status == "bad_index"
    uses: list[Any] = [bad.numpy, skipped.numpy, lambda: gp.sort(bad), lambda: bad.ticket().wait()]
    for use in uses:
        with pytest.raises(gp.BadIndexError):
            use()
    assert_same(good, [1, 3])


def test_a_failure_is_raised_once_by_a_stream() -> None:
    with gp.Stream() as stream:
        bad_take()
        with pytest.raises(gp.BadIndexError):
            stream.wait()
        stream.wait()
        assert_same(gp.cumsum([1, 2]), [1, 3])


def test_a_refused_write_is_raised_and_loses_nothing() -> None:
    x = gp.asarray([1, 2])
    gp.scan(x, initial=0.5, out=x)
    with pytest.raises(gp.InvalidError):
        x.numpy()
    assert_same(x, [1, 2])


CHANGES = ["x += 1", "x[...] = 7", "x[1:] = x[:-1]", "x[0] = 7", "x[x > 1] = 7", "x[i] = 7", "x[::-1].sort()"]
CHANGES += ["x += bad[0]", "x[0] = bad[0] * 2", "gp.cumsum(x, out=x[::-1], dtype=x.dtype)"]
MAKINGS = ["x = gp.asarray([1, 2, 3])", "x = gp.ones(3, int)", "x = gp.asarray([1, 2, 3]); y = x.copy()"]
FAILURES = ["bad = i[i + 5]", "bad = i[i < 0].min(keepdims=True)"]


@pytest.mark.parametrize("making", MAKINGS)
@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("is_slow", [False, True])
def test_a_change_behind_a_failure_loses_nothing(making, failure, is_slow) -> None:
    for change in CHANGES:
        names = {"gp": gp, "i": gp.asarray([0])}
        exec(making, names)
        before = [1, 1, 1] if "ones" in making else [1, 2, 3]
        if is_slow:
            delay(10)
        with pytest.raises(gp.Error):
            exec(f"{failure}; {change}; gp.wait()", names)
        after = names["x"].tolist()
        # A plain number does not wait for the outcome, so it may have been written.
        assert after == before or (change.endswith("] = 7") and set(after) <= {7, *before}), change


def test_a_change_from_before_a_minimum_of_nothing_is_made() -> None:
    x, y = gp.asarray([1, 2]), gp.asarray([1, 2])
    x += 1
    with pytest.raises(ValueError):
        (gp.sort(y - y[y < 0].min()) + x).numpy()
    assert x.tolist() == [2, 3]


def test_assigning_what_is_known_to_have_failed_loses_nothing() -> None:
    x, bad = gp.asarray([1, 2]), bad_take()
    later = bad * 2
    with pytest.raises(IndexError):
        bad.numpy()
    for value in bad, later, later + 1:
        with pytest.raises(IndexError):
            x += value
        with pytest.raises(IndexError):
            x[:1] = value
    x += 1
    assert x.tolist() == [2, 3]


def test_zeros_outlive_a_failure_that_came_before_they_were_stored() -> None:
    x = gp.zeros(3)
    bad_take()
    with pytest.raises(IndexError):
        x.numpy()
    assert x.tolist() == [0, 0, 0]


def test_an_assignment_behind_a_kernel_does_not_wait_for_it() -> None:
    x = gp.asarray([1, 2])
    with no_wait():
        x[0] = 5
    assert x.tolist() in ([1, 2], [5, 2])


def test_asking_for_more_memory_than_there_is_loses_nothing() -> None:
    x = gp.asarray([1, 2])
    huge = gp.cumsum(gp.ones(gp.device().memory_bytes // 8 + 1))
    x += 1
    with pytest.raises(MemoryError, match="cumsum: no device memory"):
        gp.wait()
    with pytest.raises(MemoryError):
        x[0] = huge[0]
    assert x.tolist() == [2, 3]


def test_a_threads_long_job_takes_no_others_work_behind_its_failure() -> None:
    x = gp.asarray([1, 2])
    x += 1

    def fail() -> None:
        y = gp.asarray([0])
        bad_take()
        for _ in range(3000):
            y = y + 1
        with pytest.raises(IndexError):
            gp.wait()

    with ThreadPoolExecutor(1) as thread:
        thread.submit(fail).result()
    assert x.tolist() == [2, 3]


def test_streams_that_only_read_one_array_share_no_failure() -> None:
    table, streams, results = gp.asarray([1, 2]), [gp.Stream() for _ in range(10)], []
    gp.wait()
    for place, stream in enumerate(streams):
        with stream:
            delay(10)
            results.append(gp.take(table, [5 * (place % 2)]))
    assert [int(result[0]) for result in results[::2]] == [1] * 5 and table.tolist() == [1, 2]
    for stream in streams[1::2]:
        with pytest.raises(IndexError):
            stream.wait()


def test_a_change_that_follows_another_streams_failed_read_loses_nothing() -> None:
    with gp.Stream() as first:
        x = gp.asarray([1, 2])
        delay(10)
        gp.take(x, [5])
    with suppress(IndexError):
        x[0] = 1
        gp.wait()
    with suppress(IndexError):
        first.wait()
    assert x.tolist() == [1, 2]


def test_many_refused_calls_do_not_fail_a_streams_work() -> None:
    def poll() -> None:
        for _ in range(20):
            with pytest.raises(gp.NotFoundError):
                gp.attach("not yet")

    poll()
    with gp.Stream():
        x = gp.cumsum(gp.asarray([1, 2]))
    poll()
    assert x.tolist() == [1, 3]


def test_a_failure_reaches_only_the_streams_that_use_its_result() -> None:
    with gp.Stream():
        bad = bad_take()
    assert_same(gp.cumsum([1, 2]), [1, 3])
    with gp.Stream(), pytest.raises(gp.Error):
        gp.cumsum(bad).numpy()


def test_a_full_pool_is_a_memory_error() -> None:
    with gp.Stream(pool=gp.Pool(limit_bytes=4096)):
        with pytest.raises(MemoryError, match="4096"):
            gp.cumsum(np.ones(1000))
        assert_same(gp.cumsum([1, 2]), [1, 3])


def forever(step: Any) -> Any:
    def fill_the_queue(x: gp.DeviceArray) -> None:
        y = gp.asarray(np.arange(100))
        while True:
            step(y)

    return fill_the_queue


BLOCKS = {
    "wait": lambda x: gp.wait(),
    "read": np.asarray,
    "long write": lambda x: gp.cumsum(np.ones(10 * LONG, bool)),
    "sorts": forever(gp.sort),
    "assignments": forever(lambda y: y.__setitem__(slice(1, None), y[:-1])),
    "uploads": forever(lambda y: gp.asarray([1, 2])),
}


@pytest.mark.parametrize("block", BLOCKS.values(), ids=BLOCKS)
def test_ctrl_c_interrupts(block: Any) -> None:
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    with gp.Stream() as stream:
        x = busy(1500)
        spinning = stream.ticket()
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            block(x)
    signal.signal(signal.SIGALRM, previous)
    assert not spinning.done()
    with pytest.raises(gp.TimeLimitError):
        stream.wait()


def test_other_threads_run_during_a_wait() -> None:
    with gp.Stream():
        ticket = busy(500).ticket()
    with ThreadPoolExecutor(1) as thread:
        waiting, turns = thread.submit(ticket.wait), 0
        while not waiting.done():
            turns += 1
    assert isinstance(waiting.exception(), gp.TimeLimitError)
    assert turns > 1000


async def scan_in_a_task(index: int) -> int:
    with gp.Stream():
        await asyncio.sleep(0)  # the other tasks enter their streams meanwhile
        result = bad_take() if index == 3 else gp.scan(gp.zeros(100_000, np.int64), initial=index)
        await result.ticket()
        assert result.ticket().done()
        return int(result[-1])


async def many_tasks() -> None:
    results = await asyncio.gather(*map(scan_in_a_task, range(100)), return_exceptions=True)
    assert isinstance(results.pop(3), gp.BadIndexError)
    assert results == [0, 1, 2, *range(4, 100)]


def test_tasks_await_their_own_streams_in_loops_of_several_threads() -> None:
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda _: asyncio.run(many_tasks()), range(6)))


def test_the_loop_runs_during_an_await_and_a_cancelled_one_loses_no_failure() -> None:
    async def main() -> None:
        with gp.Stream() as stream:
            ticket = busy(300).ticket()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(ticket, 0.01)
        with gp.Stream(), pytest.raises(gp.TimeLimitError):
            await busy(600).ticket()
        with pytest.raises(gp.TimeLimitError):
            await stream.ticket()

    asyncio.run(main())
