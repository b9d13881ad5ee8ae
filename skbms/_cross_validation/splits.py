"""Cross-validation splits that respect groups and time, and how much they overlap."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import (
    GroupKFold,
    StratifiedGroupKFold,
    TimeSeriesSplit,
    check_cv,
)

from .._core.types import Floats, Ints
from .._data.rows.design import Design

Splits = list[tuple[Ints, Ints]]


def _forward(splitter: Any, time: Floats) -> Splits:
    """Split the distinct times, so that rows of one date stay together, in whatever order."""
    moments, slot = np.unique(time, return_inverse=True)
    order = np.argsort(slot, kind="stable")
    pairs = splitter.split(moments)
    return [(order[np.isin(slot[order], a)], order[np.isin(slot[order], b)]) for a, b in pairs]


def _run_forward(splits: Splits, place: Any) -> bool:
    return all(place[train].max() <= place[test].min() for train, test in splits)


def _share_groups(splits: Splits, group: Ints) -> bool:
    return any(np.isin(group[test], group[train]).any() for train, test in splits)


def kind_of(splits: Splits, design: Design) -> str:
    """A sentence on how the folds were made, where the data decided that."""
    if design.time is not None and _run_forward(splits, design.time):
        return (
            "The folds ran forward in time, each fitted on earlier rows only. If the rows' dates "
            "are not their times, as with dates of birth, pass cv=KFold(shuffle=True)."
        )
    if design.group is not None and not _share_groups(splits, design.group):
        return "Each fold held out whole groups."
    return ""


def draw_splits(cv: Any, X: Any, y: Any, groups: Any, design: Design, classes: bool) -> Splits:
    """A number of folds holds out whole groups, or else runs forward in time, or is k-fold."""
    if cv is None or isinstance(cv, numbers.Integral):
        count = 5 if cv is None else int(cv)
        if design.group is not None:
            count = min(count, max(len(np.unique(design.group)), 2))
            cv = (StratifiedGroupKFold if classes else GroupKFold)(count)
        elif design.time is not None:
            cv = TimeSeriesSplit(count)
    if isinstance(cv, TimeSeriesSplit) and design.time is not None:
        return _forward(cv, design.time)
    rows, splitter = np.arange(len(design.weight)), check_cv(cv, y, classifier=classes)
    splits = [(rows[a], rows[b]) for a, b in splitter.split(X, y, groups)]
    by_position = _run_forward(splits, rows)
    by_time = design.time is not None and _run_forward(splits, design.time)
    if by_position and design.time is not None and not by_time:
        raise ValueError(
            "cv runs forward through the rows, but they are not in time order, so it would train "
            "on the future. Sort them by time, or use TimeSeriesSplit."
        )
    labels = None if by_position or by_time else design.group
    if labels is not None and _share_groups(splits, labels):
        raise ValueError(
            "cv puts rows of one group in both training and test, which rewards memorising it. "
            "Pass a number of folds or a splitter such as GroupKFold."
        )
    return splits


def held_out_share(splits: Splits) -> float:
    train, test = np.sum([[len(part) for part in split] for split in splits], axis=0)
    return float(test / (train + test))


def overlap(splits: Splits) -> tuple[float, float]:
    """For test sets that share more rows than k-fold's or random splits' do: how many times
    Nadeau and Bengio's (2003) variance is too small, and the degrees of freedom that are left.

    Two scores are taken to be correlated as far as their test rows are the same.
    """
    count, sizes = len(splits), np.array([len(test) for _, test in splits])
    rows = np.concatenate([test for _, test in splits])
    if count < 3 or len(np.unique(rows)) == len(rows):
        return 1.0, np.inf
    member = sparse.csr_array(
        (np.repeat(sizes**-0.5, sizes), (np.repeat(np.r_[:count], sizes), rows))
    )
    shared, share = (member @ member.T).toarray(), held_out_share(splits)
    mean, usual = min(shared.mean(), 1 - 1e-9), 1 / count + share / (1 - share)
    inflation = mean / (1 - mean) * (count - 1) / count / usual
    if inflation < 1.1:  # random splits stray this far from the usual by chance
        return 1.0, np.inf
    centred = shared - shared.mean(axis=0) - shared.mean(axis=1)[:, None] + shared.mean()
    dof = np.trace(centred) ** 2 / max(np.sum(centred**2), 1e-12)  # Satterthwaite's (1946)
    return float(inflation), float(max(dof, 1.0))
