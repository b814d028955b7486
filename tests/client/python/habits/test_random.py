"""The distributions are judged by SciPy's. The seeds are fixed, so no test fails by chance from one run to the next."""

import itertools
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from lines import run, table
from scipy import stats

import gpuprim as gp
from gpuprim.random import default_rng

COUNT, UNLIKELY = 40_000, 1e-4

CONTINUOUS = {
    "random()": stats.uniform(),
    "random(dtype='f4')": stats.uniform(),
    "uniform(-2, 3)": stats.uniform(-2, 5),
    "standard_normal()": stats.norm(),
    "normal(1, 2)": stats.norm(1, 2),
    "lognormal(1, 0.5)": stats.lognorm(0.5, scale=np.e),
    "exponential(3)": stats.expon(scale=3),
    "laplace(1, 2)": stats.laplace(1, 2),
    "logistic(1, 2)": stats.logistic(1, 2),
    "gumbel(1, 2)": stats.gumbel_r(1, 2),
    "standard_cauchy()": stats.cauchy(),
    "rayleigh(2)": stats.rayleigh(scale=2),
    "weibull(1.5)": stats.weibull_min(1.5),
    "pareto(3)": stats.lomax(3),
    "triangular(1, 2, 5)": stats.triang(0.25, 1, 4),
    "gamma(0.1, 2)": stats.gamma(0.1, scale=2),
    "standard_gamma(1)": stats.gamma(1),
    "gamma(1e6)": stats.gamma(1e6),
    "chisquare(3)": stats.chi2(3),
    "standard_t(4)": stats.t(4),
    "beta(0.3, 2)": stats.beta(0.3, 2),
}

DISCRETE = {
    "integers(-3, 9)": stats.randint(-3, 9),
    "integers([2], [7], endpoint=True)": stats.randint(2, 8),
    "integers([0], 3 << 62, dtype='u8') >> 58": stats.randint(0, 48),
    "geometric(0.2)": stats.geom(0.2),
    "choice(3, p=[0.25, 0.5, 0.25])": stats.binom(2, 0.5),
    **{f"poisson({mean})": stats.poisson(mean) for mean in (0.3, 9.9, 10, 300, 1e14)},
    **{
        f"binomial({n}, {p})": stats.binom(n, p)
        for n, p in ((5, 0.3), (20, 0.5), (1000, 0.9), (10**13, 0.4), (10**9, 5e-9))
    },
}


def draw(call):
    return eval("default_rng(1)." + call.replace(")", f", size={COUNT})").replace("(, ", "(")).numpy()


@pytest.mark.parametrize("call", CONTINUOUS)
def test_a_continuous_distribution_has_its_shape(call):
    assert stats.kstest(draw(call), CONTINUOUS[call].cdf).pvalue > UNLIKELY


@pytest.mark.parametrize("call", DISCRETE)
def test_a_discrete_distribution_has_its_probabilities(call):
    values, law = draw(call), DISCRETE[call]
    assert values.dtype.kind in "iu"
    if law.std() > 1e5:  # as good as normal
        assert stats.kstest((values - law.mean()) / law.std(), "norm").pvalue > UNLIKELY
        return
    cuts = np.unique(law.ppf(np.linspace(0.001, 0.999, 60)))
    cuts = cuts[cuts < law.support()[1]]
    seen = np.bincount(np.searchsorted(cuts, values), minlength=len(cuts) + 1)
    assert stats.chisquare(seen, np.diff([0, *law.cdf(cuts), 1]) * COUNT).pvalue > UNLIKELY


