"""Scoring several estimators on the same folds, as one flat list of tasks."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring, log_loss
from sklearn.utils import _safe_indexing, get_tags, indexable

from .._core.types import Floats, Ints
from .._data.reading.arguments import read_numbers
from .._data.reading.frames import take_rows
from .._data.reading.index import n_rows, name_rows
from .._data.reading.missing_codes import MissingCodes
from .._data.rows.design import Design
from .._utils.parallel import Task, run_tasks, warn_once
from .._utils.reports import distinct
from .._utils.wrappers import fit_arguments, screens_target
from .splits import Splits, draw_splits, kind_of


def named_scorers(scoring: Any) -> dict[str, Any]:
    """A dict by the name in the results. Unlike scikit-learn's, a list may hold functions."""
    if isinstance(scoring, list | tuple | set):
        names = [str(getattr(metric, "__name__", metric)) for metric in scoring]
        return dict(zip(distinct(names), scoring, strict=True))
    return scoring if isinstance(scoring, dict) else {"score": scoring}


def apply_scorer(scoring: Any, estimator: Any, X: Any, y: Any, weight: Any = None) -> Any:
    """Weights go to any scorer that has a place for them."""
    if isinstance(scoring, str) and scoring == "neg_log_loss" and hasattr(estimator, "classes_"):
        labels = estimator.classes_  # of which the rows may lack some
        return -log_loss(y, estimator.predict_proba(X), sample_weight=weight, labels=labels)
    scorer = check_scoring(estimator, scoring)
    arguments = signature(scorer).parameters.values()
    takes = any(a.name == "sample_weight" or a.kind is a.VAR_KEYWORD for a in arguments)
    weights = {"sample_weight": weight} if takes and weight is not None else {}
    return scorer(estimator, X, **weights) if y is None else scorer(estimator, X, y, **weights)


def _score_fold(
    X: Any, y: Any, weight: Any, estimator: Any, params: Any, fold: Any, scorers: dict[str, Any]
) -> dict[str, float]:
    """As `cross_validate` would, but for any library's frames."""
    (train, test), start, scores = fold, perf_counter(), dict[str, Any]()

    def part(data: Any, rows: Ints) -> Any:
        by_row = hasattr(data, "__len__") and not isinstance(data, str | Mapping)
        return take_rows(data, rows) if data is X or (by_row and len(data) == n_rows(X)) else data

    def inputs(rows: Ints) -> Any:
        pairwise = get_tags(estimator).input_tags.pairwise
        return _safe_indexing(part(X, rows), train, axis=1) if pairwise else part(X, rows)

    params = {name: part(value, train) for name, value in params.items()}
    fitted = clone(estimator).fit(inputs(train), part(y, train), **params)
    middle, held = perf_counter(), (inputs(test), part(y, test), part(weight, test))
    for name, scoring in scorers.items():
        value = apply_scorer(scoring, fitted, *held)
        scores |= value if isinstance(value, Mapping) else {name: value}
    times = {"fit_time": middle - start, "score_time": perf_counter() - middle}
    return times | {f"test_{name}": float(value) for name, value in scores.items()}


def _without_codes(splits: Splits, estimators: Sequence[Any], y: Any) -> Splits:
    """If one of our regressors would leave out rows whose y is a code, all the models do."""
    if not any(is_regressor(each) and screens_target(each, foreign=False) for each in estimators):
        return splits
    values = read_numbers(y, needed=False)[:, None]
    known = ~MissingCodes.fit(values).find(values)[0][:, 0]
    if not known.all():
        warnings.warn(
            f"y is {values[~known][0, 0]:g} in {name_rows(y, ~known)}, which is a code for a "
            "missing value. Such rows are left out of every fold.",
            stacklevel=2,
        )
    return [(train[known[train]], test[known[test]]) for train, test in splits]


@dataclass(frozen=True)
class Folds:
    """Splits drawn once, so that even an unseeded splitter gives every model the same."""

    X: Any
    y: Any
    groups: Any
    params: dict[str, Any]  # for every estimator's fit
    splits: Splits
    kind: str = ""  # see `kind_of`

    @classmethod
    def draw(
        cls, cv: Any, estimators: Sequence[Any], X: Any, y: Any, groups: Any, params: Any
    ) -> Folds:
        X, y, groups = indexable(X, y, groups)
        params = {name: value for name, value in (params or {}).items() if value is not None}
        groups = params.pop("groups", groups)
        design = Design.read(X, y, params.get("sample_weight"), groups)
        splits = draw_splits(cv, X, y, groups, design, all(map(is_classifier, estimators)))
        return cls(
            X, y, groups, params, _without_codes(splits, estimators, y), kind_of(splits, design)
        )

    def score(
        self,
        estimators: Sequence[tuple[str, Any]],
        scoring: dict[str, Any],
        error_score: Any,
        **running: Any,
    ) -> dict[str, Floats]:
        """`cross_validate`'s entries, each shaped (estimator, fold), and which fits "failed".

        ``running`` is for `run_tasks`.
        """
        data = (self.X, self.y, self.params.get("sample_weight"))
        tasks = [
            Task(_score_fold, data, (estimator, params, fold, scoring), cached=False)
            for _, estimator in estimators
            for params in [fit_arguments(estimator, self.params, self.groups)]
            for fold in self.splits
        ]
        with warnings.catch_warnings(record=True) as caught:
            results = run_tasks(tasks, **running)
        warn_once(w.message for w in caught if isinstance(w.message, Warning))
        scored = [result for result in results if not isinstance(result, Exception)]
        failures, failed = [], [isinstance(result, Exception) for result in results]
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
        columns = {key: [result[key] for result in results] for key in scored[0]}
        return {key: np.reshape(v, shape) for key, v in {**columns, "failed": failed}.items()}
