import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from benchmarks.harness import table
from skbms import BayesFactorSearchCV, BayesianMLPRegressor, GAMLPRegressor, prior_sensitivity
from skbms._data.reading.frames import read_inputs
from skbms._data.rows.design import Design
from skbms._utils.parallel import run_tasks
from skbms.datasets import make_teacher
from skbms.search._candidate import Candidate, Effort, Training
from skbms.search._ranking import Ranking, strength

from .conftest import genetic, persistent, plain, quick, rmse

SIZE = "hidden_layer_sizes"
X, y = make_teacher(200, 3, 2, random_state=0)


def search(grid=None, estimator=None, **parameters):
    return BayesFactorSearchCV(
        quick(n_steps=1000) if estimator is None else estimator, grid, **parameters
    )


def ranking(evidence, error=0.0, threshold=6.0, sizes=None):
    count = len(evidence)
    sizes = np.arange(count) if sizes is None else np.array(sizes)
    return Ranking(
        np.array(evidence, float), np.full(count, error), np.ones(count, bool), sizes, threshold
    )


def test_the_rule_of_choice():
    assert ranking([-10, -2.9, 0]).winner == 1
    assert ranking([-10, -3.1, 0]).winner == 2
    assert ranking([-10, -0.1, 0], threshold=0).winner == 2
    assert ranking([-1, 0, np.nan], sizes=[5, 5, 1]).winner == 1
    np.testing.assert_allclose(ranking([0, np.log(3), np.nan]).probability, [0.25, 0.75, 0])
    words = [strength(value) for value in (0, 1, 3, 7, 11)]
    assert words == ["best", "weak", "positive", "strong", "very strong"]


def test_only_errors_that_could_change_the_choice_contend():
    assert ranking([-100, 0, -1], error=0.5).contenders() == []
    assert ranking([-100, 0, -1], error=3).contenders() == [1, 2]
    assert ranking([-100, -4, 0], error=1).contenders() == [1, 2]


def test_a_short_run_is_not_dismissed_by_a_long_one():
    def fitted(size, history):
        candidate = Candidate.of(plain(), {}, int)
        candidate.history = history
        candidate.model.log_evidence_ = history[max(history)]
        candidate.model.n_parameters_ = size
        return candidate

    leader, rival = fitted(100, {0: -50.0, 1: -10.0, 2: 0.0}), fitted(150, {0: -60.0})
    assert rival.shortfall(leader) == 75
    assert fitted(150, {0: -60.0, 1: -30.0}).shortfall(leader) == 15
    assert leader.shortfall(leader) == 0
    table = np.array([0.0, -60.0]), np.ones(2), np.zeros(2, bool), np.array([100, 150]), 6.0
    assert Ranking(*table).contenders() == []
    assert Ranking(*table, np.array([0.0, 75.0])).contenders() == [0, 1]


def test_the_default_search_is_silent_and_right():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted = search(estimator=plain(random_state=0)).fit(X, y)
    results = pd.DataFrame(fitted.cv_results_)
    assert results[f"param_{SIZE}"].tolist() == [0, 1, 2, 3, 4, 10, (16, 16)]
    assert fitted.best_params_ == {SIZE: 2}
    assert fitted.resolved_
    assert fitted.best_score_ == fitted.best_estimator_.log_evidence_
    assert results["n_steps"][1] < plain(1).fit(X, y).n_steps_  # the loser had only a cheap fit
    assert str(fitted.summary()).splitlines()[-1].startswith("Choose 2 units")
    assert len(pd.DataFrame(fitted.summary())) == 7


def test_close_rivals_get_more_chains():
    model = plain(n_chains=3, random_state=0)
    candidate, design = Candidate.of(model, {SIZE: 0}, int), Design.read(X)
    data = Training(X, y, None, None, design)
    candidate.prepare(data, lambda model, inputs: model._prepare(read_inputs(inputs), y, design))
    for effort in Effort:
        candidate.finish(run_tasks(candidate.tasks(effort), 1), effort)
    evidences = candidate.model.chain_log_evidence_
    assert len(set(evidences)) == 9
    np.testing.assert_array_equal(
        evidences[:3],
        model.set_params(**{SIZE: 0}, n_steps=candidate.n_steps).fit(X, y).chain_log_evidence_,
    )
    assert not candidate.tasks(Effort.EXTRA)


