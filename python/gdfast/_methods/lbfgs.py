from dataclasses import dataclass

from gdfast import _core
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem


@dataclass(frozen=True)
class LBFGS(Method):
    def _obstacle(self, problem: Problem) -> str | None:
        return "is not written yet"

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        raise NotImplementedError
