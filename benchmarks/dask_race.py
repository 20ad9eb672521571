"""Race gdfast against dask-glm on the logistic-dense problem, on one cluster of worker processes.

There is no intercept, which dask-glm would penalise, and the race's NumPy objective scores the
answers, since two of dask-glm's solvers ignore the penalty. Each solver gets its least sufficient
effort. The partitions are on the workers before the clock starts.
"""

import argparse
import time
import warnings
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import dask.array as da
import joblib
import numpy as np
from dask_glm import algorithms
from distributed import Client, LocalCluster, get_client, wait

import gdfast
import optima
from cache import cached
from problem import ACCURACY, objective
from report import duration
from workloads import WORKLOADS

PENALTY = {"regularizer": "l2", "lamduh": 1.0}  # C = 1
# name: (fixed options, the option that sets the effort, its values from least effort to most)
SOLVERS = {
    "newton": ({}, "tol", [10.0, 1.0, 0.1, 0.01, 0.001]),
    "lbfgs": (PENALTY | {"max_iter": 1000}, "tol", [100.0, 30.0, 10.0, 3.0, 1.0]),
    "admm": (PENALTY, "max_iter", [1, 2, 4, 8, 16]),
    "proximal_grad": (PENALTY | {"tol": 0.0}, "max_iter", [25, 50, 100, 200, 400]),
    "gradient_descent": ({}, "max_iter", [25, 50, 100, 200, 400]),
}


def timed(fit, score):
    """Return the seconds that `fit` takes, and the error of its coefficients."""
    started = time.perf_counter()
    coef = fit()
    return time.perf_counter() - started, score(coef)


def least_effort(name, fit, score, limit):
    """Return the first effort that is accurate, or None once a fit is slower than `limit`."""
    _, option, efforts = SOLVERS[name]
    for effort in efforts:
        seconds, error = timed(partial(fit, **{option: effort}), score)
        print(f"    trying {name}, {option}={effort}: {duration(seconds)}, error {error:.1e}")
        if error <= ACCURACY:
            return {option: effort}
        if seconds > limit:
            break
    return None


def race(X, y, problem, score, solvers):
    def ours():
        risk = gdfast.LinearRisk(X, y, "logistic", l2=problem.l2, fit_intercept=False)
        return gdfast.minimize(risk).coef

    our_time, error = min(timed(ours, score) for _ in range(4))
    client = get_client()
    with patch.object(client, "gather", wraps=client.gather) as gather:
        ours()
    rounds = gather.call_count
    print(f"gdfast: {duration(our_time)}, error {error:.1e}, {rounds} rounds (target 10)")
    best = float("inf")
    for name in solvers:
        fit = partial(getattr(algorithms, name), X, y, normalize=False, **SOLVERS[name][0])
        effort = cached(f"dask-glm-{name}", partial(least_effort, name, fit, score, best))
        if effort is None:
            print(f"dask-glm {name}: not accurate in the time of the best")
            continue
        seconds, error = min(timed(partial(fit, **effort), score) for _ in range(2))
        print(f"dask-glm {name}: {duration(seconds)}, error {error:.1e}")
        best = min(best, seconds)
    if best < float("inf"):
        print(f"ratio {best / our_time:.1f}x (target 5x)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--solvers", nargs="*", choices=SOLVERS, default=list(SOLVERS))
    parser.add_argument("--partitions", type=int, default=8)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    problem = replace(WORKLOADS["logistic-dense"].make(), intercept=False)
    optimum = cached("dask-optimum", partial(optima.optimum, problem))
    step = -(-problem.n_samples // options.partitions)
    cluster = LocalCluster(
        n_workers=joblib.cpu_count(), threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        X, y = (on_workers(client, array, step) for array in (problem.X, problem.y))
        wait([X, y])
        race(X, y, problem, lambda w: objective(problem, (w, 0.0)) / optimum - 1, options.solvers)


def on_workers(client, array, step):
    """Deal blocks of `step` rows to the workers in turn."""
    workers = list(client.nthreads())
    blocks = []
    for index, begin in enumerate(range(0, len(array), step)):
        block = array[begin : begin + step]
        future = client.scatter(block, workers=workers[index % len(workers)], hash=False)
        blocks.append(da.from_delayed(future, block.shape, block.dtype))
    # What is scattered arrives misaligned, unlike what a worker computes or reads for itself.
    return da.concatenate(blocks).map_blocks(np.copy).persist()


if __name__ == "__main__":
    main()
