"""The check for redundant hidden units, after Kingston, Maier and Lambert (2008)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg import orth
from scipy.optimize import linear_sum_assignment
from scipy.special import chdtri

from ._base import unwrap
from ._core.blas import one_blas_thread
from ._core.kernels import Floats
from ._core.likelihood import PRECISION
from ._report import Report
from ._validation import central_levels

__all__ = ["Redundancy", "check_redundancy"]

_MAX_DRAWS = 1000


@dataclass(frozen=True, repr=False)
class Redundancy:
    """Which units of the last hidden layer the data do not need. Units count from 0.

    Attributes
    ----------
    output_weights : ndarray of shape (n_draws, n_units)
        Draws with the units' order and signs aligned, strongest unit first.
    intervals : ndarray of shape (n_units, 2)
    units : list of int
        Those whose interval includes zero. Any one of them can go.
    pairs : list of (int, int)
        Pairs of those whose joint posterior passes through the origin, so that both can go.
        In the other pairs, one unit stands in whenever the other is near zero.
    n_redundant : int
        How many can go together.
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


def _align(features: Floats, weights: Floats, first: int) -> tuple[Floats, Floats]:
    """Reorder and flip each draw's units to match a reference, by what they compute."""
    size = np.linalg.norm(features, axis=2, keepdims=True) + 1e-12
    features, weights = features.copy(), weights.copy()
    reference = features[first] / size[first]
    for _ in range(3):  # the reference moves from one draw to the mean of the aligned ones
        for k, cosines in enumerate(reference @ (features / size).transpose(0, 2, 1)):
            slots, units = linear_sum_assignment(cosines**2, maximize=True)
            signs = np.where(cosines[slots, units] < 0, -1, 1)
            weights[k], size[k] = signs * weights[k, units], size[k, units]
            features[k] = signs[:, None] * features[k, units]
        total = (features / size).sum(axis=0)
        reference = total / (np.linalg.norm(total, axis=1, keepdims=True) + 1e-12)
    middle = np.median(weights, axis=0)
    signs, order = np.where(middle < 0, -1, 1), np.argsort(-abs(middle))
    return (features * signs[:, None])[:, order], (weights * signs)[:, order]


def _aligned_output_layer(model: Any) -> tuple[Floats, Floats]:
    """Draws of the output weights, and their covariance given each draw's hidden units."""
    network, state = model._network, model._state
    every = -(-state["log_likelihood"].size // _MAX_DRAWS)
    theta = state["theta"].reshape(-1, network.n_weights)[::every]
    probe = state["probe"].astype(np.float64)
    features = network.features(theta, probe).astype(np.float64)
    free = orth(np.column_stack([np.ones(len(probe)), *(probe.T if network.skip else ())]))
    features -= features @ free @ free.T  # what the bias and a skip connection cannot supply
    best = int(state["log_likelihood"].ravel()[::every].argmax())
    features, weights = _align(features, network.named_weights(theta)["output_weights"], best)
    trust = state["noise"][..., PRECISION].ravel()[::every] * model.effective_n_samples_
    precision = features @ features.transpose(0, 2, 1) * (trust / len(probe))[:, None, None]
    prior = np.eye(weights.shape[1]) / np.mean(weights**2)
    return weights, np.linalg.inv(precision + prior)


def check_redundancy(estimator: Any, coverage: float = 0.95) -> Redundancy:
    """Find the hidden units whose output weight may be zero.

    Parameters
    ----------
    estimator : fitted BayesianMLPRegressor, or a Pipeline or search that ends in one
    coverage : float, default=0.95
        Of the intervals and of the joint regions.
    """
    levels = central_levels(coverage)
    model, _ = unwrap(estimator, needs="log_evidence_")
    if not model._network.hidden:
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
