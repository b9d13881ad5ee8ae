"""Real cross-validation of the candidates, on folds that depend on the data alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import batched, combinations
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._core.blas import one_blas_thread
from .._core.model.model import Model
from .._core.model.rows import Rows
from .._core.sampling.chain import pooled
from .._core.sampling.samplers import Sampler, run_chain
from .._core.types import Floats, Ints
from .._data.rows.table import Table
from .._fit.effective_rows import Screen
from .._fit.plan import Plan
from .._stats.series import mean_and_error
from .._utils.parallel import Task
from .._utils.validation import draw_seeds

N_FOLDS = 5
_N_DRAWS = 24
#: Folds are fitted until they have held out this many effective rows.
_ENOUGH = 3000
#: The errors of a series come from this many stretches of it.
_STRETCHES = 4 * N_FOLDS
#: No row scores below 1 / (this times the rows), for standardised y. One wild row would otherwise
#: make a gap and its error equally large, and so excuse any model.
_FLOOR = 20
#: A gap counts if it is over this much a row, which is about 1% of a score such as the CRPS, and
#: over this share of its standard error. More excused models that forecast far worse.
_NEGLIGIBLE, _CHANCE = 0.015, 0.5


class Score(NamedTuple):
    """A candidate's held-out log densities, in the units of y."""

    pointwise: Floats  # for each of the `Partition`'s rows
    error: float  # the Monte Carlo error of their mean
    plan: Plan  # of each fold
    results: Sequence[tuple[Floats, float]]  # of its tasks


def _fold(
    rows: Rows, share: Floats, sampler: Sampler, model: Model, n_steps: int, seed: int
) -> tuple[Floats, float]:
    """The log density of each row with a ``share`` held out, and the work that it took."""
    rest = rows._replace(weight=rows.weight * (1 - share)).take(share < 1 - 1e-6)
    chain = run_chain(rest, sampler, model, n_steps, _N_DRAWS, seed)
    with one_blas_thread():
        logs = pooled(model, [chain]).pointwise(rows.take(share > 0))
    return logsumexp(logs.astype(float), axis=0) - math.log(len(logs)), chain.work


def _sources(table: Table, given: Ints) -> Ints:
    """The distinct rows at these positions of the user's data."""
    order = np.argsort(table.given)
    return table.source[order[np.searchsorted(table.given, given, sorter=order)]]


def _is_an_input(table: Table, group: Ints) -> bool:
    """Whether these labels are a category of X. Every candidate then learns each group's level."""
    count = len(np.unique(group))
    return any(
        len(np.unique(labels.codes)) == count == len(np.unique(np.c_[labels.codes, group], axis=0))
        for labels in table.columns.text.values()
    )


def _dependence(plan: Plan) -> tuple[Ints | None, str]:
    """For each distinct row, a label of those that must be held out with it; and what they are."""
    table, design = plan.data.table, plan.data.table.design
    group = None if design.group is None else table.distinct(design.group)
    if group is not None and np.ptp(group) and not _is_an_input(table, group):
        return group, "whole groups"
    if design.time is not None and np.ptp(design.time):
        return table.distinct(design.time), "stretches of time"
    if plan.rows.n < table.count / 1.05 or not plan.dependent:
        if Screen.of(plan.data).belief:
            return table.distinct(table.given), "stretches of the rows' order"
        if plan.dependent and np.ptp(table.cell):
            return table.cell, "whole sets of rows with equal inputs"
    return None, "rows"


