"""Rows that are not in this process's memory."""

from collections.abc import Iterable
from typing import Any

from gdfast._losses import Loss
from gdfast._rows import Rows


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def dask_rows(X: Any, y: Any, loss: Loss, sample_weight: Any, offset: Any) -> Rows:
    """X is None for a constant risk."""
    raise NotImplementedError


def chunk_rows(chunks: Iterable[tuple[Any, ...]], loss: Loss) -> Rows:
    raise NotImplementedError


def lazy_map(function: Any, X: Any, offset: Any) -> Any:
    """Apply function(X_block, offset=offset_block) to each block of rows, lazily."""
    raise NotImplementedError
