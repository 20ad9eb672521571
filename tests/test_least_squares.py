"""Least squares is solved to rounding."""

import re

import numpy as np
import pytest
import scipy.sparse

import gdfast

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley"] + [
    f"Wampler{i}" for i in range(1, 6)
]


def digits(estimate, certified):
    return -np.log10(np.max(abs(estimate / certified - 1)) + 1e-15)


@pytest.mark.parametrize("name", NIST)
def test_nist_within_a_digit_of_lstsq(data_folder, name):
    text = (data_folder / "nist" / "linear" / f"{name}.dat").read_text()
    certified = {
        int(i): float(b) for i, b in re.findall(r"^\s+B(\d+)\s+(\S+)\s+\S+\s*$", text, re.M)
    }
    data = np.loadtxt(text.splitlines()[60:])
    y, x = data[:, 0], data[:, 1:]
    intercept = 0 in certified
    X = x if x.shape[1] > 1 else x ** np.arange(1, max(certified) + 1)
    expected = np.roll(list(certified.values()), -intercept)
    peer = np.linalg.lstsq(np.column_stack([X, np.ones(len(y))]) if intercept else X, y)[0]
    result = gdfast.minimize(gdfast.LinearRisk(X, y, fit_intercept=intercept))
    assert digits(result.x, expected) >= max(digits(peer, expected) - 1, 5)


@pytest.mark.parametrize("shape", [(50, 4), (30_000, 25), (40, 90), (150, 3000), (3000, 300)])
@pytest.mark.parametrize("l2", [0.0, 0.3])
def test_several_targets_match_the_least_norm_solution(shape, l2):
    rng = np.random.default_rng(0)
    n, d = shape
    X = rng.standard_normal(shape) + 5
    X[:, 1], X[:, 2] = 3 * X[:, 0], 0.1
    Y = rng.standard_normal((n, 3)) * [1, 1e-6, 1e6]
    u, s, vt = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    gain = np.where(s > 1e-9 * s[0], s / (s**2 + n * l2 + 1e-300), 0)
    coef = (vt.T * gain @ u.T @ (Y - Y.mean(axis=0))).T
    result = gdfast.minimize(gdfast.LinearRisk(X, Y, l2=l2))
    assert result.coef.shape == (3, d)
    assert np.all(abs(result.coef - coef).max(axis=1) <= 1e-10 * abs(coef).max(axis=1))
    np.testing.assert_allclose(result.intercept, Y.mean(axis=0) - coef @ X.mean(axis=0), rtol=1e-8)


@pytest.mark.parametrize("n", [3, 200, 50_000])
@pytest.mark.parametrize("tol", [None, 1e-13, 0])
def test_a_perfect_fit_is_a_success(n, tol):
    X = np.random.default_rng(0).standard_normal((n, 2)) * [1e-3, 1e4]
    result = gdfast.minimize(gdfast.LinearRisk(X, X @ [400, -3e-4] + 0.2), tol=tol)
    np.testing.assert_allclose(result.x, [400, -3e-4, 0.2], rtol=1e-12)


def test_timestamps_keep_their_digits():
    t = 1.8e12 + 1000.0 * np.arange(30)
    result = gdfast.minimize(gdfast.LinearRisk(t, 0.004 * (t - t[0]) + 7))
    assert result.coef[0] == pytest.approx(0.004, rel=1e-13)


def test_float32_sums_are_accurate():
    X = np.random.default_rng(0).integers(2000, 9000, (400_000, 3)).astype(np.float32)
    result = gdfast.minimize(gdfast.LinearRisk(X, X @ np.array([2.0, -1, 4]) + 11))
    np.testing.assert_allclose(result.x, [2, -1, 4, 11], rtol=1e-10)


@pytest.mark.parametrize("gap", [1e-5, 1e-8, 1e-11])
def test_nearly_collinear_columns_are_resolved(gap):
    rng = np.random.default_rng(0)
    a, b, noise = rng.standard_normal((3, 500))
    X = np.column_stack([a, a + gap * b])
    exact = np.column_stack([a, (X[:, 1] - a) / gap, np.ones(500)])
    best = np.linalg.lstsq(exact, b + noise)[1][0] / 500
    first, second, intercept = gdfast.minimize(gdfast.LinearRisk(X, b + noise)).x
    # In these terms the huge coefficients cancel before anything is rounded.
    misses = exact @ [first + second, second * gap, intercept] - b - noise
    assert np.mean(misses**2) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4] * 2, [0, 0, 1, 1, 2, 3, 3, 4]])
def test_wide_data_with_repeated_rows(order, fit_intercept):
    rng = np.random.default_rng(0)
    X, y = rng.random((5, 20))[order], rng.random(len(order))
    coef = np.linalg.lstsq(X - fit_intercept * X.mean(axis=0), y - fit_intercept * y.mean())[0]
    result = gdfast.minimize(gdfast.LinearRisk(X, y, fit_intercept=fit_intercept))
    np.testing.assert_allclose(result.coef, coef, atol=1e-11)


def test_a_column_that_is_constant_but_for_rounding():
    rng = np.random.default_rng(0)
    x, y = rng.random((2, 100))
    result = gdfast.minimize(gdfast.LinearRisk(np.column_stack([x, (x + 0.7) - x]), y))
    slope, intercept = np.polyfit(x, y, 1)
    np.testing.assert_allclose(result.x, [slope, 0, intercept], atol=1e-11)


def test_wide_sparse_data_gets_the_least_norm():
    rng = np.random.default_rng(0)
    X = (rng.random((400, 900)) < 0.02) * rng.uniform(0.3, 3, 900)
    y = rng.standard_normal(400)
    result = gdfast.minimize(gdfast.LinearRisk(scipy.sparse.csr_array(X), y))
    np.testing.assert_allclose(
        result.coef, np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0], atol=1e-9
    )


@pytest.mark.parametrize("l2", [0.0, 1e-3])
@pytest.mark.parametrize("spread", [0, 3], ids=["alike", "six-decades"])
@pytest.mark.parametrize("shape", [(50_000, 7), (2500, 400), (90, 1200), (12, 40_000)])
def test_each_route_reaches_rounding(shape, spread, l2):
    rng = np.random.default_rng(1)
    n, d = shape
    X = (rng.standard_normal(shape) + 1) * np.logspace(-spread, spread, d)
    y = X[:, d // 2] + rng.standard_normal(n)
    centred = X - X.mean(axis=0)
    u, s, vt = np.linalg.svd(centred, full_matrices=False)
    gain = np.where(s > 1e-12 * s[0], s / (s**2 + n * l2 + 1e-300), 0)
    coef = vt.T * gain @ u.T @ (y - y.mean())
    result = gdfast.minimize(gdfast.LinearRisk(X, y, l2=l2))
    assert np.linalg.norm(result.coef - coef) <= (1e-9 if spread else 1e-12) * np.linalg.norm(coef)
    value = np.mean((centred @ coef + y.mean() - y) ** 2) + l2 * coef @ coef
    assert result.fun == pytest.approx(value, rel=1e-11, abs=1e-22)


def test_a_wide_fit_with_repeated_rows():
    rng = np.random.default_rng(2)
    X, y = np.tile(rng.standard_normal((40, 600)), (2, 1)), rng.standard_normal(80)
    result = gdfast.minimize(gdfast.LinearRisk(X, y, fit_intercept=False))
    np.testing.assert_allclose(result.coef, np.linalg.lstsq(X, y, rcond=1e-10)[0], atol=1e-12)
