"""When rows count as fewer than they are."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import UCI, table
from skbms import BayesFactorSearchCV
from skbms._core.autocorrelation import integrated_time

from .conftest import quick

N = 1000
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 2))
y = X[:, 0] + lfilter([1], [1, -0.8], rng.normal(size=N))  # tau is 9
days = pd.date_range("2020-01-01", periods=N)


def count(X, y, **parameters):
    return quick(0, n_steps=20, n_chains=1, **parameters).fit(X, y).effective_n_samples_


@pytest.mark.parametrize("rho", [0.0, 0.5, 0.9])
def test_integrated_time_of_an_autoregression(rho):
    series = lfilter([1], [1, -rho], np.random.default_rng(0).normal(size=200_000))
    assert integrated_time(series) == pytest.approx((1 + rho) / (1 - rho), rel=0.07)


def test_a_series_is_discounted_unless_that_is_turned_off():
    assert N / 14 < count(X, y) < N / 6
    assert N / 14 < count(np.column_stack([X, np.arange(N)]), y) < N / 6
    assert count(X, y, effective_n_samples=None) == N
    assert count(X, y, effective_n_samples=250) == 250


@pytest.mark.parametrize(
    "index",
    [
        days,
        days.tz_localize("Australia/Adelaide"),
        days.to_period(),
        pd.Index(days.date),
        days + pd.to_timedelta(400 * (np.arange(N) > 500), "D"),
        pd.MultiIndex.from_arrays([days[np.arange(N) % 500], np.repeat(["a", "b"], 500)]),
    ],
)
def test_a_time_index_undoes_a_shuffle(index):
    order = np.random.default_rng(0).permutation(N)
    assert count(pd.DataFrame(X, index).iloc[order], y[order]) == count(X, y)
    assert count(X[order], pd.Series(y, index).iloc[order]) == count(X, y)


def test_repeated_times():
    assert count(pd.DataFrame(X, days[np.arange(N) // 2]), y) == count(X, y)


def test_a_search_finds_the_times_that_a_scaler_drops():
    order = np.random.default_rng(0).permutation(N)
    pipeline = make_pipeline(StandardScaler(), quick(0))
    search = BayesFactorSearchCV(pipeline, {}).fit(pd.DataFrame(X, days).iloc[order], y[order])
    assert N / 14 < search.effective_n_samples_ < N / 6
    assert "autocorrelation time" in str(search.summary())


def test_dates_in_different_orders_are_refused():
    with pytest.raises(ValueError, match=r"same dates.*different order"):
        count(pd.DataFrame(X, days), pd.Series(y, days)[::-1])


def test_independent_rows_are_left_alone():
    noise, x = np.random.default_rng(1).normal(size=N), np.linspace(-3, 3, N)
    assert count(pd.DataFrame(X, days), X[:, 0] + noise) == N
    assert count(x[:, None], np.sin(4 * x) + 0.1 * noise) == N  # sorted by an input
    assert count(X[np.argsort(-y)], -np.sort(-y)) == N


@pytest.mark.parametrize("name", UCI)
def test_uci_tables_are_left_alone(name):
    X, y = table(name)
    assert count(X, y) == count(X[np.argsort(y)], np.sort(y)) == len(y)
