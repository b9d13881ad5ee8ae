"""Which columns' trends go on beyond the training rows, and from where."""

import numpy as np
from scipy.special import expit

from .._core.model.posterior import Posterior
from .._core.model.rows import Rows
from .._core.types import Floats, Singles
from .._data.features.numbers import Numbers
from .._data.prepared import Prepared
from .._predict.trends import Trends
from .._stats.series import integrated_time

#: Each outlook follows the columns that have at least this probability of an effect.
_BELIEFS = np.array([0.6, 0.8, 0.25, 0.4])
#: A column's furthest spell is taken to be at most this share of the rows.
_SPELL = 0.025
#: An effect is measured at this many rows, with this many draws.
_ROWS, _DRAWS = 16, 32
#: A column is moved from the middle of its range to these of its quantiles.
_LEVELS = (0, 0.1, 0.25, 0.75, 0.9, 1)


def _belief(squared_score: Floats, error: Floats | float) -> Floats:
    """In an effect, at even odds against none, if its prior spread is y's (Dickey, 1971)."""
    return np.asarray(expit(squared_score / 2 + np.log(np.clip(error, 1e-6, 1))))


def _by_correlation(firsts: Singles, targets: Floats, rows: Rows) -> Floats:
    share = rows.weight / rows.n
    x, y = firsts - (share @ firsts).astype(np.float32), targets - (targets @ share)[:, None]
    squares = ((y * share) @ x) ** 2 / (np.outer(y**2 @ share, share @ x**2) + 1e-30)
    return _belief(rows.n * squares.max(axis=0), rows.n**-0.5)


def _by_network(
    posterior: Posterior, numbers: Numbers, probe: Singles, column: int, places: Floats
) -> float:
    """From what the draws make of moving the column from the first of these places to the rest."""
    values = np.tile(probe, (len(places), 1))
    steps = np.zeros((len(values), len(numbers.columns)))
    steps[:, column] = np.repeat(places, len(probe)) - values[:, column]
    outputs = posterior.outputs(numbers.moved(values, steps))[:, : posterior.network.n_means]
    start, *others = np.split(outputs[..., : len(values)], len(places), axis=-1)
    effects = np.array(others) - start
    variances = effects.var(axis=1).mean(axis=(1, 2)) + 1e-12
    squares = np.mean(effects.mean(axis=1) ** 2, axis=(1, 2))
    return float(_belief((squares / variances).max(), np.sqrt(np.median(variances))))


def _usual(series: Singles, box: Floats) -> Floats:
    """In a series, the furthest values of a slow column are one spell, and the next may differ."""
    ends = box.copy()
    for k, column in enumerate(series.T):
        if spell := int(min(integrated_time(column.astype(float)) - 1, _SPELL * len(series))):
            inner = np.sort(column)[[spell, -1 - spell]].clip(*box[:, k])
            ends[:, k] = inner if np.ptp(inner) else box[:, k]
    return ends


def fit_trends(
    data: Prepared, rows: Rows, posterior: Posterior, probe: Singles, series: bool
) -> Trends | None:
    """A column has an effect if either the network or its own correlation with y shows one.

    The network alone would doubt each of two columns that say the same.
    """
    numbers = data.encoder.numbers
    if numbers.box is None:
        return None
    firsts, few = rows.X[:, : len(numbers.columns)], posterior.thinned(_DRAWS)
    belief, labels = _by_correlation(firsts, data.targets, rows), data.table.design.labels
    doubted = belief < _BELIEFS.max()
    if labels is not None:
        # A site's number or its height says as much as there are sites, however well it is fitted.
        _, first, label = np.unique(data.table.distinct(labels), True, True)
        fixed = (firsts == firsts[first[label]]).all(axis=0) & (2 * len(first) <= len(label))
        belief[fixed] = _by_correlation(firsts[:, fixed], data.targets, rows.worth(len(first)))
        doubted &= ~fixed
    for k in np.flatnonzero(doubted).tolist():
        places = np.r_[numbers.box[:, k].mean(), np.quantile(firsts[:, k], _LEVELS)]
        belief[k] = max(belief[k], _by_network(few, numbers, probe[:_ROWS], k, places))
    usual = _usual(firsts[data.table.source[data.table.steps]], numbers.box) if series else None
    return Trends(belief > _BELIEFS[:, None], usual)
