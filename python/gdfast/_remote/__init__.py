"""Rows that are not in this process's memory: chunks, large mapped files and Dask collections."""

from typing import Any

from gdfast._losses import Loss
from gdfast._remote.chunks import Chunks as Chunks
from gdfast._remote.chunks import MappedRows, is_streamed
from gdfast._remote.chunks import chunk_rows as chunk_rows
from gdfast._remote.cluster import DaskRows
from gdfast._remote.cluster import lazy_map as lazy_map
from gdfast._remote.dask_blocks import is_dask as is_dask
from gdfast._remote.parts import Part
from gdfast._rows import Rows


def remote_rows(X: Any, y: Any, loss: Loss, sample_weight: Any, offset: Any) -> Rows | None:
    """Return the rows, unless they are to be used in memory. X is None for a constant risk."""
    whole = Part(X, y, sample_weight, offset)
    if is_dask(whole.lead):
        return dask_rows(X, y, loss, sample_weight, offset)
    return MappedRows(whole, loss) if is_streamed(whole, loss) else None


def dask_rows(X: Any, y: Any, loss: Loss, sample_weight: Any, offset: Any) -> DaskRows:
    return DaskRows(Part(X, y, sample_weight, offset), loss)
