"""tau: how many rows it takes to hold one row's worth of independent information.

One rule serves series, stations that share dates, groups and repeated rows. Sum the products of
the residuals over the pairs of rows that may depend on each other, each pair weighted by how
alike its inputs are, and divide by the sum over single rows. That is the factor by which the
dependence inflates the variance of a linear fit (Liang and Zeger, 1986; Driscoll and Kraay, 1998).
"""

import numpy as np

from ..._core.types import Floats, Ints, Singles
from ..._stats.series import autocorrelation, initial_sequence, lagged_products, slots, totals
from .table import Table

#: An excess of this many standard errors is put down to chance, and a larger one is shrunk
#: smoothly (the garrote of Breiman, 1995).
_CHANCE = 3.0
#: Rows without times are believed to be a series to a degree that rises from none to all
#: between these lag-1 correlations of their residuals. Sorted tables show the weaker ones.
_SERIES = (0.35, 0.65)
#: The same for a network's residuals, which are weaker because it absorbs some of a series.
AFTER_A_NETWORK = (0.3, 0.45)
#: Features beyond this many are projected onto this many random directions.
_MAX_FEATURES = 48


def _sorted_by(y: Floats) -> bool:
    """Whether y runs one way for nearly all its length."""
    steps = np.diff(y)
    rank = np.argsort(np.argsort(y, kind="stable"))
    one_way = min((steps > 0).sum(), (steps < 0).sum()) <= 0.02 * np.count_nonzero(steps)
    return bool(one_way or abs(np.corrcoef(rank, np.arange(len(y)))[0, 1]) > 0.999)


def belief_in_order(table: Table, residuals: Floats, ramp: tuple[float, float] = _SERIES) -> float:
    """How far the order of the given rows can be taken for time, from 0 to 1."""
    if table.design.time is not None:
        return 1.0
    if table.design.group is not None:
        return 0.0
    # A row that follows its own copy says nothing of time.
    rows = table.source[np.r_[True, np.diff(table.source) != 0]]
    if len(rows) < 20 or _sorted_by(table.y[rows]):
        return 0.0
    lagged = np.mean([autocorrelation(r[rows])[1] for r in residuals])
    return float(np.interp(lagged, ramp, [0, 1]) ** 2)


def _likeness(X: Singles) -> Floats:
    """Rows whose dot product is how alike their inputs are. The constant counts as one input."""
    centred = X - X.mean(axis=0, dtype=float)
    size, centred = X.shape[1], (centred / (centred.std(axis=0) + 0.1)).clip(-3, 3)
    if size > _MAX_FEATURES:
        centred = centred @ np.random.default_rng(0).normal(size=(size, _MAX_FEATURES))
        centred /= np.sqrt(_MAX_FEATURES)
    return np.column_stack([np.ones(len(X)), centred])


def _beyond_chance(excess: float, variance: float) -> float:
    return max(0.0, excess - _CHANCE**2 * variance / excess) if excess > 0 else 0.0


def _shared(labels: Ints, scores: Floats) -> tuple[float, float]:
    """The sum over pairs with the same label, and its variance if they are independent."""
    sizes = np.einsum("nd,nd->n", scores, scores)
    excess = np.sum(totals(labels, scores) ** 2) - sizes.sum()
    # A pair's product varies as their sizes do, times the mean square of their likeness.
    order = np.argsort(labels, kind="stable")
    same = labels[order][1:] == labels[order][:-1]
    a, b = order[1:][same], order[:-1][same]
    alike = np.sum(np.einsum("nd,nd->n", scores[a], scores[b]) ** 2) / (
        sizes[a] @ sizes[b] + 1e-300
    )
    return float(excess), float(
        2 * alike * (np.sum(np.bincount(labels, sizes) ** 2) - sizes @ sizes)
    )


def _serial(slot: Ints, scores: Floats) -> float:
    series = totals(slot, scores)
    products = lagged_products(series)
    whole, n_lags = initial_sequence(products)
    at_once = _beyond_chance(*_shared(slot, scores))
    single = 4 * np.sum(np.einsum("nd,nd->n", series[1:], series[:-1]) ** 2)
    return at_once + _beyond_chance(whole - products[0], single * max(n_lags - 1, 1))


def inflation(table: Table, X: Singles, residuals: Floats, belief: float) -> float:
    """tau. ``residuals`` has a row for each output, and a column for each distinct row.

    ``belief`` is a `belief_in_order`.
    """
    design, likeness = table.design, _likeness(X)[table.source]
    if len(residuals) > 2:  # the strongest two patterns among the classes
        residuals = np.linalg.eigh(residuals @ residuals.T)[1][:, -2:].T @ residuals
    scores = np.hstack([likeness * (design.weight * r[table.source])[:, None] for r in residuals])
    excesses = [
        _beyond_chance(*_shared(labels, scores))
        for labels in (table.cell, design.group)
        if labels is not None
    ]
    if belief:
        slot = np.arange(len(scores)) if design.time is None else slots(design.time)[0]
        excesses.append(belief * _serial(slot, scores))
    return 1 + max(excesses) / (float(np.sum(scores**2)) or 1.0)
