"""What a method must provide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from gdfast import _core
from gdfast._problem import Options, Problem


@dataclass(frozen=True)
class Method(ABC):
    """The base of all methods. A method checks its own fields, and holds no state."""

    @classmethod
    def _name(cls) -> str:
        return cls.__name__.lower()

    @abstractmethod
    def _obstacle(self, problem: Problem) -> str | None:
        """Return why this method cannot serve the problem, as in "needs a risk", or None."""

    def _suits(self, problem: Problem) -> bool:
        """Return whether to be the default for a problem that this method can serve."""
        return True

    @abstractmethod
    def _solve(self, problem: Problem, options: Options) -> _core.Outcome: ...
