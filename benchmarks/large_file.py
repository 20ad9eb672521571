"""Fit a 4 GB file, as a memmap and as chunks, in a process that may allocate only 500 MB. Linux.

The limit is RLIMIT_DATA, which counts all private writable memory, touched or not, from the start
of the interpreter. A read-only mapping is the system's file cache, and does not count.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import gdfast

N_FEATURES = 100
CHUNK_ROWS = 20_000
LIMIT = 500_000_000


def write(folder, n_samples):
    rng = np.random.default_rng(0)
    coef = rng.standard_normal(N_FEATURES) * 0.7
    X = np.lib.format.open_memmap(folder / "X.npy", "w+", shape=(n_samples, N_FEATURES))
    y = np.empty(n_samples)
    for begin in range(0, n_samples, CHUNK_ROWS):
        block = rng.random(out=X[begin : begin + CHUNK_ROWS])
        y[begin : begin + CHUNK_ROWS] = rng.logistic(size=len(block)) < (block - 0.5) @ coef
    np.save(folder / "y.npy", y)


def fit(folder, interface):
    X, y = (np.load(folder / name, mmap_mode="r") for name in ("X.npy", "y.npy"))
    options = {"loss": "logistic", "l1" if "l1" in interface else "l2": 1e-4}

    def read():
        with open(folder / "X.npy", "rb") as file:
            file.seek(X.offset)
            for begin in range(0, len(y), CHUNK_ROWS):
                block = np.fromfile(file, count=CHUNK_ROWS * N_FEATURES)
                yield block.reshape(-1, N_FEATURES), y[begin : begin + CHUNK_ROWS]

    started = time.perf_counter()
    if interface.startswith("chunks"):
        risk = gdfast.LinearRisk.from_chunks(read, **options)
    else:
        risk = gdfast.LinearRisk(X, y, **options)
    result = gdfast.minimize(risk)
    seconds = time.perf_counter() - started
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    print(
        f"{interface:11} {X.nbytes / 1e9:.1f} GB: {result.status}, risk {result.fun:.9f}, "
        f"{result.nfev} passes, {seconds:.1f} s, "
        f"{int(status['RssAnon'].split()[0]) * 1024 / 1e6:.0f} MB held at the end"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--fit", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fit:
        fit(Path(options.fit[0]), options.fit[1])
        return
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder), options.rows)
        for interface in ("memmap", "chunks", "memmap, l1", "chunks, l1"):
            subprocess.run(
                [sys.executable, __file__, "--fit", folder, interface],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (LIMIT, LIMIT)),
                check=True,
            )
    print(f"Each fit ran under a limit of {LIMIT / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
