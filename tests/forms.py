"""Arrays as users have them: forms of a clean array of small integers, and faults in one."""

import numpy as np
import pandas as pd
import polars as pl
import scipy.sparse as sp


def unaligned(array):
    moved = np.zeros(array.nbytes + 1, np.uint8)[1:].view(float).reshape(array.shape)
    moved[:] = array
    return moved


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def untidy_csr(array):
    """Each value as two halves, with the columns backwards and zeros stored."""
    n, d = array.shape
    halves = np.tile(array[:, ::-1] / 2, 2).ravel()
    return sp.csr_array((halves, np.tile(np.arange(d)[::-1], 2 * n), np.arange(n + 1) * 2 * d))


def wide_indices(array):
    matrix = sp.csr_array(array)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


MATRIX_FORMS = {
    "list": np.ndarray.tolist,
    **{
        name: lambda a, t=name: a.astype(t)
        for name in ("i1", "i8", "u2", "f2", "f4", ">f8", "g", "O")
    },
    "matrix": lambda a: a.view(np.matrix),
    "read-only": read_only,
    "sliced": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "fortran": np.asfortranarray,
    "unmasked": np.ma.masked_invalid,
    "pandas": pd.DataFrame,
    "pandas-mixed": lambda a: pd.DataFrame(a).astype(
        {0: "Int64", 1: "float32[pyarrow]", 2: "uint8"}
    ),
    "polars": lambda a: pl.DataFrame(a).cast({"column_0": pl.Int8}),
    **{
        name: lambda a, f=name: sp.coo_matrix(a).asformat(f)
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr")
    },
    "sparse-int": lambda a: sp.csc_array(a.astype(int)),
    "sparse-int64": wide_indices,
    "untidy": untidy_csr,
}


VECTOR_FORMS = {
    **{name: MATRIX_FORMS[name] for name in ("list", "i1", "f2", ">f8", "O", "unaligned")},
    "read-only": read_only,
    "reversed": lambda a: a[::-1].copy()[::-1],
    "pandas": lambda a: pd.Series(a, index=np.arange(len(a))[::-1]),
    "nullable": lambda a: pd.Series(a, dtype="Int64"),
    "arrow": lambda a: pd.Series(a, dtype="float64[pyarrow]"),
    "polars": pl.Series,
}


def spoil(array, place, value):
    array = array.astype(object if value is None or isinstance(value, str) else float)
    array[place] = value
    return array


def bad_index(array, index, layout=sp.csr_array):
    matrix = layout(array)
    matrix.indices[7] = index
    return matrix


# Each spoils row 4, column 1 if it spoils one place, and comes with what the error must say.
MATRIX_FAULTS = {
    "nan": (lambda a: spoil(a, (4, 1), np.nan), "NaN at row 4, column 1"),
    "nan-csr": (lambda a: sp.csr_array(spoil(a, (4, 1), np.nan)), "NaN at row 4, column 1"),
    "inf-csc": (lambda a: sp.csc_array(spoil(a, (4, 1), np.inf)), "infinity at row 4, column 1"),
    "none": (lambda a: spoil(a, (4, 1), None), "missing value.*row 4, column 1"),
    "masked": (lambda a: np.ma.masked_invalid(spoil(a, (4, 1), np.nan)), "masked.*row 4, column 1"),
    "pandas-na": (
        lambda a: pd.DataFrame(spoil(a, (4, 1), np.nan)).astype("Int64"),
        "row 4, column 1.*missing",
    ),
    "polars-null": (
        lambda a: pl.DataFrame(spoil(a, (4, 1), np.nan)).fill_nan(None).cast(pl.Int32),
        "row 4, column 1.*missing",
    ),
    "text-column": (lambda a: pd.DataFrame(a).astype({1: str}), "text.*column 1"),
    "text": (lambda a: a.astype(str), "text"),
    "complex": (lambda a: a + 1j, "complex"),
    "complex-csr": (lambda a: sp.csr_array(a + 1j), "complex"),
    "index-too-large": (lambda a: bad_index(a, 10**9), "index 1000000000, out of range"),
    "index-negative": (lambda a: bad_index(a, -(10**9), sp.csc_array), "out of range"),
}
