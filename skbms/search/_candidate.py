"""One setting of a search's estimator, and the work of fitting it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from .._core.sampling import schedule
from .._core.sampling.chain import Chain
from .._core.sampling.samplers import HYBRID, PAPER, choose_sampler
from .._core.types import Ints
from .._data.prepared import Prepared
from .._data.rows.design import Design
from .._estimators.bayesian import BayesianNetwork
from .._estimators.genetic import GAMLPRegressor
from .._fit.finish import finish
from .._fit.plan import Plan, Run
from .._fit.run import LONGER, settled
from .._fit.sizing import DEFAULT_LAYERS
from .._utils.parallel import Task, raise_first
from .._utils.reports import describe
from .._utils.wrappers import final_step, fit_arguments, unwrap
from ..metrics import neg_rmse
from ._held_out import Score

#: What any chain costs, however few its rows and steps.
OVERHEAD = 1.5e8


class Training(NamedTuple):
    """The arguments of the search's ``fit``."""

    X: Any
    y: Any
    sample_weight: Any
    groups: Any
    design: Design


class Job(NamedTuple):
    """A run of one candidate's chains, on all the rows or on each fold."""

    candidate: Sampled
    plan: Plan
    folded: bool
    done: int = 0  # the chains that it has already

    @property
    def cost(self) -> float:
        """An estimate, in the units of `schedule.gradient_cost`."""
        plan, score = self.plan, self.candidate.score
        each = schedule.chain_cost(plan.model, len(plan.rows.X), plan.n_steps)
        if score and score.plan.sampler == plan.sampler:
            # With little noise an anneal goes far beyond its steps, which the folds have shown.
            each = fmean(work for _, work in score.results) * plan.n_steps / score.plan.n_steps
        n_folds = len(score.results) // score.plan.n_chains if score and self.folded else 1
        return (plan.n_chains - self.done) * n_folds * (OVERHEAD + each)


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
        self.score: Score | None = None
        self._rmse: float | None = None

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

    def tasks(self) -> list[Task]:
        """Those of its first fit."""
        return [Task(_fit, (self.data,), (self.estimator,), cached=False)]

    def finish(self, results: Sequence[Any]) -> None:
        (self.estimator,), self.n_steps = raise_first(list(results)), 1
        unwrap(self.estimator, needs="bic_")

    @property
    def tau(self) -> float:
        """The rows given, for each that counts."""
        return 1 / getattr(getattr(self.model, "result_", None), "share", 1.0)

    def standing(self) -> Standing:
        return Standing(-self.model.bic_ / 2 / self.tau, 0.0, True, self.model.n_parameters_)

    def _left_out(self) -> Ints:
        """The positions of rows that the fit did not use."""
        return getattr(self.model, "_left_out", np.zeros(0, dtype=int))

    def rmse(self) -> float:
        """In sample, of the fit that is ranked."""
        if self._rmse is None:
            weight, classes = self.data.design.weight.copy(), is_classifier(self.estimator)
            weight[self._left_out()] = 0
            self._rmse = np.nan if classes else -neg_rmse(self.estimator, *self.data[:2], weight)
        return self._rmse

    def complete(self, n_jobs: int | None, verbose: bool) -> bool:
        """Make it fit to forecast with. Returns whether that took any work."""
        return False

    def settle(self) -> None:
        """Leave the estimator with the parameters under which a clone refits it."""


