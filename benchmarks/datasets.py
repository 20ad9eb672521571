"""The benchmarks' data: generated from fixed seeds, or public sets from the GDFAST_DATA folder."""

import gzip
import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse, special
from sklearn.feature_extraction.text import TfidfTransformer

from cache import cached
from problem import Array

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


class MissingDataError(Exception):
    """A public data set is not on this machine."""


def correlated(n_samples: int, n_features: int, rho: float) -> Array:
    """Return Gaussian columns with correlation rho^|i-j|, in C order."""

    def make() -> Array:
        columns = np.random.default_rng(0).standard_normal((n_features, n_samples))
        for j in range(1, n_features):
            columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
        return np.ascontiguousarray(columns.T)

    return cached(f"correlated-{n_samples}x{n_features}-{rho}", make)


def zipf(n_samples: int, n_features: int, draws: int) -> Any:
    """Return TF-IDF rows of `draws` words each, word k drawn with probability in 1 / k."""

    def make() -> Any:
        rng = np.random.default_rng(0)
        frequency = 1 / rng.permutation(np.arange(1, n_features + 1))
        words = rng.choice(n_features, n_samples * draws, p=frequency / frequency.sum())
        starts = np.arange(0, words.size + 1, draws)
        counts = sparse.csr_matrix((np.ones(words.size), words, starts), (n_samples, n_features))
        counts.sum_duplicates()
        return _tfidf(counts)

    return cached(f"zipf-{n_samples}x{n_features}-{draws}", make)


def targets(X: Any, loss: str, *, n_true: int | None = None, n_classes: int = 5) -> Array:
    """Draw targets for `loss` from a linear score with standard deviation 2."""
    rng = np.random.default_rng(1)
    n_samples, n_features = X.shape
    coef = rng.standard_normal((n_features, n_classes) if loss == "softmax" else n_features)
    if n_true is not None:
        coef[rng.permutation(n_features)[n_true:]] = 0
    score: Array = X @ coef
    score = 2 * (score - score.mean(axis=0)) / score.std()
    match loss:
        case "logistic" | "hinge" | "squared_hinge":
            return (rng.random(n_samples) < special.expit(score)).astype(np.float64)
        case "softmax":
            return np.asarray(np.argmax(score + rng.gumbel(size=score.shape), axis=1))
        case "poisson":
            return rng.poisson(np.exp(score / 4)).astype(np.float64)
        case "huber" | "quantile":
            return score + rng.standard_t(3, n_samples)
    return score + rng.standard_normal(n_samples)


def table(name: str) -> dict[str, Array]:
    """Return the arrays of a public dense set."""
    with np.load(_public_file(f"dense/{name}.npz")) as arrays:
        return dict(arrays)


def sparse_set(name: str, *, tfidf: bool = True) -> tuple[Any, Array]:
    """Return a public sparse set as a CSR matrix, and its labels."""
    X = sparse.csr_matrix(sparse.load_npz(_public_file(f"sparse/{name}.X.npz")))
    with np.load(_public_file(f"sparse/{name}.y.npz")) as arrays:
        return _tfidf(X) if tfidf else X, arrays["y"]


def fashion_mnist() -> tuple[Array, Array]:
    """Return the 60,000 training images as rows in [0, 1], and their labels."""
    if not FASHION_MNIST.exists():
        raise MissingDataError("install Debian's package dataset-fashion-mnist")

    def read(name: str, header_bytes: int) -> Array:
        content = gzip.decompress((FASHION_MNIST / f"train-{name}-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=header_bytes)

    return read("images-idx3", 16).reshape(-1, 784) / 255, read("labels-idx1", 8).astype(np.int64)


def _tfidf(counts: Any) -> Any:
    X = sparse.csr_matrix(TfidfTransformer().fit_transform(counts))
    X.sort_indices()
    return X


def _public_file(name: str) -> Path:
    folder = os.environ.get("GDFAST_DATA")
    if not folder or not Path(folder, name).exists():
        raise MissingDataError(f"set GDFAST_DATA to a folder that holds {name}")
    return Path(folder, name)
