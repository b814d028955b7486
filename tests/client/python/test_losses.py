"""Neither a lack of memory nor another thread's failure takes an array's values."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import gpuprim as gp
from support import assert_same, delay

MIB = 1 << 20
VALUES = np.arange(MIB // 4, dtype=np.int32)


@pytest.mark.parametrize("change", ["x += 1", "x[0] = 7", "x[1:] = x[:-1]", "x[x > 5] = 0", "x -= x.max()"])
def test_a_change_that_finds_no_memory_is_made_when_there_is_some(change) -> None:
    x, expected = gp.asarray(VALUES), VALUES.copy()
    earlier = x.copy()  # so the change needs memory of its own
    exec(change, {"x": expected})
    with gp.Stream(pool=gp.Pool(limit_bytes=16 * MIB)):
        ballast = gp.asarray(np.zeros(31 * MIB // 2, np.uint8))
        exec(change, {"x": x})
        for _ in range(2):
            with pytest.raises(gp.OutOfMemoryError, match="pool"):
                x.numpy()
        del ballast
        assert_same(x, expected)
    assert_same(earlier, VALUES)


@pytest.mark.parametrize("work", [gp.cumsum, gp.sort, gp.argsort, gp.unique_values, lambda a: a * 2])
def test_a_search_for_the_largest_batch_loses_nothing(work) -> None:
    steps, history, failures = gp.asarray([0, 0]), gp.asarray(np.zeros(20, int)), 0
    with gp.Stream(pool=gp.Pool(limit_bytes=2 * MIB)) as stream:
        for turn in range(20):
            try:
                result = work(gp.asarray(np.arange(int(9000 * 1.25**turn), dtype=np.int32)))
            except MemoryError:
                failures += 1
            steps += 1
            history[turn:] = steps[0]
            try:
                stream.wait()
            except MemoryError:
                failures += 1
            result = None  # noqa: F841
    assert 0 < failures < 20
    assert steps.tolist() == [20, 20] and history.tolist() == list(range(1, 21))


STATEMENTS = ["a += b", "a[1:] = b[:-1]", "a[3] = b[5]", "a[...] = np.cumsum(b, dtype=b.dtype)", "a -= b.max()"]
STATEMENTS += ["a[...] = np.sort(b)", "a[b > 9] = 1", "a[...] = b", "a[::2] += b[b > 3].sum(dtype=b.dtype)"]


@pytest.mark.parametrize("seed", range(3))
def test_each_statement_either_raises_or_counts_while_memory_comes_and_goes(seed) -> None:
    random = np.random.default_rng(seed)
    expected = [random.integers(20, size=4096, dtype=np.int32) for _ in range(4)]
    arrays, ballast, failures = [gp.asarray(each) for each in expected], [], 0
    with gp.Stream(pool=gp.Pool(limit_bytes=8 * expected[0].nbytes)):
        for _ in range(300):
            a, b, action = *random.integers(4, size=2), random.integers(len(STATEMENTS) + 6)
            try:
                if action < len(STATEMENTS):
                    exec(STATEMENTS[action], {"a": arrays[a], "b": arrays[b], "np": np})
                    exec(STATEMENTS[action], {"a": expected[a], "b": expected[b], "np": np})
                elif action == len(STATEMENTS):
                    ballast.clear()
                elif action < len(STATEMENTS) + 3:
                    assert_same(arrays[a], expected[a])
                else:
                    ballast += [gp.asarray(expected[0]) for _ in range(a + 1)]
            except MemoryError:
                failures += 1
    assert failures
    for array, values in zip(arrays, expected, strict=True):
        assert_same(array, values)
    with suppress(MemoryError):
        gp.wait()


USES = [lambda x: x.numpy(), lambda x: gp.sort(x).numpy(), lambda x: (gp.exp(x) + x.sum()).numpy()]
FAILURES = [lambda i: i[i + 5], lambda i: i[i < 0].min()]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("failure", FAILURES)
@pytest.mark.parametrize("in_thread", [True, False])
def test_an_array_outlives_the_failure_of_another_that_computes_it(use, failure, in_thread) -> None:
    def fail() -> None:
        with gp.Stream() as stream:
            delay(10)
            bad = failure(gp.asarray([0, 1]))
            if in_thread:
                stream.ticket()
            with pytest.raises(gp.Error):
                for array in x, y:
                    use(array)
                bad.numpy()
            with suppress(gp.Error):
                stream.wait()

    x = gp.asarray([1, 2])
    gp.wait()
    y = gp.cumsum(x)
    x += 1
    if in_thread:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(fail).result()
    else:
        fail()
    assert x.tolist() == [2, 3] and y.tolist() == [1, 3]
