"""A user's function as a problem."""

from typing import Any

from gdfast._problem import Problem


def function_problem(fun: Any, x0: Any, args: Any, jac: Any, bounds: Any) -> Problem:
    raise NotImplementedError
