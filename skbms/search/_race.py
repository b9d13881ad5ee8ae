"""Racing: fit every candidate cheaply, then spend on those that could change the forecast."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from .._core.sampling.evidence import MIN_STEPS
from .._fit.sizing import stated_layers
from .._utils.validation import layer_sizes
from .._utils.wrappers import final_step
from ..diagnostics import check_redundancy
from ._candidate import Candidate, Effort, Sampled
from ._outcome import Decision, Ending
from ._pool import CandidatePool, bridge_cost

#: The sizes of one layer that a search without a grid grows through.
SIZES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
#: It starts with this many, since the first few units may gain nothing on their own; and with
#: the default network, which shows whether a plateau has more beyond it.
_FIRST, _DEEP = 5, (16, 16)
#: A log Bayes factor is measured well enough with this error.
_PRECISE = 0.6
#: The choice's Bayes factors are refined for their own sake only if their error is under this,
#: and only within the first budget. Bridges, and rivals that forecast better, also have the second.
#: Both are in the units of `Chain.work`, of which a core does about 5e10 a second.
_WITHIN_REACH, _BUDGETS = 12.0, (0.7e12, 0.9e12)
#: Forecasts are alike if their leave-one-out log densities differ by under two errors, or by
#: under this much a row. That is about 1% of a score such as the CRPS.
_ALIKE = 0.01
#: The most units that one bridge spans.
_LONGEST_BRIDGE = 8


def _sizes(candidate: Candidate) -> tuple[int, ...]:
    return stated_layers(candidate.model.hidden_layer_sizes)


def _gain(candidate: Candidate, other: Candidate) -> int:
    """1 if the first forecasts better, -1 if worse, and 0 if they are alike."""
    if candidate.loo is None or other.loo is None:
        return 0
    difference, error = candidate.loo.difference(other.loo)
    return int(np.sign(difference) * (abs(difference) > max(2 * error, _ALIKE)))


class Race:
    """The decisions of one search: whom to enter, and on whom to spend."""

    def __init__(self, pool: CandidatePool) -> None:
        self.pool, self.spent = pool, 0.0
        model, prefix = final_step(pool.estimator)
        self.size_key, self.own = (
            f"{prefix}hidden_layer_sizes",
            getattr(model, "hidden_layer_sizes", 0),
        )
        if isinstance(self.own, str):
            self.own = stated_layers(self.own)

    @property
    def winner(self) -> Candidate:
        return self.pool.candidates[self.pool.ranking.winner]

    def _contenders(self) -> list[Candidate]:
        return [self.pool.candidates[k] for k in self.pool.ranking.contenders()]

    def _siblings(self, candidate: Candidate) -> list[Candidate]:
        """Those that differ from it in size alone, smallest first."""

        def others(c: Candidate) -> str:
            return repr({k: v for k, v in c.params.items() if k != self.size_key})

        alike = [c for c in self.pool.alive if others(c) == others(candidate)]
        return sorted(alike, key=lambda c: c.model.n_parameters_)

    def _enter(self, sizes: Sequence[Any], like: dict[str, Any]) -> bool:
        """Those of these sizes that are new. Returns whether there were any."""
        known = [c.params for c in self.pool.candidates]
        plain = dict.fromkeys(s if len(s) > 1 else sum(s) for s in map(layer_sizes, sizes))
        new = [params for size in plain if (params := {**like, self.size_key: size}) not in known]
        return bool(new and self.pool.add(new))

    def _grow(self) -> bool:
        """Go on to the size above the choice. Below a deeper choice, fill in the single layer."""
        chosen = _sizes(self.winner)
        if len(chosen) > 1:
            return self._enter([size for size in SIZES if size <= max(chosen)], {})
        return self._enter([size for size in SIZES if size > sum(chosen)][:1], {})

    def _shrink(self) -> bool:
        """Enter the winner without its redundant units, if the grid lacks that size."""
        winner = self.winner
        if not isinstance(winner, Sampled) or len(sizes := _sizes(winner)) != 1:
            return False
        smaller = layer_sizes(sizes[0] - check_redundancy(winner.model).n_redundant)
        known = smaller in map(_sizes, self._siblings(winner))
        return not known and self._enter([smaller], winner.params)

    def _pay(self, cost: float, budget: float) -> bool:
        """Whether the work so far leaves room for this much more, which then counts as done."""
        if self.spent + cost > budget:
            return False
        self.spent += cost
        return True

    def _run(self, candidates: Sequence[Candidate], effort: Effort, budget: float) -> bool:
        """Refit these, if that adds anything and the budget allows."""
        cost = sum(c.cost(effort) for c in set(candidates) if c.model.n_steps is None)
        return self._pay(cost, budget) and self.pool.run(list(dict.fromkeys(candidates)), effort)

    def _bridge(self) -> bool:
        """Link neighbouring sizes of one layer, where neither is out of the running."""
        ranking, winner = self.pool.ranking, self.winner
        near = {*self._contenders(), *self._neighbours(winner), winner}
        layer = [
            c for c in self._siblings(winner) if isinstance(c, Sampled) and len(_sizes(c)) == 1
        ]
        place = self.pool.candidates.index
        return self.pool.bridge(
            [
                (a, b)
                for a, b in pairwise(layer)
                if {a, b} <= near and a.plan.hybrid and a.n_steps >= MIN_STEPS
                if 0 < _sizes(b)[0] - _sizes(a)[0] <= _LONGEST_BRIDGE and a.plan.n_chains > 1
                if _PRECISE < ranking.pair_error[place(a), place(b)] < 2 * _WITHIN_REACH
                if (a, b) not in self.pool.links
                if a.model.n_steps or self._pay(bridge_cost(a, b), sum(_BUDGETS))
            ]
        )

    def _neighbours(self, candidate: Candidate) -> list[Candidate]:
        siblings = self._siblings(candidate)
        at = siblings.index(candidate)
        return [c for c in siblings[max(at - 1, 0) : at + 2] if c is not candidate]

    def _measure(self) -> bool:
        """Refine the Bayes factors between the choice and the sizes beside it."""
        winner, place = self.winner, self.pool.candidates.index
        errors = self.pool.ranking.pair_error[place(winner)]
        rough = [c for c in self._neighbours(winner) if _PRECISE < errors[place(c)] < _WITHIN_REACH]
        if winner.model.n_steps:
            return self.pool.run([*self._contenders(), winner], Effort.FULL)
        noisy = [c for c in (winner, *rough) if rough and c.standing().error > _PRECISE / 2]
        noisy.sort(key=lambda c: -c.standing().error)
        return any(
            self._run([c], effort, _BUDGETS[0]) for effort in list(Effort)[1:] for c in noisy
        )

    def _spend(self) -> bool:
        """Refit the choice with the best of the contenders that would forecast better."""
        winner = self.winner
        better = [c for c in self._contenders() if _gain(c, winner) > 0]
        rival = max(better, key=lambda c: c.loo.log_density if c.loo else 0, default=None)
        efforts = list(Effort)[1:]
        return rival is not None and any(
            self._run([winner, rival], e, sum(_BUDGETS)) for e in efforts
        )

    def settle(self, grid: Sequence[dict[str, Any]] | None) -> None:
        """Run the whole race, over a grid or else over growing sizes."""
        if grid is None:
            self._enter([*SIZES[:_FIRST], self.own], {})
            if isinstance(first := self.pool.alive[0], Sampled) and first.plan.hybrid:
                self._enter([_DEEP], {})
        else:
            self.pool.add(grid)
        sampled, fixed = (
            isinstance(self.pool.alive[0], Sampled),
            not any(self.size_key in params for params in grid or ()),
        )
        while True:
            if grid is None and self._grow():
                continue
            if sampled and (self._bridge() or self._spend() or self._measure()):
                continue
            if fixed or not self._shrink():
                break
        if grid is None:
            sizes = {c: layer_sizes(c.params[self.size_key]) for c in self.pool.candidates}
            self.pool.candidates.sort(key=lambda c: (len(sizes[c]), sizes[c]))

    def decide(self) -> Decision:
        """The choice by evidence. Where that cannot tell candidates apart, their forecasts may."""
        candidates, ranking = self.pool.candidates, self.pool.ranking
        chosen, open_, ending = ranking.winner, ranking.contenders(), Ending.SETTLED
        short = [
            k
            for k, c in enumerate(candidates)
            if isinstance(c, Sampled) and not c.error and not ranking.converged[k]
            if c.n_steps < MIN_STEPS
        ]
        better = [k for k in open_ if _gain(candidates[k], candidates[chosen]) > 0]
        if short or np.isinf(ranking.error[open_]).any() or (better and self.winner.model.n_steps):
            open_, ending = sorted({*open_, *short}), Ending.OPEN
        elif better:
            unbeaten = [
                k for k in better if all(_gain(candidates[j], candidates[k]) <= 0 for j in better)
            ]
            chosen, ending = (
                min(unbeaten, key=lambda k: ranking.n_parameters[k]),
                Ending.BY_FORECAST,
            )
        elif open_:
            ending = Ending.ALIKE
        possible = sorted({*np.flatnonzero(ranking.adequate).tolist(), *open_})
        as_good = [k for k in possible if _gain(candidates[k], candidates[chosen]) >= 0]
        return Decision(chosen, ending.value, tuple(open_), tuple(as_good))

    def best_linear(self, like: Candidate) -> Candidate:
        """The linear candidate with the best evidence. If there is none, one is fitted aside."""
        linear = [c for c in self.pool.alive if not _sizes(c)]
        if not linear:
            linear = self.pool.add([{**like.params, self.size_key: 0}])
            self.pool.candidates.pop()
        return max(linear, key=lambda c: c.model.log_evidence_)
