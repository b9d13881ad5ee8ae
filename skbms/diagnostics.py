"""Checks of a fitted network: its redundant units, and its leave-one-out log density."""

import warnings
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtri

from ._core.blas import one_blas_thread
from ._core.distributions.loo import leave_blocks_out
from ._core.model.network import Network
from ._core.types import Floats, Ints
from ._fit.result import Identity, Pointwise
from ._stats.series import mean_and_error
from ._utils.reports import Report
from ._utils.validation import central_levels
from ._utils.wrappers import unwrap

__all__ = ["LeaveOneOut", "Redundancy", "check_redundancy", "leave_one_out"]

_MAX_DRAWS = 1000
#: Against real refits, leave-one-out is too high by up to about its share of doubtful rows.
_MOST_DOUBTFUL = 0.05


@dataclass(frozen=True, repr=False)
class Redundancy:
    """Which units of the last hidden layer the data do not need. Units count from 0.

    Attributes
    ----------
    output_weights : ndarray of shape (n_draws, n_units)
        Draws with the units' order and signs aligned, strongest unit first. With more than two
        classes, each is the size of the unit's effect along its usual pattern over the classes.
    intervals : ndarray of shape (n_units, 2)
    units : list of int
        Those whose interval includes zero. Any one of them can go.
    pairs : list of (int, int)
        Pairs of those whose joint posterior passes through the origin, so that both can go.
        In the other pairs, one unit stands in whenever the other is near zero.
    n_redundant : int
        How many can go together.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, activation="tanh", random_state=0).fit(X, y)
    >>> check_redundancy(model).intervals.shape
    (3, 2)
    """

    output_weights: Floats
    intervals: Floats
    units: list[int]
    pairs: list[tuple[int, int]]
    n_redundant: int

    def summary(self) -> Report:
        """A row for each unit."""
        count = len(self.intervals)
        columns = {
            "unit": np.arange(count),
            "output_weight": np.median(self.output_weights, axis=0),
            "lower": self.intervals[:, 0],
            "upper": self.intervals[:, 1],
            "includes_zero": np.isin(np.arange(count), self.units),
        }
        notes = [f"Pairs that pass through the origin: {self.pairs}."] if self.pairs else []
        return Report(columns, f"{self.n_redundant} of {count} units can be removed.", notes)

    def __repr__(self) -> str:
        return repr(self.summary())


