"""Each estimator gives the model and the attributes of scikit-learn's class."""

import inspect
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.linear_model
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.metrics import d2_tweedie_score

from gdfast import linear_model as lm

rng = np.random.default_rng(0)
X = rng.standard_normal((120, 5)) + rng.standard_normal((120, 1)) / 2
SCORE = X @ [1.0, -0.7, 0.4, 0, 0] + 0.3
WEIGHT = rng.uniform(0.2, 3, 120)
NOISY = SCORE + rng.standard_normal(120)
TARGETS = {
    "real": NOISY,
    "column": NOISY[:, None],
    "two": np.column_stack([NOISY, X[:, 3] + rng.standard_normal(120)]),
    "count": rng.poisson(np.exp(SCORE / 2)).astype(float),
    "positive": rng.gamma(3, np.exp(SCORE / 2) / 3),
    "binary": np.where(NOISY > 0.8, "yes", "no"),
    "three": np.digitize(NOISY, [-0.6, 0.6]) * 2 + 1,
    "labels": np.column_stack([NOISY > 0, X[:, 1] > 0, X[:, 2] > 1]).astype(int),
}
SAGA = {"solver": "saga", "random_state": 0}
NO_INTERCEPT = {"fit_intercept": False}
CASES = [
    ("LinearRegression", "real", {}),
    ("LinearRegression", "column", {}),
    ("LinearRegression", "two", NO_INTERCEPT),
    ("LinearRegression", "two", {"positive": True}),
    ("Ridge", "real", {"alpha": 20}),
    ("Ridge", "column", {"solver": "lsqr"}),
    ("Ridge", "two", {"alpha": [3.0, 50.0]}),
    ("Ridge", "real", {"positive": True, **NO_INTERCEPT}),
    ("RidgeClassifier", "binary", {"class_weight": {"yes": 3}}),
    ("RidgeClassifier", "three", {"class_weight": "balanced", "alpha": 9}),
    ("RidgeClassifier", "labels", {"class_weight": "balanced"}),
    ("Lasso", "real", {"alpha": 0.1}),
    ("Lasso", "two", {"alpha": 0.05, "positive": True}),
    ("ElasticNet", "column", {"alpha": 0.2, "l1_ratio": 0.3}),
    ("ElasticNet", "real", {"alpha": 0.2, **NO_INTERCEPT}),
    ("LogisticRegression", "binary", {"C": 0.1, "class_weight": "balanced"}),
    ("LogisticRegression", "binary", {"C": np.inf, **NO_INTERCEPT}),
    ("LogisticRegression", "three", {"C": 0.3, "class_weight": {1: 2.0}}),
    ("LogisticRegression", "binary", {"C": 0.1, "l1_ratio": 1.0, **SAGA}),
    ("LogisticRegression", "three", {"C": 0.1, "l1_ratio": 0.4, **SAGA}),
    # LIBLINEAR penalises its intercept, so these go without.
    ("LinearSVC", "binary", {"C": 0.2, "class_weight": "balanced", **NO_INTERCEPT}),
    ("LinearSVC", "three", {"class_weight": {1: 3.0}, **NO_INTERCEPT}),
    ("LinearSVC", "binary", {"C": 0.05, "penalty": "l1", **NO_INTERCEPT}),
    ("LinearSVC", "binary", {"C": 0.2, "loss": "hinge", **NO_INTERCEPT}),
    ("HuberRegressor", "real", {"alpha": 5.0, "epsilon": 1.2}),
    ("HuberRegressor", "real", NO_INTERCEPT),
    ("QuantileRegressor", "real", {"alpha": 0.02, "quantile": 0.7}),
    ("QuantileRegressor", "real", {"alpha": 0, **NO_INTERCEPT}),
    ("PoissonRegressor", "count", {"alpha": 0.3}),
    ("GammaRegressor", "positive", {"alpha": 0.1, **NO_INTERCEPT}),
    ("TweedieRegressor", "real", {}),
    ("TweedieRegressor", "count", {"power": 1.5, "alpha": 0.1}),
    ("TweedieRegressor", "positive", {"power": 3}),
    ("TweedieRegressor", "positive", {"link": "log"}),
    ("RidgeCV", "real", {"store_cv_results": True}),
    ("RidgeCV", "two", {"alpha_per_target": True, "alphas": [1, 9, 40], "store_cv_results": True}),
    ("RidgeCV", "column", {"scoring": "r2", "store_cv_results": True, **NO_INTERCEPT}),
    ("RidgeCV", "two", {"scoring": "neg_mean_absolute_error", "alpha_per_target": True}),
    ("RidgeCV", "two", {"cv": 3, "alphas": [30.0, 0.0, 3.0]}),
    ("RidgeCV", "real", {"cv": 3, "scoring": "neg_mean_absolute_error"}),
    ("LassoCV", "real", {"alphas": 8}),
    ("LassoCV", "real", {"alphas": [0.01, 0.3, 0.1], "positive": True, **NO_INTERCEPT}),
    ("ElasticNetCV", "real", {"alphas": 6, "l1_ratio": [0.2, 0.9], "eps": 0.01, "cv": 3}),
    ("LogisticRegressionCV", "binary", {"Cs": 3, "cv": 3, "class_weight": "balanced"}),
    ("LogisticRegressionCV", "three", {"Cs": [1, 0.01], "cv": 2, "scoring": "neg_log_loss"}),
    ("LogisticRegressionCV", "binary", {"Cs": [0.01, 1], "scoring": "roc_auc", "refit": False}),
    ("LogisticRegressionCV", "three", {"Cs": 2, "cv": 2, "use_legacy_attributes": False}),
    ("LogisticRegressionCV", "three", {"Cs": [0.2, 0.4], "cv": 2, "l1_ratios": [0, 0.5], **SAGA}),
]
# These depend on the algorithm.
UNLIKE = {"n_iter_", "solver_", "dual_gap_"}


