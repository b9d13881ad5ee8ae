"""Equivalent data give equivalent fits. With one seed, most give the very same fit."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss

from skbms import metrics

from . import grammar, seeds
from .grammar import CODES, answers

every_kind = pytest.mark.parametrize("kind", grammar.KINDS)


def assert_same(case, first, second):
    np.testing.assert_allclose(first, second, atol=1e-4 * (np.ptp(first) + 1), err_msg=repr(case))


def criteria(model):
    return [getattr(grammar.network(model), name, 0) for name in ("log_evidence_", "aic_", "bic_")]


@pytest.mark.long
@every_kind
@seeds(2, 40)
def test_a_tally_and_its_rows(kind, seed):
    case, rng = grammar.table(seed, kind), np.random.default_rng(seed)
    columns = ["site", "flag"] if seed % 2 else list(case.frame)
    X, X_new, counts = case.X[columns], case.X_new[columns], rng.integers(0, 5, case.n)
    rows = np.repeat(np.arange(case.n), counts)
    case.frame = case.frame[columns]
    model = grammar.estimator(kind, case, seed)
    tally = clone(model).fit(X, case.y, sample_weight=counts)
    repeated = model.fit(X.iloc[rows], case.y[rows])
    assert_same(case, answers(tally, X_new), answers(repeated, X_new))
    np.testing.assert_allclose(criteria(tally), criteria(repeated), rtol=1e-5)


def test_a_tally_and_its_rows_as_a_series():
    """This table is in order of a trend that its inputs leave out."""
    test_a_tally_and_its_rows("regressor", 29)


@pytest.mark.long
@every_kind
@seeds(1, 30)
def test_other_weights_matter_only_by_their_ratios(kind, seed):
    case = grammar.table(seed, kind)
    weight = np.random.default_rng(seed).uniform(0.2, 3, case.n)
    fits = [
        grammar.estimator(kind, case, seed).fit(case.X, case.y, sample_weight=scale * weight)
        for scale in (1, 2.0**-20, 2.0**9)
    ]
    for fit in fits[1:]:
        assert_same(case, answers(fits[0], case.X_new), answers(fit, case.X_new))
        np.testing.assert_allclose(criteria(fits[0]), criteria(fit), rtol=1e-5)


@pytest.mark.long
@every_kind
@seeds(2, 40)
def test_a_code_and_a_gap(kind, seed):
    case, rng = grammar.table(seed, kind), np.random.default_rng(seed)
    gaps = rng.random(len(case.frame)) < rng.choice([0.01, 0.1, 0.6])
    blank, coded = (
        case.frame.assign(a=case.frame["a"].mask(gaps, v)) for v in (np.nan, CODES[seed % 5])
    )
    lost = rng.random(len(gaps)) < (0 if case.target == "classes" else rng.choice([0.02, 0.4]))
    y = case.values if case.target == "classes" else np.where(lost, -9999, case.values)
    old, new = np.arange(len(y)) < case.n, np.arange(len(y)) >= case.n
    model = grammar.estimator(kind, case, seed)
    clean, other = (
        clone(model).fit(blank[old & ~lost], y[old & ~lost]),
        model.fit(coded[old], y[old]),
    )
    assert_same(case, answers(clean, blank[new]), answers(other, coded[new]))
    scorers = [lambda model, X, y: model.score(X, y)]
    if hasattr(model, "predict_interval"):
        scorers += [metrics.neg_crps, metrics.log_score, metrics.interval_coverage]
    for scorer in scorers:
        expected = scorer(clean, blank[new & ~lost], y[new & ~lost])
        assert scorer(other, coded[new], y[new]) == pytest.approx(expected, rel=1e-4)


def loss(model, X, y):
    if hasattr(model, "predict_proba"):
        return log_loss(y, model.predict_proba(X), labels=model.classes_)
    return -(metrics.neg_crps if hasattr(model, "sample_y") else metrics.neg_rmse)(model, X, y)


@pytest.mark.long
@every_kind
@seeds(2, 40)
def test_other_units(kind, seed):
    """Of an input, and of y unless its zero means something."""
    case = grammar.table(seed, kind)
    moved = case.frame.assign(a=case.frame["a"] * 4 + 32)
    scale, shift = (8, 2184) if case.target in ("continuous", "rounded") else (1, 0)
    y = case.y if case.target == "classes" else case.y * scale + shift
    model = grammar.estimator(kind, case, seed)
    expected = answers(clone(model).fit(case.X, case.y), case.X_new)[:, 0]
    got = (answers(model.fit(moved[: case.n], y), moved[case.n :])[:, 0] - shift) / scale
    assert np.sqrt(np.mean((got - expected) ** 2)) < 0.1 * np.std(expected) + 0.01, case


def assert_as_good(case, score, fresh, slack=0.0):
    """As one of three fresh fits, which differ by their seeds. Lower scores are better."""
    assert any(score < 1.1 * fresh(seed) + slack for seed in range(3)), case


@pytest.mark.long
@pytest.mark.parametrize("kind", ["regressor", "classifier"])
@seeds(1, 30)
def test_another_order_of_rows_and_columns(kind, seed):
    case = grammar.table(seed, kind)
    order, X = np.random.default_rng(seed).permutation(case.n), case.frame.iloc[:, ::-1]
    model = grammar.estimator(kind, case, seed, brief=False).fit(X.iloc[order], case.y[order])

    def fresh(seed):
        fitted = grammar.estimator(kind, case, seed, brief=False).fit(case.X, case.y)
        return loss(fitted, case.X_new, case.y_new)

    assert_as_good(case, loss(model, X[case.n :], case.y_new), fresh, 0.01 * (kind == "classifier"))


@pytest.mark.long
@pytest.mark.parametrize("kind", ["regressor", "classifier"])
@seeds(2, 40)
def test_a_warm_and_a_cold_fit(kind, seed):
    case, rng = grammar.table(seed, kind, sizes=(150, 300)), np.random.default_rng(seed)
    earlier = [
        np.arange(case.n) < 0.95 * case.n,
        case.X["a"] < 20,  # half of the range
        case.X["site"] != case.X["site"].iloc[0],  # without a level
        case.X["flag"],  # with a column that is constant
        rng.random(case.n) < 0.2,
    ][seed // 5 % 5 if seed > 1 else seed]
    warm = grammar.estimator(kind, case, seed, brief=False).set_params(warm_start=True)
    warm.fit(case.X[earlier], case.y[earlier]).fit(case.X, case.y)

    def fresh(seed):
        cold = grammar.estimator(kind, case, seed, brief=False).fit(case.X, case.y)
        assert warm.effective_n_samples_ == pytest.approx(cold.effective_n_samples_, rel=0.2)
        return loss(cold, case.X_new, case.y_new)

    assert_as_good(case, loss(warm, case.X_new, case.y_new), fresh, 0.01 * (kind == "classifier"))


@pytest.mark.long
@seeds(2, 30)
def test_a_record_with_codes_or_other_stamps(seed):
    record, rng = grammar.record(seed), np.random.default_rng(seed)
    gaps = rng.random(record.shape) < 0.03
    gaps[-3:] = False
    blank, columns = record.mask(gaps), ["mean", "lower", "upper"]
    stamps = [blank.shift(9, "h"), blank.tz_localize("Asia/Tokyo"), blank.to_period("M")][seed % 3]

    def found(data):
        model = grammar.forecaster(seed).fit(data[:200])
        verified = model.hindcast(data, record.index[205])
        return model.forecast(data)[columns].to_numpy(), verified["skill_persistence"]

    expected, skill = found(blank)
    coded, its_skill = found(record.mask(gaps, CODES[seed % 5]))
    assert_same(seed, coded, expected)
    np.testing.assert_allclose(its_skill, skill, atol=1e-5)
    assert_same(seed, found(stamps)[0], expected)


@pytest.mark.long
@seeds(1, 30)
def test_an_updated_and_a_fresh_forecaster(seed):
    record = grammar.record(seed, 520)
    if seed % 2 == 0:  # a new regime
        record.iloc[240:] = record.iloc[240:] * [1.5, 1] + [3, 0]
    updated = grammar.forecaster(seed, brief=False).fit(record[:240]).update(record[:320])

    def crps(model):
        return model.hindcast(record, record.index[321])["crps"][0]

    assert_as_good(
        seed, crps(updated), lambda k: crps(grammar.forecaster(k, False).fit(record[:320]))
    )
    with pytest.raises(ValueError, match="whole record"):
        updated.update(record[300:350])
