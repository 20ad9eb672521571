"""Regularisation paths, with cross-validation."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfast._arrays import Floats, as_finite
from gdfast._checks import check_integer, check_number
from gdfast._path_fit import (
    Indices,
    PathFit,
    fit_folds,
    fit_path,
    fold_weights,
    memory_rows,
    with_fixed_scale,
)
from gdfast._path_grid import largest_l1, largest_l2
from gdfast._problem import Options
from gdfast._result import ConvergenceWarning
from gdfast._risk import LinearRisk, Risk
from gdfast._rows import MemoryRows
from gdfast._runtime import interruptibly, thread_limit


@dataclass(frozen=True, eq=False)
class Path:
    """The fits of `path`. Each array has one entry for each penalty.

    Attributes
    ----------
    penalties : ndarray of shape (n_penalties,)
    coefs : ndarray of shape (n_penalties, n_features) or (n_penalties, n_outputs, n_features)
    intercepts : ndarray of shape (n_penalties,) or (n_penalties, n_outputs)
    converged : ndarray of bool
        Whether the fit on all rows was a success.
    cv_loss : ndarray or None
        The weighted mean loss, without penalties, of all held-out rows.
    best : float or None
        The penalty with the least `cv_loss`; of equals, the strongest.
    best_index : int or None
        Its place in `penalties`.
    """

    penalties: Floats
    coefs: Floats
    intercepts: Floats
    converged: NDArray[np.bool_]
    cv_loss: Floats | None = None
    best: float | None = None
    best_index: int | None = None


def _dealt_folds(rows: MemoryRows, count: int) -> list[tuple[Indices, Indices]]:
    """Deal the shuffled rows that have weight into folds, one class after another."""
    kept = np.arange(rows.n_samples) if rows.weight is None else np.flatnonzero(rows.weight)
    if count > len(kept):
        raise ValueError(f"cv={count} needs as many rows with positive weight; got {len(kept)}")
    order = np.random.default_rng(0).permutation(kept)
    if rows.classes is not None:
        order = order[np.argsort(rows.y[0, order], kind="stable")]
    fold = np.full(rows.n_samples, -1)
    fold[order] = np.arange(len(order)) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def _as_folds(cv: Any, rows: MemoryRows) -> list[tuple[Any, Any]]:
    if isinstance(cv, Integral | float | str):
        count = check_integer("cv", cv, 2)
        return interruptibly(1000 * rows.n_samples, _dealt_folds, rows, count)
    folds = list(cv.split(rows.X, rows.y[0]) if hasattr(cv, "split") else cv)
    if not folds or any(len(fold) != 2 for fold in folds):
        raise ValueError("cv must be a number of folds, a splitter, or (train, test) pairs")
    return folds


def _as_penalties(name: str, given: Any) -> Floats:
    values = np.atleast_1d(as_finite(name, given))
    if values.ndim != 1 or values.size == 0 or values.min() < 0:
        raise ValueError(f'{name} must be "auto" or a sequence of non-negative numbers')
    return values.copy()


def _grid(largest: float, count: int, ratio: float) -> Floats:
    check_integer("n_penalties", count, 1)
    check_number("min_ratio", ratio, "in (0, 1]", lambda value: 0 < value <= 1)
    # If no feature pulls at all, every penalty gives the same fit.
    return (largest or 1.0) * np.geomspace(1, ratio, count)


def _warn_of_failures(fits: list[PathFit], penalties: Floats) -> None:
    failed = ~np.all([fit.converged for fit in fits], axis=0)
    if failed.any():
        warnings.warn(
            f"the fits for {failed.sum()} of {len(penalties)} penalties did not converge, of which "
            f"the strongest is {penalties[failed].max():.3g}; raise max_iter or the penalties",
            ConvergenceWarning,
            stacklevel=3,
        )


def _coefficients(risk: Risk, x: Floats) -> tuple[Floats, Floats]:
    tables = x[:, : risk._rows.n_outputs * risk._width].reshape(len(x), -1, risk._width)
    if risk._rows.n_outputs == 1:
        tables = tables[:, 0]
    intercepts = tables[..., -1] if risk.fit_intercept else np.zeros(tables.shape[:-1])
    return tables[..., : risk.n_features], intercepts


def path(
    risk: LinearRisk,
    *,
    l1: Any = None,
    l2: Any = None,
    cv: Any = None,
    n_penalties: int = 100,
    min_ratio: float | None = None,
    bounds: Any = None,
    tol: float | None = None,
    max_iter: int | None = None,
    n_threads: int | None = None,
) -> Path:
    """Fit a risk for a sequence of penalties, each fit starting from the last.

    Parameters
    ----------
    risk : LinearRisk
    l1, l2 : "auto" or sequence of float
        Give one of them; the other stays as the risk has it. Each value replaces the risk's own
        penalty or, if that is one for each feature, multiplies it. "auto" is a geometric grid down
        from the l1 that makes every coefficient zero, or from an l2 that leaves almost nothing.
    cv : int, splitter or sequence of (train, test) row indices, optional
        A number gives folds of shuffled rows, balanced by class and the same in every run.
    n_penalties : int
        The length of an "auto" grid.
    min_ratio : float, optional
        Its last value over its first: by default 1e-3 for l1 and 1e-6 for l2.
    bounds, tol, max_iter, n_threads
        As for `minimize`, for each fit.

    Returns
    -------
    Path

    Warns
    -----
    ConvergenceWarning
        If any fit is not a success.
    """
    if not isinstance(risk, LinearRisk):
        raise TypeError(f"path needs a LinearRisk; got {type(risk).__name__}")
    if (l1 is None) == (l2 is None):
        raise ValueError('give either l1 or l2, such as l1="auto"; the other is the risk\'s own')
    name, given, own, other = (
        ("l2", l2, risk.l2, risk.l1) if l1 is None else ("l1", l1, risk.l1, risk.l2)
    )
    factors = own if own.ndim else 1.0
    options = Options(tol, max_iter)
    folds = [] if cv is None else _as_folds(cv, memory_rows(risk))
    with thread_limit(n_threads):
        fixed = with_fixed_scale(risk)
        if isinstance(given, str) and given == "auto":
            largest, ratio = (largest_l2, 1e-6) if l1 is None else (largest_l1, 1e-3)
            ratio = ratio if min_ratio is None else min_ratio
            penalties = _grid(largest(fixed, bounds, factors), n_penalties, ratio)
        else:
            penalties = _as_penalties(name, [-1.0] if isinstance(given, str) else given)
        order = np.argsort(-penalties, kind="stable")
        varied = np.multiply.outer(penalties[order], factors)
        constant = np.broadcast_to(other, (len(order), *other.shape))
        l1s, l2s = (constant, varied) if l1 is None else (varied, constant)
        fit = fit_path(fixed, l1s, l2s, bounds=bounds, options=options)
        fold_fits = (
            fit_folds(fixed, l1s, l2s, folds, bounds=bounds, options=options) if folds else []
        )
    _warn_of_failures([fit, *fold_fits], penalties[order])
    back = np.argsort(order)
    fitted = penalties, *_coefficients(risk, fit.x[back]), fit.converged[back]
    if not folds:
        return Path(*fitted)
    rows = memory_rows(risk)
    sizes = [fold_weights(rows, test, "test").sum() for _, test in folds]
    loss = np.average(np.array([fold.held_out for fold in fold_fits]), axis=0, weights=sizes)
    best = int(order[np.argmin(np.nan_to_num(loss, nan=np.inf))])
    return Path(*fitted, loss[back], float(penalties[best]), best)
