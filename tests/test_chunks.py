"""Risks over chunks and mapped files, against NumPy and the same rows in memory."""

import pickle
import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from reference import LAYOUTS, LOSSES, draw_targets, objective

import gdfast
from gdfast._remote import chunks as chunks_module
from gdfast._remote import sample as sample_module

SMOOTH = [name for name in LOSSES if name not in ("absolute", "quantile", "hinge")]
CUTS = [0, 0, 1, 40, 40, 333, 600]  # with empty chunks, and one of a single row


def make_rows(name, n=600, d=5):
    """Return raw columns, sorted by target so that the first chunks hold one class."""
    rng = np.random.default_rng(0)
    Z = rng.standard_normal((n, d))
    y = draw_targets(name, Z @ rng.standard_normal(d) / 3, rng)
    order = np.argsort(y, kind="stable")
    weights = rng.random(n) * (np.arange(n) % 5 > 0)
    return (Z * np.logspace(-1, 2, d) + 3)[order], y[order], weights


def cut(*columns, layout=np.asarray):
    return [
        (layout(columns[0][a:b]), *(column[a:b] for column in columns[1:]))
        for a, b in pairwise(CUTS)
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", LOSSES)
def test_value_and_gradient_match_numpy(name, layout):
    X, y, weights = make_rows(name)
    chunks = cut(X, y, weights, layout=LAYOUTS[layout])
    risk = gdfast.LinearRisk.from_chunks(chunks, LOSSES[name][0], l2=0.1)
    theta = np.random.default_rng(1).standard_normal(risk.n_parameters) / 300
    value, gradient = objective(name, theta, X, y, l2=0.1, sample_weight=weights)
    assert risk.value(theta) == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(risk.gradient(theta), gradient, rtol=1e-10)


@pytest.mark.parametrize("penalty", [{"l2": 1e-3}, {"l1": 1e-2}, {"l1": 1e-2, "l2": 1e-2}])
@pytest.mark.parametrize(
    "loss", [LOSSES[name][0] for name in SMOOTH] + [gdfast.JointHuber()], ids=str
)
def test_reaches_the_optimum_in_memory(loss, penalty):
    X, y, weights = make_rows(next((n for n in LOSSES if LOSSES[n][0] == loss), "squared"))
    whole = gdfast.LinearRisk(X, y, loss, sample_weight=weights, **penalty)
    result = gdfast.minimize(gdfast.LinearRisk.from_chunks(cut(X, y, weights), loss, **penalty))
    assert whole.value(result.x) == pytest.approx(gdfast.minimize(whole, tol=1e-10).fun, rel=1e-6)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array, pd.DataFrame])
def test_layouts_text_labels_and_standardize(layout):
    X, y, _ = make_rows("softmax")
    labels = np.array(["a", "bb", "ccc"], dtype=object)[y.astype(int)]
    options = {"l2": 0.01, "standardize": True}
    chunks = cut(X, labels, layout=layout)
    result = gdfast.minimize(gdfast.LinearRisk.from_chunks(chunks, "softmax", **options), tol=1e-12)
    expected = gdfast.minimize(gdfast.LinearRisk(X, labels, "softmax", **options), tol=1e-12)
    assert list(result.classes) == ["a", "bb", "ccc"]
    np.testing.assert_allclose(result.predict_proba(X), expected.predict_proba(X), atol=1e-5)


def test_timestamps_keep_their_digits():
    t = 1.8e12 + 1000.0 * np.arange(600)
    y = 0.004 * (t - t[0]) + 7
    result = gdfast.minimize(gdfast.LinearRisk.from_chunks(cut(t, y)))
    assert result.coef == pytest.approx([0.004], rel=1e-10)


def test_generator_function_may_reuse_its_buffer():
    X, y, _ = make_rows("squared")
    buffer = np.empty((100, 5))

    def read():
        for i in range(0, 600, 100):
            buffer[:] = X[i : i + 100]
            yield buffer, y[i : i + 100]

    expected = np.linalg.lstsq(np.column_stack([X, np.ones(600)]), y)[0]
    np.testing.assert_allclose(gdfast.minimize(gdfast.LinearRisk.from_chunks(read)).x, expected)


