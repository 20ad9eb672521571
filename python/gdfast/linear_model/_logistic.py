"""Logistic and softmax regression."""

import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.callback import CallbackSupportMixin, with_callbacks

from gdfast import _remote
from gdfast._arrays import Floats
from gdfast._losses import Link, Logistic, Softmax
from gdfast._minimize import solve
from gdfast._model import Model
from gdfast._problem import RiskProblem
from gdfast._result import Result
from gdfast._risk import Risk
from gdfast._row_jobs import total_weight
from gdfast._rows import Rows
from gdfast.linear_model._base import LinearClassifier, SparsifyMixin
from gdfast.linear_model._data import (
    class_weights,
    classes_in,
    classification_rows,
    float_type,
    weigh_classes,
)
from gdfast.linear_model._parameters import (
    COMMON_RULES,
    boolean,
    check_fraction,
    check_positive_or_infinite,
    one_of,
    optional,
)


def logistic_penalties(weighted_C: Any, l1_ratio: float) -> tuple[Any, Any]:
    """Return `l2` and `l1`, given C times the total weight."""
    return (1 - l1_ratio) / (2 * weighted_C), l1_ratio / weighted_C


def logistic_risk(rows: Rows, C: float, l1_ratio: float, fit_intercept: bool) -> Risk:
    """Return scikit-learn's objective, divided by C and the total weight."""
    l2, l1 = logistic_penalties(C * total_weight(rows), l1_ratio)
    loss = Logistic() if rows.n_outputs == 1 else Softmax()
    return Risk(rows, loss, l2, l1, fit_intercept)


def _log_probabilities(model: Model, X: Any, offset: None = None) -> Any:
    if _remote.is_dask(X):
        return _remote.lazy_map(partial(_log_probabilities, model), X, offset)
    scores = model.decision_function(X)
    return log_softmax(scores, axis=1) if scores.ndim == 2 else log_expit([-scores, scores]).T


class LogisticModel(SparsifyMixin, LinearClassifier):
    """What `LogisticRegression` and its cross-validated form share."""

    _rules = COMMON_RULES | {
        "C": check_positive_or_infinite,
        "dual": boolean,
        "l1_ratio": optional(check_fraction),
        "penalty": one_of("deprecated", "l1", "l2", "elasticnet", None),
        "solver": one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
    }
    penalty: str | None

    def _link(self) -> Link:
        return "softmax" if len(self.classes_) > 2 else "logit"

    def _ratio_for_penalty(self, l1_ratio: float | None) -> float:
        """Return the share of L1, which `penalty` overrules if it is given."""
        if self.penalty == "deprecated":
            return l1_ratio or 0.0
        if self.penalty != "elasticnet":
            return float(self.penalty == "l1")
        if l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet")
        return l1_ratio

    def _warn_of_penalty(self, ratios: Sequence[float | None]) -> None:
        if self.penalty == "deprecated":
            return
        message = (
            "'penalty' was deprecated in scikit-learn 1.8. For 'l2' set the L1 ratio to 0, "
            "for 'l1' set it to 1, and for None set C to infinity"
        )
        warnings.warn(message, FutureWarning, stacklevel=3)
        if self.penalty is None and getattr(self, "C", 1.0) not in (1.0, np.inf):
            warnings.warn("penalty=None overrules C", stacklevel=3)
        if any(ratio and ratio != self._ratio_for_penalty(ratio) for ratio in ratios):
            warnings.warn(f"penalty={self.penalty!r} overrules the L1 ratio", stacklevel=3)

    def _fitted_attributes(self, x: Floats, dtype: Any = np.float64) -> dict[str, Any]:
        """Return `coef_` and `intercept_` for a parameter vector."""
        table = x.reshape(-1, self.n_features_in_ + self.fit_intercept)
        intercept = table[:, -1] if self.fit_intercept else np.zeros(len(table))
        coef = table[:, : self.n_features_in_]
        return {"coef_": coef.astype(dtype), "intercept_": intercept.astype(dtype)}

    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each of `classes_`, for each row."""
        return self._apply(Model.predict_proba, X)

    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of `predict_proba`, which stay finite where that underflows."""
        return self._apply(_log_probabilities, X)


class LogisticRegression(CallbackSupportMixin, LogisticModel):  # type: ignore[misc]
    """Minimises `C sum(s cross_entropy) + l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2`.

    More than two classes are fitted together, by softmax.

    Parameters
    ----------
    C : float
        Infinity means no penalty.
    l1_ratio : float
        Between 0 and 1.
    penalty : {"l1", "l2", "elasticnet"} or None
        scikit-learn's deprecated way to set `l1_ratio` and `C`, which it overrules.
    fit_intercept : bool
    class_weight : dict or "balanced", optional
        Multiplies the sample weights.
    warm_start : bool
        Start from the last fit.
    verbose : int
        Print how the fit ended.
    tol, max_iter
        See docs/scikit-learn.md.
    dual, intercept_scaling, random_state, solver, n_jobs
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : ndarray of shape (1,)
    """

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to X and labels of any type."""
        X, y = self._begin_fit(X, y)
        self._warn_of_penalty([self.l1_ratio])
        rows = classification_rows(X, y, sample_weight)
        rows = weigh_classes(rows, class_weights(rows, self.class_weight))
        C = np.inf if self.penalty is None else self.C
        risk = logistic_risk(rows, C, self._ratio_for_penalty(self.l1_ratio), self.fit_intercept)
        start = self._warm_table(rows.n_outputs)
        self.classes_ = classes_in(rows)
        if hasattr(self, "_skl_callbacks"):
            metadata = None if sample_weight is None else {"sample_weight": sample_weight}
            result = self._solve_with_callbacks(risk, start, X=X, y=y, metadata=metadata)
        else:
            result = self._solve(risk, start)
        self.__dict__.update(self._fitted_attributes(result.x, float_type(X)))
        self.n_iter_ = np.array([self._iterations(result.nit)], np.int32)
        return self

    @with_callbacks  # type: ignore[untyped-decorator]
    def _solve_with_callbacks(self, risk: Risk, start: Floats | None, **data: Any) -> Result:
        """Solve, telling scikit-learn's callbacks of the fit and of each iteration as tasks."""
        fit = self._init_callback_context(max_subtasks=None)
        fit.call_on_fit_task_begin(estimator=self, **data)

        def end(task: Any, x: Floats) -> bool:
            attributes = self._fitted_attributes(x)
            return bool(
                task.call_on_fit_task_end(
                    estimator=self, reconstruction_attributes=attributes, **data
                )
            )

        def observe(x: Floats, value: float, iteration: int) -> bool:
            return end(
                fit.subcontext("iteration").call_on_fit_task_begin(estimator=self, **data), x
            )

        options = self._options()
        options.observer = observe
        result = solve(RiskProblem(risk, start), None, options)
        end(fit, result.x)
        if result.status != "stopped":
            self._report([result])
        return result
