"""Update rules that `GD` and `SGD` share. Below, g is the gradient at x and eta is the step."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from gdfast import _core
from gdfast._checks import check_number, check_positive
from gdfast._schedules import Step

# The order of the core's enum.
_PLAIN, _MOMENTUM, _NESTEROV, _ADAM = range(4)


def _check_decay(name: str, value: float) -> None:
    check_number(name, value, "at least 0 and below 1", lambda beta: 0 <= beta < 1)


@dataclass(frozen=True)
class Update(ABC):
    """The base of the update rules."""

    @abstractmethod
    def _core_rule(self) -> _core.stochastic.UpdateRule: ...


@dataclass(frozen=True)
class Momentum(Update):
    """Polyak's heavy ball: `x <- x - eta g + beta (x - x_previous)`, for 0 <= `beta` < 1."""

    beta: float = 0.9

    def __post_init__(self) -> None:
        _check_decay("beta", self.beta)

    def _core_rule(self) -> _core.stochastic.UpdateRule:
        return _core.stochastic.UpdateRule(_MOMENTUM, self.beta, 0.0, 0.0)


@dataclass(frozen=True)
class Nesterov(Update):
    """Nesterov's method: `z <- x - eta g`, then `x <- z + beta (z - z_previous)`.

    The iterates are the points x, where the gradients are taken. 0 <= `beta` < 1.
    """

    beta: float = 0.9

    def __post_init__(self) -> None:
        _check_decay("beta", self.beta)

    def _core_rule(self) -> _core.stochastic.UpdateRule:
        return _core.stochastic.UpdateRule(_NESTEROV, self.beta, 0.0, 0.0)


@dataclass(frozen=True)
class Adam(Update):
    """Kingma and Ba's rule: `x <- x - eta m / (sqrt(v) + epsilon)`.

    m and v are running means of g and g^2 that decay by `beta1` and `beta2`, corrected for their
    start at zero.
    """

    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def __post_init__(self) -> None:
        _check_decay("beta1", self.beta1)
        _check_decay("beta2", self.beta2)
        check_positive("epsilon", self.epsilon)

    def _core_rule(self) -> _core.stochastic.UpdateRule:
        return _core.stochastic.UpdateRule(_ADAM, self.beta1, self.beta2, self.epsilon)


def check_update(update: Update | None, step: Step | None) -> None:
    """Refuse all but None, and a rule that has a step to go with it."""
    if update is None:
        return
    if not isinstance(update, Update):
        raise TypeError(f"update must be None or a rule such as gdfast.Momentum(); got {update!r}")
    if step is None:
        raise ValueError(f"update={update!r} needs a step; got step=None")


def core_rule(update: Update | None) -> _core.stochastic.UpdateRule:
    if update is None:
        return _core.stochastic.UpdateRule(_PLAIN, 0.0, 0.0, 0.0)
    return update._core_rule()
