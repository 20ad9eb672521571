"""Newton's method on robust losses, and under limits."""

import numpy as np
import pytest
import scipy.optimize
from hard_problems import hard_problem

import gdfast


def joint_huber(theta, X, y):
    z = abs(y - X @ theta[:-2] - theta[-2]) / theta[-1]
    return theta[-1] * (1 + np.mean(np.where(z < 1.35, z**2, 2.7 * z - 1.35**2)))


@pytest.mark.parametrize("n", [30, 20_000])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_fitted_scale(n, unit):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 2))
    y = X @ [1, -2] + 100 + rng.standard_t(2, n)
    best = scipy.optimize.minimize(joint_huber, [1, -2, 100, 1], (X, y), tol=1e-9)
    result = gdfast.minimize(gdfast.LinearRisk(X, unit * y, gdfast.JointHuber()))
    assert joint_huber(result.x / unit, X, y) <= best.fun * (1 + 1e-6)
    assert result.scale == pytest.approx(unit * best.x[-1], rel=1e-2)


@pytest.mark.parametrize("n", [20, 30_000])
def test_a_scale_that_collapses(n):
    x = np.arange(1.0, n + 1)
    y = np.where(x % 20 == 0, 25 * x, 2 * x)
    result = gdfast.minimize(gdfast.LinearRisk(x, y, gdfast.JointHuber()))
    np.testing.assert_allclose(result.predict(x), 2 * x, atol=1e-5 * n)
    assert 0 < result.scale < 1e-5 * n


@pytest.mark.parametrize("n", [50, 50_000])
@pytest.mark.parametrize("loss", [gdfast.Huber(0.5), gdfast.JointHuber()])
def test_a_gross_outlier_does_not_loosen_tol(loss, n):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(n)
    y = 2 * x + rng.standard_normal(n)
    near, far = (
        gdfast.minimize(gdfast.LinearRisk(x, np.append(y[:-1], top), loss)) for top in (1e3, 1e12)
    )
    np.testing.assert_allclose(far.x, near.x, atol=3e-3)


@pytest.mark.parametrize("delta", [1e-6, 1e-3, 1e3])
def test_huber_at_any_threshold(delta):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 5))
    y = X.sum(axis=1) + rng.standard_normal(400)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, gdfast.Huber(delta)))
    pull = np.clip(y - result.predict(X), -delta, delta)
    assert abs(pull @ np.column_stack([X, np.ones(400)])).max() <= 1e-3 * abs(pull).max()


@pytest.mark.parametrize("name", ["logistic", "poisson", "gamma", "softmax", "huber"])
@pytest.mark.parametrize("distance", [10, 100])
def test_a_far_start(name, distance):
    problem = hard_problem(name, "plain", 300, 6, seed=1)
    risk = gdfast.LinearRisk(
        problem.X, problem.y, gdfast.Huber(0.7) if name == "huber" else name, **problem.options
    )
    x0 = distance * np.cos(np.arange(risk.n_parameters)) / 2
    assert problem.error(gdfast.minimize(risk, x0).x) <= 1e-6


@pytest.mark.parametrize("n", [300, 30_000])
def test_limits_and_history(n):
    problem = hard_problem("logistic", "scales", n, 6, seed=0)
    risk = gdfast.LinearRisk(problem.X, problem.y, "logistic")
    for max_iter in (0, 1, 2):
        with pytest.warns(gdfast.ConvergenceWarning, match="max_iter"):
            result = gdfast.minimize(risk, max_iter=max_iter, history=True)
        assert (result.status, result.nit, result.method) == ("max_iter", max_iter, "newton")
        assert not result.history.x[0].any()
        np.testing.assert_allclose(result.history.fun, [risk.value(x) for x in result.history.x])
        assert len(result.history) == max_iter + 1
        assert np.all(np.diff(result.history.fun) < 0)
        np.testing.assert_allclose(result.jac, risk.gradient(result.x), rtol=1e-6, atol=1e-12)
    with pytest.warns(gdfast.ConvergenceWarning, match="max_time"):
        gdfast.minimize(risk, max_time=0)


@pytest.mark.parametrize("power", [0, 1, 1.5, 2, 3])
def test_identity_link(power):
    rng = np.random.default_rng(0)
    x = rng.random(500)
    y = rng.gamma(5, (1 + 4 * x) / 5)
    mean = gdfast.minimize(gdfast.LinearRisk(x, y, gdfast.Tweedie(power, "identity"))).predict(x)
    np.testing.assert_allclose((y - mean) / mean**power @ np.column_stack([x, x**0]), 0, atol=1e-3)


def test_a_method_that_cannot_serve_names_one_that_can():
    with pytest.raises(ValueError, match=r"Newton takes neither l1.*CoordinateDescent"):
        gdfast.minimize(gdfast.LinearRisk(np.eye(3), [1, 2, 3], l1=0.1), method="newton")


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-170, 1), (1e170, 1), (1, 1e-170), (1, 1e170)])
def test_units_beyond_double_precision_are_no_success(x_unit, y_unit):
    x, noise = np.random.default_rng(0).standard_normal((2, 50))
    with pytest.warns(gdfast.ConvergenceWarning):
        gdfast.minimize(gdfast.LinearRisk(x_unit * x, y_unit * (x + noise)))
    inside = gdfast.minimize(gdfast.LinearRisk(x_unit**0.8 * x, y_unit**0.8 * (x + noise)))
    assert inside.coef[0] * (x_unit / y_unit) ** 0.8 == pytest.approx(
        np.polyfit(x, x + noise, 1)[0]
    )
