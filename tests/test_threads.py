"""Every entry on the thread pool, and from several threads. ThreadSanitizer runs this file, so it
must not import polars, which crashes under it.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from entries import TARGET_ENTRIES
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import gdfast


def draw(n, d, density=1.0):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, d)) * (rng.random((n, d)) < density)
    y = 1.0 + (X[:, 0] + rng.logistic(size=n) > 0)
    return X if density == 1 else sp.csr_array(X), y, 1.0 + np.arange(n) % 3


def assert_same_bits_on_more_threads(call):
    results = []
    for count in (1, 3):
        with threadpool_limits(count, user_api="gdfast"):
            results.append(call())
    assert_array_equal(*results)


@pytest.mark.parametrize("entry", TARGET_ENTRIES)
def test_bits_do_not_depend_on_threads(entry):
    data = draw(9000, 20)
    assert_same_bits_on_more_threads(lambda: TARGET_ENTRIES[entry](*data))


@pytest.mark.parametrize("l1", [0.0, 0.01])
@pytest.mark.parametrize("loss", ["squared", "softmax", "hinge", gdfast.JointHuber()], ids=str)
@pytest.mark.parametrize("shape", [(150, 4500), (900, 330), (2500, 400, 0.05)], ids=str)
def test_bits_on_many_columns(shape, loss, l1):
    X, y, _ = draw(*shape)
    risk = gdfast.LinearRisk(X, y, loss, l2=0.02, l1=l1)
    assert_same_bits_on_more_threads(lambda: gdfast.minimize(risk).x)


@pytest.mark.parametrize("entry", TARGET_ENTRIES)
def test_concurrent_calls_get_the_serial_result(entry):
    data = draw(60, 3)
    expected = TARGET_ENTRIES[entry](*data)
    with ThreadPoolExecutor(8) as threads:
        for result in threads.map(lambda _: TARGET_ENTRIES[entry](*data), range(8)):
            assert_array_equal(result, expected)


def test_concurrent_fits_share_the_pool():
    X, y, _ = draw(30_000, 20)
    shared = gdfast.LinearRisk(X, y, "logistic")
    others = gdfast.LinearRisk(X, y, l1=1e-3), gdfast.LinearRisk(X, y, "softmax")
    risks = [shared, shared, *others] * 4
    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(lambda risk: gdfast.minimize(risk, n_threads=3), risks))
    for risk, result in zip(risks[:4], together[-4:], strict=True):
        assert_array_equal(result.x, gdfast.minimize(risk).x)
