"""Input as users have it gives the clean result, or an error that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from forms import spoil
from reference import LAYOUTS

import gdfast

RNG = np.random.default_rng(0)
X = RNG.integers(0, 4, (60, 3)).astype(float)
X[5] = 0
Y = (X @ [1, -1, 0.5] + RNG.logistic(size=60) > 0.7).astype(float)


def fit(X=X, y=Y, loss="logistic", **options):
    return gdfast.minimize(gdfast.LinearRisk(X, y, loss, **{"l2": 0.01} | options))


def test_bools_broadcast_views_and_one_feature():
    np.testing.assert_allclose(fit(X > 1).x, fit((X > 1) * 1.0).x, atol=1e-9)
    wide = np.broadcast_to(X[:, :1], (60, 2))
    np.testing.assert_allclose(fit(wide).x, fit(wide.copy()).x, atol=1e-9)
    for column in (X[:, 0], pd.Series(X[:, 0]), pl.Series(X[:, 0])):
        np.testing.assert_array_equal(fit(column).x, fit(X[:, :1].copy()).x)


@pytest.mark.parametrize(
    "wrap",
    [
        np.array,
        list,
        pd.Series,
        pl.Series,
        lambda y: np.array(y)[:, None],
        lambda y: pd.Series(y, dtype="category"),
    ],
)
@pytest.mark.parametrize("labels", [(0, 1), (-1, 1), (1, 2), (False, True), ("no", "yes")])
def test_forms_of_labels(labels, wrap):
    result = fit(y=wrap([labels[int(value)] for value in Y]))
    np.testing.assert_array_equal(result.x, fit().x)
    assert result.predict(X).tolist() == [labels[int(value)] for value in fit().predict(X)]


@pytest.mark.parametrize("loss", ["squared", "logistic", "softmax", "poisson", gdfast.JointHuber()])
def test_weights_are_repeats(loss):
    counts = np.arange(60) % 3
    y = Y + 7 * (np.arange(60) == 0)  # a class that only a row without weight has
    repeated = fit(np.repeat(X, counts, axis=0), np.repeat(y, counts), loss)
    np.testing.assert_allclose(fit(X, y, loss, sample_weight=counts).x, repeated.x, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-300, 1e300])
def test_weights_in_any_unit(unit):
    weights = 1.0 + np.arange(60)
    np.testing.assert_allclose(
        fit(1e6 * X, sample_weight=unit * weights).x, fit(1e6 * X, sample_weight=weights).x
    )


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("repeats", [1, 500])
def test_non_finite_x_is_located(layout, value, word, repeats):
    bad = LAYOUTS[layout](spoil(np.tile(X, (repeats, 1)), (41, 2), value))
    y = np.tile(Y, repeats)
    calls = [
        lambda: gdfast.LinearRisk(bad, y).value(np.zeros(4)),
        lambda: fit().predict(bad),
        *(
            lambda o=o: fit(bad, y, **o)
            for o in ({}, {"l1": 0.1}, {"loss": "absolute"}, {"loss": "hinge"}, {"loss": "tukey"})
        ),
        *(
            lambda m=m: gdfast.minimize(gdfast.LinearRisk(bad, y), method=m)
            for m in ("gd", "sgd", "lbfgs")
        ),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=f"X contains {word} at row 41, column 2"):
            call()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"X": X[:50]}, r"y has shape \(60,\).*\(50,\)"),
        ({"X": X[:0], "y": Y[:0]}, "empty"),
        ({"X": X[:, :0]}, "empty"),
        ({"X": X[None]}, "dimensions"),
        ({"X": [[1, 2], [3]]}, "rectangular"),
        ({"y": spoil(Y, 3, np.nan)}, "y contains NaN at row 3"),
        ({"y": spoil(Y, 3, np.inf), "loss": "squared"}, "y contains infinity at row 3"),
        ({"y": spoil(Y, 3, None)}, "missing.*row 3"),
        ({"y": pd.Series(["a", "b", None] * 20, dtype="string")}, "missing.*row 2"),
        ({"y": spoil(Y, 3, "a")}, "mixes"),
        ({"y": np.ones(60)}, "one class"),
        ({"sample_weight": Y}, "one class"),
        ({"y": np.arange(60) % 3}, "3 classes.*softmax"),
        ({"y": Y - 1, "loss": "poisson"}, "poisson loss needs non-negative"),
        ({"loss": "gamma"}, "gamma loss needs positive"),
        ({"loss": gdfast.Tweedie(2.5)}, "tweedie loss needs positive"),
        ({"sample_weight": np.zeros(60)}, "all zero"),
        ({"sample_weight": spoil(Y, 9, -2)}, "sample_weight contains -2.0 at row 9"),
        ({"offset": np.zeros(59)}, "offset has shape"),
        ({"l2": -1.0}, "l2 must be non-negative.*-1"),
        ({"l2": np.nan}, "l2"),
        ({"l1": [1, 2]}, "l1.*3 features"),
        ({"loss": "logisitc"}, "loss must be one of.*'logistic'"),
    ],
)
def test_errors_name_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        fit(**arguments)


@pytest.mark.parametrize(
    "options",
    [
        {"tol": -1},
        {"max_iter": 1.5},
        {"max_time": np.nan},
        {"n_threads": 0},
        {"history": "all"},
        {"method": "bfsg"},
        {"x0": [1, 2]},
        {"bounds": [(1, 0)]},
    ],
)
def test_bad_options(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        gdfast.minimize(gdfast.LinearRisk(X, Y), **options)


def test_prediction_checks_its_input():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    result = fit(frame, offset=X[:, 0])
    assert result.feature_names == ("a", "b", "c")
    np.testing.assert_allclose(
        result.decision_function(frame, offset=Y), X @ result.coef + result.intercept + Y
    )
    for given, offset, cause in [
        (frame[["b", "a", "c"]], 0, "another order"),
        (X[:, :2], 0, "2 features"),
        (frame, None, "offset"),
    ]:
        with pytest.raises(ValueError, match=cause):
            result.predict(given, offset=offset)


def test_malformed_sparse_matrices_never_crash():
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(300):
        matrix = (sp.csr_array if rng.random() < 0.5 else sp.csc_array)(X)
        early = gdfast.LinearRisk(matrix, Y)
        part = getattr(matrix, rng.choice(["indices", "indptr"]))
        part[rng.integers(len(part))] = rng.choice([-(2**31), -1, 0, 2, 61, 2**31 - 1])
        if rng.random() < 0.2:
            matrix.data = matrix.data[: rng.integers(len(matrix.data))]
        for make in (lambda e=early: e, lambda m=matrix: gdfast.LinearRisk(m, Y)):
            try:
                assert gdfast.minimize(make()).success
            except ValueError:
                refused += 1
    assert refused > 300


def test_a_nan_among_empty_columns_is_located():
    hashed = sp.csr_array(([1.0, np.nan], [5, 70_000], [0, 1, 2]), shape=(2, 100_000))
    with pytest.raises(ValueError, match="NaN at row 1, column 70000"):
        fit(hashed, [0, 1])
