"""Compiled float32 against the float64 reference."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import optimize

from skbms._core.compiled.activations import ACTIVATIONS
from skbms._core.compiled.jit import digest
from skbms._core.distributions.units import OPEN
from skbms._core.model.likelihoods.classes import Classes
from skbms._core.model.likelihoods.regression import NOISES
from skbms._core.model.model import Model
from skbms._core.model.network import Network
from skbms._core.model.rows import Rows
from skbms._core.optimize.objective import Objective

from . import reference

SHAPES = [(5, 1, ()), (33, 3, (1,)), (100, 6, (7,)), (1100, 5, (4, 9)), (64, 2, (3, 2, 5))]


@pytest.mark.parametrize("activation", ["tanh", "relu"])
def test_activations_are_accurate_everywhere(activation):
    x = np.concatenate([np.linspace(-12, 12, 20001), [-1e12, 1e12] * (activation == "tanh")])
    network = Network(1, (1,), activation=activation)
    got = network.outputs(np.array([[1.0, 0, 1, 0]]), x[:, None])[0, 0, : len(x)]
    np.testing.assert_allclose(got, reference.activate(x[:, None], activation)[:, 0], atol=2e-6)
    record = ACTIVATIONS[activation][0]
    slope = (record.value(x[:-2] + 1e-6) - record.value(x[:-2] - 1e-6)) / 2e-6
    np.testing.assert_allclose(record.slope(record.value(x[:-2])), slope, atol=2e-5)
    assert record.odd == np.allclose(record.value(-x), -record.value(x))


def check(network, likelihood, rows, state, log_likelihood, tolerance=1e-4):
    theta = 0.3 * np.random.default_rng(1).normal(size=network.n_weights)

    def expected(point):
        outputs = reference.outputs(network.named_weights(point), rows.X, network.activation)
        return likelihood.log_constant(rows, state[0]) - log_likelihood(*outputs)

    value, gradient = Objective(rows, network, likelihood).differentiate(theta, state)
    steps = 1e-5 * np.eye(len(theta))
    numeric = np.array([(expected(theta + h) - expected(theta - h)) / 2e-5 for h in steps])
    assert value == pytest.approx(expected(theta), rel=2e-5)
    np.testing.assert_allclose(gradient, numeric, atol=tolerance * abs(numeric).max())


def check_noise(noise, n, d, hidden, skip, activation, record, dof=4.0):
    rng, likelihood = np.random.default_rng(0), NOISES[noise]
    network = Network(d, hidden, skip, likelihood.scaled, activation)
    X, cells, weight = rng.normal(size=(n, d)), record(rng.normal(size=n)), rng.uniform(0.2, 2, n)
    shape = {"student": {"dof": dof}, "auto": {"tail": 0.6, "skew": -0.8}}.get(noise, {})
    state = np.array([2.5, shape.get("tail", dof), shape.get("skew", 0.0)])
    rows = Rows(X, cells.clip(-1e15, 1e15), weight)
    check(
        network,
        likelihood,
        rows,
        state,
        lambda *o: reference.log_likelihood(cells, *o, 2.5, weight, **shape),
        1e-4 if np.array_equal(*cells) else 3e-4,  # a narrow cell's mass is a small difference
    )


@pytest.mark.long
@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize(("skip", "activation"), [(False, "tanh"), (True, "auto")])
@pytest.mark.parametrize(("n", "d", "hidden"), SHAPES)
def test_misfit_and_gradient(n, d, hidden, skip, activation, noise):
    check_noise(noise, n, d, hidden, skip, activation, lambda y: np.stack([y, y]))


@pytest.mark.long
@pytest.mark.parametrize(
    ("noise", "dof"), [*((noise, 4.0) for noise in NOISES), ("student", 1.1), ("student", 40.0)]
)
@pytest.mark.parametrize("step", [0.0, 0.002, 0.05, 0.7])
def test_misfit_and_gradient_of_rounded_and_censored_rows(noise, dof, step):
    def record(y):
        low, high = np.where(y < -0.6, -np.inf, y - step / 2), np.where(y > 1, np.inf, y + step / 2)
        return np.stack([low, high])

    check_noise(noise, 90, 3, (4,), False, "relu", record, dof)


@pytest.mark.parametrize("n_classes", [2, 3, 6])
@pytest.mark.parametrize(("hidden", "skip"), [((), False), ((5, 3), True)])
def test_misfit_and_gradient_of_classes(n_classes, hidden, skip):
    rng, likelihood = np.random.default_rng(0), Classes(n_classes)
    X, y, weight = rng.normal(size=(70, 3)), rng.integers(n_classes, size=70), rng.random(70)
    network = Network(3, hidden, skip, False, "auto", likelihood.n_means)

    def log_likelihood(logits, _):
        return 0.7 * reference.log_chances(logits.reshape(70, -1))[np.arange(70), y] @ weight

    check(network, likelihood, Rows(X, np.eye(n_classes)[y].T, weight), np.r_[0.7], log_likelihood)


def test_the_references_skewed_noise_peaks_where_it_should():
    law = reference.noise(2.0, 0.5, tail=0.8, skew=1.5)
    assert optimize.minimize_scalar(lambda x: -law.logpdf(x), (1, 3)).x == pytest.approx(
        2, abs=1e-5
    )


def test_the_digest_covers_subfolders(tmp_path):
    (tmp_path / "deep").mkdir()
    before = digest(tmp_path)
    (tmp_path / "deep" / "kernel.py").write_text("x = 1")
    assert digest(tmp_path) != before


def run(program, **environment):
    command, env = [sys.executable, "-c", program], os.environ | environment
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.long
def test_lanes_follow_the_target_and_name_the_cache():
    program = "from skbms._core.compiled.kernels import *; print(LANES, evaluate.__qualname__)"
    narrow = run(program, NUMBA_CPU_NAME="generic").stdout.split()
    wide = run(program, NUMBA_CPU_FEATURES="+avx512f").stdout.split()
    assert (narrow[0], wide[0]) == ("8", "16")
    assert narrow[1] != wide[1]


@pytest.mark.long
def test_without_the_compiler_it_says_so():
    program = "import skbms; print('imported'); skbms.GAMLPRegressor().fit([[0], [1]], [0, 1])"
    result = run(program, NUMBA_DISABLE_JIT="1")
    assert result.stdout == "imported\n"
    assert "cannot fit or predict with NUMBA_DISABLE_JIT=1" in result.stderr


def test_rows_deep_under_a_floor_leave_no_subnormal_numbers():
    """Those are slow to multiply."""
    model = Model.build(NOISES["auto"], np.arange(1), (4,))
    X = np.random.default_rng(0).normal(size=(2000, 1)).astype(np.float32)
    ends = np.stack([np.full(2000, -OPEN), np.geomspace(1, 1e4, 2000)]).astype(np.float32)
    objective = Objective(Rows(X, ends, np.ones(2000)), model.network, model.likelihood)
    objective.differentiate(np.full(model.network.n_weights, 0.1), np.array([1.0, 0.1, 0.0]))
    sizes = abs(objective.tape[model.network.output.target :, :2000])
    assert sizes[sizes > 0].min() >= np.finfo(np.float32).tiny
