"""Forecasts on two real rivers, and whether a skip connection helps."""

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from examples import murray as murray_case
from examples.tutorial import make_search
from skbms import BayesFactorSearchCV, BayesianMLPRegressor, metrics
from skbms.datasets import lag_by_date

from . import forecasters
from .harness import CORES, UCI, data_file, isolated, resumable, timed, uci_split, warm_up


def murray(backwards=False):
    X, y, X_late, y_late = murray_case.load(data_file("water/murray_daily.csv"))
    return (X_late, y_late, X, y) if backwards else (X, y, X_late, y_late)


def cotter():
    """Tomorrow's flow from three days of flow and rain: 1966 to 1989, then 1990 to 2003."""
    daily = pd.read_csv(data_file("water/cotter_daily.csv"), index_col="date", parse_dates=True)
    daily["log_Q"], daily["root_P"] = np.log(daily["Q"]), np.sqrt(daily["P"])
    X, y = lag_by_date(daily, "Q", 1, {"log_Q": [0, 1, 2], "root_P": [0, 1, 2], "E": [0]})
    return X[:"1989"], y[:"1989"], X["1990":], y["1990":]


def _search(seed, grid=None):
    return BayesFactorSearchCV(BayesianMLPRegressor(random_state=seed), grid, n_jobs=CORES)


@resumable
def murray_search(seed, bare=False):
    warm_up()
    X, y, X_new, y_new = (np.asarray(part) if bare else part for part in murray())
    search, seconds = timed(_search(seed).fit, X, y)
    return {
        "seed": seed,
        "units": search.best_params_["hidden_layer_sizes"],
        "resolved": search.resolved_,
        "effective rows": search.effective_n_samples_,
        "RMSE": -metrics.neg_rmse(search, X_new, y_new),
        "log density": metrics.log_score(search, X_new, y_new),
        "90% coverage": metrics.interval_coverage(search, X_new, y_new),
        "seconds": seconds,
    }


def murray_forecast(quick):
    return [isolated(murray_search, seed) for seed in range(1 if quick else 5)]


@resumable
def _drought():
    X, y, X_new, y_new = murray(backwards=True)
    search = make_search().fit(X, y)
    ridge = make_pipeline(StandardScaler(), BayesianRidge()).fit(X, y)
    flagged, drought = search.is_extrapolating(X_new), X_new.index < "2010-07"
    return [
        {
            "rows": label,
            "flagged": f"{flagged[rows].mean():.0%}",
            "search RMSE": -metrics.neg_rmse(search, X_new[rows], y_new[rows]),
            "BayesianRidge RMSE": -metrics.neg_rmse(ridge, X_new[rows], y_new[rows]),
        }
        for label, rows in (("2009 to 2014", slice(None)), ("the drought, to June 2010", drought))
    ]


def murray_drought(quick):
    return isolated(_drought)


@resumable
def _cotter(method):
    def ours(X, y, X_new, y_new, seed):
        grid = {
            "noise": ["gaussian", "student", "heteroscedastic"],
            "target_transform": [None, "log"],
        }
        search = _search(seed, grid).set_params(estimator__hidden_layer_sizes=6).fit(X, y)
        chosen.update(search.best_params_)
        return forecasters.from_skbms(search, X_new, y_new)

    def on_log_scale(X, y, X_new, y_new, seed):
        y, y_new = np.log(y.to_numpy()), np.log(y_new.to_numpy())
        return map(np.exp, peer(X.to_numpy(), y, X_new.to_numpy(), y_new, seed))

    warm_up()
    data, chosen, (name, _, scale) = cotter(), {}, method.partition(", ")
    peer = {"NGBoost": forecasters.ngboost, "Gaussian process": forecasters.gaussian_process}.get(
        name, forecasters.mapie
    )
    if name == "skbms":
        (mean, quantiles, _), seconds = timed(ours, *data, 0)
    elif scale:
        (mean, quantiles, _), seconds = timed(on_log_scale, *data, 0)
    else:
        (mean, quantiles, _), seconds = timed(peer, *(part.to_numpy() for part in data), 0)
    y, interval, top = data[-1].to_numpy(), quantiles[:, :2], mean >= np.quantile(mean, 0.9)
    return {
        "method": ", ".join([method, *map(str, chosen.values())]),
        "CRPS": metrics.crps(y, quantiles[:, 2:]),
        "RMSE": np.sqrt(np.mean((mean - y) ** 2)),
        "90% coverage": metrics.coverage(y, interval),
        "on the top tenth": metrics.coverage(y[top], interval[top]),
        "lowest bound": interval.min(),
        "seconds": seconds,
    }


def cotter_forecast(quick):
    others = [
        f"{p}{s}" for p in ("NGBoost", "Gaussian process", "MAPIE") for s in ("", ", log flow")
    ]
    return [isolated(_cotter, method) for method in ["skbms", *others][: 2 if quick else None]]


@resumable
def _skip(name, skip):
    cases = {"Murray": murray, "Murray backwards": lambda: murray(True), "Cotter": cotter}
    X, y, X_new, y_new = uci_split(name, 0) if name in UCI else cases[name]()
    model = BayesianMLPRegressor(
        4, skip_connection=skip, n_steps=1500, random_state=0, n_jobs=CORES
    )
    return model.fit(X, y).log_evidence_, -metrics.neg_rmse(model, X_new, y_new)


def skip_connection(quick):
    for name in ("Murray", "Murray backwards", "Cotter", *UCI)[: 1 if quick else None]:
        without, having = (isolated(_skip, name, skip) for skip in (False, True))
        yield {
            "data": name,
            "gain in log evidence": having[0] - without[0],
            "RMSE without": without[1],
            "RMSE with": having[1],
        }


STUDIES = {
    s.__name__: s for s in (murray_forecast, murray_drought, cotter_forecast, skip_connection)
}
