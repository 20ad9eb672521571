"""Least squares with no penalty or an L2 penalty."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils.class_weight import compute_sample_weight

from gdfast import _remote
from gdfast._arrays import Floats, as_weights
from gdfast._centred import CentredRows
from gdfast._checks import check_non_negative
from gdfast._losses import Squared
from gdfast._problem import Options
from gdfast._result import Result
from gdfast._risk import Risk
from gdfast._row_jobs import total_weight
from gdfast._rows import MemoryRows, Rows
from gdfast.linear_model._base import LinearClassifier, LinearEstimator, LinearRegressor
from gdfast.linear_model._data import (
    check_targets,
    class_weights,
    classes_in,
    classification_rows,
    float_type,
    indicator_targets,
    regression_rows,
    single_targets,
    weigh_classes,
)
from gdfast.linear_model._parameters import COMMON_RULES, one_of, one_or_many


def fit_targets(estimator: LinearEstimator, rows: Rows, l2: Floats) -> list[Result]:
    """Fit each target, with one `l2` for all or one for each."""
    fit_intercept = estimator.fit_intercept
    # Targets share the Hessian. But an inexact solver would neglect those of small scale.
    exact = not (isinstance(rows, MemoryRows) and rows.sparse) and not estimator._bounds()
    if len(l2) == 1 and (exact or rows.n_outputs == 1):
        return [estimator._solve(Risk(rows, Squared(), float(l2[0]), 0.0, fit_intercept))]
    if len(l2) not in (1, rows.n_outputs):
        raise ValueError(f"alpha has {len(l2)} values, but there are {rows.n_outputs} targets")
    pairs = zip(single_targets(rows), np.resize(l2, rows.n_outputs), strict=True)
    return [estimator._solve(Risk(one, Squared(), l2, 0.0, fit_intercept)) for one, l2 in pairs]


class LinearRegression(MultiOutputMixin, LinearRegressor):  # type: ignore[misc]
    """Ordinary least squares: minimises `sum(s r^2)`, with weights s and residuals r.

    If the columns are dependent, the solution is the one of least norm.

    Parameters
    ----------
    fit_intercept : bool
    positive : bool
        Keep the coefficients at or above zero.
    tol : float
        Singular values below this share of the largest do not count towards `rank_`. A smaller
        value also tightens a fit on sparse data.
    copy_X, n_jobs
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    rank_, singular_
        The rank and the singular values of the centred X, if it is dense and not `positive`.
    """

    _default_tol = 1e-6

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to X and one or several targets."""
        X, y = self._begin_fit(X, y, several_targets=True)
        rows = regression_rows(X, y, Squared(), sample_weight)
        self._store_targets(fit_targets(self, rows, np.zeros(1)), X, y.ndim)
        if y.ndim == 2:
            self.coef_ = np.atleast_2d(self.coef_)
        if isinstance(X, np.ndarray) and not self.positive:
            assert isinstance(rows, MemoryRows)
            self.singular_ = (
                CentredRows(rows, self.fit_intercept).singular_values().astype(float_type(X))
            )
            self.rank_ = int(np.sum(self.singular_ > self.tol * self.singular_[0]))
        return self


class _Ridge(LinearEstimator):
    _rules = COMMON_RULES | {
        "alpha": one_or_many(check_non_negative),
        "solver": one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    }

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _options(self) -> Options:
        # scikit-learn's usual solvers are direct, and exact whatever `max_iter` says.
        return replace(super()._options(), max_iter=None)

    def _fit_rows(self, rows: Rows, X: Any, y_ndim: int) -> Self:
        results = fit_targets(self, rows, np.ravel(self.alpha) / total_weight(rows))
        self._store_targets(results, X, y_ndim)
        self.solver_ = results[0].method
        self.n_iter_: Any = None
        if self.solver in ("lsqr", "sag", "saga"):
            counts = np.array([self._iterations(result.nit) for result in results], np.int32)
            self.n_iter_ = np.resize(counts, rows.n_outputs)
        return self


class Ridge(MultiOutputMixin, LinearRegressor, _Ridge):  # type: ignore[misc]
    """Least squares with an L2 penalty: minimises `sum(s r^2) + alpha |w|^2`.

    Parameters
    ----------
    alpha : float or array of shape (n_targets,)
    fit_intercept : bool
    positive : bool
        Keep the coefficients at or above zero.
    tol : float
        See docs/scikit-learn.md.
    copy_X, max_iter, solver, random_state
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
    intercept_ : float or ndarray of shape (n_targets,)
    solver_ : str
        The method that gdfast picked.
    n_iter_ : ndarray of shape (n_targets,) or None
        None unless `solver` is "lsqr", "sag" or "saga".
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to X and one or several targets."""
        X, y = self._begin_fit(X, y, several_targets=True)
        return self._fit_rows(regression_rows(X, y, Squared(), sample_weight), X, y.ndim)


class RidgeClassifier(LinearClassifier, _Ridge):
    """`Ridge` on targets of -1 and 1, one for each class or label.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies the sample weights.
    alpha, fit_intercept, copy_X, max_iter, tol, solver, positive, random_state
        As for `Ridge`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) for two classes, else (n_classes, n_features)
    intercept_, classes_, solver_, n_iter_
    """

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            alpha,
            fit_intercept=fit_intercept,
            copy_X=copy_X,
            max_iter=max_iter,
            tol=tol,
            solver=solver,
            positive=positive,
            random_state=random_state,
        )
        self.class_weight = class_weight

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to X and labels, or a 0/1 matrix with a column for each label."""
        X, y = self._begin_fit(X, y, several_targets=True)
        self._multilabel = y.ndim == 2 and y.shape[1] > 1
        if self._multilabel:
            return self._fit_rows(self._multilabel_rows(X, y, sample_weight), X, y_ndim=2)
        rows = classification_rows(X, check_targets(self, X, y), sample_weight)
        self.classes_ = classes_in(rows)
        rows = weigh_classes(rows, class_weights(rows, self.class_weight, weighted=False))
        return self._fit_rows(indicator_targets(rows), X, y_ndim=2)

    def _multilabel_rows(self, X: Any, y: Any, sample_weight: Any) -> Rows:
        if _remote.is_dask(X):
            raise ValueError("several labels for a row need data in memory, not a Dask collection")
        binarizer = LabelBinarizer(neg_label=-1)
        targets = binarizer.fit_transform(y)
        self.classes_ = binarizer.classes_
        weight = as_weights(sample_weight, len(y))
        if self.class_weight:
            weight = compute_sample_weight(self.class_weight, y) * (1 if weight is None else weight)
        return regression_rows(X, targets, Squared(), weight)

    def predict(self, X: Any) -> Any:
        """Return a label for each row, or a 0/1 matrix after a fit to one."""
        if getattr(self, "_multilabel", False):
            return (self.decision_function(X) > 0).astype(np.int64)
        return super().predict(X)
