"""Stochastic gradient descent."""

import sys
from dataclasses import dataclass
from typing import Literal

from gdfast import _core
from gdfast._checks import check_choice, check_integer
from gdfast._finite_sum import FiniteSumProblem
from gdfast._methods.base import Method
from gdfast._methods.gd import STOP_RULES
from gdfast._problem import Options, Problem, RiskProblem
from gdfast._schedules import Step, check_step, core_schedule
from gdfast._updates import Update, check_update, core_rule

# In the order of the core's enum.
_SAMPLINGS = ("shuffle", "uniform", "cyclic")


@dataclass(frozen=True)
class SGD(Method):
    """Stochastic gradient descent, for a risk in memory or a `FiniteSum`.

    An iteration is an epoch: as many draws as there are rows. `tol` defaults to 1e-3. An L1 penalty
    and bounds are applied by a proximal step.

    Parameters
    ----------
    step : float, RobbinsMonro or callable, optional
        The step of update t = 1, 2, ..., taken literally. With none, the steps are preconditioned
        and corrected by the last epoch's full gradient, which suits data in any units.
    sampling : {"shuffle", "uniform", "cyclic"}
        A new order in each epoch; independent draws, as in the textbook; or the rows in turn.
    batch_size : int
        The rows whose mean gradient makes one update. With no step this is a lower bound: batches
        grow until they outweigh the cost of preconditioning.
    average : bool or int
        Report the mean of the iterates: all of them, or those from this update on. With no step,
        each epoch ends at a mean anyway.
    update : Momentum, Nesterov or Adam, optional
        Replaces the plain update; needs a step.
    seed : int
        Fixes the draws.
    stop : {"step", "value"}, optional
        As for `GD`, with the change taken over an epoch.
    """

    step: Step | None = None
    sampling: Literal["shuffle", "uniform", "cyclic"] = "shuffle"
    batch_size: int = 1
    average: bool | int = False
    update: Update | None = None
    seed: int = 0
    stop: Literal["step", "value"] | None = None

    def __post_init__(self) -> None:
        check_step(self.step)
        check_choice("sampling", self.sampling, _SAMPLINGS)
        check_integer("batch_size", self.batch_size, 1)
        if self.average not in (False, True):
            check_integer("average", self.average, 1)
        check_update(self.update, self.step)
        check_integer("seed", self.seed, 0)
        check_choice("stop", self.stop, STOP_RULES)

    def _obstacle(self, problem: Problem) -> str | None:
        if isinstance(problem, RiskProblem):
            return None if problem.rows else "needs its rows in memory"
        return None if isinstance(problem, FiniteSumProblem) else "needs a risk or a FiniteSum"

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        choices = _core.stochastic.SgdOptions(
            None if self.step is None else core_schedule(self.step),
            core_rule(self.update),
            min(self.batch_size, sys.maxsize),
            min(int(self.average), sys.maxsize),
            _SAMPLINGS.index(self.sampling),
            int(self.seed) % 2**64,
            STOP_RULES.index(self.stop),
            options.history == "step",
        )
        x0, settings = problem.start(literal=self.step is not None), options.settings(1000, 1e-3)
        if isinstance(problem, FiniteSumProblem):
            terms = problem.n_samples, problem.mean_gradient
            return _core.stochastic.sgd_on_sum(problem.objective(), *terms, x0, settings, choices)
        assert isinstance(problem, RiskProblem)
        return _core.stochastic.sgd_on_risk(problem.objective(by_rows=True), x0, settings, choices)
