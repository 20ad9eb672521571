"""The longest wait for Ctrl-C during large calls of each public entry. The promise is 0.5 s.

A timer signal arrives every 10 ms, and Python can handle it only where it could handle Ctrl-C.
"""

import signal
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from sklearn.base import is_classifier

import gdfast
from datasets import correlated, targets, zipf
from gdfast import linear_model

WATCHED_SECONDS = 3.0
SHAPES: dict[str, Callable[[], Any]] = {
    "2e7x4": lambda: correlated(20_000_000, 4, 0.5),
    "2e4x3000": lambda: correlated(20_000, 3000, 0.5),
    "2500x3e4": lambda: correlated(2500, 30_000, 0.5),
    "sparse": lambda: zipf(500_000, 100_000, 60),
}


def longest_wait(call: Callable[[], Any]) -> float:
    """Run until the call ends or has been watched long enough, and then interrupt it."""
    times = [time.perf_counter()]

    def note(*_: Any) -> None:
        times.append(time.perf_counter())
        if times[-1] > times[0] + WATCHED_SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        call()
    except (KeyboardInterrupt, MemoryError):  # leave-one-out needs a dense square matrix
        pass
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*times, time.perf_counter()]).max())


def calls(X: Any) -> dict[str, Callable[[], Any]]:
    y = targets(X, "squared")
    labels, positive = y > 0, np.exp(y / 4)
    risk = gdfast.LinearRisk(X, labels, "logistic", l2=1e-6)
    found: dict[str, Callable[[], Any]] = {
        name: partial(gdfast.minimize, risk, method=name) for name in ("gd", "sgd", "dual_ascent")
    }
    for name in linear_model.__all__:
        model = getattr(linear_model, name)()
        found[name] = partial(model.fit, X, labels if is_classifier(model) else positive)
    found["absolute"] = lambda: gdfast.minimize(gdfast.LinearRisk(X, y, "absolute"))
    found["smoothness"] = lambda: risk.smoothness
    found["path"] = partial(gdfast.path, risk, l1="auto", cv=3)
    found["chunks"] = lambda: gdfast.minimize(gdfast.LinearRisk.from_chunks([(X, y)], l2=1e-6))
    if isinstance(X, np.ndarray):
        plain = gdfast.LinearRisk(X, y)
        found["summary"] = lambda: gdfast.summary(plain, gdfast.minimize(plain))
        found["location"] = partial(gdfast.location, X, "tukey")
        lazy = da.from_array(X, chunks=(len(y) // 4, -1), name=False)
        found["dask"] = lambda: gdfast.minimize(gdfast.LinearRisk(lazy, y, l2=1e-6))
    return found


def main() -> None:
    warnings.simplefilter("ignore")
    for shape, make in SHAPES.items():
        waits = {name: longest_wait(call) for name, call in calls(make()).items()}
        worst = sorted(waits.items(), key=lambda entry: -entry[1])[:8]
        print(f"{shape}:", ", ".join(f"{name} {wait:.2f} s" for name, wait in worst), flush=True)


if __name__ == "__main__":
    main()
