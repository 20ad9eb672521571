"""Scores that are sums over rows, so that they need no predictions in one place."""

from functools import partial
from typing import Any

import numpy as np

from gdfast import _remote
from gdfast._arrays import Floats
from gdfast._losses import Loss, Softmax, Squared
from gdfast._minimize import solve
from gdfast._model import Model
from gdfast._problem import Options, RiskProblem
from gdfast._remote.survey import weight_of
from gdfast._risk import ConstantRisk, LinearRisk
from gdfast._rows import MemoryRows
from gdfast.linear_model._data import classes_in


def explained_share(left: Any, null: Any) -> float:
    """Return the mean of 1 - left / null. With nothing to explain, only a perfect fit scores."""
    left, null = np.broadcast_arrays(left, null)
    return float(1 - np.divide(left, null, out=np.array(left > 0, float), where=null > 0).mean())


def d_squared(model: Model, loss: Loss, X: Any, y: Any, sample_weight: Any, offset: Any) -> float:
    risk = LinearRisk(X, y, loss, sample_weight=sample_weight, offset=offset)
    constant = ConstantRisk(y, loss, sample_weight=sample_weight, offset=offset)
    null = solve(RiskProblem(constant), None, Options(tol=1e-14)).fun
    return explained_share(risk.value(np.append(model.coef, model.intercept)), null)


def _squares(part: MemoryRows, model: Model) -> Floats:
    """Return, for each target, the weight, the mean, the variance and the mean squared error."""
    weight = weight_of(part)
    if weight == 0:
        return np.zeros((4, part.n_outputs))
    average = partial(np.average, axis=1, weights=part.weight)
    mean, errors = average(part.y), model.predict(part.X).T - part.y
    variance = average((part.y - mean[:, np.newaxis]) ** 2)
    return np.array([np.full(len(mean), weight), mean, variance, average(errors**2)])


def r_squared(model: Model, X: Any, y: Any, sample_weight: Any) -> float:
    """Return R^2 on Dask collections."""
    rows = _remote.dask_rows(X, y, Squared(), sample_weight, None)
    weight, mean, variance, error = np.stack(rows.collect(partial(_squares, model=model)), axis=1)
    average = partial(np.average, axis=0, weights=weight)
    return explained_share(average(error), average(variance + (mean - average(mean)) ** 2))


def _weight_of_hits(part: MemoryRows, model: Model) -> float:
    hits = model.predict(part.X) == classes_in(part)[part.y[0].astype(np.intp)]
    return float(hits.sum() if part.weight is None else part.weight @ hits)


def accuracy(model: Model, X: Any, y: Any, sample_weight: Any) -> float:
    """Return the weighted share of right labels in Dask collections."""
    rows = _remote.dask_rows(X, y, Softmax(), sample_weight, None)
    return sum(rows.collect(partial(_weight_of_hits, model=model))) / rows.total_weight
