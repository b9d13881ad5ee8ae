"""Held-out accuracy on the UCI tables and on data that played no part in any choice."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from skbms import BayesianMLPRegressor, metrics

from . import forecasters
from .harness import CORES, UCI, isolated, resumable, timed, uci_split, warm_up

#: The best published RMSE and log density, each from whichever method did best.
PUBLISHED = {
    "concrete": (4.12, -2.72),
    "energy": (0.42, -0.53),
    "yacht": (0.48, -0.16),
    "wine-quality-red": (0.60, -0.90),
    "kin8nm": (0.06, 1.35),
    "power-plant": (3.19, -2.60),
}
BDE = "sklearn-contrib-bde"
PEERS = {
    BDE: forecasters.bde,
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


def _ours(X, y, X_new, y_new, seed):
    model = BayesianMLPRegressor(random_state=seed, n_jobs=CORES).fit(X, y)
    return forecasters.from_skbms(model, X_new, y_new)


@resumable
def _score(name, split, method):
    warm_up()
    data, clock = _data(name, split), nullcontext([])
    if method == BDE:
        from .jax_peers import compile_clock

        clock = compile_clock()
    with clock as compiling:
        (mean, quantiles, density), seconds = timed(PEERS.get(method, _ours), *data, split)
    y, spread = data[-1], np.isfinite(quantiles).all()
    return {
        "RMSE": np.sqrt(np.mean((mean - y) ** 2)),
        "log density": density.mean(),
        "CRPS": metrics.crps(y, quantiles[:, 2:]) if spread else np.nan,
        "90% coverage": metrics.coverage(y, quantiles[:, :2]) if spread else np.nan,
        "seconds": seconds - sum(compiling),
        "compiling (s)": sum(compiling) or np.nan,
    }


def _scores(name, n_splits, method):
    return pd.DataFrame([_score(name, split, method) for split in range(n_splits)]).mean()


def _row(name, n_splits, method, leaving=("compiling (s)",)):
    devices = f"--xla_force_host_platform_device_count={4 * CORES}"  # one for each bde member
    means = isolated(_scores, name, n_splits, method, XLA_FLAGS=devices)
    return {"data": name, "method": method, **means.drop(list(leaving))}


def bde(quick):
    for name in UCI[: 1 if quick else None]:
        count = 1 if quick or len(uci_split(name, 0)[1]) > 2000 else 3
        ours, theirs = (_row(name, count, method, ["CRPS"]) for method in ("skbms", BDE))
        yield from (ours | {"times as fast": theirs["seconds"] / ours["seconds"]}, theirs)


def uci(quick):
    for name in UCI[: 1 if quick else None]:
        published = dict(
            zip(("best published RMSE", "and log density"), PUBLISHED[name], strict=True)
        )
        count = 1 if quick else 5 if len(uci_split(name, 0)[1]) > 2000 else 20
        yield _row(name, count, "skbms") | published


def fresh_data(quick):
    names = ("friedman1", "friedman2", "friedman3", "diabetes", "robot arm")
    for name in names[: 1 if quick else None]:
        for method in ("skbms", *list(PEERS)[1:]):
            yield _row(name, 1 if quick else 3, method, ["CRPS", "compiling (s)"])


STUDIES = {s.__name__: s for s in (bde, uci, fresh_data)}
