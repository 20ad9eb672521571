"""Inputs on which other solvers are known to go wrong, and inputs that must be refused."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from forms import spoil
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from gdfast import linear_model as lm


def column(values):
    return np.array(values, float)[:, None]


def test_huber_on_timestamps():
    t = 1.8e12 + 1000 * np.arange(30)
    y = 0.004 * (t - t[0]) + 7 + 0.01 * np.random.default_rng(0).standard_normal(30)
    assert lm.HuberRegressor().fit(column(t), y).coef_[0] == pytest.approx(0.004, rel=1e-3)


def test_huber_when_the_scale_collapses():
    x = np.arange(1.0, 21)
    model = lm.HuberRegressor().fit(column(x), np.append(2 * x[:-1], 500))
    assert_allclose([model.coef_[0], model.intercept_], [2, 0], atol=1e-6)
    assert 0 < model.scale_ < 1e-6
    assert model.outliers_[-1]


@pytest.mark.parametrize(
    "model", [lm.HuberRegressor(), lm.QuantileRegressor(alpha=0), lm.RobustRegressor()], ids=repr
)
def test_the_size_of_an_outlier_does_not_matter(model):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 200)
    y, fits = 2 * x + rng.standard_normal(200), []
    for y[17] in (1e3, 1e12):
        model.fit(column(x), y)
        fits.append([model.coef_[0], model.intercept_])
    assert_allclose(*fits, atol=1e-5)
    assert fits[0][0] == pytest.approx(2, abs=0.1)


def test_poisson_on_a_large_column():
    model = lm.PoissonRegressor(alpha=0).fit(column([0, 5000, 10000, 15000]), [1, 3, 9, 27])
    assert model.coef_[0] == pytest.approx(np.log(3) / 5000, rel=1e-8)


def cancer_objective(model):
    X, y = load_breast_cancer(return_X_y=True)
    w = model.fit(X, y).coef_[0]
    return np.logaddexp(0, (1 - 2 * y) * (X @ w + model.intercept_)).sum() + w @ w / 2


@pytest.mark.parametrize("settings", [{}, {"tol": 0.1}, {"tol": 0}, {"max_iter": 10}], ids=str)
def test_logistic_on_raw_columns(settings):
    assert cancer_objective(lm.LogisticRegression(**settings)) == pytest.approx(53.794611, abs=1e-6)


def test_too_few_iterations_warn():
    model = lm.LogisticRegression(max_iter=1)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert cancer_objective(model) > 54
    assert_array_equal(model.n_iter_, [1])


def test_separation_is_named():
    X, y = column([-3, -1, 1, 3]), [0, 0, 1, 1]
    with pytest.warns(ConvergenceWarning, match="separa"):
        model = lm.LogisticRegression(C=np.inf).fit(X, y)
    assert np.isfinite(model.coef_).all()
    assert_array_equal(model.predict(X), y)


def test_large_weights():
    model = lm.LogisticRegression(C=np.inf, solver="saga")
    model.fit(column([0, 0, 1, 1]), [0, 1, 0, 1], [8000, 2000, 2000, 8000])
    assert_allclose([model.intercept_[0], model.coef_[0, 0]], np.log(4) * np.array([-1, 2]))


def test_ridge_on_many_single_precision_rows():
    X = np.random.default_rng(2).integers(2000, 9000, (8_000_000, 3), np.int16).astype(np.float32)
    model = lm.Ridge().fit(X, X @ np.float32([2, -1, 4]) + np.float32(11))
    assert_allclose([*model.coef_, model.intercept_], [2, -1, 4, 11], atol=1e-4)


def test_fortran_order_is_not_copied():
    rng = np.random.default_rng(3)
    X = rng.random((100, 400_000)).T
    y = X[:, 0] + rng.random(400_000) > 1
    tracemalloc.start()
    model = lm.LogisticRegression().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4
    assert model.score(X, y) == pytest.approx(0.75, abs=0.01)


def test_quantile_on_a_million_rows():
    rng = np.random.default_rng(4)
    X = rng.random((1_000_000, 5))
    y = X.sum(axis=1) + rng.exponential(size=len(X))
    model = lm.QuantileRegressor(quantile=0.8, alpha=0).fit(X, y)
    assert np.mean(y <= model.predict(X)) == pytest.approx(0.8, abs=1e-4)


def test_probabilities_of_very_low_scores():
    X = np.random.default_rng(5).standard_normal((60, 3))
    model = lm.LogisticRegression().fit(X, X.argmax(axis=1))
    expected = model.predict_proba(X)
    model.intercept_ -= 1000
    assert_allclose(model.predict_proba(X), expected)
    assert_array_equal(model.predict_proba(X).argmax(axis=1), model.predict(X))
    model.fit(X, X[:, 0] > 0).intercept_ -= 1000
    assert_array_equal(model.predict_proba(X), [[1, 0]] * 60)
    assert_allclose(model.predict_log_proba(X)[:, 1], model.decision_function(X))


rng = np.random.default_rng(6)
X = rng.integers(0, 9, (50, 3)).astype(float)
Y = (X[:, 0] + rng.integers(0, 9, 50) > 8).astype(int)
NAMES = ["a", "b", "c"]
MODELS = [lm.Ridge(), lm.LogisticRegression(), lm.PoissonRegressor()]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_only_a_frame_gives_names(model):
    assert not hasattr(clone(model).fit(X, Y), "feature_names_in_")
    for frame in (pd.DataFrame(X, columns=NAMES), pl.DataFrame(X, schema=NAMES)):
        assert list(clone(model).fit(frame, Y).feature_names_in_) == NAMES


@pytest.mark.parametrize("labels", [(-1, 1), (1.0, 2.0), (False, True), ("no", "yes")], ids=str)
@pytest.mark.parametrize("wrap", [list, pd.Series, pl.Series, pd.Categorical])
def test_labels(labels, wrap):
    clean = lm.LogisticRegression().fit(X, Y)
    model = lm.LogisticRegression().fit(X, wrap([labels[k] for k in Y]))
    assert_array_equal(model.coef_, clean.coef_)
    assert model.predict(X).tolist() == [labels[k] for k in clean.predict(X)]


@pytest.mark.parametrize(("bad", "cause"), [(X[:, 0], "Reshape"), (X[:0], "0 sample")])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_bad_shapes_are_named(model, bad, cause):
    with pytest.raises(ValueError, match=cause):
        clone(model).fit(bad, Y)
    with pytest.raises(ValueError, match=cause):
        clone(model).fit(X, Y).predict(bad)


@pytest.mark.parametrize(
    ("y", "weight", "cause"),
    [
        (np.ones(50), None, "one class"),
        (Y, Y, "one class"),
        (Y, np.zeros(50), "zero"),
        (Y, -np.ones(50), "negative"),
        (Y + 0.5, None, "Unknown label type"),
        (spoil(Y, 7, None), None, "missing"),
        (Y[:9], None, "inconsistent numbers of samples"),
    ],
)
def test_bad_labels_and_weights_are_named(y, weight, cause):
    with pytest.raises(ValueError, match=cause):
        lm.LogisticRegression().fit(X, y, weight)


@pytest.mark.parametrize("model", [lm.Lasso(), lm.Ridge(), lm.RidgeCV()], ids=repr)
def test_an_overflow_gives_no_model(model):
    with pytest.raises(ValueError, match="overflow"):
        model.fit(X * 2e307, Y)


@pytest.mark.parametrize(
    "model",
    [
        lm.Ridge(alpha=[1, -1]),
        lm.Lasso(alpha="1"),
        lm.ElasticNet(l1_ratio=2),
        lm.LogisticRegression(C=0),
        lm.LogisticRegression(solver="fast"),
        lm.LinearSVC(class_weight="even"),
        lm.HuberRegressor(epsilon=0.5),
        lm.QuantileRegressor(quantile=1),
        lm.TweedieRegressor(power=0.5),
        lm.RobustRegressor(scale=0),
    ],
    ids=repr,
)
def test_bad_parameters_are_named(model):
    name = repr(model).split("(")[1].split("=")[0]
    with pytest.raises(ValueError, match=rf"\b{name} must"):
        model.fit(X, Y)
