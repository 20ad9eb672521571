"""Empirical risks: the mean loss of a constant or of a linear model."""

from functools import cached_property
from operator import is_
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gdfast import _core, _remote
from gdfast._arrays import EMPTY, Floats, as_array, as_finite
from gdfast._losses import JointHuber, Loss, RobustLoss, as_loss
from gdfast._robust import RobustFit, robust_fit
from gdfast._rows import MemoryRows, Rows
from gdfast._spectrum import largest_eigenvalue
from gdfast._start import scale_floor


def _as_penalty(name: str, penalty: Any, n_features: int) -> Floats:
    values = np.asarray(penalty, float) if type(penalty) is float else as_finite(name, penalty)
    if values.shape not in ((), (n_features,)):
        raise ValueError(
            f"{name} must be a number, or one for each of the {n_features} features; "
            f"got shape {values.shape}"
        )
    least, most = (float(values),) * 2 if values.ndim == 0 else (values.min(), values.max())
    if not 0 <= least <= most < np.inf:
        raise ValueError(f"{name} must be non-negative and finite; got {least}")
    return values


def _rows_of(X: Any, y: Any, loss: Loss, sample_weight: Any, offset: Any) -> Rows:
    if remote := _remote.remote_rows(X, y, loss, sample_weight, offset):
        return remote
    if X is None:
        y = np.atleast_1d(as_array("y", y))
        X = np.empty((len(y), 0))
    rows = MemoryRows.from_arrays(X, y, loss, sample_weight, offset)
    rows.check_whole(loss)
    return rows


