"""Networks of gauges, and ensembles of rain."""

import numpy as np
import pandas as pd

from skbms import LagForecaster

from . import data
from .harness import CORES, fastest, isolated, resumable, timed, typical, warm_up

#: The years to learn from end with 2008, and the next eight are for testing.
START, END = "2009", "2016"
LEADS = (1, 5)
STATIONS = ["murray_bridge", "mannum", "lock1", "morgan", "lock2", "sunlands", "woolpunda"]


def forecaster(leads, **parameters):
    """Flow Q from flow, temperature T, the season, and rain P up to the valid day."""
    inputs = {"means": {"Q": [7], "T": [7]}, "sums": {"P": [7, 60]}, "ahead": {"P": [0]}}
    parameters = {"season": True, "n_jobs": CORES, "random_state": 0} | inputs | parameters
    return LagForecaster("Q", leads, {"Q": [0, 1], "P": [0, 1], "T": [0]}, **parameters)


def ensemble_of_rain(rain, origins, n_leads, n_members=20, seed=0):
    """A synthetic archive whose members are as likely as the truth.

    The service sees the root of each day's rain with normal error, and draws its members from the
    record's own days, each in proportion to its likelihood. The error grows with the lead.
    """
    rng, values = np.random.default_rng(seed), rain.dropna().to_numpy()
    pool, parts = np.quantile(values, (np.arange(2000) + 0.5) / 2000, method="nearest"), []
    for lead in range(1, n_leads + 1):
        valid, error = origins + pd.Timedelta(days=lead), 0.5 + 0.1 * lead
        seen = np.sqrt(rain.reindex(valid).fillna(0)) + rng.normal(0, error, len(valid))
        misfit = ((seen.to_numpy()[:, None] - np.sqrt(pool)) / error) ** 2
        odds = np.exp(-0.5 * (misfit - misfit.min(axis=1, keepdims=True))).cumsum(axis=1)
        for member in range(n_members):
            drawn = pool[(odds < rng.random((len(valid), 1)) * odds[:, -1:]).sum(axis=1)]
            parts.append(pd.DataFrame({"issued": origins, "member": member, "P": drawn}, valid))
    return pd.concat(parts)


def _table(years):
    first = str(int(START) - years)
    return pd.concat(
        {k: data.aligned_river(k)[first:END] for k in data.names("rivers")}
    ).sort_index()


def _before(table, time):
    return table[table.index.get_level_values(-1) < time]


@resumable
def _verified(years, site):
    warm_up()
    table = _table(years)
    hindcast = forecaster(LEADS).hindcast(table if site is None else table.loc[site], START)
    return pd.DataFrame(hindcast).assign(**{} if site is None else {"site": site})


def _ratios(years):
    sites = data.names("rivers")
    apart = pd.concat([isolated(_verified, years, k) for k in sites]).set_index(["lead", "site"])
    joint = isolated(_verified, years, None).set_index(["lead", "site"]).loc[apart.index]
    return joint.assign(ratio=joint["crps"] / apart["crps"], apart=apart["coverage"])


def pooling(quick):
    for years in (2,) if quick else (2, 10):
        for lead, found in _ratios(years).groupby("lead"):
            yield {
                "years": years,
                "lead (days)": lead,
                "CRPS over separate fits'": typical(found["ratio"]),
                "at the worst site": found["ratio"].max(),
                "lowest 90% coverage": found["coverage"].min(),
                "separate fits' lowest": found["apart"].min(),
            }


@resumable
def _timings():
    warm_up()
    table = _table(10)
    past, model = _before(table, START), forecaster(range(1, 8))
    today = pd.DatetimeIndex([past.index.get_level_values(-1).max()])
    rain = pd.concat(
        {k: ensemble_of_rain(table.loc[k, "P"], today, 7, 50) for k in data.names("rivers")}
    )
    levels, one = past["Q"].groupby(level=0).quantile(0.95), rain[rain["member"] == 0]
    return {
        "fit (s)": timed(model.fit, past)[1],
        "forecast (s)": fastest(lambda: model.forecast(past, future=one, threshold=levels), 3),
        "with 50 members (s)": fastest(
            lambda: model.forecast(past, future=rain, threshold=levels), 3
        ),
        "`chance_above` with them (s)": fastest(
            lambda: model.chance_above(past, levels, future=rain), 3
        ),
    }


def network_speed(quick):
    return [] if quick else [isolated(_timings)]


@resumable
def _weekly_means(last_year):
    """Of conductivity over the stations and the coming week, issued every fourth day."""
    warm_up()
    wide = data.murray_stations(STATIONS)["2009-02" : str(last_year + 4)]
    table = wide.melt(var_name="station", value_name="ec", ignore_index=False)
    lags = {"ec": [0, 1, 7], ("ec", "woolpunda"): [0, 7]}
    model = LagForecaster("ec", range(1, 8), lags, site="station", n_jobs=CORES, random_state=0)
    model.fit(_before(table, str(last_year + 1)))
    inside, rng = [], np.random.default_rng(0)
    for today in wide[str(last_year + 1) :].index[:-8:4]:
        week, recent = wide[today:][:8], table[(today - table.index).days.isin(range(10))]
        if week.notna().all(axis=None):
            paths = model.sample_paths(recent, 400, 0)
            ends = [
                np.quantile(each.mean(axis=(0, 1)), [0.05, 0.95])
                for each in (paths, np.array([rng.permutation(site, axis=1) for site in paths]))
            ]
            inside.append([low <= week[1:].mean(axis=None) <= high for low, high in ends])
    joint, apart = np.mean(inside, axis=0)
    return {
        "tested on": f"{last_year + 1} to {last_year + 4}",
        "weeks": len(inside),
        "90% coverage": joint,
        "with the stations' paths unrelated": apart,
    }


def murray_network(quick):
    return [isolated(_weekly_means, year) for year in (2011, 2015)[quick:]]


@resumable
def _with_rain(name):
    """Wet spells are the tenth of the forecasts with the most rain expected up to their day."""
    warm_up()
    record = data.aligned_river(name)["1999":END]
    model = forecaster(LEADS).fit(_before(record, START))
    archive = ensemble_of_rain(record["P"], record[START:].index[:-5:2], LEADS[-1], 40)
    mean = archive.groupby(["issued", archive.index.rename("time")])["P"].mean()
    totals, rows = mean.groupby("issued").cumsum(), []
    futures = {"the ensemble": archive, "its mean": mean.reset_index()}
    for given, future in futures.items():
        for lead, found in model.hindcast(record, START, future=future).forecasts.items():
            issued = found["time"] - np.timedelta64(lead, "D")
            expected = totals[list(zip(issued, found["time"], strict=True))].to_numpy()
            held = (found["lower"] <= found["observed"]) & (found["observed"] <= found["upper"])
            wet = expected > np.quantile(expected, 0.9)
            scores = {"90% coverage": held.mean(), "in wet spells": held[wet].mean()}
            rows.append({"river": name, "lead (days)": lead, "rain": given} | scores)
            rows[-1]["CRPS"] = found["crps"].mean()
    return rows


def rain_ensemble(quick):
    return [row for k in ("naselle", "odet")[: 2 - quick] for row in isolated(_with_rain, k)]


STUDIES = {s.__name__: s for s in (pooling, network_speed, murray_network, rain_ensemble)}
