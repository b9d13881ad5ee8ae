"""A search's ``cv_results_``."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.base import is_classifier

from .._core.types import Floats
from ..metrics import neg_rmse
from ._candidate import Candidate
from ._outcome import Decision
from ._pool import CandidatePool
from ._ranking import strength

#: The columns by which ``refit`` may choose the lowest. In any other it takes the highest.
LOWER_IS_BETTER = ("aic", "bic", "rmse_in_sample", "rmse_held_out")


def _rank(values: Floats) -> Any:
    return rankdata(-np.nan_to_num(values, nan=-np.inf), method="min").astype(np.int32)


def evidence_columns(pool: CandidatePool, decision: Decision, error_score: Any) -> dict[str, Any]:
    candidates, ranking, data = pool.candidates, pool.ranking, pool.data
    results: dict[str, Any] = {"params": [c.params for c in candidates]}
    for key in sorted({key for c in candidates for key in c.params}):
        column = results[f"param_{key}"] = np.ma.masked_all(len(candidates), dtype=object)
        for k, candidate in enumerate(candidates):
            if key in candidate.params:
                column[k] = candidate.params[key]

    def each(read: Callable[[Any], float]) -> Floats:
        return np.array([np.nan if c.error else read(c) for c in candidates])

    # Bridges measure differences, so the level is taken from the chosen model's own evidence.
    chosen: Candidate = candidates[decision.chosen]
    own, gaps = chosen.standing(), ranking.pair_error[decision.chosen]
    evidence, error, tau = ranking.log_evidence, ranking.error, chosen.tau
    if evidence[decision.chosen] != own.log_evidence:
        evidence = (evidence - evidence[decision.chosen]) + own.log_evidence
        error = np.hypot(gaps, own.error)
    failed = np.isnan(evidence)
    results |= {
        "n_parameters": np.nan_to_num(ranking.n_parameters).astype(int),
        "log_evidence": np.where(failed, error_score if failed.any() else 0, tau * evidence),
        "log_evidence_se": tau * error,
        "evidence_converged": ranking.converged,
        "rank_evidence": _rank(evidence),
        "two_ln_bf": ranking.two_ln_bf,
        "ln_bf_se": gaps,
        "evidence_against": [strength(value) for value in ranking.two_ln_bf],
        "probability": ranking.probability,
        "as_good": np.isin(np.arange(len(candidates)), decision.as_good),
        "aic": each(lambda c: c.model.aic_),
        "bic": each(lambda c: c.model.bic_),
        "n_steps": np.array([c.n_steps for c in candidates]),
    }
    if chosen.loo is not None:
        results["loo"] = each(lambda c: c.loo.log_density)
        results["loo_se"] = each(lambda c: c.loo.difference(chosen.loo)[1])
    if not is_classifier(chosen.estimator):
        results["rmse_in_sample"] = each(lambda c: -neg_rmse(c.estimator, *data[:3]))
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


def best_by(results: dict[str, Any], column: str) -> int:
    """Among the candidates that never failed."""
    sound = ~np.isnan(results["two_ln_bf"]) & (results.get("n_failed_folds", 0) == 0)
    values = np.where(sound, results[column], np.nan)
    if np.isnan(values).all():
        raise ValueError(f"No candidate has a {column} from every fold. Set error_score='raise'.")
    return int((np.nanargmin if column in LOWER_IS_BETTER else np.nanargmax)(values))
