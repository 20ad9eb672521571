"""What the estimators share: running a solver, and predicting from `coef_` and `intercept_`."""

import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from gdfast import _remote
from gdfast._arrays import Floats, is_sparse
from gdfast._losses import Link
from gdfast._minimize import solve
from gdfast._model import Model
from gdfast._problem import Options, RiskProblem
from gdfast._result import Result, Status
from gdfast._risk import Risk
from gdfast.linear_model._data import (
    check_features,
    check_targets,
    float_type,
)
from gdfast.linear_model._parameters import COMMON_RULES, InvalidInputError, Rule
from gdfast.linear_model._scores import accuracy, r_squared

_PROMISED_GAP = 1e-6
# The solvers' own limits are at least this, and are meant never to be reached.
_AMPLE_ITERATIONS = 10_000


class LinearEstimator(BaseEstimator):  # type: ignore[misc]
    """A linear model with scikit-learn's conventions."""

    _rules: ClassVar[dict[str, Rule]] = COMMON_RULES
    # The default `tol` of scikit-learn's class.
    _default_tol: ClassVar[float] = 1e-4

    coef_: Any
    intercept_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _check_parameters(self) -> None:
        rules = self._rules
        try:
            for name, value in vars(self).items():
                if name in rules:
                    rules[name](name, value)
        except (TypeError, ValueError) as error:
            raise InvalidInputError(f"{type(self).__name__}'s parameter {error}") from None

    def _begin_fit(self, X: Any, y: Any, several_targets: bool = False) -> tuple[Any, Any]:
        """Check the parameters, X and y, and record the columns."""
        self._check_parameters()
        X = check_features(self, X, reset=True)
        return X, check_targets(self, X, y, several_targets)

    def _options(self) -> Options:
        """Translate `tol` and `max_iter`, so that neither gives a worse fit than scikit-learn's."""
        # Its tol mostly bounds a gradient, and the gap goes with the square of that.
        tightening = min(1.0, getattr(self, "tol", 1.0) / self._default_tol) ** 2
        # One of its iterations may be a full Newton step, and one of ours a cheap pass.
        max_iter = getattr(self, "max_iter", None)
        if max_iter is not None and max_iter <= _AMPLE_ITERATIONS:
            max_iter = int(max_iter) ** 3 if int(max_iter) ** 3 < _AMPLE_ITERATIONS else None
        return Options(_PROMISED_GAP * tightening, max_iter)

    def _bounds(self) -> tuple[float, None] | None:
        return (0.0, None) if getattr(self, "positive", False) else None

    def _solve(self, risk: Risk, start: Floats | None = None) -> Result:
        """Minimise the risk with the default method, and warn of a failure."""
        result = solve(RiskProblem(risk, start, self._bounds()), None, self._options())
        self._report([result])
        return result

    def _report(self, results: Sequence[Result]) -> None:
        """Print the results if `verbose`, and report the first failure among them."""
        name = type(self).__name__
        if getattr(self, "verbose", 0):
            for result in results:
                print(f"[{name}] {result.method}, {result.nit} iterations: {result.message}")
        enough = min(_PROMISED_GAP, getattr(self, "tol", None) or _PROMISED_GAP)
        for result in results:
            if result.status == Status.non_finite:
                raise ValueError(f"{name} overflowed: X or y is too large. Rescale it")
            close = result.status == Status.stalled and (result.gap or np.inf) <= enough
            if not (result.success or close):
                message = f"{name} did not converge ({result.status}): {result.message}"
                warnings.warn(message, ConvergenceWarning, stacklevel=4)
                return

    def _iterations(self, nit: int) -> int:
        """Return a solver's count within scikit-learn's range, 1 to `max_iter`."""
        limit = getattr(self, "max_iter", None)
        return max(nit, 1) if limit is None else min(max(nit, 1), int(limit))

    def _warm_table(self, n_outputs: int) -> Floats | None:
        """Return the last fit's parameters, a row for each output, if `warm_start` can use them."""
        if not (getattr(self, "warm_start", False) and hasattr(self, "coef_")):
            return None
        model = self._model()
        if model.coef.shape != (n_outputs, self.n_features_in_):
            return None
        return np.column_stack([model.coef, model.intercept]) if self.fit_intercept else model.coef

    def _store_targets(self, results: Sequence[Result], X: Any, y_ndim: int) -> None:
        """Set `coef_` and `intercept_` from least squares fits that cover the targets in turn."""
        coef = np.concatenate([result._fitted.coef for result in results])
        intercept = np.concatenate([result._fitted.intercept for result in results])
        self._store_table(coef, intercept, X, y_ndim)

    def _store_table(self, coef: Floats, intercept: Floats, X: Any, y_ndim: int) -> None:
        dtype = float_type(X)
        self.coef_ = (coef[0] if len(coef) == 1 else coef).astype(dtype, copy=False)
        intercepts = intercept.astype(dtype) if y_ndim > 1 else dtype(intercept[0])
        self.intercept_ = intercepts if self.fit_intercept else 0.0

    def _link(self) -> Link:
        return "identity"

    def _model(self) -> Model:
        """Return the model that the fitted attributes describe now; users do edit them."""
        if not hasattr(self, "coef_"):
            check_is_fitted(self)
        coef = self.coef_.toarray() if is_sparse(self.coef_) else self.coef_
        coef = np.array(coef, np.float64, copy=None, order="C", ndmin=2)
        intercept = np.full(len(coef), getattr(self, "intercept_", 0.0), np.float64)
        classes, needs_offset = (
            getattr(self, "classes_", None),
            getattr(self, "_needs_offset", False),
        )
        return Model(coef, intercept, self._link(), classes, None, needs_offset)

    def _apply(self, method: Any, X: Any, offset: Any = None) -> Any:
        """Return `method(model, X, offset)`, in single precision if X and `coef_` both are."""
        model = self._model()
        X = check_features(self, X, reset=False)
        values = method(model, X, offset)
        single = getattr(self.coef_, "dtype", None) == np.float32 and float_type(X) is np.float32
        labels = model.classes is not None and method is Model.predict
        return values.astype(np.float32) if single and not labels else values


