"""Time and memory: kernels, start-up, options, scale, cores and every entry point."""

import io
import os
import subprocess
import sys
import tempfile

import numpy as np
from sklearn.datasets import make_friedman1

from skbms import (
    BayesFactorSearchCV,
    BayesianMLPRegressor,
    GAMLPRegressor,
    compare_models,
    diagnostics,
    inspection,
    metrics,
    plot,
)
from skbms.datasets import make_teacher

from .harness import CORES, fastest, isolated, resumable, timed, warm_up


def peak_megabytes():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) for line in status if "VmHWM" in line) / 1024


@resumable
def _gradient(n, d, size):
    from numba import njit
    from skbms._core.hamiltonian import differentiate
    from skbms._core.likelihood import new_noise
    from skbms._core.network import Network
    from skbms._core.priors import WeightPrior
    from skbms._core.state import Model, bind

    from .jax_peers import gradient_seconds

    @njit
    def loop(problem, work, theta, noise, count):
        for _ in range(count):
            differentiate(problem, work, theta, noise, True)

    rng, network, count = np.random.default_rng(0), Network(d, (size,)), 3_000_000 // n
    X, y, theta = (
        rng.normal(size=(n, d)),
        rng.normal(size=n),
        rng.normal(size=network.n_weights) / 3,
    )
    state = bind(Model(network, WeightPrior.build(network, "ard")), X, y)
    ours = fastest(lambda: loop(*state, theta, new_noise(1.0), count)) / count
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
model = skbms.BayesianMLPRegressor(1, n_steps=10)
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
def _fit_seconds(n, d, parameters, search=False, n_jobs=CORES, repeat=0):
    warm_up()
    X, y = make_friedman1(n, d, noise=1.0, random_state=0)
    model = BayesianMLPRegressor(random_state=0, n_jobs=n_jobs, **parameters)
    if search:
        model = BayesFactorSearchCV(
            model, {"hidden_layer_sizes": [0, 1, 2, 3, 4, 6]}, n_jobs=n_jobs
        )
    seconds = timed(model.fit, X, y + 5)[1]
    X, y = make_friedman1(5000, d, noise=0.0, random_state=1)
    return seconds, peak_megabytes(), -metrics.neg_rmse(model, X, y + 5)


def options(quick):
    settings = [
        {},
        {"noise": "student"},
        {"noise": "heteroscedastic"},
        {"target_transform": "log"},
        {"target_transform": "boxcox"},
        {"skip_connection": True},
    ]
    seconds = [isolated(_fit_seconds, 2000, 10, s)[0] for s in settings[: 2 if quick else None]]
    for setting, value in zip(settings, seconds, strict=False):
        name = "".join(f"`{key}={option!r}`" for key, option in setting.items()) or "default"
        yield {"option": name, "seconds": value, "times the default": value / seconds[0]}


def scale(quick):
    for n in (1000, 10_000, 100_000)[: 1 if quick else None]:
        seconds, memory, error = isolated(_fit_seconds, n, 13, {"hidden_layer_sizes": 8})
        yield {
            "rows": f"{n:,}",
            "seconds": seconds,
            "peak MB": memory,
            "RMSE against the truth": error,
        }


def cores(quick):
    for job in ("fit", "search")[: 1 if quick else None]:
        task = (_fit_seconds, 1000, 6, {}, job == "search")
        runs = [[isolated(*task, k, repeat, cores=k)[0] for k in (1, 2)] for repeat in range(3)]
        one, two = np.min(runs, axis=0)
        yield {"job": job, "one core (s)": one, "two cores (s)": two, "ratio": one / two}


@resumable
def _large_prediction(n):
    X, y = make_friedman1(n, 13, noise=1.0, random_state=0)
    model = BayesianMLPRegressor(random_state=0, n_steps=500).fit(X[:500], y[:500])
    model.predict_interval(X[:1])
    return timed(model.predict_interval, X)[1], peak_megabytes()


def large_prediction(quick):
    for n in (200_000, 2_000_000)[: 1 if quick else None]:
        seconds, memory = isolated(_large_prediction, n)
        yield {"rows": f"{n:,}", "seconds": seconds, "peak MB of the process": memory}


