"""Features of a column of text or categories."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._core.types import Floats, Singles
from ..._stats.ridge import Ridge
from ..reading.cells import Labels

#: Up to this many levels each get an indicator, whatever the budget.
_FEW_LEVELS = 32
#: With more, this many of the commonest do, and within the budget any that has this many rows.
_COMMONEST, _LEAST_ROWS = 16, 3


def _fewest_marked(n_levels: int) -> int:
    return n_levels if n_levels <= _FEW_LEVELS else _COMMONEST


def count_marked(columns: Sequence[Labels], tallies: Floats, budget: int) -> list[int]:
    """How many levels of each column get an indicator. The commonest share the ``budget``."""
    counts = [np.bincount(labels.codes, tallies).round(6) for labels in columns]
    fewest = [_fewest_marked(len(count[count > 0])) for count in counts]
    others = [np.sort(count)[::-1][k:] for count, k in zip(counts, fewest, strict=True)]
    column = np.repeat(np.arange(len(others)), [len(rest) for rest in others])
    rows = np.concatenate([[], *others])
    chosen = np.argsort(-rows, kind="stable")[: max(budget - sum(fewest), 0)]
    more = np.bincount(column[chosen[rows[chosen] >= _LEAST_ROWS]], minlength=len(others))
    return [k + int(extra) for k, extra in zip(fewest, more, strict=True)]


def _effects(codes: Any, weight: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """Each level's mean error, shrunk as a random effect is; and each row's without its fold."""
    count, total = np.bincount(codes, weight), np.bincount(codes, weight * errors)
    variance = np.average(errors**2, weights=weight) + 1e-12
    squares = np.bincount(codes, weight**2)
    pairs = total**2 - np.bincount(codes, (weight * errors) ** 2)
    between = np.clip(pairs.sum() / max((count**2 - squares).sum(), 1e-12) / variance, 1e-3, 0.99)
    prior, scale = (1 - between) / between, np.sqrt(variance)
    # Leaving out single rows would let a level's mean give each row's own error away.
    fold = np.random.default_rng(0).permutation(len(codes)) % 10 + 10 * codes
    inside, held = np.bincount(fold, weight)[fold], np.bincount(fold, weight * errors)[fold]
    crossed = (total[codes] - held) / (count[codes] - inside + prior)
    return total / (count + prior) / scale, crossed / scale


@dataclass(frozen=True)
class Category:
    """A row of features for each level that training saw.

    A feature marks each common level. If some have none, others give their effects on the target
    (Micci-Barreca, 2001), and how rare each level is.
    """

    column: int
    levels: list[str]
    features: Singles  # with a last row of NaN, for any other level
    closed: bool  # whether every level came up often enough for a new one to be a surprise

    @classmethod
    def fit(
        cls,
        column: int,
        labels: Labels,
        tallies: Floats,
        targets: Floats,
        X: Singles,
        n_marked: int,
    ) -> tuple[Category, Singles]:
        """Also returns the training rows' features. ``X`` holds the numeric columns'."""
        present, codes = np.unique(labels.codes, return_inverse=True)
        levels, count = [labels.levels[k] for k in present], np.bincount(codes, tallies)
        marked = np.argsort(-count.round(6), kind="stable")[:n_marked]
        marked = marked[1:] if len(levels) == 2 else marked
        marks = (np.arange(len(levels))[:, None] == marked) - count[marked] / count.sum()
        features = marks * (2.0 if len(levels) == 2 else 2**0.5)
        training = features[codes]
        if n_marked < len(levels):
            ridge, rarity = Ridge(X, tallies), 2 / np.sqrt(np.maximum(count, 1))
            # With an indicator too, the other folds' mean would give a row's own error away.
            size = 2 * ~np.isin(np.arange(len(levels)), marked)
            found = [_effects(codes, tallies, ridge.residuals(t)[0]) for t in targets]
            found = [(size * whole, size[codes] * part) for whole, part in found]
            found = [(rarity, rarity[codes]), *(pair for pair in found if pair[1].any())]
            features = np.column_stack([features, *(whole for whole, _ in found)])
            training = np.column_stack([training, *(part for _, part in found)])
        features = np.vstack([features, np.full(features.shape[1], np.nan)]).astype(np.float32)
        closed = bool(count.min().round(6) > 2)
        return cls(column, levels, features, closed), training.astype(np.float32)

    @staticmethod
    def fewest_features(n_levels: int) -> int:
        return n_levels - 1 if n_levels <= 2 else _fewest_marked(n_levels)

    @property
    def n_features(self) -> int:
        return int(self.features.shape[1])

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: k for k, level in enumerate(self.levels)}

    def positions(self, labels: Labels) -> Any:
        """Of each row's level, and -1 for one that is new."""
        return np.array([self._positions.get(level, -1) for level in labels.levels])[labels.codes]

    def encode(self, labels: Labels) -> Singles:
        return self.features[self.positions(labels)]
