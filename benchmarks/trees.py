"""The peers on raw frames. ``peer(X, y, X_new)`` gives the mean, and quantiles at `LEVELS`."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.special import ndtri
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.model_selection import check_cv
from sklearn.preprocessing import OneHotEncoder

from skbms.metrics import crps_by_row

LEVELS = np.arange(0.005, 1, 0.01)
#: The quantiles that CatBoost learns. The others are interpolated on the scale of normal scores.
_LEARNT = np.array([0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97])


def encoded(X, X_new):
    """Gaps filled and flagged, and text as indicators, with rare levels pooled."""
    fill = SimpleImputer(strategy="median", add_indicator=True)
    indicate = OneHotEncoder(
        drop="if_binary", min_frequency=5, handle_unknown="infrequent_if_exist"
    )
    numbers = ("numbers", fill, make_column_selector(dtype_include="number"))
    encoder = ColumnTransformer([numbers], remainder=indicate, sparse_threshold=0)
    return encoder.fit_transform(X), encoder.transform(X_new)


def native(X, X_new):
    """For CatBoost's own handling of text and gaps, which takes no gaps in text."""
    text = X.select_dtypes(exclude="number").columns
    return [
        part.astype(dict.fromkeys(text, str)).fillna(dict.fromkeys(text, "")) for part in (X, X_new)
    ]


def boosted_folds(A, y, classes=False, **parameters):
    """Five CatBoost models, each stopped early on its own fold, with that fold's X and y."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    A = pd.DataFrame(A)
    for train, held in check_cv(5, y, classifier=classes).split(A, y):
        model = (CatBoostClassifier if classes else CatBoostRegressor)(
            learning_rate=0.05,
            border_count=64,
            early_stopping_rounds=100,
            cat_features=list(A.select_dtypes(exclude="number")),
            thread_count=1,
            logging_level="Silent",
            allow_writing_files=False,
            **parameters,
        )
        fold = A.iloc[held], y[held]
        yield model.fit(A.iloc[train], y[train], eval_set=fold), *fold


def catboost(X, y, X_new, prepare=encoded):
    """The five models' average, spread by their held-out errors."""
    A, B = prepare(X, X_new)
    fits = list(boosted_folds(A, y))
    errors = np.concatenate([truth - model.predict(held) for model, held, truth in fits])
    mean = np.mean([model.predict(B) for model, *_ in fits], axis=0)
    return mean, np.add.outer(mean, np.quantile(errors, LEVELS))


def catboost_native(X, y, X_new):
    return catboost(X, y, X_new, native)


def catboost_quantiles(X, y, X_new):
    """The five models' quantiles, stretched about the median as the held-out rows' CRPS asks."""

    def quantiles(model, rows):
        learnt = np.sort(model.predict(rows), axis=1)
        return make_interp_spline(ndtri(_LEARNT), learnt, k=1, axis=1)(ndtri(LEVELS))

    def stretched(values, factor):
        median = np.median(values, axis=1, keepdims=True)
        return median + factor * (values - median)

    def loss(factor):
        return crps_by_row(y_held, stretched(held, factor)).mean()

    A, B = native(X, X_new)
    name = f"MultiQuantile:alpha={','.join(map(str, _LEARNT))}"
    fits = list(boosted_folds(A, y, loss_function=name))
    held = np.vstack([quantiles(model, rows) for model, rows, _ in fits])
    y_held = np.concatenate([truth for *_, truth in fits])
    values = np.mean([quantiles(model, B) for model, *_ in fits], axis=0)
    values = stretched(values, min(np.geomspace(0.5, 4, 43), key=loss))
    return values.mean(axis=1), values


def forest(X, y, X_new):
    """A quantile forest: training values weighted by the leaves that they share with a new row."""
    A, B = encoded(X, X_new)
    trees = ExtraTreesRegressor(200, min_samples_leaf=2, random_state=0).fit(A, y)
    leaves = OneHotEncoder(handle_unknown="ignore").fit(trees.apply(A))
    old, new = (sparse.csr_array(leaves.transform(trees.apply(part))) for part in (A, B))
    shares = (new @ (old / old.sum(axis=0)).T).toarray()
    quantiles = [np.quantile(y, LEVELS, weights=row, method="inverted_cdf") for row in shares]
    return trees.predict(B), np.array(quantiles)


def on_log_flow(peer):
    """The same peer with flow, in and out, as its logarithm plus 2% of the mean."""

    def forecast(X, y, X_new):
        def logged(frame):
            return frame.assign(**np.log(frame.filter(regex="^Q_") + offset))

        offset = y.mean() / 50
        logs = peer(logged(X), np.log(y + offset), logged(X_new))[1]
        quantiles = (np.exp(logs) - offset).clip(min=0)
        return quantiles.mean(axis=1), quantiles

    return forecast


def persistence(X, y, X_new):
    """Today's flow, spread by the changes seen in training."""
    today = X_new["Q_lag0"].to_numpy()
    return today, np.add.outer(today, np.quantile(y - X["Q_lag0"], LEVELS))
