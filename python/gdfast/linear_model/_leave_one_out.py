"""Leave-one-out residuals of ridge regression, for many penalties from one decomposition.

A row's residual in the fit without it is r / (1 - h), where r is its residual in the fit with it
and h its leverage.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

from gdfast._arrays import Floats
from gdfast._centred import CentredRows
from gdfast._rows import MemoryRows

# Takes the number of a penalty for each target, and returns their coefficients.
_Coefficients: TypeAlias = Callable[[NDArray[np.intp]], Floats]


def _through_columns(data: CentredRows, alphas: Floats) -> tuple[Floats, _Coefficients]:
    gram, moments = data.gram(), data.times_transposed(data.y * data.weight)
    # Whitening by the weakest problem makes the result independent of the columns' scales:
    # inv(G + a I) = V diag(1 / (1 + (a - least) m)) V',
    # where V'(G + least I)V = I and V'V = diag(m).
    least, identity = alphas.min(), np.eye(len(gram))
    weakest = gram + np.diag(least + len(gram) * np.finfo(float).eps * gram.diagonal())
    spectrum, basis = scipy.linalg.eigh(identity, weakest, check_finite=False)
    shrink = 1 / (1 + np.outer(alphas - least, spectrum))
    coef = (shrink[:, np.newaxis] * (moments @ basis)) @ basis.T
    residuals = np.empty((len(alphas), *data.y.shape))
    flat = np.concatenate([basis.T, coef.reshape(-1, len(gram))])
    for block, products in data.products(flat):
        whitened, fitted = products[: len(gram)], products[len(gram) :]
        leverage = shrink @ np.square(whitened, out=whitened) + data.intercept_leverage
        free = 1 - data.weight[block] * leverage
        misses = data.y[:, block] - fitted.reshape(len(alphas), len(data.y), -1)
        np.divide(misses, free[:, np.newaxis], out=residuals[:, :, block])
    return residuals, lambda chosen: coef[chosen, np.arange(len(chosen))]


def _through_rows(data: CentredRows, alphas: Floats) -> tuple[Floats, _Coefficients]:
    # With the kernel K, the dual solution is c = inv(K + a I) y, and the residual c / inv(...)_ii.
    root = np.sqrt(data.weight)
    kernel = data.kernel()
    # Centring leaves K singular along `constant`. That direction is lifted, then taken out again.
    constant, lift = root * np.sqrt(data.intercept_leverage), kernel.trace() / len(kernel)
    kernel += lift * np.outer(constant, constant)
    spectrum, basis = scipy.linalg.eigh(kernel, driver="evd", check_finite=False, overwrite_a=True)
    shrink = 1 / (np.maximum(spectrum, 0) + alphas[:, np.newaxis])
    dual = (shrink[:, np.newaxis] * ((data.y * root) @ basis)) @ basis.T
    diagonal = shrink @ np.square(basis).T - np.outer(1 / (lift + alphas), constant**2)
    residuals = dual / (diagonal * np.where(root > 0, root, 1.0))[:, np.newaxis]
    return residuals, lambda chosen: data.times_transposed(
        dual[chosen, np.arange(len(chosen))] * root
    )


def leave_one_out(
    rows: MemoryRows, alphas: Floats, fit_intercept: bool
) -> tuple[Floats, Callable[[Any], tuple[Floats, Floats]]]:
    """Return the residuals as (alphas, targets, rows), and a function for the fit to all rows.

    The function takes the number of a penalty for each target, and gives `coef` and `intercept`.
    """
    if (rows.n_samples if rows.weight is None else np.count_nonzero(rows.weight)) < 2:
        raise ValueError("leaving a row out needs at least two; got 1 sample with positive weight")
    data = CentredRows(rows, fit_intercept)
    method = _through_columns if rows.n_samples > rows.n_features else _through_rows
    residuals, coefficients = method(data, alphas)

    def fit_with(chosen: NDArray[np.intp]) -> tuple[Floats, Floats]:
        coef = coefficients(chosen)
        return coef, data.y_mean - coef @ data.mean

    return residuals, fit_with
