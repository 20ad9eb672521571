"""How each estimator's time and extra memory grow when the data is ten times as large (Linux)."""

import ctypes
import multiprocessing
import re
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cases import CASES
from datasets import correlated, zipf

FAMILIES: dict[str, Callable[[int], Any]] = {
    "rows": lambda size: correlated(100_000 * size, 30, 0.5),
    "columns": lambda size: correlated(200, 5000 * size, 0.5),
    "sparse rows": lambda size: zipf(20_000 * size, 1000, 30),
}


def resident_megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(found[1]) / 1e3 if found else np.nan


def measure(name: str, X: Any, results: Any) -> None:
    fit = CASES[name].prepare("gdfast", X)
    ctypes.CDLL(None).malloc_trim(0)  # or the fit would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_megabytes("VmRSS")
    seconds = timeit.timeit(fit, number=1)
    extra = resident_megabytes("VmHWM") - before
    results.put((min(seconds, timeit.timeit(fit, number=1)) if seconds < 1 else seconds, extra))


def in_own_process(name: str, X: Any) -> tuple[float, float]:
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=measure, args=(name, X, results))
    child.start()
    child.join()
    return (np.nan, np.nan) if results.empty() else results.get()


def main() -> None:
    warnings.simplefilter("ignore")
    CASES["ridge"].prepare("gdfast", correlated(100, 3, 0.5))()
    for family, make in FAMILIES.items():
        small, large = make(1), make(10)
        for name in CASES:
            (first, least), (second, most) = (in_own_process(name, X) for X in (small, large))
            print(
                f"{family:12}{name:15} {first:6.3f} to {second:6.3f} s ({second / first:4.1f}x),"
                f" memory {least:4.0f} to {most:4.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
