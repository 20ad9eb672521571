"""L1 penalties and bounds, by coordinate descent."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from planted import plant
from reference import LAYOUTS, LOSSES, draw_targets, objective
from scipy.optimize import lsq_linear, minimize, nnls

import gdfast

CONVEX = ["squared", "huber", "logistic", "squared_hinge", "poisson", "gamma", "tweedie", "softmax"]
# Rows, columns and density: tiny, tall, wide, and sparse ones that need working sets and sweeps.
SHAPES = [(30, 3, 1), (200, 20, 1), (40, 300, 1), (300, 400, 0.05), (1500, 900, 0.01)]


def draw(name, n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    X[:, 1:] += 0.6 * X[:, :-1]
    return X, draw_targets(name, X[:, 0] - X[:, 2], rng)


def violation(name, result, X, y, l1):
    """Return the largest departure from the optimality conditions, as a share of l1."""
    table = result.x.reshape(-1, X.shape[1] + 1)
    gradient = objective(name, table, X, y, l1=l1)[1].reshape(table.shape)
    return np.max(np.abs(gradient) / l1 - (table == 0))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", CONVEX)
def test_reaches_a_planted_optimum_on_raw_data_in_every_layout(name, shape):
    for seed, layout in enumerate(LAYOUTS.values()):
        problem = plant(name, np.random.default_rng([seed, CONVEX.index(name), shape[0]]), *shape)
        result = gdfast.minimize(problem.risk(layout), bounds=problem.bounds)
        assert result.success
        assert abs(problem.excess(result)) <= 1e-6


@pytest.mark.parametrize("name", CONVEX)
def test_proximal_gradient_reaches_a_planted_optimum(name):
    for seed, shape in enumerate(SHAPES[:4]):
        problem = plant(name, np.random.default_rng([seed, CONVEX.index(name)]), *shape)
        risk = problem.risk(np.asarray)
        result = gdfast.minimize(risk, bounds=problem.bounds, method=gdfast.ProximalGradient())
        assert abs(problem.excess(result)) <= 1e-6


@pytest.mark.parametrize(("d", "method"), [(50, "coordinatedescent"), (4000, "proximalgradient")])
def test_chunks_reach_the_optimum_in_memory(d, method):
    X = sp.random_array((600, d), density=20 / d, format="csr", rng=0)
    y = draw_targets("logistic", X @ np.resize([1.0, -1], d), np.random.default_rng(0))
    chunks = [(X[:250], y[:250]), (X[250:], y[250:])]
    result = gdfast.minimize(gdfast.LinearRisk.from_chunks(chunks, "logistic", l1=1e-3))
    expected = gdfast.minimize(gdfast.LinearRisk(X, y, "logistic", l1=1e-3), tol=1e-12)
    assert result.method == method
    assert result.fun == pytest.approx(expected.fun, rel=1e-6)


@pytest.mark.parametrize("max_iter", [0, 1, 2, 4])
def test_a_run_cut_short_is_a_success_only_at_the_optimum(max_iter):
    problem = plant("logistic", np.random.default_rng(1), 300, 400, 0.05)
    with pytest.warns(gdfast.ConvergenceWarning, match="max_iter"):
        result = gdfast.minimize(problem.risk(sp.csr_array), max_iter=max_iter, history=True)
    assert problem.excess(result) > 1e-6
    assert len(result.history) == result.nit + 1 == max_iter + 1
    assert np.all(np.diff(result.history.fun) < 0)
    assert result.fun == pytest.approx(problem.risk(np.asarray).value(result.x))


@pytest.mark.parametrize("shape", [(300, 20), (80, 600)], ids=str)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_elastic_net_matches_scikit_learn_with_the_same_zeros(shape, dtype):
    linear_model = pytest.importorskip("sklearn.linear_model")
    X, y = draw("squared", *shape)
    X = X.astype(dtype)
    peer = linear_model.ElasticNet(0.1, l1_ratio=0.8, tol=1e-14, max_iter=10**5)
    peer.fit(X.astype(float), y)
    for layout in LAYOUTS.values():
        result = gdfast.minimize(gdfast.LinearRisk(layout(X), y, l1=0.16, l2=0.02), tol=1e-12)
        assert result.method == "coordinatedescent"
        assert_allclose(result.x, np.r_[peer.coef_, peer.intercept_], atol=1e-6)
        assert_array_equal(result.coef == 0, peer.coef_ == 0)


@pytest.mark.parametrize("shape", [(100, 30), (400, 300)], ids=str)
def test_non_negative_least_squares_matches_scipy(shape):
    X, y = draw("squared", *shape)
    risk = gdfast.LinearRisk(X, y, fit_intercept=False)
    expected = nnls(X, y)[0]
    assert_allclose(gdfast.minimize(risk, bounds=(0, None)).x, expected, atol=1e-8)


def test_bounds_on_every_parameter_match_scipy():
    X, y = draw("squared", 100, 30)
    boxed = lsq_linear(np.c_[X, np.ones(len(y))], y, (0.01, 0.2), method="bvls", tol=1e-14).x
    result = gdfast.minimize(gdfast.LinearRisk(X, y), bounds=[(0.01, 0.2)] * len(boxed), tol=0)
    assert_allclose(result.x, boxed, atol=1e-7)


def test_several_targets_are_fitted_as_if_apart():
    X, y = draw("squared", 100, 300)
    Y = np.c_[y, X[:, 7] - y, np.full(100, 3.0)]
    together = gdfast.minimize(gdfast.LinearRisk(X, Y, l1=0.2), tol=1e-12)
    apart = [gdfast.minimize(gdfast.LinearRisk(X, t, l1=0.2), tol=1e-12).coef for t in Y.T]
    assert_allclose(together.coef, apart, atol=1e-8)


@pytest.mark.parametrize("shape", [(200, 10), (150, 400)], ids=str)
@pytest.mark.parametrize("name", ["welsch", "tukey", "inverse_gaussian"])
def test_a_loss_that_is_not_convex_ends_at_a_stationary_point(name, shape):
    X, y = draw(name, *shape)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, LOSSES[name][0], l1=0.05))
    assert result.success
    assert result.gap is None
    assert result.coef.any()
    assert violation(name, result, X, y, 0.05) < 1e-4


@pytest.mark.parametrize("shape", [(200, 10), (100, 140)], ids=str)
def test_huber_with_a_fitted_scale(shape):
    X, y = draw("huber", *shape)
    d = shape[1]
    result = gdfast.minimize(gdfast.LinearRisk(X, y, gdfast.JointHuber(1.35), l1=0.4))

    def split_risk(v):
        r = (y - X @ (v[:d] - v[d:-2]) - v[-2]) / v[-1]
        slope = 2 * np.clip(r, -1.35, 1.35)
        value = v[-1] * np.mean(1 + slope * (r - slope / 4)) + 0.4 * v[:-2].sum()
        g = -X.T @ slope / len(y)
        return value, np.r_[g + 0.4, 0.4 - g, -slope.mean(), np.mean(1 - slope**2 / 4)]

    box = [(0, None)] * (2 * d) + [(None, None), (1e-6, None)]
    start = np.r_[np.zeros(2 * d + 1), 1]
    expected = minimize(split_risk, start, jac=True, bounds=box, tol=1e-14).fun
    assert result.fun == pytest.approx(expected, rel=1e-6)


def test_a_gross_outlier_does_not_blunt_the_huber_fit():
    X, y = draw("huber", 200, 10)
    fits = []
    for outlier in (1e3, 1e12):
        y[5] = outlier
        fits.append(gdfast.minimize(gdfast.LinearRisk(X, y, gdfast.Huber(1.0), l1=0.02)).x)
    assert_allclose(*fits, atol=1e-6)


def test_one_far_row_does_not_hold_a_coefficient_back():
    X, y = draw("logistic", 30_000, 3)
    X[0, 0], y[0] = 1e9, 1
    result = gdfast.minimize(gdfast.LinearRisk(X, y, "logistic", l1=1e-3))
    assert violation("logistic", result, X, y, 1e-3) < 1e-2


def test_standardize_is_the_fit_on_scaled_columns():
    X, y = draw("logistic", 200, 10)
    weight = np.arange(200) % 3.0
    spread = np.sqrt(np.diag(np.cov(X.T, aweights=weight, bias=True)))
    units = 10.0 ** np.arange(-5, 5)
    keywords = {"l1": 0.03, "l2": 0.01, "sample_weight": weight}
    expected = gdfast.minimize(gdfast.LinearRisk(X / spread, y, "logistic", **keywords))
    for layout in LAYOUTS.values():
        risk = gdfast.LinearRisk(
            layout((X + 9) * units), y, "logistic", standardize=True, **keywords
        )
        assert_allclose(gdfast.minimize(risk).coef * units * spread, expected.coef, atol=1e-8)


def test_separation_is_named_unless_a_bound_or_penalty_stops_it():
    X, y = np.array([-3.0, -1, 1, 3]), [0, 0, 1, 1]
    with pytest.warns(gdfast.ConvergenceWarning, match="separation"):
        result = gdfast.minimize(gdfast.LinearRisk(X, y, "logistic"), bounds=(0, None))
    assert result.status == "unbounded"
    assert gdfast.minimize(gdfast.LinearRisk(X, y, "logistic"), bounds=(0, 50)).coef == 50
    assert gdfast.minimize(gdfast.LinearRisk(X, y, "logistic", l1=1e-12)).success


def test_a_perfect_fit_and_constant_columns_succeed():
    X, _ = draw("squared", 50, 200)
    X[:, 5], X[:, 6] = 0, 1e9
    result = gdfast.minimize(gdfast.LinearRisk(X, 2 * X[:, 0] + 7), bounds=(0, None))
    assert result.fun < 1e-20
    result = gdfast.minimize(gdfast.LinearRisk(X, np.full(50, 7.0), l1=0.1))
    assert_allclose(result.x, np.r_[np.zeros(200), 7], atol=1e-12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_threads_do_not_change_the_bits(layout):
    X, y = draw("logistic", 1500, 700)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X * (X > 1)), y, "logistic", l1=1e-3)
    assert_array_equal(*(gdfast.minimize(risk, n_threads=count).x for count in (1, 3)))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("d", [5, 400])
def test_a_missing_value_is_named(layout, d):
    X, y = draw("squared", 50, d)
    X[7, 4] = np.nan
    with pytest.raises(ValueError, match=r"row 7.*column 4"):
        gdfast.minimize(gdfast.LinearRisk(LAYOUTS[layout](X), y, l1=0.1))


@pytest.mark.parametrize("method", [gdfast.GD(), gdfast.SGD()], ids=["gd", "sgd"])
def test_slower_methods_are_judged_truly(method):
    X, y = draw("logistic", 300, 6)
    risk = gdfast.LinearRisk(X, y, "logistic", l1=0.02)
    result = gdfast.minimize(risk, method=method, tol=1e-3)
    excess = result.fun / gdfast.minimize(risk).fun - 1
    assert excess <= 1e-3
    assert result.gap == pytest.approx(excess, abs=1e-9)


@pytest.mark.parametrize(
    ("loss", "penalty"),
    [("softmax", "l2"), ("squared", "l1"), ("hinge", "l2"), (gdfast.JointHuber(), "l2")],
)
@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
def test_empty_columns_change_nothing(layout, loss, penalty):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((90, 6))
    y = np.digitize(X[:, 0] + rng.standard_normal(90), [0] if loss == "hinge" else [-1, 1])
    places, strengths = (
        np.sort(rng.choice(50_000, 6, replace=False)),
        rng.uniform(0.01, 0.1, 50_000),
    )
    spread = layout(sp.csr_array(X) @ sp.eye_array(50_000, format="csr")[places])
    risk = gdfast.LinearRisk(spread, y, loss, **{penalty: strengths})
    wide = gdfast.minimize(risk)
    dense = gdfast.minimize(gdfast.LinearRisk(X, y, loss, **{penalty: strengths[places]}))
    np.testing.assert_allclose(wide.coef[..., places], dense.coef, atol=1e-6)
    np.testing.assert_allclose(wide.decision_function(spread), dense.decision_function(X), 0, 1e-6)
    assert risk.value(wide.x) == pytest.approx(dense.fun)
    assert np.count_nonzero(wide.coef) == np.count_nonzero(dense.coef)
