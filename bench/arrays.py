#!/usr/bin/env python3
"""Times NumPy programs on gpuprim, against CuPy, PyTorch, JAX and NumPy. Prints one JSON object a line.

It starts its own daemons. Every result is checked against NumPy's. A job that fails is named on standard error, the
others go on, and the exit status is 1.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import methodcaller
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

import array_jobs
from array_jobs import Digest, Job, Random
from array_sides import PEERS, Figures, Gpuprim, Side
from isolation import CallFailed, Isolated
from timing import print_result

EAGER, COMPILED = ("cupy", "pytorch"), ("jax.jit", "torch.compile")
JUDGES = 12  # processes that compute NumPy's results
COMPILERS = {"cupy": 4, "gpuprim-compiling": 3, "torch.compile": 1}  # processes that fill the caches beforehand
COMPILED_AHEAD = "programs", "matvec", "matmul"


class Part(NamedTuple):
    jobs: list[Job]
    peers: tuple[str, ...]
    summarise: Callable[["Bench", list[Job]], None] | None = None
    ours: str = "gpuprim"

    def row(self, job: Job) -> str:
        return f"{'cpu/' if self.ours == 'gpuprim-cpu' else ''}python/{job.name}"


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        cores = sorted(os.sched_getaffinity(0))
        ours = partial(Gpuprim, options.programs, folder)
        self.makers: dict[str, Callable[[], Side]] = {
            "gpuprim": partial(ours, "cpu" if options.rehearse else "cuda", set(cores)),
            "gpuprim-compiling": partial(ours, "cuda", set(cores), "--compile-after=0"),
            "gpuprim-cpu": partial(ours, "cpu", {cores[0], cores[-1]}),
        } | {name: Side if options.rehearse else make for name, make in PEERS.items()}
        self.sides = {name: Isolated(make) for name, make in self.makers.items()}
        self.options, self.start, self.has_failed = options, time.monotonic(), False
        self.patience_s = 3 * options.timeout  # for what is not timed
        self.expected: dict[str, list[Digest]] = {}
        self.figures: dict[tuple[str, str], Figures] = {}

    def note(self, text: str, fails: bool = False) -> None:
        self.has_failed |= fails
        print(f"{time.monotonic() - self.start:5.0f} s  {text}", file=sys.stderr, flush=True)

    def call(self, what: str, side: Isolated, call: Callable[[Any], Any], timeout_s: float) -> Any:
        try:
            return side.call(call, timeout_s)
        except CallFailed as failure:
            self.note(f"{what} failed: {failure}", fails=True)
            return None

    def call_once(self, what: str, make: Callable[[], Side], call: Callable[[Any], Any]) -> Any:
        side = Isolated(make)
        result = self.call(what, side, call, self.patience_s)
        side.stop()
        self.note(f"{what} has ended")
        return result

    def prepare(self, parts: dict[str, Part]) -> None:
        """Does at once all that is not timed: NumPy's results, imports, and compiling where no first call counts."""
        starts = [
            partial(self.call, f"starting {name}", self.sides[name], partial(get_ready, jobs), self.patience_s)
            for name in self.sides
            if (jobs := jobs_of(name, parts))
        ]
        # CuPy has the same kernels at any size.
        to_compile = {
            "cupy": jobs_of("cupy", {name: part for name, part in parts_at(False).items() if name in parts}),
            "gpuprim-compiling": jobs_of("gpuprim", {name: parts[name] for name in COMPILED_AHEAD if name in parts}),
            "torch.compile": jobs_of("torch.compile", {name: parts[name] for name in ["small"] if name in parts}),
        }
        for name, jobs in {} if self.options.rehearse else to_compile.items():
            for some in shares(jobs, COMPILERS[name]):
                starts.append(
                    partial(self.call_once, f"compiling for {name}", self.makers[name], partial(rehearse_all, some))
                )
        jobs = [job for part in parts.values() for job in part.jobs]
        judges = [
            partial(self.call_once, "NumPy", Side, partial(judge, some))
            for some in shares(jobs, 1 if self.options.rehearse else JUDGES)
        ]
        with ThreadPoolExecutor(len(starts) + len(judges)) as threads:
            for found in threads.map(lambda task: task(), starts + judges):
                self.expected |= found or {}
        self.note("ready")

    def measure(self, job: Job, name: str) -> Figures | None:
        what = f"{job.name} on {name}"
        figures: Figures | None = self.call(what, self.sides[name], methodcaller("run", job), self.options.timeout)
        if not figures:
            return None
        self.note(f"{what}: {figures.seconds * 1e6:,.1f} us, and {figures.first_seconds * 1e3:,.2f} ms at first")
        if job.name not in self.expected:
            self.note(f"{what} does not count, since NumPy gave nothing to check it by", fails=True)
            return None
        for digests in figures.digests if self.makers[name] is not Side else []:
            if difference := array_jobs.find_difference(job, digests, self.expected[job.name]):
                self.note(f"{what} is wrong: {difference}", fails=True)
                return None
        self.figures[job.name, name] = figures
        return figures

    def diagnose(self, job: Job, name: str) -> dict[str, Any]:
        call = methodcaller("diagnose", job)
        return self.call(f"the diagnosis of {job.name}", self.sides[name], call, self.options.timeout) or {}

    def run(self, part: Part) -> None:
        for job in part.jobs:
            ours = self.measure(job, part.ours)
            diagnosis = self.diagnose(job, part.ours) if ours else {}
            for peer in part.peers:
                if (theirs := self.measure(job, peer)) and ours:
                    more = {"ours_first_us": round(ours.first_seconds * 1e6)} | diagnosis
                    diagnosis = {}
                    if peer in COMPILED:
                        more["peer_first_us"] = round(theirs.first_seconds * 1e6)
                    if job.name.startswith("program/"):
                        more |= {"ours_peak_bytes": ours.peak_bytes, "peer_peak_bytes": theirs.peak_bytes}
                    print_result(part.row(job), peer, ours.seconds, theirs.seconds, ours.device, **more)
            if diagnosis:
                self.note(f"{job.name} has no peer's figure; ours: {diagnosis}")
        if part.summarise:
            part.summarise(self, part.jobs)

    def compare(
        self,
        row: str,
        peer: str,
        jobs: list[Job],
        sides: tuple[str, ...],
        figure: str = "seconds",
        ours: str = "gpuprim",
    ) -> None:
        """Prints the geometric mean of the jobs, or the worst, against the best of the sides at each.

        If a figure is missing, the peer is marked as incomplete, since it may look weaker than it is.
        """
        missing = [
            f"{job.name} on {side}" for job in jobs for side in (ours, *sides) if (job.name, side) not in self.figures
        ]
        pairs = {}
        for job in jobs:
            theirs = [
                getattr(self.figures[job.name, side], figure) for side in sides if (job.name, side) in self.figures
            ]
            if (own := self.figures.get((job.name, ours))) and theirs:
                pairs[job.name], device = (getattr(own, figure), min(theirs)), own.device
        if not pairs:
            return
        more: dict[str, object] = {"missing": missing} if missing else {}
        if row.endswith("-worst"):
            more["worst"] = worst = min(pairs, key=lambda name: pairs[name][1] / pairs[name][0])
            pairs = {worst: pairs[worst]}
        our_s, their_s = (geometric_mean(each) for each in zip(*pairs.values(), strict=True))
        print_result(row, f"{peer}, incomplete" if missing else peer, our_s, their_s, device, **more)


