"""Leave-one-out residuals of ridge regression, for many penalties from one decomposition.

A row's residual in the fit without it is r / (1 - h), where r is its residual in the fit with it
and h its leverage.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gdfast import _core
from gdfast._arrays import Floats
from gdfast._centred import CentredRows
from gdfast._rows import MemoryRows
from gdfast._runtime import interruptibly

# Takes the number of a penalty for each target, and returns their coefficients.
_Coefficients: TypeAlias = Callable[[NDArray[np.intp]], Floats]

# Estimated from operation counts: an eigendecomposition takes as long as this many inverse Cholesky
# factors, and one of those as long as size^3 times the next number of multiply-adds.
_EIGEN_COST, _CHOLESKY_COST = 20, 0.6
# A multiply-add with a sparse matrix, in dense ones.
_SPARSE_COST = 10


def _inverse_root(matrix: Floats, alpha: float) -> Floats:
    """Return inv(L), where L L' = matrix + alpha I."""
    # The share of the diagonal covers rounding, which could make the matrix indefinite.
    diagonal = matrix.diagonal() * (1 + 4 * len(matrix) * np.finfo(float).eps)
    root = _core.inverse_root(matrix, diagonal + alpha)
    if root is None:
        raise ValueError(f"alpha={alpha} is lost in the rounding of X's squares; rescale X")
    return root


def _orthogonal_basis(root: Floats) -> tuple[Floats, Floats]:
    spectrum, rotation = np.linalg.eigh(root @ root.T)
    return spectrum, root.T @ rotation


def _inverses(
    matrix: Floats, alphas: Floats, cost_of_use: float
) -> Iterator[tuple[slice, Floats, Floats]]:
    """Yield some of the penalties a, then V and a row s for each: inv(matrix + a I) = V diag(s) V'.

    Each V costs its user `cost_of_use` multiply-adds.
    """
    size = len(matrix)
    each = _CHOLESKY_COST * size**3
    if size > 32 and len(alphas) * (each + cost_of_use) < _EIGEN_COST * each + cost_of_use:
        for k, alpha in enumerate(alphas):
            yield slice(k, k + 1), _inverse_root(matrix, alpha).T, np.ones((1, size))
        return
    # Whitening by the weakest problem makes the result independent of the columns' scales:
    # V'(matrix + least I)V = I, and V'V = diag(spectrum).
    least = alphas.min()
    root = _inverse_root(matrix, least)
    spectrum, basis = interruptibly(_EIGEN_COST * each, _orthogonal_basis, root)
    yield slice(None), basis, 1 / (1 + (alphas[:, np.newaxis] - least) * spectrum)


def _weighted_sums(weights: Floats, lines: Floats) -> Floats:
    """Return `weights @ lines`, but not by BLAS, whose idle threads would slow the next factor."""
    return _core.scores(lines.T, np.ascontiguousarray(weights), np.zeros(len(weights)))


def _solutions(right: Floats, basis: Floats, shrink: Floats) -> Floats:
    """Return `right` times each inverse, as (penalties, targets, size)."""
    scaled = shrink[:, np.newaxis] * np.einsum("ti,ij->tj", right, basis)
    return _weighted_sums(scaled.reshape(-1, len(basis)), basis.T).reshape(scaled.shape)


def _through_columns(data: CentredRows, alphas: Floats) -> tuple[Floats, _Coefficients]:
    gram, moments = data.gram, data.times_transposed(data.y * data.weight)
    coef = np.empty((len(alphas), *moments.shape))
    leverage = np.full((len(alphas), len(data.weight)), data.intercept_leverage)
    cost = data.X.size * len(gram) * (_SPARSE_COST if data.rows.sparse else 1)
    weigh = _weighted_sums if data.rows.sparse else np.matmul  # as the tiles were made
    for some, basis, shrink in _inverses(gram, alphas, cost):
        coef[some] = _solutions(moments, basis, shrink)
        for rows, part, tile in data.tiles(basis.T):
            tile *= tile
            leverage[some, rows] += weigh(shrink[:, part], tile)
    residuals = data.times(coef.reshape(-1, len(gram))).reshape(len(alphas), *data.y.shape)
    residuals -= data.y
    leverage *= data.weight
    leverage -= 1
    residuals /= leverage[:, np.newaxis]
    return residuals, lambda chosen: coef[chosen, np.arange(len(chosen))]


def _through_rows(data: CentredRows, alphas: Floats) -> tuple[Floats, _Coefficients]:
    # With the kernel K, the dual solution is c = inv(K + a I) y, and the residual c / inv(...)_ii.
    root, kernel = np.sqrt(data.weight), data.kernel()
    # Centring leaves K singular along `constant`. That direction is lifted, then taken out again.
    constant, lift = root * np.sqrt(data.intercept_leverage), kernel.trace() / len(kernel)
    kernel += np.outer(lift * constant, constant)
    dual = np.empty((len(alphas), *data.y.shape))
    diagonal = -np.outer(1 / (lift + alphas), constant**2)
    for some, basis, shrink in _inverses(kernel, alphas, 0):
        dual[some] = _solutions(data.y * root, basis, shrink)
        diagonal[some] += _weighted_sums(shrink, np.square(basis).T)
    residuals = dual / (diagonal * np.where(root > 0, root, 1.0))[:, np.newaxis]
    dual *= root
    return residuals, lambda chosen: data.times_transposed(dual[chosen, np.arange(len(chosen))])


def leave_one_out(
    rows: MemoryRows, alphas: Floats, fit_intercept: bool
) -> tuple[Floats, Callable[[Any], tuple[Floats, Floats]]]:
    """Return the residuals as (alphas, targets, rows), and a function for the fit to all rows.

    The function takes the number of a penalty for each target, and gives `coef` and `intercept`.
    """
    if (rows.n_samples if rows.weight is None else np.count_nonzero(rows.weight)) < 2:
        raise ValueError("leaving a row out needs at least two; got 1 sample with positive weight")
    data = CentredRows(rows, fit_intercept)
    method = _through_columns if data.tall else _through_rows
    residuals, coefficients = method(data, alphas)

    def fit_with(chosen: NDArray[np.intp]) -> tuple[Floats, Floats]:
        coef = coefficients(chosen)
        return coef, data.y_mean - np.sum(coef * data.mean, axis=1)

    return residuals, fit_with
