"""Single passes and epochs beside their peers: `pytest benchmarks/test_passes.py`."""

import numpy as np
import pytest
from scipy import special
from sklearn._loss import HalfBinomialLoss
from sklearn.linear_model import SGDClassifier
from sklearn.linear_model._linear_loss import LinearModelLoss

import gdfast
from datasets import correlated, targets, zipf

pytestmark = pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")


def logistic_pass(X):
    """Return the value and gradient as gdfast, NumPy and scikit-learn compute them, checked."""
    y = targets(X, "logistic").astype(X.dtype)
    theta = np.random.default_rng(2).standard_normal(X.shape[1] + 1) / np.sqrt(X.shape[1])
    own_theta = theta.astype(X.dtype)  # or the peers would convert all of a float32 X
    risk = gdfast.LinearRisk(X, y, loss="logistic")
    sklearn_loss = LinearModelLoss(HalfBinomialLoss(), fit_intercept=True)

    def with_gdfast():
        return risk.value_and_gradient(theta)

    def with_numpy():
        h = X @ own_theta[:-1] + own_theta[-1]
        value = np.mean(np.maximum(h, 0) + np.log1p(np.exp(-np.abs(h))) - y * h)
        slope = (special.expit(h) - y) / len(y)
        return value, np.append(slope @ X, slope.sum())

    def with_sklearn():
        return sklearn_loss.loss_gradient(own_theta, X, y, n_threads=2)

    tolerance = 1e-4 if X.dtype == np.float32 else 1e-10
    for ours, theirs in zip(with_gdfast(), with_numpy(), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=tolerance, rtol=0)
    return with_gdfast, with_numpy, with_sklearn


def test_logistic_pass_against_one_product(versus):
    X = correlated(10**6, 96, 0.0)
    ours, _, with_sklearn = logistic_pass(X)
    w = np.ones(96)
    versus(ours, {"X @ w": (lambda: X @ w, 1 / 1.3), "scikit-learn": (with_sklearn, None)})


DENSE = {
    "float32": lambda: correlated(10**6, 96, 0.0).astype(np.float32),
    "fortran": lambda: np.asfortranarray(correlated(10**6, 96, 0.0)),
    "10-columns": lambda: correlated(10**6, 10, 0.0),
    "2000-columns": lambda: correlated(48_000, 2000, 0.0),
}


@pytest.mark.parametrize("variant", DENSE)
def test_logistic_pass_dense(versus, variant):
    ours, with_numpy, with_sklearn = logistic_pass(DENSE[variant]())
    versus(ours, {"NumPy": (with_numpy, 2.5), "scikit-learn": (with_sklearn, 2.5)})


@pytest.mark.parametrize("layout", ["csr", "csc"])
def test_logistic_pass_sparse(versus, layout):
    ours, with_scipy, _ = logistic_pass(zipf(500_000, 100_000, 60).asformat(layout))
    versus(ours, {"SciPy": (with_scipy, 2)})


def test_welsch_pass(versus):
    numba = pytest.importorskip("numba")
    y = np.random.default_rng(0).standard_normal(10**7)
    h, sigma = 0.3, 2.0
    risk = gdfast.ConstantRisk(y, loss=gdfast.Welsch(sigma=sigma))

    def with_numpy():
        z = (h - y) / sigma
        bell = np.exp(-z * z)
        return 1 - bell.mean(), 2 * (z @ bell) / (len(y) * sigma)

    @numba.njit(parallel=True, fastmath=True)
    def with_numba(y, h, sigma):
        total = slope = 0.0
        for i in numba.prange(len(y)):
            z = (h - y[i]) / sigma
            bell = np.exp(-z * z)
            total += bell
            slope += z * bell
        return 1 - total / len(y), 2 * slope / (len(y) * sigma)

    np.testing.assert_allclose(np.hstack(risk.value_and_gradient(h)), with_numpy(), rtol=1e-10)
    np.testing.assert_allclose(with_numba(y, h, sigma), with_numpy(), rtol=1e-10)
    versus(
        lambda: risk.value_and_gradient(h),
        {"Numba": (lambda: with_numba(y, h, sigma), 4), "NumPy": (with_numpy, 12)},
    )


@pytest.mark.parametrize(("layout", "target"), [("dense", 8), ("csr", 3)])
def test_sgd_epoch(versus, layout, target):
    """A whole call of one epoch on each side, with its checks and, in gdfast, its final value."""
    X = correlated(10**6, 96, 0.0) if layout == "dense" else zipf(500_000, 100_000, 60)
    y = targets(X, "logistic")
    step, alpha = (1e-3 if layout == "dense" else 0.1), 1e-6
    risk = gdfast.LinearRisk(X, y, loss="logistic", l2=alpha / 2)
    method = gdfast.SGD(step=step, sampling="shuffle")
    peer = SGDClassifier(
        "log_loss", alpha=alpha, learning_rate="constant", eta0=step, max_iter=1, tol=None
    )

    def ours():
        return gdfast.minimize(risk, method=method, max_iter=1)

    versus(ours, {"scikit-learn": (lambda: peer.fit(X, y), target)})
    peer.fit(X, y)
    assert ours().fun < 1.02 * risk.value(np.append(peer.coef_, peer.intercept_))


def test_many_small_steps(versus):
    y = np.random.default_rng(0).standard_normal(100)
    step, n_steps = 1e-4, 10_000
    risk = gdfast.ConstantRisk(y, loss="squared")

    def ours():
        return gdfast.minimize(risk, x0=4.0, method=gdfast.GD(step=step), max_iter=n_steps).x

    def python_loop():
        h = 4.0
        for _ in range(n_steps):
            h -= step * 2 * np.mean(h - y)
        return h

    assert ours() == pytest.approx(python_loop(), rel=1e-10)
    versus(ours, {"Python loop": (python_loop, 50)})