def test_a_risk_over_a_list_pickles():
    X, y, _ = make_rows("logistic")
    risk = gdfast.LinearRisk.from_chunks(cut(X, y), "logistic")
    assert pickle.loads(pickle.dumps(risk)).value(np.ones(6)) == risk.value(np.ones(6))


def test_one_shot_iterator_is_refused():
    X, y, _ = make_rows("squared")
    with pytest.raises(TypeError, match="one-shot"):
        gdfast.LinearRisk.from_chunks(chunk for chunk in cut(X, y))
    used_up = iter(cut(X, y))
    with pytest.raises(ValueError, match="there were 6, and now 0"):
        gdfast.minimize(gdfast.LinearRisk.from_chunks(lambda: used_up))


CHANGES = {
    "one value": lambda chunks: chunks[4][0].__setitem__((100, 3), 1.0),
    "every sign": lambda chunks: np.negative(chunks[5][0], out=chunks[5][0]),
    "one label": lambda chunks: chunks[2][1].__setitem__(7, 1.0),
    "one weight": lambda chunks: chunks[4][2].__setitem__(1, 2.0),
    "order": lambda chunks: chunks.reverse(),
    "fewer": lambda chunks: chunks.pop(),
    "more": lambda chunks: chunks.append(chunks[2]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_source_that_changes_is_an_error(change):
    chunks = cut(*make_rows("logistic"))
    risk = gdfast.LinearRisk.from_chunks(chunks, "logistic")
    CHANGES[change](chunks)
    with pytest.raises(ValueError, match="changed between two passes"):
        gdfast.minimize(risk)


X2, Y2 = np.arange(6.0).reshape(3, 2), np.array([0.0, 1.0, 1.0])
NAMED = pd.DataFrame(X2, columns=["a", "b"])


@pytest.mark.parametrize(
    ("chunks", "loss", "message"),
    [
        ([], "squared", "empty"),
        ([(X2[:0], Y2[:0])], "squared", "empty"),
        ([(X2, Y2), (X2[:, :1], Y2)], "squared", "chunk 1 has 1 features, but chunk 0 has 2"),
        ([(NAMED, Y2), (NAMED[["b", "a"]], Y2)], "squared", "column names"),
        ([(X2, Y2), (X2, Y2[:2])], "squared", "in chunk 1: y has shape"),
        ([(X2, Y2), (X2[:0], Y2)], "squared", "in chunk 1: y has shape"),
        ([(X2, Y2), (X2 * [1, np.nan], Y2)], "squared", "chunk 1: X contains NaN at row 0, col"),
        ([(X2, Y2, 0 * Y2)], "squared", "all zero"),
        ([(X2, Y2, Y2), (X2, np.ones(3))], "logistic", "one class"),
        ([(X2, Y2), (X2, Y2 + 1)], "logistic", "3 classes"),
        ([(X2, Y2), (X2, ["0", "1", "1"])], "softmax", "mixes labels"),
        ([(X2, Y2)], "huber", "automatic scale"),
        ([(X2, Y2)], "absolute", "memory"),
    ],
)
def test_bad_chunks_are_named(chunks, loss, message):
    with pytest.raises(ValueError, match=message):
        gdfast.minimize(gdfast.LinearRisk.from_chunks(chunks, loss))


def test_a_chunk_must_be_a_pair_or_a_triple():
    with pytest.raises(TypeError, match=r"chunk 0 must be \(X, y\)"):
        gdfast.LinearRisk.from_chunks([X2])


def test_a_method_that_needs_rows_says_so():
    with pytest.raises(ValueError, match="Newton, the default"):
        gdfast.minimize(gdfast.LinearRisk.from_chunks([(X2, Y2)]), method="sgd")


def test_an_error_in_the_source_reaches_the_caller():
    readings = []

    def read():
        readings.append(None)
        if len(readings) == 3:
            raise OSError("the disk is gone")
        return cut(*make_rows("logistic"))

    with pytest.raises(OSError, match="disk is gone"):
        gdfast.minimize(gdfast.LinearRisk.from_chunks(read, "logistic"))


@pytest.fixture
def small_slices(monkeypatch):
    """Make files of a few megabytes count as large."""
    monkeypatch.setattr(chunks_module, "_MAX_ALLOCATED", 1 << 20)
    monkeypatch.setattr(chunks_module, "_SLICE_BYTES", 1 << 17)


def fit_and_peak(make_risk):
    gdfast.minimize(make_risk())  # imports whatever a fit needs
    tracemalloc.start()
    try:
        return gdfast.minimize(make_risk()), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.usefixtures("small_slices")
@pytest.mark.parametrize(
    ("dtype", "order", "columns"),
    [("f8", "C", 12), ("f4", "F", 12), ("f8", "C", 11), ("i4", "C", 12), (">f8", "F", 12)],
)
@pytest.mark.parametrize("n", [50_000, 150_000])
def test_mapped_file_is_not_copied(tmp_path, dtype, order, columns, n):
    X, y, weights = make_rows("logistic", n, 12)
    np.save(tmp_path / "X.npy", X.astype(dtype, order=order))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")[:, :columns]
    options = {"l2": 1e-4, "sample_weight": weights, "offset": 0.5}
    result, peak = fit_and_peak(lambda: gdfast.LinearRisk(mapped, y, "logistic", **options))
    expected = gdfast.minimize(gdfast.LinearRisk(np.array(mapped), y, "logistic", **options))
    assert result.fun == pytest.approx(expected.fun, rel=1e-6)
    assert peak < mapped.nbytes / 2


@pytest.mark.usefixtures("small_slices")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_risk_over_a_mapped_file(tmp_path, dtype):
    y = np.memmap(tmp_path / "y", dtype, "w+", shape=2_000_000)
    y[:] = np.random.default_rng(0).random(len(y)) + 5
    result, peak = fit_and_peak(lambda: gdfast.ConstantRisk(y))
    assert result.x == pytest.approx(y.mean(dtype=np.float64), rel=1e-12)
    assert peak < y.nbytes / 10


@pytest.mark.usefixtures("small_slices")
def test_mapped_file_and_targets_of_different_lengths(tmp_path):
    X = np.memmap(tmp_path / "X", np.int32, "w+", shape=(100_000, 3))
    with pytest.raises(ValueError, match="y has 100001 rows, but X has 100000"):
        gdfast.LinearRisk(X, np.zeros(100_001))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_sample_saves_readings_of_large_sorted_data(monkeypatch, layout):
    X, y, weights = make_rows("logistic", 30_000)
    y[X[:, 0] > 3], y[X[:, 0] < 2.9] = 1, -1  # a strong signal, which takes many steps
    readings = []

    def read():
        readings.append(None)
        for i in range(0, len(y), 7000):
            yield LAYOUTS[layout](X[i : i + 7000]), y[i : i + 7000], weights[i : i + 7000]

    cold = gdfast.minimize(gdfast.LinearRisk.from_chunks(read, "logistic"))
    cold_readings = len(readings)
    monkeypatch.setattr(sample_module, "_LEAST_VALUES_TO_SAMPLE", 0)
    warm = gdfast.minimize(gdfast.LinearRisk.from_chunks(read, "logistic"))
    assert warm.fun == pytest.approx(cold.fun, rel=1e-6)
    assert len(readings) - cold_readings < cold_readings


def test_l1_with_too_many_features_for_a_hessian():
    rng = np.random.default_rng(0)
    X = sp.random_array((2000, 6000), density=0.005, format="csr", rng=rng)
    y = X @ rng.standard_normal(6000) > 0
    chunks = [(X[i : i + 500], y[i : i + 500]) for i in range(0, 2000, 500)]
    result = gdfast.minimize(gdfast.LinearRisk.from_chunks(chunks, "logistic", l1=3e-4))
    expected = gdfast.minimize(gdfast.LinearRisk(X, y, "logistic", l1=3e-4), tol=1e-10)
    assert result.fun == pytest.approx(expected.fun, rel=1e-6)
