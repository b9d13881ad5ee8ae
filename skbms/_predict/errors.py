"""How the errors of different rows go together: by inputs, by group and in time.

The errors' normal scores are a sum of independent parts: a local effect, an offset for each group,
and series that fade at several rates. Stations that share dates share some of each series. The
first two are forecast from the training errors, and all three shape totals and maxima.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core.distributions.shift import Shift
from .._core.types import Floats, Ints, Singles
from .._data.rows.design import Design
from .._stats.series import turns
from .local import LocalEffect, Testimony
from .serial import draw_series


@dataclass(frozen=True)
class Offsets:
    """The mean error of each group or station that training saw."""

    names: list[str]
    errors: Floats  # (group, output)
    count: Floats  # of independent rows
    share: float  # of the variance, that lasts from a group's training rows to its others

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: k for k, name in enumerate(self.names)}

    def find(self, design: Design) -> Ints:
        """Each row's position among the names, or -1."""
        if design.labels is None:
            return np.full(len(design.weight), -1)
        return np.array([self._positions.get(name, -1) for name in design.names])[design.labels]

    def testimony(self, found: Ints) -> Testimony:
        count = np.where(found < 0, 0, self.count[found])[:, None]
        return Testimony.of(np.full(count.shape, self.share), count, self.errors[found, None])

    def doubt(self, found: Ints) -> Floats:
        """What a new group adds to the variance, since a few groups only hint at their spread."""
        return (found < 0) * self.share * 3 / max(len(self.names) - 3, 1)


@dataclass(frozen=True)
class ErrorModel:
    group: float  # the share of the variance that a group has in common
    common: float  # of the rest, the share that all stations have in common
    shares: Floats  # of the rest, each series' share; what is left is independent
    lifetimes: Floats  # of each series, in steps
    step: float  # in seconds, or 0 if the rows had no times
    offsets: Offsets | None = None
    local: LocalEffect | None = None

    @property
    def memory(self) -> float:
        """The steps of a series that hold one step's worth of information on its mean."""
        return float(1 + 2 * self.shares @ (1 / np.expm1(1 / self.lifetimes)))

    def shift(self, features: Singles, found: Ints | None) -> Shift | None:
        """What the training errors say of these rows'. ``found`` is from `Offsets.find`."""
        said, inflation, doubt = None, 1.0, np.zeros(1)
        if self.local is not None:
            said, inflation = self.local.testimony(features), self.local.inflation
        if self.offsets is not None and found is not None:
            own, doubt = self.offsets.testimony(found), self.offsets.doubt(found)
            said = own if said is None else said.plus(own)
        return said and Shift(said.mean, np.sqrt(said.variance(inflation) + doubt))

    def _group_shares(self, design: Design) -> Floats:
        """For each row, once its group's offset has been forecast."""
        if self.offsets is None:
            return np.full((1, 1), self.group)
        found = self.offsets.find(design)
        variance = self.offsets.testimony(found).variance() + self.offsets.doubt(found)
        return (1 - (1 - self.group) / variance).clip(0, 1)[:, None]

    def scores(
        self, rng: np.random.Generator, design: Design, features: Singles, size: int
    ) -> Floats:
        """Standard normal, with a row for each row. Rows without times follow one another."""

        def mixed(own: Floats, shared: Floats, share: Floats | float) -> Floats:
            return np.asarray(np.sqrt(1 - share) * own + np.sqrt(share) * shared)

        labels, series = design.labels, (rng, self.shares, self.lifetimes)
        time = np.arange(len(features), dtype=np.float64)
        if design.time is not None and self.step > 0:
            time = design.time / self.step
        moments, slot = np.unique(time, return_inverse=True)
        out = draw_series(*series, time, turns(slot) if labels is None else labels, size)
        if self.common:
            shared = draw_series(*series, moments, np.zeros(len(moments), dtype=int), size)
            out = mixed(out, shared[slot], self.common)
        if self.local is not None and self.local.shared:
            out = mixed(out, self.local.draw(rng, features, size), self.local.shared)
        if self.group and labels is not None:
            shared = rng.standard_normal((labels.max() + 1, size))
            out = mixed(out, shared[labels], self._group_shares(design))
        return out
