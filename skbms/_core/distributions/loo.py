"""Leave-one-out log densities by Pareto-smoothed importance sampling (Vehtari et al., 2017)."""

import numpy as np
from scipy.special import logsumexp, softmax

from ..types import Floats


def _fit_pareto(excess: Floats) -> tuple[Floats, Floats]:
    """Shape and scale for each sorted row, by Zhang and Stephens (2009) with a weak prior."""
    n = excess.shape[1]
    count = 30 + int(np.sqrt(n))
    grid = 1 - np.sqrt(count / (np.arange(count) + 0.5))
    rates = grid / (3 * excess[:, [int(n / 4 + 0.5) - 1]]) + 1 / excess[:, [-1]]
    shapes = np.stack([np.log1p(-rate[:, None] * excess).mean(axis=1) for rate in rates.T], axis=1)
    rate = (softmax(n * (np.log(-rates / shapes) - shapes - 1), axis=1) * rates).sum(axis=1)
    shape = np.log1p(-rate[:, None] * excess).mean(axis=1)
    return (n * shape + 5) / (n + 10), -shape / rate


def smoothed_weights(log_ratios: Floats) -> tuple[Floats, Floats]:
    """Normalised log weights shaped (row, draw), and each row's Pareto shape."""
    logs, n_draws = log_ratios - log_ratios.max(axis=1, keepdims=True), log_ratios.shape[1]
    n_tail, shape = int(np.ceil(min(n_draws / 5, 3 * np.sqrt(n_draws)))), np.full(len(logs), np.inf)
    if n_tail >= 5:
        order = np.argsort(logs, axis=1)[:, -n_tail - 1 :]
        top = np.exp(np.take_along_axis(logs, order, axis=1).clip(min=-300))
        excess = np.maximum(top[:, 1:] - top[:, :1], 1e-140 * np.arange(1, n_tail + 1))
        shape, scale = _fit_pareto(excess)
        tail = -np.log1p(-(np.arange(n_tail) + 0.5) / n_tail)
        expected = np.expm1(np.minimum(shape[:, None] * tail, 300)) * (scale / shape)[:, None]
        np.put_along_axis(logs, order[:, 1:], np.log(top[:, :1] + expected).clip(max=0), axis=1)
    return logs - logsumexp(logs, axis=1, keepdims=True), shape


def leave_blocks_out(
    log_likelihood: Floats, weight: Floats, block: np.ndarray
) -> tuple[Floats, Floats]:
    """Each row's log density without its block, from log likelihoods shaped (draw, row).

    Also returns the Pareto shape of each block. Above 0.7 its estimate is too high.
    """
    removed = np.zeros((block.max() + 1, len(log_likelihood)))
    np.add.at(removed, block, (log_likelihood * weight).T)
    logs, shape = smoothed_weights(-removed)
    return np.asarray(logsumexp(logs[block] + log_likelihood.T, axis=1)), shape
