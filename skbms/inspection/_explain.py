"""Shapley contributions, for every posterior draw at once."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._core.types import Floats, Ints
from .._data.reading.frames import as_array, read_columns
from .._data.reading.index import index_of, n_rows, stations_of
from .._fit.result import BACKGROUND_ROWS
from .._utils.limits import check_bytes
from .._utils.reports import Report
from .._utils.validation import central_levels
from ._draws import Output

#: A row's walks start from enough background rows, repeated if need be, to take about this many
#: steps each way. A background of over twice as many rows as that is sampled.
_STEPS = 2000
#: X serves as its own background if it has this many rows, and the model holds none.
_FEWEST = 20


class Explanation(Report):
    """What each input adds to each row's forecast, beside the background's mean forecast.

    Columns: ``input``, its ``value``, ``contribution``, ``lower`` and ``upper``. Several rows add
    ``row``, and three or more classes ``class``. A single row's inputs come largest first.

    Attributes
    ----------
    baseline : float, or an array over the classes
        The background's mean forecast.
    forecast : ndarray of shape (n_rows,) or (n_rows, n_classes)
        Each row's baseline plus its contributions.
    contributions : ndarray of shape (n_rows, n_inputs) or (n_rows, n_inputs, n_classes)
        In the order of ``inputs``, which is that of X.
    inputs : list of str
    output : str
        What is explained, such as "mean forecast".
    """

    baseline: Any
    forecast: Floats
    contributions: Floats
    inputs: list[str]
    output: str


def _pooled(output: Output, X: Any, background: Any) -> tuple[Any, list[str]]:
    """The rows of X and then the background's, as one narwhals frame or array. And any notes."""
    fit, notes = output.network.result_, []
    direct, stored = output.reads(X), fit.background
    if background is None and not (direct and stored is not None):
        if n_rows(X) < _FEWEST:
            raise ValueError(
                "Pass `background`: typical rows to compare with, such as the training X. A model "
                "holds none behind a transformer, under local_effect=False, or from release 0.2."
            )
        background, notes = X, ["The background is X itself."]
    if direct:
        given = stored.columns(fit.schema) if background is None else output.columns(background)
        frames = [part.frame() for part in (output.columns(X), given)]
        return nw.from_native(pd.concat(frames, ignore_index=True)), notes
    if not nw.dependencies.is_into_dataframe(X):
        return np.vstack([as_array(X), as_array(background)]), notes
    first, second = (nw.from_native(t, pass_through=True) for t in (X, background))
    if type(X) is not type(background) or first.columns != second.columns:
        raise ValueError(f"background must be the same kind of frame as X, with {first.columns}.")
    return nw.maybe_reset_index(nw.concat([first, second])), notes


def _mixed(pool: Any, donors: Ints) -> Any:
    """Rows that take each column from the row of the pool that ``donors`` names."""
    if isinstance(pool, np.ndarray):
        return np.take_along_axis(pool, donors, axis=0)
    if pool.implementation.is_pandas():
        columns = pool.to_native().items()
        return pd.DataFrame(
            {k: v.array[rows] for (k, v), rows in zip(columns, donors.T, strict=True)}
        )
    series = [column[rows] for column, rows in zip(pool.iter_columns(), donors.T, strict=True)]
    return series[0].to_frame().with_columns(*series[1:]).to_native()


