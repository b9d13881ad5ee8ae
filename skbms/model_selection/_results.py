"""A search's ``cv_results_`` and its summary."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import rankdata

from .._core.kernels import Floats
from .._report import Report
from ..metrics import neg_rmse
from ._candidate import describe
from ._race import SIZES, Race
from ._ranking import strength

#: The columns by which ``refit`` may choose the lowest. In any other it takes the highest.
LOWER_IS_BETTER = ("aic", "bic", "rmse_in_sample", "rmse_held_out")


def _rank(values: Floats) -> Any:
    return rankdata(-np.nan_to_num(values, nan=-np.inf), method="min").astype(np.int32)


def evidence_columns(race: Race, error_score: Any) -> dict[str, Any]:
    candidates, ranking = race.candidates, race.ranking
    results: dict[str, Any] = {"params": [c.params for c in candidates]}
    for key in sorted({key for c in candidates for key in c.params}):
        column = results[f"param_{key}"] = np.ma.masked_all(len(candidates), dtype=object)
        for k, candidate in enumerate(candidates):
            if key in candidate.params:
                column[k] = candidate.params[key]

    def each(read: Any) -> Floats:
        return np.array([np.nan if c.error else read(c) for c in candidates])

    failed = np.isnan(ranking.log_evidence)
    return results | {
        "n_parameters": np.nan_to_num(ranking.n_parameters).astype(int),
        "log_evidence": np.where(failed, error_score if failed.any() else 0, ranking.log_evidence),
        "log_evidence_se": ranking.error,
        "evidence_converged": ranking.converged,
        "rank_evidence": _rank(ranking.log_evidence),
        "two_ln_bf": ranking.two_ln_bf,
        "evidence_against": [strength(value) for value in ranking.two_ln_bf],
        "probability": ranking.probability,
        "aic": each(lambda c: c.model.aic_),
        "bic": each(lambda c: c.model.bic_),
        "rmse_in_sample": each(lambda c: -neg_rmse(c.estimator, *race.data)),
        "n_steps": np.array([c.n_steps for c in candidates]),
    }


def held_out_columns(scores: dict[str, Floats]) -> dict[str, Any]:
    """GridSearchCV's columns, from `cross_validate`'s entries shaped (candidate, fold)."""
    results: dict[str, Any] = {"rmse_held_out": -scores.pop("test_rmse_held_out").mean(axis=1)}
    for key, values in scores.items():
        results[f"mean_{key}"], results[f"std_{key}"] = values.mean(axis=1), values.std(axis=1)
        if key.startswith("test_"):
            results |= {f"split{k}_{key}": column for k, column in enumerate(values.T)}
            results[f"rank_{key}"] = _rank(results[f"mean_{key}"])
    return results


def undecided_sentence(results: dict[str, Any], undecided: Sequence[int]) -> str:
    names = "; ".join(describe(results["params"][k]) for k in undecided)
    remedy = (
        f"the estimator's n_steps to {max(4 * results['n_steps'][list(undecided)].max(), 2000)}"
    )
    if np.isinf(results["log_evidence_se"][list(undecided)]).any():
        remedy = "the estimator's n_chains to at least 2"
    return f"The evidence is not precise enough to settle between: {names}. Raise {remedy}."


def _verdict(search: Any, names: list[str]) -> str:
    results, chosen = search.cv_results_, search.best_index_
    gap, best = results["two_ln_bf"][chosen], names[int(results["rank_evidence"].argmin())]
    measure = "evidence" if search._bayesian else "BIC"
    if search._chosen_by is not None:
        return f"Choose {names[chosen]}: it is best by {search._chosen_by}."
    reason = f"it has the best {measure}"
    if gap > 0:
        reason = (
            f"it is the smallest model within 2 ln BF = {search._threshold:g} of the best "
            f"{measure} ({gap:.1f} behind {best})"
        )
    return f"{'Choose' if search.resolved_ else 'Provisionally, choose'} {names[chosen]}: {reason}."


def _notes(search: Any, names: list[str]) -> list[str]:
    results, notes = search.cv_results_, []
    if not search._bayesian:
        notes.append("This estimator has no evidence, so the ranking uses -BIC/2 in its place.")
    elif search.effective_n_samples_ < search._n_rows:
        notes.append(
            f"The {search._n_rows} rows count as {search.effective_n_samples_:.0f} independent "
            f"ones (autocorrelation time {search._n_rows / search.effective_n_samples_:.1f})."
        )
    else:
        notes.append(f"The {search._n_rows} rows count as independent.")
    notes += [f"{names[k]} failed: {error}" for k, error in search._errors.items()]
    if any(
        not ok and k not in search._errors for k, ok in enumerate(results["evidence_converged"])
    ):
        notes.append("? marks an evidence that has not converged, and is probably too low.")
    if search._grown and names[search.best_index_] == describe({"hidden_layer_sizes": SIZES[-1]}):
        notes.append("The largest size won. Pass a param_grid to try larger or deeper networks.")
    if (count := search.n_redundant_units_) is not None:
        notes.append(f"Redundant units in the chosen network: {count or 'none'}.")
    if not search.resolved_:
        notes.append(undecided_sentence(results, search._undecided))
    return notes


def summarise(search: Any) -> Report:
    results = search.cv_results_
    names = [describe(params) for params in results["params"]]
    marks = [
        "*" * (k == search.best_index_) + "?" * (not converged and k not in search._errors)
        for k, converged in enumerate(results["evidence_converged"])
    ]
    columns = {"": marks, "model": names, "params": results["n_parameters"]}
    if search._bayesian:
        columns |= {"log evidence": results["log_evidence"], "+/-": results["log_evidence_se"]}
    else:
        columns["-BIC/2"] = results["log_evidence"]
    headings = {
        "2 ln BF": "two_ln_bf",
        "against it": "evidence_against",
        "prob": "probability",
        "AIC": "aic",
        "BIC": "bic",
        "in-sample RMSE": "rmse_in_sample",
        "held-out RMSE": "rmse_held_out",
    }
    columns |= {heading: results[key] for heading, key in headings.items() if key in results}
    columns |= {key[5:]: results[key] for key in results if key.startswith("mean_test_")}
    formats = dict.fromkeys(("log evidence", "+/-", "-BIC/2", "2 ln BF", "AIC", "BIC"), ".1f")
    return Report(
        columns, _verdict(search, names), _notes(search, names), formats | {"prob": ".3f"}
    )
