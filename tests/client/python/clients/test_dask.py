"""dask.array with our arrays as chunks, on two worker processes that have a daemon each."""

import os
import pickle
import sys
from contextlib import ExitStack

import numpy as np
import pytest
from libraries import apart, compare, each_line, needs, take_reads, watch_reads

import daemons
import gpuprim as gp

SETUP = """
import dask.array as da

values = rng.normal(size=(16, 12))
whole = xp.asarray(values)
x = da.from_array(values, (8, 6)).map_blocks(xp.asarray)
gaps = da.from_array(xp.asarray(np.where(values > 1, np.nan, values)), (10, 12))
line, counts = da.from_array(whole.ravel(), 70), da.from_array(xp.asarray(rng.integers(0, 9, 60)), 25)
"""

_running = ExitStack()


def current_client():
    return sys.modules["distributed"].get_client()


def start(socket):
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    da.register_chunk_type(gp.DeviceArray)
    _running.enter_context(dask.config.set({"array.rechunk.method": "tasks"}))
    local = LocalCluster(n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    client = _running.enter_context(Client(_running.enter_context(local)))
    client.run(gp.connect, socket, workers=[min(client.nthreads())])
    client.run(watch_reads)


def close():
    _running.close()


@pytest.fixture(scope="module")
def cluster():
    with daemons.socket_path() as socket, daemons.running(socket):
        apart(start, socket)
        yield
        apart(close)


def on_a_cluster(test):
    return needs("distributed", "2025.1")(pytest.mark.usefixtures("cluster")(test))


def reads_anywhere():
    return sum(current_client().run(take_reads).values(), take_reads())


@on_a_cluster
@each_line("""
x, x * 2 + gaps, np.exp(x), x.astype("f4"), da.where(x > 0, x, 0), x + whole, whole - x, values * x
x.sum(), x.prod(1), x.min(), x.mean(0), x.std(), x.var(0, ddof=1), (x > 0).any(), x.argmax(), counts.mean()
da.nansum(gaps), da.nanmax(gaps, 0), da.nanstd(gaps), da.nanargmin(gaps, 0), da.median(x, 0), da.quantile(x, 0.3, 0)
x.cumsum(0), da.nancumsum(gaps, 0), da.diff(x), da.topk(line, 3), da.argtopk(line, 3)
x[2:11, ::-2], x[3, 4], x[[9, 1, 3]], line[line > 0], line[counts], x.vindex[[1, 9], [2, 8]]
y = x.copy(); y[2:11, 1] = 0; y[y > 1] = 1; y
x.T, x.reshape(4, 4, 12), x.rechunk((3, 12)), da.roll(x, 3, 0), da.pad(x, 2), da.zeros_like(x)
da.concatenate([x, gaps]), da.stack([x, gaps], 1), da.block([[x, gaps]])
x.map_overlap(lambda block: block + np.roll(block, 1, 0), depth=1, boundary="reflect"), x.map_blocks(xp.sin)
x @ x.T, whole @ x.T, da.tensordot(x, x, 2), da.einsum("ij,kj->ik", x, x), da.cov(x)
da.bincount(counts, minlength=9), da.histogram(line, 5, (-2, 2))[0], da.unique(counts), da.isin(counts, [1, 2])
kept = (x * 2).persist(); kept.sum(0), kept - kept.mean()
import xarray as xr; a = xr.DataArray(whole, dims=("t", "x")).chunk(t=8); a.std("t"), a.rolling(t=3).mean()
""")
def test_a_call_keeps_our_chunks_and_agrees_with_numpy(line):
    apart(compare, SETUP, line, False, reads_anywhere)


def pass_a_chunk_on():
    client = current_client()
    first, second = sorted(client.nthreads())
    made = client.submit(gp.arange, 100_000, workers=[first])
    pid, kind, total = client.submit(lambda x: (os.getpid(), type(x), int(x.sum())), made, workers=[second]).result()
    return pid in (os.getpid(), client.run(os.getpid)[first]), kind, total, client.nbytes(summary=False)[made.key]


@on_a_cluster
def test_a_chunk_moves_between_daemons_and_the_scheduler_knows_its_size():
    stayed, kind, total, size = apart(pass_a_chunk_on)
    assert (stayed, kind, total) == (False, gp.DeviceArray, sum(range(100_000)))
    assert 800_000 <= size < 801_000


def fail_and_go_on():
    client = current_client()
    first, second = sorted(client.nthreads())
    failed = [client.submit(lambda i: gp.ones(3)[gp.arange(2) + i], 5 + i, workers=[first]) for i in range(4)]
    for use in (
        lambda: client.submit(np.sum, failed[0], workers=[second]).result(60),
        lambda: failed[1].result(60) + 1,
    ):
        try:
            use()
        except gp.BadIndexError:
            continue
        raise AssertionError("the failure was lost")
    later = [client.submit(lambda i: gp.arange(i).cumsum().sum(), i, workers=[first]) for i in range(2, 8)]
    return [int(total) for total in client.gather(later)]


@on_a_cluster
def test_a_failure_on_the_device_reaches_who_uses_the_chunk_and_nobody_else():
    assert apart(fail_and_go_on) == [np.arange(i).cumsum().sum() for i in range(2, 8)]


@on_a_cluster
def test_our_functions_refuse_to_gather_chunks_by_way_of_the_host():
    with pytest.raises(TypeError, match="this Array holds gpuprim arrays"):
        apart(compare, SETUP, "xp.exp(x)")


def test_a_failed_array_does_not_pickle_for_anyone_else():
    with pytest.raises(gp.BadIndexError):
        pickle.dumps(gp.ones(3)[gp.arange(2) + 5])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_floats_that_differ_in_one_bit_have_different_tokens(dtype):
    limits, bits = np.finfo(dtype), f"u{dtype[1]}"
    centres = np.array([0, limits.smallest_normal, 0.1, 1, 2, limits.max / 2, limits.max], dtype).view(bits)
    values = np.unique([centres, centres + 1, np.maximum(centres, 1) - 1]).view(dtype)  # infinity is among them
    values = np.concatenate([values, -values, np.array([np.nan], dtype)])
    assert len({gp.asarray([value]).__dask_tokenize__() for value in values}) == len(values)


def test_a_token_stands_for_the_type_the_shape_and_the_values_in_their_order():
    x = gp.arange(6).reshape(2, 3)
    before = x.__dask_tokenize__()
    for same in (x + 0, x.T.copy().T, gp.asarray(x.numpy()), x[x[:, 0] >= 0]):
        assert same.__dask_tokenize__() == before
    others = [x, x[::-1], -x, x.ravel(), x.astype("u8"), x * 1.0, x > 0, x > 1, x[:0], x[:, :0], x[0, 0], x + 2**62]
    assert len({each.__dask_tokenize__() for each in others}) == len(others)
    x[1, 1] = 0
    assert x.__dask_tokenize__() != before
