"""The Bayes factor between neighbouring sizes of one hidden layer, measured as one quantity.

Adding a unit from the prior to a draw at size H, and removing one from a draw at H + 1, are the
two directions of a reversible jump (Green, 1995). Their log ratios give the ratio of the
evidences by the acceptance ratio of Bennett (1976). As a unit comes or goes, the other output
weights shift to make up for whatever part of it they can supply.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax

from ..blas import one_blas_thread
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.rows import Rows
from ..optimize.objective import Objective
from ..types import Floats
from .runner import ChainRunner, Start
from .state import Population

#: Units proposed for each draw, at most.
_PROPOSALS = 6
#: One draw is kept for this many steps.
_STEPS_PER_DRAW = 10


@dataclass(frozen=True)
class Crossing:
    """The log Bayes factor of the larger size over the smaller."""

    log_ratio: float
    variance: float  # from how little the two directions overlap; it leaves out slow mixing


def bennett(up: Floats, down: Floats) -> Crossing:
    """From the log ratios of additions and of removals, each shaped (draw, proposal)."""

    def imbalance(value: float) -> float:
        return float(expit(up - value).mean() - expit(value - down).mean())

    both = np.r_[up.ravel(), down.ravel()]
    value = brentq(imbalance, both.min() - 1, both.max() + 1)
    shares = expit(up - value).mean(axis=1), expit(value - down).mean(axis=1)
    accepted = min(shares[0].mean() * up.size, shares[1].mean() * down.size)
    if accepted < 0.5:
        return Crossing(value, np.inf)
    return Crossing(value, sum(s.var() / s.mean() ** 2 / len(s) for s in shares) + 0.5 / accepted)


class _Jump:
    """Between two sizes. Weight vectors are the larger's, with the unit in question last."""

    def __init__(
        self, rows: Rows, small: Model, large: Model, own: Model, anchor: Population
    ) -> None:
        """``anchor`` holds draws of ``own``, one of the two. It weights the least squares."""
        self.rows, self.small, self.large = rows, small, large
        network, state = large.network, anchor.state[0]
        self.objective = Objective(rows, network, large.likelihood)
        index, self.size = np.arange(network.n_weights), small.network.hidden[0]
        self.units, self.outputs = network.blocks[0].of(index), network.output.of(index)
        self.incoming, self.outgoing = self.units[-1], self.outputs[:, self.size]
        self.kept = np.setdiff1d(index, np.r_[self.incoming, self.outgoing])
        outputs = own.network.outputs(anchor.theta[:1], rows.X)[0, :, : len(rows.X)]
        self.curvature = state[LEVEL] * large.likelihood.curvature(rows, outputs, state)
        self.groups = np.unique(large.prior.group[self.outputs])
        self.ridge = 1 / anchor.variances[0, large.prior.group[self.outputs]]

    def _directions(self, thetas: Floats) -> tuple[Floats, Floats]:
        """How each output's weights move with the unit's, and the curvature along that."""
        features = self.large.network.features(thetas, self.rows.X)
        features = np.concatenate([features, np.ones_like(features[:, :1])], axis=1).astype(float)
        gram = np.stack([(features * c) @ features.swapaxes(1, 2) for c in self.curvature], axis=1)
        gram += self.ridge[..., None] * np.eye(self.size + 2)
        column = np.linalg.inv(gram)[..., self.size]
        return column / column[..., [self.size]], 1 / column[..., self.size]

    def log_ratios(
        self, rng: np.random.Generator | None, thetas: Floats, state: Floats
    ) -> tuple[Floats, Floats]:
        """Of the larger state over the smaller and the proposal, and the state at the far end.

        With ``rng`` the unit is added, its outgoing weights being 0. Without, it is removed.
        """
        directions, precision = self._directions(thetas)
        without = thetas.copy()
        without[:, self.outputs] -= directions * thetas[:, self.outgoing, None]
        misfits, slopes = zip(
            *(self.objective.differentiate(t, state) for t in without), strict=True
        )
        pull = np.array(slopes)[:, self.outputs] + self.ridge * without[:, self.outputs]
        centre = -(pull * directions).sum(axis=2) / precision
        if rng is not None:
            thetas = without.copy()
            drawn = centre + rng.standard_normal(centre.shape) / np.sqrt(precision)
            thetas[:, self.outputs] += directions * drawn[..., None]
        squares = precision * (thetas[:, self.outgoing] - centre) ** 2
        proposal = (np.log(precision / (2 * np.pi)) - squares).sum(axis=1) / 2
        # The incoming weights are proposed from their prior, which so cancels.
        prior = self.large.prior.log_density(thetas, self.groups)
        prior -= self.small.prior.log_density(without[:, self.kept], self.groups)
        ratios = misfits - self.objective.misfits(thetas, state) + prior - proposal
        return np.nan_to_num(ratios, nan=-1e6).clip(-1e6, 1e6), thetas if rng else without[
            :, self.kept
        ]

    def additions(self, rng: np.random.Generator, draws: Population) -> tuple[Floats, Floats]:
        found = []
        for theta, variances, state in map(draws.particle, range(len(draws.theta))):
            thetas = np.zeros((_PROPOSALS, self.large.network.n_weights))
            spread = np.sqrt(variances[self.large.prior.group[self.incoming]])
            thetas[:, self.kept] = theta
            thetas[:, self.incoming] = spread * rng.standard_normal((_PROPOSALS, len(spread)))
            found.append(self.log_ratios(rng, thetas, state))
        ratios, ends = map(np.array, zip(*found, strict=True))
        return ratios, ends

    def removals(self, rng: np.random.Generator, draws: Population) -> tuple[Floats, Floats]:
        alike, found = self.large.network.units_like(self.size), []
        for theta, _, state in map(draws.particle, range(len(draws.theta))):
            chosen = rng.permutation(alike)[:_PROPOSALS]
            thetas = np.tile(theta, (len(chosen), 1))
            for swapped, unit in zip(thetas, chosen, strict=True):
                own = np.r_[self.units[unit], self.outputs[:, unit]]
                last = np.r_[self.incoming, self.outgoing]
                swapped[own], swapped[last] = theta[last], theta[own]
            found.append(self.log_ratios(None, thetas, state))
        ratios, ends = map(np.array, zip(*found, strict=True))
        return ratios, ends


