"""A run on a function that ends anywhere but at a minimum says what it met."""

import math

import numpy as np
import pytest
from functions import quadratic, with_spectrum
from scipy.optimize import linprog

import gdfast
from gdfast import GD, ConvergenceWarning, minimize

each_method = pytest.mark.parametrize(
    "method", ["lbfgs", "gd", GD(0.1), GD(0.1, stop="step"), GD(0.1, stop="value")], ids=str
)
with_and_without_jac = pytest.mark.parametrize("with_jac", [True, False])


def failure(f, x0, method, with_jac=True, **options):
    fun = f if with_jac else lambda x: f(x)[0]
    with pytest.warns(ConvergenceWarning):
        return minimize(fun, x0, method=method, jac=with_jac, **options)


@each_method
@with_and_without_jac
@pytest.mark.parametrize("x0", [[1, 0], [0, 0]])
def test_a_saddle(method, with_jac, x0):
    result = failure(quadratic(np.diag([2.0, -2]), np.zeros(2)), x0, method, with_jac)
    assert result.status == "saddle"
    assert "saddle point" in result.message
    assert "maximum" not in result.message


@each_method
@with_and_without_jac
@pytest.mark.parametrize(
    "f", [lambda x: (math.cos(x), -math.sin(x)), lambda x: (-(x**4), -4 * x**3)]
)
def test_a_maximum(method, with_jac, f):
    result = failure(f, 0, method, with_jac)
    assert result.status == "saddle"
    assert "maximum" in result.message


@each_method
def test_an_inflection(method):
    assert failure(lambda x: (x**3, 3 * x**2), 0, method).status == "saddle"


def test_a_maximum_on_a_bound():
    assert failure(lambda x: (-(x**2), -2 * x), 0, None, bounds=(0, 1)).status == "saddle"


@pytest.mark.parametrize("method", ["lbfgs", "gd"])
@pytest.mark.parametrize("size", [10, 50, 2000])
def test_a_saddle_with_one_way_down_among_many(method, size):
    curvatures = np.append(np.linspace(1, 10, size - 1), -0.5)
    x0 = np.append(np.ones(size - 1), 0)
    result = failure(lambda x: (x @ (curvatures * x) / 2, curvatures * x), x0, method)
    assert result.status == "saddle"
    assert result.nfev < 120


def test_a_rotated_saddle_among_many_variables():
    hessian = with_spectrum(np.append(np.linspace(1, 10, 99), -1), np.random.default_rng(0))
    assert failure(quadratic(hessian, np.ones(100)), np.ones(100), None).status == "saddle"


@pytest.mark.parametrize("method", ["lbfgs", "gd", GD(0.1)], ids=str)
def test_a_run_that_passes_near_a_saddle_goes_on(method):
    def f(v):
        x, y = v
        return x**2 + (y**2 - 1) ** 2, np.array([2 * x, 4 * y * (y**2 - 1)])

    assert abs(minimize(f, [1, 1e-9], method=method, jac=True).x[1]) == pytest.approx(1, abs=1e-5)


@each_method
@with_and_without_jac
@pytest.mark.parametrize(
    "f",
    [
        lambda x: (3.0, 0.0),
        lambda x: (1 - math.exp(-(x**2)), 2 * x * math.exp(-(x**2))),
    ],
)
def test_a_plateau(method, with_jac, f):
    assert failure(f, 100, method, with_jac).status == "plateau"


@pytest.mark.parametrize("method", ["lbfgs", "gd"])
@pytest.mark.parametrize("least", [0, 1])
def test_an_infimum_that_is_never_reached(method, least):
    result = failure(lambda x: (least + math.exp(-x), -math.exp(-x)), 0, method)
    assert result.status == "plateau"


@each_method
@with_and_without_jac
@pytest.mark.parametrize(
    ("f", "x0"),
    [
        (lambda x: (x, 1.0), 0),
        (lambda x: (1e-3 * x.sum(), np.full(40, 1e-3)), np.ones(40)),
        (lambda x: (-(x**2), -2 * x), 1),
        (lambda x: (x[0] + x[1] ** 2, np.array([1, 2 * x[1]])), [0, 1]),
        (lambda x: (-math.log(x), -1 / x), 1),
        (quadratic(np.diag([2.0, -2]), np.zeros(2)), [1, 0.1]),
    ],
)
def test_no_minimum(method, with_jac, f, x0):
    assert failure(f, x0, method, with_jac, max_iter=500).status == "unbounded"


def test_a_distant_minimum_is_not_unbounded():
    f = quadratic(np.array([[1e-15]]), np.array([1e15]))
    assert failure(f, [0], GD(0.1), max_iter=50).status == "max_iter"
    assert minimize(f, [0], jac=True).x == pytest.approx(1e15)


@pytest.mark.parametrize("which", [0, 1])
def test_a_nan_at_an_iterate_returns_the_last_finite_point(which):
    def f(x):
        pair = [x**2, 2 * x]
        pair[which] = math.nan if x < 1 else pair[which]
        return tuple(pair)

    result = failure(f, 4, gdfast.GD(0.25))
    assert (result.status, result.x, result.fun, result.nit) == ("non_finite", 1, 1, 2)


@pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")
@pytest.mark.parametrize("method", ["lbfgs", "gd"])
@with_and_without_jac
@pytest.mark.parametrize("seed", range(8))
def test_a_run_that_jams_on_a_kink_is_no_success(method, with_jac, seed):
    rng = np.random.default_rng(seed)
    size = 2 + seed
    X, y = rng.standard_normal((4 * size, size)), rng.standard_normal(4 * size)
    jac = (lambda w: X.T @ np.sign(X @ w - y)) if with_jac else None
    result = minimize(
        lambda w: np.abs(X @ w - y).sum(), np.ones(size), (), method, jac, max_iter=300
    )
    # The dual of least absolute deviations.
    least = -linprog(-y, A_eq=X.T, b_eq=np.zeros(size), bounds=(-1, 1)).fun
    assert not result.success or result.fun < least * (1 + 1e-5)
