"""What a fit records of each site: its codes for a missing value, and the size of its series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from .._core.distributions.units import Support
from .._core.types import Flags, Floats
from .._data.reading.frames import Columns
from .._data.reading.long_table import positions
from .._data.reading.missing_codes import MissingCodes
from .._data.reading.record import Record
from .._data.reading.schema import Schema
from .._stats.robust import grid_step, lone_outliers
from .._storage.stored import RECORDS

#: An update keeps the sizes that are still within this factor, so that it can start warm.
_STILL = 1.25
#: It takes this many different values to show that a site has a grid of its own.
_FEW_VALUES = 10


def _schema(record: Record, site: int) -> Schema:
    numbers = {k: values[site] for k, values in record.series.items() if values.dtype != object}
    return Schema([*numbers], {}, MissingCodes.fit(np.transpose([*numbers.values()])))


def _size(values: Floats) -> tuple[float, float]:
    """An origin safely below the values, which for most amounts is 0, and their mean above it."""
    if not len(known := values[~np.isnan(values) & ~lone_outliers(values)]):
        return np.nan, np.nan
    if not np.ptp(known):
        return known[0], 0.0
    origin = float(min(known.mean() - 4 * known.std(), known.min()) - known.std())
    origin = max(origin, 0.0) if known.min() >= 0 else origin
    return origin, known.mean() - origin


def _completed(sizes: Floats) -> Floats:
    """Of one column. A site that never varied takes its unit from the others', for its level."""
    (origin, unit), varied = sizes.T, sizes[sizes[:, 1] > 0]
    others = varied if len(varied) else np.array([[0.0, 1.0]])
    relative = np.median(others[:, 1] / abs(others.sum(axis=1)).clip(min=others[:, 1]))
    borrowed = np.where(origin == 0, others[:, 1].min(), relative * abs(origin))
    flat = np.c_[origin - borrowed * (origin != 0), borrowed]
    found = np.where((unit == 0)[:, None], flat, sizes)
    return np.where(np.isnan(found), np.median(others, axis=0), found)


def _grids(values: Floats) -> Floats:
    """Each site's step and a point of its grid: one that all share, or else its own."""

    def grid(part: Floats, fewest: int) -> tuple[float, float]:
        distinct = np.unique(known := part[~np.isnan(part)])
        tied = fewest <= len(distinct) < len(known) / 2
        return (grid_step(distinct), distinct[0]) if tied else (0.0, 0.0)

    shared = grid(values, 2)
    return np.array([shared if shared[0] else grid(own, _FEW_VALUES) for own in values])


def _differs_by_site(values: Floats) -> bool:
    """Whether the site tells more than half of it, as for flows but not for rain, yet not all."""
    ranks = np.ma.masked_invalid(rankdata(values, nan_policy="omit").reshape(values.shape))
    return bool(ranks.count() and 0 < ranks.anom(axis=1).var() < ranks.var() / 2)


def _varied(series: Mapping[Any, Any], targets: Sequence[Any]) -> Flags:
    """Whether any target ever changed, at each site."""
    spans = [np.fmax.reduce(series[k], axis=1) - np.fmin.reduce(series[k], axis=1) for k in targets]
    return np.asarray(np.any(np.greater(spans, 0), axis=0))


