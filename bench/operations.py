#!/usr/bin/env python3
"""Times single operations on gpuprim against the faster of PyTorch and CuPy. Prints one JSON object a line.

It starts its own daemon. Each call is waited for, and its results are checked against CuPy's. A case that fails is
named on standard error, the others go on, and the exit status is 1.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any, NamedTuple

import numpy as np

import operation_cases
from array_sides import Cupy, Gpuprim, Pytorch, Side
from operation_cases import Case, Data
from timing import print_result

FULL, SMALL = 25, 15  # powers of two
CALLS, ENOUGH_S = 9, 0.02
WORST_SHOWN = 15
LEAST_MAPPED = 1 << 18  # elements
DOWNLOAD = "python/download/2^27"
NOT_IN_WORST = "scatter", "sum-by-key/2^20-groups"  # the peers' results may change from run to run, and ours may not


class Times(NamedTuple):
    ours: float
    theirs: float

    def ratio(self) -> float:
        return self.theirs / self.ours


def timed(side: Side, call: Callable[[], Any]) -> tuple[float, float, Any]:
    """The usual seconds of a call, those of the first, and its result."""
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) <= CALLS and sum(seconds[1:]) < ENOUGH_S):
        result = None
        start = time.perf_counter()
        result = call()
        side.wait(result)
        seconds.append(time.perf_counter() - start)
    return median(seconds[1:]), seconds[0], result


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if isinstance(results, tuple) else (results,)


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.ours = Gpuprim(options.programs, folder, "cpu" if options.rehearse else "cuda", os.sched_getaffinity(0))
        self.holder = Side() if options.rehearse else Pytorch()  # has the peers' data, and compares results
        self.cupy = None if options.rehearse or options.without_cupy else Cupy()
        self.options, self.has_failed = options, False
        self.times: dict[str, Times] = {}
        self.stored = lru_cache(4)(self.make)

    def make(self, data: Data) -> tuple[Any, Any]:
        ours = data.make(self.ours.xp)
        return ours, self.hand_over(ours)

    def hand_over(self, ours: Any) -> Any:
        """A copy in the holder's own memory. A large one stays on the device, which is far quicker."""
        if self.options.rehearse or ours.size < LEAST_MAPPED:
            return self.holder.upload(self.as_signed(np.asarray(ours)))
        mapped = self.holder.xp.from_dlpack(ours.astype("i8" if ours.dtype == "u8" else ours.dtype))
        theirs = mapped.clone()
        self.holder.wait(theirs)
        return theirs

    def compile_peer(self, small: list[Case]) -> None:
        """CuPy compiles each kernel at its first use, which threads can do at once."""
        if not (cupy := self.cupy):
            return

        def rehearse(case: Case) -> None:
            with suppress(Exception):  # the timed call tells
                case.numpy(cupy.xp, *(data.viewed(cupy.upload(data.make(np))) for data in case.arrays))

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
            list(threads.map(rehearse, small))

    def differs(self, got: Any, expected: Any, tolerance: float) -> bool:
        xp = self.holder.xp
        got, expected = self.hand_over(got), xp.asarray(expected)
        if got.shape != expected.shape:
            return True
        if tolerance and 0 not in got.shape:
            got, expected = (xp.asarray(each, dtype=xp.float64) for each in (got, expected))
            return not abs(got - expected).max() <= tolerance * abs(expected).max()
        return not (got == expected).all()

    def run_peers(self, case: Case, stored: list[Any]) -> tuple[dict[str, float], tuple[Any, ...]]:
        """Their times, and the results to match. Of PyTorch's only the first counts, as it puts ties in any order."""

        def run(side: Side, call: operation_cases.Call, arrays: list[Any]) -> tuple[float, tuple[Any, ...]]:
            views = [data.viewed(array) for data, array in zip(case.arrays, arrays, strict=True)]
            seconds, _, results = timed(side, partial(call, side.xp, *views))
            return seconds, as_tuple(results)

        if self.options.rehearse:
            seconds, results = run(self.holder, case.numpy, stored)
            return {"numpy": seconds}, results
        peers = {}
        peers["pytorch"], results = run(self.holder, case.pytorch or case.numpy, stored)
        if not self.cupy:
            return peers, results[:1]
        peers["cupy"], results = run(self.cupy, case.numpy, [*map(self.cupy.xp.from_dlpack, stored)])
        return peers, tuple(self.holder.xp.from_dlpack(self.as_signed(result)) for result in results)

    @staticmethod
    def as_signed(array: Any) -> Any:
        """PyTorch cannot compare unsigned integers of 64 bits."""
        return array.view("i8") if array.dtype == "u8" else array

    def profile(self, call: Callable[[], Any]) -> list[str]:
        with self.ours.xp.profile(show=False) as profile:
            self.ours.wait(call())
        return [" ".join(line.split()) for line in str(profile).splitlines()[2:]]

    def run(self, case: Case) -> None:
        stored = [self.stored(data) for data in case.arrays]
        own = [data.viewed(ours) for data, (ours, _) in zip(case.arrays, stored, strict=True)]
        call = partial(case.ours or case.numpy, self.ours.xp, *own)
        seconds, first_seconds, results = timed(self.ours, call)
        peers, expected = self.run_peers(case, [theirs for _, theirs in stored])
        if any(self.differs(*pair, case.tolerance) for pair in zip(as_tuple(results), expected, strict=False)):
            raise ValueError("the result differs from the peer's")
        times = self.times[case.name] = Times(seconds, min(peers.values()))
        more: dict[str, Any] = {f"{name}_us": round(peer * 1e6, 1) for name, peer in peers.items()}
        more["ours_first_us"] = round(first_seconds * 1e6)
        if times.ratio() < self.options.profile_below:
            more["profile"] = self.profile(call)
        self.report(f"operations/{case.name}", times, **more)

    def report(self, row: str, times: Times, **more: object) -> None:
        print_result(
            row,
            "pytorch" if self.options.without_cupy else "best-eager",
            times.ours,
            times.theirs,
            self.ours.device,
            **more,
        )

    def run_all(self, cases: list[Case]) -> None:
        for case in cases:
            try:
                self.run(case)
            except Exception as error:
                self.has_failed = True
                print(f"{case.name} failed: {error!r}", file=sys.stderr, flush=True)

    def report_worst(self, row: str, names: list[str]) -> None:
        """Only if all of them were measured."""
        if all(name in self.times for name in names):
            worst = min(names, key=lambda name: self.times[name].ratio())
            self.report(row, self.times[worst], worst=worst)

    def summarise(self, names: list[str]) -> None:
        self.report_worst("operations/top-k-worst", [name for name in names if name.startswith("top-k")])
        self.report_worst("operations/worst", [name for name in names if name not in NOT_IN_WORST])
        if len(self.times) == len(names):
            self.report("operations/geomean", Times(*map(geometric_mean, zip(*self.times.values(), strict=True))))

    def show_worst(self) -> None:
        for name, times in sorted(self.times.items(), key=lambda item: item[1].ratio())[:WORST_SHOWN]:
            print(f"{times.ratio():5.2f} {times.ours * 1e6:9,.0f} us  {name}", file=sys.stderr)

    def download(self, power: int) -> None:
        ours, theirs = self.make(Data((1 << power,)))
        seconds, _, got = timed(self.ours, ours.numpy)
        best, _, expected = timed(self.holder, partial(self.holder.download, theirs))
        if self.cupy:
            best = min(best, timed(self.cupy, self.cupy.xp.from_dlpack(theirs).get)[0])
        if np.array_equal(got, expected) and (self.ours.upload(got) == ours).all():
            self.report(DOWNLOAD, Times(seconds, best), ours_gb_s=round(got.nbytes / seconds / 1e9, 1))
        else:
            self.has_failed = True
            print(f"{DOWNLOAD} is wrong", file=sys.stderr)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    words = f"the start of a case's name, as sort/rows, or download; with --seed, of {', '.join(operation_cases.KINDS)}"
    parser.add_argument("words", nargs="*", default=[""], metavar="NAME", help=f"{words}; all by default")
    parser.add_argument("--seed", type=int, help="draw the cases, and list the worst on standard error")
    parser.add_argument("--count", type=int, default=55, help="of the cases to draw")
    parser.add_argument("--without-cupy", action="store_true", help="which takes seconds to compile for each case")
    parser.add_argument("--profile-below", type=float, default=0.95, metavar="RATIO", help="add our requests' times")
    built = Path(os.getenv("GPUPRIM_BUILD_DIR", Path(__file__).resolve().parents[1] / "build")) / "bin"
    parser.add_argument("--programs", type=Path, default=built, metavar="FOLDER", help="of gpuprimd and gpuprim")
    parser.add_argument("--rehearse", action="store_true", help="small, on the CPU, and with NumPy as the peer")
    options = parser.parse_args()
    fixed = ["download", *(case.name for case in operation_cases.fixed(SMALL))]
    names = fixed if options.seed is None else operation_cases.KINDS
    for word in options.words:
        if not any(name.startswith(word) for name in names):
            parser.error(f'no name starts with "{word}"')
    options.names = [name for name in names if name.startswith(tuple(options.words))]
    return options


def choose(options: argparse.Namespace, power: int) -> list[Case]:
    if options.seed is None:
        return [case for case in operation_cases.fixed(power) if case.name in options.names]
    return operation_cases.drawn(options.seed, options.count, options.names, power)


def main() -> None:
    options = parse_options()
    power = SMALL if options.rehearse else FULL
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        try:
            bench.compile_peer(choose(options, SMALL))
            bench.run_all(choose(options, power))
        finally:
            if options.seed is None:
                bench.summarise([case.name for case in operation_cases.fixed(power)])
            else:
                bench.show_worst()
        if "download" in options.names:
            bench.download(power + 2)
    sys.exit(bench.has_failed)


if __name__ == "__main__":
    main()
