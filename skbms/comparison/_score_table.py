"""Reading per-fold scores from a wide or long table: what is unambiguous, and nothing else."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from .._core.types import Floats, Ints
from .._data.reading.cells import Labels
from ._column_roles import check_columns, check_measure, check_rows, metrics_named, role_of

Cells = dict[str, list[str]]  # as text, which is empty where a cell is


@dataclass(frozen=True)
class ScoreTable:
    """Scores shaped (fold, model), NaN where missing, with what the labels say of the folds."""

    models: list[str]
    values: Floats
    folds: list[str]
    repeat: Ints | None = None  # of each fold
    dataset: Ints | None = None
    n_splits: int | None = None
    metric: str | None = None
    labels: Sequence[str] = ()

    def where(self, mask: Any) -> str:
        """Names the first cell in the mask."""
        fold, model = np.argwhere(mask)[0]
        value = self.values[fold, model]
        return f"Model {self.models[model]!r} scores {value:g} on {self.folds[fold]}"


def check_models(models: Sequence[str] | None, held: list[str]) -> None:
    if unknown := [name for name in models or () if name not in held]:
        raise ValueError(f"There is no model {unknown[0]!r}. The table has {held}.")


def _text(name: Any, column: Any) -> list[str]:
    series = nw.from_native(column, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series) and np.ndim(column) != 1:
        raise ValueError(f"Model {name!r} must have a list of scores, one for each fold.")
    cells = series.to_list() if isinstance(series, nw.Series) else list(column)
    labels = Labels.of([c.isoformat() if hasattr(c, "isoformat") else c for c in cells])
    levels = ["" if v.lower() in ("na", "n/a", "#n/a", "nan", "nat") else v for v in labels.levels]
    return [levels[code] for code in labels.codes]


def _cells(scores: Any) -> Cells:
    """Without empty rows. A pandas index that does more than count becomes columns."""
    if framed := nw.dependencies.is_into_dataframe(scores):
        scores = {name: scores[name] for name in nw.from_native(scores).columns}
    if not isinstance(scores, Mapping):
        raise TypeError(
            "scores must be a DataFrame or dict with a column for each model, or a fitted search, "
            f"not {type(scores).__name__}. Read a file with pandas.read_csv first."
        )
    index: Any = next((c.index for c in scores.values() if hasattr(c, "iloc")), None)
    cells: Cells = {}
    for name, column in scores.items():
        if hasattr(column, "iloc") and not column.index.equals(index):
            if set(column.index) != set(index) or not index.is_unique:
                raise ValueError(f"Model {name!r} has other fold labels than the first model.")
            column = column.reindex(index)
        if cells.setdefault(str(name).strip(), text := _text(name, column)) is not text:
            raise ValueError(f"More than one column is named {name!r}. Rename them.")
    short, long = (
        pick(cells, key=lambda name: len(cells[name]), default="") for pick in (min, max)
    )
    if cells and (count := len(cells[short])) < len(cells[long]):
        raise ValueError(
            f"Model {short!r} has {count} scores and {long!r} has {len(cells[long])}, so fold "
            f"{count + 1} is unmatched. Use the same folds, with NaN for a failure."
        )
    # A spreadsheet's empty row is no fold, but in a dict it is one on which every model failed.
    rows = [k for k, row in enumerate(zip(*cells.values(), strict=True)) if any(row) or not framed]
    for level, name in enumerate(() if index is None else index.names):
        values = _text(name, index.get_level_values(level).to_series())
        if name is not None or index.nlevels > 1 or index.dtype.kind != "i":
            cells.setdefault(name if name and role_of(name, values) else f"level_{level}", values)
    kept = {name: [column[k] for k in rows] for name, column in cells.items()}
    return {n: c for n, c in kept.items() if any(c) or not re.fullmatch(r"(Unnamed: \d+)?", n)}


def _codes(columns: Sequence[list[str]]) -> Ints:
    """Numbers the distinct combinations of labels, in order of appearance."""
    seen: dict[tuple[str, ...], int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in zip(*columns, strict=True)])


def _fold_names(labels: Cells, count: int) -> list[str]:
    named = [[f"{name} {cell}" for cell in cells] for name, cells in labels.items()]
    return [", ".join(p) for p in zip(*named, strict=True)] or [
        f"fold {k + 1}" for k in range(count)
    ]


def _pick(held: list[str], metric: str | None) -> str:
    if metric not in held and (metric or len(held) != 1):
        raise ValueError(f"The table holds the metrics {held}. Choose one with `metric`.")
    return metric or held[0]


def _widen(labels: Cells, naming: list[str], scores: list[str]) -> tuple[Cells, Cells]:
    """A long table's labels, and its scores with a column for each model."""
    labels = {name: c for name, c in labels.items() if len(set(c)) < len(c)}  # not row numbers
    if not labels:
        raise ValueError("This long table has no fold column, so scores cannot be paired. Add one.")
    codes = _codes(list(labels.values()))
    labels = {
        k: [c[row] for row in np.unique(codes, return_index=True)[1]] for k, c in labels.items()
    }
    folds, found = _fold_names(labels, 0), dict[str, dict[int, str]]()
    for model, code, value in zip(naming, codes, scores, strict=True):
        if code in found.setdefault(model, {}):
            raise ValueError(
                f"Model {model!r} has two scores on {folds[code]}. Add a repeat column."
            )
        found[model][code] = value
    for model, own in found.items():
        if absent := [fold for code, fold in enumerate(folds) if code not in own]:
            raise ValueError(
                f"Model {model!r} has no row for {absent[0]}. Use the same folds for all models, "
                "with an empty score where one failed."
            )
    return labels, {model: [own[k] for k in range(len(folds))] for model, own in found.items()}


