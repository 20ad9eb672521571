"""Time one contender on one problem, in a process of its own.

No library's spinning threads can then slow the next one, and a hopeless fit can be ended.
"""

import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from typing import Any

from threadpoolctl import ThreadpoolController

from contenders import Contender
from problem import ACCURACY, Problem, objective

WARM_UP_LIMIT = 120.0  # seconds; skglm compiles its solvers first
THREAD_POOLS = ThreadpoolController()


@dataclass(frozen=True)
class Run:
    """One fit: its tolerance, its time, and its objective's relative distance from the optimum."""

    tolerance: float | None
    seconds: float
    error: float

    @property
    def accurate(self) -> bool:
        return self.error <= ACCURACY


@dataclass
class Trial:
    """A contender's fits, and what ended them early, if anything did."""

    runs: list[Run] = field(default_factory=list)
    note: str = ""

    @property
    def best(self) -> Run | None:
        """The fastest accurate fit or, without one, the closest."""
        accurate = [run for run in self.runs if run.accurate]
        if accurate:
            return min(accurate, key=lambda run: run.seconds)
        return min(self.runs, key=lambda run: (run.error, run.seconds), default=None)


def search(contender: Contender, problem: Problem, optimum: float, limit: float) -> Trial:
    """Tighten the tolerance until a fit is accurate, then try the half decade that was skipped."""

    def runs() -> Iterator[Run]:
        for tolerance in contender.tolerances:
            run = _fit(contender, problem, optimum, tolerance)
            yield run
            if run.accurate:
                looser = [] if tolerance is None else [3 * tolerance]
                repeats = 3 if run.seconds < 0.1 else 1  # one short time would rank peers by luck
                for again in [tolerance] * (repeats - 1) + looser * repeats:
                    yield _fit(contender, problem, optimum, again)
                return

    return _in_own_process(contender, problem, runs, limit)


def repeat(
    contender: Contender, problem: Problem, optimum: float, tolerance: float | None, limit: float
) -> Trial:
    """Fit at one tolerance for about a second: at least twice, and at most 20 times."""

    def runs() -> Iterator[Run]:
        spent = 0.0
        for count in range(20):
            if count >= 2 and spent > 1:
                return
            started = time.perf_counter()
            yield _fit(contender, problem, optimum, tolerance)
            spent += time.perf_counter() - started

    return _in_own_process(contender, problem, runs, limit)


def _fit(contender: Contender, problem: Problem, optimum: float, tolerance: float | None) -> Run:
    started = time.perf_counter()
    fit = contender.fit(problem, tolerance)
    seconds = time.perf_counter() - started
    # On one thread: idle BLAS threads spin for a while, on the cores that the next fit needs.
    with THREAD_POOLS.limit(limits=1):
        return Run(tolerance, seconds, objective(problem, fit) / optimum - 1)


def _in_own_process(
    contender: Contender, problem: Problem, runs: Callable[[], Iterator[Run]], limit: float
) -> Trial:
    def work(pipe: "Connection[Any, Any]") -> None:
        warnings.simplefilter("ignore")
        try:
            # Tight enough that the solver iterates, and so compiles all that it will use.
            contender.fit(problem.miniature(), contender.tolerances[:4][-1])
            pipe.send("warm")
            for run in runs():
                pipe.send(run)
            pipe.send(None)
        except Exception as error:
            pipe.send(RuntimeError(f"{type(error).__name__}: {error}"))

    context = multiprocessing.get_context("fork")  # the child shares the data, uncopied
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(sender,), daemon=True)
    child.start()
    sender.close()
    trial, wait = Trial(), WARM_UP_LIMIT
    try:
        while receiver.poll(wait):
            match receiver.recv():
                case None:
                    return trial
                case RuntimeError() as error:
                    return Trial(trial.runs, str(error).splitlines()[0][:100])
                case Run() as run:
                    trial.runs.append(run)
            wait = limit
        return Trial(trial.runs, f"a fit was stopped after {wait:.3g} s")
    except EOFError:
        return Trial(trial.runs, "crashed")
    finally:
        child.kill()
        child.join()
