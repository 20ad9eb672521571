"""An optional folder, named by GDFAST_BENCH_CACHE, for what is slow to make and never changes."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import joblib

T = TypeVar("T")


def cached(key: str, make: Callable[[], T], *, refresh: bool = False) -> T:
    """Return what the cache holds under `key`, or else `make()`, which is then stored."""
    folder = os.environ.get("GDFAST_BENCH_CACHE")
    if not folder:
        return make()
    path = Path(folder, "race", f"{key}.joblib")
    if path.exists() and not refresh:
        return cast(T, joblib.load(path))
    value = make()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{os.getpid()}")
    joblib.dump(value, partial)
    partial.replace(path)
    return value
