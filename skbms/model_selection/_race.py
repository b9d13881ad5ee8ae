"""Racing: fit every candidate cheaply, then spend on those that could change the choice."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import joblib
import numpy as np

from .._base import final_step
from .._core.evidence import MIN_STEPS
from .._parallel import raise_first, run_tasks
from .._validation import layer_sizes
from ..diagnostics import check_redundancy
from ._candidate import Candidate
from ._ranking import Ranking

#: The sizes that a search without a grid grows through.
SIZES = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
#: It starts with this many, since the first few units may gain nothing on their own.
_FIRST = 5


class Race:
    """The working state of one fit of a BayesFactorSearchCV."""

    def __init__(self, search: Any, X: Any, y: Any, seed: int) -> None:
        self.search, self.data, self.seed = search, (X, y), seed
        self.size_key = final_step(search.estimator)[1] + "hidden_layer_sizes"
        self.candidates: list[Candidate] = []
        self.tau: float | None = None
        self._shared: dict[str, tuple[Any, ...]] = {}

    @property
    def alive(self) -> list[Candidate]:
        return [c for c in self.candidates if c.error is None]

    @property
    def ranking(self) -> Ranking:
        evidence, error, converged, size = map(
            np.array, zip(*(c.standing() for c in self.candidates), strict=True)
        )
        leader = self.candidates[np.nanargmax(evidence)]
        shortfall = np.array([c.shortfall(leader) for c in self.candidates])
        return Ranking(evidence, error, converged, size, self.search.threshold, shortfall)

    def undecided(self) -> list[int]:
        """The candidates between which the choice is still open."""
        too_short = [
            k
            for k, c in enumerate(self.candidates)
            if c.error is None and not c.standing()[2] and c.model.n_steps_ < MIN_STEPS
        ]
        return sorted({*self.ranking.contenders(), *too_short})

    @contextmanager
    def _failing(self, candidate: Candidate) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            candidate.error = error
            if self.search.error_score == "raise" or not self.alive:
                raise

    def _run_tasks(self, tasks: Sequence[Any], label: str) -> list[Any]:
        search = self.search
        progress = label if search.verbose else None
        n_jobs = search.n_jobs or getattr(final_step(search.estimator)[0], "n_jobs", None)
        return run_tasks(tasks, n_jobs, memory=search.memory, progress=progress)

    def add(self, grid: Sequence[dict[str, Any]]) -> None:
        """Enter new candidates and give each a cheap fit."""
        new = [Candidate(self.search.estimator, params, self.seed) for params in grid]
        self.candidates += new
        self._check_comparable()
        for candidate in new:
            with self._failing(candidate):
                candidate.prepare(self.data)
        plans = [c.plan for c in new if c.bayesian and c.error is None]
        for plan in plans:  # equal data becomes one object, to be held and sent once
            plan.data = self._shared.setdefault(joblib.hash(plan.data), plan.data)
        pilots = {id(plan.data): pilot for plan in plans if (pilot := plan.pilot())}
        if pilots:
            if self.tau is None:  # misfit inflates an estimate, so take the lowest
                self.tau = min(raise_first(self._run_tasks(list(pilots.values()), "Pilot")))
            for plan in plans:
                plan.discount(self.tau)
        self.run(new, 0)

    def _check_comparable(self) -> None:
        if len({c.bayesian for c in self.candidates}) > 1:
            raise ValueError(
                "An evidence cannot be ranked against a BIC. Search each kind of estimator "
                "separately, and compare the winners with compare_models."
            )
        if len({repr(c.model.effective_n_samples) for c in self.candidates if c.bayesian}) > 1:
            raise ValueError(
                "Evidences under different effective_n_samples weigh the rows differently and "
                "cannot be compared. Take it out of param_grid."
            )

    def run(self, candidates: Sequence[Candidate], round_: int) -> bool:
        """Fit those that this round would improve. Returns whether there were any."""
        # The later are usually the larger, and should not be left to the end.
        work = {c: c.tasks(round_) for c in reversed(candidates) if c.error is None}
        chosen = [c for c, tasks in work.items() if tasks]
        if not chosen:
            return False
        each = [work[c] for c in chosen]
        names = "; ".join(c.name for c in reversed(chosen))
        label = f"Round {round_ + 1} ({names if len(names) < 50 else f'{len(chosen)} candidates'})"
        results = iter(self._run_tasks([task for tasks in each for task in tasks], label))
        for candidate, tasks in zip(chosen, each, strict=True):
            with self._failing(candidate):
                candidate.finish(list(islice(results, len(tasks))), round_)
        return True

    def _contenders(self) -> list[Candidate]:
        return [self.candidates[k] for k in self.ranking.contenders()]

    def _grow(self) -> bool:
        """Add the size above the choice, if that is untried. Returns whether there was one."""
        sizes = [c.params[self.size_key] for c in self.candidates]
        if not sizes:
            wanted = SIZES[:_FIRST]
        else:
            wanted = tuple(size for size in SIZES if size > sizes[self.ranking.winner])[:1]
        new = [{self.size_key: size} for size in wanted if size not in sizes]
        # First make sure that the last step up did pay, if its cheap fit left that in doubt.
        if new and not (sizes and self.run(self._contenders(), 1)):
            self.add(new)
        return bool(new)

    def _spend(self) -> bool:
        """Refit the contenders that have had least; failing that, give the winner a full fit."""
        contenders, winner = self._contenders(), self.candidates[self.ranking.winner]
        return self.run([*contenders, winner], 1) or any(self.run(contenders, k) for k in (2, 3))

    def _shrink(self) -> bool:
        """Enter the winner without its redundant units, if the grid lacks that size."""
        winner = self.candidates[self.ranking.winner]
        if not winner.bayesian or not (sizes := layer_sizes(winner.model.hidden_layer_sizes)):
            return False
        left = sizes[-1] - check_redundancy(winner.model).n_redundant
        smaller = (*sizes[:-1], left) if left else sizes[:-1]

        def others(candidate: Candidate) -> str:
            return repr({k: v for k, v in candidate.params.items() if k != self.size_key})

        siblings = [c for c in self.alive if others(c) == others(winner)]
        if smaller in [layer_sizes(c.model.hidden_layer_sizes) for c in siblings]:
            return False
        size = smaller if len(smaller) > 1 else sum(smaller)
        self.add([{**winner.params, self.size_key: size}])
        return True

    def best_linear(self) -> Candidate:
        """The linear candidate with the best evidence, entered now if there is none."""

        def linear() -> list[Candidate]:
            return [c for c in self.alive if not layer_sizes(c.model.hidden_layer_sizes)]

        if not linear():
            self.add([{**self.candidates[self.ranking.winner].params, self.size_key: 0}])
        return max(linear(), key=lambda c: c.model.log_evidence_)

    def settle(self, grid: Sequence[dict[str, Any]] | None) -> None:
        """Run the whole race, over a grid or else over growing sizes."""
        if grid is not None:
            self.add(grid)
        shrunk = False
        while True:
            if (grid is None and self._grow()) or self._spend():
                continue
            if shrunk or not self._shrink():
                break
            shrunk = True
        if grid is None:
            self.candidates.sort(key=lambda c: c.params[self.size_key])
