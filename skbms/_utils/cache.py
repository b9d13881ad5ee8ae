"""Keeping finished chains on disk.

Only the package's own functions of plain arrays are cached. Pipelines and scorers run every
time, so a result can never outlive an edit to a user's code.
"""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_memory

from .._core.compiled.jit import LANES, digest

_memory: ContextVar[Any] = ContextVar("memory", default=None)
current_memory = _memory.get


@contextmanager
def remembering(memory: Any) -> Iterator[None]:
    """Within this, `call` uses a directory or a joblib.Memory, unless that is None."""
    token = _memory.set(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)
    try:
        yield
    finally:
        _memory.reset(token)


@cache
def _version() -> tuple[str, int]:
    return digest(Path(__file__).parents[1]), LANES


def _sealed(function: Callable[..., Any], args: Any, version: Any) -> tuple[bytes, bytes]:
    """``version`` is there to enter the key."""
    content = pickle.dumps(function(*args))
    return hashlib.sha256(content).digest(), content


def call(function: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    """``function(*args)``, from the cache if it holds an undamaged result."""
    if current_memory() is None:
        return function(*args)
    cached = check_memory(current_memory()).cache(_sealed)
    seal, content = cached(function, args, _version())
    if hashlib.sha256(content).digest() != seal:
        cached.call_and_shelve(function, args, _version()).clear()
        seal, content = cached(function, args, _version())
    return pickle.loads(content)
