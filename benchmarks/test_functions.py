"""Functions beside SciPy: NIST's nonlinear regressions, and Rosenbrock's valley."""

import os
import time
from pathlib import Path

import nist_nonlinear
import numpy as np
import pytest
import scipy.optimize
from functions import paired_rosenbrock, rosenbrock, rosenbrock_start
from scipy import LowLevelCallable

import gdfast
from conftest import RATIOS

# The chained form needs about six iterations a variable from the usual start, which at 10,000 is
# more than L-BFGS-B allows; so there it starts on the minimum's side of the valley.
VALLEYS = {
    "2": (rosenbrock, rosenbrock_start(2)),
    "chained-100": (rosenbrock, rosenbrock_start(100)),
    "chained-10000": (rosenbrock, np.full(10_000, 1.2)),
    "paired-100": (paired_rosenbrock, rosenbrock_start(100)),
    "paired-10000": (paired_rosenbrock, rosenbrock_start(10_000)),
}


@pytest.fixture
def report(request):
    return request.config.stash.setdefault(RATIOS, []).append


def ours(fun, x0):
    return gdfast.minimize(fun, x0, jac=True)


def scipy_solver(method, **options):
    return lambda fun, x0: scipy.optimize.minimize(fun, x0, (), method, True, options=options)


@pytest.mark.filterwarnings("ignore")
def test_nist_nonlinear(report):
    if "GDFAST_DATA" not in os.environ:
        pytest.skip("needs the public data sets; set GDFAST_DATA to their folder")
    folder = Path(os.environ["GDFAST_DATA"])
    problems = [nist_nonlinear.load(folder, name) for name in nist_nonlinear.MODELS]
    most = 100_000
    solvers = {
        "gdfast": ours,
        "BFGS": scipy_solver("BFGS", gtol=0, maxiter=most),
        "L-BFGS-B": scipy_solver("L-BFGS-B", gtol=0, ftol=0, maxiter=most, maxfun=most, maxls=100),
    }
    solved = {
        name: sum(
            problem.is_solved_by(float(solve(problem.value_and_gradient, start).fun))
            for problem in problems
            for start in problem.starts
        )
        for name, solve in solvers.items()
    }
    report(f"NIST nonlinear, certified sums reached from 54 starts: {solved}")
    assert solved["gdfast"] == max(solved.values())


def time_outside(solve, fun, x0):
    """Return the result, and the least time spent outside `fun` over several runs."""

    def timed(x):
        nonlocal inside
        began = time.perf_counter()
        pair = fun(x)
        inside += time.perf_counter() - began
        return pair

    time.sleep(0.15)
    times = []
    for _ in range(7):
        inside, began = 0.0, time.perf_counter()
        result = solve(timed, x0)
        times.append(time.perf_counter() - began - inside)
    return result, min(times)


@pytest.mark.parametrize("valley", VALLEYS)
def test_rosenbrock(report, valley):
    result, seconds = time_outside(ours, *VALLEYS[valley])
    peer, peer_seconds = time_outside(scipy_solver("L-BFGS-B"), *VALLEYS[valley])
    error, peer_error = (np.abs(run.x - 1).max() for run in (result, peer))
    calls, speed = result.nfev / peer.nfev, peer_seconds / seconds
    report(
        f"rosenbrock[{valley}]".ljust(26) + f"evaluations {result.nfev} | L-BFGS-B {peer.nfev} | "
        f"{calls:.2f} of them, target 1.1{' MISSED' * (calls > 1.1)}; errors {error:.0e} | "
        f"{peer_error:.0e}; outside fun {1e3 * seconds:.2f} ms | {1e3 * peer_seconds:.2f} ms | "
        f"{speed:.1f}x, target 3x{' MISSED' * (speed < 3)}"
    )
    assert error < 1e-4


def test_compiled_rosenbrock(versus):
    numba = pytest.importorskip("numba")
    doubles = numba.types.CPointer(numba.float64)

    @numba.cfunc(numba.float64(numba.intc, doubles, doubles))
    def valley(n, x, gradient):
        gap = x[1] - x[0] ** 2
        gradient[0] = -400 * x[0] * gap - 2 * (1 - x[0])
        gradient[1] = 200 * gap
        return 100 * gap**2 + (1 - x[0]) ** 2

    # SciPy's minimize takes no LowLevelCallable, so it gets the same arithmetic under njit.
    @numba.njit
    def jitted(x):
        gap = x[1] - x[0] ** 2
        gradient = np.array([-400 * x[0] * gap - 2 * (1 - x[0]), 200 * gap])
        return 100 * gap**2 + (1 - x[0]) ** 2, gradient

    compiled, x0 = LowLevelCallable(valley.ctypes), rosenbrock_start(2)
    peer = scipy_solver("L-BFGS-B")
    assert ours(compiled, x0).x == pytest.approx(1)
    versus(lambda: ours(compiled, x0), {"L-BFGS-B": (lambda: peer(jitted, x0), 20)})
