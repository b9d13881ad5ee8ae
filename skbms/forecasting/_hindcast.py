"""The table of a hindcast."""

from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from scipy.stats import ttest_1samp

from .._core.types import Floats
from .._data.reading.clock import Step
from .._data.reading.long_table import positions
from .._data.reading.record import Record
from .._stats.series import block_means, blocks_in_time
from .._utils.reports import Report
from ._baselines import BASELINES
from ._recipe import Recipe

SURE = 0.95
ALL_SITES = "all sites"


class Hindcast(Report):
    """A row for each lead, over the forecasts that had any input and were later observed.

    Columns: ``n`` forecasts, ``crps``, ``rmse`` and ``coverage``. For each of persistence,
    climatology and ridge regression on the same inputs: ``skill_...``, which is 1 less the ratio
    of the CRPS to theirs, and ``p_...``, the probability that the gain is real. With a threshold:
    ``brier``, and ``brier_skill`` against climatology.

    A list of targets adds the column ``target``, and a network adds ``site``. Its first rows are
    for "all sites", whose skill measures each site's CRPS in that site's own size.

    Attributes
    ----------
    forecasts : dict
        For each lead, a dict of arrays: any ``target`` and ``site``, the valid ``time``,
        ``observed``, ``mean``, ``lower``, ``upper``, ``crps``, ``threshold`` and ``p_above``.
    target : str or list
    threshold : float, list, dict or None
    coverage : float or list
    observed_ahead : list
        The columns whose future was taken as observed, for want of archived forecasts.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(500, random_state=0)  # synthetic
    >>> record = pd.DataFrame({"ec": river.data[:, 0]}, river.dates)
    >>> hindcast = LagForecaster("ec", [1, 2]).hindcast(record, "2001", threshold=400)
    >>> hindcast["lead"].tolist()
    [1, 2]
    """

    forecasts: dict[int, dict[str, Any]]
    target: Any
    threshold: Any
    coverage: Any
    observed_ahead: list[Any]
    _step: Step

    def at(self, lead: int | None) -> tuple[int, dict[str, Any]]:
        """A lead and its forecasts.

        Parameters
        ----------
        lead : int
            Which lead. None is the longest.
        """
        if (lead := max(self.forecasts) if lead is None else lead) not in self.forecasts:
            raise ValueError(f"There is no lead {lead}. The leads are {list(self.forecasts)}.")
        return lead, self.forecasts[lead]

    def select(self, site: Any = None, target: Any = None) -> Hindcast:
        """The hindcast of one site or one target, which the plots can draw.

        Parameters
        ----------
        site : str or int, default=None
            None keeps every site.
        target : str, default=None
            None keeps every target.
        """
        part = self
        for name, label in (("site", site), ("target", target)):
            if label is not None and (name in part or name == "site" or label != part.target):
                part = part._only(name, label)
        return part

    def _check_single(self, *names: str) -> None:
        if several := [name for name in names if len(set(self.get(name, ())) - {ALL_SITES}) > 1]:
            raise ValueError(
                f"This hindcast has more than one {several[0]}. Choose with "
                f"hindcast.select({several[0]}=...)."
            )

    def _overall(self) -> dict[str, Any]:
        """The rows that are over all the sites."""
        rows = self["site"] == ALL_SITES if "site" in self else slice(None)
        return {name: values[rows] for name, values in self.items()}

    def _only(self, name: str, label: Any) -> Hindcast:
        labels = list(dict.fromkeys(self.get(name, [])))
        if (place := positions([label], labels)[0]) < 0:
            raise ValueError(f"This hindcast has no {name} {label!r}. It has {labels or 'one'}.")

        def kept(columns: dict[str, Any]) -> dict[str, Any]:
            rows = columns[name] == labels[place]
            return {key: values[rows] for key, values in columns.items() if key != name}

        part = copy(self)
        del part[name]
        part |= kept(self)
        leads = np.unique(part["lead"]).tolist()
        part.forecasts, part.verdict = {k: kept(self.forecasts[k]) for k in leads}, _verdict(part)
        part.target = labels[place] if name == "target" else self.target
        return part


def _gain(rows: Any, name: str, lead: int) -> tuple[float, float]:
    """The skill, and the chance that it is above 0, as `compare_forecasts` finds it."""
    rows = rows[rows[name].notna()]
    units = rows["unit"].groupby(rows["site"]).transform("mean")
    ours, theirs = ((rows[key] / units).to_numpy() for key in ("crps", name))
    if rows["slot"].nunique() < 2 or not theirs.any() or not np.ptp(gains := theirs - ours):
        return np.nan, np.nan
    means = block_means(gains, blocks_in_time(gains[:, None], rows["slot"], lead))
    return gains.sum() / theirs.sum(), ttest_1samp(means, 0, alternative="less").pvalue


