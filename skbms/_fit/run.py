"""Taking a plan to an estimator's attributes."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._core.sampling import schedule
from .._utils.parallel import raise_first, run_tasks
from .finish import finish
from .plan import Plan, Run
from .second_component import with_second_component
from .warm_start import WarmStart

#: Each further run of an unsettled fit has this many times the steps.
_LONGER = 2.5


def _is_settled(run: Run, limit: float) -> bool:
    """Whether no chain is stuck, and their disagreement is within this limit."""
    return len(run.kept) == len(run.chains) and run.plan.disagreement(run.chains) <= limit


def complete(first: Run, n_jobs: int | None) -> dict[str, Any]:
    """The attributes of a fit that is to forecast, from chains that have run."""
    return finish(first, with_second_component(first, n_jobs))


def run(plan: Plan, warm: WarmStart | None, n_jobs: int | None, verbose: bool) -> dict[str, Any]:
    """A fit of the default length is repeated while it is unsettled."""
    limits = plan.sampler.unsettled
    if plan.steps or (plan.hybrid and schedule.has_evidence(plan.model.network.hidden)):
        limits = ()
    for limit in (*limits, np.inf):
        label = f"Sampling {plan.n_steps:,} steps" if verbose else None
        first = Run(plan, raise_first(run_tasks(plan.tasks(warm=warm), n_jobs, progress=label)))
        last = with_second_component(first, n_jobs, verbose)
        if limit == np.inf or _is_settled(last, limit):
            break
        plan = replace(plan, steps=round(_LONGER * plan.n_steps))
    return finish(first, last)
