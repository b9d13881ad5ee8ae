"""How a target was recorded: the floor, ceiling and rounding step that its ties reveal."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._core.distributions.units import Support
from ..._core.types import Flags, Floats
from ..._utils.validation import check_choice, check_number

_KEYS = ("floor", "ceiling", "step")
#: A pile at the end of the range is a limit if this many rows would otherwise lie beyond it:
#: seeing none of them has a chance of 1 in 100.
_EXPECTED_BEYOND = 4.6
#: A grid is believed with this many tied rows, if every value is within this share of a step.
_TIES, _SLACK = 5, 0.01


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
    off = abs(value / support.step - round(value / support.step)) > _SLACK
    return support._replace(origin=value if off else 0.0)


def _step(values: Floats) -> float:
    gaps = np.diff(values)
    if (values[-1] - values[0]) / 1e6 > gaps.min():  # far finer than any noise that we can fit
        return 0.0
    cells = np.r_[0, np.rint(gaps / gaps.min()).cumsum()]
    step = (values[-1] - values[0]) / cells[-1]
    short = float(f"{step:.4g}")
    step = short if abs(short - step) * cells[-1] < _SLACK * step / 10 else step
    return float(step) if abs((values - values[0]) / step - cells).max() < _SLACK else 0.0


def reveal(y: Floats, tallies: Floats) -> Support:
    """What the ties in y show. ``tallies`` are the numbers of rows."""
    values, which = np.unique(y, return_inverse=True)
    if len(values) < 2:
        return Support()
    counts = np.maximum(np.bincount(which, tallies), np.bincount(which))
    step = _step(values) if (counts - 1).sum() >= _TIES else 0.0

    def is_limit(end: int, next_: int) -> bool:
        beyond = counts[end] * min(1, counts[end] / counts[next_])
        pile = counts[end] >= 3 * counts[next_] and counts[end] >= 3 * np.median(counts)
        natural = values[end] == 0 and (counts[end] > 1 or step > 0)
        return bool(beyond >= _EXPECTED_BEYOND or pile or natural or (step and len(values) == 2))

    floor = values[0] if is_limit(0, 1) else 0.0 if step == 1 and _near_zero(values) else -np.inf
    ceiling = values[-1] if is_limit(-1, -2) else np.inf
    return _on_grid(Support(float(floor), float(ceiling), step), y)


def _near_zero(values: Floats) -> bool:
    """Whether whole numbers come close enough to 0, from above, to be counts."""
    return bool(0 < values[0] < (values[-1] - values[0]) / 2 and values[0] % 1 == 0)


def find_support(stated: Any, y: Floats, tallies: Floats) -> Support:
    if stated is None:
        return Support()
    return reveal(y, tallies) if stated == "auto" else _on_grid(_given(stated), y)


def off_support(support: Support, y: Floats) -> Flags:
    slack = 2 * _SLACK * support.step + 1e-6 * abs(y)
    return (abs(support.snap(y) - y) > slack) & (y != support.floor) & (y != support.ceiling)


def training_cells(support: Support, y: Floats) -> Floats:
    """`Support.cells`, and off a grid, a cell for any other tied value, up to its neighbour's.

    Flexible noise could otherwise shrink to nothing around it, for unbounded likelihood.
    """
    cells = support.cells(y)
    values, which, counts = np.unique(y, return_inverse=True, return_counts=True)
    if not support.step and len(values) > 1:
        gaps = np.diff(values)
        reach = (np.minimum(np.r_[gaps, np.inf], np.r_[np.inf, gaps]) / 2 * (counts > 1))[which]
        cells += np.outer([-1, 1], reach * np.isfinite(cells).all(axis=0))
    return cells
