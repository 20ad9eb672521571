"""classify_point, check_gradient and check_convexity."""

import math

import numpy as np
import pytest
from functions import quadratic, rosenbrock, with_spectrum
from scipy.optimize import Bounds, rosen, rosen_der

import gdfast
from gdfast import check_convexity, check_gradient, classify_point


@pytest.mark.parametrize(
    ("f", "x", "kind"),
    [
        (lambda x: (math.cos(x), -math.sin(x)), math.pi, "local minimum"),
        (lambda x: (math.cos(x), -math.sin(x)), 2 * math.pi, "local maximum"),
        (lambda x: (math.cos(x), -math.sin(x)), 3.14, "not stationary"),
        (lambda x: (x, 1.0), 0, "not stationary"),
        (lambda x: (x**4, 4 * x**3), 0, "local minimum"),
        (lambda x: (-(x**4), -4 * x**3), 0, "local maximum"),
        (lambda x: (x**3, 3 * x**2), 0, "saddle"),
        (lambda x: (5.0, 0.0), 1, "flat"),
        (lambda x: (1 - math.exp(-x * x), 2 * x * math.exp(-x * x)), 20, "flat"),
        (lambda x: (x[0] * x[1], x[::-1]), [0, 0], "saddle"),
        (lambda x: (x[0] ** 2 + x[1] ** 3, [2, 3 * x[1]] * x), [0, 0], "saddle"),
        (lambda x: (x[0] ** 2 - x[1] ** 4, [2, -4 * x[1] ** 2] * x), [0, 0], "saddle"),
        (lambda x: (x[0] ** 2 + x[1] ** 4, [2, 4 * x[1] ** 2] * x), [0, 0], "local minimum"),
        (quadratic(-np.eye(3), np.ones(3)), np.ones(3), "local maximum"),
        (rosenbrock, np.ones(5), "local minimum"),
        (rosenbrock, [1.001, 1.002], "not stationary"),
    ],
)
@pytest.mark.parametrize("factor", [1e-12, 1, 1e12])
def test_kinds_of_point(f, x, kind, factor):
    def value(x):
        return factor * f(x)[0]

    assert classify_point(value, x, jac=lambda x: factor * f(x)[1]) == kind
    assert classify_point(value, x) == kind


def test_a_saddle_whose_way_down_is_slight_and_hidden():
    spectrum = np.append(np.logspace(-2, 2, 99), -0.01)
    f = quadratic(with_spectrum(spectrum, np.random.default_rng(0)), np.ones(100))
    assert classify_point(f, np.ones(100), jac=True) == "saddle"


def test_a_minimum_on_a_bound():
    assert classify_point(lambda x: x, 0, bounds=(0, 1)) == "local minimum"
    with pytest.raises(ValueError, match="within the bounds"):
        classify_point(lambda x: x, 2, bounds=(0, 1))


def test_points_of_risks():
    assert classify_point(gdfast.ConstantRisk([-4, -2, 2, 4]), 0) == "global minimum"
    assert classify_point(gdfast.ConstantRisk([-4, -2, 2, 4]), 1) == "not stationary"
    welsch = gdfast.ConstantRisk([-3, 3], loss=gdfast.Welsch(1))
    kinds = [classify_point(welsch, h) for h in (3, 0, 2, 100)]
    assert kinds == ["local minimum", "local maximum", "not stationary", "flat"]


@pytest.mark.parametrize("x", [[-1.2, 1, 0.3], [1, 1, 1], [0, 0, 0], [1e3, 1e-3, 5]])
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_a_right_gradient_passes(x, factor):
    assert check_gradient(lambda x: factor * rosen(x), x, lambda x: factor * rosen_der(x))
    assert check_gradient(rosenbrock, x, jac=True)


@pytest.mark.parametrize("fault", [-1, 1.01, 0, math.nan])
@pytest.mark.parametrize("factor", [1e-12, 1e12])
def test_a_wrong_entry_is_found(fault, factor):
    def jac(x):
        return factor * rosen_der(x) * [1, fault, 1]

    check = check_gradient(lambda x: factor * rosen(x), [-1.2, 1, 0.3], jac)
    assert not check
    assert check.index == (1,)
    assert "wrong at [1]" in repr(check)


def test_check_gradient_names_bad_input():
    with pytest.raises(TypeError, match="order"):
        check_gradient(rosen, rosen_der, [1, 2])
    with pytest.raises(TypeError, match="jac"):
        check_gradient(rosen, [1, 2], None)
    with pytest.raises(ValueError, match="not finite"):
        check_gradient(lambda x: math.nan, 1, lambda x: 1)


@pytest.mark.parametrize(
    ("f", "bounds", "convex", "concave"),
    [
        (lambda x: x**2, (-1, 1), True, False),
        (abs, (-1, 1), True, False),
        (math.exp, (-50, 50), True, False),
        (math.log, (0, 5), False, True),
        (lambda x: 0.1 * x - 1e8, (1e9, 1e9 + 1), True, True),
        (lambda x: x @ [0.1, -0.7, 3], [(-1, 1)] * 3, True, True),
        (lambda x: 1e-12 * x**3, (-0.1, 1), False, False),
        (lambda x: x**2 + 1e-3 * math.cos(100 * x), (-1, 1), False, False),
        (lambda x: x[0] * x[1], Bounds([0, 0], [1, 1]), False, False),
        (lambda x: x @ x - 1.1 * x[7] ** 2, [(-1, 1)] * 50, False, False),
        (gdfast.ConstantRisk([1, 2, 10], loss="absolute"), (0, 12), True, False),
        (gdfast.ConstantRisk([0], loss=gdfast.Welsch(1)), (-3, 3), False, False),
        (gdfast.LinearRisk([1, 2, 3], [0, 1, 0], loss="logistic"), (-3, 3), True, False),
    ],
)
def test_convexity(f, bounds, convex, concave):
    found = check_convexity(f, bounds)
    assert (found.convex, found.concave, bool(found)) == (convex, concave, convex)
    for chord, side in ((found.below, -1), (found.above, 1)):
        if chord is not None:
            assert side * ((f(chord.a) + f(chord.b)) / 2 - f((chord.a + chord.b) / 2)) > 0


def test_check_convexity_names_bad_input():
    with pytest.raises(ValueError, match="finite"):
        check_convexity(abs, (0, None))
    with pytest.raises(ValueError, match="not finite at"):
        check_convexity(lambda x: x if x > 0 else math.nan, (-1, 1))
