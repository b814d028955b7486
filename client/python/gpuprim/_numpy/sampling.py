"""Distributions that are drawn by rejection. Parameters have one axis or none, and results have one.

A round proposes a value for each element that still lacks one, and waits for the number that it rejected. Few are, so
all rounds together cost little more than the first.
"""

import math
from collections.abc import Callable
from typing import Any, Protocol

from .. import _core
from .._core import DeviceArray
from .._primitives import gather, scatter
from .._scans import cumprod, cumsum
from .._sorting import searchsorted
from .picking import flatnonzero

# Below this mean a count is found by adding up its probabilities, of which the terms beyond come to under 2^-60.
_SMALL_MEAN, _TERMS = 10, 52


class Source(Protocol):
    def random(self, size: Any = ..., /) -> Any: ...
    def standard_normal(self, size: Any = ..., /) -> Any: ...


def _by_rejection(propose: Callable[..., tuple[Any, Any]], source: Source, count: int, *parameters: Any) -> Any:
    values, accepted = propose(source, count, *parameters)
    rejected = flatnonzero(~accepted)
    if rejected.size:
        again = [gather(each, rejected, trusted=True) if each.ndim else each for each in parameters]
        scatter(values, rejected, _by_rejection(propose, source, rejected.size, *again), trusted=True, distinct=True)
    return values


def _propose_gamma(source: Source, count: int, shape: DeviceArray) -> tuple[Any, Any]:
    """Marsaglia and Tsang's method, for a shape of 1 or more."""
    centre, normal = shape - 1 / 3, source.standard_normal(count)
    root = 1 + normal / _core.sqrt(9 * centre)
    cube = root * root * root
    bound = normal * normal / 2 + centre * (1 - cube + _core.log(cube))
    return centre * cube, (root > 0) & (_core.log1p(-source.random(count)) <= bound)


def log_gamma_variates(source: Source, count: int, shape: DeviceArray) -> Any:
    """Logarithms, because the values for a small shape underflow, where their ratios need not."""
    boosted = _by_rejection(_propose_gamma, source, count, _core.where(shape < 1, shape + 1, shape))
    return _core.log(boosted) + _core.where(shape < 1, _core.log1p(-source.random(count)) / shape, 0)


def _log_poisson(k: Any, mean: Any) -> Any:
    """The logarithm of Poisson's probability of k, by Stirling's series, arranged so that no large terms cancel."""
    after, excess = k + 1, k + 1 - mean
    square = 1 / (after * after)
    tail = (1 / 12 - (1 / 360 - (1 / 1260 - square / 1680) * square) * square) / after
    series = excess - k * _core.log1p(excess / mean) - _core.log(2 * math.pi * after) / 2 - tail
    return _core.where(k == 0, -mean, series)


def _under_hat(source: Source, count: int, a: Any, b: Any, centre: Any) -> tuple[Any, Any]:
    """Hörmann's transformed rejection: a count, and a height below the hat there."""
    u = source.random(count) - 0.5
    edge = 0.5 - abs(u)
    return _core.floor((2 * a / edge + b) * u + centre), (1 - source.random(count)) / (a / (edge * edge) + b)


def _propose_poisson(source: Source, count: int, mean: DeviceArray) -> tuple[Any, Any]:
    b = 0.931 + 2.53 * _core.sqrt(mean)
    k, height = _under_hat(source, count, 0.02483 * b - 0.059, b, mean + 0.43)
    return k, (k >= 0) & (_core.log(height * (1.1239 + 1.1328 / (b - 3.4))) <= _log_poisson(k, mean))


def _propose_binomial(source: Source, count: int, n: DeviceArray, p: DeviceArray) -> tuple[Any, Any]:
    def log_weight(k: Any) -> Any:
        return _log_poisson(k, n * p) + _log_poisson(n - k, n * (1 - p))

    deviation = _core.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * deviation
    k, height = _under_hat(source, count, 0.0248 * b - 0.0873 + 0.01 * p, b, n * p + 0.5)
    fits = _core.log(height * (2.83 + 5.1 / b) * deviation) <= log_weight(k) - log_weight(_core.floor((n + 1) * p))
    return k, (k >= 0) & (k <= n) & fits


def _by_inversion(source: Source, count: int, first: Any, ratio: Callable[[Any], Any]) -> Any:
    """`first` is the probability of 0, and `ratio(k)` that of k + 1 over that of k."""
    if not first.ndim:  # one table serves all elements
        before = _core.arange(-1, 1, _TERMS, float)
        ends = cumsum(cumprod(_core.where(before < 0, first, ratio(before))))
        return searchsorted(ends / ends[-1], source.random(count), "right")
    rest, term, result = source.random(count), first, _core.full(count, 0, float)
    for k in range(_TERMS):
        rest, term = rest - term, term * ratio(k)
        result = result + ((rest >= 0) & (term > 0))
    return result


def _by_mean(mean: DeviceArray, small: Callable[[], Any], large: Callable[[Any], Any]) -> Any:
    is_small = mean < _SMALL_MEAN
    if is_small.all():
        return small()
    return _core.where(is_small, small(), large(is_small)) if is_small.any() else large(is_small)


def poisson(source: Source, count: int, mean: DeviceArray) -> Any:
    return _by_mean(
        mean,
        lambda: _by_inversion(source, count, _core.exp(-mean), lambda k: mean / (k + 1)),
        lambda is_small: _by_rejection(_propose_poisson, source, count, _core.where(is_small, _SMALL_MEAN, mean)),
    )


def binomial(source: Source, count: int, n: DeviceArray, chance: DeviceArray) -> Any:
    p = _core.minimum(chance, 1 - chance)
    odds = p / (1 - p)
    rarer = _by_mean(
        n * p,
        lambda: _by_inversion(source, count, _core.exp(n * _core.log1p(-p)), lambda k: (n - k) / (k + 1) * odds),
        lambda is_small: _by_rejection(
            _propose_binomial, source, count, _core.where(is_small, 2 * _SMALL_MEAN, n), _core.where(is_small, 0.5, p)
        ),
    )
    return _core.clip(_core.where(chance > 0.5, n - rarer, rarer), 0, n)
