"""The training rows' own log likelihoods, which leave-one-out needs, and which rows they are."""

import zlib
from typing import Any

import numpy as np

from .._core.model.posterior import Posterior
from .._core.types import Ints
from .._data.rows.table import Table
from .._stats.series import slots
from .plan import Plan
from .result import Identity, Pointwise
from .warm_start import row_hashes

#: They are kept for at most this many rows.
_MOST_ROWS = 4000


def _blocks(plan: Plan) -> Ints:
    """For each distinct row, a label that it shares with those that it depends on."""
    table, count = plan.data.table, len(plan.rows.X)
    design, tau = table.design, table.count / plan.rows.n
    if design.group is None and tau < 1.05:
        return np.arange(count)
    labels = design.group
    if labels is None:
        slot = np.arange(len(table.source)) if design.time is None else slots(design.time)[0]
        labels = slot // np.ceil(2 * tau * len(np.unique(slot)) / len(slot)).astype(int)
    return np.unique(table.distinct(labels), return_inverse=True)[1]


def _digest(*arrays: Any) -> int:
    return zlib.crc32(b"".join(array.tobytes() for array in arrays))


def _identity(table: Table, kept: Ints) -> Identity:
    place = np.full(len(table.y), -1, dtype=np.int16)
    place[kept] = np.arange(len(kept))
    source = np.full(table.given.max() + 1, -1, dtype=np.int16)
    source[table.given] = place[table.source]
    targets = np.zeros((2, len(source)), dtype=np.float32)
    with np.errstate(over="ignore"):
        targets[:, table.given] = table.y[table.source], table.design.weight
    whole = _digest(row_hashes(table)[1], table.weight.astype(np.float32))
    return Identity(kept.astype(np.int32), source, whole, _digest(targets + 0))


def pointwise(plan: Plan, posterior: Posterior) -> Pointwise:
    """Of many rows, blocks are kept by their place, so fits to other columns keep the same."""
    blocks, table = _blocks(plan), plan.data.table
    turn = np.full(blocks.max() + 1, np.inf)
    lots = np.random.default_rng(0).random(table.given.max() + 1)
    np.minimum.at(turn, blocks[table.source], table.given)
    kept = np.sort(np.argsort(lots[turn.astype(int)][blocks], kind="stable")[:_MOST_ROWS])
    logs = posterior.pointwise(plan.rows.take(kept)) + plan.data.log_jacobian[kept].astype("f4")
    blocks = np.unique(blocks[kept], return_inverse=True)[1]
    repeats = table.repeats[kept] if blocks.max() + 1 == len(kept) else 1.0
    return Pointwise(logs, plan.rows.weight[kept], blocks, repeats, _identity(table, kept))
