"""The seconds of every call that users make, under default settings, on synthetic tables."""

import io
from copy import deepcopy

import numpy as np
import pandas as pd
from sklearn.dummy import DummyRegressor

from skbms import (
    BayesFactorSearchCV,
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    GAMLPRegressor,
    LagForecaster,
    compare_forecasts,
    compare_models,
    diagnostics,
    inspection,
    metrics,
    plot,
    select_inputs,
)
from skbms.datasets import make_river, make_teacher

from .harness import CORES, fastest, isolated, resumable, timed, warm_up

#: Rows, numeric columns and text columns.
SHAPES = [(40, 3, 0), (100, 100, 0), (2000, 13, 0), (2000, 10, 30), (100_000, 100, 0)]
#: Days of a record, from which a week is forecast.
DAYS = (400, 7300)
#: The classifier is left out above this many rows, and the searches with text too: they take long.
_MOST_ROWS = 10_000


def _table(n, n_numbers, n_texts):
    X, y = make_teacher(n, n_numbers, 2, noise=0.3, random_state=0)
    rng, texts = np.random.default_rng(0), {}
    for k, n_levels in enumerate(np.geomspace(2, 300, n_texts).astype(int)):
        codes = rng.integers(n_levels, size=n)
        texts[f"text{k}"], y = (
            [f"level {c}" for c in codes],
            y + 0.1 * rng.normal(size=n_levels)[codes],
        )
    return pd.DataFrame(X).add_prefix("x").assign(**texts) if texts else X, y


@resumable
def _seconds(shape):
    warm_up()
    (X, y), settings = _table(*shape), {"random_state": 0, "n_jobs": CORES}
    model, classifier = BayesianMLPRegressor(**settings), BayesianMLPClassifier(**settings)
    search, genetic = BayesFactorSearchCV(model, n_jobs=CORES), GAMLPRegressor(random_state=0)
    one, dummies = X[:1], [DummyRegressor(strategy=name) for name in ("mean", "median")]

    def drawing(display, *args):
        return lambda: display.from_estimator(*args).figure_.savefig(io.BytesIO())

    calls = {
        "`fit`": lambda: model.fit(X, y),
        "warm `fit`": lambda: deepcopy(model).set_params(warm_start=True).fit(X, y),
        "genetic `fit`": lambda: genetic.fit(X, y),
        "genetic `predict`": lambda: genetic.predict(X),
        "`predict`": lambda: model.predict(X),
        "`predict`, one row": lambda: model.predict(one),
        "`predict` with std": lambda: model.predict(X, return_std=True),
        "`predict_interval`": lambda: model.predict_interval(X),
        "`predict_interval`, one row": lambda: model.predict_interval(one),
        "`predict_quantiles`, 5": lambda: model.predict_quantiles(X, [0.1, 0.3, 0.5, 0.7, 0.9]),
        "`predict_cdf`": lambda: model.predict_cdf(X, y),
        "`log_predictive_density`": lambda: model.log_predictive_density(X, y),
        "`sample_y`, 100": lambda: model.sample_y(X, 100),
        "`is_extrapolating`": lambda: model.is_extrapolating(X),
        "`neg_crps`": lambda: metrics.neg_crps(model, X, y),
        "`leave_one_out`": lambda: diagnostics.leave_one_out(model),
        "`check_redundancy`": lambda: diagnostics.check_redundancy(model),
        "`input_relevance`": lambda: inspection.input_relevance(model, X),
        "`response_curve`": lambda: inspection.response_curve(model, X, 0),
        "`response_surface`": lambda: inspection.response_surface(model, X, [0, 1]),
        "`explain`, one row": lambda: inspection.explain(model, one),
        "`compare_models`, two dummies": lambda: repr(compare_models(dummies, X, y)),
        "`ForecastDisplay`": drawing(plot.ForecastDisplay, model, X, y),
        "`CalibrationDisplay`": drawing(plot.CalibrationDisplay, model, X, y),
        "`ResidualDisplay`": drawing(plot.ResidualDisplay, model, X, y),
        "`ExplanationDisplay`": drawing(plot.ExplanationDisplay, model, one),
    }
    if len(y) <= _MOST_ROWS:
        calls |= {
            "classifier `fit`": lambda: classifier.fit(X, y > 0),
            "`predict_proba`": lambda: classifier.predict_proba(X),
            "`predict_proba_interval`": lambda: classifier.predict_proba_interval(X),
        }
    if len(y) <= _MOST_ROWS and not shape[2]:
        calls |= {
            "search": lambda: search.fit(X, y),
            "`EvidenceDisplay`": drawing(plot.EvidenceDisplay, search),
            "`select_inputs`": lambda: select_inputs(X, y),
        }
    return _times(calls)


def _times(calls):
    """In order, since later calls use what earlier ones fitted."""
    first = {name: timed(call)[1] for name, call in calls.items()}
    return {name: fastest(calls[name], 3) if took < 1 else took for name, took in first.items()}


@resumable
def _record_seconds(days):
    warm_up()
    river = make_river(days, random_state=1)
    record = pd.DataFrame(river.data, river.dates, river.feature_names)
    lags = {"salinity": [0, 1], "salinity_upstream": [0, 3], "flow": [0, 3]}
    model = LagForecaster("salinity", range(1, 8), lags, n_jobs=CORES, random_state=0)
    start, limit, kept = record.index[days * 3 // 4], record.salinity.quantile(0.8), {}
    losses = record[["salinity", "salinity_upstream"]].diff().abs().dropna()

    def page():
        return plot.OutlookDisplay.from_forecaster(model, record, kept["hindcast"]).figure_

    return _times(
        {
            "`fit`": lambda: model.fit(record[:-30]),
            "`update`": lambda: model.update(record),
            "`forecast`": lambda: model.forecast(record, threshold=limit),
            "`sample_paths`": lambda: model.sample_paths(record),
            "`chance_above`": lambda: model.chance_above(record, limit),
            "`hindcast`": lambda: kept.update(hindcast=model.hindcast(record, start=start)),
            "`OutlookDisplay`": lambda: page().savefig(io.BytesIO()),
            "`compare_forecasts`": lambda: repr(compare_forecasts(losses)),
        }
    )


def _side_by_side(columns):
    for name in next(iter(columns.values())):
        yield {"seconds for": name} | {k: times.get(name, np.nan) for k, times in columns.items()}


def entry_points(quick):
    def label(n, numbers, texts):
        return f"{n:,} x {numbers + texts}" + f", {texts} of text" * bool(texts)

    shapes = SHAPES[: 1 if quick else None]
    return _side_by_side({label(*s): isolated(_seconds, s, MPLBACKEND="agg") for s in shapes})


def forecaster_calls(quick):
    days = DAYS[: 1 if quick else None]
    return _side_by_side(
        {f"{n:,} days": isolated(_record_seconds, n, MPLBACKEND="agg") for n in days}
    )


STUDIES = {s.__name__: s for s in (entry_points, forecaster_calls)}
