"""What to measure next: the comparison that is likeliest, for its cost, to change the choice.

Each possible run is tried in imagination, by drawing what it might give and applying the rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._core.sampling.evidence import MAX_ERROR
from .._core.types import Floats
from ._candidate import Job, Sampled
from ._ranking import Ranking

#: A search goes on while its work, with the next run's, is under this price times what that run is
#: worth, and under this most. In these units of `Job.cost`, a core does 1e10 to 5e10 a second.
_PRICE, _MOST = 6e11, 1.6e11
#: A change of choice is worth the square of the doublings in its parameters, within these limits.
_DOUBLINGS = (0.7, 2.0)
#: An evidence that can be quoted is worth this much: of a candidate that is ruled out, and not.
_QUOTABLE = (0.18, 0.35)
#: The steps of an anneal that is for the evidence.
_ANNEALS = (400, 1600, 6400)
#: On real tables an anneal's error falls as the root of its steps, give or take this in its log.
_SCATTER = 0.7
_IMAGINED = 400


class Doubts(NamedTuple):
    """Each candidate's evidence, converged or not, and the Monte Carlo errors of both measures."""

    log_evidence: Floats
    evidence_error: Floats
    held_out_error: Floats


def _imagined(ranking: Ranking) -> tuple[Floats, Floats, Floats]:
    """Copies of both measures, and three sets of normal draws."""
    evidence, held_out = (
        np.tile(values, (_IMAGINED, 1)) for values in (ranking.log_evidence, ranking.held_out)
    )
    return evidence, held_out, np.random.default_rng(0).normal(size=(3, *evidence.shape))


def _options(candidate: Sampled) -> Iterator[Job | None]:
    yield from map(candidate.anneal, _ANNEALS)
    for more in ({"chains": 2}, {"chains": 4}, {"steps": 3}):
        yield candidate.more_folds(**more)


def next_jobs(
    candidates: Sequence[Sampled], ranking: Ranking, doubts: Doubts, spent: float
) -> list[Job]:
    """The runs that are worth most for their cost, or none if none is worth it."""
    (evidence, held_out, normal), size = _imagined(ranking), ranking.n_parameters

    def worth(jobs: list[Job]) -> float:
        after = replace(ranking, log_evidence=evidence.copy(), held_out=held_out.copy())
        for candidate, plan, folded, done in jobs:
            k = candidates.index(candidate)
            if folded:
                # More chains take away some error. Short ones also err low, by about their error.
                change = normal[0, :, k] * (1 - done / plan.n_chains) ** 0.5 + (not done)
                after.held_out[:, k] += doubts.held_out_error[k] * change
                continue
            spread, loose = candidate.spread, not ranking.converged[k]
            error = 1.5 * spread * (candidate.n_steps / plan.n_steps / plan.n_chains) ** 0.5
            value = doubts.log_evidence[k] + spread * (normal[1, :, k] + loose) / 2
            converges = error * np.exp(_SCATTER * normal[2, :, k]) <= MAX_ERROR
            after.log_evidence[:, k] = np.where(converges | (not loose), value, np.nan)
        quoted = (after.converged > ranking.converged) * np.take(_QUOTABLE, ranking.adequate * 1)
        moves = abs(np.log2(size[after.choice] / size[ranking.choice])).clip(*_DOUBLINGS)
        return float(np.mean((after.choice != ranking.choice) * moves**2 + quoted.max(axis=1)))

    offers: list[tuple[float, list[Job]]] = [(0.0, [])]
    for runs in zip(*(_options(c) for c in candidates if c.error is None), strict=True):
        priced = [(job, job.cost) for job in runs if job]
        for some in (*combinations(priced, 1), *combinations(priced, 2)):
            jobs, cost = [job for job, _ in some], sum(cost for _, cost in some)
            if spent + cost < _MOST and (value := worth(jobs)) * _PRICE > spent + cost:
                offers.append((value / cost, jobs))
    return max(offers, key=lambda offer: offer[0])[1]


def chances(ranking: Ranking, doubts: Doubts) -> Floats:
    """Of each candidate's being chosen under another seed, whose errors add to this one's."""
    evidence, held_out, normal = _imagined(ranking)
    evidence += 2**0.5 * np.nan_to_num(doubts.evidence_error, posinf=0) * normal[0]
    held_out += 2**0.5 * doubts.held_out_error * normal[1]
    choices = replace(ranking, log_evidence=evidence, held_out=held_out).choice
    return np.bincount(choices, minlength=evidence.shape[1]) / _IMAGINED
