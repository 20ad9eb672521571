"""Problems on hard raw data whose optimum is known, because the penalties are chosen to suit it."""

from dataclasses import dataclass

import numpy as np
from reference import LOSSES, draw_targets, objective
from scipy.optimize import root

import gdfast


def raw_columns(rng, n, d, density=1.0):
    """Return centred columns with scales from 1e-8 to 1e8, some collinear, and large means."""
    Z = rng.standard_normal((n, d))
    if density < 1:
        Z *= rng.random((n, d)) < density
    for j in np.flatnonzero(rng.random(d) < rng.choice([0, 0.3])):
        Z[:, j] = Z[:, rng.integers(d)] + rng.choice([0, 1e-5, 1e-2, 0.3]) * Z[:, j]
    scales = 10 ** (rng.uniform(-8, 8, d) * rng.choice([0, 1]))
    means = scales * 10 ** rng.uniform(0, 6, d) * (rng.random(d) < min(density, 0.5) / 2)
    return (Z * scales + means) - means, scales, means


@dataclass
class Planted:
    name: str
    centred: np.ndarray
    means: np.ndarray
    y: np.ndarray
    keywords: dict
    bounds: list | None
    best: np.ndarray  # with intercepts for the centred columns

    def risk(self, layout):
        X = layout(self.centred + self.means)
        return gdfast.LinearRisk(X, self.y, LOSSES[self.name][0], **self.keywords)

    def excess(self, result):
        """Return how far the result's risk is above the minimum, as a share of it."""
        table = result.x.reshape(self.best.shape).copy()
        if self.keywords["fit_intercept"]:
            table[:, -1] += table[:, :-1] @ self.means
        found, least = (
            objective(self.name, x, self.centred, self.y, **self.keywords)[0]
            for x in (table, self.best)
        )
        return found / least - 1


def plant(name, rng, n, d, density=1.0):
    """Fix the predictions with an offset, then pick penalties and bounds that make them optimal."""
    X, scales, means = raw_columns(rng, n, d, density)
    fit_intercept = rng.random() < 0.8
    outputs = 3 if name == "softmax" else 1
    score = rng.standard_normal(n)
    y = draw_targets(name, score, rng)
    weight = rng.integers(0, 4, n) + 1.0 * (np.arange(n) < 3) if rng.random() < 0.5 else None
    h = 0.5 * np.outer(score, [-1, 0, 1]) if outputs == 3 else 0.5 * score

    def gradient(shift):
        theta = np.column_stack([np.zeros((outputs, d)), shift])
        return objective(name, theta, X, y, sample_weight=weight, offset=h)[1].reshape(outputs, -1)

    shift = root(lambda b: gradient(b)[:, -1], np.zeros(outputs), method="lm", tol=1e-15).x
    pull = -gradient(shift)[:, :d]
    # In each chosen column, the output that is pulled hardest gets a coefficient.
    strongest = np.abs(pull).max(axis=0)
    chosen = (rng.random(d) < min(0.6, n / d / 4)) & (strongest > 1e-9 * scales)
    size = rng.uniform(0.1, 1, d) / scales / np.sqrt(1 + chosen.sum() * density)
    w = np.sign(pull) * size * chosen * (np.abs(pull) == strongest)
    ridge_share = rng.choice([0, 0, 0.5])
    l2 = ridge_share * strongest / (2 * size)
    l1 = strongest * np.where(chosen, 1 - ridge_share, rng.uniform(1.01, 2, d))
    if ridge_share:
        w = np.sign(pull) * np.maximum(np.abs(pull) - l1, 0) / np.where(chosen, 2 * l2, 1.0)
    bounds = None
    if outputs == 1 and rng.random() < 0.5:
        held = rng.random(d) < rng.choice([0.3, 1.0])
        l1 = np.where(held, l1 * rng.choice([0, 0.5]), l1)
        bounds = [
            (None, None) if not held[j] else (None, w[0, j]) if pull[0, j] > 0 else (w[0, j], None)
            for j in range(d)
        ]
    intercept = rng.standard_normal(outputs) * fit_intercept
    offset = h + np.squeeze(shift - intercept - X @ w.T)
    keywords = {"l1": l1, "l2": l2, "sample_weight": weight, "offset": offset}
    best = np.column_stack([w, intercept]) if fit_intercept else w
    keywords["fit_intercept"] = fit_intercept
    return Planted(name, X, means * fit_intercept, y, keywords, bounds, best)
