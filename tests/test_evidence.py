"""The evidence against brute force, quadrature and importance sampling."""

import numpy as np
import pytest
from scipy.special import boxcox

from benchmarks.harness import table
from skbms._core.sampling.chain import Chain
from skbms._core.sampling.evidence import not_stuck, pool

from .conftest import plain, quick
from .reference import brute_force_evidence

#: For teacher.csv under prior="gaussian", by quadrature and by importance sampling.
TRUTHS = {0: -1338.811, 1: -1219.74, 2: -752.88, 4: 157.86}

x = np.array([-1.9, -1.1, -0.6, -0.2, 0.3, 0.7, 1.2, 2.0])
y = np.array([1.1, 0.7, 1.6, 1.9, 4.4, 3.1, 6.5, 3.9])


def tiny(size=1, **parameters):
    model = plain(size, n_steps=20_000, n_draws=5, random_state=0, **parameters)
    return model.fit(x[:, None], y).log_evidence_


@pytest.mark.long
@pytest.mark.parametrize(
    ("size", "prior", "noise", "skip"),
    [
        (1, "gaussian", "gaussian", False),
        (2, "gaussian", "gaussian", False),
        (2, "ard", "gaussian", False),
        (1, "ard", "gaussian", True),
        (1, "ard", "student", False),
        (1, "ard", "heteroscedastic", False),
    ],
)
def test_tiny_networks(size, prior, noise, skip):
    truth = brute_force_evidence(x, y, size, prior, noise, skip)
    assert tiny(size, prior=prior, noise=noise, skip_connection=skip) == pytest.approx(
        truth, abs=0.15
    )


@pytest.mark.long
@pytest.mark.parametrize("noise", ["gaussian", "student", "auto"])
@pytest.mark.parametrize("support", [None, {"floor": 2}, {"floor": 1, "ceiling": 4, "step": 1}])
def test_the_default_network_and_every_way_of_recording(noise, support):
    limits = {"floor": -np.inf, "ceiling": np.inf, "step": 0} | (support or {})
    seen = (y.round() if limits["step"] else y).clip(limits["floor"], limits["ceiling"])
    low = np.where(seen == limits["floor"], -np.inf, seen - limits["step"] / 2)
    cells = low, np.where(seen == limits["ceiling"], np.inf, seen + limits["step"] / 2)
    truth = brute_force_evidence(x, seen, 2, "ard", noise, cells=cells, activation="auto")
    model = plain(2, noise=noise, activation="auto", target_support=support, n_steps=10_000)
    got = model.set_params(n_draws=5, random_state=0).fit(x[:, None], seen).log_evidence_
    assert got == pytest.approx(truth, abs=0.2)


@pytest.mark.long
def test_weights_against_brute_force():
    weight = np.array([1, 3, 1, 2, 1, 1, 4, 1.0])
    model = plain(1, n_steps=20_000, n_draws=5, random_state=0)
    counts = weight * weight.sum() / (weight @ weight)
    truth = brute_force_evidence(x, y, 1, "ard", power=counts)
    assert model.fit(x[:, None], y, 0.3 * weight).log_evidence_ == pytest.approx(truth, abs=0.15)


@pytest.mark.long
@pytest.mark.parametrize(("name", "power", "offset"), [("log", 0.0, 0.0), ("boxcox", 0.3, 0.5)])
def test_a_transform_brings_its_jacobian(name, power, offset):
    truth = brute_force_evidence(x, boxcox(y + offset, power), 1, "ard")
    truth += (power - 1) * np.log(y + offset).sum()
    got = tiny(target_transform=name, boxcox_power=power, target_offset=offset)
    assert got == pytest.approx(truth, abs=0.15)


@pytest.mark.long
def test_a_weighted_likelihood():
    truth = brute_force_evidence(x, y, 1, "ard", power=0.5)
    once = np.log(4) + 5  # the rest is stated for all 8 rows
    assert (tiny(effective_n_samples=4) + once) / 2 - once == pytest.approx(truth, abs=0.15)


@pytest.mark.long
@pytest.mark.parametrize("size", TRUTHS)
def test_teacher(size):
    model = plain(size, prior="gaussian", random_state=0).fit(*table("teacher"))
    assert model.log_evidence_ == pytest.approx(TRUTHS[size], abs=1 if size else 0.05)
    assert model.evidence_converged_


