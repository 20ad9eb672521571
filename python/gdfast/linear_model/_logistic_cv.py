"""Logistic regression, with the penalty chosen by cross-validation."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_expit, log_softmax
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import UNUSED

from gdfast._arrays import Floats, as_matrix, as_weights
from gdfast._path_fit import fit_path, path_scores
from gdfast._row_jobs import total_weight
from gdfast._rows import MemoryRows
from gdfast.linear_model._data import (
    class_numbers,
    class_weights,
    classes_in,
    classification_rows,
    weigh_classes,
)
from gdfast.linear_model._folds import (
    CrossValidated,
    Metadata,
    take_metadata,
    training_rows,
)
from gdfast.linear_model._logistic import (
    LogisticModel,
    LogisticRegression,
    logistic_penalties,
    logistic_risk,
)
from gdfast.linear_model._parameters import (
    check_fraction,
    check_positive_or_infinite,
    count_or,
    one_of,
    one_or_many,
)

# scikit-learn's log loss clips the probabilities here.
_LEAST_LOG_PROBABILITY = np.log(np.finfo(float).eps)


def _hits(scores: Floats, labels: NDArray[np.intp]) -> Any:
    return (scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)) == labels


def _log_likelihoods(scores: Floats, labels: NDArray[np.intp]) -> Any:
    if scores.shape[1] == 1:
        logs = log_expit(scores[:, 0] * (2.0 * labels - 1))
    else:
        logs = log_softmax(scores, axis=1)[:, labels, np.arange(len(labels))]
    return np.maximum(logs, _LEAST_LOG_PROBABILITY)


# The usual scores, for a whole path at once.
_ROW_SCORES = {"accuracy": _hits, "neg_log_loss": _log_likelihoods}


class LogisticRegressionCV(LogisticModel, CrossValidated):
    """`LogisticRegression`, with the `C` and `l1_ratio` that score best on held-out rows.

    Parameters
    ----------
    Cs : int or array
        The values to try, or how many, rising geometrically from 1e-4 to 1e4.
    l1_ratios : array
        The values to try; by default only 0.
    cv : int, splitter or iterable of (train, test), optional
        Five stratified folds by default.
    scoring : str or callable
        Accuracy by default.
    refit : bool
        Fit all the rows at the end. Otherwise, average the best model of each fold.
    use_legacy_attributes : bool
        True, the default, gives scikit-learn's older forms of the attributes: `C_` and `l1_ratio_`
        repeated for each class, and `scores_` and `coefs_paths_` as dicts keyed by class.
    fit_intercept, penalty, class_weight, tol, max_iter, verbose
        As for `LogisticRegression`.
    dual, solver, n_jobs, intercept_scaling, random_state
        Accepted, with no effect.

    Attributes
    ----------
    C_, l1_ratio_ : float
    Cs_, l1_ratios_ : ndarray
    scores_, n_iter_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs)
    coefs_paths_ : ndarray of shape (n_folds, n_l1_ratios, n_Cs, n_outputs, n_features + 1)
        The last column is the intercept, if there is one.
    coef_, intercept_, classes_
    """

    __metadata_request__score: ClassVar[dict[str, str]] = {"sample_weight": UNUSED}
    _rules = LogisticModel._rules | {
        "Cs": count_or(check_positive_or_infinite),
        "penalty": one_of("deprecated", "l1", "l2", "elasticnet"),
        "refit": one_of(False, True),
        "use_legacy_attributes": one_of("warn", False, True),
    }

    def __init__(
        self,
        *,
        Cs: Any = 10,
        l1_ratios: Any = "warn",
        fit_intercept: bool = True,
        cv: Any = None,
        dual: bool = False,
        penalty: str = "deprecated",
        scoring: Any = "warn",
        solver: str = "lbfgs",
        tol: float = 1e-4,
        max_iter: int = 100,
        class_weight: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
        refit: bool = True,
        intercept_scaling: float = 1.0,
        random_state: Any = None,
        use_legacy_attributes: bool | str = "warn",
    ) -> None:
        self.Cs = Cs
        self.l1_ratios = l1_ratios
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.dual = dual
        self.penalty = penalty
        self.scoring = scoring
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.refit = refit
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state
        self.use_legacy_attributes = use_legacy_attributes

    def _scoring(self) -> Any:
        return "accuracy" if self.scoring in ("warn", None) else self.scoring

    def _scorer(self) -> Any:
        return get_scorer(self._scoring())

    def _given_ratios(self) -> list[Any]:
        if self.l1_ratios is None or (isinstance(self.l1_ratios, str) and self.l1_ratios == "warn"):
            return [None]
        one_or_many(check_fraction)("l1_ratios", self.l1_ratios)
        return list(np.ravel(self.l1_ratios))

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the penalty and fit the model. `params` are routed to `cv` and `scoring`."""
        X, y = self._begin_fit(X, y)
        given = self._given_ratios()
        self._warn_of_penalty(given)
        ratios = np.array([self._ratio_for_penalty(ratio) for ratio in given], float)
        for_splitter, for_scorer = self._route("fit", sample_weight, params)
        if self.scoring in ("warn", None):
            for_scorer = {"sample_weight": sample_weight}
        rows = classification_rows(X, y, sample_weight)
        rows = weigh_classes(rows, class_weights(rows, self.class_weight))
        assert isinstance(rows, MemoryRows)
        rows = rows.by_rows()
        self.classes_ = classes_in(rows)
        counted = isinstance(self.Cs, Integral)
        self.Cs_ = np.logspace(-4, 4, self.Cs) if counted else np.array(self.Cs, float, ndmin=1)

        folds = self._folds(X, y, for_splitter)
        tables, iterations = self._fit_paths(rows, folds, ratios)
        labels = class_numbers(rows)
        scores = np.array(
            [
                self._score_path(
                    rows.X[test], labels[test], fold, take_metadata(for_scorer, test, len(y))
                )
                for (_, test), fold in zip(folds, tables, strict=True)
            ]
        )
        x, C, ratio = self._choose(rows, tables, scores, ratios)
        self.__dict__.update(self._fitted_attributes(x))
        self.l1_ratios_ = np.array(given)
        self.C_: Any = float(C)
        self.l1_ratio_: Any = float(ratio)
        self.coefs_paths_: Any = tables
        self.scores_: Any = scores
        self.n_iter_ = iterations
        if self.use_legacy_attributes:
            self._make_attributes_legacy(with_ratios=given != [None])
        return self

    def _fit_paths(self, rows: MemoryRows, folds: Any, ratios: Floats) -> tuple[Floats, Any]:
        """Return the parameters and iteration counts, by fold, ratio and C."""
        order = np.argsort(self.Cs_, kind="stable")
        paths = []
        for train, _ in folds:
            part = training_rows(rows, train)
            risk = logistic_risk(part, 1.0, 0.0, self.fit_intercept)
            for ratio in ratios:
                l2, l1 = logistic_penalties(self.Cs_[order] * total_weight(part), ratio)
                paths.append(fit_path(risk, l1, l2, options=self._options()))
        self._report_paths(paths)
        shape, back = (len(folds), len(ratios), len(order)), np.argsort(order)
        tables = np.reshape([path.x[back] for path in paths], (*shape, rows.n_outputs, -1))
        counts = [[self._iterations(nit) for nit in path.iterations[back]] for path in paths]
        return tables, np.array(counts, np.int32).reshape(shape)

    def _score_path(self, X: Any, labels: Any, tables: Floats, metadata: Metadata) -> Floats:
        """Return the scores on held-out rows of one fold's models, by ratio and C."""
        scoring, flat = self._scoring(), tables.reshape(-1, *tables.shape[2:])
        if scoring in tuple(_ROW_SCORES) and set(metadata) <= {"sample_weight"}:
            values = _ROW_SCORES[scoring](path_scores(as_matrix(X), flat), labels)
            weight = as_weights(metadata.get("sample_weight"), len(labels))
            return np.reshape(np.average(values, axis=1, weights=weight), tables.shape[:2])
        model, scorer, scores = LogisticRegression(), self._scorer(), []
        # A named score takes 1 as the positive label, so it gets class numbers.
        model.classes_ = (
            np.arange(len(self.classes_)) if isinstance(scoring, str) else self.classes_
        )
        absent = np.setdiff1d(np.arange(len(self.classes_)), labels)
        if absent.size and isinstance(scoring, str):
            # It learns of classes that the fold lacks from rows of no weight.
            weight = metadata.get("sample_weight", np.ones(len(labels)))
            metadata = metadata | {"sample_weight": np.append(weight, 0 * absent)}
            X, labels = X[np.append(np.arange(len(labels)), 0 * absent)], np.append(labels, absent)
        for table in flat:
            model.__dict__.update(self._fitted_attributes(table))
            scores.append(scorer(model, X, model.classes_[labels], **metadata))
        return np.reshape(scores, tables.shape[:2])

    def _choose(
        self, rows: MemoryRows, tables: Floats, scores: Floats, ratios: Floats
    ) -> tuple[Floats, float, float]:
        """Return the final parameters, C and ratio. Ties go to the first C, then ratio."""
        by_C = scores.swapaxes(1, 2).reshape(len(scores), -1)
        if not self.refit:
            steps, which = np.divmod(by_C.argmax(axis=1), len(ratios))
            best = tables[np.arange(len(tables)), which, steps]
            return best.mean(axis=0), self.Cs_[steps].mean(), ratios[which].mean()
        step, k = divmod(int(by_C.sum(axis=0).argmax()), len(ratios))
        risk = logistic_risk(rows, self.Cs_[step], ratios[k], self.fit_intercept)
        return self._solve(risk).x, self.Cs_[step], ratios[k]

    def _make_attributes_legacy(self, with_ratios: bool) -> None:
        def arranged(values: Any) -> Any:
            return values.swapaxes(1, 2) if with_ratios else values[:, 0]

        keys = self.classes_[-len(self.coef_) :]
        paths = np.moveaxis(arranged(self.coefs_paths_), -2, 0)
        self.coefs_paths_ = dict(zip(keys, paths, strict=True))
        self.scores_ = {key: arranged(self.scores_).copy() for key in keys}
        self.n_iter_ = arranged(self.n_iter_)[np.newaxis]
        self.C_ = np.full(len(keys), self.C_)
        self.l1_ratio_ = np.full(
            len(keys), self.l1_ratio_ if with_ratios or not self.refit else None
        )

    def score(self, X: Any, y: Any, sample_weight: Any = None, **score_params: Any) -> float:
        """Return the score that `scoring` names."""
        metadata = self._route("score", sample_weight, score_params)[1]
        return float(self._scorer()(self, X, y, **metadata))
