"""Standard errors, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose
from reference import draw_targets

import gdfast

rng = np.random.default_rng(0)
X = rng.standard_normal((200, 3)) + rng.standard_normal((200, 1))
DESIGN = np.column_stack([X, np.ones(200)])
SCORE = X @ [0.4, -0.3, 0] + 0.2
REAL = SCORE + rng.standard_t(4, 200)
COUNTS = rng.integers(0, 4, 200)
OFFSET = rng.uniform(-0.3, 0.3, 200)
LOG = sm.families.links.Log()


def summarise(X, y, loss="squared", options=None, **settings):
    risk = gdfast.LinearRisk(X, y, loss, **settings)
    return gdfast.summary(risk, gdfast.minimize(risk, tol=1e-13), **(options or {}))


def assert_agrees(table, fit, level=0.95):
    assert_allclose(table.coef, fit.params, atol=1e-6)
    assert_allclose(table.std_error, fit.bse, rtol=1e-5)
    assert_allclose(table.statistic, fit.tvalues, atol=1e-4)
    assert_allclose(table.p_value, fit.pvalues, rtol=1e-3)
    assert_allclose(np.column_stack([table.lower, table.upper]), fit.conf_int(1 - level), atol=1e-5)


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_least_squares(layout):
    assert_agrees(
        summarise(layout(X), REAL, options={"level": 0.8}), sm.OLS(REAL, DESIGN).fit(), 0.8
    )
    assert_agrees(summarise(layout(X), REAL, fit_intercept=False), sm.OLS(REAL, X).fit())


def test_the_two_meanings_of_weights():
    repeated = sm.OLS(REAL.repeat(COUNTS), DESIGN.repeat(COUNTS, axis=0)).fit()
    assert_agrees(summarise(X, REAL, sample_weight=COUNTS), repeated)
    weight = (1 + COUNTS) / 1000
    table = summarise(X, REAL, options={"weights": "precisions"}, sample_weight=weight)
    assert_agrees(table, sm.WLS(REAL, DESIGN, weight).fit())
    assert "no freedom" in summarise(X, REAL, sample_weight=weight).note


@pytest.mark.parametrize(
    ("name", "loss", "family"),
    [
        ("logistic", "logistic", sm.families.Binomial()),
        ("poisson", "poisson", sm.families.Poisson()),
        ("gamma", "gamma", sm.families.Gamma(LOG)),
        ("tweedie", gdfast.Tweedie(1.4), sm.families.Tweedie(LOG, 1.4)),
    ],
)
def test_generalised_linear_models(name, loss, family):
    y = draw_targets(name, SCORE, np.random.default_rng(1)).clip(0)
    fit = sm.GLM(y, DESIGN, family, offset=OFFSET, freq_weights=COUNTS).fit(tol=1e-13)
    assert_agrees(summarise(X, y, loss, sample_weight=COUNTS, offset=OFFSET), fit)


@pytest.mark.parametrize(
    ("loss", "norm"),
    [
        (gdfast.Huber(1.5), sm.robust.norms.HuberT(1.5)),
        (gdfast.Tukey(5.0), sm.robust.norms.TukeyBiweight(5.0)),
    ],
)
def test_m_estimates(loss, norm):
    fit = sm.RLM(REAL, DESIGN, norm).fit(
        start_scale=1.0, update_scale=False, conv="coefs", tol=1e-12
    )
    assert_agrees(summarise(X, REAL, loss), fit)


@pytest.mark.parametrize(("loss", "threshold"), [("huber", 1.345), (gdfast.JointHuber(1.5), 1.5)])
def test_a_fitted_scale_is_taken_as_given(loss, threshold):
    risk = gdfast.LinearRisk(X, REAL, loss)
    result = gdfast.minimize(risk, tol=1e-13)
    expected = summarise(X, REAL, gdfast.Huber(threshold * result.scale))
    assert_allclose(gdfast.summary(risk, result).std_error, expected.std_error, rtol=1e-6)


def test_squared_hinge_is_robust_least_squares_on_the_rows_inside_the_margin():
    y = np.sign(SCORE + (REAL - SCORE) / 3)
    table = summarise(X, y, "squared_hinge")
    inside = y * (DESIGN @ table.coef) < 1
    assert_agrees(table, sm.OLS(y[inside], DESIGN[inside]).fit(cov_type="HC0"))


def test_softmax_contrasts():
    y = draw_targets("softmax", SCORE, np.random.default_rng(2))
    table, fit = summarise(X, y, "softmax"), sm.MNLogit(y, DESIGN).fit(disp=0)
    against_first = np.kron([[-1, 1, 0], [-1, 0, 1]], np.eye(4))
    assert_allclose(against_first @ table.coef, fit.params.T.ravel(), atol=1e-6)
    assert_allclose(against_first @ table.covariance @ against_first.T, fit.cov_params(), atol=1e-7)
    assert table.names[3:5] == ("0.0: intercept", "1.0: x0")


def test_several_targets():
    other = 100 * REAL[::-1]
    expected = [sm.OLS(y, DESIGN).fit().bse for y in (REAL, other)]
    assert_allclose(summarise(X, np.column_stack([REAL, other])).std_error, np.ravel(expected))


def test_a_mean():
    risk = gdfast.ConstantRisk(REAL)
    table = gdfast.summary(risk, gdfast.minimize(risk))
    assert_allclose(table.std_error, [REAL.std(ddof=1) / np.sqrt(200)])


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_columns_with_large_means(loss):
    whole, y = np.round(1000 * X), REAL > 0
    shifted = summarise(whole + np.array([1.8e12, 0, -1e9]), y, loss)
    assert_allclose(shifted.std_error[:3], summarise(whole, y, loss).std_error[:3], rtol=1e-6)


def test_collinear_columns_spoil_only_their_own_errors():
    table = summarise(np.column_stack([X, 3 * X[:, 0]]), REAL)
    assert np.isnan(table.std_error[[0, 3]]).all()
    assert_allclose(table.std_error[[1, 2, 4]], sm.OLS(REAL, DESIGN).fit().bse[1:])
    assert "collinear" in table.note


def test_a_perfect_fit():
    assert summarise(X, SCORE).std_error.max() < 1e-14


def test_chunks():
    risk = gdfast.LinearRisk.from_chunks([(X[:70], REAL[:70]), (X[70:], REAL[70:])])
    assert_agrees(gdfast.summary(risk, gdfast.minimize(risk)), sm.OLS(REAL, DESIGN).fit())


@pytest.mark.parametrize(
    ("settings", "options", "reason"),
    [
        ({"l2": 0.1}, {}, "penalty"),
        ({"loss": "absolute"}, {}, "not smooth"),
        ({}, {"bounds": (0, None)}, "bound"),
        ({"loss": gdfast.Huber(0.1)}, {"max_iter": 0}, "did not converge"),
    ],
)
@pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")
def test_no_errors_where_they_would_mislead(settings, options, reason):
    risk = gdfast.LinearRisk(X, REAL, **settings)
    result = gdfast.minimize(risk, **options)
    table = gdfast.summary(risk, result)
    assert table.std_error is None
    assert reason in str(table)
    assert_allclose(table.to_frame()["coef"], result.x)


def test_names_stay_text():
    names = ["<b>x</b>", "two\nlines", "$5 & up"]
    table = summarise(pd.DataFrame(X, columns=names), REAL)
    assert list(table.to_frame().index) == [*names, "intercept"]
    assert len(str(table).splitlines()) == 7
    assert "&lt;b&gt;x&lt;/b&gt;" in table._repr_html_()
    assert "<b>" not in table._repr_html_()


def test_another_risks_result_is_refused():
    with pytest.raises(ValueError, match="not of this risk"):
        gdfast.summary(gdfast.LinearRisk(X, REAL), gdfast.minimize(gdfast.ConstantRisk(REAL)))
