"""What arrays.py times: each job's code, its data at full size and for a rehearsal, and the check of its result."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import programs
from programs import Array, Namespace

SAMPLES = 4096
BLOCKS = 1024


def filter_sum(xp: Namespace, a: Array, b: Array, c: Array, d: Array) -> Array:
    return xp.where((a >= 0.2) & (a < 0.6) & (b >= 0.1) & (b < 0.7) & (c < 0.5), d * b, 0.0).sum()


def standardise(xp: Namespace, a: Array, b: Array, c: Array, d: Array) -> Array:
    m = a.reshape(-1, 64)
    centred = m - m.mean(0)
    return centred / xp.sqrt((centred * centred).mean(0))


def softmax(xp: Namespace, a: Array, b: Array, c: Array, d: Array) -> Array:
    m = a.reshape(-1, 1024)
    e = xp.exp(m - xp.amax(m, 1)[:, None])
    return e / e.sum(1)[:, None]


def running(xp: Namespace, a: Array, b: Array, c: Array, d: Array) -> Array:
    return xp.cumsum(xp.where(a > 0.5, b * c, 0.0), 0) / (d + 1)


def stencil(xp: Namespace, a: Array, b: Array, c: Array, d: Array) -> Array:
    m = a.reshape(-1, 1024)
    return 0.25 * (m[:-2, 1:-1] + m[2:, 1:-1] + m[1:-1, :-2] + m[1:-1, 2:])


def updates(xp: Namespace, x: Array, a: Array, b: Array, count: int) -> Array:
    for _ in range(count):
        x = x * a + b
    return x


def product(xp: Namespace, a: Array, b: Array) -> Array:
    return a @ b


@cache
def uniform(seed: int, shape: tuple[int, ...], low: float, high: float, dtype: str) -> NDArray[Any]:
    values: NDArray[Any] = np.random.default_rng(seed).random(shape, "f4" if dtype == "f4" else "f8")
    values *= high - low
    values += low
    return values.astype(dtype, copy=False)


class Random(NamedTuple):
    """An argument that is an array."""

    shape: tuple[int, ...]
    low: float = 0
    high: float = 1
    dtype: str = "f8"


class Generator(NamedTuple):
    """An argument that draws random numbers. CuPy's takes long to make, which is no part of a program."""

    seed: int


Argument = Random | Generator | int


class Job(NamedTuple):
    name: str
    function: Callable[..., Any]
    arguments: tuple[Argument, ...]
    tolerance: float = 1e-9  # as a part of the results' usual size
    queues: bool = False  # several calls may be in flight; otherwise each is waited for

    def values(self, xp: Namespace, convert: Callable[[NDArray[Any]], Any] | None = None) -> list[Any]:
        def value(place: int, argument: Argument) -> Any:
            if isinstance(argument, Random):
                return (convert or xp.asarray)(uniform(place, *argument))
            return xp.random.default_rng(argument.seed) if isinstance(argument, Generator) else argument

        return [value(*each) for each in enumerate(self.arguments)]


def functions(power: int, queues: bool) -> list[Job]:
    columns = (Random((1 << power,), dtype="f4"),) * 4
    five = filter_sum, standardise, softmax, running, stencil
    return [Job(f"function/{each.__name__}/2^{power}", each, columns, 1e-3, queues) for each in five]


