"""Checks an estimator's data, in scikit-learn's words, and turns it into rows.

Nothing here reads the values of X: the first pass of a fit or a prediction finds any NaN.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from gdfast import _remote
from gdfast._arrays import Floats, as_array, as_numbers, as_weights, is_sparse
from gdfast._losses import Logistic, Loss, Softmax
from gdfast._row_jobs import collect, transform
from gdfast._rows import MemoryRows, Rows
from gdfast._targets import as_labels, classes_of
from gdfast.linear_model._parameters import InvalidInputError


def _numeric(X: Any) -> NDArray[Any]:
    try:
        return as_numbers("X", X)
    except ValueError as error:
        try:
            check_array(np.asarray(X), ensure_all_finite=False, ensure_2d=False)
        except (TypeError, ValueError) as theirs:
            raise InvalidInputError(f"{error} ({str(theirs).splitlines()[0]})") from None
        raise


def check_features(estimator: Any, X: Any, reset: bool) -> Any:
    """Return X as an array, sparse matrix or Dask collection. Record or compare its columns."""
    given = X
    if _remote.is_dask(X):
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions; got {X.ndim}. Reshape your data")
        given = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
    else:
        if not is_sparse(X):
            X = _numeric(X)
        if X.ndim != 2 or 0 in X.shape:
            check_array(X, accept_sparse=True, ensure_all_finite=False, estimator=estimator)
        if not hasattr(given, "columns"):
            given = X
    # Without names there is only a count to check, and validate_data outlasts a small fit.
    nameless = given is X and not hasattr(estimator, "feature_names_in_")
    if nameless and reset:
        estimator.n_features_in_ = X.shape[1]
    elif not nameless or X.shape[1] != getattr(estimator, "n_features_in_", None):
        validate_data(estimator, given, np.empty(0), reset=reset, skip_check_array=True)
    return X


def float_type(X: Any) -> type[np.floating[Any]]:
    """Return the type in which scikit-learn would compute on a checked X."""
    dtypes = [X.dtype] if hasattr(X, "dtype") else X.dtypes
    return np.float32 if all(dtype == np.float32 for dtype in dtypes) else np.float64


def check_targets(estimator: Any, X: Any, y: Any, several: bool = False) -> Any:
    """Return y as an array or Dask collection, with one dimension unless `several` are allowed."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    if _remote.is_dask(y):
        if not _remote.is_dask(X):
            raise ValueError("y is a Dask collection, but X is not; compute y, or make X one too")
        return y
    y = as_array("y", y)
    if y.ndim != 1 and not (several and y.ndim == 2):
        y = column_or_1d(y, warn=True)
    if not _remote.is_dask(X) and len(y) != X.shape[0]:
        check_consistent_length(X, y)
    return y


def regression_rows(X: Any, y: Any, loss: Loss, sample_weight: Any, offset: Any = None) -> Rows:
    """Return the rows of a checked X and y."""
    if _remote.is_dask(X):
        return _remote.dask_rows(X, y, loss, sample_weight, offset)
    rows = MemoryRows.from_arrays(X, y, loss, sample_weight, offset)
    rows.check_whole(loss)
    return rows


