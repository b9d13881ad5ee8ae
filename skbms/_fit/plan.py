"""All that is decided before sampling. A plan's tasks are its chains.

`run` takes a plan to an estimator's attributes. A search runs many plans' tasks as one list.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._core.model.model import Model
from .._core.model.rows import Rows
from .._core.sampling import evidence, paper, schedule
from .._core.sampling.chain import Chain, pooled
from .._core.sampling.samplers import HYBRID, MINIBATCH, PAPER, Sampler, run_chain
from .._core.sampling.state import Population
from .._core.types import Singles
from .._data.prepared import Prepared
from .._utils.limits import check_bytes, check_network_size
from .._utils.parallel import Task
from .._utils.validation import draw_seeds
from .warm_start import WarmStart

#: Training rows kept, to compare chains and to match hidden units across draws.
_PROBE_ROWS = 256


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
    dependent: bool  # whether the rows may count as fewer than they are
    share: float = 1.0  # of the rows given, how many they count as
    screened: float = 1.0  # see `History`
    for_forecasts: bool = False  # whether nobody will ask for the evidence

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
        default = schedule.evidence_steps if self.seeks_evidence else self.sampler.default_steps
        return int(self.steps or default(self.model, self.rows))

    @property
    def seeks_evidence(self) -> bool:
        """Whether a precise one is wanted, and may be within reach."""
        hidden = self.model.network.hidden
        return self.hybrid and schedule.has_evidence(hidden) and not self.for_forecasts

    @property
    def hybrid(self) -> bool:
        return self.sampler == HYBRID

    @property
    def unsettled(self) -> tuple[float, ...]:
        """The sampler's limits are for a full run, and errors fall as the root of the length."""
        return tuple(limit / schedule.brevity(self.rows) ** 0.5 for limit in self.sampler.unsettled)

    def counting(self, share: float, screened: float = 1.0) -> Plan:
        """The same, with the given rows worth this share of their number."""
        return replace(self, rows=self.data.counting(share), share=share, screened=screened)

    def tasks(self, first: int = 0, warm: WarmStart | None = None) -> list[Task]:
        """One for each chain from ``first`` on."""

        def start(k: int) -> tuple[Population, bool] | None:
            return warm and (warm.states.take([k % len(warm.states.theta)]), warm.surprised)

        settings = (self.sampler, self.model, self.n_steps, self.n_draws)
        seeds = list(enumerate(draw_seeds(self.seed, self.n_chains)))[first:]
        return [Task(run_chain, (self.rows,), (*settings, seed, start(k))) for k, seed in seeds]

    @cached_property
    def probe(self) -> Singles:
        return self.rows.X[np.random.default_rng(0).permutation(len(self.rows.X))[:_PROBE_ROWS]]

    def disagreement(self, chains: Sequence[Chain]) -> float:
        posterior, (low, *_, high) = pooled(self.model, chains), self.rows.y
        if self.data.units is None:
            return posterior.disagreement(self.probe)
        return posterior.disagreement(self.probe, (min(high.min(), 0), max(low.max(), 0)))


class Run(NamedTuple):
    """A plan, and the chains that its tasks gave."""

    plan: Plan
    chains: Sequence[Chain]

    @property
    def kept(self) -> list[Chain]:
        """Those that are not stuck."""
        return evidence.not_stuck(self.chains, self.plan.rows.n, self.plan.model.network.n_weights)
