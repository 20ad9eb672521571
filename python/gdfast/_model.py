"""A fitted linear model, and its predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfast import _core, _remote
from gdfast._arrays import Floats, as_matrix, as_offsets, core_view, feature_names_of
from gdfast._losses import Link


@dataclass(frozen=True, eq=False)
class Model:
    coef: Floats  # (n_outputs, n_features)
    intercept: Floats  # (n_outputs,)
    link: Link
    classes: NDArray[Any] | None = None
    feature_names: tuple[str, ...] | None = None
    needs_offset: bool = False

    def _check_columns(self, X: Any, n_features: int) -> None:
        expected, names = self.feature_names, feature_names_of(X)
        if n_features != self.coef.shape[1]:
            raise ValueError(f"X has {n_features} features, but the model has {self.coef.shape[1]}")
        if expected and names and names != expected:
            cause = "in another order" if set(names) == set(expected) else "with other names"
            i = next(i for i, name in enumerate(names) if name != expected[i])
            raise ValueError(
                f"X has columns {cause} than in the fit: column {i} is {names[i]!r}, "
                f"where the model has {expected[i]!r}"
            )

    def decision_function(self, X: Any, offset: Any = None) -> Any:
        if self.needs_offset and offset is None:
            raise ValueError("the model was fitted with an offset; pass offset=, or offset=0")
        if _remote.is_dask(X):
            return _remote.lazy_map(self.decision_function, X, offset)
        matrix = as_matrix(X)
        n_outputs, n_features = self.coef.shape
        if n_features == 0:
            scores = np.repeat(self.intercept[:, np.newaxis], matrix.shape[0], axis=1)
        else:
            self._check_columns(X, matrix.shape[1])
            scores = _core.scores(core_view(matrix), self.coef, self.intercept)
        offsets = as_offsets(offset, matrix.shape[0], n_outputs)
        if offsets is not None:
            scores += offsets
        return scores[0] if n_outputs == 1 else scores.T

    def predict(self, X: Any, offset: Any = None) -> Any:
        if _remote.is_dask(X):
            return _remote.lazy_map(self.predict, X, offset)
        scores = self.decision_function(X, offset)
        if self.classes is None:
            return np.exp(scores, out=scores) if self.link == "log" else scores
        return self.classes.take(scores.argmax(axis=1) if scores.ndim == 2 else scores > 0)

    def predict_proba(self, X: Any, offset: Any = None) -> Any:
        if self.link not in ("logit", "softmax"):
            raise ValueError("predict_proba needs a fit with the logistic or softmax loss")
        if _remote.is_dask(X):
            return _remote.lazy_map(self.predict_proba, X, offset)
        scores = self.decision_function(X, offset).T
        if self.link == "softmax":
            np.exp(scores - scores.max(axis=0), out=scores)
            return np.divide(scores, scores.sum(axis=0), out=scores).T
        # 1 / (1 + e^(+-score)), whose overflow gives the right zero.
        odds = np.empty((2, len(scores)))
        with np.errstate(over="ignore"):
            np.exp(scores, out=odds[0])
            np.exp(np.negative(scores, out=scores), out=odds[1])
        odds += 1
        return np.reciprocal(odds, out=odds).T
