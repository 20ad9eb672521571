"""The lasso and the elastic net, with the penalty chosen by cross-validation."""

from numbers import Integral
from typing import Any, Self

import numpy as np

from gdfast._arrays import Floats
from gdfast._checks import check_non_negative, check_positive
from gdfast._losses import Squared
from gdfast._path_fit import fit_folds
from gdfast._path_grid import largest_l1
from gdfast._risk import Risk
from gdfast.linear_model._base import LinearRegressor
from gdfast.linear_model._data import float_type, regression_rows
from gdfast.linear_model._elastic_net import dual_gap, elastic_penalties
from gdfast.linear_model._folds import CrossValidated
from gdfast.linear_model._parameters import COMMON_RULES, check_fraction, count_or, one_or_many


class _ElasticNetCV(LinearRegressor, CrossValidated):
    _rules = COMMON_RULES | {
        "alphas": count_or(check_non_negative),
        "eps": check_positive,
        "l1_ratio": one_or_many(check_fraction),
    }

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: int = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty, then fit all the rows with it. `params` are routed to `cv`."""
        X, y = self._begin_fit(X, y)
        rows = regression_rows(X, y, Squared(), sample_weight)
        risk = Risk(rows, Squared(), fit_intercept=self.fit_intercept)
        folds = self._folds(X, y, self._route("fit", sample_weight, params)[0])
        ratios = np.ravel(getattr(self, "l1_ratio", 1.0))
        grids = self._grids(risk, ratios)
        paths = []
        for ratio, grid in zip(ratios, grids, strict=True):
            l2, l1 = elastic_penalties(grid, ratio)
            paths.append(
                fit_folds(risk, l1, l2, folds, bounds=self._bounds(), options=self._options())
            )
        self._report_paths([path for group in paths for path in group])
        errors = np.array([[path.held_out for path in group] for group in paths])
        which, step = np.unravel_index(errors.mean(axis=1).argmin(), grids.shape)

        l2, l1 = elastic_penalties(grids[which, step], ratios[which])
        result = self._solve(risk._replace(l2=l2, l1=l1), paths[which][0].x[step])
        self._store(result, float_type(X))
        self.dual_gap_ = float_type(X)(dual_gap(result))
        self.mse_path_ = np.squeeze(errors.swapaxes(1, 2)).astype(float_type(X))
        self.alphas_ = grids if len(grids) > 1 and isinstance(self.alphas, Integral) else grids[0]
        self.alpha_ = grids[which, step]
        if hasattr(self, "l1_ratio"):
            self.l1_ratio_ = ratios[which]
        return self

    def _grids(self, risk: Risk, ratios: Floats) -> Floats:
        """Return the falling values of alpha, a row for each ratio."""
        if not isinstance(self.alphas, Integral):
            return np.tile(np.sort(np.array(self.alphas, float, ndmin=1))[::-1], (len(ratios), 1))
        if not ratios.all():
            raise ValueError("with l1_ratio=0 no alpha gives a model of zeros; pass alphas=[...]")
        largest, least = largest_l1(risk, self._bounds()) / 2 / ratios, np.finfo(float).resolution
        if largest.max() <= least:
            return np.full((len(ratios), int(self.alphas)), least)
        return np.geomspace(largest, largest * self.eps, int(self.alphas)).T


class LassoCV(_ElasticNetCV):
    """`Lasso`, with the `alpha` that has the least mean squared error on held-out rows.

    Parameters
    ----------
    alphas : int or array
        The values to try, or how many, falling geometrically from the least that gives zeros.
    eps : float
        The last of those over the first.
    cv : int, splitter or iterable of (train, test), optional
        Five folds by default.
    fit_intercept, positive, tol, max_iter, verbose
        As for `Lasso`.
    precompute, copy_X, n_jobs, random_state, selection
        Accepted, with no effect.

    Attributes
    ----------
    alpha_ : float
    alphas_ : ndarray of shape (n_alphas,)
    mse_path_ : ndarray of shape (n_alphas, n_folds)
    coef_, intercept_, dual_gap_, n_iter_
        Of the fit to all the rows.
    """


class ElasticNetCV(_ElasticNetCV):
    """`ElasticNet`, with `alpha` and `l1_ratio` chosen as `LassoCV` chooses `alpha`.

    Parameters
    ----------
    l1_ratio : float or array
        The values to try. The other parameters are those of `LassoCV`.

    Attributes
    ----------
    l1_ratio_ : float
        The others are those of `LassoCV`. With several ratios, `mse_path_` and an automatic
        `alphas_` have a first axis for them.
    """

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
        self.l1_ratio = l1_ratio
