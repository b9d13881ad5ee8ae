"""Everything that is read from the training data before a model is chosen."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.blas import one_blas_thread
from .._core.distributions.units import Support, Units
from .._core.model.rows import Rows
from .._core.types import Floats, Singles
from .._stats.robust import mid_ranks, wild
from .._utils.limits import check_bytes
from .features.encoder import Encoder
from .features.numbers import tamed
from .reading.frames import Columns, read_classes, read_numbers
from .reading.index import name_rows
from .rows.table import Design, Table
from .target.support import find_support, off_support, training_cells
from .target.transform import choose_power, fit_units, with_support

_GRID = 2.0**22


@dataclass(frozen=True)
class Prepared:
    """The rows' weights count each given row as independent."""

    table: Table
    encoder: Encoder
    rows: Rows
    units: Units | None  # None for classes
    log_jacobian: Floats  # of each row, from the standardised scale to the user's
    targets: Floats  # a row for each number that stands for y in a quick linear fit
    classes: Any = None

    def counting(self, share: float) -> Rows:
        """The rows, if those given are worth this share of their number."""
        # Rounded, so that a weight of 2 and a repeated row give the very same seeded fit.
        count = float(np.float32(share * self.table.count))
        return self.rows._replace(weight=self.table.weight).worth(count)


def _check_positive(y: Floats, given: Any, kept: Any, kind: str, offset: float) -> None:
    if (bad := (y + offset <= 0) & kept).any():
        lowest = y[kept].min()
        gaps = y[kept & (y > lowest)] - lowest
        enough = float(f"{np.quantile(gaps, 0.05) if len(gaps) else 1.0:.1g}") - lowest
        raise ValueError(
            f"target_transform={kind!r} needs y + target_offset > 0, which fails in "
            f"{name_rows(given, bad)}; the lowest y is {lowest:g}. Set "
            f"target_offset={enough:.12g}, or drop faulty rows."
        )


def _cells(support: Support, y: Floats, stated: Any) -> Floats:
    return np.stack([y, y]) if stated is None else training_cells(support, y)


def _encode(
    table: Table, targets: Floats, robust: bool, linear: bool, known: Encoder | None
) -> tuple[Encoder, Singles]:
    if known is None:
        return Encoder.fit(table.columns, table.tallies, targets, robust, linear)
    numbers = tamed(table.columns.numbers) if robust else table.columns.numbers
    return known, known.encode(replace(table.columns, numbers=numbers)).values


def prepare_numbers(
    columns: Columns,
    given: Any,
    design: Design,
    *,
    robust: bool,
    linear: bool,
    support: Any = None,
    transform: str | None = None,
    power: float = 0.0,
    offset: float = 0.0,
    drop_wild: bool = True,
    scales: Any = None,
) -> Prepared:
    """For a numeric target. ``support`` and ``transform`` are as an estimator has them.

    ``scales`` is an earlier fit's encoder and units, to be kept.
    """
    kept = design.weight > 0
    y = read_numbers(given, columns.numbers, needed=kept)
    if drop_wild and (far := wild(np.where(kept, y, np.nan))).any():
        warnings.warn(
            f"y is wildly unlike the rest in {name_rows(given, far)}, with {y[far][0]:g}, so that "
            "is left out as a code or a slip. Drop such rows to silence this.",
            stacklevel=2,
        )
        kept &= ~far
    if transform in ("log", "boxcox"):
        _check_positive(y, given, kept, transform, offset)
    table = Table.build(columns, y, design, kept)
    tallies = table.tallies
    found = find_support(support, table.y, tallies)
    if (bad := off_support(found, np.where(kept, y, table.y[0]))).any():
        raise ValueError(
            f"y does not fit target_support={support} in {name_rows(given, bad)}, with "
            f"{y[bad][0]:g}. Record a value beyond a limit as the limit itself."
        )
    y = table.y
    with one_blas_thread():
        ranks = np.interp(y, *mid_ranks(y, tallies))[None]
        encoder, X = _encode(table, ranks, robust, linear, scales and scales[0])
        choice = {None: None, "log": 0.0}.get(transform, power), offset * bool(transform)
        if transform == "auto" and not scales:
            bent = _encode(table, ranks, robust, False, None)[1] if linear else X
            choice = choose_power(bent, y, tallies, found, _cells(found, y, support))
    units = with_support(scales[1], y, found) if scales else fit_units(y, tallies, found, *choice)
    units = units._replace(guessed=support in ("auto", None) and transform in ("auto", None))
    cells = _cells(units.support, y, support)
    ends, jacobian = units.observe(y, cells)
    rows = Rows(X, (ends * _GRID).round() / _GRID, table.weight).worth(table.count)
    return Prepared(table, encoder, rows, units, jacobian, units.apply(y)[None])


def prepare_classes(
    columns: Columns, given: Any, design: Design, robust: bool, linear: bool, known: Encoder | None
) -> Prepared:
    classes, codes = read_classes(given, columns.numbers, design.weight > 0)
    table, n_classes = (
        Table.build(columns, codes.astype(float), design, design.weight > 0),
        len(classes),
    )
    check_bytes(16 * n_classes * len(codes), f"{n_classes:,} classes", "Merge the rare ones.")
    marks = (table.y == np.arange(n_classes)[:, None]).astype(np.float32)
    targets = marks[n_classes == 2 :].astype(float)
    with one_blas_thread():
        encoder, X = _encode(table, targets, robust, linear, known)
    rows = Rows(X, marks, table.weight).worth(table.count)
    return Prepared(table, encoder, rows, None, np.zeros(len(X)), targets, classes)
