#!/usr/bin/env python3
"""Times the Python package against NumPy, and against CUDA in its own process. Prints one JSON object a line.

It needs a running daemon, and for all but the peer "numpy" PyTorch, CuPy and JAX. Every result is checked.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import gpuprim as gp
from timing import Contender, measure, print_result

ROUND_S = 0.003
ROUNDS = 3
SLOW_S = 0.1  # a call that takes this long is timed only once
POWERS = range(10, 25, 2)

Floats = NDArray[np.float32]


def seconds_of(call: Callable[[], Any], check: Callable[[Any], bool], warm: bool = True) -> float:
    """The median of rounds of calls, each of which waits for its result."""
    if warm:
        call()
    start = time.perf_counter()
    result = call()
    rough = time.perf_counter() - start
    if not check(result):
        sys.exit("a result is wrong")
    if rough >= SLOW_S:
        return rough
    repeats, rounds = int(ROUND_S / rough) + 1, []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        rounds.append((time.perf_counter() - start) / repeats)
    return statistics.median(rounds)


def report(row: str, peer: str, ours: float, theirs: float, **more: object) -> None:
    print_result(row, peer, ours, theirs, gp.device().name, **more)


def whole_numbers(count: int) -> Floats:
    """Small ones, so that every order of adding them is exact."""
    return np.random.default_rng(count).integers(-15, 16, count, np.int8).astype(np.float32)


def equals(expected: NDArray[Any]) -> Callable[[Any], bool]:
    return lambda result: np.array_equal(result.cpu() if hasattr(result, "cpu") else result, expected)


def host_buffers() -> None:
    data = gp.host_array(whole_numbers(1 << 27))
    expected, out = (gp.host_zeros(data.shape, data.dtype) for _ in range(2))
    expected.fill(0)  # so that the time has no page faults
    theirs = seconds_of(lambda: np.cumsum(data, out=expected), lambda _: True, warm=False)
    report("python/cumsum/2^27", "numpy", seconds_of(lambda: gp.cumsum(data, out=out), equals(expected)), theirs)


def resident() -> None:
    import torch

    import frameworks

    values = np.tile(whole_numbers(1 << 24), 16)
    data, on_device = torch.from_numpy(values).cuda(), gp.asarray(values)
    gp.wait()

    def queue() -> Any:
        result = gp.cumsum(on_device)
        result.ticket()  # or one that is dropped unread would never be computed
        return result

    ours, result = measure(Contender(queue, lambda _: gp.wait()), True)
    if not frameworks.is_cumsum(torch.from_numpy(result.numpy(values)).cuda(), data, 0):
        sys.exit("a result is wrong")
    times = {}
    for name, (_, prepare) in frameworks.FRAMEWORKS.items():
        contender = prepare(data, 0)
        torch.cuda.synchronize()
        times[name], result = measure(contender, True)
        if not frameworks.is_cumsum(torch.from_dlpack(result), data, 0):
            sys.exit(f"{name} gave a wrong result")
    each = {f"{name}_us": round(seconds * 1e6, 1) for name, seconds in times.items()}
    report("python/cumsum-resident/2^28", "best-framework", ours, min(times.values()), **each)


def one_size(name: str, values: Floats, in_numpy: Callable[..., Any], in_gpuprim: Callable[..., Any]) -> None:
    """One call at a time, into a new array, from each of the three places where the input can be."""
    import torch

    def with_pytorch() -> Any:
        result = torch.cumsum(in_cuda, 0) if name == "cumsum" else torch.sort(in_cuda).values
        torch.cuda.synchronize()
        return result

    def on_device() -> Any:
        result = in_gpuprim(in_daemon)
        gp.wait()
        return result

    size, right = f"2^{values.size.bit_length() - 1}", equals(in_numpy(values))
    numpy_s = seconds_of(lambda: in_numpy(values), right, warm=False)
    report(f"python/{name}-plain/{size}", "numpy", seconds_of(lambda: in_gpuprim(values), right), numpy_s)
    if name == "cumsum":
        data, out = gp.host_array(values), gp.host_zeros(values.shape, values.dtype)
        theirs = seconds_of(lambda: np.cumsum(data, out=out), right, warm=False)
        out.fill(0)
        report(f"python/{name}-host/{size}", "numpy", seconds_of(lambda: gp.cumsum(data, out=out), right), theirs)
    in_daemon, in_cuda = gp.asarray(values), torch.from_numpy(values).cuda()
    ours = seconds_of(on_device, right)
    report(f"python/{name}-device/{size}", "numpy", ours, numpy_s)
    report(f"python/{name}-device/{size}", "pytorch", ours, seconds_of(with_pytorch, right))


def sizes() -> None:
    for power in POWERS:
        one_size("cumsum", whole_numbers(1 << power), np.cumsum, gp.cumsum)
    for power in POWERS[:-1]:
        one_size("sort", np.random.default_rng(power).random(1 << power, np.float32), np.sort, gp.sort)


def first_uses() -> None:
    """Each call's first time beside its second. It needs a daemon that has not met them, with no cache."""
    matrix = np.random.default_rng(0).integers(0, 3, (1024, 1024)).astype(np.float32)
    signs, flags, bins = np.where(matrix > 0, 1, -1).astype(np.float32), matrix > 0, matrix.astype(np.int32).ravel()
    calls: dict[str, tuple[NDArray[Any], Callable[[Any, Any], Any]]] = {
        "axis-sum": (matrix, lambda xp, x: xp.sum(x, axis=0)),
        "product-scan": (signs.ravel(), lambda xp, x: xp.cumprod(x)),
        "bool-scan": (flags.ravel(), lambda xp, x: xp.cumsum(x)),
        "bincount": (bins, lambda xp, x: xp.bincount(x)),
        "column-sort": (matrix, lambda xp, x: xp.sort(x, axis=0)),
    }
    for name, (values, call) in calls.items():
        on_device, times = gp.asarray(values), []
        gp.wait()
        for _ in range(2):
            start = time.perf_counter()
            result = call(gp, on_device)
            gp.wait()
            times.append(time.perf_counter() - start)
        if not equals(call(np, values))(result):
            sys.exit("a result is wrong")
        report(f"python/first-use/{name}", "second", *times)


PARTS = {"first-use": first_uses, "host": host_buffers, "resident": resident, "sizes": sizes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or list(PARTS)
    for part in set(parts) - set(PARTS):
        parser.error(f'there is no part "{part}"')
    for part in parts:
        PARTS[part]()


if __name__ == "__main__":
    main()
