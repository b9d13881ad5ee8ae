"""Thresholds and coverages, as people give them, and the names of their columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from .._core.types import Floats
from .._data.reading.long_table import positions
from .._utils.validation import central_levels, check_levels, check_number
from ._recipe import Recipe


def read_coverages(coverage: Any) -> dict[str, Floats]:
    """The two quantile levels of each interval, by the suffix of its columns."""
    widths, one = check_levels(coverage, "coverage"), np.ndim(coverage) == 0
    return {"" if one else f"_{100 * width:g}": central_levels(width) for width in widths}


def _as_mapping(value: Any) -> Any:
    return value.to_dict() if isinstance(value, pd.Series) else value


def _named(value: Any, numbered: bool = False) -> dict[str, Any]:
    """A number, a list of them or a dict, by suffix."""
    if isinstance(value := _as_mapping(value), Mapping):
        return {f"_{name}": level for name, level in value.items()}
    if isinstance(value, str) or not np.iterable(value):
        return {"": value}
    levels = list(value)
    for level in levels:
        check_number(level, "Each threshold")
    return {f"_{k if numbered else f'{v:.12g}'}": v for k, v in enumerate(levels, 1)}


def _by_site(levels: Any, sites: Sequence[Any]) -> list[Any]:
    if not isinstance(levels := _as_mapping(levels), Mapping):
        return [levels] * len(sites)
    place, values = positions(sites, list(levels)), list(levels.values())
    if lacking := [site for site, k in zip(sites, place, strict=True) if k < 0]:
        raise ValueError(
            f"threshold has no value for the sites {lacking}"
            f": its keys are {list(levels)[:20]}. Give each site a value, or None."
        )
    return [values[k] for k in place]


def _for_one_target(threshold: Any, column: Any, sites: Sequence[Any]) -> dict[str, list[Any]]:
    if nw.dependencies.is_into_dataframe(threshold):
        columns = nw.from_native(threshold, eager_only=True).to_dict(as_series=False)
        labels = columns.pop(column, getattr(threshold, "index", None))
        if labels is None:
            raise ValueError(f"A table of thresholds needs a column {column!r} of their sites.")
        threshold = {name: dict(zip(labels, v, strict=True)) for name, v in columns.items()}
    threshold = _as_mapping(threshold)
    if sites != [None] and isinstance(threshold, Mapping):
        named = all(isinstance(key, str) for key in threshold)
        tabled = any(isinstance(_as_mapping(v), Mapping) for v in threshold.values())
        if not (named or tabled) or (positions(list(threshold), sites) >= 0).any():
            each = [{} if v is None else _named(v, True) for v in _by_site(threshold, sites)]
            return {k: [own.get(k) for own in each] for named in each for k in named}
    return {suffix: _by_site(level, sites) for suffix, level in _named(threshold).items()}


def read_thresholds(threshold: Any, recipe: Recipe, sites: Sequence[Any]) -> dict[str, Floats]:
    """Arrays shaped (target, site), by the suffix of their columns. NaN is no threshold."""
    if threshold is None:
        return {}
    by_target, targets = _as_mapping(threshold), list(recipe.targets)
    if not (isinstance(by_target, Mapping) and by_target and set(by_target) <= set(targets)):
        if len(targets) > 1:
            raise ValueError(f"threshold must be a dict whose keys are among {targets}.")
        by_target = {targets[0]: threshold}
    found: dict[str, Floats] = {}
    for target, own in by_target.items():
        for suffix, levels in _for_one_target(own, recipe.site, sites).items():
            table = found.setdefault(suffix, np.full((len(targets), len(sites)), np.nan))
            for site, level in enumerate(levels):
                if not (np.ndim(level) == 0 and pd.isna(level)):
                    check_number(level, "threshold")
                    table[targets.index(target), site] = level
    if all(np.isnan(table).all() for table in found.values()):
        raise ValueError(f"threshold must hold a finite number, got {threshold!r}.")
    return found
