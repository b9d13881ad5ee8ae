"""What a search found, as plain values that its summary reads."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from .._storage.stored import RECORDS


class Ending(Enum):
    SETTLED = "settled"  # Monte Carlo error could not change the choice
    ALIKE = "alike"  # it could, but none of the contenders forecasts better
    BY_FORECAST = "by forecast"  # it could, and the choice is the one that forecasts best
    OPEN = "open"  # the runs were too short to say


class Decision(NamedTuple):
    """Candidates are given by position."""

    chosen: int
    ending: str
    contenders: tuple[int, ...]
    as_good: tuple[int, ...]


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
    if "_undecided" not in state:
        return state
    open_ = tuple(state.pop("_undecided"))
    ending = Ending.OPEN if open_ else Ending.SETTLED
    names = (
        "chosen_by",
        "bayesian",
        "threshold",
        "n_rows",
        "grown",
        "errors",
        "members",
        "fallback",
    )
    decision = Decision(state["best_index_"], ending.value, open_, ())
    if "test_fraction_" in state:
        state["fold_overlap_"] = (1.0, float("inf"))
    outcome = Outcome(decision, *(state.pop(f"_{name}") for name in names))
    return state | {"result_": outcome}
