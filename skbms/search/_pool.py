"""The candidates of one search, and the running of their fits."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations, islice
from typing import Any

import joblib
import numpy as np

from .._data.prepared import Prepared
from .._data.reading.frames import read_inputs
from .._fit.plan import Run
from .._utils.parallel import Task, raise_first, run_tasks
from ._candidate import OVERHEAD, Candidate, Job, Sampled, Standing, Training
from ._held_out import Partition
from ._ranking import Ranking
from ._spending import Doubts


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
        self.spent = 0.0  # on `Job`s
        self.share: tuple[float, float] | None = None
        self._prepared: dict[Any, Prepared] = {}

    @property
    def alive(self) -> list[Candidate]:
        return [c for c in self.candidates if c.error is None]

    @cached_property
    def partition(self) -> Partition:
        """Later candidates differ from these in size alone, so they see the same rows."""
        plans = [c.plan for c in self.alive if isinstance(c, Sampled)]
        return Partition.draw(sorted(plans, key=lambda plan: -plan.rows.X.shape[1]))

    def figures(self) -> tuple[Ranking, Doubts]:
        standings = (Standing() if c.error else c.standing() for c in self.candidates)
        evidence, error, converged, size = map(np.array, zip(*standings, strict=True))
        scores = {k: c.score for k, c in enumerate(self.candidates) if c.score and not c.error}
        held_out, doubt = np.full((2, len(size)), np.nan)
        margins = np.diag(np.zeros(len(size)))
        for k, score in scores.items():
            held_out[k], doubt[k] = self.partition.weight @ score.pointwise, score.error
        for a, b in combinations(scores, 2):
            margins[a, b] = margins[b, a] = self.partition.margin(
                scores[a], scores[b], self.threshold
            )
        sure = np.where(converged, evidence, np.nan)
        return Ranking(size, sure, held_out, margins, self.threshold), Doubts(
            evidence, error, doubt
        )

    @contextmanager
    def _failing(self, candidate: Candidate) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            candidate.error = error
            if self.strict or not self.alive:
                raise

    def _run(self, what: str, work: Sequence[tuple[Candidate, list[Task], Any]]) -> None:
        """Each candidate comes with its tasks, and a function that takes their results."""
        names = "; ".join(candidate.name for candidate, *_ in work)
        label = f"{what} ({names if len(names) < 50 else f'{len(work)} candidates'})"
        work = work[::-1]  # the later are usually the larger, and should not be left to the end
        flat = [task for _, tasks, _ in work for task in tasks]
        results = iter(run_tasks(flat, self.n_jobs, progress=label if self.verbose else None))
        for candidate, tasks, take in work:
            with self._failing(candidate):
                take(list(islice(results, len(tasks))))

    def _read(self, model: Any, inputs: Any) -> Prepared:
        """Candidates that read the same inputs in the same way share the result."""
        key = repr(model._reading), inputs is self.data.X or joblib.hash(inputs)
        if key not in self._prepared:
            self._prepared[key] = model._prepare(read_inputs(inputs), self.data.y, self.data.design)
        return self._prepared[key]

    def add(self, grid: Sequence[dict[str, Any]]) -> list[Candidate]:
        """Enter new candidates and give each a first fit."""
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
        self._run("Fits", [(c, c.tasks(), c.finish) for c in new if not c.error])
        return new

    def _take(self, job: Job, results: list[Any]) -> None:
        candidate, results = job.candidate, raise_first(results)
        if job.folded:
            earlier = candidate.score.results if candidate.score and job.done else ()
            candidate.score = self.partition.score(job.plan, [*earlier, *results])
            works = [work for _, work in results]
        else:
            candidate.adopt(Run(job.plan, results))
            works = [chain.work for chain in results]
        self.spent += sum(works) + OVERHEAD * len(works)

    def run(self, jobs: Sequence[Job]) -> bool:
        """They are all of one kind. Returns whether there were any."""
        if jobs:
            tasks = [
                self.partition.tasks(j.plan, j.done) if j.folded else j.plan.tasks() for j in jobs
            ]
            work = [
                (j.candidate, t, partial(self._take, j)) for j, t in zip(jobs, tasks, strict=True)
            ]
            self._run("Held-out folds" if jobs[0].folded else "Evidence", work)
        return bool(jobs)

    def cross_validate(self, always: bool = False) -> None:
        """Score those that have no held-out density, unless the evidence settles everything."""
        sampled = [c for c in self.alive if isinstance(c, Sampled)]
        if always or (sampled[1:] and not all(c.standing().converged for c in sampled)):
            self.run([c.first_folds() for c in sampled if c.score is None])
