"""Scales and starting points for the robust losses."""

from typing import TYPE_CHECKING, NamedTuple

from gdfast._arrays import Floats

if TYPE_CHECKING:
    from gdfast._risk import Risk


class RobustFit(NamedTuple):
    x: Floats
    scale: float


def robust_fit(risk: "Risk") -> RobustFit:
    """Return a fit that outliers cannot carry off, and the (positive) scale of its residuals."""
    raise NotImplementedError
