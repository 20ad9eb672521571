"""The best constant: `Exact` and `location`."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import median_abs_deviation

import gdfast
from gdfast import ConstantRisk, Quantile, Tukey, Welsch, location, minimize

REDESCENDING = {
    Welsch: lambda z: -np.expm1(-(z**2)),
    Tukey: lambda z: 1 - np.maximum(0, 1 - z**2) ** 3,
}


@pytest.mark.parametrize("n", [1, 2, 7, 40, 20_000])
@pytest.mark.parametrize("q", [0.01, 0.25, 0.5, 0.9])
@pytest.mark.parametrize("digits", [0, 12])
def test_weighted_quantile_is_that_of_the_repeated_rows(n, q, digits):
    rng = np.random.default_rng(n)
    y, offset = np.round(rng.standard_normal((2, n)) * 3, digits)
    counts = np.r_[1, rng.integers(0, 4, n - 1)]
    repeated = np.repeat(y - offset, counts)
    expected = pytest.approx(np.quantile(repeated, q, method="averaged_inverted_cdf"), abs=1e-15)
    result = minimize(ConstantRisk(y, Quantile(q), sample_weight=counts / 10, offset=offset))
    assert (result.x, result.method, result.gap, result.certified) == (expected, "exact", 0, True)
    assert minimize(ConstantRisk(repeated, Quantile(q))).x == expected


def test_median_of_an_even_count_is_the_middle_and_obeys_bounds():
    risk = ConstantRisk([-4, -2, 2, 4], "absolute")
    result = minimize(risk)
    assert (result.x, result.fun) == (0, 3)
    assert minimize(risk, bounds=[(3, 9)]).x == 3


@pytest.mark.parametrize("loss", REDESCENDING)
@pytest.mark.parametrize("seed", range(40))
def test_global_minimum_beats_a_fine_grid(loss, seed):
    rng = np.random.default_rng(seed)
    modes = rng.uniform(0, 30, rng.choice([1, 2, 12]))
    y = rng.choice(modes, 60) + rng.standard_normal(60) * rng.choice([0.05, 1])
    weights = rng.random(60) if seed % 2 else np.ones(60)
    threshold = rng.choice([0.02, 0.3, 2, 10])
    low, high = (10, 20) if seed % 5 == 0 else (-5, 35)

    def risk(h):
        return REDESCENDING[loss](np.subtract.outer(h, y) / threshold) @ weights

    result = minimize(
        ConstantRisk(y, loss(threshold), sample_weight=weights if seed % 2 else None),
        bounds=[(low, high)] if seed % 5 == 0 else None,
    )
    grid = np.add.outer(y, np.linspace(-1, 1, 101) * threshold).ravel().clip(low, high)
    assert result.success
    assert low <= result.x <= high
    assert risk(result.x) <= risk(grid).min() * (1 + 1e-12)


@pytest.mark.parametrize("loss", REDESCENDING)
@pytest.mark.parametrize("unit", [1e-100, 1, 1e100])
def test_a_tiny_threshold_finds_the_closest_pair(loss, unit):
    y = np.r_[np.arange(5000.0), 1234 + 1e-4, 1e12] * unit
    result = minimize(ConstantRisk(y, loss(1e-3 * unit)))
    assert result.x / unit == pytest.approx(1234 + 5e-5, abs=1e-9)


def test_welsch_worked_values():
    y = [1, 2, 3, 1000]
    assert minimize(ConstantRisk(y, Welsch(5))).x == pytest.approx(2, abs=1e-12)
    assert minimize(ConstantRisk(y, Welsch(1e9))).x == pytest.approx(251.5, abs=1e-8)


def test_a_flat_risk_ends():
    assert 20 < minimize(ConstantRisk(np.arange(500.0), Welsch(8)), tol=0).x < 480


def test_chem(data_folder):
    y = np.loadtxt(data_folder / "robust" / "chem.csv", skiprows=1)
    loss = gdfast.Huber(1.5 * 0.526323)
    assert location(y, loss) == pytest.approx(3.206724, abs=1e-5)
    assert minimize(ConstantRisk(y, loss), tol=1e-12).x == pytest.approx(3.206724, abs=1e-5)
    assert ConstantRisk(y, "huber").scale == pytest.approx(0.526323, abs=1e-5)


def test_huber_location_solves_its_equation():
    y = np.random.default_rng(0).standard_cauchy((200, 31)) + 1e6
    for row, found in zip(y, location(y, axis=1), strict=True):
        delta = 1.345 * median_abs_deviation(row, scale="normal")
        root = brentq(lambda h, r=row, d=delta: np.clip(r - h, -d, d).sum(), 0, 2e6, xtol=1e-10)
        assert found == pytest.approx(root, abs=1e-8)


LOSSES = ["squared", "absolute", Quantile(0.3), "huber", "welsch", "tukey", Welsch(0.1), "gamma"]


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_location_is_the_minimiser_of_each_slice(loss):
    rng = np.random.default_rng(0)
    y, weights = rng.lognormal(size=(3, 25, 4)), rng.random(25)
    y[rng.random(y.shape) < 0.2] = np.nan
    found = location(y, loss, axis=1, sample_weight=weights, nan_policy="omit")
    for i, j in np.ndindex(3, 4):
        seen = ~np.isnan(y[i, :, j])
        risk = ConstantRisk(y[i, seen, j], loss, sample_weight=weights[seen])
        assert found[i, j] == pytest.approx(minimize(risk, tol=1e-14).x, abs=1e-7)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes_follow_numpy(axis, keepdims):
    y = np.random.default_rng(0).integers(0, 99, (4, 6, 10))[:, ::-1, ::2]
    found = location(y, "absolute", axis, keepdims=keepdims)
    np.testing.assert_array_equal(found, np.median(y, axis, keepdims=keepdims), strict=True)


@pytest.mark.parametrize("loss", ["huber", "welsch", "tukey"])
def test_mostly_equal_values_give_that_value(loss):
    y = [[2, 2, 2, 2, 1e12], [0, 0, 0, 1, 5], [7, 7, 7, 7, 7], [0, 0, 0, 0, 0]]
    np.testing.assert_allclose(location(y, loss, axis=1), [2, 0, 7, 0], atol=1e-10)


def test_missing_values():
    y = np.ma.masked_equal([[1, 9, 3], [9, 9, 9]], 9)
    np.testing.assert_array_equal(location(y, axis=1, nan_policy="omit"), [2, np.nan])


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, np.nan], {}, "nan_policy"),
        ([1, np.inf], {"nan_policy": "omit"}, "infinity"),
        ([], {}, "empty"),
        ([1, 2], {"axis": 1}, "axis 1"),
        ([1, 2], {"loss": "hinge"}, "does not serve"),
        ([0, 0], {"loss": "poisson"}, "positive mean"),
        ([1, 2], {"sample_weight": [1, 2, 3]}, "shape"),
        ([1, 2], {"sample_weight": [0, 0]}, "all zero"),
        (["a"], {}, "text"),
    ],
)
def test_bad_input_is_named(y, options, message):
    with pytest.raises(ValueError, match=message):
        location(y, **options)


def test_dask_starts_in_the_best_mode():
    da = pytest.importorskip("dask.array")
    y = np.repeat([0, 10, 20], [1000, 1000, 1500]) + np.random.default_rng(0).normal(0, 0.1, 3500)
    result = minimize(ConstantRisk(da.from_array(y, chunks=2000), Welsch(1.0)))
    assert result.x == pytest.approx(20, abs=0.02)


@pytest.mark.parametrize("loss", ["huber", "tukey", Welsch(1e-300)], ids=str)
@pytest.mark.parametrize("y", [[1e308, 1.7e308, -1e308], [1, 2, 1e308], [1e-320, 2e-320, 4e-320]])
def test_the_ends_of_the_range_of_doubles(loss, y):
    assert min(y) <= location(y, loss) <= max(y)
