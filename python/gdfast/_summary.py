"""A table of a fit's coefficients and their standard errors."""

import html
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import numpy as np

from gdfast._arrays import Floats
from gdfast._checks import check_choice, check_number
from gdfast._covariance import UnavailableError, covariance
from gdfast._losses import Softmax
from gdfast._result import Result
from gdfast._risk import Risk

# A longer table is shown by its two ends.
_MAX_SHOWN = 200


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """What `summary` returns. It prints as a table, in a notebook too.

    Attributes
    ----------
    names : tuple of str
    coef : ndarray
        In the order of the risk's parameters.
    std_error, statistic, p_value, lower, upper, covariance : ndarray or None
        None if the fit has no standard errors; NaN for a coefficient that the data leaves open.
    title, note : str
        The fit; and where the standard errors come from, or why there are none.
    """

    title: str
    note: str
    names: tuple[str, ...]
    coef: Floats
    std_error: Floats | None = None
    statistic: Floats | None = None
    p_value: Floats | None = None
    lower: Floats | None = None
    upper: Floats | None = None
    covariance: Floats | None = None

    def _columns(self) -> dict[str, Floats]:
        names = ("coef", "std_error", "statistic", "p_value", "lower", "upper")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}

    def to_frame(self) -> Any:
        """Return the table as a pandas frame."""
        return import_module("pandas").DataFrame(self._columns(), index=list(self.names))

    def _cells(self) -> list[list[str]]:
        columns, count = self._columns(), len(self.names)

        def row(i: int) -> list[str]:
            digits = {"statistic": ".3g", "p_value": ".2g"}
            numbers = (format(column[i], digits.get(key, ".6g")) for key, column in columns.items())
            name = self.names[i]
            return [name if name.isprintable() else repr(name), *numbers]

        header = ["", *columns]
        if count <= _MAX_SHOWN:
            return [header, *map(row, range(count))]
        gap = [f"({count - 20} more)", *["..."] * len(columns)]
        return [header, *map(row, range(10)), gap, *map(row, range(-10, 0))]

    def __repr__(self) -> str:
        cells = self._cells()
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        lines = (
            "  ".join([name.ljust(first), *map(str.rjust, numbers, widths)])
            for name, *numbers in cells
        )
        return "\n".join([self.title, *lines, self.note])

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            name, *rest = map(html.escape, cells)
            # The classes keep MathJax from reading dollar signs in a name as a formula.
            head = f'<th class="tex2jax_ignore mathjax_ignore">{name}</th>'
            return f"<tr>{head}{''.join(f'<{tag}>{cell}</{tag}>' for cell in rest)}</tr>"

        header, *body = self._cells()
        return (
            f"<table><caption>{html.escape(self.title)}</caption>"
            f"<thead>{line(header, 'th')}</thead>"
            f"<tbody>{''.join(line(cells, 'td') for cells in body)}</tbody></table>"
            f"<p>{html.escape(self.note)}</p>"
        )


def _names(risk: Risk) -> tuple[str, ...]:
    features = risk.feature_names or tuple(f"x{j}" for j in range(risk.n_features))
    names = (*features, *["intercept"] * risk.fit_intercept)
    if risk._rows.n_outputs == 1:
        return names
    outputs = (
        (f"y{k}" for k in range(risk._rows.n_outputs)) if risk.classes is None else risk.classes
    )
    return tuple(f"{output}: {name}" for output in outputs for name in names)


def _check_belongs(risk: Any, result: Any) -> Floats:
    """Return the flat parameters, once the result is seen to be of this risk."""
    if not isinstance(risk, Risk) or not isinstance(result, Result):
        raise TypeError("summary takes a LinearRisk or a ConstantRisk, then its Result")
    x = np.ravel(result.x)
    if result._model is None or x.size != risk.n_parameters:
        raise ValueError(f"the result is not of this risk, with {risk.n_parameters} parameters")
    return x


def summary(
    risk: Risk,
    result: Result,
    *,
    level: float = 0.95,
    weights: Literal["counts", "precisions"] = "counts",
) -> Summary:
    """Return a table of the named coefficients of a fit.

    A converged fit of a smooth loss with no penalty also gets standard errors, two-sided tests
    against zero and confidence intervals. docs/inspecting.md gives the formula for each loss.

    Parameters
    ----------
    risk : LinearRisk or ConstantRisk
    result : Result
        What `minimize` returned for it.
    level : float
        The coverage of the intervals.
    weights : {"counts", "precisions"}
        Whether a sample weight says how often the row occurred, or how exactly it was measured.

    Returns
    -------
    Summary
    """
    x = _check_belongs(risk, result)
    check_number("level", level, "between 0 and 1, exclusive", lambda p: 0 < p < 1)
    check_choice("weights", weights, ("counts", "precisions"))
    title = f"{risk.loss.name} loss, risk {result.fun:.6g}, {result.status}"
    if result.scale is not None:
        title += f", scale {result.scale:.6g}"
    table, names = risk._table(x), _names(risk)
    try:
        matrix, freedom, basis = covariance(risk, result, weights == "counts")
    except UnavailableError as reason:
        return Summary(title, f"No standard errors: {reason}.", names, table.flatten())

    from scipy.special import stdtr, stdtrit

    coef = (table - table.mean(axis=0) if isinstance(risk.loss, Softmax) else table).flatten()
    std_error = np.sqrt(matrix.diagonal())
    with np.errstate(divide="ignore", invalid="ignore"):  # a perfect fit has no error
        statistic = coef / std_error
    margin = stdtrit(freedom, (1 + level) / 2) * std_error
    law = "normal" if freedom == np.inf else f"t with {freedom:g} degrees of freedom"
    note = f"Errors from {basis}; tests and {100 * level:g}% intervals are {law}."
    if np.isnan(std_error).any():
        note += " NaN marks a coefficient that collinear columns leave open."
    p_value = 2 * stdtr(freedom, -np.abs(statistic))
    limits = coef - margin, coef + margin
    return Summary(title, note, names, coef, std_error, statistic, p_value, *limits, matrix)
