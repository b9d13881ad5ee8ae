"""Reading per-fold scores as people hold them: in wide or long tables, with any labels."""

import math
import numbers
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.kernels import Floats, Ints

Columns = dict[str, list[Any]]

#: Label columns, by what they label. Names are matched in lower case, without punctuation.
_ROLES = {
    "fold": r"(cv|k|outer|test)?(fold|split|resample|slice)s?(id|no|num|number|index|idx|name)?",
    "repeat": r"(cv)?(repeat|repetition|rep|run|seed|trial)s?(id|no|num|number|index|idx)?",
    "row": r"id2?|index|level\d|row|iter(ation)?|unnamed\d+|cv|k|",
    "dataset": r"(dataset|task)(id|no|name)?",
    "model": r"(model|estimator|algorithm|classifier|learner|method|wflow)(id|name)?|variable",
    "metric": r"metric|measure|scoring",
}
_METRICS = r"rmse|mse|mae|mape|r2|rsquared|rsq|roc|auc|accuracy|acc|kappa|f1?|precision|recall"
_SUMMARIES = ("mean", "average", "avg", "median", "std", "sd", "stdev", "total")
_BLANKS = ("", "na", "nan", "<na>", "n/a", "#n/a", "none", "nat")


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

    def where(self, mask: Any) -> str:
        """Names the first cell in the mask."""
        fold, model = np.argwhere(mask)[0]
        value = self.values[fold, model]
        return f"Model {self.models[model]!r} scores {value:g} on {self.folds[fold]}"


def _plain(name: Any) -> str:
    return re.sub(r"[\W_]", "", str(name).lower())


def _role(name: str) -> str | None:
    return next((role for role, form in _ROLES.items() if re.fullmatch(form, _plain(name))), None)


def _is_blank(cell: Any) -> bool:
    return str(cell).strip().lower() in _BLANKS


def _number(cell: Any) -> float | None:
    """None for text."""
    try:
        return math.nan if _is_blank(cell) else float(cell)
    except (TypeError, ValueError):
        return None


def _label(cell: Any) -> str:
    return f"{cell:.15g}" if isinstance(cell, numbers.Real) else str(cell).strip()


def _codes(columns: Sequence[list[Any]]) -> Ints:
    """Numbers the distinct combinations of labels, in order of appearance."""
    seen: dict[tuple[str, ...], int] = {}
    keys = (tuple(map(_label, row)) for row in zip(*columns, strict=True))
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def _columns(scores: Any) -> Columns:
    """Plain lists by name, without empty rows. A meaningful pandas index becomes columns."""
    if not isinstance(scores, Mapping) and not hasattr(scores, "columns"):
        raise TypeError(
            "scores must be a DataFrame or dict with a column for each model, or a fitted search, "
            f"not {type(scores).__name__}. Read a file with pandas.read_csv first."
        )
    names = list(scores if isinstance(scores, Mapping) else scores.columns)
    if repeated := [n for n, count in Counter(str(n).strip() for n in names).items() if count > 1]:
        raise ValueError(f"More than one column is named {repeated[0]!r}. Rename them.")
    columns: Columns = {}
    index: Any = None
    for name in names:
        column = scores[name]
        if np.ndim(column) != 1:
            raise ValueError(f"Model {name!r} must have a list of scores, one for each fold.")
        if hasattr(column, "iloc"):
            index = column.index if index is None else index
            if len(column) == len(index) and not column.index.equals(index):
                column = column.reindex(index)
        columns[str(name).strip()] = list(column)
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        short, long = min(lengths, key=lengths.__getitem__), max(lengths, key=lengths.__getitem__)
        raise ValueError(
            f"Model {short!r} has {lengths[short]} scores and {long!r} has {lengths[long]}, so "
            f"fold {lengths[short] + 1} is unmatched. Use the same folds, with NaN for a failure."
        )
    # A spreadsheet's empty row is no fold, but in a dict it is one on which every model failed.
    rows, table = enumerate(zip(*columns.values(), strict=True)), not isinstance(scores, Mapping)
    filled = [k for k, row in rows if not (table and all(map(_is_blank, row)))]
    for level, name in enumerate(() if index is None else index.names):
        values = index.get_level_values(level)
        if name is not None or index.nlevels > 1 or values.dtype.kind != "i":
            columns.setdefault(name if name and _role(name) else f"level_{level}", list(values))
    kept = {name: [column[k] for k in filled] for name, column in columns.items()}
    return {n: c for n, c in kept.items() if _role(n) is None or not all(map(_is_blank, c))}


