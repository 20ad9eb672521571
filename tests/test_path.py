"""Regularisation paths and their cross-validation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import LAYOUTS, LOSSES, draw_targets, objective

import gdfast


def draw(name, n=120, d=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < 0.6) + (np.arange(d) == 1)
    return X, draw_targets(name, X[:, 0] - X[:, 1] + 0.5 * X[:, 2], rng), rng


def parameters(path, i):
    return np.column_stack([np.atleast_2d(path.coefs[i]), np.atleast_1d(path.intercepts[i])])


@pytest.mark.parametrize("shape", [(200, 30), (60, 400)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_lasso_path_matches_scikit_learn(shape, layout):
    linear_model = pytest.importorskip("sklearn.linear_model")
    X, y, _ = draw("squared", *shape)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, fit_intercept=False)
    path = gdfast.path(risk, l1="auto", n_penalties=20, min_ratio=0.05, tol=1e-12)
    alphas, coefs, _ = linear_model.lasso_path(X, y, alphas=20, eps=0.05, tol=1e-13, max_iter=10**5)
    assert_allclose(path.penalties, 2 * alphas, rtol=1e-9)
    assert_allclose(path.coefs, coefs.T, atol=1e-6)
    assert_array_equal(path.coefs[1:] == 0, coefs.T[1:] == 0)
    assert path.cv_loss is None
    assert path.best is None


@pytest.mark.parametrize("penalty", ["l1", "l2"])
@pytest.mark.parametrize("name", ["squared", "logistic", "poisson", "softmax", "huber", "quantile"])
def test_each_point_is_as_good_as_a_single_fit(name, penalty):
    X, y, rng = draw(name)
    keywords = {"sample_weight": rng.random(len(y)), "l2" if penalty == "l1" else "l1": 1e-3}
    risk = gdfast.LinearRisk(X, y, LOSSES[name][0], **keywords)
    path = gdfast.path(risk, **{penalty: [0.01, 0.3, 0.0, 0.05]})
    assert_array_equal(path.penalties, [0.01, 0.3, 0.0, 0.05])
    for i, strength in enumerate(path.penalties):
        both = keywords | {penalty: strength}
        single = gdfast.minimize(gdfast.LinearRisk(X, y, LOSSES[name][0], **both), tol=1e-10)
        assert objective(name, parameters(path, i), X, y, **both)[0] <= single.fun * (1 + 1e-6)


@pytest.mark.parametrize("name", ["squared", "logistic", "softmax", "gamma", "quantile"])
@pytest.mark.parametrize("standardize", [False, True])
def test_auto_grid_starts_where_the_first_coefficient_enters(name, standardize):
    X, y, _ = draw(name, n=121)
    risk = gdfast.LinearRisk(X * np.arange(1, 9) + 100, y, LOSSES[name][0], standardize=standardize)
    path = gdfast.path(risk, l1="auto", n_penalties=2, min_ratio=0.98, tol=1e-12)
    assert_allclose(path.coefs[0], 0, atol=1e-9 if name == "quantile" else 0)
    assert np.abs(path.coefs[1]).max() > 1e-6


def test_auto_l2_grid_spans_no_fit_to_least_squares():
    X, y, _ = draw("squared")
    path = gdfast.path(gdfast.LinearRisk(X, y), l2="auto")
    plain = np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]), y)[0]
    assert objective("squared", parameters(path, 0), X, y)[0] > 0.97 * y.var()
    assert_allclose(parameters(path, -1)[0], plain, atol=1e-3)


def test_per_feature_penalties_are_factors_and_bounds_hold():
    X, y, _ = draw("squared")
    factors = np.array([0, 1, 1, 2, 1, 1, 1, 1.0])
    path = gdfast.path(gdfast.LinearRisk(X, y, l1=factors), l1="auto", bounds=(0, None))
    assert np.flatnonzero(path.coefs[0]).tolist() == [0]
    assert np.count_nonzero(path.coefs[1]) == 2
    risk = gdfast.LinearRisk(X, y, l1=factors * path.penalties[40])
    assert_allclose(path.coefs[40], gdfast.minimize(risk, bounds=(0, None)).coef, atol=1e-9)


@pytest.mark.parametrize("name", ["squared", "poisson", "softmax"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_cv_loss_is_that_of_separate_fits_with_weights_and_offsets(name, layout):
    X, y, rng = draw(name)
    weight = rng.integers(0, 3, len(y)).astype(float)
    offset = 0.3 * rng.standard_normal((len(y), 3) if name == "softmax" else len(y))
    place = np.arange(len(y)) % 7 % 3
    folds = [(np.flatnonzero(place != k), np.flatnonzero(place == k)) for k in range(3)]
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, name, sample_weight=weight, offset=offset)
    path = gdfast.path(risk, l1=[0.02, 0.5, 0.1], cv=folds)
    expected = np.zeros(3)
    for train, test in folds:
        for i, l1 in enumerate(path.penalties):
            seen, held = ({"sample_weight": weight[r], "offset": offset[r]} for r in (train, test))
            fit = gdfast.minimize(gdfast.LinearRisk(X[train], y[train], name, l1=l1, **seen))
            expected[i] += weight[test].sum() * objective(name, fit.x, X[test], y[test], **held)[0]
    assert_allclose(path.cv_loss, expected / weight.sum(), rtol=1e-6)
    assert path.best == path.penalties[path.best_index] == path.penalties[expected.argmin()]


def test_numbered_folds_suit_sorted_labels_and_ignore_rows_without_weight():
    X, y, _ = draw("logistic")
    X, y = X[np.argsort(y)], np.sort(y)
    path = gdfast.path(gdfast.LinearRisk(X, y, "logistic"), l1="auto", n_penalties=10, cv=2)
    assert 0 < path.best_index < 9
    weight = np.r_[np.zeros(9), np.ones(len(y))]
    padded = gdfast.LinearRisk(np.r_[X[:9], X], np.r_[-y[:9], y], "logistic", sample_weight=weight)
    assert_allclose(gdfast.path(padded, l1=path.penalties, cv=2).cv_loss, path.cv_loss, rtol=1e-6)


def test_chunks_give_the_same_path():
    X, y, _ = draw("logistic")
    chunks = gdfast.LinearRisk.from_chunks([(X[:50], y[:50]), (X[50:], y[50:])], "logistic")
    whole = gdfast.path(gdfast.LinearRisk(X, y, "logistic"), l1="auto", n_penalties=5)
    assert_allclose(gdfast.path(chunks, l1="auto", n_penalties=5).coefs, whole.coefs, atol=1e-4)
    with pytest.raises(ValueError, match="rows in memory"):
        gdfast.path(chunks, l1="auto", cv=3)


def test_a_failed_fit_warns():
    X, y, _ = draw("logistic")
    with pytest.warns(gdfast.ConvergenceWarning, match="1 of 1 penalties"):
        path = gdfast.path(gdfast.LinearRisk(X, y, "logistic"), l1=[1e-3], max_iter=1)
    assert not path.converged.any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either l1 or l2"),
        ({"l1": "auto", "l2": "auto"}, "either l1 or l2"),
        ({"l1": "all"}, "non-negative numbers"),
        ({"l1": []}, "non-negative numbers"),
        ({"l2": [1, -1]}, "non-negative numbers"),
        ({"l1": "auto", "cv": 1}, "at least 2"),
        ({"l1": "auto", "cv": 500}, "as many rows"),
        ({"l1": "auto", "cv": [([0, 1], np.array([], int))]}, "no test rows"),
        ({"l1": "auto", "min_ratio": 2}, "min_ratio"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gdfast.path(gdfast.LinearRisk(*draw("squared")[:2]), **arguments)
