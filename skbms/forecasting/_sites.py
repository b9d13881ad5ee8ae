"""What a fit records of each site: its codes for a missing value, and the size of its series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from .._core.types import Floats
from .._data.reading.frames import Columns
from .._data.reading.long_table import positions
from .._data.reading.missing_codes import MissingCodes
from .._data.reading.record import Record
from .._data.reading.schema import Schema
from .._stats.robust import lone_outliers
from .._storage.stored import RECORDS

#: An update keeps the sizes that are still within this factor, so that it can start warm.
_STILL = 1.25


def _schema(record: Record, site: int) -> Schema:
    numbers = {k: values[site] for k, values in record.series.items() if values.dtype != object}
    return Schema([*numbers], {}, MissingCodes.fit(np.transpose([*numbers.values()])))


def _size(values: Floats) -> tuple[float, float]:
    """An origin safely below the values, which for most amounts is 0, and their mean above it."""
    if not len(known := values[~np.isnan(values) & ~lone_outliers(values)]):
        return np.nan, np.nan
    origin = float(min(known.mean() - 4 * known.std(), known.min()) - known.std())
    origin = max(origin, 0.0) if known.min() >= 0 else origin
    return origin, known.mean() - origin if np.ptp(known) else np.nan


def _differs_by_site(values: Floats) -> bool:
    """Whether the site tells more than half of it, as for flows but not for rain, yet not all."""
    ranks = np.ma.masked_invalid(rankdata(values, nan_policy="omit").reshape(values.shape))
    return bool(ranks.count() and 0 < ranks.anom(axis=1).var() < ranks.var() / 2)


@dataclass(frozen=True)
class Sites:
    """One network serves all sites, because each one's series are measured in its own size."""

    names: list[Any]
    schemas: tuple[Schema | None, ...]
    columns: tuple[Any, ...] = ()  # those that are rescaled
    sizes: Floats | None = None  # (column, site, origin or unit)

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
        return replace(sites, columns=columns)._measured(series, np.nan)

    def _measured(self, series: Mapping[Any, Any], known: Any) -> Sites:
        """Sizes that are not ``known`` come from the series, or else from the typical site."""
        own = np.array([list(map(_size, series[name])) for name in self.columns])
        sizes = np.ma.masked_invalid(np.where(np.isnan(known), own, known))
        medians = np.ma.median(sizes, axis=1, keepdims=True)
        typical = np.where(np.ma.getmaskarray(medians), [0.0, 1.0], medians)
        return replace(self, sizes=np.where(np.ma.getmaskarray(sizes), typical, sizes.data))

    def like(self, before: Sites) -> Sites:
        """With an earlier fit's sizes, where they still serve."""
        if self.sizes is None or before.sizes is None or self.columns != before.columns:
            return self
        place = positions(self.names, before.names)
        old = before.sizes[:, place]
        near = (abs(old - self.sizes) < (_STILL - 1) * self.sizes[..., 1:]).all(-1, keepdims=True)
        return replace(self, sizes=np.where(near & (place >= 0)[:, None], old, self.sizes))

    def of(self, record: Record) -> Sites:
        """For another record's sites. One that the fit never saw is measured from that record."""
        place, screened = positions(record.sites, self.names), self.schemas[0] is not None
        names = [
            own if k < 0 else self.names[k] for own, k in zip(record.sites, place, strict=True)
        ]
        schemas = tuple(
            self.schemas[k] if k >= 0 else _schema(record, site) if screened else None
            for site, k in enumerate(place)
        )
        sites = replace(self, names=names, schemas=schemas)
        if self.sizes is None:
            return sites
        known = np.where((place >= 0)[:, None], self.sizes[:, place], np.nan)
        if (place >= 0).all():
            return replace(sites, sizes=known)
        return sites._measured(sites.cleaned(record.series), known)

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

    def rescaled(self, series: Mapping[Any, Any]) -> dict[Any, Any]:
        found = dict(series)
        for name in set(self.columns) & set(found):
            origin, unit = self.size(name)
            found[name] = (found[name] - origin[:, None]) / unit[:, None]
        return found

    def prepared(self, record: Record) -> Record:
        """As the models see it."""
        return replace(record, sites=self.names, series=self.rescaled(self.cleaned(record.series)))


RECORDS["Sites"] = Sites
