"""minimize on a user's function: accuracy, the forms of input, and hard inputs."""

import math
import traceback

import nist_nonlinear
import numpy as np
import pytest
import scipy.optimize
from functions import paired_rosenbrock, quadratic, rosenbrock, rosenbrock_start, with_spectrum
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der

import gdfast
from gdfast import ConvergenceWarning, minimize

METHODS = ["lbfgs", "gd"]
START = [-1.2, 1.0]
may_fail = pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")


@pytest.mark.parametrize(
    ("function", "size"),
    [(rosenbrock, 2), (rosenbrock, 100), (paired_rosenbrock, 100), (paired_rosenbrock, 10_000)],
)
def test_rosenbrock_takes_about_as_many_evaluations_as_scipy(function, size):
    result = minimize(function, rosenbrock_start(size), jac=True)
    peer = scipy.optimize.minimize(function, rosenbrock_start(size), jac=True, method="L-BFGS-B")
    assert (result.method, result.status, result.gap) == ("lbfgs", "converged", None)
    assert_allclose(result.x, 1, atol=1e-5)
    assert result.nfev < 1.3 * peer.nfev


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("jac", [rosen_der, None, "2-point"])
def test_forms_of_the_gradient(method, jac):
    calls = []
    result = minimize(lambda x: calls.append(0) or rosen(x), START, method=method, jac=jac)
    assert_allclose(result.x, 1, atol=1e-5)
    assert result.nfev == len(calls)
    assert result.fun == rosen(result.x)
    assert_allclose(result.jac, rosen_der(result.x), atol=1e-7)


def test_args_reach_both_functions():
    def f(x, centre, factor=1):
        return factor * np.sum((x - centre) ** 2)

    def jac(x, centre, factor=1):
        return 2 * factor * (x - centre)

    assert_allclose(minimize(f, [0, 0], ([1, 2], 5), jac=jac).x, [1, 2])
    assert_allclose(minimize(f, [0, 0], np.array([3, 4]), jac=jac).x, [3, 4])


@pytest.mark.parametrize("x0", [0, 0.0, np.float32(1), [0], np.zeros(2, int), np.ones((2, 3))])
@pytest.mark.parametrize("jac", [None, lambda x: 2 * (x - 3)])
def test_x_keeps_the_shape_of_the_start(x0, jac):
    result = minimize(lambda x: np.sum((x - 3) ** 2), x0, jac=jac)
    assert np.shape(result.x) == np.shape(result.jac) == np.shape(x0)
    assert_allclose(result.x, 3, atol=1e-7)


@pytest.mark.parametrize(
    "f", [lambda x: (x[0] - 3) ** 2, lambda x: math.cosh(x - 3), lambda x: np.var([x, 3])]
)
def test_a_scalar_start_serves_functions_of_a_number_and_of_an_array(f):
    assert minimize(f, 0).x == pytest.approx(3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40, 2.0**-300, 2.0**300])
@pytest.mark.parametrize("with_jac", [True, False])
def test_the_scale_of_the_value_changes_nothing(method, factor, with_jac):
    def run(c):
        jac = (lambda x: c * rosen_der(x)) if with_jac else None
        return minimize(lambda x: c * rosen(x), START, method=method, jac=jac)

    assert_allclose(run(factor).x, 1, atol=1e-5)
    assert run(factor).nit == run(1).nit


@pytest.mark.parametrize("jac", [rosen_der, None])
def test_a_large_constant_does_not_end_the_run_early(jac):
    assert_allclose(minimize(lambda x: 1e6 + rosen(x), START, jac=jac).x, 1, atol=1e-4)


