"""Pickles from every released format must load and predict.

To add a format's fixtures, run `python -m tests.test_stored`. Never rewrite older ones.
"""

import io
import pickle
from pathlib import Path

import numpy as np
import pytest

from skbms import BayesFactorSearchCV, GAMLPRegressor
from skbms._base import FORMAT_VERSION
from skbms.datasets import make_teacher

from .conftest import quick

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
    return {name: (model.fit(X, y + 5), 2 * X[:6]) for name, model in models.items()}


def answers(model, X):
    extra = [model.predict_interval(X)] if hasattr(model, "predict_interval") else []
    return np.column_stack([model.predict(X), *extra])


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["bayesian", "genetic", "search"])
def test_every_format_loads_whole(version, name):
    model, X, expected = pickle.loads((FIXTURES / f"{name}-{version}.pickle").read_bytes())
    np.testing.assert_allclose(answers(model, X), expected, rtol=1e-4)
    extras = {"bayesian": lambda: model.posterior_, "genetic": lambda: model.logbook_}
    assert len(extras.get(name, lambda: model.summary())()) > 1
    assert model.fit(X, expected[:, 0]).n_features_in_ == 2


def test_stored_state_names_only_arrays_and_public_classes():
    classes = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            if not module.startswith(("numpy", "builtins")):
                classes.add(name)
            return super().find_class(module, name)

    Recorder(io.BytesIO(pickle.dumps(fitted()))).load()
    assert classes == {"BayesianMLPRegressor", "GAMLPRegressor", "BayesFactorSearchCV"}


def test_a_later_format_is_refused():
    with pytest.raises(ValueError, match="Upgrade skbms"):
        quick().__setstate__({"_format_version": FORMAT_VERSION + 1})


if __name__ == "__main__":
    for name, (model, X) in fitted().items():
        with (FIXTURES / f"{name}-{FORMAT_VERSION}.pickle").open("xb") as file:
            pickle.dump((model, X, answers(model, X)), file, protocol=4)
