"""The forecast from a record's last row."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.types import Floats
from .._data.reading.clock import in_zone, time_in_words
from .._data.reading.long_table import is_missing, positions
from .._utils.limits import check_bytes
from .._utils.reports import Report
from .._utils.validation import check_count, draw_seeds
from ._future import Future
from ._inputs import Cases, Inputs
from ._joint import for_sites
from ._mixture import figures, first_rows, mean_by_forecast, values_at
from ._models import Models
from ._thresholds import read_coverages, read_thresholds

#: A chance is counted on this many paths, so it is within about 0.01.
_PATHS = 10_000


def chance_in_words(chance: float) -> str:
    """A count of paths cannot show that anything is certain."""
    return "under 1%" if chance < 0.01 else "over 99%" if chance > 0.99 else f"{chance:.0%}"


class Today:
    """Arrays are shaped (target, site, lead, ...), and in the record's units."""

    def __init__(self, models: Models, record: Any, future: Any) -> None:
        self.models, self.recipe, self.leads = models, models.recipe, models.leads
        self.given = models.read(record)
        self.sites = models.sites.of(self.given, self.recipe.targets)
        self.record, last = self.sites.prepared(self.given), np.array([self.given.length - 1])
        self.zone = self.given.table.times.tz
        times = in_zone(self.given.clock.times[last + np.array([0, *self.leads])], self.zone)
        self.issued, self.times = times[0], times[1:]
        cases, coming = Cases.every(self.record, last), None
        self._check_fresh(Inputs(self.recipe, self.record, 0, cases))
        if steps := sorted({k for lead in self.leads for k in self.recipe.steps_needed(lead)}):
            if future is None:
                raise ValueError(
                    f"Pass `future`: a frame with {self.recipe.ahead} at the times to come."
                )
            expected = Future.read(future, self.recipe, self.given, steps[-1])
            expected.check_reaches(self.given, steps)
            cases = expected.cases(last, steps)
            coming = self.sites.rescaled(self.sites.cleaned(expected.series))
        elif future is not None:
            Future.check_wanted(self.recipe)
        self.cases, self.starts = cases, first_rows(cases)
        self.inputs = [Inputs(self.recipe, self.record, k, cases, coming) for k in self.leads]
        self.tables = [inputs.frame() for inputs in self.inputs]
        self.n_members = len(cases.site) // len(self.starts)
        self.place = np.where(
            np.asarray(self.sites.strange), -1, positions(self.sites.names, models.sites.names)
        )

    def _check_fresh(self, inputs: Inputs) -> None:
        """Refuse if every series is stale. One silent gauge does not stop the others."""
        record, last, stale = self.record, self.record.length - 1, []
        measured = [name for name in inputs.readings if name.kind != "ahead"]
        blank = np.all([is_missing(inputs.readings[k]) for k in measured], axis=0)
        for target in self.recipe.targets:
            reach = [k.far + (k.kind != "lag") for k in measured if k.column == target]
            for site, name in enumerate(record.sites):
                known = np.flatnonzero(~np.isnan(record.series[target][site]))
                age = last - known[-1] if len(known) else np.inf
                if (measured and blank[site]) or (reach and age > max(*reach, self.leads[-1])):
                    when = [f"last read at {time_in_words(t)}" for t in record.times[known[-1:]]]
                    at = "" if name is None else f" at {name!r}"
                    stale.append(f"{target!r}{at} was {when[0] if when else 'never read'}")
        row, listed = (
            f"The record's last row, at {time_in_words(self.issued)}",
            "; ".join(stale[:5]),
        )
        if len(stale) == len(self.recipe.targets) * len(record.sites):
            raise ValueError(
                f"{row}, is too stale to forecast from: {listed}. Add the latest readings, or drop "
                "the empty rows. Values known ahead are `future`."
            )
        if stale:
            warnings.warn(
                f"{row}, lacks recent readings of {len(stale)} series: {listed}. Their forecasts "
                "rest on guessed inputs. Leave a closed site out of the record.",
                stacklevel=4,
            )

    def _each(self) -> Iterator[tuple[int, Any, int, Any, Any]]:
        """Each target after its place, and then each lead's place, model and inputs."""
        for t, target in enumerate(self.recipe.targets):
            for k, (lead, X) in enumerate(zip(self.leads, self.tables, strict=True)):
                yield t, target, k, self.models.model(t, lead), X

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.recipe.targets), len(self.sites.names), len(self.leads)

    def observed(self, target: Any) -> Floats:
        """Shaped (site, step)."""
        return self.sites.cleaned({target: self.given.series[target]})[target]

    def thresholds(self, threshold: Any) -> dict[str, Floats]:
        return read_thresholds(threshold, self.recipe, self.sites.names)

    def guessed(self) -> Any:
        """For each site and lead, the names of the inputs that were not known."""
        found = np.full(self.shape[1:], "", dtype=object)
        for k, inputs in enumerate(self.inputs):
            lacks = {n: mean_by_forecast(v, self.starts) > 0 for n, v in inputs.guessed.items()}
            lacks[str(self.recipe.site)] = np.asarray(self.sites.strange)
            found[:, k] = [
                ", ".join(n for n, v in lacks.items() if v[s]) for s in range(len(found))
            ]
        return found

    def columns(self, coverage: Any, threshold: Any) -> dict[str, Any]:
        bands, limits = read_coverages(coverage), self.thresholds(threshold)
        levels = np.concatenate([[0.5], *bands.values()])
        names = [
            "mean",
            "median",
            *(end + suffix for suffix in bands for end in ("lower", "upper")),
        ]
        names += [f"p_above{suffix}" for suffix in limits]
        values, outside = np.empty((*self.shape, len(names))), np.zeros(self.shape, dtype=bool)
        stacked = np.reshape([*limits.values()], (len(limits), *self.shape[:2]))
        for t, target, k, model, X in self._each():
            at = np.array([self.sites.limits(target, *each) for each in enumerate(stacked[:, t].T)])
            found = figures(model, X, self.starts, levels, at[self.cases.site])
            for site, (mean, quantiles, above, _) in enumerate(zip(*found, strict=True)):
                mean = self.sites.restored(target, site, mean, recorded=False)
                values[t, site, k] = np.r_[
                    mean, self.sites.restored(target, site, quantiles), above
                ]
            if (flags := model.is_extrapolating(X)) is not None:
                outside[t, :, k] = mean_by_forecast(flags, self.starts) >= 0.5
        columns = {"lead": np.array(self.leads), **{n: values[..., k] for k, n in enumerate(names)}}
        columns |= {} if flags is None else {"extrapolating": outside}
        columns |= {"guessed": guessed} if (guessed := self.guessed()).any() else {}
        return {name: np.broadcast_to(cells, self.shape) for name, cells in columns.items()}

    def table(self, coverage: Any, threshold: Any) -> Any:
        columns = {k: v.flatten() for k, v in self.columns(coverage, threshold).items()}
        target, site, lead = np.indices(self.shape).reshape(3, -1)
        labels = {"target": [self.recipe.targets[k] for k in target]} if self.recipe.listed else {}
        if self.recipe.site is not None:
            labels[self.recipe.site] = [self.given.sites[k] for k in site]
        return self.given.table.frame(labels, self.times[lead], columns)

    def paths(self, n_samples: int, random_state: Any) -> Floats:
        """Each path follows one member, and one guess at a series' unknown readings."""
        check_count(n_samples, "n_samples")
        each, size = -(-n_samples // self.n_members), int(np.prod(self.shape))
        check_bytes(24 * each * self.n_members * size, f"{n_samples:,} paths", "Ask for fewer.")
        rng = np.random.default_rng([*draw_seeds(random_state, 1), self.issued.value % 2**63])
        fitted = self.shape[0], len(self.models.sites.names), self.shape[2]
        root = np.linalg.cholesky(for_sites(self.models.correlation, fitted, self.place))
        paths = (root @ rng.standard_normal((size, self.n_members * each))).reshape(*self.shape, -1)
        guesses = rng.spawn(1)[0].standard_normal(paths[:, :, 0].shape)
        for t, target, k, model, X in self._each():
            scores = paths[t, :, k].reshape(len(X), each)
            if (unread := self.inputs[k].unread).any():
                share = (unread * model.input_share(X))[:, None]
                scores = np.sqrt(1 - share**2) * scores + share * guesses[t].reshape(scores.shape)
            values = values_at(model, X, scores)
            for site, own in enumerate(values.reshape(self.shape[1], -1)):
                paths[t, site, k] = self.sites.restored(target, site, own)
        return paths[..., rng.permutation(paths.shape[-1])[:n_samples]]

    def passes(self, threshold: Any) -> dict[str, tuple[Floats, Any]]:
        """For each threshold: its values, and whether each path passes them at any lead."""
        if not (limits := self.thresholds(threshold)):
            raise ValueError("A chance needs a threshold.")
        peaks = self.paths(_PATHS, 0).max(axis=2)
        return {suffix: (at, peaks > at[..., None]) for suffix, at in limits.items()}

    @property
    def period(self) -> str:
        """The times that the leads are for, in words."""
        first, last = map(time_in_words, self.times[[0, -1]])
        if len(self.leads) == 1:
            return f"at {last}"
        whole = len(self.leads) == self.leads[-1] - self.leads[0] + 1
        return f"{'' if whole else f'at any of {len(self.leads)} times '}from {first} to {last}"

    def chances(self, threshold: Any) -> Report:
        rows, sentences, recipe = [], [], self.recipe
        for suffix, (limits, passed) in self.passes(threshold).items():
            level = {"level": suffix[1:]}
            for t, site in np.argwhere(~np.isnan(limits)):
                names = {"target": recipe.targets[t], "site": self.given.sites[site]}
                chance = {"threshold": limits[t, site], "chance": passed[t, site].mean()}
                rows.append(level | names | chance)
            anywhere, several = passed.any(axis=(0, 1)).mean(), np.isfinite(limits).sum() > 1
            if several:
                names = {"target": "any", "site": "any"}
                rows.append(level | names | {"threshold": np.nan, "chance": anywhere})
            what = f"{'any' if several else 'the'} {f'{suffix[1:]} ' * bool(suffix)}threshold"
            sentences.append(
                f"The chance of passing {what} {self.period} is {chance_in_words(anywhere)}."
            )
        shown = {"level": any(row["level"] for row in rows), "target": recipe.listed}
        shown |= {"site": recipe.site is not None, "threshold": True, "chance": True}
        columns: dict[str, Any] = {
            k: [row[k] for row in rows] for k, wanted in shown.items() if wanted
        }
        columns |= {k: np.array(columns[k]) for k in ("threshold", "chance")}
        formats = {"threshold": ".6g", "chance": ".2f"}
        return Report(columns, " ".join(sentences), self.notes(), formats)

    def notes(self) -> list[str]:
        """What the forecast assumes."""
        notes = [f"It allows for {self.n_members} ensemble members."] * (self.n_members > 1)
        guessed = self.guessed().any(axis=1)
        if guessed.any() and self.recipe.site is not None:
            names = ", ".join(str(self.given.sites[k]) for k in np.flatnonzero(guessed))
            return [*notes, f"Some inputs were guessed at {names}."]
        return notes + ["Some inputs were guessed."] * bool(guessed.any())
