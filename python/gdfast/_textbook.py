"""Gradient descent as the textbook calls it: a derivative, a start and a step."""

from collections.abc import Callable
from typing import Any

from gdfast import _core
from gdfast._checks import check_positive
from gdfast._function import FunctionProblem, no_value
from gdfast._methods.gd import STOP_RULES
from gdfast._problem import Options
from gdfast._result import Status
from gdfast._schedules import Step, core_schedule
from gdfast._updates import core_rule


class ConvergenceError(RuntimeError):
    """`gradient_descent` did not converge.

    Attributes
    ----------
    x : float or ndarray
        The last finite iterate.
    status : Status
    nit : int
        The number of steps taken.
    """

    def __init__(self, message: str, x: Any, status: Status, nit: int) -> None:
        super().__init__(message)
        self.x, self.status, self.nit = x, status, nit

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (*self.args, self.x, self.status, self.nit)


def gradient_descent(
    derivative: Callable[[Any], Any],
    h: Any,
    alpha: Step,
    tol: float = 1e-12,
    *,
    max_iter: int = 1_000_000,
) -> Any:
    """Repeat `h <- h - alpha * derivative(h)` until a step is shorter than `tol`.

    That rule is the only test, so the result may be any point where the derivative is small.
    `minimize` also sees the function, and tells a minimum from the rest.

    Parameters
    ----------
    derivative : callable
        The derivative or gradient, in the shape of `h`.
    h : float or array
        The starting point.
    alpha : float or callable
        The step size, or a function of t = 1, 2, ...
    tol : float
        An absolute length. The run also ends when rounding keeps `h` from getting any closer.
    max_iter : int

    Returns
    -------
    float or ndarray
        The point from which the last, small step was taken.

    Raises
    ------
    ConvergenceError
        If the run diverges, oscillates, meets a value that is not finite or reaches `max_iter`.
    """
    if not callable(derivative):
        raise TypeError(f"derivative must be a function; got {derivative!r}")
    if not callable(alpha):
        check_positive("alpha", alpha)
    problem = FunctionProblem(no_value, h, jac=derivative, name="h")
    outcome = _core.descent.gradient_descent(
        problem.objective(),
        problem.start(),
        Options(tol, max_iter).settings(1_000_000, 1e-12),
        core_schedule(alpha),
        core_rule(None),
        STOP_RULES.index("step"),
        True,
        None,
    )
    result = problem.result(outcome, "gd", with_history=False)
    if not result.success:
        message = f"{result.status}: {result.message}"
        raise ConvergenceError(message, result.x, result.status, result.nit)
    return result.x
