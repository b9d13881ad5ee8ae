"""What every study shares: data, isolated and resumable measurement, and tables."""

import functools
import multiprocessing
import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

ROOT = Path(__file__).parent.parent
UCI = ("concrete", "energy", "yacht", "wine-quality-red", "kin8nm", "power-plant")
CORES = 2
#: Tanh units and normal noise on standardised data: the model of the evidence truths.
PLAIN = {"activation": "tanh", "noise": "gaussian"} | dict.fromkeys(
    ("target_transform", "target_support", "input_transform")
)
TWO_DEVICES = {"XLA_FLAGS": f"--xla_force_host_platform_device_count={CORES}"}


@functools.cache
def _code():
    """Changes with the package's source and with the studies'."""
    from skbms._core.compiled.jit import digest

    return "".join(digest(ROOT / folder)[:6] for folder in ("skbms", "benchmarks", "examples"))


def _record(function, args):
    return ROOT / "benchmarks" / "runs" / _code() / function.__name__ / joblib.hash(repr(args))


def resumable(function):
    """Keep each finished measurement, for as long as the code stays the same."""

    @functools.wraps(function)
    def wrapper(*args):
        path = _record(function, args)
        if not path.exists():
            result = function(*args)
            path.parent.mkdir(parents=True, exist_ok=True)
            joblib.dump(result, path)
        return joblib.load(path)

    return wrapper


class MissingData(FileNotFoundError):
    """A study needs a file from the data directory."""


def data_file(name):
    path = Path(os.environ.get("SKBMS_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        raise MissingData(f"{name} is not in the data directory (set SKBMS_DATA)")
    return path


def table(name):
    file = f"uci/{name}/data.csv" if name in UCI else f"evidence/{name}.csv"
    values = np.loadtxt(data_file(file), delimiter=",", skiprows=1)
    return values[:, :-1], values[:, -1]


def uci_split(name, split):
    X, y = table(name)
    test = np.loadtxt(data_file(f"uci/{name}/test_splits.txt"), dtype=int)[split]
    return np.delete(X, test, axis=0), np.delete(y, test), X[test], y[test]


def timed(function, *args, **kwargs):
    """The result, and the seconds that it took."""
    start = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - start


def fastest(function, repeats=5):
    return min(timed(function)[1] for _ in range(repeats))


def cpu_timed(function, *args, **kwargs):
    """The result, and the CPU seconds that it took."""
    start = time.process_time()
    result = function(*args, **kwargs)
    return result, time.process_time() - start


@functools.cache
def warm_up():
    """Load skbms's compiled code, whose cost the `startup` study reports apart."""
    from skbms import BayesianMLPClassifier, BayesianMLPRegressor, GAMLPRegressor

    X = np.random.default_rng(0).normal(size=(30, 2))
    model = BayesianMLPRegressor(1, n_steps=10).fit(X, X[:, 0])
    model.predict_interval(X), model.predict(X), model.log_predictive_density(X, X[:, 0])
    BayesianMLPClassifier(1, n_steps=10).fit(X, X[:, 0] > 0).predict(X)
    for kind, y in ((BayesianMLPRegressor, X[:, 0]), (BayesianMLPClassifier, X[:, 0] > 0)):
        kind(1, sampler="minibatch", n_steps=10, n_chains=1).fit(X, y)
    GAMLPRegressor(1, n_generations=2).fit(X, X[:, 0])


def _call(function, args):
    warnings.simplefilter("ignore")
    return function(*args)


def isolated(function, *args, cores=CORES, **environment):
    """Call in a new process that is held to ``cores`` cores, as is every peer."""
    if _record(function, args).exists():
        return function(*args)
    allowed, before = os.sched_getaffinity(0), dict(os.environ)
    os.sched_setaffinity(0, sorted(allowed)[:cores])
    os.environ.update(environment)
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_call, function, args).result()
    finally:
        os.sched_setaffinity(0, allowed)
        os.environ.clear()
        os.environ.update(before)


def each(function, cases):
    """The function of each tuple of arguments, in worker processes that have one thread each."""
    return joblib.Parallel(CORES)(joblib.delayed(_call)(function, case) for case in cases)


def typical(ratios):
    """Their geometric mean, with each held within a factor of 2 so that no table decides it."""
    return float(np.exp(np.log(np.clip(ratios, 0.5, 2)).mean()))


def markdown(rows):
    def cell(value):
        if not isinstance(value, float):
            return str(value)
        return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"

    frame = pd.DataFrame(rows)
    lines = [list(frame.columns), ["---"] * frame.shape[1]]
    lines += [[cell(value) for value in row] for row in frame.itertuples(index=False)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)
