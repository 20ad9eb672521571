"""Parts that this process reads in turn: the user's chunks, or slices of a mapped file."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from gdfast._losses import Loss
from gdfast._remote.parts import Part, PartitionedRows, needs_row_access

T = TypeVar("T")
Chunks = Iterable[tuple[Any, ...]] | Callable[[], Iterable[tuple[Any, ...]]]

# A mapped file is read in slices if using it whole would allocate more than this.
_MAX_ALLOCATED = 64 << 20
# Converted slices of this size still fit the last-level cache.
_SLICE_BYTES = 8 << 20


class ChunkRows(PartitionedRows):
    noun = "chunk"

    def __init__(self, read: Callable[[], Iterable[Any]], loss: Loss, verifies: bool) -> None:
        self._read = read
        super().__init__(loss, verifies)

    def _fold(self, job: Callable[[Part, int, Any], T], combine: Callable[[T, T], T]) -> T | None:
        results = self._results(job)
        return next((reduce(combine, results, first) for first in results), None)

    def _results(self, job: Callable[[Part, int, Any], T]) -> Iterator[T]:
        known, count = self._fingerprints, 0
        for index, part in enumerate(self._read()):
            count += 1
            if known is not None and count > len(known):
                break
            yield job(part, index, known and known[index])
        if known is not None and count != len(known):
            raise ValueError(
                f"the chunks changed between two passes: there were {len(known)}, and now "
                f"{'more' if count > len(known) else count}. The source must start again from its "
                "first chunk each time it is iterated"
            )


def chunk_rows(chunks: Chunks, loss: Loss) -> ChunkRows:
    if isinstance(chunks, Iterator):
        raise TypeError(
            f"chunks is a one-shot iterator ({type(chunks).__name__}), but a fit reads it several "
            "times; pass a list, an object with __iter__, or the generator function itself"
        )
    if not isinstance(chunks, Iterable) and not callable(chunks):
        raise TypeError(f"chunks must be an iterable, or a function that gives one; got {chunks!r}")
    rows = ChunkRows(_CheckedChunks(chunks), loss, verifies=True)
    if rows.n_features == 0:
        raise ValueError("X is empty: it must have a column")
    return rows


class _CheckedChunks:
    def __init__(self, chunks: Chunks) -> None:
        self.chunks = chunks

    def __call__(self) -> Iterator[Part]:
        chunks = self.chunks if isinstance(self.chunks, Iterable) else self.chunks()
        for index, chunk in enumerate(chunks):
            if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
                found = f"{len(chunk)} items" if isinstance(chunk, tuple | list) else type(chunk)
                raise TypeError(
                    f"chunk {index} must be (X, y) or (X, y, sample_weight); got {found}"
                )
            yield Part(*chunk)


def is_streamed(whole: Part, loss: Loss) -> bool:
    """Return whether the rows are in a mapped file that is too costly to use as one array."""
    mapped = whole.lead
    if not isinstance(mapped, np.memmap) or mapped.ndim not in (1, 2):
        return False
    in_place = (np.float64,) if whole.X is None else (np.float32, np.float64)
    if mapped.dtype not in in_place or not (mapped.flags.forc and mapped.flags.aligned):
        return 8 * mapped.size > _MAX_ALLOCATED
    passes_suffice = loss._kernel().traits.smooth and not needs_row_access(loss)
    return passes_suffice and 8 * len(mapped) > _MAX_ALLOCATED  # for checking and coding y


class MappedRows(ChunkRows):
    noun = "slice"

    def __init__(self, whole: Part, loss: Loss) -> None:
        self._whole = Part(*map(_sliceable, whole))
        self._whole.check_lengths([np.shape(column)[:1] for column in self._whole])
        super().__init__(self._slices, loss, verifies=False)

    def _slices(self) -> Iterator[Part]:
        mapped = self._whole.lead
        step = max(64, _SLICE_BYTES // (8 * mapped[0].size))
        for begin in range(0, len(mapped), step):
            yield Part(*(c[begin : begin + step] if np.ndim(c) else c for c in self._whole))


def _sliceable(column: Any) -> Any:
    return np.asanyarray(column) if np.ndim(column) else column
