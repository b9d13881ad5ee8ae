"""Posteriors of models' mean scores on one data set. Scores are shaped (fold, model)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .._core.types import Floats, Ints

#: Short chains run side by side as arrays, which is what makes NumPy fast enough.
N_CHAINS = 20
_BURN_IN = 100


class Overlap(NamedTuple):
    """How far the folds' scores depend on each other."""

    test_fraction: float  # NaN if it is unknown, which the method must then not need
    inflation: float = 1.0  # where test sets share rows: see `_splits.overlap`
    dof: float = np.inf

    def factor(self, n_folds: int) -> float:
        """The variance of a mean score over that of one fold's (Nadeau and Bengio, 2003)."""
        return self.inflation * (1 / n_folds + self.test_fraction / (1 - self.test_fraction))


def corrected_draws(rng: Generator, values: Floats, overlap: Overlap, count: int) -> Floats:
    """A joint t in which every contrast is the correlated t-test of Benavoli et al. (2017)."""
    n, means = len(values), values.mean(axis=0)
    root, dof = np.linalg.qr(values - means, mode="r"), min(n - 1, overlap.dof)
    normal = rng.standard_normal((count, len(root))) @ root
    return means + normal * np.sqrt(
        overlap.factor(n) * dof / (n - 1) / rng.chisquare(dof, (count, 1))
    )


def metropolis(
    rng: Generator, x: Floats, log_density: Callable[[Floats], Floats], width: float
) -> Floats:
    """A random-walk step on the log of each entry of a positive array."""
    step = width * rng.standard_normal(x.shape)
    proposal = x * np.exp(step)
    accept = -rng.standard_exponential(x.shape) < log_density(proposal) - log_density(x) + step
    return np.where(accept, proposal, x)


class RandomIntercept:
    """score = model mean + repeat effect + fold effect + noise, sampled by blocked Gibbs.

    With ``priors="scaled"`` and s the spread of all the scores: means are N(grand mean,
    (2.5 s)^2), effects are normal, and each standard deviation is exponential with mean s.
    With ``priors="blog"``: means are N(0, 10^2), fold effects are t(1), and the other standard
    deviations are Exp(1). State has a row for each chain.
    """

    def __init__(
        self, rng: Generator, values: Floats, repeat: Ints | None, priors: str, unequal: bool
    ) -> None:
        self.rng, self.blog, self.unequal = rng, priors == "blog", unequal
        self.origin, spread = float(values.mean()), float(values.std(ddof=1)) or 1e-12
        self.scores = values - self.origin
        n = len(values)
        self.member = np.ones((n, 1)) if repeat is None else np.eye(repeat.max() + 1)[repeat]
        self.nested = self.member.shape[1] > 1
        self.prior_mean, self.prior_sd = (-self.origin, 10.0) if self.blog else (0.0, 2.5 * spread)
        self.sd_scale, self.floor = 1.0 if self.blog else spread, (1e-8 * spread) ** 2 * n
        folds = self.scores.mean(axis=1)
        residual = (self.scores - self.scores.mean(axis=0) - folds[:, None]).std() + 1e-6 * spread
        self.effects = np.tile(folds, (N_CHAINS, 1))
        self.sigma = np.full((N_CHAINS, values.shape[1] if unequal else 1), residual)
        self.tau = np.full((N_CHAINS, 1), folds.std() + residual / 2)
        self.omega = self.tau / 2 * self.nested

    def _normal(self, weighted_sum: Floats, precision: Floats) -> Floats:
        noise = self.rng.standard_normal(weighted_sum.shape)
        return (weighted_sum + noise * np.sqrt(precision)) / precision

    def _log_spreads(self, level: Floats, variance: Floats, omega: Floats) -> Floats:
        """Of the folds' levels, with the fold and repeat effects integrated out."""
        weight = np.broadcast_to(1 / variance, level.shape)
        value = (np.log(weight) - weight * level**2).sum(axis=1, keepdims=True)
        if self.nested:
            growth = 1 + omega**2 * (weight @ self.member)
            shared = ((weight * level) @ self.member * omega) ** 2 / growth - np.log(growth)
            value += shared.sum(axis=1, keepdims=True)
        return value / 2

    def step(self) -> Floats:
        """One sweep. Returns the models' means."""
        rng, scores, (n, m) = self.rng, self.scores, self.scores.shape
        precision = np.broadcast_to(self.sigma**-2, (N_CHAINS, m))
        total, prior = precision.sum(axis=1, keepdims=True), self.prior_sd**-2
        sums = scores.sum(axis=0) - self.effects.sum(axis=1, keepdims=True)
        means = self._normal(precision * sums + prior * self.prior_mean, n * precision + prior)
        level = (precision @ scores.T - (precision * means).sum(axis=1, keepdims=True)) / total

        if not self.blog:
            self.tau = metropolis(
                rng,
                self.tau,
                lambda t: (
                    self._log_spreads(level, t**2 + 1 / total, self.omega) - t / self.sd_scale
                ),
                max(0.4, 2 / np.sqrt(n)),
            )
        variance = self.tau**2 + 1 / total
        if self.nested:
            self.omega = metropolis(
                rng,
                self.omega,
                lambda w: self._log_spreads(level, variance, w) - w / self.sd_scale,
                1.5,
            )

        # Only the priors tell the means from the effects, so shift all the means at once.
        weight = np.broadcast_to(1 / variance, level.shape)
        by_repeat, pull = weight @ self.member, (weight * level) @ self.member
        growth = 1 + self.omega**2 * by_repeat
        shift = self._normal(
            (pull / growth).sum(axis=1, keepdims=True)
            + prior * (self.prior_mean - means).sum(axis=1, keepdims=True),
            (by_repeat / growth).sum(axis=1, keepdims=True) + prior * m,
        )
        means, level = means + shift, level - shift
        shared = self._normal(self.omega * (pull - shift * by_repeat), growth) * self.omega
        shared = shared @ self.member.T
        own = self._normal(total * (level - shared), total + self.tau**-2)
        self.effects = shared + own
        if self.blog:  # t(1) is a normal whose variance has this conditional
            self.tau = np.sqrt((1 + own**2) / rng.chisquare(2, own.shape))

        squares = (scores**2).sum(axis=0) + (self.effects**2).sum(axis=1, keepdims=True)
        squares += n * means**2 - 2 * self.effects @ scores
        squares -= 2 * means * (scores.sum(axis=0) - self.effects.sum(axis=1, keepdims=True))
        squares, count = (
            (squares, n) if self.unequal else (squares.sum(axis=1, keepdims=True), n * m)
        )
        squares = np.maximum(squares, 0) + self.floor
        for _ in range(2):
            self.sigma = metropolis(
                rng,
                self.sigma,
                lambda s: -count * np.log(s) - squares / (2 * s**2) - s / self.sd_scale,
                1.7 / np.sqrt(count),
            )
        return means + self.origin

    def draws(self, count: int) -> Floats:
        """Shaped (count, model), chain after chain."""
        kept = [self.step() for _ in range(_BURN_IN + -(-count // N_CHAINS))][_BURN_IN:]
        return np.stack(kept, axis=1).reshape(-1, self.scores.shape[1])[:count]
