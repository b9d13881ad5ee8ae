"""Two tests across many data sets, from Benavoli, Corani, Demsar and Zaffalon (2017).

Each returns draws of three shares that sum to one: how often the first model is better, the
two are practically equivalent, and the second is better.
"""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.special import gammaln, stdtr

from .._core.types import Floats
from ._fold_models import N_CHAINS, Overlap, metropolis

_BURN_IN, _THIN = 300, 2
# The degrees of freedom less 1 are gamma, with a shape uniform on (1, 2) and a rate uniform on
# (0.01, 0.1). These midpoints integrate those two out.
_SHAPES = np.repeat(np.linspace(1, 2, 9)[1::2], 12)
_RATES = np.tile(np.linspace(0.01, 0.1, 25)[1::2], 4)


def signed_rank(rng: Generator, gains: Floats, rope: float, count: int) -> tuple[Floats, Floats]:
    """The Bayesian signed-rank test: draws of the shares, and of the median gain."""
    points = np.append(gains, 0.0)  # the prior is half an observation of no difference
    weights = rng.dirichlet(np.append(np.ones(len(gains)), 0.5), count)
    sums = points[:, None] + points
    better, worse = (
        ((weights @ np.heaviside(side * sums - 2 * rope, 0.5)) * weights).sum(axis=1)
        for side in (1, -1)
    )
    order = np.argsort(points)
    medians = points[order][(weights[:, order].cumsum(axis=1) < 0.5).sum(axis=1)]
    return np.column_stack([better, (1 - better - worse).clip(0), worse]), medians


def lead(gains: Floats) -> float:
    """The signed-rank statistic: by how much the first model's expected share is the larger."""
    return float(np.sign(gains[:, None] + gains).mean()) if len(gains) else 0.0


def _log_dof_prior(excess: Floats) -> Floats:
    logs = _SHAPES * np.log(_RATES * excess) - _RATES * excess - gammaln(_SHAPES)
    return np.log(np.exp(logs).sum(axis=1, keepdims=True) / excess + 1e-300)


def hierarchical(
    rng: Generator, gains: Sequence[Floats], overlap: Overlap, rope: float, count: int
) -> tuple[Floats, Floats]:
    """The hierarchical test: draws of a new data set's shares, and of the typical gain.

    ``gains`` has each data set's gains by fold. Their means follow a Student t, whose location
    and scale, like each data set's noise, have flat priors.
    """
    n, means = np.array([len(g) for g in gains]), np.array([g.mean() for g in gains])
    # Folds that all agree would claim infinite precision, so let them vary across the rope.
    least = max(rope**2 / 3, 1e-12 * np.abs(means).max() ** 2, 1e-200)
    squares = (n - 1) * np.array([g.var(ddof=1) if np.ptp(g) > 0 else least for g in gains])
    factor = np.array([overlap.factor(size) for size in n])
    spread = np.sqrt(means.var() + np.mean(factor * squares / (n - 1)))
    shape = (N_CHAINS, len(gains))
    noise, weight = np.broadcast_to(factor * squares / (n - 1), shape), np.ones(shape)
    scale, excess = np.full((N_CHAINS, 1), spread), np.full((N_CHAINS, 1), 3.0)
    location = np.full((N_CHAINS, 1), np.median(means))

    def log_scale(value: Floats) -> Floats:  # with the data sets' own means integrated out
        variance = value**2 / weight + noise
        fit = (
            -(np.log(variance) + (means - location) ** 2 / variance).sum(axis=1, keepdims=True) / 2
        )
        return np.where(value < 1000 * spread, fit, -np.inf)

    def log_excess(value: Floats) -> Floats:  # with the weights integrated out
        dof = 1 + value
        constant = gammaln((dof + 1) / 2) - gammaln(dof / 2) - np.log(dof) / 2
        tails = np.log1p(distance / dof).sum(axis=1, keepdims=True)
        return len(gains) * constant - (dof + 1) / 2 * tails + _log_dof_prior(value)

    kept = []
    for _ in range(_BURN_IN + _THIN * -(-count // N_CHAINS)):
        scale = metropolis(rng, scale, log_scale, 0.6)
        precision = 1 / (scale**2 / weight + noise)
        total = precision.sum(axis=1, keepdims=True)
        location = (precision @ means)[:, None] / total + rng.normal(size=total.shape) / total**0.5
        trust = 1 - noise * precision
        own = (
            location + trust * (means - location) + rng.normal(size=shape) * np.sqrt(trust * noise)
        )
        noise = (factor * squares + (means - own) ** 2) / rng.chisquare(np.maximum(n - 1, 1), shape)
        distance = ((own - location) / scale) ** 2
        excess = metropolis(rng, excess, log_excess, 1.2)
        weight = rng.chisquare(excess + 2, shape) / (excess + 1 + distance)
        kept.append(np.hstack([location, scale, 1 + excess]))
    location, scale, dof = np.concatenate(kept[_BURN_IN::_THIN])[:count].T
    better, worse = stdtr(dof, (location - rope) / scale), stdtr(dof, (-rope - location) / scale)
    return np.column_stack([better, (1 - better - worse).clip(0), worse]), location
