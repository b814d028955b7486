"""NumPy's Generator on the device's Philox: a key, and a counter that each draw advances by its size."""

import math
import operator
import threading
from collections.abc import Callable, MutableSequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

from .. import _core
from .._arguments import Input, operand, store, unmoved
from .._core import DeviceArray
from .._indexing import take, take_along_axis
from .._primitives import as_result, flat
from .._scans import cummax, cumsum
from .._sorting import argsort, searchsorted
from .._standard.linear_algebra import matmul
from .._types import Shape, as_shape
from . import sampling
from .common import floats
from .sets import unique

_LARGEST_COUNT = 2**53  # counts are worked out in float64


def _number(value: Any) -> Any:
    """A float, or an array of them on either side."""
    if isinstance(value, int | float):
        return float(value)
    return unmoved(value).astype(np.float64, copy=False)


def _require(holds: Any, complaint: str) -> None:
    """It waits for a parameter that is on the device."""
    if not (holds if isinstance(holds, bool) else holds.all()):
        raise ValueError(complaint)


def _not_negative(value: Any, name: str) -> Any:
    _require((number := _number(value)) >= 0, f"{name} must not be negative, nor NaN")
    return number


def _finite(value: Any, name: str, *, zero: bool = False) -> Any:
    number = _number(value)
    above = number >= 0 if zero else number > 0
    _require(above & (number < math.inf), f"{name} must be finite and {'not negative' if zero else 'positive'}")
    return number


def _shape(size: Any, *parameters: Any) -> Shape:
    shapes = [each.shape for each in parameters if not isinstance(each, int | float)]
    if size is None:
        return np.broadcast_shapes(*shapes) if shapes else ()
    shape = as_shape(size)
    if shapes and np.broadcast_shapes(shape, *shapes) != shape:
        raise ValueError(f"parameters of the shapes {', '.join(map(str, shapes))} do not fit the size {shape}")
    return shape


def _for_each(parameter: Any, shape: Shape) -> DeviceArray:
    x = operand(parameter)
    return flat(_core.broadcast(x, shape)) if x.ndim else x


