"""Shared noise leaves the level of y less sure than its slopes, which tau is for."""

from dataclasses import replace

import numpy as np
from scipy.constants import golden
from scipy.special import ndtri

from ..._core.model.posterior import Posterior
from ..._core.types import Singles
from ..._data.rows.table import Table
from ..._predict.errors import ErrorModel


def _variance_of_mean(errors: ErrorModel, table: Table) -> float:
    """Of the training rows' mean error, in units of one row's."""
    design, labels = table.design, table.design.labels
    n_times = table.count if design.time is None else len(np.unique(design.time))
    serial = errors.memory * (errors.common / n_times + (1 - errors.common) / table.count)
    shares = np.zeros(1) if labels is None else np.bincount(labels) / len(labels)
    return float(errors.group * shares @ shares + (1 - errors.group) * serial)


def with_uncertain_level(
    posterior: Posterior, errors: ErrorModel, table: Table, n: float, probe: Singles
) -> Posterior:
    """With the output bias spread by what a fit to ``n`` independent rows leaves out."""
    if (extra := _variance_of_mean(errors, table) - 1 / n) <= 0:
        return posterior
    noise = posterior.likelihood.spread(posterior.outputs(probe), posterior.flat[1])[: len(probe)]
    theta, network = posterior.theta.copy(), posterior.network
    bias = network.output.of(theta)[..., : network.n_means, -1]
    scores = ndtri((0.5 + np.arange(bias.size) * golden) % 1).reshape(bias.shape[::-1]).T
    bias += np.sqrt(extra) * np.median(noise) * (scores - scores.mean(axis=(0, 1)))
    return replace(posterior, theta=theta)