def test_growth_goes_on_while_it_pays():
    sizes = search().fit(*make_teacher(400, 4, 4, random_state=0)).cv_results_[f"param_{SIZE}"]
    # Six units are within the Monte Carlo error of the true four, so eight may be tried.
    assert [size for size in sizes if size != 8] == [0, 1, 2, 3, 4, 6, (16, 16)]


@pytest.mark.parametrize("data", ["noise", "ar9"])
def test_the_linear_model_wins_where_it_should(data):
    values = table("ar9") if data == "ar9" else (X, np.random.default_rng(0).normal(size=200))
    assert search(estimator=plain(random_state=0)).fit(*values).best_params_ == {SIZE: 0}


def test_a_short_run_is_never_silently_ranked():
    with pytest.warns(
        ConvergenceWarning, match="between: linear; 2 units. Raise.*n_steps"
    ) as caught:
        fitted = search({SIZE: [0, 2]}, quick(n_steps=50)).fit(X, y)
    assert len(caught) == 1
    assert not fitted.resolved_
    assert "Provisionally" in fitted.summary().verdict


@pytest.mark.parametrize("seed", range(3))
def test_redundant_units_bring_in_the_smaller_size(seed):
    fitted = search({SIZE: [0, 4]}, quick(n_steps=1000, random_state=seed)).fit(X, y)
    assert fitted.cv_results_[f"param_{SIZE}"].tolist() in ([0, 4, 2], [0, 4, 3, 2])
    assert fitted.best_params_ == {SIZE: 2}
    assert "Redundant units in the chosen network: none." in fitted.summary().notes


def test_a_failing_candidate_follows_error_score():
    grid = {"target_transform": ["log", None]}
    with pytest.warns(FitFailedWarning, match="target_offset"):
        fitted = search(grid, error_score=1e9).fit(X, y)
    assert fitted.best_params_ == {"target_transform": None}
    assert fitted.cv_results_["log_evidence"][0] == 1e9
    assert "target_transform=log failed" in str(fitted.summary())
    with pytest.raises(ValueError, match="target_offset"):
        search(grid, error_score="raise").fit(X, y)


