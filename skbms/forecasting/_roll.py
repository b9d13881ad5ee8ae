"""Rolling the origin through a record, beside simple forecasts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._core.types import Floats, Ints
from .._data.reading.long_table import positions
from .._data.reading.record import Record
from ..metrics import crps_by_row
from ._baselines import Climatology, persistence, ridge, without_slips
from ._future import Future
from ._inputs import Cases, Inputs
from ._mixture import figures, first_rows
from ._models import Models, examples_of


@dataclass
class Stretch:
    """Forecasts from some origins, by models that saw only the steps before the first of them."""

    models: Models
    given: Record
    origins: Ints
    future: Future | None
    bands: dict[str, Floats]
    limits: dict[str, Floats]

    def __post_init__(self) -> None:
        self.sites = self.models.sites.of(
            self.given.before(self.origins[0]), self.models.recipe.targets
        )
        self.record = self.sites.prepared(self.given)
        self.past = without_slips(self.record.before(self.origins[0]))
        self.coming = (
            self.sites.rescaled(self.sites.cleaned(self.future.series)) if self.future else None
        )

    def forecasts(self) -> Iterator[Any]:
        """Frames with a row for each. Sites and targets go by their places."""
        for t, target in enumerate(self.models.recipe.targets):
            times = self.record.times
            climates = [Climatology(values, times) for values in self.past.series[target]]
            for lead in self.models.leads:
                yield from self._verified(t, lead, climates)

    def _inputs(self, target: Any, lead: int) -> Inputs:
        """Of the cases that were later observed, at the sites whose size the fit could measure."""
        recipe, record = self.models.recipe, self.record
        cases = Cases.every(record, self.origins)
        if self.future is not None:
            cases = self.future.cases(self.origins, recipe.steps_needed(lead))
        known = positions(self.sites.names, self.models.sites.names) >= 0
        if target in self.sites.columns:
            known &= ~np.isnan(self.past.series[target]).all(axis=1)
        observed = ~np.isnan(record.at(target, cases.site, cases.origin + lead))
        return Inputs(recipe, record, lead, cases.take(observed & known[cases.site]), self.coming)

    def _verified(self, t: int, lead: int, climates: list[Climatology]) -> Iterator[Any]:
        recipe, record = self.models.recipe, self.record
        inputs = self._inputs(target := recipe.targets[t], lead)
        usable, examples = inputs.usable, examples_of(recipe, self.past, target, lead)
        levels = np.concatenate([*self.bands.values()])
        ends = [end + suffix for suffix in self.bands for end in ("lower", "upper")]
        for site in np.unique(inputs.cases.site[usable]):
            rows = usable & (inputs.cases.site == site)
            X, starts = inputs.frame(rows), first_rows(inputs.cases.take(rows))
            restored, unit = (
                partial(self.sites.restored, target, site),
                self.sites.size(target)[1][site],
            )
            limits = np.array([table[t, site] for table in self.limits.values()])
            issued, scaled = (
                inputs.cases.origin[rows][starts],
                self.sites.limits(target, site, limits),
            )
            y, at = record.at(target, site, issued + lead), np.tile(scaled, (len(X), 1))
            observed = self.given.at(target, site, issued + lead)
            ours = figures(self.models.model(t, lead), X, starts, levels, at, scored=True)
            past, latest = self.past.series[target][site], record.at(target, site, issued)
            usual, above = climates[site].verify(issued + lead, y, scaled)
            losses = {"crps": crps_by_row(observed, restored(ours.ensemble))}
            losses |= {"persistence": unit * persistence(past, lead, latest, y)}
            losses |= {"climatology": unit * usual, "ridge": np.full(len(y), np.nan)}
            if (line := ridge(examples, site)) is not None:
                theirs = figures(line, X, starts, levels, at[:, :0], scored=True)
                losses["ridge"] = crps_by_row(observed, restored(theirs.ensemble, recorded=False))
            columns = {"target": t, "site": site, "lead": lead, "slot": issued + lead, "unit": unit}
            columns["observed"] = observed
            values = np.c_[restored(ours.mean, recorded=False), restored(ours.quantiles)]
            columns |= dict(zip(["mean", *ends], values.T, strict=True))
            for k, suffix in enumerate(self.limits):
                columns[f"threshold{suffix}"], columns[f"usual{suffix}"] = limits[k], above[:, k]
                columns[f"p_above{suffix}"] = ours.above[:, k]
            yield pd.DataFrame(columns | losses)
