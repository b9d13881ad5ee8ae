"""Running a search: which candidates to enter, and when to stop."""

from collections.abc import Sequence
from typing import Any, cast

from .._core.sampling.samplers import PAPER
from .._fit.sizing import choose, stated_layers
from .._utils.validation import layer_sizes
from .._utils.wrappers import final_step
from ..diagnostics import check_redundancy
from ._candidate import Candidate, Sampled
from ._pool import CandidatePool
from ._ranking import Ranking
from ._spending import next_jobs

#: A search without a grid doubles one layer through these sizes. It starts with the first four,
#: since a unit or two may gain nothing on their own.
DOUBLINGS = (0, 1, 2, 4, 8, 16, 32, 64)
#: A choice among those may have a size halfway down from it. That is tried if the held-out density
#: of the one below is this many margins behind. Closer than that, chance would pick among them.
_CLEAR = 2.5


def _sizes(candidate: Candidate) -> tuple[int, ...]:
    if isinstance(candidate, Sampled):
        return candidate.plan.model.network.hidden
    return stated_layers(candidate.model.hidden_layer_sizes)


class Race:
    def __init__(self, pool: CandidatePool) -> None:
        self.pool = pool
        self.aside: Candidate | None = None
        model, prefix = final_step(pool.estimator)
        self.size_key = f"{prefix}hidden_layer_sizes"
        self.own = getattr(model, "hidden_layer_sizes", 0)

    def _enter(self, sizes: Sequence[Any], like: dict[str, Any]) -> bool:
        """Those of these sizes that are new. Returns whether there were any."""
        known = [c.params for c in self.pool.candidates]
        plain = dict.fromkeys(s if len(s) > 1 else sum(s) for s in map(layer_sizes, sizes))
        new = [params for size in plain if (params := {**like, self.size_key: size}) not in known]
        return bool(new and self.pool.add(new))

    def _begin(self) -> None:
        """The default network comes in too. It shows whether a plateau has more beyond it."""
        own = [] if isinstance(self.own, str) and self.own == "auto" else [self.own]
        self._enter([*DOUBLINGS[:4], *own], {})
        if isinstance(first := self.pool.alive[0], Sampled) and first.plan.sampler != PAPER:
            self._enter([choose("auto", first.model.sampler, first.plan.rows)[0]], {})

    def _grow(self, ranking: Ranking) -> bool:
        """Enter a size below the choice, or the one above unless a larger is already no better."""
        sizes = [None if c.error else _sizes(c) for c in self.pool.candidates]
        chosen = sizes[ranking.choice] or (0,)
        wanted, width = [size for size in DOUBLINGS if size <= max(chosen)], chosen[0]
        if len(chosen) == 1:
            below = [k for k, size in enumerate(sizes) if size == (width // 2,)]
            clear = not (ranking.gap < _CLEAR * ranking.margin)[below].any()
            between = [3 * width // 4] if width in DOUBLINGS[3:] and clear else []
            above = DOUBLINGS[len(wanted) :][:1] if ranking.adequate.sum() == 1 else ()
            wanted += [*between, *above]
        return any(self._enter([size], {}) for size in wanted)

    def _shrink(self, chosen: Candidate) -> bool:
        """Enter the choice without its redundant units, if the grid lacks that size."""
        if not isinstance(chosen, Sampled) or len(sizes := _sizes(chosen)) != 1:
            return False

        def others(c: Candidate) -> str:
            return repr({k: v for k, v in c.params.items() if k != self.size_key})

        smaller = layer_sizes(sizes[0] - check_redundancy(chosen.model).n_redundant)
        known = smaller in (_sizes(c) for c in self.pool.alive if others(c) == others(chosen))
        return not known and self._enter([smaller], chosen.params)

    def settle(self, grid: Sequence[dict[str, Any]] | None) -> None:
        """Run the whole race, over a grid or else over growing sizes."""
        pool, sized = self.pool, any(self.size_key in params for params in grid or ())
        if grid is None:
            self._begin()
        else:
            pool.add(grid)
        sampled = cast(list[Sampled], pool.candidates) if isinstance(pool.alive[0], Sampled) else []
        while True:
            pool.cross_validate()
            ranking, doubts = pool.figures()
            chosen = pool.candidates[ranking.choice]
            if grid is None and self._grow(ranking):
                continue
            jobs = next_jobs(sampled, ranking, doubts, pool.spent)
            if not jobs and isinstance(chosen, Sampled) and (job := chosen.forecast_anneal()):
                jobs = [job]
            if not (pool.run(jobs) or (sized and self._shrink(chosen))):
                break
        if grid is None:
            sizes = {c: layer_sizes(c.params[self.size_key]) for c in pool.candidates}
            pool.candidates.sort(key=lambda c: (len(sizes[c]), sizes[c]))

    def best_linear(self, like: Candidate) -> Candidate:
        """The linear candidate that scores best. If there is none, one is fitted aside."""
        pool, ranking = self.pool, self.pool.figures()[0]
        linear = [k for k, c in enumerate(pool.candidates) if not c.error and not _sizes(c)]
        if not linear:
            if self.aside is None:
                pool.add([{**like.params, self.size_key: 0}])
                self.aside = pool.candidates.pop()
            return self.aside
        merit = ranking.log_evidence if ranking.converged[linear].all() else ranking.held_out
        return pool.candidates[max(linear, key=lambda k: merit[k])]
