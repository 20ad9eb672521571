"""The estimators beside scikit-learn's: cross-validation, prediction and small fits."""

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.datasets
import sklearn.linear_model
import sklearn.svm

from datasets import correlated
from gdfast import linear_model

# scikit-learn warns of its deprecations, and when it runs out of iterations.
pytestmark = pytest.mark.filterwarnings("ignore")


def pair(name, **settings):
    peers = sklearn.svm if name == "LinearSVC" else sklearn.linear_model
    return getattr(linear_model, name)(**settings), getattr(peers, name)(**settings)


def problem(name, shape):
    """Return X, and targets that suit the class and depend on ten of the columns."""
    rng = np.random.default_rng(0)
    if shape == "diabetes":
        X, y = sklearn.datasets.load_diabetes(return_X_y=True)
        y = (y - y.mean()) / y.std()
    else:
        if shape == "sparse":
            X = sp.random_array((10_000, 2000), density=0.01, format="csr", rng=rng)
        else:
            X = correlated(*shape, 0.6)
        score = X[:, :10] @ rng.standard_normal(min(10, X.shape[1]))
        y = score / score.std() + rng.standard_normal(len(score)) / 2
    if "Logistic" in name or "Classifier" in name or "SVC" in name:
        return X, (y > 0).astype(int)
    return X, np.exp(y / 2) if name in ("PoissonRegressor", "GammaRegressor") else y


@pytest.mark.parametrize("shape", ["diabetes", (50_000, 100), (300, 2000), "sparse"], ids=str)
@pytest.mark.parametrize(
    "name", ["RidgeCV", "RidgeCV-5", "LassoCV", "ElasticNetCV", "LogisticRegressionCV"]
)
def test_cv(versus, name, shape):
    name, _, folds = name.partition("-")
    ours, theirs = pair(name, cv=int(folds) if folds else None)
    X, y = problem(name, shape)
    versus(lambda: ours.fit(X, y), {"scikit-learn": (lambda: theirs.fit(X, y), 3)})


@pytest.mark.parametrize("shape", [(1, 20), (1_000_000, 2), (1_000_000, 20)], ids=str)
@pytest.mark.parametrize(
    "call",
    [
        "Ridge.predict",
        "PoissonRegressor.predict",
        "LogisticRegression.predict",
        "LogisticRegression.predict_proba",
    ],
)
def test_predict(versus, call, shape):
    name, method = call.split(".")
    data = problem(name, (500, shape[1]))
    ours, theirs = (getattr(model.fit(*data), method) for model in pair(name))
    X = np.random.default_rng(1).random(shape)
    versus(lambda: ours(X), {"scikit-learn": (lambda: theirs(X), 1)})


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LinearRegression", {}),
        ("Ridge", {}),
        ("RidgeClassifier", {}),
        ("Lasso", {"alpha": 0.001}),
        ("LogisticRegression", {}),
        ("LinearSVC", {}),
        ("HuberRegressor", {}),
        ("QuantileRegressor", {"alpha": 0}),
        ("PoissonRegressor", {"alpha": 0.001}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_small_fit(versus, name, settings):
    ours, theirs = pair(name, **settings)
    X, y = problem(name, "diabetes")
    versus(lambda: ours.fit(X, y), {"scikit-learn": (lambda: theirs.fit(X, y), 2)})
