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
from skbms.datasets import make_teacher

from .conftest import genetic, persistent, plain, quick, rmse

SIZE = "hidden_layer_sizes"
X, y = make_teacher(200, 3, 2, random_state=0)


def search(grid=None, estimator=None, **parameters):
    return BayesFactorSearchCV(
        quick(n_steps=1000) if estimator is None else estimator, grid, **parameters
    )


@pytest.mark.long
def test_the_default_search_is_silent_and_right():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0)).fit(X, y)
    results = pd.DataFrame(fitted.cv_results_)
    assert results[f"param_{SIZE}"].tolist()[:3] == [0, 1, 2]
    assert results[f"param_{SIZE}"].tolist()[-1] == (16, 16)
    assert fitted.best_params_ in ({SIZE: 2}, {SIZE: 3}, {SIZE: 4})  # only half of them are tanh
    assert fitted.resolved_
    assert fitted.best_score_ == pytest.approx(fitted.best_estimator_.log_evidence_)
    assert len(pd.DataFrame(fitted.summary())) == len(results)


@pytest.mark.long
def test_a_small_teacher_is_decided_by_its_evidence():
    fitted = search(estimator=plain(random_state=0)).fit(X, y)
    assert fitted.summary().verdict.startswith("Choose 2 units")
    assert fitted.decided_by_ == "evidence"
    assert fitted.cv_results_["probability"][fitted.best_index_] > 0.3


@pytest.mark.long
def test_an_unconverged_evidence_is_a_bound_and_nothing_more():
    fitted = search({SIZE: [0, 1, (8, 8)]}, quick(n_steps=250)).fit(X, y)
    row, table = pd.DataFrame(fitted.cv_results_).iloc[2], fitted.summary().formatted()
    assert not row["evidence_converged"]
    assert row[["log_evidence", "log_evidence_se", "two_ln_bf", "probability"]].isna().all()
    assert row["log_evidence_bound"] < plain((8, 8), n_steps=8000).fit(X, y).log_evidence_
    assert (table["log evidence"][2], table["against it"][2]) == ("-", "")
    assert fitted.decided_by_ == "held-out"
    assert "prob" not in table  # or one unit would have it all


def test_a_report_exports_through_pandas():
    table = pd.DataFrame(search({SIZE: [0, 2]}).fit(X, y).summary().formatted())
    assert "| very strong " in table.to_markdown(index=False)
    assert "* & 2 units & 12 & " in table.to_latex(index=False, escape=True)


@pytest.mark.long
def test_growth_goes_on_while_it_pays():
    fitted = search().fit(*make_teacher(400, 4, 4, random_state=0))
    assert fitted.best_params_ == {SIZE: 4}
    assert fitted.cv_results_[f"param_{SIZE}"].tolist()[:5] == [0, 1, 2, 3, 4]
    assert not {16, 32} & set(fitted.cv_results_[f"param_{SIZE}"])


@pytest.mark.long
@pytest.mark.parametrize("make", [plain, BayesianMLPRegressor])
@pytest.mark.parametrize("data", ["noise", "ar9", "line", "rain"])
def test_the_linear_model_wins_where_it_should(data, make):
    rng = np.random.default_rng(0)
    noise, rain = rng.normal(size=200), rng.gamma(0.5, 4, (200, 1))
    values = {
        "noise": lambda: (X, noise),
        "ar9": lambda: table("ar9"),
        "line": lambda: (X, X @ [1, -2, 0.5] + 0.5 * noise),
        "rain": lambda: (rain, 10 + 2 * rain[:, 0] + 0.3 * noise),
    }[data]()
    assert search(estimator=make(random_state=0)).fit(*values).best_params_ == {SIZE: 0}


@pytest.mark.long
def test_a_short_run_is_never_silently_ranked():
    with pytest.warns(
        ConvergenceWarning, match="too short.*linear; 2 units. Raise.*n_steps"
    ) as caught:
        fitted = search({SIZE: [0, 2]}, quick(n_steps=50)).fit(X, y)
    assert len(caught) == 1
    assert not fitted.resolved_
    assert "Provisionally" in fitted.summary().verdict


@pytest.mark.long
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


@pytest.mark.long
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


@pytest.mark.long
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


@pytest.mark.long
def test_averaging_weights_by_probability():
    fitted = search({SIZE: [2, 3]}, quick(n_steps=900), average=True).fit(X, y)
    each = [quick(size, n_steps=900).fit(X, y).predict(X) for size in (2, 3)]
    assert fitted.cv_results_["probability"].min() > 1e-3
    np.testing.assert_allclose(fitted.predict(X), fitted.cv_results_["probability"] @ each)


