"""The default call is never much worse than a simple model that is told the true law."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.metrics import log_loss

from ..conftest import covered, rmse
from . import grammar, seeds


def simple_error(case):
    """Of a linear model of the true basis, on the scale where that is right."""
    old, new, y = case.basis[: case.n], case.basis[case.n :], case.y
    if case.target == "classes":
        chances = LogisticRegression(alpha=0.1).fit(old, y).predict_proba(new)
        return log_loss(case.y_new, chances, labels=np.unique(y))
    if case.target in ("counts", "skewed"):
        return rmse(PoissonRegressor(alpha=1e-3).fit(old, y).predict(new), case.y_new)
    limits = {"zeros": (0, None), "capped": (0, 100)}.get(case.target, (-np.inf, None))
    return rmse(LinearRegression().fit(old, y).predict(new).clip(*limits), case.y_new)


@pytest.mark.long
@pytest.mark.parametrize("kind", grammar.KINDS)
@seeds(1, 45)
def test_tables(kind, seed):
    case = grammar.table(seed, kind, sizes=(150,) if kind == "search" else (200, 600))
    model = grammar.estimator(kind, case, seed, brief=False).fit(case.X, case.y)
    X, y = case.X_new, case.y_new
    if case.target == "classes":
        ours = log_loss(y, model.predict_proba(X), labels=model.classes_)
        assert ours < 1.25 * simple_error(case) + 0.06, case
        return
    # Finding the law takes rows, and the genetic algorithm has no average to steady it.
    allowed = 2.0 if kind == "genetic" else 1.6
    assert rmse(model.predict(X), y) < allowed * simple_error(case), case
    if kind != "genetic":
        assert covered(model, X, y) > 0.78, case


@pytest.mark.long
@pytest.mark.parametrize("kind", ["regressor", "classifier"])
@seeds(1, 25)
def test_tables_that_take_minibatches(kind, seed):
    case = grammar.table(seed, kind, sizes=(2500, 5000))
    model = grammar.estimator(kind, case, seed, brief=False).fit(case.X, case.y)
    X, y = case.X_new, case.y_new
    if case.target == "classes":
        assert log_loss(y, model.predict_proba(X)) < 1.1 * simple_error(case) + 0.03, case
    else:
        assert rmse(model.predict(X), y) < 1.25 * simple_error(case), case
        assert covered(model, X, y) > 0.83, case


@seeds(1, 30)
def test_records(seed):
    record = grammar.record(seed, 500)
    found = grammar.forecaster(seed, brief=False).hindcast(record, record.index[350])
    beyond = record["q"][350:].max() - record["q"][:350].max()
    if beyond > 10:  # ridge trusts a trend for ever, and the network doubts it by design
        assert found["rmse"][0] < 0.4 + 0.1 * beyond
    else:
        assert found["skill_ridge"][0] > -0.3
    assert found["coverage"][0] > 0.78


@pytest.mark.long
@seeds(2, 30)
def test_networks(seed):
    table = grammar.gauges(seed)
    start = table.index.levels[1].sort_values()[200]
    found = grammar.forecaster(seed, brief=False).hindcast(table, start)
    if seed % 5 != 3:  # a trend, which ridge trusts for ever
        assert found["skill_ridge"].min() > -0.3
    assert found["coverage"].min() > 0.75
