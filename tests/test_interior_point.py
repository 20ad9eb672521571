"""The piecewise linear losses, against linear programmes and optimality conditions."""

import numpy as np
import pytest
import scipy.sparse as sp
from reference import LAYOUTS, LOSSES, draw_targets, objective
from scipy.optimize import linprog, minimize

import gdfast
from gdfast._losses import EpsilonInsensitive

KINKED = ["absolute", "quantile", "hinge"]


def slopes_of(name, y):
    """Return the slopes in the prediction, to the left and to the right of y."""
    if name == "hinge":
        return np.minimum(-y, 0), np.maximum(-y, 0)
    left, right = (-1.0, 1.0) if name == "absolute" else (-0.8, 0.2)
    return np.full(len(y), left), np.full(len(y), right)


def programme(name, X, y, *, l1=0.0, sample_weight=None, offset=0, fit_intercept=True, box=None):
    """Return HiGHS's minimum. The variables are w, b, the bounds on |w| and each row's miss."""
    n, d = X.shape
    s = np.ones(n) if sample_weight is None else sample_weight * n / sample_weight.sum()
    left, right = slopes_of(name, y)
    eye, zero = sp.eye_array(d), sp.csr_array((d, 2 * n))
    fit = linprog(
        np.concatenate([np.zeros(d + 1), np.broadcast_to(n * l1, d), s * right, -s * left]),
        A_ub=sp.block_array([[side * eye, np.zeros((d, 1)), -eye, zero] for side in (1, -1)]),
        b_ub=np.zeros(2 * d),
        A_eq=sp.hstack(
            [X, np.ones((n, 1)), sp.csr_array((n, d)), -sp.eye_array(n), sp.eye_array(n)]
        ),
        b_eq=y - offset,
        bounds=[box or (None, None)] * d
        + [(None, None) if fit_intercept else (0, 0)]
        + [(0, None)] * (d + 2 * n),
    )
    assert fit.success
    return fit.fun / n, fit.x[:d]


