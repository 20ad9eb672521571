"""The duality gap is an upper bound everywhere, and tight at the minimum."""

import numpy as np
import pytest
from reference import LOSSES, draw_targets

import gdfast

SMOOTH = ["squared", "logistic", "softmax", "poisson", "gamma", "tweedie", "huber", "squared_hinge"]


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "penalty", [{"l2": 0.05}, {"l1": 0.02}, {"l1": [0, 0.1, 0.1], "l2": [1, 0, 0.1]}]
)
@pytest.mark.parametrize("name", [*SMOOTH, "absolute", "quantile", "hinge"])
def test_bound(name, penalty, fit_intercept):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 3)) + 1
    y = draw_targets(name, X[:, 0] - 1, rng)
    offset = rng.random((80, 3) if name == "softmax" else 80)
    options = {"sample_weight": rng.random(80), "offset": offset, "fit_intercept": fit_intercept}
    risk = gdfast.LinearRisk(X, y, LOSSES[name][0], **penalty, **options)
    best = gdfast.minimize(risk, tol=1e-11)
    for size in (1e-4, 1e-2, 0.3, 3):
        theta = best.x + size * rng.standard_normal(best.x.shape)
        assert risk.value(theta) - best.fun - 1e-12 <= risk.duality_gap(theta) < np.inf
    if name in SMOOTH:
        assert risk.duality_gap(best.x) <= 1e-6 * best.fun


def test_bound_with_a_fitted_scale():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 3))
    risk = gdfast.LinearRisk(X, X[:, 0] + rng.standard_t(2, 80), gdfast.JointHuber(), l2=0.1)
    best = gdfast.minimize(risk)
    assert risk.duality_gap(best.x) <= 1e-9
    for factor in (0.1, 0.9, 1.1, 5):
        assert risk.duality_gap(factor * best.x) >= risk.value(factor * best.x) - best.fun


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"loss": gdfast.Welsch(1), "l2": 1}, "convex"), ({"l2": [1, 0]}, "every feature")],
)
def test_refusals(options, cause):
    with pytest.raises(ValueError, match=cause):
        gdfast.LinearRisk(np.eye(2), [1, 2], **options).duality_gap(np.zeros(3))
