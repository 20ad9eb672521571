"""NumPy formulas for the objectives, written apart from the library's."""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, logsumexp, softmax, xlogy

import gdfast


def _tweedie(p):
    def pull(h, y):
        return y * np.exp((1 - p) * np.where(y > 0, h, 0))

    def value(h, y):
        constant = y ** (2 - p) / ((1 - p) * (2 - p))
        return constant - pull(h, y) / (1 - p) + np.exp((2 - p) * h) / (2 - p)

    return value, lambda h, y: np.exp((2 - p) * h) - pull(h, y)


def _huber(r, delta):
    return np.where(abs(r) <= delta, r**2 / 2, delta * (abs(r) - delta / 2))


# name: (the library's loss, value(h, y), slope(h, y)). Two classes are y = -1 and 1.
LOSSES = {
    "squared": ("squared", lambda h, y: (y - h) ** 2, lambda h, y: 2 * (h - y)),
    "absolute": ("absolute", lambda h, y: abs(y - h), lambda h, y: np.sign(h - y)),
    "quantile": (
        gdfast.Quantile(0.8),
        lambda h, y: np.maximum(0.8 * (y - h), -0.2 * (y - h)),
        lambda h, y: np.where(y > h, -0.8, 0.2),
    ),
    "welsch": (
        gdfast.Welsch(1.5),
        lambda h, y: -np.expm1(-((y - h) ** 2) / 2.25),
        lambda h, y: 2 / 2.25 * (h - y) * np.exp(-((y - h) ** 2) / 2.25),
    ),
    "huber": (
        gdfast.Huber(0.7),
        lambda h, y: _huber(y - h, 0.7),
        lambda h, y: np.clip(h - y, -0.7, 0.7),
    ),
    "tukey": (
        gdfast.Tukey(2.0),
        lambda h, y: 4 / 6 * (1 - np.maximum(0, 1 - (y - h) ** 2 / 4) ** 3),
        lambda h, y: (h - y) * np.maximum(0, 1 - (y - h) ** 2 / 4) ** 2,
    ),
    "logistic": ("logistic", lambda h, y: np.logaddexp(0, -y * h), lambda h, y: -y * expit(-y * h)),
    "hinge": ("hinge", lambda h, y: np.maximum(0, 1 - y * h), lambda h, y: -y * (y * h < 1)),
    "squared_hinge": (
        "squared_hinge",
        lambda h, y: np.maximum(0, 1 - y * h) ** 2,
        lambda h, y: -2 * y * np.maximum(0, 1 - y * h),
    ),
    "poisson": (
        "poisson",
        lambda h, y: xlogy(y, y) - y * h - y + np.exp(h),
        lambda h, y: np.exp(h) - y,
    ),
    "gamma": (
        "gamma",
        lambda h, y: h - np.log(y) + y * np.exp(-h) - 1,
        lambda h, y: 1 - y * np.exp(-h),
    ),
    "tweedie": (gdfast.Tweedie(1.4), *_tweedie(1.4)),
    "inverse_gaussian": (gdfast.Tweedie(3.0), *_tweedie(3.0)),
    "softmax": (
        "softmax",
        lambda h, y: logsumexp(h, axis=1) - h[np.arange(len(y)), y.astype(int)],
        lambda h, y: softmax(h, axis=1) - np.eye(h.shape[1])[y.astype(int)],
    ),
}

LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "csr": sp.csr_array,
    "csc": sp.csc_array,
}


def draw_targets(name, score, rng):
    """Return targets for the loss `name` that depend on `score`; each class occurs."""
    n = len(score)
    if name in ("logistic", "hinge", "squared_hinge"):
        y = np.where(rng.random(n) < expit(score), 1.0, -1.0)
        y[:2] = -1, 1
        return y
    if name == "softmax":
        y = np.argmax(np.outer(score, [-1, 0, 1]) + rng.gumbel(size=(n, 3)), axis=1).astype(float)
        y[:3] = 0, 1, 2
        return y
    mean = np.exp(np.clip(score, -3, 3))
    if name in ("poisson", "tweedie"):
        return rng.poisson(mean).astype(float)
    if name in ("gamma", "inverse_gaussian"):
        return rng.gamma(4, mean / 4)
    return score + rng.standard_normal(n)


def objective(
    name, theta, X, y, *, l2=0.0, l1=0.0, sample_weight=None, offset=None, fit_intercept=True
):
    """Return the risk and its gradient, with the keywords of LinearRisk."""
    _, value, slope = LOSSES[name]
    n, d = X.shape
    table = np.reshape(theta, (-1, d + fit_intercept))
    w = table[:, :d]
    h = X @ w.T + (table[:, d] if fit_intercept else 0)
    h = (h if name == "softmax" else h[:, 0]) + (0 if offset is None else offset)
    s = np.ones(n) if sample_weight is None else sample_weight
    s = s / s.sum()
    slopes = slope(h, y).reshape(n, -1) * s[:, None]
    gradient = (X.T @ slopes).T + 2 * l2 * w + l1 * np.sign(w)
    if fit_intercept:
        gradient = np.column_stack([gradient, slopes.sum(axis=0)])
    return s @ value(h, y) + np.sum(l2 * w**2 + l1 * abs(w)), gradient.ravel()
