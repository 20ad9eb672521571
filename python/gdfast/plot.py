"""Pictures of runs, losses and paths. Each function draws on `ax`, or a new one, and returns it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from gdfast._arrays import Floats
from gdfast._losses import JointHuber, Loss, RobustLoss, Softmax, Tweedie, as_loss
from gdfast._path import Path
from gdfast._result import History, Result
from gdfast._risk import Risk
from gdfast._rows import MemoryRows

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError(
        "gdfast.plot needs matplotlib: run `pip install matplotlib`, "
        "or install gdfast with its `plot` extra"
    ) from error

__all__ = ["convergence", "descent", "losses", "path"]

# One result, several, or several under their labels.
Results: TypeAlias = Result | Iterable[Result] | Mapping[Any, Result]

# Past this many points, a path is a plain line.
_MAX_MARKED = 150
_MAX_LEGEND = 10


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _literal(text: Any) -> str:
    """Return a label that matplotlib will not read as a formula."""
    return str(text).replace("$", r"\$")


def _legend(ax: Axes, lines: list[Any], **placing: Any) -> None:
    # Given outright, since matplotlib would skip a label that starts with an underscore.
    earlier = [line for line in ax.get_legend_handles_labels()[0] if line not in lines]
    legend = ax.legend(earlier + lines, ["."] * len(earlier + lines), fontsize="small", **placing)
    for text, line in zip(legend.get_texts(), earlier + lines, strict=True):
        text.set_text(str(line.get_label()))


def _histories(results: Results) -> list[tuple[str, History]]:
    pairs: list[tuple[Any, Result]]
    if isinstance(results, Mapping):
        pairs = list(results.items())
    else:
        pairs = [(None, one) for one in ([results] if isinstance(results, Result) else results)]
    if not pairs or not all(isinstance(result, Result) for _, result in pairs):
        raise TypeError("results must be a Result, or a non-empty list or dict of them")
    histories = []
    for label, result in pairs:
        if result.history is None:
            raise ValueError("the result has no history; pass history=True to minimize")
        label = result.method if label is None else label
        outcome = "" if result.success else f" ({result.status})"
        histories.append((_literal(f"{label}{outcome}"), result.history))
    return histories


def _frame(points: Floats) -> Floats:
    """Return (low, high) for each coordinate, around the points."""
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, np.ptp(points, axis=0).max() or 1.0)
    return np.column_stack([low - 0.2 * span, high + 0.2 * span])


def _before_running_away(history: History) -> Floats:
    """Return the iterates that should be in view: of a run that blows up, only the first few."""
    points = history.x.reshape(len(history), -1)
    points = points[np.isfinite(points).all(axis=1)]
    return points if history.fun[-1] <= history.fun[0] else points[:4]


def _values(fun: Any, args: tuple[Any, ...], points: Floats, shape: tuple[int, ...]) -> Floats:
    def value(point: Floats) -> float:
        answer = fun(point.reshape(shape) if shape else float(point[0]), *args)
        return float(np.ravel(answer[0] if isinstance(answer, tuple) else answer)[0])

    with np.errstate(all="ignore"):  # the view may reach outside the domain
        values = np.array([value(point) for point in points.copy()])
    return np.where(np.isfinite(values), values, np.nan)


def _parameter_names(fun: Any, size: int) -> list[str]:
    if not isinstance(fun, Risk):
        return ["x"] if size == 1 else ["x[0]", "x[1]"]
    if fun.n_features == 0:
        return ["prediction", "scale"]
    features = fun.feature_names or [f"x{j}" for j in range(fun.n_features)]
    return [*(f"coefficient of {_literal(name)}" for name in features), "intercept"]


def _draw_steps(ax: Axes, label: str, x: Floats, y: Floats) -> Any:
    few = len(x) <= _MAX_MARKED
    (line,) = ax.plot(x, y, marker="o" if few else "", ms=3.5, lw=1.3 if few else 0.8, label=label)
    colour = line.get_color()
    ax.plot(x[0], y[0], "o", ms=7, color=colour, mfc="white")
    ax.plot(x[-1], y[-1], "*", ms=12, color=colour, mec="white", mew=0.6, zorder=3)
    return line


def descent(
    fun: Callable[..., Any],
    results: Results,
    *,
    args: tuple[Any, ...] = (),
    limits: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw runs step by step, on the curve of one parameter or the contour map of two.

    A ring marks each start and a star each end.

    Parameters
    ----------
    fun : risk or callable
        What was minimised, with its further `args`.
    results : Result, or a list or dict of them
        Made with `history=True`. The keys of a dict are the labels.
    limits : (low, high), or one such pair for each parameter, optional
        The view. By default it frames the runs.
    ax : matplotlib.axes.Axes, optional
    """
    histories = _histories(results)
    shape = histories[0][1].x.shape[1:]
    size = int(np.prod(shape))
    if size > 2 or any(history.x.shape[1:] != shape for _, history in histories):
        raise ValueError(
            f"descent draws runs with one parameter, or with two; got {size}. See plot.convergence"
        )
    if limits is None:
        view = _frame(np.concatenate([_before_running_away(history) for _, history in histories]))
    else:
        view = np.broadcast_to(np.asarray(limits, float), (size, 2))
    ax, names, lines = _axes(ax), _parameter_names(fun, size), []
    if size == 1:
        grid = np.linspace(view[0, 0], view[0, 1], 400)
        ax.plot(grid, _values(fun, args, grid[:, np.newaxis], shape), color="0.55", lw=1.5)
        ax.set(ylabel="risk" if isinstance(fun, Risk) else "f(x)", ylim=ax.get_ylim())
    else:
        across, up = np.meshgrid(*(np.linspace(low, high, 70) for low, high in view))
        heights = _values(fun, args, np.column_stack([across.ravel(), up.ravel()]), shape)
        # Levels that enclose areas growing as squares are evenly spaced rings around a minimum.
        levels = np.unique(np.nanquantile(heights, np.linspace(0.04, 0.98, 14) ** 2))
        ax.contour(
            across,
            up,
            heights.reshape(up.shape),
            levels,
            colors="0.75",
            linewidths=0.8,
            linestyles="solid",
        )
        ax.set(ylabel=names[1], ylim=view[1])
    for label, history in histories:
        points = history.x.reshape(len(history), size)
        lines.append(
            _draw_steps(ax, label, points[:, 0], history.fun if size == 1 else points[:, 1])
        )
    ax.set(xlabel=names[0], xlim=view[0])
    _legend(ax, lines)
    return ax


