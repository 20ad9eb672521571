"""What SGDRegressor and SGDClassifier share: when to run which kind of epoch, and when to stop."""

import math
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from gdfast import _core
from gdfast._arrays import EMPTY, Floats, as_finite
from gdfast._checks import check_integer, check_non_negative, check_number, check_positive
from gdfast._losses import (
    EpsilonInsensitive,
    Huber,
    Loss,
    Quantile,
    SquaredEpsilonInsensitive,
    as_loss,
)
from gdfast._model import Model
from gdfast._problem import Options
from gdfast._risk import Risk
from gdfast._row_jobs import collect, total_weight
from gdfast._rows import MemoryRows, Rows
from gdfast.linear_model._base import LinearEstimator, SparsifyMixin
from gdfast.linear_model._parameters import (
    COMMON_RULES,
    InvalidInputError,
    Rule,
    boolean,
    check_fraction,
    integer_from,
    one_of,
    optional,
)
from gdfast.linear_model._sgd_progress import Progress
from gdfast.linear_model._sgd_runs import Chunk, Run, ScheduledRun, StreamRun, Task

REGRESSION_LOSSES = (
    "squared_error",
    "huber",
    "epsilon_insensitive",
    "squared_epsilon_insensitive",
)
# A step that is too large makes these grow without limit; the others have bounded slopes.
_EXPLOSIVE_LOSSES = ("squared_error", "squared_epsilon_insensitive", "squared_hinge", "poisson")
# A model this many times worse than predicting zero has diverged, even if it is finite.
_DIVERGED = 1e4


def check_proper_fraction(name: str, value: Any) -> float:
    return check_number(name, value, "between 0 and 1, exclusive", lambda x: 0 < x < 1)


SGD_RULES: dict[str, Rule] = COMMON_RULES | {
    "average": lambda name, value: value in (False, True) or check_integer(name, value, 1),
    "early_stopping": boolean,
    "epsilon": check_non_negative,
    "eta0": check_positive,
    "l1_ratio": optional(check_fraction),
    "learning_rate": one_of("auto", "constant", "optimal", "invscaling", "adaptive", "pa1", "pa2"),
    "max_iter": integer_from(1),
    "n_iter_no_change": integer_from(1),
    "penalty": one_of("l2", "l1", "elasticnet", None),
    "power_t": lambda name, value: check_number(name, value, "finite", math.isfinite),
    "shuffle": boolean,
    "tol": optional(check_non_negative),
    "validation_fraction": check_proper_fraction,
}


