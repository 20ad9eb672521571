"""The linear support vector classifier."""

from typing import Any, Self

import numpy as np

from gdfast._checks import check_positive
from gdfast._losses import as_loss
from gdfast._result import Result
from gdfast._risk import Risk
from gdfast._row_jobs import total_weight
from gdfast._rows import MemoryRows, Rows
from gdfast.linear_model._base import LinearClassifier, SparsifyMixin
from gdfast.linear_model._crammer_singer import crammer_singer
from gdfast.linear_model._data import (
    binary_problems,
    class_weights,
    classes_in,
    classification_rows,
    weigh_classes,
)
from gdfast.linear_model._parameters import COMMON_RULES, one_of


class LinearSVC(SparsifyMixin, LinearClassifier):
    """Minimises `C sum(s loss) + |w|^2 / 2`, or with `|w|_1` as the penalty.

    The intercept is not penalised, where LIBLINEAR's is.

    Parameters
    ----------
    penalty : {"l2", "l1"}
    loss : {"squared_hinge", "hinge"}
    C : float
    multi_class : {"ovr", "crammer_singer"}
        Fit each class against the rest, or all together with the multiclass hinge loss and the L2
        penalty, whatever `loss` and `penalty` say.
    fit_intercept : bool
    class_weight : dict or "balanced", optional
    verbose : int
        Print how the fit ended.
    tol, max_iter
        See docs/scikit-learn.md.
    dual, intercept_scaling, random_state
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,), or 0.0 if none is fitted
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
    """

    _rules = COMMON_RULES | {
        "C": check_positive,
        "dual": one_of("auto", False, True),
        "loss": one_of("squared_hinge", "hinge"),
        "multi_class": one_of("ovr", "crammer_singer"),
        "penalty": one_of("l2", "l1"),
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model to X and labels of any type."""
        X, y = self._begin_fit(X, y)
        rows = classification_rows(X, y, sample_weight)
        weights = class_weights(rows, self.class_weight)
        if self.multi_class == "crammer_singer":
            results = [self._fit_together(weigh_classes(rows, weights))]
        else:
            results = [self._fit_binary(problem) for problem in binary_problems(rows, weights)]
        self.classes_ = classes_in(rows)
        self.coef_ = np.concatenate([result._fitted.coef for result in results])
        intercept = np.concatenate([result._fitted.intercept for result in results])
        self.intercept_ = intercept if self.fit_intercept else 0.0
        self.n_iter_ = self._iterations(max(result.nit for result in results))
        return self

    def _fit_binary(self, rows: Rows) -> Result:
        strength = 1 / (self.C * total_weight(rows))
        l2, l1 = (strength / 2, 0.0) if self.penalty == "l2" else (0.0, strength)
        return self._solve(Risk(rows, as_loss(self.loss), l2, l1, self.fit_intercept))

    def _fit_together(self, rows: Rows) -> Result:
        if not isinstance(rows, MemoryRows):
            raise ValueError("multi_class='crammer_singer' needs data in memory; use 'ovr'")
        l2 = 1 / (2 * self.C * total_weight(rows))
        if rows.n_outputs == 1:
            # The two classes' coefficients are -w / 2 and w / 2.
            return self._solve(Risk(rows, as_loss("hinge"), l2 / 2, 0.0, self.fit_intercept))
        result = crammer_singer(rows, l2, self.fit_intercept, self._options())
        self._report([result])
        return result
