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


#: The first is the baseline.
ON_TABLES = {
    "CatBoost": trees.catboost,
    "CatBoost, native categories": trees.catboost_native,
    "CatBoost, quantile loss": trees.catboost_quantiles,
    "quantile forest": trees.forest,
    "skbms": skbms,
}
ON_RIVERS = {
    "CatBoost, log flow": trees.on_log_flow(trees.catboost),
    "CatBoost, log flow, quantile loss": trees.on_log_flow(trees.catboost_quantiles),
    "quantile forest": trees.forest,
    "persistence": trees.persistence,
    "skbms": skbms,
}
BEST = "CatBoost at its best"
ERRORS = ["CRPS", "RMSE"]


def verify(y, mean, quantiles):
    interval = np.quantile(quantiles, [0.05, 0.95], axis=1, method="hazen").T
    rmse = np.sqrt(np.mean((mean - y) ** 2))
    return {
        "CRPS": metrics.crps(y, quantiles),
        "RMSE": rmse,
        "cover": metrics.coverage(y, interval),
    }


@resumable
def score(folder, name, method, most, seed):
    warm_up()
    *given, y_new = data.split(folder, name, most, seed)
    forecast, seconds = cpu_timed((ON_TABLES | ON_RIVERS)[method], *given)
    return verify(y_new, *forecast) | {"seconds": seconds, "rows": len(given[1])}


def _means(folder, names, methods, most=data.TRAIN):
    """For each method, a frame of its means over the splits, with a row for each table.

    `BEST` has the lowest error of any kind of CatBoost on each table, chosen in hindsight.
    """
    seeds = data.SEEDS[: 1 if folder == "rivers" else None]  # a record has one order
    found = {}
    for method in methods:
        cases = [(folder, name, method, most, seed) for name in names for seed in seeds]
        scores = pd.DataFrame(each(score, cases), np.repeat(names, len(seeds)))
        found[method] = scores.groupby(level=0, sort=False).mean()
    boosted = pd.concat([frame for method, frame in found.items() if "CatBoost" in method])
    best = boosted.sort_values("CRPS").groupby(level=0).first().loc[list(names)]
    ours = found.pop("skbms")
    return found | {BEST: best.assign(RMSE=boosted["RMSE"].groupby(level=0).min()), "skbms": ours}


def _summary(found):
    def row(label, frame, base):
        cells = {"method": label}
        for error, ratios in (frame[ERRORS] / base[ERRORS]).items():
            cells[f"{error}: mean"] = typical(ratios)
            cells[f"{error}: median"] = ratios.median()
            cells[f"{error}: wins of {len(ratios)}"] = (ratios < 1).sum()
        seconds = frame["seconds"].median()
        return cells | {"90% coverage": frame["cover"].mean(), "median CPU seconds": seconds}

    baseline = next(iter(found.values()))
    yield from (row(method, frame, baseline) for method, frame in found.items())
    yield row(f"**skbms over {BEST}**", found["skbms"], found[BEST])


def _detail(found):
    ours, best, baseline = found["skbms"], found[BEST], next(iter(found.values()))
    for name, row in ours.iterrows():
        yield {
            "data": name,
            "rows": f"{row['rows']:,.0f}",
            **{f"{e} over the baseline's": row[e] / baseline.loc[name, e] for e in ERRORS},
            **{f"{e} over the best's": row[e] / best.loc[name, e] for e in ERRORS},
            "90% coverage": row["cover"],
            "CPU seconds": row["seconds"],
            "the baseline's": baseline.loc[name, "seconds"],
            "the best's": best.loc[name, "seconds"],
        }


def _small(quick):
    return _means("tables", data.names("tables")[: 2 if quick else None], ON_TABLES)


def _large(quick):
    return _means("tables", LARGE[: 1 if quick else None], ON_TABLES, 10_000)


def _rivers(quick):
    return _means("rivers", data.names("rivers")[: 2 if quick else None], ON_RIVERS)


def tables(quick):
    return _summary(_small(quick))


def each_table(quick):
    return _detail(_small(quick))


def large_tables(quick):
    return _summary(_large(quick))


def each_large_table(quick):
    return _detail(_large(quick))


def business_tables(quick):
    methods = [method for method in ON_TABLES if method != "quantile forest"]
    return _detail(_means("business", ("hotel_rates", "flights")[: 1 if quick else None], methods))


def rivers(quick):
    return _summary(_rivers(quick))


def each_river(quick):
    return _detail(_rivers(quick))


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
