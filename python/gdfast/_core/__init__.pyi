from collections.abc import Callable
from typing import Any

from gdfast._arrays import Floats
from gdfast._core import coordinate as coordinate
from gdfast._core import descent as descent
from gdfast._core import nonsmooth as nonsmooth
from gdfast._core import remote as remote
from gdfast._core import stochastic as stochastic

def simd_name() -> str: ...
def cap_simd_level(name: str, /) -> None: ...
def thread_count() -> int: ...
def set_default_threads(count: int, /) -> None: ...
def set_local_threads(count: int, /) -> int: ...
def is_canonical(parts: tuple[Any, ...], /) -> bool: ...
def row_gram(X: Any, centre: Floats, /) -> Floats: ...
def inverse_root(matrix: Floats, diagonal: Floats, /) -> Floats | None: ...
def scores(X: Any, coef: Floats, intercept: Floats, /) -> Floats: ...

class LossTraits:
    convex: bool
    smooth: bool
    quadratic: bool
    fits_scale: bool
    max_curvature: float

class Loss:
    traits: LossTraits
    def __init__(self, name: str, parameter: float, /) -> None: ...

class RowSource:
    def check_finite(self) -> None: ...
    def typical_row(self) -> Floats: ...

class MemoryRows(RowSource):
    def __init__(
        self,
        X: Any,
        y: Floats,
        weight: Floats | None,
        offset: Floats | None,
        outputs: int,
        targets: int,
        /,
    ) -> None: ...

class Objective:
    def set_proximal(self, l1: Floats, lower: Floats, upper: Floats, /) -> None: ...
    def evaluate(self, x: Floats, with_gradient: bool, /) -> tuple[float, Floats]: ...

class Risk(Objective):
    def __init__(
        self,
        rows: RowSource,
        loss: Loss,
        features: int,
        outputs: int,
        intercept: bool,
        l2: Floats,
        scale_floor: float,
        /,
    ) -> None: ...
    def hessian_products(self, x: Floats, directions: Floats, /) -> Floats: ...
    def centred_hessian(self, x: Floats, /) -> tuple[Floats, Floats]: ...
    def column_variances(self) -> Floats: ...

class Settings:
    def __init__(
        self,
        tol: float,
        max_iter: int,
        max_time: float,
        history: bool,
        callback: Callable[[Floats, float, int], bool] | None,
        /,
    ) -> None: ...

class Outcome:
    x: Floats
    gradient: Floats
    value: float
    iterations: int
    value_count: int
    gradient_count: int
    history_x: Floats
    history_value: Floats
    verdict: tuple[int, str, float, bool]

def duality_gap(risk: Risk, x: Floats, /) -> float: ...
def newton(risk: Risk, x0: Floats, settings: Settings, solver: str, cold: bool, /) -> Outcome: ...
def lbfgs(risk: Risk, x0: Floats, settings: Settings, memory: int, /) -> Outcome: ...
