"""Pooling chains into an estimator's fitted attributes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.blas import one_blas_thread
from .._core.optimize.objective import Objective
from .._core.sampling import evidence
from .._core.sampling.chain import Chain, pooled
from .._core.sampling.samplers import PAPER
from .._core.sampling.state import Population
from .._predict.domain import Domain
from .criteria import for_all_rows, information_criteria
from .errors.level import with_uncertain_level
from .errors.model import fit_errors
from .limits import weigh_limits
from .plan import Plan, Run
from .pointwise import pointwise
from .result import BayesianFit, History, Sample
from .trends import fit_trends
from .warm_start import row_hashes, run_hashes

#: AIC and BIC climb from the best draw only if the activations are fewer than this.
_MAX_CLIMB = 2**26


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
    units, logs = (
        data.units and weigh_limits(data.units, posterior, rows),
        pointwise(plan, posterior),
    )
    errors = fit_errors(data, rows, posterior, plan.local) if with_errors else None
    if errors is not None and plan.dependent:
        posterior = with_uncertain_level(posterior, errors, data.table, rows.n, plan.probe)
    ends = Population(*map(np.array, zip(*(c.draws.particle(-1) for c in first.kept), strict=True)))
    hashes = row_hashes(data.table), run_hashes(data.table)
    history = History(*hashes, data.table.n_given, plan.screened)
    series = data.table.design.time is not None or (errors is not None and len(errors.shares) > 0)
    trends = fit_trends(data, rows, posterior, plan.probe, series)
    background = Sample.of(data.table) if plan.local else None
    extras = (plan.probe, logs, errors, ends, plan.share, history, trends, background)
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
