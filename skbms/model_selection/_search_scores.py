"""Reading per-fold scores, and the design of the folds, from a fitted search."""

import numbers
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn import model_selection as sk

from ._candidate import describe
from ._score_table import ScoreTable, read_table

_SHUFFLES = (sk.ShuffleSplit, sk.StratifiedShuffleSplit)
_PARTITIONS = (
    sk.KFold,
    sk.StratifiedKFold,
    sk.GroupKFold,
    sk.StratifiedGroupKFold,
    sk.LeaveOneOut,
    sk.LeaveOneGroupOut,
)


def distinct(names: list[str]) -> list[str]:
    """Numbers the names that occur more than once."""
    tally = Counter(names)
    return [name if tally[name] == 1 else f"{name} (#{k})" for k, name in enumerate(names)]


def is_search_result(scores: Any) -> bool:
    names = scores if isinstance(scores, Mapping) else getattr(scores, "columns", ())
    return any(str(name).startswith("split0_test_") for name in names)


def read_search(results: Any, metric: str | None, models: Sequence[str] | None) -> ScoreTable:
    """From a ``cv_results_``."""
    held = [name[12:] for name in results if name.startswith("split0_test_")]
    if not held:
        raise ValueError("This search has no scores by fold. Fit it with a cv.")
    if "n_resources" in results:
        raise ValueError(
            "A halving search scores its candidates on different rows. Use compare_models."
        )
    if len(held) > 1 and metric not in held:
        raise ValueError(f"The search holds the metrics {held}. Choose one with `metric`.")
    suffix = f"_test_{metric if len(held) > 1 else held[0]}"
    count = sum(bool(re.fullmatch(rf"split\d+{re.escape(suffix)}", name)) for name in results)
    values = np.array([results[f"split{k}{suffix}"] for k in range(count)], dtype=float)
    names = [describe(p) if isinstance(p, dict) else str(p) for p in results["params"]]
    names = distinct(names)
    return read_table(dict(zip(names, values.T, strict=True)), None, models or names)


def search_design(search: Any) -> dict[str, Any]:
    """What the search's splitter says of its folds, as arguments of `compare_scores`."""
    cv, design = search.cv, {}
    if cv is None or isinstance(cv, (numbers.Integral, *_PARTITIONS)):
        design["n_splits"] = search.n_splits_
    elif isinstance(cv, sk.RepeatedKFold | sk.RepeatedStratifiedKFold):
        design["n_splits"] = search.n_splits_ // cv.n_repeats
    elif hasattr(search, "test_fraction_"):
        design["test_fraction"] = search.test_fraction_
    elif isinstance(cv, _SHUFFLES) and isinstance(cv.test_size, float) and cv.train_size is None:
        design["test_fraction"] = cv.test_size
    return design


def scorer_name(scoring: Any) -> str | None:
    return scoring if isinstance(scoring, str) else getattr(scoring, "__name__", None)
