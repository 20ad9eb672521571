"""Every estimator, on shapes and layouts that the solvers' constants were not chosen on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

from datasets import correlated, targets, zipf
from problem import Array


def one_hot(n_samples: int, levels: list[int]) -> Any:
    rng = np.random.default_rng(0)
    codes = [np.minimum(rng.zipf(1.3, n_samples), count) - 1 for count in levels]
    indices = (np.column_stack(codes) + np.cumsum([0, *levels[:-1]])).ravel()
    starts = np.arange(0, indices.size + 1, len(levels))
    return sparse.csr_matrix((np.ones(indices.size), indices, starts), (n_samples, sum(levels)))


SHAPES: dict[str, Callable[[], Any]] = {
    "150x4": lambda: correlated(150, 4, 0.5),
    "2000x40-pandas": lambda: import_module("pandas").DataFrame(correlated(2000, 40, 0.5)),
    "800x700": lambda: correlated(800, 700, 0.4),
    "300x8000": lambda: correlated(300, 8000, 0.5),
    "3e4x150-F32": lambda: np.asfortranarray(correlated(30_000, 150, 0.6), np.float32),
    "7e5x2": lambda: correlated(700_000, 2, 0.5),
    "text": lambda: zipf(4000, 30_000, 80),
    "one-hot-csc": lambda: one_hot(40_000, [8, 30, 120, 600]).tocsc(),
}


@dataclass(frozen=True)
class Case:
    """A class of scikit-learn's, the kind of its targets, and settings other than the defaults."""

    estimator: str
    loss: str
    settings: dict[str, Any] = field(default_factory=dict)
    # For an L1 penalty, its share of the least that gives zeros.
    l1_share: float = 0.0

    def prepare(self, package: str, X: Any) -> Callable[[], Any]:
        """Return a call that fits the class as `package` implements it."""
        y: Array = np.asarray(targets(X, self.loss, n_true=30 if self.l1_share else None))
        settings, pull = dict(self.settings), self.l1_share * np.max(np.abs(X.T @ (y - y.mean())))
        if self.l1_share:
            settings |= {"C": 1 / pull} if self.loss == "logistic" else {"alpha": pull / len(y)}
        in_svm = package == "sklearn" and self.estimator == "LinearSVC"
        module = import_module("sklearn.svm" if in_svm else f"{package}.linear_model")
        return lambda: getattr(module, self.estimator)(**settings).fit(X, y)


CASES = {
    "least-squares": Case("LinearRegression", "squared"),
    "ridge": Case("Ridge", "squared"),
    "ridge-classes": Case("RidgeClassifier", "softmax"),
    "lasso": Case("Lasso", "squared", l1_share=0.03),
    "logistic": Case("LogisticRegression", "logistic"),
    "softmax": Case("LogisticRegression", "softmax"),
    "l1-logistic": Case(
        "LogisticRegression", "logistic", {"l1_ratio": 1, "solver": "liblinear"}, l1_share=0.1
    ),
    "squared-hinge": Case("LinearSVC", "logistic"),
    "hinge": Case("LinearSVC", "logistic", {"loss": "hinge"}),
    "huber": Case("HuberRegressor", "huber"),
    "poisson": Case("PoissonRegressor", "poisson", {"alpha": 0.01}),
    "quantile": Case("QuantileRegressor", "quantile", {"alpha": 0.003}),
    "sgd-regressor": Case("SGDRegressor", "squared"),
    "sgd-classifier": Case("SGDClassifier", "logistic"),
    "ridge-cv": Case("RidgeCV", "squared"),
    "lasso-cv": Case("LassoCV", "squared"),
    "logistic-cv": Case("LogisticRegressionCV", "logistic"),
}
