"""Reading per-fold scores, and the design of the folds, from a fitted search."""

import numbers
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import model_selection as sk
from sklearn.utils.validation import check_is_fitted

from .._cross_validation.splits import held_out_share, overlap
from .._utils.reports import describe, distinct
from ._score_table import ScoreTable, check_models

_SHUFFLES = (sk.ShuffleSplit, sk.StratifiedShuffleSplit)
_PARTITIONS = (
    sk.KFold,
    sk.StratifiedKFold,
    sk.GroupKFold,
    sk.StratifiedGroupKFold,
    sk.LeaveOneOut,
    sk.LeaveOneGroupOut,
)


def is_search_result(scores: Any) -> bool:
    names = scores if isinstance(scores, Mapping) else getattr(scores, "columns", ())
    return any(str(name).startswith("split0_test_") for name in names)


def read_results(results: Any, metric: str | None, models: Sequence[str] | None) -> ScoreTable:
    """From a ``cv_results_``."""
    held = [name[12:] for name in results if name.startswith("split0_test_")]
    if not held:
        raise ValueError("This search has no scores by fold. Fit it with a cv.")
    if "n_resources" in results:
        raise ValueError(
            "A halving search scores its candidates on different rows. Use compare_models."
        )
    if metric not in held and (metric or len(held) > 1):
        raise ValueError(f"The search holds the metrics {held}. Choose one with `metric`.")
    suffix = f"_test_{metric or held[0]}"
    count = sum(bool(re.fullmatch(rf"split\d+{re.escape(suffix)}", name)) for name in results)
    values = np.array([results[f"split{k}{suffix}"] for k in range(count)], dtype=float)
    names = [describe(p) if isinstance(p, dict) else str(p) for p in results["params"]]
    names, folds = distinct(names), [f"fold {k + 1}" for k in range(count)]
    check_models(models, names)
    chosen = [names.index(name) for name in models or names]
    return ScoreTable(list(models or names), values[:, chosen], folds, metric=suffix[6:])


def read_search(
    search: Any, metric: str | None, models: Sequence[str] | None
) -> tuple[ScoreTable, dict[str, Any]]:
    """From a fitted search, with what its splitter says of the folds."""
    check_is_fitted(search, "cv_results_")
    scoring, results = search.scoring, search.cv_results_
    if "split0_test_score" in results and not isinstance(scoring, list | tuple | set | dict):
        name = scorer_name(scoring)
        if metric not in (None, "score", name):
            raise ValueError(
                f"The search holds only the metric {name or 'score'!r}, not {metric!r}."
            )
        return replace(read_results(results, None, models), metric=name), _design(search)
    chosen = f"split0_test_{search.refit}" in results
    table = read_results(results, metric or (search.refit if chosen else None), models)
    name = scorer_name(scoring[table.metric]) if isinstance(scoring, dict) else table.metric
    return replace(table, metric=name), _design(search)


def _design(search: Any) -> dict[str, Any]:
    """As arguments of `compare_table`."""
    cv, design = search.cv, dict[str, Any]()
    if hasattr(search, "test_fraction_"):
        design = {"test_fraction": search.test_fraction_, "overlap": search.fold_overlap_}
        design["n_repeats"] = getattr(cv, "n_repeats", None)
    elif isinstance(cv, list):
        design = {"test_fraction": held_out_share(cv), "overlap": overlap(cv)}
    elif cv is None or isinstance(cv, (numbers.Integral, *_PARTITIONS)):
        design["n_splits"] = search.n_splits_
    elif isinstance(cv, sk.RepeatedKFold | sk.RepeatedStratifiedKFold):
        design["n_splits"] = search.n_splits_ // cv.n_repeats
    elif isinstance(cv, _SHUFFLES) and isinstance(cv.test_size, float) and cv.train_size is None:
        design["test_fraction"] = cv.test_size
    return design


def scorer_name(scoring: Any) -> str | None:
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", None)
