"""Forks, published arrays, and daemons that come and go."""

import asyncio
import multiprocessing
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from socket import AF_UNIX, create_server
from typing import Any

import numpy as np
import pytest

import daemons
import gpuprim as gp
from support import assert_same

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork")

DOUBLE = "kernel void twice(long n, const long x[n], long y[n]) { forall (long i = 0; i < n; i++) y[i] = 2 * x[i]; }"
inherited: dict[str, Any] = {}


def work(index: int) -> Any:
    return gp.scan(inherited["kernel"](x=gp.asarray(inherited["host"])), initial=index)


def read_inherited() -> Any:
    return inherited["array"].numpy()


def add_to_published(name: str) -> None:
    x = gp.attach(name, writable=True)
    gp.cumsum(x, out=x)
    gp.wait()


def in_a_child(function: Any, *arguments: Any) -> Any:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, arguments)


@pytest.fixture
def name() -> Iterator[str]:
    yield "café weights"
    for entry in gp.published():
        gp.unpublish(entry.name)


@pytest.fixture
def other_socket() -> Iterator[Path]:
    with daemons.socket_path() as socket:
        yield socket
    gp.connect()


def test_forked_workers_need_no_ceremony() -> None:
    inherited.update(kernel=gp.Kernel(DOUBLE), host=gp.host_array([1, 2]), array=gp.asarray([5]))
    with gp.Stream(), multiprocessing.get_context("fork").Pool(8) as pool:
        results = pool.map(work, range(32))
    assert [result.numpy().tolist() for result in results] == [[2 + index, 6 + index] for index in range(32)]
    with pytest.raises(gp.DaemonError, match="the array belongs to the parent process"):
        in_a_child(read_inherited)
    assert_same(read_inherited(), [5])


@pytest.mark.parametrize("make", [gp.asarray, gp.host_array])
def test_a_published_array_is_shared_and_not_copied(name: str, make: Any) -> None:
    x = make([1, 2, 3])
    gp.publish(name, x)
    in_a_child(add_to_published, name)
    assert_same(x, [1, 3, 6])
    attached = gp.attach(name)
    gp.unpublish(name)
    assert type(attached) is type(x)
    assert_same(gp.cumsum(attached), [1, 4, 10])
    with pytest.raises(ValueError, match="read-only"):
        attached[0] = 1


@pytest.mark.parametrize("make", [np.array, gp.asarray, gp.host_array])
@pytest.mark.parametrize("key", [0, (1, 1), slice(0, 0)])
def test_publishing_a_part_shows_only_that_part(name: str, make: Any, key: Any) -> None:
    a = np.arange(6, dtype=np.uint16).reshape(2, 3)
    gp.publish(name, make(a)[key], mode=0o640)
    assert gp.published() == [gp.Entry(name, a[key].shape, "uint16", False, os.getuid(), os.getgid(), 0o640)]
    assert_same(gp.attach(name), a[key])


def test_a_name_is_replaced_only_on_request(name: str) -> None:
    in_a_child(gp.publish, name, [1])
    with pytest.raises(gp.Error, match=name):
        gp.publish(name, [2])
    gp.publish(name, [3], replace=True)
    assert_same(gp.attach(name), [3])


def test_a_failed_result_is_not_published(name: str) -> None:
    with pytest.raises(gp.BadIndexError):
        gp.publish(name, gp.take(gp.asarray([1]), [1]))
    with pytest.raises(gp.NotFoundError, match=name):
        gp.attach(name)


def test_a_missing_daemon_is_a_connection_error(other_socket: Path) -> None:
    with pytest.raises(ConnectionError, match=f"no gpuprimd listens at {other_socket}"):
        gp.connect(other_socket)
    assert_same(gp.cumsum([1, 2]), [1, 3])


def test_a_silent_daemon_is_given_up_after_the_timeout(other_socket: Path) -> None:
    with create_server(str(other_socket), family=AF_UNIX), pytest.raises(gp.DaemonError, match="not answer in 25 ms"):
        gp.connect(other_socket, timeout=0.025)
    gp.connect(timeout=float("inf"))
    for wrong in 0, -1, float("nan"):
        with pytest.raises(ValueError, match="above 0 seconds"):
            gp.connect(timeout=wrong)


def test_a_lost_daemon_fails_the_waits_and_its_successor_is_found(other_socket: Path) -> None:
    async def wait_for_the_end(ticket: gp.Ticket) -> None:
        asyncio.get_running_loop().call_later(0.05, daemon.kill)
        await ticket

    with daemons.running(other_socket) as daemon:
        gp.connect(other_socket)
        kernel, host, lost = gp.Kernel(DOUBLE), gp.host_array([1, 2]), gp.asarray([1, 2])
        gp.wait()
        daemon.send_signal(signal.SIGSTOP)
        os.waitpid(daemon.pid, os.WUNTRACED)
        lost += 1  # where it lies, since a new buffer needs an answer
        with pytest.raises(gp.DaemonError):
            asyncio.run(wait_for_the_end(lost.ticket()))
    with daemons.running(other_socket):
        assert_same(kernel(x=host), [2, 4])
        with pytest.raises(gp.DaemonError, match="the array belongs to a connection that is lost"):
            gp.cumsum(lost)


def test_a_program_may_end_with_arrays_alive_and_work_queued() -> None:
    program = f"""
import gpuprim as gp
kernel, host, stream = gp.Kernel({DOUBLE!r}), gp.host_array([1]), gp.Stream(pool=gp.Pool())
cycle = [kernel(x=gp.zeros(1000000, int)), host, stream]
cycle.append(cycle)
print(gp.device().backend, gp.device().preferred_warp_size in gp.device().warp_sizes)
"""
    ended = subprocess.run([sys.executable, "-X", "dev", "-c", program], capture_output=True, text=True, timeout=60)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, f"{gp.device().backend} True\n", "")