class BaseSGD(SparsifyMixin, LinearEstimator):
    """Minimises sum(s_i L(h_i, y_i)) / n + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)."""

    _default_tol = 1e-3
    # The loss that the passive-aggressive schedules need.
    _aggressive_loss: ClassVar[str]

    loss: str
    penalty: str | None
    alpha: float
    l1_ratio: float | None
    max_iter: int
    tol: float | None
    epsilon: float
    learning_rate: str
    average: bool | int

    def _problems(self, rows: Rows) -> Iterable[Rows]:
        """Return the rows of each problem with one output."""
        raise NotImplementedError

    def _split(self, rows: MemoryRows) -> Any:
        """Return the numbers of the rows that early stopping holds out."""
        raise NotImplementedError

    def _held_out_score(self, rows: MemoryRows, k: int, scores: Floats) -> float:
        raise NotImplementedError

    def _publish(self, coef: Floats, intercept: Floats) -> None:
        """Set `coef_` and `intercept_` from a row for each problem."""
        raise NotImplementedError

    def _first_intercept(self, rows: MemoryRows) -> float:
        return 0.0

    def _check_parameters(self) -> None:
        super()._check_parameters()
        fault = None
        if self.learning_rate == "optimal" and self.alpha == 0:
            fault = "alpha must be > 0 since learning_rate is 'optimal', which divides by it"
        if self.learning_rate in ("pa1", "pa2") and self.loss != self._aggressive_loss:
            fault = (
                f"Learning rate '{self.learning_rate}' only works with loss "
                f"'{self._aggressive_loss}'; got {self.loss!r}"
            )
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            fault = "l1_ratio must be set when penalty is 'elasticnet'"
        if self.loss == "huber" and self.epsilon == 0:
            fault = "epsilon must be positive with the huber loss; got 0"
        if fault:
            raise InvalidInputError(fault)

    def _loss(self) -> Loss:
        """Return the library's loss, which for "squared_error" is twice scikit-learn's."""
        thresholded = {
            "huber": Huber,
            "epsilon_insensitive": EpsilonInsensitive,
            "squared_epsilon_insensitive": SquaredEpsilonInsensitive,
        }
        if self.loss in thresholded:
            return as_loss(thresholded[self.loss](self.epsilon))
        if self.loss == "quantile":
            return Quantile(self.quantile)
        # The perceptron's own optimum is w = 0, so the automatic rate gives it a margin.
        renamed = {"squared_error": "squared", "log_loss": "logistic", "perceptron": "hinge"}
        return as_loss(renamed.get(self.loss, self.loss))

    def _kernel(self) -> _core.Loss:
        if self.loss == "squared_error":
            return _core.Loss("squared", 0.5)
        if self.loss == "perceptron" and self.learning_rate != "auto":
            return _core.Loss("perceptron", 0.0)
        return self._loss()._kernel()

    def _risk(self, rows: Rows, factor: float = 1.0) -> Risk:
        """Return the risk with the penalties times `factor`."""
        alpha = 0.0 if self.penalty is None else float(self.alpha)
        ratio = float(self.l1_ratio or 0) if self.penalty == "elasticnet" else self.penalty == "l1"
        l2, l1 = alpha * (1 - ratio) / 2, alpha * ratio
        return Risk(rows, self._loss(), l2 * factor, l1 * factor, self.fit_intercept)

    def _options(self) -> Options:
        # max_iter counts epochs of plain SGD, which says nothing about another solver's needs.
        return Options(1e-6 * min(1.0, (self.tol or math.inf) / self._default_tol) ** 2)

    def _fit(self, rows: Rows, dtype: Any, coef_init: Any, intercept_init: Any) -> None:
        given = self._given_start(rows, coef_init, intercept_init)
        shape = rows.n_outputs, rows.n_features
        progress = Progress.starting_at(*(given or (np.zeros(shape), np.zeros(shape[0]))))
        if self.learning_rate == "auto" and not self.early_stopping:
            self._fit_optimum(rows, progress, given is not None)
        else:
            self._run_epochs(rows, progress, 0, whole=True, fresh=given is None)
        self._keep(progress, dtype)

    def _partial_fit(self, rows: Rows, dtype: Any) -> None:
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit")
        shape, fitted = (rows.n_outputs, rows.n_features), hasattr(self, "coef_")
        if fitted:
            model, dtype = self._model(), getattr(self.coef_, "dtype", dtype)
            progress = Progress.starting_at(model.coef, model.intercept)
            # Arrays that joblib has mapped from a file are read-only.
            for name, value in (vars(progress) | getattr(self, "_progress", {})).items():
                locked = isinstance(value, np.ndarray) and not value.flags.writeable
                setattr(progress, name, np.array(value) if locked else value)
        else:
            progress = Progress.starting_at(np.zeros(shape), np.zeros(shape[0]))
        updates = int(getattr(self, "t_", 1)) - 1 if fitted else 0
        self._run_epochs(rows, progress, updates, whole=False, fresh=not fitted)
        self._keep(progress, dtype)

    def _given_start(self, rows: Rows, coef: Any, intercept: Any) -> tuple[Floats, Floats] | None:
        shape = rows.n_outputs, rows.n_features
        if self.warm_start and hasattr(self, "coef_"):
            model = self._model()
            coef = model.coef if coef is None else coef
            intercept = model.intercept if intercept is None else intercept
        if coef is None and intercept is None:
            return None
        coef = np.zeros(shape) if coef is None else as_finite("coef_init", coef)
        if (coef.shape if shape[0] > 1 else (1, coef.size)) != shape:
            raise ValueError(
                f"Provided coef_init does not match dataset: its shape is {coef.shape}, not {shape}"
            )
        intercept = as_finite(
            "intercept_init", np.zeros(shape[0]) if intercept is None else intercept
        )
        if np.atleast_1d(intercept).shape != shape[:1]:
            raise ValueError(
                "Provided intercept_init does not match dataset: its shape is "
                f"{intercept.shape}, not {shape[:1]}"
            )
        return coef.reshape(shape).copy(), np.atleast_1d(intercept) * bool(self.fit_intercept)

    def _keep(self, progress: Progress, dtype: Any) -> None:
        coef, intercept = progress.model()
        self._publish(coef.astype(dtype, copy=False), intercept.astype(dtype))
        self._progress = vars(progress)
        if coef is progress.coef:  # users do edit coef_, and expect the next call to start there
            del self._progress["coef"], self._progress["intercept"]

    def _fit_optimum(self, rows: Rows, progress: Progress, warm: bool) -> None:
        n_rows, most = sum(collect(rows, _count_rows)), 0
        for k, problem in enumerate(self._problems(rows)):
            factor = (2 if self.loss == "squared_error" else 1) * n_rows / total_weight(problem)
            start = progress.point(k, slice(None), self.fit_intercept) if warm else None
            result = self._solve(self._risk(problem, float(factor)), start)
            progress.coef[k], progress.intercept[k] = result.coef, result.intercept
            most = max(most, result.nit)
        if isinstance(rows, MemoryRows):  # so that partial_fit can go on from here
            Chunk(_targetless(rows), slice(None), progress, self.fit_intercept).commit()
        self.n_iter_ = self._iterations(most)
        self.t_ = float(self.n_iter_ * n_rows + 1)

    def _splitting(self) -> Any:
        return 0 if self.random_state is None else self.random_state

    def _seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, Integral):
            return int(self.random_state or 0) % 2**32 << 31
        return int(check_random_state(self.random_state).randint(2**31 - 1)) << 31

    def _run_epochs(
        self, rows: Rows, progress: Progress, updates: int, whole: bool, fresh: bool
    ) -> None:
        """Make one epoch on each problem, or for a `whole` fit as many as it takes."""
        if not isinstance(rows, MemoryRows):
            raise TypeError("epochs need X in memory; with Dask, fit with learning_rate='auto'")
        rows, automatic = rows.by_rows(), self.learning_rate == "auto"
        n_rows, mask, held_out, places = rows.n_samples, EMPTY, None, slice(None)
        has_l1 = self.alpha > 0 and self.penalty in ("l1", "elasticnet")
        if self.early_stopping:
            mask, held_out = self._hold_out(rows)
            if automatic:
                rows = replace(rows, weight=mask if rows.weight is None else mask * rows.weight)
        elif not self.average and (automatic or not has_l1):
            rows, places = rows.narrowed(spare=not automatic)
        if not self.average:
            progress.total, progress.averaged = EMPTY, np.zeros(len(progress.coef))
        elif not progress.total.size:
            progress.total = np.zeros((len(progress.coef), progress.coef.shape[1] + 1))
        chunk = (
            Chunk(_targetless(rows), places, progress, self.fit_intercept) if automatic else None
        )
        if automatic and fresh and self.fit_intercept:
            progress.intercept[:] = self._first_intercept(rows)
        progress.null_loss = max(progress.null_loss, self._null_loss(rows))

        runs: list[Run] = []
        n_features = progress.coef.shape[1] if isinstance(places, slice) else len(places)
        most, seed, kernel = 0, self._seed() + updates, self._kernel()
        for k, problem in enumerate(self._problems(rows)):
            risk = self._risk(problem)
            objective = risk._objective(kernel)
            penalties = float(risk.l2), float(risk.l1)
            task = Task(
                k,
                objective,
                places,
                n_features,
                bool(self.fit_intercept),
                penalties,
                int(self.average),
                bool(self.shuffle),
                seed,
                updates,
            )
            if chunk:
                runs.append(StreamRun(task, progress, chunk, n_rows))
            else:
                schedule = self.learning_rate, self.eta0, self.power_t, self.alpha
                tracked = whole and held_out is None and bool(self.tol is not None or self.verbose)
                runs.append(ScheduledRun(task, progress, schedule, tracked, mask))
            score = None if held_out is None else self._scorer(held_out, k)
            most = max(most, self._train(runs[-1], self.max_iter if whole else 1, score))
        if chunk:
            chunk.commit()
        for run in runs:
            run.commit()
        self.n_iter_, self.t_ = most, float(updates + most * n_rows + 1)
        if whole and self.tol is not None and most == self.max_iter:
            message = (
                "Maximum number of iteration reached before convergence "
                f"(max_iter={most}). Raise it, or use learning_rate='auto'."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _hold_out(self, rows: MemoryRows) -> tuple[Floats, MemoryRows]:
        """Return a mask of the training rows, and the other rows."""
        held = np.sort(self._split(rows))
        weight = None if rows.weight is None else rows.weight[held]
        if weight is not None and not weight.any():
            raise ValueError(
                "The sample weights for validation set are all zero; use another random_state"
            )
        mask = np.ones(rows.n_samples)
        mask[held] = 0
        return mask, replace(rows, X=rows.X[held], y=rows.y[:, held], weight=weight)

    def _scorer(self, held_out: MemoryRows, k: int) -> Callable[[Floats], float]:
        def score(x: Floats) -> float:
            intercept = x[-1:] if self.fit_intercept else np.zeros(1)
            model = Model(x[np.newaxis, : held_out.n_features], intercept, "identity")
            return self._held_out_score(held_out, k, model.decision_function(held_out.X))

        return score

    def _train(self, run: Run, max_epochs: int, score: Callable[[Floats], float] | None) -> int:
        """Run epochs until the objective, or the held-out score, stops improving; count them."""
        best, idle = math.inf, 0
        for epoch in range(1, max_epochs + 1):
            value = run.epoch()
            if math.isnan(value):
                raise self._diverged(f"Floating-point under-/overflow occurred at epoch #{epoch}")
            if score:
                value = -score(run.point())
            if self.verbose:
                shown = f"validation score {-value:.6g}" if score else f"objective {value:.6g}"
                print(f"-- Epoch {epoch}" + (f": {shown}" if max_epochs > 1 else ""))
            idle = idle + 1 if self.tol is not None and value > best - self.tol else 0
            best = min(best, value)
            if idle >= self.n_iter_no_change:
                if not run.slow_down():
                    break
                idle = 0
        if isinstance(run, ScheduledRun) and self.loss in _EXPLOSIVE_LOSSES:
            end = run.task.objective.evaluate(run.point(), False)[0]
            # The second pass is made only if the first is alarming.
            tolerable = end <= _DIVERGED * run.progress.null_loss
            if not (tolerable or end <= 2 * run.task.objective.evaluate(run.start, False)[0]):
                raise self._diverged(f"The objective grew to {end:.3g} in {epoch} epochs")
        return epoch

    def _null_loss(self, rows: MemoryRows) -> float:
        """Return about the loss of predicting zero, if the loss can explode."""
        return 1.0

    def _diverged(self, symptom: str) -> ValueError:
        return ValueError(
            f"{symptom}: the fit diverged with learning_rate={self.learning_rate!r}. Use "
            "learning_rate='auto' or a smaller step, or scale the data with StandardScaler."
        )


def _count_rows(part: MemoryRows) -> int:
    return part.n_samples


def _targetless(rows: MemoryRows) -> MemoryRows:
    """Return the rows as a problem with one output, for work that ignores y."""
    return rows if rows.n_outputs == 1 else replace(rows, n_outputs=1)
