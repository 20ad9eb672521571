"""A user's function as a problem."""

from typing import Any

import numpy as np

from gdfast import _core
from gdfast._arrays import EMPTY, Floats, as_finite, as_numbers
from gdfast._bounds import as_box
from gdfast._compiled import is_compiled, routines
from gdfast._problem import Problem

# SciPy's names for its finite differences.
_DIFFERENCES = ("2-point", "3-point", "cs")


class _Scalar(np.float64):
    """A scalar x. A function written for SciPy, which passes an array of one, may read x[0]."""

    __slots__ = ()
    __iter__ = None

    def __getitem__(self, index: Any) -> Any:
        return np.array([self] if isinstance(index, int) else self)[index]


def no_value(x: Any) -> float:
    """Stand in for a function of which only the gradient is known."""
    return 0.0


class FunctionProblem(Problem):
    """`name` is what errors call the starting point."""

    scalar_type = _Scalar

    def __init__(
        self,
        fun: Any,
        x0: Any,
        args: Any = (),
        jac: Any = None,
        bounds: Any = None,
        name: str = "x0",
    ) -> None:
        if not callable(fun) and not is_compiled(fun):
            raise TypeError(f"fun must be a risk or a function; got {fun!r}")
        if x0 is None:
            raise TypeError(f"{name} is required for a function; got None")
        start = as_finite(name, x0)
        if start.size == 0:
            raise ValueError(f"{name} is empty: it must have at least one value")
        self.shape = start.shape
        self._start = start.ravel()
        if bounds is not None:
            lower, upper = (np.resize(side, start.size) for side in as_box(bounds, (start.size,)))
            if np.isfinite(lower).any() or np.isfinite(upper).any():
                self.box = lower, upper
                self._start = np.clip(self._start, lower, upper)
        self._fun, self._jac = fun, _as_jac(jac)
        self._args = args if isinstance(args, tuple) else (args,)
        compiled = is_compiled(fun) or is_compiled(jac)
        self._routines = routines(fun, self._jac, self._args) if compiled else None

    @property
    def has_gradient(self) -> bool:
        return self._jac is not None or bool(self._routines and self._routines[0].takes_gradient)

    def objective(self) -> _core.Objective:
        objective: _core.Objective
        if self._routines:
            objective = _core.descent.CompiledFunction(self._start, *self._routines)
        else:
            fun = None if self._fun is no_value else self._fun
            objective = _core.descent.PythonFunction(
                self._start, self.shape, fun, self._jac, self._args, self
            )
        if self.bounded:
            objective.set_proximal(EMPTY, *self.box)
        return objective

    def start(self, literal: bool = False) -> Floats:
        return self._start

    # The core calls the following for whatever it cannot use as it is.

    def value(self, returned: Any) -> float:
        if isinstance(returned, tuple) and len(returned) == 2 and self._jac is not True:
            raise ValueError("fun returned a pair; if that is the value and gradient, set jac=True")
        value = as_numbers("the result of fun", returned)
        if value.size != 1:
            raise ValueError(f"fun must return one number; got shape {value.shape}")
        return float(value.item())

    def gradient(self, returned: Any) -> Floats:
        gradient = as_numbers("the gradient", returned)
        if gradient.shape != self.shape and not gradient.size == self._start.size == 1:
            raise ValueError(
                f"the gradient has shape {gradient.shape}, but x has shape {self.shape}"
            )
        return np.asarray(gradient, np.float64)

    def pair(self, returned: Any) -> tuple[Any, ...]:
        if not isinstance(returned, list) or len(returned) != 2:
            raise TypeError(f"with jac=True, fun must return (value, gradient); got {returned!r}")
        return tuple(returned)


def _as_jac(jac: Any) -> Any:
    """Return None for finite differences, True, or a function."""
    if callable(jac) or is_compiled(jac):
        return jac
    if isinstance(jac, bool | np.bool_):
        return True if jac else None
    if jac is None or (isinstance(jac, str) and jac in _DIFFERENCES):
        return None
    raise TypeError(f"jac must be a function, True or None; got {jac!r}")


def function_problem(fun: Any, x0: Any, args: Any, jac: Any, bounds: Any) -> Problem:
    """Return the problem of anything that `minimize` takes, other than a risk."""
    if hasattr(fun, "_problem"):  # a FiniteSum, whose module imports this one
        problem: Problem = fun._problem(x0, args, jac, bounds)
        return problem
    return FunctionProblem(fun, x0, args, jac, bounds)
