import io
import re
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from skbms import (
    BayesFactorSearchCV,
    BayesianMLPClassifier,
    GAMLPRegressor,
    LagForecaster,
    compare_scores,
    metrics,
    plot,
)
from skbms.datasets import lag_by_date

from .conftest import persistent, quick

HOSTILE = ["_<b>$\\frac{$", "a & b"]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def rendered(display):
    """The text in the picture."""
    with plt.rc_context({"svg.fonttype": "none"}):
        display.figure_.savefig(file := io.StringIO(), format="svg")
    return " ".join(re.findall(r">([^<]+)</text>", file.getvalue()))


@pytest.mark.long
def test_evidence(small):
    search = BayesFactorSearchCV(quick(n_steps=1000), {"hidden_layer_sizes": [0, 2]}, cv=2).fit(
        *small
    )
    display = plot.EvidenceDisplay.from_estimator(search)
    np.testing.assert_array_equal(
        display.errorbar_[0].get_ydata(), search.cv_results_["log_evidence"]
    )
    assert all(word in rendered(display) for word in ("2 units", "BIC", "held out"))
    with pytest.raises(ValueError, match="3 panels"):
        display.plot(plt.gca())


@pytest.mark.long
def test_evidence_draws_what_decided(small):
    search = BayesFactorSearchCV(quick(), {"hidden_layer_sizes": [0, 2, (8, 8)]}).fit(*small)
    display, results = plot.EvidenceDisplay.from_estimator(search), search.cv_results_
    np.testing.assert_array_equal(display.ax_[0].lines[0].get_ydata(), results["held_out_density"])
    drawn = {line.get_label(): line.get_ydata() for line in display.ax_[1].lines}
    np.testing.assert_array_equal(drawn["at least"], results["log_evidence_bound"])
    assert np.isnan(float(display.errorbar_[0].get_ydata()[2]))
    with pytest.raises(TypeError, match="needs a BayesFactorSearchCV"):
        plot.EvidenceDisplay.from_estimator(search.best_estimator_)


def test_posterior_plots(small):
    model = quick(4).fit(*small)
    display = plot.RedundancyDisplay.from_estimator(model, pair=(0, 3))
    np.testing.assert_array_equal(
        display.scatter_.get_offsets(), display.redundancy.output_weights[:, [0, 3]]
    )
    lines = plot.TraceDisplay.from_estimator(model).ax_[1].lines
    np.testing.assert_array_equal([line.get_ydata() for line in lines], model.posterior_["sigma"])


def test_evolution(small):
    model = GAMLPRegressor(random_state=0).fit(*small)
    training, _, kept = plot.EvolutionDisplay.from_estimator(model).ax_.lines
    np.testing.assert_allclose(training.get_ydata() ** 2, model.loss_curve_)
    assert kept.get_xdata()[0] == np.argmax(model.validation_scores_)


@pytest.mark.long
def test_forecast_plots(small):
    days = pd.date_range("2020", periods=150).delete(range(60, 90))[::-1]
    X = pd.DataFrame(small[0], days, [*HOSTILE, "c"])
    y = pd.Series(small[1], days, name=HOSTILE[0])
    model = quick().fit(X, y)
    display = plot.ForecastDisplay.from_estimator(model, X, y)
    np.testing.assert_array_equal(
        display.line_.get_ydata(), np.insert(model.predict(X)[::-1], 60, np.nan)
    )
    named = [
        display,
        plot.RelevanceDisplay.from_estimator(model, X),
        plot.ResponseDisplay.from_estimator(model, X, HOSTILE[0]),
    ]
    assert all("$\\frac{$" in rendered(each) for each in named)
    covered = plot.CalibrationDisplay.from_estimator(model, X, y).line_.get_ydata()
    assert covered[45] == metrics.interval_coverage(model, X, y, 0.9)
    np.testing.assert_allclose(
        np.sort(plot.ResidualDisplay.from_estimator(model, X, y).residuals),
        np.sort(ndtri(model.predict_cdf(X, y))),
        atol=1e-3,
    )


