"""Training data as one record, whatever order it came in and however often a row was repeated."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.types import Flags, Floats, Ints
from ..reading.frames import Columns, read_groups, read_inputs, read_weights
from ..reading.index import check_aligned, n_rows, seconds, sized, stations_of, times_of


def kish(weight: Floats) -> float:
    """How many equally weighted rows would be as informative (Kish, 1965)."""
    weight = weight / weight.max()
    return float(weight.sum() ** 2 / (weight @ weight))


@dataclass(frozen=True)
class Design:
    """How the given rows relate to each other. Each array has an entry for each, or is None."""

    weight: Floats
    time: Floats | None  # in seconds
    group: Ints | None
    station: Ints | None

    @classmethod
    def read(cls, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> "Design":
        """``X`` is as the user gave it, before any pipeline took its index away."""
        X, n = sized(X), n_rows(X)
        if hasattr(y, "iloc"):
            check_aligned(y, X, "y")
        weight, times = read_weights(sample_weight, X), times_of(X, y)
        return cls(
            np.ones(n) if weight is None else weight / weight.max(),
            None if times is None else seconds(times, X),
            read_groups(groups, X),
            stations_of(X, y),
        )

    def take(self, rows: Any) -> "Design":
        fields = (self.time, self.group, self.station)
        time, group, station = (None if field is None else field[rows] for field in fields)
        return Design(self.weight[rows], time, group, station)


def _distinct(keys: list[Any]) -> tuple[Ints, Ints]:
    """The first of each kind of row, sorted by the first key foremost; and each row's kind."""
    order = np.argsort(keys[0], kind="stable")
    new = np.r_[True, keys[0][order][1:] != keys[0][order][:-1]]
    for key in keys[1:]:
        if new.all():
            break
        key = np.nan_to_num(key, nan=-np.inf, neginf=-np.inf)
        order = order[np.lexsort((key[order], new.cumsum()))]
        new[1:] |= key[order][1:] != key[order][:-1]
    kind = np.empty(len(order), dtype=int)
    kind[order] = new.cumsum() - 1
    return order[new], kind


@dataclass(frozen=True)
class Table:
    """The distinct rows that have weight, in an order that depends on their values alone."""

    columns: Columns
    y: Floats
    weight: Floats  # each one's total
    # For each of the given rows that are kept:
    given: Ints  # its position
    source: Ints  # which distinct row it is
    cell: Ints  # the same for rows with the same inputs
    design: Design

    @classmethod
    def build(cls, columns: Columns, y: Floats, design: Design, keep: Flags) -> "Table":
        given = np.flatnonzero(keep)
        if len(given) < 2:
            raise ValueError("Only 1 sample has weight, and a fit needs at least 2.")
        if len(given) < len(keep):
            columns, y, design = columns.take(given), y[given], design.take(given)
        inputs = [
            columns.text[k].codes if k in columns.text else np.nan_to_num(v, nan=-np.inf)
            for k, v in enumerate(columns.numbers.T)
        ]
        cell = _distinct(inputs)[1]
        labels = [key for key in (design.time, design.group, design.station) if key is not None]
        first, source = _distinct([y, cell, *labels])
        if labels:  # then the order given says nothing
            order = np.lexsort((design.weight, source))
            given, source, cell, design = (
                given[order],
                source[order],
                cell[order],
                design.take(order),
            )
        # Rounding makes the sums the same in any order, and at any scale of the weights.
        weight = np.bincount(source, design.weight)
        weight = (weight / weight.max()).astype(np.float32).astype(float).clip(min=1e-30)
        return cls(columns.take(first), y[first], weight, given, source, cell, design)

    @property
    def count(self) -> float:
        """How many rows there are, if each that was given is independent."""
        return kish(self.design.weight)

    @property
    def only_copies(self) -> bool:
        """Whether rows that share their inputs share everything, as rows entered twice do.

        Rows that coincide by chance would sometimes differ in y.
        """
        return len(_distinct([self.cell, self.y[self.source]])[0]) == self.cell.max() + 1

    @property
    def tallies(self) -> Floats:
        """The weights as numbers of rows, in which copies do not count again."""
        count = kish(self.weight) if self.only_copies else self.count
        return self.weight * (count / self.weight.sum())


def read_design(X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Columns, Design]:
    return read_inputs(X), Design.read(X, y, sample_weight, groups)
