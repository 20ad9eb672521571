"""Parts that Dask's workers hold: each sums its own, and the solver runs in the client."""

from collections.abc import Callable, Sequence
from functools import reduce
from importlib import import_module
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from gdfast import _core
from gdfast._arrays import as_matrix, feature_names_of
from gdfast._losses import Loss
from gdfast._remote.dask_blocks import (
    count_rows,
    cut_local,
    is_dask,
    known_lengths,
    recut,
    row_blocks,
)
from gdfast._remote.parts import Part, PartitionedRows
from gdfast._runtime import thread_limit

T = TypeVar("T")

# Results are added in groups of this many, so that no one process receives them all.
_FAN_IN = 16


def _scheduler() -> Any:
    return import_module("dask.base").get_scheduler() or import_module("dask.threaded").get


def _on_cluster() -> bool:
    return getattr(_scheduler(), "__module__", "").startswith("distributed")


def _aligned(whole: Part, keep: bool) -> tuple[list[list[Any]], list[int]]:
    """Return each column in blocks that line up with the lead's, and their lengths.

    With `keep`, the workers compute the blocks once and hold them.
    """
    dask = import_module("dask")
    lazy = {name: column for name, column in whole._asdict().items() if is_dask(column)}
    blocks = [row_blocks(column) for column in lazy.values()]
    if keep and hasattr(whole.X, "iloc"):  # a frame would be copied again in every round
        blocks[0] = list(map(dask.delayed(_frame_matrix), blocks[0], range(len(blocks[0]))))
    lengths = [known_lengths(column) for column in lazy.values()]
    if not all(lengths):
        blocks = list(dask.persist(*blocks, optimize_graph=False)) if keep else blocks
        lengths = count_rows(lengths, blocks)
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
        columns, _ = _aligned(whole, keep)
        # Each round adds its own tasks to this graph: going through `delayed` takes twice as long.
        blocks = [block for column in columns for block in column if is_dask(block)]
        merged = import_module("dask.highlevelgraph").HighLevelGraph.merge
        self._graph = dict(merged(*(block.dask for block in blocks)))
        refer = import_module("dask.task_spec").TaskRef
        self._parts = [
            [refer(block.key) if is_dask(block) else block for block in part]
            for part in zip(*columns, strict=True)
        ]
        super().__init__(loss, verifies=not keep)
        self.feature_names = feature_names_of(whole.X)

    def _fold(self, job: Callable[[Part, int, Any], T], combine: Callable[[T, T], T]) -> T:
        spec = import_module("dask.task_spec")
        graph, name = dict(self._graph), f"gdfast-{uuid4().hex}"

        def task(*call: Any) -> Any:
            key = (name, len(graph))
            graph[key] = spec.Task(key, *call)
            return spec.TaskRef(key)

        known = self._fingerprints
        results = [
            task(_run, job, index, known and known[index], *part)
            for index, part in enumerate(self._parts)
        ]
        while len(results) > _FAN_IN:
            groups = range(0, len(results), _FAN_IN)
            results = [task(_combine, combine, *results[i : i + _FAN_IN]) for i in groups]
        threads = import_module("dask.config").get("num_workers", None) or _core.thread_count()
        keys = [result.key for result in results]
        return reduce(combine, _scheduler()(graph, keys, num_workers=threads))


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
        lengths = known_lengths(X) or [np.nan] * len(blocks)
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