def jobs_of(side: str, parts: dict[str, Part]) -> list[Job]:
    return [job for part in parts.values() if side in (part.ours, *part.peers) for job in part.jobs]


def shares(jobs: list[Job], count: int) -> list[list[Job]]:
    return [jobs[first::count] for first in range(min(count, len(jobs)))]


def get_ready(jobs: list[Job], side: Side) -> None:
    """Makes the data, and runs something unrelated, so that no first call pays for a compiler's start."""
    for job in jobs:
        job.values(np)
    side.rehearse(Job("start", lambda xp, x: xp.tanh(x * x).sum(0) * 3, (Random((30, 50), dtype="f4"),)))


def rehearse_all(jobs: list[Job], side: Side) -> None:
    for job in jobs:
        side.rehearse(job)


def judge(jobs: list[Job], _: Side) -> dict[str, list[Digest]]:
    return {job.name: array_jobs.expected_of(job) for job in jobs}


def halved(xp: Any, source: Any, target: Any) -> Any:
    xp.copyto(target, source)
    return target


def of_programs(bench: Bench, jobs: list[Job]) -> None:
    for row in "python/programs-geomean", "python/programs-worst":
        bench.compare(row, "cupy", jobs, ("cupy",))


def of_expressions(bench: Bench, jobs: list[Job]) -> None:
    for row in "python/expressions-geomean", "python/expressions-worst":
        bench.compare(row, "best-compiled", jobs, COMPILED)
    bench.compare("python/expressions-geomean", "best-eager", jobs, EAGER)
    bench.compare("python/expressions-first", "best-compiled", jobs, COMPILED, "first_seconds")


