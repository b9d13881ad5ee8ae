"""Comparing forecasts over one held-out period."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._core.types import Floats, Ints
from .._data.reading.arguments import read_groups
from .._data.reading.cells import Labels
from .._data.reading.frames import read_columns
from .._data.reading.index import seconds, stations_of, times_of
from .._stats.series import block_means, blocks_in_time
from .._utils.validation import check_count, check_flag, draw_seeds
from ._comparison import Comparison
from ._fold_models import Overlap, corrected_draws

_N_DRAWS = 50_000
#: Blocks share no training rows, as folds do.
_INDEPENDENT = Overlap(test_fraction=0.0)


def _from_hindcasts(hindcasts: Mapping[Any, Any], lead: int | None) -> tuple[Any, int, list[str]]:
    """The CRPS of the forecasts that all of them made, the longest lead, and notes."""
    tables = {}
    for name, hindcast in hindcasts.items():
        leads = hindcast.forecasts if lead is None else dict([hindcast.at(lead)])
        table = pd.concat({k: pd.DataFrame(found) for k, found in leads.items()}, names=["lead"])
        labels = {k: table[k].astype(str) if k in table else "" for k in ("target", "site")}
        table = table.assign(**labels).reset_index(level="lead")
        tables[name] = table.set_index(["target", "site", "lead", "time"])[["crps", "observed"]]
    both = pd.concat(tables, axis=1, join="inner")
    losses, observed = (both.xs(key, axis=1, level=1) for key in ("crps", "observed"))
    if not len(both):
        raise ValueError("These hindcasts share no forecast. Give them the same leads and period.")
    if not np.allclose(observed, observed.iloc[:, :1], rtol=1e-6, atol=0):
        raise ValueError("These hindcasts observed different values. Verify them on one target.")
    leads = sorted(map(int, both.index.unique("lead")))
    notes = [f"The loss is the CRPS at lead{'s' * (len(leads) > 1)} {', '.join(map(str, leads))}."]
    if len(both) < max(map(len, tables.values())):
        notes.append("Only the forecasts that every hindcast made are counted.")
    if (series := losses.mean(axis=1).groupby(level=["target", "site"])).ngroups > 1:
        losses = losses.div(series.transform("mean").replace(0, 1), axis=0)
        notes.append("Each site's and target's losses are divided by their mean.")
    return losses.droplevel(["target", "site", "lead"]), leads[-1], notes


def _counts_off(values: Floats) -> bool:
    """Whether these are like the numbers of rows, or of a panel's members."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(values) < 20 or len(distinct) < 3 or np.any(distinct % 1):
        return False
    return bool(
        np.ptp(counts) <= counts.min() // 20 and (counts[0] > 1 or np.ptp(np.diff(distinct)) == 0)
    )


def _read(table: Any, groups: Any) -> tuple[list[str], Floats, Labels | None]:
    """The models, their losses, and any groups. A sole column of text holds those."""
    columns = read_columns(table, "losses")
    named = groups is not None and np.ndim(groups) == 0
    if named and groups not in columns.names:
        raise ValueError(f"There is no column {groups!r}. The columns are {columns.names}.")
    grouping = [columns.names.index(groups)] if named else list(columns.text)[: groups is None]
    text = [k for k, labels in columns.text.items() if labels.mostly_numbers()]
    columns.refuse_text([k for k in text if not (named and k in grouping)])
    if groups is None and len(columns.text) > 1:
        labelled = [columns.names[k] for k in columns.text]
        raise ValueError(f"Name the one of {labelled} whose cases share errors in `groups`.")
    columns.refuse_infinity(table)
    models = [
        k for k in range(len(columns.names)) if k not in (*grouping, *columns.text, *columns.dates)
    ]
    if len(models) < 2:
        raise ValueError("losses needs a column of numbers for each of two or more models.")
    if labels_like := [columns.names[k] for k in models if _counts_off(columns.numbers[:, k])]:
        raise ValueError(
            f"{labels_like} hold whole numbers that each come up as often, so they may be labels "
            "and not losses. Name the one in `groups`, and drop any others."
        )
    if grouping:
        groups = np.array((labels := columns.labels(grouping[0])).levels)[labels.codes]
    found = read_groups(groups, table) or stations_of(table)
    return [str(columns.names[k]) for k in models], columns.numbers[:, models], found


