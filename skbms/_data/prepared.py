"""Everything that is read from the training data before a model is chosen."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core.blas import one_blas_thread
from .._core.distributions.units import Units
from .._core.model.rows import Rows
from .._core.types import Flags, Floats, Singles
from .._stats.robust import ranks
from .._utils.limits import MAX_CLASSES, check_bytes
from .features.encoder import Encoder
from .reading.arguments import read_classes, read_numbers
from .reading.cells import Labels
from .reading.frames import Columns
from .reading.index import name_rows
from .reading.missing_codes import MissingCodes, plainly_codes
from .reading.schema import Schema, warn_of_twins
from .rows.design import Design
from .rows.table import Table
from .target.slips import find_slips, log_density_of_slips
from .target.support import find_support, off_support, training_cells
from .target.transform import choose_power, fit_units, never_negative

_GRID = 2.0**22


@dataclass(frozen=True)
class Reading:
    """The parameters of an estimator that bear on how it reads data. These are the defaults'."""

    robust: bool = True  # whether X has codes, outliers and ranks, or is only standardised
    linear: bool = False  # then numbers are not bent, so that the model is linear in them
    indicators: int = 1024  # the budget for those of categories with many levels
    screened: bool = True  # whether y has codes and slips
    support: Any = "auto"
    transform: str | None = "auto"
    power: float = 0.0
    offset: float = 0.0

    def encoder(self, table: Table, targets: Floats) -> tuple[Encoder, Singles]:
        options = self.robust, self.linear, self.indicators
        return Encoder.fit(table.columns, table.tallies, targets, *options)


@dataclass(frozen=True)
class Prepared:
    """The rows' weights count every observation as independent."""

    reading: Reading
    schema: Schema
    table: Table
    encoder: Encoder
    rows: Rows
    units: Units | None  # None for classes
    log_jacobian: Floats  # of each row, from the standardised scale to the user's
    targets: Floats  # a row for each number that stands for y in a quick linear fit
    classes: Any = None
    log_slips: float = 0.0  # the log density of the rows that were left out as slips

    def counting(self, share: float) -> Rows:
        """The rows, if those given are worth this share of their number."""
        # Rounded, so that a weight of 2 and a repeated row give the very same seeded fit.
        count = float(np.float32(share * self.table.n_given))
        return self.rows._replace(weight=self.table.weight).worth(count)

    def by_default(self) -> Prepared:
        """The same table as the default estimator would encode it."""
        if self.reading == Reading():
            return self
        if self.classes is None:
            return _encode_numbers(Reading(), self.schema, self.table)
        return _encode_classes(Reading(), self.schema, self.table, self.classes)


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


def _tabulate(
    columns: Columns, y: Floats, design: Design, kept: Flags, reading: Reading
) -> tuple[Schema, Table]:
    schema = Schema.fit(columns if kept.all() else columns.take(kept), reading.robust)
    table = Table.build(schema.without_codes(columns, kept), y, design, kept)
    for k, labels in table.columns.text.items():
        what, remedy = f"Column {columns.names[k]!r}", "Drop it, or move it to the index."
        labels.refuse_if_unique(table.occurrences, what, remedy)
    return schema, table


def _encode_numbers(reading: Reading, schema: Schema, table: Table) -> Prepared:
    y, tallies = table.y, table.tallies
    support, limits = find_support(reading.support, table)
    cells = np.stack([y, y]) if reading.support is None else training_cells(support, table)
    with one_blas_thread():
        summary = ranks(y, tallies)[None]
        encoder, X = reading.encoder(table, summary)
        power = {None: None, "log": 0.0}.get(reading.transform, reading.power)
        choice = power, reading.offset * bool(reading.transform)
        if reading.transform == "auto":
            inputs = encoder.with_straight(X, table.columns.numbers)
            choice = choose_power(inputs, y, tallies, support, cells)
    units = fit_units(y, tallies, support, *choice)._replace(limits=limits)
    units = never_negative(units, y, stated=reading.transform != "auto")
    if reading.support is not None:
        cells = training_cells(units.support, table)
    ends, jacobian = units.observe(y, cells)
    rows = Rows(X, (ends * _GRID).round() / _GRID, table.weight).worth(table.count)
    return Prepared(reading, schema, table, encoder, rows, units, jacobian, units.apply(y)[None])


