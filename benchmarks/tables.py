"""The default call on real tables and rivers, against CatBoost and a quantile forest."""

import numpy as np
import pandas as pd

from skbms import BayesianMLPRegressor, metrics

from . import data, trees
from .harness import cpu_timed, each, resumable, typical, warm_up

LARGE = ("abalone", "diamonds", "king_county", "pol", "protein", "white_wine")


def skbms(X, y, X_new):
    model = BayesianMLPRegressor(random_state=0).fit(X, y)
    return model.predict(X_new), model.predict_quantiles(X_new, trees.LEVELS)


ON_TABLES = {"CatBoost": trees.catboost, "quantile forest": trees.forest, "skbms": skbms}
ON_RIVERS = {
    "CatBoost, log flow": trees.on_log_flow(trees.catboost),
    "quantile forest": trees.forest,
    "persistence": trees.persistence,
    "skbms": skbms,
}


def verify(y, mean, quantiles):
    interval = np.quantile(quantiles, [0.05, 0.95], axis=1, method="hazen").T
    rmse = np.sqrt(np.mean((mean - y) ** 2))
    return {
        "CRPS": metrics.crps(y, quantiles),
        "RMSE": rmse,
        "cover": metrics.coverage(y, interval),
    }


@resumable
def score(folder, name, method, most=data.TRAIN):
    warm_up()
    *given, y_new = data.split(folder, name, most)
    forecast, seconds = cpu_timed((ON_TABLES | ON_RIVERS)[method], *given)
    return verify(y_new, *forecast) | {"seconds": seconds, "rows": len(given[1])}


def _relative(folder, names, methods, most=data.TRAIN):
    """For each method a frame with a row for each table, its errors over the first method's."""
    found = {
        method: pd.DataFrame(each(score, [(folder, name, method, most) for name in names]), names)
        for method in methods
    }
    base = next(iter(found.values()))[["CRPS", "RMSE"]]
    return {method: frame.assign(**(frame[base.columns] / base)) for method, frame in found.items()}


def _summary(folder, methods, quick, names=None, most=data.TRAIN):
    names = (names or data.names(folder))[: 2 if quick else None]
    for method, frame in _relative(folder, names, methods, most).items():
        yield {
            "method": method,
            "CRPS": typical(frame["CRPS"]),
            "worst CRPS": frame["CRPS"].max(),
            "wins": f"{(frame['CRPS'] < 1).sum()} of {len(frame)}",
            "RMSE": typical(frame["RMSE"]),
            "worst RMSE": frame["RMSE"].max(),
            "RMSE wins": f"{(frame['RMSE'] < 1).sum()} of {len(frame)}",
            "90% coverage": frame["cover"].mean(),
            "median CPU seconds": frame["seconds"].median(),
        }


def _detail(folder, names, methods, most=data.TRAIN):
    found = _relative(folder, names, methods, most)
    others = list(found.items())[1:-1]
    for name, ours in found["skbms"].iterrows():
        yield {
            "data": name,
            "rows": f"{ours['rows']:,.0f}",
            "CRPS": ours["CRPS"],
            "RMSE": ours["RMSE"],
            "90% coverage": ours["cover"],
            "CPU seconds": ours["seconds"],
            "CatBoost's": next(iter(found.values())).loc[name, "seconds"],
        } | {f"{method}'s CRPS": frame.loc[name, "CRPS"] for method, frame in others}


def tables(quick):
    return _summary("tables", ON_TABLES, quick)


def each_table(quick):
    return _detail("tables", data.names("tables")[: 2 if quick else None], ON_TABLES)


def large_tables(quick):
    return _summary("tables", ON_TABLES, quick, LARGE, 10_000)


def business_tables(quick):
    methods = {name: ON_TABLES[name] for name in ("CatBoost", "skbms")}
    return _detail("business", ("hotel_rates", "flights")[: 1 if quick else None], methods)


def each_large_table(quick):
    return _detail("tables", LARGE[: 1 if quick else None], ON_TABLES, 10_000)


def rivers(quick):
    return _summary("rivers", ON_RIVERS, quick)


def each_river(quick):
    return _detail("rivers", data.names("rivers")[: 2 if quick else None], ON_RIVERS)


STUDIES = {
    s.__name__: s
    for s in (
        tables,
        each_table,
        large_tables,
        each_large_table,
        business_tables,
        rivers,
        each_river,
    )
}
