"""Telling a table's scores from its labels, and from what is neither."""

import re

import numpy as np

from .._core.types import Floats
from .._data.reading.cells import Labels

#: Label columns, by what they label. Names are matched in lower case, without punctuation.
_ROLES = {
    "fold": r"(cv|k|outer|test)?(fold|split|resample|slice)s?(id|no|num|number|index|idx|name)?",
    "repeat": r"(cv|random)?(repeat|repetition|rep|run|seed|state|trial)s?(id|no|num|number|idx)?",
    "row": r"id2?|index|level\d|row|iter(ation)?|unnamed\d+|",
    "dataset": r"(dataset|task)(id|no|name)?",
    "model": r"(model|estimator|algorithm|classifier|learner|method|wflow)(id|name)?|variable",
    "metric": r"metric|measure|scoring",
}
_METRICS = r"rmse|mse|mae|mape|r2|rsquared|rsq|roc|auc|accuracy|acc|kappa|f1|precision|recall|loss"
_SUMMARIES = r"means?|average|avg|median|std|sd|se|sem|stdev|stddev|dev|deviation|var|variance"
_OTHER_ROWS = r"total|sum|min|max|count|overall|all|\d+%"
_OTHER_COLUMNS = (
    r"times?|timing|runtime|seconds|secs?|ms|duration|elapsed|latency|memory|train|rank"
)


def _has_word(text: str, words: str) -> bool:
    parts = re.findall(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|\d+%", text)
    return any(re.fullmatch(words, part.lower()) for part in parts)


def role_of(name: str, cells: list[str]) -> str | None:
    """What a column labels, if it is not scores."""
    plain, labels = re.sub(r"[\W_]", "", str(name).lower()), Labels.of(cells)
    role = next((role for role, form in _ROLES.items() if re.fullmatch(form, plain)), None)
    stray = labels.stray()
    numbers = np.array([float(v) for v in labels.levels if v and v not in stray])
    if role is None:  # words that tell the rows apart
        wordy = len(stray) > 1 and all(re.match(r"[^\W\d]|\d{4}-", cell) for cell in cells)
        return "row" if wordy and not len(numbers) else None
    if (numbers % 1).any():
        return None
    said = role_of(stray[0].rstrip("0123456789"), ["1"]) if role == "row" and stray else None
    return said if said in ("fold", "repeat") else role  # as rsample has them, in id and id2


def metrics_named(names: list[str], wanted: str | None) -> list[str]:
    """The metrics in column names such as glm_RMSE."""
    endings = [name.rpartition("_")[2] for name in names if "_" in name]
    held = [ending for ending in endings if re.fullmatch(_METRICS, ending.lower())]
    held += [wanted] if wanted and any(name.endswith(f"_{wanted}") for name in names) else []
    return list(dict.fromkeys(held))


def _is_mean(candidate: Floats, others: Floats) -> bool:
    """To the decimals that it shows, provided those are too many for chance."""
    if not (np.isfinite(candidate).all() and np.isfinite(others).all()):
        return False
    decimals = next(
        (k for k in range(10) if np.allclose(candidate.round(k), candidate, 0, 1e-13)), 9
    )
    slack, spread = 0.51 * 10.0**-decimals, others.std(axis=0)
    close = (abs(candidate - others.mean(axis=0)) <= slack).all()
    return bool(close and np.prod(slack / np.maximum(spread, slack)) < 1e-3)


def check_rows(labels: dict[str, list[str]], values: Floats, labelled: bool) -> None:
    """Refuse summary rows: by their labels, or without labels, by their being a mean."""
    advice = "Remove summary rows and notes, and label every fold."
    for name, cells in labels.items():
        counted = role_of(name, cells) != "dataset" and cells[0].isdigit()
        for row, cell in enumerate(cells):
            summary = _has_word(cell, _SUMMARIES) or re.fullmatch(_OTHER_ROWS, cell.lower())
            if not cell or summary or (counted and not cell.isdigit()):
                raise ValueError(
                    f"Row {row + 1} has {cell!r} in the label column {name!r}. {advice}"
                )
    last = range(max(3, len(values) - 8), len(values))
    for row in () if labelled else last:
        if any(_is_mean(values[row], values[:end]) for end in range(last.start, row + 1)):
            raise ValueError(f"Row {row + 1} is the mean of the rows above it. {advice}")


def check_measure(name: str) -> None:
    """Refuse a long table's only column of numbers if it is plainly no score."""
    if _has_word(name, _OTHER_COLUMNS):
        raise ValueError(
            f"The table's only measure is {name!r}. To rank by it, name it in `metric`."
        )


def check_columns(names: list[str], values: Floats, named_rows: bool) -> None:
    """Ask about any column that may not be a model's scores."""

    def ask(name: str, reason: str) -> None:
        raise ValueError(
            f"Column {name!r} {reason}. The columns of numbers are {names}. List those that are "
            "models in `models`, or rename a column of labels 'fold' or 'repeat'."
        )

    if named_rows and all(name.isdigit() for name in names):
        raise ValueError("The columns are folds. Transpose the table, to a column for each model.")
    whole = np.nan_to_num(values, posinf=0, neginf=0) % 1 == 0
    fractional = np.asarray(~whole.all(axis=0))
    # The chance that a column of scores like the others would be all whole numbers.
    chance = ((whole[:, fractional].sum() + 1) / (whole[:, fractional].size + 2)) ** len(values)
    for k, (name, column) in enumerate(zip(names, values.T, strict=True)):
        distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
        if (
            len(distinct) > 2
            and distinct[0] in (0, 1)
            and (np.diff(distinct) == 1).all()
            and np.ptp(counts) == 0
        ):
            ask(name, f"counts from {distinct[0]:g} to {distinct[-1]:g}, like fold labels")
        if _has_word(name, _OTHER_COLUMNS) or re.fullmatch(f"(test_.*)|{_METRICS}", name.lower()):
            ask(name, "is named like a measure, and not like a model")
        if not fractional[k] and fractional.any() and chance < 0.05 and set(distinct) - {0, 1, 100}:
            ask(name, "holds whole numbers beside scores that are not, like a seed or a count")
        summary = re.fullmatch(_SUMMARIES, name.lower()) and k > 1
        if summary or (k > 1 and _is_mean(column, values.T[:k])):
            ask(name, "looks like a summary of the others")
