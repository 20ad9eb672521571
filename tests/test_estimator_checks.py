"""scikit-learn's own conformance checks."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from gdfast import linear_model as lm

ESTIMATORS = [
    lm.LinearRegression(),
    lm.Ridge(),
    lm.RidgeClassifier(),
    lm.Lasso(),
    lm.ElasticNet(),
    lm.LogisticRegression(),
    lm.LinearSVC(),
    lm.HuberRegressor(),
    lm.QuantileRegressor(),
    lm.RobustRegressor(),
    lm.PoissonRegressor(),
    lm.GammaRegressor(),
    lm.TweedieRegressor(),
    lm.RidgeCV(),
    lm.LassoCV(alphas=5, cv=3),
    lm.ElasticNetCV(alphas=5, cv=3),
    lm.LogisticRegressionCV(Cs=[0.1, 10], cv=3),
]


def expected_failures(estimator):
    if isinstance(estimator, lm.Ridge | lm.RidgeClassifier):
        return {"check_non_transformer_estimators_n_iter": "n_iter_ is None, as in scikit-learn"}
    return {}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_conforms(estimator, check):
    check(estimator)