def test_each_element_has_its_own_parameters():
    rng, means = default_rng(2), np.array([0, 0.5, 4, 30, 2000])
    size = (COUNT // 4, len(means))
    for drawn in (
        rng.poisson(means, size),
        rng.gamma(gp.asarray(means), 1, size),
        rng.binomial(4000, means / 4000, size),
    ):
        assert (abs(drawn.numpy().mean(0) - means) <= 4 * np.sqrt(means / size[0])).all()
    assert rng.binomial([0, 7, 7], [0.5, 0, 1]).tolist() == [0, 0, 7]


def test_vectors_have_their_moments():
    rng, covariance = default_rng(3), [[2, 1, 3], [1, 1, 2], [3, 2, 5]]  # which is singular
    points = rng.multivariate_normal([1, 2, 3], covariance, COUNT).numpy()
    np.testing.assert_allclose([points.mean(0), *np.cov(points.T)], [[1, 2, 3], *covariance], 0.05)
    parts = rng.dirichlet([0.5, 1, 2], COUNT).numpy()
    assert np.allclose(parts.sum(1), 1) and stats.kstest(parts[:, 0], stats.beta(0.5, 3).cdf).pvalue > UNLIKELY


CALLS = """
np.random(), np.random((2, 0)), np.normal([[1], [2]], [1, 2, 3]), np.uniform(0, [1, 2], (3, 2))
np.standard_normal(2, "f4"),
np.integers(5), np.integers(2, size=3, dtype=bool), np.integers(0, 256, 2, "u1"), np.integers(0, size=0)
np.integers([1, 2]),
np.choice(5), np.choice([1.5, 2], (2, 3)), np.choice([[1, 2, 3]], 2, False, axis=1), np.choice(0, 0)
np.choice(2, p=[0, 1]),
np.permutation(0), np.permutation([[1, 2]]), np.permuted([[1.0, 2.0]]), np.poisson(), np.gamma(2), np.beta([1, 2], 1)
np.dirichlet([1, 2], (2, 3)), np.multivariate_normal([0], [[1]]), np.poisson(20, 0), np.geometric(1)
np.standard_t([1, 2]),
"""


@pytest.mark.parametrize("line", table(CALLS))
def test_draws_have_numpys_shapes_and_types(line):
    for ours, theirs in zip(run(line, default_rng(0), {}), run(line, np.random.default_rng(0), {}), strict=True):
        assert isinstance(ours, gp.DeviceArray)
        assert (ours.numpy().shape, ours.dtype) == (np.shape(theirs), np.asarray(theirs).dtype)


def test_the_seed_is_the_key_of_philox():
    # Random123's known answer for a key and a counter of zeros starts with the words 6627e8d5 and e169c58d.
    assert default_rng(0).integers(2**64, dtype=np.uint64).item() == 0xE169C58D_6627E8D5


def test_values_do_not_depend_on_how_the_draws_are_cut_or_when_they_are_read():
    rng = default_rng(7)
    first, second = rng.random(3), rng.random((2, 2))
    later = second.ravel().tolist()
    assert first.tolist() + later == default_rng(7).random(7).tolist()


def test_other_seeds_and_children_give_other_values_and_a_copy_the_same():
    rng = default_rng(1)
    rng.random(2)
    copy = pickle.loads(pickle.dumps(rng))
    others = [rng, *rng.spawn(2), *map(default_rng, (2, 2**64 + 1, [1, 2], None, None, np.random.SeedSequence(5)))]
    values = [each.random().item() for each in others]
    assert len(set(values)) == len(values) and copy.random().item() == values[0] and default_rng(rng) is rng


def test_threads_that_share_a_generator_never_get_the_same_values():
    rng = default_rng(1)
    with ThreadPoolExecutor(4) as pool:
        drawn = sum(pool.map(lambda _: rng.random(5).tolist(), range(100)), [])
    assert sorted(drawn) == sorted(default_rng(1).random(500).tolist())


def test_every_order_is_as_likely():
    rows = default_rng(4).permuted(gp.tile(gp.arange(3), (6000, 1)), axis=1).tolist()
    seen = Counter(map(tuple, rows))
    assert seen.keys() == set(itertools.permutations(range(3))) and stats.chisquare([*seen.values()]).pvalue > UNLIKELY


@pytest.mark.parametrize("make", [gp.asarray, np.array, np.ndarray.tolist])
def test_a_shuffle_moves_whole_rows_in_place(make):
    rows = np.arange(40).reshape(20, 2)
    default_rng(5).shuffle(x := make(rows))
    assert np.asarray(x).tolist() != rows.tolist() == sorted(np.asarray(x).tolist())


def test_a_choice_without_replacement_is_distinct_and_fair():
    rng = default_rng(6)
    for population in (1000, 4001, 10**15):
        chosen = rng.choice(population, 1000, replace=False).numpy()
        assert len(set(chosen)) == 1000 and stats.kstest(chosen[:500] / population, "uniform").pvalue > UNLIKELY
    firsts = Counter(tuple(rng.choice(3, 2, False, [0.75, 0, 0.25]).tolist()) for _ in range(200))
    assert firsts.keys() == {(0, 2), (2, 0)} and stats.binomtest(firsts[0, 2], 200, 0.75).pvalue > UNLIKELY


def test_the_older_functions_share_a_generator_that_seed_restarts():
    gp.random.seed(3)
    drawn = gp.random.rand(2), gp.random.randn(1, 2), gp.random.randint(9, size=2), gp.random.uniform(size=2)
    rng = default_rng(3)
    expected = rng.random(2), rng.standard_normal((1, 2)), rng.integers(9, size=2), rng.random(2)
    assert [each.tolist() for each in drawn] == [each.tolist() for each in expected]


REFUSED = """
np.normal(0, -1)
np.normal([1, 2], 1, 3)
np.random(-1)
np.integers(3, 3)
np.integers(300, dtype="u1")
np.integers([0, 5], 5)
np.integers([0], 300, dtype="u1")
np.choice(0)
np.choice(2, 3, replace=False)
np.choice(2, p=[0.5, 0.6])
np.choice(2, p=[nan, 1])
np.choice(2, p=[1])
np.choice(2, 2, False, [0, 1])
np.gamma(-1)
np.poisson(nan)
np.poisson(inf)
np.binomial(3, 1.5)
np.geometric(0)
np.triangular(1, 0, 2)
np.multivariate_normal([0, 0], [[1, 2], [2, 1]])
np.multivariate_normal([0, 0], [[1, 0], [0.5, 1]])
"""


@pytest.mark.parametrize("line", table(REFUSED))
def test_bad_parameters_are_refused(line):
    with pytest.raises(ValueError):
        run(line, default_rng(0), {})
