"""The sums of one part for a request from the core, and their total. None stands for no rows."""

from dataclasses import dataclass
from functools import reduce
from typing import Any, Protocol

import numpy as np

from gdfast import _core
from gdfast._arrays import Floats
from gdfast._rows import MemoryRows


class Summable(Protocol):
    """What `_core.remote.RemoteRows` makes its passes with."""

    def sum(self, request: tuple[Any, ...]) -> Floats | None: ...


def sum_part(request: tuple[Any, ...], rows: MemoryRows | None) -> Floats | None:
    if rows is None:
        return None
    wants_gram = request[0]
    return _core.remote.sum_part((rows.by_rows() if wants_gram else rows).source(), request)


def add_sums(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None or second is None:
        return second if first is None else first
    with np.errstate(all="ignore"):  # a trial step may overflow
        total = first + second
    total[0] = max(first[0], second[0])  # see src/remote.cpp
    return total


@dataclass
class HeldParts:
    parts: list[MemoryRows | None]

    def sum(self, request: tuple[Any, ...]) -> Floats | None:
        return reduce(add_sums, (sum_part(request, rows) for rows in self.parts), None)
