"""How the engine is compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

F = TypeVar("F", bound=Callable[..., Any])

#: Changes whenever any file of the engine does.
SOURCE_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
).hexdigest()[:10]

#: Fast arithmetic, short of assuming that NaN and infinity never occur.
FAST_MATH = ("reassoc", "contract", "arcp", "nsz", "afn")

# numba compiles a callee again for each literal argument. These constants are not literals.
ZERO, ONE, TRUE = cast(int, np.int64(0)), cast(int, np.int64(1)), cast(bool, np.True_)

_OPTIONS: dict[str, Any] = {
    "fastmath": set(FAST_MATH),
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Compiled code never allocates, so it needs no reference counts. That makes it
    # quicker to compile and lets threads share arrays without atomic operations.
    "_nrt": False,
}


def _compile(function: F, **options: Any) -> F:
    return cast(F, njit(**_OPTIONS, **options)(function))


def inner(function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return _compile(function, no_cpython_wrapper=True)


def inlined(function: F) -> F:
    """Like `inner`, for a function with one caller and many callees.

    numba optimises all callees again at every level of the call tree, so saving a level
    shortens the wait for a first fit.
    """
    return _compile(function, inline="always")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    # numba notices edits to the kernel's own file only, not to the files of its callees.
    # It names cache files after the function, so the digest retires stale ones.
    function.__qualname__ += f"_{SOURCE_DIGEST}"
    try:
        return _compile(function, cache=True, nogil=True)
    except RuntimeError:  # nowhere to write a cache
        return _compile(function, nogil=True)
