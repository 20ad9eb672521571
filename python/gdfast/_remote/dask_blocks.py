"""Cuts Dask arrays and frames, and the columns that go with them, into matching blocks of rows."""

from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np

from gdfast._arrays import as_array


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def row_blocks(collection: Any) -> list[Any]:
    """Return delayed blocks that each hold whole rows."""
    if not hasattr(collection, "_meta") or getattr(collection, "ndim", 0) not in (1, 2):
        raise TypeError(
            f"expected a Dask array or frame of one or two dimensions; got {collection}"
        )
    if hasattr(collection, "numblocks") and collection.ndim == 2:
        collection = collection.rechunk({1: -1})
    blocks = collection.to_delayed()
    return list(blocks.ravel()) if isinstance(blocks, np.ndarray) else list(blocks)


def known_lengths(collection: Any) -> list[int]:
    """Return the number of rows in each block, or an empty list if Dask does not know them."""
    lengths: Any = collection.chunks[0] if hasattr(collection, "numblocks") else [np.nan]
    return [] if np.isnan(sum(lengths)) else list(lengths)


def count_rows(lengths: list[list[int]], blocks: list[list[Any]]) -> list[list[int]]:
    """Fill in the unknown lengths of several collections' blocks, in one round."""
    dask = import_module("dask")
    count = dask.delayed(_row_count)
    lazy = [known or list(map(count, own)) for known, own in zip(lengths, blocks, strict=True)]
    return list(dask.compute(*lazy))


def recut(blocks: list[Any], lengths: list[int], wanted: list[int]) -> list[Any]:
    """Return delayed blocks with the `wanted` lengths. Rows are matched by position."""
    if lengths == wanted:
        return blocks
    join = import_module("dask").delayed(_join)
    starts = np.cumsum([0, *lengths])
    result = []
    for begin, end in pairwise(np.cumsum([0, *wanted])):
        first = min(int(np.searchsorted(starts, begin, "right")), len(blocks)) - 1
        last = max(int(np.searchsorted(starts, end, "left")), first + 1)
        cuts = [(int(max(begin - s, 0)), int(end - s)) for s in starts[first:last]]
        result.append(join(cuts, *blocks[first:last]))
    return result


def cut_local(name: str, column: Any, wanted: list[int]) -> list[Any]:
    """Return delayed blocks of an array in memory."""
    delayed = import_module("dask").delayed
    pieces = np.split(as_array(name, column), np.cumsum(wanted[:-1], dtype=int))
    return [delayed(piece, traverse=False) for piece in pieces]


def _row_count(block: Any) -> int:
    return int(block.shape[0])


def _join(cuts: list[tuple[int, int]], *blocks: Any) -> Any:
    pieces = zip(cuts, blocks, strict=True)
    return np.concatenate([as_array("a column", block)[a:b] for (a, b), block in pieces])