def peer(name):
    return getattr(sklearn.svm if name == "LinearSVC" else sklearn.linear_model, name)


def fit_both(name, settings, *data, tight=True):
    parameters = inspect.signature(peer(name)).parameters
    if tight:
        limits = {"tol": 1e-10, "max_iter": 100_000}
        settings = {key: limits[key] for key in limits if key in parameters} | settings
    with warnings.catch_warnings(action="ignore"):
        theirs = peer(name)(**settings).fit(*data)
    return getattr(lm, name)(**settings).fit(*data), theirs


def fitted(model):
    attributes = {}
    for name, value in vars(model).items():
        if name.endswith("_") and not name.startswith("_"):
            items = value.items() if isinstance(value, dict) else [("", value)]
            attributes |= {(name, key): np.asarray(each) for key, each in items}
    return attributes


def case_id(case):
    return "-".join([*case[:2], *case[2]])


@pytest.mark.parametrize("weight", [None, WEIGHT], ids=["plain", "weighted"])
@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_same_model(case, weight):
    name, kind, settings = case
    y = TARGETS[kind]
    ours, theirs = fit_both(name, settings, X, y, weight)
    expected, actual = fitted(theirs), fitted(ours)
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        assert actual[key].shape == value.shape, key
        if key[0] in UNLIKE:
            continue
        if value.dtype.kind == "f":
            assert_allclose(actual[key], value, atol=2e-4, err_msg=str(key))
        else:
            assert_array_equal(actual[key], value, err_msg=str(key))
    for method in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        assert hasattr(ours, method) == hasattr(theirs, method)
        if hasattr(theirs, method):
            value = getattr(theirs, method)(X)
            if value.dtype.kind == "f":
                assert_allclose(getattr(ours, method)(X), value, 1e-3, 1e-3, strict=True)
            else:
                assert_array_equal(getattr(ours, method)(X), value, strict=True)
    scores = [model.score(X, y, sample_weight=weight) for model in (ours, theirs)]
    assert scores[0] == pytest.approx(scores[1], abs=1e-4)


@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_same_types_in_single_precision(case):
    name, kind, settings = case
    single = X.astype(np.float32)
    ours, theirs = fit_both(name, settings, single, TARGETS[kind], tight=False)
    assert ours.coef_.dtype == theirs.coef_.dtype
    assert np.asarray(ours.intercept_).dtype == np.asarray(theirs.intercept_).dtype
    assert ours.predict(single).dtype == theirs.predict(single).dtype


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_matrix])
@pytest.mark.parametrize("case", CASES, ids=case_id)
def test_sparse_equals_dense(case, layout):
    name, kind, settings = case
    thinned = X * (abs(X) > 0.4)
    model = getattr(lm, name)(**settings)
    if hasattr(model, "tol"):
        model.tol = 1e-8
    expected = model.fit(thinned, TARGETS[kind], WEIGHT).coef_
    assert_allclose(model.fit(layout(thinned), TARGETS[kind], WEIGHT).coef_, expected, atol=1e-4)


