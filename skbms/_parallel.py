"""Running a flat list of independent tasks through joblib."""

import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_memory
from tqdm.auto import tqdm

from ._core.interrupt import Stop
from ._core.jit import SOURCE_DIGEST


class Task(NamedTuple):
    """``function(*data, *args)``. Tasks should share one ``data`` tuple where they can."""

    function: Callable[..., Any]
    data: tuple[Any, ...]
    args: tuple[Any, ...]


def _call(function: Callable[..., Any], data: Any, args: Any, version: str) -> Any:
    """``version`` is there to enter the key of a cached result."""
    return function(*data, *args)


def _execute(
    index: int, data: Any, job: tuple[Any, ...], stop: Stop, caller: int
) -> tuple[int, Any, list[Warning]]:
    """A task's result or exception, and the warnings that another process would swallow."""
    call, function, args = job
    remote = os.getpid() != caller
    with warnings.catch_warnings(record=True) if remote else nullcontext([]) as caught:
        try:
            with stop.watched():
                result = call(function, data, args, SOURCE_DIGEST)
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
    distinct = {id(task.data): task.data for task in tasks}
    futures = {
        key: client.submit(partial(tuple, data), pure=False) for key, data in distinct.items()
    }
    return [futures[id(task.data)] for task in tasks]


def run_tasks(
    tasks: Sequence[Task],
    n_jobs: int | None,
    *,
    memory: Any = None,
    progress: str | None = None,
    prefer: str = "threads",
) -> list[Any]:
    """Each task's result, or the exception that it raised. ``progress`` labels a bar."""
    backend, _ = get_active_backend()
    # Inside another parallel loop's worker, the cores are already taken.
    nested = backend.nesting_level and backend.uses_threads
    n_jobs = 1 if nested else effective_n_jobs(n_jobs)
    call = _call if memory is None else check_memory(memory).cache(_call)
    stop, results = Stop(), [None] * len(tasks)
    shared = _share(tasks, backend) if n_jobs > 1 else [task.data for task in tasks]
    calls = (
        delayed(_execute)(index, data, (call, task.function, task.args), stop, os.getpid())
        for index, (task, data) in enumerate(zip(tasks, shared, strict=True))
    )
    streaming = "generator_unordered" if backend.supports_return_generator else "list"
    raised: list[Warning] = []
    try:
        finished = Parallel(n_jobs, prefer=prefer, batch_size=1, return_as=streaming)(calls)
        if progress is not None:
            finished = tqdm(finished, desc=progress, total=len(tasks), unit="task")
        for index, result, caught in finished:
            results[index] = result
            raised += caught
    finally:
        stop.request()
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
