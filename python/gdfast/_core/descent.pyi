from collections.abc import Callable
from typing import Any

from gdfast._arrays import Floats
from gdfast._core import Objective, Outcome, Settings
from gdfast._core.stochastic import Schedule, UpdateRule

class PythonFunction(Objective):
    def __init__(
        self,
        x0: Floats,
        shape: tuple[int, ...],
        fun: Callable[..., Any] | None,
        jac: Callable[..., Any] | bool | None,
        args: tuple[Any, ...],
        checker: Any,
        /,
    ) -> None: ...

class CompiledFunction(Objective):
    def __init__(
        self,
        x0: Floats,
        fun: tuple[Any, bool, bool, bool],
        jac: tuple[Any, bool, bool, bool] | None,
        /,
    ) -> None: ...

class ProgressWatch:
    def __init__(self, report: Callable[[int], None], /) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *details: object) -> None: ...

def gradient_descent(
    objective: Objective,
    x0: Floats,
    settings: Settings,
    schedule: Schedule | None,
    rule: UpdateRule,
    stop: int,
    blind: bool,
    smoothness: Callable[[], float] | None,
    /,
) -> Outcome: ...
def lbfgs(objective: Objective, x0: Floats, settings: Settings, memory: int, /) -> Outcome: ...
def classify(objective: Objective, x: Floats, tol: float, /) -> tuple[int, bool]: ...
