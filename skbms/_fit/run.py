"""Taking a plan to an estimator's attributes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.parallel import raise_first, run_tasks
from .finish import finish
from .plan import Plan, Run
from .second_component import with_second_component
from .warm_start import WarmStart

#: Each further run of an unsettled fit has this many times the steps.
LONGER = 2.5


def _is_settled(run: Run, limit: float) -> bool:
    """Whether no chain is stuck, and their disagreement is within this limit."""
    return len(run.kept) == len(run.chains) and run.plan.disagreement(run.chains) <= limit


def settled(
    begun: Run, limits: Sequence[float], warm: WarmStart | None, n_jobs: int | None, verbose: bool
) -> tuple[Run, Run]:
    """Run the chains that are missing, and all again for each of the ``limits`` that they exceed.

    Returns the run that ranks the network, and the one that forecasts.
    """
    plan, chains = begun
    for limit in (*limits, np.inf):
        if tasks := plan.tasks(len(chains), warm):
            label = f"Sampling {plan.n_steps:,} steps" if verbose else None
            chains = [*chains, *raise_first(run_tasks(tasks, n_jobs, progress=label))]
        first = Run(plan, chains)
        last = with_second_component(first, n_jobs, verbose)
        if limit == np.inf or _is_settled(last, limit):
            break
        plan, chains = replace(plan, steps=round(LONGER * plan.n_steps)), ()
    return first, last


def run(plan: Plan, warm: WarmStart | None, n_jobs: int | None, verbose: bool) -> dict[str, Any]:
    """A fit of the default length is repeated while it is unsettled."""
    limits = () if plan.steps or plan.seeks_evidence else plan.unsettled
    return finish(*settled(Run(plan, ()), limits, warm, n_jobs, verbose))