class Risk:
    """What `ConstantRisk` and `LinearRisk` share."""

    def __init__(
        self,
        rows: Rows,
        loss: Loss,
        l2: ArrayLike = 0.0,
        l1: ArrayLike = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
    ) -> None:
        self._rows = rows
        self.loss = loss
        self.l2 = _as_penalty("l2", l2, rows.n_features)
        self.l1 = _as_penalty("l1", l1, rows.n_features)
        self.fit_intercept = bool(fit_intercept)
        self.standardize = bool(standardize)

    @property
    def n_features(self) -> int:
        return self._rows.n_features

    @property
    def n_parameters(self) -> int:
        """The length of a parameter vector."""
        return self._rows.n_outputs * self._width + isinstance(self.loss, JointHuber)

    @property
    def classes(self) -> NDArray[Any] | None:
        """The labels in sorted order, for a classification loss."""
        return self._rows.classes

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        return self._rows.feature_names

    @property
    def is_convex(self) -> bool:
        return self._traits.convex

    @cached_property
    def smoothness(self) -> float:
        """A Lipschitz constant L of the gradient, or infinity. A step below 2 / L is safe."""
        curvature = self._kernel().traits.max_curvature
        if curvature == np.inf:
            return np.inf
        # The Hessian is at most that of a squared loss with the same curvature.
        bound = self._objective(_core.Loss("squared", curvature / 2))
        return largest_eigenvalue(bound, self.n_parameters)

    @property
    def scale(self) -> float | None:
        """The robust scale of the residuals, if the loss's threshold was left to it."""
        automatic = isinstance(self.loss, RobustLoss) and self.loss._threshold is None
        return self._robust_fit.scale if automatic else None

    def value(self, theta: ArrayLike) -> float:
        """Return the risk at the parameters `theta`."""
        return self._evaluate(self._parameters("theta", theta), False)[0]

    __call__ = value

    def gradient(self, theta: ArrayLike) -> Any:
        """Return the gradient, in the shape of `theta`; at a kink, a subgradient."""
        return self.value_and_gradient(theta)[1]

    def value_and_gradient(self, theta: ArrayLike) -> tuple[float, Any]:
        """Return the risk and its gradient, from one pass over the data."""
        x = self._parameters("theta", theta)
        value, gradient = self._evaluate(x, True)
        if self._has_l1:
            gradient += self._penalty(self.l1, 0.5) * np.sign(x)
        return value, gradient.reshape(np.shape(theta)) if np.ndim(theta) else float(gradient[0])

    def duality_gap(self, theta: ArrayLike) -> float:
        """Return a proven upper bound on `value(theta)` minus the minimum.

        The loss must be convex and every feature penalised.
        """
        if not self.is_convex:
            raise ValueError(f"a duality gap needs a convex loss, which {self.loss} is not")
        if self.n_features and not np.all(self.l1 + self.l2 > 0):
            raise ValueError("a duality gap needs a positive l1 or l2 for every feature")
        return _core.duality_gap(self._objective(), self._parameters("theta", theta))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.loss}, {self.n_parameters} parameters>"

    @property
    def _width(self) -> int:
        return self.n_features + self.fit_intercept

    @property
    def _has_l1(self) -> bool:
        return bool(self.l1.any() if self.l1.ndim else self.l1)

    @cached_property
    def _traits(self) -> _core.LossTraits:
        return self.loss._kernel().traits

    @cached_property
    def _robust_fit(self) -> RobustFit:
        return robust_fit(self)

    @cached_property
    def _scale_floor(self) -> float:
        return scale_floor(self) if isinstance(self.loss, JointHuber) else 0.0

    @cached_property
    def _column_variances(self) -> Floats:
        plain = self._replace(l1=0.0, l2=0.0, standardize=False)
        variances = plain._objective(self.loss._kernel()).column_variances()
        return np.where(variances > 0, variances, 1.0)

    @cached_property
    def _idle(self) -> list[tuple[tuple[Any, ...], _core.Risk]]:
        """The core's forms that no thread is using, each with the settings that it was made for."""
        return []

    def _evaluate(self, x: Floats, with_gradient: bool) -> tuple[float, Floats]:
        """Make a pass. On small or very wide data, making the core's form would take longer."""
        settings = self.loss, self.l2, self.l1, self.fit_intercept, self.standardize
        try:
            made_for, objective = self._idle.pop()
        except IndexError:
            made_for, objective = settings, self._objective()
        else:
            if not (all(map(is_, settings, made_for)) and self._rows.is_intact()):
                objective = self._objective()
        answer = objective.evaluate(x, with_gradient)
        self._idle.append((settings, objective))
        return answer

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("_traits", "_idle")
        }

    def _replace(self, **changes: Any) -> Self:
        """Return a risk like this one, with other arguments of `Risk.__init__`."""
        names = ("loss", "l2", "l1", "fit_intercept", "standardize")
        arguments = {name: getattr(self, name) for name in names} | {"rows": self._rows} | changes
        other = type(self).__new__(type(self))
        Risk.__init__(other, **cast(dict[str, Any], arguments))
        if "rows" not in changes and "_column_variances" in vars(self):
            other._column_variances = self._column_variances
        return other

    def _parameters(self, name: str, theta: ArrayLike) -> Floats:
        x = as_finite(name, theta)
        size = self.n_parameters
        if x.size != size or (x.ndim > 1 and x.shape != (self._rows.n_outputs, self._width)):
            rest = ", then an intercept" if self.fit_intercept else ""
            raise ValueError(
                f"{name} has shape {x.shape}, but this risk has {size} parameters: for each "
                f"output, {self.n_features} coefficients{rest}"
            )
        return x.ravel()

    def _per_parameter(self, per_feature: ArrayLike, rest: float = 0.0) -> Floats:
        """Spread values for the features over a parameter vector."""
        values = np.full(self.n_parameters, rest)
        self._table(values)[:, : self.n_features] = per_feature
        return values

    def _table(self, x: Floats) -> Floats:
        """Return a view of the parameters with a row for each output."""
        return x[: self._rows.n_outputs * self._width].reshape(-1, self._width)

    def _penalty(self, strength: Floats, variance_power: float) -> Floats:
        if self.standardize and strength.any():
            strength = strength * self._column_variances**variance_power
        return self._per_parameter(strength)

    def _kernel(self) -> _core.Loss:
        scale = self.scale
        if isinstance(self.loss, RobustLoss) and scale is not None:
            return self.loss._for_scale(scale)._kernel()
        return self.loss._kernel()

    def _objective(
        self,
        kernel: _core.Loss | None = None,
        rows: Rows | None = None,
        box: tuple[Floats, Floats] = (EMPTY, EMPTY),
    ) -> _core.Risk:
        """Return the core's form of this risk. It is cheap, and serves one call on one thread."""
        kernel = kernel or self._kernel()
        l2 = self._penalty(self.l2, 1)
        objective = _core.Risk(
            (rows or self._rows).source(),
            kernel,
            self.n_features,
            self._rows.n_outputs,
            self.fit_intercept,
            l2[:-1] if self._traits.fits_scale and not kernel.traits.fits_scale else l2,
            self._scale_floor,
        )
        objective.set_proximal(self._penalty(self.l1, 0.5) if self._has_l1 else EMPTY, *box)
        return objective


