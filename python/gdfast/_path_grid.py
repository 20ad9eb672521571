"""The strongest penalty worth trying, from the gradient where all coefficients are zero."""

from dataclasses import replace
from typing import Any

import numpy as np

from gdfast._arrays import Floats
from gdfast._methods.choice import choose_method
from gdfast._methods.coordinate import CoordinateDescent
from gdfast._path_fit import with_fixed_scale
from gdfast._problem import Options, RiskProblem
from gdfast._risk import Risk
from gdfast._rows import MemoryRows


def _solve(problem: RiskProblem) -> Any:
    coordinate = CoordinateDescent()
    method = choose_method(None, problem) if coordinate._obstacle(problem) else coordinate
    return method._solve(problem, Options(tol=1e-12))


def _null_model_with_kinks(risk: Risk) -> tuple[float, Floats]:
    rows, x = risk._rows, np.zeros(risk.n_parameters)
    if not risk.fit_intercept or not isinstance(rows, MemoryRows):
        return risk.value_and_gradient(x)
    constant = risk._replace(rows=replace(rows, X=np.empty((rows.n_samples, 0))))
    best = _solve(RiskProblem(constant))
    # Rows on the kink may have any slope between those on its sides; these sum to zero.
    nudge = np.zeros_like(x)
    x[-1] = best.x[0]
    nudge[-1] = 1e-9 * best.value + 1e-15 * abs(x[-1])
    below, above = risk.gradient(x - nudge), risk.gradient(x + nudge)
    share = np.clip(above[-1] / ((above[-1] - below[-1]) or 1.0), 0, 1)
    return best.value, share * below + (1 - share) * above


def _null_model(risk: Risk, bounds: Any, weights: Floats) -> tuple[float, Floats]:
    """Return the loss with the weighted features left out, and how hard it pulls on each."""
    plain = with_fixed_scale(risk)._replace(l1=0.0, l2=0.0)
    problem = RiskProblem(plain, None, bounds)
    free = np.full(risk.n_parameters, np.inf)
    lower, upper = problem.box if problem.bounded else (-free, free)
    if problem.traits.smooth:
        problem.box = np.where(weights > 0, 0.0, lower), np.where(weights > 0, 0.0, upper)
        outcome = _solve(problem)
        value, gradient = outcome.value, outcome.gradient
    else:
        value, gradient = _null_model_with_kinks(plain)
    pull = np.maximum(np.where(upper > 0, -gradient, 0.0), np.where(lower < 0, gradient, 0.0))
    return value, pull[weights > 0]


def largest_l1(risk: Risk, bounds: Any = None, factors: Any = 1.0) -> float:
    """Return the least l1 for which `l1 * factors` makes every penalised coefficient zero."""
    weights = risk._penalty(np.asarray(factors), 0.5)
    _, pull = _null_model(risk, bounds, weights)
    # The margin covers the error of a fit's intercept.
    margin = 1e-10 if risk._traits.quadratic else 1e-6
    return float(np.max(pull / weights[weights > 0], initial=0.0)) * (1 + margin)


def largest_l2(risk: Risk, bounds: Any = None, factors: Any = 1.0) -> float:
    """Return an l2 at which the features lower the risk by no more than 1%."""
    weights = risk._penalty(np.asarray(factors), 1)
    value, pull = _null_model(risk, bounds, weights)
    # By convexity they lower it by at most sum(pull^2 / (4 l2)).
    return 25 * float(np.sum(pull**2 / weights[weights > 0])) / value if value > 0 else 0.0
