"""What a run returns."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gdfast._arrays import Floats
from gdfast._model import Model

# The version of a pickled Result's state.
_FORMAT = 1


class Status(StrEnum):
    """Why a run ended. Only `converged` is a success."""

    # In the order of the core's enum.
    converged = "converged"
    max_iter = "max_iter"
    max_time = "max_time"
    stopped = "stopped"
    diverged = "diverged"
    unbounded = "unbounded"
    saddle = "saddle"
    plateau = "plateau"
    non_finite = "non_finite"
    stalled = "stalled"


class ConvergenceWarning(UserWarning):
    """A run ended without reaching a minimum."""


@dataclass(frozen=True, eq=False)
class History:
    """The iterates `x` and their values `fun`, starting with the initial point."""

    x: Floats
    fun: Floats

    def __len__(self) -> int:
        return len(self.fun)


@dataclass(eq=False, repr=False)
class Result:
    """The outcome of `minimize`. It holds no reference to the data.

    Attributes
    ----------
    x : float or ndarray
        The last point.
    fun, jac
        The value and the gradient there. With an L1 penalty, `jac` is that of the rest.
    nit, nfev, njev : int
        The numbers of iterations, values and gradients.
    status : Status
    message : str
        The reason for the status, with a remedy if there is one.
    method : str
        The method that ran.
    gap : float or None
        For a convex risk, the distance from the minimum, as the share of it that `tol` bounds.
    certified : bool
        Whether `gap` is proven, and not only estimated.
    history : History or None
    scale : float or None
        The scale of the residuals, if a robust loss chose or fitted it.
    """

    x: Any
    fun: float
    jac: Any
    nit: int
    nfev: int
    njev: int
    status: Status
    message: str
    method: str
    gap: float | None = None
    certified: bool = False
    history: History | None = None
    scale: float | None = None
    _model: Model | None = None

    @property
    def success(self) -> bool:
        return self.status == Status.converged

    @property
    def _fitted(self) -> Model:
        if self._model is None:
            raise AttributeError("only the result of a risk has coefficients and predictions")
        return self._model

    @property
    def coef(self) -> Floats:
        """Shape (n_features,), or (n_outputs, n_features) for softmax or several targets."""
        coef = self._fitted.coef
        return coef[0] if len(coef) == 1 else coef

    @property
    def intercept(self) -> Any:
        """A float, or one for each output; zero if none was fitted."""
        intercept = self._fitted.intercept
        return float(intercept[0]) if len(intercept) == 1 else intercept

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels in sorted order, for a classification loss."""
        return self._model.classes if self._model else None

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The column names, if X was a frame."""
        return self._model.feature_names if self._model else None

    def decision_function(self, X: Any, *, offset: Any = None) -> Any:
        """Return the scores X w + b + offset. A fit with an offset needs one here."""
        return self._fitted.decision_function(X, offset)

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """Return the mean, or the likeliest label, for each row."""
        return self._fitted.predict(X, offset)

    def predict_proba(self, X: Any, *, offset: Any = None) -> Any:
        """Return the probabilities of `classes`, with shape (n_samples, n_classes)."""
        return self._fitted.predict_proba(X, offset)

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in ("status", "message", "method", "fun")}
        if self.gap is not None:
            shown["gap"] = f"{self.gap:.2g} ({'proven' if self.certified else 'estimated'})"
        shown["x"] = np.array2string(np.asarray(self.x), threshold=12, precision=6, prefix=" " * 9)
        if self.scale is not None:
            shown["scale"] = self.scale
        shown |= {"nit": self.nit, "nfev": self.nfev}
        return "\n".join(f"{name:>7}: {value}" for name, value in shown.items())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {
            "format": _FORMAT,
            "status": str(self.status),
            "history": None if self.history is None else vars(self.history),
            "_model": None if self._model is None else vars(self._model),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        if state.pop("format") > _FORMAT:
            raise ValueError("this Result was pickled by a newer gdfast; upgrade to open it")
        vars(self).update(
            state,
            status=Status(state["status"]),
            history=state["history"] and History(**state["history"]),
            _model=state["_model"] and Model(**state["_model"]),
        )