def convergence(results: Results, *, minimum: float | None = None, ax: Axes | None = None) -> Axes:
    """Draw each run's distance from the minimum at each iteration, on a log scale.

    Parameters
    ----------
    results : Result, or a list or dict of them
        Made with `history=True`. The keys of a dict are the labels.
    minimum : float, optional
        The true minimum. By default, the least value that any of the runs reached.
    ax : matplotlib.axes.Axes, optional
    """
    histories = _histories(results)
    values = np.concatenate([history.fun for _, history in histories])
    values = values[np.isfinite(values)]
    least = values.min(initial=np.inf) if minimum is None else minimum
    gaps = values[values > least] - least
    # A run that reaches the minimum drops to the floor, since a log scale has no zero.
    floor = gaps.min() / 10 if gaps.size else np.finfo(float).eps
    ax, lines = _axes(ax), []
    for label, history in histories:
        marker = "o" if len(history) <= _MAX_MARKED else ""
        lines += ax.plot(np.maximum(history.fun - least, floor), marker=marker, ms=3, label=label)
    ax.set(xlabel="iteration", yscale="log")
    ax.set_ylabel("value - least value" if minimum is None else "value - minimum")
    # A diverging run leaves by the top.
    ceiling = 1e4 * max(floor, *(history.fun[0] - least for _, history in histories))
    if ax.get_ylim()[1] > ceiling:
        ax.set_ylim(floor / 3, ceiling)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    _legend(ax, lines)
    return ax


