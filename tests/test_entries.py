"""Every form of input, through every public entry: the clean result, or an error with the cause."""

import copy
import pickle
from functools import cache

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from entries import COUNT_ROWS, ENTRIES, ESTIMATORS, TARGET_ENTRIES, risk
from forms import MATRIX_FAULTS, MATRIX_FORMS, VECTOR_FORMS, spoil
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen, rosen_der
from sklearn.base import clone, is_classifier

import gdfast

RNG = np.random.default_rng(0)
X = RNG.integers(0, 4, (60, 3)).astype(float)
X[5] = 0
Y = 1.0 + (X @ [1, -1, 0.5] + RNG.logistic(size=60) > 0.7)
WEIGHTS = 1.0 + np.arange(60) % 3
# With sparse X a stream's columns are not centred, so its steps differ.
STREAMS = ("SGDRegressor-partial", "SGDClassifier-partial")


@cache
def clean(entry, sparse=False):
    return TARGET_ENTRIES[entry](sp.csr_array(X) if sparse else X, Y, WEIGHTS)


def snapshot(given):
    return pickle.dumps(copy.deepcopy(given))


@pytest.mark.parametrize("entry", ENTRIES)
def test_forms_of_x(entry):
    for name, form in MATRIX_FORMS.items():
        given = form(X)
        before = snapshot(given)
        expected = clean(entry, entry in STREAMS and sp.issparse(given))
        assert_allclose(ENTRIES[entry](given, Y, WEIGHTS), expected, atol=1e-5, err_msg=name)
        assert snapshot(given) == before, name


@pytest.mark.parametrize("entry", TARGET_ENTRIES)
def test_forms_of_targets_and_weights(entry):
    for name, form in VECTOR_FORMS.items():
        given = form(Y.copy()), form(WEIGHTS.copy())
        assert_array_equal(TARGET_ENTRIES[entry](X, *given), clean(entry), err_msg=name)
        assert [list(vector) for vector in given] == [list(Y), list(WEIGHTS)], name


@pytest.mark.parametrize("entry", ENTRIES)
def test_faults_of_x_are_named(entry):
    for fault, cause in MATRIX_FAULTS.values():
        with pytest.raises(ValueError, match=cause):
            ENTRIES[entry](fault(X), Y, WEIGHTS)


@pytest.mark.parametrize("entry", TARGET_ENTRIES)
def test_faults_of_targets_and_weights_are_named(entry):
    for y, weights, cause in [
        (spoil(Y, 3, np.nan), WEIGHTS, "NaN at row 3"),
        (spoil(Y, 3, None), WEIGHTS, "missing.*row 3"),
        (np.ma.masked_invalid(spoil(Y, 3, np.nan)), WEIGHTS, "masked.*row 3"),
        (Y + 1j, WEIGHTS, "(?i)complex"),
        (Y, spoil(WEIGHTS, 3, np.nan), "NaN at row 3"),
        (Y, np.ma.masked_invalid(spoil(WEIGHTS, 3, np.nan)), "masked.*row 3"),
        (Y, spoil(WEIGHTS, 3, -1), "negative"),
        (Y, 0 * WEIGHTS, "all zero"),
    ]:
        with pytest.raises(ValueError, match=cause):
            TARGET_ENTRIES[entry](X, y, weights)


@pytest.mark.parametrize("entry", [name for name in TARGET_ENTRIES if name not in COUNT_ROWS])
def test_weights_are_repeats(entry):
    counts = np.arange(60) % 4
    rows = np.repeat(np.arange(60), counts)
    counts[0] += 1  # the first row is predicted
    rows = np.append(0, rows)
    call = TARGET_ENTRIES[entry]
    assert_allclose(call(X, Y, counts), call(X[rows], Y[rows], None), atol=1e-5)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_prediction_names_faults(name):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    with pytest.raises(ValueError, match="same order"):
        clone(ESTIMATORS[name]).fit(frame, Y).predict(pl.DataFrame(frame).select("b", "a", "c"))
    model = clone(ESTIMATORS[name]).fit(X, Y)
    for fault, cause in MATRIX_FAULTS.values():
        if not isinstance(given := fault(X), pl.DataFrame):  # which has names
            with pytest.raises(ValueError, match=cause):
                model.predict(given)


@pytest.mark.parametrize("name", [name for name in ESTIMATORS if is_classifier(ESTIMATORS[name])])
def test_classifiers_take_any_labels(name):
    model = clone(ESTIMATORS[name])
    expected = model.fit(X, Y).predict(X).astype(int) - 1
    for labels in [(0, 1), (-1, 1), (False, True), ("no", "yes")]:
        given = pd.Series([labels[int(y) - 1] for y in Y])
        assert model.fit(X, given).predict(X).tolist() == [labels[k] for k in expected]
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, np.ones(60))


DASK_FORMS = {
    **{
        name: lambda a, name=name: da.from_array(MATRIX_FORMS[name](a), chunks=(25, 2))
        for name in ("i1", "f2", ">f8", "O", "read-only", "reversed", "unaligned", "unmasked")
    },
    "sparse": lambda a: da.from_array(a, chunks=(25, 3)).map_blocks(MATRIX_FORMS["untidy"]),
    "frame": lambda a: dd.from_pandas(MATRIX_FORMS["pandas-mixed"](a), npartitions=3),
}


@pytest.mark.parametrize("form", DASK_FORMS)
def test_forms_of_dask_blocks(form):
    given = DASK_FORMS[form](X)
    result = gdfast.minimize(risk(given, Y, WEIGHTS), tol=1e-12)
    assert_allclose(result.x, clean("dask"), atol=1e-6)
    assert_allclose(result.decision_function(given).compute(), result.decision_function(X))


@pytest.mark.parametrize("fault", ["nan", "none", "masked", "text", "complex"])
def test_faults_of_dask_blocks_are_named(fault):
    spoilt, cause = MATRIX_FAULTS[fault]
    with pytest.raises(ValueError, match=cause):
        gdfast.minimize(risk(da.from_array(spoilt(X), chunks=(25, 3)), Y, None))


@pytest.mark.parametrize("form", MATRIX_FORMS)
def test_forms_of_a_table_for_location(form):
    given = MATRIX_FORMS[form](X)
    assert_array_equal(gdfast.location(given, "absolute", axis=0), np.median(X, axis=0))


@pytest.mark.parametrize("form", VECTOR_FORMS)
def test_forms_of_a_point(form):
    x = np.array([2.0, 0, 1, 3])
    given, own = VECTOR_FORMS[form](x.copy()), risk(X, Y, None)
    for call in [
        own.gradient,
        lambda x: gdfast.minimize(own, x).x,
        lambda x: gdfast.minimize(rosen, x, jac=rosen_der).x,
        lambda x: gdfast.gradient_descent(lambda h: h - 1, x, 0.5),
        lambda x: gdfast.classify_point(rosen, x),
        lambda x: bool(gdfast.check_gradient(rosen, x, rosen_der)),
    ]:
        assert_array_equal(call(given), call(x))
    assert list(given) == [2, 0, 1, 3]