def draw(name, n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    return X, draw_targets(name, X[:, :3] @ [1.5, -1, 0.5], rng), rng


def fit(name, X, y, *, box=None, tol=None, **options):
    risk = gdfast.LinearRisk(X, y, LOSSES[name][0], **options)
    bounds = box and [box] * X.shape[1]
    result = gdfast.minimize(risk, method="interior_point", bounds=bounds, tol=tol)
    assert result.success
    return result


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("case", ["plain", "l1", "box", "everything", "no intercept"])
def test_matches_a_linear_programme(name, layout, case):
    X, y, rng = draw(name, 120, 7)
    options = {
        "plain": {},
        "l1": {"l1": 0.04},
        "box": {"box": (0, 1)},
        "everything": {
            "l1": rng.random(7) * 0.1,
            "box": (-0.5, None),
            "sample_weight": rng.integers(0, 4, 120).astype(float),
            "offset": rng.standard_normal(120),
        },
        "no intercept": {"fit_intercept": False},
    }[case]
    result = fit(name, LAYOUTS[layout](X), y, **options)
    minimum, coef = programme(name, X, y, **options)
    assert result.certified
    assert result.fun == pytest.approx(minimum, rel=1e-11)
    np.testing.assert_array_equal(result.coef == 0, abs(coef) < 1e-12)
    options.pop("box", None)
    assert result.fun == pytest.approx(objective(name, result.x, X, y, **options)[0], rel=1e-13)


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("shape", [(60, 5), (40, 400)])
@pytest.mark.parametrize("l1", [0, 0.03])
def test_l2_penalty_matches_the_dual_problem(name, shape, l1):
    X, y, _ = draw(name, *shape)
    n, l2 = len(y), 0.1

    def negative_dual(u):
        g = X.T @ u / n
        w = -(g - np.clip(g, -l1, l1)) / (2 * l2)
        return u @ y / n + l2 * w @ w, (y - X @ w) / n

    dual = minimize(
        negative_dual,
        np.zeros(n),
        jac=True,
        method="SLSQP",
        bounds=list(zip(*slopes_of(name, y), strict=True)),
        constraints={"type": "eq", "fun": np.sum, "jac": np.ones_like},
        options={"ftol": 1e-15, "maxiter": 1000},
    )
    assert fit(name, X, y, l2=l2, l1=l1).fun == pytest.approx(-dual.fun, rel=1e-6)


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_wide_l1_has_exact_zeros(name, layout):
    X, y, rng = draw(name, 40, 300)
    weights = rng.integers(0, 3, 40).astype(float)
    result = fit(name, LAYOUTS[layout](X), y, l1=0.08, sample_weight=weights)
    minimum, coef = programme(name, X, y, l1=0.08, sample_weight=weights)
    assert result.fun == pytest.approx(minimum, rel=1e-8)
    np.testing.assert_array_equal(result.coef == 0, abs(coef) < 1e-12)


def hard_problem(seed):
    """Return a tame problem, the same one in raw units, and the unit of its risk."""
    rng = np.random.default_rng(seed)
    name = KINKED[seed % 3]
    n, d = rng.choice([8, 40, 150]), rng.choice([3, 6, 20])
    X = np.round(rng.standard_normal((n, d)) * 64) / 64
    if rng.random() < 0.4:
        X = np.round(X)
    y = draw_targets(name, X[:, :3] @ [1.5, -1, 0.5], rng)
    if rng.random() < 0.4:
        y = np.round(y)
    if rng.random() < 0.4:
        X[:, -1] = X[:, 0] - X[:, 1]
    if rng.random() < 0.3:
        X[:, 1] = 1
    if rng.random() < 0.3:
        X[:, 2] = np.arange(n) < 2
    options = {"l1": rng.choice([0, 0, 1e-4, 0.03]) * np.ones(d)}
    if rng.random() < 0.4:
        options["sample_weight"] = np.exp(rng.uniform(-7, 7, n))
    if rng.random() < 0.3:
        options["box"] = (0, None)
    # Powers of two and whole shifts change the units without rounding.
    scales = 2.0 ** rng.integers(-27, 28, d)
    unit = 1 if name == "hinge" else 2.0 ** rng.integers(-27, 28)
    raw = (X + rng.choice([0, 2.0**20], d)) * scales
    return name, (X, y, options), (raw, y * unit, options | {"l1": options["l1"] * scales}), unit


@pytest.mark.parametrize("seed", range(150))
def test_raw_data_is_solved(seed):
    name, (X, y, options), (raw_X, raw_y, raw_options), unit = hard_problem(seed)
    result = fit(name, raw_X, raw_y, **raw_options)
    assert result.certified
    minimum = programme(name, X, y, **options)[0]
    assert result.fun / unit == pytest.approx(minimum, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("n", [50, 30_000])
@pytest.mark.parametrize("noise", [0, 1])
def test_a_gross_outlier_acts_like_a_mild_one(n, noise):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 10, (n, 2))
    y = X @ [2, -1] + noise * rng.standard_normal(n)
    mild, gross = (fit("quantile", X, np.r_[far, y[1:]]).x for far in (1e3, 1e12))
    np.testing.assert_allclose(gross, mild, atol=1e-6)


def test_nearly_collinear_columns_are_told_apart():
    X, y, _ = draw("absolute", 200, 3)
    close = np.column_stack([X[:, 0], X[:, 0] + 1e-8 * X[:, 1], X[:, 2]])
    assert fit("absolute", close, y).fun == pytest.approx(programme("absolute", X, y)[0], rel=1e-6)


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("layout", ["C", "F", "csr"])
def test_many_rows_equal_their_counts_as_weights(name, layout):
    """The repeated rows are screened and have ties; the weighted ones go to the programme."""
    X, y, rng = draw(name, 400, 5)
    X[:, 4] = np.arange(400) == 7
    counts = rng.integers(1, 200, 400)
    counts[7] = 1
    rows = np.repeat(np.arange(400), counts)
    result = fit(name, LAYOUTS[layout](X[rows]), y[rows])
    assert result.certified
    assert result.fun == pytest.approx(programme(name, X, y, sample_weight=counts)[0], rel=1e-8)


def test_many_rows_leave_the_right_share_below_for_any_threads():
    X, y, _ = draw("quantile", 200_000, 5)
    risk = gdfast.LinearRisk(X, y * (1 + X[:, 3] ** 2), gdfast.Quantile(0.8))
    one, three = (gdfast.minimize(risk, n_threads=count) for count in (1, 3))
    np.testing.assert_array_equal(one.x, three.x)
    assert np.sum(y * (1 + X[:, 3] ** 2) <= one.predict(X)) == pytest.approx(160_000, abs=7)


@pytest.mark.parametrize("tol", [1e-12, 0])
def test_tight_tolerances_end_in_success(tol):
    X, y, _ = draw("quantile", 20_000, 8)
    assert fit("quantile", X, y, tol=tol).gap <= tol


def test_engel(data_folder):
    table = np.loadtxt(data_folder / "robust" / "engel.csv", delimiter=",", skiprows=1)
    risk = gdfast.LinearRisk(table[:, -2], table[:, -1], gdfast.Quantile(0.5))
    result = gdfast.minimize(risk, tol=1e-12)
    assert result.method == "interiorpoint"
    np.testing.assert_allclose(result.x, [0.5601806, 81.4822474], atol=1e-6)


@pytest.mark.parametrize("n", [100, 20_000])
@pytest.mark.parametrize("max_iter", [0, 2])
def test_an_iteration_limit_is_reported(n, max_iter):
    X, y, _ = draw("absolute", n, 4)
    risk = gdfast.LinearRisk(X, y, "absolute")
    with pytest.warns(gdfast.ConvergenceWarning, match="max_iter"):
        result = gdfast.minimize(risk, max_iter=max_iter, history=True)
    assert result.nit == max_iter == len(result.history.fun) - 1
    assert result.fun == pytest.approx(risk.value(result.x))
    assert result.fun <= result.history.fun[0] * (1 + 1e-12)


def test_history_ends_at_the_result():
    X, y, _ = draw("hinge", 100, 4)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, "hinge", l1=0.01), history=True)
    np.testing.assert_array_equal(result.history.x[-1], result.x)


