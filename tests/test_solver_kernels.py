"""One small fit through each solver's own SIMD code. CI runs this file on emulated CPUs too."""

import numpy as np
import pytest
from reference import LAYOUTS, LOSSES, draw_targets, objective
from scipy import optimize

import gdfast

N, D = 203, 11  # neither is a multiple of a vector's width


def make_problem(name, dtype):
    rng = np.random.default_rng(0)
    X = (rng.standard_normal((N, D)) * (rng.random((N, D)) < 0.7)).astype(dtype)
    return X, draw_targets(name, X @ rng.standard_normal(D) / 3, rng)


@pytest.mark.parametrize(("layout", "dtype"), [("C", "f8"), ("F", "f4"), ("csr", "f8")])
@pytest.mark.parametrize(
    ("method", "name", "l1"),
    [
        ("newton", "logistic", 0.0),
        ("newton", "softmax", 0.0),
        ("lbfgs", "poisson", 0.0),
        ("gd", "huber", 0.0),
        ("dual_ascent", "logistic", 0.0),
        ("proximal_gradient", "logistic", 0.02),
        ("coordinate_descent", "squared", 0.05),
        ("coordinate_descent", "logistic", 0.02),
    ],
)
def test_smooth_fit_is_stationary(method, name, l1, layout, dtype):
    X, y = make_problem(name, dtype)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, LOSSES[name][0], l2=0.01, l1=l1)
    x = gdfast.minimize(risk, method=method, tol=1e-10).x
    _, gradient = objective(name, x, X.astype(float), y, l2=0.01, l1=l1)
    assert np.all(abs(gradient) <= np.where(x == 0, l1, 0) + 1e-4)


@pytest.mark.parametrize("layout", ["C", "csr"])
def test_sgd_epoch_follows_the_recurrence(layout):
    X, y = make_problem("logistic", "f8")
    expected = np.zeros(D + 1)
    for i in range(N):
        expected -= 0.05 * objective("logistic", expected, X[i : i + 1], y[i : i + 1], l2=0.01)[1]
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, "logistic", l2=0.01)
    with pytest.warns(gdfast.ConvergenceWarning):
        result = gdfast.minimize(risk, method=gdfast.SGD(step=0.05, sampling="cyclic"), max_iter=1)
    np.testing.assert_allclose(result.x, expected, atol=1e-12)


def test_interior_point_matches_a_linear_programme():
    X, y = make_problem("quantile", "f8")
    design = np.column_stack([X, np.ones(N)])
    dual = optimize.linprog(-y, A_eq=design.T, b_eq=np.zeros(D + 1), bounds=(-0.2, 0.8))
    result = gdfast.minimize(gdfast.LinearRisk(X, y, gdfast.Quantile(0.8)), method="interior_point")
    assert result.fun == pytest.approx(-dual.fun / N, rel=1e-6)


def test_location_solves_its_equation():
    y = np.random.default_rng(0).standard_cauchy((9, N))
    centres = gdfast.location(y, gdfast.Huber(1.0), axis=1)
    np.testing.assert_allclose(np.clip(y - centres[:, None], -1, 1).mean(axis=1), 0, atol=1e-7)


@pytest.mark.parametrize("layout", ["C", "F"])
@pytest.mark.parametrize("shape", [(700, 331), (21, 203), *((N, d) for d in range(1, 7))], ids=str)
def test_ridge_through_each_gram_matrix(shape, layout):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal(shape), rng.standard_normal(shape[0])
    result = gdfast.minimize(gdfast.LinearRisk(LAYOUTS[layout](X), y, l2=0.1), method="newton")
    assert abs(objective("squared", result.x, X, y, l2=0.1)[1]).max() < 1e-13
    assert result.nfev <= 5
