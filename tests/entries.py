"""Every public way to hand over data, each as a function of X, y and weights that gives numbers.

The targets are 1 and 2, which serve as labels, counts and positive measurements alike.
"""

import dask.array as da
import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold

import gdfast
from gdfast import linear_model as lm


def risk(X, y, weight, loss="logistic", l2=0.01, **options):
    return gdfast.LinearRisk(X, y, loss, l2=l2, sample_weight=weight, **options)


def queries(X, y, weight):
    own = risk(X, y, weight)
    theta = np.linspace(-0.3, 0.2, own.n_parameters)
    value, gradient = own.value_and_gradient(theta)
    return np.array([value, *gradient, own.smoothness, own.duality_gap(theta)])


def minimizer(method, loss="logistic", **options):
    def entry(X, y, weight):
        result = gdfast.minimize(risk(X, y, weight, loss, **options), method=method, tol=1e-12)
        return np.append(result.x, result.decision_function(X)[0])

    return entry


def cross_validation(X, y, weight):
    fits = gdfast.path(risk(X, y, weight), l1="auto", n_penalties=3, cv=KFold(2))
    return np.append(fits.coefs, fits.cv_loss)


def standard_errors(X, y, weight):
    own = risk(X, y, weight, l2=0.0)
    return gdfast.summary(own, gdfast.minimize(own)).std_error


def chunks(X, y, weight):
    own = gdfast.LinearRisk.from_chunks([(X, y, weight)] * 2, "logistic", l2=0.01)
    return gdfast.minimize(own, tol=1e-12).x


def dask(X, y, weight):
    """Only the targets and weights are as given: X must be an array."""
    return gdfast.minimize(risk(da.from_array(X, chunks=(25, -1)), y, weight), tol=1e-12).x


def estimator(prototype, method="fit"):
    def entry(X, y, weight):
        model = clone(prototype)
        extra = {"classes": [1, 2]} if method != "fit" and is_classifier(model) else {}
        getattr(model, method)(X, y, sample_weight=weight, **extra)
        scores = getattr(model, "decision_function", model.predict)(X)
        return np.hstack([np.ravel(model.coef_), model.intercept_, scores[0]])

    return entry


ESTIMATORS = {name: getattr(lm, name)() for name in lm.__all__} | {
    "ElasticNet": lm.ElasticNet(0.01),
    "ElasticNetCV": lm.ElasticNetCV(alphas=3, cv=2),
    "Lasso": lm.Lasso(0.01),
    "LassoCV": lm.LassoCV(alphas=3, cv=2),
    "LogisticRegressionCV": lm.LogisticRegressionCV(Cs=3, cv=2),
    "QuantileRegressor": lm.QuantileRegressor(quantile=0.43, alpha=0.011),
    "RidgeCV-folds": lm.RidgeCV(cv=2),
    "RobustRegressor": lm.RobustRegressor(scale=0.5),
    "SGDClassifier": lm.SGDClassifier(alpha=0.1),
    "SGDRegressor-scheduled": lm.SGDRegressor(learning_rate="invscaling"),
}

ENTRIES = {
    "queries": queries,
    **{
        name: minimizer(name)
        for name in ("newton", "lbfgs", "gd", "sgd", "dualascent", "proximalgradient")
    },
    "coordinatedescent": minimizer("coordinatedescent", l1=0.01),
    "interiorpoint": minimizer("interiorpoint", "hinge"),
    "automatic-scale": minimizer(None, "tukey"),
    "path": lambda X, y, weight: gdfast.path(risk(X, y, weight), l1="auto", n_penalties=3).coefs,
    "path-cv": cross_validation,
    "summary": standard_errors,
    "chunks": chunks,
    **{name: estimator(model) for name, model in ESTIMATORS.items()},
    "SGDRegressor-partial": estimator(lm.SGDRegressor(), "partial_fit"),
    "SGDClassifier-partial": estimator(lm.SGDClassifier(), "partial_fit"),
}

TARGET_ENTRIES = ENTRIES | {
    "dask": dask,
    "constant": lambda X, y, weight: (
        gdfast.minimize(gdfast.ConstantRisk(y, "poisson", sample_weight=weight)).x
    ),
    "location": lambda X, y, weight: gdfast.location(y, gdfast.Huber(0.7), sample_weight=weight),
}

# Their folds, or their order of updates, depend on how many rows there are.
COUNT_ROWS = {name for name in ENTRIES if "cv" in name.lower() or name.startswith("SGD")}
