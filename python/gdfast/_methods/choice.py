"""Picks the method for a problem."""

from gdfast._methods.base import Method
from gdfast._methods.coordinate import CoordinateDescent
from gdfast._methods.dual import DualAscent
from gdfast._methods.exact import Exact
from gdfast._methods.gd import GD
from gdfast._methods.interior_point import InteriorPoint
from gdfast._methods.lbfgs import LBFGS
from gdfast._methods.newton import Newton
from gdfast._methods.proximal import ProximalGradient
from gdfast._methods.sgd import SGD
from gdfast._problem import Problem

# The default is the first of these that can serve the problem and expects to do well on it.
_METHODS: tuple[Method, ...] = (
    Exact(),
    DualAscent(),
    InteriorPoint(),
    Newton(),
    CoordinateDescent(),
    ProximalGradient(),
    LBFGS(),
    GD(),
    SGD(),
)
_BY_NAME = {method._name(): method for method in _METHODS}


def _default(problem: Problem) -> Method | None:
    able = (method for method in _METHODS if method._obstacle(problem) is None)
    return next((method for method in able if method._suits(problem)), None)


def choose_method(method: Method | str | None, problem: Problem) -> Method:
    """Return the method to run; raise if it cannot serve the problem."""
    if method is None:
        default = _default(problem)
        if default is None:
            reasons = [
                f"{type(m).__name__} {m._obstacle(problem)}"
                for m in _METHODS
                if m._obstacle(problem)
            ]
            raise ValueError(f"no method can solve this problem by default: {'; '.join(reasons)}")
        return default
    if isinstance(method, str):
        name = method.lower().replace("_", "").replace("-", "")
        if name not in _BY_NAME:
            raise ValueError(f"method must be one of {', '.join(_BY_NAME)}; got {method!r}")
        method = _BY_NAME[name]
    if not isinstance(method, Method):
        raise TypeError(f"method must be a name or a method such as gdfast.GD(); got {method!r}")
    obstacle = method._obstacle(problem)
    if obstacle is not None:
        default = _default(problem)
        remedy = (
            f"; {type(default).__name__}, the default, can solve this problem" if default else ""
        )
        raise ValueError(f"{type(method).__name__} {obstacle}{remedy}")
    return method
