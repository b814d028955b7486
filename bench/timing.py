"""How the Python benchmarks time a call that only queues its work, and print a result."""

import json
import statistics
import time
from collections.abc import Callable
from typing import Any, NamedTuple

ROUND_S = 0.025
ROUNDS = 3
SLOW_S = 0.3  # a call that takes this long is timed only once


class Contender(NamedTuple):
    queue: Callable[[], Any]  # returns the array that will hold the result
    wait: Callable[[Any], object]


def time_calls(contender: Contender, repeats: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(repeats):
        result = contender.queue()
    contender.wait(result)
    return (time.perf_counter() - start) / repeats, result


def measure(contender: Contender, compiles_at_first_use: bool) -> tuple[float, Any]:
    """Returns the seconds of one call, and its result."""
    if compiles_at_first_use:
        time_calls(contender, 1)
    rough, result = time_calls(contender, 1)
    if rough >= SLOW_S:
        return rough, result
    rough, result = time_calls(contender, 1)
    rounds = [time_calls(contender, int(ROUND_S / rough) + 1)[0] for _ in range(ROUNDS)]
    return statistics.median(rounds), result


def print_result(row: str, peer: str, ours: float, theirs: float, device: str, **more: object) -> None:
    times = {"ratio": round(theirs / ours, 3), "ours_us": round(ours * 1e6, 1), "peer_us": round(theirs * 1e6, 1)}
    print(json.dumps({"row": row, "peer": peer} | times | more | {"device": device}), flush=True)
