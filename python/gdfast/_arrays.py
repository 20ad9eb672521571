"""Turns arrays as users have them into arrays that the core can read, copying only if it must."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gdfast import _core

Floats: TypeAlias = NDArray[np.float64]
# A contiguous float array, or a canonical CSR or CSC matrix.
Matrix: TypeAlias = Any

EMPTY: Floats = np.empty(0)


def is_sparse(X: Any) -> bool:
    # Nobody has a sparse matrix without having imported SciPy's module.
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def feature_names_of(X: Any) -> tuple[str, ...] | None:
    """Return the column names of a frame, if they are all strings."""
    names = tuple(getattr(X, "columns", ()))
    return tuple(map(str, names)) if names and all(isinstance(n, str) for n in names) else None


def _place(index: tuple[Any, ...]) -> str:
    return ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False))


def first_place(mask: NDArray[np.bool_]) -> tuple[Any, ...]:
    return np.unravel_index(np.argmax(mask), mask.shape)


def refuse_where(name: str, values: NDArray[Any], bad: NDArray[np.bool_], rule: str) -> None:
    """Raise a ValueError that gives the first `bad` value and its place, if there is one."""
    if bad.any():
        index = first_place(bad)
        value = values[index]
        shown = "NaN" if value != value else "infinity" if value in (np.inf, -np.inf) else value
        raise ValueError(f"{name} contains {shown} at {_place(index) or 'row 0'}; {rule}")


def as_array(name: str, values: Any) -> NDArray[Any]:
    """Return a plain array of any type, with no masked entry."""
    if np.ma.is_masked(values):
        where = _place(first_place(np.ma.getmaskarray(values)))
        raise ValueError(f"{name} has a masked value at {where}; no value may be missing")
    try:
        return np.asarray(values.toarray() if is_sparse(values) else values)
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None


def _numbers_from_objects(name: str, array: NDArray[Any]) -> Floats:
    kinds = set(map(type, array.flat))
    for kind in kinds:
        if issubclass(kind, str | bytes | complex) or not hasattr(kind, "__float__"):
            index = first_place(np.vectorize(type, otypes=[object])(array) == np.array([kind]))
            value = array[index] if array.ndim else array.item()
            if kind.__name__ in ("NoneType", "NAType", "NaTType"):
                raise ValueError(f"{name} has a missing value ({value}) at {_place(index)}")
            what = "text" if issubclass(kind, str | bytes) else f"a {kind.__name__}"
            raise ValueError(
                f"{name} has {what} ({value!r}) at {_place(index)}; it must hold real numbers"
            )
    return array.astype(np.float64)


def _frame_values(frame: Any) -> Any:
    """Convert a pandas frame of mixed numeric types without going through Python objects."""
    dtypes = set(frame.dtypes)
    kinds = {getattr(dtype, "kind", "O") for dtype in dtypes}
    uniform = all(dtype == np.float32 for dtype in dtypes)
    if kinds <= set("biuf") and not uniform:
        return frame.to_numpy(dtype=np.float64, na_value=np.nan)
    return frame


def as_numbers(name: str, values: Any) -> NDArray[Any]:
    """Return an array of a real numeric type."""
    if hasattr(values, "iloc") and values.ndim == 2:
        values = _frame_values(values)
    array = as_array(name, values)
    kind = array.dtype.kind
    if kind == "O":
        return _numbers_from_objects(name, array)
    if kind not in "biuf":
        what = {"c": "complex numbers", "M": "dates", "m": "durations"}.get(kind, "text")
        raise ValueError(f"{name} holds {what} (dtype {array.dtype}); it must hold real numbers")
    return array


def as_finite(name: str, values: Any) -> Floats:
    """Return aligned, C-ordered float64 values, all finite."""
    array: Floats = values
    if not (type(values) is np.ndarray and values.dtype == np.float64 and values.flags.carray):
        array = np.require(as_numbers(name, values), np.float64, ["C", "A"])
    finite = np.isfinite(array)
    if not finite.all():
        refuse_where(name, array, ~finite, "every value must be finite, and none missing")
    return array


def per_row(name: str, array: NDArray[Any], n_samples: int, columns: int = 1) -> NDArray[Any]:
    """Check that there are `columns` values for each row; return them as (columns, n_samples)."""
    if array.shape != (n_samples, columns) and (columns > 1 or array.shape != (n_samples,)):
        wanted = (n_samples,) if columns == 1 else (n_samples, columns)
        raise ValueError(
            f"{name} has shape {array.shape}, but must have {wanted} to match the rows"
        )
    return np.ascontiguousarray(array.reshape(n_samples, columns).T)


def as_weights(sample_weight: Any, n_samples: int) -> Floats | None:
    """Return non-negative weights, which may all be zero."""
    if sample_weight is None:
        return None
    weights: Floats = as_finite("sample_weight", sample_weight)
    if weights.ndim == 0:
        weights = np.full(n_samples, weights)
    weights = per_row("sample_weight", weights, n_samples).ravel()
    refuse_where("sample_weight", weights, weights < 0, "weights must not be negative")
    return weights


def as_offsets(offset: Any, n_samples: int, n_outputs: int) -> Floats | None:
    if offset is None:
        return None
    offsets = as_finite("offset", offset)
    if offsets.ndim == 0:
        return np.full((n_outputs, n_samples), offsets)
    return per_row("offset", offsets, n_samples, n_outputs)


def _float_type(dtype: np.dtype[Any]) -> type[np.floating[Any]]:
    # Single precision holds small integers exactly, and the kernels compute in double anyway.
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def core_view(X: Matrix) -> Any:
    """Return what `_core.MemoryRows` takes for X."""
    if isinstance(X, np.ndarray):
        return X
    return X.data, X.indices, X.indptr, *X.shape, X.format == "csr"


def _as_sparse(X: Any) -> Matrix:
    import scipy.sparse

    if X.format == "coo":
        # The constructor checks the indices, which the conversion would follow blindly.
        X = scipy.sparse.coo_array((X.data, X.coords), shape=X.shape)
    if X.ndim == 1:
        X = X.reshape(-1, 1)
    if X.format not in ("csr", "csc"):
        X = X.tocsr()
    # A new object over the same arrays, so that later edits of the user's cannot swap them.
    view = (scipy.sparse.csr_array if X.format == "csr" else scipy.sparse.csc_array)(X.shape)
    values = as_numbers("X", X.data)
    index_type = np.result_type(X.indices, X.indptr, np.int32)
    view.data = np.require(values, _float_type(values.dtype), ["C", "A"])
    view.indices = np.require(X.indices, index_type, ["C", "A"])
    view.indptr = np.require(X.indptr, index_type, ["C", "A"])
    if _core.is_canonical(core_view(view)):
        return view
    view = view.astype(np.float64, copy=False).copy()
    view.has_canonical_format = view.has_sorted_indices = False
    view.sum_duplicates()
    return view


def as_matrix(X: Any) -> Matrix:
    """Return X as the core reads it. Its values are checked later, within the first pass."""
    if is_sparse(X):
        return _as_sparse(X)
    array = as_numbers("X", X)
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2:
        raise ValueError(f"X must have one or two dimensions; got shape {array.shape}")
    order: Any = "F" if abs(array.strides[0]) < abs(array.strides[1]) else "C"
    return np.require(array, _float_type(array.dtype), ["A"] if array.flags.forc else [order, "A"])