class ConstantRisk(Risk):
    """The mean loss of a constant prediction h: sum(s_i L(h, y_i)) / sum(s).

    Parameters
    ----------
    y : array of shape (n_samples,)
        Targets or labels.
    loss : str or Loss
    sample_weight : array of shape (n_samples,), optional
        The non-negative weights s.
    offset : array of shape (n_samples,), optional
        Added to h in each row.
    """

    def __init__(
        self,
        y: Any,
        loss: str | Loss = "squared",
        *,
        sample_weight: Any = None,
        offset: Any = None,
    ) -> None:
        loss = as_loss(loss)
        super().__init__(_rows_of(None, y, loss, sample_weight, offset), loss)


class LinearRisk(Risk):
    """sum(s_i L(x_i.w + b + o_i, y_i)) / sum(s) + l2 |w|_2^2 + l1 |w|_1.

    A parameter vector is w, then b if it is fitted. For softmax or several targets there is one
    such row for each class or target.

    Parameters
    ----------
    X : array, frame, sparse matrix or Dask collection of shape (n_samples, n_features)
        Never written to. It is not copied if it is float32 or float64 and contiguous, or canonical
        CSR or CSC. Its values are checked during the first pass.
    y : array of shape (n_samples,), or (n_samples, n_targets) for the squared loss
        Targets or labels.
    loss : str or Loss
    l2, l1 : float or array of shape (n_features,)
        Penalties on the coefficients, in the units of X. The intercept has none.
    sample_weight : array of shape (n_samples,), optional
        The non-negative weights s.
    offset : array of shape (n_samples,) or (n_samples, n_outputs), optional
        The offsets o.
    fit_intercept : bool
    standardize : bool
        Penalise the coefficients as if each column had unit variance.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        loss: str | Loss = "squared",
        *,
        l2: ArrayLike = 0.0,
        l1: ArrayLike = 0.0,
        sample_weight: Any = None,
        offset: Any = None,
        fit_intercept: bool = True,
        standardize: bool = False,
    ) -> None:
        if X is None:
            raise TypeError("X must be a matrix; got None. ConstantRisk fits without features")
        loss = as_loss(loss)
        rows = _rows_of(X, y, loss, sample_weight, offset)
        if rows.n_features == 0:
            raise ValueError("X is empty: it must have a column. ConstantRisk fits without any")
        super().__init__(rows, loss, l2, l1, fit_intercept, standardize)

    @classmethod
    def from_chunks(
        cls,
        chunks: _remote.Chunks,
        loss: str | Loss = "squared",
        *,
        l2: ArrayLike = 0.0,
        l1: ArrayLike = 0.0,
        fit_intercept: bool = True,
        standardize: bool = False,
    ) -> Self:
        """Return the risk over `(X, y)` or `(X, y, sample_weight)` chunks, read once for each pass.

        `chunks` is an iterable, or a function that returns one, and must give the same rows in the
        same order every time. The rest is as for the class.
        """
        loss = as_loss(loss)
        risk = cls.__new__(cls)
        rows = _remote.chunk_rows(chunks, loss)
        Risk.__init__(risk, rows, loss, l2, l1, fit_intercept, standardize)
        return risk
