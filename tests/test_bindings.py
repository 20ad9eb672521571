"""Whatever reaches the compiled module, it gives the right answer or raises; it never crashes."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from gdfast import _core

SQUARED = _core.Loss("squared", 1.0)


def odd_view(array, rng):
    """Return the same values at a random alignment, order and stride, perhaps of another type."""
    dtype = np.dtype(rng.choice(["f8"] * 6 + ["f4", ">f8", "i8"]))
    gaps = rng.choice([0] * 5 + [1, 3, 8], array.ndim)
    strides, step = np.empty(array.ndim, int), dtype.itemsize
    for axis in rng.permutation(array.ndim):
        strides[axis] = step + gaps[axis]
        step = strides[axis] * array.shape[axis]
    backwards = rng.random(array.ndim) < 0.1
    offset = rng.choice([0] * 5 + [1, 4]) + strides * backwards @ (np.array(array.shape) - 1)
    strides[backwards] *= -1
    view = np.ndarray(array.shape, dtype, np.zeros(step + 4, np.uint8), offset, strides)
    view[...] = array
    return view


def outcomes(trials, attempt):
    """Count the attempts that were refused; the others check their own answers."""
    rng, refused = np.random.default_rng(0), 0
    for _ in range(trials):
        try:
            attempt(rng)
        except (ValueError, TypeError):
            refused += 1
    return refused


def draw(rng):
    n, d = rng.integers(1, 20, 2)
    return (rng.integers(-3, 4, shape).astype(float) for shape in [(n, d), n, d])


def mean_square(X, y, w, n_features):
    rows = _core.MemoryRows(X, y, None, None, 1, 1)
    risk = _core.Risk(rows, SQUARED, n_features, 1, False, np.zeros(n_features), 0.0)
    return risk.evaluate(w, True)[0]


def odd_pass(rng):
    X, y, w = draw(rng)
    given = (odd_view(array, rng) if rng.random() < 0.5 else array for array in (X, y, w))
    value = mean_square(*given, len(w))
    assert value == pytest.approx(np.mean((X @ w - y) ** 2))


def odd_scores(rng):
    X, _, w = draw(rng)
    assert_allclose(_core.scores(odd_view(X, rng), odd_view(w, rng), np.zeros(1))[0], X @ w)


def odd_locations(rng):
    X, _, _ = draw(rng)
    weights = 1 + abs(X)
    means = _core.nonsmooth.locations(odd_view(X, rng), odd_view(weights, rng), SQUARED, False)
    assert_allclose(means, np.average(X, axis=1, weights=weights), atol=1e-12)


def malformed_sparse(rng):
    X, y, w = draw(rng)
    by_rows = bool(rng.integers(2))
    matrix = (sp.csr_array if by_rows else sp.csc_array)(X)
    parts = [matrix.data, matrix.indices, matrix.indptr, *X.shape, by_rows]
    k = rng.integers(5)
    if k >= 3:
        parts[k] += int(rng.choice([-100, -1, 2**40]))
    else:
        part = parts[k]
        changes = [part[:-1], part[::-1], np.repeat(part, 2)[::2], part[None], part.astype("i2")]
        parts[k] = [*changes, part.copy(), part.tolist()][rng.integers(7)]
    assert mean_square(tuple(parts), y, w, len(w)) == pytest.approx(np.mean((X @ w - y) ** 2))


@pytest.mark.parametrize("attempt", [odd_pass, odd_scores, odd_locations, malformed_sparse])
def test_odd_arrays_are_read_rightly_or_refused(attempt):
    assert 50 < outcomes(1000, attempt) < 950
