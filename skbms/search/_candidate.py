"""One setting of a search's estimator, and the work of fitting it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._core.sampling.chain import Chain
from .._core.sampling.evidence import MIN_STEPS
from .._core.sampling.schedule import evidence_steps, forecast_steps
from .._data.prepared import Prepared
from .._data.rows.design import Design
from .._estimators.bayesian import BayesianNetwork
from .._estimators.genetic import GAMLPRegressor
from .._fit.finish import finish
from .._fit.plan import Plan, Run
from .._fit.run import complete
from .._utils.parallel import Task, raise_first
from .._utils.reports import describe
from .._utils.wrappers import final_step, fit_arguments, unwrap
from ..diagnostics import LeaveOneOut, leave_one_out

#: In a search every fit is also judged by its evidence, so none is shorter than this.
_FEWEST_STEPS = 300


class Training(NamedTuple):
    """The arguments of the search's ``fit``."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any
    design: Design


class Effort(IntEnum):
    """Each is more than the last. A user's own ``n_steps`` is `FULL`, and is never exceeded."""

    CHEAP = 0  # enough to forecast with
    FULL = 1  # what the estimator would take alone, and at least three times the cheap fit
    EXTRA = 2  # three times the chains if they have converged, or else three times the steps


class Standing(NamedTuple):
    """The evidence here is over the effective rows, so that its differences are Bayes factors."""

    log_evidence: float = np.nan
    error: float = np.nan
    converged: bool = False
    n_parameters: float = np.nan


def _fit(data: Training, estimator: Any) -> Any:
    weights = {} if data.sample_weight is None else {"sample_weight": data.sample_weight}
    return clone(estimator).fit(data.X, data.y, **fit_arguments(estimator, weights, data.groups))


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
    """Any estimator with a BIC. It is fitted in one task, and ranked by -BIC/2."""

    def __init__(self, estimator: Any, params: dict[str, Any]) -> None:
        self.estimator, self.params, self.name = estimator, params, describe(params)
        self.error: Exception | None = None
        self.n_steps = 0  # of its latest fit; an estimator without chains counts 1
        self.loo: LeaveOneOut | None = None

    @staticmethod
    def of(template: Any, params: dict[str, Any], seed: Callable[[], int]) -> Candidate:
        estimator = clone(template).set_params(**clone(params, safe=False))
        model = final_step(estimator)[0]
        if isinstance(model, TransformedTargetRegressor):
            raise ValueError(
                "Evidences under TransformedTargetRegressor leave out the transform's Jacobian, so "
                "they cannot be compared. Use BayesianMLPRegressor(target_transform=...)."
            )
        if isinstance(model, BayesianNetwork | GAMLPRegressor) and model.random_state is None:
            model.set_params(random_state=seed())
        return (Sampled if isinstance(model, BayesianNetwork) else Candidate)(estimator, params)

    @property
    def model(self) -> Any:
        return final_step(self.estimator)[0]

    def prepare(self, data: Training, read: Callable[[Any, Any], Prepared]) -> None:
        """Raises if the candidate cannot take the data. ``read`` prepares inputs for a model."""
        self.data = data

    def tasks(self, effort: Effort) -> list[Task]:
        """Empty if that effort has nothing to add."""
        return [] if self.n_steps else [Task(_fit, (self.data,), (self.estimator,), cached=False)]

    def cost(self, effort: Effort) -> float:
        """The work that those tasks will take, as `Chain.work` counts it."""
        return 0.0

    def finish(self, results: Sequence[Any], effort: Effort) -> None:
        (self.estimator,), self.n_steps = raise_first(list(results)), 1
        unwrap(self.estimator, needs="bic_")

    @property
    def tau(self) -> float:
        """The rows given, for each that counts."""
        return 1 / getattr(getattr(self.model, "result_", None), "share", 1.0)

    def standing(self) -> Standing:
        return Standing(-self.model.bic_ / 2 / self.tau, 0.0, True, self.model.n_parameters_)

    def shortfall(self, leader: Any) -> float:
        return 0.0

    def settle(self) -> None:
        """Leave the estimator with the parameters under which a clone refits it."""


