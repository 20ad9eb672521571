"""Coordinate descent, for L1 penalties and bounds."""

from dataclasses import dataclass

from gdfast import _core
from gdfast._losses import Softmax
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem

MAX_ITER = 10_000


def _gram_fits(problem: RiskProblem) -> bool:
    risk = problem.risk
    power = 1.0 if isinstance(risk.loss, Softmax) else 0.5
    return bool(risk.n_features * risk._rows.n_outputs**power <= _core.coordinate.MAX_GRAM)


@dataclass(frozen=True)
class CoordinateDescent(Method):
    """Proximal Newton steps found by coordinate descent, for a smooth loss with l1 or bounds.

    It works on a copy of the columns whose coefficients may be non-zero. Where their Gram matrix
    is cheap, or sweeps over the columns prove slow, a Cholesky factor makes each step exact.
    """

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem):
            return "needs the columns of a risk"
        if not problem.traits.smooth:
            return "needs a smooth loss"
        if problem.rows is None and not _gram_fits(problem):
            return "needs rows in memory for so many parameters"
        return None

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        assert isinstance(problem, RiskProblem)
        settings = options.settings(MAX_ITER)
        return _core.coordinate.solve(problem.objective(), problem.start(), settings, False)
