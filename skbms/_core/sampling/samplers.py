"""The three samplers behind one face, and the choice among them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..model.model import Model
from ..model.rows import Rows
from . import annealing, minibatch, paper, schedule
from .chain import Chain
from .hidden_signal import uncovered
from .state import Population

#: Beyond this many distinct rows, "auto" takes minibatches: for a network whose evidence would not
#: converge anyway, and for one whose evidence might.
EXACT_ROWS = (2_000, 20_000)
#: Runs that a chain gets in which to start moving.
_ATTEMPTS = 3


class Sampler(NamedTuple):
    """Both functions take rows, a model, the steps, the draws and a seed."""

    name: str
    run: Callable[..., Chain]
    resume: Callable[..., Chain] | None  # also takes a state, and whether to reheat it
    default_steps: Callable[[Model, Rows], int]
    #: A default fit is run again, for longer, while the chains' disagreement is above these. Below
    #: them, longer runs gained nothing on real tables.
    unsettled: tuple[float, ...] = ()


HYBRID = Sampler(
    "hybrid", annealing.run_hybrid, annealing.resume, schedule.forecast_steps, (0.11, 0.2)
)
MINIBATCH = Sampler(
    "minibatch", minibatch.run_minibatch, minibatch.run_minibatch, schedule.minibatch_steps, (0.3,)
)
PAPER = Sampler("am", paper.run_paper, None, paper.default_steps)
SAMPLERS = {sampler.name: sampler for sampler in (HYBRID, MINIBATCH, PAPER)}


def choose_sampler(name: str, hidden: tuple[int, ...], n_rows: int) -> Sampler:
    if name != "auto":
        return SAMPLERS[name]
    return MINIBATCH if n_rows > EXACT_ROWS[schedule.has_evidence(hidden)] else HYBRID


def run_chain(
    rows: Rows,
    sampler: Sampler,
    model: Model,
    n_steps: int,
    n_draws: int,
    seed: int,
    warm: tuple[Population, bool] | None = None,
) -> Chain:
    """Run a chain, and again under other seeds while it stands still.

    ``warm`` is a state to resume from, and whether to reheat it.
    """
    runs: list[Chain] = []

    def run(model: Model, *start: Any) -> Chain:
        function = sampler.resume if start and sampler.resume else sampler.run
        runs.append(function(rows, model, n_steps, n_draws, seed, *start))
        return runs[-1]

    for other in np.random.SeedSequence(seed).generate_state(_ATTEMPTS):
        chain, seed = run(model, *warm or ()), int(other)
        if chain.moving:
            break
    chain = uncovered(chain, rows, model, run)
    return replace(chain, work=sum(each.work for each in runs))
