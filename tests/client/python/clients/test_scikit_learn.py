"""scikit-learn, with array API dispatch."""

import pytest
from libraries import apart, compare, each_line, needs

pytestmark = needs("scikit-learn", "1.8")

SETUP = """
import sklearn
from sklearn import metrics, model_selection, pipeline, preprocessing as pre
from sklearn.metrics import pairwise
from sklearn.naive_bayes import GaussianNB

sklearn.set_config(array_api_dispatch=True)
classes = rng.integers(0, 3, 60)
points = rng.normal(size=(60, 4)) + classes[:, None]
X, narrow, whole = xp.asarray(points), xp.asarray(points.astype("f4")), xp.asarray((points * 5).astype(int))
gaps = xp.asarray(np.where(rng.random(points.shape) < 0.1, np.nan, points))
y, guess = xp.asarray(classes), xp.asarray(np.where(rng.random(60) < 0.3, 0, classes))
a, b, w, p = X[:, 0], X[:, 1], xp.asarray(rng.random(60) + 0.1), xp.asarray(rng.random(60))
"""


@each_line("""
[pre.StandardScaler().fit_transform(x) for x in (X, narrow, gaps, whole)]
s = pre.StandardScaler().partial_fit(X[:20], sample_weight=w[:20]).partial_fit(X[20:]); s.var_, s.inverse_transform(X)
[pre.MinMaxScaler(clip=True).fit(x[:30]).transform(x) for x in (X, narrow, gaps, whole)]
[pre.MaxAbsScaler().fit_transform(x) for x in (X, narrow, gaps)]
[pre.Normalizer(norm).fit_transform(X) for norm in ("l1", "l2", "max")]
pre.Binarizer(threshold=1).fit_transform(X), pre.KernelCenterer().fit_transform(X @ X.T)
pre.LabelEncoder().fit_transform(y * 3)
[pre.PolynomialFeatures(3).fit_transform(x) for x in (X, narrow, whole)]
pre.PolynomialFeatures((2, 3), interaction_only=True, include_bias=False).fit_transform(X)
m = GaussianNB().fit(X, y); m.theta_, m.var_, m.predict(X), m.predict_proba(X), m.score(X, y)
m = GaussianNB().fit(narrow, y, sample_weight=w); m.predict(narrow), m.predict_log_proba(narrow)
m = GaussianNB(priors=[0.2, 0.3, 0.5]).partial_fit(X, y, xp.arange(3)).partial_fit(X + 1, y); m.predict_proba(X)
pipeline.make_pipeline(pre.StandardScaler(), pre.PolynomialFeatures(2), GaussianNB()).fit(X, y).predict(X)
model_selection.train_test_split(X, y, random_state=0)
metrics.accuracy_score(y, guess, sample_weight=w), metrics.zero_one_loss(y, guess), metrics.hamming_loss(y, guess)
metrics.precision_recall_fscore_support(y, guess), metrics.multilabel_confusion_matrix(y, guess)
metrics.f1_score(y, guess, average="macro"), metrics.jaccard_score(y, guess, average="weighted")
metrics.roc_curve(y % 2, p), metrics.precision_recall_curve(y % 2, p)
metrics.r2_score(a, b), metrics.explained_variance_score(a, b), metrics.max_error(a, b)
metrics.mean_squared_error(a, b, sample_weight=w), metrics.mean_absolute_error(X, X**2, multioutput="raw_values")
metrics.median_absolute_error(a, b), metrics.mean_poisson_deviance(p, w), metrics.mean_pinball_loss(a, b)
pairwise.euclidean_distances(X, X[:5] + 1), pairwise.cosine_similarity(X), pairwise.rbf_kernel(X)
""")
def test_a_call_stays_on_the_device_and_agrees_with_numpy(line):
    apart(compare, SETUP, line)


@each_line("""
metrics.confusion_matrix(y, guess)
metrics.log_loss(y % 2, p), metrics.roc_auc_score(y % 2, p)
""")
def test_a_metric_for_which_scikit_learn_reads_the_labels_agrees_with_numpy(line):
    apart(compare, SETUP, line, True)


def test_an_estimator_that_needs_linalg_says_so():
    with pytest.raises(AttributeError, match="gpuprim has no linalg"):
        apart(compare, SETUP, "from sklearn.decomposition import PCA; PCA(2, svd_solver='full').fit_transform(X)")
