"""All that a forecaster has learnt, and learning it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.types import Floats
from .._data.reading.clock import Step
from .._data.reading.long_table import LongTable
from .._data.reading.record import Record, is_blank
from .._storage.stored import RECORDS
from .._utils.limits import check_bytes, check_shape
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.wrappers import screens_target, template_model
from ._inputs import Cases, Inputs
from ._joint import correlation
from ._lead import Examples, Lead, fit_lead, update_lead
from ._recipe import COVERED, Recipe
from ._sites import Sites

#: The fewest examples from which a lead is learnt.
_FEWEST = 20


@dataclass(frozen=True)
class Models:
    recipe: Recipe
    sites: Sites
    step: Step
    span: Any  # the first and last times of the training record, as datetime64 in UTC
    leads: list[int]
    fitted: tuple[Lead, ...]  # by target, and then by lead
    correlation: Floats  # by target, site and lead
    parameters: str  # those that it was fitted under

    def model(self, target: int, lead: int) -> Lead:
        return self.fitted[target * len(self.leads) + self.leads.index(lead)]

    def read(self, record: Any) -> Record:
        return self.recipe.read(LongTable(record), self.leads[-1], self.step, self.sites.names)


RECORDS["Models"] = Models


def span_of(record: Record) -> Any:
    return record.times[[0, -1]].to_numpy("datetime64[us]")


def _warm_up(recipe: Recipe, record: Record, lead: int) -> int:
    """The steps before the longest lag has begun, whose inputs are missing as never again.

    In a network they do recur, at each new site.
    """
    if recipe.site is not None:
        return 0
    reach = [
        each.far - lead * (each.kind == "ahead")
        if each.kind in ("lag", "ahead")
        else int(np.ceil(COVERED * each.width)) - 1
        for each in recipe.stated
    ]
    filled = ~np.all([is_blank(values[0]) for values in record.series.values()], axis=0)
    return int(filled.argmax()) + max([0, *reach])


def examples_of(recipe: Recipe, record: Record, target: Any, lead: int) -> Examples:
    """From a record that is `Sites.prepared`."""
    cases = Cases.every(record, np.arange(_warm_up(recipe, record, lead), record.length - lead))
    y = record.at(target, cases.site, cases.origin + lead)
    cases, y = cases.take(~np.isnan(y)), y[~np.isnan(y)]
    check_shape(len(y), len(recipe.inputs(lead)))
    inputs = Inputs(recipe, record, lead, cases)
    rows = inputs.usable
    return Examples(inputs.frame(rows), y[rows], cases.site[rows], cases.origin[rows])


def training_view(recipe: Recipe, record: Record, estimator: Any) -> tuple[Recipe, Sites, Record]:
    """A site with no reading of a target yet, nor of any input, is left out."""
    filled = ~np.all([is_blank(values).all(axis=1) for values in record.series.values()], axis=0)
    record = record.only(filled) if filled.any() else record
    support = getattr(template_model(estimator), "target_support", None)
    # A limit or a step that the user stated is in the record's own units.
    stated = isinstance(support, dict) and any(support.values())
    screened, rescaled = screens_target(estimator, True), recipe.site is not None and not stated
    sites = Sites.fit(record, recipe.targets, screened, rescaled)
    return recipe.settled(record), replace(sites, piled=support is not None), record


def _check_size(recipe: Recipe, record: Record, leads: Sequence[int]) -> None:
    n_rows = max(int(np.isfinite(record.series[target]).sum()) for target in recipe.targets)
    check_shape(n_rows, width := len(recipe.inputs(leads[-1])))
    count, what = len(recipe.targets) * len(leads), f"{width:,} inputs at {len(leads):,} leads"
    check_bytes(8 * n_rows * width * count, what, "Use fewer lags or leads.")
    joint, remedy = count * len(record.sites), "Use fewer leads, or split the network by basin."
    what = f"The joint errors of {joint:,} forecasts"
    check_bytes(8 * joint * max(8 * joint, 4 * record.length), what, remedy)


def learn(
    recipe: Recipe,
    record: Record,
    leads: list[int],
    templates: Sequence[Any],
    before: Models | None,
    parameters: str,
    n_jobs: int | None,
    verbose: bool,
) -> Models:
    """``templates`` has an estimator for each target and lead. They start from any ``before``."""
    _check_size(recipe, record, leads)
    recipe, sites, record = training_view(recipe, record, templates[0])
    if before is not None and (before.parameters, before.recipe) != (parameters, recipe):
        before = None
    sites = sites if before is None else sites.like(before.sites)
    record, tasks, examples = sites.prepared(record, fitting=True), [], []
    for k, (target, lead) in enumerate((t, lead) for t in recipe.targets for lead in leads):
        examples.append(data := examples_of(recipe, record, target, lead))
        if len(data.y) < _FEWEST:
            raise ValueError(
                f"The record is too short: lead {lead} has {len(data.y)} examples of {target!r} "
                f"with any input, and needs {_FEWEST}. Use a longer record, or shorter leads and "
                "lags."
            )
        start = () if before is None else (before.fitted[k],)
        tasks.append(
            Task(update_lead if start else fit_lead, (data,), (*start, templates[k]), False)
        )
    fitted = raise_first(run_tasks(tasks, n_jobs, progress="Leads" if verbose else None))
    scores = np.full((len(recipe.targets), len(sites.names), len(leads), record.length), np.nan)
    for k, (data, (_, own)) in enumerate(zip(examples, fitted, strict=True)):
        scores[k // len(leads), data.site, k % len(leads), data.origin] = own
    fitted = [lead for lead, _ in fitted]
    timing = record.clock.step, span_of(record), leads
    return Models(recipe, sites, *timing, tuple(fitted), correlation(scores), parameters)