class LinearRegressor(RegressorMixin, LinearEstimator):  # type: ignore[misc]
    def predict(self, X: Any) -> Any:
        """Return the prediction for each row of X; for a Dask collection, lazily."""
        predictions = self._apply(Model.predict, X)
        column = np.ndim(self.coef_) == 2 and predictions.ndim == 1
        return predictions[:, np.newaxis] if column else predictions

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination, R^2, averaged over the targets."""
        if not _remote.is_dask(X):
            return float(super().score(X, y, sample_weight))
        model = self._model()
        return r_squared(model, check_features(self, X, reset=False), y, sample_weight)

    def _store(self, result: Result, dtype: type[np.floating[Any]] = np.float64) -> None:
        """Set `coef_`, `intercept_` and `n_iter_` from a fit of one target."""
        self.coef_ = result.coef.astype(dtype, copy=False)
        self.intercept_ = dtype(result.intercept) if self.fit_intercept else 0.0
        self.n_iter_: Any = self._iterations(result.nit)


class LinearClassifier(ClassifierMixin, LinearEstimator):  # type: ignore[misc]
    classes_: NDArray[Any]

    def _link(self) -> Link:
        return "sign"

    def decision_function(self, X: Any) -> Any:
        """Return the scores: one for each row with two classes, else one for each class too."""
        return self._apply(Model.decision_function, X)

    def predict(self, X: Any) -> Any:
        """Return the label with the highest score for each row; for a Dask collection, lazily."""
        return self._apply(Model.predict, X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy."""
        if not _remote.is_dask(X):
            return float(super().score(X, y, sample_weight))
        model = self._model()
        return accuracy(model, check_features(self, X, reset=False), y, sample_weight)


def sparse_table(coef: Any) -> Any:
    """Return coefficients as the kind of CSR matrix that scikit-learn is configured to give."""
    arrays = get_config()["sparse_interface"] == "sparray"
    return (scipy.sparse.csr_array if arrays else scipy.sparse.csr_matrix)(coef)


class SparsifyMixin:
    coef_: Any

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves space if it is mostly zeros."""
        check_is_fitted(self)
        self.coef_ = sparse_table(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        check_is_fitted(self)
        if is_sparse(self.coef_):
            self.coef_ = self.coef_.toarray()
        return self
