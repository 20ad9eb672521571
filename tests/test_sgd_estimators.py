"""SGDRegressor and SGDClassifier, against scikit-learn's and against known optima."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import datasets
from sklearn import linear_model as sk
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from gdfast.linear_model import SGDClassifier, SGDRegressor

rng = np.random.default_rng(0)
X = rng.standard_normal((120, 9)) * (rng.random((120, 9)) < 0.5)
score = X[:, :4] @ [1, -2, 0.5, 1] + rng.standard_normal(120) / 2
weight = rng.random(120) + 0.5
labels = np.array(["a", "b", "c"])[np.digitize(score, [-1, 1])]

REGRESSION = ["squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"]
MARGIN = ["hinge", "log_loss", "modified_huber", "squared_hinge", "perceptron"]
FIXED = {"shuffle": False, "tol": None, "max_iter": 3}


def assert_same_model(ours, theirs, atol=1e-11):
    for name in ("coef_", "intercept_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=atol, strict=True
        )
    assert ours.t_ == theirs.t_


def assert_matches(kind, y, **parameters):
    ours, theirs = kind(**parameters), getattr(sk, kind.__name__)(**parameters)
    assert_same_model(ours.fit(X, y, sample_weight=weight), theirs.fit(X, y, sample_weight=weight))
    assert ours.n_iter_ == theirs.n_iter_
    return ours, theirs


@pytest.mark.parametrize("learning_rate", ["constant", "invscaling", "optimal"])
@pytest.mark.parametrize("loss", REGRESSION + MARGIN)
def test_iterates_match_for_every_loss(loss, learning_rate):
    options = FIXED | {"loss": loss, "learning_rate": learning_rate}
    options["alpha"] = 30.0 if learning_rate == "optimal" else 0.01
    if loss in REGRESSION:
        assert_matches(SGDRegressor, score, **options)
    ours, theirs = assert_matches(SGDClassifier, labels, class_weight={"a": 2}, **options)
    if hasattr(theirs, "predict_proba"):
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-11)
    else:
        assert not hasattr(ours, "predict_proba")


@pytest.mark.parametrize(
    "options",
    [
        {"average": True},
        {"average": 150},
        {"average": 10**6},
        {"penalty": None, "fit_intercept": False},
        {"learning_rate": "pa1", "eta0": 0.3},
        {"learning_rate": "pa2", "eta0": 0.3},
        {"tol": 1e-3, "max_iter": 1000},
        {"tol": 1e-3, "max_iter": 1000, "learning_rate": "adaptive"},
        {"tol": 10, "max_iter": 1000, "early_stopping": True, "random_state": 1},
    ],
    ids=str,
)
def test_iterates_match_for_every_option(options):
    options = FIXED | {"learning_rate": "invscaling", "eta0": 0.1, "alpha": 0.01} | options
    assert_matches(SGDRegressor, score, loss="epsilon_insensitive", **options)
    assert_matches(SGDClassifier, score > 0, class_weight="balanced", **options)


@pytest.mark.parametrize("penalty", ["l1", "elasticnet"])
def test_l1_gives_zeros_and_as_good_an_objective(penalty):
    options = FIXED | {"learning_rate": "invscaling", "penalty": penalty, "max_iter": 50}
    options |= {"alpha": 0.1, "l1_ratio": 0.5}
    ratio = 1 if penalty == "l1" else 0.5

    def objective(model):
        w = model.coef_
        loss = np.mean((model.predict(X) - score) ** 2) / 2
        return loss + 0.1 * (ratio * abs(w).sum() + (1 - ratio) * w @ w / 2)

    ours, theirs = (kind(**options).fit(X, score) for kind in (SGDRegressor, sk.SGDRegressor))
    assert objective(ours) <= objective(theirs) * (1 + 1e-4)
    assert (ours.coef_ == 0).sum() >= (theirs.coef_ == 0).sum() > 0


@pytest.mark.parametrize("average", [False, 30])
@pytest.mark.parametrize("penalty", ["l2", "elasticnet"])
def test_chunks_pickles_and_sparsity_change_nothing(penalty, average):
    options = {"learning_rate": "invscaling", "penalty": penalty, "average": average}
    options |= {"shuffle": False, "alpha": 0.1, "eta0": 0.2}
    wide = np.hstack([X, np.zeros((120, 5000))])
    wide[np.arange(120), rng.integers(9, 5009, 120)] = 1
    once = SGDClassifier(**options).partial_fit(wide, labels, ["a", "b", "c"])
    for convert in (np.asarray, sp.csr_array):
        model = SGDClassifier(**options)
        for rows in np.split(np.arange(120), 6):
            model.partial_fit(convert(wide[rows]), labels[rows], ["a", "b", "c"])
            model = pickle.loads(pickle.dumps(model))
        assert_same_model(model, once)


@pytest.mark.parametrize("learning_rate", ["auto", "invscaling"])
def test_sparse_input_does_not_damp_the_intercept(learning_rate):
    model = SGDRegressor(learning_rate=learning_rate, tol=None, max_iter=50)
    dense, sparse = (model.fit(A, score + 100).predict(X) for A in (X, sp.csr_array(X)))
    np.testing.assert_allclose(dense, sparse, rtol=1e-6)
    assert dense.mean() == pytest.approx(100 + score.mean(), rel=0.01)


@pytest.mark.parametrize("learning_rate", ["auto", "optimal"])
def test_index_width_changes_no_bit(learning_rate):
    narrow, wide = sp.csr_array(X), sp.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    models = (SGDClassifier(learning_rate=learning_rate).fit(A, labels) for A in (narrow, wide))
    assert_same_model(*models, atol=0)


def test_raw_line_in_any_units():
    x = np.linspace(0, 800, 60)[:, np.newaxis]
    y = 3 * x[:, 0] + 5
    model = SGDRegressor().fit(x, y)
    assert (model.coef_[0], model.intercept_[0]) == pytest.approx((3, 5), rel=0.01)
    assert SGDRegressor().fit(x, 1e-5 * y).coef_ == pytest.approx(1e-5 * model.coef_, rel=1e-9)


def test_auto_reaches_the_optimum_of_scikit_learns_objective():
    total = weight.sum()
    ours = SGDRegressor(penalty="elasticnet", alpha=0.1).fit(X, score, sample_weight=weight)
    exact = sk.ElasticNet(0.1 * 120 / total, l1_ratio=0.15, tol=1e-12)
    np.testing.assert_allclose(ours.coef_, exact.fit(X, score, weight).coef_, atol=1e-4)

    ours = SGDClassifier("log_loss", alpha=0.01).fit(X, score > 0, sample_weight=weight)
    exact = sk.LogisticRegression(C=1 / 1.2, tol=1e-12).fit(X, score > 0, weight)
    np.testing.assert_allclose(ours.coef_, exact.coef_, atol=1e-4)

    counts = np.round(np.exp(score / 3))
    ours = SGDRegressor("poisson", alpha=0.01).fit(X, counts)
    exact = sk.PoissonRegressor(alpha=0.01, tol=1e-12).fit(X, counts)
    np.testing.assert_allclose(ours.predict(X), exact.predict(X), rtol=1e-4)

    ours = SGDRegressor("quantile", quantile=0.8, penalty="l1", alpha=0.01).fit(X, score)
    exact = sk.QuantileRegressor(quantile=0.8, alpha=0.01).fit(X, score)
    np.testing.assert_allclose(ours.coef_, exact.coef_, atol=1e-3)


def stream(model, X, y, size, passes, **extra):
    for _ in range(passes):
        for start in range(0, len(y), size):
            model.partial_fit(X[start : start + size], y[start : start + size], **extra)
    return model


@pytest.mark.parametrize(("size", "passes"), [(1, 2), (50, 5), (1000, 5)])
@pytest.mark.parametrize("loss", [*REGRESSION, "poisson", "quantile"])
def test_auto_partial_fit_learns_raw_regression_data(loss, size, passes):
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    X[:, 0] += 1e9
    model = stream(SGDRegressor(loss), X, y, size, passes)
    assert model.score(X, y) > 0.45  # least squares has 0.518


@pytest.mark.parametrize(("size", "passes", "convert"), [(1, 1, np.asarray), (50, 5, sp.csr_array)])
@pytest.mark.parametrize("loss", MARGIN)
def test_auto_partial_fit_learns_raw_classes(loss, size, passes, convert):
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = stream(SGDClassifier(loss), convert(X), y, size, passes, classes=[0, 1])
    assert model.score(X, y) > 0.92


def test_partial_fit_goes_on_from_a_fit():
    X, y = datasets.load_diabetes(return_X_y=True, scaled=False)
    model = SGDRegressor().fit(X, y)
    assert stream(model, X[:20], y[:20], 1, 1).score(X, y) > 0.48


def test_partial_fit_starts_from_edited_coefficients():
    model = SGDRegressor(learning_rate="constant", eta0=1e-12).partial_fit(X, score)
    model.coef_ = np.arange(9.0)
    np.testing.assert_allclose(model.partial_fit(X, score).coef_, np.arange(9.0), atol=1e-7)


@pytest.mark.parametrize(("scale", "epochs"), [(1e3, 100), (9, 1)])
def test_a_diverging_fit_is_an_error(scale, epochs):
    model = SGDRegressor(learning_rate="constant", max_iter=epochs, tol=None)
    with pytest.raises(ValueError, match="diverged"):
        model.fit(scale * X, score)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("learning_rate", ["auto", "optimal"])
@pytest.mark.parametrize("convert", [np.asarray, sp.csr_array])
def test_a_bad_chunk_leaves_the_model_alone(convert, learning_rate):
    model = SGDClassifier(learning_rate=learning_rate).partial_fit(X, labels, ["a", "b", "c"])
    before, bad = pickle.dumps(model), X.copy()
    bad[7, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 7, column 3"):
        model.partial_fit(convert(bad), labels)
    assert_same_model(model, pickle.loads(before), atol=0)


def test_running_out_of_epochs_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        SGDRegressor(learning_rate="constant", max_iter=2).fit(X, score)


def test_auto_stops_early_on_raw_data():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = SGDClassifier(early_stopping=True).fit(X, y)
    assert model.n_iter_ < 30
    assert model.score(X, y) > 0.92


def test_probabilities_survive_underflow():
    model = SGDClassifier("log_loss", learning_rate="optimal").fit(X, labels)
    model.intercept_ -= 1000
    probabilities = model.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.classes_[probabilities.argmax(axis=1)] == model.predict(X)).all()


# scikit-learn's own classes fail these: their objective divides by the rows, not by the weights.
NOT_REPETITION = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a weight is not a number of repeats"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore:Maximum number of iteration")
@parametrize_with_checks(
    [SGDRegressor(), SGDClassifier(), SGDClassifier("log_loss", learning_rate="optimal")],
    expected_failed_checks=lambda model: {} if repr(model) == "SGDClassifier()" else NOT_REPETITION,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("size", [20, 3000])
def test_auto_partial_fit_nears_the_optimum_on_wide_text(size):
    rng = np.random.default_rng(0)
    words = rng.zipf(1.2, (3000, 20)) % 30_000
    text = sp.csr_array((np.full(words.size, 0.2), (np.arange(words.size) // 20, words.ravel())))
    signal = text @ rng.standard_normal(text.shape[1])
    y = signal + rng.logistic(size=3000) / 3 > np.quantile(signal, 0.75)

    def objective(model):
        margins = np.where(y, 1, -1) * model.decision_function(text)
        return np.logaddexp(0, -margins).mean() + 1e-3 * np.sum(model.coef_**2) / 2

    model = stream(SGDClassifier("log_loss", alpha=1e-3), text, y, size, 3, classes=[False, True])
    assert objective(model) < 1.03 * objective(sk.LogisticRegression(C=1 / 3).fit(text, y))
