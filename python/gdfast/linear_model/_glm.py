"""Generalised linear models of the Tweedie family."""

from abc import abstractmethod
from numbers import Real
from typing import Any, Literal, Self

from gdfast._losses import Gamma, Link, Poisson, Tweedie
from gdfast._model import Model
from gdfast._risk import Risk
from gdfast.linear_model._base import LinearRegressor
from gdfast.linear_model._data import check_features, check_targets, float_type, regression_rows
from gdfast.linear_model._parameters import COMMON_RULES, one_of
from gdfast.linear_model._scores import d_squared


class _GeneralizedLinearRegressor(LinearRegressor):
    _rules = COMMON_RULES | {
        "link": one_of("auto", "identity", "log"),
        "solver": one_of("lbfgs", "newton-cholesky"),
    }

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.warm_start = warm_start
        self.verbose = verbose

    @abstractmethod
    def _loss(self) -> Tweedie: ...

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        power = getattr(self, "power", 1)
        tags.target_tags.positive_only = isinstance(power, Real) and bool(float(power) > 0)
        return tags

    def _link(self) -> Link:
        return self._fitted_loss().link

    def _fitted_loss(self) -> Tweedie:
        """Return the loss of the fit, which a later `set_params` must not change."""
        return Tweedie(*self._family) if hasattr(self, "_family") else self._loss()

    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Fit the model. `offset` is added to each row's score, as the log of an exposure is."""
        X, y = self._begin_fit(X, y)
        loss = self._loss()
        rows = regression_rows(X, y, loss, sample_weight, offset)
        l2, l1 = self.alpha * (1 - self.l1_ratio) / 2, self.alpha * self.l1_ratio
        result = self._solve(Risk(rows, loss, l2, l1, self.fit_intercept), self._warm_table(1))
        self._store(result, float_type(X))
        self._family: tuple[float, Any] = (loss.power, loss.link)
        self._needs_offset = offset is not None
        return self

    def predict(self, X: Any, offset: Any = None) -> Any:
        """Return the mean for each row. A model fitted with an offset needs one here."""
        return self._apply(Model.predict, X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Return D^2: the share of the deviance of the best constant that the model explains.

        A model fitted with an offset needs one here, and the constant gets it too.
        """
        model = self._model()
        if model.needs_offset and offset is None:
            raise ValueError("the model was fitted with an offset; pass offset=, or offset=0")
        X = check_features(self, X, reset=False)
        y = check_targets(self, X, y)
        return d_squared(model, self._fitted_loss(), X, y, sample_weight, offset)


class PoissonRegressor(_GeneralizedLinearRegressor):
    """Poisson regression with a log link, for y >= 0.

    Minimises `mean(deviance) / 2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)`.

    Parameters
    ----------
    alpha : float
    l1_ratio : float
        Between 0 and 1. scikit-learn's class has only 0.
    fit_intercept : bool
    warm_start : bool
        Start from the last fit.
    verbose : int
        Print how the fit ended.
    tol, max_iter
        See docs/scikit-learn.md.
    solver
        Accepted, with no effect.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    """

    def _loss(self) -> Tweedie:
        return Poisson()


class GammaRegressor(_GeneralizedLinearRegressor):
    """Gamma regression with a log link, for y > 0. The rest is as for `PoissonRegressor`."""

    def _loss(self) -> Tweedie:
        return Gamma()


class TweedieRegressor(_GeneralizedLinearRegressor):
    """Regression with a Tweedie deviance.

    Parameters
    ----------
    power : float
        0 is the normal distribution, 1 Poisson, 2 Gamma and 3 the inverse Gaussian. There is none
        between 0 and 1.
    link : {"auto", "identity", "log"}
        "auto" is the identity for `power <= 0`, and otherwise the logarithm.
    alpha, l1_ratio, fit_intercept, solver, max_iter, tol, warm_start, verbose
        As for `PoissonRegressor`, whose attributes it has too.
    """

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        l1_ratio: float = 0.0,
        fit_intercept: bool = True,
        link: Literal["auto", "identity", "log"] = "auto",
        solver: str = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            alpha=alpha,
            l1_ratio=l1_ratio,
            fit_intercept=fit_intercept,
            solver=solver,
            max_iter=max_iter,
            tol=tol,
            warm_start=warm_start,
            verbose=verbose,
        )
        self.power = power
        self.link = link

    def _loss(self) -> Tweedie:
        if self.link != "auto":
            return Tweedie(self.power, self.link)
        return Tweedie(self.power, "identity" if Tweedie(self.power).power <= 0 else "log")