def _classes_with_weight(y: NDArray[Any], sample_weight: Any) -> NDArray[Any]:
    labels = as_labels(y, len(y))
    classes = classes_of(labels)
    if len(classes) > max(2, len(y) // 2) or (y.dtype.kind == "f" and (classes % 1).any()):
        check_classification_targets(labels)
    weight = as_weights(sample_weight, len(y))
    if weight is not None and weight.any() and not weight.all():
        return classes_of(labels[weight > 0])
    return classes


def classification_rows(
    X: Any, y: Any, sample_weight: Any, classes: NDArray[Any] | None = None
) -> Rows:
    """Return the rows of a checked X and y, for the logistic loss or, past two classes, softmax.

    With sorted `classes`, the labels may be any of those.
    """
    rows: Rows
    if _remote.is_dask(X):
        rows = _remote.dask_rows(X, y, Softmax(), sample_weight, None)
        if classes_in(rows).dtype.kind == "f":
            check_classification_targets(classes_in(rows))
        return one_class_against_rest(rows, 1) if rows.n_outputs == 2 else rows
    if classes is None:
        classes = _classes_with_weight(y, sample_weight)
    elif unknown := set(classes_of(as_labels(y, len(y))).tolist()) - set(classes.tolist()):
        raise ValueError(f"y has labels {sorted(unknown)} that are not in classes {classes}")
    loss = Softmax() if len(classes) > 2 else Logistic()
    rows = MemoryRows.from_arrays(X, y, loss, sample_weight, None, classes)
    rows.check_whole(loss)
    return rows


def classes_in(rows: Rows) -> NDArray[Any]:
    assert rows.classes is not None
    return rows.classes


def class_numbers(part: MemoryRows) -> NDArray[np.intp]:
    """Return each row's place in `classes`."""
    return np.asarray(part.y[0] > 0 if part.n_outputs == 1 else part.y[0], np.intp)


def _class_totals(part: MemoryRows, weighted: bool) -> NDArray[Any]:
    weight = part.weight
    if weight is not None and not weighted:
        weight = np.sign(weight)
    return np.bincount(class_numbers(part), weight, minlength=max(part.n_outputs, 2))


def class_weights(rows: Rows, class_weight: Any, weighted: bool = True) -> Floats | None:
    """Return a weight for each class. "balanced" counts sample weights if `weighted`, else rows."""
    if not class_weight:
        return None
    classes = classes_in(rows)
    if class_weight == "balanced":
        totals = np.sum(collect(rows, partial(_class_totals, weighted=weighted)), axis=0)
        return np.asarray(totals.sum() / (len(classes) * totals))
    weights = np.asarray(compute_class_weight(class_weight, classes=classes, y=classes))
    if not weights.any():
        raise ValueError("class_weight is all zero; at least one weight must be positive")
    return weights


def _reweighted(part: MemoryRows, weights: Floats) -> MemoryRows:
    weight = weights[class_numbers(part)]
    return replace(part, weight=weight if part.weight is None else weight * part.weight)


def weigh_classes(rows: Rows, weights: Floats | None) -> Rows:
    """Return the rows with each one's weight multiplied by that of its class."""
    if weights is None:
        return rows
    return transform(rows, partial(_reweighted, weights=weights), rows.n_outputs)


def _against_rest(part: MemoryRows, number: int) -> MemoryRows:
    return replace(part, y=np.where(part.y == number, 1.0, -1.0), n_outputs=1)


def one_class_against_rest(rows: Rows, number: int) -> Rows:
    return transform(rows, partial(_against_rest, number=number), 1)


def binary_problems(rows: Rows, weights: Floats | None) -> Iterator[Rows]:
    """Yield rows with targets of -1 and 1: once for two classes, else once for each class.

    As in scikit-learn, a class's weight then counts only where it stands against the rest.
    """
    if rows.n_outputs == 1:
        yield weigh_classes(rows, weights)
        return
    for number in range(rows.n_outputs):
        pair = None if weights is None else np.array([1.0, weights[number]])
        yield weigh_classes(one_class_against_rest(rows, number), pair)


def _one_target(part: MemoryRows, number: int) -> MemoryRows:
    return replace(part, y=part.y[number : number + 1], n_outputs=1)


def single_targets(rows: Rows) -> list[Rows]:
    """Return the rows once for each of their targets."""
    if rows.n_outputs == 1:
        return [rows]
    return [transform(rows, partial(_one_target, number=k), 1) for k in range(rows.n_outputs)]


def _indicators(part: MemoryRows) -> MemoryRows:
    return replace(part, y=np.where(part.y == np.arange(part.n_outputs)[:, None], 1.0, -1.0))


def indicator_targets(rows: Rows) -> Rows:
    """Return labelled rows with a target of -1 or 1 for each class; for two classes, just one."""
    return rows if rows.n_outputs == 1 else transform(rows, _indicators, rows.n_outputs)