@pytest.mark.long
def test_averaging_weights_by_held_out_density_where_that_decided():
    fitted = search({SIZE: [(2, 2), (3, 3)]}, quick(n_chains=1), average=True).fit(X, y)
    results = fitted.cv_results_
    odds = np.exp(200 * (results["held_out_density"] - results["held_out_density"].max()))
    np.testing.assert_allclose(results["weight"], odds / odds.sum())
    kept = results["weight"] * (results["weight"] >= 1e-3)
    each = [quick(size, n_chains=1).fit(X, y).predict(X) for size in ((2, 2), (3, 3))]
    np.testing.assert_allclose(fitted.predict(X), kept / kept.sum() @ each)


@pytest.mark.long
def test_linear_fallback_takes_only_the_rows_outside():
    fitted = search({SIZE: [2]}, quick(), linear_fallback=True).fit(X, y)
    rows = np.vstack([X[:3], X[:3] + 10])
    network, linear = (quick(size).fit(X, y).predict_interval(rows) for size in (2, 0))
    np.testing.assert_array_equal(fitted.predict_interval(rows), [*network[:3], *linear[3:]])


@pytest.mark.long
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


@pytest.mark.long
def test_prior_sensitivity():
    report = prior_sensitivity(search({SIZE: [1, 2, 3]}), X, y)
    assert report.verdict == "The choice survives all of these priors: 2 units."
    assert len(set(report["log_evidence"])) == 3
    assert "depends" in prior_sensitivity(search({SIZE: [0, 2]}), X, y, [1e-3, 1]).verdict


def test_progress_shows_only_when_verbose(capsys):
    search({SIZE: [0]}).fit(X, y)
    assert capsys.readouterr() == ("", "")
    search({SIZE: [0]}, verbose=1).fit(X, y)
    assert "Fits (linear): 100%" in capsys.readouterr().err


@pytest.mark.long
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
        assert each.log_evidence_ == pytest.approx(fitted.best_score_, rel=1e-14)
        assert each.aic_ == row["aic"]
        assert each.n_steps_ == row["n_steps"]
    np.testing.assert_array_equal(
        clone(best).fit(frame, flow).predict(frame), fitted.predict(frame)
    )


@pytest.mark.long
@pytest.mark.parametrize("refit", ["aic", "rmse_in_sample", "held_out_density", "log_evidence"])
def test_the_table_shows_the_fit_that_refit_chose(refit):
    fitted = search({SIZE: [0, 2, 8]}, refit=refit).fit(X, y)
    assert fitted.cv_results_["aic"][fitted.best_index_] == fitted.best_estimator_.aic_
    assert fitted.best_estimator_.n_steps_ == 1000


@pytest.mark.long
def test_a_plateau_does_not_end_the_search():
    x = np.random.default_rng(0).uniform(size=(250, 1))
    wave = np.sin(10 * np.pi * x[:, 0])
    fitted = search(None, BayesianMLPRegressor(n_steps=1500, n_chains=2, random_state=0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted.fit(x, wave + 0.1 * np.random.default_rng(1).normal(size=250))
    assert rmse(fitted.predict(x), wave) < 0.08


@pytest.mark.long
def test_contenders_that_forecast_alike_are_no_cause_for_a_warning():
    grid = {"random_state": [0, 1, 2]}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        fitted = search(grid, quick(6, n_steps=200)).fit(X, y)
    assert fitted.resolved_
    assert "As good as the choice" in str(fitted.summary())
    assert fitted.cv_results_["as_good"].sum() > 1


@pytest.mark.long
def test_linear_fallback_does_not_change_the_choice():
    line = X[:, 0] + np.random.default_rng(0).normal(size=200)
    fits = [search({SIZE: [3, 4]}, quick(), linear_fallback=k).fit(X, line) for k in (False, True)]
    assert fits[0].cv_results_["params"] == fits[1].cv_results_["params"]
    assert fits[0].best_params_ == fits[1].best_params_


@pytest.mark.long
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


@pytest.mark.long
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


@pytest.mark.long
def test_score_follows_scoring_and_sensitivity_takes_groups():
    fitted = search({SIZE: [0]}, quick(), cv=2, scoring="neg_mean_absolute_error").fit(X, y)
    assert fitted.score(X, y) == pytest.approx(-np.mean(abs(fitted.predict(X) - y)))
    grouped = search({SIZE: [0]}, quick(), cv=GroupKFold(2))
    assert prior_sensitivity(grouped, X, y, [1], groups=np.arange(200) // 5)["choice"] == ["linear"]
