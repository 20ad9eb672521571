"""The entry point."""

import warnings
from collections.abc import Callable
from typing import Any, Literal

from gdfast._function import function_problem
from gdfast._methods.base import Method
from gdfast._methods.choice import choose_method
from gdfast._narrow import narrowest
from gdfast._observers import observing
from gdfast._problem import Options, Problem, RiskProblem
from gdfast._result import ConvergenceWarning, Result
from gdfast._risk import Risk
from gdfast._runtime import thread_limit


def solve(problem: Problem, method: Method | str | None, options: Options) -> Result:
    """Run a method, and leave it to the caller to report a failure."""
    problem = narrowest(problem, options)
    chosen = choose_method(method, problem)
    return problem.result(chosen._solve(problem, options), chosen._name(), bool(options.history))


def minimize(
    fun: Any,
    x0: Any = None,
    args: Any = (),
    method: Method | str | None = None,
    jac: Any = None,
    *,
    bounds: Any = None,
    tol: float | None = None,
    max_iter: int | None = None,
    max_time: float | None = None,
    callback: Callable[..., Any] | None = None,
    history: bool | Literal["step"] = False,
    progress: bool | None = None,
    n_threads: int | None = None,
) -> Result:
    """Minimise a risk or a differentiable function.

    Parameters
    ----------
    fun : ConstantRisk, LinearRisk, FiniteSum, callable or scipy.LowLevelCallable
        A callable is called as `fun(x, *args)` and returns a number.
    x0 : float or array
        The starting point. A risk needs none.
    args : tuple
        Further arguments of `fun` and `jac`.
    method : Method or str, optional
        Such as `GD(step=0.1)` or "newton". By default it is picked to suit the problem.
    jac : callable or bool, optional
        The gradient of a function, or True if `fun` returns the value and the gradient. Without it
        finite differences are used.
    bounds : sequence of (low, high), or scipy.optimize.Bounds, optional
        None means no bound. For a `LinearRisk`, one pair or one for each feature bounds the
        coefficients alone.
    tol : float, optional
        On a convex risk, success means `R(x) - R* <= tol * R*`. The default is 1e-6, and 1e-3 for
        `SGD`.
    max_iter : int, optional
        The most iterations; for `SGD`, epochs.
    max_time : float, optional
        The most seconds, checked between iterations.
    callback : callable, optional
        Called after each iteration, as `callback(x)` or `callback(intermediate_result)`. It may
        raise StopIteration to end the run.
    history : bool or "step"
        Record each iteration; with "step", each update of `SGD`.
    progress : bool, optional
        Show a progress bar. By default only long runs in a terminal or notebook do.
    n_threads : int, optional
        The result does not depend on it.

    Returns
    -------
    Result

    Warns
    -----
    ConvergenceWarning
        If the run is not a success.
    """
    options = Options(tol, max_iter, max_time, history)
    problem: Problem
    if not isinstance(fun, Risk):
        problem = function_problem(fun, x0, args, jac, bounds)
    elif jac is not None or not isinstance(args, tuple) or args:
        raise ValueError("jac and args are for functions; a risk has its own gradient and data")
    else:
        problem = RiskProblem(fun, x0, bounds)
    with thread_limit(n_threads), observing(problem, callback, progress) as options.observer:
        result = solve(problem, method, options)
    if not result.success:
        warnings.warn(f"{result.status}: {result.message}", ConvergenceWarning, stacklevel=2)
    return result
