"""What a forecaster reads, as its parameters state it."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from .._data.features.calendar import supported_cycles
from .._data.reading.clock import Step
from .._data.reading.long_table import LongTable, positions
from .._data.reading.record import Record, is_blank
from .._storage.stored import RECORDS
from .._utils.validation import check_count, check_flag

Steps = Mapping[Any, Sequence[int]]

#: A rolling mean needs readings at this share of its steps.
COVERED = 0.75


class Input(NamedTuple):
    """A column's mean over the steps from ``near`` to ``far`` back, or for a "sum" their total."""

    kind: str  # "lag", "mean" and "sum" count back from the issue time, "ahead" from the valid
    column: Any
    near: int
    far: int
    site: Any = None  # read it at this site,
    link: Any = None  # or at the one that this column names

    @property
    def width(self) -> int:
        return self.far - self.near + 1

    @property
    def source(self) -> str:
        other = self.site if self.link is None else self.link
        return str(self.column) if other is None else f"{self.column}_at_{other}"

    @property
    def name(self) -> str:
        if self.kind in ("mean", "sum"):
            return f"{self.source}_{self.kind}{self.width}"
        return f"{self.source}_{self.kind}{self.near}" + f"to{self.far}" * (self.width > 1)


def names_in(value: Any, name: str) -> tuple[Any, ...]:
    """Of a parameter that takes one column's name or a list of them."""
    names = [] if value is None else [value] if isinstance(value, str) else value
    names = list(names) if np.iterable(names) and not isinstance(names, Mapping) else [names]
    if not all(isinstance(each, Hashable) for each in names):
        raise TypeError(f"{name} must be a column's name or a list of names, got {value!r}.")
    return tuple(dict.fromkeys(names))


def _stated(steps: Steps | None, name: str, table: LongTable | None) -> Iterator[Input]:
    if not isinstance(steps, Mapping | None):
        raise TypeError(f"{name} must be a dict such as {{'flow': [1, 7]}}, got {steps!r}.")
    kind, window = name.removesuffix("s"), name in ("means", "sums")
    for key, counts in (steps or {}).items():
        column, where = key, {}
        if table is not None and isinstance(key, tuple) and len(key) == 2:
            column, where = key[0], {"link" if key[1] in table.columns else "site": key[1]}
        for k in np.ravel(counts).tolist():
            check_count(k, f"Each of {name}[{key!r}]", int(window))
            yield Input(kind, column, *((0, k - 1) if window else (k, k)), **where)


