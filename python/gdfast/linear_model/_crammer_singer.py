"""The multiclass hinge loss, max_k(h_k + [k != y]) - h_y, as a short series of softmax fits.

The maximum is that of p.margins over probabilities p. The exponential method of multipliers
(Tseng and Bertsekas, 1993) replaces it by t log(sum(p_k exp(margin_k / t))), which is the softmax
loss of h / t with an offset, and then moves p to the fitted probabilities.
"""

from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from gdfast._losses import Softmax
from gdfast._minimize import solve
from gdfast._problem import Options, RiskProblem
from gdfast._result import Result, Status
from gdfast._risk import Risk
from gdfast._rows import MemoryRows
from gdfast.linear_model._data import class_numbers

_ROUNDS = 200
# Each round cools by this factor, down to a temperature at which the fits are still easy.
_COOLING, _COLDEST = 0.4, 1e-3
# No probability falls so low that it cannot come back within a round.
_LEAST_LOG_PROBABILITY = -30.0


def crammer_singer(rows: MemoryRows, l2: float, fit_intercept: bool, options: Options) -> Result:
    """Minimise the mean multiclass hinge loss plus `l2 |w|^2`."""
    tol = max(options.tol or 0.0, 1e-10)
    labels, everyone = class_numbers(rows), np.arange(rows.n_samples)
    wrong = np.arange(rows.n_outputs)[:, np.newaxis] != labels
    log_p = np.zeros(wrong.shape)
    temperature, x = 1.0, None
    for count in range(1, 1 + min(options.max_iter or _ROUNDS, _ROUNDS)):  # noqa: B007
        shifted = replace(rows, offset=log_p + wrong / temperature)
        risk = Risk(shifted, Softmax(), l2 * temperature, 0.0, fit_intercept)
        start = None if x is None else x / temperature
        result = solve(RiskProblem(risk, start), None, Options(tol=1e-13))
        x, model = result.x * temperature, result._fitted
        model = replace(
            model,
            coef=model.coef * temperature,
            intercept=model.intercept * temperature,
            needs_offset=False,
        )
        scores = model.decision_function(rows.X).T
        margins = scores + wrong - scores[labels, everyone]
        log_p = log_softmax(log_p + margins / temperature, axis=0)
        losses = margins.max(axis=0)
        value = np.average(losses, weights=rows.weight) + l2 * np.sum(model.coef**2)
        # x minimises the Lagrangian at the new p, so this is the duality gap.
        slack = losses - np.sum(np.exp(log_p) * margins, axis=0)
        gap = float(np.average(slack, weights=rows.weight) / value)
        if gap <= tol:
            break
        log_p = np.maximum(log_p, _LEAST_LOG_PROBABILITY)
        temperature = max(temperature * _COOLING, _COLDEST)
    status = Status.converged if gap <= tol else Status.max_iter
    message = f"the relative duality gap is {gap:.2g} after {count} rounds"
    return replace(
        result, x=x, fun=value, nit=count, status=status, message=message, gap=gap, _model=model
    )
