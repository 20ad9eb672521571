"""Newton's method for smooth risks."""

from dataclasses import dataclass
from typing import Literal

from gdfast import _core
from gdfast._checks import check_choice
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem


@dataclass(frozen=True)
class Newton(Method):
    """Newton's method with a line search, for a smooth risk with no L1 penalty and no bounds.

    Parameters
    ----------
    solver : {"auto", "cholesky", "cg"}
        How a step is found. "cholesky" factorises the Hessian, of a sample of the rows while that
        serves. "cg" uses conjugate gradients, and forms no matrix. "auto" factorises if that is
        cheap, and otherwise takes L-BFGS steps until they have cost as much as a factorisation.
    """

    solver: Literal["auto", "cholesky", "cg"] = "auto"

    def __post_init__(self) -> None:
        check_choice("solver", self.solver, ("auto", "cholesky", "cg"))

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem):
            return "needs the curvature of a risk"
        if not problem.traits.smooth:
            return "needs a smooth loss"
        return "takes neither l1 nor bounds" if problem.proximal else None

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        assert isinstance(problem, RiskProblem)
        objective = problem.objective(by_rows=True)
        settings = options.settings(max_iter=10_000)
        return _core.newton(objective, problem.start(), settings, self.solver, problem.x0 is None)
