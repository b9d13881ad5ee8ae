"""A floor or ceiling is tested given the inputs, and stays uncertain unless it was stated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import trapezoid

from skbms import LagForecaster

from .conftest import brief, plain, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
x = rng.uniform(0, 10, (400, 1))
noise = rng.normal(size=400)


@pytest.mark.long
def test_a_detection_limit_is_believed_and_chance_ties_are_not():
    y = 40 + x[:, 0] + 0.5 * noise
    assert brief(2).fit(x, y.clip(min=42.5)).limit_probabilities_[42.5] > 0.999
    y[np.argsort(y)[:2]] = y.min()
    tied = brief(2).fit(x, y)
    assert tied.limit_probabilities_[y.min()] < 0.3
    assert tied.target_support_ == {}


@pytest.mark.long
@pytest.mark.parametrize("side", [-1, 1])
def test_the_end_of_a_rounded_trend_is_no_limit(side):
    model = brief().fit(x, np.rint(50 + side * x[:, 0] + 0.2 * noise))
    assert side * (model.predict_quantiles([[15.0]], [0.5])[0, 0] - 50) == pytest.approx(15, abs=2)


def test_one_slip_of_the_sign_does_not_hide_a_floor():
    y = (x[:, 0] - 5 + noise).clip(min=0)
    y[np.argmax(y > 3)] *= -1
    with pytest.warns(UserWarning, match="1 row.*wildly unlike the rest"):
        assert brief(2).fit(x, y).target_support_ == {"floor": 0}


def test_a_rare_grade_next_to_the_commonest_is_no_slip():
    grades = np.r_[5, np.where(noise[1:] > -1.5, 4, 3)]
    assert brief(0).fit(x, grades).effective_n_samples_ == 400


@pytest.mark.long
def test_a_stuck_gauge_does_not_cap_a_rising_river():
    level = 20 + np.cumsum(0.5 + 0.5 * noise[:250])
    level[-4:] = level.max() + 0.1
    record = pd.DataFrame({"level": level}, pd.date_range("2020", periods=250))
    forecaster = LagForecaster("level", 10, estimator=brief()).fit(record)
    assert forecaster.forecast(record, threshold=level[-1])["p_above"].iloc[0] > 0.7


@pytest.mark.long
def test_whole_numbers_that_have_not_reached_zero_may_pass_it():
    model = brief().fit(x, np.rint(5 + 2 * x[:, 0] + 0.7 * noise))
    assert model.predict([[-6.0]])[0] == pytest.approx(-7, abs=2.5)


def test_a_skewed_input_is_no_reason_to_bend_a_straight_line():
    rain = np.random.default_rng(1).gamma(0.4, 6, (400, 1))
    line = 3 + 1.5 * rain[:, 0]
    assert rmse(brief(0).fit(rain, line + 0.4 * noise).predict(rain), line) < 0.1


def test_a_doubtful_limit_against_the_closed_form():
    """A normal forecast, of whose mass above the ceiling a share is moved onto it."""
    y = 20 + x[:, 0] + noise
    ceiling = np.sort(y)[-4]
    model = plain(0, target_support="auto", random_state=0).fit(x, y.clip(max=ceiling))
    held = model.limit_probabilities_[ceiling]
    assert 0.1 < held < 0.9
    law = stats.norm(model.predict_draws([[11.0]])[0], model.posterior_["sigma"].ravel())
    values = np.linspace(25, 37, 1201)
    rows, above = np.full((len(values), 1), 11.0), values > ceiling
    below, density = (f(values[:, None]).mean(axis=1) for f in (law.cdf, law.pdf))
    pile = held * law.sf(ceiling).mean()
    density[above] *= 1 - held
    cdf = np.where(above, held + (1 - held) * below, below)
    np.testing.assert_allclose(model.predict_cdf(rows, values), cdf, atol=2e-3)
    logs = model.log_predictive_density(rows, values)
    np.testing.assert_allclose(np.exp(logs), density, atol=2e-3)
    at = np.exp(model.log_predictive_density(rows[:1], [ceiling])[0])
    assert at == pytest.approx(pile, rel=0.01)
    assert at + trapezoid(np.exp(logs), values) == pytest.approx(1, abs=0.01)
    mean = pile * ceiling + trapezoid(values * density, values)
    assert model.predict(rows[:1])[0] == pytest.approx(mean, rel=0.005)


def test_beyond_a_guessed_limit_the_score_falls_but_is_finite():
    y = (x[:, 0] - 3 + noise).clip(min=0)
    model, values = brief(2).fit(x, y), [0, -0.5, -8]
    logs = model.log_predictive_density(np.ones((3, 1)), values)
    assert np.isfinite(logs).all()
    assert logs[0] - 10 > logs[1] > logs[2]
    stated = brief(2, target_support={"floor": 0}).fit(x, y)
    assert stated.log_predictive_density([[1.0]], [-0.5])[0] == -np.inf