def _align(
    network: Network, features: Floats, weights: Floats, first: int
) -> tuple[Floats, Floats]:
    """Reorder and flip each draw's units to match a reference, by what they compute."""
    size = np.linalg.norm(features, axis=2, keepdims=True) + 1e-12
    features, weights, count = features.copy(), weights.copy(), features.shape[1]
    unlike = [~np.isin(np.arange(count), network.units_like(unit)) for unit in range(count)]
    reference = features[first] / size[first]
    for _ in range(3):  # the reference moves from one draw to the mean of the aligned ones
        for k, cosines in enumerate(reference @ (features / size).transpose(0, 2, 1)):
            slots, units = linear_sum_assignment(cosines**2 - 2.0 * np.array(unlike), maximize=True)
            signs = np.where(cosines[slots, units] < 0, -1, 1)[:, None]
            weights[k], size[k] = signs * weights[k, units], size[k, units]
            features[k] = signs * features[k, units]
        total = (features / size).sum(axis=0)
        reference = total / (np.linalg.norm(total, axis=1, keepdims=True) + 1e-12)
    # Half of the draws give each unit's pattern over the outputs, so that noise does not.
    patterns = np.median(weights[: 1 + len(weights) // 2], axis=0)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True) + 1e-300
    along = np.einsum("kuc,uc->ku", weights, patterns)
    order = np.argsort(-np.median(along, axis=0))
    flips = np.sign(patterns) if patterns.shape[1] == 1 else 1.0
    return (features * flips)[:, order], along[:, order]


def _aligned_output_layer(model: Any) -> tuple[Floats, Floats]:
    """Draws of the output weights, and their covariance given each draw's hidden units."""
    posterior, probe = model.result_.posterior, model.result_.probe
    network, every = posterior.network, -(-posterior.log_likelihood.size // _MAX_DRAWS)
    theta, parameters = (values[::every] for values in posterior.flat)
    features = network.features(theta, probe).astype(np.float64)
    free = orth(np.column_stack([np.ones(len(probe)), *(probe.T if network.skip else ())]))
    features -= features @ free @ free.T  # what the bias and a skip connection cannot supply
    weights = network.output.of(theta)[:, : network.n_means, :-1].swapaxes(1, 2)
    weights = weights - weights.mean(axis=2, keepdims=True) * (network.n_means > 1)
    best = int(posterior.log_likelihood.ravel()[::every].argmax())
    features, weights = _align(network, features, weights, best)
    spread = posterior.likelihood.spread(network.outputs(theta, probe), parameters)[: len(probe)]
    trust = np.mean(spread**-2.0) * model.effective_n_samples_ / len(probe)
    prior = np.eye(weights.shape[1]) / np.mean(weights**2)
    return weights, np.linalg.inv(trust * features @ features.transpose(0, 2, 1) + prior)


def check_redundancy(estimator: Any, coverage: float = 0.95) -> Redundancy:
    """Find the hidden units whose output weight may be zero (Kingston, Maier and Lambert, 2008).

    Parameters
    ----------
    estimator : estimator
        A fitted Bayesian network, or a Pipeline or search that ends in one.
    coverage : float, default=0.95
        Of the intervals and of the joint regions.
    """
    levels = central_levels(coverage)
    model, _ = unwrap(estimator, needs="log_evidence_")
    if not model.result_.posterior.network.hidden:
        raise ValueError("The linear model has no hidden units to check.")
    with one_blas_thread():
        weights, covariance = _aligned_output_layer(model)

    def reaches_origin(chosen: list[int]) -> bool:
        """Whether in enough draws, zero is a plausible value for all these weights at once.

        One ellipsoid around all the draws would not do: where units take turns, the draws
        surround the origin and never touch it.
        """
        point = weights[:, chosen, None]
        distance = (point * np.linalg.solve(covariance[:, chosen][:, :, chosen], point)).sum((1, 2))
        return bool(np.quantile(distance, 1 - coverage) < chdtri(len(chosen), 1 - coverage))

    intervals = np.quantile(weights, levels, axis=0).T
    units = np.flatnonzero((intervals[:, 0] < 0) & (intervals[:, 1] > 0)).tolist()
    pairs = [(a, b) for a, b in combinations(units, 2) if reaches_origin([a, b])]
    together: list[int] = []
    for unit in reversed(units):  # weakest first
        if not together or reaches_origin([*together, unit]):
            together.append(unit)
    return Redundancy(weights, intervals, units, pairs, len(together))


@dataclass(frozen=True)
class LeaveOneOut:
    """How well a network forecasts each training row without having seen it.

    Attributes
    ----------
    log_density : float
        The mean over the rows, in the units of y. Higher is better.
    se : float
        Its standard error over new data like these.
    doubtful : float
        The share of rows whose Pareto shape is over 0.7, and whose estimate is so too high.
    reliable : bool
        Whether that share is at most 5%. Otherwise ``log_density`` is only an upper bound.
    pointwise : ndarray of shape (n_rows,)
        For the distinct training rows, sorted by y, or for at most 4,000 of them.
    log_likelihood : ndarray of shape (n_draws, n_rows)
        From which that comes.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(500, n_units=2, random_state=0)  # synthetic
    >>> fits = (BayesianMLPRegressor(size, random_state=0).fit(X, y) for size in (2, 0))
    >>> network, line = map(leave_one_out, fits)
    >>> gain, error = network.difference(line)
    >>> gain > 2 * error
    True
    """

    log_density: float
    se: float
    doubtful: float
    pointwise: Floats = field(repr=False)
    log_likelihood: Floats = field(repr=False)
    _rows: Pointwise = field(repr=False)

    @property
    def reliable(self) -> bool:
        return self.doubtful <= _MOST_DOUBTFUL

    def difference(self, other: LeaveOneOut) -> tuple[float, float]:
        """This minus another fit's, and the standard error of that.

        Parameters
        ----------
        other : LeaveOneOut
            Of a fit to the same rows and y. It may have had other columns, or the same ones with
            the rows in another order.
        """
        ours, theirs = self._rows, other._rows
        if ours.identity is None or theirs.identity is None:
            raise ValueError("A model from release 0.2 kept no record of its rows. Refit it.")
        a, b = _paired(ours.identity, theirs.identity)
        weights = [rows.weight[k] / np.bincount(k)[k] for rows, k in ((ours, a), (theirs, b))]
        # Weights and repeats come from the fit that tells more of the rows apart.
        rows, k, weight = max(
            zip((ours, theirs), (a, b), weights, strict=True), key=lambda side: len(side[0].weight)
        )
        values, block = self.pointwise[a] - other.pointwise[b], np.arange(len(a))
        repeats = np.broadcast_to(rows.repeats, len(rows.weight))[k] / np.bincount(k)[k]
        tied = [r.block[k] for r, k in ((ours, a), (theirs, b)) if r.block.max() + 1 < len(r.block)]
        if tied:
            block, repeats = np.unique(min(tied, key=np.max), False, True)[1], np.ones(len(a))
        return mean_and_error(values, weight / weight.sum(), block, repeats)


def _paired(one: Identity, other: Identity) -> tuple[Ints, Ints]:
    """The positions in each of the rows that both kept."""
    if one.table == other.table:
        return np.intersect1d(one.distinct, other.distinct, return_indices=True)[1:]
    if one.targets != other.targets:
        raise ValueError(
            "These fits are to different data, so their densities cannot be compared. Fit both to "
            "the same rows, y and weights, and if their columns differ, in the same order."
        )
    both = (one.source >= 0) & (other.source >= 0)
    return one.source[both].astype(int), other.source[both].astype(int)


def leave_one_out(estimator: Any) -> LeaveOneOut:
    """Estimate held-out log density from one fit, by Pareto-smoothed importance sampling.

    Rows that depend on each other are left out together: a whole group, or a stretch of a series.
    It warns where the method fails, as it often does for a wide network on a few hundred rows. It
    leaves out any local effect.

    Parameters
    ----------
    estimator : estimator
        A fitted Bayesian network, or a Pipeline or search that ends in one.
    """
    stored = unwrap(estimator, needs="log_evidence_")[0].result_.pointwise
    if stored is None:
        raise ValueError("A model from release 0.1 kept no pointwise likelihoods. Refit it.")
    logs, weight, block = stored.log_likelihood.astype(float), stored.weight, stored.block
    values, shapes = leave_blocks_out(logs, weight / stored.repeats, block)
    doubtful = float(np.average(shapes[block] > 0.7, weights=weight))
    mean, error = mean_and_error(values, weight, block, stored.repeats)
    found = LeaveOneOut(mean, error, doubtful, values, stored.log_likelihood, stored)
    if not found.reliable:
        warnings.warn(
            f"Leave-one-out cannot be had from one fit: {doubtful:.0%} of the rows sway it too "
            "much, so log_density is too high. Refit on real folds, with BayesFactorSearchCV or "
            "with compare_models and scoring=metrics.log_score.",
            stacklevel=2,
        )
    return found
