"""Callbacks and the progress bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gdfast._arrays import Floats
from gdfast._problem import Problem


@contextmanager
def observing(
    problem: Problem, callback: Callable[..., Any] | None, progress: bool | None
) -> Iterator[Callable[[Floats, float, int], bool] | None]:
    """Yield the observer of a run, or None if nobody watches."""
    yield None if callback is None else lambda x, value, nit: bool(callback(problem.shaped(x)))
