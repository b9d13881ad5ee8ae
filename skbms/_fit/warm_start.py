"""Starting from an earlier fit. The data are read afresh, and only weights are carried over."""

import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._core.model.likelihoods.protocol import LEVEL
from .._core.model.model import Model
from .._core.sampling.state import Population
from .._core.types import Flags, Floats, Singles
from .._data.prepared import Prepared
from .._data.rows.table import Table
from .result import BayesianFit

#: New rows are a surprise if they are over this share of all, since finer structure may then show.
_GROWN = 1 / 3
#: So they are if they fit worse than the old ones by more than is usual for unseen rows, in
#: standard deviations of a row's log density, and by this many standard errors besides.
_UNSEEN, _CHANCE = 0.5, 3.0
#: So many values of y in a row, even of two classes, hardly ever recur by chance.
_RUN = 32


class RowsLostError(ValueError):
    """A warm start was given new rows without the earlier ones."""


class WarmStart(NamedTuple):
    """A state for each chain, and whether the rows hold something that those have yet to learn."""

    states: Population
    surprised: bool


def _multipliers(count: int) -> Any:
    """Fixed odd numbers, for a multiply-and-shift hash."""
    return np.random.SeedSequence(0).generate_state(count, np.uint64) | np.uint64(1)


def row_hashes(table: Table) -> Any:
    """Of each distinct row's inputs, and then of those with its y and its number."""
    columns = table.columns
    with np.errstate(over="ignore"):
        cells = np.nan_to_num(np.c_[columns.numbers, table.y, table.occurrences].astype("f4") + 0)
    bits = np.ascontiguousarray(cells).view(np.uint32)
    for k, labels in columns.text.items():
        bits[:, k] = np.array([zlib.crc32(level.encode()) for level in labels.levels])[labels.codes]
    odd = _multipliers(bits.shape[1])
    inputs = bits[:, :-2] @ odd[:-2]
    return (np.stack([inputs, inputs + bits[:, -2:] @ odd[-2:]]) >> np.uint64(32)).astype(np.uint32)


def run_hashes(table: Table) -> Any:
    """Of the run of y that ends at each given row. These outlast a rescaling of the inputs."""
    with np.errstate(over="ignore"):
        y = table.y[table.source[np.argsort(table.given)]].astype("f4") + 0
    hashes = np.convolve(y.view(np.uint32).astype(np.uint64), _multipliers(_RUN))[: len(y)]
    return (hashes >> np.uint64(32)).astype(np.uint32)


def _overlap(first: Any, second: Any) -> bool:
    """Whether at least half of the shorter is in the longer."""
    return bool(np.isin(*sorted((first, second), key=len)).mean() >= 0.5)


def _new_rows(before: BayesianFit, table: Table) -> Flags:
    if (history := before.history) is None:
        return np.ones(len(table.y), dtype=bool)
    inputs, rows = row_hashes(table)
    if not (_overlap(inputs, history.hashes[0]) or _overlap(run_hashes(table), history.runs)):
        raise RowsLostError(
            f"warm_start got {table.n_given:,.0f} rows, without most of the {history.n_given:,.0f} "
            "of the last fit. A fit learns only from the rows that it is given, so pass the "
            "earlier rows too. To fit on these alone, set warm_start=False."
        )
    return ~np.isin(rows, history.hashes[1])


def _same_model(before: BayesianFit, data: Prepared, model: Model) -> bool:
    """Whether the earlier weights mean the same, but for the scales of the inputs and of y."""
    old, new, schema = before.posterior.network, model.network, before.schema
    return (
        (schema.names, schema.levels.keys()) == (data.schema.names, data.schema.levels.keys())
        and before.posterior.likelihood.main() == model.likelihood
        and (old.hidden, old.skip, old.activation) == (new.hidden, new.skip, new.activation)
        and before.encoder.imputer is not None
    )


def _regress(old: Floats | Singles, new: Floats | Singles) -> Floats:
    """Each old column as a sum of the new ones and a constant: shaped (old, new + 1)."""
    design = np.c_[new, np.ones(len(new))]
    gram = design.T @ design + 0.01 * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ old).T


def _translated(before: BayesianFit, ends: Population, data: Prepared, model: Model) -> Population:
    """Weights that compute on the new scales what the earlier ones did on theirs."""
    network, prior, columns = model.network, model.prior, data.table.columns
    earlier = replace(before.posterior.network, gated=False)  # which `ends` are of
    mapping = _regress(before.encoder.encode(columns).values, data.rows.X)
    theta, state = np.zeros((len(ends.theta), network.n_weights)), ends.state.copy()
    for old, new in zip(earlier.blocks, network.blocks, strict=True):
        weights, target = old.of(ends.theta), new.of(theta)
        if old.source:
            target[:] = weights
            continue
        moved = weights[..., : len(mapping)] @ mapping
        target[:] = moved[..., : new.n_sources]
        if new.name == "skip":
            network.output.of(theta)[:, : network.n_means, -1] += moved[..., -1]
        elif new.name != "noise":
            target[..., -1] += weights[..., -1]
    if data.units is not None and before.units is not None:
        y = data.table.y
        slope, shift = _regress(data.units.apply(y), before.units.apply(y)[:, None])
        for block in network.blocks:
            if block.name in ("output", "skip"):
                block.of(theta)[:, 0] *= slope
        network.output.of(theta)[:, 0, -1] += shift
        state[:, LEVEL] /= max(slope**2, 1e-6)
    return Population(theta, prior.typical_variances(theta), state)


def _surprised(before: BayesianFit, data: Prepared, model: Model, states: Population) -> bool:
    new = _new_rows(before, data.table)
    if new.mean() > _GROWN:
        return True
    if not new.any():
        return False
    outputs = model.network.outputs(states.theta, data.rows.X)
    parameters = model.likelihood.parameters(
        data.rows, states.state, outputs[..., : len(new)].mean(axis=2, dtype=float)
    )
    logs = model.likelihood.log_likelihoods(outputs, parameters, data.rows.y)
    logs = np.logaddexp.reduce(logs, axis=0)
    shortfall = logs[~new].mean() - logs[new].mean()
    return not shortfall <= logs[~new].std() * (_UNSEEN + _CHANCE / np.sqrt(new.sum()))


def warm_start(before: BayesianFit | None, data: Prepared, model: Model) -> WarmStart | None:
    """None if there is nothing to start from, so that the fit must be a fresh one."""
    if before is None or before.ends is None or not _same_model(before, data, model):
        return None
    states = _translated(before, before.ends, data, model)
    powers = {units and units.power for units in (before.units, data.units)}
    return WarmStart(states, _surprised(before, data, model, states) or len(powers) > 1)
