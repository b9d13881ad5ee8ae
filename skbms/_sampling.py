"""A Bayesian fit in three stages, so that a search can run many fits' chains as one list.

`Plan` checks and scales the data; its tasks are the chains; `Plan.finish` pools them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ._base import Table, information_criteria
from ._core import annealing, evidence, metropolis
from ._core.autocorrelation import redundancy_of_rows
from ._core.blas import one_blas_thread
from ._core.chain import Chain
from ._core.likelihood import NOISE_KINDS, rounding_variance
from ._core.network import Network
from ._core.predictive import disagreement
from ._core.priors import WeightPrior
from ._core.scaling import Domain, InputScaling, TargetScaling
from ._core.state import Model
from ._parallel import Task
from ._validation import (
    check_bytes,
    check_network_size,
    draw_seeds,
    fixed_seed,
    layer_sizes,
    name_rows,
)

#: Training rows kept, to compare chains and to match hidden units across draws.
_PROBE_ROWS = 256


def _target_scaling(estimator: Any, table: Table, given: Any) -> TargetScaling:
    kind, offset = estimator.target_transform, float(estimator.target_offset)
    if kind is None:
        return TargetScaling.fit(table.y)
    if (table.y + offset <= 0).any():
        lowest = table.y.min()
        gaps = table.y[table.y > lowest] - lowest
        enough = float(f"{np.quantile(gaps, 0.05) if len(gaps) else 1.0:.1g}") - lowest
        rows = name_rows(given, np.asarray(given, dtype=float).ravel() + offset <= 0)
        raise ValueError(
            f"target_transform={kind!r} needs y + target_offset > 0, which fails in {rows}; the "
            f"lowest y is {lowest:g}. Set target_offset={enough:.12g}, or drop faulty rows."
        )
    return TargetScaling.fit(
        table.y, 0.0 if kind == "log" else float(estimator.boxcox_power), offset
    )


class Plan:
    """All that a BayesianMLPRegressor decides before sampling."""

    def __init__(self, estimator: Any, X: Any, y: Any, times: Any = None) -> None:
        estimator._check_parameters()
        table = Table.read(estimator, X, y, times)
        self.estimator, self.timed, self.n_rows = estimator, table.timed, len(table.y)
        self.inputs, self.target = InputScaling.fit(table.X), _target_scaling(estimator, table, y)
        network = Network(
            int(self.inputs.used.sum()),
            layer_sizes(estimator.hidden_layer_sizes),
            bool(estimator.skip_connection),
            estimator.noise == "heteroscedastic",
        )
        self._check_size(network)
        prior = WeightPrior.build(network, estimator.prior, estimator.prior_scale)
        self.data = table.standardised(self.inputs, self.target)
        rounding = rounding_variance(self.data[1]) if estimator.noise != "gaussian" else 0.0
        self.model = Model(network, prior, NOISE_KINDS[estimator.noise], rounding=rounding)
        with one_blas_thread():
            self.domain = Domain.fit(table.X, self.data[0])
        self.log_jacobian = float(self.target.log_slope(table.y).sum())
        self.seed = fixed_seed(estimator.random_state)
        self.hybrid = estimator.sampler == "hybrid"
        if estimator.effective_n_samples not in (None, "auto"):
            if estimator.effective_n_samples > self.n_rows:
                raise ValueError(
                    f"effective_n_samples={estimator.effective_n_samples} is more than the "
                    f"{self.n_rows} rows given. Lower it, or use 'auto'."
                )
            self.discount(self.n_rows / estimator.effective_n_samples)

    def _check_size(self, network: Network) -> None:
        estimator = self.estimator
        check_network_size(network, self.n_rows)
        n_draws = estimator.n_chains * estimator.n_draws
        what = f"{n_draws:,} draws of {network.n_weights:,} weights"
        check_bytes(8 * n_draws * network.n_weights, what, "Lower n_draws or n_chains.")
        if estimator.sampler == "am" and network.n_weights > metropolis.MAX_WEIGHTS:
            raise ValueError(
                f"sampler='am' is limited to {metropolis.MAX_WEIGHTS:,} weights, and this network "
                f"has {network.n_weights:,}. Use sampler='hybrid'."
            )

    @property
    def n_steps(self) -> int:
        """The user's budget, or else the default for the rows as they now count."""
        if self.estimator.n_steps is not None:
            return int(self.estimator.n_steps)
        if self.hybrid:
            return annealing.default_steps(self.model, self.n_rows)
        return metropolis.DEFAULT_STEPS

    def pilot(self) -> Task | None:
        """The task that estimates tau, if that is wanted."""
        if self.estimator.effective_n_samples != "auto":
            return None
        return Task(redundancy_of_rows, self.data, (self.timed,))

    def discount(self, tau: float) -> None:
        """Count ``tau`` rows as one."""
        self.model = replace(self.model, power=1 / tau)

    def tasks(self, n_steps: int, batch: int = 0) -> list[Task]:
        """One for each chain. Each ``batch`` of chains has its own seeds."""
        count = self.estimator.n_chains
        seeds = draw_seeds(self.seed, (batch + 1) * count)[-count:]
        run = annealing.run_hybrid if self.hybrid else metropolis.run_adaptive_metropolis
        settings = (self.model, n_steps, self.estimator.n_draws)
        return [Task(run, self.data, (*settings, seed)) for seed in seeds]

    def finish(self, chains: Sequence[Chain], n_steps: int) -> None:
        """Give the estimator its fitted attributes."""
        estimator, model, (X, y) = self.estimator, self.model, self.data
        n, jacobian = model.power * self.n_rows, model.power * self.log_jacobian
        pooled = evidence.exact_evidence(X, y, model) if self.hybrid else None
        pooled = pooled or evidence.pool(chains, n_steps, unbiased=self.hybrid)
        kept = evidence.not_stuck(chains, n)
        theta, noise = np.stack([c.theta for c in kept]), np.stack([c.noise for c in kept])
        probe = X[np.random.default_rng(0).permutation(len(X))[:_PROBE_ROWS]]
        estimator._state = {
            "inputs": self.inputs._asdict(),
            "target": self.target._asdict(),
            "domain": self.domain._asdict(),
            "network": model.network.fields(),
            "noise_kind": model.noise,
            "theta": theta,
            "noise": noise,
            "log_likelihood": np.stack([c.log_likelihood for c in kept]) + jacobian,
            "probe": probe,
        }
        estimator.log_evidence_ = pooled.log_evidence + jacobian
        estimator.log_evidence_se_ = pooled.error
        estimator.evidence_converged_ = pooled.converged
        estimator.chain_log_evidence_ = np.array([c.log_evidence for c in chains]) + jacobian
        estimator.chain_disagreement_ = disagreement(
            model.network, theta, noise, model.noise, probe
        )
        estimator.effective_n_samples_ = float(round(n, 9))
        estimator.n_parameters_ = model.n_parameters
        estimator.n_steps_ = n_steps
        best = max(chain.best_log_likelihood for chain in chains) + jacobian
        estimator.aic_, estimator.bic_ = information_criteria(best, model.n_parameters, n)
