from typing import Any

from numpy.typing import NDArray

from gdfast._arrays import Floats
from gdfast._core import MemoryRows, RowSource

class RemoteRows(RowSource):
    def __init__(
        self, parts: Any, rows: int, stored: int, typical_row: Floats, whole: bool, /
    ) -> None: ...

def sum_part(rows: MemoryRows, request: tuple[Any, ...], /) -> Floats: ...
def checksum(array: NDArray[Any], /) -> int: ...
