"""Proximal gradient steps, for L1 penalties and bounds where only passes can be had."""

from dataclasses import dataclass

from gdfast import _core
from gdfast._methods.base import Method
from gdfast._methods.coordinate import MAX_ITER
from gdfast._problem import Options, Problem, RiskProblem


@dataclass(frozen=True)
class ProximalGradient(Method):
    """Proximal gradient steps in a quasi-Newton metric, for a smooth loss with l1 or bounds.

    A step takes one pass, with no copy of X and no matrix of the features. It is the default for
    chunks and Dask collections that are too wide for `CoordinateDescent`, which is far quicker.
    """

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem):
            return "needs a risk"
        return None if problem.traits.smooth else "needs a smooth loss"

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        assert isinstance(problem, RiskProblem)
        settings = options.settings(MAX_ITER)
        return _core.coordinate.solve(problem.objective(), problem.start(), settings, True)
