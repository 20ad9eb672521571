"""SciPy's forms of box bounds."""

from typing import Any

import numpy as np

from gdfast._arrays import Floats, as_numbers


def as_box(bounds: Any, sizes: tuple[int, ...]) -> tuple[Floats, Floats]:
    """Return lower and upper bounds: one of each, or as many as one of `sizes`.

    `bounds` is a `scipy.optimize.Bounds`, one (low, high) pair or a sequence of them, in which
    None means no bound.
    """
    if hasattr(bounds, "lb"):
        pairs = np.column_stack(np.broadcast_arrays(np.ravel(bounds.lb), np.ravel(bounds.ub)))
    else:
        pairs = np.array(bounds, dtype=getattr(bounds, "dtype", object), ndmin=2)
    if pairs.shape[1:] != (2,) or len(pairs) not in (1, *sizes):
        raise ValueError(
            f"bounds must be one (low, high) pair, or {' or '.join(map(str, sorted(set(sizes))))} "
            f"of them; got shape {pairs.shape}"
        )
    if pairs.dtype == object:
        pairs = np.where(np.equal(pairs, np.array(None)), [-np.inf, np.inf], pairs)
    lower, upper = as_numbers("bounds", pairs).astype(np.float64).T
    bad = ~(lower <= upper) | (lower == np.inf) | (upper == -np.inf)
    if bad.any():
        i = int(np.argmax(bad))
        raise ValueError(f"bounds[{i}] is ({lower[i]}, {upper[i]}); it must have low <= high")
    return lower, upper
