"""The documented model in plain float64 NumPy and SciPy. It shares no code with the package."""

import numpy as np
from scipy import stats
from scipy.special import logsumexp


def outputs(named, X):
    """The mean and the uncentred log scale, from one set of named weights."""
    z = X
    for suffix in ("", "_2", "_3"):
        if f"hidden_weights{suffix}" in named:
            z = np.tanh(z @ named[f"hidden_weights{suffix}"].T + named[f"hidden_bias{suffix}"])
    mean = z @ named["output_weights"] + named["output_bias"]
    if "skip_weights" in named:
        mean = mean + X @ named["skip_weights"]
    signal = X @ named.get("noise_weights", np.zeros(X.shape[1]))
    if "noise_unit_weights" in named:
        signal = signal + z @ named["noise_unit_weights"] + named["noise_bias"]
    return mean, 3 * np.tanh(signal)


def noise_scale(log_scale, precision, dof=None):
    scale = np.exp(log_scale - log_scale.mean(axis=-1, keepdims=True)) / np.sqrt(precision)
    return scale if dof is None else scale * stats.t.pdf(0, dof) / stats.norm.pdf(0)


def log_likelihood(y, mean, log_scale, precision, dof=None):
    noise = stats.norm() if dof is None else stats.t(dof)
    scale = noise_scale(log_scale, precision, dof)
    return (noise.logpdf((y - mean) / scale) - np.log(scale)).sum(axis=-1)


def brute_force_evidence(x, y, size, prior, noise="gaussian", skip=False, power=1.0):
    """For one input: average over draws from the prior, with quadrature over the precision."""
    rng, count = np.random.default_rng(0), 60_000
    x, spread, y = (x - x.mean()) / x.std(), y.std(), (y - y.mean()) / y.std()

    def group(variance, members, inferred=prior == "ard"):
        scale = 3 / rng.chisquare(3, (count, 1, 1)) if inferred else 1
        return rng.normal(size=(count, members, 1)) * np.sqrt(variance * scale)

    z = np.tanh(group(1, size) * x + group(1, size))
    mean = (group(2 / size, size) * z).sum(axis=1) + group(1, 1, False)[:, 0]
    mean += skip * group(1, 1)[:, 0] * x
    log_scale = np.zeros_like(mean)
    if noise == "heteroscedastic":
        weights = group(2 / size / 36, size + 1)
        signal = (weights[:, 1:] * z).sum(axis=1) + weights[:, 0] + group(1 / 36, 1)[:, 0] * x
        log_scale = 3 * np.tanh(signal)
    dof = 1 + rng.gamma(2, 10, (count, 1)) if noise == "student" else None
    grid, step = np.linspace(-5, 7, 25, retstep=True)
    values = [
        logsumexp(power * log_likelihood(y, mean, log_scale, np.exp(u), dof))
        + stats.gamma.logpdf(np.exp(u), 0.05, scale=1 / 0.0005)
        + u
        for u in grid
    ]
    return logsumexp(values) + np.log(step / count) - power * len(y) * np.log(spread)
