"""gdfast as a method of `scipy.optimize.minimize`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gdfast._checks import check_non_negative
from gdfast._function import function_problem
from gdfast._methods.base import Method
from gdfast._methods.lbfgs import LBFGS
from gdfast._minimize import solve
from gdfast._observers import Observer, observing, scipy_result
from gdfast._problem import Options
from gdfast._result import Result, Status

_TOLERANCES = ("tol", "ftol", "gtol", "xrtol")
_OPTIONS = {*_TOLERANCES, "maxiter", "maxfun", "maxcor", "max_time", "disp", "return_all"}
# The codes of SciPy's BFGS; any other failure is 2.
_CODES = {
    Status.converged: 0,
    Status.max_iter: 1,
    Status.max_time: 1,
    Status.non_finite: 3,
    Status.stopped: 99,
}


class _Budget:
    """Counts the calls of a function, and ends the run at the iteration that uses them up."""

    def __init__(self, fun: Callable[..., Any], calls: float) -> None:
        self._fun, self._left = fun, check_non_negative("maxfun", calls)
        self.spent = False

    def __call__(self, *arguments: Any) -> Any:
        self._left -= 1
        return self._fun(*arguments)

    def watch(self, observer: Observer | None) -> Observer:
        def observe(x: Any, value: float, nit: int) -> bool:
            if observer is not None and observer(x, value, nit):
                return True
            self.spent = self._left <= 0
            return self.spent

        return observe


def _as_scipy_result(result: Result) -> Any:
    shared = ("x", "fun", "jac", "nit", "nfev", "njev", "success")
    fields = {name: getattr(result, name) for name in shared}
    if result.history is not None:
        fields["allvecs"] = list(result.history.x)
    fields["status"] = _CODES.get(result.status, 2)
    fields["message"] = f"{result.status}: {result.message}"
    return scipy_result(**fields)


@dataclass(frozen=True)
class _SciPyMethod:
    method: Method | str | None

    def __call__(
        self,
        fun: Any,
        x0: Any,
        args: Any = (),
        *,
        jac: Any = None,
        hess: Any = None,
        hessp: Any = None,
        bounds: Any = None,
        constraints: Any = (),
        callback: Callable[..., Any] | None = None,
        **options: Any,
    ) -> Any:
        from scipy.optimize import OptimizeWarning

        if constraints:
            raise ValueError("gdfast takes bounds but no constraints; SciPy's SLSQP takes both")
        if hess is not None or hessp is not None:
            warnings.warn("gdfast does not use hess or hessp", RuntimeWarning, stacklevel=3)
        if unknown := sorted(options.keys() - _OPTIONS):
            message = f"Unknown solver options: {', '.join(unknown)}"
            warnings.warn(message, OptimizeWarning, stacklevel=3)
        given = {name: value for name, value in options.items() if value is not None}

        maxiter = given.get("maxiter", np.inf)
        limits = Options(
            min((given[name] for name in _TOLERANCES if name in given), default=None),
            None if maxiter == np.inf else int(maxiter),
            given.get("max_time"),
            bool(given.get("return_all")),
        )
        method = LBFGS(given.get("maxcor")) if self.method is None else self.method
        budget = _Budget(fun, given["maxfun"]) if given.get("maxfun", np.inf) != np.inf else None
        problem = function_problem(budget or fun, x0, args, jac, bounds)
        with observing(problem, callback, progress=False) as observer:
            limits.observer = budget.watch(observer) if budget else observer
            result = solve(problem, method, limits)
        if budget and budget.spent and result.status == Status.stopped:
            result.status = Status.max_iter
            result.message = f"Reached maxfun={given['maxfun']}; raise it to go on."
        if given.get("disp"):
            print(result)
        return _as_scipy_result(result)


def scipy_method(method: Method | str | None = None) -> Callable[..., Any]:
    """Return a `method` for `scipy.optimize.minimize`, and so for `basinhopping` and its like.

    It takes the options `maxiter`, `maxfun`, `maxcor`, `tol`, `ftol`, `gtol`, `xrtol`, `disp`,
    `return_all` and `max_time`, warns of any other, and refuses constraints. Like SciPy's own
    methods it reports a failure in the result, and does not warn of it.

    Parameters
    ----------
    method : Method or str, optional
        `LBFGS` by default.
    """
    return _SciPyMethod(method)
