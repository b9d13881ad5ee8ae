"""Turning the user's columns into the features that a network sees."""

from dataclasses import dataclass, replace

import numpy as np

from ..._core.distributions.units import LIMIT
from ..._core.types import Flags, Floats, Ints, Singles
from ..._utils.limits import check_features
from ..reading.frames import Columns
from .calendar import Calendar
from .categories import Category, count_marked
from .imputation import Imputer
from .numbers import Numbers
from .waves import Wave, find_waves

#: Features are rounded to this grid, so that a change of units cannot alter a seeded fit.
_GRID = 2.0**20
#: The budget for indicators is cut so that the rows have no more than this many in all.
_MAX_CELLS = 2**26


def fewest_features(columns: Columns) -> int:
    """A quick lower bound on their number, by which to refuse a table before encoding it."""
    varied = np.fmax.reduce(columns.numbers) > np.fmin.reduce(columns.numbers)
    levels = (len(np.unique(labels.codes)) for labels in columns.text.values())
    return int(varied.sum()) + sum(map(Category.fewest_features, levels))


@dataclass(frozen=True)
class Features:
    """Encoded rows. Unknown features hold their expected values."""

    values: Singles
    unknown: Flags | None  # None if there are none


@dataclass(frozen=True)
class Encoder:
    """Features come from the numbers, categories, calendars and waves. Then flags mark gaps."""

    numbers: Numbers
    categories: tuple[Category, ...] = ()
    flagged: Ints | None = None  # the columns that had gaps in training
    imputer: Imputer | None = None
    waves: tuple[Wave, ...] = ()
    calendars: tuple[Calendar, ...] = ()

    @classmethod
    def fit(
        cls,
        columns: Columns,
        tallies: Floats,
        targets: Floats,
        robust: bool,
        linear: bool,
        indicators: int,
    ) -> tuple[Encoder, Singles]:
        """The encoder and the training rows' features.

        ``targets`` has a row for each quantity by which to summarise a column of many levels.
        For a ``linear`` model the numbers are not bent, so that it is linear in them.
        """
        check_features(fewest_features(columns), len(tallies))
        numbers = Numbers.fit(columns.numbers, tallies, targets, robust, robust and not linear)
        known = numbers.encode(columns.numbers)
        text = {k: labels for k, labels in columns.text.items() if np.ptp(labels.codes)}
        budget = min(indicators, _MAX_CELLS // len(tallies))
        marked = count_marked(list(text.values()), tallies, budget)
        fitted = [
            Category.fit(k, labels, tallies, targets, np.nan_to_num(known), n_marked)
            for (k, labels), n_marked in zip(text.items(), marked, strict=True)
        ]
        gaps = np.isnan(columns.numbers)
        flagged = np.flatnonzero(gaps.any(axis=0) & ~gaps.all(axis=0))
        blocks = [known, *(block for _, block in fitted)]
        dated = (Calendar.fit(k, columns.numbers[:, k]) for k in columns.dates)
        calendars = tuple(calendar for calendar in dated if calendar.cycles)
        blocks += [calendar.encode(columns.numbers).astype(np.float32) for calendar in calendars]
        waves = find_waves(columns.numbers, numbers, blocks, tallies, targets)
        blocks += [wave.encode(columns.numbers) for wave in waves]
        values = np.hstack([*blocks, gaps[:, flagged]], dtype=np.float32)
        imputer = Imputer.fit(values, tallies, len(flagged))
        values = imputer.fill(values, np.isnan(values))
        categories = tuple(category for category, _ in fitted)
        encoder = cls(numbers, categories, flagged, imputer, waves, calendars)
        return encoder, (values * _GRID).round() / _GRID

    @property
    def sources(self) -> Ints:
        """The column that each feature comes from."""
        blocks = [np.full(c.n_features, c.column) for c in self.categories]
        blocks += [np.full(c.n_features, c.column) for c in self.calendars]
        blocks += [np.full(2, wave.column) for wave in self.waves]
        flags = [] if self.flagged is None else [self.flagged]
        return np.concatenate([self.numbers.sources, *blocks, *flags])

    @property
    def families(self) -> Ints:
        """The features of one column have the same number, and share a prior variance."""
        return np.unique(self.sources, return_inverse=True)[1]

    def with_straight(self, values: Singles, X: Floats) -> Singles:
        """The features, and beside them the columns that were bent, as they are."""
        numbers = self.numbers
        if numbers.knee is None:
            return values
        straight = replace(numbers, knee=None, curves=(), outliers=()).encode(X)
        firsts = values[:, : len(numbers.columns)]
        straight = np.where(np.isnan(straight), firsts, straight)
        bent = abs(straight - firsts).max(axis=0) > 1
        return np.hstack([values, straight[:, bent] / straight[:, bent].std(axis=0)])

    def encode(self, columns: Columns) -> Features:
        """Columns that were read through the fit's schema."""
        numbers = columns.numbers
        blocks = [self.numbers.encode(numbers)]
        blocks += [category.encode(columns.labels(category.column)) for category in self.categories]
        blocks += [calendar.encode(numbers).astype(np.float32) for calendar in self.calendars]
        blocks += [wave.encode(numbers) for wave in self.waves]
        if self.flagged is not None and len(self.flagged):
            blocks.append(np.isnan(numbers[:, self.flagged]))
        values = np.hstack(blocks, dtype=np.float32).clip(-LIMIT, LIMIT)
        unknown = np.isnan(values)
        if not unknown.any():
            return Features(values, None)
        if self.imputer is None:
            raise ValueError(
                "X contains NaN, which a model from release 0.1 cannot take. Refit it."
            )
        return Features(self.imputer.fill(values, unknown), unknown)
