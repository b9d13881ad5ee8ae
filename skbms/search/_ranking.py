"""The rule of choice, from the figures in a search's table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.types import Flags, Floats


def strength(two_ln_bf: float) -> str:
    """Kass and Raftery's (1995) word for the evidence against a model."""
    scale = [(10, "very strong"), (6, "strong"), (2, "positive"), (0, "weak")]
    return next((word for limit, word in scale if two_ln_bf > limit), "")


def _best(values: Floats, among: Any = True) -> Any:
    return np.where(among & ~np.isnan(values), values, -np.inf).argmax(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Ranking:
    """Candidates lie along the last axis. Any other holds imagined repeats of the measurements."""

    n_parameters: Floats  # NaN for one that failed
    log_evidence: Floats  # over the effective rows, and NaN unless it has converged
    held_out: Floats  # mean log density, and NaN where there was no need of it
    margins: Floats  # for each two, the gap in that which counts as a tie
    threshold: float

    @cached_property
    def converged(self) -> Flags:
        return ~np.isnan(self.log_evidence)

    @cached_property
    def two_ln_bf(self) -> Floats:
        """Of the highest converged evidence against each other one."""
        return 2 * (np.fmax.reduce(self.log_evidence, axis=-1, keepdims=True) - self.log_evidence)

    @cached_property
    def out_by_evidence(self) -> Flags:
        return self.two_ln_bf > self.threshold

    @cached_property
    def leader(self) -> Any:
        """The position of the best held-out density."""
        return _best(self.held_out)

    @cached_property
    def gap(self) -> Floats:
        return np.take_along_axis(self.held_out, self.leader, -1) - self.held_out

    @cached_property
    def margin(self) -> Floats:
        """NaN where the evidence has the say.

        The best of several noisy figures is partly luck, so half its lead over the next is
        forgiven. That at most doubles a margin.
        """
        others = np.where(np.arange(len(self.margins)) == self.leader, np.nan, self.gap)
        lead = np.fmin.reduce(others, axis=-1, keepdims=True)
        tie = self.margins[self.leader[..., 0]]
        both = self.converged & np.take_along_axis(self.converged, self.leader, -1)
        return np.where(both | self.out_by_evidence, np.nan, tie + np.fmin(lead / 2, tie))

    @cached_property
    def out_by_held_out(self) -> Flags:
        return self.gap > self.margin

    @cached_property
    def adequate(self) -> Flags:
        return ~(self.out_by_evidence | self.out_by_held_out | np.isnan(self.n_parameters))

    @cached_property
    def choice(self) -> Any:
        """The adequate candidate with the fewest parameters, or of several such, the best."""
        sizes = np.where(self.adequate, self.n_parameters, np.inf)
        smallest = sizes == sizes.min(axis=-1, keepdims=True)
        sure = (self.converged | ~smallest).all(axis=-1, keepdims=True)
        merit = np.where(sure, self.log_evidence, np.nan_to_num(self.held_out))
        return _best(merit, smallest)[..., 0]

    @property
    def by_evidence(self) -> bool:
        """Whether the choice comes from converged evidences that held-out rows do not overturn."""
        equals = self.adequate & (self.n_parameters == self.n_parameters[self.choice])
        enough = self.converged.sum() >= min(2, np.isfinite(self.n_parameters).sum())
        overturned = self.out_by_held_out & self.converged
        return bool(enough and self.converged[equals].all() and not overturned.any())

    def weights(self, n: float) -> Floats:
        """Posterior probabilities, or else their like from the held-out density of ``n`` rows."""
        logs = -self.two_ln_bf / 2
        if not self.by_evidence:
            logs = np.where(self.out_by_evidence, np.nan, -n * self.gap)
            logs[self.choice] = np.nan_to_num(logs[self.choice])  # a lone one has no folds
        odds = np.nan_to_num(np.exp(logs - np.nanmax(logs)))
        return odds / odds.sum()
