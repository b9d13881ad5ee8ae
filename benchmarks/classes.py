"""The default classifier on real tables, by log loss."""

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
from .trees import boosted_folds, encoded

SCALED = {
    "`MLPClassifier`": MLPClassifier(random_state=0),
    "logistic regression": LogisticRegressionCV(scoring="neg_log_loss", max_iter=500),
}


def _probabilities(method, X, y, X_new):
    if method == "skbms":
        return BayesianMLPClassifier(random_state=0).fit(X, y).predict_proba(X_new)
    A, B = encoded(X, X_new)
    if method in SCALED:
        return make_pipeline(StandardScaler(), SCALED[method]).fit(A, y).predict_proba(B)
    return np.mean([model.predict_proba(B) for model, _ in boosted_folds(A, y, True)], axis=0)


@resumable
def _loss(name, method):
    warm_up()
    X, y, X_new, y_new = data.split("classes", name)
    chances, seconds = cpu_timed(_probabilities, method, X, y, X_new)
    return log_loss(y_new, chances, labels=np.unique(y)), seconds


def classes(quick):
    names = data.names("classes")[: 2 if quick else None]
    methods = ("CatBoost", "skbms", *SCALED)
    runs = np.array([each(_loss, [(name, method) for name in names]) for method in methods])
    ratios = pd.DataFrame((runs[..., 0] / runs[0, :, 0]).T, names, methods)
    for name, row in ratios.iterrows():
        yield {"table": name, **row}
    yield {"table": "**geometric mean**", **ratios.apply(typical)}
    seconds = np.median(runs[..., 1], axis=1)
    yield {"table": "**median CPU seconds**", **dict(zip(methods, seconds, strict=True))}


STUDIES = {"classes": classes}
