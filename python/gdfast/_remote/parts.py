"""Rows in parts, which a pass visits one by one. Subclasses say where the parts are."""

import math
import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from gdfast import _core
from gdfast._arrays import Floats, as_array, core_view
from gdfast._losses import Loss, RobustLoss, Softmax
from gdfast._remote.sample import sample_share, thin
from gdfast._remote.sums import HeldParts, Summable, add_sums, sum_part
from gdfast._remote.survey import Survey, weight_of
from gdfast._rows import MemoryRows, Rows
from gdfast._targets import check_class_count

T = TypeVar("T")


class Part(NamedTuple):
    """Some rows as the user gave them. X is None for a constant risk."""

    X: Any
    y: Any
    sample_weight: Any = None
    offset: Any = None

    @property
    def lead(self) -> Any:
        return self.y if self.X is None else self.X

    def check_lengths(self, lengths: list[tuple[int, ...]]) -> None:
        """Take the first dimension of each column, which a number or None does not have."""
        given = [(name, size[0]) for name, size in zip(self._fields, lengths, strict=True) if size]
        for name, length in given:
            if length != given[0][1]:
                raise ValueError(f"{name} has {length} rows, but {given[0][0]} has {given[0][1]}")

    def is_empty(self) -> bool:
        return all(np.shape(column)[:1] == (0,) for column in (self.lead, self.y))


@dataclass(frozen=True)
class Reader:
    """Does one job on one part, wherever that is. An empty part gives None."""

    loss: Loss
    noun: str
    verifies: bool  # whether each reading must match the first
    classes: NDArray[Any] | None = None
    changes: tuple[Callable[[MemoryRows], MemoryRows], ...] = ()

    def survey(self, part: Part, index: int, _: None) -> tuple[Survey | None, list[int]]:
        """Return the part's survey, and its fingerprint in a list."""
        if part.is_empty():
            return None, [0]
        with located(f"{self.noun} {index}"):
            rows = self._convert(part, surveying=True)
            survey = Survey.of(rows, f"{self.noun} {index}", index)
            return survey, [self._fingerprint(rows, part)]

    def apply(self, job: Callable[[MemoryRows], T], part: Part, index: int, known: int) -> T | None:
        """Return job(rows), once the part is seen to have the `known` fingerprint."""
        with located(f"{self.noun} {index}"):
            rows = None if part.is_empty() else self._convert(part)
            if (self._fingerprint(rows, part) if rows else 0) != known:
                raise ValueError(
                    "the rows changed between two passes. The source must give the same rows in "
                    "the same order every time; fix its seed, or save what it makes"
                )
            if rows is None:
                return None
            for change in self.changes:
                rows = change(rows)
            return job(rows)

    def _convert(self, part: Part, surveying: bool = False) -> MemoryRows:
        X, y, weight, offset = part
        if X is None:
            X = np.empty((len(y), 0))
        # An offset has a column for each class, and the classes are not known yet.
        unknown_shape = surveying and isinstance(self.loss, Softmax) and offset is not None
        if unknown_shape:
            offset = 0.0
        return MemoryRows.from_arrays(X, y, self.loss, weight, offset, self.classes)

    def _fingerprint(self, rows: MemoryRows, part: Part) -> int:
        if not self.verifies:
            return rows.n_samples
        X = core_view(rows.X)[:3] if rows.sparse else [rows.X]
        y = _label_codes(part.y) if self.loss._classifies else rows.y
        arrays = [*X, y] if rows.weight is None else [*X, y, rows.weight]
        return hash((rows.X.shape, *map(_core.remote.checksum, arrays)))


