"""scikit-learn's linear models, solved by gdfast. docs/scikit-learn.md lists the differences."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError(
        "gdfast.linear_model needs scikit-learn: run `pip install scikit-learn`, "
        "or install gdfast with its `sklearn` extra"
    ) from error

from gdfast.linear_model._elastic_net import ElasticNet, Lasso
from gdfast.linear_model._elastic_net_cv import ElasticNetCV, LassoCV
from gdfast.linear_model._glm import GammaRegressor, PoissonRegressor, TweedieRegressor
from gdfast.linear_model._least_squares import LinearRegression, Ridge, RidgeClassifier
from gdfast.linear_model._logistic import LogisticRegression
from gdfast.linear_model._logistic_cv import LogisticRegressionCV
from gdfast.linear_model._ridge_cv import RidgeCV
from gdfast.linear_model._robust import HuberRegressor, QuantileRegressor, RobustRegressor
from gdfast.linear_model._sgd import SGDClassifier, SGDRegressor
from gdfast.linear_model._svm import LinearSVC

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "LogisticRegressionCV",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "RidgeClassifier",
    "RobustRegressor",
    "SGDClassifier",
    "SGDRegressor",
    "TweedieRegressor",
]
