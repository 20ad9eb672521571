"""Queries and changes of rows that work alike in memory and on partitions."""

from collections.abc import Callable
from typing import TypeVar

from gdfast._remote.parts import PartitionedRows
from gdfast._remote.survey import weight_of
from gdfast._rows import MemoryRows, Rows

T = TypeVar("T")


def collect(rows: Rows, function: Callable[[MemoryRows], T]) -> list[T]:
    """Return `function` of each part of the rows, computed where that part is."""
    if isinstance(rows, PartitionedRows):
        return rows.collect(function)
    assert isinstance(rows, MemoryRows)
    return [function(rows)]


def transform(rows: Rows, function: Callable[[MemoryRows], MemoryRows], n_outputs: int) -> Rows:
    """Return the rows with `function` applied to each part, which leaves it `n_outputs`."""
    if isinstance(rows, MemoryRows):
        return function(rows)
    assert isinstance(rows, PartitionedRows)
    changed = rows.map(function)
    changed.n_outputs = n_outputs
    return changed


def total_weight(rows: Rows) -> float:
    return rows.total_weight if isinstance(rows, PartitionedRows) else collect(rows, weight_of)[0]
