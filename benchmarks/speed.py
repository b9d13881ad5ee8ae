"""Time and memory: kernels, start-up, scale, cores and prediction."""

import os
import subprocess
import sys
import tempfile

import numpy as np
from sklearn.datasets import make_friedman1

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, metrics

from .harness import CORES, fastest, isolated, resumable, timed, warm_up


def peak_megabytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024


@resumable
def _gradient(n, d, size):
    from numba import njit

    from skbms._core.model.likelihoods.protocol import LEVEL
    from skbms._core.model.likelihoods.regression import NOISES
    from skbms._core.model.model import Model
    from skbms._core.model.network import Network
    from skbms._core.model.rows import Rows
    from skbms._core.sampling.hamiltonian import differentiate
    from skbms._core.sampling.state import bind

    from .jax_peers import gradient_seconds

    @njit
    def loop(problem, work, theta, state, count):
        for _ in range(count):
            differentiate(problem, work, theta, state)

    rng, network, count = np.random.default_rng(0), Network(d, (size,)), 3_000_000 // n
    X, y = rng.normal(size=(n, d)), rng.normal(size=n)
    theta, normal = rng.normal(size=network.n_weights) / 3, NOISES["gaussian"]
    model = Model.build(normal, np.arange(d), (size,))
    bound, state = bind(model, Rows(X, np.stack([y, y]), np.ones(n))), normal.draw_states(rng, 1)[0]
    state[LEVEL] = 1.0
    ours = fastest(lambda: loop(*bound, theta, state, count)) / count
    return 1e6 * ours, 1e6 * gradient_seconds(X, y, theta, size, count)


def gradient(quick):
    sizes = [(1600, 13, 4), (1600, 13, 10), (927, 8, 50), (100_000, 13, 10)]
    for n, d, size in sizes[: 1 if quick else None]:
        ours, jax = isolated(_gradient, n, d, size, cores=1)
        shape = {"rows": f"{n:,}", "inputs": d, "units": size}
        yield shape | {"skbms (µs)": ours, "JAX (µs)": jax, "ratio": jax / ours}


_STARTUP = """
from time import perf_counter as now
import numpy as np
X = np.random.default_rng(0).normal(size=(30, 2))
start = now(); import skbms; print(now() - start)
model = skbms.BayesianMLPRegressor(n_steps=10)
start = now(); model.fit(X, X[:, 0]); print(now() - start)
start = now(); model.predict_interval(X); print(now() - start)
"""


@resumable
def _startup():
    with tempfile.TemporaryDirectory() as cache:
        command, env = (
            [sys.executable, "-Wignore", "-c", _STARTUP],
            {**os.environ, "NUMBA_CACHE_DIR": cache},
        )
        return [
            list(map(float, subprocess.check_output(command, env=env).split())) for _ in range(2)
        ]


def startup(quick):
    for process, seconds in zip(("first ever", "later"), _startup(), strict=True):
        steps = ("import (s)", "first fit (s)", "first interval (s)")
        yield {"process": process} | dict(zip(steps, seconds, strict=True))


@resumable
def _fit_seconds(n, d, search=False, n_jobs=CORES):
    warm_up()
    X, y = make_friedman1(n, d, noise=1.0, random_state=0)
    model = BayesianMLPRegressor(random_state=0, n_jobs=n_jobs)
    model = BayesFactorSearchCV(model, n_jobs=n_jobs) if search else model
    seconds = timed(model.fit, X, y)[1]
    X, y = make_friedman1(5000, d, noise=0.0, random_state=1)
    return seconds, peak_megabytes(), -metrics.neg_rmse(model, X, y)


def scale(quick):
    sizes = [*((10**k, 13) for k in range(3, 7)), (100_000, 100)]
    for n, d in sizes[: 1 if quick else None]:
        names = ("seconds", "peak MB", "RMSE against the truth")
        yield {"rows": f"{n:,}", "inputs": d} | dict(
            zip(names, isolated(_fit_seconds, n, d), strict=True)
        )


def cores(quick):
    for job in ("fit", "search")[: 1 if quick else None]:
        one, two = (isolated(_fit_seconds, 1000, 6, job == "search", k, cores=k)[0] for k in (1, 2))
        yield {"job": job, "one core (s)": one, "two cores (s)": two, "ratio": one / two}


@resumable
def _intervals(n, n_jobs):
    from .jax_peers import interval_seconds

    def draw_and_rank():
        for _ in range(n // 2000):
            np.quantile(rng.normal(size=(2000, 500)), [0.05, 0.95], axis=1)

    rng, (X, y) = np.random.default_rng(0), make_friedman1(n, 13, noise=1.0, random_state=0)
    model = BayesianMLPRegressor(random_state=0, n_jobs=n_jobs).fit(X[:1000], y[:1000])
    ours = fastest(lambda: model.predict_interval(X))
    numpy, numpyro = fastest(draw_and_rank, 3), interval_seconds(X, model.hidden_layer_sizes_)
    return {
        "cores": n_jobs,
        "skbms (s)": ours,
        "NumPy (s)": numpy,
        "NumPy / skbms": numpy / ours,
        "NumPyro (s)": numpyro,
        "NumPyro / skbms": numpyro / ours,
    }


def prediction(quick):
    return [isolated(_intervals, 10_000 if quick else 100_000, k, cores=k) for k in (1, CORES)]


STUDIES = {study.__name__: study for study in (gradient, startup, scale, cores, prediction)}
