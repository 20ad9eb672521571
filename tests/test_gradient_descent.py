"""Gradient descent with a given step: worked values, and each assumption broken in turn."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gdfast
from gdfast import GD, ConstantRisk, ConvergenceError, LinearRisk, gradient_descent, minimize

FOUR = ConstantRisk([-4, -2, 2, 4])


def failure(*arguments, **options):
    with pytest.warns(gdfast.ConvergenceWarning):
        result = minimize(*arguments, **options)
    assert not result.success
    return result


def small_table(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((40, 3)) + 0.5
    return X, X @ [1, -2, 0] + 3 + rng.standard_normal(40)


def test_worked_values_of_constant_risks():
    assert FOUR.value_and_gradient(4) == (26, 8)
    absolute = ConstantRisk([-4, -2, 2, 4], loss="absolute")
    assert [absolute.value(h) for h in (-2, -0.5, 0, 2)] == [3] * 4
    welsch = ConstantRisk([0], loss=gdfast.Welsch(1))
    assert welsch.value_and_gradient(1) == pytest.approx((1 - 1 / math.e, 2 / math.e))
    assert welsch.value(50) == welsch.value(500)


def test_a_quarter_step_halves_the_distance_to_the_mean():
    result = minimize(FOUR, 4, method=GD(0.25), history=True)
    assert_array_equal(result.history.x[:4], [4, 2, 1, 0.5])
    assert_array_equal(result.history.fun[:4], [26, 14, 11, 10.25])
    assert (result.method, len(result.history)) == ("gd", result.nit + 1)
    assert abs(result.x) < 1e-10


def test_welsch_ignores_the_outlier_unless_sigma_is_huge():
    y = [1, 2, 3, 1000]
    narrow = ConstantRisk(y, loss=gdfast.Welsch(5))
    assert minimize(narrow, 0, method=GD(5)).x == pytest.approx(2, abs=1e-9)
    assert gradient_descent(narrow.gradient, 0, 5) == pytest.approx(2, abs=1e-9)
    wide = ConstantRisk(y, loss=gdfast.Welsch(1e7))
    assert minimize(wide, 0, method=GD()).x == pytest.approx(251.5, rel=1e-6)


@pytest.mark.parametrize("step", [0.1, gdfast.RobbinsMonro(0.5, 3), lambda t: 0.1 / math.sqrt(t)])
@pytest.mark.parametrize("l1", [0, 0.3])
def test_the_iterates_are_those_of_the_recurrence(step, l1):
    X, y = small_table()
    Z, theta, expected = np.column_stack([X, np.ones(40)]), np.zeros(4), []
    for t in range(1, 11):
        eta = step(t) if callable(step) else step
        theta = theta - eta * (2 / 40 * Z.T @ (Z @ theta - y) + 0.2 * theta * [1, 1, 1, 0])
        theta[:3] -= np.clip(theta[:3], -eta * l1, eta * l1)
        expected.append(theta)
    result = failure(LinearRisk(X, y, l2=0.1, l1=l1), method=GD(step), max_iter=10, history=True)
    assert_allclose(result.history.x[1:], expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("step", [0.1, None])
def test_ridge_approaches_its_closed_form(step):
    X, y = small_table()
    Xc, yc = X - X.mean(0), y - y.mean()
    expected = np.linalg.solve(Xc.T @ Xc + 40 * 0.1 * np.eye(3), Xc.T @ yc)
    assert_allclose(minimize(LinearRisk(X, y, l2=0.1), method=GD(step)).coef, expected, atol=1e-7)


@pytest.mark.parametrize(("stop", "nit"), [("step", 22), ("value", 13)])
def test_the_stop_rules_are_absolute(stop, nit):
    # h = 4 / 2^t, so a step is 4 / 2^t and the value falls by 48 / 4^t.
    for fun, jac in ((FOUR, None), (lambda h: 10 + h * h, lambda h: 2 * h)):
        result = minimize(fun, 4, method=GD(0.25, stop=stop), jac=jac, tol=1e-6)
        assert (result.nit, result.x) == (nit, 4 / 2**nit)


def test_a_step_that_is_too_large_diverges_and_the_safe_one_is_quoted():
    result = failure(FOUR, 4, method=GD(1.5))
    assert result.status == "diverged"
    assert result.nit < 30
    assert "2/L = 1," in result.message
    function = failure(lambda h: h * h, 4, method=GD(1.5), jac=lambda h: 2 * h)
    assert function.status == "diverged"
    assert "about 1 " in function.message


@pytest.mark.parametrize("step", [1.001, 1e5, 1e200, gdfast.RobbinsMonro(1e6)])
def test_slow_and_violent_divergence(step):
    result = failure(FOUR, 4, method=GD(step), max_iter=500)
    assert result.status == "diverged"
    assert math.isfinite(result.fun)


def test_explosive_divergence_is_caught_before_the_function_overflows():
    assert failure(lambda x: x**4, 10, method=GD(1), jac=lambda x: 4 * x**3).status == "diverged"


def test_a_decaying_step_may_overshoot_and_come_back():
    assert abs(minimize(FOUR, 4, method=GD(gdfast.RobbinsMonro(20, kappa=1))).x) < 1e-2


@pytest.mark.parametrize("stop", [None, "step", "value"])
def test_a_step_that_flips_the_iterate_oscillates(stop):
    result = failure(FOUR, 4, method=GD(1, stop=stop))
    assert result.status == "diverged"
    assert "oscillates" in result.message
    assert result.nit < 10


def test_a_function_with_no_minimum():
    assert failure(lambda x: x, 0, method=GD(0.1), jac=lambda x: 1).status == "unbounded"
    with pytest.raises(ConvergenceError, match="max_iter") as caught:
        gradient_descent(lambda h: 1.0, 0, 0.5, max_iter=100)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.x, error.status, error.nit) == (-50, "max_iter", 100)


@pytest.mark.parametrize("method", [GD(0.1), GD(0.1, stop="step"), GD()], ids=str)
@pytest.mark.parametrize("h", [100, 1e6])
def test_a_gradient_that_underflows_is_a_plateau(method, h):
    risk = ConstantRisk([-0.3, 0.1, 0.4], loss=gdfast.Welsch(1))
    assert failure(risk, h, method=method).status == "plateau"


@pytest.mark.parametrize("step", [0.1, None])
def test_a_gradient_too_small_to_change_the_risk_is_a_plateau(step):
    result = failure(ConstantRisk([-0.3, 0.1, 0.4], loss=gdfast.Welsch(1)), 20, method=GD(step))
    assert (result.status, result.x) == ("plateau", 20)


def test_a_fixed_step_cannot_settle_on_a_kink():
    result = failure(ConstantRisk([1, 2, 10], loss="absolute"), 0, method=GD(0.7))
    assert "decaying step" in result.message
    assert "default method" in result.message


@pytest.mark.parametrize(("stop", "status"), [(None, "max_iter"), ("value", "stalled")])
def test_a_run_that_is_too_short(stop, status):
    assert failure(FOUR, 4, method=GD(1e-9, stop=stop), max_iter=100).status == status


def test_gradient_descent_returns_the_point_before_the_small_step():
    assert gradient_descent(lambda h: 2 * h, 4, 0.25, tol=0.3) == 0.5
    assert type(gradient_descent(FOUR.gradient, 4, 0.25)) is float
    assert_allclose(gradient_descent(lambda h: 2 * (h - [1, 2]), [0, 0], 0.1), [1, 2])


@pytest.mark.parametrize("alpha", [0.1, 0.7, 0.95])
def test_gradient_descent_ends_where_doubles_are_coarser_than_tol(alpha):
    y = 1e9 + np.array([0.1, 0.25, 0.7])
    found = gradient_descent(lambda h: 2 * np.mean(h - y), 0, alpha)
    assert found == pytest.approx(y.mean(), abs=3e-6)


@pytest.mark.parametrize(
    ("derivative", "alpha", "status", "words"),
    [
        (lambda h: 2 * h, 1.5, "diverged", "too large"),
        (lambda h: 2 * h, 1, "diverged", "oscillates"),
        (lambda h: 2 * h if h > 1 else math.nan, 0.25, "non_finite", "not finite"),
    ],
)
def test_gradient_descent_raises_with_the_last_iterate(derivative, alpha, status, words):
    with pytest.raises(ConvergenceError, match=words) as caught:
        gradient_descent(derivative, 4, alpha)
    assert caught.value.status == status
    assert math.isfinite(caught.value.x)
    assert caught.value.nit < 40


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: GD(0), "step must be positive"),
        (lambda: GD(math.nan), "step must be positive"),
        (lambda: GD(0.1, stop="gradient"), "stop must be"),
        (lambda: gdfast.LBFGS(memory=0), "memory"),
        (lambda: gradient_descent(abs, 1, -1), "alpha must be positive"),
        (lambda: gradient_descent(abs, math.inf, 1), "h contains infinity"),
        (lambda: gradient_descent(abs, 1, 1, tol=-1), "tol"),
        (lambda: gradient_descent(3, 1, 1), "derivative"),
    ],
)
def test_bad_arguments_are_named(call, words):
    with pytest.raises((ValueError, TypeError), match=words):
        call()
