"""SciPy and scikit-learn, in their array API modes, give NumPy's results on Weft's arrays."""

import numpy as np
import pytest
import sklearn
import weft
from scipy import cluster, fft, integrate, special, stats
from sklearn import decomposition, discriminant_analysis, linear_model, preprocessing

random = np.random.default_rng(0)
A, B = random.uniform(0.1, 2, (2, 40, 5))
LABELS = (A[:, 0] + B[:, 1] > 2).astype(np.int64)

FUNCTIONS = {
    "whiten": lambda a, b: cluster.vq.whiten(a),
    "rfft": lambda a, b: fft.rfft(a),
    "trapezoid": lambda a, b: integrate.trapezoid(a, axis=0),
    "logsumexp": lambda a, b: special.logsumexp(a, axis=1),
    "softmax": lambda a, b: special.softmax(a, axis=0),
    "entropy": lambda a, b: stats.entropy(a, b),
    "gmean": lambda a, b: stats.gmean(a),
    "kurtosis": lambda a, b: stats.kurtosis(a),
    "moment": lambda a, b: stats.moment(a, order=3),
    "pearsonr": lambda a, b: stats.pearsonr(a, b).pvalue,
    "sem": lambda a, b: stats.sem(a),
    "skew": lambda a, b: stats.skew(a),
    "ttest_ind": lambda a, b: stats.ttest_ind(a, b).pvalue,
    "zscore": lambda a, b: stats.zscore(a),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_scipy(name):
    result = FUNCTIONS[name](weft.asarray(A), weft.asarray(B))
    assert isinstance(result, weft.Array)
    np.testing.assert_allclose(np.asarray(result), FUNCTIONS[name](A, B), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (decomposition.PCA(3, svd_solver="full"), "transform"),
        (discriminant_analysis.LinearDiscriminantAnalysis(), "predict_proba"),
        (linear_model.Ridge(solver="svd"), "predict"),
        (preprocessing.StandardScaler(), "transform"),
    ],
)
def test_scikit_learn(estimator, method):
    expected = getattr(sklearn.clone(estimator).fit(A, LABELS), method)(B)
    with sklearn.config_context(array_api_dispatch=True):
        fitted = sklearn.clone(estimator).fit(weft.asarray(A), weft.asarray(LABELS))
        result = getattr(fitted, method)(weft.asarray(B))
    assert isinstance(result, weft.Array)
    np.testing.assert_allclose(np.asarray(result), expected, rtol=1e-8, atol=1e-10)
