"""Bayesian comparison of cross-validation scores."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._core.types import Ints
from .._utils.limits import check_bytes
from .._utils.validation import check_choice, check_count, check_flag, check_number, draw_seeds
from ._comparison import TRANSFORMS, Comparison, DatasetComparison
from ._fold_models import Overlap, RandomIntercept, corrected_draws
from ._score_table import ScoreTable, read_table
from ._search_scores import is_search_result, read_results, read_search

#: Each method's default number of draws.
_METHODS = {
    "corrected": 20_000,
    "random_intercept": 8_000,
    "signed_rank": 50_000,
    "hierarchical": 8_000,
}
_MAX_DRAWS = 2_000_000


def _read(scores: Any, metric: str | None, models: Any) -> tuple[ScoreTable, dict[str, Any]]:
    """The table, and the defaults that its source implies."""
    if isinstance(scores, BaseEstimator):
        table, design = read_search(scores, metric, models)
        return table, {"greater_is_better": True, **design}
    if is_search_result(scores):
        return read_results(scores, metric, models), {"greater_is_better": True}
    table = read_table(scores, metric, models)
    return table, {"greater_is_better": True} if (table.metric or "").startswith("neg_") else {}


def _orient(
    table: ScoreTable, greater: Any, transform: str | None, notes: list[str]
) -> tuple[ScoreTable, bool]:
    """Negated errors become positive ones."""
    if greater is None:
        raise ValueError(
            "Say which way these scores run: greater_is_better=True (accuracy, R^2, negated "
            "errors) or False (RMSE, log loss)."
        )
    check_flag(greater, "greater_is_better")
    named = (table.metric or "").startswith("neg_")
    if greater and not (table.values > 0).any() and (named or transform == "log"):
        notes.append("The scores were negated errors. They are shown as errors: lower is better.")
        metric = table.metric and table.metric.removeprefix("neg_")
        return replace(table, values=0 - table.values, metric=metric), False
    return table, bool(greater)


def _check_values(table: ScoreTable, transform: str | None, notes: list[str]) -> ScoreTable:
    """Refuse impossible scores, and report missing ones."""
    low, high = TRANSFORMS[transform][2]
    if (outside := (table.values <= low) | (table.values >= high)).any():
        rule = f"transform={transform!r} needs scores strictly between {low:g} and {high:g}"
        rule = (
            f"{rule}. Use transform=None"
            if transform
            else "scores must be finite. Use NaN for a failure"
        )
        raise ValueError(f"{table.where(outside)}, but {rule}.")
    missing, found = np.isnan(table.values), []
    present = np.asarray(~missing.all(axis=0))
    for name, gaps in zip(table.models, missing.T, strict=True):
        if gaps.any():
            where = "any fold" if gaps.all() else table.folds[gaps.argmax()]
            more = f" and {gaps.sum() - 1} more" if 1 < gaps.sum() < len(gaps) else ""
            found.append(f"{name!r} has no score on {where}{more}")
    if found:
        notes.append(
            f"Missing scores: {'; '.join(found)}. A model with none is left out. Otherwise each "
            "figure uses the folds on which all the models that it involves have a score."
        )
        warnings.warn(notes[-1], stacklevel=4)
    names = [name for name, keep in zip(table.models, present, strict=True) if keep]
    if len(names) < 2:
        raise ValueError(f"A comparison needs at least two models with scores, but has {names}.")
    return replace(table, models=names, values=table.values[:, present])


def _design(
    table: ScoreTable, n_splits: int | None, n_repeats: int | None, test_fraction: float | None
) -> tuple[float | None, Ints | None]:
    """The test fraction and each fold's repeat, where they are known."""
    check_count(n_splits, "n_splits", 2, optional=True)
    check_count(n_repeats, "n_repeats", optional=True)
    count = len(table.folds) if table.dataset is None else int(np.bincount(table.dataset).max())
    if n_splits is None and n_repeats is not None:
        n_splits = count // n_repeats
    if table.n_splits is not None:
        if n_splits not in (None, table.n_splits):
            raise ValueError(f"The labels show {table.n_splits} folds in a repeat, not {n_splits}.")
        n_splits = table.n_splits
    elif n_splits is not None and (
        n_splits < 2 or count != n_splits * (n_repeats or count // n_splits)
    ):
        raise ValueError(
            f"{count} scores for each model do not make {n_repeats or 'whole'} repeats of "
            f"{n_splits} folds. Check for summary rows and lost folds, or pass test_fraction."
        )
    if test_fraction is not None:
        check_number(test_fraction, "test_fraction", 0, 1, "neither")
    elif n_splits is not None and n_splits > 1:
        test_fraction = 1 / n_splits
    if table.repeat is None and n_splits is not None:
        return test_fraction, np.arange(len(table.folds)) // n_splits
    return test_fraction, table.repeat


@dataclass(frozen=True)
class Options:
    """Those of `compare_scores` that say how to model the scores."""

    method: str
    transform: str | None
    priors: str
    unequal_variances: bool
    n_draws: int | None
    random_state: Any

    def __post_init__(self) -> None:
        method = self.method
        check_choice(method, "method", _METHODS)
        check_choice(self.transform, "transform", TRANSFORMS)
        check_choice(self.priors, "priors", ("scaled", "blog"))
        check_flag(self.unequal_variances, "unequal_variances")
        check_count(self.n_draws, "n_draws", 100, optional=True)
        if (self.n_draws or 0) > _MAX_DRAWS:
            raise ValueError(
                f"n_draws={self.n_draws:,} is over the limit of {_MAX_DRAWS:,}, which already "
                "gives probabilities to three decimals. Lower it."
            )
        if method != "random_intercept" and (self.priors != "scaled" or self.unequal_variances):
            raise ValueError("priors and unequal_variances belong to method='random_intercept'.")
        if self.transform and method in ("signed_rank", "hierarchical"):
            raise ValueError(f"method={method!r} compares the scores as given. Use transform=None.")


def compare_scores(
    scores: Any,
    *,
    greater_is_better: bool | None = None,
    n_splits: int | None = None,
    n_repeats: int | None = None,
    test_fraction: float | None = None,
    method: str = "corrected",
    transform: str | None = None,
    metric: str | None = None,
    models: Sequence[str] | None = None,
    priors: str = "scaled",
    unequal_variances: bool = False,
    n_draws: int | None = None,
    random_state: Any = 0,
) -> Any:
    """Say which model is better, and how surely, from scores on the same folds.

    Parameters
    ----------
    scores : DataFrame, dict or fitted search
        A column for each model, or a long table with ``model`` and ``fold`` columns. Columns
        such as ``fold``, ``repeat``, ``id`` and ``dataset`` are labels. NaN is a missing score.
    greater_is_better : bool, default=None
        Needed for a table. A search's scores are always greater for better.
    n_splits, n_repeats, test_fraction : int, int, float, default=None
        The fold design, which "corrected" and "hierarchical" need unless the search or the
        ``repeat`` and ``fold`` columns give it. For k-fold give either count, with each
        repeat's rows together. For other designs give test rows / (training + test rows).
    method : {"corrected", "random_intercept", "signed_rank", "hierarchical"}, default="corrected"
        "corrected" allows for the overlap of training folds. "random_intercept" is the model of
        Law (2021) and tidyposterior, which does not. The last two compare across data sets: by a
        ``dataset`` column, or for "signed_rank" without one, a row each.
    transform : {None, "log", "logit", "fisher"}, default=None
        Model the scores on this scale. Results are on the original one.
    metric : str, default=None
        Which metric to take from a table or search that has several.
    models : list of str, default=None
        The models to compare. None takes all.
    priors : {"scaled", "blog"}, default="scaled"
        For "random_intercept": priors that follow the scores' spread, or Law's fixed t(1),
        N(0, 10) and Exp(1).
    unequal_variances : bool, default=False
        For "random_intercept": give each model its own noise.
    n_draws : int, default=None
        None takes 8,000 to 50,000, by the method.
    random_state : int, RandomState, Generator or None, default=0
        A seed makes the result repeatable.

    Returns
    -------
    Comparison, or DatasetComparison for the methods across data sets

    Examples
    --------
    >>> scores = {"svm": [0.81, 0.84, 0.79, 0.86, 0.82], "tree": [0.74, 0.80, 0.75, 0.77, 0.78]}
    >>> compare_scores(scores, greater_is_better=True, n_splits=5).summary().verdict
    'svm is the best (probability 0.989).'
    """
    options = Options(method, transform, priors, unequal_variances, n_draws, random_state)
    table, implied = _read(scores, metric, None if models is None else [str(m) for m in models])
    if greater_is_better is not None and implied.get("greater_is_better") and not greater_is_better:
        raise ValueError("scikit-learn negates errors, so for these scores greater is better.")
    greater = implied.pop("greater_is_better", greater_is_better)
    stated = {"n_splits": n_splits, "n_repeats": n_repeats, "test_fraction": test_fraction}
    if any(value is not None for value in stated.values()):
        implied |= stated
    return compare_table(table, greater, options, **implied)


def compare_table(
    table: ScoreTable,
    greater: Any,
    options: Options,
    n_splits: int | None = None,
    n_repeats: int | None = None,
    test_fraction: float | None = None,
    overlap: tuple[float, float] = (1.0, np.inf),
) -> Any:
    """`compare_scores`, once the scores are read. ``overlap`` is from `_splits.overlap`."""
    method, transform, notes = options.method, options.transform, list[str]()
    table, greater = _orient(table, greater, transform, notes)
    if len(table.folds) < 2:
        raise ValueError(f"Models {table.models} have only {table.folds}. Two folds are the least.")
    table = _check_values(table, transform, notes)
    test_fraction, repeat = _design(table, n_splits, n_repeats, test_fraction)
    if test_fraction is None and method in ("corrected", "hierarchical"):
        raise ValueError(
            "The correction for overlapping folds needs their design. Pass n_splits (10 for "
            "10-fold, however often repeated), or test_fraction."
        )
    design = Overlap(test_fraction or np.nan, *overlap)
    count, (seed,) = options.n_draws or _METHODS[method], draw_seeds(options.random_state, 1)
    width = len(table.models) + (len(table.folds) if method == "signed_rank" else 0)
    width = width if table.dataset is None else len(table.models) + int(table.dataset.max())
    check_bytes(16 * count * width, f"{count:,} draws", "Lower n_draws.")
    if design.inflation > 1:
        notes.append(
            f"The test sets overlap, and are worth about {design.dof + 1:.0f} separate ones."
        )
    shared = (
        table.models,
        table.values,
        greater,
        method,
        table.metric,
        notes,
        table.labels,
        design,
        count,
        seed,
    )
    several = table.dataset is not None and table.dataset.max() > 0
    if method in ("signed_rank", "hierarchical"):
        if not several and (
            method == "hierarchical" or table.dataset is not None or repeat is not None
        ):
            raise ValueError(f"method={method!r} needs a `dataset` column with several data sets.")
        return DatasetComparison(
            *shared, np.arange(len(table.folds)) if table.dataset is None else table.dataset
        )
    if several:
        raise ValueError(
            "The table has several data sets. Use method='hierarchical' or 'signed_rank', or pass "
            "one data set's rows."
        )
    complete = ~np.isnan(table.values).any(axis=1)
    if complete.sum() < 2:
        raise ValueError(
            f"Under two folds have a score for every model. {notes[-1]} Narrow `models`."
        )
    forward, back, _ = TRANSFORMS[transform]
    rng, values = np.random.default_rng(seed), forward(table.values[complete])
    if method == "corrected":
        draws = corrected_draws(rng, values, design, count)
    else:
        notes.append("This model ignores the overlap of training folds, so it is overconfident.")
        repeat = None if repeat is None else repeat[complete]
        sampler = RandomIntercept(rng, values, repeat, options.priors, options.unequal_variances)
        draws = sampler.draws(count)
    return Comparison(*shared, transform, np.asfortranarray(back(draws)))
