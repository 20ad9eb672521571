"""What the SGD classes keep between calls, and the columns that a call works on."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.sparse

from gdfast._arrays import EMPTY, Floats
from gdfast._rows import MemoryRows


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


def narrowed(rows: MemoryRows, spare: int = 0) -> tuple[MemoryRows, Any]:
    """Return a small chunk of wide CSR rows without its empty columns, and the places of the rest.

    `spare` empty columns are appended. Any other rows come back as they are, with a whole slice.
    """
    X = rows.X
    # Below some 4,000 columns, sweeping all of them is quicker than picking some.
    if not rows.sparse or rows.n_features < 4096 + X.nnz:
        return rows, slice(None)
    indices, order = X.indices[: X.nnz], np.arange(X.nnz, dtype=X.indices.dtype)
    slot = np.empty(rows.n_features, indices.dtype)
    slot[indices] = order
    places = np.sort(indices[slot[indices] == order])
    slot[places] = order[: len(places)]
    shape = rows.n_samples, len(places) + spare
    return replace(
        rows, X=scipy.sparse.csr_array((X.data[: X.nnz], slot[indices], X.indptr), shape)
    ), places
