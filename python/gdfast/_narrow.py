"""Solves a risk without its empty columns, such as those of hashed features.

Their coefficients start at zero and stay there, yet each would cost as much as a stored value.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from gdfast._arrays import Floats
from gdfast._problem import Options, Problem, RiskProblem
from gdfast._result import Result


class NarrowProblem(RiskProblem):
    def __init__(self, whole: RiskProblem) -> None:
        assert whole.rows is not None
        self._whole = risk = whole.risk
        rows, self._places = whole.rows.narrowed()
        l2, l1 = (each[self._places] if each.ndim else each for each in (risk.l2, risk.l1))
        super().__init__(risk._replace(rows=rows, l2=l2, l1=l1))

    def _widened(self, narrow: Floats) -> Floats:
        whole, width = self._whole, self.risk.n_features
        x = np.zeros(whole.n_parameters)
        x[-1] = narrow[-1] * self.traits.fits_scale
        table, given = whole._table(x), self.risk._table(narrow)
        table[:, self._places], table[:, whole.n_features :] = given[:, :width], given[:, width:]
        return x

    def result(self, outcome: Any, method: str, with_history: bool) -> Result:
        result = super().result(outcome, method, with_history)
        result.x = self._widened(result.x)
        result.jac = None if result.jac is None else self._widened(result.jac)
        coef = self._whole._table(result.x)[:, : self._whole.n_features]
        result._model = replace(result._fitted, coef=coef.copy())
        return result


def narrowest(problem: Problem, options: Options) -> Problem:
    """Return the problem without its empty columns, if that pays and nothing else would see it."""
    if not isinstance(problem, RiskProblem) or problem.rows is None:
        return problem
    watched = options.history or options.observer
    if watched or problem.bounded or problem.x0 is not None or not problem.rows.mostly_empty:
        return problem
    # An automatic scale is the whole risk's own, which its other methods share.
    return NarrowProblem(problem) if problem.risk.scale is None and problem.rows.X.nnz else problem
