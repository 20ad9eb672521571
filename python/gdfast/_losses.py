"""The losses L(h, y) of a prediction h and a target y. Below, r = y - h."""

import math
from dataclasses import dataclass, field
from typing import ClassVar, Literal, Self, TypeAlias

from gdfast import _core
from gdfast._arrays import Floats, refuse_where
from gdfast._checks import check_choice, check_non_negative, check_number, check_positive

# How a score becomes a prediction.
Link: TypeAlias = Literal["identity", "log", "logit", "softmax", "sign"]


@dataclass(frozen=True)
class Loss:
    """The base of all losses."""

    name: ClassVar[str]
    _link: ClassVar[Link] = "identity"

    def _prediction_link(self) -> Link:
        return self._link

    def _kernel(self) -> _core.Loss:
        return _core.Loss(self.name, 1.0)

    def _check_targets(self, y: Floats) -> None:
        """Refuse numeric targets outside the domain."""

    @property
    def _classifies(self) -> bool:
        return self._link in ("logit", "softmax", "sign")


@dataclass(frozen=True)
class Squared(Loss):
    """r^2."""

    name = "squared"


@dataclass(frozen=True)
class Absolute(Loss):
    """|r|."""

    name = "absolute"


@dataclass(frozen=True)
class Quantile(Loss):
    """max(q r, (q - 1) r), which the `q` quantile minimises, for 0 < q < 1."""

    name = "quantile"
    q: float = 0.5

    def __post_init__(self) -> None:
        check_number("q", self.q, "between 0 and 1, exclusive", lambda q: 0 < q < 1)

    def _kernel(self) -> _core.Loss:
        return _core.Loss(self.name, self.q)


@dataclass(frozen=True)
class RobustLoss(Loss):
    """A loss with a threshold in the units of y.

    Left as None, the threshold is a robust scale of the residuals times the constant that gives
    95% efficiency on normal errors.
    """

    _threshold_name: ClassVar[str]
    _efficient: ClassVar[float]

    def __post_init__(self) -> None:
        if self._threshold is not None:
            check_positive(self._threshold_name, self._threshold)

    @property
    def _threshold(self) -> float | None:
        threshold: float | None = getattr(self, self._threshold_name)
        return threshold

    def _for_scale(self, scale: float) -> Self:
        return type(self)(**{self._threshold_name: self._efficient * scale})

    def _kernel(self) -> _core.Loss:
        return _core.Loss(self.name, self._threshold or math.nan)


@dataclass(frozen=True)
class Welsch(RobustLoss):
    """1 - exp(-r^2 / sigma^2), also named UCSD; not convex. `sigma` defaults to 2.9846 scales."""

    name = "welsch"
    _threshold_name = "sigma"
    _efficient = 2.9846
    sigma: float | None = None


UCSD = Welsch


@dataclass(frozen=True)
class Huber(RobustLoss):
    """r^2 / 2 up to |r| = `delta`, and linear beyond. `delta` defaults to 1.345 scales."""

    name = "huber"
    _threshold_name = "delta"
    _efficient = 1.345
    delta: float | None = None


@dataclass(frozen=True)
class Tukey(RobustLoss):
    """c^2 / 6 (1 - max(0, 1 - r^2 / c^2)^3); not convex. `c` defaults to 4.685 scales."""

    name = "tukey"
    _threshold_name = "c"
    _efficient = 4.685
    c: float | None = None


@dataclass(frozen=True)
class JointHuber(Loss):
    """s + 2 s Huber(r / s) with threshold `epsilon` >= 1, where the scale s is fitted too.

    The scale is the last entry of the parameter vector.
    """

    name = "joint_huber"
    epsilon: float = 1.35

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, "at least 1 and finite", lambda e: 1 <= e < math.inf)

    def _kernel(self) -> _core.Loss:
        return _core.Loss(self.name, self.epsilon)