def _between(stated: Sequence[Input], lead: int) -> Iterator[Input]:
    """The steps after the issue time that ``stated`` leaves out, in windows that widen with age."""
    taken, near = {each.near for each in stated}, min(each.near for each in stated)
    while near < lead:
        far = near
        while near not in taken and far + 1 not in taken and far + 1 < min(near + near // 2, lead):
            far += 1
        yield stated[0]._replace(near=near, far=far)
        near = far + 1


@dataclass(frozen=True)
class Recipe:
    targets: tuple[Any, ...]
    listed: bool  # whether the targets came as a list, and so have an axis of their own
    stated: tuple[Input, ...]
    site: Any = None
    static: tuple[Any, ...] = ()
    season: bool = False
    between: bool = True  # whether a lead reads all the steps since its issue time
    cycles: tuple[str, ...] = ()
    text: tuple[Any, ...] | None = None  # the columns of text, once a record has shown them

    @classmethod
    def of(cls, forecaster: Any, table: LongTable | None) -> Recipe:
        f = forecaster
        check_flag(f.season, "season")
        if not isinstance(f.site, Hashable) or isinstance(f.site, tuple):
            raise TypeError(
                f"site must be the name of the one column that labels the sites, got {f.site!r}. "
                "To forecast only some sites, pass only their rows."
            )
        if not (targets := names_in(f.target, "target")):
            raise ValueError("target must name a column to forecast.")
        site = table.indexed_site if f.site is None and table is not None else f.site
        unstated = f.lags is None and not (f.means or f.sums or f.ahead)
        lags = dict.fromkeys(targets, (0, 1, 2)) if unstated else f.lags
        given = {"lags": lags, "means": f.means, "sums": f.sums, "ahead": f.ahead}
        stated = (each for name, steps in given.items() for each in _stated(steps, name, table))
        listed, static = (
            targets != (f.target,) if isinstance(f.target, Hashable) else True,
            f.static,
        )
        recipe = cls(targets, listed, (*dict.fromkeys(stated),), site, names_in(static, "static"))
        recipe._check(0 in np.ravel(f.leads), bool(f.season))
        return replace(recipe, season=bool(f.season))

    def _check(self, simulating: bool, season: bool) -> None:
        if not (self.stated or season):
            raise ValueError("There are no inputs. Give lags, means, sums, ahead or season.")
        if self.site is None and (
            self.static or any(i.source != str(i.column) for i in self.stated)
        ):
            raise ValueError("`static`, and readings from another site, need `site`.")
        for each in (each for each in self.stated if each.column in self.targets):
            if each.kind == "ahead":
                raise ValueError(
                    f"The target {each.column!r} cannot be known ahead. Put it in lags."
                )
            if simulating and not each.near and each.link is None:
                raise ValueError(
                    f"At lead 0 the target {each.column!r} is what is forecast, so its present "
                    "value cannot be an input. Give other lags, or use leads from 1."
                )

    @property
    def ahead(self) -> list[Any]:
        return list(dict.fromkeys(each.column for each in self.stated if each.kind == "ahead"))

    def is_text(self, column: Any) -> bool | None:
        if self.text is not None:
            return column in self.text
        averaged = {each.column for each in self.stated if each.kind in ("mean", "sum")}
        return False if column in averaged or column in self.targets else None

    def read(
        self, table: LongTable, beyond: int, step: Step | None = None, known: Sequence[Any] = ()
    ) -> Record:
        if self.site is None and table.indexed_site is not None:
            raise ValueError("This record has sites in its index, but the fitted one had none.")
        series = {k: self.is_text(k) for k in (*self.targets, *(i.column for i in self.stated))}
        fixed = {k: self.is_text(k) for k in self.static}
        fixed |= {each.link: True for each in self.stated if each.link is not None}
        return Record.read(table, series, fixed, self.site, known=known, beyond=beyond, step=step)

    def check_against(self, record: Record) -> None:
        """That a whole record has something for every input."""
        columns = record.series | record.attributes
        if empty := [name for name, values in columns.items() if is_blank(values).all()]:
            raise ValueError(f"The record has no values in {empty}. Leave out such columns.")
        for each in self.stated:
            links = record.attributes.get(each.link, np.array([], dtype=object))
            others = [*links[~is_blank(links)], *[each.site] * (each.site is not None)]
            if unknown := [o for o in others if positions([o], record.sites)[0] < 0]:
                raise ValueError(
                    f"{each.source} is to be read at {unknown[0]!r}, which is not a site of the "
                    f"record. The sites are {record.sites[:20]}."
                )

    def settled(self, record: Record) -> Recipe:
        """With what the training record shows: its columns of text, and the cycles it spans."""
        columns, days = record.series | record.attributes, record.clock.step.days
        cycles = supported_cycles(days, days * record.length) if self.season else ()
        if not (cycles or self.stated):
            raise ValueError("The record spans no whole day, week or year for `season`. Give lags.")
        text = tuple(name for name, values in columns.items() if values.dtype == object)
        return replace(self, cycles=cycles, text=text)

    def inputs(self, lead: int) -> list[Input]:
        """Those stated, and for a column known ahead the rest of the steps since the issue time."""
        ahead = [each for each in self.stated if each.kind == "ahead" and self.between]
        found = list(self.stated)
        for source in dict.fromkeys(each.source for each in ahead):
            rest = _between([each for each in ahead if each.source == source], lead)
            found += [each for each in rest if each.width == 1 or not self.is_text(each.column)]
        return list(dict.fromkeys(found))

    def steps_needed(self, lead: int) -> list[int]:
        """Those after the issue time that the inputs read."""
        ahead = (each for each in self.inputs(lead) if each.kind == "ahead")
        return sorted({lead - k for i in ahead for k in range(i.near, i.far + 1) if k < lead})


RECORDS.update(Input=Input, Recipe=Recipe, Step=Step)
