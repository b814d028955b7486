"""scipy.stats and scipy.special, with $SCIPY_ARRAY_API."""

import numpy as np
import pytest
from libraries import apart, compare, each_line, needs
from scipy import special

import gpuprim as gp

SETUP = """
from scipy import special, stats

values = rng.normal(size=(60, 4))
X, narrow, whole = xp.asarray(values), xp.asarray(values.astype("f4")), xp.asarray((values * 3).astype(int))
gaps = xp.asarray(np.where(rng.random(values.shape) < 0.1, np.nan, values))
a, b, w, p = X[:, 0], X[:, 1], xp.asarray(rng.random(60) + 0.1), xp.asarray(rng.random(60))
"""


@needs("scipy", "1.17")
@each_line("""
stats.describe(X)[1:]
stats.zscore(X), stats.zscore(narrow, axis=1), stats.zmap(a, b), stats.gzscore(w)
stats.skew(X), stats.skew(whole), stats.kurtosis(narrow, axis=None, bias=False), stats.moment(X, [2, 3])
stats.skew(gaps), stats.skew(gaps[:, 0], nan_policy="omit"), stats.sem(X), stats.variation(w), stats.kstat(a, 3)
stats.gmean(w), stats.hmean(w), stats.pmean(w, 2, weights=p), stats.circmean(X), stats.circstd(a)
stats.tmean(X, (0, 2), axis=0), stats.tvar(X, (0, 2)), stats.tmin(X, 0), stats.trim_mean(X, 0.1)
stats.rankdata(whole, axis=0), stats.mode(whole), stats.quantile(X, 0.3), stats.iqr(X, axis=0)
stats.entropy(p), stats.entropy(p, w), stats.differential_entropy(X), stats.boxcox_llf(0.5, w)
stats.ttest_ind(a, b), stats.ttest_1samp(X, 0.0), stats.ttest_rel(a, b), stats.pearsonr(a, b)
stats.normaltest(a), stats.chisquare(w), stats.f_oneway(a, b), stats.bartlett(a, b), stats.mannwhitneyu(a, b)
special.logsumexp(X, axis=1), special.softmax(X, axis=1), special.xlogy(p, w)
special.erf(X), special.expit(X), special.logit(p), special.entr(p)
""")
def test_a_call_stays_on_the_device_and_agrees_with_numpy(line):
    apart(compare, SETUP, line)


@pytest.mark.parametrize("name", ["entr", "expit", "logit"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
def test_a_special_function_has_scipys_values_at_the_edges(name, dtype):
    edges = [-np.inf, -800, -30, -1, -0.0, 0, 1e-30, 0.25, 0.3, 0.5 - 1e-7, 0.5, 0.75, 1 - 1e-7, 1, 2, 800, np.inf]
    x = np.arange(-2, 3) if dtype == "i8" else np.array([*edges, np.nan], dtype)
    theirs = getattr(special, name)
    result, expected = theirs(gp.asarray(x)), theirs(x)
    assert isinstance(result, gp.DeviceArray)
    np.testing.assert_allclose(result.numpy(), expected, 8 * np.finfo(expected.dtype).eps, strict=True)
