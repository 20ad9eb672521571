"""Products with centred columns. Dense rows are centred before any sum, which keeps the digits."""

from collections.abc import Iterator

import numpy as np

from gdfast import _core
from gdfast._arrays import Floats, Matrix, as_matrix, core_view
from gdfast._losses import Squared
from gdfast._risk import Risk
from gdfast._rows import MemoryRows
from gdfast._runtime import interruptibly

# Tiles of products stay in cache. Sparse rows jump about in the table, so they get a strip of it.
_TILE_SIZE = 1 << 17
_SPARSE_ROWS, _SPARSE_COLUMNS = 8192, 32
# A triangular table is multiplied in strips, which leave out most of its zeros.
_DENSE_COLUMNS = 192


def _gram_about_bulk(X: Matrix, weight: Floats | None) -> tuple[Floats, Floats]:
    """Return `bordered_gram` for a centre that the core picks, and that centre."""
    n_samples, size = X.shape[0], X.shape[1] + 1
    total = n_samples if weight is None else weight.sum()
    if total == 0:
        return np.zeros((size, size)), np.zeros(size - 1)
    rows = MemoryRows(X, np.zeros((1, n_samples)), weight, None, 1).by_rows()
    hessian, centre = Risk(rows, Squared())._objective().centred_hessian(np.zeros(size))
    if not np.isfinite(hessian).all():
        raise ValueError("the squares of X overflow. Rescale it")
    hessian *= total / 2
    return hessian.reshape(size, size), centre if len(centre) else np.zeros(size - 1)


def _moved(gram: Floats, shift: Floats) -> Floats:
    """Return the bordered Gram matrix after `shift` is added to every row."""
    gram[:-1] += shift[:, np.newaxis] * gram[-1]
    gram[:, :-1] += gram[:, -1:] * shift
    return gram


def bordered_gram(X: Matrix, weight: Floats | None, centre: Floats) -> Floats:
    """Return Z' diag(weight) Z, where a row of Z is that of X less `centre`, then 1."""
    gram, bulk = _gram_about_bulk(X, weight)
    return _moved(gram, bulk - centre)


def _product(table: Floats, X: Matrix) -> Floats:
    """Return table X'."""
    return _core.scores(core_view(X), np.ascontiguousarray(table), np.zeros(len(table)))


class CentredRows:
    """X and y less their weighted means, if `centre`."""

    def __init__(self, rows: MemoryRows, centre: bool) -> None:
        self.rows, self.X, self.tall = rows, rows.X, rows.n_samples > rows.n_features
        self.weight = np.ones(rows.n_samples) if rows.weight is None else rows.weight
        self.intercept_leverage = centre / self.weight.sum()
        self.y_mean = np.einsum("ti,i->t", rows.y, self.weight) * self.intercept_leverage
        self.y = rows.y - self.y_mean[:, np.newaxis]
        if self.tall:
            gram, bulk = _gram_about_bulk(self.X, rows.weight)
            self.mean = (bulk + gram[-1, :-1] / gram[-1, -1]) * centre
            # X' diag(weight) X.
            self.gram = _moved(gram, bulk - self.mean)[:-1, :-1]
            return
        try:
            self.mean = _product(self.weight[np.newaxis], self.X.T)[0] * self.intercept_leverage
        except ValueError:
            rows.source().check_finite()  # names the place in X, not in its transpose
            raise

    def kernel(self) -> Floats:
        """Return X X', scaled by the roots of the weights."""
        X = self.rows.by_rows().X
        kernel = _core.row_gram(core_view(X), self.mean)
        if self.rows.sparse:
            shift = _product(self.mean[np.newaxis], X) - np.sum(self.mean**2) / 2
            kernel -= shift
            kernel -= shift.T
        if self.rows.weight is not None:
            kernel *= np.outer(np.sqrt(self.weight), np.sqrt(self.weight))
        return kernel

    def times(self, table: Floats) -> Floats:
        """Return table X'."""
        return _core.scores(core_view(self.X), table, -np.einsum("ij,j->i", table, self.mean))

    def times_transposed(self, values: Floats) -> Floats:
        """Return values X, for a row of `values` for each target."""
        products = _product(values, self.X.T)
        products -= values.sum(axis=1, keepdims=True) * self.mean
        return products

    def tiles(self, table: Floats) -> Iterator[tuple[slice, slice, Floats]]:
        """Yield rows of X, rows of the table, and that part of table X'. X is dense or CSR."""
        table, shift = np.ascontiguousarray(table), -np.einsum("ij,j->i", table, self.mean)
        triangular = not np.triu(table, 1).any()
        height = _SPARSE_ROWS if self.rows.sparse else max(_TILE_SIZE // len(table), 1024)
        for rows in (slice(i, i + height) for i in range(0, self.rows.n_samples, height)):
            if self.rows.sparse:
                X = core_view(as_matrix(self.X[rows]))
                for j in range(0, len(table), _SPARSE_COLUMNS):
                    some = slice(j, j + _SPARSE_COLUMNS)
                    yield rows, some, _core.scores(X, table[some], shift[some])
            else:
                for j in range(0, len(table), _DENSE_COLUMNS):
                    some = slice(j, j + _DENSE_COLUMNS)
                    used = slice(some.stop if triangular else None)
                    tile = table[some, used] @ self.X[rows, used].T
                    tile += shift[some, np.newaxis]
                    yield rows, some, tile

    def singular_values(self) -> Floats:
        """Return them in falling order, each to about 1e-8 of the largest."""
        matrix = self.gram if self.tall else self.kernel()
        squares = interruptibly(4 * len(matrix) ** 3, np.linalg.eigvalsh, matrix)
        return np.asarray(squares[::-1].clip(0) ** 0.5)
