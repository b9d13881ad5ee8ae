"""Choosing among candidates from their evidences: decisions only, no fitting."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._core.kernels import Floats

#: A choice that could be wrong by no more than this many nats is settled: on Kass and
#: Raftery's scale that is not worth more than a bare mention.
_INDIFFERENCE = 1.0


def strength(two_ln_bf: float) -> str:
    """Kass and Raftery's (1995) word for the evidence against a model."""
    if np.isnan(two_ln_bf):
        return "failed"
    scale = [(10, "very strong"), (6, "strong"), (2, "positive"), (0, "weak")]
    return next((word for limit, word in scale if two_ln_bf > limit), "best")


@dataclass(frozen=True)
class Ranking:
    """Candidates' evidences, NaN where they failed."""

    log_evidence: Floats
    error: Floats
    converged: NDArray[np.bool_]
    n_parameters: Floats
    threshold: float
    shortfall: Floats | float = 0.0  # what each might gain from a run as long as the leader's

    @property
    def two_ln_bf(self) -> Floats:
        """Of the highest evidence against each."""
        return 2 * (np.nanmax(self.log_evidence) - self.log_evidence)

    @property
    def probability(self) -> Floats:
        odds = np.nan_to_num(np.exp(-self.two_ln_bf / 2))
        return odds / odds.sum()

    @property
    def winner(self) -> int:
        """The fewest parameters within the threshold of the best; ties to the higher evidence."""
        adequate = np.flatnonzero((self.two_ln_bf < self.threshold) | (self.two_ln_bf == 0))
        return int(min(adequate, key=lambda k: (self.n_parameters[k], -self.log_evidence[k])))

    def contenders(self) -> list[int]:
        """The candidates whose errors could still change the choice; none if it is settled."""
        winner, margin, size = self.winner, self.threshold / 2, self.n_parameters
        # An evidence that has not converged errs low, so it gets more room to rise.
        down = 2 * self.error
        up = np.where(self.converged, down, 3 * self.error + self.shortfall)
        lead = self.log_evidence[:, None] - self.log_evidence  # of each row over each column
        most, least = lead + np.hypot(up[:, None], down), lead - np.hypot(down[:, None], up)
        most, least = most - _INDIFFERENCE, least + _INDIFFERENCE
        rivals: set[int] = set()
        for k in np.flatnonzero(np.isfinite(self.log_evidence)).tolist():
            if k == winner:
                continue
            ruled_out = np.nanmax(least[:, k]) >= margin
            if most[k, winner] > (margin if size[k] != size[winner] else 0):
                rivals.add(k)  # could displace the winner
            elif size[k] < size[winner] and not ruled_out:  # could prove adequate
                rivals |= {k, int(np.nanargmax(self.log_evidence))}
        return sorted(rivals | {winner}) if rivals else []
