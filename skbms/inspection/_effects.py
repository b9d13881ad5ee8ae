"""Relevance, slopes and response curves, from a `Probe` of each input."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.types import Floats, Ints
from .._data.reading.dates import as_dates
from .._utils.reports import Report
from .._utils.validation import central_levels, check_count, check_number
from ._probe import FEW_VALUES, Probe

#: Each point of a curve costs a prediction of hundreds of rows.
_MAX_POINTS = 10_000
#: Rows that are predicted at once, and those over which a surface averages.
_BATCH, _SURFACE_ROWS = 8000, 100
#: The values to try, as they are shown, and a function from their places to a column.
Grid = tuple[Any, Callable[[Ints], Any]]


def _slopes(probe: Probe, position: int) -> Floats:
    """Shaped (row, draw, output), for the rows in which the column is known."""
    column = probe.columns.numbers[:, position]
    values, own = np.unique(column[~np.isnan(column)]), column[probe.rows]
    if len(values) < 2:  # then the training rows must say how far a step is
        column = np.r_[column, probe.trained_on(position)]
        values = np.unique(column[~np.isnan(column)])
    if len(values) < 2 or np.isnan(own).all():
        return np.nan * probe.outputs({position: probe.borrowed(position, probe.rows)})
    if len(values) <= FEW_VALUES:
        at = np.searchsorted(values, own)
        low, high = (values[(at + k).clip(0, len(values) - 1)] for k in (-1, 1))
    else:  # differences stay within the column's range, outside which a transformer may fail
        low, high = (np.clip(own + k * np.nanstd(column), *values[[0, -1]]) for k in (-0.05, 0.05))
    rise = probe.outputs({position: high}) - probe.outputs({position: low})
    return rise[~np.isnan(own)] / (high - low)[~np.isnan(own), None, None]


def _table(keys: dict[str, Any], name: str, draws: Any, probe: Probe, levels: Floats) -> Report:
    """From draws shaped (label, draw, output). Each key has a list or an array of the labels."""
    count, columns = np.shape(draws)[2], dict[str, Any]()
    for key, labels in keys.items():
        repeated = np.repeat(labels, count)
        columns[key] = repeated if isinstance(labels, np.ndarray) else repeated.tolist()
    if count > 1:
        columns["class"] = probe.output.classes * len(draws)
    lower, upper = np.quantile(draws, levels, axis=1).reshape(2, -1)
    columns |= {name: np.mean(draws, axis=1).ravel(), "lower": lower, "upper": upper}
    named = count == 1 and probe.output.classes != [None]
    return Report(columns, notes=[f"This is of the {probe.output.name}."] * named)


def _periods(probe: Probe, position: int, donors: Ints, n_points: int) -> Grid:
    """Each point averages over a period, since single dates would alias the week and the day."""
    days = probe.columns.numbers[donors, position]
    cycle = max([k for k in (1, 7) if len(days) > n_points and np.ptp(days) >= 2 * k] or [0])
    periods = np.arange(len(days))
    if cycle:
        length = cycle * np.ceil((np.ptp(days) + 1e-6) / cycle / n_points)
        periods = np.unique((days - days[0]) // length, return_inverse=True)[1]
        # What is left over at the end would be part of a week, and joins the period before.
        periods = periods.clip(max=max(periods[-1] - 1, 0))
    starts, counts = np.unique(periods, return_index=True, return_counts=True)[1:]

    def column(places: Ints) -> Any:
        turns = (np.arange(len(places)) % len(probe.rows) + 0.5) / len(probe.rows)
        return probe.borrowed(
            position, donors[starts[places] + (turns * counts[places]).astype(int)]
        )

    return as_dates(days[starts + counts // 2]).to_numpy("datetime64[s]"), column


def _grid(probe: Probe, position: int, n_points: int) -> Grid:
    column, labels = probe.columns.numbers[:, position], probe.category(position)
    grid: Any
    if labels is None:
        grid, donors = np.unique(column, return_index=True)
        grid, donors = grid[~np.isnan(grid)], donors[~np.isnan(grid)]
        if position in probe.columns.dates:
            return _periods(probe, position, donors, n_points)
        if len(grid) > n_points:
            low, high = np.nanquantile(column, [0.01, 0.99])
            grid = np.linspace(low, high, n_points)
        return grid, lambda places: grid[places]
    codes, donors, counts = np.unique(labels.codes, return_index=True, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[:n_points])
    grid, donors = [labels.levels[k] or "(missing)" for k in codes[common]], donors[common]
    if position not in probe.columns.text:
        donors = donors[np.argsort(column[donors])]
        grid = column[donors]
    return grid, lambda places: probe.borrowed(position, donors[places])


def _responses(probe: Probe, features: dict[str, Any], n_points: int, levels: Floats) -> Report:
    """The mean forecast at every combination of these inputs' values."""
    check_count(n_points, "n_points", 2)
    check_number(n_points, "n_points", high=int(_MAX_POINTS ** (1 / len(features))))
    positions, size = probe.positions(list(features.values())), len(probe.rows)
    if len(set(positions)) < len(positions):
        raise ValueError("A surface needs two different inputs.")
    grids, columns = zip(*(_grid(probe, k, n_points) for k in positions), strict=True)
    if not all(map(len, grids)):
        raise ValueError(f"X has no values to try in {list(features.values())}.")
    places, draws = np.indices([*map(len, grids)]).reshape(len(grids), -1), list[Floats]()
    for part in np.array_split(places, 1 + places.shape[1] * size // _BATCH, axis=1):
        values = (column(np.repeat(own, size)) for column, own in zip(columns, part, strict=True))
        found = probe.outputs(dict(zip(positions, values, strict=True)))
        draws += list(found.reshape(-1, size, *found.shape[1:]).mean(axis=1))
    keys = {
        key: grid[own] if isinstance(grid, np.ndarray) else [grid[k] for k in own]
        for key, grid, own in zip(features, grids, places, strict=True)
    }
    return _table(keys, "response", draws, probe, levels)


def input_relevance(
    estimator: Any,
    X: Any,
    *,
    features: Sequence[Any] | None = None,
    quantile: float | None = None,
    coverage: float = 0.9,
) -> Report:
    """The standard deviation of y that each input accounts for, most relevant first.

    That is the root mean square change in the forecast when a row takes the input from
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
    quantile : float, default=None
        Follow this quantile of the forecast, and not its mean.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, probe, found = central_levels(coverage), Probe(estimator, X, quantile), {}
    for position in probe.positions(features):
        donors = np.concatenate(probe.pairs(position))
        first, second = np.split(probe.outputs({position: probe.borrowed(position, donors)}), 2)
        moves = (first - second) / np.sqrt(2)
        # Each draw is measured along the mean pattern of moves. Its own root mean square would
        # count posterior uncertainty as relevance.
        pattern = moves.mean(axis=1)
        length = np.linalg.norm(pattern) * np.sqrt(len(pattern)) or 1.0
        found[str(probe.names[position])] = (np.einsum("nc,nkc->k", pattern, moves) / length).clip(
            0
        )
    names = sorted(found, key=lambda name: -found[name].mean())
    return _table({"input": names}, "relevance", [found[n][:, None] for n in names], probe, levels)


def sensitivities(
    estimator: Any,
    X: Any,
    *,
    features: Sequence[Any] | None = None,
    quantile: float | None = None,
    coverage: float = 0.9,
) -> Report:
    """The forecast's mean slope against each numeric input over the rows of ``X``, in their units.

    Columns: ``input``, ``slope``, ``lower``, ``upper``. An input that never varies has NaN.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    features : list of str or int, default=None
        The columns to report, by name or position. None takes all.
    quantile : float, default=None
        Follow this quantile of the forecast, and not its mean.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, probe = central_levels(coverage), Probe(estimator, X, quantile)
    wanted = probe.positions(features)
    numeric = [
        position
        for position in wanted
        if probe.category(position) is None and position not in probe.columns.dates
    ]
    others = [probe.names[position] for position in wanted if position not in numeric]
    note = f"Categories and dates are not numeric, and have no slope: {others}. See response_curve."
    if not numeric or (others and features is not None):
        raise ValueError(note)
    draws = [_slopes(probe, position).mean(axis=0) for position in numeric]
    report = _table(
        {"input": [str(probe.names[k]) for k in numeric]}, "slope", draws, probe, levels
    )
    report.notes += [note] if others else []
    return report


def response_curve(
    estimator: Any,
    X: Any,
    feature: Any,
    *,
    n_points: int = 25,
    quantile: float | None = None,
    coverage: float = 0.9,
) -> Report:
    """Partial dependence: the mean forecast over the rows of ``X`` as one input is varied.

    A number runs from its 1st to its 99th percentile, or over its own values if it has no more
    than ``n_points``. A category takes its commonest ``n_points`` levels, and dates are
    averaged over periods of whole weeks or days. Columns: ``value``,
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
    quantile : float, default=None
        Follow this quantile of the forecast, and not its mean.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, probe = central_levels(coverage), Probe(estimator, X, quantile)
    return _responses(probe, {"value": feature}, n_points, levels)


def response_surface(
    estimator: Any,
    X: Any,
    features: Sequence[Any],
    *,
    n_points: int = 15,
    quantile: float | None = None,
    coverage: float = 0.9,
) -> Report:
    """`response_curve` for two inputs at once, which shows how they interact.

    Columns: the ``first`` input's value, the ``second``'s, ``response``, ``lower``, ``upper``.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        Inputs, with the columns that `fit` had.
    features : pair of str or int
        The columns to vary, by name or position.
    n_points : int, default=15
        The most values to try of each.
    quantile : float, default=None
        Follow this quantile of the forecast, and not its mean.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    if isinstance(features, str) or np.shape(features) != (2,):
        raise ValueError(f"features must be a pair of columns, got {features!r}.")
    levels, probe = central_levels(coverage), Probe(estimator, X, quantile, _SURFACE_ROWS)
    return _responses(probe, {"first": features[0], "second": features[1]}, n_points, levels)
