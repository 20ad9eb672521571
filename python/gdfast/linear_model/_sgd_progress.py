"""What the SGD classes keep between calls."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gdfast._arrays import EMPTY, Floats


@dataclass
class Progress:
    """Plain arrays and numbers, with a row for each binary problem. Unused arrays are empty."""

    coef: Floats
    intercept: Floats
    # The cumulative L1 penalty: what it has taken from each coefficient, and the most it may take.
    taken: Floats
    threshold: Floats
    # The sum of the averaged iterates, with the intercept last, and their number.
    total: Floats
    averaged: Floats
    # For learning_rate="auto": recent means of the loss and of its squared slope; each
    # column's mean and variance, and the stream's weight when they were last brought up to date.
    recent: Floats
    columns: Floats
    weight: float = 0.0
    n_rows: int = 0
    # The largest loss that predicting zero has had on any chunk.
    null_loss: float = 0.0

    @classmethod
    def starting_at(cls, coef: Floats, intercept: Floats) -> Self:
        n = len(coef)
        return cls(coef, intercept, EMPTY, np.zeros(n), EMPTY, np.zeros(n), np.zeros((n, 2)), EMPTY)

    def point(self, k: int, places: Any, with_intercept: bool) -> Floats:
        """Return a parameter vector for problem k, over the columns at `places`."""
        return np.concatenate([self.coef[k, places], self.intercept[k : k + with_intercept]])

    def model(self) -> tuple[Floats, Floats]:
        """Return the coefficients and intercepts to report: their means, once there are any."""
        if not (self.total.size and self.averaged.all()):
            return self.coef, self.intercept
        mean = self.total / self.averaged[:, np.newaxis]
        return np.ascontiguousarray(mean[:, :-1]), mean[:, -1].copy()
