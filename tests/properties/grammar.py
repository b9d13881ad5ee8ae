"""Synthetic tables and records: a law, a kind of target, awkward columns and a size."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.pipeline import make_pipeline

from skbms import (
    BayesFactorSearchCV,
    BayesianMLPClassifier,
    BayesianMLPRegressor,
    GAMLPRegressor,
    LagForecaster,
)
from skbms.search._inputs import KeepColumns

from ..conftest import persistent

LAWS = ("linear", "rule", "step", "interaction", "trend")
NUMBERS = ("continuous", "rounded", "counts", "zeros", "skewed", "capped")
KINDS = ("regressor", "classifier", "genetic", "search")
CODES = (-9999.0, -999.0, 9999.0, 1e20, -32768.0)
LEVELS = (["north", "south", "east"], ["01", "02", "10"], [10**17, 10**17 + 1, 7], ["1", "2", "x"])
N_NEW = 600


@dataclass
class Case:
    """The first ``n`` rows are to learn from. y follows a linear model of ``basis``."""

    law: str
    target: str
    n: int
    frame: pd.DataFrame
    values: np.ndarray
    basis: np.ndarray

    def __repr__(self):
        return f"{self.n} rows, {self.law}, {self.target}, columns {list(self.frame)}"

    X = property(lambda self: self.frame[: self.n])
    y = property(lambda self: self.values[: self.n])
    X_new = property(lambda self: self.frame[self.n :])
    y_new = property(lambda self: self.values[self.n :])


def _recorded(rng, target, signal):
    """The signal has about unit variance."""
    latent = signal + rng.choice([0.15, 0.5]) * rng.normal(size=len(signal))
    if target == "classes":
        labels = np.array([["dry", "wet"], [0, 1], [-1, 7]][rng.integers(3)])
        return labels[(rng.random(len(signal)) < expit(2.5 * signal)).astype(int)]
    return {
        "continuous": rng.choice([0, -40, 1000]) + 7 * latent,
        "rounded": np.rint(rng.choice([8, 30]) + 2 * latent),
        "counts": rng.poisson(np.exp(1 + 0.6 * signal)) * 1.0,
        "zeros": np.maximum(3 * latent + 1, 0),
        "skewed": 20 * np.exp(0.6 * latent),
        "capped": (60 + 30 * latent).clip(0, 100),
    }[target]


def table(seed, kind="regressor", sizes=(40, 120, 300)):
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    law, n = LAWS[seed % len(LAWS)], int(rng.choice(sizes))
    classes = kind == "classifier" or (kind == "search" and rng.random() < 0.3)
    target, size = "classes" if classes else NUMBERS[seed % len(NUMBERS)], n + N_NEW
    a, b = rng.normal(size=(2, size))
    level, flag = rng.choice(3, size, p=[0.45, 0.35, 0.2]), rng.random(size) < 0.5
    if law == "trend":  # the new rows go on a little past the old
        a = np.r_[np.linspace(-1.7, 1.7, n), rng.uniform(1.7, 2.4, N_NEW)]
    main = {
        "rule": 2.0 * ((level == 0) ^ flag) - 1,
        "step": np.sign(a - 0.2),
        "interaction": a * (2 * flag - 1),
    }.get(law, a)
    names = LEVELS[rng.integers(len(LEVELS))]
    frame = pd.DataFrame({"a": 20 + 5 * a, "b": 0.3 * b, "flag": flag})
    frame["site"] = pd.Series(names)[level].to_numpy()
    if isinstance(names[0], int) or rng.random() < 0.5:
        frame["site"] = frame["site"].astype("category")
    gaps = rng.random(size) < rng.choice([0, 0.03, 0.2])
    gaps[3] |= gaps.any()
    frame["b"] = frame["b"].mask(gaps, rng.choice([np.nan, *CODES]))
    extras = {
        "rare": np.where(rng.random(size) < 0.9, "usual", rng.choice(list("pqrstu"), size)),
        "rain": rng.gamma(0.3, 8, size) * (rng.random(size) < 0.4),
        "size": np.exp(2 * rng.normal(size=size)),
        "rating": rng.integers(1, 6, size),
        "constant": 3.0,
    }
    frame = frame.assign(**{name: v for name, v in extras.items() if rng.random() < 0.3})
    values = _recorded(rng, target, 0.9 * main + 0.3 * b + 0.3 * (level == 1))
    return Case(law, target, n, frame, values, np.c_[main, b * ~gaps, level == 1])


def estimator(kind, case, seed, brief=True):
    """With ``brief``, short runs of small models, by each sampler in turn."""
    if kind == "genetic":
        return GAMLPRegressor(random_state=seed, **{"n_generations": 3} if brief else {})
    make = BayesianMLPClassifier if case.target == "classes" else BayesianMLPRegressor
    model = make(random_state=seed)
    if brief:
        size = [0, 3, (4, 4)][seed % 3]
        model.set_params(hidden_layer_sizes=size, n_steps=100, n_chains=2, n_draws=20)
    if kind != "search":
        return model.set_params(sampler="minibatch") if brief and seed % 2 else model
    if not brief:
        return BayesFactorSearchCV(model)
    name = "hidden_layer_sizes"
    if seed % 4 == 3:
        model = make_pipeline(KeepColumns(tuple(range(case.frame.shape[1]))), model)
        name = f"{model.steps[-1][0]}__{name}"
    return BayesFactorSearchCV(model, {name: [0, 2]}, average=bool(seed % 2))


def network(model):
    """Inside any search and pipeline."""
    model = getattr(model, "best_estimator_", model)
    return model[-1] if hasattr(model, "steps") else model


def answers(model, X):
    """All that a model says of each row, as a matrix."""
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if not hasattr(model, "predict_interval"):
        return model.predict(X)[:, None]
    return np.c_[np.transpose(model.predict(X, return_std=True)), model.predict_interval(X)]


def record(seed, n=260):
    """A series that keeps some of itself and gains from yesterday's rain, at some time step."""
    rng = np.random.default_rng([seed, 9])
    rain, noise = rng.gamma(0.6, 5, n) * (rng.random(n) < 0.5), persistent(rng, 0.0, n)
    level = np.zeros(n)
    for t in range(1, n):
        level[t] = 0.7 * level[t - 1] + 0.2 * rain[t - 1] + 0.4 * noise[t]
    q = [
        50 + level,
        np.rint(20 + 3 * level),
        np.maximum(level - 0.5, 0),
        100 + level + 0.1 * np.arange(n),
        np.exp(0.4 * level),
    ][seed % 5]
    times = pd.date_range("2020-01-01", periods=n, freq=["D", "h", "MS"][seed % 3], name="time")
    return pd.DataFrame({"q": q, "rain": rain}, times).drop(times[rng.integers(20, 150, seed % 4)])


def gauges(seed, n=300):
    """Sites under one law, in units of their own, whose records begin and break at random."""
    rng, sites = np.random.default_rng([seed, 10]), {}
    for k in range(2 + seed % 3):
        own = record(seed + 15 * k, n)  # the same law and step
        own["q"] *= 10 ** rng.uniform(-2, 2)
        sites[LEVELS[seed % 4][k] if k < 3 else LEVELS[seed % 4][0] * 2] = own[
            k * rng.integers(40) :
        ]
    return pd.concat(sites, names=["site"])


def forecaster(seed, brief=True):
    model = BayesianMLPRegressor([0, 3][seed % 2], n_steps=100, n_chains=2) if brief else None
    inputs = {"lags": {"q": [0, 1], "rain": [0]}, "sums": {"rain": [4]}}
    return LagForecaster("q", [1, 3] if brief else 1, **inputs, estimator=model, random_state=seed)