def whole_programs(full: bool) -> list[Job]:
    def job(function: Callable[..., Any], *arguments: Argument, tolerance: float = 1e-9) -> Job:
        return Job(f"program/{function.__name__}", function, arguments, tolerance)

    def size(large: int, small: int) -> int:
        return large if full else small

    side, towns, options, paths = size(4096, 37), size(2048, 29), size(1 << 24, 1000), size(1 << 18, 1 << 16)
    width, bodies = size(1024, 48), size(4096, 50)
    row = Random((width,), dtype="f4")
    return [
        job(programs.jacobi, side, 10),
        job(programs.heat, size(256, 13), 10),
        job(programs.fdtd, side, 12),
        job(programs.cavity, size(2048, 21), 3, 20),
        job(programs.floyd_warshall, Random((towns, towns), 1, 1e6, "i4"), tolerance=0),
        job(programs.great_circle, Random((side, 2), -80, 80), Random((2 * side, 2), -80, 80)),
        job(programs.black_scholes, Random((options,), 5, 30), Random((options,), 1, 100), Random((options,), 0.2, 9)),
        job(programs.k_means, Random((size(1 << 20, 500), 8)), 16, 4),
        # Each library draws other numbers. Two such prices differ by a standard deviation of about 1.6 / sqrt(paths).
        job(programs.monte_carlo, Generator(1), paths, size(256, 8), tolerance=8 / paths**0.5),
        job(programs.layer_norm, Random((size(1 << 16, 70), width), dtype="f4"), row, row, tolerance=1e-4),
        job(programs.n_body, Random((bodies, 3), -1, 1), Random((bodies,), 0, 2 / bodies), 5),
        job(programs.radial_average, Random((side, side)), size(64, 6)),
    ]


def dispatch(full: bool) -> Job:
    """With a and b at 1 the updates are counted, so that a lost one shows."""
    x, one = Random((1024,), dtype="f4"), Random((1024,), 1, 1, "f4")
    return Job("dispatch", updates, (x, one, one, 100_000 if full else 2000), 1e-6)


def matrix_and_vector(power: int) -> list[Job]:
    matrix, vector = Random((1 << power, 1 << power), dtype="f4"), Random((1 << power,), dtype="f4")
    orders = {"matrix-vector": (matrix, vector), "vector-matrix": (vector, matrix)}
    return [Job(f"{name}/2^{power}x2^{power}", product, both, 1e-4, True) for name, both in orders.items()]


def two_matrices(side: int, dtype: str) -> Job:
    name = f"matmul/f{8 * int(dtype[1])}/{side}x{side}"
    return Job(name, product, (Random((side, side), dtype=dtype),) * 2, 1e-4, True)


class Digest(NamedTuple):
    """What one process tells another of a result: some elements, and the means of blocks that cover all of them."""

    shape: tuple[int, ...]
    sample: NDArray[np.float64]
    means: NDArray[np.float64]


def digests_of(result: Any, download: Callable[[Any], NDArray[Any]]) -> list[Digest]:
    digests = []
    for array in map(download, result if isinstance(result, tuple) else [result]):
        flat = array.reshape(-1)
        sample = flat if flat.size <= SAMPLES else flat[np.random.default_rng(0).integers(0, flat.size, SAMPLES)]
        means = [block.mean(dtype=np.float64) for block in np.array_split(flat, min(BLOCKS, flat.size))]
        digests.append(Digest(array.shape, sample.astype(np.float64), np.array(means)))
    return digests


def expected_of(job: Job) -> list[Digest]:
    """NumPy's result, in float64 since its long sums of float32 are too rough to judge by."""
    values = job.values(np, lambda array: array.astype(np.float64) if array.dtype == np.float32 else array)
    return digests_of(job.function(np, *values), np.asarray)


def find_difference(job: Job, got: list[Digest], expected: list[Digest]) -> str | None:
    for place, (one, other) in enumerate(zip(got, expected, strict=True)):
        if one.shape != other.shape:
            return f"result {place} has the shape {one.shape}, and NumPy's has {other.shape}"
        usual = max(np.abs(other.sample).mean(), np.abs(other.means).mean())
        for ours, theirs in (one.sample, other.sample), (one.means, other.means):
            right = np.abs(ours - theirs) <= job.tolerance * np.maximum(np.abs(theirs), usual)
            if not right.all():
                return f"result {place} has {ours[~right][0]} where NumPy's has {theirs[~right][0]}"
    return None
