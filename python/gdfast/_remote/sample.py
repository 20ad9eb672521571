"""A sample from every part, whose fit is a start that saves most of the full rounds."""

import math
from dataclasses import replace

import numpy as np

from gdfast._rows import MemoryRows

# From a fit to this many rows for each parameter, Newton's method needs about three full rounds.
_SAMPLE_ROWS = 400
# The most values of X in a sample that is kept in this process.
_SAMPLE_VALUES = 1 << 22
# With fewer values, a round over all rows costs little more than a round over a sample.
_LEAST_VALUES_TO_SAMPLE = 1 << 24


def sample_share(n_samples: int, stored: int, n_parameters: int, on_cluster: bool) -> float:
    """Return the share of the rows to take, or 0 if a sample would not pay."""
    share = min(_SAMPLE_ROWS * n_parameters / n_samples, 1 / 12)
    if not on_cluster:
        share = min(share, _SAMPLE_VALUES / max(stored, n_samples))
    pays = stored >= _LEAST_VALUES_TO_SAMPLE and share * n_samples >= 20 * n_parameters
    return share if pays else 0.0


def thin(rows: MemoryRows, share: float) -> MemoryRows:
    """Return a copy of one row from each stretch of 1 / share rows."""
    count = math.ceil(share * rows.n_samples)
    places = np.arange(count) + np.random.default_rng(0).random(count)
    kept = (places / count * rows.n_samples).astype(np.intp).clip(max=rows.n_samples - 1)
    y, weight, offset = (
        None if column is None else column.take(kept, axis=-1)
        for column in (rows.y, rows.weight, rows.offset)
    )
    assert y is not None
    return replace(rows, X=rows.by_rows().X[kept], y=y, weight=weight, offset=offset)
