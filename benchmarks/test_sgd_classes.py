"""SGDRegressor and SGDClassifier beside scikit-learn's: `pytest benchmarks/test_sgd_classes.py`."""

import numpy as np
import pytest
from sklearn import linear_model as sk

from datasets import correlated, targets, zipf
from gdfast import linear_model

MODELS = {
    "squared_error": ("SGDRegressor", "squared", lambda h, y: (h - y) ** 2 / 2),
    "hinge": ("SGDClassifier", "hinge", lambda h, y: np.maximum(0, 1 - (2 * y - 1) * h)),
    "log_loss": ("SGDClassifier", "logistic", lambda h, y: np.logaddexp(0, -(2 * y - 1) * h)),
}
DATA = {
    "small": lambda: correlated(2000, 20, 0.0),
    "dense": lambda: correlated(100_000, 50, 0.5),
    "sparse": lambda: zipf(20_000, 50_000, 60),
}


def pair(loss):
    name = MODELS[loss][0]
    return getattr(linear_model, name)(loss), getattr(sk, name)(loss, random_state=0)


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("loss", MODELS)
def test_default_fit(versus, loss, data):
    _, family, row_loss = MODELS[loss]
    X = DATA[data]()
    y = targets(X, family)
    ours, peer = pair(loss)
    versus(lambda: ours.fit(X, y), {"scikit-learn": (lambda: peer.fit(X, y), 2)})

    def objective(model):
        w = model.coef_.ravel()
        return row_loss(X @ w + model.intercept_, y).mean() + model.alpha * w @ w / 2

    assert objective(ours) <= objective(peer.fit(X, y))


@pytest.mark.parametrize("n_samples", [1, 10**6])
@pytest.mark.parametrize("loss", ["squared_error", "hinge"])
def test_partial_fit(versus, loss, n_samples):
    X = correlated(10**6, 20, 0.0)
    X, y = X[:n_samples], targets(X, MODELS[loss][1])[:n_samples]
    extra = {"classes": [0.0, 1.0]} if loss == "hinge" else {}
    ours, peer = pair(loss)
    versus(
        lambda: ours.partial_fit(X, y, **extra),
        {"scikit-learn": (lambda: peer.partial_fit(X, y, **extra), 1)},
    )
