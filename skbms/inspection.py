"""What a fitted network has learnt about each input, with credible intervals.

These take a BayesianMLPRegressor, or a Pipeline or search that ends in one, and work on the
user's own columns. Each is worked out for every posterior draw, without the noise.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, check_array

from ._base import unwrap
from ._core.kernels import Floats
from ._report import Report
from ._validation import central_levels, check_count

__all__ = ["input_relevance", "response_curve", "sensitivities"]

#: Larger tables are represented by this many of their rows.
_MAX_ROWS = 256


class _Probe:
    """Rows of X whose columns can be changed one at a time."""

    def __init__(self, estimator: Any, X: Any) -> None:
        self.estimator, self.framed = estimator, hasattr(X, "columns")
        self.X = X if self.framed else check_array(X, dtype=np.float64, ensure_all_finite=False)
        self.names = list(X.columns) if self.framed else [f"x{k}" for k in range(self.X.shape[1])]
        self.rows = np.sort(np.random.default_rng(0).permutation(len(self.X))[:_MAX_ROWS])
        self.sample = _safe_indexing(self.X, self.rows)

    def position(self, feature: Any) -> int:
        if feature in self.names:
            return self.names.index(feature)
        if isinstance(feature, int | np.integer) and 0 <= feature < len(self.names):
            return int(feature)
        raise ValueError(f"X has no column {feature!r}. Its columns are {self.names}.")

    def column(self, position: int) -> Floats:
        try:
            return np.asarray(_safe_indexing(self.X, position, axis=1), dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"Column {self.names[position]!r} is not numeric, so it has no slope. Name the "
                "numeric columns in `features`."
            ) from error

    def outputs(self, position: int, values: Floats) -> Floats:
        """Shaped (row, draw), with one column replaced."""
        if self.framed:
            columns = {name: self.sample[name] for name in self.names}
            changed = type(self.sample)({**columns, self.names[position]: values})
        else:
            changed = self.sample.copy()
            changed[:, position] = values
        model, inputs = unwrap(self.estimator, changed, "log_evidence_")
        return np.concatenate([f.draws for _, f in model._forecasts(inputs, False)])

    def slopes(self, features: Sequence[Any] | None) -> Iterator[tuple[str, float, Floats]]:
        """Each input's name, standard deviation, and slopes shaped (row, draw)."""
        for position in map(self.position, self.names if features is None else features):
            column = self.column(position)
            spread, ends = float(np.nanstd(column)), (np.nanmin(column), np.nanmax(column))
            # Differences stay within the column's range, outside which a transformer may fail.
            low, high = (np.clip(column[self.rows] + k * spread, *ends) for k in (-0.01, 0.01))
            rise = self.outputs(position, high) - self.outputs(position, low)
            run = np.where(high > low, high - low, np.inf)
            yield str(self.names[position]), spread, rise / run[:, None]


def _intervals(name: str, draws: Floats, levels: Floats) -> dict[str, Floats]:
    lower, upper = np.quantile(draws, levels, axis=1)
    return {name: draws.mean(axis=1), "lower": lower, "upper": upper}


def input_relevance(
    estimator: Any, X: Any, *, features: Sequence[Any] | None = None, coverage: float = 0.9
) -> Report:
    """How far y moves when an input moves by one standard deviation, most relevant first.

    That is the root mean square of the posterior mean slope over the rows of ``X``, times the
    input's standard deviation, in the units of y. An irrelevant input's interval starts at or
    near zero. Columns: ``input``, ``relevance``, ``lower``, ``upper``.
    """
    levels, found = central_levels(coverage), {}
    for name, spread, slopes in _Probe(estimator, X).slopes(features):
        # Each draw is measured along the mean pattern of slopes. Its own root mean square would
        # count posterior uncertainty as relevance.
        pattern = slopes.mean(axis=1)
        length = np.linalg.norm(pattern) * np.sqrt(len(pattern)) or 1.0
        found[name] = (spread * pattern @ slopes / length).clip(min=0)
    names = sorted(found, key=lambda name: -found[name].mean())
    draws = np.array([found[name] for name in names])
    return Report({"input": names, **_intervals("relevance", draws, levels)})


def sensitivities(
    estimator: Any, X: Any, *, features: Sequence[Any] | None = None, coverage: float = 0.9
) -> Report:
    """The mean slope of y against each input over the rows of ``X``, in their own units.

    Columns: ``input``, ``slope``, ``lower``, ``upper``.
    """
    levels = central_levels(coverage)
    found = {name: s.mean(axis=0) for name, _, s in _Probe(estimator, X).slopes(features)}
    draws = np.array(list(found.values()))
    return Report({"input": list(found), **_intervals("slope", draws, levels)})


def response_curve(
    estimator: Any, X: Any, feature: Any, *, n_points: int = 25, coverage: float = 0.9
) -> Report:
    """Partial dependence: the mean output over the rows of ``X`` as one input is varied.

    The input runs from its 1st to its 99th percentile. Columns: ``value``, ``response``,
    ``lower``, ``upper``.
    """
    levels, probe = central_levels(coverage), _Probe(estimator, X)
    check_count(n_points, "n_points", 2)
    position = probe.position(feature)
    low, high = np.nanquantile(probe.column(position), [0.01, 0.99])
    grid = np.linspace(low, high, n_points)
    draws = [probe.outputs(position, np.full(len(probe.rows), v)).mean(axis=0) for v in grid]
    return Report({"value": grid, **_intervals("response", np.array(draws), levels)})