def read_table(scores: Any, metric: str | None, models: Sequence[str] | None) -> ScoreTable:
    cells = _cells(scores)
    if cells and not any(cells.values()):
        raise ValueError(f"The table has the columns {list(cells)}, but no rows of scores.")
    roles = {n: r for n, c in cells.items() if n not in (models or ()) and (r := role_of(n, c))}
    by_role = {role: name for name, role in roles.items()}
    named = "metric" in by_role
    if named:
        column = cells.pop(by_role["metric"])
        metric = _pick(list(dict.fromkeys(column)), metric)
        cells = {
            n: [v for v, m in zip(c, column, strict=True) if m == metric] for n, c in cells.items()
        }
    labels = {name: cells.pop(name) for name in roles if name in cells}
    if (
        not models
        and sum(bool(re.fullmatch(r"(?i)(fold|split|cv)\W?_?\d+\D*", n)) for n in cells) > 1
    ):
        raise ValueError("The columns are folds. Transpose the table, to a column for each model.")
    if "model" in by_role:
        measure = _pick(list(cells), None if named else metric)
        if metric is None:
            check_measure(metric := measure)
        naming = labels.pop(by_role["model"])
        labels, cells = _widen(labels, naming, cells[measure])
    elif not named and (metric or not models):
        held = metrics_named(list(cells), metric)
        if metric or len(held) > 1:
            ending = f"_{_pick(held, metric)}"
            cells = {n.removesuffix(ending): c for n, c in cells.items() if n.endswith(ending)}
    check_models(models, list(cells))
    cells = {name: cells[name] for name in models or cells}
    if len(cells) < 2:
        raise ValueError(
            f"A comparison needs at least two models, but the score columns are {list(cells)} and "
            f"the label columns {list(labels)}. For a file, check the separator and header."
        )
    folds = _fold_names(labels, len(next(iter(cells.values()))))
    for name, column in cells.items():
        if stray := Labels.of(column).stray():
            raise ValueError(
                f"Model {name!r} has the text {stray[0]!r} on {folds[column.index(stray[0])]}. "
                "Scores must be numbers, or empty if missing. For a file, check for decimal commas "
                "and for rows above or below the header; `models` picks the score columns."
            )
    values = np.array([[float(cell or "nan") for cell in column] for column in cells.values()]).T
    check_rows(labels, values, any(roles[name] != "row" for name in labels))
    if not models and "model" not in by_role:
        worded = (Labels.of(c).stray() for name, c in labels.items() if roles[name] == "row")
        check_columns(list(cells), values, any(worded))

    def codes(role: str) -> Ints | None:
        chosen = [labels[name] for name in labels if roles[name] == role]
        return _codes(chosen) if chosen else None

    fold, repeat, n_splits = codes("fold"), codes("repeat"), None
    if fold is not None and repeat is not None:
        if len(set(folds)) < len(folds):
            raise ValueError(f"There are two rows for {Counter(folds).most_common(1)[0][0]}.")
        n_splits = max(len(set(fold[repeat == r])) for r in set(repeat))
    design = (repeat, codes("dataset"), n_splits)
    return ScoreTable(list(cells), values, folds, *design, metric, list(labels))
