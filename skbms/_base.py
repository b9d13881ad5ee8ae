"""What the estimators share: safe fitting, stored state, and reaching through wrappers."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from ._core.kernels import Floats, Singles
from ._core.scaling import InputScaling, TargetScaling
from ._validation import check_inputs, check_target, time_index, time_order

#: Of a fitted estimator's state. Raise it when that changes, and migrate in `__setstate__`.
FORMAT_VERSION = 1

_GRID = 2.0**24

F = TypeVar("F", bound=Callable[..., Any])


def atomic(fit: F) -> F:
    """Make ``fit`` start afresh, and leave the estimator as it was if it fails."""

    @functools.wraps(fit)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            for name in before:
                if name.endswith("_"):
                    delattr(self, name)
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(F, wrapper)


class Stored(BaseEstimator):
    """An estimator whose pickles carry a format version."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This model was stored in format {version}, but this skbms reads formats up to "
                f"{FORMAT_VERSION}. Upgrade skbms."
            )
        # The state is plain arrays, so scikit-learn's version has no bearing on it.
        state.pop("_sklearn_version", None)
        self.__dict__.update(state)


@dataclass(frozen=True)
class Table:
    """Checked training data, in time order if it came with times."""

    X: Floats
    y: Floats
    timed: bool

    @classmethod
    def read(cls, estimator: Any, X: Any, y: Any, times: Any = None) -> "Table":
        inputs, target = check_inputs(estimator, X, fitting=True), check_target(y, X)
        times = time_index(X, y) if times is None else times
        if times is None:
            return cls(inputs, target, False)
        order = time_order(times)
        return cls(inputs[order], target[order], True)

    def standardised(self, inputs: InputScaling, target: TargetScaling) -> tuple[Singles, Singles]:
        """On a fine grid, so that rounding from a change of units cannot alter a seeded fit."""
        X, y = inputs.apply(self.X), target.apply(self.y).astype("float32")
        return (X * _GRID).round() / _GRID, (y * _GRID).round() / _GRID


def information_criteria(log_likelihood: float, n_parameters: int, n: float) -> tuple[float, float]:
    """AIC and BIC."""
    deviance = -2 * log_likelihood
    return deviance + 2 * n_parameters, deviance + n_parameters * math.log(n)


def final_step(estimator: Any) -> tuple[Any, str]:
    """The estimator at the end of any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def unwrap(estimator: Any, X: Any = None, needs: str = "n_parameters_") -> tuple[Any, Any]:
    """The fitted model inside pipelines and searches that has ``needs``, and X as it sees it."""
    check_is_fitted(estimator)
    outer = estimator
    while not hasattr(estimator, needs):
        if isinstance(estimator, Pipeline):
            if X is not None and len(estimator) > 1:
                X = estimator[:-1].transform(X)
            estimator = estimator[-1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        else:
            raise TypeError(
                f"This needs a model with `{needs}`, such as BayesianMLPRegressor, alone or at "
                f"the end of a Pipeline or refitted search. Got {type(outer).__name__}."
            )
    return estimator, X