@resumable
def _entry_points(n, d):
    from sklearn.linear_model import Lasso, Ridge

    warm_up()
    X, y = make_teacher(n, d, 2, noise=0.3, random_state=0)
    model = BayesianMLPRegressor(4, random_state=0, n_jobs=CORES)
    search = BayesFactorSearchCV(model, {"hidden_layer_sizes": [0, 1, 2]}, n_jobs=CORES)
    genetic = GAMLPRegressor(4, random_state=0)

    def drawing(display, *args):
        return lambda: display.from_estimator(*args).figure_.savefig(io.BytesIO())

    calls = {
        "`fit`, 4 units": lambda: model.fit(X, y),
        "search, 0 to 2 units": lambda: search.fit(X, y),
        "genetic `fit`, 4 units": lambda: genetic.fit(X, y),
        "genetic `predict`": lambda: genetic.predict(X),
        "`predict`": lambda: model.predict(X),
        "`predict`, one row": lambda: model.predict(X[:1]),
        "`predict` with std": lambda: model.predict(X, return_std=True),
        "`predict_interval`": lambda: model.predict_interval(X),
        "`predict_interval`, one row": lambda: model.predict_interval(X[:1]),
        "`predict_quantiles`, 5": lambda: model.predict_quantiles(X, [0.1, 0.3, 0.5, 0.7, 0.9]),
        "`predict_cdf`": lambda: model.predict_cdf(X, y),
        "`log_predictive_density`": lambda: model.log_predictive_density(X, y),
        "`sample_y`, 100": lambda: model.sample_y(X, 100),
        "`is_extrapolating`": lambda: model.is_extrapolating(X),
        "`neg_rmse`": lambda: metrics.neg_rmse(model, X, y),
        "`neg_crps`": lambda: metrics.neg_crps(model, X, y),
        "`check_redundancy`": lambda: diagnostics.check_redundancy(model),
        "`input_relevance`": lambda: inspection.input_relevance(model, X),
        "`response_curve`": lambda: inspection.response_curve(model, X, 0),
        "`compare_models`, two linear": lambda: repr(compare_models([Ridge(), Lasso()], X, y)),
        "`EvidenceDisplay`": drawing(plot.EvidenceDisplay, search),
        "`ForecastDisplay`": drawing(plot.ForecastDisplay, model, X, y),
        "`CalibrationDisplay`": drawing(plot.CalibrationDisplay, model, X, y),
        "`ResidualDisplay`": drawing(plot.ResidualDisplay, model, X, y),
    }
    return {name: timed(call)[1] for name, call in calls.items()}


def entry_points(quick):
    shapes = [(100, 3), (100, 100), (2000, 13), (2000, 100), (100_000, 3)][: 1 if quick else None]
    columns = {f"{n:,} x {d}": isolated(_entry_points, n, d, MPLBACKEND="agg") for n, d in shapes}
    for name in next(iter(columns.values())):
        yield {"seconds for": name} | {shape: times[name] for shape, times in columns.items()}


@resumable
def _rounds():
    """The seconds of every task in a search, round by round."""
    from unittest import mock

    from skbms.datasets import make_river
    from skbms.model_selection import _race

    rounds = []

    def run_timed(tasks, *_, **__):
        done = [timed(task.function, *task.data, *task.args) for task in tasks]
        rounds.append([seconds for _, seconds in done])
        return [result for result, _ in done]

    warm_up()
    river = make_river(random_state=0)
    grid = {
        "hidden_layer_sizes": [0, 1, 2, 3, 4, 6],
        "noise": ["gaussian", "student", "heteroscedastic"],
    }
    search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), grid)
    with mock.patch.object(_race, "run_tasks", run_timed):
        total = timed(search.fit, river.data, river.target)[1]
    return rounds, total - sum(map(sum, rounds))


def workers(quick):
    """Measured task sizes, dealt in order to whichever worker is free first."""
    rounds, serial = isolated(_rounds, cores=1)
    sizes = np.concatenate(rounds)
    for count in (1, 2, 8, 64):
        total = serial
        for tasks in rounds:
            busy = np.zeros(count)
            for seconds in tasks:
                busy[busy.argmin()] += seconds
            total += busy.max()
        yield {
            "workers": count,
            "projected seconds": total,
            "speed-up": (serial + sizes.sum()) / total,
            "tasks by round": ", ".join(str(len(tasks)) for tasks in rounds),
            "median task (s)": np.median(sizes),
            "longest task (s)": sizes.max(),
        }


STUDIES = {
    study.__name__: study
    for study in (gradient, startup, options, scale, cores, large_prediction, entry_points, workers)
}