@pytest.mark.long
def test_names_stay_text_in_comparisons():
    scores = dict(zip(HOSTILE, np.random.default_rng(0).random((2, 10)), strict=True))
    one = compare_scores(scores, greater_is_better=True, n_splits=10)
    many = compare_scores(scores, greater_is_better=True, method="signed_rank")
    displays = [
        plot.ScoresDisplay.from_comparison(one),
        plot.PosteriorDisplay.from_comparison(one),
        plot.ContrastDisplay.from_comparison(one, *HOSTILE, rope=0.1),
        plot.SimplexDisplay.from_comparison(many, *HOSTILE, rope=0.1),
    ]
    assert all("$\\frac{$" in rendered(display) for display in displays)
    assert displays[2].rope_.get_width() == pytest.approx(0.2)
    assert "<b>" not in one._repr_html_()
    assert "a &amp; b" in one._repr_html_()


def test_a_forecast_is_drawn_at_its_valid_time_with_dates_that_do_not_collide(small):
    daily = pd.DataFrame({"flow": small[1]}, pd.date_range("2020", periods=120))
    X, y = lag_by_date(daily, "flow", 7, {"flow": [0]})
    display = plot.ForecastDisplay.from_estimator(quick(0).fit(X, y), X[50:], y[50:])
    np.testing.assert_array_equal(display.observed, daily["flow"][display.x])
    display.figure_.set_size_inches(4, 3)
    display.figure_.canvas.draw()
    boxes = [label.get_window_extent() for label in display.ax_.get_xticklabels()]
    assert not any(a.overlaps(b) for a, b in pairwise(boxes))


@pytest.mark.long
def test_a_forecasters_plots():
    level = persistent(np.random.default_rng(0), 0.8, 900)
    record = pd.DataFrame({HOSTILE[0]: level}, pd.date_range("2020", periods=900))
    forecaster = LagForecaster(HOSTILE[0], [1, 3], estimator=quick(0)).fit(record)
    hindcast = forecaster.hindcast(record, "2021", threshold=0.2)
    fan = plot.FanDisplay.from_forecaster(forecaster, record, threshold=0.2)
    np.testing.assert_array_equal(
        fan.line_.get_ydata(), [level[-1], *forecaster.forecast(record)["median"]]
    )
    skill = plot.SkillDisplay.from_hindcast(hindcast)
    np.testing.assert_array_equal(skill.lines_[2].get_ydata(), hindcast["skill_ridge"])
    reliability = plot.ReliabilityDisplay.from_hindcast(hindcast, 1)
    np.testing.assert_allclose(*reliability.line_.get_data(), atol=0.15)
    past = plot.ForecastDisplay.from_hindcast(hindcast)
    page = plot.OutlookDisplay.from_forecaster(forecaster, record, hindcast)
    assert all("$\\frac{$" in rendered(display) for display in (fan, reliability, past, page))
    np.testing.assert_array_equal(page.fan.line_.get_ydata(), fan.line_.get_ydata())
    plain = forecaster.hindcast(record, "2021")
    assert len(page.ax_) == 4 == 1 + len(page.from_forecaster(forecaster, record, plain).ax_)


@pytest.mark.long
def test_plots_of_classes_and_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=1500), "kind": rng.choice(HOSTILE, 1500)})
    y = np.where(2 * X["x"] + rng.logistic(size=1500) > 0, *HOSTILE)
    model = BayesianMLPClassifier(n_steps=200, random_state=0)
    search = BayesFactorSearchCV(model, {"hidden_layer_sizes": [0, 1]}).fit(X, y)
    display = plot.ReliabilityDisplay.from_estimator(search, X, y, label=HOSTILE[0])
    np.testing.assert_allclose(*display.line_.get_data(), atol=0.12)
    assert "$\\frac{$" in rendered(plot.ResponseDisplay.from_estimator(search, X, "kind"))
    assert "RMSE" not in rendered(plot.EvidenceDisplay.from_estimator(search))


