"""A Bayesian fit in three stages, so that a search can run many fits' chains as one list.

`Plan` holds the data and the model; its tasks are the chains; `Plan.finish` pools them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.blas import one_blas_thread
from .._core.model.model import Model
from .._core.model.posterior import Posterior
from .._core.model.rows import Rows
from .._core.optimize.objective import Objective
from .._core.sampling import evidence, paper, schedule
from .._core.sampling.chain import Chain
from .._core.sampling.samplers import HYBRID, MINIBATCH, PAPER, Sampler, run_chain
from .._core.sampling.state import Population
from .._core.types import Ints, Singles
from .._data.prepared import Prepared
from .._predict.domain import Domain
from .._stats.series import slots
from .._utils.limits import check_bytes, check_network_size
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.validation import draw_seeds
from .criteria import for_all_rows, information_criteria
from .errors.model import fit_errors
from .limits import weigh_limits
from .result import BayesianFit, History, Pointwise
from .warm_start import WarmStart, row_hashes, run_hashes

#: Training rows kept, to compare chains and to match hidden units across draws.
_PROBE_ROWS = 256
#: Pointwise log likelihoods are kept for at most about this many rows.
_POINTWISE_ROWS = 4000
#: Each further run of an unsettled fit has this many times the steps.
_LONGER = 2.5
#: AIC and BIC climb from the best draw only if the activations are fewer than this.
_MAX_CLIMB = 2**26


@dataclass(frozen=True)
class Plan:
    """All that a Bayesian estimator decides before sampling."""

    data: Prepared
    model: Model
    rows: Rows  # the data's, weighted as they count
    sampler: Sampler
    n_chains: int
    n_draws: int
    steps: int | None  # as the user gave them
    seed: int
    local: bool  # whether forecasts may use the errors of training rows
    share: float = 1.0  # of the rows given, how many they count as
    screened: float = 1.0  # see `History`

    def __post_init__(self) -> None:
        network, n_draws = self.model.network, self.n_chains * self.n_draws
        check_network_size(network, len(self.rows.X), batched=self.sampler == MINIBATCH)
        what = f"{n_draws:,} draws of {network.n_weights:,} weights"
        check_bytes(8 * n_draws * network.n_weights, what, "Lower n_draws or n_chains.")
        if self.sampler == PAPER and network.n_weights > paper.MAX_WEIGHTS:
            raise ValueError(
                f"sampler='am' is limited to {paper.MAX_WEIGHTS:,} weights, and this network "
                f"has {network.n_weights:,}. Use sampler='hybrid'."
            )

    @property
    def n_steps(self) -> int:
        """The user's budget, or else the default for the rows as they now count."""
        return int(self.steps or self.sampler.default_steps(self.model, self.rows))

    @property
    def hybrid(self) -> bool:
        return self.sampler == HYBRID

    def counting(self, share: float, screened: float = 1.0) -> "Plan":
        """The same, with the given rows worth this share of their number."""
        return replace(self, rows=self.data.counting(share), share=share, screened=screened)

    def tasks(self, first: int = 0, warm: WarmStart | None = None) -> list[Task]:
        """One for each chain from ``first`` on."""

        def start(k: int) -> tuple[Population, bool] | None:
            return warm and (warm.states.take([k % len(warm.states.theta)]), warm.surprised)

        settings = (self.sampler, self.model, self.n_steps, self.n_draws)
        seeds = list(enumerate(draw_seeds(self.seed, self.n_chains)))[first:]
        return [Task(run_chain, (self.rows,), (*settings, seed, start(k))) for k, seed in seeds]

    def run(self, warm: WarmStart | None, n_jobs: int | None, verbose: bool) -> dict[str, Any]:
        """Sample and `finish`. A fit of the default length is repeated while it is unsettled."""
        plan, limits = self, self.sampler.unsettled
        if self.steps or (self.hybrid and schedule.has_evidence(self.model.network.hidden)):
            limits = ()
        for limit in (*limits, np.inf):
            label = f"Sampling {plan.n_steps:,} steps" if verbose else None
            chains = raise_first(run_tasks(plan.tasks(warm=warm), n_jobs, progress=label))
            if limit == np.inf or self._is_settled(chains, limit):
                break
            plan = replace(plan, steps=round(_LONGER * plan.n_steps))
        return plan.finish(chains)

    def _is_settled(self, chains: Sequence[Chain], limit: float) -> bool:
        """Whether no chain is stuck, and their disagreement is within this limit."""
        stuck = len(evidence.not_stuck(chains, self.rows.n)) < len(chains)
        return not stuck and self._disagreement(self._posterior(chains)) <= limit

    def _probe(self) -> Singles:
        return self.rows.X[np.random.default_rng(0).permutation(len(self.rows.X))[:_PROBE_ROWS]]

    def _disagreement(self, posterior: Posterior) -> float:
        if self.data.units is None:
            return posterior.disagreement(self._probe())
        low, high = self.rows.y
        return posterior.disagreement(self._probe(), (min(high.min(), 0), max(low.max(), 0)))

    def _posterior(self, chains: Sequence[Chain], jacobian: float = 0.0) -> Posterior:
        return Posterior(
            self.model.network,
            self.model.likelihood,
            np.stack([chain.draws.theta for chain in chains]),
            np.stack([chain.parameters for chain in chains]),
            np.stack([chain.log_likelihood for chain in chains]) + jacobian,
        )

    def _blocks(self) -> Ints:
        """For each distinct row, a label that it shares with those that it depends on."""
        table, count = self.data.table, len(self.rows.X)
        design, tau = table.design, table.count / self.rows.n
        if design.group is None and tau < 1.05:
            return np.arange(count)
        labels = design.group
        if labels is None:
            slot = np.arange(len(table.source)) if design.time is None else slots(design.time)[0]
            labels = slot // np.ceil(2 * tau * len(np.unique(slot)) / len(slot)).astype(int)
        return np.unique(table.distinct(labels), return_inverse=True)[1]

    def _pointwise(self, posterior: Posterior) -> Pointwise:
        blocks = self._blocks()
        turn = np.random.default_rng(0).permutation(blocks.max() + 1)[blocks]
        kept = np.sort(np.argsort(turn, kind="stable")[:_POINTWISE_ROWS])
        logs = posterior.pointwise(self.rows.take(kept)) + self.data.log_jacobian[kept].astype("f4")
        blocks = np.unique(blocks[kept], return_inverse=True)[1]
        repeats = self.data.table.repeats[kept] if blocks.max() + 1 == len(kept) else 1.0
        return Pointwise(logs, self.rows.weight[kept], blocks, repeats)

    def _best_log_likelihood(self, chains: Sequence[Chain]) -> float:
        """After climbing from the best draw, for AIC and BIC."""
        chain = max(chains, key=lambda chain: chain.log_likelihood.max())
        if len(self.rows.X) * self.model.network.n_tape_rows > _MAX_CLIMB:
            return float(chain.log_likelihood.max())
        best = chain.draws.particle(int(chain.log_likelihood.argmax()))
        objective = Objective(self.rows, self.model.network, self.model.likelihood)
        return max(
            objective.maximise_likelihood(best.theta, best.state), chain.log_likelihood.max()
        )

    def finish(self, chains: Sequence[Chain]) -> dict[str, Any]:
        """An estimator's fitted attributes."""
        with one_blas_thread():
            return self._finish(chains)

    def _finish(self, chains: Sequence[Chain]) -> dict[str, Any]:
        data, model, rows, n = self.data, self.model, self.rows, self.rows.n
        jacobian = float(rows.weight @ data.log_jacobian)
        pooled = evidence.exact_evidence(rows, model) if self.sampler != PAPER else None
        pooled = pooled or evidence.pool(chains, self.n_steps, unbiased=self.hybrid)
        kept = evidence.not_stuck(chains, n)
        posterior, probe = self._posterior(kept, jacobian), self._probe()
        errors = fit_errors(data, rows, posterior, self.local)[0]
        ends = Population(*map(np.array, zip(*(c.draws.particle(-1) for c in kept), strict=True)))
        domain = Domain.fit(rows.X, data.encoder.numbers)
        units = data.units and weigh_limits(data.units, posterior, rows)
        hashes = row_hashes(data.table), run_hashes(data.table)
        history = History(*hashes, data.table.n_given, self.screened)
        extras = (probe, self._pointwise(posterior), errors, ends, self.share, history)
        best = self._best_log_likelihood(chains) + jacobian
        counts = model.likelihood.n_parameters, n, n / self.share
        aic, bic = information_criteria(float(best), model.network.n_weights, *counts)

        def stated(log_evidence: Any) -> Any:
            return for_all_rows(log_evidence + jacobian, *counts) + data.log_slips

        return {
            "result_": BayesianFit(data.schema, data.encoder, units, domain, posterior, *extras),
            "log_evidence_": stated(pooled.log_evidence),
            "log_evidence_se_": pooled.error / self.share,
            "evidence_converged_": pooled.converged,
            "chain_log_evidence_": stated(np.array([chain.log_evidence for chain in chains])),
            # A lone chain cannot vouch for itself.
            "chain_disagreement_": self._disagreement(
                self._posterior(kept if kept[1:] else chains)
            ),
            "effective_n_samples_": float(f"{n:.7g}"),
            "n_parameters_": model.n_parameters,
            "n_steps_": self.n_steps,
            "sampler_": self.sampler.name,
            "hidden_layer_sizes_": model.network.hidden,
            "local_effect_": errors is not None and errors.local is not None,
            "_moving": kept[0].moving,
            "sample_stats_": {k: np.stack([c.stats[k] for c in kept]) for k in kept[0].stats},
            "aic_": aic - 2 * data.log_slips,
            "bic_": bic - 2 * data.log_slips,
            **data.table.columns.attributes(),
        }
