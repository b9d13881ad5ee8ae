"""The default classifier on real tables, by log loss."""

from itertools import product

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbms import BayesianMLPClassifier

from . import data
from .harness import cpu_timed, each, resumable, typical, warm_up
from .trees import boosted_folds, encoded, native

NATIVE = "CatBoost, native categories"
SCALED = {
    "`MLPClassifier`": MLPClassifier(random_state=0),
    "logistic regression": LogisticRegressionCV(scoring="neg_log_loss", max_iter=500),
}


def _probabilities(method, X, y, X_new):
    if method == "skbms":
        return BayesianMLPClassifier(random_state=0).fit(X, y).predict_proba(X_new)
    A, B = (native if method == NATIVE else encoded)(X, X_new)
    if method in SCALED:
        return make_pipeline(StandardScaler(), SCALED[method]).fit(A, y).predict_proba(B)
    return np.mean([model.predict_proba(B) for model, *_ in boosted_folds(A, y, True)], axis=0)


@resumable
def _loss(name, method, seed):
    warm_up()
    X, y, X_new, y_new = data.split("classes", name, seed=seed)
    chances, seconds = cpu_timed(_probabilities, method, X, y, X_new)
    return log_loss(y_new, chances, labels=np.unique(y)), seconds


def classes(quick):
    names = data.names("classes")[: 2 if quick else None]
    methods = ("CatBoost", NATIVE, "skbms", *SCALED)
    cases = list(product(names, methods, data.SEEDS))
    runs = np.reshape(each(_loss, cases), (len(names), len(methods), -1, 2)).mean(axis=2)
    ratios = pd.DataFrame(runs[..., 0] / runs[:, :1, 0], names, methods)
    for name, row in ratios.iterrows():
        yield {"table": name, **row}
    yield {"table": "**geometric mean**", **ratios.apply(typical)}
    yield {"table": "**median**", **ratios.median()}
    seconds = np.median(runs[..., 1], axis=0)
    yield {"table": "**median CPU seconds**", **dict(zip(methods, seconds, strict=True))}


STUDIES = {"classes": classes}
