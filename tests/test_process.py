"""gdfast as a guest in the user's process."""

import gc
import os
import pickle
import subprocess
import sys
import textwrap
import tracemalloc
import weakref
from pathlib import Path

import numpy as np
import pytest
import threadpoolctl
from reference import LAYOUTS

import gdfast

PRELUDE = """
import os, signal, sys, threading, time, warnings
import numpy as np
import gdfast
rng = np.random.default_rng(0)
X = rng.standard_normal((30_000, 20))
y = X[:, 0] + rng.logistic(size=len(X)) > 0
risk = gdfast.LinearRisk(X, y, "logistic", l2=1e-4)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process interfaces")


def run(code, prelude=PRELUDE, **environment):
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        capture_output=True,
        text=True,
        timeout=300,
        env=os.environ | environment,
        cwd=Path(__file__).parent,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def data(n=30_000, d=20):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d))
    return X, X[:, 0] + rng.logistic(size=n) > 0


def test_import_loads_only_numpy():
    code = """
    import sys, numpy
    before = set(sys.modules)
    import gdfast
    added = {name.split(".")[0] for name in set(sys.modules) - before}
    print(*added - sys.stdlib_module_names - {"numpy"})
    """
    assert run(code, prelude="") == ["gdfast"]


def test_thread_limits():
    code = """
    gdfast.show_config()
    import threadpoolctl
    with threadpoolctl.threadpool_limits(1):
        gdfast.show_config()
    """
    for environment, count in [
        ({"GDFAST_NUM_THREADS": "3", "OMP_NUM_THREADS": "5"}, "3"),
        ({"GDFAST_NUM_THREADS": "", "OMP_NUM_THREADS": "5,2"}, "5"),
    ]:
        words = run(code, **environment)
        assert [words[i + 1] for i, word in enumerate(words) if word == "threads:"] == [count, "1"]
    with threadpoolctl.threadpool_limits(7, user_api="gdfast"):
        assert gdfast.show_config()["threads"] == 7


@linux_only
def test_ctrl_c_ends_endless_runs():
    code = """
    small = gdfast.ConstantRisk([1.0, 2.0])
    for problem, method in [(risk, gdfast.GD), (small, gdfast.GD), (risk, gdfast.SGD)]:
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            gdfast.minimize(problem, method=method(1e-12), max_iter=10**15, n_threads=2)
        except KeyboardInterrupt:
            print(gdfast.minimize(risk).status)
    """
    assert run(code) == ["converged"] * 3


@linux_only
def test_fork_after_a_threaded_fit():
    code = """
    from entries import ENTRIES
    def fit_all():
        data = X[:9000], 1 + y[:9000], None
        return np.concatenate([np.ravel(call(*data)) for call in ENTRIES.values()])
    first = fit_all()
    if os.fork() == 0:
        os._exit(int(not np.array_equal(fit_all(), first)))
    print(os.wait()[1])
    """
    assert run(code, GDFAST_NUM_THREADS="3") == ["0"]


@linux_only
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer cannot run under a memory cap")
def test_a_problem_too_large_raises_memory_error():
    code = """
    import resource, scipy.sparse
    gdfast.minimize(risk)
    wide = scipy.sparse.csr_array(([1.0, 2.0], [0, 1], [0, 1, 2]), shape=(2, 20_000_000))
    used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (used + 700_000_000, -1))
    try:
        large = gdfast.LinearRisk(wide, [0, 1], "logistic", l2=1.0)
        gdfast.minimize(large, method="newton", history=True)
    except MemoryError:
        print(gdfast.minimize(risk).status)
    """
    assert run(code) == ["converged"]


@linux_only
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer cannot run under a memory cap")
def test_every_entry_survives_a_memory_cap():
    code = """
    import resource, scipy.sparse
    from entries import ENTRIES
    gdfast.minimize(risk)
    wide = scipy.sparse.eye_array(40, 2**28, format="csr")
    used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
    resource.setrlimit(resource.RLIMIT_AS, (used + 500_000_000, -1))
    for name, call in ENTRIES.items():
        try:
            call(wide, 1 + np.arange(40) % 2, None)
            print(name)
        except MemoryError:
            pass
    print(gdfast.minimize(risk).status)
    """
    assert run(code) == ["converged"]


@linux_only
@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer holds freed memory back")
def test_ten_thousand_fits_leak_nothing():
    code = """
    options = [{}, {"l1": 0.01}, {"loss": "absolute"}, {"loss": "softmax", "l2": 0.1}]
    for count in (1_000, 10_000):
        for i in range(count):
            small = gdfast.LinearRisk(X[:30, :3], y[:30], **options[i % 4])
            gdfast.minimize(small, history=True, callback=lambda x: None)
        print(int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE"))
    """
    before, after = map(int, run(code))
    assert after - before < 500_000


def test_a_risk_holds_the_data_and_a_result_does_not():
    X, y = data(200, 3)
    expected = gdfast.minimize(gdfast.LinearRisk(X.copy(), y)).x
    risk, watched = gdfast.LinearRisk(X, y), weakref.ref(X)
    del X, y
    result = gdfast.minimize(risk)
    np.testing.assert_array_equal(result.x, expected)
    del risk
    gc.collect()
    assert watched() is None


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_pass_does_not_copy_x(layout, dtype):
    X, y = data(5000, 200)
    X = LAYOUTS[layout](X.astype(dtype))
    tracemalloc.start()
    gdfast.LinearRisk(X, y, "logistic").gradient(np.zeros(201))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 200


def test_results_and_risks_pickle():
    X, y = data(200, 3)
    risk = gdfast.LinearRisk(X, np.where(y, "b", "a"), "logistic")
    result = gdfast.minimize(risk, history=True)
    again = pickle.loads(pickle.dumps(result))
    assert repr(again) == repr(result)
    assert again.status is gdfast.Status.converged
    np.testing.assert_array_equal(again.history.x, result.history.x)
    np.testing.assert_array_equal(again.predict(X), result.predict(X))
    assert pickle.loads(pickle.dumps(risk)).value(result.x) == risk.value(result.x)


def test_a_risk_sees_later_changes():
    X, y = data(50, 3)
    matrix, theta = LAYOUTS["csr"](X), np.ones(4)
    risk = gdfast.LinearRisk(matrix, y)
    before = risk.value(theta)
    risk.l2 = np.array(2.0)
    assert risk.value(theta) == pytest.approx(before + 6)
    matrix.indices[0] = 10**9
    with pytest.raises(ValueError, match="out of range"):
        risk.value(theta)
