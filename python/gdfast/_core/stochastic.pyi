from collections.abc import Callable

class Schedule:
    def __init__(
        self, alpha: float, tau0: float, kappa: float, function: Callable[[int], float] | None, /
    ) -> None: ...

class UpdateRule:
    def __init__(self, kind: int, beta: float, beta2: float, epsilon: float, /) -> None: ...
