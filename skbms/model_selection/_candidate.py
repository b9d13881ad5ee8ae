"""One setting of a search's estimator, and the work of fitting it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._base import final_step, unwrap
from .._bayesian_mlp import BayesianMLPRegressor
from .._core.evidence import MIN_STEPS
from .._ga_mlp import GAMLPRegressor
from .._parallel import Task, raise_first
from .._sampling import Plan
from .._validation import time_index


def describe(params: dict[str, Any]) -> str:
    """A candidate's name in tables and messages."""
    parts = []
    for key, value in params.items():
        name = key.rpartition("__")[2]
        if name != "hidden_layer_sizes":
            parts.append(f"{name}={value}")
            continue
        size = "x".join(map(str, np.ravel(value)))
        parts.insert(0, "linear" if size in ("", "0") else f"{size} unit{'s' * (size != '1')}")
    return ", ".join(parts) or "the estimator as given"


def _fit(X: Any, y: Any, estimator: Any) -> Any:
    return clone(estimator).fit(X, y)


def _fit_transformers(estimator: Any, X: Any, y: Any) -> Any:
    """Fit every step but the last in place, and return what the last will see."""
    while isinstance(estimator, Pipeline):
        if len(estimator) > 1:
            head = estimator[:-1]
            X = head.fit_transform(X, y)
            estimator.steps[:-1] = head.steps  # a caching Pipeline fits clones
        estimator = estimator[-1]
    return X


class Candidate:
    """A Bayesian candidate is fitted chain by chain; any other in one task, and ranked by BIC."""

    def __init__(self, estimator: Any, params: dict[str, Any], seed: int) -> None:
        self.params, self.name = params, describe(params)
        self.estimator = clone(estimator).set_params(**clone(params, safe=False))
        model = self.model
        if isinstance(model, TransformedTargetRegressor):
            raise ValueError(
                "Evidences under TransformedTargetRegressor leave out the transform's Jacobian, so "
                "they cannot be compared. Use BayesianMLPRegressor(target_transform=...)."
            )
        self.bayesian = isinstance(model, BayesianMLPRegressor)
        if isinstance(model, BayesianMLPRegressor | GAMLPRegressor) and model.random_state is None:
            model.set_params(random_state=seed)
        self.error: Exception | None = None
        self.round = -1  # the last one that it ran in

    @property
    def model(self) -> Any:
        return final_step(self.estimator)[0]

    def prepare(self, data: tuple[Any, Any]) -> None:
        """Check and scale the data, which raises if the candidate cannot take it."""
        X, y = self.data = data
        if self.bayesian:
            inputs = _fit_transformers(self.estimator, X, y)
            self.plan = Plan(self.model, inputs, y, time_index(X, y))

    @property
    def budgets(self) -> list[int]:
        """Steps in each round of the race. A user's own ``n_steps`` is never exceeded."""
        if not self.bayesian or not self.plan.hybrid:
            return [self.plan.n_steps if self.bayesian else 0] * 2
        full = self.plan.n_steps
        cheap = full // 5 if full // 5 >= MIN_STEPS else full
        return [cheap, full] if self.model.n_steps else [cheap, full, 3 * full]

    def can_improve(self, round_: int) -> bool:
        """Whether that round would spend more on it than has been."""
        budgets = self.budgets
        return round_ < len(budgets) and (self.round < 0 or budgets[round_] > budgets[self.round])

    def tasks(self, round_: int) -> list[Task]:
        if self.bayesian:
            return self.plan.tasks(self.budgets[round_])
        return [Task(_fit, self.data, (self.estimator,))]

    def finish(self, results: Sequence[Any], round_: int) -> None:
        results, self.round = raise_first(list(results)), round_
        if self.bayesian:
            self.plan.finish(results, self.budgets[round_])
        else:
            (self.estimator,) = results
            unwrap(self.estimator, needs="bic_")

    def standing(self) -> tuple[float, float, bool, float]:
        """Log evidence, its error, whether it converged, and the number of parameters."""
        if self.error is not None:
            return np.nan, np.nan, False, np.nan
        model = self.model
        if not self.bayesian:
            return -model.bic_ / 2, 0.0, True, model.n_parameters_
        return (
            model.log_evidence_,
            model.log_evidence_se_,
            model.evidence_converged_,
            model.n_parameters_,
        )
