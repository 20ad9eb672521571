"""The covariance of the coefficients at the minimum of an unpenalised smooth risk."""

from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from gdfast._arrays import Floats
from gdfast._centred import bordered_gram
from gdfast._losses import (
    Huber,
    JointHuber,
    Logistic,
    Loss,
    RobustLoss,
    Softmax,
    Squared,
    SquaredHinge,
    Tweedie,
)
from gdfast._model import Model
from gdfast._result import Result
from gdfast._risk import Risk
from gdfast._row_jobs import collect
from gdfast._rows import MemoryRows
from gdfast._runtime import interruptibly

# An eigenvalue of the information, scaled to a unit diagonal, is rounding below this.
_NEGLIGIBLE = 1e-13
# Beyond this width, finding which few coefficients fewer rows determine is not worth the minutes.
_WIDEST = 4096


class Covariance(NamedTuple):
    matrix: Floats  # NaN for parameters that the data does not determine
    degrees_of_freedom: float  # of the t distribution; infinite for the normal
    basis: str


class UnavailableError(Exception):
    """Says why there are no standard errors."""


def _derivatives(loss: Loss, y: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Return each row's slope and curvature: those of a risk with a coefficient for each row."""
    from scipy.sparse import eye_array

    n = len(y)
    rows = MemoryRows(eye_array(n, format="csr"), y[np.newaxis], None, None, 1)
    objective = Risk(rows, loss, fit_intercept=False)._objective()
    slope = objective.evaluate(scores, True)[1]
    return n * slope, n * objective.hessian_products(scores, np.ones(n))


def _part_sums(part: MemoryRows, loss: Loss, model: Model, centre: Floats) -> dict[str, Any]:
    """Return the weighted sums over these rows that the loss's formula needs."""
    weight = np.ones(part.n_samples) if part.weight is None else part.weight
    kept = weight > 0
    offset = None if part.offset is None else part.offset.T
    scores = np.where(kept, np.atleast_2d(model.decision_function(part.X, offset).T), 1.0)
    gram = partial(bordered_gram, part.X, centre=centre)
    sums: dict[str, Any] = {"weight": weight.sum(), "rows": kept.sum()}
    if isinstance(loss, Softmax):
        from scipy.special import softmax

        p, unit = softmax(scores, axis=0), np.eye(part.n_outputs)
        information = sum(
            np.kron(np.outer(unit[a] - unit[b], unit[a] - unit[b]), gram(weight * p[a] * p[b]))
            for a, b in combinations(range(part.n_outputs), 2)
        )
        return sums | {"information": information}
    if isinstance(loss, Squared):
        misses = scores - part.y
        return sums | {"information": gram(2 * weight), "pearson": 2 * (misses * weight) @ misses.T}
    slope, curvature = _derivatives(loss, part.y[0], scores[0])
    if isinstance(loss, RobustLoss):
        moments = np.array([slope**2, curvature, curvature**2]) @ weight
        return sums | {"information": gram(weight), "moments": moments}
    if isinstance(loss, Tweedie):
        # The expected curvature is that at a target equal to the mean.
        mean = np.exp(scores[0]) if loss.link == "log" else scores[0]
        curvature = _derivatives(loss, mean, scores[0])[1]
        sums["pearson"] = np.array([[weight @ (slope**2 / curvature)]])
    if isinstance(loss, SquaredHinge):
        sums["spread"] = gram(weight * slope**2)
    return sums | {"information": gram(weight * curvature)}


def _loss_at_its_scale(loss: Loss, scale: float | None) -> Loss:
    if scale is None:
        return loss
    if isinstance(loss, JointHuber):
        return Huber(loss.epsilon * scale)
    assert isinstance(loss, RobustLoss)
    return loss._for_scale(scale)


def _invert(information: Floats, to_user: Floats) -> tuple[Floats, Any, int]:
    """Return a generalised inverse, which of the user's parameters it determines, and its rank."""
    size = np.sqrt(information.diagonal())
    size[size == 0] = 1
    spectrum, vectors = np.linalg.eigh(information / np.outer(size, size))
    kept = spectrum > _NEGLIGIBLE * spectrum[-1]
    loadings = (to_user / size) @ vectors
    leak = np.linalg.norm(loadings[:, ~kept], axis=1) / np.linalg.norm(loadings, axis=1)
    root = vectors[:, kept] / np.sqrt(spectrum[kept]) / size[:, np.newaxis]
    return root @ root.T, leak < 1e-6, int(kept.sum())


def _check_stationary(
    risk: Risk, loss: Loss, result: Result, to_user: Floats, inverse: Floats, sums: dict[str, Any]
) -> None:
    """Refuse a point from which Newton's step would lower the risk: one held by a bound, say."""
    x = risk._table(np.ravel(result.x)).ravel()
    value, gradient = risk._replace(loss=loss).value_and_gradient(x)
    centred = gradient.reshape(-1, len(to_user)) @ to_user
    curvature = sums["moments"][1] / sums["weight"] if "moments" in sums else 1.0
    decrease = np.sum(centred @ inverse * centred) * sums["weight"] / curvature / 2
    # Twice the loosest default tolerance, and a floor for the rounding of a perfect fit.
    rounding = 1e-24 * np.sum(x**2 * np.resize(sums["information"].diagonal(), x.size))
    if not 0 <= decrease <= 2e-3 * value + rounding / sums["weight"]:
        raise UnavailableError("the result is held by a bound, or is not this risk's minimum")


def covariance(risk: Risk, result: Result, counts: bool) -> Covariance:
    """Return the covariance. With `counts`, a row's weight is its number of observations."""
    if risk.l2.any() or risk.l1.any():
        raise UnavailableError("a penalty biases the coefficients")
    if not risk._traits.smooth:
        raise UnavailableError(f"the {risk.loss.name} loss is not smooth")
    if not result.success:
        raise UnavailableError(f"the fit did not converge ({result.status})")
    if isinstance(risk._rows, MemoryRows) and risk._width > max(risk._rows.n_samples, _WIDEST):
        raise UnavailableError("there are more features than rows")
    loss, d = _loss_at_its_scale(risk.loss, result.scale), risk.n_features
    centre = risk._rows.source().typical_row() if risk.fit_intercept and d else np.zeros(d)
    centre = centre if len(centre) else np.zeros(d)
    model = replace(result._fitted, feature_names=None)
    parts = collect(risk._rows, partial(_part_sums, loss=loss, model=model, centre=centre))
    sums = {name: sum(part[name] for part in parts) for name in parts[0]}
    work = 10 * risk.n_parameters**3
    return interruptibly(work, _from_sums, risk, loss, result, sums, centre, counts)


def _from_sums(
    risk: Risk, loss: Loss, result: Result, sums: dict[str, Any], centre: Floats, counts: bool
) -> Covariance:
    # Sums are in centred parameters with an intercept; for softmax, take contrasts of the classes.
    free: Any = np.eye(risk.n_features + 1)[:, : risk._width]
    to_user: Any = np.eye(risk._width)
    if risk.fit_intercept:
        to_user[-1, :-1] = -centre
    if isinstance(loss, Softmax):
        from scipy.linalg import helmert

        contrasts = helmert(risk._rows.n_outputs).T
        free, to_user = np.kron(contrasts, free), np.kron(contrasts, to_user)
    inverse, determined, rank = _invert(free.T @ sums["information"] @ free, to_user)
    _check_stationary(risk, loss, result, to_user, inverse, sums)
    n = sums["weight"] if counts else sums["rows"]
    if n <= rank:
        raise UnavailableError(f"{n:g} observations leave no freedom beside {rank} parameters")
    inverse, dispersion, basis = _formula(loss, sums, inverse, free, n, rank)

    matrix = to_user @ inverse @ to_user.T
    matrix[~determined] = matrix[:, ~determined] = np.nan
    freedom = n - rank if isinstance(loss, Squared) else np.inf
    return Covariance(np.kron(dispersion, matrix), freedom, basis)


def _formula(
    loss: Loss, sums: dict[str, Any], inverse: Floats, free: Floats, n: float, rank: int
) -> tuple[Floats, Any, str]:
    """Return the covariance as a matrix and a factor, and its name."""
    if isinstance(loss, Logistic | Softmax) or (isinstance(loss, Tweedie) and loss.power == 1):
        return inverse, 1.0, "the Fisher information"
    if "pearson" in sums:
        dispersion = sums["pearson"] / (n - rank)
        return inverse, dispersion, "the Fisher information and the dispersion of the residuals"
    if "spread" in sums:
        sandwich = inverse @ free.T @ sums["spread"] @ free @ inverse
        return sandwich, sums["weight"] / n, "the sandwich formula"
    # Huber, "Robust Statistics" (1981), section 7.6: the first of his three estimates.
    slope_square, curvature, curvature_square = sums["moments"] / sums["weight"]
    correction = 1 + rank / n * (curvature_square / curvature**2 - 1)
    factor = correction**2 * slope_square * sums["weight"] / (n - rank) / curvature**2
    return inverse, factor, "Huber's formula for M-estimates"
