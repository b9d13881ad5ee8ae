"""Synthetic data with a known answer, and lagged inputs for daily series."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.signal import lfilter
from sklearn.utils import Bunch

from ._core.types import Floats
from ._data.reading.long_table import LongTable
from ._data.reading.record import Record
from ._utils.validation import check_count, check_number, draw_seeds

__all__ = ["lag_by_date", "make_river", "make_teacher"]


def make_teacher(
    n_samples: int = 300,
    n_features: int = 5,
    n_units: int = 2,
    *,
    noise: float = 0.1,
    random_state: Any = None,
) -> tuple[Floats, Floats]:
    """Synthetic X and y from a tanh network whose units are well separated.

    The units point in orthogonal directions, and the signal has unit variance.

    Parameters
    ----------
    n_samples : int, default=300
        The number of rows.
    n_features : int, default=5
        The number of inputs.
    n_units : int, default=2
        Hidden units in the true network: at most ``n_features``.
    noise : float, default=0.1
        The standard deviation of the noise.
    random_state : int, RandomState, Generator or None, default=None
        A seed makes the result repeatable.
    """
    check_count(n_samples, "n_samples", 2)
    check_count(n_units, "n_units")
    check_count(n_features, "n_features", n_units)
    check_number(noise, "noise", 0)
    rng = np.random.default_rng(draw_seeds(random_state, 1))
    X = rng.normal(size=(n_samples, n_features))
    directions = np.linalg.qr(rng.normal(size=(n_features, n_units)))[0]
    units = np.tanh(1.5 * X @ directions + rng.uniform(-0.7, 0.7, n_units))
    signal = units @ (rng.choice([-1, 1], n_units) * rng.uniform(0.6, 1, n_units))
    return X, signal / signal.std() + noise * rng.normal(size=n_samples)


def make_river(n_days: int = 2000, *, random_state: Any = None) -> Bunch:
    """A synthetic river: forecast salinity a week ahead from today's readings.

    Rain drives a seasonal flow. High flow dilutes the salt, which reaches the lower gauge
    days after the upper one. Rows are consecutive days, so forecast errors overlap.

    Parameters
    ----------
    n_days : int, default=2000
        The length of the record.
    random_state : int, RandomState, Generator or None, default=None
        A seed makes the result repeatable.

    Returns
    -------
    Bunch with ``data`` of shape (n_days, 5), ``target``, ``feature_names`` and ``dates``.
    The first column is today's salinity, which is the persistence forecast.
    """
    check_count(n_days, "n_days", 2)
    rng, warm_up, lead = np.random.default_rng(draw_seeds(random_state, 1)), 200, 7
    day = np.arange(warm_up + n_days + lead)

    def store(inflow: Floats, keep: float) -> Floats:
        return np.asarray(lfilter([1 - keep], [1, -keep], inflow))

    wet = rng.random(len(day)) < 0.3 + 0.22 * np.sin(2 * np.pi * day / 365.25)
    rain = wet * rng.gamma(0.9, 9.0, len(day))
    flow = 300 + 1500 * store(store(rain, 0.75), 0.93)
    upstream = 250 + 650 / (1 + (flow / 3500) ** 3) + 60 * store(rng.normal(size=len(day)), 0.8)
    salinity = store(np.roll(upstream, 3), 0.6) + 25 * store(rng.normal(size=len(day)), 0.7)
    today = day[warm_up:-lead]
    columns = {
        "salinity": salinity[today],
        "salinity_upstream": upstream[today],
        "flow": flow[today],
        "flow_3_days_ago": flow[today - 3],
        "rain": rain[today],
    }
    return Bunch(
        data=np.column_stack(list(columns.values())),
        target=salinity[today + lead],
        feature_names=list(columns),
        dates=np.datetime64("2000-01-01") + np.arange(n_days),
    )


def lag_by_date(
    daily: Any, target: str, lead: int, lags: Mapping[str, Sequence[int]]
) -> tuple[Any, Any]:
    """Inputs and target for a forecast, lagged by calendar days and not by rows.

    These are for fitting and verifying: the latest days have no target yet, and are left out. For
    today's forecast use `skbms.LagForecaster`.

    Parameters
    ----------
    daily : DataFrame
        At most one row a day, with a time index or a column of dates, in any order, with gaps.
    target : str
        The column to forecast.
    lead : int
        Days ahead.
    lags : dict
        For each input column, how many days before the forecast is issued to read it.

    Returns
    -------
    X : DataFrame with columns such as ``flow_lag7``
    y : Series
        In pandas both are indexed by issue date. Days with anything missing are left out.
    """
    check_count(lead, "lead")
    pairs = [(name, lag) for name, days_back in lags.items() for lag in days_back]
    for name, lag in pairs:
        check_count(lag, f"A lag of {name!r}", 0)
    record = Record.read(LongTable(daily), dict.fromkeys([target, *lags], False), {}, daily=True)
    days = np.arange(record.length)
    inputs = {f"{name}_lag{lag}": record.at(name, 0, days - lag) for name, lag in pairs}
    values = record.at(target, 0, days + lead)
    if not (complete := ~np.isnan([values, *inputs.values()]).any(axis=0)).any():
        raise ValueError(
            "No day has all of these inputs and the target. Use fewer columns or lags."
        )
    table = record.table.frame(
        {}, record.times[complete], {k: v[complete] for k, v in {**inputs, target: values}.items()}
    )
    X, y = nw.from_native(table).select(list(inputs)).to_native(), table[target]
    getattr(y, "attrs", {})["lead"] = lead  # for ForecastDisplay
    return X, y
