"""Callbacks and the progress bar."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.util import find_spec
from typing import Any, TypeAlias

from gdfast import _core
from gdfast._arrays import Floats
from gdfast._checks import check_choice
from gdfast._problem import Problem

# Gets the flat iterate, its value and the iteration count; returns True to stop.
Observer: TypeAlias = Callable[[Floats, float, int], bool]


def scipy_result(**fields: Any) -> Any:
    """Return a `scipy.optimize.OptimizeResult`."""
    from scipy.optimize import OptimizeResult

    return OptimizeResult(**fields)


def _wants_result(callback: Callable[..., Any]) -> bool:
    try:
        return set(inspect.signature(callback).parameters) == {"intermediate_result"}
    except ValueError:  # a built-in with no signature
        return False


def _calling(callback: Callable[..., Any], problem: Problem) -> Observer:
    """Follow SciPy: the name of the parameter picks the form, and only StopIteration stops."""
    if not callable(callback):
        raise TypeError(f"callback must be a function or None; got {callback!r}")
    wants_result = _wants_result(callback)

    def observe(x: Floats, value: float, nit: int) -> bool:
        point = problem.shaped(x)
        try:
            if wants_result:
                callback(intermediate_result=scipy_result(x=point, fun=value, nit=nit))
            else:
                callback(point)
        except StopIteration:
            return True
        return False

    return observe


def _new_bar(**options: Any) -> Any:
    from tqdm import tqdm

    # A run ends at a minimum, usually long before max_iter, so there is no total.
    return tqdm(desc="gdfast", **options)


@contextmanager
def _with_bar(observer: Observer | None) -> Iterator[Observer]:
    if not find_spec("tqdm"):
        raise ImportError("progress=True needs tqdm, which gdfast's 'progress' extra installs")
    with _new_bar() as bar:

        def observe(x: Floats, value: float, nit: int) -> bool:
            bar.set_postfix_str(f"fun={value:.8g}", refresh=False)
            bar.update(nit - bar.n)
            return observer is not None and observer(x, value, nit)

        yield observe


class _WithBarIfLong:
    """Shows a bar once the core reports a long run, so that a short one pays for nothing."""

    def __init__(self, observer: Observer | None) -> None:
        self._observer = observer
        self._bar: Any = None

    def __enter__(self) -> Observer | None:
        self._watch = _core.descent.ProgressWatch(self._report)
        self._watch.__enter__()
        return self._observer

    def __exit__(self, *details: object) -> None:
        self._watch.__exit__()
        del self._watch
        if self._bar is not None:
            self._bar.close()

    def _report(self, nit: int) -> None:
        if self._bar is not None:
            self._bar.update(nit - self._bar.n)
        elif _is_interactive() and find_spec("tqdm"):
            self._bar = _new_bar(initial=nit, leave=False)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def observing(
    problem: Problem, callback: Callable[..., Any] | None, progress: bool | None
) -> AbstractContextManager[Observer | None]:
    """Return a context that gives the observer of a run, or None if nobody watches each step."""
    observer = None if callback is None else _calling(callback, problem)
    if progress is None:
        return _WithBarIfLong(observer)
    check_choice("progress", progress, (None, False, True))
    return _with_bar(observer) if progress else nullcontext(observer)
