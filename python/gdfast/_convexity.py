"""Looks for chords that pass below or above the graph of a function."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gdfast._arrays import Floats
from gdfast._bounds import as_box
from gdfast._checks import check_integer
from gdfast._function import FunctionProblem
from gdfast._risk import Risk


class Chord(NamedTuple):
    """The ends of a chord, and how far its middle lies above the graph."""

    a: Any
    b: Any
    height: float


@dataclass(frozen=True, eq=False, repr=False)
class Convexity:
    """The outcome of `check_convexity`. It is true if the function is convex as far as sampled.

    Attributes
    ----------
    below, above : Chord or None
        The chord that passes furthest below the graph, which disproves convexity, and the one
        furthest above it, which disproves concavity.
    """

    below: Chord | None
    above: Chord | None

    @property
    def convex(self) -> bool:
        return self.below is None

    @property
    def concave(self) -> bool:
        return self.above is None

    def __bool__(self) -> bool:
        return self.convex

    def __repr__(self) -> str:
        if self.below is None:
            return f"{'linear' if self.concave else 'convex'}, as far as sampled"
        if self.above is None:
            return "concave, as far as sampled"
        return (
            f"neither convex nor concave: the chord from {self.below.a} to {self.below.b} passes "
            f"below the graph, and the one from {self.above.a} to {self.above.b} above it"
        )


def _chords(lower: Floats, upper: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """Return ends in the box: lengths over three decades, and half of them along few variables."""
    rng = np.random.default_rng(seed)
    size = len(lower)
    a, far = rng.uniform(lower, upper, (2, count, size))
    move = (far - a) * np.minimum(1, 10 ** rng.uniform(-3, 1, (count, 1)))
    # Among many variables, a random direction averages the curvatures.
    rows = np.arange(count // 2)
    kept = np.zeros((len(rows), size))
    kept[rows, rows // 2 % size] = 1
    kept[rows[::2], rng.integers(size, size=len(rows[::2]))] = 1
    move[rows] *= kept
    return a, np.clip(a + move, lower, upper)


def check_convexity(
    fun: Any, bounds: Any, *, args: Any = (), n_chords: int = 2000, seed: int = 0
) -> Convexity:
    """Test convexity and concavity on random chords within a box.

    A chord below the graph proves that the function is not convex. Finding none is only evidence.

    Parameters
    ----------
    fun : callable or risk
    bounds : (low, high), sequence of them, or scipy.optimize.Bounds
        Finite. With one bare pair, a function gets a scalar.
    args : tuple
    n_chords : int
        Each takes three evaluations.
    seed : int

    Returns
    -------
    Convexity
    """
    check_integer("n_chords", n_chords, 1)
    check_integer("seed", seed, 0)
    given = np.broadcast(bounds.lb, bounds.ub).shape if hasattr(bounds, "lb") else None
    shape = np.shape(bounds)[:-1] if given is None else given
    if isinstance(fun, Risk):
        shape = (fun.n_parameters,) if fun.n_features or fun.n_parameters > 1 else ()
    size = int(np.prod(shape))
    lower, upper = (np.resize(side, size) for side in as_box(bounds, (size,)))
    if not np.isfinite(upper - lower).all() or not (lower < upper).any():
        raise ValueError(f"bounds must be finite, and not a single point; got {bounds!r}")

    problem = FunctionProblem(fun, lower.reshape(shape), args)
    objective = fun._objective() if isinstance(fun, Risk) else problem.objective()
    a, b = _chords(lower, upper, n_chords, seed)
    points = np.concatenate([a, b, a + (b - a) / 2])
    values = np.array([objective.evaluate(x, False)[0] for x in points])
    if not np.isfinite(values).all():
        x = problem.shaped(points[np.argmin(np.isfinite(values))])
        raise ValueError(f"fun is not finite at {x}; the bounds must lie within its domain")

    at_a, at_b, at_middle = values = values.reshape(3, n_chords)
    heights = at_a / 2 + at_b / 2 - at_middle
    # The values are rounded, and so is the middle, by more in a box far from the origin.
    free = lower < upper
    remoteness = np.max(np.maximum(-lower, upper)[free] / (upper - lower)[free])
    spread = np.median(np.abs(values - np.median(values)))
    rounding = 256 * np.finfo(float).eps * (np.abs(values).max(axis=0) + spread * remoteness)
    heights[np.abs(heights) <= rounding] = 0

    def furthest(side: int) -> Chord | None:
        i = np.argmax(side * heights)
        if side * heights[i] <= 0:
            return None
        return Chord(problem.shaped(a[i].copy()), problem.shaped(b[i].copy()), float(heights[i]))

    return Convexity(below=furthest(-1), above=furthest(1))
