"""Gradient descent."""

from dataclasses import dataclass
from typing import Literal

from gdfast import _core
from gdfast._checks import check_choice
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem
from gdfast._schedules import Step, check_step, core_schedule
from gdfast._updates import Update, check_update, core_rule

# In the order of the core's enum.
STOP_RULES = (None, "step", "value")


@dataclass(frozen=True)
class GD(Method):
    """Gradient descent: `x <- x - step * gradient`, then a proximal step for L1 and bounds.

    Parameters
    ----------
    step : float or callable, optional
        A step size, or a function of t = 1, 2, ... such as `RobbinsMonro`. It is taken literally.
        Without one, a line search finds each step, and a risk is preconditioned.
    stop : {"step", "value"}, optional
        End when x, or the value, changes by less than `tol`. This decides only when the run ends:
        if that is short of a minimum, its status is `stalled`. By default a run ends at a minimum.
    update : Momentum, Nesterov or Adam, optional
        Another rule for moving x. It needs a step.
    """

    step: Step | None = None
    stop: Literal["step", "value"] | None = None
    update: Update | None = None

    def __post_init__(self) -> None:
        check_step(self.step)
        check_choice("stop", self.stop, STOP_RULES)
        check_update(self.update, self.step)

    def _obstacle(self, problem: Problem) -> str | None:
        return None

    def _suits(self, problem: Problem) -> bool:
        return not isinstance(problem, RiskProblem) or problem.traits.smooth

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        risk = problem.risk if isinstance(problem, RiskProblem) else None
        objective: _core.Objective
        if isinstance(problem, RiskProblem):
            # The preconditioner's Gram matrix is summed by rows.
            objective = problem.objective(by_rows=self.step is None and not problem.proximal)
        else:
            objective = problem.objective()
        return _core.descent.gradient_descent(
            objective,
            problem.start(literal=self.step is not None),
            options.settings(10_000 if risk and risk.n_features else 100_000),
            None if self.step is None else core_schedule(self.step),
            core_rule(self.update),
            STOP_RULES.index(self.stop),
            False,
            None if risk is None else lambda: risk.smoothness,
        )
