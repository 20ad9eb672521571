"""Parts that Dask's workers hold: each sums its own, and the solver runs in the client."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from importlib import import_module
from itertools import count
from typing import Any, TypeVar
from uuid import uuid4

import numpy as np

from gdfast import _core
from gdfast._arrays import Floats, Matrix, as_matrix, feature_names_of, is_sparse
from gdfast._losses import Loss
from gdfast._remote.dask_blocks import (
    count_rows,
    cut_local,
    is_dask,
    known_lengths,
    recut,
    row_blocks,
)
from gdfast._remote.parts import Part, PartitionedRows, located
from gdfast._remote.sums import Summable, add_sums, sum_part
from gdfast._rows import MemoryRows
from gdfast._runtime import thread_limit

T = TypeVar("T")

# Results are added in groups of this many, so that no one process receives them all.
_FAN_IN = 16


def _scheduler() -> Any:
    return import_module("dask.base").get_scheduler() or import_module("dask.threaded").get


def _aligned(whole: Part, keep: bool) -> tuple[list[list[Any]], list[int]]:
    """Return each column in delayed blocks that line up with the lead's, and their lengths.

    With `keep`, blocks whose rows must be counted stay on the workers afterwards.
    """
    dask = import_module("dask")
    lazy = {name: column for name, column in whole._asdict().items() if is_dask(column)}
    blocks = [row_blocks(column) for column in lazy.values()]
    if keep and hasattr(whole.X, "iloc"):  # only the matrices are kept, not the frames too
        blocks[0] = list(map(dask.delayed(_matrix), blocks[0], count()))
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
    return columns, wanted


def _readable(block: Any) -> Any:
    """Turn a block of the `sparse` package into SciPy's form."""
    return block.to_scipy_sparse() if hasattr(block, "to_scipy_sparse") else block


def _matrix(block: Any, index: int) -> Matrix:
    with located(f"{DaskRows.noun} {index}"):
        return as_matrix(_readable(block))


def _copy_if_needed(block: Any, index: int) -> Matrix | None:
    """Return the block as the core reads it, if that takes a copy.

    Even a float array may: one that came over the network can be misaligned. Without a copy the
    answer is None, or Dask would count the block's memory twice and spill it too soon.
    """
    matrix = _matrix(block, index)
    shared = matrix.data is block.data if is_sparse(block) else matrix is block
    return None if shared else matrix


def _run(
    job: Callable[[Part, int, Any], T], index: int, known: Any, copy: Any, X: Any, *rest: Any
) -> T:
    with thread_limit(1):  # Dask runs one task on each of a worker's threads
        return job(Part(_readable(X) if copy is None else copy, *rest), index, known)


def _combine(combine: Callable[[T, T], T], *results: T) -> T:
    return reduce(combine, results)


class _Round:
    """Tasks added to the graph of some blocks. Going through `delayed` takes twice as long."""

    def __init__(self, blocks: dict[Any, Any]) -> None:
        self.graph, self.name = dict(blocks), f"gdfast-{uuid4().hex}"

    def task(self, *call: Any) -> Any:
        """Add a call, and return a reference to its result."""
        spec = import_module("dask.task_spec")
        key = (self.name, len(self.graph))
        self.graph[key] = spec.Task(key, *call)
        return spec.TaskRef(key)

    def total(self, results: list[Any], combine: Callable[[T, T], T]) -> T:
        while len(results) > _FAN_IN:
            groups = range(0, len(results), _FAN_IN)
            results = [self.task(_combine, combine, *results[i : i + _FAN_IN]) for i in groups]
        threads = import_module("dask.config").get("num_workers", None) or _core.thread_count()
        keys = [result.key for result in results]
        totals: list[T] = _scheduler()(self.graph, keys, num_workers=threads)
        return reduce(combine, totals)


class DaskRows(PartitionedRows):
    """A cluster's workers hold the blocks. With none, each round computes them again."""

    noun = "partition"

    def __init__(self, whole: Part, loss: Loss) -> None:
        dask = import_module("dask")
        self._on_cluster = getattr(_scheduler(), "__module__", "").startswith("distributed")
        columns, lengths = _aligned(whole, self._on_cluster)
        columns.insert(0, [None] * len(lengths))
        if self._on_cluster:
            if whole.X is not None:
                columns[0] = list(map(dask.delayed(_copy_if_needed), columns[1], count()))
            columns = list(dask.persist(*columns, optimize_graph=False))
        graphs = [block.dask for column in columns for block in column if is_dask(block)]
        self._blocks = dict(import_module("dask.highlevelgraph").HighLevelGraph.merge(*graphs))
        refer = import_module("dask.task_spec").TaskRef
        self._parts = [
            [refer(block.key) if is_dask(block) else block for block in part]
            for part in zip(*columns, strict=True)
        ]
        super().__init__(loss, verifies=not self._on_cluster)
        self.feature_names = feature_names_of(whole.X)

    def _tasks(self, work: _Round, job: Callable[[Part, int, Any], Any]) -> list[Any]:
        known = self._fingerprints
        return [
            work.task(_run, job, index, known and known[index], *part)
            for index, part in enumerate(self._parts)
        ]

    def _fold(self, job: Callable[[Part, int, Any], T], combine: Callable[[T, T], T]) -> T:
        work = _Round(self._blocks)
        return work.total(self._tasks(work, job), combine)

    def _hold(self, job: Callable[[Part, int, Any], MemoryRows | None]) -> Summable:
        if not self._on_cluster:
            return super()._hold(job)
        work = _Round(self._blocks)
        keys = [result.key for result in self._tasks(work, partial(_as_arrays, job))]
        return _HeldByWorkers(_scheduler()(work.graph, keys, sync=False))


def _as_arrays(job: Callable[..., MemoryRows | None], *arguments: Any) -> tuple[Any, ...]:
    """Return the rows as a tuple, whose size Dask can tell, so that it leaves them in place."""
    rows = job(*arguments)
    return (rows.X, rows.y, rows.weight, rows.offset, rows.n_outputs) if rows else ()


def _sum_arrays(request: tuple[Any, ...], arrays: tuple[Any, ...]) -> Floats | None:
    if not arrays:
        return None
    X, *columns, n_outputs = arrays
    # They are misaligned only if they were moved, as from a worker that retires.
    y, weight, offset = (None if c is None else np.require(c, requirements="A") for c in columns)
    assert y is not None
    with thread_limit(1):
        return sum_part(request, MemoryRows(as_matrix(X), y, weight, offset, n_outputs))


@dataclass
class _HeldByWorkers:
    futures: list[Any]

    def sum(self, request: tuple[Any, ...]) -> Floats | None:
        work = _Round({future.key: future for future in self.futures})
        job = partial(_sum_arrays, request)
        return work.total([work.task(job, future) for future in self.futures], add_sums)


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
