"""A mean of the user's own terms, on which SGD can run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfast._arrays import Floats
from gdfast._checks import check_integer
from gdfast._function import FunctionProblem


@dataclass(frozen=True)
class FiniteSum:
    """The mean of `fun(x, i)` over i = 0, ..., `n_samples` - 1.

    `SGD` draws its terms; any other method sees only their mean.

    Parameters
    ----------
    fun : callable
        `fun(x, i, *args)` returns the value of term i.
    jac : callable
        `jac(x, i, *args)` returns its gradient, in the shape of x.
    n_samples : int
    vectorized : bool
        If true, i is an array of numbers, and both functions return the mean over those terms.
    """

    fun: Callable[..., Any]
    jac: Callable[..., Any]
    n_samples: int
    vectorized: bool = False

    def __post_init__(self) -> None:
        for name in ("fun", "jac"):
            if not callable(function := getattr(self, name)):
                raise TypeError(f"{name} must be a function of x and i; got {function!r}")
        check_integer("n_samples", self.n_samples, 1)

    def _problem(self, x0: Any, args: Any, jac: Any, bounds: Any) -> "FiniteSumProblem":
        if jac is not None:
            raise ValueError("jac is for functions; a FiniteSum has its own gradient")
        return FiniteSumProblem(self, x0, args if isinstance(args, tuple) else (args,), bounds)


class FiniteSumProblem(FunctionProblem):
    def __init__(self, terms: FiniteSum, x0: Any, args: tuple[Any, ...], bounds: Any) -> None:
        self._terms, self._term_args, self.n_samples = terms, args, terms.n_samples
        every = np.arange(terms.n_samples)
        super().__init__(
            lambda x: self._mean(terms.fun, self.value, x, every.copy()),
            x0,
            jac=lambda x: self.mean_gradient(x, every.copy()),
            bounds=bounds,
        )

    def mean_gradient(self, x: Floats, rows: NDArray[np.intp]) -> Any:
        return self._mean(self._terms.jac, self.gradient, x, rows)

    def _mean(
        self,
        function: Callable[..., Any],
        checked: Callable[[Any], Any],
        x: Floats,
        rows: NDArray[np.intp],
    ) -> Any:
        point = np.reshape(x, self.shape)[()]
        if self._terms.vectorized:
            return checked(function(point, rows, *self._term_args))
        # Each call gets its own x, which it may change.
        terms = (checked(function(point.copy(), i, *self._term_args)) for i in rows.tolist())
        return sum(terms) / len(rows)
