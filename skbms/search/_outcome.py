"""What a search found, as plain values that its summary reads."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._storage.stored import RECORDS


class Decision(NamedTuple):
    """Candidates are given by position."""

    chosen: int
    basis: str = ""  # "evidence" or "held-out"; empty if an earlier rule decided
    folds: str = ""  # what was held out
    rivals: tuple[int, ...] = ()  # that another seed may well choose
    resolved: bool = True


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    column: str | None  # by which ``refit`` chose, if it did
    bayesian: bool
    threshold: float
    n_rows: float
    grown: bool
    errors: dict[int, str]
    members: list[tuple[float, Any]]  # the weight and the estimator of each that predicts
    fallback: Any
    tau: float = 1.0  # differences in log evidence over this are log Bayes factors


RECORDS |= {"Decision": Decision, "Outcome": Outcome}


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    if state.pop("_undecided", None) is None:
        return state
    names = ("chosen_by", "bayesian", "threshold", "n_rows", "grown", "errors", "members")
    if "test_fraction_" in state:
        state["fold_overlap_"] = (1.0, float("inf"))
    outcome = Outcome(
        Decision(state["best_index_"]), *(state.pop(f"_{name}") for name in (*names, "fallback"))
    )
    return state | {"result_": outcome}