def _dealt(rng: np.random.Generator, count: int) -> Ints:
    """Each run of as many items as there are folds gives one to each."""
    hands = np.tile(np.arange(N_FOLDS), (-(-count // N_FOLDS), 1))
    return rng.permuted(hands, axis=1).ravel()[:count]


@dataclass(frozen=True)
class Partition:
    """Its rows are the given ones, merged where every candidate sees them as equal."""

    given: Ints  # the position of one given row for each
    share: Floats  # that each fold holds out: (fold, row). Only a tally's is ever a fraction
    weight: Floats  # in the mean score: 0 for a row that no fold holds out
    repeats: Floats  # the separate observations that each stands for
    block: Ints  # the same for rows that depend on each other
    floor: Floats
    n: float  # the effective rows that are held out
    description: str

    @classmethod
    def draw(cls, plans: Sequence[Plan]) -> Partition:
        """The first plan says which rows depend on each other."""
        tables = list({id(plan.data): plan.data.table for plan in plans}.values())
        first, given = tables[0], reduce(np.intersect1d, (np.sort(t.given) for t in tables))
        sources = np.column_stack([_sources(table, given) for table in tables])
        kinds, one, row = np.unique(sources, True, True, axis=0)
        weights = np.zeros(first.given.max() + 1)
        weights[first.given] = first.design.weight
        weight, own = np.bincount(row, weights[given]), kinds[:, 0]
        each = [
            table.repeats[k] * weight / np.bincount(k, weight)[k]
            for table, k in zip(tables, kinds.T, strict=True)
        ]
        repeats, rng = np.min(each, axis=0).round().clip(min=1), np.random.default_rng(0)
        labels, kind = _dependence(plans[0])
        block = np.unique(np.arange(len(own)) if labels is None else labels[own], False, True)[1]
        if kind.startswith("stretches"):
            block = block * min(_STRETCHES, int(block.max()) + 1) // (block.max() + 1)
            fold = N_FOLDS - 1 - block * N_FOLDS // (block.max() + 1)  # the latest is the first
        else:  # rows are sorted by y, and groups here by size, so the folds are alike
            order = np.argsort(np.bincount(block, repeats) * (labels is not None), kind="stable")
            fold = _dealt(rng, len(order))[np.argsort(order)][block]
        share = (fold == np.arange(N_FOLDS)[:, None]).astype(float)
        if labels is None and (tally := repeats > 1).any():
            counts = rng.multinomial(repeats[tally].astype(int), [1 / N_FOLDS] * N_FOLDS)
            share[:, tally] = counts.T / repeats[tally]
        share = share[share.any(axis=1) & (share < 1).any(axis=1)]
        share = share[: math.ceil(N_FOLDS * _ENOUGH / plans[0].rows.n)]
        floor = plans[0].data.log_jacobian[own] - math.log(_FLOOR * len(given))
        held = share.sum(axis=0)
        repeats = np.maximum(repeats * held, 1) if labels is None else np.ones(len(own))
        n = plans[0].rows.n * (weight @ held) / weight.sum()
        description = f"{len(share)} fold{'s' * (len(share) > 1)} of {kind}"
        weight = weight * held / (weight @ held)
        return cls(given[one], share, weight, repeats, block, floor, n, description)

    def _shares(self, table: Table) -> Floats:
        """Of a candidate's own distinct rows."""
        own, size = _sources(table, self.given), len(table.y)
        whole = self.weight / np.maximum(self.share.sum(axis=0), 1e-300)
        held = np.array([np.bincount(own, whole * share, size) for share in self.share])
        return held / np.maximum(np.bincount(own, whole, size), 1e-300)

    def tasks(self, plan: Plan, first: int) -> list[Task]:
        """A chain in every fold, for each of the plan's chains from ``first`` on."""
        seeds = list(
            batched(draw_seeds(plan.seed + 2, plan.n_chains * N_FOLDS), N_FOLDS, strict=True)
        )
        settings, shares = (plan.sampler, plan.model, plan.n_steps), self._shares(plan.data.table)
        return [
            Task(_fold, (plan.rows,), (share, *settings, seed))
            for chain in seeds[first:]
            for share, seed in zip(shares, chain, strict=False)
        ]

    def score(self, plan: Plan, results: Sequence[tuple[Floats, float]]) -> Score:
        """The log density of a forecast by two chains, averaged over every two that have run.

        More chains so make it more precise, but no higher. Pooled, they would favour whichever
        candidate had had the most.
        """
        table, count = plan.data.table, plan.n_chains
        own, pointwise, variance = _sources(table, self.given), np.zeros(len(self.given)), 0.0
        parts = self.share / np.maximum(self.share.sum(axis=0), 1e-300)
        for k, (part, share) in enumerate(zip(parts, self._shares(table), strict=True)):
            logs = np.zeros((count, len(share)))
            logs[:, share > 0] = [found for found, _ in results[k :: len(parts)]]
            logs = np.fmax((logs + plan.data.log_jacobian)[:, own], self.floor)
            pairs = sum(np.logaddexp(a, b) for a, b in combinations(logs, 2)) / math.comb(count, 2)
            pointwise += part * (pairs - math.log(2))
            variance += np.var(logs @ (part * self.weight), ddof=1) / count
        return Score(pointwise, math.sqrt(variance), plan, results)

    def margin(self, one: Score, other: Score, threshold: float) -> float:
        """The gap between two that is too small to act on. A ``threshold`` of 0 acts on any."""
        held = self.weight > 0
        block, gaps = np.unique(self.block[held], False, True)[1], one.pointwise - other.pointwise
        error = mean_and_error(gaps[held], self.weight[held], block, self.repeats[held])[1]
        return max(threshold / 2 / self.n, _NEGLIGIBLE, _CHANCE * error) if threshold else 0.0
