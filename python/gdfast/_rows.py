"""The rows that a risk averages over."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gdfast import _core
from gdfast._arrays import (
    Floats,
    Matrix,
    as_matrix,
    as_offsets,
    as_weights,
    core_view,
    feature_names_of,
)
from gdfast._losses import Loss, Softmax
from gdfast._targets import (
    as_labels,
    as_numeric_targets,
    check_class_count,
    classes_of,
    encode_labels,
)


class Rows(ABC):
    """Rows in memory or elsewhere."""

    n_features: int
    n_outputs: int
    classes: NDArray[Any] | None
    feature_names: tuple[str, ...] | None
    has_offset: bool

    @abstractmethod
    def source(self) -> _core.RowSource:
        """Return a handle for one thread to make passes with."""

    def is_intact(self) -> bool:
        """Return whether an earlier `source` is still safe to use."""
        return True

    @abstractmethod
    def some_targets(self) -> "MemoryRows":
        """Return the rows or, if they are elsewhere, a sample of their targets and offsets."""


@dataclass(eq=False, repr=False)
class MemoryRows(Rows):
    X: Matrix
    y: Floats  # (n_targets, n_samples)
    weight: Floats | None
    offset: Floats | None  # (n_outputs, n_samples)
    n_outputs: int
    classes: NDArray[Any] | None = None
    feature_names: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        self.n_samples: int = self.X.shape[0]
        self.n_features = self.X.shape[1]
        self.has_offset = self.offset is not None
        self.sparse = not isinstance(self.X, np.ndarray)

    @classmethod
    def from_arrays(
        cls,
        X: Any,
        y: Any,
        loss: Loss,
        sample_weight: Any = None,
        offset: Any = None,
        classes: NDArray[Any] | None = None,
    ) -> Self:
        """Check and convert the user's arrays. With `classes`, the labels may be any of those."""
        matrix = as_matrix(X)
        n_samples = matrix.shape[0]
        weight = as_weights(sample_weight, n_samples)
        if loss._classifies:
            labels = as_labels(y, n_samples)
            if classes is None:
                classes = classes_of(labels)
                if weight is not None and not weight.all():
                    classes = classes_of(labels[weight > 0]) if weight.any() else classes
            targets = encode_labels(labels, classes, loss) if n_samples else np.empty((1, 0))
            n_outputs = len(classes) if isinstance(loss, Softmax) else 1
        else:
            targets = as_numeric_targets(y, n_samples, loss)
            n_outputs = len(targets)
        offsets = as_offsets(offset, n_samples, n_outputs)
        return cls(matrix, targets, weight, offsets, n_outputs, classes, feature_names_of(X))

    def check_whole(self, loss: Loss) -> None:
        """Treat these as all the rows: refuse what is allowed only in a part of the data."""
        if self.n_samples == 0:
            raise ValueError("the data is empty: X and y must have at least one row")
        largest = 1.0 if self.weight is None else self.weight.max()
        if largest == 0:
            raise ValueError("sample_weight is all zero; at least one weight must be positive")
        if self.weight is not None and not 1e-30 < largest < 1e30:
            self.weight = self.weight / largest  # or weighted sums could leave the range
        if self.classes is not None:
            check_class_count(self.classes, loss)

    def by_rows(self) -> Self:
        """Return the same rows, with a CSC matrix copied to CSR."""
        if not self.sparse or self.X.format == "csr":
            return self
        self.source()  # checks the indices, which SciPy would follow blindly
        return replace(self, X=self.X.tocsr())

    def is_intact(self) -> bool:
        return not self.sparse or _core.is_canonical(core_view(self.X))

    @property
    def mostly_empty(self) -> bool:
        # Below some 4,000 columns, sweeping all of them is quicker than picking some.
        return self.sparse and self.n_features >= 4096 + self.X.nnz

    def narrowed(self, spare: int = 0) -> tuple[Self, Any]:
        """Return sparse rows without their empty columns, if most are, and the places of the rest.

        `spare` empty columns are appended. Any other rows come back as they are, with a slice.
        """
        if not self.mostly_empty:
            return self, slice(None)
        self.source().check_finite()  # while an error can name the user's column
        X = self.by_rows().X
        indices, order = X.indices[: X.nnz], np.arange(X.nnz, dtype=X.indices.dtype)
        slot = np.empty(self.n_features, indices.dtype)
        slot[indices] = order
        places = np.sort(indices[slot[indices] == order])
        slot[places] = order[: len(places)]
        narrow = type(X)((self.n_samples, len(places) + spare))
        narrow.data, narrow.indices, narrow.indptr = X.data[: X.nnz], slot[indices], X.indptr
        return replace(self, X=narrow), places

    def some_targets(self) -> Self:
        return self

    def source(self) -> _core.MemoryRows:
        return _core.MemoryRows(
            core_view(self.X), self.y, self.weight, self.offset, self.n_outputs, len(self.y)
        )
