"""Reaching the model inside pipelines and searches."""

from typing import Any

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter


def final_step(estimator: Any) -> tuple[Any, str]:
    """The estimator at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def template_model(estimator: Any) -> Any:
    """The model that an unfitted pipeline or search would fit."""
    model = final_step(estimator)[0]
    return template_model(model.estimator) if _is_search(model) else model


def screens_target(estimator: Any, foreign: bool) -> bool:
    """Whether it leaves out rows whose y is a code; ``foreign`` if it is not one of ours."""
    reading = getattr(template_model(estimator), "_reading", None)
    return foreign if reading is None else bool(reading.screened)


def innermost(estimator: Any, X: Any, needs: str) -> tuple[Any, Any]:
    """The first model inside pipelines and searches that has ``needs``, or else the last.

    Also returns X as that model sees it.
    """
    check_is_fitted(estimator)
    while not hasattr(estimator, needs):
        if isinstance(estimator, Pipeline):
            if X is not None and len(estimator) > 1:
                X = estimator[:-1].transform(X)
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            break
    return estimator, X


def unwrap(
    estimator: Any,
    X: Any = None,
    needs: str = "n_parameters_",
    example: str = "BayesianMLPRegressor",
) -> tuple[Any, Any]:
    """`innermost`, for a model that must have ``needs``, as the ``example`` does."""
    model, X = innermost(estimator, X, needs)
    if not hasattr(model, needs):
        raise TypeError(
            f"This needs a model with `{needs}`, such as {example}, alone or at "
            f"the end of a Pipeline or refitted search. Got {type(estimator).__name__}."
        )
    return model, X


def fit_arguments(estimator: Any, params: dict[str, Any], groups: Any = None) -> dict[str, Any]:
    """``params`` as the estimator's ``fit`` takes them, with ``groups`` if it can use them."""
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(estimator).consumes("fit", ["groups"])
        return params | ({"groups": groups} if wanted and groups is not None else {})
    model, prefix = final_step(estimator)
    if groups is not None and (has_fit_parameter(model, "groups") or _is_search(model)):
        params = params | {"groups": groups}
    return {name if "__" in name else prefix + name: value for name, value in params.items()}


def _is_search(model: Any) -> bool:
    return hasattr(model, "cv") and hasattr(model, "refit") and hasattr(model, "estimator")
