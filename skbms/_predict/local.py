"""The local effect: what the errors of the nearest training rows say of a new row's."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._core.types import Floats, Ints, Singles

N_NEIGHBOURS = 16
#: Points this close have the same inputs, but for single precision.
TWINS = 1e-4
#: A neighbour may be this share further away than the true one, which makes the search quick.
SLACK = 1.0
#: Waves that stand for the effect in a random forecast.
_N_WAVES = 256


class Testimony(NamedTuple):
    """What earlier errors say of each row's. Several kinds add up, as precisions do.

    An error whose correlation with the row's is c counts c / (1 - c) times as much as the prior
    belief that it is 0. That is exact for a group's offset, and close to kriging for neighbours.
    """

    weight: Floats  # (row,)
    errors: Floats  # their weighted sum: (row, output)
    explained: Floats  # the weighted sum of the correlations

    @classmethod
    def of(cls, correlation: Floats, count: Floats, errors: Floats | Singles) -> Testimony:
        """From arrays with a row for each row and a column for each witness."""
        weight = count * correlation / (1 - correlation)
        total = np.einsum("nk,nkc->nc", weight, errors)
        return cls(weight.sum(axis=1), total, (weight * correlation).sum(axis=1))

    def plus(self, other: Testimony) -> Testimony:
        return Testimony(*(a + b for a, b in zip(self, other, strict=True)))

    @property
    def mean(self) -> Floats:
        return self.errors / (1 + self.weight[:, None])

    def variance(self, inflation: float = 1.0) -> Floats:
        """As a share of an error's of which nothing is known."""
        return np.minimum(inflation * (1 - self.explained / (1 + self.weight)), 1)


class Neighbours(NamedTuple):
    """Shaped (row, neighbour), nearest first."""

    distance: Floats
    errors: Floats | Singles  # with a last axis for the outputs
    rows: Floats  # how many have the neighbour's inputs, as far as they show their errors


class Kernel(NamedTuple):
    """The correlation of two errors is ``share * exp(-(distance / reach) ** 2)``."""

    share: float = 0.0
    reach: float = 1.0
    twin: float | None = None  # between rows with the same inputs, where that is another

    def testimony(self, near: Neighbours) -> Testimony:
        correlation = self.share * np.exp(-((near.distance / self.reach) ** 2))
        count = np.minimum(near.rows, 1)  # rows with the same inputs may be copies
        if self.twin is not None:
            same = (near.distance < TWINS) & (near.rows > 0)
            most = np.where(same.any(axis=1, keepdims=True), self.twin, 1)
            correlation = np.where(same, self.twin, np.minimum(correlation, most))
            count = np.where(same, near.rows, count)
        return Testimony.of(correlation, count, near.errors)


def nearest(tree: KDTree, points: Floats, count: int) -> tuple[Floats, Ints]:
    """Distances and positions. If the tree has too few, the last are endlessly far."""
    distance, found = tree.query(points, np.arange(1, count + 1), eps=SLACK)
    return distance.clip(max=1e15), found.clip(max=tree.n - 1)


@dataclass(frozen=True)
class LocalEffect:
    """The distinct training inputs as points, and the network's mean error at each."""

    axes: Floats  # (feature, coordinate)
    points: Singles
    errors: Singles  # (point, output)
    count: Singles
    kernel: Kernel
    inflation: float  # of the variance, so that it is that of rows left out
    shared: float  # the share of the variance that new rows at one point have in common

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points)

    def place(self, features: Singles) -> Floats:
        return np.asarray(features @ self.axes)

    def testimony(self, features: Singles) -> Testimony:
        distance, found = nearest(self._tree, self.place(features), N_NEIGHBOURS)
        near = Neighbours(distance, self.errors[found], self.count[found].astype(float))
        return self.kernel.testimony(near)

    def draw(self, rng: np.random.Generator, features: Singles, size: int) -> Floats:
        """Standard normal scores that are alike at like inputs (Rahimi and Recht, 2007)."""
        frequencies = rng.normal(size=(self.axes.shape[1], _N_WAVES)) * 2**0.5 / self.kernel.reach
        heights = rng.normal(size=(2 * _N_WAVES, size)) / np.sqrt(_N_WAVES)
        parts = np.array_split(self.place(features), -(-len(features) // 4096))
        phases = (part @ frequencies for part in parts)
        return np.vstack([np.hstack([np.cos(phase), np.sin(phase)]) @ heights for phase in phases])
