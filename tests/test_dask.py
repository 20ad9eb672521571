"""Risks over Dask collections, on the local scheduler and on worker processes on loopback."""

import os
import signal
from unittest.mock import patch

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from distributed import Client, LocalCluster, wait
from reference import LOSSES, objective
from sklearn.base import clone
from test_chunks import make_rows

import gdfast
from gdfast import linear_model

UNEVEN = (0, 1, 39, 0, 293, 267)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    # A cluster sets OMP_NUM_THREADS and more in this process's environment.
    with (
        patch.dict(os.environ),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
    ):
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        yield client


@pytest.fixture(params=["local", "cluster"])
def scheduler(request):
    return request.getfixturevalue("client") if request.param == "cluster" else None


def split(array, rows=UNEVEN):
    return da.from_array(array, chunks=(rows, *array.shape[1:]))


def assert_optimal(result, *arguments, **options):
    whole = gdfast.LinearRisk(*arguments, **options)
    assert whole.value(result.x) == pytest.approx(gdfast.minimize(whole, tol=1e-10).fun, rel=1e-6)


@pytest.mark.parametrize(
    ("name", "penalty"),
    [("logistic", {"l2": 1e-3}), ("softmax", {"l2": 1e-3}), ("poisson", {"l1": 1e-2})],
)
def test_uneven_empty_and_one_class_partitions(scheduler, name, penalty):
    X, y, _ = make_rows(name)
    result = gdfast.minimize(gdfast.LinearRisk(split(X), split(y), name, **penalty))
    assert_optimal(result, X, y, name, **penalty)


@pytest.mark.parametrize("name", ["logistic", "softmax"])
def test_chunks_that_do_not_line_up(scheduler, name):
    X, y, weights = make_rows(name)
    offset = np.random.default_rng(2).random((600, 3) if name == "softmax" else 600)
    risk = gdfast.LinearRisk(
        da.from_array(X, chunks=(UNEVEN, 2)),
        split(y, (7, 0, 500, 93, 0)),
        name,
        sample_weight=weights,
        offset=split(offset, 77),
    )
    theta = np.linspace(0, 0.01, risk.n_parameters)
    value, gradient = objective(name, theta, X, y, sample_weight=weights, offset=offset)
    assert risk.value(theta) == pytest.approx(value, rel=1e-12)
    np.testing.assert_allclose(risk.gradient(theta), gradient, rtol=1e-10)


def test_unknown_chunk_sizes(scheduler):
    X, y, weights = make_rows("logistic")
    kept = weights > 0.3
    lazy_X, lazy_y = split(X, 200)[split(kept, 200)], split(y, 250)[split(kept, 250)]
    result = gdfast.minimize(gdfast.LinearRisk(lazy_X, lazy_y, "logistic"))
    assert_optimal(result, X[kept], y[kept], "logistic")


def test_frames_with_text_labels_and_lazy_predictions(scheduler):
    X, y, _ = make_rows("logistic")
    table = pd.DataFrame(X, columns=list("abcde")).assign(label=np.where(y > 0, "yes", "no"))
    table["e"] = table["e"].round().astype("Int64")
    lazy = dd.from_pandas(table, npartitions=4).query("a > 2.9")
    table, features = table.query("a > 2.9"), list("abcde")
    result = gdfast.minimize(gdfast.LinearRisk(lazy[features], lazy["label"], "logistic"))
    assert_optimal(result, table[features], table["label"], "logistic")
    assert result.feature_names == tuple(features)
    for predict in (result.predict, result.predict_proba, result.decision_function):
        predictions = predict(lazy[features])
        assert isinstance(predictions, da.Array)
        np.testing.assert_array_equal(predictions.compute(), predict(table[features]))
    with pytest.raises(ValueError, match="another order"):
        result.predict(lazy[features[::-1]])


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
def test_sparse_blocks(scheduler, layout):
    X, y, _ = make_rows("logistic")
    X = X * (X > 3)
    blocks = split(X).map_blocks(layout, meta=layout((0, 0)))
    result = gdfast.minimize(gdfast.LinearRisk(blocks, split(y), "logistic", l2=1e-3))
    assert_optimal(result, X, y, "logistic", l2=1e-3)
    np.testing.assert_allclose(result.predict_proba(blocks).compute(), result.predict_proba(X))


def test_constant_risk(scheduler):
    _, y, weights = make_rows("squared")
    result = gdfast.minimize(gdfast.ConstantRisk(split(y), sample_weight=split(weights, 100)))
    assert result.x == pytest.approx(np.average(y, weights=weights), rel=1e-12)


def test_predictions_with_an_offset_read_nothing_until_computed():
    X, y, offset = make_rows("poisson")
    result = gdfast.minimize(gdfast.LinearRisk(X, y, "poisson", offset=offset))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too soon")):
        lazy = result.predict(split(X), offset=split(offset, 77))
    np.testing.assert_allclose(lazy.compute(), np.exp(X @ result.coef + result.intercept + offset))