def _label_roles(columns: Columns, models: Sequence[str] | None) -> dict[str, str]:
    """The columns that are not scores."""
    roles = {}
    for name, cells in columns.items():
        if name in (models or ()):
            continue
        values = [_number(cell) for cell in cells if not _is_blank(cell)]
        fractional = any(value is not None and value % 1 for value in values)
        if (role := _role(name)) and not fractional:
            roles[name] = role
        elif _is_text_label(cells):
            roles[name] = "row"
        elif models is None:
            _refuse_counter(name, values)
        # rsample calls them id and id2, and says what they are in the cells.
        said = _role(_plain(cells[0]).rstrip("0123456789")) if cells else None
        if roles.get(name) == "row" and said in ("fold", "repeat"):
            roles[name] = said
    return roles


def _is_text_label(cells: list[Any]) -> bool:
    texts = [str(cell).strip() for cell in cells]
    wordy = all(re.match(r"[^\W\d]|\d{4}-", text) and _number(text) is None for text in texts)
    return wordy and len(set(texts)) > 1


def _refuse_counter(name: str, values: list[float | None]) -> None:
    """Refuses a column of unknown name that holds 1, 2, 3 ..., each equally often."""
    tally = Counter(value for value in values if value is not None)
    low = min(tally, default=0)
    counting = sorted(tally) == [low + k for k in range(len(tally))] and low in (0, 1)
    if counting and len(tally) > 2 and len(set(tally.values())) == 1:
        raise ValueError(
            f"Column {name!r} counts from {low:g} to {max(tally):g}, like fold labels. Rename it "
            "'fold' or 'repeat', or list the score columns in `models`."
        )


def _pick_metric(columns: Columns, roles: dict[str, str], metric: str | None) -> Columns:
    """One metric's rows of a long table, or its MODEL_METRIC columns of a wide one."""
    scores = [name for name in columns if name not in roles]
    labels = {name: columns[name] for name in roles}
    if by := [name for name, role in roles.items() if role == "metric"]:
        held = list(dict.fromkeys(map(_label, columns[by[0]])))
        if metric in held or (metric is None and len(held) == 1):
            rows = [
                k for k, cell in enumerate(columns[by[0]]) if _label(cell) == (metric or held[0])
            ]
            return {
                name: [cells[k] for k in rows] for name, cells in columns.items() if name != by[0]
            }
    elif "model" in roles.values():
        held = scores
        if metric in held or len(held) == 1:
            return labels | {
                name: columns[name] for name in scores if name == metric or len(held) == 1
            }
    else:
        endings = {name: name.rpartition("_")[2] for name in scores if "_" in name}
        held = list(dict.fromkeys(e for e in endings.values() if re.fullmatch(_METRICS, e.lower())))
        if chosen := [name for name in scores if metric and name.endswith(f"_{metric}")]:
            return labels | {name.removesuffix(f"_{metric}"): columns[name] for name in chosen}
        if len(held) < 2:
            return columns
    raise ValueError(f"The table holds the metrics {held}. Choose one with `metric`.")