class Sampled(Candidate):
    """A Bayesian network, fitted chain by chain. A stated ``n_steps`` is never exceeded."""

    plan: Plan

    def __init__(self, estimator: Any, params: dict[str, Any]) -> None:
        super().__init__(estimator, params)
        self.chains: Sequence[Chain] = ()
        self.completed = False

    def prepare(self, data: Training, read: Callable[[Any, Any], Prepared]) -> None:
        super().prepare(data, read)
        self.model._check_parameters()
        inputs = _fit_transformers(self.estimator, data.X, data.y)
        self.plan = self.model._plan(read(self.model, inputs))

    def _first(self) -> Plan:
        """Unless the user has said how long, only enough to fill its row of the table."""
        plan = self.plan
        if plan.steps or plan.sampler == PAPER:
            return plan
        steps = schedule.ranking_steps(plan.model, plan.rows) if plan.hybrid else None
        return replace(plan, steps=steps, n_chains=min(plan.n_chains, 1 + plan.seeks_evidence))

    def tasks(self) -> list[Task]:
        return self._first().tasks()

    def finish(self, results: Sequence[Any]) -> None:
        self.adopt(Run(self._first(), raise_first(list(results))))

    def adopt(self, run: Run) -> None:
        self.model._adopt(run.plan.data, finish(run))
        (self.plan, self.chains), self.n_steps = run, run.plan.n_steps
        self.completed, self._rmse = False, None

    def anneal(self, steps: int) -> Job | None:
        """A longer run for the evidence, if there can be one."""
        count = self.model.n_chains
        able = (
            self.plan.seeks_evidence
            and count > 1
            and not self.model.n_steps
            and steps > self.n_steps
        )
        return Job(self, replace(self.plan, steps=steps, n_chains=count), False) if able else None

    def _left_out(self) -> Ints:
        return np.setdiff1d(np.flatnonzero(self.data.design.weight), self.plan.data.table.given)

    def forecast_anneal(self) -> Job | None:
        """The run that it would need as the choice, if that may tell of its evidence."""
        return self.anneal(schedule.forecast_steps(self.plan.model, self.plan.rows))

    @property
    def spread(self) -> float:
        """Of one chain's log evidence, from how they differ and how each wavers."""
        values, own = np.transpose([(c.log_evidence, c.variance) for c in self.chains])
        return math.sqrt(max(values.var(ddof=1), own.mean()))

    def first_folds(self) -> Job:
        plan, stated = self.plan, self.model.n_steps
        sampler = choose_sampler(self.model.sampler, DEFAULT_LAYERS, len(plan.rows.X))
        steps = sampler.default_steps(plan.model, plan.rows) // 2
        if sampler == HYBRID:
            steps = schedule.ranking_steps(plan.model, plan.rows)
        steps = min(max(steps, stated // 4), stated) if stated else steps
        return Job(self, replace(plan, sampler=sampler, steps=steps, n_chains=2), True)

    def more_folds(self, chains: int = 1, steps: int = 1) -> Job | None:
        """So many times the chains in each fold, or else new ones of so many times the steps."""
        if self.score is None or (plan := self.score.plan).sampler == PAPER:
            return None
        if chains > 1:
            return Job(self, replace(plan, n_chains=chains * plan.n_chains), True, plan.n_chains)
        length = min(steps * plan.n_steps, self.model.n_steps or steps * plan.n_steps)
        return Job(self, replace(plan, steps=length), True) if length > plan.n_steps else None

    def standing(self) -> Standing:
        model = self.model
        evidence, error = model.log_evidence_ / self.tau, model.log_evidence_se_ / self.tau
        return Standing(evidence, error, model.evidence_converged_, model.n_parameters_)

    def complete(self, n_jobs: int | None, verbose: bool) -> bool:
        """It gets what a default fit of two layers would, counting the steps that it has had."""
        if self.completed:
            return False
        plan, usual = replace(self.plan, n_chains=self.model.n_chains), self.n_steps
        if plan.hybrid and not self.model.n_steps:
            usual = schedule.forecast_steps(plan.model, plan.rows)
        plan = replace(plan, steps=max(usual, self.n_steps))
        done = int(math.log(plan.n_steps / usual, LONGER))
        limits = () if self.model.n_steps else plan.unsettled[done:]
        chains = self.chains if plan.n_steps == self.n_steps else ()
        first, last = settled(Run(plan, chains), limits, None, n_jobs, verbose)
        if first.chains is not self.chains:
            self.adopt(first)
        self.rmse()  # before a local effect flatters it
        self.model._adopt(plan.data, finish(first, last))
        self.completed = True
        return True

    def settle(self) -> None:
        plan = self.plan
        budget = {"n_steps": plan.n_steps, "n_chains": plan.n_chains, "random_state": plan.seed}
        whole = self.model.effective_n_samples if plan.dependent else None
        share = plan.share if plan.share < 1 else whole  # which may be another candidate's
        self.model.set_params(effective_n_samples=share, sampler=plan.sampler.name, **budget)
