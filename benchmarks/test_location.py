"""The best constant of many rows, beside its peers: `pytest benchmarks/test_location.py`."""

import numpy as np
import pytest
from statsmodels.robust import norms

import gdfast


@pytest.fixture(scope="module")
def y():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((100_000, 100))
    return np.where(rng.random(values.shape) < 0.1, 20 * values + 10, values)


@pytest.mark.parametrize(
    ("loss", "norm"), [("huber", norms.HuberT), ("tukey", norms.TukeyBiweight)]
)
def test_location(versus, y, loss, norm):
    def loop(rows=y):
        return [
            norms.estimate_location(row, np.median(abs(row - np.median(row))) / 0.67449, norm())
            for row in rows
        ]

    np.testing.assert_allclose(gdfast.location(y[:200], loss, axis=1), loop(y[:200]), atol=1e-4)
    versus(lambda: gdfast.location(y, loss, axis=1), {"statsmodels": (loop, 50)})


@pytest.mark.parametrize("axis", [0, 1, None])
def test_median(versus, y, axis):
    versus(
        lambda: gdfast.location(y, "absolute", axis), {"NumPy": (lambda: np.median(y, axis), None)}
    )
