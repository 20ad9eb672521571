"""The best constant for every row or column of an array."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gdfast import _core
from gdfast._arrays import Floats, as_finite, as_numbers, refuse_where
from gdfast._checks import check_choice
from gdfast._losses import Absolute, Loss, Quantile, RobustLoss, Squared, Tweedie, as_loss
from gdfast._runtime import thread_limit


def location(
    y: ArrayLike,
    loss: str | Loss = "huber",
    axis: int | tuple[int, ...] | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    nan_policy: Literal["raise", "omit"] = "raise",
    keepdims: bool = False,
    n_threads: int | None = None,
) -> Any:
    """Return the minimiser of `ConstantRisk(values, loss)` for the values along an axis.

    Parameters
    ----------
    y : array
    loss : str or Loss
        Squared, absolute, quantile, Huber, Welsch, Tukey or a Tweedie loss. A threshold that is
        left out follows the scale of each slice. Welsch and Tukey give the global minimum, and a
        log link the logarithm of the mean.
    axis : int or tuple of ints, optional
        The axes to reduce; all of them by default.
    sample_weight : array, optional
        Non-negative. One for each place along `axis`, or an array that broadcasts to `y`.
    nan_policy : {"raise", "omit"}
        With "omit", NaN and masked values are missing. A slice with no value left gives NaN.
    keepdims : bool
        Keep the reduced axes, with length 1.
    n_threads : int, optional
        The result does not depend on it.

    Returns
    -------
    float or ndarray
    """
    loss = as_loss(loss)
    if not isinstance(loss, Squared | Absolute | Quantile | RobustLoss | Tweedie):
        raise ValueError(f"location does not serve {loss}; use minimize(ConstantRisk(y, loss))")
    values = _as_values(y, nan_policy)
    loss._check_targets(values)
    every = range(values.ndim)
    axes = (
        tuple(every) if axis is None else np.lib.array_utils.normalize_axis_tuple(axis, values.ndim)
    )
    length = math.prod(values.shape[k] for k in axes)
    if length == 0:
        raise ValueError(f"y is empty along the axis to reduce; its shape is {values.shape}")

    def by_slice(array: Floats) -> Floats:
        return np.moveaxis(array, axes, range(-len(axes), 0)).reshape(-1, length)

    weights = None
    if sample_weight is not None:
        weights = by_slice(_as_weights(sample_weight, values.shape, axes))
        if not weights.any(axis=1).all():
            raise ValueError("sample_weight is all zero for a slice; each needs a positive weight")
    with thread_limit(n_threads):
        result = _best_constants(by_slice(values), weights, loss)
    shape = [1 if k in axes else values.shape[k] for k in every if keepdims or k not in axes]
    return result.reshape(shape) if shape else float(result[0])


def _as_values(y: Any, nan_policy: str) -> Floats:
    check_choice("nan_policy", nan_policy, ("raise", "omit"))
    omit = nan_policy == "omit"
    if omit and np.ma.isMaskedArray(y):
        y = np.where(np.ma.getmaskarray(y), np.nan, as_numbers("y", y.data))
    values: Floats = np.require(np.atleast_1d(as_numbers("y", y)), np.float64, ["A"])
    if omit:
        refuse_where("y", values, np.isinf(values), "every value must be finite or missing")
    elif not np.isfinite(values).all():
        rule = 'every value must be finite, unless nan_policy="omit" marks NaN as missing'
        refuse_where("y", values, ~np.isfinite(values), rule)
    return values


def _as_weights(sample_weight: Any, shape: tuple[int, ...], axes: tuple[int, ...]) -> Floats:
    weights = as_finite("sample_weight", sample_weight)
    refuse_where("sample_weight", weights, weights < 0, "weights must not be negative")
    given = weights.shape
    if weights.ndim == len(axes) == 1:
        weights = weights.reshape(-1, *[1] * (len(shape) - 1 - axes[0]))
    try:
        return np.broadcast_to(weights, shape)
    except ValueError:
        raise ValueError(
            f"sample_weight has shape {given}, which fits neither y's shape {shape} nor its axis"
        ) from None


def _best_constants(slices: Floats, weights: Floats | None, loss: Loss) -> Floats:
    if isinstance(loss, Tweedie):
        means = _best_constants(slices, weights, Squared())
        if loss.link == "identity" and loss.power == 0:
            return means
        rule = f"the {loss.name} loss has a minimum only for a positive mean"
        refuse_where("the mean of y", means, means <= 0, rule)
        return np.log(means) if loss.link == "log" else means
    if isinstance(loss, RobustLoss) and loss._threshold is None:
        return _core.nonsmooth.locations(slices, weights, loss._for_scale(1.0)._kernel(), True)
    return _core.nonsmooth.locations(slices, weights, loss._kernel(), False)