@dataclass(frozen=True)
class Logistic(Loss):
    """Cross-entropy for two classes; the last in sorted order is the positive one."""

    name = "logistic"
    _link = "logit"


@dataclass(frozen=True)
class Softmax(Loss):
    """Cross-entropy with one score for each class."""

    name = "softmax"
    _link = "softmax"


@dataclass(frozen=True)
class Hinge(Loss):
    """max(0, 1 - y h), with the two classes as y = -1 and 1."""

    name = "hinge"
    _link = "sign"


@dataclass(frozen=True)
class SquaredHinge(Loss):
    """max(0, 1 - y h)^2, with the two classes as y = -1 and 1."""

    name = "squared_hinge"
    _link = "sign"


@dataclass(frozen=True)
class ModifiedHuber(Loss):
    """The squared hinge while y h >= -1, and -4 y h beyond."""

    name = "modified_huber"
    _link = "sign"


@dataclass(frozen=True)
class EpsilonInsensitive(Loss):
    """max(0, |r| - epsilon), the loss of support vector regression."""

    name = "epsilon_insensitive"
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        check_non_negative("epsilon", self.epsilon)

    def _kernel(self) -> _core.Loss:
        return _core.Loss(self.name, self.epsilon)


@dataclass(frozen=True)
class SquaredEpsilonInsensitive(EpsilonInsensitive):
    """max(0, |r| - epsilon)^2."""

    name = "squared_epsilon_insensitive"


@dataclass(frozen=True)
class Tweedie(Loss):
    """Half the Tweedie deviance of the mean, which is e^h for `link="log"` and h for "identity".

    `power` is 0 for the normal distribution, 1 for Poisson, 2 for Gamma and 3 for the inverse
    Gaussian. There is no distribution between 0 and 1.
    """

    name = "tweedie"
    power: float = 1.5
    link: Literal["log", "identity"] = "log"

    def __post_init__(self) -> None:
        rule = "finite, and at most 0 or at least 1"
        check_number("power", self.power, rule, lambda p: math.isfinite(p) and not 0 < p < 1)
        check_choice("link", self.link, ("log", "identity"))

    def _prediction_link(self) -> Link:
        return self.link

    def _kernel(self) -> _core.Loss:
        if self.link == "identity" and self.power == 0:
            return _core.Loss("squared", 0.5)
        family = {1.0: "poisson", 2.0: "gamma"}.get(self.power, "tweedie")
        return _core.Loss(family if self.link == "log" else f"identity_{family}", self.power)

    def _check_targets(self, y: Floats) -> None:
        if self.power >= 2:
            refuse_where("y", y, y <= 0, f"the {self.name} loss needs positive targets")
        elif self.power >= 1:
            refuse_where("y", y, y < 0, f"the {self.name} loss needs non-negative targets")


@dataclass(frozen=True)
class Poisson(Tweedie):
    """Half the Poisson deviance."""

    name = "poisson"
    power: float = field(default=1.0, init=False, repr=False)


@dataclass(frozen=True)
class Gamma(Tweedie):
    """Half the Gamma deviance."""

    name = "gamma"
    power: float = field(default=2.0, init=False, repr=False)


_BY_NAME: dict[str, type[Loss]] = {
    "squared": Squared,
    "absolute": Absolute,
    "welsch": Welsch,
    "ucsd": Welsch,
    "huber": Huber,
    "tukey": Tukey,
    "logistic": Logistic,
    "softmax": Softmax,
    "hinge": Hinge,
    "squared_hinge": SquaredHinge,
    "modified_huber": ModifiedHuber,
    "poisson": Poisson,
    "gamma": Gamma,
}


def as_loss(loss: str | Loss) -> Loss:
    if isinstance(loss, Loss):
        return loss
    if not isinstance(loss, str):
        raise TypeError(f"loss must be a name or a loss such as gdfast.Huber(1.0); got {loss!r}")
    check_choice("loss", loss, _BY_NAME)
    return _BY_NAME[loss]()