class _Walks:
    """From background rows to the explained one, changing a column at a time in random order.

    Each order is also taken in reverse, which makes the result exact for interactions in pairs.
    """

    def __init__(self, output: Output, pool: Any, n_explained: int) -> None:
        self.output, self.pool, (total, self.width) = output, pool, pool.shape
        self.rng, n_background = np.random.default_rng(0), total - n_explained
        rows = np.arange(n_explained, total)
        everyone = np.concatenate(
            [self._whole(part).mean(axis=1) for part in np.array_split(rows, 1 + len(rows) // 5000)]
        )
        wanted = max(BACKGROUND_ROWS, _STEPS // max(self.width, 3))
        self.baseline, count = everyone.mean(axis=0), min(n_background, 2 * wanted)
        spread = ((np.arange(count) + 0.5) * n_background / count).astype(int)
        chosen = rows[np.argsort(everyone[:, 0], kind="stable")[spread]]
        self.starts = np.tile(chosen, -(-wanted // count))
        self.unseen, self.first = 1 - count / n_background, self._whole(self.starts)
        turns = self.rng.permuted(np.tile(np.arange(self.width), (len(self.starts), 1)), axis=1)
        self.turns = np.stack([turns, self.width - 1 - turns])  # (direction, start, column)
        size = 16 * self.turns.size * self.first[0].size
        check_bytes(size, f"Explaining {self.width:,} columns", "Use fewer columns or draws.")

    def _whole(self, rows: Ints) -> Floats:
        return self.output(_mixed(self.pool, np.repeat(rows[:, None], self.width, axis=1)))

    def contributions(self, row: int) -> Floats:
        """Shaped (column, draw, class)."""
        changed = self.turns[:, :, None] < np.arange(1, self.width)[:, None]
        donors = np.where(changed, row, self.starts[:, None, None]).reshape(-1, self.width)
        found = self.output(_mixed(self.pool, np.vstack([donors, np.full(self.width, row)])))
        path = np.empty((2, len(self.starts), self.width + 1, *found.shape[1:]))
        path[:, :, 0], path[:, :, -1] = self.first, found[-1]
        path[:, :, 1:-1] = found[:-1].reshape(path[:, :, 1:-1].shape)
        steps = np.take_along_axis(np.diff(path, axis=2), self.turns[..., None, None], axis=2)
        return self._for_all(steps.mean(axis=0))

    def _for_all(self, each: Floats) -> Floats:
        """From those against each start, to the whole background that the starts stand for.

        The gap between the two mean forecasts is shared out by regression, so the sum stays exact,
        and the error of having only some rows widens the interval.
        """
        draws, own, starts = each.mean(axis=0), each.mean(axis=2), self.first.mean(axis=1)
        if not self.unseen:
            return np.asarray(draws)
        gap, starts = self.baseline - starts.mean(axis=0), starts - starts.mean(axis=0)
        slopes = np.einsum("sjc,sc->jc", own, starts) / (np.sum(starts**2, axis=0) + 1e-300)
        error = (own - slopes * starts[:, None]).std(axis=0) * np.sqrt(self.unseen / len(own))
        noise = np.random.default_rng(0).standard_normal(draws.shape[1:2])
        noise = (noise - noise.mean()) / (noise.std() or 1.0)
        return np.asarray(draws + (slopes * gap)[:, None] + error[:, None] * noise[:, None])


def explain(
    estimator: Any,
    X: Any,
    background: Any = None,
    *,
    quantile: float | None = None,
    coverage: float = 0.9,
) -> Explanation:
    """Each column's Shapley contribution to each row's forecast, with a credible interval.

    A row's contributions are in the units of y, and add up to its forecast less the background's
    mean forecast. They say what the model does when a column is swapped for a background row's,
    which need not be what would happen in the world. A row takes a few tenths of a second.

    Parameters
    ----------
    estimator : estimator
        A fitted model, or a Pipeline or search that ends in one.
    X : array or frame of shape (n_samples, n_features)
        The rows to explain, with the columns that `fit` had.
    background : array or frame, default=None
        Rows to compare with. None takes the 100 training rows that the model holds, or else X.
    quantile : float, default=None
        Explain this quantile of the forecast, and not its mean.
    coverage : float, default=0.9
        The probability inside each central interval.
    """
    levels, output = central_levels(coverage), Output(estimator, quantile)
    X = X.to_frame().T.infer_objects() if isinstance(X, pd.Series) else X
    whole = output(X)
    pool, notes = _pooled(output, X, background)
    walks, count, shown = _Walks(output, pool, len(whole)), len(whole), _values(output, X)
    stations = stations_of(X)
    if stations is not None:  # the model may know an offset for each
        shown["(station)"] = [stations.levels[code] for code in stations.codes]
    found = np.empty((3, count, len(shown), len(output.classes)))
    for k in range(count):
        draws = walks.contributions(k)
        if stations is not None:
            rest = whole[k] - walks._whole(np.array([k]))
            draws = np.concatenate([draws, rest])
        found[:, k] = draws.mean(axis=1), *np.quantile(draws, levels, axis=1)
    names = list(shown)
    row, column, kind = np.indices(found.shape[1:]).reshape(3, -1)
    if count == 1:
        order = np.argsort(-abs(found[0, 0]).max(axis=1)[column], kind="stable")
        column, kind = column[order], kind[order]
    labels = list(range(count) if index_of(X) is None else X.index)
    table: dict[str, Any] = {"row": [labels[k] for k in row]} if count > 1 else {}
    table["input"] = [names[k] for k in column]
    table["value"] = [shown[names[k]][r] for r, k in zip(row, column, strict=True)]
    table |= {"class": [output.classes[k] for k in kind]} if kind.any() else {}
    table |= dict(zip(("contribution", "lower", "upper"), found[:, row, column, kind], strict=True))
    result, one = Explanation(table, notes=notes), slice(None) if kind.any() else 0
    result.baseline, result.forecast = walks.baseline[one], whole.mean(axis=1)[:, one]
    result.contributions, result.inputs, result.output = found[0][..., one], names, output.name
    if not kind.any():
        own = f", and this row's is {result.forecast[0]:.5g}" * (count == 1)
        result.verdict = f"The background's {output.name} averages {result.baseline:.5g}{own}."
    return result


def _values(output: Output, X: Any) -> dict[str, list[Any]]:
    """Each column's cells, for showing."""
    framed = nw.dependencies.is_into_dataframe(X)
    columns = output.columns(X) if output.reads(X) else read_columns(X)
    return {
        str(name) if framed else f"x{name}": [
            str(cell).removesuffix(" 00:00:00") if isinstance(cell, pd.Timestamp) else cell
            for cell in cells
        ]
        for name, cells in columns.frame().items()
    }
