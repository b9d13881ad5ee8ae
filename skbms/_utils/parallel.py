"""Running a flat list of independent tasks through joblib."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from joblib import ParallelBackendBase, cpu_count, effective_n_jobs, parallel_config
from sklearn.utils.parallel import Parallel, delayed
from tqdm.auto import tqdm

from .._core.interrupt import Stop, reporting_to
from .cache import call, current_memory, remembering


class Task(NamedTuple):
    """``function(*data, *args)``. Tasks should share the objects in ``data`` where they can."""

    function: Callable[..., Any]
    data: tuple[Any, ...]
    args: tuple[Any, ...]
    cached: bool = True  # only for our own code on arrays: a user's code may have been edited


class _Progress:
    """A bar that also moves within the tasks of this process. Other processes get no bar."""

    def __init__(self, label: str | None = None, n_tasks: int = 0) -> None:
        layout = "{l_bar}{bar}| {elapsed}<{remaining}"
        self.bar = tqdm(desc=label, total=100, bar_format=layout) if label else None
        self.done = [0.0] * n_tasks

    def __reduce__(self) -> tuple[Any, ...]:
        return _Progress, ()

    def move(self, index: int, done: float, most: float = 0.95) -> None:
        if self.bar is not None:
            with self.bar.get_lock():
                self.done[index] = max(self.done[index], min(done, most))
                self.bar.update(int(100 * sum(self.done) / len(self.done)) - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


def _execute(
    index: int, data: Any, job: tuple[Any, ...], stop: Stop, caller: int, bar: _Progress
) -> tuple[int, Any, list[Warning]]:
    """A task's result or exception, and the warnings that another process would swallow."""
    function, args, cached, memory = job
    remote = os.getpid() != caller
    with warnings.catch_warnings(record=True) if remote else nullcontext([]) as caught:
        try:
            with stop.watched(), remembering(memory), reporting_to(partial(bar.move, index)):
                result = call(function, (*data, *args)) if cached else function(*data, *args)
        except Exception as error:
            result = error
    return index, result, [w.message for w in caught or () if isinstance(w.message, Warning)]


def _share(tasks: Sequence[Task], backend: Any) -> list[Any]:
    """Each task's data. For dask it is a future, so that the data crosses the network once.

    joblib would scatter it instead, and scattered data is lost with the worker that holds it.
    """
    client = getattr(backend, "client", None)
    if client is None:
        return [task.data for task in tasks]
    keys = [tuple(map(id, task.data)) for task in tasks]
    distinct = {key: task.data for key, task in zip(keys, tasks, strict=True)}
    futures = {
        key: client.submit(partial(tuple, data), pure=False) for key, data in distinct.items()
    }
    return [futures[key] for key in keys]


def _backend() -> Any:
    """The backend that the user or an outer loop chose, or None."""
    with parallel_config() as settings:
        return settings["backend"] if isinstance(settings["backend"], ParallelBackendBase) else None


def _n_workers(n_jobs: int | None) -> int:
    """Inside another parallel loop's worker, the cores are already taken."""
    backend = _backend()
    return (
        1
        if backend and backend.nesting_level and backend.uses_threads
        else int(effective_n_jobs(n_jobs))
    )


def map_threads(function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int | None) -> Any:
    """For work of a millisecond an item, which joblib's dispatch would outweigh."""
    if len(items) < 2 or (count := min(_n_workers(n_jobs), cpu_count(), len(items))) == 1:
        return list(map(function, items))
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, items))


def run_tasks(
    tasks: Sequence[Task],
    n_jobs: int | None,
    *,
    progress: str | None = None,
    prefer: str = "threads",
) -> list[Any]:
    """Each task's result, or the exception that it raised. ``progress`` labels a bar."""
    backend, n_jobs = _backend(), _n_workers(n_jobs)
    memory = current_memory()
    stop, results = Stop(), [None] * len(tasks)
    shared = _share(tasks, backend) if n_jobs > 1 else [task.data for task in tasks]
    bar = _Progress(progress, len(tasks))
    calls = (
        delayed(_execute)(
            index, data, (task.function, task.args, task.cached, memory), stop, os.getpid(), bar
        )
        for index, (task, data) in enumerate(zip(tasks, shared, strict=True))
    )
    streaming = (
        "generator_unordered" if not backend or backend.supports_return_generator else "list"
    )
    raised: list[Warning] = []
    try:
        finished = Parallel(n_jobs, prefer=prefer, batch_size=1, return_as=streaming)(calls)
        for index, result, caught in finished:
            results[index] = result
            raised += caught
            bar.move(index, 1.0, 1.0)
    finally:
        stop.request()
        bar.close()
    warn_once(raised)
    return results


def warn_once(raised: Iterable[Warning]) -> None:
    for warning in {(type(w), str(w)): w for w in raised}.values():
        warnings.warn(warning, stacklevel=3)


def raise_first(results: list[Any]) -> list[Any]:
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results
