"""Comparison of scores: speed against NumPyro, size, and how often a false winner is named."""

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel
from sklearn.model_selection import RepeatedKFold

from skbms import compare_forecasts, compare_scores
from skbms.comparison._fold_models import N_CHAINS

from .harness import TWO_DEVICES, isolated, resumable, timed


def _scores(n_models):
    """Synthetic accuracies from 10 x 10 folds."""
    rng = np.random.default_rng(0)
    folds = 0.03 * rng.normal(size=(100, 1)) + np.repeat(0.01 * rng.normal(size=(10, 1)), 10, 0)
    return 0.8 + 0.02 * rng.normal(size=n_models) + folds + 0.02 * rng.normal(size=(100, n_models))


def _compare(scores, method):
    columns = {f"model {k}": column for k, column in enumerate(scores.T)}
    return compare_scores(columns, greater_is_better=True, n_splits=10, method=method)


@resumable
def _against_numpyro():
    from numpyro.diagnostics import effective_sample_size

    from .jax_peers import nuts_random_intercept

    def row(method, means, seconds, compiling):
        difference = means[..., 0] - means[..., 1]
        return {
            "method": method,
            "effective draws per second": effective_sample_size(means).min() / seconds,
            "compiling (s)": compiling,
            "first model's mean": f"{means[..., 0].mean():.4f} ± {means[..., 0].std():.4f}",
            "first minus second": f"{difference.mean():.4f} ± {difference.std():.4f}",
        }

    scores = _scores(4)
    result, seconds = timed(_compare, scores, "random_intercept")
    draws, *times = nuts_random_intercept(scores, np.arange(100) // 10)
    ours = row("skbms", result.draws.reshape(N_CHAINS, -1, 4), seconds, 0.0)
    return [ours, row("NumPyro NUTS", draws["means"], *times)]


def random_intercept(quick):
    return isolated(_against_numpyro, **TWO_DEVICES)


@resumable
def _many_models(method):
    result, seconds = timed(_compare, _scores(200), method)
    return seconds + timed(result.summary)[1], timed(result.pairs, 0.01)[1]


def many_models(quick):
    for method in ("corrected", "random_intercept"):
        fit, pairs = isolated(_many_models, method)
        yield {"method": method, "posterior and summary (s)": fit, "all 19,900 pairs (s)": pairs}


def false_winner_rate(method, n_datasets):
    """Two least-squares learners, each on one of two equally useful inputs, on synthetic data."""
    rng, claims = np.random.default_rng(0), 0
    for seed in range(n_datasets):
        X = rng.normal(size=(100, 2))
        y, errors = X.sum(axis=1) + rng.normal(size=100), []
        for train, test in RepeatedKFold(n_splits=10, n_repeats=10, random_state=seed).split(X):
            slopes = y[train] @ X[train] / (X[train] ** 2).sum(axis=0)
            errors.append(((y[test, None] - X[test] * slopes) ** 2).mean(axis=0))
        scores = dict(zip("ab", np.transpose(errors), strict=True))
        result = compare_scores(
            scores, greater_is_better=False, n_splits=10, method=method, n_draws=1000
        )
        contrast = result.contrast("a", "b")
        claims += max(contrast.p_better, contrast.p_worse) >= 0.95
    return claims / n_datasets


def calibration(quick):
    for method in ("corrected", "random_intercept"):
        rate = resumable(false_winner_rate)(method, 50 if quick else 1000)
        yield {"method": method, "data sets with a winner named at 95%": f"{rate:.1%}"}


def false_winners(n, lead, trials):
    """How often each method names a winner between equal forecasters, on synthetic errors.

    Each error is the sum of the shocks since its issue time, of which the two share a half.
    """
    rng, named = np.random.default_rng(0), []
    for _ in range(trials):
        shocks = rng.normal(size=(n + lead, 2)) + rng.normal(size=(n + lead, 1))
        losses = abs(pd.DataFrame(shocks, columns=["a", "b"]).rolling(lead).sum()[lead:])
        chance = ttest_rel(losses["a"], losses["b"], alternative="less").pvalue
        chances = compare_forecasts(losses).contrast("a", "b").p_better, chance
        named.append([abs(p - 0.5) >= 0.45 for p in chances])
    return dict(zip(("compare_forecasts", "paired t-test"), np.mean(named, axis=0), strict=True))


def one_period(quick):
    for n, lead in ((90, 1), (90, 14), (365, 14), (1500, 14)):
        yield {"days": n, "lead": lead, **false_winners(n, lead, 200 if quick else 2000)}


STUDIES = {s.__name__: s for s in (random_intercept, many_models, calibration, one_period)}
