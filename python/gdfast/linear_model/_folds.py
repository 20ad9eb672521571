"""What the cross-validated estimators share: folds, routed metadata and paths."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import _safe_indexing
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing

from gdfast import _remote
from gdfast._arrays import is_sparse
from gdfast._path_fit import Indices, PathFit, fold_weights
from gdfast._rows import MemoryRows
from gdfast.linear_model._base import LinearEstimator

Fold: TypeAlias = tuple[Indices, Indices]
Metadata: TypeAlias = dict[str, Any]


class CrossValidated(LinearEstimator):
    cv: Any

    def _begin_fit(self, X: Any, y: Any, several_targets: bool = False) -> tuple[Any, Any]:
        if _remote.is_dask(X):
            name = type(self).__name__
            raise ValueError(
                f"{name} needs data in memory. For a Dask collection, compare "
                f"{name.removesuffix('CV')} models by their scores on held-out partitions"
            )
        return super()._begin_fit(X, y, several_targets)

    def _scorer(self) -> Any:
        """Return the scorer that takes metadata, if the class has one."""

    def get_metadata_routing(self) -> Any:
        """Return where metadata goes: to this estimator, its splitter and its scorer."""
        router = MetadataRouter(owner=self).add_self_request(self)
        splits = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=self.cv, method_mapping=splits)
        if (scorer := self._scorer()) is not None:
            scores = MethodMapping().add(caller="fit", callee="score")
            if is_classifier(self):
                scores.add(caller="score", callee="score")
            router.add(scorer=scorer, method_mapping=scores)
        return router

    def _route(self, method: str, sample_weight: Any, extra: Metadata) -> tuple[Metadata, Metadata]:
        """Return the metadata for the splitter and for the scorer."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, method, **weights, **extra)
            for_scorer = routed["scorer"]["score"] if self._scorer() else {}
            return routed["splitter"].get("split", {}), for_scorer
        if extra:
            raise ValueError(
                f"Passing extra keyword arguments to {type(self).__name__}.{method} is only "
                f"supported if enable_metadata_routing=True; got {sorted(extra)}"
            )
        return {}, weights

    def _folds(self, X: Any, y: Any, metadata: Metadata) -> list[Fold]:
        splitter, rows = check_cv(self.cv, y, classifier=is_classifier(self)), np.arange(len(y))
        folds = [(rows[train], rows[test]) for train, test in splitter.split(X, y, **metadata)]
        if not folds:
            raise ValueError("cv gave no folds; if it is a generator, it has been used up")
        return folds

    def _report_paths(self, paths: Sequence[PathFit]) -> None:
        converged = np.concatenate([path.converged for path in paths])
        if not converged.all():
            message = (
                f"{type(self).__name__}: {np.sum(~converged)} of the {converged.size} fits on the "
                "folds did not converge; raise max_iter, or leave out the weakest penalties"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)


def take_metadata(metadata: Metadata, indices: Indices, n_samples: int) -> Metadata:
    """Return the metadata of some rows; a value that is not one for each row passes whole."""
    taken = {}
    for name, value in metadata.items():
        values = value if is_sparse(value) or hasattr(value, "iloc") else np.asarray(value)
        taken[name] = _safe_indexing(values, indices) if values.shape[:1] == (n_samples,) else value
    return taken


def training_rows(rows: MemoryRows, train: Indices) -> MemoryRows:
    """Return the rows with no weight on those outside `train`, so that X is not copied."""
    return replace(rows, weight=fold_weights(rows, train, "training"))
