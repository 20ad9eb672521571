"""Promises 1 and 2 for smooth convex risks: success is true, and raw data reaches it."""

import numpy as np
import pytest
from hard_problems import KINDS, HardProblem, hard_problem
from reference import LAYOUTS, LOSSES

import gdfast

SMOOTH = ["squared", "logistic", "softmax", "poisson", "gamma", "tweedie", "huber", "squared_hinge"]


def assert_solved(problem, layout="C", tol=1e-6, **options):
    risk = gdfast.LinearRisk(
        LAYOUTS[layout](problem.X), problem.y, LOSSES[problem.name][0], **problem.options
    )
    result = gdfast.minimize(risk, tol=tol, **options)
    assert result.success
    assert result.gap <= tol
    assert problem.error(result.x) <= tol
    return result


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", SMOOTH)
def test_hard_data(name, kind):
    for seed, (n, d) in enumerate([(120, 6), (12_000, 7)]):
        assert_solved(hard_problem(name, kind, n, d, seed), "CF"[seed % 2])


@pytest.mark.parametrize("kind", ["plain", "scales", "means", "everything"])
@pytest.mark.parametrize("name", ["squared", "logistic", "poisson", "softmax"])
def test_more_features_than_rows(name, kind):
    assert_solved(hard_problem(name, kind, 25, 60, seed=0))


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("kind", ["scales", "collinear", "rare", "weights"])
@pytest.mark.parametrize("name", ["squared", "logistic", "softmax"])
def test_sparse_layouts(name, kind, layout):
    assert_solved(hard_problem(name, kind, 300, 8, seed=1), layout)


@pytest.mark.parametrize("method", [gdfast.Newton("cg"), gdfast.Newton("cholesky"), "lbfgs"])
@pytest.mark.parametrize("kind", ["scales", "means", "collinear", "weights"])
@pytest.mark.parametrize("name", ["squared", "logistic", "softmax", "huber"])
def test_each_strategy(name, kind, method):
    assert_solved(hard_problem(name, kind, 2000, 9, seed=2), method=method)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-11])
def test_tol_is_met_at_any_size(tol):
    assert_solved(hard_problem("logistic", "everything", 20_000, 8, seed=3), tol=tol)


@pytest.mark.parametrize("name", ["logistic", "softmax", "huber"])
def test_bits_do_not_depend_on_threads(name):
    problem = hard_problem(name, "scales", 40_000, 12, seed=4)
    risk = gdfast.LinearRisk(problem.X, problem.y, LOSSES[name][0], **problem.options)
    first, *others = (gdfast.minimize(risk, n_threads=count).x for count in (1, 2, 5))
    np.testing.assert_array_equal(others, [first, first])


@pytest.mark.parametrize(("name", "seed"), [("gamma", 897582), ("poisson", 209023)])
def test_a_full_sparse_column_far_from_zero(name, seed):
    assert_solved(hard_problem(name, "everything", 8000, 6, seed), "csr")


def test_a_saturated_outlier_leaves_no_curvature_behind():
    assert_solved(hard_problem("softmax", "outliers", 600, 70, seed=438856))


@pytest.mark.parametrize("unit", [1e-25, 1, 1e25])
@pytest.mark.parametrize("kind", ["plain", "collinear", "everything"])
def test_a_matrix_in_single_precision_does_not_decide(kind, unit):
    problem = hard_problem("logistic", kind, 4000, 50, seed=6)
    problem.X *= unit
    problem.options["l2"] *= unit**2
    assert_solved(problem)


@pytest.mark.parametrize("shape", [(60, 1500), (150, 160)])
def test_the_squared_hinge_gets_past_many_rows_at_once(shape):
    X = np.random.default_rng(0).standard_normal(shape)
    X[:, 1:] += X[:, :-1]
    problem = HardProblem(
        "squared_hinge", X, np.sign(X[:, 0] - 1), {"l2": 1e-5, "sample_weight": np.ones(len(X))}
    )
    assert assert_solved(problem).nfev < 100