def _leave_out(rows: Flags, y: Floats, given: Any, cause: str, reading: Reading) -> None:
    switch = "input_transform" if reading.support is None else "target_support"
    warnings.warn(
        f"y is {y[rows][0]:g} in {name_rows(given, rows)}, which is {cause}. Such rows are left "
        f"out. Drop them to silence this, or if they are real, set {switch}=None.",
        stacklevel=3,
    )


def prepare_numbers(columns: Columns, given: Any, design: Design, reading: Reading) -> Prepared:
    """For a numeric target."""
    kept, codes, log_slips = design.weight > 0, None, 0.0
    y = read_numbers(given, columns.numbers, needed=kept)
    if reading.screened:
        codes = MissingCodes.fit(y[kept, None])
        if (missing := codes.find(y[:, None])[0][:, 0] & kept).any():
            _leave_out(missing, y, given, "a code for a missing value", reading)
            kept &= ~missing
    schema, table = _tabulate(columns, y, design, kept, reading)
    with one_blas_thread():
        slips = find_slips(table) if reading.screened else np.zeros(0, dtype=bool)
    if slips.any():
        slipped, log_slips = np.zeros_like(kept), log_density_of_slips(table, slips)
        slipped[table.given] = slips[table.source]
        _leave_out(slipped, y, given, "wildly unlike the rest, for no reason that X shows", reading)
        kept &= ~slipped
        schema, table = _tabulate(columns, y, design, kept, reading)
    if reading.transform in ("log", "boxcox"):
        _check_positive(y, given, kept, reading.transform, reading.offset)
    if isinstance(reading.support, Mapping):
        stated = find_support(reading.support, table)[0]
        if (bad := off_support(stated, np.where(kept, y, table.y[0]))).any():
            raise ValueError(
                f"y does not fit target_support={reading.support} in {name_rows(given, bad)}, with "
                f"{y[bad][0]:g}. Record a value beyond a limit as the limit itself."
            )
    data = _encode_numbers(reading, replace(schema, target_codes=codes), table)
    return replace(data, log_slips=log_slips)


def _encode_classes(reading: Reading, schema: Schema, table: Table, classes: Any) -> Prepared:
    marks = (table.y == np.arange(len(classes))[:, None]).astype(np.float32)
    targets = marks[len(classes) == 2 :].astype(float)
    with one_blas_thread():
        encoder, X = reading.encoder(table, targets)
    rows, jacobian = Rows(X, marks, table.weight).worth(table.count), np.zeros(len(X))
    return Prepared(reading, schema, table, encoder, rows, None, jacobian, targets, classes)


def prepare_classes(columns: Columns, given: Any, design: Design, reading: Reading) -> Prepared:
    """A class whose rows have no weight is kept, and is learnt to be rare."""
    kept, remedy = design.weight > 0, "Merge the rare classes, or use BayesianMLPRegressor."
    classes, codes = read_classes(given, columns.numbers, kept)
    if not np.ptp(codes[kept]):
        only = classes[codes[kept][0]].item()
        raise ValueError(f"y has only one class, {only!r}. A classifier needs two.")
    if classes.dtype.kind in "if" and (lost := plainly_codes(classes)[codes] & kept).any():
        raise ValueError(
            f"y is {classes[codes[lost][0]]:g} in {name_rows(given, lost)}, which is a code for a "
            "missing value. Drop those rows, or if that is a class, give the labels as text."
        )
    names = list(map(str, classes))
    warn_of_twins("y", names)
    schema, table = _tabulate(columns, codes.astype(float), design, kept, reading)
    labels = Labels(table.y.astype(int), names)
    labels.refuse_if_unique(table.occurrences, "y", remedy)
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"y has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. {remedy}"
        )
    check_bytes(16 * len(classes) * len(table.y), f"{len(classes):,} classes", remedy)
    return _encode_classes(reading, schema, table, classes)
