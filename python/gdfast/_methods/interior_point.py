"""The interior point method for piecewise linear losses."""

from dataclasses import dataclass

from gdfast import _core
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem


@dataclass(frozen=True)
class InteriorPoint(Method):
    """A primal-dual interior point method for the absolute, quantile and hinge losses.

    It takes any penalties and bounds, and ends on a duality gap. With many rows it fits a sample
    first, and then only the rows near that fit. It has no use for a starting point.
    """

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem) or problem.traits.smooth:
            return "needs a risk with a piecewise linear loss"
        return "needs the rows in memory" if problem.rows is None else None

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        assert isinstance(problem, RiskProblem)
        objective = problem.objective(by_rows=True)
        return _core.nonsmooth.interior_point(objective, problem.start(), options.settings(10_000))
