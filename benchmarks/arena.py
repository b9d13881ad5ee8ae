"""The default calls on nine of TabArena's tables and its split, against its published errors."""

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

from skbms import BayesianMLPClassifier, BayesianMLPRegressor

from .harness import cpu_timed, data_file, each, resumable, typical, warm_up

ANCHOR = "TABICLV2 (default)"
PEERS = {
    "TabICLv2": ANCHOR,
    "TabPFN-3": "TA-TABPFN-3 (default)",
    "CatBoost": "CAT (default)",
    "tuned CatBoost": "CAT (tuned + ensemble)",
}


def published():
    return pd.read_csv(data_file("arena/published.csv")).set_index(["method", "dataset"])


def error(name, test):
    """TabArena's measure of a fit to the other rows."""
    frame = pd.read_csv(data_file(f"arena/{name}.csv"))
    X, y, metric = frame.iloc[:, :-1], frame.iloc[:, -1], published().metric[ANCHOR, name]
    kind = BayesianMLPRegressor if metric == "rmse" else BayesianMLPClassifier
    model = kind(random_state=0).fit(X[~test], y[~test])
    if metric == "rmse":
        return root_mean_squared_error(y[test], model.predict(X[test]))
    chances = model.predict_proba(X[test])
    if metric == "1-auc":
        return 1 - roc_auc_score(y[test], chances[:, 1])
    return log_loss(y[test], chances)


@resumable
def _on_published_split(name):
    warm_up()
    folds = dict(map(str.split, data_file("arena/folds.txt").read_text().splitlines()))
    return cpu_timed(error, name, np.array(list(folds[name])) == "0")


def arena(quick):
    theirs = published()
    anchor = theirs.loc[ANCHOR].iloc[: 2 if quick else None]
    errors, seconds = np.transpose(each(_on_published_split, [(name,) for name in anchor.index]))
    columns = {"skbms": errors} | {label: theirs.error[name] for label, name in PEERS.items()}
    ratios = pd.DataFrame(columns, anchor.index).div(anchor.error, axis=0)
    for name, row in ratios.iterrows():
        yield {"table": name, **row}
    yield {"table": "**geometric mean**", **ratios.apply(typical)}
    yield {"table": "**median**", **ratios.median()}
    times = {
        label: theirs.fit_seconds[name][anchor.index].median() for label, name in PEERS.items()
    }
    yield {"table": "**median seconds**", "skbms": np.median(seconds), **times}


STUDIES = {"arena": arena}