def _widen(columns: Columns, roles: dict[str, str]) -> Columns:
    """A long table's scores, with a column for each model."""
    naming = [name for name, role in roles.items() if role == "model"]
    keys = [name for name in roles if name in columns and name not in naming]
    (score,) = (name for name in columns if name not in roles)
    keys = [k for k in keys if len(set(map(_label, columns[k]))) < len(columns[k])]  # row numbers
    if not keys:
        raise ValueError("This long table has no fold column, so scores cannot be paired. Add one.")
    codes = _codes([columns[k] for k in keys])
    first = np.unique(codes, return_index=True)[1]
    wide: Columns = {k: [columns[k][row] for row in first] for k in keys}
    folds = _fold_names({k: wide[k] for k in keys}, len(first))
    cells: dict[str, dict[int, Any]] = {}
    for model, code, value in zip(
        map(_label, columns[naming[0]]), codes, columns[score], strict=True
    ):
        if code in cells.setdefault(model, {}):
            raise ValueError(
                f"Model {model!r} has two scores on {folds[code]}. Add a repeat column."
            )
        cells[model][code] = value
    for model, found in cells.items():
        if absent := [fold for code, fold in enumerate(folds) if code not in found]:
            raise ValueError(
                f"Model {model!r} has no row for {absent[0]}. Use the same folds for all models, "
                "with an empty score where one failed."
            )
        wide[model] = [found[code] for code in range(len(folds))]
    return wide


def _fold_names(labels: Columns, count: int) -> list[str]:
    if not labels:
        return [f"fold {k + 1}" for k in range(count)]
    named = [[f"{name} {_label(cell)}" for cell in cells] for name, cells in labels.items()]
    return [", ".join(parts) for parts in zip(*named, strict=True)]


def _check_labels(labels: Columns) -> None:
    for name, cells in labels.items():
        for row, cell in enumerate(cells):
            if _plain(cell) in _SUMMARIES or _is_blank(cell):
                raise ValueError(
                    f"Row {row + 1} has {cell!r} in the label column {name!r}. "
                    "Remove summary rows and notes, and label every fold."
                )


def read_table(scores: Any, metric: str | None, models: Sequence[str] | None) -> ScoreTable:
    columns = _columns(scores)
    if not models and sum(bool(re.fullmatch(r"(fold|split)\d+", _plain(n))) for n in columns) > 1:
        raise ValueError("The columns are folds. Transpose the table, to a column for each model.")
    roles = _label_roles(columns, models)
    if not models or not set(models) <= set(columns):
        columns = _pick_metric(columns, roles, metric)
    if "model" in roles.values():
        metric = metric or next(name for name in columns if name not in roles)
        columns = _widen(columns, roles)
    labels = {name: columns.pop(name) for name in roles if name in columns}
    _check_labels(labels)
    if unknown := [name for name in models or () if name not in columns]:
        raise ValueError(f"There is no model {unknown[0]!r}. The table has {list(columns)}.")
    names = list(models or columns)
    if len(names) < 2:
        raise ValueError(
            f"A comparison needs at least two models, but the score columns are {names} and the "
            f"label columns {list(labels)}. For a file, check the separator and header."
        )
    folds = _fold_names(labels, len(columns[names[0]]))
    for name in names:
        for where, cell in zip(folds, columns[name], strict=True):
            if _number(cell) is None:
                raise ValueError(
                    f"Model {name!r} has the text {cell!r} on {where}. Scores must be numbers, or "
                    "empty if missing. For a file, check for decimal commas and for rows above or "
                    "below the header; `models` picks the score columns."
                )
    values = np.array([[_number(cell) for cell in columns[name]] for name in names], dtype=float).T

    def codes(role: str) -> Ints | None:
        chosen = [labels[name] for name in labels if roles[name] == role]
        return _codes(chosen) if chosen else None

    fold, repeat, n_splits = codes("fold"), codes("repeat"), None
    if fold is not None and repeat is not None:
        if len(set(folds)) < len(folds):
            raise ValueError(f"There are two rows for {Counter(folds).most_common(1)[0][0]}.")
        n_splits = max(len(set(fold[repeat == r])) for r in set(repeat))
    return ScoreTable(names, values, folds, repeat, codes("dataset"), n_splits, metric)
