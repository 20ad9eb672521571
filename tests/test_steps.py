"""Schedules, and the update rules against their published recurrences."""

import numpy as np
import pytest
from scipy.optimize import nnls

import gdfast
from gdfast import GD, SGD, Adam, LinearRisk, Momentum, Nesterov, RobbinsMonro, minimize

pytestmark = pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")

rng = np.random.default_rng(0)
X, y = rng.standard_normal((12, 4)), rng.standard_normal(12)
ETA, BETA = 0.02, 0.8


def polyak(gradient, x, count):
    velocity = 0
    for t in range(count):
        velocity = BETA * velocity - ETA * gradient(x, t)
        x = x + velocity
        yield x


def sutskever(gradient, x, count):
    """Sutskever and others (2013), equations 3 and 4; yields the points that they look ahead to."""
    velocity = 0
    for t in range(count):
        velocity = BETA * velocity - ETA * gradient(x + BETA * velocity, t)
        x = x + velocity
        yield x + BETA * velocity


def kingma_ba(gradient, x, count):
    m = v = 0
    for t in range(1, count + 1):
        g = gradient(x, t - 1)
        m, v = BETA * m + (1 - BETA) * g, 0.99 * v + 0.01 * g**2
        x = x - ETA * m / (1 - BETA**t) / (np.sqrt(v / (1 - 0.99**t)) + 1e-3)
        yield x


RULES = [(Momentum(BETA), polyak), (Nesterov(BETA), sutskever), (Adam(BETA, 0.99, 1e-3), kingma_ba)]


@pytest.mark.parametrize("stochastic", [False, True])
@pytest.mark.parametrize(("update", "recurrence"), RULES)
def test_published_recurrences(update, recurrence, stochastic):
    def gradient(w, t):
        rows = [t % 12] if stochastic else np.arange(12)
        return 2 * X[rows].T @ (X[rows] @ w - y[rows]) / len(rows) + 0.2 * w

    risk, x0 = LinearRisk(X, y, l2=0.1, fit_intercept=False), np.ones(4)
    method = SGD(ETA, "cyclic", update=update) if stochastic else GD(ETA, update=update)
    result = minimize(risk, x0, method=method, max_iter=2 if stochastic else 24, history="step")
    np.testing.assert_allclose(result.history.x[1:], list(recurrence(gradient, x0, 24)), atol=1e-13)


@pytest.mark.parametrize("update", [rule for rule, _ in RULES])
def test_rules_keep_the_minimum_under_bounds(update):
    risk, method = LinearRisk(X, y, fit_intercept=False), SGD(ETA, batch_size=12, update=update)
    result = minimize(risk, np.ones(4), method=method, bounds=(0, None), tol=1e-12, history=True)
    expected = nnls(X, y)[0]
    np.testing.assert_allclose(result.x, expected, atol=1e-5)
    assert (result.x == 0).tolist() == (expected == 0).tolist()
    assert result.history.x.min() == 0


def test_robbins_monro():
    assert RobbinsMonro(alpha=2, tau0=10, kappa=0.75)(6) == 0.25
    with pytest.raises(ValueError, match="squares of the steps would sum to infinity"):
        RobbinsMonro(kappa=0.5)
    with pytest.raises(ValueError, match="finite sum"):
        RobbinsMonro(kappa=1.01)
    with pytest.raises(ValueError, match="tau0"):
        RobbinsMonro(tau0=-1)


def test_a_schedule_must_return_positive_steps():
    with pytest.raises(ValueError, match=r"step\(3\) must be positive"):
        minimize(gdfast.ConstantRisk(y), method=SGD(lambda t: 3 - t))


@pytest.mark.parametrize(
    "make", [lambda: Momentum(1), lambda: Nesterov(-0.1), lambda: Adam(beta2=1)]
)
def test_decay_rates_lie_below_one(make):
    with pytest.raises(ValueError, match="below 1"):
        make()