def _land(rng: np.random.Generator, draws: Population, logs: Floats, ends: Floats) -> Population:
    """One of the jumps, picked by its importance weight, to start from at the next size."""
    draw, proposal = divmod(rng.choice(logs.size, p=softmax(logs.ravel())), logs.shape[1])
    return Population(ends[[draw], proposal], draws.variances[[draw]], draws.state[[draw]])


def cross(
    rows: Rows, models: Sequence[Model], start: Population, n_steps: int, seed: int
) -> Crossing:
    """From a draw of the first model to the last, one unit at a time, up or down.

    Each size is sampled for ``n_steps``, starting from its neighbour's draws.
    """
    rng, n_draws = np.random.default_rng(seed), int(np.clip(n_steps // _STEPS_PER_DRAW, 8, 60))
    rising = models[-1].network.n_weights > models[0].network.n_weights

    def sample(model: Model, first: Population) -> Population:
        return ChainRunner(rows, model, max(n_steps, 500), rng).draw(
            Start.at(first), n_steps / 4, n_steps, n_draws
        )[0]

    with one_blas_thread():
        draws, steps = sample(models[0], start), []
        for here, there in pairwise(models):
            small, large = (here, there) if rising else (there, here)
            jump = _Jump(rows, small, large, here, draws)
            out, back = (jump.additions, jump.removals)[:: 1 if rising else -1]
            forth, ends = out(rng, draws)
            draws = sample(there, _land(rng, draws, forth if rising else -forth, ends))
            steps.append(bennett(*(forth, back(rng, draws)[0])[:: 1 if rising else -1]))
            if np.isinf(steps[-1].variance):
                break
    return Crossing(sum(s.log_ratio for s in steps), sum(s.variance for s in steps))
