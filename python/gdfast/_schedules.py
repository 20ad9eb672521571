"""Step sizes as functions of the update count t = 1, 2, ..."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from gdfast import _core
from gdfast._checks import check_non_negative, check_number, check_positive

Step: TypeAlias = float | Callable[[int], float]


@dataclass(frozen=True)
class RobbinsMonro:
    """The steps `alpha * (tau0 + t)^-kappa`, for t = 1, 2, ...

    They sum to infinity and their squares do not, so SGD reaches the minimiser of a well-behaved
    convex function.

    Parameters
    ----------
    alpha : float
        Positive; scales every step.
    tau0 : float
        Non-negative; damps the first steps.
    kappa : float
        The rate of decay, above 0.5 and at most 1.
    """

    alpha: float = 1.0
    tau0: float = 0.0
    kappa: float = 0.75

    def __post_init__(self) -> None:
        check_positive("alpha", self.alpha)
        check_non_negative("tau0", self.tau0)
        rule = "above 0.5 and at most 1"
        kappa = check_number("kappa", self.kappa, rule, lambda kappa: not math.isnan(kappa))
        if kappa <= 0.5:
            fault = "the squares of the steps would sum to infinity, so the noise never dies out"
        elif kappa > 1:
            fault = "the steps would have a finite sum, so they may never reach the minimum"
        else:
            return
        raise ValueError(f"kappa must be {rule}; got {self.kappa!r}, with which {fault}")

    def __call__(self, t: int) -> float:
        return float(self.alpha * (self.tau0 + t) ** -self.kappa)


def check_step(step: Step | None) -> None:
    """Refuse all but None, a positive number and a function of t."""
    if step is not None and not callable(step):
        check_positive("step", step)


def core_schedule(step: Step) -> _core.stochastic.Schedule:
    """Return the core's form of a step. Only a user's own function calls back into Python."""
    if type(step) is RobbinsMonro:
        return _core.stochastic.Schedule(step.alpha, step.tau0, step.kappa, None)
    if not callable(step):
        return _core.stochastic.Schedule(step, 0.0, 0.0, None)

    def checked(t: int) -> float:
        size = step(t)
        if isinstance(size, float) and 0 < size < math.inf:
            return size
        return check_positive(f"step({t})", size)

    return _core.stochastic.Schedule(0.0, 0.0, 0.0, checked)