@dataclass(frozen=True)
class Sites:
    """One network serves all sites, because each one's series are measured in its own size."""

    names: list[Any]
    schemas: tuple[Schema | None, ...]
    columns: tuple[Any, ...] = ()  # those that are rescaled
    sizes: Floats | None = None  # (column, site, origin or unit)
    grids: Floats | None = None  # (column, site, step or point), which rescaling hides from a model
    strange: Flags | None = None  # the sites of whose behaviour the models have learnt nothing
    piled: bool = False  # whether the models can give the value 0 a probability of its own

    @classmethod
    def fit(cls, record: Record, targets: Sequence[Any], screened: bool, rescaled: bool) -> Sites:
        count = len(record.sites)
        sites = cls(
            record.sites, tuple(_schema(record, k) if screened else None for k in range(count))
        )
        if not rescaled:
            return sites
        series = sites.cleaned(record.series)
        numbers = (k for k, values in series.items() if values.dtype != object)
        columns = tuple(k for k in numbers if k in targets or _differs_by_site(series[k]))
        sites = replace(sites, columns=columns, strange=~_varied(series, targets))
        return sites._measured(series, np.nan)

    def _measured(self, series: Mapping[Any, Any], known: Any) -> Sites:
        """Sizes that are not ``known`` come from the series."""
        own = np.array([list(map(_size, series[name])) for name in self.columns])
        sizes = np.array(list(map(_completed, np.where(np.isnan(known), own, known))))
        return replace(self, sizes=sizes, grids=np.array([_grids(series[k]) for k in self.columns]))

    def like(self, before: Sites) -> Sites:
        """With an earlier fit's sizes, where they still serve."""
        if self.sizes is None or before.sizes is None or self.columns != before.columns:
            return self
        place = positions(self.names, before.names)
        old = before.sizes[:, place]
        near = (abs(old - self.sizes) < (_STILL - 1) * self.sizes[..., 1:]).all(-1, keepdims=True)
        return replace(self, sizes=np.where(near & (place >= 0)[:, None], old, self.sizes))

    def of(self, record: Record, targets: Sequence[Any]) -> Sites:
        """For another record's sites. New ones are measured from that record.

        So are those that never varied before and now do, such as a creek that has begun to flow.
        """
        place, screened = positions(record.sites, self.names), self.schemas[0] is not None
        names = [
            own if k < 0 else self.names[k] for own, k in zip(record.sites, place, strict=True)
        ]
        schemas = tuple(
            self.schemas[k] if k >= 0 else _schema(record, site) if screened else None
            for site, k in enumerate(place)
        )
        sites = replace(self, names=names, schemas=schemas)
        if self.sizes is None or self.grids is None or self.strange is None:
            return replace(sites, strange=place < 0)
        strange, sizes, grids = self.strange[place], self.sizes[:, place], self.grids[:, place]
        if not (strange | (place < 0)).any():
            return replace(sites, sizes=sizes, grids=grids, strange=strange)
        series = sites.cleaned(record.series)
        strange = (place < 0) | (strange & _varied(series, targets))
        sites = sites._measured(series, np.where(strange[:, None], np.nan, sizes))
        return replace(sites, strange=strange, grids=np.where(strange[:, None], sites.grids, grids))  # type: ignore[arg-type]

    def cleaned(self, series: Mapping[Any, Any]) -> dict[Any, Any]:
        """Series whose last axes are (site, step), with NaN in place of each site's codes."""
        found = {name: values.copy() for name, values in series.items()}
        shape = next(iter(found.values()))[..., 0, :].shape
        for site, schema in enumerate(self.schemas):
            if schema is not None:
                numbers = np.full((len(schema.names), *shape), np.nan)
                present = [(k, found[n]) for k, n in enumerate(schema.names) if n in found]
                for k, values in present:
                    numbers[k] = values[..., site, :]
                columns = Columns(schema.names, numbers.reshape(len(numbers), -1).T, {})
                numbers = schema.without_codes(columns).numbers.T.reshape(numbers.shape)
                for k, values in present:
                    values[..., site, :] = numbers[k]
        return found

    def size(self, column: Any) -> tuple[Floats, Floats]:
        """Each site's origin and unit."""
        if self.sizes is None or column not in self.columns:
            return np.zeros(len(self.names)), np.ones(len(self.names))
        origin, unit = self.sizes[self.columns.index(column)].T
        return origin, unit

    def _grid(self, column: Any, site: int) -> Support:
        if self.grids is None or column not in self.columns:
            return Support()
        return Support(-np.inf, np.inf, *self.grids[self.columns.index(column), site])

    def _least(self, grid: Support) -> float:
        """Above 0, where the models give 0 its own probability. Nothing else then rounds to 0."""
        return grid.step if self.piled and not grid.origin else 0.0

    def restored(self, column: Any, site: int, values: Floats, recorded: bool = True) -> Floats:
        """A model's values in the record's units, and on its grid if they are ``recorded``."""
        (origin, unit), grid = self.size(column), self._grid(column, site)
        found = origin[site] + unit[site] * values
        lifted = np.where(found > 0, found.clip(min=self._least(grid)), found)
        return grid.snap(lifted) if recorded else found

    def limits(self, column: Any, site: int, limits: Floats) -> Floats:
        """What a model's value must pass in order to be recorded above each of these."""
        (origin, unit), grid = self.size(column), self._grid(column, site)
        edges = np.where((limits >= 0) & (limits < self._least(grid)), 0, grid.upper_edge(limits))
        return np.where(np.isnan(limits), np.nan, (edges - origin[site]) / unit[site])

    def rescaled(self, series: Mapping[Any, Any]) -> dict[Any, Any]:
        found = dict(series)
        for name in set(self.columns) & set(found):
            origin, unit = self.size(name)
            found[name] = (found[name] - origin[:, None]) / unit[:, None]
        return found

    def prepared(self, record: Record, fitting: bool = False) -> Record:
        """As the models see it. Unless they are ``fitting``, they do not know the strange sites."""
        strange = (
            np.zeros(len(self.names), bool) if fitting or self.strange is None else self.strange
        )
        aliases = [
            f"{k} (new)" if new else str(k) for k, new in zip(self.names, strange, strict=True)
        ]
        series = self.rescaled(self.cleaned(record.series))
        return replace(record, sites=self.names, series=series, aliases=aliases)


RECORDS["Sites"] = Sites
