"""A checked call of `minimize`, as a method sees it."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from gdfast import _core
from gdfast._arrays import EMPTY, Floats
from gdfast._bounds import as_box
from gdfast._checks import check_choice, check_integer, check_non_negative, check_number
from gdfast._model import Model
from gdfast._result import History, Result, Status
from gdfast._risk import ConstantRisk, Risk
from gdfast._rows import MemoryRows
from gdfast._start import default_start

_STATUSES = tuple(Status)


@dataclass
class Options:
    """The limits of a run; None leaves one to the method."""

    tol: float | None = None
    max_iter: int | None = None
    max_time: float | None = None
    history: bool | Literal["step"] = False
    # Gets the flat iterate, its value and the iteration count; returns True to stop.
    observer: Callable[[Floats, float, int], bool] | None = None

    def __post_init__(self) -> None:
        if self.tol is not None:
            check_non_negative("tol", self.tol)
        if self.max_iter is not None:
            check_integer("max_iter", self.max_iter, 0)
        if self.max_time is not None:
            check_number("max_time", self.max_time, "non-negative", lambda t: t >= 0)
        check_choice("history", self.history, (False, True, "step"))

    def settings(self, max_iter: int, tol: float = 1e-6) -> _core.Settings:
        """Return the core's form, given the method's defaults."""
        return _core.Settings(
            tol if self.tol is None else self.tol,
            max_iter if self.max_iter is None else min(self.max_iter, sys.maxsize),
            math.inf if self.max_time is None else self.max_time,
            bool(self.history),
            self.observer,
        )


class Problem(ABC):
    """A function or a risk, with its start and bounds."""

    # The shape in which the user sees a point.
    shape: tuple[int, ...]
    # Lower and upper bounds for each parameter, or both empty.
    box: tuple[Floats, Floats] = (EMPTY, EMPTY)

    @abstractmethod
    def objective(self) -> _core.Objective:
        """Return the core's form, for one run."""

    @abstractmethod
    def start(self, literal: bool = False) -> Floats:
        """Return the flat starting point, within the bounds. `literal` is for textbook runs."""

    @property
    def bounded(self) -> bool:
        return self.box[0].size > 0

    def shaped(self, x: Floats) -> Any:
        return x.reshape(self.shape) if self.shape else float(x[0])

    def result(self, outcome: _core.Outcome, method: str, with_history: bool) -> Result:
        status, message, gap, certified = outcome.verdict
        gradient = outcome.gradient
        history = None
        if with_history:
            history = History(outcome.history_x.reshape(-1, *self.shape), outcome.history_value)
        return Result(
            x=self.shaped(outcome.x),
            fun=outcome.value,
            jac=self.shaped(gradient) if gradient.size else None,
            nit=outcome.iterations,
            nfev=outcome.value_count,
            njev=outcome.gradient_count,
            status=_STATUSES[status],
            message=message,
            method=method,
            gap=None if math.isnan(gap) else gap,
            certified=certified,
            history=history,
        )


class RiskProblem(Problem):
    def __init__(self, risk: Risk, x0: Any = None, bounds: Any = None) -> None:
        self.risk = risk
        self.traits = risk._traits
        # None for chunks and Dask, which offer passes but no access to rows or columns.
        self.rows = risk._rows if isinstance(risk._rows, MemoryRows) else None
        self.x0 = None if x0 is None else risk._parameters("x0", x0)
        scalar = isinstance(risk, ConstantRisk) and risk.n_parameters == 1
        self.shape = () if scalar else (risk.n_parameters,)
        if bounds is not None:
            self._set_box(bounds)

    def _set_box(self, bounds: Any) -> None:
        risk = self.risk
        lower, upper = as_box(bounds, (risk.n_features or 1, risk.n_parameters))
        if risk.n_features == 0:
            lower, upper = (np.resize(side, risk.n_parameters) for side in (lower, upper))
        elif len(lower) != risk.n_parameters:
            lower, upper = risk._per_parameter(lower, -np.inf), risk._per_parameter(upper, np.inf)
        if np.isfinite(lower).any() or np.isfinite(upper).any():
            self.box = lower, upper

    @property
    def proximal(self) -> bool:
        """Whether there is an L1 penalty or a bound."""
        return self.bounded or self.risk._has_l1

    def objective(self, by_rows: bool = False) -> _core.Risk:
        """With `by_rows`, a CSC matrix is copied to CSR."""
        rows = self.rows.by_rows() if by_rows and self.rows else None
        return self.risk._objective(rows=rows, box=self.box)

    def start(self, literal: bool = False) -> Floats:
        x0 = default_start(self.risk, literal) if self.x0 is None else self.x0
        return np.clip(x0, *self.box) if self.bounded else x0

    def result(self, outcome: _core.Outcome, method: str, with_history: bool) -> Result:
        result = super().result(outcome, method, with_history)
        risk, x = self.risk, outcome.x
        table = risk._table(x)
        result.scale = float(x[-1]) if self.traits.fits_scale else risk.scale
        result._model = Model(
            coef=np.ascontiguousarray(table[:, : risk.n_features]),
            intercept=table[:, -1].copy() if risk.fit_intercept else np.zeros(len(table)),
            link=risk.loss._prediction_link(),
            classes=risk.classes,
            feature_names=risk.feature_names,
            needs_offset=risk._rows.has_offset,
        )
        return result