@pytest.mark.long
def test_a_networks_page():
    rng, hours = np.random.default_rng(0), pd.date_range("2024", periods=300, freq="h", tz="+10:00")
    rain = rng.gamma(2, 1, (2, 300))
    table = pd.concat(
        pd.DataFrame({"site": name, "rain": own, "q": own + rng.normal(size=300)}, hours)
        for name, own in zip(HOSTILE, rain, strict=True)
    )
    past, future = table[table.index < hours[-2]], table[table.index >= hours[-2]]
    forecaster = LagForecaster("q", [1, 2], ahead={"rain": [0]}, site="site", estimator=quick(0))
    levels = dict(zip(HOSTILE, rain[:, -1] + 1, strict=True))
    hindcast = forecaster.fit(past).hindcast(past, hours[150], threshold=levels)
    page = plot.OutlookDisplay.from_forecaster(forecaster, past, hindcast, future=future, units="m")
    chances = forecaster.chance_above(past, levels, future=future)["chance"]
    assert page.headline.startswith(f"{chances[-1]:.0%} chance that q at any site passes")
    assert page.notes.startswith("Issued 2024-01-13 09:00.") and "as observed" in page.notes
    titles = [ax.get_title("left") for ax in page.ax_]
    assert f"a & b: {chances[1]:.0%} chance above {levels['a & b']:g} m" == titles[2]
    assert titles[3].startswith("Past forecasts, 2 hours ahead") and "$\\frac{$" in rendered(page)
    assert page.fan[0].times[0] == np.datetime64("2024-01-13T10")
    for display in (plot.SkillDisplay, plot.ReliabilityDisplay, plot.ForecastDisplay):
        assert "Future rain taken as observed" in rendered(
            display.from_hindcast(hindcast.select("a & b"))
        )
    with pytest.raises(ValueError, match=r"select\(site="):
        plot.ForecastDisplay.from_hindcast(hindcast)
    with pytest.raises(ValueError, match="Choose the site"):
        plot.FanDisplay.from_forecaster(forecaster, past, future=future)


@pytest.mark.long
def test_explanations_are_drawn():
    rng = np.random.default_rng(0)
    levels = [f"a rather long name of a level, {k}" for k in range(18)] + HOSTILE
    X = pd.DataFrame({HOSTILE[0]: rng.normal(size=300), "kind": np.resize(levels, 300)})
    X["day"] = pd.date_range("2020", periods=300)
    y = 2 * X[HOSTILE[0]] + (X["kind"] == HOSTILE[0]) + 0.3 * rng.normal(size=300)
    model = quick(0).fit(X, y)
    row = plot.ExplanationDisplay.from_estimator(model, X[18:19])
    np.testing.assert_allclose(
        [bar.get_width() for bar in row.bars_], row.explanation["contribution"]
    )
    rows = plot.BeeswarmDisplay.from_estimator(model, X[:5])
    np.testing.assert_allclose(
        rows.dots_.get_offsets()[:5, 0], rows.explanation.contributions[:, 0]
    )
    surface = plot.SurfaceDisplay.from_estimator(model, X, [HOSTILE[0], "day"])
    assert (np.diff(surface.meshes_[0].get_array(), axis=1) > 0).all()
    curve = plot.ResponseDisplay.from_estimator(model, X, "kind")
    assert all("$\\frac{$" in rendered(display) for display in (row, rows, surface, curve))
    boxes = [label.get_window_extent() for label in curve.ax_.get_yticklabels()]
    assert len(boxes) == 20 and not any(a.overlaps(b) for a, b in pairwise(boxes))
    with pytest.raises(ValueError, match="Use BeeswarmDisplay"):
        plot.ExplanationDisplay.from_estimator(model, X)
    with pytest.raises(TypeError, match="such as GAMLPRegressor"):
        plot.EvolutionDisplay.from_estimator(model)
