"""The pictures hold the right numbers."""

import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import LOSSES

import gdfast
from gdfast import plot

pytestmark = pytest.mark.filterwarnings("ignore::gdfast.ConvergenceWarning")
FOUR_POINTS = gdfast.ConstantRisk([-4, -2, 2, 4])


@pytest.fixture(autouse=True)
def _draw_and_close():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def run(step, **options):
    return gdfast.minimize(FOUR_POINTS, 4.0, method=gdfast.GD(step=step), history=True, **options)


def labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_descent_on_a_curve():
    _, given = plt.subplots()
    assert plot.descent(FOUR_POINTS, run(0.25, max_iter=3), ax=given) is given
    curve, steps = given.lines[:2]
    assert_allclose(curve.get_ydata(), curve.get_xdata() ** 2 + 10)
    assert_array_equal(steps.get_xydata(), [[4, 26], [2, 14], [1, 11], [0.5, 10.25]])
    assert labels(given) == ["gd (max_iter)"]


def test_descent_on_a_contour_map():
    def bowl(x, stretch):
        return x[0] ** 2 + stretch * x[1] ** 2, 2 * x * [1, stretch]

    result = gdfast.minimize(bowl, [3, 1], (9,), jac=True, history=True)
    ax = plot.descent(bowl, [result], args=(9,))
    assert_array_equal(ax.lines[0].get_xydata(), result.history.x)
    (contours,) = ax.collections
    ring = contours.get_paths()[6].vertices
    assert_allclose(ring**2 @ [1, 9], contours.levels[6], rtol=0.01)


def test_a_diverging_run_does_not_set_the_view():
    runs = [run(0.25), run(1e30)]
    assert np.abs(plot.descent(FOUR_POINTS, [runs[0], run(1.5)]).get_xlim()).max() < 100
    assert plot.convergence(runs).get_ylim()[1] < 1e6


def test_convergence():
    ax = plot.convergence({"slow": run(0.25, max_iter=4), "exact": run(0.5)}, minimum=10)
    assert_allclose(ax.lines[0].get_ydata(), 16 / 4.0 ** np.arange(5))
    assert 0 < ax.lines[1].get_ydata()[-1] < 16 / 4**4
    assert ax.get_yscale() == "log"


def test_labels_stay_text():
    ax = plot.convergence({"_first": run(0.25), r"$\broken{$": run(0.5)})
    assert labels(ax) == ["_first", r"\$\broken{\$"]


@pytest.mark.parametrize("name", ["quantile", "tukey", "logistic", "hinge", "poisson"])
def test_losses(name):
    loss, value, _ = LOSSES[name]
    x, drawn = plot.losses(loss).lines[0].get_data()
    assert_allclose(
        drawn, value(0, x) if name in ("quantile", "tukey") else value(x, 1), atol=1e-12
    )


def test_path():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((80, 14)), columns=list("abcdefghijklmn"))
    risk = gdfast.LinearRisk(X, 3 * X.c + rng.standard_normal(80))
    fits = gdfast.path(risk, l1="auto", n_penalties=12, cv=3)
    ax = plot.path(fits, names=risk.feature_names)
    assert labels(ax)[::10] == ["c", "best penalty"]
    assert_array_equal(ax.lines[1].get_data(), [fits.penalties[::-1], fits.coefs[::-1, 2]])
    assert ax.lines[-1].get_xdata()[0] == fits.best


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(ValueError, match="history=True"):
        plot.convergence(gdfast.minimize(FOUR_POINTS))
    with pytest.raises(ValueError, match="got 3"):
        plot.descent(np.linalg.norm, gdfast.minimize(lambda x: x @ x, [1, 2, 3], history=True))
    with pytest.raises(ValueError, match="softmax"):
        plot.losses("softmax")


def test_matplotlib_is_needed_only_for_plots():
    code = "import sys; sys.modules['matplotlib']=None;import gdfast; print(1); import gdfast.plot"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "1\n"
    assert "pip install matplotlib" in done.stderr
