"""Cross-validating estimators in order to compare them."""

from collections.abc import Mapping
from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import check_scoring

from .._base import final_step
from .._validation import check_choice
from ._compare_scores import check_options, compare_scores
from ._folds import Folds, named_scorers
from ._search_scores import distinct, scorer_name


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
    estimators : dict, or list of estimators or of (name, estimator)
    X, y, cv, scoring, groups, n_jobs : as for `sklearn.model_selection.cross_validate`
        Errors such as "neg_root_mean_squared_error" are reported as positive.
    error_score : "raise" or np.nan, default="raise"
        With NaN, a failed fit becomes a missing score.
    verbose : int, default=0
        Show a progress bar.
    method : {"corrected", "random_intercept"}, default="corrected"
    transform, priors, unequal_variances, random_state : as for `compare_scores`

    Returns
    -------
    Comparison, or a dict of them by metric if ``scoring`` is a list or dict
    """
    check_choice(method, "method", ("corrected", "random_intercept"))
    check_options(method, transform, priors, unequal_variances)
    named = _named(estimators)
    models = [estimator for _, estimator in named]
    if scoring is None and len({is_classifier(model) for model in models}) > 1:
        raise ValueError("Classifiers and regressors have different default scores. Pass scoring.")
    scorers, folds = named_scorers(scoring), Folds.draw(cv, models, X, y, groups)
    if len(folds.splits) < 2:
        raise ValueError("cv gives one fold, and a comparison needs at least two.")
    progress = "Folds" if verbose else None
    scores = folds.score(
        named,
        {name: check_scoring(models[0], scorer) for name, scorer in scorers.items()},
        error_score,
        n_jobs=n_jobs,
        progress=progress,
        prefer="processes",
    )
    names = [name for name, _ in named]
    results = {
        metric: compare_scores(
            dict(zip(names, scores[f"test_{metric}"], strict=True)),
            greater_is_better=True,
            n_repeats=getattr(cv, "n_repeats", None),
            test_fraction=folds.test_fraction,
            method=method,
            transform=transform,
            metric=scorer_name(scorer),
            models=names,
            priors=priors,
            unequal_variances=unequal_variances,
            random_state=random_state,
        )
        for metric, scorer in scorers.items()
    }
    return results if isinstance(scoring, list | tuple | set | dict) else results["score"]