class Generator:
    """Random numbers, with the methods of np.random.Generator but other values. Make one with `default_rng`.

    The values depend only on the seed and on the calls so far, and not on the device. A draw is lazy, and fuses.
    """

    def __init__(self, seed: Any = None) -> None:
        self._seeds = seed if isinstance(seed, np.random.SeedSequence) else np.random.SeedSequence(seed)
        is_key = isinstance(seed, int | np.integer) and int(seed) < 2**64  # as it is in C
        self._key = int(seed if is_key else self._seeds.generate_state(1, np.uint64)[0])
        self._counter, self._lock = 0, threading.Lock()

    def __getstate__(self) -> tuple[Any, int, int]:
        return self._seeds, self._key, self._counter

    def __setstate__(self, state: tuple[Any, int, int]) -> None:
        self._seeds, self._key, self._counter = state
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return "gpuprim.random.Generator(Philox4x32-10)"

    def spawn(self, n_children: int) -> list["Generator"]:
        """Generators that are independent of this one and of each other."""
        return [Generator(seeds) for seeds in self._seeds.spawn(n_children)]

    def _draw(self, function: Callable[..., DeviceArray], size: Any, dtype: DTypeLike, *bounds: int) -> Any:
        shape = _shape(size)
        with self._lock:
            result = function(shape, dtype, self._key, self._counter, *bounds)
            self._counter = (self._counter + math.prod(shape)) % 2**64
        return as_result(result)

    def _bits(self, size: Any) -> Any:
        return self._draw(_core.integers, size, np.uint64, 0, 2**64 - 1)

    # ---- Integers, choices and orders ----

    def integers(
        self, low: Any, high: Any = None, size: Any = None, dtype: DTypeLike = np.int64, endpoint: bool = False
    ) -> Any:
        """From `low` up to `high`, which only `endpoint` includes. With one bound, from 0 up to that."""
        low, high = (0, low) if high is None else (low, high)
        if not any(unmoved(bound).ndim for bound in (low, high) if not isinstance(bound, int)):
            least, greatest = int(low), int(high) - (not endpoint)
            if greatest < least and not math.prod(_shape(size)):
                return _core.empty(size, dtype)
            _require(least <= greatest, f"there is no integer from {low} {'to' if endpoint else 'up to'} {high}")
            self._require_fit(least, greatest, dtype)
            return self._draw(_core.integers, size, dtype, least, greatest)
        first, last = operand(low), operand(high) if endpoint else operand(high) - 1
        _require(first <= last if endpoint else first < high, "low must be below high")
        if math.prod(shape := _shape(size, first, last)):
            self._require_fit(int(first.min()), int(last.max()), dtype)
        first = first.astype(np.uint64)
        return (first + self._below(shape, last.astype(np.uint64) - first)).astype(dtype)

    @staticmethod
    def _require_fit(least: int, greatest: int, dtype: Any) -> None:
        if (wanted := _core.as_dtype(dtype)).kind not in "biu":
            raise TypeError(f"random integers cannot have the type {wanted}")
        bottom, top = (0, 1) if wanted.kind == "b" else (np.iinfo(wanted).min, np.iinfo(wanted).max)
        _require(bottom <= least and greatest <= top, f"the integers from {least} to {greatest} do not fit in {wanted}")

    def _below(self, shape: Shape, greatest: DeviceArray) -> Any:
        """From 0 to `greatest`, each as likely: a draw from the last, partial cycle of 2^64 is made again."""
        bits, result, pending = self._bits(shape), _core.full(shape, 0, np.uint64), _core.full(shape, True, bool)
        while True:
            rest = _core.where(greatest == 2**64 - 1, bits, bits % (greatest + 1))
            result, pending = _core.where(pending, rest, result), pending & (bits - rest > ~greatest)
            if not pending.any():
                return result
            bits = self._bits(shape)

    def bytes(self, length: int) -> bytes:
        """Random bytes, on the host. They are not for cryptography."""
        return self._draw(_core.integers, length, np.uint8, 0, 255).numpy().tobytes()  # type: ignore[no-any-return]

    def permutation(self, x: Any, axis: int = 0) -> Any:
        """The slices along an axis in a random order, or for a number those below it."""
        if not (array := unmoved(x)).ndim:
            return argsort(self._bits(max(operator.index(array), 0)))
        return take(array, self.permutation(array.shape[normalize_axis_index(axis, array.ndim)]), axis)

    def permuted(self, x: Input, *, axis: int | None = None, out: Any = None) -> Any:
        """Each line along an axis in an order of its own, or all elements in one."""
        array = operand(x)
        order = argsort(self._bits(array.shape), axis)
        return store(take_along_axis(array, order, axis).reshape(array.shape), out)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """`permutation` in place, of an array or a list."""
        if isinstance(x, MutableSequence) and not axis:
            for place, item in enumerate([x[index] for index in self.permutation(len(x)).numpy()]):
                x[place] = item
        else:
            store(self.permutation(x, axis), x)

    def _distinct(self, population: int, count: int) -> Any:
        """Few of many are the first distinct ones among some draws, which takes no memory for the others."""
        if 4 * count >= population:
            return self.permutation(population)[:count]
        while True:
            drawn = self.integers(population, size=2 * count)
            firsts = unique(drawn, return_index=True)[1]
            if firsts.size >= count:
                firsts.sort()
                return take(drawn, firsts[:count])

    def _weighted(self, population: int, count: int, replace: bool, p: Any) -> Any:
        chances = _not_negative(p, "p")
        if np.shape(chances) != (population,):
            raise ValueError(f"p has the shape {np.shape(chances)}, but there are {population} to choose from")
        _require(abs(chances.sum() - 1) <= math.sqrt(np.finfo(floats(unmoved(p)[:0]).dtype).eps), "p must sum to 1")
        if replace:
            # A pairwise sum may step by a rounding where the chance is 0, but its running maximum there does not.
            ends = cummax(_core.where(chances > 0, cumsum(operand(chances)), 0))
            return searchsorted(ends / ends[-1], self.random(count), "right")
        _require((chances > 0).sum() >= count, f"fewer than {count} elements of p are above 0")
        return argsort(_core.log(self.standard_exponential(population)) - _core.log(operand(chances)))[:count]

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0, shuffle: bool = True
    ) -> Any:
        """Slices along an axis, or for a number those below it, with the chances p or else all alike."""
        array, count = unmoved(a), math.prod(shape := _shape(size))
        population = array.shape[normalize_axis_index(axis, array.ndim)] if array.ndim else operator.index(array)
        _require(population > 0 or not count, "there is nothing to choose from")
        _require(replace or count <= population, f"{count} of {population} cannot be chosen without replacement")
        if p is not None:
            chosen = self._weighted(population, count, replace, p)
        else:
            chosen = self.integers(population, size=count) if replace else self._distinct(population, count)
        return take(array, chosen.reshape(shape), axis) if array.ndim else as_result(chosen.reshape(shape))

    # ---- Formulas of one draw ----

    def random(self, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        """From 0 up to but not including 1."""
        return store(self._draw(_core.uniform, out.shape if size is None and out is not None else size, dtype), out)

    def standard_normal(self, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        """With a mean of 0 and a deviation of 1."""
        return store(self._draw(_core.normal, out.shape if size is None and out is not None else size, dtype), out)

    def standard_exponential(
        self, size: Any = None, dtype: DTypeLike = np.float64, method: str = "zig", out: Any = None
    ) -> Any:
        """With a mean of 1."""
        return store(-_core.log1p(-self.random(out.shape if size is None and out is not None else size, dtype)), out)

    def _open(self, shape: Shape) -> Any:
        """Between 0 and 1, and never either."""
        return (self._draw(_core.integers, shape, np.int64, 0, 2**52 - 1) + 0.5) * 2.0**-52

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        """From `low` up to `high`."""
        low = _number(low)
        width = _finite(_number(high) - low, "high - low", zero=True)
        return self.random(_shape(size, width)) * width + low

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """With the mean `loc` and the deviation `scale`."""
        loc, scale = _number(loc), _not_negative(scale, "scale")
        return self.standard_normal(_shape(size, loc, scale)) * scale + loc

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        """The exponential of a normal number."""
        return _core.exp(self.normal(mean, sigma, size))

    def exponential(self, scale: Any = 1.0, size: Any = None) -> Any:
        """With the mean `scale`."""
        scale = _not_negative(scale, "scale")
        return self.standard_exponential(_shape(size, scale)) * scale

    def _placed(self, inverse: Callable[[Any], Any], loc: Any, scale: Any, size: Any) -> Any:
        loc, scale = _number(loc), _not_negative(scale, "scale")
        return inverse(self._open(_shape(size, loc, scale))) * scale + loc

    def laplace(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """Exponential on either side of `loc`."""
        return self._placed(lambda u: _core.copysign(_core.log1p(-abs(2 * u - 1)), u - 0.5), loc, scale, size)

    def logistic(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """The log-odds of a uniform number."""
        return self._placed(lambda u: _core.log(u / (1 - u)), loc, scale, size)

    def gumbel(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        """The distribution of a maximum."""
        return self._placed(lambda u: -_core.log(-_core.log(u)), loc, scale, size)

    def standard_cauchy(self, size: Any = None) -> Any:
        """The ratio of two normal numbers."""
        return _core.tan(math.pi * (self._open(_shape(size)) - 0.5))

    def rayleigh(self, scale: Any = 1.0, size: Any = None) -> Any:
        """The length of a vector of two normal numbers."""
        return self._placed(lambda u: _core.sqrt(-2 * _core.log(u)), 0.0, scale, size)

    def weibull(self, a: Any, size: Any = None) -> Any:
        """An exponential number to the power 1 / a."""
        a = _finite(a, "a")
        return self.standard_exponential(_shape(size, a)) ** (1 / a)

    def pareto(self, a: Any, size: Any = None) -> Any:
        """Pareto's second kind, which starts at 0."""
        a = _finite(a, "a")
        return _core.expm1(self.standard_exponential(_shape(size, a)) / a)

    def triangular(self, left: Any, mode: Any, right: Any, size: Any = None) -> Any:
        """With a density that rises straight from `left` to `mode`, and falls straight to `right`."""
        left, mode, right = map(_number, (left, mode, right))
        _require((left <= mode) & (mode <= right) & (left < right), "mode must lie between left and a greater right")
        u, width = self.random(_shape(size, left, mode, right)), right - left
        rising, falling = _core.sqrt(u * (width * (mode - left))), _core.sqrt((1 - u) * (width * (right - mode)))
        return _core.where(u * width <= mode - left, rising + left, right - falling)

    def geometric(self, p: Any, size: Any = None) -> Any:
        """The number of trials up to the first success."""
        p = _number(p)
        _require((p > 0) & (p <= 1), "p must be above 0 and at most 1")
        trials = _core.log(self._open(_shape(size, p))) / _core.log1p(-operand(p))
        return _core.maximum(_core.ceil(trials), 1).astype(np.int64)

    def multivariate_normal(self, mean: Input, cov: Input, size: Any = None) -> Any:
        """Normal vectors. The host factors the covariance, which is a parameter and small beside the draws."""
        centre, matrix = _number(mean), np.asarray(_number(cov))
        if np.ndim(centre) != 1 or matrix.shape != centre.shape * 2:
            raise ValueError(f"a mean of the shape {np.shape(centre)} does not fit a covariance of {matrix.shape}")
        return matmul(self.standard_normal((*_shape(size), len(matrix))), _factor(matrix).T) + centre

    # ---- By rejection, which waits ----

    def _log_gamma(self, parameter: Any, shape: Shape) -> Any:
        return sampling.log_gamma_variates(self, math.prod(shape), _for_each(parameter, shape)).reshape(shape)

    def gamma(self, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        """For a whole `shape`, the sum of so many exponential numbers."""
        shape, scale = _finite(shape, "shape", zero=True), _not_negative(scale, "scale")
        return _core.where(shape == 0, 0, _core.exp(self._log_gamma(shape, _shape(size, shape, scale)))) * scale

    def standard_gamma(self, shape: Any, size: Any = None, dtype: DTypeLike = np.float64, out: Any = None) -> Any:
        """`gamma`, with a scale of 1."""
        return store(self.gamma(shape, 1.0, out.shape if size is None and out is not None else size).astype(dtype), out)

    def chisquare(self, df: Any, size: Any = None) -> Any:
        """The sum of the squares of `df` normal numbers."""
        return self.gamma(_finite(df, "df") / 2, 2.0, size)

    def standard_t(self, df: Any, size: Any = None) -> Any:
        """Student's distribution."""
        spread = self.chisquare(df, size) / _number(df)
        return self.standard_normal(spread.shape) / _core.sqrt(spread)

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        """The first of two gamma numbers over their sum."""
        a, b = _finite(a, "a"), _finite(b, "b")
        shape = _shape(size, a, b)
        return 1 / (1 + _core.exp(self._log_gamma(b, shape) - self._log_gamma(a, shape)))

    def dirichlet(self, alpha: Input, size: Any = None) -> Any:
        """Vectors of gamma numbers, each over its sum."""
        weights = _finite(alpha, "alpha")
        _require(np.ndim(weights) == 1, "alpha must be flat")
        logs = self._log_gamma(weights, (*_shape(size), len(weights)))
        parts = _core.exp(logs - logs.max(-1, keepdims=True))
        return parts / parts.sum(-1, keepdims=True)

    def poisson(self, lam: Any = 1.0, size: Any = None) -> Any:
        """Counts with the mean `lam`."""
        mean = _not_negative(lam, "lam")
        _require(mean <= _LARGEST_COUNT / 2, "lam must be at most 2^52")
        shape = _shape(size, mean)
        return as_result(sampling.poisson(self, math.prod(shape), _for_each(mean, shape)).reshape(shape).astype(int))

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        """The number of successes in n trials."""
        n, p = _not_negative(n, "n") // 1, _not_negative(p, "p")
        _require((p <= 1) & (n < _LARGEST_COUNT), "p must be at most 1, and n below 2^53")
        shape = _shape(size, n, p)
        counts = sampling.binomial(self, math.prod(shape), _for_each(n, shape), _for_each(p, shape))
        return as_result(counts.reshape(shape).astype(int))


def _factor(matrix: Any) -> Any:
    """Cholesky's, with pivots so that it may be singular. Unlike LAPACK's, it has the same bits on every host."""
    rest, factor = matrix.copy(), np.zeros_like(matrix)
    tolerance = 1e-8 * np.sqrt(np.abs(np.outer(matrix.diagonal(), matrix.diagonal())))
    for column in range(len(matrix)):
        left = np.where(rest.diagonal() > 1e-6 * tolerance.diagonal(), rest.diagonal(), 0)
        if not left[pivot := left.argmax()] > 0:
            break
        factor[:, column] = rest[:, pivot] / math.sqrt(left[pivot])
        rest -= np.outer(factor[:, column], factor[:, column])
    _require(np.abs(rest) <= tolerance, "the covariance must be symmetric and positive semidefinite")
    return factor
