"""A 100-point lasso path, beside scikit-learn's at the loosest tolerance that is as accurate."""

import numpy as np
import pytest
from sklearn.linear_model import lasso_path

import gdfast
from datasets import correlated, targets, zipf

SHAPES = {
    "400x10": lambda: correlated(400, 10, 0.7),
    "1e5x100": lambda: correlated(100_000, 100, 0.7),
    "2000x500": lambda: correlated(2000, 500, 0.7),
    "300x5000": lambda: np.asfortranarray(correlated(300, 5000, 0.6)),
    "sparse": lambda: zipf(5000, 10_000, 40).tocsc(),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_lasso_path(versus, shape):
    X = SHAPES[shape]()
    y = targets(X, "squared", n_true=10)
    ratio = 1e-2 if X.shape[1] > X.shape[0] else 1e-3

    def ours(tol=None):
        risk = gdfast.LinearRisk(X, y, fit_intercept=False)
        return gdfast.path(risk, l1="auto", min_ratio=ratio, tol=tol)

    def theirs(tol):
        return lasso_path(X, y, alphas=100, eps=ratio, tol=tol, max_iter=10**5)[1].T

    exact = ours(1e-12)

    def risks(coefs):
        errors = y[:, np.newaxis] - X @ coefs.T
        return np.mean(errors**2, axis=0) + exact.penalties * np.abs(coefs).sum(axis=1)

    def accurate(coefs):
        return np.all(risks(coefs) <= risks(exact.coefs) * (1 + 1e-6))

    assert accurate(ours().coefs)
    tol = next(tol for tol in 10.0 ** -np.arange(2, 12) if accurate(theirs(tol)))
    versus(ours, {"lasso_path": (lambda: theirs(tol), 3)})
