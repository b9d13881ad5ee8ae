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
        self.n_steps = 0  # of its latest fit; an estimator without chains counts 1
        self.history: dict[int, float] = {}  # a Bayesian candidate's evidence after each round
        self._chains: list[Any] = []

    @property
    def model(self) -> Any:
        return final_step(self.estimator)[0]

    def prepare(self, data: tuple[Any, Any]) -> None:
        """Check and scale the data, which raises if the candidate cannot take it."""
        X, y = self.data = data
        if self.bayesian:
            inputs = _fit_transformers(self.estimator, X, y)
            self.plan = Plan(self.model, inputs, y, time_index(X, y))

    def _work(self, round_: int) -> tuple[int, int] | None:
        """The steps for each chain and which batch of chains, or None if there is no gain.

        Round 0 is cheap and round 1 is the estimator's own fit. Later rounds exceed that only
        where the user left ``n_steps`` open: with more chains if they have converged, since
        that narrows the error fastest, and otherwise with longer ones.
        """
        if not self.bayesian:
            return None if self.n_steps else (1, 0)
        full, hybrid = self.plan.n_steps, self.plan.hybrid
        if round_ < 2:
            steps = full // 5 if round_ == 0 and hybrid and full // 5 >= MIN_STEPS else full
            return (steps, 0) if steps > self.n_steps else None
        if self.model.n_steps or not hybrid or self.n_steps != full:
            return None
        batches = len(self._chains) // self.model.n_chains
        if self.model.evidence_converged_:
            return (full, batches) if batches < round_ and self.model.log_evidence_se_ else None
        return 3 * full, 0

    def tasks(self, round_: int) -> list[Task]:
        """Empty if that round has nothing to add."""
        work = self._work(round_)
        if work is None:
            return []
        return (
            self.plan.tasks(*work) if self.bayesian else [Task(_fit, self.data, (self.estimator,))]
        )

    def finish(self, results: Sequence[Any], round_: int) -> None:
        results = raise_first(list(results))
        self.n_steps, batch = self._work(round_) or (0, 0)
        if self.bayesian:
            self._chains = self._chains + results if batch else results
            self.plan.finish(self._chains, self.n_steps)
            self.history[round_] = self.model.log_evidence_
        else:
            (self.estimator,) = results
            unwrap(self.estimator, needs="bic_")

    def shortfall(self, leader: "Candidate") -> float:
        """What the leader gained in the rounds that this missed, in proportion to their sizes.

        Chains that are all too short err low together, which their spread does not show.
        """
        if self.error is not None or not self.history:
            return 0.0
        then = [value for k, value in leader.history.items() if k <= max(self.history)][-1]
        gain = max(0.0, leader.model.log_evidence_ - then)
        return float(gain * self.model.n_parameters_ / leader.model.n_parameters_)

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