class Sampled(Candidate):
    """A Bayesian network. It is fitted chain by chain, and ranked by its evidence."""

    plan: Plan

    def __init__(self, estimator: Any, params: dict[str, Any]) -> None:
        super().__init__(estimator, params)
        self.history: dict[Effort, float] = {}  # the evidence after each
        self.chains: list[Chain] = []

    def prepare(self, data: Training, read: Callable[[Any, Any], Prepared]) -> None:
        self.model._check_parameters()
        if self.model.sampler == "minibatch":
            raise ValueError(
                "A search ranks by the evidence, which sampler='minibatch' does not measure. Use "
                "sampler='auto', on a sample of the rows if they are very many."
            )
        inputs = _fit_transformers(self.estimator, data.X, data.y)
        self.plan = self.model._plan(read(self.model, inputs), for_evidence=True)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.plan.model.network.hidden

    def _next(self, effort: Effort) -> Plan | None:
        plan, stated = replace(self.plan, steps=self.model.n_steps), self.model.n_steps
        cheap = full = plan.n_steps
        if plan.hybrid and stated:
            cheap = stated // 5 if stated // 5 >= MIN_STEPS else stated
        elif plan.hybrid:
            cheap = max(2 * forecast_steps(plan.model, plan.rows), _FEWEST_STEPS)
            full = evidence_steps(plan.model, plan.rows) if len(self.sizes) < 2 else cheap
            cheap = min(cheap, full)
            full = max(full, 3 * cheap)
        if effort < Effort.EXTRA:
            steps = full if effort == Effort.FULL else cheap
            return replace(plan, steps=steps) if steps > self.n_steps else None
        if stated or not plan.hybrid or max(self.history) != Effort.FULL:
            return None
        if not self.model.evidence_converged_:
            return replace(plan, steps=3 * full)
        more = replace(plan, steps=full, n_chains=3 * plan.n_chains)
        return more if self.model.log_evidence_se_ else None

    def _kept(self, plan: Plan) -> list[Chain]:
        return self.chains if plan.n_steps == self.n_steps else []

    def tasks(self, effort: Effort) -> list[Task]:
        plan = self._next(effort)
        return [] if plan is None else plan.tasks(first=len(self._kept(plan)))

    def cost(self, effort: Effort) -> float:
        if (plan := self._next(effort)) is None or not self.chains:
            return 0.0
        return self.step_cost * plan.n_steps * (plan.n_chains - len(self._kept(plan)))

    @property
    def step_cost(self) -> float:
        return float(np.mean([chain.work for chain in self.chains]) / self.n_steps)

    def finish(self, results: Sequence[Any], effort: Effort) -> None:
        plan = self._next(effort) or self.plan
        self.chains = self._kept(plan) + raise_first(list(results))
        self.plan, self.n_steps = plan, plan.n_steps
        self.model._adopt(plan.data, finish(Run(plan, self.chains)))
        self.history[effort], self.loo = self.standing().log_evidence, leave_one_out(self.model)

    def standing(self) -> Standing:
        model = self.model
        evidence, error = model.log_evidence_ / self.tau, model.log_evidence_se_ / self.tau
        return Standing(evidence, error, model.evidence_converged_, model.n_parameters_)

    def shortfall(self, leader: Sampled) -> float:
        """What the leader gained in the rounds that this missed, in proportion to their sizes.

        Chains that are all too short err low together, which their spread does not show.
        """
        then = [value for k, value in leader.history.items() if k <= max(self.history)][-1]
        gain = max(0.0, leader.history[max(leader.history)] - then)
        return float(gain * self.model.n_parameters_ / leader.model.n_parameters_)

    def complete(self, n_jobs: int | None) -> None:
        self.model._adopt(self.plan.data, complete(Run(self.plan, self.chains), n_jobs))

    def settle(self) -> None:
        plan = self.plan
        budget = {"n_steps": plan.n_steps, "n_chains": plan.n_chains, "random_state": plan.seed}
        whole = self.model.effective_n_samples if plan.dependent else None
        share = plan.share if plan.share < 1 else whole  # which may be another candidate's
        self.model.set_params(effective_n_samples=share, sampler=plan.sampler.name, **budget)