def _scores(rows: Any, lead: int, bands: Sequence[str], limits: Sequence[str]) -> dict[str, Any]:
    y = rows["observed"]
    row = {"lead": lead, "n": len(y), "crps": rows["crps"].mean()}
    row["rmse"] = np.sqrt(np.mean((rows["mean"] - y) ** 2))
    for k in bands:
        row[f"coverage{k}"] = y.between(rows[f"lower{k}"], rows[f"upper{k}"]).mean()
    for name in BASELINES:
        row[f"skill_{name}"], row[f"p_{name}"] = _gain(rows, name, lead)
    for k in limits:
        passed = (y > rows[f"threshold{k}"]).astype(float).where(rows[f"threshold{k}"].notna())
        ours, usual = (((rows[key + k] - passed) ** 2).mean() for key in ("p_above", "usual"))
        row |= {f"brier{k}": ours, f"brier_skill{k}": 1 - ours / usual if usual else np.nan}
    return row


def _verdict(hindcast: Hindcast) -> str:
    columns = hindcast._overall()
    count, chances = len(columns["lead"]), {name: columns[f"p_{name}"] for name in BASELINES}
    wins = [f"{k} at {(p >= SURE).sum()}" for k, p in chances.items() if not np.isnan(p).all()]
    losses = [
        f"{k} at {(p <= 1 - SURE).sum()}" for k, p in chances.items() if (p <= 1 - SURE).any()
    ]
    of = f"Of {count} lead{'s' * (count > 1)}{' and targets' * ('target' in columns)}"
    verdict = f"{of}{', over all the sites' * ('site' in columns)}, it surely beats "
    verdict += f"{', '.join(wins) or 'nothing'}."
    verdict += f" It surely loses to {', '.join(losses)}." * bool(losses)
    behind = {k: (columns[f"skill_{k}"] < -0.1) & (p > 1 - SURE) for k, p in chances.items()}
    unsure = [f"{k} at {rows.sum()}" for k, rows in behind.items() if rows.any()]
    return verdict + f" It is over 10% worse, though not surely, than {', '.join(unsure)}." * bool(
        unsure
    )


def tabulate(
    found: Any,
    recipe: Recipe,
    record: Record,
    bands: dict[str, Floats],
    limits: dict[str, Floats],
    observed: Sequence[Any],
) -> Hindcast:
    """``found`` is from `Stretch.forecasts`. The ``observed`` columns were not forecast."""
    found = found.sort_values(["target", "site", "slot"])
    names = {"target": np.fromiter(recipe.targets, object)} if recipe.listed else {}
    parts = [found]
    if recipe.site is not None:
        names["site"] = np.fromiter([*record.sites, ALL_SITES], object)
        parts = [found.assign(part=-1), found.assign(part=found["site"])]
    table = [
        {"target": t, "site": site} | _scores(rows, lead, list(bands), list(limits))
        for part in parts
        for (t, site, lead), rows in part.groupby(
            ["target", "part" if "part" in part else "site", "lead"]
        )
    ]
    columns = {name: np.array([row[name] for row in table]) for name in table[0]}
    labels = {name: columns.pop(name) for name in ("target", "site")}
    columns = {name: known[labels[name]] for name, known in names.items()} | columns
    notes = []
    if observed:
        notes.append(
            f"In the past forecasts, the future of {', '.join(map(str, observed))} was taken as "
            "observed. Real forecasts will do worse."
        )
    if unverified := [
        record.sites[k] for k in np.setdiff1d(range(len(record.sites)), found["site"])
    ]:
        notes.append(f"No forecast was verified at {', '.join(map(str, unverified))}.")
    brief = ("skill", "p_", "cov", "brier_skill")
    formats = {name: ".2f" for name in columns if name.startswith(brief)}
    result = Hindcast(columns, "", notes, formats)
    result.verdict = _verdict(result)
    shown = [k for k in found if k.startswith(("observed", "mean", "lower", "upper", "crps"))]
    shown += [key + suffix for suffix in limits for key in ("threshold", "p_above")]
    zone, times = record.table.times.tz, record.clock.times
    times = times.tz_localize(None).to_numpy() if zone is None else times.tz_convert(zone)
    result.observed_ahead, result._step = list(observed), record.clock.step
    result.forecasts = {
        int(lead): {name: known[rows[name]] for name, known in names.items()}
        | {"time": times[rows["slot"]]}
        | {name: rows[name].to_numpy(copy=True) for name in shown}
        for lead, rows in found.groupby("lead")
    }
    return result