@pytest.mark.parametrize("scales", [(1e-6, 1e6), (1e-8, 1e-8), (1e9, 1e9), (1e4, 1)])
@pytest.mark.parametrize("with_jac", [True, False])
def test_the_units_of_the_variables_do_not_matter(scales, with_jac):
    scales = np.array(scales)
    jac = (lambda x: rosen_der(x / scales) / scales) if with_jac else None
    result = minimize(lambda x: rosen(x / scales), START * scales, jac=jac)
    assert_allclose(result.x / scales, 1, atol=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_many_variables_whose_scales_span_twelve_decades(seed):
    rng = np.random.default_rng(seed)
    scales = 10 ** rng.uniform(-6, 6, 20)
    hessian = with_spectrum(np.logspace(0, 2, 20), rng) / np.outer(scales, scales)
    x0 = (np.zeros(20), np.ones(20), 3 * scales)[seed // 2]
    result = minimize(quadratic(hessian, scales, seed % 2), x0, jac=True)
    assert_allclose(result.x, scales, rtol=1e-3)


@pytest.mark.parametrize("decades", [16, 24])
@pytest.mark.parametrize("seed", range(6))
def test_no_variable_among_many_is_left_behind(seed, decades):
    rng = np.random.default_rng(seed)
    size = (40, 100, 200)[seed % 3]
    scales, best = 10 ** rng.uniform(-decades / 2, decades / 2, size), rng.uniform(0.5, 2, size)

    def log_cosh(x):
        miss = x / scales - best
        return np.logaddexp(miss, -miss).sum(), np.tanh(miss) / scales

    result = minimize(log_cosh, scales * rng.standard_normal(size) * (seed % 2), jac=True)
    assert_allclose(result.x / scales, best, atol=1e-3)


@pytest.mark.parametrize("x0", [1e-12, 1e-200, 1e6, 1e12])
@pytest.mark.parametrize("with_jac", [True, False])
def test_a_start_of_the_wrong_size(x0, with_jac):
    f = quadratic(np.array([[2.0, 1], [1, 3]]), np.array([1.0, 0]), 5)
    result = minimize(f if with_jac else lambda x: f(x)[0], [x0, x0], jac=with_jac)
    assert_allclose(result.x, [1, 0], atol=1e-5)


@may_fail
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(12))
def test_success_means_that_the_minimiser_was_reached(method, seed):
    rng = np.random.default_rng(seed)
    size = (2, 8, 40)[seed % 3]
    centre = rng.standard_normal(size)
    f = quadratic(with_spectrum(np.logspace(0, seed / 2, size), rng), centre, seed % 2)
    for max_iter in (5, 20, 80, 20_000):
        result = minimize(f, np.zeros(size), method=method, jac=True, max_iter=max_iter)
        assert not result.success or np.abs(result.x - centre).max() < 1e-4
    assert result.success or (method == "gd" and seed > 8)


@pytest.mark.parametrize("tol", [1e-12, 0])
@pytest.mark.parametrize("size", [2, 30])
@pytest.mark.parametrize("least", [0, 1])
def test_a_tight_tol_ends_in_success(tol, size, least):
    result = minimize(lambda x: rosen(x) + least, np.zeros(size), jac=rosen_der, tol=tol)
    assert_allclose(result.x, 1, atol=1e-7)
    assert result.nfev < 500


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("jac", [rosen_der, None])
def test_a_start_at_or_beside_the_minimiser(method, jac):
    for x0 in ([1.0, 1.0], minimize(rosen, START, jac=rosen_der).x):
        assert_allclose(minimize(rosen, x0, method=method, jac=jac).x, 1, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("f", "jac", "x0", "least"),
    [
        (lambda x: x**4, lambda x: 4 * x**3, 1.0, 0),
        (lambda x: x**4 + 1, lambda x: 4 * x**3, 1.0, 1),
        (lambda x: x**4, lambda x: 4 * x**3, 0.0, 0),
        (lambda x: x * x - 2 * x + 1, lambda x: 2 * x - 2, 1 + 1e-9, 0),
        (lambda x: 1 - math.cos(x), math.sin, 1.0, 0),
        (lambda x: (x.sum() - 1) ** 2, lambda x: np.full(3, 2 * (x.sum() - 1)), [3, 1, 2], 0),
        (lambda x: (x[0] - 1) ** 2, lambda x: np.array([2 * (x[0] - 1), 0]), [3, 1], 0),
        (lambda x: (x - 1e9) ** 2, lambda x: 2 * (x - 1e9), 0.0, 0),
    ],
)
@pytest.mark.parametrize("with_jac", [True, False])
def test_minima_that_are_flat_or_hidden_by_rounding(method, f, jac, x0, least, with_jac):
    result = minimize(f, x0, method=method, jac=jac if with_jac else None)
    assert result.fun == pytest.approx(least, abs=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("with_jac", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_valley_of_minima(method, with_jac, seed):
    rng = np.random.default_rng(seed)
    S = with_spectrum(np.arange(1.0, 9), rng)

    def quotient(x):
        return x @ S @ x / (x @ x)

    jac = (lambda x: 2 * (S @ x - quotient(x) * x) / (x @ x)) if with_jac else None
    assert minimize(quotient, rng.standard_normal(8), (), method, jac).fun == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("with_jac", [True, False])
@pytest.mark.parametrize("size", [3, 20])
def test_a_function_that_computes_in_single_precision(method, with_jac, size):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((200, size), np.float32), rng.standard_normal(200, np.float32)

    def f(w):
        residuals = X @ w.astype(np.float32) - y
        return float(np.mean(residuals**2)), X.T @ residuals / 100

    result = minimize(f if with_jac else lambda w: f(w)[0], np.zeros(size), (), method, with_jac)
    assert_allclose(result.x, np.linalg.lstsq(X, y)[0], atol=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("with_jac", [True, False])
@pytest.mark.parametrize("seed", range(6))
def test_bounds_against_bounded_least_squares(method, with_jac, seed):
    rng = np.random.default_rng(seed)
    size = (3, 10, 30)[seed % 3]
    A, b = rng.standard_normal((2 * size, size)) + 0.5, 3 * rng.standard_normal(2 * size)
    lower, upper = rng.choice([-np.inf, -0.2, 0], size), rng.choice([0.1, 1, np.inf], size)

    def f(x):
        assert np.all((lower <= x) & (x <= upper))
        return np.sum((A @ x - b) ** 2)

    result = minimize(
        f,
        rng.standard_normal(size),
        method=method,
        jac=(lambda x: 2 * A.T @ (A @ x - b)) if with_jac else None,
        bounds=scipy.optimize.Bounds(lower, upper),
    )
    expected = scipy.optimize.lsq_linear(A, b, (lower, upper), method="bvls", tol=1e-14).x
    assert_allclose(result.x, expected, atol=1e-5)


def test_bounds_that_cut_many_valleys_take_no_more_evaluations_than_scipy():
    upper = np.random.default_rng(0).uniform(0.5, 2, 200)
    problem = {"x0": rosenbrock_start(200), "jac": True, "bounds": scipy.optimize.Bounds(-2, upper)}
    result = minimize(paired_rosenbrock, **problem)
    peer = scipy.optimize.minimize(paired_rosenbrock, method="L-BFGS-B", tol=1e-14, **problem)
    assert result.fun == pytest.approx(peer.fun, rel=1e-9)
    assert result.nfev < peer.nfev


@pytest.mark.parametrize("method", METHODS)
def test_a_variable_fixed_by_its_bounds_without_a_gradient(method):
    def f(x):
        assert x[0] == 0.5
        assert -2 <= x[1] <= 2
        return rosen(x)

    result = minimize(f, START, method=method, bounds=[(0.5, 0.5), (-2, 2)])
    assert_allclose(result.x, [0.5, 0.25], atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_a_minimum_in_a_corner(method):
    result = minimize(lambda x: x[0] - x[1] ** 2, [0.3, 0.4], method=method, bounds=(0, 1))
    assert_array_equal(result.x, [0, 1])


@pytest.mark.parametrize("method", [*METHODS, gdfast.GD(0.1)])
@pytest.mark.parametrize("jac", [None, lambda x: x])
def test_a_function_that_is_nan_everywhere(method, jac):
    with pytest.warns(ConvergenceWarning, match="non_finite"):
        assert not minimize(lambda x: math.nan, [1.0], method=method, jac=jac).success


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("outside", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize("jac", [None, lambda x: 1 - 1 / x])
def test_a_trial_outside_the_domain_shrinks_the_step(method, outside, jac):
    for x0 in (10, 1e4, 1e-4):
        result = minimize(lambda x: x - math.log(x) if x > 0 else outside, x0, (), method, jac)
        assert result.x == pytest.approx(1, abs=1e-5)


@may_fail
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("jac", [rosen_der, None])
def test_a_run_cut_short_returns_a_consistent_point(method, jac):
    for max_iter in range(21):
        result = minimize(rosen, START, method=method, jac=jac, max_iter=max_iter)
        assert (result.status, result.nit) == ("max_iter", max_iter)
        assert result.fun == rosen(result.x) <= rosen(START)


@pytest.mark.parametrize("method", METHODS)
def test_functions_that_change_their_argument_or_reuse_a_buffer(method):
    buffer = np.empty(2)

    def f(x):
        value = rosen(x)
        x[:] = 99
        return value

    def jac(x):
        buffer[:] = rosen_der(x)
        x[:] = -99
        return buffer

    x0 = np.array(START)
    pure = minimize(rosen, START, method=method, jac=rosen_der)
    assert_array_equal(minimize(f, x0, method=method, jac=jac).x, pure.x)
    assert_array_equal(x0, START)


@pytest.mark.parametrize("method", METHODS)
def test_an_exception_passes_through_with_its_traceback(method):
    def failing(x):
        if x[0] > 0:
            raise KeyError("mine")
        return rosen(x)

    with pytest.raises(KeyError, match="mine") as caught:
        minimize(failing, START, method=method)
    assert traceback.extract_tb(caught.tb)[-1].name == "failing"
    assert minimize(rosen, START, method=method).success


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("f", [rosenbrock, quadratic(np.eye(2), np.ones(2), 7)])
def test_a_gradient_of_the_wrong_sign(method, f):
    with pytest.warns(ConvergenceWarning, match="check_gradient"):
        result = minimize(lambda x: f(x)[0], START, method=method, jac=lambda x: -f(x)[1])
    assert result.status == "stalled"
    assert result.fun <= f(np.array(START))[0]
    assert result.nfev < 1000


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"jac": lambda x: np.zeros(3)}, ValueError, r"shape \(3,\).*shape \(2,\)"),
        ({"jac": lambda x: np.zeros((2, 1))}, ValueError, r"shape \(2, 1\).*shape \(2,\)"),
        ({"jac": lambda x: 1.0}, ValueError, r"shape \(\).*shape \(2,\)"),
        ({"jac": lambda x: x * 1j}, ValueError, "complex"),
        ({"jac": True}, TypeError, r"\(value, gradient\)"),
        ({"jac": 3}, TypeError, "jac must be"),
        ({"fun": rosenbrock}, ValueError, "jac=True"),
        ({"fun": lambda x: x}, ValueError, "one number"),
        ({"fun": lambda x: None}, ValueError, "None"),
        ({"fun": 3}, TypeError, "risk or a function"),
        ({"x0": None}, TypeError, "x0 is required"),
        ({"x0": []}, ValueError, "empty"),
        ({"x0": [1, math.nan]}, ValueError, "NaN"),
        ({"bounds": [(0, 1)] * 3}, ValueError, "bounds"),
        ({"bounds": [(0, 1), (2, 1)]}, ValueError, r"bounds\[1\]"),
        ({"method": "newton"}, ValueError, "LBFGS"),
    ],
)
def test_bad_input_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        minimize(**{"fun": rosen, "x0": START} | arguments)


@may_fail
def test_nist_nonlinear_regressions(data_folder):
    solved = 0
    for name in nist_nonlinear.MODELS:
        problem = nist_nonlinear.load(data_folder, name)
        for start in problem.starts:
            result = minimize(problem.value_and_gradient, start, jac=True)
            solved += problem.is_solved_by(result.fun)
            assert result.success or not problem.is_solved_by(result.fun)
    # SciPy's BFGS solves 47 of the 54. Lanczos1's certified sum is below what doubles can resolve.
    assert solved >= 47
