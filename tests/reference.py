"""The documented model in plain float64 NumPy and SciPy. It shares no code with the package."""

import numpy as np
from scipy import stats
from scipy.special import log_softmax, logsumexp


def activate(sums, activation):
    """Units are along the last axis."""
    relu = (sums + np.sqrt(sums**2 + 0.04)) / 2
    even = {"relu": True, "tanh": False, "auto": np.arange(sums.shape[-1]) % 2 == 0}[activation]
    return np.where(even, relu, np.tanh(sums))


def outputs(named, X, activation="tanh"):
    """The linear outputs and the uncentred log scale, from one set of named weights."""
    z = X
    for suffix in ("", "_2", "_3"):
        if f"hidden_weights{suffix}" in named:
            sums = z @ named[f"hidden_weights{suffix}"].T + named[f"hidden_bias{suffix}"]
            z = activate(sums, activation)
    mean = z @ named["output_weights"].T + named["output_bias"]
    if "skip_weights" in named:
        mean = mean + X @ named["skip_weights"].T
    signal = X @ named.get("noise_weights", np.zeros(X.shape[1]))
    if "noise_unit_weights" in named:
        signal = signal + z @ named["noise_unit_weights"] + named["noise_bias"]
    return mean, 3 * np.tanh(signal)


def noise(mean, scale, dof=None, tail=None, skew=None):
    """A SciPy distribution with its peak at ``mean``, as high as a normal's of this scale."""
    if dof is not None:
        return stats.t(dof, mean, scale * stats.t.pdf(0, dof) / stats.norm.pdf(0))
    if tail is None:
        return stats.norm(mean, scale)
    shape = (-np.arcsinh(skew) / tail - tail * skew / np.hypot(1, skew), 1 / tail)  # mode at skew
    scale = scale * stats.johnsonsu.pdf(skew, *shape) / stats.norm.pdf(0)
    return stats.johnsonsu(*shape, mean - skew * scale, scale)


def centred_scale(log_scale, precision, weight=None):
    centre = np.average(log_scale, axis=-1, weights=weight)[..., None]
    return np.exp(log_scale - centre) / np.sqrt(precision)


def log_likelihood(cells, mean, log_scale, precision, weight=1.0, **shape):
    """Of points, or of intervals in two rows. A finite interval gives its mean density."""
    low, high = np.broadcast_to(cells, (2, np.shape(cells)[-1]))
    weight, dense = weight * np.ones(len(low)), np.isfinite(high - low)
    law = noise(mean, centred_scale(log_scale, precision, weight * dense), **shape)
    if (low == high).all():
        return law.logpdf(low) @ weight
    mass = np.where(low > mean, law.sf(low) - law.sf(high), law.cdf(high) - law.cdf(low))
    per_unit = mass.clip(1e-300) / np.where(dense & (high > low), high - low, 1)
    return np.where(low == high, law.logpdf(np.where(dense, low, 0)), np.log(per_unit)) @ weight


def log_chances(logits):
    """Classes are along the last axis. One logit is that of the second of two."""
    return log_softmax(logits if logits.shape[-1] > 1 else logits * [0, 1], axis=-1)


def standardised(values, sample, weight):
    """As the sample would be, and its spread."""
    weight = weight * np.ones(len(sample))
    spread = np.sqrt(np.cov(sample, ddof=0, aweights=weight))
    return (values - np.average(sample, weights=weight)) / spread, spread


class Prior:
    """Draws of a network with one input, and what they give for standardised ``x``."""

    def __init__(self, x, size, kind, activation="tanh", count=60_000, weight=1.0, gain=1.0):
        self.gain = gain
        self.rng, self.count, self.kind, self.size = np.random.default_rng(0), count, kind, size
        self.x = self.features = standardised(x, x, weight)[0][:, None]
        if size:
            sums = self.x * self.group(1, 1, size) + self.group(1, 1, size)
            self.features = activate(sums, activation)

    def group(self, variance, *shape, inferred=True):
        inferred = inferred and self.kind == "ard"
        scale = 3 / self.rng.chisquare(3, (self.count, 1, 1)) if inferred else 1
        return self.rng.normal(size=(self.count, *shape)) * np.sqrt(self.gain * variance * scale)

    def linear(self, n_outputs=1):
        weights = self.group(2 / self.size if self.size else 1, self.size or 1, n_outputs)
        return self.features @ weights + self.group(1, 1, n_outputs, inferred=False)

    def log_scale(self):
        weights = self.group(2 / self.size / 36, self.size + 1, 1)
        signal = self.features @ weights[:, 1:] + weights[:, :1] + self.x * self.group(1 / 36, 1, 1)
        return 3 * np.tanh(signal[..., 0])


def brute_force_evidence(
    x, y, size, prior, noise="gaussian", skip=False, power=1.0, cells=None, activation="tanh"
):
    """For one input: average over draws from the prior, with quadrature over the precision."""
    draws = Prior(x, size, prior, activation, 60_000 if cells is None else 20_000, power)
    rng, count, shape = draws.rng, draws.count, {}
    cells, spread = standardised(np.array([y, y] if cells is None else cells), y, power)
    mean = (draws.linear() + skip * draws.group(1, 1, 1) * draws.x)[..., 0]
    log_scale = draws.log_scale() if noise in ("heteroscedastic", "auto") else 0 * mean
    if noise == "student":
        shape = {"dof": 1 + rng.gamma(2, 10, (count, 1))}
    if noise == "auto":
        tails = 0.01 + rng.gamma(1.5, 1 / 5, 2 * count)
        shape = {"tail": tails[tails < 1][:count, None], "skew": rng.normal(size=(count, 1))}
    grid, step = np.linspace(-5, 7, 25, retstep=True)
    values = [
        logsumexp(log_likelihood(cells, mean, log_scale, np.exp(u), power, **shape))
        + stats.gamma.logpdf(
            np.exp(u), 0.05, scale=1 / (0.0005 + (noise == "auto") * 3 / len(y) ** 2)
        )
        + u
        for u in grid
    ]
    n_dense = np.sum(power * np.isfinite(cells).all(axis=0))
    return logsumexp(values) + np.log(step / count) - n_dense * np.log(spread)


def brute_force_class_evidence(x, y, size, prior, activation="tanh"):
    draws = Prior(x, size, prior, activation, 400_000, gain=2.0)
    logs = log_chances(draws.linear(1 if y.max() == 1 else y.max() + 1))
    return logsumexp(logs[:, np.arange(len(y)), y].sum(axis=1)) - np.log(draws.count)
