"""Limited-memory BFGS."""

from dataclasses import dataclass

from gdfast import _core
from gdfast._checks import check_integer
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem

# More pairs than any run could use.
_MOST_MEMORY = 1 << 20


def _default_memory(size: int) -> int:
    # 40 pairs save a tenth to a third of the evaluations that 10 need, while they fit in the cache.
    return max(10, min(40, 5 * size, 150_000 // size))


@dataclass(frozen=True)
class LBFGS(Method):
    """Limited-memory BFGS with a line search, for a function or a smooth risk; it takes bounds.

    Parameters
    ----------
    memory : int, optional
        How many past steps shape the next one. Each takes two vectors of the size of x.
    """

    memory: int | None = None

    def __post_init__(self) -> None:
        if self.memory is not None:
            check_integer("memory", self.memory, 1)

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem):
            return None
        if not problem.traits.smooth:
            return "needs a smooth loss"
        return "takes no l1" if problem.risk._has_l1 else None

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        x0 = problem.start()
        memory = min(self.memory or _default_memory(len(x0)), _MOST_MEMORY)
        settings = options.settings(100_000)
        if isinstance(problem, RiskProblem) and not problem.bounded:
            return _core.lbfgs(problem.objective(), x0, settings, memory)
        return _core.descent.lbfgs(problem.objective(), x0, settings, memory)
