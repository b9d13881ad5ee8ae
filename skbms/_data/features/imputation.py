"""Unknown features: what the known ones say of them, and how much that leaves open."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtri

from ..._core.types import Flags, Floats, Ints, Singles

#: Posterior draws take turns over this many plausible values of the unknown features.
N_GUESSES = 32
#: With this many gaps in a column, the network learns half of their cost for itself.
_LESSON = 20.0
_MAX_ROWS = 20_000


def _patterns(unknown: Flags) -> Iterator[tuple[Ints, Ints]]:
    """Each set of rows that lack the same features, and those features."""
    rows = np.flatnonzero(unknown.any(axis=1))
    packed = np.ascontiguousarray(np.packbits(unknown[rows], axis=1))
    kind = np.unique(packed.view(f"V{packed.shape[1]}"), return_inverse=True)[1].ravel()
    order = np.argsort(kind, kind="stable")
    for same in (
        np.split(rows[order], 1 + np.flatnonzero(np.diff(kind[order]))) if len(rows) else ()
    ):
        yield same, np.flatnonzero(unknown[same[0]])


@lru_cache(maxsize=64)
def _guesses(count: int) -> Floats:
    """Standard normal scores, evenly spread in each column, and in opposite pairs."""
    rng, half = np.random.default_rng(0), N_GUESSES // 2
    scores = ndtri((np.arange(half) + 0.5) / N_GUESSES)
    table = rng.permuted(np.tile(scores, (count, 1)), axis=1).T * rng.choice([-1, 1], (half, count))
    if count <= half:  # then they can be exactly uncorrelated
        left, _, right = np.linalg.svd(table, full_matrices=False)
        table = left @ right * np.sqrt(half)
    return np.stack([table, -table], axis=1).reshape(N_GUESSES, count)


@dataclass(frozen=True)
class Imputer:
    """A joint normal distribution of the leading features, which are all but the flags."""

    mean: Floats
    precision: Floats
    doubt: Floats  # the share of each one's spread that the network has not learnt to expect

    @classmethod
    def fit(cls, values: Singles, tallies: Floats, n_flags: int) -> Imputer:
        """By expectation-maximisation, with the shrinkage of Chen et al. (2010)."""
        size, every = values.shape[1] - n_flags, -(-len(values) // _MAX_ROWS)
        doubt = np.sqrt(_LESSON / (_LESSON + tallies @ np.isnan(values[:, :size])))
        X, share = values[::every, :size].astype(float), tallies[::every] / tallies[::every].sum()
        unknown, n = np.isnan(X), tallies.sum()
        imputer = cls(np.zeros(size), np.eye(size), doubt)
        for _ in range(6 if unknown.any() else 1):
            scatter = np.zeros((size, size))
            for rows, gaps, mean, covariance in imputer._conditionals(X, unknown):
                X[np.ix_(rows, gaps)] = mean
                scatter[np.ix_(gaps, gaps)] += share[rows].sum() * covariance
            centre = share @ X
            scatter += ((X - centre).T * share) @ (X - centre)
            spread = np.sqrt(np.diag(scatter) + 1e-12)
            correlation = scatter / np.outer(spread, spread)
            squares = np.sum(correlation**2)
            shrink = np.clip((squares + size**2) / ((n + 1) * max(squares - size, 1e-9)), 1e-6, 1)
            inverse = np.linalg.inv((1 - shrink) * correlation + shrink * np.eye(size))
            imputer = cls(centre, inverse / np.outer(spread, spread), doubt)
        return imputer

    def _conditionals(
        self, values: Floats | Singles, unknown: Flags
    ) -> Iterator[tuple[Ints, Ints, Any, Any]]:
        size = len(self.mean)
        for rows, gaps in _patterns(unknown[:, :size]):
            covariance = np.linalg.inv(self.precision[np.ix_(gaps, gaps)])
            offsets = values[rows, :size] - self.mean
            offsets[:, gaps] = 0
            yield (
                rows,
                gaps,
                self.mean[gaps] - offsets @ self.precision[gaps].T @ covariance,
                covariance,
            )

    def fill(self, values: Singles, unknown: Flags) -> Singles:
        """In place, with expected values."""
        for rows, gaps, mean, _ in self._conditionals(values, unknown):
            values[np.ix_(rows, gaps)] = mean
        return values

    def guesses(self, values: Singles, unknown: Flags) -> Singles:
        """`N_GUESSES` versions of filled rows. Each row's depend on that row alone."""
        out = np.repeat(values[None], N_GUESSES, axis=0)
        for rows, gaps in _patterns(unknown):
            root = np.linalg.cholesky(np.linalg.inv(self.precision[np.ix_(gaps, gaps)]))
            out[:, rows[:, None], gaps] += (_guesses(len(gaps)) @ root.T * self.doubt[gaps])[
                :, None
            ]
        return out
