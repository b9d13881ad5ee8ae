"""Choosing a local effect, by how well it forecasts training rows from other ones."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.spatial import KDTree

from ..._core.types import Floats, Ints, Singles
from ..._data.prepared import Prepared
from ..._predict.local import N_NEIGHBOURS, Kernel, LocalEffect, Neighbours, nearest
from ..._stats.robust import sums
from ..._stats.series import totals
from .residuals import LeftOut, Residuals

#: The correlations to try, and the reaches, over the usual distance to the last neighbour.
_SHARES, _REACHES = (0.15, 0.4, 0.7, 0.9, 0.98), (0.15, 0.25, 0.4, 0.6, 0.9)
#: The nats that an effect must gain: to have its inputs reweighed, and in the end to be kept.
_PROMISING, _PROVEN = 1.0, 5.0
#: It must gain this much more for each row, to be worth storing them.
_WORTHWHILE = 0.003
#: The nats that the best trial owes to chance.
_CURSE = 2.0
#: The prior variance of the log of an input's weight, about its strength in the network.
_LOG_WEIGHT_VARIANCE = 1.0
#: Distances are on the principal axes of the strongest features.
_MAX_FEATURES, _MAX_AXES = 64, 12
#: One more axis has every feature in it, with this weight, so that only twins coincide.
_SIGNATURE = 0.02
#: The most numbers in the errors that are stored.
_MAX_STORED = 2**22


class _Points(NamedTuple):
    """The distinct inputs, of each fold."""

    of_row: Ints
    row: Ints  # one that has them
    fold: Ints
    rows: Floats
    errors: Floats


class _Trial(NamedTuple):
    gain: float
    kernel: Kernel
    axes: Floats
    near: Neighbours


class _Chooser:
    def __init__(self, data: Prepared, residuals: Residuals, folds: Ints | None) -> None:
        table, self.families = data.table, data.encoder.families
        fold = np.zeros_like(table.cell) if folds is None else folds
        key = table.cell * (fold.max() + 1) + fold
        _, row, of_row = np.unique(key, return_index=True, return_inverse=True)
        # If every row was entered twice, that says nothing of the rows to come.
        self.entries = table.occurrences / table.occurrences.min()
        mass = self.entries * residuals.shown + 1e-12
        count = sums(of_row, mass)
        errors = totals(of_row, residuals.working * mass[:, None]) / count[:, None]
        self.points = _Points(of_row, row, fold[row], count, errors)
        self.features: Singles = data.encoder.encode(table.columns.take(row)).values
        self.left = LeftOut(residuals)
        self.own, self.blocked = of_row[self.left.rows], folds is not None
        self.sample = self.features[self.own]

    def strongest(self, weights: Floats) -> Ints:
        return np.argsort(-weights * self.sample.std(axis=0), kind="stable")[:_MAX_FEATURES]

    def axes(self, weights: Floats) -> Floats:
        kept, size = self.strongest(weights), len(weights)
        scaled = (self.sample - self.sample.mean(axis=0))[:, kept] * weights[kept]
        vectors = np.linalg.eigh(scaled.T @ scaled)[1][:, -_MAX_AXES:]
        axes = np.zeros((size, vectors.shape[1]))
        axes[kept] = vectors * (weights[kept] / weights[kept].max())[:, None]
        return np.column_stack([axes, _SIGNATURE * np.random.default_rng(0).normal(size=size)])

    def neighbours(self, axes: Floats, count: int) -> tuple[Neighbours, Ints]:
        """Of the rows left out, from other folds, or if there are none, from other points."""
        places, points, own = self.features @ axes, self.points, self.own
        distance: Floats
        found: Ints
        if self.blocked:
            distance, found = np.empty((len(own), count)), np.empty((len(own), count), dtype=int)
            for fold in np.unique(points.fold[own]):
                rows, others = points.fold[own] == fold, np.flatnonzero(points.fold != fold)
                distance[rows], among = nearest(KDTree(places[others]), places[own[rows]], count)
                found[rows] = others[among]
        else:
            distance, found = nearest(KDTree(places), places[own], count + 1)
            distance, found = distance[:, 1:], found[:, 1:]
        errors = points.errors[found] - self.left.change(points.row[found])
        return Neighbours(distance, errors, points.rows[found] * (found != own[:, None])), found

    def best(self, weights: Floats) -> _Trial:
        axes = self.axes(weights)
        near, left = self.neighbours(axes, N_NEIGHBOURS)[0], self.left
        unit = float(np.median(near.distance.max(axis=1, where=near.distance < 1e15, initial=1e-9)))

        def trial(kernel: Kernel) -> _Trial:
            said = kernel.testimony(near)
            gains = left.gains(said, left.inflation(said))
            return _Trial(float(left.weight @ gains), kernel, axes, near)

        kernels = (Kernel(share, reach * unit) for share, reach in product(_SHARES, _REACHES))
        return max(map(trial, kernels), key=lambda each: each.gain)

    def reweighed(self, weights: Floats, trial: _Trial) -> tuple[Floats, float]:
        """The weights under which the neighbours forecast best, and how much that flatters them.

        The flattery is about twice what their prior charges, as AIC's is twice the gain by chance.
        """
        near, found = self.neighbours(trial.axes, 2 * N_NEIGHBOURS)
        kept, (share, reach, _), left = self.strongest(weights), trial.kernel, self.left
        used, family = np.unique(self.families[kept], return_inverse=True)
        scaled = self.features[:, kept] * (weights[kept] / weights[kept].max() / reach).astype("f4")
        squares = (scaled[found] - scaled[self.own, None]) ** 2
        count = np.minimum(near.rows, 1) * (near.distance < 1e15)

        def loss(logs: Floats) -> tuple[float, Floats]:
            factors = np.exp(2 * logs)
            correlation = share * np.exp(-(squares @ factors[family].astype("f4")), dtype=float)
            weight = count * correlation / (1 - correlation)
            total = 1 + weight.sum(axis=1, keepdims=True)
            mean = np.einsum("nk,nkc->nc", weight, near.errors) / total
            missed, n, spread = left.errors - mean, left.weight.sum(), logs - logs.mean()
            misfit = left.weight @ np.sum(missed**2, axis=1) + 1e-12
            pull = np.einsum("nc,nkc->nk", missed, near.errors - mean[:, None]) / total
            pull *= weight / (1 - correlation) * (left.weight * 2 * n / misfit)[:, None]
            slopes = np.bincount(family, np.tensordot(pull.astype("f4"), squares)) * factors
            charge = spread @ spread / _LOG_WEIGHT_VARIANCE / 2
            return n * np.log(misfit) / 2 + charge, slopes + spread / _LOG_WEIGHT_VARIANCE

        start, bounds = np.zeros(len(used)), [(-5, 5)] * len(used)
        logs = minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 15}).x
        every = np.full(self.families.max() + 1, logs.mean())
        every[used] = logs
        return weights * np.exp(every[self.families]), logs.var() * len(logs) / _LOG_WEIGHT_VARIANCE

    def with_twins(self, trial: _Trial, inflation: float) -> Kernel:
        """With a correlation of their own for rows with the same inputs, if they call for one."""
        left, rows, points, near = self.left, self.left.rows, self.points, trial.near
        values, shown = left.residuals.working[rows], left.residuals.shown[rows]
        count = points.rows[self.own] - shown
        if self.blocked or not (twinned := count > 1e-3).any():
            return trial.kernel
        rest = points.errors[self.own] * points.rows[self.own, None] - values * shown[:, None]
        errors = rest / count.clip(min=1e-3)[:, None] + (left.errors - values)
        own = Neighbours(np.zeros((len(rows), 1)), errors[:, None], (count * twinned)[:, None])
        near = Neighbours._make(map(np.hstack, zip(own, near, strict=True)))
        kernels = [trial.kernel._replace(twin=twin) for twin in (None, 0.0, *_SHARES)]
        weight = self.entries[rows] * shown * twinned
        gains = [weight @ left.gains(kernel.testimony(near), inflation) for kernel in kernels]
        gains[0] += _PROVEN
        return kernels[int(np.argmax(gains))]

    def shared(self, trial: _Trial) -> float:
        """The correlation at no distance, by least squares on the products of the errors."""
        near, left, (share, reach, twin) = trial.near, self.left, trial.kernel
        likeness = np.exp(-((near.distance / reach) ** 2))
        weight = likeness * np.minimum(near.rows, 1) * left.weight[:, None]
        products = near.errors[..., 0] * left.errors[:, :1] / left.size
        found = np.sum(weight * products) / (np.sum(weight * likeness) + 1e-12)
        return float(np.clip(found, 0, share if twin is None else min(share, twin)))


def choose_local(
    data: Prepared, residuals: Residuals, strength: Floats, folds: Ints | None
) -> LocalEffect | None:
    """None if it would not help. Rows of one fold may not vouch for each other."""
    if not len(strength) or residuals.values.size > _MAX_STORED:
        return None
    chooser = _Chooser(data, residuals, folds)
    trial = chooser.best(strength)
    if trial.gain > _PROMISING:
        weights, charge = chooser.reweighed(strength, trial)
        other = chooser.best(weights)
        trial = max(trial, other._replace(gain=other.gain - charge), key=lambda each: each.gain)
    if not trial.gain > _PROVEN + _WORTHWHILE * chooser.left.weight.sum():
        trial = trial._replace(kernel=Kernel())
    inflation = chooser.left.inflation(trial.kernel.testimony(trial.near))
    trial = trial._replace(kernel=chooser.with_twins(trial, inflation))
    if not (trial.kernel.share or trial.kernel.twin):
        return None
    points = chooser.points
    # The best of many trials is too good to be true, so a narrow winner is taken in part.
    trust = 1 - _CURSE / trial.gain if trial.kernel.twin is None else 1.0
    bias = chooser.left.bias(trial.kernel.testimony(trial.near), inflation)
    stored = (chooser.features @ trial.axes, trust * (points.errors - bias), points.rows)
    places, errors, count = (values.astype(np.float32) for values in stored)
    shared = chooser.shared(trial)
    return LocalEffect(trial.axes, places, errors, count, trial.kernel, inflation, shared)
