"""Comparison of scores against published tables, closed forms and simulation."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp
from sklearn.datasets import make_moons, make_regression
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RandomizedSearchCV,
    RepeatedStratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.comparison import false_winner_rate
from benchmarks.harness import data_file
from skbms import BayesFactorSearchCV, compare_models, compare_scores
from skbms._cross_validation.splits import held_out_share, overlap
from skbms.comparison._compare_scores import Options, compare_table
from skbms.comparison._score_table import ScoreTable

from .conftest import quick

rng = np.random.default_rng(0)
SCORES = dict(
    zip("abc", (0.7 + 0.03 * rng.normal(size=(20, 4)) @ rng.random((4, 3))).T, strict=True)
)
DESIGN = {"greater_is_better": True, "n_splits": 10}
X, y = make_regression(80, 3, noise=20, random_state=0)
#: P(better), P(equivalent) and P(worse) in scikit-learn's example on comparing models.
SKLEARN = [
    (0.5, 0.432, 0.068),
    (0.882, 0.1, 0.018),
    (1, 0, 0),
    (0.75, 0.187, 0.063),
    (1, 0, 0),
    (1, 0, 0),
]


def read(name):
    return pd.read_csv(data_file(f"cv/{name}.csv"))


def chances(result, rope):
    return pd.DataFrame(result.pairs(rope))[["p_better", "p_equivalent", "p_worse"]].to_numpy()


def test_scikit_learns_table():
    result = compare_scores(read("sklearn_grid_search_stats_auc"), greater_is_better=True)
    np.testing.assert_allclose(chances(result, 0.01), SKLEARN, atol=5e-4)
    contrast = result.contrast("rbf", "linear", coverage=0.95)
    assert (contrast.lower, contrast.upper) == pytest.approx((-0.016445, 0.036445), abs=1e-6)


@pytest.mark.long
def test_scikit_learns_table_from_its_search():
    grid = [{"kernel": ["rbf", "linear"]}, {"kernel": ["poly"], "degree": [3, 2]}]
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    search = GridSearchCV(SVC(random_state=0), grid, scoring="roc_auc", cv=cv)
    search.fit(*make_moons(100, noise=0.352, random_state=1))
    np.testing.assert_allclose(chances(compare_scores(search), 0.01), SKLEARN, atol=5e-4)


def test_benavolis_correlated_t_tests():
    found = []
    for _, rows in read("benavoli2017_accuracy").groupby("dataset_id"):
        contrast = compare_scores(rows, greater_is_better=True, models=["nbc", "aode"]).contrast(
            "nbc", "aode"
        )
        found.append(2 * min(contrast.p_better, contrast.p_worse) + contrast.p_equivalent)
    published = read("benavoli2017_nbc_vs_aode_pvalues")["p_two_sided"]
    np.testing.assert_allclose(found, published.fillna(1), atol=5.1e-4)


@pytest.mark.long
def test_benavolis_signed_rank_table():
    result = compare_scores(
        read("benavoli2017_accuracy"), greater_is_better=True, method="signed_rank"
    )
    better = [0, 0, 0.228, 0.179, 0.001, 0.904, 0.883, 0.962, 0.95, 0]
    equivalent = [0.123, 0.001, 0.006, 0.004, 0.965, 0.034, 0.046, 0.02, 0.026, 1]
    np.testing.assert_allclose(chances(result, 1)[:, :2].T, [better, equivalent], atol=0.01)


def test_benavolis_hierarchical_test():
    result = compare_scores(
        read("benavoli2017_accuracy"),
        greater_is_better=True,
        method="hierarchical",
        models=["nbc", "hnb"],
    )
    np.testing.assert_allclose(chances(result, 1), [[0, 0.002, 0.998]], atol=0.05)


def test_baycomps_hierarchical_test_on_one_run():
    scores = read("benavoli2017_accuracy").query("run == 1")
    options = {"method": "hierarchical", "models": ["nbc", "j48"]}
    result = compare_scores(scores, greater_is_better=True, **options)
    np.testing.assert_allclose(chances(result, 1), [[0.0795, 0.0365, 0.884]], atol=0.02)


@pytest.mark.long
@pytest.mark.parametrize("method", ["signed_rank", "hierarchical"])
@pytest.mark.parametrize(("gain", "outcome"), [(0.05, 2), (0.0, 1), (-0.05, 0)])
def test_across_synthetic_data_sets(method, gain, outcome):
    rng = np.random.default_rng(0)
    a = np.repeat(rng.random(20), 10)
    b = a - gain + np.repeat(0.002 * rng.normal(size=20), 10) + 0.005 * rng.normal(size=200)
    table = {"dataset": np.repeat(np.arange(20), 10), "a": a, "b": b}
    result = compare_scores(table, greater_is_better=False, n_splits=10, method=method)
    assert chances(result, 0.01)[0, outcome] > 0.99
    assert result.contrast("a", "b").difference == pytest.approx(gain, abs=0.002)


@pytest.mark.long
def test_tidyposteriors_contrasts():
    options = {"method": "random_intercept", "greater_is_better": True, "metric": "ROC"}
    found = compare_scores(read("tidyposterior_precise_example"), **options).contrast("nnet", "glm")
    assert (found.difference, found.lower, found.upper) == pytest.approx(
        (0.0511, 0.0459, 0.0563), abs=4e-4
    )
    options |= {"greater_is_better": False, "metric": "RMSE"}
    pairs = compare_scores(read("tidyposterior_noisy_example"), **options).pairs(rope=1)
    np.testing.assert_allclose(
        pairs["difference"], [2.26, 0.453, -1.34, -1.81, -3.6, -1.79], atol=0.05
    )
    np.testing.assert_allclose(pairs["lower"], [1.04, -0.81, -2.57, -3.07, -4.89, -3.05], atol=0.1)
    np.testing.assert_allclose(
        pairs["p_better"], [0, 0.029, 0.668, 0.857, 0.999, 0.849], atol=0.025
    )
    summary = compare_scores(
        read("tidyposterior_noisy_example"), transform="log", **options
    ).summary()
    np.testing.assert_allclose(summary["mean"], [16.5, 17.8, 18.7, 20.4], atol=0.1)
    np.testing.assert_allclose(summary["upper"], [18.0, 19.5, 20.4, 22.3], atol=0.2)


@pytest.mark.long
@pytest.mark.parametrize(
    ("priors", "unequal"), [("scaled", False), ("scaled", True), ("blog", False)]
)
def test_random_intercept_against_importance_sampling(priors, unequal):
    """Draw the spreads from their priors. Given those, everything is jointly normal."""
    rng, count = np.random.default_rng(0), 60_000
    scores = np.array([[1.0, 2.2], [2.5, 2.9], [0.1, 2.0], [3.0, 5.5], [4.1, 4.0], [2.2, 3.9]])
    blog, s = priors == "blog", scores.std(ddof=1)
    centre, width, scale = (0, 10, 1) if blog else (scores.mean(), 2.5 * s, s)
    noise = rng.exponential(scale, (count, 1 + unequal)) ** 2 * np.ones(2)
    fold = (
        1 / rng.chisquare(1, (count, 6))
        if blog
        else rng.exponential(s, (count, 1)) ** 2 * np.ones(6)
    )
    by_model, by_fold = np.tile(np.eye(2), (6, 1)), np.repeat(np.eye(6), 2, axis=0)
    covariance = (by_fold * fold[:, None]) @ by_fold.T + np.eye(12) * np.tile(noise, 6)[:, None]
    covariance += np.kron(np.eye(2), np.ones((6, 6))) * rng.exponential(scale, (count, 1, 1)) ** 2
    precision = np.linalg.inv(covariance + width**2 * by_model @ by_model.T + 1e-9 * np.eye(12))
    offset = scores.ravel() - centre
    log_weight = (np.linalg.slogdet(precision)[1] - precision @ offset @ offset) / 2
    weight = np.exp(log_weight - logsumexp(log_weight))

    options = {"priors": priors, "unequal_variances": unequal, "n_splits": 3, "n_draws": 40_000}
    table = dict(zip("ab", scores.T, strict=True))
    draws = compare_scores(
        table, greater_is_better=True, method="random_intercept", **options
    ).draws
    for combination in np.array([[1.0, 0], [1, -1]]):
        link = width**2 * by_model @ combination
        means = centre * combination.sum() + precision @ offset @ link
        variances = width**2 * combination @ combination - precision @ link @ link
        sd = np.sqrt(weight @ (variances + means**2) - (weight @ means) ** 2)
        assert (draws @ combination).mean() == pytest.approx(weight @ means, abs=0.05 * sd)
        assert (draws @ combination).std() == pytest.approx(sd, rel=0.06)


def test_the_joint_draws_have_the_correlated_t_as_each_contrast():
    result, difference = compare_scores(SCORES, **DESIGN), SCORES["a"] - SCORES["c"]
    expected = stats.t(19, difference.mean(), difference.std(ddof=1) * np.sqrt(1 / 20 + 1 / 9))
    assert stats.kstest(result.draws[:, 0] - result.draws[:, 2], expected.cdf).pvalue > 0.001
    assert result.contrast("a", "c").p_worse == pytest.approx(expected.cdf(0))


@pytest.mark.parametrize("transform", [None, "log", "logit", "fisher"])
def test_a_third_model_changes_nothing(transform):
    third = np.where(np.arange(20) == 3, np.nan, SCORES["c"])
    two = compare_scores({"a": SCORES["a"], "b": SCORES["b"]}, transform=transform, **DESIGN)
    with pytest.warns(UserWarning, match="'c' has no score on fold 4"):
        three = compare_scores(
            {"c": third, "a": SCORES["a"], "b": SCORES["b"]}, transform=transform, **DESIGN
        )
    assert three.contrast("a", "b", 0.005) == two.contrast("a", "b", 0.005)
    assert two.contrast("a", "b").difference == pytest.approx(
        np.mean(SCORES["a"] - SCORES["b"]), abs=2e-3
    )
    assert "Missing scores" in str(three)


@pytest.mark.long
def test_equal_learners_rarely_give_a_winner():
    assert false_winner_rate("corrected", 300) <= 0.13
    assert false_winner_rate("random_intercept", 40) > 0.3


def test_sentences_claim_no_more_than_the_numbers():
    result = compare_scores(SCORES | {"copy": SCORES["a"], "poor": SCORES["a"] - 0.3}, **DESIGN)
    assert str(result.contrast("a", "b")).startswith("Undecided")
    assert str(result.contrast("poor", "b", 0.1)).startswith(
        "b is better than poor by more than 0.1"
    )
    assert result.contrast("a", "copy").p_equivalent == 1
    assert result.summary().verdict.startswith("No clear winner")


@pytest.mark.parametrize("method", ["corrected", "random_intercept"])
def test_negated_errors_under_the_log(method):
    models = {"mean": DummyRegressor(), "linear": LinearRegression()}
    result = compare_models(
        models, X, y, scoring="neg_root_mean_squared_error", transform="log", method=method
    )
    assert result.summary().verdict.startswith("linear is the best")
    assert 15 < result.summary()["mean"][0] < 25
    assert result.contrast("linear", "mean").difference < 0


def test_every_model_sees_the_same_folds():
    results = compare_models(
        [Ridge(), Ridge()], X, y, cv=KFold(4, shuffle=True), scoring=["r2", "neg_max_error"]
    )
    for result in results.values():
        np.testing.assert_array_equal(*result.scores.T)
    assert [result.greater_is_better for result in results.values()] == [True, False]
    grouped = compare_models([Ridge(), Ridge(9)], X, y, cv=GroupKFold(4), groups=np.arange(80) % 8)
    assert grouped.test_fraction == 0.25


def test_a_failing_model_is_named():
    with pytest.raises(ValueError, match="Raised by bad on fold 1"):
        compare_models({"good": Ridge(), "bad": Ridge(-1)}, X, y)


@pytest.mark.long
def test_searches():
    random = RandomizedSearchCV(
        Ridge(), {"alpha": [1, 1000]}, n_iter=2, scoring="neg_mean_absolute_error"
    )
    assert compare_scores(random.fit(X, y)).summary()["model"] == ["alpha=1", "alpha=1000"]
    timed = GridSearchCV(Ridge(), {"alpha": [1, 1000]}, cv=TimeSeriesSplit(3)).fit(X, y)
    with pytest.raises(ValueError, match="needs their design"):
        compare_scores(timed)
    ours = BayesFactorSearchCV(quick(), {"hidden_layer_sizes": [0, 1]}, cv=TimeSeriesSplit(3))
    assert compare_scores(ours.fit(X, y)).test_fraction == pytest.approx(1 / 3)


DAYS = pd.date_range("2020", periods=80)


def first_test_day(model, X, y):
    return float(X.index.min().day_of_year)


@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(3)])
@pytest.mark.parametrize("order", [slice(None), slice(None, None, -1), rng.permutation(80)])
def test_dated_rows_are_split_forward_in_time(cv, order):
    frame = pd.DataFrame(X, DAYS).iloc[order]
    result = compare_models([Ridge(), Ridge(9)], frame, y[order], cv=cv, scoring=first_test_day)
    assert result.scores[:, 0].tolist() == [21, 41, 61]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": list(TimeSeriesSplit(3).split(X))}, "train on the future"),
        ({"cv": KFold(4), "groups": np.arange(80) % 8}, "rewards memorising"),
        ({"y": pd.Series(y, DAYS)}, "different order"),
        ({"y": pd.Series(y, DAYS[::-1].tz_localize("UTC"))}, "other dates"),
    ],
)
def test_splits_that_leak_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        compare_models([Ridge(), Ridge(9)], pd.DataFrame(X, DAYS[::-1]), **{"y": y} | options)


@pytest.mark.long
def test_groups_are_held_out_whole_and_reach_nested_searches():
    site = np.arange(80) % 8
    inner = GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=GroupKFold(2))
    ours = BayesFactorSearchCV(quick(0), {}, cv=GroupKFold(2))
    models = {"theirs": make_pipeline(StandardScaler(), inner), "ours": ours, "ridge": Ridge()}
    sites = lambda model, X, y: float(len(set(X[:, -1])))  # noqa: E731
    result = compare_models(models, np.c_[X, site], y, groups=site, scoring=sites)
    np.testing.assert_array_equal(result.scores, np.ones((8, 3)))


def test_params_and_every_kind_of_scorer():
    weight = (np.arange(80) % 4 > 0) * 1.0
    models = [make_pipeline(StandardScaler(), Ridge()), Ridge()]
    result = compare_models(
        models, X, y + 1e3 * (weight == 0), cv=4, params={"sample_weight": weight}
    )
    assert result.scores.min() > 0.5
    both = compare_models(models, X, y, scoring=lambda m, X, y: {"a": m.score(X, y), "b": y.max()})
    several = compare_models(
        models, X, y, scoring=[lambda m, X, y: m.score(X, y), lambda *a: a[2].max()]
    )
    assert list(both) == ["a", "b"]
    for first, second in zip(both.values(), several.values(), strict=True):
        np.testing.assert_array_equal(first.scores, second.scores)


@pytest.mark.long
@pytest.mark.parametrize("stride", [1, 5])
def test_overlapping_windows_name_few_false_winners(stride):
    windows = [(np.arange(900 + k), np.arange(900 + k, 930 + k)) for k in range(0, 60, stride)]
    design = {"test_fraction": held_out_share(windows), "overlap": overlap(windows)}
    options, named = Options("corrected", None, "scaled", False, 100, 0), 0
    for errors in abs(np.random.default_rng(0).normal(size=(400, 990, 2))):
        values = np.array([errors[test].mean(axis=0) for _, test in windows])
        table = ScoreTable(["a", "b"], values, [""] * len(windows))
        named += (
            abs(compare_table(table, False, options, **design).contrast("a", "b").p_better - 0.5)
            > 0.45
        )
    assert 0.04 < named / 400 < 0.14
    result = compare_models([Ridge(), Ridge(9)], *make_regression(990, 3, noise=9), cv=windows)
    assert result.overlap.inflation == design["overlap"][0] > 3


def test_across_data_sets_the_order_follows_the_test():
    level = np.random.default_rng(0).uniform(1, 3, 20)
    table = pd.DataFrame({"c": 1.2 * level, "b": level, "a": 0.8 * level})
    table.loc[19] = [4900, 5000, 5100]
    table.loc[19, "b"] = np.nan
    with pytest.warns(UserWarning, match="Missing scores"):
        summary = compare_scores(table, greater_is_better=False, method="signed_rank").summary()
    assert summary["model"] == ["a", "b", "c"]
    assert summary.verdict.startswith("a is better than b")


def test_an_absurd_number_of_draws_is_refused():
    with pytest.raises(ValueError, match="n_draws=1,000,000,000 is over the limit"):
        compare_scores(SCORES, n_draws=10**9, **DESIGN)


def test_a_metric_that_a_search_lacks_is_refused():
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, scoring="neg_mean_absolute_error").fit(X, y)
    assert compare_scores(search, metric=search.scoring).metric == "mean_absolute_error"
    for scores in (search, search.cv_results_):
        with pytest.raises(ValueError, match="holds"):
            compare_scores(scores, metric="r2", n_splits=5)
