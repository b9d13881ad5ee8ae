"""tau: how many rows it takes to hold one row's worth of independent information.

One rule serves series, stations that share dates, groups and repeated measurements. Sum the
products of the residuals over the pairs of rows that may depend on each other, each pair weighted
by how alike its inputs are, and divide by the sum over single rows. That is the factor by which the
dependence inflates the variance of a linear fit (Liang and Zeger, 1986; Driscoll and Kraay, 1998).
That is for the slopes. The level may be far less sure, which the error model allows for.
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
_SERIES = (0.4, 0.7)
#: Features beyond this many are projected onto this many random directions.
_MAX_FEATURES = 48


def _sorted_by(y: Floats) -> bool:
    """Whether y runs one way for nearly all its length."""
    steps = np.diff(y)
    return bool(min((steps > 0).sum(), (steps < 0).sum()) <= 0.02 * np.count_nonzero(steps))


def belief_in_order(table: Table, residuals: Floats) -> float:
    """How far the order of the given rows can be taken for time, from 0 to 1."""
    if table.design.time is not None:
        return 1.0
    if table.design.group is not None:
        return 0.0
    rows = table.source[table.steps]
    if _sorted_by(table.y[rows]):
        return 0.0
    lagged = np.mean([autocorrelation(r[rows])[1] for r in residuals])
    return float(np.interp(lagged, _SERIES, [0, 1]) ** 2)


def _likeness(X: Singles) -> Floats:
    """Rows whose dot product is how alike their inputs are."""
    centred = X - X.mean(axis=0, dtype=float)
    size, centred = X.shape[1], (centred / (centred.std(axis=0) + 0.1)).clip(-3, 3)
    if size > _MAX_FEATURES:
        centred = centred @ np.random.default_rng(0).normal(size=(size, _MAX_FEATURES))
        centred /= np.sqrt(_MAX_FEATURES)
    return centred if size else np.ones((len(X), 1))


def _beyond_chance(excess: float, variance: float) -> float:
    return max(0.0, excess - _CHANCE**2 * variance / excess) if excess > 0 else 0.0


def _squares(scores: Floats) -> Floats:
    return np.einsum("nd,nd->n", scores, scores)


def _shared(labels: Ints, scores: Floats, sizes: Floats, repeats: Floats | float = 1.0) -> float:
    """The sum over pairs of observations with the same label, as far as it is beyond chance.

    Each row of ``scores`` is the total of its ``repeats``, whose squares add up to its size.
    """
    if np.bincount(labels).max() == 1 and np.max(repeats) == 1:
        return 0.0
    excess = np.sum(totals(labels, scores) ** 2) - sizes.sum()
    # A pair's product varies as their sizes do, times the mean square of their likeness.
    order, squares = np.argsort(labels, kind="stable"), _squares(scores)
    same = labels[order][1:] == labels[order][:-1]
    a, b = order[1:][same], order[:-1][same]
    products = np.einsum("nd,nd->n", scores[a], scores[b])
    alike = (products @ products + 1e-300) / (squares[a] @ squares[b] + 1e-300)
    pairs = np.sum(np.bincount(labels, sizes) ** 2) - np.sum(sizes**2 / repeats)
    return _beyond_chance(float(excess), float(2 * alike * max(pairs, 0)))


def _serial(series: Floats) -> float:
    """The sum over pairs of different times, as far as it is beyond chance."""
    products = lagged_products(series)
    whole, n_lags = initial_sequence(products)
    single = 4 * np.sum(np.einsum("nd,nd->n", series[1:], series[:-1]) ** 2)
    return _beyond_chance(whole - products[0], single * max(n_lags - 1, 1))


def _in_given_order(table: Table, scores: Floats) -> Floats:
    """The scores as a series. A copy is where it first occurs, and a run of equal rows is one."""
    source, share = table.source, table.design.weight
    share = share / np.bincount(source, share)[source]
    if (copied := table.repeats < table.occurrences).any():
        share[copied[source]] = 0
        share[np.unique(source, return_index=True)[1][copied]] = 1
    source, share = source[share > 0], share[share > 0]
    runs = np.r_[0, np.cumsum(np.diff(source) != 0)]
    return totals(runs, scores[source] * share[:, None])


def cells_vary(table: Table) -> bool:
    """Whether rows with the same inputs ever differ in y. If not, y follows a rule."""
    some = np.empty(table.cell.max() + 1)
    some[table.cell] = table.y
    return bool((some[table.cell] != table.y).any())


def inflation(
    table: Table, X: Singles, residuals: Floats, belief: float, variances: Floats | None = None
) -> float:
    """tau. ``residuals`` has a row for each output, and a column for each distinct row.

    ``belief`` is a `belief_in_order`. ``variances`` are the residuals' according to their model.
    Without them, the tiny residuals of a nearly certain outcome would look like shared noise.
    """
    design, weight, repeats = table.design, table.weight, table.repeats
    likeness, shares = _likeness(X) * weight[:, None], [0.0]
    if cells_vary(table):
        lengths = np.sqrt(_squares(likeness))
        spread = (residuals**2 if variances is None else variances).sum(axis=0)
        sizes = spread * lengths**2 / repeats
        excess = _shared(table.cell, (residuals * lengths).T, sizes, repeats)
        shares.append(excess / (sizes.sum() or 1.0))
    if len(residuals) > 2:  # the strongest two patterns among the classes
        residuals = np.linalg.eigh(residuals @ residuals.T)[1][:, -2:].T @ residuals
    scores = np.hstack([likeness * r[:, None] for r in residuals])
    sizes = _squares(scores) / repeats
    total = sizes.sum() or 1.0
    if design.group is not None:
        shares.append(_shared(table.distinct(design.group), scores, sizes, repeats) / total)
    if design.time is not None:
        slot = table.distinct(slots(design.time)[0])
        shares.append(
            (_shared(slot, scores, sizes, repeats) + _serial(totals(slot, scores))) / total
        )
    elif belief:
        series = _in_given_order(table, scores)
        shares.append(belief * _serial(series) / (_squares(series).sum() or 1.0))
    return float(np.float32(1 + max(shares)))  # so that the order of a sum cannot alter a fit
