"""Questions about one point: what kind it is, and whether the gradient there is right."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from gdfast import _core
from gdfast._checks import check_non_negative
from gdfast._function import FunctionProblem
from gdfast._problem import Problem, RiskProblem
from gdfast._result import Status
from gdfast._risk import Risk


class PointKind(StrEnum):
    """What `classify_point` finds."""

    global_minimum = "global minimum"
    local_minimum = "local minimum"
    local_maximum = "local maximum"
    saddle = "saddle"
    flat = "flat"
    not_stationary = "not stationary"


def classify_point(
    fun: Any, x: Any, jac: Any = None, *, args: Any = (), bounds: Any = None, tol: float = 1e-5
) -> PointKind:
    """Tell what kind of point x is, from the gradient, the curvature and nearby values.

    The answer is evidence, not proof. Only a convex risk can have a "global minimum". An
    inflection is a "saddle".

    Parameters
    ----------
    fun, jac, args, bounds
        As for `minimize`.
    x : float or array
    tol : float
        How near a stationary point x must be: for a function, as a share of `1 + abs(x)`; for a
        risk, as for `minimize`.

    Returns
    -------
    PointKind
        A string: "global minimum", "local minimum", "local maximum", "saddle", "flat" or
        "not stationary".
    """
    check_non_negative("tol", tol)
    problem: Problem
    if isinstance(fun, Risk):
        problem = RiskProblem(fun, fun._parameters("x", x), bounds)
    else:
        problem = FunctionProblem(fun, x, args, jac, bounds, name="x")
    point = problem.start()
    if not np.array_equal(point, np.ravel(x)):
        raise ValueError(f"x must lie within the bounds; got {x!r}")
    code, is_maximum = _core.descent.classify(problem.objective(), point, tol)
    status = tuple(Status)[code]
    if status == Status.non_finite:
        raise ValueError(f"the value or the gradient is not finite at x = {x!r}")
    if status == Status.converged:
        convex = isinstance(fun, Risk) and fun.is_convex
        return PointKind.global_minimum if convex else PointKind.local_minimum
    if status == Status.saddle:
        return PointKind.local_maximum if is_maximum else PointKind.saddle
    return PointKind.flat if status == Status.plateau else PointKind.not_stationary


@dataclass(frozen=True, eq=False, repr=False)
class GradientCheck:
    """The outcome of `check_gradient`. It is true if the gradient is right.

    Attributes
    ----------
    ok : bool
    error : float
        The largest error of an entry, as a share of that entry's size around x.
    index : tuple of int
        The place of that entry.
    gradient, differences : float or ndarray
        What `jac` returned, and the finite differences.
    """

    ok: bool
    error: float
    index: tuple[int, ...]
    gradient: Any
    differences: Any

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if self.ok:
            return f"The gradient agrees with finite differences, to a relative {self.error:.1g}."
        given, found = (np.asarray(v)[self.index] for v in (self.gradient, self.differences))
        place = f" at {list(self.index)}" if self.index else ""
        return f"The gradient is wrong{place}: it is {given:.6g}, but differences give {found:.6g}."


def check_gradient(
    fun: Any, x: Any, jac: Any, *, args: Any = (), bounds: Any = None, tol: float = 1e-4
) -> GradientCheck:
    """Compare a gradient with central differences of the function, entry by entry.

    Parameters
    ----------
    fun, jac, args, bounds
        As for `minimize`; `jac` is a function or True.
    x : float or array
    tol : float
        The relative error that is allowed.

    Returns
    -------
    GradientCheck
    """
    check_non_negative("tol", tol)
    if callable(x):
        raise TypeError("x must be a point; the order of the arguments is (fun, x, jac)")
    problem = FunctionProblem(fun, x, args, jac, bounds, name="x")
    if not problem.has_gradient:
        raise TypeError(f"jac must be a function or True; got {jac!r}")
    point, exact = problem.start(), problem.objective()
    value, gradient = exact.evaluate(point, True)
    values_alone = FunctionProblem(lambda z: exact.evaluate(z, False)[0], point, bounds=bounds)
    differenced = values_alone.objective()
    differences = differenced.evaluate(point, True)[1]
    if not np.isfinite(differences).all():
        raise ValueError(f"fun is not finite at or beside x = {x!r}")

    # An entry that vanishes at x takes its size from a point nearby.
    nearby = point + 0.01 * np.where(point == 0, 1, point)
    around = differenced.evaluate(
        np.clip(nearby, *problem.box) if problem.bounded else nearby, True
    )
    size = np.abs(differences) + np.nan_to_num(np.abs(around[1] - differences), posinf=0)
    # The rounding error of a difference is eps |f| / h. At first h is about 6e-6 |x|, and it grows
    # until three digits are left.
    sizes = np.where(point == 0, 1, np.abs(point))
    least_rounding = 1e-10 * abs(value) / np.maximum(sizes, 1)
    rounding = np.minimum(1e-10 * abs(value) / sizes, least_rounding + 1e-3 * np.abs(differences))
    errors = np.maximum(np.abs(gradient - differences) - rounding, 0)
    with np.errstate(invalid="ignore"):
        shares = errors / np.maximum(np.maximum(size, np.abs(gradient)), np.finfo(float).tiny)
    shares = np.where(np.isfinite(gradient), shares, np.inf)
    if problem.bounded:
        shares[problem.box[0] == problem.box[1]] = 0
    worst = int(np.argmax(shares))
    return GradientCheck(
        bool(shares[worst] <= tol),
        float(shares[worst]),
        tuple(map(int, np.unravel_index(worst, problem.shape))),
        problem.shaped(gradient),
        problem.shaped(differences),
    )
