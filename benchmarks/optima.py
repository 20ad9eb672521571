"""The optimum of each problem, from scikit-learn and SciPy at tolerances far below the race's."""

from dataclasses import replace

import numpy as np
from scipy import optimize, sparse

from contenders import fit_estimator
from problem import Fit, Problem, objective


def optimum(problem: Problem) -> float:
    """Return the least value of the problem's objective."""
    X = problem.X.astype(np.float64) if problem.is_sparse else np.asarray(problem.X, np.float64)
    return objective(problem, _solve(replace(problem, X=X)))


def _solve(problem: Problem) -> Fit:
    match problem.loss:
        case "quantile":
            return _quantile_by_linear_programming(problem)
        case "huber":
            return _huber_on_whitened_columns(problem)
        case "logistic" if problem.l1:
            return fit_estimator("sklearn", problem, 1e-8, solver="liblinear")
        case "logistic" | "softmax" | "poisson" if problem.n_features <= 200:
            return fit_estimator("sklearn", problem, 1e-12, solver="newton-cholesky")
        case "logistic" | "softmax":
            tol = 1e-12 if problem.is_sparse else 1e-8
            return fit_estimator("sklearn", problem, tol, solver="newton-cg")
    return fit_estimator("sklearn", problem, 1e-11)


def _quantile_by_linear_programming(problem: Problem) -> Fit:
    """Solve the dual, max y.a with X'a = 0 and q - 1 <= a <= q, whose multipliers are the fit."""
    design = sparse.csc_array(np.column_stack([problem.X, np.ones(problem.n_samples)]).T)
    solution = optimize.linprog(
        -problem.y,
        A_eq=design,
        b_eq=np.zeros(design.shape[0]),
        bounds=(problem.quantile - 1, problem.quantile),
        method="highs-ipm",
        options={"presolve": False},
    )
    theta = -solution["eqlin"].marginals
    return theta[:-1], theta[-1]


def _huber_on_whitened_columns(problem: Problem) -> Fit:
    """Fit without the penalty, so slight (1e-4 / n) that it moves the optimum at second order."""
    means = problem.X.mean(axis=0)
    basis, triangle = np.linalg.qr((problem.X - means) / np.sqrt(problem.n_samples))
    whitened = replace(problem, X=basis * np.sqrt(problem.n_samples), l2=0.0)
    coef, intercept = fit_estimator("sklearn", whitened, 1e-12)
    coef = np.linalg.solve(triangle, coef)
    return coef, intercept - means @ coef
