"""The best constant, by selection or by bounding."""

from dataclasses import dataclass

from gdfast import _core
from gdfast._losses import Absolute, Quantile, Tukey, Welsch
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem


@dataclass(frozen=True)
class Exact(Method):
    """The global minimum of a `ConstantRisk`, in one iteration and from any start.

    For the absolute and quantile losses it is the weighted median or quantile, and the middle of
    the interval if there are many. For Welsch and Tukey it is found by branch and bound.
    """

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem) or problem.risk.n_features:
            return "needs a ConstantRisk"
        if not isinstance(problem.risk.loss, Absolute | Quantile | Welsch | Tukey):
            return "needs the absolute, quantile, Welsch or Tukey loss"
        return "needs the rows in memory" if problem.rows is None else None

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        assert isinstance(problem, RiskProblem)
        start = problem.start(literal=True)
        return _core.nonsmooth.exact_location(problem.objective(), start, options.settings(1))
