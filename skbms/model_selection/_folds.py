"""Scoring several estimators on the same folds, as one flat list of tasks."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv, cross_validate
from sklearn.utils import indexable

from .._core.kernels import Floats, Ints
from .._parallel import Task, run_tasks, warn_once


def named_scorers(scoring: Any) -> dict[str, Any]:
    """A dict by the name in the results. Unlike scikit-learn's, a list may hold functions."""
    if isinstance(scoring, list | tuple | set):
        return {str(getattr(metric, "__name__", metric)): metric for metric in scoring}
    return scoring if isinstance(scoring, dict) else {"score": scoring}


def _score_fold(X: Any, y: Any, estimator: Any, fold: Any, scoring: Any) -> dict[str, float]:
    result = cross_validate(estimator, X, y, cv=[fold], scoring=scoring, error_score="raise")
    return {key: float(values[0]) for key, values in result.items()}


@dataclass(frozen=True)
class Folds:
    """Splits drawn once, so that even an unseeded splitter gives every model the same."""

    X: Any
    y: Any
    splits: list[tuple[Ints, Ints]]

    @classmethod
    def draw(cls, cv: Any, estimators: Sequence[Any], X: Any, y: Any, groups: Any) -> "Folds":
        X, y, groups = indexable(X, y, groups)
        splitter = check_cv(cv, y, classifier=all(map(is_classifier, estimators)))
        return cls(X, y, list(splitter.split(X, y, groups)))

    @property
    def test_fraction(self) -> float:
        train, test = np.sum([[len(part) for part in split] for split in self.splits], axis=0)
        return float(test / (train + test))

    def score(
        self,
        estimators: Sequence[tuple[str, Any]],
        scoring: Any,
        error_score: Any,
        **running: Any,
    ) -> dict[str, Floats]:
        """`cross_validate`'s entries, each shaped (estimator, fold). ``running`` is for tasks."""
        data = (self.X, self.y)
        tasks = [
            Task(_score_fold, data, (estimator, fold, scoring))
            for _, estimator in estimators
            for fold in self.splits
        ]
        with warnings.catch_warnings(record=True) as caught:
            results = run_tasks(tasks, **running)
        warn_once(w.message for w in caught if isinstance(w.message, Warning))
        scored = [result for result in results if not isinstance(result, Exception)]
        failures = []
        for index, result in enumerate(results):
            if isinstance(result, Exception):
                model, fold = divmod(index, len(self.splits))
                where = f"{estimators[model][0]} on fold {fold + 1}"
                if error_score == "raise" or not scored:
                    result.add_note(f"Raised by {where}.")
                    raise result
                failures.append(f"{where}: {result!r}")
                results[index] = {
                    k: np.nan if k.endswith("_time") else error_score for k in scored[0]
                }
        if failures:
            message = f"{len(failures)} fits failed and scored {error_score}. The first was "
            warnings.warn(message + failures[0], FitFailedWarning, stacklevel=3)
        shape = (len(estimators), len(self.splits))
        return {key: np.reshape([r[key] for r in results], shape) for key in scored[0]}
