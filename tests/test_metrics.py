import HydroErr
import numpy as np
import pytest
import scoringrules

from skbms import metrics

from .conftest import quick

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
    (X, target), model = small, quick().fit(*small)
    means = next(model._forecasts(X, False))[1].draws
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
