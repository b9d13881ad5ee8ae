"""A search's table and verdict. Every sentence is made from the table's own columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.sampling.evidence import MIN_STEPS
from .._utils.reports import Report, describe
from ._outcome import Outcome
from ._race import DOUBLINGS
from ._results import quotable

#: Each column's heading, key and format.
_COLUMNS = (
    ("params", "n_parameters", ""),
    ("ruled out by", "ruled_out_by", ""),
    ("log evidence", "log_evidence", ".1f"),
    ("+/-", "log_evidence_se", ".1f"),
    ("at least", "log_evidence_bound", ".1f"),
    ("2 ln BF", "two_ln_bf", ".1f"),
    ("against it", "evidence_against", ""),
    ("prob", "probability", ".3f"),
    ("held-out", "held_out_density", ".3f"),
    ("behind", "held_out_gap", ".4f"),
    ("margin", "held_out_margin", ".4f"),
    ("weight", "weight", ".3f"),
    ("AIC", "aic", ".0f"),
    ("BIC", "bic", ".0f"),
    ("RMSE", "rmse_in_sample", ".4g"),
    ("held-out RMSE", "rmse_held_out", ".4g"),
)


def _listed(names: list[str], positions: Iterable[Any]) -> str:
    return "; ".join(names[k] for k in positions)


def unresolved_sentence(names: list[str], outcome: Outcome, n_steps: int) -> str:
    chosen, rivals = outcome.decision.chosen, outcome.decision.rivals
    between = _listed(names, sorted({chosen, *rivals}) if rivals else range(len(names)))
    return (
        f"The runs were too short to settle between: {between}. Raise the estimator's n_steps to "
        f"{max(4 * n_steps, 10 * MIN_STEPS)}."
    )


def _verdict(results: dict[str, Any], outcome: Outcome, names: list[str]) -> str:
    decision, name = outcome.decision, names[outcome.decision.chosen]
    if outcome.column is not None:
        return f"Choose {name}: it is best by {outcome.column}."
    if not decision.basis:
        return f"An earlier release chose {name}, by another rule. Refit for a verdict to quote."
    size, out = results["n_parameters"], np.array(results["ruled_out_by"])
    reason = "it is the smallest that is not ruled out"
    if (out != "failed").sum() == 1:
        reason = "it is the only candidate"
    elif (results["as_good"] & (size == size[decision.chosen])).sum() > 1:
        reason = "it scores best of the smallest that are not ruled out"
    return f"{'Choose' if decision.resolved else 'Provisionally, choose'} {name}: {reason}."


def _grounds(results: dict[str, Any], outcome: Outcome, names: list[str]) -> list[str]:
    """What each measure ruled out, and what is left."""
    decision, out, notes = outcome.decision, np.array(results["ruled_out_by"]), []
    if len(beaten := np.flatnonzero(out == "evidence")):
        best = names[np.nanargmin(results["two_ln_bf"])]
        notes.append(
            f"{'The evidence' if outcome.bayesian else 'BIC'} rules out {_listed(names, beaten)}: "
            f"behind {best} by 2 ln BF over {outcome.threshold:g}."
        )
    if len(beaten := np.flatnonzero(out == "held-out")):
        leader = names[np.flatnonzero(results["held_out_gap"] == 0)[0]]
        notes.append(
            f"Held-out density rules out {_listed(names, beaten)}: behind {leader} by more than "
            "the margin."
        )
    if outcome.column is not None:
        return notes
    if others := [k for k in np.flatnonzero(results["as_good"]) if k != decision.chosen]:
        notes.append(f"As good as the choice: {_listed(names, others)}.")
    ceiling = results["log_evidence"][decision.chosen] + outcome.tau * outcome.threshold / 2
    if len(higher := np.flatnonzero(results["log_evidence_bound"] > ceiling)):
        notes.append(
            f"The evidence is higher for {_listed(names, higher)}, by an amount that is not known. "
            "Held-out rows do not bear that out."
        )
    if not decision.resolved:
        notes.append(unresolved_sentence(names, outcome, results["n_steps"][decision.chosen]))
    elif decision.rivals:
        notes.append(
            f"It is a close call. Another seed may choose {_listed(names, decision.rivals)}."
        )
    return notes


def _legend(results: dict[str, Any], outcome: Outcome, n: float) -> list[str]:
    """How to read the table."""
    if not outcome.bayesian:
        return ["This estimator has no evidence, so the ranking uses -BIC/2 in its place."]
    given, notes = outcome.n_rows, [f"The {outcome.n_rows:.0f} rows count as independent."]
    if n < given - 0.5:
        notes = [
            f"The {given:.0f} rows count as {n:.0f} independent ones "
            f"(tau is {given / n:.1f}; in a series, that is the autocorrelation time)."
        ]
    if outcome.tau > 1.05 and (results["two_ln_bf"] > 0).any():
        notes.append(f"So 2 ln BF is twice the gap in log evidence, over {outcome.tau:.3g}.")
    loose = ~results["evidence_converged"] & (np.array(results["ruled_out_by"]) != "failed")
    if loose.any():
        shown = (
            "is only a bound" if np.isfinite(results["log_evidence_bound"]).any() else "is left out"
        )
        notes.append(f"An evidence that has not converged {shown}, and takes no part.")
    if outcome.decision.folds:
        notes.append(f"Held-out is the mean log density of a row, over {outcome.decision.folds}.")
    return notes


def summarise(
    results: dict[str, Any],
    outcome: Outcome,
    n: float,
    n_redundant: int | None,
    names: list[str] | None = None,
) -> Report:
    """``n`` is the effective number of rows. Columns that would be empty are left out."""
    results, chosen = quotable(results, outcome), outcome.decision.chosen
    names = names or [describe(params) for params in results["params"]]
    columns: dict[str, Any] = {"": ["*" * (k == chosen) for k in range(len(names))], "model": names}
    hidden = {"weight"} if len(outcome.members) < 2 else set()
    hidden |= set() if outcome.bayesian else {"log_evidence_se"}
    for heading, key, style in _COLUMNS:
        values = results.get(key, ()) if key not in hidden else ()
        if any(np.isfinite(values) if style else values):
            columns[heading if outcome.bayesian or key != "log_evidence" else "-BIC/2"] = values
    columns |= {key[5:]: results[key] for key in results if key.startswith("mean_test_")}

    notes = _legend(results, outcome, n)
    notes += [f"{names[k]} failed: {error}" for k, error in outcome.errors.items()]
    notes += _grounds(results, outcome, names) if outcome.decision.basis else []
    if outcome.grown and names[chosen] == describe({"hidden_layer_sizes": DOUBLINGS[-1]}):
        notes.append("The largest size won. Pass a param_grid to try larger or deeper networks.")
    if n_redundant is not None:
        notes.append(f"Redundant units in the chosen network: {n_redundant or 'none'}.")
    formats = {heading: style for heading, _, style in _COLUMNS} | {"-BIC/2": ".1f"}
    return Report(columns, _verdict(results, outcome, names), notes, formats)