def of_small(bench: Bench, jobs: list[Job]) -> None:
    bench.compare("python/expressions-small", "best-framework", jobs, EAGER + COMPILED)


def of_dispatch(bench: Bench, jobs: list[Job]) -> None:
    bench.compare("python/dispatch", "best-eager", jobs, EAGER)


def of_cpu(bench: Bench, jobs: list[Job]) -> None:
    bench.compare("cpu/python/expressions-geomean", "numpy", jobs, ("numpy",), ours="gpuprim-cpu")


def of_matvec(bench: Bench, jobs: list[Job]) -> None:
    """The copy reads half of a matrix, and writes as much."""
    matrix = jobs[0].arguments[0]
    assert isinstance(matrix, Random)
    half = Random((matrix.shape[0] // 2, matrix.shape[1]), dtype=matrix.dtype)
    copy = Job("copy", halved, (half, half), 0, True)
    bench.expected[copy.name] = array_jobs.digests_of(copy.values(np)[0], np.asarray)
    ours = [bench.figures.get((job.name, "gpuprim")) for job in jobs]
    if (theirs := bench.measure(copy, "cupy")) and ours[0] and ours[1]:
        row = f"python/matvec/{jobs[0].name.split('/')[1]}"
        print_result(row, "copy", max(ours[0].seconds, ours[1].seconds), theirs.seconds, ours[0].device)


def parts_at(full: bool) -> dict[str, Part]:
    matrices = [array_jobs.two_matrices(side if full else 24, dtype) for side, dtype in ((4096, "f4"), (1024, "f8"))]
    return {
        "expressions": Part(array_jobs.functions(26 if full else 13, True), EAGER + COMPILED, of_expressions),
        "small": Part(array_jobs.functions(14 if full else 12, False), EAGER + COMPILED, of_small),
        "programs": Part(array_jobs.whole_programs(full), ("cupy",), of_programs),
        "dispatch": Part([array_jobs.dispatch(full)], EAGER, of_dispatch),
        "matvec": Part(array_jobs.matrix_and_vector(14 if full else 6), ("cupy",), of_matvec),
        "cpu": Part(array_jobs.functions(24 if full else 14, False), ("numpy",), of_cpu, "gpuprim-cpu"),
        "matmul": Part(matrices, ("cupy",)),
    }


def choose(parts: dict[str, Part], words: Sequence[str]) -> dict[str, Part]:
    """A part has its summaries only if all its jobs are chosen."""
    chosen = {}
    for name, part in parts.items():
        jobs = [job for job in part.jobs if name in words or part.row(job).startswith(tuple(words))]
        if jobs:
            chosen[name] = part if jobs == part.jobs else part._replace(jobs=jobs, summarise=None)
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = f"{', '.join(parts_at(False))}, or the start of a job's row, as python/program/heat; all by default"
    parser.add_argument("words", nargs="*", default=[""], metavar="PART|ROW-PREFIX", help=kinds)
    built = Path(os.getenv("GPUPRIM_BUILD_DIR", Path(__file__).resolve().parents[1] / "build")) / "bin"
    parser.add_argument("--programs", type=Path, default=built, metavar="FOLDER", help="of gpuprimd and gpuprim")
    parser.add_argument("--timeout", type=float, default=25, metavar="SECONDS", help="for one job on one side")
    parser.add_argument("--rehearse", action="store_true", help="small, on the CPU, and with NumPy for every peer")
    options = parser.parse_args()
    everything = parts_at(not options.rehearse)
    for word in options.words:
        if not choose(everything, [word]):
            parser.error(f'"{word}" is no part, and no job\'s row starts with it')
    parts = choose(everything, options.words)
    with tempfile.TemporaryDirectory() as folder:
        caches = "CUPY_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH"
        os.environ |= {name: f"{folder}/{name.lower()}" for name in caches}
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # or JAX takes most of the GPU's memory
        bench = Bench(options, Path(folder))
        try:
            bench.prepare(parts)
            for part in parts.values():
                bench.run(part)
        finally:
            for side in bench.sides.values():
                side.stop()
    sys.exit(bench.has_failed)


if __name__ == "__main__":
    main()