def test_same_bits_on_any_scheduler(cluster):
    X, y, _ = make_rows("logistic")

    def fit():
        return gdfast.minimize(gdfast.LinearRisk(split(X, 30), split(y, 30), "logistic")).x

    threaded = fit()
    with Client(cluster):
        np.testing.assert_array_equal(fit(), threaded)


def test_rows_stay_on_their_workers(client, monkeypatch):
    monkeypatch.setattr("gdfast._remote.sample._LEAST_VALUES_TO_SAMPLE", 0)
    X = da.random.default_rng(0).standard_normal((200_000, 20), chunks=(50_000, 20)).persist()
    y = (X[:, 0] + X[:, 1] ** 3 > 0).persist()
    wait([X, y])

    def sent():
        totals = client.run(lambda dask_worker: dask_worker.transfer_outgoing_bytes_total)
        return sum(totals.values())

    before = sent()
    assert gdfast.minimize(gdfast.LinearRisk(X, y, "logistic")).success
    assert sent() - before < X.nbytes / 40  # y may move once; the sample is a 24th of X


def test_a_worker_killed_in_mid_fit(client):
    X, y, _ = make_rows("logistic")
    risk = gdfast.LinearRisk(split(X, 100), split(y, 100), "logistic", l2=1e-3)
    holder = max(client.has_what().items(), key=lambda entry: len(entry[1]))[0]
    victims = [client.run(os.getpid)[holder]]

    def kill_once(_):
        if victims:
            os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    result = gdfast.minimize(risk, callback=kill_once)
    assert result.nit > 1
    assert holder not in client.has_what()
    assert_optimal(result, X, y, "logistic", l2=1e-3)


def test_errors_name_the_partition(scheduler):
    X, y, _ = make_rows("squared")
    with pytest.raises(ValueError, match="y has 599 rows, but X has 600"):
        gdfast.LinearRisk(split(X), split(y[1:], 100))
    X[45, 2] = np.inf
    with pytest.raises(ValueError, match="partition 4: X contains infinity at row 5, column 2"):
        gdfast.minimize(gdfast.LinearRisk(split(X), split(y)))


@pytest.mark.parametrize(
    ("name", "method"), [("quantile", None), ("hinge", None), ("squared", "sgd")]
)
def test_what_needs_rows_in_memory_is_refused_before_a_pass(name, method):
    X, y, _ = make_rows(name)
    risk = gdfast.LinearRisk(split(X), split(y), LOSSES[name][0], l2=0.1)
    no_work = dask.config.set(scheduler=lambda *_, **__: pytest.fail("a pass was made"))
    with no_work, pytest.raises(ValueError, match="memory"):
        gdfast.minimize(risk, method=method)


def test_blocks_that_change_between_rounds_are_an_error():
    X, y, _ = make_rows("squared")
    noisy = split(X).map_blocks(lambda block: block + np.random.default_rng().random())
    with pytest.raises(ValueError, match="changed between two passes"):
        gdfast.minimize(gdfast.LinearRisk(noisy, split(y)))


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("logistic", linear_model.LogisticRegression(class_weight="balanced")),
        ("softmax", linear_model.LogisticRegression(C=0.1, l1_ratio=0.5)),
        ("softmax", linear_model.LinearSVC()),
        ("softmax", linear_model.RidgeClassifier()),
        ("squared", linear_model.LinearRegression()),
        ("squared", linear_model.Ridge()),
        ("squared", linear_model.Lasso(alpha=0.01)),
        ("squared", linear_model.HuberRegressor()),
        ("squared", linear_model.SGDRegressor()),
        ("poisson", linear_model.PoissonRegressor()),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_estimators_match_their_fits_in_memory(name, estimator):
    X, y, weights = make_rows(name)
    expected = clone(estimator).fit(X, y, sample_weight=weights)
    fitted = clone(estimator).fit(split(X), split(y, 250), sample_weight=split(weights))
    np.testing.assert_allclose(fitted.coef_, expected.coef_, rtol=1e-2, atol=1e-4)
    predictions = fitted.predict(split(X))
    assert isinstance(predictions, da.Array)
    np.testing.assert_array_equal(predictions.compute(), fitted.predict(X))
    assert fitted.score(split(X), split(y)) == pytest.approx(fitted.score(X, y))


def test_an_estimator_on_the_cluster(client):
    X, y, _ = make_rows("logistic")
    table = pd.DataFrame(X, columns=list("abcde"))
    estimator = linear_model.LogisticRegression(class_weight="balanced")
    fitted = clone(estimator).fit(dd.from_pandas(table, npartitions=3), split(y))
    assert list(fitted.feature_names_in_) == list("abcde")
    np.testing.assert_allclose(fitted.coef_, estimator.fit(table, y).coef_, rtol=1e-2, atol=1e-4)


@pytest.mark.parametrize("name", ["QuantileRegressor", "RobustRegressor", "LassoCV", "RidgeCV"])
def test_estimators_that_need_rows_do_not_gather_them(name):
    X, y, _ = make_rows("squared")
    with pytest.raises((TypeError, ValueError), match=r"memory|Dask"):
        getattr(linear_model, name)().fit(split(X), split(y))
