"""The same answer on any backend, resuming, interrupting and warnings."""

import os
import signal
import subprocess
import sys
import threading
import time
import warnings

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config
from sklearn.linear_model import Lasso, Ridge

from skbms import BayesFactorSearchCV, compare_models
from skbms._core.sampling import annealing
from skbms._utils.parallel import Task, run_tasks

from .conftest import quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def outcome(data, n_jobs, memory=None, **parameters):
    search = BayesFactorSearchCV(
        quick(**parameters), {"hidden_layer_sizes": [0, 2]}, n_jobs=n_jobs, memory=memory
    )
    results = search.fit(*data).cv_results_
    figures = [results[key] for key in ("log_evidence", "log_evidence_bound", "held_out_density")]
    return [*np.nan_to_num(np.ravel(figures)), *search.predict(data[0])]


def everything(data, n_jobs):
    scores = compare_models([Ridge(), Lasso(0.1)], *data, n_jobs=n_jobs).scores.ravel()
    return [*outcome(data, n_jobs), quick(n_jobs=n_jobs).fit(*data).log_evidence_, *scores]


@pytest.mark.long
@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_backends_agree(small, backend):
    with parallel_config(backend):
        parallel = everything(small, 2)
    assert parallel == everything(small, 1)


@pytest.mark.long
def test_only_an_unseeded_fit_uses_the_global_random_state(small):
    def unseeded(seed):
        np.random.seed(seed)  # noqa: NPY002
        return outcome(small, 2, random_state=None)

    assert unseeded(0) == unseeded(0) != unseeded(1)
    before = np.random.get_state()  # noqa: NPY002
    outcome(small, 2)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


@pytest.fixture
def client():
    from distributed import Client, LocalCluster

    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client, parallel_config("dask"):
        yield client


class Counted:
    """Notes in a file each time that the process which made it pickles it."""

    def __init__(self, path, owner):
        self.path, self.owner = path, owner

    def __reduce__(self):
        if os.getpid() == self.owner:
            with open(self.path, "a") as file:
                file.write(".")
        return Counted, (self.path, self.owner)


@pytest.mark.long
def test_dask(small, client, tmp_path):
    remote = everything(small, -1)
    with parallel_config("sequential"):
        assert remote == everything(small, 1)
        expected = outcome(small, 1, n_steps=8000)

    def times_pickled(n_tasks):
        data = (Counted(tmp_path / str(n_tasks), os.getpid()),)
        assert run_tasks([Task(bool, data, ())] * n_tasks, -1) == [True] * n_tasks
        return len((tmp_path / str(n_tasks)).read_text())

    assert times_pickled(30) == times_pickled(2)

    pids, killed = client.run(os.getpid), []

    def kill_the_worker_with_the_data():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            busy, holding = client.processing(), client.has_what()
            for worker, pid in pids.items():
                has_data = any("tuple" in str(key) for key in holding.get(worker, ()))
                if not killed and has_data and len(busy.get(worker, ())) > 1:
                    os.kill(pid, signal.SIGKILL)
                    killed.append(pid)

    killer = threading.Thread(target=kill_the_worker_with_the_data)
    killer.start()
    survived = outcome(small, -1, n_steps=8000)
    killer.join()
    assert killed
    assert survived == expected


@pytest.mark.long
@pytest.mark.parametrize("seed", [0, None])
def test_memory_reuses_only_the_same_work(small, tmp_path, monkeypatch, seed):
    runs, anneal = [], annealing.anneal
    monkeypatch.setattr(annealing, "anneal", lambda *run: runs.append(run) or anneal(*run))

    def cached(data, **parameters):
        runs.clear()
        return outcome(data, 1, str(tmp_path), random_state=seed, **parameters), len(runs)

    first, count = cached(small)
    assert count >= 8
    assert cached(small) == (first, 0)
    assert cached(small, prior="gaussian")[1] >= 8
    assert cached((small[0], np.append(small[1][:-1], 1.0)))[1] >= 8


@pytest.mark.long
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_workers():
    """The fit would take hours, so finishing at all shows that its threads stopped."""
    program = """
import os, signal, threading
from skbms import BayesianMLPRegressor
from skbms.datasets import make_teacher
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = make_teacher(5000, random_state=0)
model = BayesianMLPRegressor(n_steps=10, n_draws=2, n_jobs=2, effective_n_samples=None).fit(X, y)
threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    model.set_params(n_steps=10**8).fit(X, y)
except KeyboardInterrupt:
    for thread in threading.enumerate()[1:]:
        thread.join()
    print(model.n_steps_)
"""
    assert subprocess.check_output([sys.executable, "-c", program], timeout=200).strip() == b"10"


def _threads_used():
    def identify():
        time.sleep(0.02)
        return threading.get_ident()

    return len(set(run_tasks([Task(identify, (), ())] * 6, 2)))


@pytest.mark.long
def test_no_threads_are_added_inside_another_loops_worker():
    assert _threads_used() == 2
    assert Parallel(2)(delayed(_threads_used)() for _ in range(2)) == [1, 1]


class Noisy(Ridge):
    def fit(self, X, y):
        warnings.warn("from a worker", UserWarning, stacklevel=1)
        return super().fit(X, y)


@pytest.mark.long
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_workers_warnings_arrive_once(small, n_jobs):
    with pytest.warns(UserWarning, match="from a worker") as caught:
        compare_models([Noisy(), Ridge()], *small, n_jobs=n_jobs)
    assert len(caught) == 1
