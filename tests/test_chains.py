"""Chains move, say how they are doing, and run for as long as the table needs."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from skbms import BayesianMLPClassifier, BayesianMLPRegressor
from skbms._core.sampling import runner
from skbms._core.sampling.batches import deal
from skbms._core.sampling.chain import Chain
from skbms._data.reading.frames import read_inputs
from skbms._data.rows.design import Design

from .conftest import brief, rmse

N = 10_000
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 3))
signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2])
y = signal + 0.1 * rng.normal(size=N)
SHORT = {"n_steps": 60, "n_chains": 1, "n_draws": 10, "random_state": 0}
#: How y was recorded, the support that says so, and the rows on which the noise shows.
RECORDS = {
    "exact": (y, None, abs(signal) < 1),
    "mostly on a floor": (np.maximum(y, 1.2), {"floor": 1.2}, abs(signal - 1.9) < 0.4),
    "rounded": (y.round(1), {"step": 0.1}, abs(signal) < 1),
}


@pytest.mark.long
@pytest.mark.parametrize("sampler", ["hybrid", "minibatch"])
@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize("noise", ["auto", "gaussian", "student", "heteroscedastic"])
def test_every_likelihood_finds_its_noise_in_ten_thousand_rows(noise, record, sampler):
    target, support, seen = RECORDS[record]
    model = BayesianMLPRegressor(
        noise=noise, target_support=support, target_transform=None, **SHORT
    )
    model.set_params(sampler=sampler, n_steps=60 if sampler == "hybrid" else 300).fit(X, target)
    half = np.diff(model.predict_interval(X[seen], 0.683)).mean() / 2
    assert half == pytest.approx(0.1, rel=0.25)
    if sampler == "hybrid":
        assert model.sample_stats_["step_size"].min() > 0.01
        assert model.sample_stats_["acceptance_rate"].mean() > 0.3


@pytest.mark.long
@pytest.mark.parametrize("sampler", ["hybrid", "minibatch"])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_find_their_chances_in_ten_thousand_rows(n_classes, sampler):
    logits = 2 * np.c_[np.zeros(N), signal, -signal][:, :n_classes]
    labels = (logits + np.random.default_rng(1).gumbel(size=logits.shape)).argmax(axis=1)
    model = BayesianMLPClassifier(sampler=sampler, **SHORT)
    steps, n_chains = (60, 2) if sampler == "hybrid" else (300, 4)
    model.set_params(n_steps=steps, n_chains=n_chains).fit(X, labels)
    chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    assert rmse(model.predict_proba(X), chances) < 0.04


@pytest.mark.long
@pytest.mark.parametrize(("n", "noise"), [(1500, "auto"), (N, "auto"), (N, "heteroscedastic")])
def test_a_rare_level_with_a_large_effect_is_not_taken_for_noise(n, noise):
    rare = np.arange(n) % (n // 20) == 0
    inputs, target = np.c_[X[:n, 0], rare], X[:n, 0] + 30 * rare + X[:n, 1]
    model = BayesianMLPRegressor(noise=noise, random_state=0).fit(inputs, target)
    assert model.predict([[0, 1]])[0] == pytest.approx(30, abs=1.5)
    assert np.diff(model.predict_interval([[0, 1]])) < 8  # 3.3 if the effect were known


@pytest.mark.long
def test_a_rare_level_that_is_noisy_stays_so():
    rare = np.arange(3000) % 60 == 0
    target = X[:3000, 0] + X[:3000, 1] * (1 + 9 * rare)
    model = BayesianMLPRegressor(random_state=0).fit(np.c_[X[:3000, 0], rare], target)
    widths = np.diff(model.predict_interval([[0, 0], [0, 1]]))[:, 0]
    np.testing.assert_allclose(widths, [3.29, 32.9], rtol=0.3)


@pytest.mark.long
def test_arviz_takes_the_draws_and_their_statistics():
    import arviz

    model = brief().fit(X[:200], y[:200])
    tree = arviz.from_dict({"posterior": model.posterior_, "sample_stats": model.sample_stats_})
    stats = tree.sample_stats
    assert dict(stats.sizes) == {"chain": 2, "draw": 30}
    assert 0.5 < float(stats["acceptance_rate"].mean()) <= 1


@pytest.fixture
def freeze(monkeypatch):
    """While the first so many runs draw, their mass is so light that every move diverges."""
    left, draw, advance = [0], runner.ChainRunner.draw, runner.advance

    def wild(rng, problem, metric, work, particle, levels, adapt, *rest):
        metric = metric if adapt else metric._replace(roots=1000 * metric.roots)
        advance(rng, problem, metric, work, particle, levels, adapt, *rest)

    def frozen(self, *args):
        left[0] -= 1
        monkeypatch.setattr(runner, "advance", wild if left[0] >= 0 else advance)
        return draw(self, *args)

    monkeypatch.setattr(runner.ChainRunner, "draw", frozen)
    return lambda count: left.__setitem__(0, count)


@pytest.mark.long
@pytest.mark.parametrize(("frozen", "kept"), [(2, 2), (3, 1)])
def test_a_chain_that_stands_still_is_restarted_or_else_left_out(freeze, frozen, kept):
    freeze(frozen)
    model = brief(1).fit(X[:200], X[:200, 0] + y[:200])
    assert model.sample_stats_["acceptance_rate"].shape == (kept, 30)
    assert model.sample_stats_["acceptance_rate"].mean(axis=1).min() > 0.3
    assert model.chain_disagreement_ > 0
    assert kept == 2 or not model.evidence_converged_


def test_a_chain_that_sticks_halfway_is_not_moving():
    def chain(*rates):
        return Chain(0.0, 0.0, None, None, None, {"acceptance_rate": np.array(rates)})

    assert chain(0.0, 0.9, 0.0, 0.9).moving
    assert not chain(0.9, 0.9, 0.0, 0.0).moving


def test_rows_with_rare_inputs_are_dealt_often_and_keep_their_weight():
    rare, model = np.arange(N) < 20, BayesianMLPRegressor()
    inputs = np.c_[X, rare]
    plan = model._plan(model._prepare(read_inputs(inputs), y, Design.read(inputs, y)))
    rows = plan.rows
    entries, weight = deal(np.random.default_rng(0), rows, plan.model)
    np.testing.assert_allclose(np.bincount(entries, weight), rows.weight)
    dealt = np.isin(entries, plan.data.table.source[rare[plan.data.table.given]])
    assert dealt.mean() > 5 * rare.mean()
    assert len(entries) < 1.1 * N


def test_chains_that_never_move_are_reported(freeze):
    freeze(100)
    with pytest.warns(ConvergenceWarning, match="No chain is moving"):
        model = brief(1).fit(X[:200], X[:200, 0] + y[:200])
    assert model.sample_stats_["divergences"].min() > 0
    assert not model.evidence_converged_


@pytest.mark.long
def test_a_hard_table_gets_more_steps_and_its_fit_can_be_repeated():
    model, rows = BayesianMLPRegressor(random_state=0), X[:300]
    easy = model.fit(rows, rows[:, 0] + np.random.default_rng(0).normal(size=300)).n_steps_
    hard = model.fit(rows, y[:300]).n_steps_
    assert hard > 2 * easy
    forecast = model.predict(rows)
    np.testing.assert_array_equal(
        model.set_params(n_steps=hard).fit(rows, y[:300]).predict(rows), forecast
    )


@pytest.mark.long
@pytest.mark.parametrize("sampler", ["hybrid", "minibatch"])
def test_progress_moves_within_a_chain(sampler, monkeypatch, capsys):
    from skbms._utils.parallel import tqdm

    shown, update = [], tqdm.update
    monkeypatch.setattr(tqdm, "update", lambda bar, n: (update(bar, n), shown.append(bar.n)))
    brief(sampler=sampler, n_chains=1, verbose=1).fit(X[:300], y[:300])
    assert shown == sorted(shown)
    assert len(set(shown)) > 20
    assert "100%" in capsys.readouterr().err
