"""Dual coordinate ascent, for an L2 penalty on sparse or wide data."""

from dataclasses import dataclass, replace

import numpy as np

from gdfast import _core
from gdfast._checks import check_integer
from gdfast._methods.base import Method
from gdfast._problem import Options, Problem, RiskProblem

_LOSSES = (
    "squared",
    "logistic",
    "softmax",
    "hinge",
    "squared_hinge",
    "absolute",
    "quantile",
    "huber",
    "poisson",
)
_SPARSE_WIDTH, _DENSE_WIDTH = _core.coordinate.DUAL_WIDTHS
# Beyond this, the coefficients and the gradient of a pass do not fit in a 1 MB cache.
_CACHED_WIDTH = 65_536


@dataclass(frozen=True)
class DualAscent(Method):
    """Stochastic dual coordinate ascent, for a convex loss with `l2` on every feature.

    It converges linearly with no step to choose, and ends on the duality gap. An iteration is an
    epoch. It starts from zero coefficients whatever `x0` is. If the problem is too ill-conditioned
    for it, `Newton` or `InteriorPoint` finishes the run.

    Parameters
    ----------
    seed : int
        Fixes the order in which the rows are visited.
    """

    seed: int = 0

    def __post_init__(self) -> None:
        check_integer("seed", self.seed, 0)

    def _obstacle(self, problem: Problem) -> str | None:
        if not isinstance(problem, RiskProblem) or problem.rows is None:
            return "needs a risk with its rows in memory"
        risk = problem.risk
        if problem.proximal or risk.n_features == 0 or not risk.l2.all():
            return "needs l2 on every feature, and takes neither l1 nor bounds"
        identity = getattr(risk.loss, "link", "") == "identity"
        if risk.loss.name not in _LOSSES or identity or len(problem.rows.y) > 1:
            return f"needs one target, and one of the losses {', '.join(_LOSSES)}"
        return None

    def _suits(self, problem: Problem) -> bool:
        assert isinstance(problem, RiskProblem)
        rows = problem.rows
        assert rows is not None
        if not problem.traits.smooth:
            return rows.n_features > (_SPARSE_WIDTH if rows.sparse else _DENSE_WIDTH)
        if not rows.sparse or rows.n_features <= _SPARSE_WIDTH or problem.x0 is not None:
            return False
        # Newton's method wins on taller data. A dual step has a cost of its own, which only long
        # rows make up for; the figures are from text and one-hot data at C from 0.1 to 10.
        row_length = rows.X.nnz / rows.n_samples
        tallness = min(20, row_length / (5 if rows.n_outputs > 1 else 16))
        if rows.n_features > _CACHED_WIDTH:
            tallness = 20
        limit = 1 if problem.traits.quadratic else tallness
        return bool(rows.n_samples < limit * rows.n_features)

    def _solve(self, problem: Problem, options: Options) -> _core.Outcome:
        assert isinstance(problem, RiskProblem)
        assert problem.rows is not None
        rows = problem.rows.by_rows()
        if not rows.sparse:
            rows = replace(rows, X=np.ascontiguousarray(rows.X))
        objective = problem.risk._objective(rows=rows)
        settings = options.settings(1_000_000)
        return _core.coordinate.dual_ascent(objective, problem.start(), settings, self.seed % 2**64)
