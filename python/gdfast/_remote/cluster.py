"""Parts that Dask's workers hold: each sums its own, and the solver runs in the client."""

from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from typing import Any, TypeVar

import numpy as np

from gdfast import _core
from gdfast._arrays import as_matrix, feature_names_of
from gdfast._losses import Loss
from gdfast._remote.dask_blocks import block_lengths, cut_local, is_dask, recut, row_blocks
from gdfast._remote.parts import Part, PartitionedRows
from gdfast._runtime import thread_limit

T = TypeVar("T")

# Results are added in groups of this many, so that no one process receives them all.
_FAN_IN = 16


def _on_cluster() -> bool:
    scheduler = import_module("dask.base").get_scheduler()
    return getattr(scheduler, "__module__", "").startswith("distributed")


def _aligned(whole: Part, keep: bool) -> tuple[list[list[Any]], list[int]]:
    """Return each column in blocks that line up with the lead's, and their lengths.

    With `keep`, the workers compute the blocks once and hold them.
    """
    dask = import_module("dask")
    lazy = {name: column for name, column in whole._asdict().items() if is_dask(column)}
    blocks = [row_blocks(column) for column in lazy.values()]
    if keep:
        if hasattr(whole.X, "iloc"):  # a frame would be copied again in every round
            blocks[0] = list(map(dask.delayed(_frame_matrix), blocks[0], range(len(blocks[0]))))
        blocks = list(dask.persist(*blocks, optimize_graph=False))
    lengths = block_lengths(list(lazy.values()), blocks)
    totals = {name: (sum(sizes),) for name, sizes in zip(lazy, lengths, strict=True)}
    whole.check_lengths([totals.get(n) or np.shape(c)[:1] for n, c in whole._asdict().items()])
    wanted = lengths[0]
    cut = {name: recut(blocks[i], lengths[i], wanted) for i, name in enumerate(lazy)}
    columns = [
        cut.get(name) or (cut_local(name, c, wanted) if np.ndim(c) else [c] * len(wanted))
        for name, c in whole._asdict().items()
    ]
    return list(dask.persist(*columns, optimize_graph=False)) if keep else columns, wanted


def _frame_matrix(frame: Any, index: int) -> Any:
    try:
        return as_matrix(frame)
    except ValueError as error:
        raise ValueError(f"in partition {index}: {error}") from None


def _readable(block: Any) -> Any:
    """Turn a block of the `sparse` package into SciPy's form."""
    return block.to_scipy_sparse() if hasattr(block, "to_scipy_sparse") else block


def _run(job: Callable[[Part, int, Any], T], index: int, known: Any, X: Any, *rest: Any) -> T:
    with thread_limit(1):  # Dask runs one task on each of a worker's threads
        return job(Part(_readable(X), *rest), index, known)


def _combine(combine: Callable[[T, T], T], *results: T) -> T:
    return reduce(combine, results)


class DaskRows(PartitionedRows):
    """A cluster's workers hold the blocks. With none, each round computes them again."""

    noun = "partition"

    def __init__(self, whole: Part, loss: Loss) -> None:
        keep = _on_cluster()
        self._columns, _ = _aligned(whole, keep)
        super().__init__(loss, verifies=not keep)
        self.feature_names = feature_names_of(whole.X)

    def _fold(self, job: Callable[[Part, int, Any], T], combine: Callable[[T, T], T]) -> T:
        dask = import_module("dask")
        run, add = dask.delayed(_run), dask.delayed(_combine)
        shared = dask.delayed(job, traverse=False)
        known = self._fingerprints
        results = [
            run(shared, index, known and known[index], *blocks)
            for index, blocks in enumerate(zip(*self._columns, strict=True))
        ]
        while len(results) > 1:
            groups = range(0, len(results), _FAN_IN)
            results = [add(combine, *results[i : i + _FAN_IN]) for i in groups]
        threads = dask.config.get("num_workers", None) or _core.thread_count()
        total: T = results[0].compute(optimize_graph=False, num_workers=threads)
        return total


def _predict_block(function: Callable[..., Any], X: Any, offset: Any) -> Any:
    with thread_limit(1):
        return function(_readable(X), offset=offset)


def lazy_map(function: Callable[..., Any], X: Any, offset: Any) -> Any:
    """Return a Dask array of function(X_block, offset=offset_block), which is not yet computed."""
    dask, array = import_module("dask"), import_module("dask.array")
    lengths: Sequence[float]
    if is_dask(offset) or np.ndim(offset):
        (blocks, _, _, offsets), lengths = _aligned(Part(X, None, None, offset), keep=False)
    else:
        blocks = row_blocks(X)
        offsets = [offset] * len(blocks)
        lengths = X.chunks[0] if hasattr(X, "chunks") else [np.nan] * len(blocks)
    # No rows, to check the columns now and to learn the type and shape of the result.
    no_rows = X._meta if hasattr(X, "iloc") else np.empty((0, *X.shape[1:]))
    meta = function(no_rows, offset=0.0)
    predict = dask.delayed(_predict_block)
    return array.concatenate(
        [
            array.from_delayed(predict(function, *block), (length, *meta.shape[1:]), meta=meta)
            for length, *block in zip(lengths, blocks, offsets, strict=True)
        ]
    )