def test_held_out_columns_are_those_of_grid_search():
    grid, cv = {SIZE: [0, 2]}, KFold(3, shuffle=True, random_state=0)
    ours = search(grid, quick(), cv=cv, refit="rmse_held_out").fit(X, y)
    theirs = GridSearchCV(quick(), grid, cv=cv).fit(X, y).cv_results_
    assert set(theirs) <= set(ours.cv_results_)
    for key in ("split2_test_score", "mean_test_score", "std_test_score", "rank_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs[key])
    assert ours.best_score_ == ours.cv_results_["rmse_held_out"].min()


def test_without_refit_there_is_a_table_but_no_model():
    fitted = search({SIZE: [0, 2]}, refit=False).fit(X, y)
    assert fitted.best_params_ == {SIZE: 2}
    with pytest.raises(AttributeError, match="refit=True"):
        fitted.predict(X)


def test_a_pipeline_with_text_columns():
    frame = pd.DataFrame(X, columns=list("abc")).assign(site=["up", "down"] * 100)
    target = y + 2 * (frame["site"] == "up")
    encode = make_column_transformer(
        (OneHotEncoder(drop="first"), ["site"]), remainder="passthrough"
    )
    fitted = search({f"net__{SIZE}": [0, 3]}, Pipeline([("encode", encode), ("net", quick())]))
    lower, upper = fitted.fit(frame, target).predict_interval(frame).T
    assert fitted.score(frame, target) > 0.97
    assert 0.85 < ((lower < target) & (target < upper)).mean() < 0.99
    assert fitted.feature_names_in_.tolist() == [*"abc", "site"]


def test_averaging_weights_by_probability():
    fitted = search({SIZE: [2, 3]}, quick(n_steps=900), average=True).fit(X, y)
    each = [quick(size, n_steps=900).fit(X, y).predict(X) for size in (2, 3)]
    assert fitted.cv_results_["probability"].min() > 1e-3
    np.testing.assert_allclose(fitted.predict(X), fitted.cv_results_["probability"] @ each)


def test_linear_fallback_takes_only_the_rows_outside():
    fitted = search({SIZE: [2]}, quick(), linear_fallback=True).fit(X, y)
    rows = np.vstack([X[:3], X[:3] + 10])
    network, linear = (quick(size).fit(X, y).predict_interval(rows) for size in (2, 0))
    np.testing.assert_array_equal(fitted.predict_interval(rows), [*network[:3], *linear[3:]])


def test_the_conventional_route():
    fitted = search(estimator=genetic(random_state=0)).fit(X, y)
    assert fitted.best_params_ == {SIZE: 2}
    assert fitted.score(X, y) > 0.98
    assert "-BIC/2" in str(fitted.summary())
    assert not hasattr(fitted, "predict_interval")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": TransformedTargetRegressor(quick()), "grid": {}}, "Jacobian"),
        ({"estimator": Ridge(), "grid": {}}, "needs a model with `bic_`"),
        ({"grid": {"effective_n_samples": [50, 100]}}, "cannot be compared"),
        (
            {
                "estimator": make_pipeline(quick()),
                "grid": {"bayesianmlpregressor": [quick(), GAMLPRegressor()]},
            },
            "against a BIC",
        ),
        ({"grid": {"units": [1]}}, "Invalid parameter"),
        ({"grid": []}, "empty"),
        ({"refit": "rmse_held_out"}, "need cv"),
        ({"scoring": "r2"}, "Pass cv"),
        ({"threshold": -1}, "threshold"),
        ({"estimator": GAMLPRegressor(), "average": True}, "average=True needs"),
    ],
)
def test_what_cannot_work_is_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        search(**arguments).fit(X, y)


def test_prior_sensitivity():
    report = prior_sensitivity(search({SIZE: [1, 2, 3]}), X, y)
    assert report.verdict == "The choice survives all of these priors: 2 units."
    assert len(set(report["log_evidence"])) == 3
    assert "depends" in prior_sensitivity(search({SIZE: [0, 2]}), X, y, [1e-3, 1]).verdict


def test_progress_shows_only_when_verbose(capsys):
    search({SIZE: [0]}).fit(X, y)
    assert capsys.readouterr() == ("", "")
    search({SIZE: [0]}, verbose=1).fit(X, y)
    assert "Round 1 (linear): 100%" in capsys.readouterr().err


def test_the_table_the_winner_and_its_clone_agree():
    days, rng = pd.date_range("2020", periods=300), np.random.default_rng(0)
    frame = pd.DataFrame(persistent(rng, 0.9, 300, 2), days)
    flow = np.maximum(np.exp(np.tanh(frame[0]) + 0.5 * persistent(rng, 0.7, 300)) - 0.5, 0)
    model = BayesianMLPRegressor(n_chains=3)
    fitted = search({SIZE: [0, 2, 3]}, model).fit(frame, flow)
    best, row = fitted.best_estimator_, pd.DataFrame(fitted.cv_results_).iloc[fitted.best_index_]
    assert (best.target_support, best.target_transform) == ("auto", "auto")  # guesses stay so
    assert best.effective_n_samples == pytest.approx(fitted.effective_n_samples_ / 300)
    again = clone(best).fit(frame.to_numpy(), flow.to_numpy())
    for each in (best, again):
        assert each.log_evidence_ == pytest.approx(row["log_evidence"], rel=1e-14)
        assert each.aic_ == row["aic"]
        assert each.n_steps_ == row["n_steps"]
    np.testing.assert_array_equal(
        clone(best).fit(frame, flow).predict(frame), fitted.predict(frame)
    )


