"""Dual coordinate ascent, for an L2 penalty on sparse or wide data."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import LAYOUTS, LOSSES, draw_targets, objective

import gdfast

SMOOTH = ["squared", "logistic", "softmax", "squared_hinge", "huber", "poisson"]
KINKED = ["hinge", "absolute", "quantile"]


def documents(name, n=400, d=500, seed=0):
    """Return sparse rows of unit length with some common features, as text has, and targets."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, d)) * (rng.random((n, d)) < 0.03 + 1 / np.arange(1, d + 1))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return sp.csr_array(X), draw_targets(name, X @ rng.standard_normal(d) + 0.5, rng), rng


def rival(name, risk):
    """Return the fit of a method that shares no steps with dual ascent."""
    return gdfast.minimize(risk, method="newton" if name in SMOOTH else "interiorpoint", tol=1e-11)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", SMOOTH + KINKED)
def test_reaches_the_optimum_with_weights_offsets_and_penalties(name, seed):
    X, y, rng = documents(name, n=(60, 400, 400, 2000)[seed], d=300, seed=seed)
    keywords = {"l2": 10 ** rng.uniform(-0.5, 1) / len(y), "fit_intercept": seed != 1}
    if seed >= 2:
        keywords["l2"] *= rng.uniform(0.5, 3, 300)
        keywords["sample_weight"] = rng.integers(0, 4, len(y)) + 1.0 * (np.arange(len(y)) < 3)
        keywords["offset"] = 0.3 * rng.standard_normal((len(y), 3) if name == "softmax" else len(y))
    layout = list(LAYOUTS.values())[seed]
    risk = gdfast.LinearRisk(layout(X.toarray()), y, LOSSES[name][0], **keywords)
    result = gdfast.minimize(risk, method=gdfast.DualAscent())
    value, gradient = objective(name, result.x, X, y, **keywords)
    excess = value / objective(name, rival(name, risk).x, X, y, **keywords)[0] - 1
    assert excess <= result.gap + 1e-11 <= 1e-6 + 1e-11
    assert result.fun == pytest.approx(value, rel=1e-12)
    if name in SMOOTH:
        assert "took over" not in result.message
        assert result.certified == (seed == 1)
        assert_allclose(result.jac, gradient, atol=1e-12)


@pytest.mark.parametrize("name", ["logistic", "hinge", "softmax"])
def test_is_the_default_on_text_with_the_same_bits_for_any_threads_and_indices(name):
    X, y, _ = documents(name, n=900, d=1500)
    wide = sp.csr_array((X.data, X.indices.astype(np.int64), X.indptr.astype(np.int64)), X.shape)
    one, many = (
        gdfast.minimize(gdfast.LinearRisk(data, y, name, l2=1e-3), n_threads=count)
        for data, count in ((X, 1), (wide, 4))
    )
    assert one.method == "dualascent"
    assert_array_equal(one.x, many.x)
    dense = gdfast.minimize(gdfast.LinearRisk(X.toarray(), y, name, l2=1e-3))
    assert_allclose(one.coef, dense.coef, atol=np.sqrt(4e-6 * one.fun / 1e-3))


def test_matches_liblinear_on_the_hinge_loss():
    svm = pytest.importorskip("sklearn.svm")
    X, y, _ = documents("hinge")
    peer = svm.LinearSVC(C=2, loss="hinge", fit_intercept=False, tol=1e-10, max_iter=10**6)
    risk = gdfast.LinearRisk(X, y, "hinge", l2=1 / (4 * len(y)), fit_intercept=False)
    assert_allclose(gdfast.minimize(risk, tol=0).x, peer.fit(X, y).coef_[0], atol=1e-6)


@pytest.mark.parametrize("l2", [1e-2, 1e2, 1e8])
@pytest.mark.parametrize("name", ["squared", "logistic", "poisson", "quantile"])
def test_a_far_intercept_is_not_penalised(name, l2):
    X, y, _ = documents(name)
    risk = gdfast.LinearRisk(X, y, LOSSES[name][0], l2=l2, offset=np.full(len(y), -12.0))
    result = gdfast.minimize(risk, method="dualascent")
    assert result.fun <= rival(name, risk).fun * (1 + 1e-6)


@pytest.mark.parametrize("name", ["logistic", "hinge"])
@pytest.mark.parametrize("stretch", [30, 1e6])
def test_hands_over_when_ill_conditioned(name, stretch):
    X, y, rng = documents(name, d=310)
    X = sp.csr_array(X * stretch ** rng.random(310) * np.sqrt(stretch))
    risk = gdfast.LinearRisk(X, y, name, l2=1e-4)
    seen = []
    result = gdfast.minimize(risk, method="dual_ascent", history=True, callback=seen.append)
    assert "took over" in result.message
    assert result.fun <= rival(name, risk).fun * (1 + 1e-6)
    assert len(result.history) == result.nit + 1 == len(seen) + 1


def test_a_gross_outlier_does_not_loosen_the_test():
    X, y, _ = documents("absolute")
    fits = []
    for outlier in (1e3, 1e12):
        y[5] = outlier
        fits.append(gdfast.minimize(gdfast.LinearRisk(X, y, "absolute", l2=1e-2)).coef)
    assert_allclose(*fits, atol=1e-2)


def test_a_run_cut_short_reports_a_true_gap():
    X, y, _ = documents("logistic")
    risk = gdfast.LinearRisk(X, y, "logistic", l2=1e-3, fit_intercept=False)
    with pytest.warns(gdfast.ConvergenceWarning, match="max_iter"):
        result = gdfast.minimize(risk, max_iter=2, history=True)
    assert 1e-6 < result.fun / rival("logistic", risk).fun - 1 <= result.gap
    assert_allclose(result.history.fun, [risk.value(x) for x in result.history.x])


@pytest.mark.parametrize("name", ["logistic", "hinge", "softmax"])
def test_a_missing_value_is_named(name):
    X, y, _ = documents(name)
    X.data[X.indptr[7]] = np.nan
    with pytest.raises(ValueError, match="row 7"):
        gdfast.minimize(gdfast.LinearRisk(X, y, name, l2=1e-3))


def test_says_what_it_needs():
    X, y, _ = documents("gamma")
    with pytest.raises(ValueError, match="l2 on every feature"):
        gdfast.minimize(gdfast.LinearRisk(X, y), method="dualascent")
    with pytest.raises(ValueError, match="one of the losses"):
        gdfast.minimize(gdfast.LinearRisk(X, y, "gamma", l2=1.0), method="dualascent")
