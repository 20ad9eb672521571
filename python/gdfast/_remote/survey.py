"""What one look at the rows tells: facts about a part, which merge into facts about the whole."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gdfast._arrays import EMPTY, Floats
from gdfast._rows import MemoryRows
from gdfast._targets import classes_of

_CENTRES = 9  # their median is an outlier only if 5 are
_TARGETS = 1024  # enough for a starting intercept and scale


def weight_of(rows: MemoryRows) -> float:
    return float(rows.n_samples if rows.weight is None else rows.weight.sum())


@dataclass(frozen=True)
class Sample:
    """Draws in proportion to weight, which stay so when the samples of two parts are merged.

    Each draw has an arrival time in a Poisson process whose rate is its part's weight. The earliest
    draws of the two parts together are then a sample of the two together.
    """

    times: Floats
    draws: NDArray[Any]

    def merged(self, other: Self) -> Self:
        times = np.concatenate([self.times, other.times])
        earliest = np.argsort(times, kind="stable")[: len(self.times)]
        return type(self)(times[earliest], np.concatenate([self.draws, other.draws])[earliest])


@dataclass(frozen=True)
class Survey:
    """Of one or more parts, with at least one row among them."""

    first_part: str
    n_samples: int
    weight: float
    stored: int
    sparse: bool
    has_offset: bool
    n_features: int
    n_targets: int
    feature_names: tuple[str, ...] | None
    # The rest is of the rows that have weight, and None if there are none.
    classes: NDArray[Any] | None = None
    centres: Sample | None = None  # of the parts' typical rows
    targets: Sample | None = None  # of (target, offset) pairs

    @classmethod
    def of(cls, rows: MemoryRows, name: str, seed: int) -> Self:
        weight = weight_of(rows)
        survey = cls(
            name,
            rows.n_samples,
            weight,
            rows.X.size,
            rows.sparse,
            rows.has_offset,
            rows.n_features,
            len(rows.y),
            rows.feature_names,
        )
        if weight == 0:
            return survey
        rng = np.random.default_rng(seed)
        times = np.cumsum(rng.exponential(1 / weight, _TARGETS))
        odds = None if rows.weight is None else rows.weight / weight
        drawn = rng.choice(rows.n_samples, _TARGETS, p=odds)
        offsets = np.zeros(_TARGETS) if rows.offset is None else rows.offset[0, drawn]
        centres = np.empty(_CENTRES, dtype=object)  # so that the row is stored, and sent, once
        centres.fill(rows.source().typical_row())
        return replace(
            survey,
            classes=rows.classes,
            centres=Sample(times[:_CENTRES], centres),
            targets=Sample(times, np.column_stack([rows.y[0, drawn], offsets])),
        )

    def merged(self, other: Self) -> Self:
        self._check_same_columns(other)
        weighty = self if self.targets else other
        classes, centres, targets = weighty.classes, weighty.centres, weighty.targets
        if self.centres and self.targets and other.centres and other.targets:
            centres, targets = (
                self.centres.merged(other.centres),
                self.targets.merged(other.targets),
            )
            if self.classes is not None and other.classes is not None:
                classes = _union(self.classes, other.classes)
        return replace(
            self,
            n_samples=self.n_samples + other.n_samples,
            weight=self.weight + other.weight,
            stored=self.stored + other.stored,
            sparse=self.sparse or other.sparse,
            feature_names=self.feature_names or other.feature_names,
            classes=classes,
            centres=centres,
            targets=targets,
        )

    def typical_row(self) -> Floats:
        if self.sparse or self.centres is None:
            return EMPTY
        return np.asarray(np.median(np.stack(list(self.centres.draws)), axis=0))

    def target_sample(self) -> MemoryRows:
        assert self.targets is not None
        y, offset = np.ascontiguousarray(self.targets.draws.T)[:, np.newaxis]
        return MemoryRows(np.empty((_TARGETS, 0)), y, None, offset if self.has_offset else None, 1)

    def _check_same_columns(self, other: Self) -> None:
        for what, first, second in [
            ("features", self.n_features, other.n_features),
            ("targets", self.n_targets, other.n_targets),
            ("as column names", self.feature_names, other.feature_names),
        ]:
            if first != second and None not in (first, second):
                raise ValueError(
                    f"{other.first_part} has {second} {what}, but {self.first_part} has {first}"
                )


def _union(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    # NumPy would join text and numbers by turning the numbers into text.
    mixed = (first.dtype.kind in "biuf") != (second.dtype.kind in "biuf")
    return classes_of(np.concatenate([first, second], dtype=object if mixed else None))
