"""Scales and starting points for the robust losses."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gdfast import _core
from gdfast._arrays import Floats, core_view
from gdfast._losses import Huber, RobustLoss, Squared, Welsch
from gdfast._rows import MemoryRows, Rows

if TYPE_CHECKING:
    from gdfast._risk import Risk

# A trimmed fit factorises about a hundred matrices, which beyond this size outlasts the fit itself.
_MOST_PARAMETERS = 250
# With fewer rows than this for each parameter, a penalty is what makes the fit meaningful.
_ROWS_PER_PARAMETER = 4
# The share of the rows that give the scale when there is no trimmed fit.
_HELD_OUT = 0.25


class RobustFit(NamedTuple):
    x: Floats
    scale: float


def robust_fit(risk: "Risk") -> RobustFit:
    """Return a fit that outliers cannot carry off, and the (positive) scale of its residuals."""
    loss, rows = risk.loss, risk._rows
    assert isinstance(loss, RobustLoss)
    if isinstance(rows, MemoryRows):
        if risk.n_features == 0:
            median, scale = _median_and_scale(rows.y, rows.offset, rows.weight)
            return RobustFit(np.array([median]), scale)
        rows = rows.by_rows()
        size, penalised = risk.n_parameters, risk.l2.any() or risk.l1.any()
        objective = risk._objective(Squared()._kernel(), rows)
        if size <= _MOST_PARAMETERS:
            least_rows = _ROWS_PER_PARAMETER * size if penalised else 0
            x, scale = _core.nonsmooth.trimmed_fit(objective, least_rows)
            if x.size:
                return RobustFit(x, scale)
        hashes = _core.nonsmooth.row_hashes(objective)
        if not penalised and (interpolant := _interpolant(risk, rows, hashes)):
            return interpolant
        if loss._threshold is None:
            scale = _held_out_scale(risk, rows, hashes < _HELD_OUT)
            return RobustFit(_huber_fit(risk, rows, scale), scale)
    if loss._threshold is None:
        raise ValueError(f"{loss} needs its {loss._threshold_name} unless the rows are in memory")
    scale = loss._threshold / loss._efficient
    if risk.n_features == 0:
        return RobustFit(_minimiser(risk._replace(rows=rows.some_targets())), scale)
    return RobustFit(_huber_fit(risk, rows, scale), scale)


def _median_and_scale(
    y: Floats, offset: Floats | None, weight: Floats | None
) -> tuple[float, float]:
    source = MemoryRows(np.empty((y.size, 0)), y, weight, offset, 1).source()
    return _core.nonsmooth.median_and_scale(source)


def _minimiser(risk: "Risk") -> Floats:
    # These modules import this one.
    from gdfast._minimize import solve
    from gdfast._problem import Options, RiskProblem

    return np.atleast_1d(solve(RiskProblem(risk), None, Options(tol=1e-4, max_iter=200)).x)


def _interpolant(risk: "Risk", rows: MemoryRows, hashes: Floats) -> RobustFit | None:
    """Return a fit through every row, if there are few enough. It leaves the scale to y alone."""
    live = np.arange(rows.n_samples) if rows.weight is None else np.flatnonzero(rows.weight)
    y = rows.y if rows.offset is None else rows.y - rows.offset
    # There are many such fits. With equal rows merged and in a fixed order, the same one is found.
    distinct = live[np.unique(hashes[live] + 1j * y[0, live], return_index=True)[1]]
    if len(distinct) > risk.n_parameters:
        return None
    rows.source().check_finite()
    merged = MemoryRows.from_arrays(rows.X[distinct], y[0, distinct], Squared())
    x = _minimiser(risk._replace(rows=merged, loss=Squared()))
    return RobustFit(x, _median_and_scale(y, None, rows.weight)[1])


def _huber_fit(risk: "Risk", rows: Rows, threshold: float) -> Floats:
    """Return the convex fit whose penalties weigh as much as the risk's do on small residuals."""
    loss = risk.loss
    unit = (loss._efficient * threshold) ** 2 / 2 if isinstance(loss, Welsch) else 1.0
    l2, l1 = unit * risk.l2, unit * risk.l1
    return _minimiser(risk._replace(rows=rows, loss=Huber(threshold), l2=l2, l1=l1))


def _held_out_scale(risk: "Risk", rows: MemoryRows, held: NDArray[np.bool_]) -> float:
    """Return the scale on rows that a fit has not seen; many parameters shrink it on the others."""
    weight = np.ones(rows.n_samples) if rows.weight is None else rows.weight
    scale = _median_and_scale(rows.y, rows.offset, weight)[1]
    if len(np.unique(rows.y[0, held & (weight > 0)])) < 2 or not weight[~held].any():
        return scale
    seen = replace(rows, weight=weight * ~held)
    targets = rows.y if rows.offset is None else rows.y - rows.offset
    # A wide threshold lets the fit bend to outliers, and a narrow one lets the penalty win.
    threshold = scale
    for _ in range(6):
        coef = _huber_fit(risk, seen, threshold)[: risk.n_features]
        scores = _core.scores(core_view(rows.X), coef, np.zeros(1))
        scale = min(scale, _median_and_scale(targets, scores, weight * held)[1])
        threshold = min(threshold / 4, scale)
        if threshold < scale / 20:
            break
    return scale
