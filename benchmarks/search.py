"""The default search: its cost, its forecasts, and how far its Bayes factors can be trusted."""

import warnings
from itertools import combinations, permutations

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from skbms import BayesFactorSearchCV, BayesianMLPRegressor

from . import data, tables
from .harness import cpu_timed, each, resumable, typical, warm_up
from .trees import LEVELS
from .verdicts import contradictions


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
    results = pd.DataFrame(search.cv_results_, _sizes(search))
    units = results["param_hidden_layer_sizes"].map(np.sum)
    one, its_seconds = cpu_timed(BayesianMLPRegressor(random_state=seed).fit, X, y)
    plain = tables.verify(y_new, one.predict(X_new), one.predict_quantiles(X_new, LEVELS))
    named = results["as_good"] | np.isin(range(len(units)), search.result_.decision.rivals)
    return tables.verify(y_new, *forecast) | {
        "one fit's CRPS": plain["CRPS"],
        "one fit's seconds": its_seconds,
        "named": list(results.index[named]),
        "seconds": seconds,
        "warned": bool(caught),
        "choice": _sizes(search)[search.best_index_],
        "units": units.iloc[search.best_index_],
        "contradicts": bool(contradictions(search)),
        "evidence": results["log_evidence"] / search.result_.tau,
        "converged": results["evidence_converged"][units <= 8].tolist(),
    }


def _variances(runs):
    """Over seeds, of ln BF for each two sizes whose evidences converged under two seeds or more."""
    evidence = pd.DataFrame([run["evidence"] for run in runs])
    return pd.Series(
        [(evidence[a] - evidence[b]).var() for a, b in combinations(evidence, 2)]
    ).dropna()


def _by_table(quick):
    names, seeds = data.names("tables")[: 2 if quick else None], range(3)
    found = iter(each(_search, [(name, seed) for name in names for seed in seeds]))
    for name in names:
        runs = [next(found) for _ in seeds]
        frame = pd.DataFrame(runs)
        row = {
            "table": name,
            "choice by seed": ", ".join(frame["choice"]),
            "CRPS over one fit's": frame["CRPS"].mean() / frame["one fit's CRPS"].mean(),
            "CPU seconds": frame["seconds"].mean(),
            "those of one fit": frame["one fit's seconds"].mean(),
        }
        yield row, frame, _variances(runs)


def search(quick):
    rows, frames, variances = zip(*_by_table(quick), strict=True)
    found, runs, variances = pd.DataFrame(rows), pd.concat(frames), pd.concat(variances)
    # The linear model counts as half a unit.
    steady = sum(f["units"].max() <= 2 * max(f["units"].min(), 0.5) for f in frames)
    named = [a.choice in b.named for f in frames for a, b in permutations(f.itertuples(), 2)]
    converged = runs["converged"].explode()
    spread = f"{variances.mean() ** 0.5:.2f}, over {len(variances)} pairs"
    figures = {
        "Tables whose choices are within one doubling": f"{steady} of {len(found)}",
        "Summaries that name another seed's choice": f"{sum(named)} of {len(named)}",
        "Summaries that contradict their table": f"{runs['contradicts'].sum()} of {len(runs)}",
        "Searches that warn": f"{runs['warned'].sum()} of {len(runs)}",
        "CPU seconds on the median table": found["CPU seconds"].median(),
        "CPU seconds on the worst table": found["CPU seconds"].max(),
        "CPU seconds of one default fit on the median table": found["those of one fit"].median(),
        "CRPS over one default fit's": typical(found["CRPS over one fit's"]),
        "Evidences of up to 8 units that converge": f"{converged.sum()} of {len(converged)}",
        "Seed spread of their ln BF": spread if len(variances) else "too few converge",
    }
    return [{"": name, "default search": value} for name, value in figures.items()]


def each_search(quick):
    return [row for row, *_ in _by_table(quick)]


STUDIES = {s.__name__: s for s in (search, each_search)}
