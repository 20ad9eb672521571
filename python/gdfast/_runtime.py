"""Threads and the instruction set."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, TypeVar

from gdfast import _core
from gdfast._checks import check_integer

# A pass has at most this many lanes.
_MAX_THREADS = 64
# Some tens of milliseconds of linear algebra.
_BRIEF_WORK = 1e9

T = TypeVar("T")


def _available_threads() -> int:
    for name in ("GDFAST_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows a count for each level of nesting.
        text = os.environ.get(name, "").split(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            return int(text)
        if text and name == "GDFAST_NUM_THREADS":
            raise ValueError(f"{name} must be a positive integer; got {text!r}")
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def thread_limit(n_threads: int | None) -> Iterator[None]:
    """Use `n_threads` for the calls that this thread makes; None changes nothing."""
    if n_threads is None:
        yield
        return
    previous = _core.set_local_threads(min(check_integer("n_threads", n_threads, 1), _MAX_THREADS))
    try:
        yield
    finally:
        _core.set_local_threads(previous)


def interruptibly(work: float, function: Callable[..., T], *args: Any) -> T:
    """Call a function that spends about `work` multiply-adds in NumPy, which is deaf to Ctrl-C.

    A long call runs on another thread, and is left to finish there if this one is interrupted.
    """
    if work < _BRIEF_WORK:
        return function(*args)
    from concurrent.futures import ThreadPoolExecutor

    thread = ThreadPoolExecutor(1)
    future = thread.submit(function, *args)
    thread.shutdown(wait=False)
    return future.result()


def show_config() -> dict[str, str | int]:
    """Print and return the version, and the instruction set and number of threads in use."""
    from gdfast import __version__

    config: dict[str, str | int] = {
        "version": __version__,
        "simd": _core.simd_name(),
        "threads": _core.thread_count(),
    }
    print("\n".join(f"{key}: {value}" for key, value in config.items()))
    return config


def _register_with(threadpoolctl: Any) -> None:
    class Controller(threadpoolctl.LibController):  # type: ignore[misc]
        user_api = internal_api = "gdfast"
        filename_prefixes = ("_core.",)
        check_symbols = ("gdfast_get_num_threads",)

        def get_num_threads(self) -> int:
            return int(self.dynlib.gdfast_get_num_threads())

        def set_num_threads(self, count: int) -> None:
            self.dynlib.gdfast_set_num_threads(min(count, _MAX_THREADS))

        def get_version(self) -> None:
            return None

    threadpoolctl.register(Controller)


class _RegisterOnImport:
    """Waits for someone else to import threadpoolctl, so that importing gdfast need not."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "threadpoolctl" else None
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register_with(module)

            spec.loader.exec_module = execute_and_register  # type: ignore[method-assign]
        return spec


_core.set_default_threads(min(_available_threads(), _MAX_THREADS))
if os.environ.get("GDFAST_SIMD"):
    _core.cap_simd_level(os.environ["GDFAST_SIMD"].lower())
if "threadpoolctl" in sys.modules:
    _register_with(sys.modules["threadpoolctl"])
else:
    sys.meta_path.insert(0, _RegisterOnImport())
