"""Scales and starting points for the robust losses."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gdfast import _core
from gdfast._arrays import Floats, core_view
from gdfast._losses import Huber, RobustLoss, Welsch
from gdfast._rows import MemoryRows, Rows

if TYPE_CHECKING:
    from gdfast._risk import Risk

# A trimmed fit factorises about a hundred matrices, which beyond this size outlasts the fit itself.
_MOST_PARAMETERS = 250
# With fewer rows than this for each parameter, a penalty is what makes the fit meaningful.
_ROWS_PER_PARAMETER = 4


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
        n_rows = rows.n_samples if rows.weight is None else np.count_nonzero(rows.weight)
        size, penalised = risk.n_parameters, risk.l2.any() or risk.l1.any()
        if size <= _MOST_PARAMETERS and not (penalised and n_rows < _ROWS_PER_PARAMETER * size):
            x, scale = _core.nonsmooth.trimmed_fit(risk._objective(Huber(1.0)._kernel(), rows))
            if x.size:
                return RobustFit(x, scale)
    if loss._threshold is not None:
        scale = loss._threshold / loss._efficient
    elif isinstance(rows, MemoryRows):
        scale = _held_out_scale(risk, rows)
    else:
        raise ValueError(f"{loss} needs its {loss._threshold_name} unless the rows are in memory")
    return RobustFit(_huber_fit(risk, rows, scale), scale)


def _median_and_scale(
    y: Floats, offset: Floats | None, weight: Floats | None
) -> tuple[float, float]:
    source = MemoryRows(np.empty((y.size, 0)), y, weight, offset, 1).source()
    return _core.nonsmooth.median_and_scale(source)


def _huber_fit(risk: "Risk", rows: Rows, scale: float) -> Floats:
    """Return the convex fit whose penalties weigh as much as the risk's do on small residuals."""
    # These modules import this one.
    from gdfast._minimize import solve
    from gdfast._problem import Options, RiskProblem

    loss = risk.loss
    factor = (loss._efficient * scale) ** 2 / 2 if isinstance(loss, Welsch) else 1.0
    convex = risk._replace(rows=rows, loss=Huber(scale), l2=factor * risk.l2, l1=factor * risk.l1)
    return np.atleast_1d(solve(RiskProblem(convex), None, Options(tol=1e-4, max_iter=200)).x)


def _held_out_scale(risk: "Risk", rows: MemoryRows) -> float:
    """Return the scale on rows that a fit has not seen; many parameters shrink it on the others."""
    weight = np.ones(rows.n_samples) if rows.weight is None else rows.weight
    live = weight > 0
    scale = _median_and_scale(rows.y, rows.offset, weight)[1]
    # Chosen by the rank of the target, repeated rows stay together.
    distinct, ranks = np.unique(rows.y[0, live], return_inverse=True)
    held = np.zeros_like(live)
    held[live] = (ranks if 8 * len(distinct) > len(ranks) else np.arange(len(ranks))) % 4 == 2
    if not held.any():
        return scale
    seen = replace(rows, weight=weight * ~held)
    targets = rows.y if rows.offset is None else rows.y - rows.offset
    for _ in range(6):
        coef = _huber_fit(risk, seen, scale)[: risk.n_features]
        scores = _core.scores(core_view(rows.X), coef, np.zeros(1))
        previous, scale = scale, _median_and_scale(targets, scores, weight * held)[1]
        if not 1e-6 * previous < scale < 0.7 * previous:
            break
    return scale
