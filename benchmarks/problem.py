"""A fitting problem, and the NumPy objective that scores every solver's answer to it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse, special

Array = NDArray[Any]
Fit = tuple[Any, Any]  # coef of shape (n_features,) or (n_classes, n_features), and intercept

ACCURACY = 1e-6
HUBER_EPSILON = 1.35  # the default of scikit-learn's HuberRegressor


@dataclass(frozen=True)
class Problem:
    """Minimise the weighted mean loss + l2 |w|^2 + l1 |w|_1. Class labels are 0, 1, ..."""

    X: Any
    y: Array
    loss: str
    l2: float = 0.0
    l1: float = 0.0
    intercept: bool = True
    weights: Array | None = None
    quantile: float = 0.5

    @property
    def n_samples(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return int(self.X.shape[1])

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.X)

    @property
    def C(self) -> float:
        """The same penalty as scikit-learn's classifiers and LIBLINEAR state it."""
        return 1 / (self.n_samples * (2 * self.l2 + self.l1))

    def miniature(self) -> "Problem":
        """Return a few rows in the same layout, for loading libraries and compiling code."""
        rows = np.arange(0, self.n_samples, max(1, self.n_samples // 500))
        if self.loss == "softmax":  # keep every class
            rows = np.union1d(rows, np.unique(self.y, return_index=True)[1])
        X = self.X[rows] if self.is_sparse else np.asarray(self.X)[rows]
        fortran = isinstance(self.X, np.ndarray) and self.X.flags.f_contiguous
        return replace(
            self,
            X=np.asfortranarray(X) if fortran else X,
            y=self.y[rows],
            weights=None if self.weights is None else self.weights[rows],
            l2=self.l2 and max(self.l2, 1e-2),
        )


def objective(problem: Problem, fit: Fit) -> float:
    """Evaluate the objective in float64, with no code from any contender."""
    coef, intercept = (np.asarray(part, dtype=np.float64) for part in fit)
    coef = coef.T if problem.loss == "softmax" else coef.ravel()
    X = problem.X if problem.is_sparse else np.asarray(problem.X)
    losses = _losses(problem, X @ coef + intercept.ravel())
    penalty = problem.l2 * np.sum(coef**2) + problem.l1 * np.sum(np.abs(coef))
    return float(np.average(losses, weights=problem.weights) + penalty)


def _losses(problem: Problem, h: Array) -> Any:
    y = problem.y
    match problem.loss:
        case "squared":
            return (y - h) ** 2
        case "logistic":
            return np.logaddexp(0, (1 - 2 * y) * h)
        case "softmax":
            return special.logsumexp(h, axis=1) - h[np.arange(len(y)), y]
        case "hinge":
            return np.maximum(0, 1 - (2 * y - 1) * h)
        case "squared_hinge":
            return np.maximum(0, 1 - (2 * y - 1) * h) ** 2
        case "poisson":
            return special.xlogy(y, y) - y * h - y + np.exp(h)
        case "quantile":
            return np.maximum(problem.quantile * (y - h), (problem.quantile - 1) * (y - h))
        case "huber":
            return _huber_losses_at_best_scale(y - h)
    raise ValueError(f"no scorer for the loss {problem.loss!r}")


def _huber_losses_at_best_scale(residuals: Array) -> Any:
    """HuberRegressor's scale + 2 scale huber(r / scale), at the scale that minimises its mean."""

    def losses(scale: float) -> Any:
        return scale + 2 * scale * special.huber(HUBER_EPSILON, residuals / scale)

    def slope(scale: float) -> float:
        return float(1 - np.mean(np.minimum((residuals / scale) ** 2, HUBER_EPSILON**2)))

    largest = np.max(np.abs(residuals))
    return losses(optimize.brentq(slope, 1e-12 * largest, largest))
