"""The default search: its cost, its forecasts, and how far its Bayes factors can be trusted."""

import warnings
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from skbms import BayesFactorSearchCV, BayesianMLPRegressor

from . import data, tables
from .harness import CORES, cpu_timed, each, isolated, resumable, table, timed, typical, warm_up
from .trees import LEVELS

#: Noisy tables, on which 8 units are more than are needed.
NOISY = ("abalone", "auto_mpg", "college", "qsar_fish")
PAIR = {"hidden_layer_sizes": [4, 8]}


def _sizes(search):
    return [str(params["hidden_layer_sizes"]) for params in search.cv_results_["params"]]


@resumable
def _search(name, seed):
    warm_up()
    X, y, X_new, y_new = data.split("tables", name)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        search, seconds = cpu_timed(
            BayesFactorSearchCV(BayesianMLPRegressor(random_state=seed)).fit, X, y
        )
    forecast = search.predict(X_new), search.predict_quantiles(X_new, LEVELS)
    return tables.verify(y_new, *forecast) | {
        "seconds": seconds,
        "warned": bool(caught),
        "choice": _sizes(search)[search.best_index_],
        "evidence": pd.Series(search.cv_results_["log_evidence"], _sizes(search)),
    }


def _spread(runs):
    """Over seeds, of ln BF between the commonest choice and the sizes on each side of it."""
    evidence = pd.DataFrame([run["evidence"] for run in runs]).dropna(axis=1)
    choices = [run["choice"] for run in runs if run["choice"] in evidence]
    at = evidence.columns.get_loc(Counter(choices).most_common(1)[0][0])
    beside = evidence.iloc[:, [k for k in (at - 1, at + 1) if 0 <= k < evidence.shape[1]]]
    return np.sqrt(beside.sub(evidence.iloc[:, at], axis=0).var().mean())


def _by_table(quick):
    names, seeds = data.names("tables")[: 2 if quick else None], range(3)
    found = iter(each(_search, [(name, seed) for name in names for seed in seeds]))
    plain = each(tables.score, [("tables", name, "skbms", data.TRAIN) for name in names])
    for name, one_fit in zip(names, plain, strict=True):
        runs = [next(found) for _ in seeds]
        yield {
            "table": name,
            "choice by seed": ", ".join(run["choice"] for run in runs),
            "CRPS over one fit's": np.mean([run["CRPS"] for run in runs]) / one_fit["CRPS"],
            "spread of ln BF": _spread(runs),
            "CPU seconds": np.mean([run["seconds"] for run in runs]),
            "warnings": sum(run["warned"] for run in runs),
        }


def search(quick):
    found = pd.DataFrame(_by_table(quick))
    yield {
        "median CPU seconds": found["CPU seconds"].median(),
        "worst": found["CPU seconds"].max(),
        "searches that warn": f"{found['warnings'].sum()} of {3 * len(found)}",
        "CRPS over one fit's": typical(found["CRPS over one fit's"]),
        "median spread of ln BF": found["spread of ln BF"].median(),
    }


def each_search(quick):
    return pd.DataFrame(_by_table(quick)).drop(columns="warnings").to_dict("records")


@resumable
def _choice(name, seed):
    warm_up()
    found = BayesFactorSearchCV(BayesianMLPRegressor(random_state=seed), n_jobs=CORES)
    seconds = timed(found.fit, *table(name))[1]
    return _sizes(found)[found.best_index_], seconds


def stable_choice(quick):
    for name in ("concrete", "energy"):
        runs = [isolated(_choice, name, seed) for seed in range(1 if quick else 10)]
        counts = Counter(choice for choice, _ in runs).most_common()
        yield {
            "table": name,
            "choice (seeds)": ", ".join(f"{choice}: {count}" for choice, count in counts),
            "mean seconds": np.mean([seconds for _, seconds in runs]),
            "longest": max(seconds for _, seconds in runs),
        }


@resumable
def _long_anneal(name, size, n_steps):
    model = BayesianMLPRegressor(size, n_steps=n_steps, n_chains=8, random_state=1000)
    model.fit(*data.split("tables", name)[:2])
    return model.log_evidence_, model.log_evidence_se_


@resumable
def _pair(name, seed):
    """ln BF of 8 units against 4, and its error: from a search, and from two separate fits."""
    X, y = data.split("tables", name)[:2]
    results = (
        BayesFactorSearchCV(BayesianMLPRegressor(random_state=seed), PAIR).fit(X, y).cv_results_
    )
    small, large = (BayesianMLPRegressor(size, random_state=seed).fit(X, y) for size in (4, 8))
    error = np.hypot(small.log_evidence_se_, large.log_evidence_se_)
    return (
        (np.diff(results["log_evidence"][:2])[0], np.hypot(*results["ln_bf_se"][:2])),
        (large.log_evidence_ - small.log_evidence_, error),
    )


def oversized(quick):
    for name in NOISY[: 1 if quick else None]:
        (small, large), errors = np.transpose(
            each(_long_anneal, [(name, size, 3000 if quick else 40_000) for size in (4, 8)])
        )
        truth, doubt = large - small, np.hypot(*errors)
        row = {"table": name, "long runs": f"{truth:.1f} ± {doubt:.1f}"}
        runs = np.array(each(_pair, [(name, seed) for seed in range(5)]))
        for label, (values, stated) in zip(
            ("search", "two fits"), runs.transpose(1, 2, 0), strict=True
        ):
            covered = (abs(values - truth) <= 2 * np.hypot(stated, doubt)).sum()
            row[label] = f"{values.mean():.1f}, spread {values.std(ddof=1):.1f}"
            row[f"{label}: stated error"], row[f"{label}: covered"] = (
                stated.mean(),
                f"{covered} of 5",
            )
        yield row


STUDIES = {s.__name__: s for s in (search, each_search, stable_choice, oversized)}
