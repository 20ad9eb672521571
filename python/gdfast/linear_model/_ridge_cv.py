"""Ridge regression, with the penalty chosen by cross-validation."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.metrics import get_scorer

from gdfast._arrays import Floats, as_matrix, as_weights
from gdfast._checks import check_non_negative, check_positive
from gdfast._losses import Squared
from gdfast._path_fit import Indices, fit_path, fold_weights, path_scores
from gdfast._risk import Risk
from gdfast._row_jobs import total_weight
from gdfast._rows import MemoryRows
from gdfast.linear_model._base import LinearRegressor
from gdfast.linear_model._data import float_type, regression_rows
from gdfast.linear_model._folds import (
    CrossValidated,
    Fold,
    Metadata,
    take_metadata,
    training_rows,
)
from gdfast.linear_model._least_squares import Ridge, fit_targets
from gdfast.linear_model._leave_one_out import leave_one_out
from gdfast.linear_model._parameters import COMMON_RULES, boolean, one_of, one_or_many
from gdfast.linear_model._scores import explained_share

# With more rows than this, factorising the kernel of a wide X is slower than iterating.
_KERNEL_ROWS = 4000


class _Echo(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Lets a scorer score predictions that no single model made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions


class RidgeCV(MultiOutputMixin, LinearRegressor, CrossValidated):  # type: ignore[misc]
    """`Ridge`, with the `alpha` that scores best on held-out rows.

    Parameters
    ----------
    alphas : float or array
        The values to try.
    cv : int, splitter or iterable of (train, test), optional
        By default each row is left out in turn, by a formula that needs no refitting.
    scoring : str or callable, optional
        By default the negative mean squared error, or with `cv`, R^2.
    store_cv_results : bool
        Keep `cv_results_`. Not with `cv`.
    alpha_per_target : bool
        Choose for each target separately. Not with `cv`.
    fit_intercept : bool
    gcv_mode
        Accepted, with no effect.

    Attributes
    ----------
    alpha_, best_score_ : float, or ndarray of shape (n_targets,) with `alpha_per_target`
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each row's weighted squared error when it is left out; with `scoring`, its prediction.
    coef_, intercept_
    """

    _rules = COMMON_RULES | {
        "alpha_per_target": boolean,
        "alphas": one_or_many(check_non_negative),
        "gcv_mode": one_of(None, "auto", "svd", "eigen"),
        "store_cv_results": boolean,
    }

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def _scorer(self) -> Any:
        if self.scoring is None and get_config()["enable_metadata_routing"]:
            return get_scorer("r2").set_score_request(sample_weight=True)
        return get_scorer(self.scoring or "r2")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty and fit the model. `params` are routed to `cv` and `scoring`."""
        X, y = self._begin_fit(X, y, several_targets=True)
        for_splitter, for_scorer = self._route("fit", sample_weight, params)
        rows = regression_rows(X, y, Squared(), sample_weight)
        assert isinstance(rows, MemoryRows)
        rows, alphas = rows.by_rows(), np.array(self.alphas, float, ndmin=1)
        if self.cv is None:
            one_or_many(check_positive)("alphas, without cv,", alphas)
            self._fit_leaving_one_out(rows, alphas, X, y, for_scorer)
            return self
        for option in ("store_cv_results", "alpha_per_target"):
            if getattr(self, option):
                raise ValueError(f"cv!=None and {option}=True are incompatible")
        folds = self._folds(X, y, for_splitter)
        scores = np.mean([self._score_fold(rows, alphas, fold, for_scorer) for fold in folds], 0)
        best = np.nan_to_num(scores, nan=-np.inf).argmax()
        self.alpha_, self.best_score_ = alphas[best], scores[best]
        self._store_targets(fit_targets(self, rows, alphas[[best]] / total_weight(rows)), X, y.ndim)
        return self

    def _fit_fold(self, rows: MemoryRows, alphas: Floats, train: Indices) -> Floats:
        """Return the parameters, by alpha and target."""
        part = training_rows(rows, train)
        wide = not rows.sparse and rows.n_samples <= min(rows.n_features, _KERNEL_ROWS)
        if wide and alphas.all() and np.count_nonzero(fold_weights(rows, train, "training")) > 1:
            fit_with = leave_one_out(part, alphas, self.fit_intercept)[1]
            fits = (fit_with(np.full(rows.n_outputs, k)) for k in range(len(alphas)))
            return np.array([np.column_stack(fit) for fit in fits])
        order = np.argsort(-alphas, kind="stable")
        risk = Risk(part, Squared(), fit_intercept=self.fit_intercept)
        l2 = alphas[order] / total_weight(part)
        path = fit_path(risk, np.zeros_like(l2), l2, options=self._options())
        self._report_paths([path])
        return path.x[np.argsort(order)].reshape(len(alphas), rows.n_outputs, -1)

    def _score_fold(self, rows: MemoryRows, alphas: Floats, fold: Fold, metadata: Metadata) -> Any:
        train, test = fold
        tables = self._fit_fold(rows, alphas, train)
        X, y = as_matrix(rows.X[test]), rows.y[:, test]
        metadata = take_metadata(metadata, test, rows.n_samples)
        if self.scoring is None and len(test) > 1:
            weight = as_weights(metadata.get("sample_weight"), len(test))
            average = partial(np.average, axis=-1, weights=weight)
            variance = average((y - average(y)[:, np.newaxis]) ** 2)
            errors = average((path_scores(X, tables) - y) ** 2)
            return [explained_share(error, variance) for error in errors]
        scorer, model, scores = self._scorer(), Ridge(fit_intercept=self.fit_intercept), []
        for model.alpha, table in zip(alphas, tables[:, 0] if len(y) == 1 else tables, strict=True):
            model.coef_ = table[..., : rows.n_features]
            model.intercept_ = table[..., -1] if self.fit_intercept else 0.0
            scores.append(scorer(model, X, y[0] if len(y) == 1 else y.T, **metadata))
        return scores

    def _fit_leaving_one_out(
        self, rows: MemoryRows, alphas: Floats, X: Any, y: Any, metadata: Metadata
    ) -> None:
        residuals, fit_with = leave_one_out(rows, alphas, self.fit_intercept)
        separately = self.alpha_per_target and rows.n_outputs > 1
        if self.scoring is None:
            results = np.square(residuals, out=residuals)
            if rows.weight is not None:
                results *= rows.weight
            scores = -(results.mean(axis=2) if separately else results.mean(axis=(1, 2)))
        else:
            results = rows.y - residuals
            score = partial(self._scorer(), _Echo(), **metadata)
            if separately:
                scores = np.array([list(map(score, each, rows.y)) for each in results])
            else:
                scores = np.array([score(each.T.reshape(y.shape), y) for each in results])
        best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=0)
        self.alpha_ = alphas[best] if separately else float(alphas[best])
        self.best_score_ = scores[best, np.arange(len(best))] if separately else scores[best]
        self._store_table(*fit_with(np.resize(best, rows.n_outputs)), X, y.ndim)
        if self.store_cv_results:
            self.cv_results_ = results.T.reshape(*y.shape, -1).astype(float_type(X))
