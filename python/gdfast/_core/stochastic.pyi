from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gdfast._arrays import Floats
from gdfast._core import Objective, Outcome, Risk, Settings

class Schedule:
    def __init__(
        self, alpha: float, tau0: float, kappa: float, function: Callable[[int], float] | None, /
    ) -> None: ...

class UpdateRule:
    def __init__(self, kind: int, beta: float, beta2: float, epsilon: float, /) -> None: ...

class SgdOptions:
    def __init__(
        self,
        schedule: Schedule | None,
        rule: UpdateRule,
        batch_size: int,
        average_from: int,
        sampling: int,
        seed: int,
        stop: int,
        record_steps: bool,
        /,
    ) -> None: ...

class Learner:
    def __init__(
        self,
        risk: Risk,
        x: Floats,
        threshold: float,
        total: Floats,
        updates: int,
        averaged: int,
        average_from: int,
        aggression: int,
        tracked: bool,
        mask: Floats,
        shuffle: bool,
        seed: int,
        /,
    ) -> None: ...
    def epoch(self, schedule: Schedule, /) -> float: ...
    def state(self) -> tuple[Floats, float, Floats, int]: ...

def sgd_on_risk(risk: Risk, x0: Floats, settings: Settings, options: SgdOptions, /) -> Outcome: ...
def sgd_on_sum(
    objective: Objective,
    terms: int,
    gradient: Callable[[Floats, NDArray[np.intp]], Floats],
    x0: Floats,
    settings: Settings,
    options: SgdOptions,
    /,
) -> Outcome: ...
def column_moments(risk: Risk, /) -> tuple[Floats, Floats]: ...
def stream_epoch(
    risk: Risk,
    x: Floats,
    rows: float,
    recent: Floats,
    mean: Floats,
    variance: Floats,
    mean_weight: float,
    shuffle: bool,
    seed: int,
    /,
) -> tuple[Floats, Floats, float]: ...
def shrink_absent(
    coef: Floats,
    moments: Floats,
    weight: float,
    curvature: float,
    l2: float,
    l1: float,
    time: float,
    /,
) -> float: ...
