"""Redundancy, relevance, sensitivities and response curves."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.harness import table
from skbms.datasets import make_teacher
from skbms.diagnostics import check_redundancy
from skbms.inspection._effects import input_relevance, response_curve, sensitivities

from .conftest import brief, plain, quick


@pytest.mark.long
@pytest.mark.parametrize("extra", [0, 2])
@pytest.mark.parametrize("n_steps", [800, pytest.param(None, marks=pytest.mark.slow)])
def test_redundancy_is_found_where_it_is(extra, n_steps):
    found = []
    for seed in range(20):
        size = 1 + seed % 4
        model = plain(size + extra, n_steps=n_steps, random_state=seed)
        found.append(check_redundancy(model.fit(*make_teacher(n_units=size, random_state=seed))))
    assert sum(result.n_redundant == extra for result in found) >= 18
    assert sum(bool(result.pairs) == bool(extra) for result in found) >= 18


@pytest.mark.long
def test_units_that_take_turns_are_not_all_redundant():
    result = check_redundancy(quick(16, n_steps=800).fit(*make_teacher(n_units=4, random_state=0)))
    assert 1 <= result.n_redundant <= 12


def test_the_linear_model_has_no_units(small):
    with pytest.raises(ValueError, match="no hidden units"):
        check_redundancy(quick(0).fit(*small))


@pytest.mark.long
@pytest.mark.parametrize("library", [pd, pl])
def test_slopes_match_least_squares_in_the_users_units(library):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3)) * [1, 100, 1]
    y = X @ [2, -0.05, 0] + rng.normal(size=400)
    frame = library.DataFrame(dict(zip(["rain", "flow", "idle"], X.T, strict=True)))
    model = make_pipeline(StandardScaler(), quick(0, n_draws=500)).fit(frame, y)
    design = np.column_stack([X, np.ones(400)])
    slopes, squares = np.linalg.lstsq(design, y, rcond=None)[:2]
    errors = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / 396)[:3]
    found = sensitivities(model, frame)
    assert (abs(found["slope"] - slopes[:3]) < 0.2 * errors).all()
    np.testing.assert_allclose(found["upper"] - found["lower"], 2 * 1.645 * errors, rtol=0.12)
    relevance = input_relevance(model, frame)
    assert relevance["input"] == ["flow", "rain", "idle"]
    np.testing.assert_allclose(relevance["relevance"], [5, 2, 0], atol=0.3)


def test_a_response_curve_recovers_the_function():
    X = np.random.default_rng(0).normal(size=(300, 2))
    y = np.tanh(2 * X[:, 1]) + 0.1 * np.random.default_rng(1).normal(size=300)
    model = quick().fit(X, y)
    curve = response_curve(model, X, 1)
    np.testing.assert_allclose(curve["response"], np.tanh(2 * curve["value"]), atol=0.05)
    with pytest.raises(ValueError, match="no column 'flow'"):
        response_curve(model, X, "flow")


@pytest.mark.long
def test_ar9_lags():
    X, y = table("ar9")
    found = input_relevance(plain(random_state=0).fit(X, y), X)
    assert set(found["input"][:3]) == {"x0", "x3", "x8"}
    assert found["upper"][3:].max() < found["lower"][:3].min() / 2


@pytest.mark.long
def test_a_skewed_input_is_as_relevant_as_the_spread_that_it_causes():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(600, 2))
    X, y = np.c_[np.exp(2 * logs[:, 0]), logs[:, 1]], logs @ [1, 2] + 0.1 * rng.normal(size=600)
    found = input_relevance(brief().fit(X, y), X)
    assert found["input"] == ["x1", "x0"]
    np.testing.assert_allclose(found["relevance"], [2, 1], rtol=0.1)
