"""Epochs on one binary or regression problem, under a named schedule or the automatic one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gdfast import _core
from gdfast._arrays import EMPTY, Floats
from gdfast._losses import Squared
from gdfast._risk import Risk
from gdfast._rows import MemoryRows
from gdfast.linear_model._sgd_progress import Progress

# In the order of the core's enum.
_AGGRESSIONS = {"pa1": 1, "pa2": 2}


@dataclass
class Task:
    """Problem `k` of a call, over the columns at `places`."""

    k: int
    objective: _core.Risk
    places: slice | np.ndarray
    n_features: int  # among them
    fit_intercept: bool
    penalties: tuple[float, float]  # l2 and l1
    average_from: int  # 0 for no averaging
    shuffle: bool
    seed: int
    updates: int  # made before this call


class Run(ABC):
    """Changes nothing in the progress until `commit`."""

    def __init__(self, task: Task, progress: Progress) -> None:
        self.task, self.progress = task, progress
        self.start = progress.point(task.k, task.places, task.fit_intercept)

    @abstractmethod
    def epoch(self) -> float:
        """Return the objective if it is tracked, and NaN if the iterate overflowed."""

    @abstractmethod
    def point(self) -> Floats:
        """Return the last iterate."""

    def slow_down(self) -> bool:
        """Return whether a smaller step will follow, now that this one has stopped helping."""
        return False

    def commit(self) -> None:
        task, progress, x = self.task, self.progress, self.point()
        progress.coef[task.k, task.places] = x[: task.n_features]
        if task.fit_intercept:
            progress.intercept[task.k] = x[-1]


def _schedule(name: str, eta0: float, power_t: float, alpha: float) -> _core.stochastic.Schedule:
    if name == "optimal":
        # Bottou's 1 / (alpha t), delayed so that the first step is alpha^(-1/4).
        return _core.stochastic.Schedule(1 / alpha, alpha**-0.75 - 1, 1.0, None)
    return _core.stochastic.Schedule(eta0, 0.0, power_t if name == "invscaling" else 0.0, None)


class ScheduledRun(Run):
    """scikit-learn's updates. Narrowed rows must have one spare column."""

    def __init__(
        self,
        task: Task,
        progress: Progress,
        schedule: tuple[str, float, float, float],
        tracked: bool,
        mask: Floats,
    ) -> None:
        super().__init__(task, progress)
        self.name, self.eta, _, _ = schedule
        self.schedule = _schedule(*schedule)
        k, n = task.k, task.n_features
        self.narrow = not isinstance(task.places, slice)
        if self.narrow:
            # The spare coefficient tells by how much the absent columns decay.
            self.start = np.concatenate([self.start[:n], [1.0], self.start[n:]])
        hidden, threshold = self.start, 0.0
        if task.penalties[1] and progress.taken.size:
            hidden, threshold = self.start.copy(), progress.threshold[k]
            hidden[:n] += progress.taken[k]
        self.learner = _core.stochastic.Learner(
            task.objective,
            hidden,
            threshold,
            progress.total[k, : len(hidden)] if task.average_from else EMPTY,
            task.updates,
            int(progress.averaged[k]),
            task.average_from,
            _AGGRESSIONS.get(self.name, 0),
            tracked,
            mask,
            task.shuffle,
            task.seed,
        )

    def epoch(self) -> float:
        return self.learner.epoch(self.schedule)

    def point(self) -> Floats:
        x, threshold, _, _ = self.learner.state()
        if threshold:
            coef = x[: self.task.n_features]
            coef -= np.clip(coef, -threshold, threshold)
        return x

    def slow_down(self) -> bool:
        if self.name != "adaptive" or self.eta <= 1e-6:
            return False
        self.eta /= 5
        self.schedule = _core.stochastic.Schedule(self.eta, 0.0, 0.0, None)
        return True

    def commit(self) -> None:
        progress, k, n = self.progress, self.task.k, self.task.n_features
        hidden, threshold, total, progress.averaged[k] = self.learner.state()
        if self.narrow:
            progress.coef[k] *= hidden[n]
        if self.task.penalties[1]:
            if not progress.taken.size:
                progress.taken = np.zeros(progress.coef.shape)
            progress.taken[k] = np.clip(hidden[:n], -threshold, threshold)
            progress.threshold[k] = threshold
        if self.task.average_from:
            progress.total[k, : len(total)] = total
        super().commit()


