"""A large effect in a few rows, which a chain can take for wide noise in them and never revisit."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..blas import one_blas_thread
from ..model.likelihoods.protocol import LEVEL
from ..model.model import Model
from ..model.rows import Rows
from .chain import Chain, pooled
from .restart import BREAKTHROUGH, go_together

#: Noise is wide where it is this many times the typical. At most so many such rows are looked at.
_WIDE, _MAX_ROWS = 3.0, 600


def _wide_rows(chain: Chain, rows: Rows, model: Model) -> Rows:
    last = pooled(model, [chain]).thinned(1)
    parts = (rows.X[batch] for batch in last.batches(len(rows.X)))
    spread = np.hstack(
        [last.likelihood.spread(last.outputs(X), last.flat[1])[: len(X)] for X in parts]
    )
    spread *= model.likelihood.centring(rows) > 0
    wide = np.flatnonzero(spread > _WIDE / np.sqrt(chain.draws.state[-1, LEVEL]))
    return rows.take(wide[np.argsort(-spread[wide], kind="stable")[:_MAX_ROWS]])


def _least_likeness(rows: Rows) -> float:
    """Of neighbours' errors, if they hid a breakthrough. Dependent rows have up to half anyway."""
    worth = rows.n / len(rows.X)
    shared = np.clip((1 - worth) / (1 + worth), 0, 0.5)
    return float(1 - (1 - shared) * np.exp(-2 * BREAKTHROUGH))


def uncovered(chain: Chain, rows: Rows, model: Model, run: Callable[..., Chain]) -> Chain:
    """This chain, or a better one if the errors of its widest rows go together.

    The other is ``run`` under normal noise of one width, which leaves a signal nowhere to hide, and
    then goes on under the model's own. ``run`` takes a model, and any state to resume from.
    """
    if not model.likelihood.scaled or model.likelihood.gated:
        return chain
    with one_blas_thread():
        wide, first = _wide_rows(chain, rows, model), pooled(model, [chain]).thinned(4)
        if len(wide.X) < 2 or not go_together(
            wide.X, first.residuals(wide)[0], _least_likeness(rows)
        ):
            return chain
    start = run(replace(model, likelihood=model.likelihood.plainest())).draws.take([-1])
    start.state[:, LEVEL + 1 :] = chain.draws.state[-1, LEVEL + 1 :]
    model.network.shrink_noise(start.theta, 0.0)
    other = run(model, start)
    gains = (pooled(model, [other]).thinned(4).pointwise(wide) - first.pointwise(wide)).mean(axis=0)
    if gains @ wide.weight < BREAKTHROUGH * wide.n:
        return chain
    missed = chain.missed + float(gains @ wide.weight)
    return replace(
        other,
        log_evidence=chain.log_evidence,
        variance=chain.variance,
        missed=missed,
    )
