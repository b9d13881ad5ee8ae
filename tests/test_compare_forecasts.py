"""Comparing forecasts over one period."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import ttest_rel
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from benchmarks.comparison import false_winners
from skbms import LagForecaster, compare_forecasts, compare_models, compare_scores, plot

from .conftest import persistent

rng, days = np.random.default_rng(0), pd.date_range("2020", periods=600, name="time")
losses = pd.DataFrame(abs(persistent(rng, 0.8, 600, 2)) * [1, 1.1], days, ["a", "b"])


@pytest.mark.long
@pytest.mark.parametrize(("n", "lead"), [(365, 14), (1500, 14), (200, 1)])
def test_equal_forecasters_seldom_have_a_winner(n, lead):
    assert false_winners(n, lead, 300)["compare_forecasts"] == pytest.approx(0.1, abs=0.055)


def test_independent_cases_lose_little_to_the_paired_t_test():
    table = pd.DataFrame(
        np.random.default_rng(1).normal([0, 0.1], size=(800, 2)), columns=["a", "b"]
    )
    found, paired = compare_forecasts(table).contrast("a", "b"), ttest_rel(table.a, table.b)
    assert found.difference == pytest.approx((table.a - table.b).mean())
    assert found.upper - found.lower == pytest.approx(
        np.ptp(paired.confidence_interval(0.9)), rel=0.25
    )


def test_groups_are_the_evidence():
    table = losses.reset_index(drop=True).assign(store=list("abcdefghijkl") * 50)
    means = table.groupby("store").mean()
    expected = ttest_rel(means.a, means.b, alternative="greater").pvalue
    for form, groups in (
        (table, None),
        (table.assign(store=np.arange(600) % 12), "store"),
        (table[["a", "b"]], table.store),
    ):
        found = compare_forecasts(form, groups=groups)
        assert found.contrast("a", "b").p_better == pytest.approx(expected)
        assert "600 cases, in 12 groups" in str(found)


def test_one_large_group_does_not_make_a_winner():
    rng, group = np.random.default_rng(0), np.r_[np.zeros(500, int), np.arange(300) // 20 + 1]
    tables = (rng.normal(size=(16, 2))[group] + rng.normal(size=(800, 2)) for _ in range(100))
    chances = [compare_forecasts(t, groups=group).contrast("0", "1").p_better for t in tables]
    assert np.mean(abs(np.array(chances) - 0.5) > 0.45) < 0.2


def test_dated_rows_in_any_order_and_sites_that_repeat_them():
    expected = compare_forecasts(losses).contrast("a", "b").p_better
    flat = losses.reset_index().sample(frac=1, random_state=0)
    for form in (flat, flat.astype({"time": str}), pl.from_pandas(flat), pd.concat([losses] * 3)):
        assert compare_forecasts(form).contrast("a", "b").p_better == pytest.approx(expected)
    assert compare_forecasts(losses.assign(naive=(5 * losses.a).round())).models[-1] == "naive"
    flipped = compare_forecasts(-losses, greater_is_better=True)
    assert flipped.contrast("a", "b").p_better == pytest.approx(expected)
    assert "3 cases that lack a loss" in str(compare_forecasts(losses.assign(a=losses.a[3:])))


def test_hindcasts_are_paired_by_time_and_agree_with_their_own_table():
    record = pd.DataFrame({"q": persistent(rng, 0.9, 600)}, days)
    found = {
        name: LagForecaster("q", leads, estimator=model).hindcast(record, start)
        for name, leads, model, start in [
            ("ridge", [1, 3], Ridge(), "2021"),
            ("mean", [3, 5], DummyRegressor(), "2021-02"),
        ]
    }
    result = compare_forecasts(found)
    assert result.summary().verdict.startswith("ridge is the best")
    assert result.scores[:, 1].mean() == pytest.approx(found["mean"]["crps"][0])
    assert "CRPS at lead 3." in str(result)
    with pytest.raises(ValueError, match="There is no lead 1"):
        compare_forecasts(found, lead=1)
    other = LagForecaster("q", 3, estimator=Ridge()).hindcast(record + 1, "2021")
    with pytest.raises(ValueError, match="observed different values"):
        compare_forecasts(found | {"other": other})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (losses[["a"]], "two or more models"),
        (losses.assign(store=np.arange(600) % 12), r"\['store'\] hold whole numbers"),
        (losses[:1], "at least two times"),
        (losses.assign(b=[*losses.b[1:], "failed"]), r"not numeric: \['b'\]"),
        (losses.assign(b=np.inf), "infinity"),
    ],
)
def test_bad_losses(table, message):
    with pytest.raises(ValueError, match=message):
        compare_forecasts(table)


@pytest.mark.parametrize("seed", range(5))
def test_one_probability_is_printed_one_way(seed):
    scores = dict(zip("ab", np.random.default_rng(seed).normal(size=(2, 6)), strict=True))
    result = compare_scores(scores, greater_is_better=True, n_splits=6)
    printed = result.summary().formatted()["p_best"][0]
    assert printed in result.summary().verdict
    assert printed in str(result.contrast("a", "b"))


def test_errors_are_never_shown_as_negative():
    scores = {"a": [0.1, 0.2, 3.0], "b": [0.2, 0.1, 2.0]}
    result = compare_scores(scores, greater_is_better=False, n_splits=3)
    assert result.summary()["lower"].min() == 0
    assert plot.PosteriorDisplay.from_comparison(result).ax_.dataLim.xmin >= 0


def test_a_summary_says_how_its_folds_were_made():
    models, X = {"ridge": Ridge(), "mean": DummyRegressor()}, losses[["a"]]
    assert "ran forward in time" in str(compare_models(models, X, losses.b, cv=3))
    assert "forward" not in str(compare_models(models, X.to_numpy(), losses.b.to_numpy(), cv=3))
