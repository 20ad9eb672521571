"""Least squares with an L1 penalty."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.utils.metadata_routing import UNUSED

from gdfast._losses import Squared
from gdfast._result import Result
from gdfast._risk import Risk
from gdfast.linear_model._base import LinearRegressor, sparse_table
from gdfast.linear_model._data import float_type, regression_rows, single_targets


def elastic_penalties(alpha: Any, l1_ratio: Any) -> tuple[Any, Any]:
    """Return `l2` and `l1` for twice scikit-learn's objective, which halves the squared loss."""
    return alpha * (1 - l1_ratio), 2 * alpha * l1_ratio


def dual_gap(result: Result) -> float:
    return (result.gap or 0.0) * result.fun / 2


class ElasticNet(MultiOutputMixin, LinearRegressor):  # type: ignore[misc]
    """Minimises `mean(r^2) / 2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)`.

    Parameters
    ----------
    alpha : float
    l1_ratio : float
        Between 0 and 1.
    fit_intercept : bool
    positive : bool
        Keep the coefficients at or above zero.
    warm_start : bool
        Start from the last fit.
    tol, max_iter
        See docs/scikit-learn.md.
    precompute, copy_X, random_state, selection
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_, dual_gap_ : float or ndarray of shape (n_targets,)
    n_iter_ : int, or a list for several targets
    """

    __metadata_request__fit: ClassVar[dict[str, str]] = {"check_input": UNUSED}

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int | None = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Fit the model to X and one or several targets. The input is always checked."""
        X, y = self._begin_fit(X, y, several_targets=True)
        rows = regression_rows(X, y, Squared(), sample_weight)
        starts = self._warm_table(rows.n_outputs)
        l2, l1 = elastic_penalties(self.alpha, self.l1_ratio)
        results = [
            self._solve(
                Risk(one, Squared(), l2, l1, self.fit_intercept),
                None if starts is None else starts[k],
            )
            for k, one in enumerate(single_targets(rows))
        ]
        self._store_targets(results, X, y.ndim)
        gaps = np.array([dual_gap(result) for result in results], float_type(X))
        counts = [self._iterations(result.nit) for result in results]
        self.dual_gap_ = gaps[0] if len(results) == 1 else gaps
        self.n_iter_ = counts[0] if len(results) == 1 else counts
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix with a row for each target."""
        return sparse_table(np.atleast_2d(self.coef_))


class Lasso(ElasticNet):
    """Minimises `mean(r^2) / 2 + alpha |w|_1`: `ElasticNet` with `l1_ratio=1`."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int | None = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
