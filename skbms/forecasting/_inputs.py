"""The inputs of a forecast, read from a record."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.types import Flags, Floats, Ints
from .._data.reading.record import Record
from .._utils.validation import check_count

Steps = Mapping[Any, Sequence[int]]

#: A rolling mean needs readings at this share of its steps.
_COVERED = 0.75
_YEAR = np.timedelta64(31_556_952, "s")


def _pairs(steps: Steps | None, name: str, least: int) -> list[tuple[Any, int]]:
    if not isinstance(steps, Mapping | None):
        raise TypeError(f"{name} must be a dict such as {{'flow': [1, 7]}}, got {steps!r}.")
    pairs = [(column, k) for column, ks in (steps or {}).items() for k in np.ravel(ks).tolist()]
    for column, k in pairs:
        check_count(k, f"Each of {name}[{column!r}]", least)
    return pairs


def _rolling_mean(record: Record, column: Any, origins: Ints, width: int) -> Floats:
    values = record.series[column]
    known = ~np.isnan(values)
    totals = np.pad(np.cumsum([np.where(known, values, 0), known], axis=1), [(0, 0), (1, 0)])
    total, count = totals[:, origins + 1] - totals[:, (origins + 1 - width).clip(min=0)]
    return np.where(count >= _COVERED * width, total / count.clip(min=1), np.nan)


def phase(times: Any, period: Any = _YEAR) -> Floats:
    """From 0 to 1."""
    return np.asarray((times - np.datetime64("2000-01-01")) / period % 1)


@dataclass(frozen=True)
class Recipe:
    """Each list holds a column and a number of steps."""

    target: Any
    lags: list[tuple[Any, int]]
    means: list[tuple[Any, int]]
    sums: list[tuple[Any, int]]
    ahead: list[tuple[Any, int]]
    season: bool

    @classmethod
    def of(cls, forecaster: Any) -> Recipe:
        f = forecaster
        unstated = f.lags is None and not (f.means or f.sums or f.ahead)
        lags = _pairs({f.target: [0, 1, 2]} if unstated else f.lags, "lags", 0)
        rolling = _pairs(f.means, "means", 1), _pairs(f.sums, "sums", 1)
        recipe = cls(f.target, lags, *rolling, _pairs(f.ahead, "ahead", 0), bool(f.season))
        if not recipe.names:
            raise ValueError("There are no inputs. Give lags, means, sums, ahead or season.")
        if f.target in dict(recipe.ahead):
            raise ValueError(f"The target {f.target!r} cannot be known ahead. Put it in lags.")
        today = (f.target, 0) in lags or f.target in dict(recipe.means + recipe.sums)
        if today and 0 in np.ravel(f.leads):
            raise ValueError(
                f"At lead 0 the target {f.target!r} is what is forecast, so its present value "
                "cannot be an input. Give other lags, or use leads from 1."
            )
        return recipe

    @property
    def measured(self) -> list[tuple[Any, int]]:
        """The inputs that come from the record up to the origin. They are the first ones."""
        return self.lags + self.means + self.sums

    @property
    def columns(self) -> list[Any]:
        return [self.target, *(column for column, _ in self.measured + self.ahead)]

    @property
    def names(self) -> list[str]:
        kinds = {"lag": self.lags, "mean": self.means, "sum": self.sums, "ahead": self.ahead}
        names = [f"{column}_{kind}{k}" for kind, pairs in kinds.items() for column, k in pairs]
        return names + ["season_sin", "season_cos"] * self.season

    def build(self, record: Record, origins: Ints, lead: int) -> Floats:
        """A row for each origin."""
        columns = [record.at(column, origins - k) for column, k in self.lags]
        columns += [_rolling_mean(record, column, origins, k) for column, k in self.means]
        columns += [k * _rolling_mean(record, column, origins, k) for column, k in self.sums]
        columns += [record.at(column, origins + lead - k) for column, k in self.ahead]
        if self.season:
            angle = 2 * np.pi * phase(record.clock.times(origins + lead))
            columns += [np.sin(angle), np.cos(angle)]
        return np.column_stack(columns)

    def usable(self, inputs: Floats) -> Flags:
        """The rows to learn from: those with at least half of their readings."""
        count = len(self.measured) + len(self.ahead)
        return np.asarray(np.isnan(inputs).sum(axis=1) <= count / 2)
