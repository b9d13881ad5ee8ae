import HydroErr
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scoringrules
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbms import metrics

from .conftest import brief, quick

rng = np.random.default_rng(0)
y, forecast, ensemble = rng.gamma(2, size=50), rng.gamma(2, size=50), rng.gamma(2, size=(50, 30))
interval = np.quantile(ensemble, [0.1, 0.9], axis=1).T


def test_against_scoringrules():
    expected = scoringrules.crps_ensemble(y, ensemble, estimator="nrg").mean()
    assert metrics.crps(y, ensemble) == pytest.approx(expected)
    expected = scoringrules.interval_score(y, *interval.T, 0.2).mean()
    assert metrics.interval_score(y, interval, 0.8) == pytest.approx(expected)


def test_against_hydroerr():
    assert metrics.kge(y, forecast) == pytest.approx(HydroErr.kge_2009(forecast, y))
    assert metrics.skill(y, forecast, np.full(50, y.mean())) == pytest.approx(
        HydroErr.nse(forecast, y)
    )


def test_by_hand():
    assert metrics.coverage([1, 2, 3, 9], [[0, 2]] * 4) == 0.5
    assert metrics.interval_width([[0, 2], [1, 5]]) == 3
    assert metrics.kge(y, np.full(50, y.mean())) == pytest.approx(1 - np.sqrt(2))


def test_scorers_against_the_closed_form_for_a_normal_mixture(small):
    (X, target), model = small, quick(local_effect=False).fit(*small)
    means = model.predict_draws(X)
    sigmas = np.broadcast_to(model.posterior_["sigma"].ravel(), means.shape)
    expected = scoringrules.crps_mixnorm(target, means, sigmas).mean()
    assert -metrics.neg_crps(model, X, target) == pytest.approx(expected, rel=2e-3)
    expected = scoringrules.logs_mixnorm(target, means, sigmas).mean()
    assert -metrics.log_score(model, X, target) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (metrics.coverage, (y, interval[:, ::-1]), "lower bound first"),
        (metrics.interval_score, (y, interval, 90), "between 0 and 1"),
        (metrics.crps, (y[:3], ensemble), "inconsistent"),
        (metrics.kge, (np.ones(50), forecast), "vary"),
        (metrics.kge, (y * np.nan, forecast), "y_true contains NaN"),
        (metrics.skill, (y, forecast, y), "perfect"),
    ],
)
def test_bad_input(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize("index", [pd.RangeIndex(50), pd.date_range("2020", periods=50, tz="UTC")])
def test_labels_are_aligned_or_refused(index):
    seen, mean = pd.Series(y, index), pd.Series(forecast, index)
    calls = [
        lambda y: metrics.kge(y, mean),
        lambda y: metrics.skill(y, forecast, mean + 1),
        lambda y: metrics.crps(y, pd.DataFrame(ensemble, index)),
        lambda y: metrics.coverage(y, pd.DataFrame(interval, index)),
    ]
    for call in calls:
        zoned = seen.tz_convert("Asia/Tokyo") if index.dtype.kind == "M" else seen
        assert call(zoned) == call(y) == call(pl.Series(y))
        with pytest.raises(ValueError, match="different order"):
            call(zoned[::-1])
    with pytest.raises(ValueError, match=r"other (labels|dates)"):
        metrics.kge(seen[1:-1], mean[2:])


def test_masked_entries_are_missing():
    with pytest.raises(ValueError, match=r"y_true contains NaN or infinity in 1 row \(3\)"):
        metrics.kge(np.ma.masked_array(y, np.arange(50) == 3), forecast)
    with pytest.raises(ValueError, match="ensemble contains"):
        metrics.crps(y, np.ma.masked_greater(ensemble, 6))


def test_scorers_take_any_regressor_with_a_spread(small):
    X, target = small
    model = GridSearchCV(make_pipeline(StandardScaler(), BayesianRidge()), {}).fit(X, target)
    mean, std = model.best_estimator_.predict(X, return_std=True)
    expected = scoringrules.crps_normal(target, mean, std).mean()
    assert -metrics.neg_crps(model, X, target) == pytest.approx(expected, rel=2e-3)
    expected = scoringrules.logs_normal(target, mean, std).mean()
    assert -metrics.log_score(model, X, target) == pytest.approx(expected)
    assert metrics.interval_coverage(model, X, target) == np.mean(
        abs(target - mean) < 1.64485 * std
    )
    with pytest.raises(TypeError, match="return_std"):
        metrics.neg_crps(Ridge().fit(X, target), X, target)


def test_the_quick_crps_of_the_default_model_is_that_of_its_quantiles(small):
    (X, target), model = small, brief(3).fit(*small)
    exact = metrics.crps(target, model.predict_quantiles(X, metrics.CRPS_LEVELS))
    assert -metrics.neg_crps(model, X, target) == pytest.approx(exact, rel=1e-3)