def compare_forecasts(
    losses: Any,
    *,
    lead: int | None = None,
    groups: Any = None,
    greater_is_better: bool = False,
    random_state: Any = 0,
) -> Comparison:
    """Say which forecaster is better, and how surely, from one held-out period.

    Neighbouring forecasts share their errors, so the period is cut into blocks that are long beside
    that dependence, and the blocks are the evidence. It is a Bayesian counterpart of the test of
    Diebold and Mariano (1995).

    Parameters
    ----------
    losses : dict of Hindcast, or DataFrame
        Hindcasts by name, which are compared by their CRPS. Or a column of losses for each model,
        with a row for each case. Times come from the index or a column of dates. Without times or
        groups, the rows are taken to be in order.
    lead : int, default=None
        Compare hindcasts at this lead alone, and not at all that they share. For a table, the steps
        ahead that its forecasts looked, which sets the least length of a block.
    groups : str or array-like of shape (n_cases,), default=None
        Labels of cases that share their errors, or their column. None takes any column of text.
        With times as well, whichever leaves more doubt is used.
    greater_is_better : bool, default=False
        True if these are scores, and not losses.
    random_state : int, RandomState, Generator or None, default=0
        A seed makes the result repeatable.

    Returns
    -------
    Comparison, whose ``scores`` are the blocks' mean losses

    Examples
    --------
    >>> import numpy as np
    >>> errors = np.random.default_rng(0).normal(size=(2, 300))  # synthetic
    >>> losses = {"new": abs(errors[0]), "old": abs(1.5 * errors[1])}
    >>> compare_forecasts(losses).summary().verdict
    'new is the best (probability over 0.999).'
    """
    check_count(lead, "lead", 0, optional=True)
    check_flag(greater_is_better, "greater_is_better")
    metric, notes = "score" if greater_is_better else "loss", list[str]()
    if isinstance(losses, Mapping):
        kinds = {hasattr(each, "forecasts") for each in losses.values()}
        if hasattr(losses, "forecasts") or len(kinds) > 1:
            raise TypeError("Give two or more hindcasts by name, as in {'old': ..., 'new': ...}.")
        if kinds == {True}:
            if greater_is_better or groups is not None:
                raise ValueError("Hindcasts take neither groups nor greater_is_better.")
            (losses, lead, notes), metric = _from_hindcasts(losses, lead), "CRPS"
        else:
            losses = pd.DataFrame(losses)
    models, values, labels = _read(losses, groups)
    rows, times = ~np.isnan(values).any(axis=1), times_of(losses)
    if not rows.all():
        notes.append(f"{np.sum(~rows):,} cases that lack a loss for some model are left out.")
    if not greater_is_better and (values < 0).any():
        notes.append(
            "Some losses are negative. Signed errors must first be squared or made absolute."
        )
    values, options = values[rows], dict[str, Ints]()
    if len(values) and (times is not None or labels is None):
        order = np.arange(len(rows)) if times is None else seconds(times, losses)
        options["blocks of time"] = blocks_in_time(values[:, 1:] - values[:, :1], order[rows], lead)
    if labels is not None:
        options["groups"] = np.unique(labels.codes[rows], return_inverse=True)[1]
    found = {k: block_means(values, block) for k, block in options.items() if block.any()}
    if not found:
        raise ValueError("A comparison needs at least two times or groups with every model's loss.")
    kind = max(found, key=lambda k: np.diff(found[k]).var(axis=0, ddof=1).sum() / len(found[k]))
    (seed,), scores = draw_seeds(random_state, 1), found[kind]
    draws = corrected_draws(np.random.default_rng(seed), scores, _INDEPENDENT, _N_DRAWS)
    read = models, scores, bool(greater_is_better), "corrected", metric, notes, ()
    return Comparison(
        *read, _INDEPENDENT, _N_DRAWS, seed, None, draws, f"{len(values):,} cases, in {{}} {kind}"
    )
