"""Products with centred columns. Dense rows are centred before any sum, which keeps the digits."""

from collections.abc import Iterator

import numpy as np

from gdfast._arrays import Floats, Matrix
from gdfast._rows import MemoryRows

# The values in a block of centred rows: a megabyte, so that it stays in cache.
_BLOCK_SIZE = 1 << 17


def _blocks(X: Matrix) -> Iterator[slice]:
    step = max(_BLOCK_SIZE // (X.shape[1] + 1), 512)
    return (slice(first, first + step) for first in range(0, X.shape[0], step))


def bordered_gram(X: Matrix, centre: Floats, weight: Floats) -> Floats:
    """Return Z' diag(weight) Z, where a row of Z is that of X less `centre`, then 1."""
    gram = np.zeros((X.shape[1] + 1,) * 2)
    if isinstance(X, np.ndarray):
        for block in _blocks(X):
            root = np.sqrt(weight[block])
            Z = np.column_stack([X[block] - centre, np.ones(len(root))])
            Z *= root[:, np.newaxis]
            gram += Z.T @ Z
        return gram
    total, sums = weight.sum(), weight @ X
    gram[-1, -1] = total
    gram[-1, :-1] = gram[:-1, -1] = sums - total * centre
    squares = (X.T @ X.multiply(weight[:, np.newaxis])).toarray()
    gram[:-1, :-1] = squares - np.outer(sums, centre) - np.outer(centre, gram[-1, :-1])
    return gram


class CentredRows:
    """X and y less their weighted means, if `centre`."""

    def __init__(self, rows: MemoryRows, centre: bool) -> None:
        self.rows, self.X = rows, rows.X
        self.weight = np.ones(rows.n_samples) if rows.weight is None else rows.weight
        self.intercept_leverage = centre / self.weight.sum()
        with np.errstate(all="ignore"):
            self.mean = (self.weight @ self.X) * self.intercept_leverage
        if not np.isfinite(self.mean).all():
            rows.source().check_finite()
        self.y_mean = (rows.y @ self.weight) * self.intercept_leverage
        self.y = rows.y - self.y_mean[:, np.newaxis]

    def gram(self) -> Floats:
        """Return X' diag(weight) X."""
        return bordered_gram(self.X, self.mean, self.weight)[:-1, :-1]

    def kernel(self) -> Floats:
        """Return X X', with rows and columns times the roots of the weights."""
        if self.rows.sparse:
            X, shift = self.X.astype(float), self.X @ self.mean
            kernel = (X @ X.T).toarray() - shift - shift[:, np.newaxis] + self.mean @ self.mean
        else:
            centred = self.X - self.mean
            kernel = centred @ centred.T
        root = np.sqrt(self.weight)
        return np.asarray(kernel * np.outer(root, root))

    def times_transposed(self, values: Floats) -> Floats:
        """Return values X, for a row of `values` for each target."""
        return np.asarray(values @ self.X - np.outer(values.sum(axis=1), self.mean))

    def products(self, table: Floats) -> Iterator[tuple[slice, Floats]]:
        """Yield table X', a block of rows at a time."""
        for block in _blocks(self.X):
            if self.rows.sparse:
                yield block, table @ self.X[block].T - (table @ self.mean)[:, np.newaxis]
            else:
                yield block, table @ (self.X[block] - self.mean).T

    def singular_values(self) -> Floats:
        """Return them in falling order, each to about 1e-8 of the largest."""
        square = self.gram() if self.rows.n_samples > self.rows.n_features else self.kernel()
        return np.asarray(np.linalg.eigvalsh(square)[::-1].clip(0) ** 0.5)
