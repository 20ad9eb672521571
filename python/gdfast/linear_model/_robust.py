"""Regression that outliers in y do not carry off."""

from functools import partial
from typing import Any, Self

import numpy as np

from gdfast import _remote
from gdfast._arrays import Floats
from gdfast._checks import check_number, check_positive
from gdfast._losses import JointHuber, Quantile, RobustLoss, Tukey, Welsch
from gdfast._model import Model
from gdfast._risk import Risk
from gdfast._row_jobs import collect, total_weight
from gdfast._rows import MemoryRows, Rows
from gdfast.linear_model._base import LinearRegressor
from gdfast.linear_model._data import regression_rows
from gdfast.linear_model._parameters import COMMON_RULES, one_of, optional

# Normal errors pass this many scales in 0.3% of the rows.
_OUTLYING = 3.0


def _part_misses(part: MemoryRows, model: Model) -> Floats:
    misses: Floats = model.decision_function(part.X)
    misses -= part.y[0]
    return np.abs(misses, out=misses)


def _misses(rows: Rows, model: Model) -> Floats:
    """Return the absolute residuals."""
    return np.concatenate(collect(rows, partial(_part_misses, model=model)))


class HuberRegressor(LinearRegressor):
    """Minimises `sum(s (scale + scale H(r / scale))) + alpha |w|^2` over w, b and the scale.

    H(z) is `z^2` up to `|z| = epsilon`, and linear beyond.

    Parameters
    ----------
    epsilon : float
        At least 1. The smaller, the more robust.
    alpha : float
    fit_intercept : bool
    warm_start : bool
        Start from the last fit.
    tol, max_iter
        See docs/scikit-learn.md.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_, scale_ : float
    outliers_ : boolean ndarray of shape (n_samples,)
        Where `|r| > epsilon * scale_`.
    n_iter_ : int
    """

    _default_tol = 1e-5

    def __init__(
        self,
        *,
        epsilon: float = 1.35,
        max_iter: int = 100,
        alpha: float = 1e-4,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-5,
    ) -> None:
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.alpha = alpha
        self.warm_start = warm_start
        self.fit_intercept = fit_intercept
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model and its scale."""
        X, y = self._begin_fit(X, y)
        loss = JointHuber(self.epsilon)
        rows = regression_rows(X, y, loss, sample_weight)
        risk = Risk(rows, loss, self.alpha / total_weight(rows), 0.0, self.fit_intercept)
        start = self._warm_table(1)
        result = self._solve(risk, None if start is None else np.append(start, self.scale_))
        self._store(result)
        self.scale_: float = np.float64(result.scale)
        self.outliers_ = _misses(rows, result._fitted) > self.epsilon * self.scale_
        return self


class QuantileRegressor(LinearRegressor):
    """Minimises the mean pinball loss plus `alpha |w|_1`.

    Parameters
    ----------
    quantile : float
        Between 0 and 1, exclusive.
    alpha : float
    fit_intercept : bool
    solver, solver_options
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    """

    _rules = COMMON_RULES | {
        "quantile": partial(
            check_number, rule="between 0 and 1, exclusive", holds=lambda q: 0 < q < 1
        ),
        "solver": one_of("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"),
    }

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "highs",
        solver_options: dict[str, Any] | None = None,
    ) -> None:
        self.quantile = quantile
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.solver_options = solver_options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model."""
        X, y = self._begin_fit(X, y)
        loss = Quantile(self.quantile)
        rows = regression_rows(X, y, loss, sample_weight)
        self._store(self._solve(Risk(rows, loss, 0.0, self.alpha, self.fit_intercept)))
        return self


class RobustRegressor(LinearRegressor):
    """Regression with a loss that levels off, so that a far outlier has no say at all.

    Minimises `mean(rho(r)) + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)`. The loss rho is
    scaled to be `r^2 / 2` near zero, so `alpha` means what it does in `ElasticNet`. Its threshold
    is the multiple of the scale that gives 95% efficiency on normal errors. It is not convex: the
    fit is the local minimum reached from a start that outliers cannot carry off.

    Parameters
    ----------
    loss : {"welsch", "tukey"}
    scale : float, optional
        The standard deviation of the residuals that are not outliers. By default it is estimated.
    alpha : float
    l1_ratio : float
        Between 0 and 1.
    fit_intercept : bool
    tol, max_iter
        As for the other estimators; see docs/scikit-learn.md.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_, scale_ : float
    weights_ : ndarray of shape (n_samples,)
        Between 0 and 1. Least squares with these, times the sample weights, gives the same fit.
    outliers_ : boolean ndarray of shape (n_samples,)
        Where `|r| > 3 * scale_`.
    n_iter_ : int
    """

    _rules = COMMON_RULES | {"loss": one_of("welsch", "tukey"), "scale": optional(check_positive)}

    def __init__(
        self,
        loss: str = "welsch",
        *,
        scale: float | None = None,
        alpha: float = 0.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        max_iter: int = 100,
        tol: float = 1e-4,
    ) -> None:
        self.loss = loss
        self.scale = scale
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model, and the scale unless it was given."""
        X, y = self._begin_fit(X, y)
        if self.scale is None and _remote.is_dask(X):
            raise ValueError("estimating the scale needs the rows in memory; give scale=")
        # Tukey's loss is r^2 / 2 near zero, so its penalties are known before the scale is.
        pilot = Tukey() if self.scale is None else Tukey()._for_scale(self.scale)
        rows = regression_rows(X, y, pilot, sample_weight)
        l2, l1 = self.alpha * (1 - self.l1_ratio) / 2, self.alpha * self.l1_ratio
        first = Risk(rows, pilot, l2, l1, self.fit_intercept)._robust_fit
        scale = self.scale or first.scale
        loss: RobustLoss = (Tukey() if self.loss == "tukey" else Welsch())._for_scale(scale)
        threshold = loss._efficient * scale
        unit = 1.0 if self.loss == "tukey" else 2 / threshold**2
        result = self._solve(Risk(rows, loss, l2 * unit, l1 * unit, self.fit_intercept), first.x)
        self._store(result)
        misses = _misses(rows, result._fitted)
        # Both weights are zero to rounding past this many thresholds, and the square may overflow.
        squares = np.minimum(misses / threshold, 25.0) ** 2
        tukey = self.loss == "tukey"
        self.weights_ = np.maximum(1 - squares, 0) ** 2 if tukey else np.exp(-squares)
        self.outliers_ = misses > _OUTLYING * scale
        self.scale_ = np.float64(scale)
        return self
