"""SGD with no step, on raw data, against the optima that other solvers find."""

import numpy as np
import pytest
import scipy.sparse as sp
from hard_problems import KINDS, hard_problem
from reference import LAYOUTS, LOSSES, draw_targets, objective
from scipy import optimize
from sklearn import datasets, linear_model

import gdfast
from gdfast import SGD, FiniteSum, LinearRisk, minimize

cancer = datasets.load_breast_cancer(return_X_y=True)
diabetes = datasets.load_diabetes(return_X_y=True, scaled=False)


def assert_reaches(best, risk, epochs, **options):
    result = minimize(risk, method="sgd", max_iter=epochs, **options)
    assert result.success
    assert best * (1 - 1e-6) <= result.fun <= best * (1 + 1e-3)
    return result


def value_of(risk, model):
    return risk.value(np.append(model.coef_, model.intercept_))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_raw_breast_cancer(layout):
    X, y = cancer
    risk = LinearRisk(LAYOUTS[layout](X), y, "logistic", l2=0.5 / len(y))
    assert_reaches(53.794611 / len(y), risk, epochs=25)


@pytest.mark.parametrize(
    ("x_unit", "y_unit", "shift"), [(1, 1, 0), (1e-8, 1e6, 0), (1, 1e-7, 2e12)]
)
def test_least_squares_in_any_units(x_unit, y_unit, shift):
    X, y = diabetes
    best = np.mean((y - linear_model.LinearRegression().fit(X, y).predict(X)) ** 2)
    X = x_unit * X + shift * np.eye(10)[0]
    assert_reaches(best * y_unit**2, LinearRisk(X, y_unit * y), epochs=12)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["squared", "logistic", "poisson", "softmax"])
def test_the_faults_of_raw_data(name, kind):
    problem = hard_problem(name, kind, 300, 7, seed=0)
    risk = LinearRisk(problem.X, problem.y, name, **problem.options)
    result = minimize(risk, method="sgd", max_iter=200)
    assert result.success
    assert problem.error(result.x) <= 1e-3


def test_lasso_has_exact_zeros():
    risk, exact = LinearRisk(*diabetes, l1=20.0), linear_model.Lasso(10, tol=1e-12).fit(*diabetes)
    result = assert_reaches(value_of(risk, exact), risk, epochs=30, tol=1e-8)
    assert (result.coef == 0).tolist() == (exact.coef_ == 0).tolist()


def test_non_negative_least_squares():
    risk = LinearRisk(*diabetes)
    exact = linear_model.LinearRegression(positive=True).fit(*diabetes)
    result = assert_reaches(value_of(risk, exact), risk, epochs=30, bounds=(0, None))
    assert result.coef.min() == 0


def test_median_regression():
    risk = LinearRisk(*diabetes, "absolute")
    exact = linear_model.QuantileRegressor(alpha=0).fit(*diabetes)
    assert_reaches(value_of(risk, exact), risk, epochs=400)


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "inverse_gaussian"])
def test_every_loss_with_weights_and_offsets(name):
    rng = np.random.default_rng(0)
    Z, units = rng.standard_normal((2000, 3)), np.array([1e-3, 1, 1e3])
    y = draw_targets(name, Z @ [0.5, -0.3, 0.2], rng)
    offset = rng.random((2000, 3) if name == "softmax" else 2000) / 5
    extras = {"sample_weight": rng.integers(0, 4, 2000), "offset": offset}
    start = np.zeros(12 if name == "softmax" else 4)
    best = optimize.minimize(lambda x: objective(name, x, Z, y, **extras), start, jac=True).fun
    assert_reaches(best, LinearRisk((Z + 5) * units, y, LOSSES[name][0], **extras), epochs=40)


