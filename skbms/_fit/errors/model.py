"""The parts of the error model, each from the same residuals."""

from dataclasses import replace

import numpy as np

from ..._core.model.posterior import Posterior
from ..._core.model.rows import Rows
from ..._core.types import Floats, Ints
from ..._data.prepared import Prepared
from ..._data.rows.dependence import belief_in_order
from ..._data.rows.table import Table
from ..._predict.errors import ErrorModel, Offsets
from ..._predict.serial import fit_series
from ..._stats.series import shared_share, slots, totals
from .local import choose_local
from .residuals import Residuals

#: Dependent rows are cut into this many folds, of whole groups or stretches of time.
_N_FOLDS = 5


def _slots(table: Table) -> tuple[Ints, float]:
    """Of the table's `steps`."""
    time = table.design.time
    return (np.arange(table.steps.sum()), 0.0) if time is None else slots(time)


def _by_group_and_time(table: Table, residuals: Floats, belief: float) -> ErrorModel:
    labels, z = table.design.labels, residuals[table.source]
    z, group, model = z - z.mean(axis=0), 0.0, ErrorModel(0.0, 0.0, np.empty(0), np.empty(0), 0.0)
    if labels is not None and (group := shared_share(labels, z)):
        counts = np.bincount(labels).clip(min=1)
        means = totals(labels, z) / counts[:, None]
        z = z - means[labels]
    if belief and np.ptp(z):
        (slot, step), z = _slots(table), z[table.steps]
        main = z[:, z.var(axis=0).argmax()]
        main = main - main.mean()
        shares, lifetimes = fit_series(slot, main)
        model = ErrorModel(0.0, shared_share(slot, main), belief * shares, lifetimes, step)
    if labels is None or not group:
        return model
    # Part of what a group's rows share is only slow noise, which its later rows will not.
    count, seen = counts / model.memory, np.unique(labels)
    lasting = group - (1 - group) * (model.memory - 1) / counts[seen].mean()
    names = [table.design.names[k] for k in seen]
    offsets = Offsets(names, means[seen], count[seen], lasting) if lasting > 0 else None
    return replace(model, group=group, offsets=offsets)


def _folds(table: Table, model: ErrorModel) -> Ints | None:
    """For each distinct row, a label that it shares with the rows whose noise it shares."""
    design = table.design
    if len(model.shares) or model.common:
        slot = _slots(table)[0]
        folds = np.searchsorted(np.quantile(slot, np.arange(1, _N_FOLDS) / _N_FOLDS), slot)
        folds = folds[table.steps.cumsum() - 1]
    elif model.group and design.labels is not None:
        folds = np.unique(design.labels, return_inverse=True)[1] % _N_FOLDS
    else:
        return None
    folds = table.distinct(folds)
    return folds if np.ptp(folds) else None


def fit_errors(data: Prepared, rows: Rows, posterior: Posterior, local: bool) -> ErrorModel | None:
    """None if the errors are independent."""
    table, residuals = data.table, Residuals.of(posterior, data, rows)
    model = _by_group_and_time(table, residuals.values, belief_in_order(table, residuals.values.T))
    if not local:
        model = replace(model, offsets=None)
    else:
        strength = posterior.input_strength.mean(axis=(0, 1))
        model = replace(model, local=choose_local(data, residuals, strength, _folds(table, model)))
    related = model.group or model.common or len(model.shares) or model.local
    return model if related else None
