"""The candidates of one search, and the running of their fits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

import joblib
import numpy as np

from .._core.model.model import Model
from .._core.sampling.bridges import Crossing, cross
from .._core.sampling.evidence import standard_error
from .._data.prepared import Prepared
from .._data.reading.frames import read_inputs
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.validation import draw_seeds
from ._candidate import Candidate, Effort, Sampled, Standing, Training
from ._ranking import Link, Ranking, combine

#: A bridge is crossed this many times, half of them in each direction.
_CROSSINGS = 4
#: Steps at each size on the way, if the user has not asked for fewer.
_BRIDGE_STEPS = 300


def _link(crossings: Sequence[Crossing]) -> tuple[float, float] | None:
    """A log Bayes factor and its error, unless some crossing found no overlap."""
    values, variances = np.transpose([(c.log_ratio, c.variance) for c in crossings])
    if not np.isfinite(variances).all():
        return None
    return float(values.mean()), max(
        standard_error(values), np.sqrt(variances.mean() / len(values))
    )


def bridge_cost(small: Sampled, large: Sampled) -> float:
    """Roughly, as `Chain.work` counts it."""
    (low,), (high,) = (c.plan.model.network.hidden for c in (small, large))
    return _CROSSINGS * _BRIDGE_STEPS * (high - low + 1) * (small.step_cost + large.step_cost) / 2


class CandidatePool:
    def __init__(
        self,
        estimator: Any,
        data: Training,
        seed: Callable[[], int],
        *,
        threshold: float,
        n_jobs: int | None,
        verbose: bool,
        strict: bool,
    ) -> None:
        """``seed`` serves unseeded candidates. If ``strict``, any one's failure is raised."""
        self.estimator, self.data, self.seed, self.threshold = estimator, data, seed, threshold
        self.n_jobs, self.verbose, self.strict = n_jobs, verbose, strict
        self.candidates: list[Candidate] = []
        self.links: dict[tuple[Candidate, Candidate], tuple[float, float] | None] = {}
        self.share: tuple[float, float] | None = None
        self._prepared: dict[Any, Prepared] = {}

    @property
    def alive(self) -> list[Candidate]:
        return [c for c in self.candidates if c.error is None]

    @property
    def ranking(self) -> Ranking:
        standings = (Standing() if c.error else c.standing() for c in self.candidates)
        evidence, error, converged, size = map(np.array, zip(*standings, strict=True))
        leader, place = self.candidates[np.nanargmax(evidence)], self.candidates.index
        shortfall = np.array([0.0 if c.error else c.shortfall(leader) for c in self.candidates])
        links = [
            Link(place(a), place(b), *found)
            for (a, b), found in self.links.items()
            if found and not (a.error or b.error)
        ]
        evidence, covariance = combine(evidence, error, links)
        error = np.where(np.isfinite(error), np.sqrt(np.diag(covariance).clip(min=0)), error)
        shared = covariance * (1 - np.eye(len(error)))
        return Ranking(evidence, error, converged, size, self.threshold, shortfall, shared)

    @contextmanager
    def _failing(self, candidate: Candidate) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            candidate.error = error
            if self.strict or not self.alive:
                raise

    def _run_tasks(self, tasks: Sequence[Task], label: str) -> list[Any]:
        return run_tasks(tasks, self.n_jobs, progress=label if self.verbose else None)

    def _read(self, model: Any, inputs: Any) -> Prepared:
        """Candidates that read the same inputs in the same way share the result."""
        key = repr(model._reading), inputs is self.data.X or joblib.hash(inputs)
        if key not in self._prepared:
            self._prepared[key] = model._prepare(read_inputs(inputs), self.data.y, self.data.design)
        return self._prepared[key]

    def add(self, grid: Sequence[dict[str, Any]]) -> list[Candidate]:
        """Enter new candidates and give each a cheap fit."""
        new = [Candidate.of(self.estimator, params, self.seed) for params in grid]
        self.candidates += new
        if len({type(c) for c in self.candidates}) > 1:
            raise ValueError(
                "An evidence cannot be ranked against a BIC. Search each kind of estimator "
                "separately, and compare the winners with compare_models."
            )
        for candidate in new:
            with self._failing(candidate):
                candidate.prepare(self.data, self._read)
        sampled = [c for c in self.alive if isinstance(c, Sampled)]
        for name in ("effective_n_samples", "target_support"):
            if len({repr(getattr(c.model, name, None)) for c in sampled}) > 1:
                raise ValueError(
                    f"Evidences under different {name} are of different data, and cannot be "
                    "compared. Take it out of param_grid."
                )
        if sampled and self.share is None:  # from the most inputs, which leave the least misfit
            widest = max(sampled, key=lambda c: c.plan.rows.X.shape[1])
            self.share = widest.model._share(widest.plan.data)
        weighted: dict[int, Any] = {}
        for c in sampled:  # equal rows become one object, to be held and sent once
            plan = c.plan.counting(*self.share or (1.0,))
            c.plan = replace(plan, rows=weighted.setdefault(id(plan.data), plan.rows))
        self.run(new, Effort.CHEAP)
        return new

    def run(self, candidates: Sequence[Candidate], effort: Effort) -> bool:
        """Fit those that this effort would improve. Returns whether there were any."""
        # The later are usually the larger, and should not be left to the end.
        work = {c: c.tasks(effort) for c in reversed(candidates) if c.error is None}
        chosen = [c for c, tasks in work.items() if tasks]
        if not chosen:
            return False
        names = "; ".join(c.name for c in reversed(chosen))
        label = f"Round {effort + 1} ({names if len(names) < 50 else f'{len(chosen)} candidates'})"
        results = iter(self._run_tasks([task for c in chosen for task in work[c]], label))
        for candidate in chosen:
            with self._failing(candidate):
                candidate.finish(list(islice(results, len(work[candidate]))), effort)
        return True

    def _crossings(self, small: Sampled, large: Sampled) -> list[Task]:
        plan, (low,), (high,) = small.plan, *(c.plan.model.network.hidden for c in (small, large))
        models: list[Model] = [
            small.model._model(plan.data, (size,)) for size in range(low, high + 1)
        ]
        n_steps, tasks = min(_BRIDGE_STEPS, small.n_steps), []
        for k, seed in enumerate(draw_seeds(plan.seed + low, _CROSSINGS)):
            origin, route = (large, models[::-1]) if k % 2 else (small, models)
            best = sorted(origin.chains, key=lambda chain: -chain.log_evidence)
            start = best[k // 2 % len(best)].draws.take([-1])
            tasks.append(Task(cross, (plan.rows,), (route, start, n_steps, seed)))
        return tasks

    def bridge(self, pairs: Sequence[tuple[Sampled, Sampled]]) -> bool:
        """Measure these pairs' Bayes factors. Returns whether there were any."""
        tasks = [task for pair in pairs for task in self._crossings(*pair)]
        results = iter(raise_first(self._run_tasks(tasks, "Bridges")) if pairs else [])
        self.links |= {pair: _link(list(islice(results, _CROSSINGS))) for pair in pairs}
        return bool(pairs)