def _pooled(old: Floats, mean: Floats | float, variance: Floats | float, weight: Floats) -> Floats:
    """Return the columns' means, variances and weights, once more rows bring them to `weight`."""
    kept, change = old[2] / weight, mean - old[0]
    pooled = kept * old[1] + (1 - kept) * (variance + kept * change * change)
    return np.array([old[0] + (1 - kept) * change, pooled, weight])


class Chunk:
    """The stream's column moments, with the rows of one more call among them."""

    def __init__(
        self,
        rows: MemoryRows,
        places: slice | np.ndarray,
        progress: Progress,
        fit_intercept: bool,
    ) -> None:
        self.places, self.progress = places, progress
        own_weight = rows.n_samples if rows.weight is None else float(rows.weight.sum())
        self.weight, self.n_rows = progress.weight + own_weight, progress.n_rows + rows.n_samples
        plain = Risk(rows, Squared(), fit_intercept=fit_intercept)
        mean, variance = _core.stochastic.column_moments(plain._objective())
        old = np.zeros((3, len(mean)))
        for line, kept in zip(old, progress.columns, strict=False):
            line[:] = kept[places]
        if (old[2] < progress.weight).any():  # columns that some calls left out were zero there
            old = _pooled(old, 0.0, 0.0, np.full(len(mean), progress.weight))
        self.old = old
        self.columns = _pooled(old, mean, variance, np.full(len(mean), self.weight))

    def rescaled(self, x: Floats, fit_intercept: bool) -> Floats:
        """Shrink coefficients that were learnt while their columns seemed far narrower."""
        # A spread may grow threefold by chance; beyond that the old coefficient is mostly noise.
        allowed, variance = 9 * self.old[1], self.columns[1]
        (grown,) = np.nonzero((variance > allowed) & (allowed > 0))
        if grown.size:
            x = x.copy()
            removed = x[grown] * (1 - np.sqrt(allowed[grown] / variance[grown]))
            x[grown] -= removed
            if fit_intercept:
                x[-1] += removed @ self.old[0, grown]
        return x

    def commit(self) -> None:
        progress = self.progress
        if not progress.columns.size:
            progress.columns = np.zeros((3, progress.coef.shape[1]))
        for kept, line in zip(progress.columns, self.columns, strict=True):
            kept[self.places] = line
        progress.weight, progress.n_rows = self.weight, self.n_rows


class StreamRun(Run):
    """Steps that suit data in any units; cpp/solvers/stochastic/stream.cpp describes them.

    The chunk must be committed first.
    """

    def __init__(self, task: Task, progress: Progress, chunk: Chunk, n_rows: int) -> None:
        super().__init__(task, progress)
        self.chunk, self.n_rows = chunk, n_rows
        self.x = chunk.rescaled(self.start, task.fit_intercept)
        self.recent = progress.recent[task.k]
        self.updates, self.averaged, self.time = task.updates, 0, 0.0
        self.total = np.zeros(len(self.x)) if task.average_from else EMPTY

    def epoch(self) -> float:
        task, chunk = self.task, self.chunk
        self.x, self.recent, time = _core.stochastic.stream_epoch(
            task.objective,
            self.x,
            self.updates,
            self.recent,
            chunk.columns[0],
            chunk.columns[1],
            chunk.weight / chunk.n_rows,
            task.shuffle,
            task.seed + self.updates,
        )
        self.updates, self.time = self.updates + self.n_rows, self.time + time
        if 0 < task.average_from <= self.updates:
            # The last iterate of an epoch stands for all of them.
            count = min(self.n_rows, self.updates - task.average_from + 1)
            self.total += count * self.x
            self.averaged += count
        return float(self.recent[0]) if np.isfinite(self.x).all() else np.nan

    def point(self) -> Floats:
        return self.x

    def commit(self) -> None:
        super().commit()
        progress, task, k = self.progress, self.task, self.task.k
        loss, squared_slope = progress.recent[k] = self.recent
        if task.average_from:
            progress.total[k, : len(self.x)] += self.total
            progress.averaged[k] += self.averaged
        if not isinstance(task.places, slice) and loss > 0:
            curvature = progress.weight / progress.n_rows * squared_slope / (2 * loss)
            stream = progress.columns, progress.weight, curvature
            progress.intercept[k] += _core.stochastic.shrink_absent(
                progress.coef[k], *stream, *task.penalties, self.time
            )
