"""gdfast and its peers behind one call: (problem, tolerance) -> (coef, intercept).

A library is imported when it first runs, so that each loads only in its own process.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import joblib
import numpy as np
from scipy import sparse

from problem import HUBER_EPSILON, Fit, Problem

MAX_ITER = 10_000  # so that the tolerance decides
DECADES = tuple(10.0**-k for k in range(1, 13))


@dataclass(frozen=True)
class Contender:
    """A solver, with the tolerances to try it at, loosest first. None stands for its defaults."""

    name: str
    package: str
    fit: Callable[[Problem, Any], Fit]
    tolerances: tuple[float | None, ...] = DECADES

    @property
    def installed(self) -> bool:
        return find_spec(self.package) is not None


def fit_estimator(package: str, problem: Problem, tol: float | None, **options: Any) -> Fit:
    """Fit the class that scikit-learn has for this problem, as `package` implements it."""
    n = problem.n_samples
    module = f"{package}.linear_model"
    match problem.loss:
        case "logistic" | "softmax":
            name, settings = (
                "LogisticRegression",
                {"C": problem.C, "l1_ratio": float(problem.l1 > 0)},
            )
        case "hinge" | "squared_hinge":
            name, settings = "LinearSVC", {"C": problem.C}
            options["loss"] = problem.loss
            module = "sklearn.svm" if package == "sklearn" else module
        case "squared" if problem.l1:
            name, settings = "Lasso", {"alpha": problem.l1 / 2}
        case "squared":
            name, settings = "Ridge", {"alpha": problem.l2 * n}
        case "poisson":
            name, settings = "PoissonRegressor", {"alpha": 2 * problem.l2}
        case "huber":
            name, settings = "HuberRegressor", {"alpha": problem.l2 * n}
        case _:
            name, settings = "QuantileRegressor", {"alpha": 0, "quantile": problem.quantile}
    if tol is not None:
        settings |= {"tol": tol, "max_iter": MAX_ITER}
    estimator = getattr(import_module(module), name)
    model = estimator(fit_intercept=problem.intercept, **settings, **options)
    model.fit(problem.X, problem.y, sample_weight=problem.weights)
    return model.coef_, model.intercept_


def fit_minimize(problem: Problem, _: None) -> Fit:
    gdfast = import_module("gdfast")
    losses = {
        "quantile": gdfast.Quantile(problem.quantile),
        "huber": gdfast.JointHuber(HUBER_EPSILON),
    }
    risk = gdfast.LinearRisk(
        problem.X,
        problem.y,
        loss=losses.get(problem.loss, problem.loss),
        l2=problem.l2,
        l1=problem.l1,
        sample_weight=problem.weights,
        fit_intercept=problem.intercept,
    )
    result = gdfast.minimize(risk)
    return result.coef, result.intercept


def fit_glum(problem: Problem, tol: float) -> Fit:
    family = {"logistic": "binomial", "squared": "normal", "poisson": "poisson"}[problem.loss]
    model = import_module("glum").GeneralizedLinearRegressor(
        family=family,
        alpha=(2 * problem.l2 + problem.l1) * _half_if_squared(problem),
        l1_ratio=float(problem.l1 > 0),
        fit_intercept=problem.intercept,
        gradient_tol=tol,
    )
    model.fit(problem.X, problem.y, sample_weight=problem.weights)
    return model.coef_, model.intercept_


def fit_cyanure(problem: Problem, tol: float) -> Fit:
    estimators = import_module("cyanure.estimators")
    estimator = estimators.Regression if problem.loss == "squared" else estimators.Classifier
    losses = {"logistic": "logistic", "softmax": "multiclass-logistic", "squared_hinge": "sqhinge"}
    model = estimator(
        **({} if problem.loss == "squared" else {"loss": losses[problem.loss]}),
        penalty="l1" if problem.l1 else "l2",
        lambda_1=(2 * problem.l2 + problem.l1) * _half_if_squared(problem),
        fit_intercept=problem.intercept,
        tol=tol,
        duality_gap_interval=5,
        max_iter=MAX_ITER,
        verbose=False,
    )
    model.fit(problem.X.tocsr() if problem.is_sparse else np.asarray(problem.X), problem.y)
    return model.coef_.T, model.intercept_ if problem.intercept else 0.0


def fit_liblinear(solver: int, problem: Problem, tol: float) -> Fit:
    threads = f"-m {joblib.cpu_count()}" if solver != 7 else ""  # solver 7 has no threaded form
    model = import_module("liblinear.liblinearutil").train(
        problem.y, sparse.csr_matrix(problem.X), f"-s {solver} -c {problem.C} -e {tol} {threads} -q"
    )
    sign = 1 if model.get_labels()[0] == 1 else -1
    return sign * np.ctypeslib.as_array(model.w, (problem.n_features,)), 0.0


def fit_snapml(problem: Problem, tol: float) -> Fit:
    snapml = import_module("snapml")
    if problem.loss == "logistic":
        penalty = {"penalty": "l1", "dual": False} if problem.l1 else {"dual": True}
        estimator = partial(snapml.LogisticRegression, **penalty)
    else:
        estimator = partial(snapml.SupportVectorMachine, loss=problem.loss)
    model = estimator(
        regularizer=1 / problem.C, tol=tol, max_iter=MAX_ITER, n_jobs=joblib.cpu_count()
    )
    model.fit(problem.X.tocsr(), problem.y)
    return model.coef_, 0.0


def fit_skglm(problem: Problem, tol: float) -> Fit:
    skglm = import_module("skglm")
    estimator = skglm.Lasso if problem.loss == "squared" else skglm.SparseLogisticRegression
    alpha = problem.l1 * _half_if_squared(problem)
    model = estimator(alpha, tol=tol, max_iter=1000, fit_intercept=problem.intercept)
    model.fit(problem.X, problem.y)
    return model.coef_, model.intercept_


def fit_statsmodels(problem: Problem, tol: float) -> Fit:
    quantile_regression = import_module("statsmodels.regression.quantile_regression")
    design = np.column_stack([problem.X, np.ones(problem.n_samples)])
    model = quantile_regression.QuantReg(problem.y, design)
    params = model.fit(q=problem.quantile, p_tol=tol, max_iter=MAX_ITER).params
    return params[:-1], params[-1]


def _half_if_squared(problem: Problem) -> float:
    """Return the factor on a penalty for a library that halves its squared losses."""
    return 0.5 if problem.loss.startswith("squared") else 1.0


def _sklearn(solver: str, tolerances: tuple[float | None, ...] = DECADES) -> Contender:
    fit = partial(fit_estimator, "sklearn", solver=solver)
    return Contender(f"scikit-learn {solver}", "sklearn", fit, tolerances)


def _intelex(solver: str, tolerances: tuple[float | None, ...] = DECADES) -> Contender:
    fit = partial(fit_estimator, "sklearnex", solver=solver)
    return Contender(f"intelex {solver}", "sklearnex", fit, tolerances)


def _liblinear(solver: int) -> Contender:
    fit = partial(fit_liblinear, solver)
    return Contender(f"LIBLINEAR -s {solver}", "liblinear", fit, (1.0, *DECADES))


MINIMIZE = Contender("gdfast minimize", "gdfast", fit_minimize, (None,))
ESTIMATOR = Contender("gdfast estimator", "gdfast", partial(fit_estimator, "gdfast"), (None,))

SKLEARN = Contender("scikit-learn", "sklearn", partial(fit_estimator, "sklearn"))
SKLEARN_DEFAULTS = Contender("scikit-learn defaults", "sklearn", SKLEARN.fit, (None,))
GLUM = Contender("glum", "glum", fit_glum)
CYANURE = Contender("Cyanure", "cyanure", fit_cyanure)
SNAPML = Contender("Snap ML", "snapml", fit_snapml)
SKGLM = Contender("skglm", "skglm", fit_skglm)
STATSMODELS = Contender("statsmodels", "statsmodels", fit_statsmodels)


def peers(problem: Problem) -> list[Contender]:
    """Return the solvers of other libraries that minimise this same objective, likeliest first."""
    narrow = problem.n_features <= 1000  # Newton's methods hold a d x d matrix
    # LIBLINEAR and Snap ML penalise an intercept, which is another objective.
    text = problem.is_sparse and not problem.intercept
    iterative = [_sklearn("newton-cg"), _sklearn("lbfgs")]
    match problem.loss:
        case "logistic" if problem.l1:
            return [_sklearn("liblinear"), _liblinear(6), SKGLM, SNAPML, CYANURE]
        case "logistic" if text:
            return [SNAPML, _liblinear(7), _liblinear(0), CYANURE, *iterative]
        case "logistic" | "softmax":
            newton = [_sklearn("newton-cholesky")] if problem.n_features <= 200 else []
            glum = [GLUM] if narrow and problem.loss == "logistic" else []
            lbfgs = _intelex("lbfgs", (1e4, 1e3, 1e2, 1e1, 1.0, *DECADES))  # on a sum, not a mean
            intelex = [] if problem.is_sparse else [lbfgs, _intelex("newton-cg")]
            return [*newton, *glum, CYANURE, *intelex, *iterative]
        case "hinge":
            return [_liblinear(3), SKLEARN, SNAPML]
        case "squared_hinge":
            return [_liblinear(1), _liblinear(2), SKLEARN, SNAPML, CYANURE]
        case "squared" if problem.l1:
            return [SKLEARN, SKGLM, CYANURE, *([GLUM] if narrow else [])]
        case "squared" if problem.is_sparse:
            return [_sklearn("sparse_cg"), _sklearn("lsqr"), CYANURE]
        case "squared":
            return [_intelex("auto", (None,)), _sklearn("cholesky", (None,)), _sklearn("lsqr")]
        case "poisson":
            return [GLUM, _sklearn("newton-cholesky"), _sklearn("lbfgs")]
        case "huber":
            return [SKLEARN_DEFAULTS, SKLEARN]
    return [STATSMODELS, _sklearn("highs", (None,))]