def test_annealing_agrees_with_quadrature(small):
    model = plain(0, prior="gaussian", n_steps=5000, random_state=0).fit(*small)
    assert model.chain_log_evidence_.mean() == pytest.approx(model.log_evidence_, abs=0.25)


@pytest.mark.long
@pytest.mark.parametrize("size", [1, pytest.param(4, marks=pytest.mark.slow)])
def test_two_errors_cover_the_truth(size):
    model, covered = plain(size, prior="gaussian", n_draws=10, n_jobs=2), 0
    for seed in range(20):
        model.set_params(random_state=seed).fit(*table("teacher"))
        covered += abs(model.log_evidence_ - TRUTHS[size]) <= 2 * model.log_evidence_se_
    assert covered >= 17


def test_short_and_single_runs_are_flagged(small):
    assert not quick(n_steps=50).fit(*small).evidence_converged_
    alone = quick(n_steps=2000, n_chains=1).fit(*small)
    assert not alone.evidence_converged_
    assert alone.log_evidence_se_ == np.inf


def chain(log_evidence, fits):
    return Chain(log_evidence, 0.0, None, None, np.array(fits, dtype=float), {})


def test_disagreeing_or_rising_chains_have_not_converged():
    assert pool([chain(z, [0, 0]) for z in (0, 0.2, 0.4, 0.1)], 1000).converged
    assert not pool([chain(z, [0, 0]) for z in (0, 5, 9, 2)], 1000).converged
    assert not pool([chain(z, [0, 20 + z]) for z in (0, 0.2, 0.4, 0.1)], 1000).converged


def test_only_a_chain_far_below_the_others_is_dropped():
    chains = [chain(z, [z]) for z in (0, -30, -500)]
    assert [c.log_evidence for c in not_stuck(chains, 1000, 400)] == [0, -30]


def test_on_few_rows_a_flexible_chain_that_fits_closely_does_not_oust_the_rest():
    chains = [chain(np.nan, [fit]) for fit in (30, 0, -5, -100)]
    assert len(not_stuck(chains, 35, 400)) == 3
    assert len(not_stuck(chains, 35, 5)) == 1


def paper(size, **parameters):
    return plain(size, sampler="am", prior="gaussian", random_state=0).set_params(**parameters)


@pytest.mark.long
@pytest.mark.parametrize(("size", "tolerance"), [(0, 0.1), (1, 1.0)])
def test_chib_jeliazkov(size, tolerance):
    model = paper(size).fit(*table("teacher"))
    assert model.log_evidence_ == pytest.approx(TRUTHS[size], abs=tolerance)
    assert model.evidence_converged_


@pytest.mark.long
def test_chib_jeliazkov_is_flagged_for_a_redundant_network():
    assert not paper(8).fit(*table("teacher")).evidence_converged_


@pytest.mark.long
def test_chib_jeliazkov_under_the_uniform_prior_matches_the_closed_form(small):
    from scipy.special import gammaln

    X, target = ((a - a.mean(axis=0)) / a.std(axis=0) for a in small)
    design = np.column_stack([X, np.ones(len(X))])
    (n, p), squares = design.shape, np.linalg.lstsq(design, target, rcond=None)[1][0]
    shape = 0.05 + (n - p) / 2
    truth = (
        gammaln(shape) - gammaln(0.05) + 0.05 * np.log(5e-4) - shape * np.log(5e-4 + squares / 2)
    )
    truth -= (n - p) / 2 * np.log(2 * np.pi) + np.linalg.slogdet(design.T @ design)[1] / 2
    got = paper(0, prior="uniform").fit(X, target).log_evidence_
    assert got == pytest.approx(truth - p * np.log(200), abs=0.1)


@pytest.mark.long
def test_both_samplers_agree_under_ard(small):
    hybrid = paper(0, prior="ard", sampler="hybrid", n_steps=8000).fit(*small)
    assert paper(0, prior="ard").fit(*small).log_evidence_ == pytest.approx(
        hybrid.log_evidence_, abs=0.3
    )
