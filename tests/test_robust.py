"""Automatic scales, and the starts of the losses that are not convex."""

import numpy as np
import pytest
from reference import LAYOUTS

import gdfast
from gdfast import LinearRisk, minimize

CORRUPTIONS = ["scattered", "one side", "near", "constant", "gross", "one end", "another line"]


def corrupted(kind, n, d, seed=0):
    """Return data with noise of 0.1 and 30% of the targets corrupted, and the true parameters."""
    rng = np.random.default_rng(seed)
    X, theta = rng.standard_normal((n, d)), rng.uniform(1, 2, d + 1)
    y = X @ theta[:-1] + theta[-1] + 0.1 * rng.standard_normal(n)
    count = int(0.3 * n)
    bad = np.argsort(X[:, 0])[-count:] if kind == "one end" else rng.permutation(n)[:count]
    y[bad] = {
        "scattered": y[bad] + 50 * rng.standard_normal(count),
        "one side": y[bad] + rng.uniform(5, 50, count),
        "near": y[bad] + 1,
        "constant": 0,
        "gross": 1e12,
        "one end": y[bad] + 20,
        "another line": -y[bad],
    }[kind]
    return X, y, theta


@pytest.mark.parametrize("loss", ["welsch", "tukey", gdfast.Welsch(0.3)], ids=str)
@pytest.mark.parametrize("kind", CORRUPTIONS)
@pytest.mark.parametrize("shape", [(100, 1), (300, 5), (2000, 30), (40_000, 3)], ids=str)
def test_the_true_line_survives_corruption(loss, kind, shape):
    X, y, theta = corrupted(kind, *shape)
    result = minimize(LinearRisk(X, y, loss))
    assert result.success
    np.testing.assert_allclose(result.x, theta, atol=0.06)
    assert result.scale is None or 0.07 < result.scale < 0.14


@pytest.mark.parametrize("n", [2000, 60_000])
def test_scale_estimates_the_deviation_of_normal_noise(n):
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((n, 20)), 3 * rng.standard_normal(n)
    assert LinearRisk(X, X.sum(axis=1) + noise, "huber").scale == pytest.approx(3, rel=0.04)


@pytest.mark.parametrize("loss", ["huber", "welsch", "tukey"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_weights_offsets_layouts_and_units_change_nothing(loss, layout):
    X, y, _ = corrupted("scattered", 60, 3)
    rng = np.random.default_rng(1)
    counts, offset, scales = rng.integers(0, 4, 60), rng.standard_normal(60), [1e-8, 1, 1e8]
    rows = rng.permutation(np.repeat(np.arange(60), counts))
    plain = minimize(LinearRisk(X[rows], y[rows], loss), tol=1e-12)
    risk = LinearRisk(
        LAYOUTS[layout](X * scales),
        1e6 * (y + offset),
        loss,
        sample_weight=counts / 7,
        offset=1e6 * offset,
    )
    other = minimize(risk, tol=1e-12)
    assert other.scale == pytest.approx(1e6 * plain.scale, rel=1e-7)
    np.testing.assert_allclose(other.coef * scales, 1e6 * plain.coef, rtol=1e-6)


@pytest.mark.parametrize("loss", ["huber", "welsch", "tukey"])
@pytest.mark.parametrize("slope", [0, 2])
@pytest.mark.parametrize("last", [0, 500])
def test_an_exact_fit_has_a_positive_scale(loss, slope, last):
    x = np.arange(1.0, 21)
    result = minimize(LinearRisk(x, slope * x + last * (x == 20), loss))
    assert result.scale > 0
    np.testing.assert_allclose(result.x, [slope, 0], atol=1e-6)


@pytest.mark.parametrize("n", [3000, 300_000])
def test_a_rare_group_is_not_taken_for_outliers(n):
    X, y, theta = corrupted("one side", n, 2)
    rare = np.zeros(n)
    rare[np.flatnonzero(abs(y - X @ theta[:2] - theta[2]) < 1)[:5]] = 1
    result = minimize(LinearRisk(np.column_stack([X, rare]), y + 100 * rare, "tukey"))
    assert result.coef[2] == pytest.approx(100, abs=0.3)


def test_wide_data_takes_its_scale_from_unseen_rows():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 400))
    y = X[:, :3] @ [3, -3, 2] + 0.3 * rng.standard_normal(200)
    y[:30] += 50
    result = minimize(LinearRisk(X, y, "tukey", l1=0.05))
    assert 0.2 < result.scale < 1
    np.testing.assert_allclose(result.coef, np.r_[3, -3, 2, np.zeros(397)], atol=0.2)


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (gdfast.Huber(1.345 * 2.441), [0.8294, 0.9261, -0.1278, -41.0265]),
        (gdfast.Tukey(4.685 * 2.28189), [0.9275, 0.6507, -0.1123, -42.2853]),
    ],
)
def test_stackloss(data_folder, loss, expected):
    table = np.loadtxt(data_folder / "robust" / "stackloss.csv", delimiter=",", skiprows=1)
    result = minimize(LinearRisk(table[:, :-1], table[:, -1], loss), tol=1e-12)
    np.testing.assert_allclose(result.x, expected, atol=1e-3)


@pytest.mark.parametrize("n", [50, 30_000])
def test_nan_in_x_is_named(n):
    X, y, _ = corrupted("near", n, 2)
    X[17, 1] = np.nan
    with pytest.raises(ValueError, match="row 17"):
        minimize(LinearRisk(X, y, "welsch"))


@pytest.mark.parametrize("l2", [0, 0.1])
def test_weights_equal_repeated_rows_on_wide_data(l2):
    rng = np.random.default_rng(0)
    X, y, counts = rng.random((15, 30)), rng.integers(0, 3, 15), rng.integers(0, 5, 15)
    weighted = minimize(LinearRisk(X, y, "tukey", l2=l2, sample_weight=counts), tol=1e-12)
    risk = LinearRisk(X.repeat(counts, axis=0), y.repeat(counts), "tukey", l2=l2)
    np.testing.assert_allclose(weighted.x, minimize(risk, tol=1e-12).x, atol=1e-7)


def test_chunks_start_from_a_convex_fit():
    X, y, theta = corrupted("one side", 600, 3)
    chunks = [(X[:200], y[:200]), (X[200:], y[200:])]
    result = minimize(LinearRisk.from_chunks(chunks, gdfast.Tukey(0.5)))
    np.testing.assert_allclose(result.x, theta, atol=0.06)
