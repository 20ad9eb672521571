"""Turns targets and labels into the numbers that a loss reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfast._arrays import Floats, as_array, as_finite, per_row, refuse_where
from gdfast._losses import Loss, Softmax, Squared


def as_labels(y: Any, n_samples: int) -> NDArray[Any]:
    labels = per_row("y", as_array("y", y), n_samples)[0]
    if labels.dtype.kind == "c":
        raise ValueError("y holds complex numbers; labels must be real numbers or text")
    if labels.dtype.kind == "f":
        refuse_where("y", labels, ~np.isfinite(labels), "no label may be missing")
    return np.asarray(labels)


def classes_of(labels: NDArray[Any]) -> NDArray[Any]:
    """Return the distinct labels in sorted order."""
    if labels.dtype.kind in "biuf" and labels.size > 0:
        # Two classes, the usual case, need no sort.
        low, high = labels.min(), labels.max()
        if np.count_nonzero(labels == low) + np.count_nonzero(labels == high) == labels.size:
            return np.array([low, high])
    if labels.dtype.kind != "O":
        return np.unique(labels)
    distinct = set(labels.tolist())
    for label in distinct:
        if label is None or ((label == label) is not True and (label == label) is not np.True_):
            row = next(i for i, other in enumerate(labels) if other is label)
            raise ValueError(f"y has a missing value ({label}) at row {row}")
    try:
        return np.array(sorted(distinct), dtype=object)
    except TypeError:
        kinds = sorted({type(label).__name__ for label in distinct})
        raise ValueError(f"y mixes labels of types {kinds}, which have no order") from None


def check_class_count(classes: NDArray[Any], loss: Loss) -> None:
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class ({classes.tolist()}) with positive weight; "
            f"the {loss.name} loss needs two classes"
        )
    if len(classes) > 2 and not isinstance(loss, Softmax):
        raise ValueError(
            f"y has {len(classes)} classes, but the {loss.name} loss needs exactly two; "
            "use loss='softmax' for more"
        )


def encode_labels(labels: NDArray[Any], classes: NDArray[Any], loss: Loss) -> Floats:
    """Return class numbers for softmax, else -1 or 1, as (1, n_samples)."""
    if isinstance(loss, Softmax):
        codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
    else:
        codes = (labels == classes[-1]).view(np.int8) * np.int8(2) - np.int8(1)
    return codes.astype(np.float64)[np.newaxis]


def as_numeric_targets(y: Any, n_samples: int, loss: Loss) -> Floats:
    """Return the targets as (n_targets, n_samples)."""
    targets = as_finite("y", y)
    columns = targets.shape[1] if targets.ndim == 2 and isinstance(loss, Squared) else 1
    arranged = per_row("y", targets, n_samples, max(columns, 1))
    loss._check_targets(targets)
    return arranged
