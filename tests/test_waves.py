"""Cycles in a column are found, and nothing else is taken for one."""

import pickle

import numpy as np
import pandas as pd
import pytest

from skbms import BayesianMLPClassifier, BayesianMLPRegressor

from .conftest import brief, covered, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def periods(X, y):
    waves = brief(1, n_steps=1, n_chains=1, n_draws=1).fit(X, y).result_.encoder.waves
    return [(wave.column, 2 * wave.reach / wave.cycles) for wave in waves]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(5))
def test_ten_cycles_in_300_rows(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((900, 3))
    truth = np.sin(20 * np.pi * X[:, 0]) + X[:, 1]
    y = truth + 0.2 * rng.normal(size=900)
    model = BayesianMLPRegressor(random_state=seed).fit(X[:300], y[:300])
    assert rmse(model.predict(X[300:]), truth[300:]) < 0.08
    assert 0.84 < covered(model, X[300:], y[300:]) < 0.96


@pytest.mark.long
def test_a_week_and_a_year_go_on_beyond_the_record():
    day, rng = np.arange(2200), np.random.default_rng(0)
    truth = 3 * np.sin(2 * np.pi * day / 365.25) + 2 * (day % 7 > 4) + 0.001 * day
    X, y = pd.DataFrame({"day": 45_000 + day}), truth + 0.5 * rng.normal(size=2200)
    assert sorted(p for _, p in periods(X[:1900], y[:1900])) == pytest.approx([7, 365.25], rel=0.01)
    model = pickle.loads(pickle.dumps(brief().fit(X[:1900], y[:1900])))
    assert rmse(model.predict(X[1900:]), truth[1900:]) < 0.3
    assert np.isfinite(model.predict(pd.DataFrame({"day": [1e300, np.nan]}))).all()


@pytest.mark.long
@pytest.mark.parametrize("years", [2, 3])
def test_a_few_years_show_the_annual_cycle(years):
    day, rng = np.arange(365 * (years + 1)), np.random.default_rng(years)
    truth = 50 + 8 * np.sin(2 * np.pi * day / 365.25 + 1)
    X, y = day[:, None], truth + rng.normal(size=len(day))
    model = brief().fit(X[:-365], y[:-365])
    assert rmse(model.predict(X[-365:]), truth[-365:]) < 0.7
    assert covered(model, X[-365:], y[-365:]) > 0.83


@pytest.mark.long
def test_gaps_and_a_slip_do_not_hide_a_cycle_in_classes():
    rng = np.random.default_rng(0)
    X = rng.random((1200, 2))
    chance = 0.5 + 0.45 * np.sin(30 * np.pi * X[:, 1])
    X[:20, 1], X[20, 1] = np.nan, 5000
    model = BayesianMLPClassifier(random_state=0).fit(X[:600], (rng.random(1200) < chance)[:600])
    assert rmse(model.predict_proba(X[600:])[:, 1], chance[600:]) < 0.1


@pytest.mark.long
@pytest.mark.parametrize("law", ["noise", "step", "bump", "walk", "curve"])
def test_other_shapes_are_no_cycle(law):
    found = []
    for rng in map(np.random.default_rng, range(10)):
        x = rng.normal(size=(300, 2))
        signal = {
            "noise": 0,
            "step": 3 * (x[:, 0] > 0.3),
            "bump": 5 * np.exp(-16 * x[:, 0] ** 2),
            "walk": rng.normal(size=300).cumsum()[x[:, 0].argsort().argsort()],
            "curve": x[:, 0] ** 3,
        }[law]
        found += periods(x, signal + 0.3 * rng.normal(size=300))
    assert not found
