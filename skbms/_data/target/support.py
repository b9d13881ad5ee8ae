"""How a target was recorded: its rounding step, and the floor and ceiling that it may have."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core.distributions.units import Limit, Support
from ..._core.types import Flags, Floats
from ..._stats.robust import GRID_SLACK, grid_step, moments
from ..._utils.validation import check_choice, check_number
from ..rows.table import Table

_KEYS = ("floor", "ceiling", "step")
#: A grid is believed with this many tied rows.
_TIES = 5
#: The widest cell of a tied value off a grid, in standard deviations of y.
_WIDEST = 0.1
#: The prior log odds that a pile at the end of the range is a limit: in general, and if natural.
_PRIOR, _NATURAL_PRIOR = -3.0, 2.0


def check_support(stated: Any) -> None:
    if not isinstance(stated, Mapping):
        check_choice(stated, f"target_support, unless a dict of {_KEYS},", ("auto", None))
        return
    for key, value in stated.items():
        check_choice(key, "A key of target_support", _KEYS)
        if value is not None:
            check_number(value, f"target_support[{key!r}]", 0 if key == "step" else -np.inf)
    support = _given(stated)
    if support.floor >= support.ceiling:
        raise ValueError(f"target_support needs a floor below its ceiling, got {stated}.")


def _given(stated: Mapping[str, Any]) -> Support:
    return Support(**{key: float(value) for key, value in stated.items() if value is not None})


def as_parameter(support: Support) -> dict[str, float]:
    """The ``target_support`` that states this."""
    pairs = zip(_KEYS, support, Support(), strict=False)
    return {key: value for key, value, default in pairs if value != default}


def _on_grid(support: Support, y: Floats) -> Support:
    """With the origin that suits y: 0 where that will do, so that forecasts are round numbers."""
    if not support.step:
        return support
    inner = y[(y > support.floor) & (y < support.ceiling)]
    value = float(inner.min() if len(inner) else y.min())
    off = abs(value / support.step - round(value / support.step)) > GRID_SLACK
    return support._replace(origin=value if off else 0.0)


def _is_natural(values: Floats, end: int) -> bool:
    """Whether this end of the sorted values is 0, the top of a share, or the end of a rating."""
    share = end and values[0] >= 0 and values[-1] in (1, 100)
    rating = values[-1] in (5, 7, 10) and np.array_equal(values, 1 + np.arange(values[-1]))
    return bool(values[end] == 0 or share or rating)


def _one_event(table: Table, pile: Flags) -> bool:
    """Whether these distinct rows are one unbroken run in time, like a reading carried forward.

    Undated rows are in time order, unless they are a tally, or sorted by y and by nothing else.
    """
    design, inside = table.design, pile[table.source]
    if design.time is not None:
        time = design.time
        between = (time >= time[inside].min()) & (time <= time[inside].max())
        if design.station is not None and not np.ptp(design.station[inside]):
            between &= design.station == design.station[inside][0]
        return bool(inside[between].all())
    broken = np.ptp(np.flatnonzero(inside)) >= inside.sum()
    if broken or design.group is not None or np.median(table.repeats) > 1:
        return False
    steps = np.diff(np.c_[table.y, table.columns.numbers][table.source], axis=0)
    one_way = (steps > 0).any(axis=0) != (steps < 0).any(axis=0)
    return bool(not one_way[0] or one_way[1:].any())


def reveal(table: Table) -> tuple[Support, tuple[Limit, ...]]:
    """The support to fit under, and its limits with their prior odds.

    Any pile at an end is fitted as if it were censored, which does no harm if it is not. The fit
    then shows whether more rows lie there than their inputs would predict.
    """
    values, which = np.unique(table.y, return_inverse=True)
    if len(values) < 2:
        return Support(), ()
    counts = np.bincount(which, table.repeats)
    support, limits = Support(step=grid_step(values) if (counts - 1).sum() >= _TIES else 0.0), []
    for side, end in ((-1, 0), (1, -1)):
        if values.tolist() == [0, 1]:  # yes or no, of which the fit cannot tell how far it goes
            limits.append(Limit(side, float(values[end]), 2 * np.log(counts.sum())))
        elif counts[end] > 1 and _is_natural(values, end):
            limits.append(Limit(side, float(values[end]), _NATURAL_PRIOR))
        elif counts[end] > 1 and not _one_event(table, table.y == values[end]):
            limits.append(Limit(side, float(values[end]), _PRIOR))
    for limit in limits:
        support = limit.imposed(support)
    return _on_grid(support, table.y), tuple(limits)


def find_support(stated: Any, table: Table) -> tuple[Support, tuple[Limit, ...]]:
    """`reveal`, unless the estimator's ``target_support`` says otherwise."""
    if stated == "auto":
        return reveal(table)
    return _on_grid(_given(stated or {}), table.y), ()


def off_support(support: Support, y: Floats) -> Flags:
    slack = 2 * GRID_SLACK * support.step + 1e-6 * abs(y)
    return (abs(support.snap(y) - y) > slack) & (y != support.floor) & (y != support.ceiling)


def training_cells(support: Support, table: Table) -> Floats:
    """`Support.cells`, and off a grid, a cell for any other tied value, up to its neighbour's.

    Flexible noise could otherwise shrink to nothing around it, for unbounded likelihood.
    """
    y, cells = table.y, support.cells(table.y)
    values, which = np.unique(y, return_inverse=True)
    tied = np.bincount(which, table.repeats) > 1
    if not support.step and len(values) > 1:
        gaps = np.diff(values)
        width = np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps])
        reach = (width.clip(max=_WIDEST * moments(y, table.weight)[1]) / 2 * tied)[which]
        cells += np.outer([-1, 1], reach * np.isfinite(cells).all(axis=0))
    return cells
