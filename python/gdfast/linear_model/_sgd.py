"""SGDRegressor and SGDClassifier."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import r2_score
from sklearn.model_selection import ShuffleSplit, StratifiedShuffleSplit
from sklearn.utils.metaestimators import available_if

from gdfast._arrays import Floats, as_array
from gdfast._losses import Link
from gdfast._model import Model
from gdfast._rows import MemoryRows, Rows
from gdfast._targets import as_labels, classes_of
from gdfast.linear_model._base import LinearClassifier, LinearRegressor
from gdfast.linear_model._data import (
    binary_problems,
    check_features,
    check_targets,
    class_weights,
    classes_in,
    classification_rows,
    float_type,
    regression_rows,
)
from gdfast.linear_model._parameters import Rule, one_of
from gdfast.linear_model._sgd_base import (
    REGRESSION_LOSSES,
    SGD_RULES,
    BaseSGD,
    check_proper_fraction,
)

_MARGIN_LOSSES = ("hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron")


class SGDRegressor(BaseSGD, LinearRegressor):
    """A linear model that can learn from a stream; scikit-learn's class of this name.

    It minimises `sum(s_i L(h_i, y_i)) / n + alpha * penalty(w)`. Parameters that are not listed
    here are scikit-learn's.

    Parameters
    ----------
    loss : str
        "squared_error" (halved), "huber", "epsilon_insensitive", "squared_epsilon_insensitive",
        "poisson" (with a log link) or "quantile".
    learning_rate : str
        With "auto", `fit` finds the optimum by the default solver, and `partial_fit` takes steps
        that suit data in any units. "constant", "optimal", "invscaling", "adaptive", "pa1" and
        "pa2" are scikit-learn's.
    quantile : float
        For the quantile loss.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int
    t_ : float
        `n_iter_ * n_samples + 1`, summed over the calls of `partial_fit`.
    """

    _rules: ClassVar[dict[str, Rule]] = SGD_RULES | {
        "loss": one_of(*REGRESSION_LOSSES, "poisson", "quantile"),
        "quantile": check_proper_fraction,
    }
    _aggressive_loss = "epsilon_insensitive"

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
        quantile: float = 0.5,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.average = average
        self.quantile = quantile

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit the model, from `coef_init` and `intercept_init` if they are given."""
        X, y = self._begin_fit(X, y)
        rows = regression_rows(X, y, self._loss(), sample_weight)
        self._fit(rows, float_type(X), coef_init, intercept_init)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows, from where the last call ended."""
        self._check_parameters()
        X = check_features(self, X, reset=not hasattr(self, "coef_"))
        rows = regression_rows(X, check_targets(self, X, y), self._loss(), sample_weight)
        self._partial_fit(rows, float_type(X))
        return self

    def predict(self, X: Any) -> Any:
        """Return the prediction for each row of X; for a Dask collection, lazily."""
        return self._apply(Model.predict, X)  # never a column, even once `coef_` is sparse

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _link(self) -> Link:
        return "log" if self.loss == "poisson" else "identity"

    def _problems(self, rows: Rows) -> Iterable[Rows]:
        return [rows]

    def _publish(self, coef: Floats, intercept: Floats) -> None:
        self.coef_, self.intercept_ = coef[0], intercept

    def _first_intercept(self, rows: MemoryRows) -> float:
        y = rows.y[0] if rows.weight is None else rows.y[0, rows.weight > 0]
        if self.loss == "poisson":
            return float(np.log(y.mean())) if y.any() else 0.0
        return float(np.median(y[:: 1 + len(y) // 1024]))

    def _null_loss(self, rows: MemoryRows) -> float:
        return float(np.einsum("ij,ij", rows.y, rows.y)) / rows.n_samples + (self.loss == "poisson")

    def _split(self, rows: MemoryRows) -> Any:
        splitter = ShuffleSplit(
            1, test_size=self.validation_fraction, random_state=self._splitting()
        )
        return next(splitter.split(rows.y[0]))[1]

    def _held_out_score(self, rows: MemoryRows, k: int, scores: Floats) -> float:
        with np.errstate(over="ignore"):
            predictions = np.clip(
                np.exp(scores) if self.loss == "poisson" else scores, -1e150, 1e150
            )
        return float(r2_score(rows.y[0], predictions, sample_weight=rows.weight))


class SGDClassifier(BaseSGD, LinearClassifier):
    """A linear classifier that can learn from a stream; scikit-learn's class of this name.

    It minimises `sum(s_i L(h_i, y_i)) / n + alpha * penalty(w)`, for each class against the rest
    if there are more than two. Parameters that are not listed here are scikit-learn's.

    Parameters
    ----------
    loss : str
        "hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron", or one of
        scikit-learn's regression losses. The perceptron's objective is least at w = 0, so with
        `learning_rate="auto"` the hinge takes its place.
    learning_rate : str
        With "auto", `fit` finds the optimum by the default solver, and `partial_fit` takes steps
        that suit data in any units. "constant", "optimal", "invscaling", "adaptive", "pa1" and
        "pa2" are scikit-learn's.
    n_jobs : int, optional
        Accepted, and has no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
    t_ : float
        `n_iter_ * n_samples + 1`, summed over the calls of `partial_fit`.
    """

    _rules: ClassVar[dict[str, Rule]] = SGD_RULES | {
        "loss": one_of(*_MARGIN_LOSSES, *REGRESSION_LOSSES)
    }
    _aggressive_loss = "hinge"

    def __init__(
        self,
        loss: str = "hinge",
        *,
        penalty: str | None = "l2",
        alpha: float = 1e-4,
        l1_ratio: float | None = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        n_jobs: int | None = None,
        random_state: Any = None,
        learning_rate: str = "auto",
        eta0: float = 0.01,
        power_t: float = 0.5,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.average = average

    def fit(
        self,
        X: Any,
        y: Any,
        coef_init: Any = None,
        intercept_init: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Fit the model, from `coef_init` and `intercept_init` if they are given."""
        X, y = self._begin_fit(X, y)
        rows = classification_rows(X, y, sample_weight)
        self._fit(rows, float_type(X), coef_init, intercept_init)
        self.classes_ = classes_in(rows)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one epoch over these rows. The first call needs all the `classes`."""
        self._check_parameters()
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight 'balanced' is not supported for partial_fit, which sees only a part "
                "of y. Pass the weights that sklearn's compute_class_weight gives on a sample."
            )
        known = self._stream_classes(classes)
        X = check_features(self, X, reset=not hasattr(self, "coef_"))
        rows = classification_rows(X, check_targets(self, X, y), sample_weight, known)
        self._partial_fit(rows, float_type(X))
        self.classes_ = known
        return self

    def _stream_classes(self, classes: Any) -> Any:
        known = getattr(self, "classes_", None)
        if classes is None:
            if known is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            return known
        labels = as_array("classes", classes).ravel()
        given = classes_of(as_labels(labels, len(labels)))
        if known is not None and not np.array_equal(given, known):
            raise ValueError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, "
                f"was: {known!r}"
            )
        return given

    def _has_probabilities(self) -> bool:
        if self.loss not in ("log_loss", "modified_huber"):
            raise AttributeError(f"probability estimates are not available for loss={self.loss!r}")
        return True

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability; past two classes, those against the rest, normalised."""
        return self._apply(_logistic_shares if self.loss == "log_loss" else _clipped_shares, X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _link(self) -> Link:
        return "logit" if self.loss == "log_loss" else "sign"

    def _problems(self, rows: Rows) -> Iterable[Rows]:
        return binary_problems(rows, class_weights(rows, self.class_weight, weighted=False))

    def _publish(self, coef: Floats, intercept: Floats) -> None:
        self.coef_, self.intercept_ = coef, intercept

    def _split(self, rows: MemoryRows) -> Any:
        splitter = StratifiedShuffleSplit(
            1, test_size=self.validation_fraction, random_state=self._splitting()
        )
        return next(splitter.split(rows.y[0], rows.y[0]))[1]

    def _held_out_score(self, rows: MemoryRows, k: int, scores: Floats) -> float:
        positive = rows.y[0] == (k if rows.n_outputs > 1 else 1)
        return float(np.average((scores > 0) == positive, weights=rows.weight))


def _logistic_shares(model: Model, X: Any, _: None) -> Any:
    if len(model.coef) == 1:
        return model.predict_proba(X)
    # In logarithms, since every probability may underflow.
    logs = -np.logaddexp(0, -model.decision_function(X))
    shares = np.exp(logs - logs.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def _clipped_shares(model: Model, X: Any, _: None) -> Any:
    shares = (np.clip(model.decision_function(X), -1, 1) + 1) / 2
    if shares.ndim == 1:
        return np.stack([1 - shares, shares], axis=1)
    shares = shares + (shares.max(axis=1, keepdims=True) == 0)  # no class claims the row
    return shares / shares.sum(axis=1, keepdims=True)
