"""Shapley contributions on synthetic tables, whose true ones are known."""

import numpy as np
import pandas as pd

from skbms import BayesianMLPRegressor
from skbms.inspection import explain

from .harness import each, fastest, isolated, resumable, warm_up

#: Each is the mean of y, from four columns.
LAWS = {
    "linear": lambda a, b, c, kind: 2 * a - b + 0.5 * c + kind,
    "curved": lambda a, b, c, kind: 2 * np.tanh(2 * a) + 0.5 * b**2 + np.sin(c) + kind,
    "interacting": lambda a, b, c, kind: a * b + c * (1 + kind) + 0.5 * a,
    "skewed": lambda a, b, c, kind: np.exp(0.5 * a - 0.3 * b + 0.2 * c + 0.4 * kind),
}


def _true_contributions(law, row, background):
    """By the subsets, as bits."""
    taken = np.arange(16)[:, None] >> np.arange(4) & 1
    worth = np.array([law(*np.where(bits, row, background).T).mean() for bits in taken])
    weight = np.array([3, 1, 1, 3, 0])[taken.sum(axis=1)] / 12
    return [((worth[np.arange(16) | 1 << k] - worth) * weight).sum() for k in range(4)]


@resumable
def coverage_of_contributions(name, n, seed):
    """The share of 90% intervals that hold the truth: for the real inputs, and for an idle one."""
    rng, law = np.random.default_rng(seed), LAWS[name]
    values = np.c_[rng.normal(size=(n + 12, 3)), rng.integers(0, 2, n + 12)]
    X = pd.DataFrame(values[:, :3], columns=["a", "b", "c"])
    X = X.assign(kind=np.where(values[:, 3], "yes", "no"), idle=rng.normal(size=n + 12))
    mean, noise = law(*values.T), rng.normal(size=n + 12)
    y = mean * np.exp(0.4 * noise - 0.08) if name == "skewed" else mean + 0.7 * noise
    found = explain(BayesianMLPRegressor(random_state=seed).fit(X[:n], y[:n]), X[n:], X[:100])
    truth = np.ravel([[*_true_contributions(law, row, values[:100]), 0] for row in values[n:]])
    held = ((found["lower"] <= truth) & (truth <= found["upper"])).reshape(-1, 5)
    return held[:, :4].mean(), held[:, 4].mean()


def contributions(quick):
    for name in LAWS:
        cases = [(name, n, n + seed) for n in (300, 1000) for seed in range(1 if quick else 4)]
        real, idle = np.mean(each(coverage_of_contributions, cases), axis=0)
        yield {"law": name, "90% coverage, real inputs": real, "an idle input": idle}


@resumable
def _one_row(n):
    warm_up()
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n, 20))).add_prefix("x")
    y = np.exp(0.3 * (X.x0 * X.x1 + X.iloc[:, 2:8].sum(axis=1) / 2 + X.x19))
    X = X.drop(columns="x19").assign(kind=np.resize(list("abcde"), n))
    model = BayesianMLPRegressor(random_state=0).fit(X, y)
    return {"training rows": n, "one row of 20 columns (s)": fastest(lambda: explain(model, X[:1]))}


def explanation_speed(quick):
    return [isolated(_one_row, n) for n in (1000, 10_000)[: 2 - quick]]


STUDIES = {s.__name__: s for s in (contributions, explanation_speed)}
