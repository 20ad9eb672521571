"""Seeded problems with the faults of raw data, and their optima by independent means."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from reference import LOSSES, draw_targets, objective

KINDS = [
    "plain",
    "scales",
    "means",
    "collinear",
    "rare",
    "sorted",
    "weights",
    "outliers",
    "everything",
]


@dataclass
class HardProblem:
    name: str
    X: np.ndarray
    y: np.ndarray
    options: dict

    def error(self, theta):
        """Return (R(theta) - R*) / R*, where R* comes from Newton's method in a whitened basis."""
        (n, d), l2 = self.X.shape, self.options["l2"]
        weights = self.options["sample_weight"]
        centre = np.median(self.X, axis=0)
        centred = self.X - centre
        table = np.reshape(theta, (-1, d + 1)).copy()
        table[:, d] = table[:, d] + table[:, :d].astype(np.longdouble) @ centre
        value, _ = objective(self.name, table, centred, self.y, **self.options)

        # The predictions and the penalty are both rows of `design` times the parameters.
        design = np.block([[centred, np.ones((n, 1))], [np.sqrt(l2) * np.eye(d, d + 1)]])
        norms = np.linalg.norm(design, axis=0)
        basis, singular, _ = scipy.linalg.svd(
            design / np.where(norms > 0, norms, 1), full_matrices=False
        )
        basis = basis[:, singular > 1e-8 * singular[0]] if l2 == 0 else basis
        best = _newton(self.name, basis, self.y, weights / weights.sum(), design @ table.T)
        return (value - best) / best


def _newton(name, basis, y, shares, start):
    """Minimise over start + basis @ u, with curvatures from differences of the slopes."""
    _, loss, slope = LOSSES[name]
    n, k = len(y), start.shape[1]

    def terms(function, h):
        with np.errstate(over="ignore", invalid="ignore"):
            return function(h if name == "softmax" else h[:, 0], y).reshape(n, -1) * shares[:, None]

    def value(z):
        return terms(loss, z[:n]).sum() + np.sum(z[n:] ** 2)

    z, rows, penalty = start, basis[:n], basis[n:]
    for _ in range(200):
        gradient = rows.T @ terms(slope, z[:n]) + 2 * penalty.T @ z[n:]
        changes = [
            (terms(slope, z[:n] + e) - terms(slope, z[:n] - e)) / 2e-4 for e in 1e-4 * np.eye(k)
        ]
        hessian = np.block([[rows.T * change[:, a] @ rows for change in changes] for a in range(k)])
        hessian += np.kron(np.eye(k), 2 * penalty.T @ penalty)
        hessian += 1e-14 * np.trace(hessian) * np.eye(len(hessian))
        step = basis @ np.linalg.solve(hessian, gradient.T.ravel()).reshape(k, -1).T
        lower = (
            trial
            for t in 2.0 ** -np.arange(30)
            if value(trial := z - t * step) < value(z) * (1 - 1e-14)
        )
        if (better := next(lower, None)) is None:
            break
        z = better
    return value(z)


def hard_problem(name, kind, n, d, seed):
    rng = np.random.default_rng([seed, KINDS.index(kind)])

    def has(fault):
        return kind in (fault, "everything")

    X = rng.standard_normal((n, d))
    X[:, 1:] += 0.9 * X[:, :-1]
    score = X @ rng.standard_normal(d) / np.sqrt(2 * d)
    y = draw_targets(name, score, rng)
    weights = np.exp(3 * rng.standard_normal(n)) if has("weights") else np.ones(n)
    if has("rare"):
        X[:, 3] = np.isin(np.arange(n), rng.choice(n, 4))
    if has("outliers"):
        X[rng.choice(n, 2), 4] *= 1e6
        if name in ("squared", "huber", "gamma"):
            y[rng.choice(n, 2)] = 1e4
    if has("collinear"):
        X[:, 2], X[:, 5] = 2 * X[:, 0], 7.0
    if has("means"):
        X[:, :2] += [1.8e6, -3e4]
    if has("scales"):
        X *= rng.permutation(np.logspace(-8, 8, d))
    order = np.argsort(y + score / 100) if has("sorted") else np.arange(n)
    # Without a penalty these kinds could be separable.
    penalised = kind in ("rare", "weights", "everything") or d > n or seed % 2
    options = {"l2": 0.5 / n if penalised else 0.0, "sample_weight": weights[order]}
    return HardProblem(name, X[order], y[order], options)
