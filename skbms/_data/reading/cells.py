"""Cells that may hold anything, read as labels or as numbers."""

import datetime
import numbers
import re
from typing import Any, NamedTuple

import numpy as np

from ..._core.types import Floats, Ints

_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)
#: A number, perhaps with separators, a unit sign, or a mark such as "<".
_NUMBER_LIKE = re.compile(r"[<>=~$€£\s]*[-+\N{MINUS SIGN}]?[\d.,'\s]*\d[.,]?([eE][-+]?\d+)?\s*%?")
#: A column is an identifier or free text if over this share of enough rows is unique.
_UNIQUE, _ENOUGH = 0.8, 20


class HoldsTimes(Exception):
    """A column has dates or durations. Its reader knows its name, and says so."""


def _label(cell: Any) -> str:
    """A cell as text, which is empty if it is missing. 1, 1.0 and "1" are the same."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, _TIMES) or hasattr(cell, "to_timestamp"):
        if cell == cell:
            raise HoldsTimes
        return ""
    if isinstance(cell, numbers.Real | np.bool_):
        whole = isinstance(cell, numbers.Integral) or float(cell).is_integer()
        return str(int(cell)) if whole else "" if cell != cell else repr(float(cell))  # type: ignore[arg-type]
    if cell is None or cell is np.ma.masked or str(cell) == "<NA>":
        return ""
    if isinstance(cell, dict | list | set | complex):
        float(cell)  # type: ignore[arg-type]  # raises the usual error
    return str(cell)


def _number(label: str) -> float | None:
    try:
        return float(label or "nan")
    except ValueError:
        return None


def normal_form(label: str) -> str:
    """What the spellings of one level share: "North" and "north", "01" and 1, "true" and True."""
    label = label.casefold()
    if label.isdecimal():
        return label.lstrip("0") or "0"
    value = {"true": 1.0, "false": 0.0}.get(label, _number(label))
    return label if value is None else _label(value if value.is_integer() else float(f"{value:g}"))


class Labels(NamedTuple):
    """A column of text or categories."""

    codes: Ints
    levels: list[str]  # sorted; the empty one stands for missing
    declared: bool = False  # whether its type or its spelling says that these are categories

    @classmethod
    def of(cls, cells: Any, declared: bool = False) -> Labels:
        seen: dict[Any, int] = {}
        try:
            codes = [seen.setdefault(cell, len(seen)) for cell in cells]
        except TypeError:
            return cls.of(list(map(_label, cells)), declared)
        labels = list(map(_label, seen))
        position = {level: k for k, level in enumerate(sorted(set(labels)))}
        return cls(np.array([position[k] for k in labels], dtype=int)[codes], [*position], declared)

    def stray(self) -> list[str]:
        """The levels that are not numbers."""
        return [level for level in self.levels if _number(level) is None]

    def numbers(self) -> Floats:
        return np.array([float(level or "nan") for level in self.levels])[self.codes]

    def refuse_if_unique(self, counts: Floats, what: str, remedy: str) -> None:
        """If nearly every row has a level to itself. ``counts`` are numbers of rows."""
        rows = np.bincount(self.codes, counts, len(self.levels))[np.array(self.levels) != ""]
        if rows.sum() >= _ENOUGH and (rows == 1).sum() > _UNIQUE * rows.sum():
            raise ValueError(
                f"{what} has {np.count_nonzero(rows):,} different values in {rows.sum():,.0f} "
                f"rows, such as {self.levels[-1][:40]!r}, so it is an identifier, a date or free "
                f"text. {remedy}"
            )

    def look_like_codes(self) -> bool:
        """Whether reading them as numbers would lose digits, as with "01" or a long serial."""
        return any(v.isdecimal() and _label(float(v)) != v for v in self.levels)

    def mostly_numbers(self) -> bool:
        """Whether this looks like measurements with some cells spoilt, and not like codes."""
        alike = [level for level in self.levels if _NUMBER_LIKE.fullmatch(level)]
        whole = all(level.isdigit() for level in alike)
        return len(alike) > max(len(self.levels) / 2, 10 if whole else 2)
