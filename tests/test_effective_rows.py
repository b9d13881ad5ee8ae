"""When rows count as fewer than they are, and how their errors go together."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks import data
from benchmarks.harness import UCI, table
from skbms import BayesFactorSearchCV, GAMLPRegressor
from skbms._fit import effective_rows
from skbms._stats.series import integrated_time

from .conftest import brief, covered, persistent, quick, rmse

N = 1000
rng = np.random.default_rng(0)
X = persistent(rng, 0.98, N, 2)
y = X[:, 0] + persistent(rng, 0.8, N)  # tau is about 8.5
days = pd.date_range("2020-01-01", periods=N)


def count(X, y, groups=None, **parameters):
    model = quick(0, n_steps=20, n_chains=1, **parameters)
    return model.fit(X, y, groups=groups).effective_n_samples_


@pytest.mark.parametrize("rho", [0.0, 0.5, 0.9])
def test_integrated_time_of_an_autoregression(rho):
    series = persistent(np.random.default_rng(0), rho, 200_000)
    assert integrated_time(series) == pytest.approx((1 + rho) / (1 - rho), rel=0.07)


@pytest.mark.long
def test_a_series_is_discounted_unless_that_is_turned_off():
    assert N / 14 < count(X, y) < N / 6
    assert N / 14 < count(np.column_stack([X, np.arange(N)]), y) < N / 6
    assert count(X, y, effective_n_samples=None) == N
    assert count(X, y, effective_n_samples=250) == count(X, y, effective_n_samples=0.25) == 250


def test_serial_noise_blurs_only_the_level_where_the_inputs_are_independent():
    """A slope's variance is then 1 / N, and the mean's is (1 + 0.8) / (1 - 0.8) times that."""
    inputs = np.random.default_rng(1).normal(size=(N, 2))
    model = quick(0, n_draws=100).fit(inputs, y - X[:, 0] + inputs[:, 0])
    level, raised = model.predict_draws([[0, 0], [1, 0]])
    assert (raised - level).std() == pytest.approx(N**-0.5, rel=0.2)
    assert level.std() == pytest.approx(3 * N**-0.5, rel=0.25)


@pytest.mark.long
@pytest.mark.parametrize(
    "index", [days, days.tz_localize("Australia/Adelaide"), days.to_period(), pd.Index(days.date)]
)
def test_a_time_index_undoes_a_shuffle(index):
    order = np.random.default_rng(0).permutation(N)
    assert count(pd.DataFrame(X, index).iloc[order], y[order]) == count(X, y)
    assert count(X[order], pd.Series(y, index).iloc[order]) == count(X, y)


@pytest.mark.long
@pytest.mark.parametrize(
    "index",
    [
        days + pd.to_timedelta(400 * (np.arange(N) > 500), "D"),
        pd.MultiIndex.from_arrays([days[np.arange(N) % 500], np.repeat(["a", "b"], 500)]),
        days[np.arange(N) % 250],
        days[np.arange(N) // 2],
    ],
)
def test_gaps_stations_and_repeated_times(index):
    frame, order = pd.DataFrame(X, index), np.random.default_rng(0).permutation(N)
    fits = [quick(0).fit(frame.iloc[rows], y[rows]) for rows in (np.arange(N), order)]
    assert N / 14 < fits[0].effective_n_samples_ < N / 4
    np.testing.assert_array_equal(fits[0].predict(X), fits[1].predict(X))


@pytest.mark.long
def test_a_search_finds_the_times_that_a_scaler_drops():
    order = np.random.default_rng(0).permutation(N)
    pipeline = make_pipeline(StandardScaler(), quick(0))
    search = BayesFactorSearchCV(pipeline, {}).fit(pd.DataFrame(X, days).iloc[order], y[order])
    assert N / 14 < search.effective_n_samples_ < N / 6
    assert "autocorrelation time" in str(search.summary())


def test_dates_in_different_orders_are_refused():
    with pytest.raises(ValueError, match=r"same dates.*different order"):
        count(pd.DataFrame(X, days), pd.Series(y, days)[::-1])


@pytest.mark.long
def test_there_is_no_cliff_as_an_undated_series_fades():
    noise = np.random.default_rng(2).normal(size=N)
    counts = [
        count(X, X[:, 0] + np.sqrt(share) * (y - X[:, 0]) + np.sqrt(1 - share) * noise)
        for share in np.linspace(0.3, 1, 15)
    ]
    assert counts[0] == N > 5 * counts[-1]
    assert abs(np.diff(np.log(counts))).max() < np.log(1.8)


def test_independent_rows_are_left_alone():
    noise, x = np.random.default_rng(1).normal(size=N), np.linspace(-3, 3, N)
    assert count(pd.DataFrame(X, days), X[:, 0] + noise) == N
    assert count(x[:, None], np.sin(4 * x) + 0.1 * noise) == N  # sorted by an input
    assert count(X[np.argsort(-y)], -np.sort(-y)) == N
    assert count(X, X[:, 0] + noise, groups=np.arange(N) % 40) == N


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_independent_rows_keep_their_count_however_they_are_held(seed):
    rng = np.random.default_rng(seed)
    smooth, coarse = persistent(rng, 0.97, 500, 3), rng.integers(3, size=(500, 2))
    wavy = np.sin(2 * smooth[:, 0]) * smooth[:, 1] + 0.2 * rng.normal(size=500)
    order = np.argsort(smooth[:, 0])
    assert count(pd.DataFrame(smooth, days[:500]), wavy) >= 450
    assert count(smooth[order], wavy[order]) >= 450
    assert count(coarse, np.round(coarse.prod(axis=1) + 0.6 * rng.normal(size=500))) >= 450


def test_independent_rows_need_no_pilot(monkeypatch):
    monkeypatch.setattr(effective_rows, "choose", None)
    inputs = np.random.default_rng(0).normal(size=(N, 3))
    assert count(pd.DataFrame(inputs[:, :2], days), np.sin(2 * inputs[:, 0]) + inputs[:, 2]) == N


@pytest.mark.long
@pytest.mark.parametrize("name", UCI)
def test_uci_tables_lose_only_their_copies(name):
    X, y = table(name)
    copies = np.unique(np.c_[X, y], axis=0, return_counts=True)[1]
    for rows in (slice(None), np.argsort(y)):
        assert count(X[rows], y[rows]) >= 0.999 * len(y) ** 2 / (copies @ copies)


def test_a_signal_in_time_is_not_noise():
    t = np.linspace(0, 1, 300)
    frame, truth = pd.DataFrame({"t": t}, days[:300]), np.cos(7 * np.pi * t)
    model = brief(n_steps=None).fit(frame, truth + 0.1 * np.random.default_rng(0).normal(size=300))
    assert model.effective_n_samples_ >= 270
    assert rmse(model.predict(frame), truth) < 0.05


def test_rows_entered_three_times_are_the_rows_entered_once():
    inputs, target = X[::20], y[::20]
    once, thrice = (brief(3).fit(np.tile(inputs, (k, 1)), np.tile(target, k)) for k in (1, 3))
    assert thrice.effective_n_samples_ == once.effective_n_samples_
    np.testing.assert_allclose(thrice.predict_interval(X), once.predict_interval(X), rtol=1e-6)


@pytest.mark.long
def test_groups_give_honest_intervals_and_totals_at_new_sites():
    rng = np.random.default_rng(1)
    site = np.repeat(np.arange(350), 6)
    inputs = rng.normal(size=(350, 3))[site] + 0.03 * rng.normal(size=(2100, 3))
    target = inputs[:, 1] + rng.normal(size=350)[site] + 0.3 * rng.normal(size=2100)
    model = brief().fit(inputs[:420], target[:420], groups=site[:420].astype(str))
    assert 60 < model.effective_n_samples_ < 110  # 420 / (1 + 5 * 0.92) is 75
    assert covered(model, inputs[420:], target[420:]) > 0.85
    totals = model.sample_y(inputs[420:], 300, groups=site[420:]).reshape(-1, 6, 300).sum(axis=1)
    places = (totals < target[420:].reshape(-1, 6).sum(axis=1, keepdims=True)).mean(axis=1)
    assert np.mean(abs(places - 0.5) < 0.45) > 0.84


def test_samples_have_the_errors_correlation_across_gaps_and_stations():
    rng = np.random.default_rng(0)
    errors = (persistent(rng, 0.7, 1500, 2) + persistent(rng, 0.7, 1500, 1)) / np.sqrt(2)
    index = pd.MultiIndex.from_product([pd.date_range("2020", periods=1500), ["up", "down"]])
    frame = pd.DataFrame({"x": rng.normal(size=3000)}, index)
    model = quick(0).fit(frame, frame["x"] + errors.ravel())
    found = np.corrcoef(model.sample_y(frame.iloc[[0, 2, 6, 1, 400]], 5000))[0, 1:]
    np.testing.assert_allclose(found, [0.7, 0.7**3, 0.5, 0], atol=0.08)


def test_separate_calls_have_separate_noise():
    model = quick(0, effective_n_samples=None).fit(X, y)
    for rows, seed in ((X[:5], None), (X[5:10], 0)):
        first, second = (model.sample_y(each, 500, seed) for each in (X[:5], rows))
        assert abs(np.corrcoef(first[0], second[0])[0, 1]) < 0.2
    np.testing.assert_array_equal(first, model.sample_y(X[:5], 500, 0))


def test_the_genetic_algorithm_validates_on_the_last_dates_or_on_whole_groups():
    model = GAMLPRegressor(2, n_generations=2, random_state=0)
    index = pd.MultiIndex.from_arrays([np.repeat(["a", "b"], [600, 400]), days])
    held = model.fit(pd.DataFrame(X, index), y).validation_rows_
    np.testing.assert_array_equal(held, np.r_[480:600, 920:1000])
    groups = np.arange(N) % 25
    held = model.fit(X, y, groups=groups).validation_rows_
    assert len(held) == 200
    assert len(set(groups[held])) == 5


@pytest.mark.long
def test_a_real_series_is_recognised_without_its_dates():
    X, y = data.murray()[:2]
    assert count(X.to_numpy(), y.to_numpy()) == pytest.approx(count(X, y), rel=0.3)
