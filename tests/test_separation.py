"""Risks with no finite minimum, and some that only look so."""

import numpy as np
import pytest
import scipy.optimize
from reference import objective

import gdfast


def assert_unbounded(risk):
    with pytest.warns(gdfast.ConvergenceWarning, match="separation"):
        result = gdfast.minimize(risk)
    assert result.status == "unbounded"
    assert np.isfinite(result.x).all()
    return result


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_four_separated_points(loss, unit):
    x, y = unit * np.array([-3.0, -1, 1, 3]), [0, 0, 1, 1]
    assert assert_unbounded(gdfast.LinearRisk(x, y, loss)).predict(x).tolist() == y


@pytest.mark.parametrize("shape", [(200, 3), (40_000, 5), (20, 50), (60, 900)])
def test_complete_separation(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    y = X[:, 0] + X[:, 1] > 0
    assert np.array_equal(assert_unbounded(gdfast.LinearRisk(X, y, "logistic")).predict(X), y)


@pytest.mark.parametrize("n", [100, 60_000])
@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("loss", ["logistic", "poisson", "softmax"])
def test_a_rare_group_with_one_outcome(loss, mixed, n):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((n, 3))
    y = rng.integers(0, 2 if loss == "logistic" else 3, n)
    group = np.arange(n) % (n // 3) == 7
    X[:, 2], y[group] = group + mixed * X[:, 0], 0
    assert_unbounded(gdfast.LinearRisk(X, y, loss))
    assert gdfast.minimize(gdfast.LinearRisk(X, y, loss, l2=1e-9)).success


def test_counts_that_are_all_zero():
    assert_unbounded(gdfast.LinearRisk(np.arange(5.0), np.zeros(5), "poisson", l2=1.0))


def test_a_perfect_poisson_fit_is_not_separation():
    result = gdfast.minimize(gdfast.LinearRisk([0, 5000, 10000, 15000], [1, 3, 9, 27], "poisson"))
    assert result.coef[0] == pytest.approx(np.log(3) / 5000, rel=1e-12)


@pytest.mark.parametrize("far", [1e4, 1e8, 1e11])
@pytest.mark.parametrize("n", [500, 100_000])
@pytest.mark.parametrize("loss", ["logistic", "squared_hinge"])
def test_one_far_row_does_not_hide_the_others(loss, n, far):
    rng = np.random.default_rng(2)
    x = rng.standard_normal((n, 1))
    y = np.where(x[:, 0] + rng.logistic(size=n) > 0, 1.0, -1.0)
    weights = np.append(0, np.ones(n - 1))
    rest = scipy.optimize.minimize(
        lambda theta: objective(loss, theta, x, y, sample_weight=weights),
        [0, 0],
        jac=True,
        tol=1e-10,
    )
    x[0], y[0] = far, 1
    result = gdfast.minimize(gdfast.LinearRisk(x, y, loss))
    assert result.fun == pytest.approx(rest.fun * (n - 1) / n, rel=1e-6)


def test_wide_data_of_low_rank_is_not_separable():
    rng = np.random.default_rng(0)
    X, y = rng.random((20, 3)), rng.poisson(2, 20)
    narrow, wide = (
        gdfast.minimize(gdfast.LinearRisk(A, y, "poisson")) for A in (X, np.tile(X, 10))
    )
    assert wide.fun == pytest.approx(narrow.fun, rel=1e-9)