@contextmanager
def located(place: str) -> Iterator[None]:
    """Add the place to the message of an error in the data."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in {place}: {error}") from None


def _label_codes(y: Any) -> NDArray[Any]:
    """Return the labels as plain bytes, which do not depend on the classes of other parts."""
    labels = as_array("y", y)
    return np.ascontiguousarray(np.array(labels.tolist()) if labels.dtype.hasobject else labels)


def _merge_surveys(
    first: tuple[Survey | None, list[int]], second: tuple[Survey | None, list[int]]
) -> tuple[Survey | None, list[int]]:
    (one, prints), (other, more_prints) = first, second
    return one.merged(other) if one and other else one or other, prints + more_prints


def _check_finite(rows: MemoryRows) -> None:
    rows.source().check_finite()


def _listed(job: Callable[[Part, int, Any], T], part: Part, index: int, known: Any) -> list[T]:
    return [job(part, index, known)]


def needs_row_access(loss: Loss) -> str | None:
    """Return why passes alone cannot even evaluate this loss, or None."""
    if isinstance(loss, RobustLoss) and loss._threshold is None:
        return (
            f"the automatic scale of the {loss.name} loss needs the rows in memory; give "
            f"{type(loss).__name__}({loss._threshold_name}=...), or use JointHuber, which fits one"
        )
    return None


class PartitionedRows(Rows):
    """Surveys the parts in one round when it is made; each pass is one more round."""

    noun: ClassVar[str]
    _on_cluster = False

    def __init__(self, loss: Loss, verifies: bool) -> None:
        if reason := needs_row_access(loss):
            raise ValueError(reason)
        self._fingerprints: list[int] | None = None
        reader = Reader(loss, self.noun, verifies)
        survey, self._fingerprints = self._fold(reader.survey, _merge_surveys) or (None, [])
        if survey is None:
            raise ValueError("the data is empty: X and y must have at least one row")
        if survey.targets is None:
            raise ValueError("sample_weight is all zero; at least one weight must be positive")
        self.classes = survey.classes
        self.n_outputs = survey.n_targets
        if self.classes is not None:
            check_class_count(self.classes, loss)
            self.n_outputs = len(self.classes) if isinstance(loss, Softmax) else 1
        self.n_features = survey.n_features
        self.feature_names = survey.feature_names
        self.has_offset = survey.has_offset
        self.n_samples = survey.n_samples
        self._weight: float | None = survey.weight
        self.sparse = survey.sparse
        self._survey = survey
        self._typical_row = survey.typical_row()
        self._reader = replace(reader, classes=self.classes)

    @abstractmethod
    def _fold(self, job: Callable[[Part, int, Any], T], combine: Callable[[T, T], T]) -> T | None:
        """Call job(part, index, fingerprint) on every part, and combine in a fixed order."""

    def _each(self, job: Callable[[Part, int, Any], T]) -> list[T]:
        listed: Callable[[Part, int, Any], list[T]] = partial(_listed, job)
        return self._fold(listed, operator.add) or []

    def source(self) -> _core.RowSource:
        return _core.remote.RemoteRows(
            self, self.n_samples, self._survey.stored, self._typical_row, True
        )

    def some_targets(self) -> MemoryRows:
        return self._survey.target_sample()

    def sum(self, request: tuple[Any, ...]) -> Floats | None:
        return self._fold(partial(self._reader.apply, partial(sum_part, request)), add_sums)

    def sample(self, n_parameters: int) -> _core.RowSource | None:
        """Return a share of each part's rows to find a start on; None if that would not pay."""
        stored = self._survey.stored
        share = sample_share(self.n_samples, stored, n_parameters, self._on_cluster)
        if not share:
            return None
        held = self._hold(partial(self._reader.apply, partial(thin, share=share)))
        sizes = int(share * self.n_samples), int(share * stored)
        return _core.remote.RemoteRows(held, *sizes, self._typical_row, False)

    def _hold(self, job: Callable[[Part, int, Any], MemoryRows | None]) -> Summable:
        """Keep the small rows that `job` makes of each part, for passes over them alone."""
        return HeldParts(self._each(job))

    def check_finite(self) -> None:
        self.collect(_check_finite)

    def collect(self, job: Callable[[MemoryRows], T]) -> list[T]:
        """Return the small results of `job` that are not None, in order; one round."""
        results = self._each(partial(self._reader.apply, job))
        return [result for result in results if result is not None]

    def map(self, change: Callable[[MemoryRows], MemoryRows]) -> Self:
        """Return these rows with `change` applied to each part at each reading."""
        other = copy(self)
        other._reader = replace(self._reader, changes=(*self._reader.changes, change))
        other._weight = None
        return other

    @property
    def total_weight(self) -> float:
        if self._weight is None:
            self._weight = math.fsum(self.collect(weight_of))
        return self._weight