@pytest.mark.parametrize("name", sorted({case[0] for case in CASES}))
def test_same_constructor(name):
    ours = dict(inspect.signature(getattr(lm, name)).parameters)
    if name in ("PoissonRegressor", "GammaRegressor", "TweedieRegressor"):
        del ours["l1_ratio"]
    theirs = inspect.signature(peer(name)).parameters
    assert [(p.name, p.kind, p.default) for p in ours.values()] == [
        (p.name, p.kind, p.default) for p in theirs.values()
    ]


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_samples", [4, 30], ids=["wide", "tall"])
def test_leaving_one_out_equals_refitting(layout, n_samples):
    part, y, weight = X[:n_samples], NOISY[:n_samples], WEIGHT[:n_samples]
    model = lm.RidgeCV([0.3], scoring="r2", store_cv_results=True).fit(layout(part), y, weight)
    ridge = sklearn.linear_model.Ridge(0.3)
    for i in range(4):
        ridge.fit(part, y, weight * (np.arange(n_samples) != i))
        assert model.cv_results_[i, 0] == pytest.approx(ridge.predict(part)[i])
    assert_allclose(model.predict(part), ridge.fit(part, y, weight).predict(part))


def test_leaving_one_out_on_raw_columns():
    raw = np.column_stack([1.8e12 + 1e10 * X[:, 0], X[:, 1:] / 10])
    model = lm.RidgeCV([0.5, 5000]).fit(raw, NOISY)
    assert_allclose(model.coef_, lm.Ridge(0.5).fit(raw, NOISY).coef_, rtol=1e-7)


@pytest.mark.parametrize("kind", ["binary", "three"])
def test_crammer_singer(kind):
    settings = {"multi_class": "crammer_singer", "C": 0.3, **NO_INTERCEPT}
    ours, theirs = fit_both("LinearSVC", settings, X, TARGETS[kind])
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)


def test_svc_does_not_penalise_its_intercept():
    near = lm.LinearSVC(C=0.01).fit(X, TARGETS["binary"])
    far = lm.LinearSVC(C=0.01).fit(X + 1000, TARGETS["binary"])
    assert_allclose(far.decision_function(X + 1000), near.decision_function(X), atol=1e-6)


def test_glm_with_l1_and_offset():
    y, offset = TARGETS["count"], np.log(WEIGHT)

    def objective(z):
        w = z[:5] - z[5:10]
        h = X @ w + z[10] + offset
        return np.mean(np.exp(h) - y * h) + 0.2 * (0.6 * z[:10].sum() + 0.2 * w @ w)

    bounds = [(0, None)] * 10 + [(None, None)]
    z = minimize(objective, np.zeros(11), bounds=bounds, tol=1e-14).x
    model = lm.PoissonRegressor(alpha=0.2, l1_ratio=0.6, tol=1e-8).fit(X, y, offset=offset)
    assert_allclose(model.coef_, z[:5] - z[5:10], atol=1e-5)
    assert (model.coef_ == 0).any()
    mean = model.predict(X, offset=offset)
    assert_allclose(mean, WEIGHT * np.exp(X @ model.coef_ + model.intercept_))
    null = WEIGHT * y.sum() / WEIGHT.sum()
    left = [1 - d2_tweedie_score(y, each, power=1) for each in (mean, null)]
    assert model.score(X, y, offset=offset) == pytest.approx(1 - left[0] / left[1])


def test_an_offset_is_never_forgotten():
    y = TARGETS["count"]
    model = lm.PoissonRegressor().fit(X, y, offset=np.log(WEIGHT))
    with pytest.raises(ValueError, match="offset"):
        model.predict(X)
    with pytest.raises(ValueError, match="offset"):
        model.score(X, y)
    assert model.fit(X, y).predict(X).shape == y.shape


@pytest.mark.parametrize("loss", ["welsch", "tukey"])
def test_robust_regressor_ignores_outliers(loss):
    y = SCORE + 0.1 * (NOISY - SCORE)
    y[:25] += 50
    model = lm.RobustRegressor(loss).fit(X, y)
    assert_allclose(model.coef_, [1.0, -0.7, 0.4, 0, 0], atol=0.04)
    assert 0.07 < model.scale_ < 0.2
    assert_array_equal(model.outliers_, abs(y - SCORE) > 3 * model.scale_)
    assert model.outliers_[:25].all()
    assert model.weights_[:25].max() < 1e-12


@pytest.mark.parametrize("loss", ["welsch", "tukey"])
def test_robust_regressor_is_an_elastic_net_with_its_weights(loss):
    y = NOISY + 30 * (np.arange(120) < 10)
    model = lm.RobustRegressor(loss, scale=1.0, alpha=0.1, l1_ratio=0.5, tol=1e-8).fit(X, y, WEIGHT)
    weight = WEIGHT * model.weights_
    net = sklearn.linear_model.ElasticNet(0.1 * WEIGHT.sum() / weight.sum(), tol=1e-12)
    assert model.scale_ == 1.0
    assert_allclose(model.coef_, net.fit(X, y, weight).coef_, atol=1e-5)
