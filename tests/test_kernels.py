"""The pass over the data, against NumPy. CI runs this file at every SIMD level."""

import numpy as np
import pytest
import scipy.sparse as sp
from reference import LAYOUTS, LOSSES, draw_targets, objective

import gdfast
from gdfast._runtime import thread_limit

# Around the SIMD widths, the register tiles and the blocks; then tall and wide enough for lanes.
SHAPES = [(3, 1), (7, 2), (8, 8), (9, 7), (17, 9), (63, 33), (129, 65), (513, 3), (1025, 17)]
SHAPES += [(20_011, 21), (37, 5003)]


def make_problem(name, shape, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    n, d = shape
    X = (rng.standard_normal(shape) * (rng.random(shape) < 0.7)).astype(dtype)
    outputs = 3 if name == "softmax" else 1
    theta = rng.standard_normal(outputs * (d + 1)) / np.sqrt(d + 1)
    return rng, X, draw_targets(name, rng.standard_normal(n), rng), theta


def assert_matches(risk, theta, expected):
    value, gradient = risk.value_and_gradient(theta)
    assert value == pytest.approx(expected[0], rel=1e-12)
    np.testing.assert_allclose(gradient, expected[1], rtol=0, atol=1e-12 * abs(expected[1]).max())
    assert risk.value(theta) == value


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["logistic", "softmax"])
def test_layouts_and_sizes(name, dtype, layout):
    for shape in SHAPES:
        _, X, y, theta = make_problem(name, shape, dtype=dtype)
        risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, name, l2=0.1)
        assert_matches(risk, theta, objective(name, theta, X.astype(float), y, l2=0.1))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", LOSSES)
def test_losses_with_weights_offsets_and_penalties(name, layout):
    for shape, fit_intercept in [((45, 6), True), ((1030, 11), False)]:
        rng, X, y, theta = make_problem(name, shape)
        n, d = shape
        theta = theta.reshape(-1, d + 1)[:, : d + fit_intercept].ravel()
        options = {
            "l2": rng.random(d),
            "l1": 0.3,
            "sample_weight": rng.random(n) * (np.arange(n) % 7 < 6),
            "offset": rng.standard_normal((n, 3) if name == "softmax" else n) / 4,
            "fit_intercept": fit_intercept,
        }
        risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, LOSSES[name][0], **options)
        assert_matches(risk, theta, objective(name, theta, X, y, **options))


@pytest.mark.parametrize(
    ("name", "loss"),
    [(name, entry[0]) for name, entry in LOSSES.items()]
    + [("squared", gdfast.JointHuber())]
    + [("gamma", gdfast.Tweedie(power, link="identity")) for power in (0, 1, 1.5, 2, 3)],
)
def test_gradient_matches_finite_differences(name, loss):
    rng, X, y, _ = make_problem(name, (50, 4))
    risk = gdfast.LinearRisk(X, y, loss, l2=0.01)
    theta = rng.standard_normal(risk.n_parameters) / 20
    theta[4:] += 0.9
    steps = 1e-6 * np.eye(len(theta))
    differences = [(risk.value(theta + s) - risk.value(theta - s)) / 2e-6 for s in steps]
    np.testing.assert_allclose(risk.gradient(theta), differences, atol=1e-7)


@pytest.mark.parametrize("name", [name for name in LOSSES if name != "softmax"])
@pytest.mark.parametrize("n", [2, 9, 4096, 4097, 70_001])
def test_constant_risk(name, n):
    _, _, y, _ = make_problem(name, (n, 1))
    value, slope = objective(name, [0.3], np.empty((n, 0)), y)
    got = gdfast.ConstantRisk(y, LOSSES[name][0]).value_and_gradient(0.3)
    assert got == pytest.approx((value, slope[0]), rel=1e-11)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_row_and_several_targets(layout):
    rng = np.random.default_rng(0)
    for n, k in [(1, 1), (1, 2), (40, 4), (300, 7), (300, 11)]:
        X, Y, table = rng.random((n, 19)), rng.random((n, k)), rng.random((k, 20))
        parts = [objective("squared", table[i], X, Y[:, i]) for i in range(k)]
        expected = sum(part[0] for part in parts), np.array([part[1] for part in parts])
        assert_matches(gdfast.LinearRisk(LAYOUTS[layout](X), Y), table, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(30_000, 20), (50, 9000)])
def test_bits_do_not_depend_on_threads(layout, shape):
    _, X, y, theta = make_problem("logistic", shape)
    risk = gdfast.LinearRisk(LAYOUTS[layout](X), y, "logistic")
    answers = set()
    for n_threads in (1, 2, 3, 8):
        with thread_limit(n_threads):
            value, gradient = risk.value_and_gradient(theta)
        answers.add((value, gradient.tobytes()))
    assert len(answers) == 1


def test_wide_indices_give_the_same_bits():
    _, X, y, theta = make_problem("logistic", (500, 30))
    narrow = sp.csr_array(X)
    wide = narrow.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    first, second = (gdfast.LinearRisk(A, y, "logistic").gradient(theta) for A in (narrow, wide))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize("name", ["logistic", "welsch", "poisson"])
def test_small_and_large_terms_keep_their_digits(name):
    loss, value, slope = LOSSES[name]
    y = {"logistic": np.array([1.0, -1.0]), "welsch": np.zeros(2), "poisson": np.zeros(2)}[name]
    risk = gdfast.LinearRisk(y if name == "logistic" else np.ones(2), y, loss, fit_intercept=False)
    for h in np.concatenate([-np.logspace(-12, 2.8, 60), np.logspace(-12, 2.8, 60)]):
        expected = value(h, y[0]), slope(h, y[0])
        assert risk.value_and_gradient(h) == pytest.approx(expected, rel=1e-12, abs=1e-300)


@pytest.mark.parametrize("name", LOSSES)
def test_huge_steps_give_no_nan(name):
    _, X, y, theta = make_problem(name, (50, 3))
    assert gdfast.LinearRisk(X, y, LOSSES[name][0]).value(theta * 1e100) >= 0
