"""Pooling chains into an estimator's fitted attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.blas import one_blas_thread
from .._core.model.posterior import Posterior
from .._core.optimize.objective import Objective
from .._core.sampling import evidence
from .._core.sampling.chain import Chain, pooled
from .._core.sampling.samplers import PAPER
from .._core.sampling.state import Population
from .._core.types import Ints
from .._predict.domain import Domain
from .._stats.series import slots
from .criteria import for_all_rows, information_criteria
from .errors.level import with_uncertain_level
from .errors.model import fit_errors
from .limits import weigh_limits
from .plan import Plan, Run
from .result import BayesianFit, History, Pointwise
from .trends import fit_trends
from .warm_start import row_hashes, run_hashes

#: Pointwise log likelihoods are kept for at most about this many rows.
_POINTWISE_ROWS = 4000
#: AIC and BIC climb from the best draw only if the activations are fewer than this.
_MAX_CLIMB = 2**26


def _blocks(plan: Plan) -> Ints:
    """For each distinct row, a label that it shares with those that it depends on."""
    table, count = plan.data.table, len(plan.rows.X)
    design, tau = table.design, table.count / plan.rows.n
    if design.group is None and tau < 1.05:
        return np.arange(count)
    labels = design.group
    if labels is None:
        slot = np.arange(len(table.source)) if design.time is None else slots(design.time)[0]
        labels = slot // np.ceil(2 * tau * len(np.unique(slot)) / len(slot)).astype(int)
    return np.unique(table.distinct(labels), return_inverse=True)[1]


def _pointwise(plan: Plan, posterior: Posterior) -> Pointwise:
    blocks = _blocks(plan)
    turn = np.random.default_rng(0).permutation(blocks.max() + 1)[blocks]
    kept = np.sort(np.argsort(turn, kind="stable")[:_POINTWISE_ROWS])
    logs = posterior.pointwise(plan.rows.take(kept)) + plan.data.log_jacobian[kept].astype("f4")
    blocks = np.unique(blocks[kept], return_inverse=True)[1]
    repeats = plan.data.table.repeats[kept] if blocks.max() + 1 == len(kept) else 1.0
    return Pointwise(logs, plan.rows.weight[kept], blocks, repeats)


def _best_log_likelihood(plan: Plan, chains: Sequence[Chain]) -> float:
    """After climbing from the best draw, for AIC and BIC."""
    chain = max(chains, key=lambda chain: chain.log_likelihood.max())
    if len(plan.rows.X) * plan.model.network.n_tape_rows > _MAX_CLIMB:
        return float(chain.log_likelihood.max())
    best = chain.draws.particle(int(chain.log_likelihood.argmax()))
    objective = Objective(plan.rows, plan.model.network, plan.model.likelihood)
    return max(objective.maximise_likelihood(best.theta, best.state), chain.log_likelihood.max())


def _rankings(run: Run) -> dict[str, Any]:
    """The evidence and the information criteria."""
    (plan, chains), model, rows = run, run.plan.model, run.plan.rows
    jacobian, slips = float(rows.weight @ plan.data.log_jacobian), plan.data.log_slips
    found = evidence.exact_evidence(rows, model) if plan.sampler != PAPER else None
    found = found or evidence.pool(chains, plan.n_steps, unbiased=plan.hybrid)
    best = _best_log_likelihood(plan, chains) + jacobian
    counts = model.likelihood.n_parameters, rows.n, rows.n / plan.share
    aic, bic = information_criteria(float(best), model.network.n_weights, *counts)

    def stated(log_evidence: Any) -> Any:
        return for_all_rows(log_evidence + jacobian, *counts) + slips

    return {
        "log_evidence_": stated(found.log_evidence),
        "log_evidence_se_": found.error / plan.share,
        "evidence_converged_": found.converged,
        "chain_log_evidence_": stated(np.array([chain.log_evidence for chain in chains])),
        "aic_": aic - 2 * slips,
        "bic_": bic - 2 * slips,
        "n_parameters_": model.n_parameters,
    }


def _result(first: Run, last: Run, with_errors: bool) -> BayesianFit:
    plan, data, rows = last.plan, last.plan.data, last.plan.rows
    posterior = pooled(plan.model, last.kept, float(rows.weight @ data.log_jacobian))
    units, pointwise = (
        data.units and weigh_limits(data.units, posterior, rows),
        _pointwise(plan, posterior),
    )
    errors = fit_errors(data, rows, posterior, plan.local) if with_errors else None
    if errors is not None and plan.dependent:
        posterior = with_uncertain_level(posterior, errors, data.table, rows.n, plan.probe)
    ends = Population(*map(np.array, zip(*(c.draws.particle(-1) for c in first.kept), strict=True)))
    hashes = row_hashes(data.table), run_hashes(data.table)
    history = History(*hashes, data.table.n_given, plan.screened)
    series = data.table.design.time is not None or (errors is not None and len(errors.shares) > 0)
    trends = fit_trends(data, rows, posterior, plan.probe, series)
    extras = (plan.probe, pointwise, errors, ends, plan.share, history, trends)
    domain = Domain.fit(rows.X, data.encoder.numbers)
    return BayesianFit(data.schema, data.encoder, units, domain, posterior, *extras)


def finish(first: Run, last: Run | None = None) -> dict[str, Any]:
    """The ``first`` run ranks the network, and the ``last`` one forecasts. They may be the same.

    Without a last one the fit is only for ranking, and has no model of its errors.
    """
    run, plan = last or first, first.plan
    with one_blas_thread():
        result, kept = _result(first, run, last is not None), run.kept
        return {
            "result_": result,
            **_rankings(first),
            # A lone chain cannot vouch for itself.
            "chain_disagreement_": run.plan.disagreement(kept if kept[1:] else run.chains),
            "effective_n_samples_": float(f"{plan.rows.n:.7g}"),
            "n_steps_": plan.n_steps,
            "sampler_": plan.sampler.name,
            "hidden_layer_sizes_": plan.model.network.hidden,
            "local_effect_": result.errors is not None and result.errors.local is not None,
            "_moving": kept[0].moving,
            "sample_stats_": {k: np.stack([c.stats[k] for c in kept]) for k in kept[0].stats},
            **plan.data.table.columns.attributes(),
        }