@pytest.mark.parametrize("refit", ["aic", "rmse_in_sample", "loo"])
def test_the_table_shows_the_fit_that_refit_chose(refit):
    fitted = search({SIZE: [0, 2, 8]}, refit=refit).fit(X, y)
    assert fitted.cv_results_["aic"][fitted.best_index_] == fitted.best_estimator_.aic_
    assert fitted.best_estimator_.n_steps_ == 1000


def test_a_plateau_does_not_end_the_search():
    x = np.random.default_rng(0).uniform(size=(250, 1))
    wave = np.sin(10 * np.pi * x[:, 0])
    fitted = search(None, BayesianMLPRegressor(n_steps=1500, n_chains=2, random_state=0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted.fit(x, wave + 0.1 * np.random.default_rng(1).normal(size=250))
    assert rmse(fitted.predict(x), wave) < 0.08


def test_contenders_that_forecast_alike_are_no_cause_for_a_warning():
    grid = {"random_state": [0, 1, 2]}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted = search(grid, quick(6, n_steps=200)).fit(X, y)
    assert fitted.resolved_
    assert "They forecast alike" in str(fitted.summary())
    assert fitted.cv_results_["as_good"].sum() > 1


def test_linear_fallback_does_not_change_the_choice():
    line = X[:, 0] + np.random.default_rng(0).normal(size=200)
    fits = [search({SIZE: [3, 4]}, quick(), linear_fallback=k).fit(X, line) for k in (False, True)]
    assert fits[0].cv_results_["params"] == fits[1].cv_results_["params"]
    assert fits[0].best_params_ == fits[1].best_params_


@pytest.mark.parametrize("refit", ["rmse_held_out", "score"])
def test_a_candidate_that_failed_a_fold_never_wins(refit):
    frame = pd.DataFrame({"site": ["a", "b"] * 99 + ["c", "c"], "x": X[:, 0]})
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    grid = {"encode__onehotencoder__handle_unknown": ["error", "ignore"]}
    pipeline = Pipeline([("encode", encode), ("net", quick(0))])
    with pytest.warns(FitFailedWarning):
        fitted = search(grid, pipeline, cv=3, error_score=1e6, refit=refit).fit(frame, y)
    assert fitted.best_index_ == 1
    assert fitted.cv_results_["rank_test_score"].tolist() == [2, 1]


def test_memory_takes_a_path_and_lambdas_and_never_serves_stale_or_damaged_results(tmp_path):
    def held_out(function, memory=tmp_path):
        model = make_pipeline(FunctionTransformer(function), quick(0))
        fitted = search({}, model, cv=2, scoring=lambda *_: 0.0, memory=memory).fit(X, y)
        return fitted.cv_results_["rmse_held_out"][0], fitted.best_score_

    first = held_out(lambda X: X)
    assert held_out(lambda X: abs(X)) == held_out(abs, None) != first
    files = [file for file in tmp_path.rglob("output.pkl") if file.stat().st_size > 1000]
    assert len(files) >= 12
    for file in files:
        content = bytearray(file.read_bytes())
        content[len(content) // 2 : len(content) // 2 + 64] = bytes(64)
        file.write_bytes(content)
    assert held_out(lambda X: X) == first


def test_a_notebook_shows_the_table():
    unfitted = search({SIZE: [0]}, quick())
    assert "log evidence" not in unfitted._repr_mimebundle_()["text/html"].split("<style>")[0]
    assert "<th>log evidence</th>" in unfitted.fit(X, y)._repr_mimebundle_()["text/html"]


def test_score_follows_scoring_and_sensitivity_takes_groups():
    fitted = search({SIZE: [0]}, quick(), cv=2, scoring="neg_mean_absolute_error").fit(X, y)
    assert fitted.score(X, y) == pytest.approx(-np.mean(abs(fitted.predict(X) - y)))
    grouped = search({SIZE: [0]}, quick(), cv=GroupKFold(2))
    assert prior_sensitivity(grouped, X, y, [1], groups=np.arange(200) // 5)["choice"] == ["linear"]