def test_nan_in_x_is_named():
    X, y, _ = draw("absolute", 30, 4)
    X[4, 2] = np.nan
    with pytest.raises(ValueError, match="row 4"):
        gdfast.minimize(gdfast.LinearRisk(X, y, "absolute"))


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("layout", ["C", "F", "csc"])
@pytest.mark.parametrize("box", [None, (0, None)])
def test_screened_columns_match_a_linear_programme(name, layout, box):
    X, y, _ = draw(name, 30, 1200)
    result = fit(name, LAYOUTS[layout](X), y, l1=0.05, box=box)
    minimum, coef = programme(name, X, y, l1=0.05, box=box)
    assert result.certified
    assert result.fun == pytest.approx(minimum, rel=1e-8)
    np.testing.assert_array_equal(result.coef == 0, abs(coef) < 1e-12)


def test_many_rows_and_columns_match_dense_blocks():
    """Each three columns have rows of their own: one small problem, many times over."""
    X, y, _ = draw("absolute", 3, 3)
    small = fit("absolute", X, y, l2=0.1, fit_intercept=False)
    blocks = sp.kron(sp.eye_array(3000), X, format="csr")
    large = fit("absolute", blocks, np.tile(y, 3000), l2=0.1 / 3000, fit_intercept=False)
    assert large.fun == pytest.approx(small.fun, rel=1e-6)


@pytest.mark.parametrize("n", [100, 10_000])
def test_epsilon_insensitive_is_an_absolute_loss_on_both_edges(n):
    X, y, _ = draw("absolute", n, 4)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, EpsilonInsensitive(0.5), l1=0.01))
    edges = fit("absolute", np.vstack([X, X]), np.r_[y - 0.5, y + 0.5], l1=0.01)
    assert result.fun == pytest.approx(edges.fun - 0.5, rel=1e-8)


@pytest.mark.parametrize("layout", ["C", "csr"])
def test_timestamps(layout):
    X, y, _ = draw("quantile", 100, 3)
    X = np.round(1000 * X)
    raw = fit("quantile", LAYOUTS[layout](X + 1.8e12), y)
    assert raw.fun == pytest.approx(programme("quantile", X, y)[0], rel=1e-9)


def test_the_gap_of_a_descent_on_wide_sparse_data():
    X = sp.random_array((100, 400), density=0.05, format="csr", rng=0)
    risk = gdfast.LinearRisk(X, np.arange(100) % 2, "hinge", l2=1e-2)
    with pytest.warns(gdfast.ConvergenceWarning):
        short = gdfast.minimize(risk, method=gdfast.GD(step=1.0), max_iter=20)
    minimum = gdfast.minimize(risk, method="interior_point").fun
    assert short.gap == pytest.approx(short.fun / minimum - 1, rel=1e-3)


