"""Warm-started fits over a sequence of penalties, on all rows or on folds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfast import _core
from gdfast._arrays import Floats, as_matrix, core_view
from gdfast._losses import RobustLoss, Squared
from gdfast._methods.choice import choose_method
from gdfast._methods.coordinate import MAX_ITER
from gdfast._methods.dual import DualAscent
from gdfast._problem import Options, RiskProblem
from gdfast._risk import Risk
from gdfast._rows import MemoryRows

Indices = NDArray[np.intp]

# Held-out rows are copied this many values at a time, so that they stay in cache for all fits.
_BLOCK_VALUES = 1 << 20
# Up to this width, one Gram matrix and a factorisation for each l2 beat iterating.
_RIDGE_WIDTH = 512


@dataclass(eq=False)
class PathFit:
    """One row or entry for each penalty."""

    x: Floats
    iterations: Indices
    gaps: Floats
    converged: NDArray[np.bool_]
    held_out: Floats | None = None  # the mean loss on a fold's test rows


def with_fixed_scale(risk: Risk) -> Risk:
    """Return the risk with a robust loss's threshold fixed, so that all fits share one loss."""
    if isinstance(risk.loss, RobustLoss) and risk.scale is not None:
        return risk._replace(loss=risk.loss._for_scale(risk.scale))
    return risk


def _outcomes(
    risk: Risk, l1: Floats, l2: Floats, bounds: Any, options: Options
) -> Iterator[_core.Outcome]:
    problem = RiskProblem(risk._replace(l1=l1[0], l2=l2[0]), None, bounds)
    ridge = problem.traits.quadratic and risk.n_features <= _RIDGE_WIDTH
    if (problem.proximal or ridge) and problem.traits.smooth:
        solver = _core.coordinate.WorkingSetSolver(problem.objective(), len(l1))
        settings, first = options.settings(MAX_ITER), problem.risk
        yield solver.solve(problem.start(), settings)
        for a, b in zip(l1[1:], l2[1:], strict=True):
            yield solver.solve_next(first._penalty(a, 0.5), first._penalty(b, 1), settings)
        return
    for a, b in zip(l1, l2, strict=True):
        problem.risk = problem.risk._replace(l1=a, l2=b)
        method = choose_method(None, problem)
        outcome = method._solve(problem, options)
        # On wide data, dual ascent from zero is quicker than Newton's method from the last fit.
        wide = problem.rows is not None and risk.n_features > problem.rows.n_samples
        problem.x0 = None if wide and isinstance(method, DualAscent) else outcome.x
        yield outcome


def fit_path(
    risk: Risk, l1: Floats, l2: Floats, *, bounds: Any = None, options: Options | None = None
) -> PathFit:
    """Fit with each pair of penalties in turn, in place of the risk's own; never warn.

    `l1` and `l2` have shape (n_fits,) or (n_fits, n_features), and are best strongest first.
    """
    count = len(l1)
    x = np.empty((count, risk.n_parameters))
    fit = PathFit(x, np.empty(count, np.intp), np.empty(count), np.empty(count, bool))
    outcomes = _outcomes(with_fixed_scale(risk), l1, l2, bounds, options or Options())
    for i, outcome in enumerate(outcomes):
        status, _, fit.gaps[i], _ = outcome.verdict
        x[i], fit.iterations[i], fit.converged[i] = outcome.x, outcome.iterations, status == 0
    return fit


def fold_weights(rows: MemoryRows, part: Any, name: str) -> Floats:
    """Return the rows' weights, times how often `part` selects each."""
    counts = np.bincount(np.arange(rows.n_samples)[part], minlength=rows.n_samples)
    weights = counts.astype(float) if rows.weight is None else counts * rows.weight
    if not weights.any():
        raise ValueError(f"a fold has no {name} rows with positive weight; use fewer folds")
    return weights


def path_scores(X: Any, tables: Floats) -> Floats:
    """Return X w + b for tables of (models, outputs, width), as (models, outputs, rows)."""
    n_features = X.shape[1]
    flat = tables.reshape(-1, tables.shape[-1])
    intercept = flat[:, -1] if flat.shape[1] > n_features else np.zeros(len(flat))
    coef = np.ascontiguousarray(flat[:, :n_features])
    return _core.scores(core_view(X), coef, intercept.copy()).reshape(*tables.shape[:2], -1)


def _summed_losses(risk: Risk, rows: MemoryRows, x: Floats) -> Floats:
    assert rows.weight is not None
    if (
        not isinstance(risk.loss, Squared)
        or rows.n_outputs > 1
        or rows.X.size < len(x) * rows.n_samples // 4
    ):
        objective = risk._objective()
        values = np.array([objective.evaluate(theta, False)[0] for theta in x])
        return np.asarray(rows.weight.sum() * values)
    # One product serves all the fits, which pays unless its result dwarfs X.
    misses = path_scores(rows.X, x[:, np.newaxis])[:, 0]
    misses -= rows.y if rows.offset is None else rows.y - rows.offset
    return np.asarray(np.einsum("ki,ki,i->k", misses, misses, rows.weight))


def _mean_losses(risk: Risk, rows: MemoryRows, weights: Floats, x: Floats) -> Floats:
    """Return the weighted mean loss of each row of x."""
    used = risk._table(np.abs(x).max(axis=0))[:, : risk.n_features].max(axis=0) > 0
    used[0] = True
    columns, chosen = np.flatnonzero(used), np.flatnonzero(weights)
    x = np.ascontiguousarray(x[:, risk._per_parameter(used, 1.0) > 0])
    n_blocks = 1 if rows.sparse else 1 + len(chosen) * len(columns) // _BLOCK_VALUES
    totals = np.zeros(len(x))
    for block in np.array_split(chosen, min(n_blocks, len(chosen))):
        if used.all():
            X = rows.X[block]
        else:
            X = rows.X[block][:, columns] if rows.sparse else rows.X[np.ix_(block, columns)]
        part = replace(
            rows,
            X=as_matrix(X),
            y=rows.y.take(block, axis=1),
            weight=weights[block],
            offset=None if rows.offset is None else rows.offset.take(block, axis=1),
        )
        totals += _summed_losses(risk._replace(rows=part, l1=0.0, l2=0.0), part, x)
    return totals / float(weights.sum())


def memory_rows(risk: Risk) -> MemoryRows:
    if not isinstance(risk._rows, MemoryRows):
        raise ValueError("cross-validation needs rows in memory, not chunks or a Dask collection")
    risk._rows.source()  # checks sparse indices, which SciPy would follow blindly
    return risk._rows


def fit_folds(
    risk: Risk,
    l1: Floats,
    l2: Floats,
    folds: Iterable[tuple[Any, Any]],
    *,
    bounds: Any = None,
    options: Options | None = None,
) -> list[PathFit]:
    """Run `fit_path` for each (train, test) pair of row indices; other rows get no weight."""
    rows, risk = memory_rows(risk), with_fixed_scale(risk)
    fits = []
    for train, test in folds:
        held_out = fold_weights(rows, test, "test")
        training = risk._replace(rows=replace(rows, weight=fold_weights(rows, train, "training")))
        fit = fit_path(training, l1, l2, bounds=bounds, options=options)
        fit.held_out = _mean_losses(risk, rows, held_out, fit.x)
        fits.append(fit)
    return fits
