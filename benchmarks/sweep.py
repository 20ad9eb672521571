"""Find slow corners: each estimator on each shape beside scikit-learn's, worst ratio first.

Both run at their defaults, so scikit-learn often stops far short of the optimum; race.py compares
at equal accuracy. A peer is stopped once it has taken several times as long.
"""

import argparse
import multiprocessing
import re
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from cases import CASES, SHAPES
from report import duration

TARGET, LONGEST_FIT = 2.0, 30.0


def least_time(prepare: Callable[[], Callable[[], Any]], limit: float) -> float:
    """Return the best of a few fits in a process of their own, or `limit` if that is less."""

    def work(pipe: "Connection[Any, Any]") -> None:
        fit = prepare()
        time.sleep(0.1)  # until BLAS's idle threads have stopped spinning
        pipe.send(limit)
        started = time.perf_counter()
        while time.perf_counter() < started + 0.3:
            pipe.send(timeit.timeit(fit, number=1))
        pipe.send(None)

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=work, args=(sender,), daemon=True)
    child.start()
    sender.close()
    times = [receiver.recv()]
    while receiver.poll(limit) and (seconds := receiver.recv()) is not None:
        times.append(seconds)
    child.kill()
    child.join()
    return float(min(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression of names")
    pattern = parser.parse_args().pattern
    warnings.simplefilter("ignore")
    for package in ("gdfast", "sklearn"):  # loads them once, for all the children
        CASES["squared-hinge"].prepare(package, SHAPES["150x4"]())()
    lines = []
    for shape, make in SHAPES.items():
        X = make()
        for name, case in CASES.items():
            if re.search(pattern, f"{name} {shape}"):
                ours = least_time(partial(case.prepare, "gdfast", X), LONGEST_FIT)
                limit = max(1.5 * TARGET * ours, 0.3)
                peer = least_time(partial(case.prepare, "sklearn", X), limit)
                shown = f"{'over ' * (peer == limit)}{duration(peer)}"
                lines.append((peer / ours, f"{name:15}{shape:15}{duration(ours):>9} | {shown}"))
    for ratio, line in sorted(lines):
        print(f"{ratio:7.2f}x {line}")
    print(f"{sum(ratio < TARGET for ratio, _ in lines)} of {len(lines)} are under {TARGET:g}x")


if __name__ == "__main__":
    main()
