"""The benchmark's whole programs and functions: their results, their passes, and their memory."""

import json
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import gpuprim as gp
from daemons import PROGRAM, ROOT, socket_path
from gpuprim import _core

sys.path.insert(0, str(ROOT / "bench"))

import array_jobs
import programs
from array_jobs import Argument, Generator, Job, Random
from array_sides import Gpuprim
from isolation import CallFailed, Isolated

SMALL = [*array_jobs.whole_programs(False), *array_jobs.functions(12, False), array_jobs.dispatch(False)]
SIDE, COUNT = 1024, 1 << 20  # large enough for the planner to choose as it does on a GPU
GRID = 8 * COUNT


def name_of(value: Any) -> str | None:
    return value.name if isinstance(value, Job) else None


def job_of(function: Any, *arguments: Argument) -> Job:
    return Job(f"program/{function.__name__}", function, arguments)


# Each with the bytes that it must move if every statement that assigns or reduces is one pass over its arrays.
ROW = Random((SIDE,), dtype="f4")
LARGE = [
    (job_of(programs.jacobi, SIDE, 3), (1 + 6 * 2) * GRID),
    (job_of(programs.heat, 100, 5), (1 + 5 * 2) * 8 * 100**3),
    (job_of(programs.fdtd, SIDE, 3), (3 + 3 * (3 + 3 + 4)) * GRID),
    (job_of(programs.cavity, SIDE, 2, 3), (3 + 2 * (3 + 3 * 3 + 2 * 4)) * GRID),
    (job_of(programs.floyd_warshall, Random((256, 256), 1, 1e6, "i4")), 256 * 2 * 4 * 256**2),
    (job_of(programs.great_circle, Random((SIDE, 2)), Random((SIDE, 2))), GRID),
    (job_of(programs.black_scholes, *[Random((COUNT // 4,), 1, 2)] * 3), 5 * GRID // 4),
    (job_of(programs.k_means, Random((COUNT // 64, 8)), 16, 2), 2 * (2 * 8 + 5 * 16) * GRID // 64),
    (job_of(programs.monte_carlo, Generator(1), 4096, 256), 2 * GRID),
    (job_of(programs.layer_norm, Random((SIDE, SIDE), dtype="f4"), ROW, ROW), GRID),
    (job_of(programs.n_body, Random((SIDE, 3)), Random((SIDE,)), 1), 50 * 8 * SIDE),
    (job_of(programs.radial_average, Random((SIDE, SIDE)), 6), 6 * 3 * GRID),
]


def as_tuple(result: Any) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def passes_of(job: Job) -> list[Any]:
    arguments = job.values(gp)
    gp.wait()
    _core.observe(True)
    try:
        _core.evaluate(*as_tuple(job.function(gp, *arguments)))
    finally:
        _core.observe(False)
    return _core.take_passes()


@pytest.mark.parametrize("job", SMALL, ids=name_of)
def test_a_program_gives_numpys_results(job: Job) -> None:
    results = as_tuple(job.function(gp, *job.values(gp)))
    for ours, theirs in zip(results, as_tuple(job.function(np, *job.values(np))), strict=True):
        assert isinstance(ours, gp.DeviceArray) and np.isfinite(theirs).all() and np.any(theirs)
        usual = np.abs(theirs).mean()
        np.testing.assert_allclose(ours.numpy(), theirs, job.tolerance, job.tolerance * usual, strict=True)


def test_the_five_functions_take_the_fewest_passes() -> None:
    kinds = [" ".join(each[0] for each in passes_of(job)) for job in array_jobs.functions(17, False)]
    assert kinds == ["reduce", "reduce reduce map", "rows", "scan", "map"]
    assert [len(passes_of(job)) for job in array_jobs.functions(14, False)] == [1] * 5


@pytest.mark.parametrize(("job", "needed_bytes"), LARGE, ids=name_of)
def test_a_program_moves_no_temporaries(job: Job, needed_bytes: int) -> None:
    assert sum(each[3] + each[4] for each in passes_of(job)) <= 1.03 * needed_bytes


def peak_of(job: Job, side: Gpuprim) -> int:
    side.begin(job)
    side.rehearse(job)
    return side.metrics()["device_peak_bytes"]


@pytest.fixture(scope="module")
def own_daemons() -> Iterator[Isolated]:
    with socket_path() as socket:
        side = Isolated(partial(Gpuprim, PROGRAM.parent, socket.parent, "cpu", os.sched_getaffinity(0)))
        yield side
        side.stop()


@pytest.mark.parametrize("job", [job for job, _ in LARGE], ids=name_of)
def test_a_program_needs_no_more_memory_than_in_numpy(job: Job, own_daemons: Isolated) -> None:
    """NumPy makes the arrays that CuPy makes, but for some temporaries that it reuses."""
    job.values(np)
    tracemalloc.start()
    try:
        job.function(np, *job.values(np, np.array))
        _, numpy_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 0 < own_daemons.call(partial(peak_of, job), 60) <= numpy_bytes


def test_the_benchmark_tells_a_wrong_element_anywhere() -> None:
    job, right = SMALL[0], np.random.default_rng(0).random(100_000)
    expected = array_jobs.digests_of(right, np.asarray)
    assert array_jobs.find_difference(job, expected, expected) is None
    for value in 1.01, np.nan:
        for place in 0, 54_321, -1:
            wrong = right.copy()
            wrong[place] = value
            assert array_jobs.find_difference(job, array_jobs.digests_of(wrong, np.asarray), expected)


def test_the_benchmark_outlives_a_side_that_raises_hangs_or_dies() -> None:
    for call, words in (os._exit, "died"), (time.sleep, "stopped after"), (methodcaller("missing"), "AttributeError"):
        side = Isolated(partial(int, 100))
        assert side.call(str, 60) == "100"
        with pytest.raises(CallFailed, match=words):
            side.call(call, 0.1 if call is time.sleep else 60)
    assert side.call(str, 60) == "100"
    side.stop()


def test_the_benchmarks_rehearsal_gives_every_row_and_a_plot(tmp_path: Path) -> None:
    text = subprocess.check_output([sys.executable, ROOT / "bench/arrays.py", "--rehearse"], text=True, timeout=250)
    lines = [json.loads(line) for line in text.splitlines()]
    summaries = {(line["row"], line["peer"]) for line in lines if line["row"].split("python/")[1].count("/") == 0}
    assert summaries >= {
        ("python/programs-geomean", "cupy"),
        ("python/programs-worst", "cupy"),
        ("python/expressions-geomean", "best-compiled"),
        ("python/expressions-geomean", "best-eager"),
        ("python/expressions-worst", "best-compiled"),
        ("python/expressions-first", "best-compiled"),
        ("python/expressions-small", "best-framework"),
        ("python/dispatch", "best-eager"),
        ("cpu/python/expressions-geomean", "numpy"),
    }
    ratios = [line["ratio"] for line in lines if line["row"].startswith("python/program/")]
    (worst,) = (line["ratio"] for line in lines if line["row"] == "python/programs-worst")
    assert len(ratios) == 12 and worst == min(ratios)
    (jacobi,) = (line for line in lines if line["row"] == "python/program/jacobi")
    assert jacobi["counts"]["requests evaluate"] >= 20 and "programs.py" in jacobi["profile"][0]
    (tmp_path / "results").write_text(text)
    subprocess.run([sys.executable, ROOT / "bench/plot.py", tmp_path / "results", "-o", tmp_path], check=True)
    assert "floyd warshall" in (tmp_path / "arrays.svg").read_text()


@pytest.mark.parametrize("options", [(), ("--seed", "1", "--count", "44")])
def test_the_rehearsal_of_single_operations_checks_every_case(options: tuple[str, ...]) -> None:
    command = [sys.executable, ROOT / "bench/operations.py", "--rehearse", "--profile-below=0", *options]
    rows = {json.loads(line)["row"] for line in subprocess.check_output(command, text=True, timeout=250).splitlines()}
    assert len(rows) == 44 if options else rows >= {"operations/geomean", "operations/worst", "python/download/2^27"}
