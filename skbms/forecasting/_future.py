"""Forecasts of the inputs: one, an ensemble, or an archive of either by the time of issue."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.types import Flags, Ints
from .._data.reading.clock import in_zone, time_in_words
from .._data.reading.index import as_times, instants
from .._data.reading.long_table import LongTable, is_missing, positions
from .._data.reading.record import Record, check_once_each, check_regular
from .._utils.limits import check_bytes
from ._inputs import Cases, source_sites
from ._recipe import Recipe


def _same_at_all_sites(values: Any) -> bool:
    known = ~is_missing(values)
    first = values[known.argmax(axis=0), np.arange(values.shape[1])]
    return bool((~known | (values == first)).all())


def _sites(table: LongTable, recipe: Recipe, record: Record, names: list[Any]) -> Ints | None:
    """Each row's place among the record's sites. None if every row is for all of them."""
    site = recipe.site if recipe.site in table.columns else table.indexed_site
    if recipe.site is not None and site not in (None, "member"):
        labels, codes = table.labels(site, np.ones(len(table.given), dtype=bool))
        return positions(labels, record.sites)[codes]
    if local := [name for name in names if not _same_at_all_sites(record.series[name])]:
        raise ValueError(
            f"`future` needs the column {recipe.site!r}, since {local} differ between the sites. "
            "Give it a row for each site and time."
        )
    return None


def _issue_times(table: LongTable) -> Any:
    times = as_times(table.columns["issued"])
    if times is None or times.dtype.kind == "m" or times.hasnans:
        raise TypeError(
            "`issued` must hold a date in every row of `future`. See pandas.to_datetime."
        )
    return instants(times)


@dataclass(frozen=True)
class Future:
    """Arrays are shaped (issue, member, site, step after the issue)."""

    origins: Ints  # of each issue, rising
    series: dict[Any, Any]
    given: Flags  # whether there were rows for all that the site reads

    @staticmethod
    def check_wanted(recipe: Recipe) -> None:
        if not recipe.ahead:
            raise ValueError("`future` is for the columns in `ahead`, but `ahead` names none.")

    @classmethod
    def read(
        cls, future: Any, recipe: Recipe, record: Record, horizon: int, first: int | None = None
    ) -> Future:
        """For the record's last row, or as an archive for the origins from ``first`` on."""
        table, clock, last = (
            LongTable(future, "`future`", ["issued"]),
            record.clock,
            record.length - 1,
        )
        cls.check_wanted(recipe)
        names = [name for name in recipe.ahead if name in table.columns]
        table.require(names if first is not None and names else recipe.ahead)
        if (times := table.times).hasnans:
            raise ValueError(f"The time is missing in {table.name(times.isna())} of `future`.")
        everyone, members = np.ones(len(times), dtype=bool), np.zeros(len(times), dtype=int)
        if "member" in table.columns:
            members = table.labels("member", everyone)[1]
        sites = _sites(table, recipe, record, names)
        places = np.zeros(len(times), dtype=int) if sites is None else sites
        origins, wanted = np.full(len(times), last), places >= 0
        if "issued" in table.columns:
            issued = _issue_times(table)
            ticks = in_zone(issued, clock.step.zone).asi8
            if first is None:  # even if it came after the last reading, so long as it leaves no gap
                steps = clock.slots(times) - last
                wanted &= np.isin(ticks, ticks[steps == steps[steps > 0].min(initial=horizon)])
            else:
                origins = clock.slots(issued)
                wanted &= (first <= origins) & (origins <= last)
            latest = np.full((record.length, len(record.sites)), np.iinfo(np.int64).min)
            np.maximum.at(latest, (origins[wanted], places[wanted]), ticks[wanted])
            wanted &= ticks == latest[origins.clip(0, last), places]
        elif first is not None:
            raise ValueError(
                "In a hindcast, `future` is an archive of forecasts, and needs a column `issued` "
                "with the time at which each was made. Leave it out to use what was observed."
            )
        steps = clock.slots(times) - origins
        rows = np.flatnonzero(wanted & (steps > 0) & (steps <= horizon))
        if not len(rows):
            after = f"the record's last row, at {time_in_words(record.times[-1])}"
            raise ValueError(
                "`future` has no values in the steps after "
                f"{after if first is None else 'any issue time since `start`'}"
                f"{'' if sites is None else f', at the sites {record.sites[:20]}'}."
            )
        check_regular(table, rows, times[rows], clock)
        issues, issue = np.unique(origins[rows], return_inverse=True)
        member = np.unique(members[rows], return_inverse=True)[1]
        where = issue, member, places[rows], steps[rows] - 1
        remedy = "Label an ensemble's rows in `member`, and an archive's in `issued`."
        check_once_each(table, rows, where, f"{remedy} Keep only the record's own site or sites.")
        shape = len(issues), int(member.max()) + 1, len(record.sites), horizon
        check_bytes(8 * len(names) * np.prod(shape, dtype=float), "`future`", "Use fewer members.")

        def laid(values: Any, empty: Any) -> Any:
            found = np.full(shape, empty, dtype=values.dtype)
            found[where] = values[rows]
            return np.broadcast_to(found[:, :, :1], shape) if sites is None else found

        series = {k: laid(table.values(k, record.series[k].dtype == object), np.nan) for k in names}
        rows_given, given = laid(everyone, False), np.ones(shape, dtype=bool)
        for each in recipe.stated:
            if each.kind == "ahead" and each.column in names:
                source = source_sites(each, record)
                given &= rows_given[:, :, source] | (source < 0)[:, None]
        return cls(issues, series, given & rows_given.any(axis=2, keepdims=True))

    def check_reaches(self, record: Record, steps: list[int]) -> None:
        """That every member has these steps at every site."""
        given = self.given[0][..., np.subtract(steps, 1)]
        if not given.all():
            step, site = np.argwhere(~given.all(axis=0).T)[0]
            name, some = record.sites[site], bool(given[:, site, step].any())
            time = time_in_words(record.clock.times[record.length - 1 + steps[step]])
            raise ValueError(
                f"`future` has no row for {time}"
                f"{'' if name is None else f' at {name!r}'}{' in some members' * some}, which the "
                "leads need. Extend it, or use shorter leads"
                f"{'' if name is None else ', or leave that site out of the record'}."
            )

    def cases(self, origins: Ints, steps: list[int]) -> Cases:
        """For each of these origins and each site, the members that have all these steps."""
        whole = self.given[..., np.subtract(steps, 1).astype(int)].all(axis=-1)
        whole &= self.given.any(axis=-1) & np.isin(self.origins, origins)[:, None, None]
        issue, site, member = np.nonzero(whole.transpose(0, 2, 1))
        return Cases(site, self.origins[issue], issue, member)
