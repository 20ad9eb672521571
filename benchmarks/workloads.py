"""The problems of the race, by name. Penalties are stated as scikit-learn states them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits

from datasets import correlated, fashion_mnist, sparse_set, table, targets, zipf
from problem import Array, Problem


@dataclass(frozen=True)
class Workload:
    """A problem, and by how many times gdfast means to beat the fastest peer on it."""

    make: Callable[[], Problem]
    target: float = 2.0


def classifier(X: Any, y: Array, loss: str = "logistic", C: float = 1, **rest: Any) -> Problem:
    return Problem(X, y, loss, l2=1 / (2 * C * len(y)), **rest)


def l1_logistic(X: Any, y: Array, C: float) -> Problem:
    return Problem(X, y, "logistic", l1=1 / (C * len(y)), intercept=False)


def generated(X: Any, loss: str, **rest: Any) -> Problem:
    """Draw targets for X, and penalise as scikit-learn's class for the loss does by default."""
    n_samples = X.shape[0]
    l2 = {"squared": 1 / n_samples, "huber": 1e-4 / n_samples, "poisson": 5e-5, "quantile": 0.0}
    return Problem(X, targets(X, loss), loss, l2=l2.get(loss, 0.5 / n_samples), **rest)


def lasso(X: Any, n_true: int, share_of_maximum: float) -> Problem:
    y = targets(X, "squared", n_true=n_true)
    l1_maximum = 2 * np.max(np.abs(X.T @ (y - y.mean()))) / len(y)
    return Problem(X, y, "squared", l1=share_of_maximum * l1_maximum)


def ridge(X: Any, y: Array) -> Problem:
    return Problem(X, y, "squared", l2=1 / len(y))


def flights(target: str) -> tuple[Array, Array]:
    data = table("flights")
    return data["X"], data[target]


def huber_flights() -> Problem:
    X, y = flights("y")
    return Problem(X, y, "huber", l2=1e-4 / len(y))


def poisson_claims() -> Problem:
    data = table("bemtpl97")
    exposure = data["exposure"]
    return Problem(data["X"], data["y"] / exposure, "poisson", l2=1e-4 / 2, weights=exposure)


def dense(
    loss: str, n_samples: int, n_features: int, layout: Callable[..., Any] | None = None
) -> Workload:
    def make() -> Problem:
        problem = generated(correlated(n_samples, n_features, 0.7), loss, quantile=0.8)
        return replace(problem, X=layout(problem.X)) if layout else problem

    return Workload(make)


def float32(X: Any) -> Any:
    return X.astype(np.float32)


def pandas_frame(X: Array) -> Any:
    return import_module("pandas").DataFrame(X).add_prefix("x")


def polars_frame(X: Array) -> Any:
    return import_module("polars").DataFrame(X)


def text(
    name: str, loss: str = "logistic", C: float = 10, layout: Callable[..., Any] | None = None
) -> Problem:
    X, y = sparse_set(name)
    return classifier(layout(X) if layout else X, y, loss, C, intercept=False)


MAIN = {
    "logistic-dense": Workload(lambda: generated(correlated(10**6, 100, 0.9), "logistic"), 12),
    "ridge-dense": Workload(lambda: generated(correlated(10**6, 100, 0.9), "squared"), 3),
    "logistic-flights": Workload(lambda: classifier(*flights("late")), 12),
    "poisson-claims": Workload(poisson_claims, 8),
    "huber-flights": Workload(huber_flights, 30),
    "softmax-fashion": Workload(lambda: classifier(*fashion_mnist(), "softmax", C=0.01), 4),
    "logistic-small": Workload(lambda: classifier(*load_breast_cancer(return_X_y=True)), 3),
    "logistic-imdb": Workload(lambda: text("imdb5k_bigram"), 2.5),
    "logistic-reuters": Workload(lambda: classifier(*sparse_set("reuters_earn"), C=10), 3),
    "logistic-zipf": Workload(
        lambda: generated(zipf(500_000, 100_000, 60), "logistic", intercept=False), 2
    ),
    "l1-logistic-reuters": Workload(lambda: l1_logistic(*sparse_set("reuters_earn"), C=10), 6),
    "lasso-wide": Workload(
        lambda: lasso(np.asfortranarray(correlated(2000, 20_000, 0.6)), 100, 0.02), 4
    ),
    "quantile-flights": Workload(lambda: Problem(*flights("y"), "quantile", quantile=0.9), 20),
}

OTHER = {
    "logistic-100x5": dense("logistic", 100, 5),
    "logistic-1e4x20": dense("logistic", 10_000, 20),
    "logistic-1e7x1": dense("logistic", 10**7, 1),
    "logistic-2e4x1000": dense("logistic", 20_000, 1000),
    "logistic-500x1e4": dense("logistic", 500, 10_000),
    "logistic-float32": dense("logistic", 200_000, 50, float32),
    "logistic-fortran": dense("logistic", 200_000, 50, np.asfortranarray),
    "logistic-pandas": dense("logistic", 200_000, 50, pandas_frame),
    "ridge-polars": dense("squared", 200_000, 50, polars_frame),
    "ridge-float32": dense("squared", 200_000, 50, float32),
    "ridge-diabetes": Workload(lambda: ridge(*load_diabetes(return_X_y=True))),
    "ridge-1e7x3": dense("squared", 10**7, 3),
    "ridge-2e4x1000": dense("squared", 20_000, 1000),
    "ridge-500x1e4": dense("squared", 500, 10_000),
    "ridge-sparse": Workload(lambda: generated(zipf(100_000, 20_000, 40), "squared")),
    "poisson-2e5x50": dense("poisson", 200_000, 50),
    "huber-1e4x20": dense("huber", 10_000, 20),
    "quantile-1e4x20": dense("quantile", 10_000, 20),
    "softmax-2e5x50": dense("softmax", 200_000, 50),
    "softmax-digits": Workload(lambda: classifier(*load_digits(return_X_y=True), "softmax")),
    "softmax-topics": Workload(lambda: text("reuters_topics", "softmax")),
    "logistic-a9a": Workload(lambda: classifier(*sparse_set("a9a", tfidf=False))),
    "logistic-csc": Workload(lambda: text("reuters_earn", layout=lambda X: X.tocsc())),
    "logistic-csr-float32": Workload(lambda: text("reuters_earn", layout=float32)),
    "logistic-1e5x1e6": Workload(
        lambda: generated(zipf(100_000, 10**6, 40), "logistic", intercept=False)
    ),
    "hinge-reuters": Workload(lambda: text("reuters_earn", "hinge", C=1)),
    "squared-hinge-imdb": Workload(lambda: text("imdb5k_bigram", "squared_hinge", C=1)),
    "l1-logistic-a9a": Workload(lambda: l1_logistic(*sparse_set("a9a", tfidf=False), C=0.1)),
    "lasso-tall": Workload(lambda: lasso(correlated(200_000, 50, 0.7), 10, 0.01)),
    "lasso-sparse": Workload(lambda: lasso(zipf(100_000, 20_000, 40).tocsc(), 2000, 0.01)),
}

WORKLOADS = MAIN | OTHER
GROUPS = {"main": MAIN, "other": OTHER}
