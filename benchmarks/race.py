"""Race gdfast against its peers to within a relative 1e-6 of the optimum.

A time is a whole fit from arrays in memory, the best of several after a warm-up. Each peer runs
at the loosest tolerance that gets there, and gdfast at its defaults. One NumPy function scores
them all. GDFAST_DATA names the folder of public data sets. GDFAST_BENCH_CACHE may name a folder
that keeps generated data, optima and the search for each peer's tolerance between runs.
"""

import argparse
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import optima
import report
from cache import cached
from contenders import ESTIMATOR, MINIMIZE, Contender, peers
from datasets import MissingDataError
from problem import Problem
from report import Standing
from timing import Trial, repeat, search
from workloads import GROUPS, WORKLOADS

# A peer this many times slower than the fastest is not searched further or timed again.
OUT_OF_THE_RACE = 3


def reference_optimum(name: str) -> float:
    warnings.simplefilter("ignore")
    return optima.optimum(WORKLOADS[name].make())


def find_optimum(name: str) -> float:
    # Not in this process: one that has used OpenMP cannot fork the contenders safely.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(reference_optimum, name).result()


def search_peers(
    name: str, problem: Problem, optimum: float, options: argparse.Namespace
) -> dict[Contender, Trial]:
    """Find the tolerance of each installed peer."""
    searches, limit = {}, options.limit
    for peer in peers(problem):
        if not peer.installed:
            print(f"  {peer.name}: skipped, {peer.package} is not installed")
            continue
        searches[peer] = trial = cached(
            f"{name}-{peer.name}",
            partial(search, peer, problem, optimum, limit),
            refresh=options.refresh,
        )
        if trial.best and trial.best.accurate:
            limit = min(limit, OUT_OF_THE_RACE * trial.best.seconds + 0.5)  # scoring takes a while
    return searches


def race(name: str, problem: Problem, options: argparse.Namespace) -> Standing:
    """Run one workload, printing each contender's line as it finishes."""
    optimum = cached(f"{name}-optimum", partial(find_optimum, name))
    standing = Standing(name, WORKLOADS[name].target)
    for contender in (MINIMIZE, ESTIMATOR):
        standing.ours[contender.name] = trial = repeat(
            contender, problem, optimum, None, options.limit
        )
        report.print_trial(contender.name, trial)
    if options.peers == "none":
        return standing

    searches = search_peers(name, problem, optimum, options)
    standing.searches = {peer.name: trial for peer, trial in searches.items()}
    leader = report.leader(standing.searches)
    for peer, found in searches.items():
        if leader is None or found.best is None:
            contends = False
        elif options.peers == "fastest" or not found.best.accurate:
            contends = peer.name == leader[0]
        else:
            contends = found.best.seconds < OUT_OF_THE_RACE * leader[1].seconds
        if contends and found.best:
            standing.peers[peer.name] = trial = repeat(
                peer, problem, optimum, found.best.tolerance, options.limit
            )
            report.print_trial(peer.name, trial)
        elif options.peers == "all":
            report.print_trial(peer.name, found, "(as in the search)")
    return standing


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n\n".join(f"{group}: {' '.join(names)}" for group, names in GROUPS.items()),
    )
    parser.add_argument("names", nargs="*", default=["main"], help="workloads or groups of them")
    parser.add_argument("--peers", choices=["all", "fastest", "none"], default="all")
    parser.add_argument("--limit", type=float, default=30, help="seconds allowed for one fit")
    parser.add_argument("--refresh", action="store_true", help="search the tolerances again")
    parser.add_argument("--plot", type=Path, help="image file for error against time")
    options = parser.parse_args()
    options.names = [name for asked in options.names for name in GROUPS.get(asked, [asked])]
    if unknown := [name for name in options.names if name not in WORKLOADS]:
        parser.error(f"no workload named {', '.join(unknown)}; --help lists them")
    return options


def main() -> None:
    options = parse_arguments()
    standings = []
    for name in options.names:
        try:
            problem = WORKLOADS[name].make()
        except (MissingDataError, ModuleNotFoundError) as reason:
            print(f"{name}: skipped, {reason}")
            continue
        print(f"{name}: {problem.n_samples:,} x {problem.n_features:,}", flush=True)
        standings.append(race(name, problem, options))
    if options.peers != "none":
        report.print_table(standings)
    if options.plot and standings:
        report.plot(standings, options.plot)


if __name__ == "__main__":
    main()
