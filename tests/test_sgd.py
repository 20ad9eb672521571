"""SGD with a given step, against the textbook's recurrence in NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from reference import LAYOUTS, LOSSES, draw_targets, objective

import gdfast
from gdfast import GD, SGD, LinearRisk, RobbinsMonro, minimize

pytestmark = pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")


def make_data(name, n=23, d=11, density=0.3):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < density)
    return X, draw_targets(name, X @ rng.standard_normal(d) / 3, rng), rng


def textbook(name, X, y, step, epochs, batch=1, bounds=(-np.inf, np.inf), l1=0.0, **risk):
    """Return every iterate of cyclic proximal SGD from zero."""
    n, d = X.shape
    weight, offset = risk.pop("sample_weight", np.ones(n)), risk.pop("offset", None)
    weight = weight / weight.mean()
    l2 = risk.pop("l2", 0.0)
    table = np.zeros((3 if name == "softmax" else 1, d + risk.get("fit_intercept", True)))
    iterates = [table.ravel()]
    for start in list(range(0, n, batch)) * epochs:
        rows, eta = slice(start, start + batch), step(len(iterates))
        own = {"sample_weight": weight[rows], "offset": None if offset is None else offset[rows]}
        gradient = objective(name, table, X[rows], y[rows], **own, **risk)[1].reshape(table.shape)
        gradient *= weight[rows].mean()
        gradient[:, :d] += 2 * l2 * table[:, :d]
        table = table - eta * gradient
        w = table[:, :d]
        w[:] = np.clip(np.sign(w) * np.maximum(abs(w) - eta * l1, 0), *bounds)
        iterates.append(table.ravel())
    return np.array(iterates)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_follows_the_recurrence(name, layout):
    X, y, rng = make_data(name)
    extras = {
        "l2": 0.05,
        "sample_weight": rng.random(len(y)) + 0.5,
        "offset": rng.random((len(y), 3) if name == "softmax" else len(y)) / 5,
    }
    step = RobbinsMonro(0.1, 2, 0.6)
    risk = LinearRisk(LAYOUTS[layout](X), y, LOSSES[name][0], **extras)
    result = minimize(risk, method=SGD(step, "cyclic"), max_iter=2, tol=0)
    expected = textbook(name, X, y, step, 2, **extras)[-1]
    np.testing.assert_allclose(result.x, expected, atol=1e-13)
    assert result.fun == pytest.approx(objective(name, expected, X, y, **extras)[0], rel=1e-12)


OPTIONS = {
    "bare": {},
    "no intercept": {"fit_intercept": False, "l2": 0.1},
    "l1": {"l1": 0.03},
    "elastic net": {"l1": 0.01, "l2": 0.1},
    "sign-flipping l2": {"l2": 3.5},
    "vanishing scale": {"l2": 2.4, "l1": 0.002},
    "per feature": {"l1": np.linspace(0, 0.05, 41), "l2": np.linspace(0.2, 0, 41)},
    "bounds": {"bounds": (-0.02, 0.1), "l1": 0.003, "l2": 0.02},
    "non-negative": {"bounds": (0.0, np.inf), "l2": 0.02},
}


@pytest.mark.parametrize("average", [False, True, 7])
@pytest.mark.parametrize("batch", [1, 2, 40])
@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("name", ["logistic", "softmax"])
def test_options_in_every_layout(name, option, batch, average):
    X, y, _ = make_data(name, n=45, d=41, density=0.1)
    X = X.astype(np.float32).astype(np.float64)
    extras = dict(OPTIONS[option])
    iterates = textbook(name, X, y, lambda t: 0.2, 4, batch, **extras)
    expected = iterates[int(average) :].mean(axis=0) if average else iterates[-1]
    bounds, method = extras.pop("bounds", None), SGD(0.2, "cyclic", batch, average)
    wide = sp.csr_array(X.astype(np.float32))
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for matrix in (X, np.asfortranarray(X, np.float32), sp.csr_array(X), wide):
        risk = LinearRisk(matrix, y, name, **extras)
        result = minimize(risk, method=method, bounds=bounds, max_iter=4, tol=0)
        assert result.nit == 4
        np.testing.assert_allclose(result.x, expected, atol=1e-11)
        if not average:
            np.testing.assert_array_equal(result.x == 0, expected == 0)


@pytest.mark.parametrize("d", [1, 7, 8, 9, 16, 17, 33])
def test_row_lengths_around_the_vector_width(d):
    X, y, _ = make_data("squared", d=d, density=1)
    for batch in (1, 3):
        result = minimize(LinearRisk(X, y), method=SGD(0.01, "cyclic", batch), max_iter=1)
        expected = textbook("squared", X, y, lambda t: 0.01, 1, batch)[-1]
        np.testing.assert_allclose(result.x, expected, atol=1e-14)


@pytest.mark.parametrize("layout", ["C", "csr"])
def test_history_of_every_step(layout):
    X, y, _ = make_data("squared")
    risk = LinearRisk(LAYOUTS[layout](X), y, l1=0.02, l2=0.1)
    method = SGD(lambda t: 0.1 / t, "cyclic")
    steps = minimize(risk, method=method, max_iter=2, history="step").history
    expected = textbook("squared", X, y, lambda t: 0.1 / t, 2, l1=0.02, l2=0.1)
    np.testing.assert_allclose(steps.x, expected, atol=1e-14)
    np.testing.assert_allclose(steps.fun, [risk.value(x) for x in expected])
    epochs = minimize(risk, method=method, max_iter=2, history=True).history
    np.testing.assert_allclose(epochs.x, expected[:: len(y)], atol=1e-14)


def drawn_rows(sampling, seed, n=6, epochs=300):
    """With a step of 1/2 a constant jumps to the target of the row that was drawn."""
    risk, method = gdfast.ConstantRisk(np.arange(n)), SGD(0.5, sampling, seed=seed)
    history = minimize(risk, method=method, max_iter=epochs, history="step").history
    return history.x[1:].round().astype(int).reshape(epochs, n)


def test_samplings():
    assert (drawn_rows("cyclic", 0) == np.arange(6)).all()
    shuffled, uniform = drawn_rows("shuffle", 0), drawn_rows("uniform", 0)
    assert (np.sort(shuffled) == np.arange(6)).all()
    assert (np.sort(uniform) != np.arange(6)).any(axis=1).mean() > 0.9
    for place in (*shuffled.T, *uniform.T):
        assert np.bincount(place, minlength=6) == pytest.approx(50, abs=4 * 6.5)
    assert (drawn_rows("shuffle", 0) == shuffled).all()
    assert (drawn_rows("shuffle", 1) != shuffled).any()


@pytest.mark.parametrize("step", [None, RobbinsMonro(0.1, 10)])
@pytest.mark.parametrize("sampling", ["shuffle", "uniform"])
def test_same_bits_for_any_thread_count(sampling, step):
    X, y, _ = make_data("logistic", n=150_000, d=3)
    risk, method = LinearRisk(X, y, "logistic"), SGD(step, sampling)
    one, three = (minimize(risk, method=method, max_iter=2, n_threads=n) for n in (1, 3))
    np.testing.assert_array_equal(one.x, three.x)


def test_steps_are_counted_across_chunks():
    """With steps of 1 / (2 t), a constant is the running mean of its targets."""
    y = np.random.default_rng(0).exponential(size=200_000)
    method = SGD(RobbinsMonro(0.5, 0, 1))
    assert minimize(gdfast.ConstantRisk(y), method=method).x == pytest.approx(y.mean(), rel=1e-11)


def test_zero_weights_are_absent_rows():
    X, y, rng = make_data("squared")
    weight, method = rng.integers(0, 3, len(y)), SGD(0.02, seed=3)
    kept = weight > 0
    risks = (
        LinearRisk(X, y, sample_weight=weight),
        LinearRisk(X[kept], y[kept], sample_weight=weight[kept]),
    )
    np.testing.assert_array_equal(*(minimize(r, method=method, max_iter=3).x for r in risks))


def test_several_targets_are_separate_problems():
    X, y, rng = make_data("squared")
    Y, method = np.column_stack([y, rng.random(len(y))]), SGD(0.02)
    apart = [minimize(LinearRisk(X, t, l2=0.1), method=method, max_iter=3).x for t in Y.T]
    for matrix in (X, sp.csr_array(X)):
        together = minimize(LinearRisk(matrix, Y, l2=0.1), method=method, max_iter=3)
        np.testing.assert_allclose(together.x, np.concatenate(apart), atol=1e-14)


def test_a_full_cyclic_batch_is_gradient_descent():
    X, y, _ = make_data("logistic", n=70)
    risk = LinearRisk(X, y, "logistic", l2=0.01)
    methods = SGD(0.5, "cyclic", batch_size=70), GD(0.5)
    paths = [minimize(risk, method=m, max_iter=8, tol=0, history=True).history.x for m in methods]
    np.testing.assert_allclose(*paths, atol=1e-14)


def test_robbins_monro_steps_approach_the_ridge_solution():
    X, y, _ = make_data("squared", n=200, d=3, density=1)
    Xc, yc = X - X.mean(axis=0), y - y.mean()
    w = np.linalg.solve(Xc.T @ Xc + 200 * 0.1 * np.eye(3), Xc.T @ yc)
    method = SGD(RobbinsMonro(1, 10, 0.75), "uniform")
    result = minimize(LinearRisk(X, y, l2=0.1), method=method)
    best = objective("squared", np.append(w, y.mean() - X.mean(axis=0) @ w), X, y, l2=0.1)[0]
    assert result.success
    assert best <= result.fun <= best * (1 + 1e-3)
    np.testing.assert_allclose(result.coef, w, atol=0.04)


@pytest.mark.parametrize("batch", [1, 4])
def test_a_large_step_diverges(batch):
    risk = gdfast.ConstantRisk([-4, -2, 2, 4])
    with pytest.warns(gdfast.ConvergenceWarning, match="step is too large"):
        result = minimize(risk, 4.0, method=SGD(1.5, batch_size=batch))
    assert result.status == "diverged"
    assert result.nit < 50


def test_an_overflow_returns_the_last_finite_point():
    X, y, _ = make_data("squared", n=500)
    result = minimize(LinearRisk(1e3 * X, y), method=SGD(0.1), max_iter=1)
    assert result.status == "diverged"
    assert not result.x.any()
    assert result.fun == pytest.approx(np.mean(y**2))


def test_the_noise_of_a_constant_step_is_no_success():
    result = minimize(gdfast.ConstantRisk([-4, -2, 2, 4]), method=SGD(0.4, "cyclic"), max_iter=50)
    assert result.status == "max_iter"
    assert "decaying" in result.message


@pytest.mark.parametrize("step", [None, 0.01])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", ["squared", "hinge"])
def test_nan_in_x_is_named(name, layout, step):
    X, y, _ = make_data(name)
    X[5, 2] = np.nan
    with pytest.raises(ValueError, match="row 5, column 2"):
        minimize(LinearRisk(LAYOUTS[layout](X), y, name), method=SGD(step), max_iter=1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"step": 0}, "step must be positive"),
        ({"step": "fast"}, "step must be a number"),
        ({"sampling": "random"}, "sampling must be one of"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"average": -1}, "average must be at least 1"),
        ({"seed": 0.5}, "seed must be an integer"),
        ({"update": gdfast.Adam()}, "needs a step"),
        ({"step": 0.1, "update": "adam"}, "update must be"),
    ],
)
def test_bad_fields(fields, message):
    with pytest.raises((TypeError, ValueError), match=message):
        SGD(**fields)
