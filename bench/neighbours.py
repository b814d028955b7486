#!/usr/bin/env python3
"""Times the exchange of arrays with PyTorch, and workers that share a model. Prints one JSON object a line.

It starts its own daemon, and checks every result.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import torch

import gpuprim as gp
from array_sides import Gpuprim
from timing import print_result

sys.path.append(str(Path(__file__).resolve().parents[1] / "examples/python"))

POWER = 28
MODEL = {"width": 2048, "layers": 6}
WORKERS = 3


def waited(call: Callable[[], Any], repeats: int = 15) -> tuple[float, Any]:
    """The median time until PyTorch can use the result, from the second call on, and the last result."""
    times, result = [], None
    for _ in range(1 + repeats):
        result = None
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]), result


def report(name: str, peer: str, ours: float, theirs: float, **more: object) -> None:
    print_result(f"share/{name}", peer, ours, theirs, gp.device().name, **more)


def to_torch(data: Any) -> None:
    """Each turn attaches anew, so that nothing is mapped yet."""
    gp.publish("data", data)
    ours, tensor = waited(lambda: torch.from_dlpack(gp.attach("data")))
    theirs, copy = waited(lambda: torch.from_numpy(gp.attach("data").numpy()).cuda(), 1)
    assert torch.equal(tensor, data) and torch.equal(copy, data)
    gp.unpublish("data")
    report(f"to-torch/2^{POWER}", "host", ours, theirs)


def from_torch(data: Any) -> None:
    def take() -> gp.DeviceArray:
        array = gp.from_dlpack(data)
        gp.wait()
        return array

    target = torch.empty_like(data)
    ours, array = waited(take)
    theirs, _ = waited(lambda: target.copy_(data))
    assert torch.equal(torch.from_dlpack(array), data)
    report(f"from-torch/2^{POWER}", "copy", ours, theirs)


def round_trip(data: Any) -> None:
    tensor = torch.from_dlpack(gp.from_dlpack(data))
    ours, result = waited(lambda: torch.from_dlpack(gp.cumsum(tensor)))
    theirs, expected = waited(lambda: torch.cumsum(tensor, 0))
    assert (result - expected).abs().max() <= 1e-3 * expected.abs().max()
    report(f"round-trip/2^{POWER}", "best-eager", ours, theirs)


def work(socket: Path, path: Path, parent: Connection) -> None:
    """Gets the weights in each way that it is told, and says how long that took, and the device memory that it took."""
    import shared_weights
    from safetensors.torch import load_file

    gp.connect(socket)
    torch.ones(1, device="cuda")
    ways = {"attach": partial(shared_weights.attach, "model:"), "load": partial(load_file, path, device="cuda")}
    held = []
    parent.send(None)
    while way := parent.recv():
        free_bytes, start = torch.cuda.mem_get_info()[0], time.perf_counter()
        held.append(ways[way]())
        torch.cuda.synchronize()
        parent.send((time.perf_counter() - start, free_bytes - torch.cuda.mem_get_info()[0]))
    assert all(torch.equal(weight, held[1][name]) for name, weight in held[0].items())


def workers(socket: Path, folder: Path) -> None:
    """Workers that have started Python and CUDA get their weights in turn. The file is in the page cache."""
    import shared_weights
    from safetensors.torch import save_file

    processes, path = multiprocessing.get_context("spawn"), folder / "model.safetensors"
    pipes = [processes.Pipe() for _ in range(WORKERS)]
    started = [processes.Process(target=work, args=(socket, path, end), daemon=True) for _, end in pipes]
    for process, (_, far_end) in zip(started, pipes, strict=True):
        process.start()
        far_end.close()
    with torch.device("cuda"):
        save_file(shared_weights.build(**MODEL).state_dict(), path)
    shared_weights.publish(path, "model:")
    count = len(shared_weights.attach("model:"))  # the first to map them moves them
    time.sleep(2.5)  # until the daemon has given back what it moved them from
    for pipe, _ in pipes:
        pipe.recv()
    figures: dict[str, list[tuple[float, int]]] = {"attach": [], "load": []}
    for way, found in figures.items():
        for pipe, _ in pipes:
            pipe.send(way)
            found.append(pipe.recv())
    for process, (pipe, _) in zip(started, pipes, strict=True):
        pipe.send(None)
        process.join()
        assert not process.exitcode
    ours, theirs = (statistics.median(seconds for seconds, _ in found) for found in figures.values())
    taken = {f"{way}_bytes": [size for _, size in found] for way, found in figures.items()}
    report("worker-ready", "safetensors", ours, theirs, tensors=count, file_bytes=path.stat().st_size, **taken)


def main() -> None:
    exchanges = {"to-torch": to_torch, "from-torch": from_torch, "round-trip": round_trip}
    rows = [*exchanges, "worker-ready"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=rows, metavar="ROW", help=f"{', '.join(rows)}; all by default")
    built = Path(os.getenv("GPUPRIM_BUILD_DIR", Path(__file__).resolve().parents[1] / "build")) / "bin"
    parser.add_argument("--programs", type=Path, default=built, metavar="FOLDER", help="of gpuprimd")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(rows):
        parser.error(f'there is no row "{min(unknown)}"')
    with tempfile.TemporaryDirectory() as folder:
        side = Gpuprim(options.programs, Path(folder), "cuda", os.sched_getaffinity(0))
        data = torch.randn(1 << POWER, device="cuda")
        for row in options.rows:
            if row in exchanges:
                exchanges[row](data)
            else:
                workers(side.socket, Path(folder))


if __name__ == "__main__":
    main()
