"""A search's table and verdict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._utils.reports import Report, describe
from ._outcome import Ending, Outcome
from ._race import SIZES


def _names(results: dict[str, Any], positions: Sequence[int]) -> str:
    return "; ".join(describe(results["params"][k]) for k in positions)


def undecided_sentence(results: dict[str, Any], undecided: Sequence[int]) -> str:
    remedy = f"n_steps to {max(4 * results['n_steps'][list(undecided)].max(), 2000)}"
    if np.isinf(results["log_evidence_se"][list(undecided)]).any():
        remedy = "n_chains to at least 2"
    return (
        f"The evidence is not precise enough to settle between: {_names(results, undecided)}. "
        f"Raise the estimator's {remedy}."
    )


def _verdict(results: dict[str, Any], outcome: Outcome) -> str:
    chosen, ending = outcome.decision.chosen, Ending(outcome.decision.ending)
    gap, best = results["two_ln_bf"][chosen], _names(results, [results["rank_evidence"].argmin()])
    name, measure = _names(results, [chosen]), "evidence" if outcome.bayesian else "BIC"
    if outcome.column is not None:
        return f"Choose {name}: it is best by {outcome.column}."
    reason = f"it has the best {measure}"
    if ending is Ending.BY_FORECAST:
        reason = "it forecasts best of those that the evidence cannot tell apart"
    elif gap > 0:
        reason = (
            f"it is the smallest model within 2 ln BF = {outcome.threshold:g} of the best "
            f"{measure} ({gap:.1f} behind {best})"
        )
    return f"{'Provisionally, choose' if ending is Ending.OPEN else 'Choose'} {name}: {reason}."


def _notes(results: dict[str, Any], outcome: Outcome, n: float, n_redundant: Any) -> list[str]:
    (chosen, ending, contenders, as_good), given = outcome.decision, outcome.n_rows
    if not outcome.bayesian:
        notes = ["This estimator has no evidence, so the ranking uses -BIC/2 in its place."]
    elif n < given - 0.5:
        notes = [
            f"The {given:.0f} rows count as {n:.0f} independent ones "
            f"(autocorrelation time {given / n:.1f})."
        ]
    else:
        notes = [f"The {given:.0f} rows count as independent."]
    if outcome.tau > 1.05:
        notes.append(f"So 2 ln BF is twice the gap from the best, over {outcome.tau:.3g}.")
    notes += [f"{_names(results, [k])} failed: {error}" for k, error in outcome.errors.items()]
    if any(
        not ok and k not in outcome.errors for k, ok in enumerate(results["evidence_converged"])
    ):
        notes.append("? marks an evidence that has not converged, and is probably too low.")
    if outcome.grown and _names(results, [chosen]) == describe({"hidden_layer_sizes": SIZES[-1]}):
        notes.append("The largest size won. Pass a param_grid to try larger or deeper networks.")
    if n_redundant is not None:
        notes.append(f"Redundant units in the chosen network: {n_redundant or 'none'}.")
    if ending == Ending.OPEN.value:
        return [*notes, undecided_sentence(results, contenders)]
    if ending == Ending.ALIKE.value:
        alike = (
            "They forecast alike" if set(contenders) <= set(as_good) else "None forecasts better"
        )
        notes.append(
            f"The evidence cannot settle between: {_names(results, contenders)}. {alike}, so more "
            "sampling would not improve the forecast."
        )
    if others := [k for k in as_good if k != chosen]:
        notes.append(f"As good as the choice: {_names(results, others)}.")
    return notes


def summarise(results: dict[str, Any], outcome: Outcome, n: float, n_redundant: Any) -> Report:
    """``n`` is the effective number of rows."""
    marks = [
        "*" * (k == outcome.decision.chosen) + "?" * (not converged and k not in outcome.errors)
        for k, converged in enumerate(results["evidence_converged"])
    ]
    names = [describe(params) for params in results["params"]]
    columns = {"": marks, "model": names, "params": results["n_parameters"]}
    if outcome.bayesian:
        columns |= {"log evidence": results["log_evidence"], "+/-": results["log_evidence_se"]}
    else:
        columns["-BIC/2"] = results["log_evidence"]
    headings = {
        "2 ln BF": "two_ln_bf",
        "against it": "evidence_against",
        "prob": "probability",
        "LOO": "loo",
        "LOO +/-": "loo_se",
        "AIC": "aic",
        "BIC": "bic",
        "in-sample RMSE": "rmse_in_sample",
        "held-out RMSE": "rmse_held_out",
    }
    columns |= {heading: results[key] for heading, key in headings.items() if key in results}
    columns |= {key[5:]: results[key] for key in results if key.startswith("mean_test_")}
    formats = dict.fromkeys(("log evidence", "+/-", "-BIC/2", "2 ln BF", "AIC", "BIC"), ".1f")
    formats |= dict.fromkeys(("prob", "LOO", "LOO +/-"), ".3f")
    notes = _notes(results, outcome, n, n_redundant)
    return Report(columns, _verdict(results, outcome), notes, formats)
