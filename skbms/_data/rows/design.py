"""How the given rows relate to each other: their weights, times, groups and stations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.types import Floats, Ints
from ..reading.arguments import read_groups, read_weights
from ..reading.index import check_aligned, n_rows, seconds, sized, stations_of, times_of

#: Whole numbers that add up to more than this are taken for ratios. Single precision could not
#: weigh so many rows.
_MOST_COUNTED = 1e8


def _are_counts(weight: Floats) -> bool:
    return bool(not (weight % 1).any() and (weight / _MOST_COUNTED).sum() <= 1)


@dataclass(frozen=True)
class Design:
    """How the given rows relate to each other. Each array has an entry for each, or is None."""

    weight: Floats  # numbers of rows if they are all whole, and otherwise at most 1
    time: Floats | None  # in seconds
    group: Ints | None
    station: Ints | None
    names: Sequence[str] = ()  # of the `labels`

    @classmethod
    def read(cls, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Design:
        """``X`` is as the user gave it, before any pipeline took its index away."""
        X, n = sized(X), n_rows(X)
        if hasattr(y, "iloc"):
            check_aligned(y, X, "y")
        weight, times = read_weights(sample_weight, X), times_of(X, y)
        weight = np.ones(n) if weight is None else weight
        group, station = read_groups(groups, X), stations_of(X, y)
        return cls(
            weight if _are_counts(weight) else weight / weight.max(),
            None if times is None else seconds(times, X),
            group and group.codes,
            station and station.codes,
            labels.levels if (labels := group or station) else (),
        )

    @property
    def labels(self) -> Ints | None:
        """The groups, or else the stations."""
        return self.station if self.group is None else self.group

    @property
    def counted(self) -> bool:
        """Whether each weight is a number of rows."""
        return _are_counts(self.weight)

    def take(self, rows: Any) -> Design:
        fields = (self.time, self.group, self.station)
        time, group, station = (None if field is None else field[rows] for field in fields)
        return Design(self.weight[rows], time, group, station, self.names)
