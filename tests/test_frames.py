"""Raw frames and weights: text, categories, gaps, and rows that count for more."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from skbms import BayesFactorSearchCV, GAMLPRegressor, inspection, metrics

from .conftest import brief, covered, rmse

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

rng = np.random.default_rng(0)
N, EFFECTS = 1600, {"clay": 0.0, "loam": 2.0, "peat": -1.5, "sand": 4.0}
rain = rng.normal(size=N)
frame = pd.DataFrame(
    {
        "rain": rain,
        "gauge": rain + 0.3 * rng.normal(size=N),
        "soil": rng.choice(list(EFFECTS), N),
        "drained": rng.random(N) < 0.5,
        "idle": rng.choice(["x", "y", None], N),
    }
)
y = (2 * rain + frame["soil"].map(EFFECTS) + frame["drained"] + 0.2 * rng.normal(size=N)).to_numpy()
train, test = frame[:400], frame[400:]
ESTIMATORS = [
    brief(3, n_steps=100),
    GAMLPRegressor(3, n_generations=8, random_state=0),
    BayesFactorSearchCV(brief(n_steps=200), {"hidden_layer_sizes": [0, 2]}),
]


@pytest.fixture(scope="module")
def model():
    return brief().fit(train, y[:400])


@pytest.mark.long
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_library_and_dtype_gives_the_same_fit(estimator):
    gappy = train.assign(gauge=train["gauge"].mask(train.index % 9 == 0))
    forms = [
        gappy.astype({"soil": "category", "idle": "category"}),
        gappy.astype({"soil": object, "drained": object, "idle": object}),
        gappy.convert_dtypes(dtype_backend="pyarrow"),
        gappy.assign(soil=" " + gappy["soil"], idle=gappy["idle"].fillna("")),
        pl.from_pandas(gappy),
        pl.from_pandas(gappy).cast({"soil": pl.Categorical}),
        pa.Table.from_pandas(gappy),
        gappy.to_numpy(),
    ]
    clean = clone(estimator).fit(gappy, y[:400]).predict(gappy)
    assert rmse(clean, y[:400]) < 0.35
    for form in forms:
        fitted = clone(estimator).fit(form, y[:400])
        np.testing.assert_array_equal(fitted.predict(form), clean)
        np.testing.assert_allclose(fitted.predict(form[:1]), clean[:1], rtol=1e-5)


def test_a_gap_is_filled_from_the_other_columns_and_widens_the_interval(model):
    assert rmse(model.predict(test), y[400:]) < 0.25
    today = test.assign(rain=np.nan)
    assert rmse(model.predict(today), y[400:]) < 0.7  # the least possible is 0.61
    assert 0.84 < covered(model, today, y[400:]) < 0.96
    assert not model.is_extrapolating(today[:50]).any()
    np.testing.assert_allclose(model.predict(today[:1]), model.predict(today)[:1], rtol=1e-5)


@pytest.mark.long
def test_gaps_in_training_widen_only_their_own_rows():
    gappy = frame.drop(columns="gauge").assign(rain=frame["rain"].mask(frame.index % 5 == 0))
    fitted, missing = brief().fit(gappy[:600], y[:600]), gappy["rain"][600:].isna().to_numpy()
    for rows, widest in ((missing, 9), (~missing, 1.2)):
        assert 0.83 < covered(fitted, gappy[600:][rows], y[600:][rows]) < 0.97
        assert np.diff(fitted.predict_interval(gappy[600:][rows])).mean() < widest


@pytest.mark.parametrize("level", ["chalk", None])
def test_an_unseen_level_is_as_uncertain_as_the_levels_vary(model, level):
    new = test[:100].assign(soil=level)
    assert model.predict(new, True)[1].mean() == pytest.approx(np.std([*EFFECTS.values()]), rel=0.3)
    assert model.is_extrapolating(new).mean() == pytest.approx(float(level is not None), abs=0.03)


@pytest.mark.long
def test_hundreds_of_levels():
    rng = np.random.default_rng(0)
    site, effect, x = rng.integers(300, size=4000), rng.normal(size=300), rng.normal(size=4000)
    table = pd.DataFrame({"site": pd.Categorical(site), "x": x})
    target = effect[site] + x + 0.3 * rng.normal(size=4000)
    fitted = brief(4).fit(table[:2000], target[:2000])
    assert rmse(fitted.predict(table[2000:]), target[2000:]) < 0.42  # 1.04 without the sites
    assert 0.86 < covered(fitted, table[2000:], target[2000:]) < 0.95
    plain_codes = table[2000:].astype({"site": float})
    np.testing.assert_array_equal(fitted.predict(plain_codes), fitted.predict(table[2000:]))
    assert fitted.predict(plain_codes[:50].assign(site=999), True)[1].mean() > 0.8


def test_text_in_a_numeric_column_is_refused_when_predicting(model):
    with pytest.raises(ValueError, match=r"not numeric: \['rain'\].*n/a"):
        model.predict(test[:3].assign(rain=["1", "n/a", "2"]))


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_column_has_one_name_and_one_relevance(model, convert):
    found = inspection.input_relevance(model, convert(train))
    relevance = dict(zip(found["input"], found["relevance"], strict=True))
    assert set(relevance) == set(frame)
    assert relevance["soil"] == pytest.approx(np.std([*EFFECTS.values()]), rel=0.15)
    assert relevance["drained"] == pytest.approx(0.5, abs=0.05)
    assert relevance["idle"] < 0.05
    curve = inspection.response_curve(model, convert(train), "soil")
    assert curve["value"] == list(EFFECTS)
    np.testing.assert_allclose(
        curve["response"] - curve["response"][0], [*EFFECTS.values()], atol=0.1
    )
    slopes = inspection.sensitivities(model, convert(train))
    assert slopes["input"] == ["rain", "gauge", "drained"]
    assert "'soil'" in slopes.notes[0]


@pytest.mark.long
@pytest.mark.parametrize("unknown", ["error", "ignore"])
def test_integer_codes_behind_an_encoder_are_categories(unknown):
    codes = np.random.default_rng(0).integers(1, 41, 600)
    table, target = (
        pd.DataFrame({"zone": codes, "rain": rain[:600]}),
        3 * np.sin(codes) + rain[:600],
    )
    encoder = OneHotEncoder(handle_unknown=unknown)
    encode = make_column_transformer((encoder, ["zone"]), remainder="passthrough")
    pipeline = make_pipeline(encode, brief(0)).fit(table, target)
    curve = inspection.response_curve(pipeline, table, "zone")
    np.testing.assert_allclose(curve["response"], 3 * np.sin(curve["value"]), atol=0.2)
    assert inspection.input_relevance(pipeline, table)["relevance"][0] == pytest.approx(
        2.1, abs=0.3
    )
    with pytest.raises(ValueError, match="no slope"):
        inspection.sensitivities(pipeline, table, features=["zone"])


@pytest.mark.long
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_weight_is_a_number_of_copies_at_any_scale(estimator):
    weight = np.random.default_rng(0).integers(0, 4, 120)
    rows = np.repeat(np.arange(120), weight)
    copies = clone(estimator).fit(frame.iloc[rows], y[rows]).predict(test)
    spoilt = np.where(weight == 0, np.nan, y[:120])
    for scale in (1, 1e-6, 37.3):
        fitted = clone(estimator).fit(frame[:120], spoilt, sample_weight=scale * weight)
        np.testing.assert_allclose(fitted.predict(test), copies, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (np.r_[1, -1, np.ones(398)], r"negative in 1 row \(1\)"),
        (np.r_[np.inf, np.ones(399)], "sample_weight contains NaN or infinity"),
        (np.zeros(400), "weight is zero"),
        (pd.Series(np.ones(400))[::-1], "different order"),
    ],
)
def test_bad_weights(estimator, weight, message):
    with pytest.raises(ValueError, match=message):
        clone(estimator).fit(train, y[:400], sample_weight=weight)


@pytest.mark.parametrize("name", [n for n in metrics.__all__ if n.startswith(("neg_", "log_"))])
def test_scorers_take_weights(model, name):
    scorer, weight = getattr(metrics, name), np.arange(60) % 3
    rows = np.repeat(np.arange(60), weight)
    expected = scorer(model, test.iloc[rows], y[400:][rows])
    assert scorer(model, test[:60], y[400:460], sample_weight=weight) == pytest.approx(expected)


@pytest.mark.long
@pytest.mark.parametrize("routing", [False, True])
def test_weights_and_groups_pass_through_scikit_learn(routing):
    """A third of the rows are spoilt, but have no weight in the fit or in the score."""
    weight, groups = (np.arange(400) % 3 > 0) * 1.0, np.arange(400) // 10
    spoilt, scoring = (
        y[:400] + 5 * (weight == 0),
        {"rmse": metrics.neg_rmse, "crps": metrics.neg_crps},
    )
    with sklearn.config_context(enable_metadata_routing=routing):
        network = brief(0).set_fit_request(sample_weight=True) if routing else brief(0)
        ours = BayesFactorSearchCV(network, {}, cv=2, scoring=scoring)
        theirs = GridSearchCV(network, {}, cv=GroupKFold(2), scoring=scoring, refit=False)
        for search in (ours, theirs):
            results = search.fit(train, spoilt, sample_weight=weight, groups=groups).cv_results_
            assert results["mean_test_rmse"][0] > -0.3
        if routing:
            params = {"sample_weight": weight, "groups": groups}
            nested = cross_validate(ours, train, spoilt, cv=GroupKFold(2), params=params)
            assert nested["test_score"].min() > -0.3
