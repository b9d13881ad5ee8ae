import io
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from skbms import BayesFactorSearchCV, GAMLPRegressor, compare_scores, metrics, plot

from .conftest import quick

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
    assert plot.ResidualDisplay.from_estimator(model, X, y).residuals.std() == pytest.approx(
        1, abs=0.15
    )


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
