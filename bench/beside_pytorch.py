#!/usr/bin/env python3
"""Times a small waited scan beside a busy PyTorch process, with both under MPS and with neither.

It prints one JSON object a line. It starts its own daemons, and MPS with private folders, and leaves the GPU's compute
mode alone. A row also has the matrix products that PyTorch makes in a second, meanwhile and beside an idle daemon.
"""

import argparse
import multiprocessing
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from timing import print_result

PAUSES_S = {"median-wait": 1e-3, "median-wait/no-pause": 0.0, "median-wait/10ms-pause": 1e-2}
PRODUCTS_AHEAD = 20
PATIENCE_S = 60

Environment = dict[str, str]


@contextmanager
def mps(folder: Path) -> Iterator[Environment]:
    """Gives what a process needs in order to join it."""
    folder.mkdir()
    joining = {"CUDA_MPS_PIPE_DIRECTORY": str(folder), "CUDA_MPS_LOG_DIRECTORY": str(folder)}
    control, environment = "nvidia-cuda-mps-control", os.environ | joining
    subprocess.run([control, "-d"], env=environment, stdin=subprocess.DEVNULL, stdout=2, check=True)
    try:
        yield joining
    finally:
        subprocess.run([control], env=environment, input=b"quit\n", stdout=2, timeout=PATIENCE_S, check=True)


@contextmanager
def daemon(programs: Path, socket: Path, environment: Environment, *options: str) -> Iterator[Path]:
    command = [
        f"{programs}/gpuprimd",
        f"--socket={socket}",
        "--backend=cuda",
        "--cache-dir=",
        "--ready-fd=1",
        "--quiet",
    ]
    with subprocess.Popen([*command, *options], env=os.environ | environment, stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout or not process.stdout.readline():
                raise RuntimeError("the daemon did not start")
            yield socket
        finally:
            process.terminate()


def multiply(environment: Environment, is_busy: Any, ends: Any, products: Any) -> None:
    os.environ.update(environment)
    import torch

    a = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    while not ends.value:
        for _ in range(PRODUCTS_AHEAD):
            torch.mm(a, a)
        torch.cuda.synchronize()
        products.value += PRODUCTS_AHEAD
        while not is_busy.value and not ends.value:
            time.sleep(0.005)


class Neighbour:
    """A PyTorch process. It ends by itself, since MPS does not bear the killing of a client that has work queued."""

    def __init__(self, environment: Environment) -> None:
        spawn = multiprocessing.get_context("spawn")
        self.is_busy, self.ends, self.products = (spawn.RawValue("q", 0) for _ in range(3))
        self.process = spawn.Process(target=multiply, args=(environment, self.is_busy, self.ends, self.products))
        self.process.start()

    def await_products(self, count: int) -> None:
        while self.products.value < count:
            if not self.process.is_alive():
                raise RuntimeError("PyTorch has ended")
            time.sleep(0.005)

    @contextmanager
    def busy(self) -> Iterator[None]:
        self.is_busy.value = True
        self.await_products(self.products.value + 40 * PRODUCTS_AHEAD)
        yield
        self.is_busy.value = False
        time.sleep(0.02)

    def rate_over(self, seconds: float) -> int:
        before = self.products.value
        time.sleep(seconds)
        made: int = self.products.value - before
        return round(made / seconds)

    def close(self) -> None:
        self.ends.value = True
        self.process.join(PATIENCE_S)
        self.process.kill()


class Waits(NamedTuple):
    device: str
    median_s: float
    p99_s: float
    products_per_s: int


def time_waits(socket: Path, neighbour: Neighbour, pause_s: float, seconds: float) -> Waits:
    import gpuprim as gp

    gp.connect(socket)
    x = gp.asarray(np.ones(1024, np.float32))
    waits, products, began = [], neighbour.products.value, time.perf_counter()
    while (start := time.perf_counter()) < began + seconds:
        sums = gp.cumsum(x)
        gp.wait()
        waits.append(time.perf_counter() - start)
        if pause_s:
            time.sleep(pause_s)
    rate = round((neighbour.products.value - products) / (start - began))
    np.testing.assert_array_equal(np.asarray(sums), np.arange(1, 1025))
    return Waits(gp.device().name, float(np.median(waits)), float(np.percentile(waits, 99)), rate)


def report(waits: list[list[Waits]], idle: list[int]) -> None:
    """Each list has ours, and then the peer's."""
    for row, ours, peer in zip(PAUSES_S, *waits, strict=True):
        more = {"ours_p99_us": round(ours.p99_s * 1e6), "peer_p99_us": round(peer.p99_s * 1e6)}
        more |= {"ours_products_per_s": ours.products_per_s, "peer_products_per_s": peer.products_per_s}
        more |= {"ours_idle_products_per_s": idle[0], "peer_idle_products_per_s": idle[1]}
        print_result(f"neighbour/{row}", "time-slicing", ours.median_s, peer.median_s, ours.device, **more)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=Path(__file__).parents[1] / "build/bin")
    parser.add_argument("--seconds", type=float, default=1.0, help="for each side of each row")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        apart = {"CUDA_MPS_PIPE_DIRECTORY": str(folder / "none")}
        sides: list[tuple[Path, Neighbour]] = []
        for environment in stack.enter_context(mps(folder / "mps")), apart:
            neighbour = Neighbour(environment)
            stack.callback(neighbour.close)
            socket = stack.enter_context(daemon(options.programs, folder / f"{len(sides)}.sock", environment))
            sides.append((socket, neighbour))
        for _, neighbour in sides:
            neighbour.await_products(1)
        idle, waits = [], []
        for socket, neighbour in sides:
            with neighbour.busy():
                idle.append(neighbour.rate_over(options.seconds))
                waits.append([time_waits(socket, neighbour, pause, options.seconds) for pause in PAUSES_S.values()])
        report(waits, idle)
        for _, neighbour in sides:  # so that they end side by side
            neighbour.ends.value = True


if __name__ == "__main__":
    main()
