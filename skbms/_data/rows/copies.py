"""Telling rows that were entered twice from rows that agree by nature.

Equal rows are separate observations, unless chance could not have made them equal. Chance cannot
repeat a measurement of many digits, nor match a row of many categories in every one.
"""

from typing import Any

import numpy as np

from ..._core.types import Flags, Floats, Ints
from ..._stats.robust import grid_step
from ..reading.frames import Columns

#: Inputs can recur if, on average, this many of the distinct rows would have them by chance.
_CHANCE = 0.1
#: A column is discrete with up to this many values, if its rows outnumber their square.
_FEW_VALUES = 20


def _shares(values: Any, n_rows: float, discrete: bool = False) -> Floats:
    """For each distinct row, the chance that another has its value in this column."""
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    known = distinct[~np.isnan(distinct)]
    discrete |= len(known) <= min(np.sqrt(n_rows), _FEW_VALUES)
    discrete = discrete or bool(grid_step(known) * 2 * len(known) > np.ptp(known))  # a full grid
    chance = np.where(discrete | (counts > 1), counts / len(values), 0.0)
    return np.where(np.nan_to_num(distinct) == 0, 1.0, chance)[which]  # anything can be 0 or a gap


def agree_by_nature(columns: Columns, y: Floats, cell: Ints, occurrences: Floats) -> Flags:
    """For each distinct row, whether its occurrences are separate observations.

    Rows with the same inputs have the same ``cell``. Classes are whole numbers in ``y``.
    """
    if (occurrences == 1).all():
        return np.ones(len(y), dtype=bool)
    n_rows, expected = occurrences.sum(), np.full(len(y), float(len(y)))
    for k, values in enumerate(columns.numbers.T):
        text = columns.text.get(k)
        values = values if text is None else text.codes + 1.0
        expected = expected * _shares(values, n_rows, text is not None)
    # Columns may depend on each other, so also ask how often inputs do recur in unequal rows.
    observed = np.mean(np.bincount(cell)[cell] > 1)
    by_chance = (np.maximum(expected, observed) >= _CHANCE) & (_shares(y, n_rows) > 0)
    # Copying does not single out one row. A pile of them is a state, such as a plant at rest.
    pile = occurrences > np.sqrt(len(y))
    return np.asarray(by_chance | (pile & (np.median(occurrences) == 1)))
