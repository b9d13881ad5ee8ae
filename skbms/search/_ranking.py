"""Choosing among candidates from their evidences: decisions only, no fitting."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.types import Flags, Floats

#: A choice that could be wrong by no more than this many nats is settled: on Kass and
#: Raftery's scale that is not worth more than a bare mention.
_INDIFFERENCE = 1.0


def strength(two_ln_bf: float) -> str:
    """Kass and Raftery's (1995) word for the evidence against a model."""
    if np.isnan(two_ln_bf):
        return "failed"
    scale = [(10, "very strong"), (6, "strong"), (2, "positive"), (0, "weak")]
    return next((word for limit, word in scale if two_ln_bf > limit), "best")


class Link(NamedTuple):
    """A log Bayes factor that was measured directly, between two candidates by position."""

    small: int
    large: int
    log_ratio: float
    error: float


def combine(values: Floats, errors: Floats, links: Sequence[Link]) -> tuple[Floats, Floats]:
    """Log evidences that agree best with both kinds of measurement, and their covariance."""
    values, covariance = values.copy(), np.diag(np.nan_to_num(errors**2, posinf=1e12))
    for small, large, log_ratio, error in links:
        lever = covariance[large] - covariance[small]
        gain = lever / (lever[large] - lever[small] + error**2)
        values += gain * (log_ratio - values[large] + values[small])
        covariance -= np.outer(gain, lever)
    return values, covariance


@dataclass(frozen=True)
class Ranking:
    """Candidates' evidences, NaN where they failed."""

    log_evidence: Floats
    error: Floats
    converged: Flags
    n_parameters: Floats
    threshold: float
    shortfall: Floats | float = 0.0  # what each might gain from a run as long as the leader's
    shared: Floats | float = 0.0  # the covariance of each two errors

    @property
    def two_ln_bf(self) -> Floats:
        """Of the highest evidence against each."""
        return 2 * (np.nanmax(self.log_evidence) - self.log_evidence)

    @property
    def probability(self) -> Floats:
        odds = np.nan_to_num(np.exp(-self.two_ln_bf / 2))
        return odds / odds.sum()

    @property
    def adequate(self) -> Flags:
        return (self.two_ln_bf < self.threshold) | (self.two_ln_bf == 0)

    @property
    def winner(self) -> int:
        """The fewest parameters within the threshold of the best; ties to the higher evidence."""
        adequate = np.flatnonzero(self.adequate)
        return int(min(adequate, key=lambda k: (self.n_parameters[k], -self.log_evidence[k])))

    @property
    def pair_error(self) -> Floats:
        """Of each log Bayes factor."""
        variance = self.error[:, None] ** 2 + self.error**2 - 2 * self.shared
        return np.where(np.eye(len(variance)), 0, np.sqrt(np.maximum(variance, 0)))

    def contenders(self) -> list[int]:
        """The candidates whose errors could still change the choice; none if it is settled."""
        winner, margin, size = self.winner, self.threshold / 2, self.n_parameters
        # An evidence that has not converged errs low, so it gets more room to rise. One that is
        # tied to another's can only rise with it.
        error, own = self.pair_error, self.error[:, None]
        free = np.nan_to_num(np.minimum(error / np.maximum(own, 1e-9), 1), nan=1.0) ** 2
        rise = np.where(self.converged, 0, self.error + self.shortfall)[:, None]
        lead = self.log_evidence[:, None] - self.log_evidence  # of each row over each column
        most = lead + 2 * error + np.where(free > 0, free, 1) * rise - _INDIFFERENCE
        rivals: set[int] = set()
        for k in np.flatnonzero(np.isfinite(self.log_evidence)).tolist():
            if k == winner:
                continue
            ruled_out = np.nanmin(np.delete(most[k], k)) <= -margin
            if most[k, winner] > (margin if size[k] != size[winner] else 0):
                rivals.add(k)  # could displace the winner
            elif size[k] < size[winner] and not ruled_out:  # could prove adequate
                rivals |= {k, int(np.nanargmax(self.log_evidence))}
        return sorted(rivals | {winner}) if rivals else []
