"""Where a run on a risk starts when the user does not say."""

from typing import TYPE_CHECKING

import numpy as np

from gdfast._arrays import Floats
from gdfast._losses import Huber, JointHuber, Tweedie
from gdfast._rows import MemoryRows

if TYPE_CHECKING:
    from gdfast._risk import Risk

# Enough targets to tell their centre and spread to a few per cent.
_SAMPLE_SIZE = 1024


def _centre_and_spread(risk: "Risk") -> tuple[float, float]:
    """Return the median of some targets less their offsets, and their typical distance from it."""
    rows = risk._rows.some_targets()
    kept = slice(None) if rows.weight is None else np.flatnonzero(rows.weight)
    targets = rows.y[0, kept]
    step = 1 + len(targets) // _SAMPLE_SIZE
    values = targets[::step] - (0 if rows.offset is None else rows.offset[0, kept][::step])
    centre = float(np.median(values)) if risk.fit_intercept else 0.0
    distances = np.abs(values - centre)
    moved = distances[distances > 0]
    return centre, float(np.median(moved)) if moved.size else abs(centre) or 1.0


def scale_floor(risk: "Risk") -> float:
    """Return the least scale for `JointHuber`: far below any noise, and above rounding."""
    centre, spread = _centre_and_spread(risk)
    return 1e-11 * spread + 1e-14 * abs(centre)


def _constant_prediction(risk: "Risk", rows: MemoryRows) -> float:
    loss = risk.loss
    if isinstance(loss, Huber | JointHuber):
        return _centre_and_spread(risk)[0]
    if not isinstance(loss, Tweedie):
        return 0.0
    mean = float(np.average(rows.y[0], weights=rows.weight))
    if loss.link == "identity":
        return mean - (0.0 if rows.offset is None else min(0.0, float(rows.offset.min())))
    shift = 0.0 if rows.offset is None else float(rows.offset.mean())
    return float(np.log(mean)) - shift if mean > 0 else 0.0


def default_start(risk: "Risk", literal: bool) -> Floats:
    """Return a start; zeros for a `literal` textbook run, where the loss allows."""
    x = np.zeros(risk.n_parameters)
    loss = risk.loss
    if isinstance(loss, JointHuber):
        x[-1] = _centre_and_spread(risk)[1]
    needs_positive_mean = isinstance(loss, Tweedie) and loss.link == "identity" and loss.power != 0
    if literal and not needs_positive_mean:
        return x
    if not risk.is_convex and not isinstance(loss, Tweedie):
        return risk._robust_fit.x
    if risk.fit_intercept:
        risk._table(x)[:, -1] = _constant_prediction(risk, risk._rows.some_targets())
    return x
