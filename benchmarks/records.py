"""Forecasts from four real records: the Odet, the Murray, the Goulburn and the Cotter."""

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from examples.tutorial import LAGS, LEADS
from skbms import BayesFactorSearchCV, BayesianMLPRegressor, LagForecaster, metrics

from . import data
from .harness import CORES, fastest, isolated, resumable, timed, warm_up


@resumable
def odet_forecasts():
    """A day ahead, indexed by the day that each is for."""
    X, y, X_new, y_new = data.split("rivers", "odet")
    model = BayesianMLPRegressor(random_state=0).fit(X, y)
    lower, upper = model.predict_interval(X_new).T
    columns = {"observed": y_new, "mean": model.predict(X_new), "lower": lower, "upper": upper}
    return pd.DataFrame(columns, X_new.index + pd.Timedelta(days=1))


def odet(quick):
    found = odet_forecasts()
    held = found["observed"].between(found["lower"], found["upper"])
    high = found["upper"] > found["upper"].quantile(0.9)
    yield {
        "test days": f"{len(found):,}",
        "Nash-Sutcliffe efficiency": r2_score(found["observed"], found["mean"]),
        "90% coverage": held.mean(),
        "on the tenth with the highest forecasts": held[high].mean(),
    }


@resumable
def murray_run(method, seed, backwards=False, bare=False):
    warm_up()
    X, y, X_new, y_new = (np.asarray(part) if bare else part for part in data.murray(backwards))
    model = BayesianMLPRegressor(random_state=seed, n_jobs=CORES)
    others = {
        "search": BayesFactorSearchCV(model, n_jobs=CORES),
        "`BayesianRidge`": make_pipeline(StandardScaler(), BayesianRidge()),
    }
    model, seconds = timed(others.get(method, model).fit, X, y)
    return {
        "RMSE": -metrics.neg_rmse(model, X_new, y_new),
        "CRPS": -metrics.neg_crps(model, X_new, y_new),
        "90% coverage": metrics.interval_coverage(model, X_new, y_new),
        "seconds": seconds,
        "weights": getattr(getattr(model, "best_estimator_", None), "n_parameters_", np.nan),
    }


def murray(quick):
    for backwards, years in enumerate(("2015 to 2020", "2009 to 2014, from a drought")):
        for method in ("one fit", "search", "`BayesianRidge`"):
            seeds = range(1 if quick or "Ridge" in method else 5)
            runs = pd.DataFrame([isolated(murray_run, method, k, bool(backwards)) for k in seeds])
            spread = f"{runs['RMSE'].min():.1f} to {runs['RMSE'].max():.1f}" * (len(runs) > 1)
            means = runs.drop(columns="weights").mean()
            yield {"tested on": years, "method": method, **means, "RMSE by seed": spread}


def _peaks_covered(forecaster, record):
    """Of 90% intervals for the highest value in the fortnight, issued every third day."""
    ec, inside = record["ec"].asfreq("D"), []
    for today in ec["2019":].dropna().index[:-15:3]:
        coming = ec[today:].iloc[1 : LEADS[-1] + 1]
        if coming.notna().all():
            peaks = forecaster.sample_paths(record[:today].tail(30), random_state=0).max(axis=0)
            low, high = np.quantile(peaks, [0.05, 0.95])
            inside.append(low <= coming.max() <= high)
    return np.mean(inside)


@resumable
def _goulburn():
    warm_up()
    record = data.goulburn()
    forecaster = LagForecaster("ec", LEADS, LAGS, n_jobs=CORES, random_state=0)
    fit = timed(forecaster.fit, record[:"2018"])[1]
    hindcast, verifying = timed(forecaster.hindcast, record, "2019")
    return hindcast, {
        "fit, 14 leads (s)": fit,
        "forecast (s)": fastest(lambda: forecaster.forecast(record)),
        "1,000 paths (s)": fastest(lambda: forecaster.sample_paths(record)),
        "hindcast (s)": verifying,
        "90% coverage of the fortnight's peak": _peaks_covered(forecaster, record),
        "update after a month (s)": timed(forecaster.update, record[:"2019-01"])[1],
    }


def goulburn(quick):
    hindcast = isolated(_goulburn)[0]
    for k in np.flatnonzero(np.isin(hindcast["lead"], [1, 3, 7, 14])):
        row = {"lead (days)": hindcast["lead"][k], "CRPS": hindcast["crps"][k]}
        for name in ("ridge", "persistence", "climatology"):
            row[f"over {name}'s"] = 1 - hindcast[f"skill_{name}"][k]
        yield row | {"90% coverage": hindcast["coverage"][k]}


def goulburn_paths(quick):
    return [isolated(_goulburn)[1]]


@resumable
def _cotter(seed):
    """Flow from rain and evaporation alone: 1980 to 1989, then 1990 to 2003."""
    record = data.cotter()
    inputs = {"means": {"P": [5, 30, 120, 365], "E": [5, 60]}}
    X, y = LagForecaster("Q", 0, {"P": [0, 1]}, **inputs).examples(record, 0)
    y = pd.Series(y, X.index)
    model = BayesianMLPRegressor(random_state=seed, n_jobs=CORES)
    X_new, y_new = X["1990":], y["1990":]
    model.fit(X["1980":"1989"], y["1980":"1989"])
    volumes = pd.DataFrame(model.sample_y(X_new, 1000, seed)).groupby(X_new.index.year).sum()
    seen, (low, high) = y_new.groupby(X_new.index.year).sum(), np.quantile(volumes, [0.05, 0.95], 1)
    return {
        "seed": seed,
        "years inside their 90% interval": f"{seen.between(low, high).sum()} of {len(seen)}",
        "its median width over the volume": np.median((high - low) / seen),
        "daily 90% coverage": metrics.interval_coverage(model, X_new, y_new),
        "daily NSE": model.score(X_new, y_new),
    }


def cotter(quick):
    return [isolated(_cotter, seed) for seed in range(1 if quick else 3)]


STUDIES = {s.__name__: s for s in (odet, murray, goulburn, goulburn_paths, cotter)}