def _loss_curve(loss: Loss, grid: Floats) -> Floats:
    """Return the loss along the axis that `_loss_axis` names."""
    if isinstance(loss, Softmax | JointHuber):
        raise ValueError(f"the {loss.name} loss has more than one argument, so it has no curve")
    if isinstance(loss, RobustLoss) and loss._threshold is None:
        loss = loss._for_scale(1.0)
    target = float(loss._classifies or isinstance(loss, Tweedie))
    risk = Risk(MemoryRows(np.empty((1, 0)), np.array([[target]]), None, None, 1), loss)
    return _values(risk, (), (grid if target else -grid)[:, np.newaxis], ())


def _loss_axis(loss: Loss) -> str:
    if isinstance(loss, Tweedie):
        return "score h, for y = 1"
    return "margin y h" if loss._classifies else "residual y - h"


def losses(
    *shown: str | Loss | Iterable[str | Loss],
    limits: tuple[float, float] = (-4.0, 4.0),
    ax: Axes | None = None,
) -> Axes:
    """Draw losses against the residual, or for classification the margin.

    Parameters
    ----------
    *shown : names or Loss objects, or a list of them
        By default the squared, absolute, Huber, Tukey and Welsch losses. A threshold that is left
        automatic is drawn for a scale of 1.
    limits : (low, high)
    ax : matplotlib.axes.Axes, optional
    """
    given = [one for item in shown for one in ([item] if isinstance(item, str | Loss) else item)]
    given = given or ["squared", "absolute", "huber", "tukey", "welsch"]
    grid = np.linspace(limits[0], limits[1], 401)
    curves = [_loss_curve(as_loss(loss), grid) for loss in given]
    ax, lines = _axes(ax), []
    for loss, curve in zip(given, curves, strict=True):
        lines += ax.plot(grid, curve, label=str(loss))
    ax.set_xlabel(", or ".join(dict.fromkeys(_loss_axis(as_loss(loss)) for loss in given)))
    # The steepest loss leaves by the top, so that it does not flatten the others.
    tops = [np.nanmax(curve) for curve in curves]
    top = min(max(tops), 1.5 * float(np.median(tops)))
    ax.set(ylabel="loss", xlim=limits, ylim=(-0.03 * top, 1.05 * top))
    _legend(ax, lines)
    return ax


def path(fits: Path, *, names: Iterable[Any] | None = None, ax: Axes | None = None) -> Axes:
    """Draw each coefficient against the penalty, and mark the one that cross-validation chose.

    Parameters
    ----------
    fits : Path
        What `gdfast.path` returned. A penalty of zero has no place on the log axis.
    names : sequence of str, optional
        Of the features, such as `risk.feature_names`. The ten largest coefficients are labelled.
    ax : matplotlib.axes.Axes, optional
    """
    n_features = fits.coefs.shape[-1]
    labels = [f"x{j}" for j in range(n_features)] if names is None else list(map(_literal, names))
    if len(labels) != n_features:
        raise ValueError(f"there are {len(labels)} names for {n_features} features")
    order = [k for k in np.argsort(fits.penalties) if fits.penalties[k] > 0]
    if not order:
        raise ValueError("the path has no positive penalty to draw")
    penalties, coefs = fits.penalties[order], fits.coefs[order].reshape(len(order), -1)
    sizes = np.abs(coefs).max(axis=0)
    ranked = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    ax, lines = _axes(ax), []
    if len(ranked) > _MAX_LEGEND:
        # One line with breaks, since there may be thousands.
        rest = np.vstack(
            [coefs[:, ranked[_MAX_LEGEND:]], np.full(len(ranked) - _MAX_LEGEND, np.nan)]
        )
        ax.plot(np.resize(np.append(penalties, np.nan), rest.size), rest.T.ravel(), c="0.8", lw=0.7)
    for j in ranked[:_MAX_LEGEND]:
        output = f" (output {j // n_features})" if fits.coefs.ndim == 3 else ""
        lines += ax.plot(penalties, coefs[:, j], label=labels[j % n_features] + output)
    if fits.best:
        lines.append(ax.axvline(fits.best, color="0.2", ls=":", label="best penalty"))
    ax.set(xscale="log", xlabel="penalty", ylabel="coefficient")
    _legend(ax, lines, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax
