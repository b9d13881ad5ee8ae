"""Telling a slip of the keyboard in y from a real extreme.

Heavy tails absorb a modest slip. A gross one would set the scale of the whole fit, and one past a
limit would hide that limit. So these are left out, but only if nothing bears them out: neither
other rows like them, nor their own inputs.
"""

import numpy as np

from ..._core.types import Flags, Floats
from ..._stats.ridge import Ridge
from ..._stats.robust import FAR, bulk, ranks, stand_out
from ..features.encoder import Encoder
from ..rows.table import Table

#: Outliers in more than this share of the rows are part of the distribution.
_RARE = 0.01


def _past_a_pile(y: Floats, repeats: Floats) -> Flags:
    """A lone row above what is otherwise plainly a ceiling, such as 110 among many of 100."""
    values, which = np.unique(-y, return_inverse=True)
    counts, gaps = np.bincount(which, repeats), np.diff(values / 2)
    lone = len(values) > 2 and counts[0] == 1 and gaps[0] / FAR > gaps[1]
    return (which == 0) & bool(lone and counts[1] > FAR * counts[2])


def find_slips(table: Table) -> Flags:
    """Which of the distinct rows have one."""
    y, repeats, slips = table.y, table.repeats, np.zeros(len(table.y), dtype=bool)
    low, high = bulk(y, repeats)
    for side, far in ((-1, y < low), (1, y > high)):
        far = far if far.any() else _past_a_pile(side * y, repeats)
        if not 0 < repeats[far].sum() <= max(1, _RARE * repeats.sum()):
            continue
        order = side * ranks(y, repeats)
        ridge = Ridge(Encoder.fit(table.columns, repeats, order[None], True, False, 0)[1], repeats)
        # Rows stand out by unusual inputs, by a forecast that is extreme, or by being alike.
        scores = [ridge.leverage, *(t - ridge.residuals(t)[1] for t in (order, far.astype(float)))]
        if not any(stand_out(score, far) for score in scores[: 2 + (far.sum() > 1)]):
            slips |= far
    return slips


def log_density_of_slips(table: Table, slips: Flags) -> float:
    """What the evidence is charged for them, so that fits can be compared whichever they drop.

    A slip has about one chance in the number of rows, and may be of any order of magnitude.
    """
    distance = abs(table.y[slips] / 2 - np.median(table.y) / 2)
    return float(-table.occurrences[slips] @ (np.log(distance) + np.log(2 * table.n_given)))
