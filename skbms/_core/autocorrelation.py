"""How many rows it takes to hold one row's worth of independent information."""

import numpy as np
from scipy.fft import irfft, rfft

from .annealing import run_hybrid
from .kernels import Floats, Singles
from .network import Network
from .priors import WeightPrior
from .state import Model

#: Without a time index, residuals need this lag-1 correlation for the rows to count as a series.
_SERIES = 0.5


def autocorrelation(values: Floats) -> Floats:
    """At every lag from 0."""
    n = len(values)
    spectrum = np.abs(rfft(values - values.mean(), 2 * n)) ** 2
    covariance = irfft(spectrum, 2 * n)[:n]
    return covariance / covariance[0] if covariance[0] > 0 else np.eye(1, n)[0]


def integrated_time(values: Floats) -> float:
    """Geyer's initial monotone sequence estimate of the integrated autocorrelation time."""
    pairs = autocorrelation(values)[: len(values) // 2 * 2].reshape(-1, 2).sum(axis=1)
    return max(1.0, 2 * float(np.minimum.accumulate(pairs).clip(min=0).sum()) - 1)


def _pilot_residuals(X: Singles, y: Singles, size: int, tau: float = 1.0) -> Floats:
    """Of a quick fit, whose seed is fixed so that the answer belongs to the data alone."""
    network = Network(X.shape[1], (size,), skip=True)
    every = 1 + len(y) // 10_000
    model = Model(network, WeightPrior.build(network, "ard"), power=min(1.0, every / tau))
    chain = run_hybrid(X[::every], y[::every], model, 400, 16, 0)
    return y - network.outputs(chain.theta, X)[:, 0].mean(axis=0, dtype=np.float64)


def _sorted_by(y: Singles) -> bool:
    """Whether y runs one way for nearly all its length."""
    steps = np.diff(y)
    rank = np.argsort(np.argsort(y, kind="stable"))
    one_way = min((steps > 0).sum(), (steps < 0).sum()) <= 0.02 * np.count_nonzero(steps)
    return bool(one_way or abs(np.corrcoef(rank, np.arange(len(y)))[0, 1]) > 0.999)


def redundancy_of_rows(X: Singles, y: Singles, timed: bool) -> float:
    """tau: the residuals' autocorrelation time, or 1 if the rows look independent.

    ``timed`` says that the rows are known to be in time order.
    """
    n = len(y)
    if n < 20 or not y.any() or (not timed and _sorted_by(y)):
        return 1.0
    residuals = _pilot_residuals(X, y, 4)
    if autocorrelation(residuals)[1] < max(3 / np.sqrt(n), 0.1 if timed else _SERIES):
        return 1.0
    if not timed:
        # In a table sorted by an input, what the pilot missed also looks like serial noise.
        # A larger network removes that, and leaves true serial noise.
        left = _pilot_residuals(X, y, 24)
        if autocorrelation(left)[1] < _SERIES / 2 or left.std() < 0.02:
            return 1.0
    # A fit that trusts every row absorbs some of the slow noise, and so understates tau.
    tau = min(integrated_time(residuals), n / 5)
    return min(integrated_time(_pilot_residuals(X, y, 4, tau)), n / 5)
