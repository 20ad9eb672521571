"""Products with centred columns. Dense rows are centred before any sum, which keeps the digits."""

from collections.abc import Iterator

import numpy as np

from gdfast._arrays import Floats, Matrix
from gdfast._losses import Squared
from gdfast._risk import Risk
from gdfast._rows import MemoryRows

# The values in a block of centred rows: a megabyte, so that it stays in cache.
_BLOCK_SIZE = 1 << 17


def bordered_gram(X: Matrix, weight: Floats | None, centre: Floats) -> Floats:
    """Return Z' diag(weight) Z, where a row of Z is that of X less `centre`, then 1."""
    n_samples, size = X.shape[0], X.shape[1] + 1
    total = n_samples if weight is None else weight.sum()
    if total == 0:
        return np.zeros((size, size))
    rows = MemoryRows(X, np.zeros((1, n_samples)), weight, None, 1).by_rows()
    hessian, own_centre = Risk(rows, Squared())._objective().centred_hessian(np.zeros(size))
    gram: Floats = hessian.reshape(size, size) * (total / 2)
    shift = (own_centre if len(own_centre) else 0.0) - centre
    gram[:-1] += np.outer(shift, gram[-1])
    gram[:, :-1] += np.outer(gram[:, -1], shift)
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
        return bordered_gram(self.X, self.rows.weight, self.mean)[:-1, :-1]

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
        step = max(_BLOCK_SIZE // self.rows.n_features, 512)
        for block in (slice(first, first + step) for first in range(0, self.rows.n_samples, step)):
            if self.rows.sparse:
                yield block, table @ self.X[block].T - (table @ self.mean)[:, np.newaxis]
            else:
                yield block, table @ (self.X[block] - self.mean).T

    def singular_values(self) -> Floats:
        """Return them in falling order, each to about 1e-8 of the largest."""
        square = self.gram() if self.rows.n_samples > self.rows.n_features else self.kernel()
        return np.asarray(np.linalg.eigvalsh(square)[::-1].clip(0) ** 0.5)
