"""Training data as one record, whatever order it came in and however often a row was repeated."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.types import Flags, Floats, Ints
from ..._stats.robust import sums
from ..reading.frames import Columns
from .copies import agree_by_nature
from .design import Design


def kish(weight: Floats, parts: Floats | float = 1.0) -> float:
    """How many equally weighted rows would be as informative (Kish, 1965).

    Each weight may be the total of so many equal ``parts``.
    """
    weight = weight / weight.max()
    return float(weight.sum() ** 2 / np.sum(weight**2 / parts))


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
    weight: Floats  # each one's total, over the greatest
    cell: Ints  # the same for rows with the same inputs
    occurrences: Floats  # how often it was given, as a row or as a count
    repeats: Floats  # the separate observations among those: all of them, or 1 for copies
    n_given: float  # the number of rows, with copies. It does not depend on the inputs
    count: float  # the same without copies
    # For each of the given rows that are kept:
    given: Ints  # its position
    source: Ints  # which distinct row it is
    design: Design

    @classmethod
    def build(cls, columns: Columns, y: Floats, design: Design, keep: Flags) -> Table:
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
            given, source, design = given[order], source[order], design.take(order)
        columns, y, cell = columns.take(first), y[first], cell[first]
        occurrences = total = sums(source, design.weight)
        if not design.counted:
            occurrences = (1 / sums(source, (design.weight / total[source]) ** 2)).round(9)
        repeats = np.where(agree_by_nature(columns, y, cell, occurrences), occurrences, 1.0)
        # Rounding makes the sums the same in any order, and at any scale of the weights.
        weight = (total / total.max()).astype(np.float32).astype(float).clip(min=1e-30)
        n_given, count = (float(np.float32(kish(total, parts))) for parts in (occurrences, repeats))
        if design.weight.min() > 1 and len(y) < len(given) / 2 and count > len(given):
            warnings.warn(
                f"sample_weight has whole numbers, so it is read as counts of {n_given:,.0f} rows. "
                "But most rows recur, which is unusual in a tally. If these are survey weights or "
                "exposures, divide them by their sum. If they are counts, add up those of equal "
                "rows to silence this.",
                stacklevel=2,
            )
        return cls(
            columns, y, weight, cell, occurrences, repeats, n_given, count, given, source, design
        )

    @property
    def tallies(self) -> Floats:
        """The weights as numbers of rows, in which copies do not count again."""
        return self.weight * (self.count / self.weight.sum())

    @property
    def steps(self) -> Flags:
        """Which given rows make up a series. Without times, a run of equal rows is one step."""
        return np.r_[True, np.diff(self.source) != 0] | (self.design.time is not None)

    def distinct(self, values: Any) -> Any:
        """For each distinct row, one of the entries that its given rows have."""
        found = np.empty(len(self.y), dtype=values.dtype)
        found[self.source] = values
        return found
