"""Pickles from every released format must load and predict.

To add a format's fixtures, run `python -m tests.test_stored`. Never rewrite older ones.
"""

import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import skbms
from skbms import (
    BayesFactorSearchCV,
    BayesianMLPClassifier,
    GAMLPRegressor,
    InputSelector,
    LagForecaster,
    plot,
)
from skbms._storage.stored import FORMAT_VERSION
from skbms.datasets import make_teacher

from .conftest import brief, quick

FIXTURES = Path(__file__).parent / "stored"


def fitted():
    X, y = make_teacher(40, 2, 1, random_state=0)
    grid = {"hidden_layer_sizes": [0, 1], "noise": ["student"]}
    models = {
        "bayesian": quick(
            (2, 2), n_draws=3, noise="heteroscedastic", target_transform="log", skip_connection=True
        ),
        "genetic": GAMLPRegressor(2, n_generations=5, random_state=0),
        "search": BayesFactorSearchCV(
            quick(n_draws=3), grid, cv=2, average=True, linear_fallback=True
        ),
    }
    raw = np.c_[X.astype(object), np.where(y > 0, "high", None)]
    raw[7:9, 1] = -9999, 500  # a code and an outlier
    raw[3, 0], classes = np.nan, BayesianMLPClassifier(2, n_steps=50, n_draws=3, random_state=0)
    record = pd.DataFrame({"y": y}, pd.date_range("2020", periods=40))
    forecaster = LagForecaster("y", [1, 2], estimator=quick(0, n_draws=3)).fit(record)
    return {name: (model.fit(X, y + 5), 2 * X[:6]) for name, model in models.items()} | {
        "default": (
            brief((3, 2), n_draws=3).fit(raw, np.exp(y).round(), groups=np.r_[:40] // 4),
            raw[:6],
        ),
        "classifier": (classes.fit(raw, y > 0.5), raw[:6]),
        "forecaster": (forecaster, y),
        "errors": with_related_errors(),
        "selector": (InputSelector(quick(0, n_draws=3)).fit(X, X[:, 1] + y / 10), X[:6]),
    }


def with_related_errors():
    """A model with a wave, a second component, a local effect and offsets."""
    rng = np.random.default_rng(0)
    X, group = rng.uniform(-1, 1, (300, 2)), np.r_[:300] // 30
    y = np.sin(30 * X[:, 0]) + np.sin(6 * X[:, 0] * X[:, 1]) + rng.normal(size=10)[group]
    y += 0.05 * rng.normal(size=300) - 20 * (rng.random(300) < 0.15)
    return brief(1, n_draws=3).fit(X, y, groups=group), 1.1 * X[:6]


def answers(model, X):
    if isinstance(model, LagForecaster):
        record = pd.DataFrame({"y": X}, pd.date_range("2020", periods=len(X)))
        return model.forecast(record).to_numpy(float)
    if isinstance(model, InputSelector):
        return model.transform(X)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    extra = [model.predict_interval(X)] if hasattr(model, "predict_interval") else []
    return np.column_stack([model.predict(X), *extra])


@pytest.mark.long
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["bayesian", "genetic", "search"])
def test_every_format_loads_whole(version, name):
    model, X, expected = pickle.loads((FIXTURES / f"{name}-{version}.pickle").read_bytes())
    np.testing.assert_allclose(answers(model, X), expected, rtol=1e-4)
    extras = {"bayesian": lambda: model.posterior_, "genetic": lambda: model.logbook_}
    assert len(extras.get(name, lambda: model.summary())()) > 1
    assert model.fit(X, expected[:, 0]).n_features_in_ == 2


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["default", "classifier", "forecaster"])
def test_what_format_2_added_loads_whole(version, name):
    model, X, expected = pickle.loads((FIXTURES / f"{name}-{version}.pickle").read_bytes())
    if name != "forecaster":
        assert (model.sampler_, model.hidden_layer_sizes_[-1]) == ("hybrid", 2)
        assert clone(model).sampler in ("auto", "hybrid")
    for each in (model, pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(answers(each, X), expected, rtol=1e-4)


@pytest.mark.parametrize("version", range(3, FORMAT_VERSION + 1))
def test_what_format_3_added_loads_whole(version):
    model, X, expected = pickle.loads((FIXTURES / f"errors-{version}.pickle").read_bytes())
    assert model.local_effect_ and model.result_.encoder.waves and "second_bias" in model.posterior_
    np.testing.assert_allclose(answers(model, X), expected, rtol=1e-4, atol=1e-4)
    assert (model.predict(X, groups=np.zeros(6, dtype=int)) != expected[:, 0]).all()
    selector, X, expected = pickle.loads((FIXTURES / f"selector-{version}.pickle").read_bytes())
    np.testing.assert_array_equal(answers(selector, X), expected)
    assert selector.summary().verdict.startswith("Keep")


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_search_keeps_its_results_but_claims_no_verdict(version):
    search = pickle.loads((FIXTURES / f"search-{version}.pickle").read_bytes())[0]
    assert np.isfinite(search.cv_results_["probability"]).all()
    assert search.summary().verdict.startswith("An earlier release chose")
    assert len(plot.EvidenceDisplay.from_estimator(search).ax_) == 3


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_models_of_format_2_go_on_learning():
    forecaster, y, expected = pickle.loads((FIXTURES / "forecaster-2.pickle").read_bytes())
    forecaster.update(pd.DataFrame({"y": y}, pd.date_range("2020", periods=40)))
    np.testing.assert_allclose(answers(forecaster, y)[:, 1], expected[:, 1], atol=0.5)
    model, X, _ = pickle.loads((FIXTURES / "default-2.pickle").read_bytes())
    model.set_params(warm_start=True).fit(X, 100 + np.arange(6))
    np.testing.assert_allclose(model.predict(X).mean(), 102.5, atol=2)


@pytest.mark.parametrize("name", ["bayesian", "genetic", "search"])
def test_format_1_keeps_its_model_and_can_be_stored_again(name):
    model, X, expected = pickle.loads((FIXTURES / f"{name}-1.pickle").read_bytes())
    np.testing.assert_allclose(answers(pickle.loads(pickle.dumps(model)), X), expected, rtol=1e-4)
    network = getattr(model, "best_estimator_", model)
    assert (network.activation, network.input_transform) == ("tanh", None)


@pytest.mark.long
def test_stored_state_names_only_arrays_and_public_classes():
    classes = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith(("numpy", "builtins")):
                classes.add(name)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(fitted()))).load()
    assert classes == {name for name in skbms.__all__ if name[0].isupper()}


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="Upgrade skbms"):
        quick().__setstate__({"_format_version": FORMAT_VERSION + 1})


if __name__ == "__main__":
    for name, (model, X) in fitted().items():
        with (FIXTURES / f"{name}-{FORMAT_VERSION}.pickle").open("xb") as file:
            pickle.dump((model, X, answers(model, X)), file, protocol=4)
