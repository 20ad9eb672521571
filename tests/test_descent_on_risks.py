"""GD with a line search, and L-BFGS within bounds, reach the optimum of a risk on raw data."""

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_diabetes

import gdfast
from gdfast import GD, ConstantRisk, LinearRisk, minimize

HUBER, TUKEY = gdfast.Huber(1.0), gdfast.Tukey(5.0)


def raw_table(loss, seed=0, n=3000):
    """Correlated columns, with scales from 1e-4 to 1e4 and means far from zero."""
    rng = np.random.default_rng(seed)
    Z = rng.standard_normal((n, 8)) + rng.standard_normal((n, 1))
    score = Z @ rng.standard_normal(8) / 4
    y = {
        "logistic": score + rng.logistic(size=n) > 0,
        "squared_hinge": score + rng.logistic(size=n) > 0,
        "softmax": np.digitize(score + rng.logistic(size=n), [-1, 1]),
        "poisson": rng.poisson(np.exp(score / 2)),
        "gamma": rng.gamma(2, np.exp(score / 2)),
    }.get(loss, 100 + score + rng.standard_t(3, n))
    return (Z + rng.uniform(-50, 50, 8)) * np.logspace(-4, 4, 8), y


def test_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    result = minimize(LinearRisk(X, y, loss="logistic", l2=0.5 / len(y)), method=GD())
    assert result.fun * len(y) == pytest.approx(53.794611, rel=1e-6)
    assert result.nit < 100


@pytest.mark.parametrize(
    "loss",
    ["squared", "logistic", "softmax", "poisson", "gamma", "squared_hinge", HUBER, TUKEY],
)
@pytest.mark.parametrize("layout", [np.asarray, scipy.sparse.csc_array])
def test_each_smooth_loss_on_raw_columns(loss, layout):
    X, y = raw_table(loss)
    x0 = np.append(np.zeros(8), 100) if loss is TUKEY else None
    result = minimize(LinearRisk(layout(X), y, loss=loss), x0, method=GD(), history=True)
    standardised = LinearRisk((X - X.mean(0)) / X.std(0), y, loss=loss)
    assert result.fun == pytest.approx(minimize(standardised, x0, tol=1e-10).fun, rel=1e-6)
    assert result.nit < 60
    assert np.all(np.diff(result.history.fun) <= 1e-14 * result.fun)


@pytest.mark.parametrize("method", ["gd", "lbfgs"])
def test_bounded_least_squares(method):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    result = minimize(LinearRisk(X, y), method=method, bounds=(0, 5))
    expected = scipy.optimize.lsq_linear(X - X.mean(0), y - y.mean(), (0, 5), method="bvls")
    assert result.fun == pytest.approx(2 * expected.cost / len(y), rel=1e-6)
    assert np.all((result.coef >= 0) & (result.coef <= 5))


def test_the_lasso_meets_its_optimality_conditions():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    result = minimize(LinearRisk(X, y, l1=20.0), method=GD(), tol=1e-12)
    slopes = 2 / len(y) * X.T @ (y - result.predict(X))
    active = result.coef != 0
    assert 0 < active.sum() < 10
    assert_allclose(slopes[active], 20 * np.sign(result.coef[active]), rtol=1e-3)
    assert np.all(np.abs(slopes[~active]) <= 20)


def test_the_median():
    risk = ConstantRisk([1, 2, 10], loss="absolute")
    assert minimize(risk, 0, method=GD()).x == pytest.approx(2, abs=1e-5)


def test_separation_is_unbounded():
    with pytest.warns(gdfast.ConvergenceWarning, match="separat"):
        minimize(LinearRisk([-3, -1, 1, 3], [0, 0, 1, 1], loss="logistic"), method=GD())


@pytest.mark.parametrize("method", ["gd", "lbfgs"])
@pytest.mark.parametrize(("mean", "noise"), [(0, 1e-9), (1e9, 1), (1e12, 1)])
def test_a_minimum_is_recognised_when_the_loss_is_narrow_beside_the_targets(method, mean, noise):
    x = np.arange(1.0, 41)
    y = mean + 2 * x + noise * np.random.default_rng(0).standard_normal(40)
    risk = LinearRisk(x, y, loss=gdfast.Tukey(5 * noise))
    assert minimize(risk, [2, mean], method=method).coef == pytest.approx(2, abs=0.1 * noise)
