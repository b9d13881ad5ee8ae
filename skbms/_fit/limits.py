"""Weighing a guessed floor or ceiling against the fit."""

import numpy as np
from scipy.special import logsumexp

from .._core.distributions.units import OPEN, Limit, Units
from .._core.model.posterior import Posterior
from .._core.model.rows import Rows


def _log_bayes_factor(limit: Limit, units: Units, posterior: Posterior, rows: Rows) -> float:
    """For the limit: minus the log of the chance that, without it, no row would have passed it.

    That is about the number of rows that the censored fit puts beyond it. Only rows of the pile can
    have been, of which one had to be the last in any case.
    """
    edge = units.apply(np.array([limit.value + limit.side * units.support.step / 2]))[0]
    within = np.sort([edge, -limit.side * OPEN]).astype(np.float32)
    inside = rows._replace(y=np.broadcast_to(within[:, None], rows.y.shape))
    parts = map(inside.take, posterior.batches(len(rows.X)))
    logs = np.sum([posterior.pointwise(part) @ part.weight for part in parts], axis=0)
    surprise = float(np.log(len(logs)) - logsumexp(logs))
    pile = rows.weight[limit.side * rows.y[int(limit.side > 0)] >= OPEN / 2].sum()
    return max(0.0, min(surprise, pile - 1))


def weigh_limits(units: Units, posterior: Posterior, rows: Rows) -> Units:
    """With the limits' prior odds turned into posterior odds."""
    limits = (
        limit._replace(log_odds=limit.log_odds + _log_bayes_factor(limit, units, posterior, rows))
        for limit in units.limits
    )
    return units._replace(limits=tuple(limits))