def test_a_fixed_step_fails_at_a_kink_and_is_told_why():
    risk = gdfast.ConstantRisk([1, 2, 10], "absolute")
    with pytest.warns(gdfast.ConvergenceWarning, match="decaying step"):
        result = gdfast.minimize(risk, x0=0.0, method=gdfast.GD(step=0.7))
    assert not result.success


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("layout", ["C", "csc"])
def test_the_gap_of_a_descent_is_its_true_distance(name, layout):
    X, y, _ = draw(name, 200, 4)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, LOSSES[name][0])
    minimum = programme(name, X, y)[0]
    with pytest.warns(gdfast.ConvergenceWarning):
        short = gdfast.minimize(risk, method=gdfast.GD(step=0.1), max_iter=20)
    assert short.certified
    assert short.gap == pytest.approx(short.fun / minimum - 1, rel=1e-3)
    long = gdfast.minimize(risk, method=gdfast.GD(step=0.1), tol=1e-2)
    assert long.success
    assert long.fun <= 1.01 * minimum


@pytest.mark.parametrize("q", [1e-5, 0.01, 0.999])
@pytest.mark.parametrize("l2", [0, 1e-3])
def test_extreme_quantiles_take_few_steps(q, l2):
    X, y, _ = draw("quantile", 5000, 4)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, gdfast.Quantile(q), l2=l2), max_iter=80)
    assert np.sum(y < result.predict(X)) == pytest.approx(5000 * q, abs=6)


@pytest.mark.parametrize("name", KINKED)
@pytest.mark.parametrize("shape", [(5, 40), (20, 200)])
def test_a_faint_penalty_picks_the_least_interpolant(name, shape):
    """Columns of 1e8 make a penalty faint; any that leaves no loss has the same minimiser."""
    X, y, _ = draw(name, *shape)
    result = fit(name, 1e8 * X, y, l1=1.0)
    assert result.certified
    assert result.fun == pytest.approx(programme(name, X, y, l1=1e-4)[0] * 1e-4, rel=1e-5)


@pytest.mark.parametrize("box", [(0.5, 2), (1, 1), (-1e30, 1e30)])
def test_boxes_that_exclude_zero_or_nothing(box):
    X, y, _ = draw("absolute", 80, 5)
    X[:, 3] = 7
    l1 = np.array([0.01, 1e6, 0, 0.01, 0.01])
    minimum = programme("absolute", X, y, l1=l1, box=box)[0]
    assert fit("absolute", X, y, l1=l1, box=box).fun == pytest.approx(minimum, rel=1e-10)


@pytest.mark.parametrize("layout", ["C", "F", "csr"])
@pytest.mark.parametrize("shape", [(40, 400), (90, 80), (400, 140)])
def test_an_l2_hinge_matches_its_dual(shape, layout):
    X, y, _ = draw("hinge", *shape)
    y = np.where(y > 0, 1.0, -1.0)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, "hinge", l2=0.05, fit_intercept=False)
    Z = X * y[:, np.newaxis] / np.sqrt(0.1) / len(y)
    dual = minimize(
        lambda a: (np.sum((a @ Z) ** 2) / 2 - a.mean(), Z @ (a @ Z) - 1 / len(y)),
        np.zeros(len(y)),
        jac=True,
        bounds=[(0, 1)] * len(y),
        options={"ftol": 0, "gtol": 1e-14},
    )
    result = gdfast.minimize(risk, method="interior_point")
    assert result.certified
    assert result.fun == pytest.approx(-dual.fun, rel=1e-6)


@pytest.mark.parametrize("layout", ["C", "csc"])
def test_a_collapsed_huber_scale_leaves_the_absolute_loss(layout):
    X, y, _ = draw("absolute", 50, 120)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, gdfast.JointHuber(1.35), l1=1e-3)
    result = gdfast.minimize(risk, history=True)
    assert result.scale < 1e-9
    assert result.fun == pytest.approx(2.7 * programme("absolute", X, y, l1=1e-3 / 2.7)[0], 1e-6)
    assert len(result.history.fun) == result.nit + 1


def test_huber_interpolates_wide_data_with_the_least_norm():
    X, y, _ = draw("absolute", 60, 500)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, gdfast.JointHuber(), l2=1e-6))
    expected = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean(), rcond=1e-10)[0]
    np.testing.assert_allclose(result.coef, expected, atol=1e-5)
