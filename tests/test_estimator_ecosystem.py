"""The estimators among scikit-learn's other tools."""

import io
import pickle
import subprocess
import sys

import dask.array as da
import joblib
import numpy as np
import pytest
import sklearn
import sklearn.linear_model
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from gdfast import linear_model as lm

rng = np.random.default_rng(0)
X = rng.standard_normal((150, 4))
EXPOSURE = rng.uniform(0.5, 2, 150)
COUNTS = rng.poisson(EXPOSURE * np.exp(X[:, 0] / 2))
Y = 1 + (COUNTS > 1)


def test_grid_search_in_worker_processes():
    def search(model, n_jobs):
        grid = {"logisticregression__C": [0.001, 0.03, 1]}
        pipeline = make_pipeline(StandardScaler(), model)
        return GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=n_jobs).fit(X, Y)

    # With no size limit, the workers get X as a read-only memmap.
    with joblib.parallel_config(max_nbytes=0):
        ours = search(lm.LogisticRegression(), 2)
    theirs = search(sklearn.linear_model.LogisticRegression(tol=1e-9), None)
    assert_allclose(*(s.cv_results_["mean_test_score"] for s in (ours, theirs)), rtol=1e-6)


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        assert module.startswith("numpy") or name in lm.__all__, (module, name)
        return super().find_class(module, name)


@pytest.mark.parametrize("name", lm.__all__)
def test_a_pickle_holds_only_arrays_and_numbers(name):
    model = getattr(lm, name)().fit(X, Y if name != "RobustRegressor" else X[:, 0] + EXPOSURE)
    copy = PlainUnpickler(io.BytesIO(pickle.dumps(model))).load()
    assert_array_equal(copy.predict(X), model.predict(X))


def test_an_offset_is_routed():
    offset, folds = np.log(EXPOSURE), [(np.arange(100), np.arange(100, 150))]
    direct = lm.PoissonRegressor().fit(X[:100], COUNTS[:100], offset=offset[:100])
    with sklearn.config_context(enable_metadata_routing=True):
        model = lm.PoissonRegressor().set_fit_request(offset=True).set_score_request(offset=True)
        scores = cross_val_score(model, X, COUNTS, cv=folds, params={"offset": offset})
    assert_allclose(scores, direct.score(X[100:], COUNTS[100:], offset=offset[100:]))


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV", "ElasticNetCV", "LogisticRegressionCV"])
def test_groups_are_routed(name):
    groups, splitter = np.arange(150) % 7, GroupKFold(3)
    expected = getattr(lm, name)(cv=list(splitter.split(X, Y, groups))).fit(X, Y)
    model = getattr(lm, name)(cv=splitter)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, Y, groups=groups)
    with sklearn.config_context(enable_metadata_routing=True):
        assert_array_equal(model.fit(X, Y, groups=groups).coef_, expected.coef_)


@pytest.mark.parametrize(
    "model",
    [lm.LogisticRegression(), lm.PoissonRegressor(), lm.HuberRegressor(), lm.Lasso(0.01)],
    ids=repr,
)
def test_a_warm_start_at_the_minimum_needs_one_iteration(model):
    y = Y if isinstance(model, lm.LogisticRegression) else COUNTS
    model = clone(model).set_params(warm_start=True)
    coef = model.fit(X, y).coef_
    assert_allclose(model.set_params(max_iter=1).fit(X, y).coef_, coef, atol=1e-6)


def test_sparsify_and_densify():
    model = lm.LogisticRegression(C=0.1, l1_ratio=1).fit(X, Y)
    coef, expected = model.coef_, model.predict_proba(X)
    assert model.sparsify().coef_.nnz == np.count_nonzero(coef) < 4
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(model.densify().coef_, coef)


@pytest.mark.parametrize(
    ("old", "new"),
    [({"penalty": "l1"}, {"l1_ratio": 1}), ({"penalty": None}, {"C": np.inf})],
    ids=["l1", "none"],
)
def test_the_deprecated_penalty_is_honoured(old, new):
    with pytest.warns(FutureWarning, match="penalty"):
        model = lm.LogisticRegression(**old).fit(X, Y)
    assert_array_equal(model.coef_, lm.LogisticRegression(**new).fit(X, Y).coef_)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_an_overruled_parameter_is_pointed_out():
    with pytest.warns(UserWarning, match="overrules the L1 ratio"):
        lm.LogisticRegression("l2", l1_ratio=0.5).fit(X, Y)


def test_held_out_rows_may_lack_a_class():
    fold = (np.arange(150), np.flatnonzero(Y == 2))
    model = lm.LogisticRegressionCV(Cs=[1], cv=[fold], scoring="neg_brier_score").fit(X, Y)
    assert_allclose(model.scores_[2], -np.mean(model.predict_proba(X[Y == 2])[:, 0] ** 2))


def test_weights_are_routed_to_the_scorer():
    expected = lm.LogisticRegressionCV(scoring="neg_log_loss").fit(X, Y, EXPOSURE)
    score = expected.score(X, Y, EXPOSURE)
    with sklearn.config_context(enable_metadata_routing=True):
        scorer = get_scorer("neg_log_loss").set_score_request(sample_weight=True)
        model = lm.LogisticRegressionCV(scoring=scorer).fit(X, Y, EXPOSURE)
        assert_allclose(model.scores_[2], expected.scores_[2])
        assert model.score(X, Y, EXPOSURE) == score


def test_callbacks_see_each_iteration():
    scores = []

    class Recorder:
        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...
        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            scores.append(fitted_estimator.predict_log_proba(X)[np.arange(150), Y - 1].mean())

    model = lm.LogisticRegression(C=np.inf).set_callbacks(Recorder()).fit(X, Y)
    assert len(scores) == model.n_iter_[0] + 1
    assert scores[0] < scores[-1] == pytest.approx(max(scores))


@pytest.mark.parametrize(
    "model",
    [
        lm.RobustRegressor(scale=2.0),
        lm.Ridge([1, 50]),
        lm.LogisticRegression(),
        lm.GammaRegressor(),
    ],
    ids=repr,
)
def test_scores_on_dask_collections(model):
    y = np.column_stack([Y, COUNTS]) if isinstance(model, lm.Ridge) else Y
    lazy = [da.from_array(each, chunks=size) for each, size in ((X, 40), (y, 70), (EXPOSURE, 50))]
    expected = clone(model).fit(X, y, EXPOSURE).score(X, y, EXPOSURE)
    assert model.fit(*lazy).score(*lazy) == pytest.approx(expected, abs=1e-4)


def test_importing_without_scikit_learn_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; import gdfast.linear_model"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install scikit-learn" in run.stderr
