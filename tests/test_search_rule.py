"""The rule of choice, what a search spends on, and the folds that it holds out."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.datasets import make_friedman1
from sklearn.pipeline import Pipeline

from benchmarks.verdicts import contradictions
from skbms import BayesFactorSearchCV, BayesianMLPClassifier, BayesianMLPRegressor, GAMLPRegressor
from skbms._data.reading.frames import read_inputs
from skbms._data.rows.design import Design
from skbms._utils.parallel import run_tasks
from skbms.datasets import make_teacher
from skbms.search._candidate import Candidate
from skbms.search._held_out import Partition, Score
from skbms.search._inputs import KeepColumns
from skbms.search._ranking import Ranking, strength
from skbms.search._spending import Doubts, chances, next_jobs

from .conftest import brief, persistent, plain

SIZE, NO = "hidden_layer_sizes", np.nan
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def ranking(evidence, held_out=None, threshold=6.0, sizes=None):
    count = len(evidence)
    sizes = 2.0 ** np.arange(count) if sizes is None else np.array(sizes, float)
    held_out = np.array(held_out or [NO] * count, float)
    return Ranking(
        sizes, np.array(evidence, float), held_out, 0.02 * (1 - np.eye(count)), threshold
    )


def test_converged_evidences_decide_among_themselves():
    assert ranking([-10, -2.9, 0]).choice == 1
    assert ranking([-10, -3.1, 0]).choice == 2
    assert ranking([-10, -0.1, 0], threshold=0).choice == 2
    assert ranking([-1, 0, NO], sizes=[5, 5, NO]).choice == 1
    assert ranking([-1, 0, NO], [-9, 0, 0]).choice == 0  # whatever their folds say
    assert ranking([-4, 0, NO], [0, -0.01, 0]).choice == 1
    assert ranking([-9, NO, 0], [0, -0.05, -0.1]).choice == 2  # 1 is worse than one that is out
    failed = ranking([0, np.log(3), NO], sizes=[1, 2, NO])
    np.testing.assert_allclose(failed.weights(0), [0.25, 0.75, 0])
    words = [strength(value) for value in (0, 1, 3, 7, 11, NO)]
    assert words == ["", "weak", "positive", "strong", "very strong", ""]


def test_held_out_density_decides_elsewhere():
    assert ranking([NO] * 3, [-0.1, -0.01, 0]).choice == 1
    assert ranking([NO] * 3, [-0.01, 0, -1], sizes=[5, 5, 5]).choice == 1
    overturned = ranking([-1, 0, NO], [-0.5, -0.4, 0])
    assert overturned.choice == 2
    assert not overturned.by_evidence
    np.testing.assert_allclose(
        overturned.weights(10) / overturned.weights(10)[2], np.exp([-5, -4, 0])
    )


def test_half_the_leaders_lead_is_forgiven_up_to_the_margin_itself():
    assert ranking([NO] * 3, [-0.03, -0.001, 0]).choice == 1
    assert ranking([NO] * 3, [-0.03, -0.025, 0]).choice == 0
    np.testing.assert_allclose(ranking([NO] * 3, [-2, -1, 0]).margin, [0.04, 0.04, 0])


@settings(max_examples=200)
@given(st.lists(st.tuples(st.floats(-9, 0), st.booleans(), st.floats(-0.1, 0)), min_size=1))
def test_something_is_always_adequate_and_repeats_are_ranked_alike(rows):
    evidence, held_out = [e if ok else NO for e, ok, _ in rows], [h for *_, h in rows]
    one = ranking(evidence, held_out)
    assert one.adequate[one.choice] and not one.adequate[: one.choice].any()
    assert one.weights(100).sum() == pytest.approx(1)
    stacked = [np.stack([values[::-1], values]) for values in (one.log_evidence, one.held_out)]
    assert Ranking(one.n_parameters, *stacked, one.margins, 6.0).choice[1] == one.choice


def test_the_chance_of_a_choice_is_that_of_its_comparison():
    doubts = Doubts(np.zeros(2), np.zeros(2), np.array([0.03, 0.04]))
    # The gap must shrink by 0.07 to the doubled margin, and two seeds' gaps differ by that much.
    assert chances(ranking([NO, NO], [-0.11, 0]), doubts)[0] == pytest.approx(0.161, abs=0.04)


def planned(model, X, y, **given):
    data = model._prepare(read_inputs(X), y, Design.read(X, y, **given))
    return model._plan(data).counting(*model._share(data))


def test_work_goes_to_the_comparison_in_doubt_and_then_stops():
    candidates = [Candidate.of(plain(size), {}, int) for size in (1, 2, 4, 8)]
    for each in candidates:
        each.plan, each.n_steps = planned(each.model, *make_teacher(300, random_state=0)), 60
        each.score = Score(np.zeros(300), 0.01, each.first_folds().plan, [(None, 5e8)] * 10)

    def jobs(held_out, evidence_errors):
        doubts = Doubts(np.zeros(4), np.array(evidence_errors), np.full(4, 0.01))
        for each, spread in zip(candidates, evidence_errors, strict=True):
            each.chains = [SimpleNamespace(log_evidence=0, variance=spread**2)] * 2
        found = next_jobs(candidates, ranking([NO] * 4, held_out), doubts, 1e10)
        return {(candidates.index(job.candidate), job.folded) for job in found}

    assert {(1, True)} <= jobs([-1, -0.04, 0, -1], [500.0] * 4) <= {(1, True), (2, True)}
    assert jobs([-1, -0.5, 0, -1], [500.0] * 4) == set()
    assert jobs([-1, -0.5, 0, -1], [500, 500, 2.0, 500]) == {(2, False)}


@pytest.mark.long
def test_a_run_is_priced_by_the_work_that_its_like_really_took():
    X, signal = make_teacher(300, n_units=1, noise=0, random_state=0)
    noise, costs = np.random.default_rng(0).normal(size=300), []
    for size in (1, 1e-3):
        candidate = Candidate.of(plain(2, n_steps=200), {}, int)
        candidate.plan = planned(candidate.model, X, signal + size * noise)
        partition, job = Partition.draw([candidate.plan]), candidate.first_folds()
        candidate.score = partition.score(job.plan, run_tasks(partition.tasks(job.plan, 0), 1))
        costs.append(candidate.more_folds(steps=3).cost)
    assert costs[1] > 1.5 * costs[0]


X, y = make_teacher(200, 3, 2, random_state=0)


def folds(X, y, model=None, **given):
    """The fold of each row that stands for itself, by its position."""
    found = Partition.draw([planned(model or brief(0), X, y, **given)])
    assert set(found.share.ravel()) == {0, 1}
    return pd.Series(found.share.argmax(axis=0), found.given).sort_index().to_numpy()


def test_folds_depend_on_no_seed_size_or_order():
    first, order = folds(X, y), np.random.default_rng(0).permutation(200)
    assert np.bincount(first).tolist() == [40] * 5
    np.testing.assert_array_equal(folds(X, y, plain(4, random_state=7)), first)
    np.testing.assert_array_equal(folds(X[order], y[order]), first[order])


@pytest.mark.long
def test_folds_hold_out_whole_groups_dates_and_spells():
    rng = np.random.default_rng(0)
    site, day = rng.integers(12, size=200), rng.permutation(200) // 2
    assert pd.Series(folds(X, y, groups=site)).groupby(site).nunique().max() == 1
    dated = pd.DataFrame(X, pd.Timestamp("2020") + pd.to_timedelta(day, "D"))
    np.testing.assert_array_equal(folds(dated, y), 4 - day // 20)
    slow = persistent(rng, 0.95, 200, 3)
    assert np.count_nonzero(np.diff(folds(slow[:, :2], slow.sum(axis=1)))) == 4


@pytest.mark.long
def test_held_out_density_is_that_of_real_refits_in_the_units_of_y():
    target, models = (
        50 * np.exp(y / 3),
        [plain(0, random_state=0), plain(0, target_transform="log")],
    )
    grid, fold = {"target_transform": [None, "log"]}, folds(X, target)
    found = BayesFactorSearchCV(models[0], grid, refit="held_out_density").fit(X, target)
    assert found.cv_results_["rmse_in_sample"].min() > 5  # as the local effect is left out
    for model, stated in zip(models, found.cv_results_["held_out_density"], strict=True):
        model.set_params(local_effect=False)
        refits = [
            model.fit(X[~held], target[~held]).log_predictive_density(X[held], target[held])
            for held in (fold == k for k in range(5))
        ]
        assert stated == pytest.approx(np.mean(refits), abs=0.015)


@pytest.mark.long
def test_a_tally_is_held_out_by_its_observations():
    rng = np.random.default_rng(0)
    bits = rng.integers(2, size=(1000, 3))
    label = rng.random(1000) < expit(3 * (bits[:, 0] ^ bits[:, 1]) - 1.5)
    pipeline = Pipeline(
        [("keep", KeepColumns()), ("net", BayesianMLPClassifier(4, random_state=0))]
    )
    grid = {"keep__columns": [(0, 2), (0, 1)]}  # which merge the rows differently
    found = BayesFactorSearchCV(pipeline, grid, refit="held_out_density").fit(bits, label)
    entropy = -np.mean(
        np.log(expit(np.where(label, 1, -1) * (3 * (bits[:, 0] ^ bits[:, 1]) - 1.5)))
    )
    np.testing.assert_allclose(
        found.cv_results_["held_out_density"], [-np.log(2), -entropy], atol=0.015
    )


@pytest.mark.long
@pytest.mark.parametrize("n_sites", [3, 8])
def test_sites_that_are_an_input_do_not_hide_a_curve(n_sites):
    rng, site = np.random.default_rng(0), np.arange(200) % n_sites
    frame = pd.DataFrame(X, columns=list("abc")).assign(site=pd.Categorical(site))
    target = 2 * abs(X[:, 0]) + X[:, 1] + 5 * site + 0.3 * rng.normal(size=200)
    search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), {SIZE: [0, 4]})
    assert search.fit(frame, target, groups=site).cv_results_["ruled_out_by"][0]


@pytest.mark.parametrize("model", [brief(0), GAMLPRegressor(1, random_state=0)])
def test_a_row_that_is_left_out_is_not_in_the_rmse(model):
    with pytest.warns(UserWarning, match="wildly unlike"):
        search = BayesFactorSearchCV(model, {}).fit(X, np.where(np.arange(200) == 7, 900, y))
    assert search.cv_results_["rmse_in_sample"][0] < y.std()


@pytest.mark.long
def test_one_wild_row_excuses_no_model():
    wild = np.r_[X, [[0, 0, 0]]], np.r_[y, 6]
    model = plain(random_state=0, n_steps=100, noise="student")
    grid = [{SIZE: [0], "noise": ["gaussian"]}, {SIZE: [2]}]
    assert BayesFactorSearchCV(model, grid).fit(*wild).cv_results_["ruled_out_by"] == [
        "held-out",
        "",
    ]


CASES = {
    "default": (BayesianMLPRegressor(), None, {}),
    "classes": (BayesianMLPClassifier(), {SIZE: [0, 1, 2, (4, 4)]}, {}),
    "kinds": (
        plain(2),
        {"noise": ["gaussian", "student"], SIZE: [1, 2, (3, 3)]},
        {"average": True},
    ),
    "best": (plain(n_steps=300), {SIZE: [0, 2, 3, (3, 3)]}, {"threshold": 0}),
    "series": (BayesianMLPRegressor(), {SIZE: [0, 1, 2, (4, 4)]}, {}),
    "short": (brief(n_steps=40), {SIZE: [0, 1, 2]}, {}),
    "paper": (
        BayesianMLPRegressor(sampler="am", prior="uniform", effective_n_samples=None, n_steps=3000),
        {SIZE: [1, 2, 4]},
        {},
    ),
}


@pytest.mark.long
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("seed", [0, *(pytest.param(k, marks=pytest.mark.slow) for k in (1, 2))])
def test_no_summary_contradicts_its_table(case, seed):
    model, grid, options = CASES[case]
    X, y = make_friedman1(150, 5, noise=2, random_state=seed)
    if case == "series":
        slow = persistent(np.random.default_rng(seed), 0.9, 300, 3)
        X, y = pd.DataFrame(slow[:, :2], pd.date_range("2020", periods=300)), np.tanh(slow).sum(1)
    search = BayesFactorSearchCV(model.set_params(random_state=seed), grid, **options)
    assert contradictions(search.fit(X, y > 14 if case == "classes" else y)) == []
    assert np.isnan(search.cv_results_["log_evidence_bound"]).all() or case != "paper"


@pytest.mark.long
def test_a_contradiction_is_noticed():
    search = BayesFactorSearchCV(plain(n_steps=100, random_state=0), {SIZE: [0, 2]}).fit(X, y)
    search.cv_results_["held_out_density"] = search.cv_results_["held_out_density"][::-1]
    assert "a smaller size is adequate" in contradictions(search)
