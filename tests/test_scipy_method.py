"""gdfast under scipy.optimize, and SciPy's callbacks and compiled functions under gdfast."""

import ctypes
import pickle

import numpy as np
import pytest
import scipy.optimize
from functions import rosenbrock
from numpy.testing import assert_allclose, assert_array_equal
from scipy import LowLevelCallable
from scipy.optimize import OptimizeResult, OptimizeWarning, rosen, rosen_der

import gdfast

START = [-1.2, 1.0]


def through_scipy(fun=rosen, method=None, **arguments):
    return scipy.optimize.minimize(fun, START, method=gdfast.scipy_method(method), **arguments)


@pytest.mark.parametrize(("fun", "jac"), [(rosen, rosen_der), (rosenbrock, True), (rosen, None)])
@pytest.mark.parametrize("method", [None, "gd"])
def test_the_result_is_scipys(fun, jac, method):
    result = through_scipy(fun, method, jac=jac)
    assert isinstance(result, OptimizeResult)
    assert (result.success, result.status) == (True, 0)
    assert_allclose(result.x, 1, atol=1e-5)
    assert result.nfev >= result.njev >= result.nit > 0


def test_args_and_bounds():
    result = through_scipy(lambda x, c: rosen(x) + c, args=(2,), bounds=[(None, 0.5), (0, None)])
    assert_allclose(result.x, [0.5, 0.25], atol=1e-6)
    assert result.fun == pytest.approx(2.25)


def test_options(capsys):
    def run(**options):
        return through_scipy(jac=rosen_der, options=options)

    short = run(maxiter=3.0, return_all=True, disp=True)
    assert (short.status, short.success, short.nit, len(short.allvecs)) == (1, False, 3, 4)
    assert "max_iter" in capsys.readouterr().out
    assert (run(maxfun=10).status, run(max_time=0).status) == (1, 1)
    assert "maxfun" in run(maxfun=10).message
    assert 10 <= run(maxfun=10).nfev < 25
    assert run(maxcor=1).nfev != run().nfev
    assert run(gtol=1e-2).nit < run(gtol=1e-2, ftol=1e-12).nit
    assert through_scipy(jac=rosen_der, tol=1e-2).nit == run(gtol=1e-2).nit


def test_what_gdfast_does_not_take():
    with pytest.warns(OptimizeWarning, match="Unknown solver options: colour"):
        assert through_scipy(options={"colour": 1}).success
    with pytest.warns(RuntimeWarning, match="hess"):
        through_scipy(jac=rosen_der, hess=scipy.optimize.rosen_hess)
    for constraints in ({"type": "eq", "fun": sum}, scipy.optimize.LinearConstraint([1, 1], 0, 1)):
        with pytest.raises(ValueError, match="constraints"):
            through_scipy(constraints=constraints)


def test_basinhopping_finds_the_global_minimum():
    def wavy(x):
        return np.sum(x**2 - 3 * np.cos(3 * x))

    method = pickle.loads(pickle.dumps(gdfast.scipy_method()))
    result = scipy.optimize.basinhopping(
        wavy, [4.0], niter=40, stepsize=2, minimizer_kwargs={"method": method}, seed=0
    )
    assert result.fun == pytest.approx(-3)


@pytest.mark.parametrize("method", ["lbfgs", "gd"])
def test_both_forms_of_callback_see_every_iterate(method):
    points, results = [], []

    def with_result(intermediate_result):
        results.append(intermediate_result)

    def run(callback):
        return gdfast.minimize(rosen, START, (), method, rosen_der, callback=callback, history=True)

    history = run(points.append).history
    run(with_result)
    assert_array_equal(points, history.x[1:])
    assert_array_equal([result.x for result in results], history.x[1:])
    assert_array_equal([result.fun for result in results], history.fun[1:])


def test_stop_iteration_ends_the_run():
    def stop(intermediate_result):
        if intermediate_result.nit == 3:
            raise StopIteration

    with pytest.warns(gdfast.ConvergenceWarning, match="callback"):
        result = gdfast.minimize(rosen, START, callback=stop)
    assert (result.status, result.nit) == ("stopped", 3)
    assert through_scipy(callback=stop).status == 99


def test_a_callback_cannot_change_the_run():
    def meddle(x):
        x[:] = 0
        return True

    assert_array_equal(*(gdfast.minimize(rosen, START, callback=c).x for c in (meddle, None)))


DOUBLES = ctypes.POINTER(ctypes.c_double)


def compiled(result, *parameters, user_data=None):
    prototype = ctypes.CFUNCTYPE(result, *parameters)
    return lambda function: LowLevelCallable(prototype(function), user_data)


@compiled(ctypes.c_double, ctypes.c_int, DOUBLES)
def value_alone(n, x):
    value = rosen(x[:n])
    x[0] = 99
    return value


@compiled(None, ctypes.c_int64, DOUBLES, DOUBLES, ctypes.c_void_p)
def gradient_alone(n, x, gradient, data):
    np.ctypeslib.as_array(gradient, (n,))[:] = rosen_der(x[:n])


@compiled(ctypes.c_double, ctypes.c_int, DOUBLES, DOUBLES)
def value_and_gradient(n, x, gradient):
    np.ctypeslib.as_array(gradient, (n,))[:] = rosen_der(x[:n])
    return rosen(x[:n])


@pytest.mark.parametrize(
    ("fun", "jac", "python_jac"),
    [
        (value_alone, None, None),
        (value_alone, gradient_alone, rosen_der),
        (value_and_gradient, True, rosen_der),
        (value_and_gradient, None, rosen_der),
    ],
)
def test_a_compiled_function_gives_the_run_of_its_python_form(fun, jac, python_jac):
    expected = gdfast.minimize(rosen, START, jac=python_jac)
    assert_array_equal(gdfast.minimize(fun, START, jac=jac).x, expected.x)


def test_a_compiled_function_gets_its_user_data():
    centre = ctypes.c_double(7)
    address = ctypes.c_void_p(ctypes.addressof(centre))

    @compiled(ctypes.c_double, ctypes.c_int, DOUBLES, ctypes.c_void_p, user_data=address)
    def f(n, x, data):
        return (x[0] - ctypes.cast(data, DOUBLES)[0]) ** 2

    assert gdfast.minimize(f, 0).x == pytest.approx(7)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"fun": compiled(ctypes.c_double, ctypes.c_double)(abs)}, r"got 'double \(double\)'"),
        ({"fun": value_alone, "jac": True}, "signature"),
        ({"fun": value_alone, "jac": value_alone}, "jac must have the signature"),
        ({"fun": value_alone, "jac": rosen_der}, "both must be"),
        ({"fun": rosen, "jac": gradient_alone}, "both must be"),
        ({"fun": value_alone, "args": (1,)}, "user_data"),
    ],
)
def test_a_compiled_function_of_another_form_is_refused(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        gdfast.minimize(x0=START, **arguments)
