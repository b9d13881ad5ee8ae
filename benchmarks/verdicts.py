"""Checking a search's verdict as a reader would, from its table alone."""

import numpy as np
import pandas as pd


def contradictions(search):
    """The ways in which the summary of a fitted search departs from the rule in the manual."""
    report, results = search.summary(), pd.DataFrame(search.cv_results_)
    table = pd.DataFrame(report)
    figures = ["log evidence", "at least", "2 ln BF", "prob", "held-out", "behind", "margin"]
    table = table.reindex(columns=[*table, *(name for name in figures if name not in table)])
    said, sure = table.get("ruled out by", table["model"].str[:0]), table["log evidence"].notna()
    evidence = table["log evidence"] * search.effective_n_samples_ / search.result_.n_rows
    by_evidence = 2 * (evidence.max() - evidence) > search.threshold
    held = table["held-out"]
    judged = held.notna() & ~by_evidence & ~(sure & sure[held.fillna(-np.inf).idxmax()])
    by_folds = judged & (held.max() - held > table["margin"])
    adequate = table[~by_evidence & ~by_folds]
    (chosen,) = table.index[table[""] == "*"]
    name, others = (
        table["model"][chosen],
        "; ".join(adequate["model"].drop(chosen, errors="ignore")),
    )

    def named(start):
        sentence = next((note for note in report.notes if note.startswith(start)), start)
        return sentence.removeprefix(start).split(":")[0].removesuffix(".")

    graded = table["prob"].notna() | table["2 ln BF"].notna() | (results["evidence_against"] != "")
    checks = {
        "the choice is ruled out": chosen in adequate.index,
        "a smaller size is adequate": table["params"][chosen] == adequate["params"].min(),
        "the verdict names another": f"hoose {name}:" in report.verdict,
        "best_index_ is another": search.best_index_ == chosen,
        "resolved_ is not the verdict's": search.resolved_ == report.verdict.startswith("Choose"),
        "the evidence rules out others": by_evidence.equals(said == "evidence"),
        "the folds rule out others": by_folds.equals(said == "held-out"),
        "a margin is not shown": judged.equals(table["margin"].notna()),
        "others are as good": named("As good as the choice: ") == others,
        "the notes blame the evidence for others": named("The evidence rules out ")
        == "; ".join(table["model"][by_evidence]),
        "the notes blame the folds for others": named("Held-out density rules out ")
        == "; ".join(table["model"][by_folds]),
        "an unconverged evidence is stated": sure.equals(results["evidence_converged"]),
        "an unconverged evidence is graded": not (graded & ~sure).any(),
        "the most probable is ruled out": table["prob"].isna().all()
        or table["prob"].idxmax() in adequate.index,
    }
    return [fault for fault, holds in checks.items() if not holds]
