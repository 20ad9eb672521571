"""The progress bar."""

import sys
import time

import pytest

import gdfast


def run(seconds=0.0, **options):
    def f(x):
        time.sleep(seconds / 50)
        return x**2, 2 * x

    with pytest.warns(gdfast.ConvergenceWarning):
        gdfast.minimize(f, 1, method=gdfast.GD(1e-3), jac=True, max_iter=50, **options)


def test_a_bar_on_request_counts_the_iterations_beside_a_callback(capsys):
    seen = []
    run(progress=True, callback=seen.append)
    assert "50it" in capsys.readouterr().err
    assert len(seen) == 50


@pytest.mark.parametrize(
    ("terminal", "seconds", "shown"), [(True, 0, False), (True, 1.3, True), (False, 1.3, False)]
)
def test_by_default_only_a_long_run_in_a_terminal_shows_a_bar(
    capsys, monkeypatch, terminal, seconds, shown
):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    run(seconds)
    assert ("gdfast" in capsys.readouterr().err) == shown