@pytest.mark.parametrize("l1", [0.0, 1e-4])
def test_wide_sparse_rows(l1):
    rng = np.random.default_rng(0)
    words = rng.zipf(1.3, (1500, 30)) % 4000
    X = sp.csr_array((np.ones(words.size), (np.arange(words.size) // 30, words.ravel())))
    y = draw_targets("logistic", X @ rng.standard_normal(X.shape[1]) / 4, rng)
    risk = LinearRisk(X, y, "logistic", l2=1e-3, l1=l1)
    assert_reaches(minimize(risk, tol=1e-9).fun, risk, epochs=60)


def test_a_fitted_scale():
    risk = LinearRisk(*diabetes, gdfast.JointHuber())
    assert_reaches(minimize(risk, tol=1e-9).fun, risk, epochs=20)


def test_flights(data_folder):
    with np.load(data_folder / "dense/flights.npz") as flights:
        risk = LinearRisk(flights["X"][::4], flights["late"][::4], "logistic", l2=1e-6)
    assert_reaches(minimize(risk).fun, risk, epochs=12)


def test_separation_is_no_success():
    risk = LinearRisk([-3, -1, 1, 3], [0, 0, 1, 1], "logistic")
    with pytest.warns(gdfast.ConvergenceWarning):
        result = minimize(risk, method="sgd")
    assert result.predict([-3, -1, 1, 3]).tolist() == [0, 0, 1, 1]


def test_a_tolerance_of_zero_ends():
    result = minimize(LinearRisk(*diabetes), method="sgd", tol=0)
    assert result.nit < 200


def test_history_of_every_step():
    X, y = diabetes[0][:40, :2], diabetes[1][:40]
    risk = LinearRisk(X, y)
    result = minimize(risk, method="sgd", history="step")
    assert len(result.history) == 1 + 40 * result.nit
    np.testing.assert_allclose(result.history.fun, [risk.value(x) for x in result.history.x])
    np.testing.assert_array_equal(result.x, minimize(risk, method="sgd").x)


@pytest.mark.parametrize("stop", ["step", "value"])
def test_a_stop_rule_that_fires_too_soon(stop):
    with pytest.warns(gdfast.ConvergenceWarning, match="too soon"):
        result = minimize(LinearRisk(*diabetes), method=SGD(1e-20, stop=stop))
    assert (result.status, result.nit) == ("stalled", 1)


rng = np.random.default_rng(0)
A, b = rng.standard_normal((60, 3)), rng.standard_normal(60)
TERMS = {
    "one at a time": FiniteSum(
        lambda x, i, b: (A[i] @ x - b[i]) ** 2, lambda x, i, b: 2 * (A[i] @ x - b[i]) * A[i], 60
    ),
    "vectorized": FiniteSum(
        lambda x, i, b: np.mean((A[i] @ x - b[i]) ** 2),
        lambda x, i, b: 2 * (A[i] @ x - b[i]) @ A[i] / len(i),
        60,
        vectorized=True,
    ),
}


@pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")
@pytest.mark.parametrize("kind", TERMS)
def test_a_finite_sum_takes_the_steps_of_its_risk(kind):
    options = {"method": SGD(0.05, batch_size=7, update=gdfast.Nesterov()), "max_iter": 3}
    ours = minimize(TERMS[kind], np.ones(3), args=(b,), **options)
    expected = minimize(LinearRisk(A, b, fit_intercept=False), np.ones(3), **options)
    np.testing.assert_allclose(ours.x, expected.x, atol=1e-14)
    assert ours.fun == pytest.approx(expected.fun)


@pytest.mark.parametrize("method", [None, "sgd"])
@pytest.mark.parametrize("kind", TERMS)
def test_a_finite_sum_needs_no_step(kind, method):
    result = minimize(TERMS[kind], np.ones(3), args=(b,), method=method, max_iter=40)
    np.testing.assert_allclose(result.x, np.linalg.lstsq(A, b)[0], atol=2e-3)


def test_a_scalar_finite_sum_stays_within_its_bounds():
    def slope(h, i):
        assert 1 <= h <= 5
        return 2 * (h - b[i])

    terms = FiniteSum(lambda h, i: (h - b[i]) ** 2, slope, 60)
    assert minimize(terms, 4, method="sgd", bounds=[(1, 5)]).x == 1


def test_mistakes_with_a_finite_sum():
    with pytest.raises(ValueError, match=r"shape \(2,\), but x has shape \(3,\)"):
        minimize(FiniteSum(lambda x, i: 0.0, lambda x, i: x[:2], 5), np.ones(3), method=SGD(0.1))
    with pytest.raises(ValueError, match="SGD needs a risk or a FiniteSum"):
        minimize(lambda x: x @ x, np.ones(3), method="sgd")
    with pytest.raises(ValueError, match="n_samples must be at least 1"):
        FiniteSum(abs, abs, 0)
