"""Cross-validating estimators in order to compare them."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

from .._cross_validation.folds import Folds, named_scorers
from .._cross_validation.splits import held_out_share, overlap
from .._utils.reports import distinct
from .._utils.validation import check_choice
from .._utils.wrappers import final_step
from ._compare_scores import Options, compare_table
from ._score_table import ScoreTable
from ._search_scores import scorer_name


def _named(estimators: Any) -> list[tuple[str, Any]]:
    if isinstance(estimators, Mapping):
        estimators = list(estimators.items())
    if not isinstance(estimators, list | tuple) or len(estimators) < 2:
        raise ValueError("estimators must be a dict or list of at least two models.")
    pairs = [
        e if isinstance(e, tuple) else (type(final_step(e)[0]).__name__, e) for e in estimators
    ]
    names, models = zip(*pairs, strict=True)
    return list(zip(distinct(list(map(str, names))), models, strict=True))


def compare_models(
    estimators: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = 10,
    scoring: Any = None,
    groups: Any = None,
    params: dict[str, Any] | None = None,
    n_jobs: int | None = None,
    error_score: Any = "raise",
    verbose: int = 0,
    method: str = "corrected",
    transform: str | None = None,
    priors: str = "scaled",
    unequal_variances: bool = False,
    random_state: Any = 0,
) -> Any:
    """Cross-validate any scikit-learn estimators on the same folds, and compare their scores.

    Parameters
    ----------
    estimators : dict or list
        A list holds estimators, or pairs of a name and an estimator.
    X : array or frame of shape (n_samples, n_features)
        The inputs.
    y : array-like of shape (n_samples,), default=None
        The target.
    cv : int, splitter or iterable, default=10
        A number of folds holds out whole ``groups`` if there are any. Otherwise it runs forward
        in time if the rows are dated, and is k-fold if not.
    scoring : str, callable, list or dict, default=None
        As in scikit-learn. Errors such as "neg_root_mean_squared_error" are reported as positive.
    groups : array-like of shape (n_samples,), default=None
        Also passed to the estimators that take them, such as searches.
    params : dict, default=None
        Passed to every estimator's ``fit``. A ``sample_weight`` also weights the scores.
    n_jobs : int, default=None
        Folds to fit at once.
    error_score : "raise" or np.nan, default="raise"
        With NaN, a failed fit becomes a missing score.
    verbose : int, default=0
        Show a progress bar.
    method : {"corrected", "random_intercept"}, default="corrected"
        "corrected" allows for the overlap of training folds, and "random_intercept" does not.
    transform : {None, "log", "logit", "fisher"}, default=None
        Model the scores on this scale. Results are on the original one.
    priors : {"scaled", "blog"}, default="scaled"
        For "random_intercept": priors that follow the scores' spread, or Law's fixed ones.
    unequal_variances : bool, default=False
        For "random_intercept": give each model its own noise.
    random_state : int, RandomState, Generator or None, default=0
        A seed makes the result repeatable.

    Returns
    -------
    Comparison, or a dict of them by metric if ``scoring`` is a list or dict or returns a dict

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.linear_model import Ridge
    >>> models = {"ridge": Ridge(0.1), "mean": DummyRegressor()}
    >>> compare_models(models, *load_diabetes(return_X_y=True)).summary().verdict
    'ridge is the best (probability over 0.999).'
    """
    check_choice(method, "method", ("corrected", "random_intercept"))
    options = Options(method, transform, priors, unequal_variances, None, random_state)
    named = _named(estimators)
    models = [estimator for _, estimator in named]
    if scoring is None and len({is_classifier(model) for model in models}) > 1:
        raise ValueError("Classifiers and regressors have different default scores. Pass scoring.")
    scorers, folds = named_scorers(scoring), Folds.draw(cv, models, X, y, groups, params)
    for scorer in scorers.values():
        check_scoring(models[0], scorer)
    if (count := len(folds.splits)) < 2:
        raise ValueError("cv gives one fold, and a comparison needs at least two.")
    running = {"n_jobs": n_jobs, "progress": "Folds" if verbose else None, "prefer": "processes"}
    scores = folds.score(named, scorers, error_score, **running)
    design: dict[str, Any] = {
        "n_repeats": getattr(cv, "n_repeats", None),
        "test_fraction": held_out_share(folds.splits),
        "overlap": overlap(folds.splits),
    }
    names, labels = [name for name, _ in named], [f"fold {k + 1}" for k in range(count)]
    results = {}
    for metric in (key[5:] for key in scores if key.startswith("test_")):
        known = scorer_name(scorers.get(metric, metric))
        table = ScoreTable(names, scores[f"test_{metric}"].T, labels, metric=known)
        results[metric] = compare_table(table, True, options, **design)
        results[metric].notes.extend(filter(None, [folds.kind]))
    several = isinstance(scoring, list | tuple | set | dict) or list(results) != ["score"]
    return results if several else results["score"]
