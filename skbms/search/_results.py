"""A search's ``cv_results_``, and the decision that goes with them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier

from .._core.sampling.evidence import MIN_STEPS
from .._core.sampling.samplers import PAPER
from .._core.types import Floats
from ._candidate import Sampled
from ._outcome import Decision, Outcome
from ._pool import CandidatePool
from ._ranking import strength
from ._spending import chances

#: An anneal's evidence is right on average, so it is this many nats too high at most once in 20
#: (Markov's inequality).
_SLACK = 3.0
#: A candidate with this chance of being chosen under another seed is named.
_RIVAL = 0.15
#: The columns by which ``refit`` may choose the lowest. In any other it takes the highest.
LOWER_IS_BETTER = ("aic", "bic", "rmse_in_sample", "rmse_held_out")


def _rank(values: Floats) -> Any:
    return rankdata(-np.nan_to_num(values, nan=-np.inf), method="min").astype(np.int32)


def decide(pool: CandidatePool) -> Decision:
    """It is resolved unless the user's runs were short, or it would oftener than not move far.

    Far is beyond both a doubling of the parameters and the next size that was tried.
    """
    ranking, doubts = pool.figures()
    chosen, size, chance = int(ranking.choice), ranking.n_parameters, chances(ranking, doubts)
    rivals = tuple(k for k in np.flatnonzero(chance >= _RIVAL).tolist() if k != chosen)
    place = np.unique(size, return_inverse=True)[1]
    near = (abs(place - place[chosen]) < 2) | (abs(np.log2(size / size[chosen])) <= 1)
    short = any(
        c.model.n_steps and c.n_steps < MIN_STEPS and not c.standing().converged
        for c in pool.alive
        if isinstance(c, Sampled) and pool.alive[1:]
    )
    folds = pool.partition.description if np.isfinite(ranking.held_out).any() else ""
    basis = "evidence" if ranking.by_evidence else "held-out"
    return Decision(chosen, basis, folds, rivals, bool(chance @ near >= 0.5 and not short))


def _evidence(log_evidence: Floats, error: Floats, converged: Any, tau: float) -> dict[str, Any]:
    """The columns that may be quoted, from evidences for all the rows given."""
    sure, error = (np.where(converged, values, np.nan) for values in (log_evidence, error))
    two_ln_bf, rank = 2 * (np.fmax.reduce(sure) - sure) / tau, _rank(sure)
    if converged.sum() == 1 < len(sure):  # it has nothing to be compared with
        two_ln_bf[:] = np.nan
    odds = np.exp(-two_ln_bf / 2)
    return {
        "log_evidence": sure,
        "log_evidence_se": error,
        "log_evidence_bound": np.where(converged, np.nan, log_evidence - _SLACK * tau),
        "evidence_converged": converged,
        "rank_evidence": rank,
        "two_ln_bf": two_ln_bf,
        "ln_bf_se": np.hypot(error, error[rank.argmin()]) / tau * np.sign(two_ln_bf),
        "evidence_against": [strength(value) for value in two_ln_bf],
        "probability": odds / (np.nansum(odds) or 1),
    }


def quotable(results: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
    """The results as they are, unless an earlier release gave grades to unconverged evidences."""
    if outcome.decision.basis:
        return results
    failed = np.isnan(results["two_ln_bf"])
    found = np.where(failed, np.nan, results["log_evidence"]), results["log_evidence_se"]
    columns = _evidence(*found, results["evidence_converged"], outcome.tau)
    return results | columns | {"ruled_out_by": ["failed" * bool(each) for each in failed]}


def ranking_columns(pool: CandidatePool, error_score: Any) -> dict[str, Any]:
    candidates, (ranking, doubts) = pool.candidates, pool.figures()
    results: dict[str, Any] = {"params": [c.params for c in candidates]}
    for key in sorted({key for c in candidates for key in c.params}):
        column = results[f"param_{key}"] = np.ma.masked_all(len(candidates), dtype=object)
        for k, candidate in enumerate(candidates):
            if key in candidate.params:
                column[k] = candidate.params[key]

    def each(read: Callable[[Any], float]) -> Floats:
        return np.array([np.nan if c.error else read(c) for c in candidates])

    chosen, failed = candidates[ranking.choice], np.isnan(ranking.n_parameters)
    found = chosen.tau * doubts.log_evidence, chosen.tau * doubts.evidence_error
    results["n_parameters"] = np.nan_to_num(ranking.n_parameters).astype(int)
    results |= _evidence(*found, ranking.converged, chosen.tau)
    if failed.any():
        results["log_evidence"][failed] = error_score
    # The paper's estimate may err either way.
    either_way = [
        isinstance(c, Sampled) and not c.error and c.plan.sampler == PAPER for c in candidates
    ]
    results["log_evidence_bound"][either_way] = np.nan
    if not ranking.by_evidence:  # the best of those that converged may then be a poor model
        results["probability"][:] = np.nan
    causes = [failed, ranking.out_by_evidence, ranking.out_by_held_out]
    scored = np.isfinite(ranking.held_out)
    results |= {
        "held_out_density": ranking.held_out,
        "held_out_gap": ranking.gap,
        "held_out_margin": np.where(scored, ranking.margin, np.nan),
        "ruled_out_by": np.select(causes, ["failed", "evidence", "held-out"], "").tolist(),
        "as_good": ranking.adequate,
        "weight": ranking.weights(pool.partition.n if scored.any() else 0),
        "aic": each(lambda c: c.model.aic_),
        "bic": each(lambda c: c.model.bic_),
        "n_steps": np.array([c.n_steps for c in candidates]),
    }
    if not is_classifier(chosen.estimator):
        results["rmse_in_sample"] = each(lambda c: c.rmse())
    return results


def held_out_columns(scores: dict[str, Floats]) -> dict[str, Any]:
    """GridSearchCV's columns, from `cross_validate`'s entries shaped (candidate, fold)."""
    results: dict[str, Any] = {"n_failed_folds": scores.pop("failed").sum(axis=1)}
    failed = results["n_failed_folds"] > 0
    if "test_rmse_held_out" in scores:
        errors = -scores.pop("test_rmse_held_out").mean(axis=1)
        results["rmse_held_out"] = np.where(failed, np.nan, errors)
    for key, values in scores.items():
        results[f"mean_{key}"], results[f"std_{key}"] = values.mean(axis=1), values.std(axis=1)
        if key.startswith("test_"):
            results |= {f"split{k}_{key}": column for k, column in enumerate(values.T)}
            results[f"rank_{key}"] = _rank(np.where(failed, np.nan, results[f"mean_{key}"]))
    return results


def merits(results: dict[str, Any], column: str) -> Floats:
    """That column. For the evidence, a bound stands in where there is no more."""
    values = results[column]
    return np.fmax(values, results["log_evidence_bound"]) if column == "log_evidence" else values


def best_by(results: dict[str, Any], column: str) -> int:
    """Among the candidates that never failed."""
    sound = (np.array(results["ruled_out_by"]) != "failed") & (
        results.get("n_failed_folds", 0) == 0
    )
    values = np.where(sound, merits(results, column), np.nan)
    if np.isnan(values).all():
        raise ValueError(
            f"No candidate has a {column} to choose by. Set refit=True, or if fits failed, "
            "error_score='raise'."
        )
    return int((np.nanargmin if column in LOWER_IS_BETTER else np.nanargmax)(values))
