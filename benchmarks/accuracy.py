"""Held-out accuracy on the UCI tables and on data that played no part in any choice."""

import numpy as np
from sklearn import datasets
from sklearn.model_selection import train_test_split

from skbms import BayesianMLPRegressor

from . import forecasters
from .harness import CORES, UCI, isolated, resumable, timed, uci_split, warm_up

#: One recipe for every table, chosen on validation rows drawn from the training rows.
RECIPE = {"hidden_layer_sizes": (16, 16), "noise": "student", "n_chains": 8, "n_steps": 1500}
#: The best published RMSE and log density, each from whichever method did best.
PUBLISHED = {
    "concrete": (4.12, -2.72),
    "energy": (0.42, -0.53),
    "yacht": (0.48, -0.16),
    "wine-quality-red": (0.60, -0.90),
    "kin8nm": (0.06, 1.35),
    "power-plant": (3.19, -2.60),
}
OURS = {"skbms, recipe": RECIPE, "skbms, default": {}}
#: The largest table takes minutes for a few splits.
SPLITS = dict.fromkeys(UCI, 20) | {"power-plant": 5}
PEERS = {
    "sklearn-contrib-bde": forecasters.bde,
    "GaussianProcessRegressor": forecasters.gaussian_process,
    "NGBoost": forecasters.ngboost,
    "MLPRegressor": forecasters.mlp,
}


def _data(name, split):
    if name in UCI:
        return uci_split(name, split)
    rng = np.random.default_rng(split)
    if name == "diabetes":
        X, y = datasets.load_diabetes(return_X_y=True)
    elif name == "robot arm":  # MacKay's first output: 200 training rows
        X = rng.uniform([0.453, 0.534], [1.932, 3.142], (1200, 2))
        X[:, 0] *= rng.choice([-1, 1], 1200)
        y = 2 * np.cos(X[:, 0]) + 1.3 * np.cos(X.sum(axis=1)) + 0.05 * rng.normal(size=1200)
    else:
        noise = {"friedman1": 1.0, "friedman2": 125.0, "friedman3": 0.1}[name]
        X, y = getattr(datasets, f"make_{name}")(1300, noise=noise, random_state=split)
    size = {"diabetes": 350, "robot arm": 200}.get(name, 300)
    X, X_new, y, y_new = train_test_split(X, y, train_size=size, random_state=split)
    return X, y, X_new, y_new


@resumable
def _score(name, split, method, parameters):
    """RMSE, log density, 90% coverage and seconds."""

    def ours(X, y, X_new, y_new, seed):
        model = BayesianMLPRegressor(random_state=seed, n_jobs=CORES, **parameters).fit(X, y)
        return forecasters.from_skbms(model, X_new, y_new, [0.05, 0.95])

    data = _data(name, split)
    (mean, quantiles, density), seconds = timed(PEERS.get(method, ours), *data, split)
    y, (lower, upper) = data[-1], quantiles[:, :2].T
    covered = np.mean((lower <= y) & (y <= upper)) if np.isfinite(lower).all() else np.nan
    return np.sqrt(np.mean((mean - y) ** 2)), density.mean(), covered, seconds


def _scores(name, n_splits, method):
    warm_up()
    return np.array([_score(name, split, method, OURS.get(method)) for split in range(n_splits)])


def _row(name, n_splits, method):
    devices = f"--xla_force_host_platform_device_count={4 * CORES}"  # one for each bde member
    means = isolated(_scores, name, n_splits, method, XLA_FLAGS=devices).mean(axis=0)
    columns = ("RMSE", "log density", "90% coverage", "seconds")
    return {"data": name, "method": method} | dict(zip(columns, means, strict=True))


def peers(quick):
    for name in ("yacht", "concrete")[: 1 if quick else None]:
        for method in (*OURS, *PEERS):
            yield _row(name, 1 if quick else 3, method)


def uci(quick):
    for name in UCI[: 1 if quick else None]:
        for method in OURS:
            count = 1 if quick else SPLITS[name]
            yield _row(name, count, method) | {"splits": str(count)}
        rmse, density = PUBLISHED[name]
        yield {
            "data": name,
            "method": "best published",
            "RMSE": rmse,
            "log density": density,
            "splits": "20",
        }


def fresh_data(quick):
    names = ("friedman1", "friedman2", "friedman3", "diabetes", "robot arm")
    for name in names[: 1 if quick else None]:
        for method in (*OURS, *list(PEERS)[1:]):
            yield _row(name, 1 if quick else 3, method)


STUDIES = {s.__name__: s for s in (peers, uci, fresh_data)}
