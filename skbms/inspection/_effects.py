"""Relevance, slopes and response curves, from a `Probe` of each input."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.types import Floats
from .._utils.reports import Report
from .._utils.validation import central_levels, check_count, check_number
from ._probe import FEW_VALUES, Probe

#: Each point of a curve costs a prediction of hundreds of rows.
_MAX_POINTS = 10_000


def _slopes(probe: Probe, position: int) -> Floats:
    """Shaped (row, draw, output), for the rows in which the column is known."""
    column = probe.columns.numbers[:, position]
    values, own = np.unique(column[~np.isnan(column)]), column[probe.rows]
    if len(values) < 2 or np.isnan(own).all():
        return np.zeros_like(probe.borrowing(position, probe.rows))
    if len(values) <= FEW_VALUES:
        at = np.searchsorted(values, own)
        low, high = (values[(at + k).clip(0, len(values) - 1)] for k in (-1, 1))
    else:  # differences stay within the column's range, outside which a transformer may fail
        low, high = (np.clip(own + k * np.nanstd(column), *values[[0, -1]]) for k in (-0.05, 0.05))
    rise = probe.outputs(position, high) - probe.outputs(position, low)
    return rise[~np.isnan(own)] / (high - low)[~np.isnan(own), None, None]


def _table(key: str, labels: Any, name: str, draws: Any, probe: Probe, levels: Floats) -> Report:
    """From draws shaped (label, draw, output)."""
    count = np.shape(draws)[2]
    columns: dict[str, Any] = {key: np.repeat(labels, count)}
    if not isinstance(labels, np.ndarray):
        columns[key] = columns[key].tolist()
    if count > 1:
        columns["class"] = probe.classes * len(labels)
    lower, upper = np.quantile(draws, levels, axis=1).reshape(2, -1)
    return Report(columns | {name: np.mean(draws, axis=1).ravel(), "lower": lower, "upper": upper})


def input_relevance(
    estimator: Any, X: Any, *, features: Sequence[Any] | None = None, coverage: float = 0.9
) -> Report:
    """The standard deviation of y that each input accounts for, most relevant first.

    That is the root mean square change in the posterior mean when a row takes the input from
    another row of ``X``, over the root of 2. For a straight line it is the slope times the input's
    standard deviation. An irrelevant input's interval starts at or near zero. Columns: ``input``,
    ``relevance``, ``lower``, ``upper``.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    features : list of str or int, default=None
        The columns to report, by name or position. None takes all.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, probe, found = central_levels(coverage), Probe(estimator, X), {}
    for position in probe.positions(features):
        first, second = (probe.borrowing(position, rows) for rows in probe.pairs(position))
        moves = (first - second) / np.sqrt(2)
        # Each draw is measured along the mean pattern of moves. Its own root mean square would
        # count posterior uncertainty as relevance.
        pattern = moves.mean(axis=1)
        length = np.linalg.norm(pattern) * np.sqrt(len(pattern)) or 1.0
        found[str(probe.names[position])] = (np.einsum("nc,nkc->k", pattern, moves) / length).clip(
            0
        )
    names = sorted(found, key=lambda name: -found[name].mean())
    return _table("input", names, "relevance", [found[n][:, None] for n in names], probe, levels)


def sensitivities(
    estimator: Any, X: Any, *, features: Sequence[Any] | None = None, coverage: float = 0.9
) -> Report:
    """The mean slope of y against each numeric input over the rows of ``X``, in their own units.

    Columns: ``input``, ``slope``, ``lower``, ``upper``.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    features : list of str or int, default=None
        The columns to report, by name or position. None takes all.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, probe = central_levels(coverage), Probe(estimator, X)
    wanted = probe.positions(features)
    numeric = [position for position in wanted if probe.category(position) is None]
    others = [probe.names[position] for position in wanted if position not in numeric]
    note = f"Categories are not numeric, so they have no slope: {others}. See response_curve."
    if not numeric or (others and features is not None):
        raise ValueError(note)
    draws = [_slopes(probe, position).mean(axis=0) for position in numeric]
    report = _table("input", [str(probe.names[k]) for k in numeric], "slope", draws, probe, levels)
    report.notes += [note] if others else []
    return report


def response_curve(
    estimator: Any, X: Any, feature: Any, *, n_points: int = 25, coverage: float = 0.9
) -> Report:
    """Partial dependence: the mean output over the rows of ``X`` as one input is varied.

    A number runs from its 1st to its 99th percentile, or over its own values if it has no more
    than ``n_points``. A category takes its commonest ``n_points`` levels. Columns: ``value``,
    ``response``, ``lower``, ``upper``.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    feature : str or int
        The column to vary, by name or position.
    n_points : int, default=25
        The most values to try.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, probe = central_levels(coverage), Probe(estimator, X)
    check_count(n_points, "n_points", 2)
    check_number(n_points, "n_points", high=_MAX_POINTS)
    position, count = probe.position(feature), len(probe.rows)
    column, grid = probe.columns.numbers[:, position], list[Any]()
    if (labels := probe.category(position)) is None:
        grid = np.unique(column[~np.isnan(column)]).tolist()
        if len(grid) > n_points:
            low, high = np.nanquantile(column, [0.01, 0.99])
            grid = np.linspace(low, high, n_points).tolist()
        draws = [probe.outputs(position, np.full(count, value)).mean(axis=0) for value in grid]
    else:
        codes, donors, counts = np.unique(labels.codes, return_index=True, return_counts=True)
        common = np.sort(np.argsort(-counts, kind="stable")[:n_points])
        grid = [labels.levels[code] or "(missing)" for code in codes[common]]
        if position not in probe.columns.text:
            common = common[np.argsort(column[donors[common]])]
            grid = column[donors[common]].tolist()
        draws = [probe.borrowing(position, np.full(count, k)).mean(axis=0) for k in donors[common]]
    values = grid if isinstance(grid[0], str) else np.array(grid)
    return _table("value", values, "response", draws, probe, levels)
