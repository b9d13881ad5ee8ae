"""How the engine is compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numpy as np
from numba import config, njit
from numba.core.codegen import get_host_cpu_features
from numba.extending import overload


def digest(folder: Path) -> str:
    """Changes whenever any source file in or below the folder does."""
    source = b"".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(source).hexdigest()[:10]


_settings: Any = config
_FEATURES = get_host_cpu_features() if _settings.CPU_FEATURES is None else _settings.CPU_FEATURES
#: Numbers in a vector. It follows the processor that numba compiles for, which may not be this one.
LANES = 16 if "+avx512f" in _FEATURES else 8
#: All that compiled code depends on and that numba's own cache key leaves out.
CACHE_TAG = f"{digest(Path(__file__).parents[1])}x{LANES}"

#: Fast arithmetic, short of assuming that NaN and infinity never occur.
FAST_MATH = ("reassoc", "contract", "arcp", "nsz", "afn")

# numba compiles a callee again for each literal argument. These constants are not literals.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))
TRUE = cast(bool, np.bool_(True))

_OPTIONS: dict[str, Any] = {
    "fastmath": set(FAST_MATH),
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Compiled code never allocates, so it needs no reference counts. That makes it
    # quicker to compile and lets threads share arrays without atomic operations.
    "_nrt": False,
}


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    return cast(F, njit(**_OPTIONS, **options)(function))


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only other compiled functions call."""
    return _compile(function, no_cpython_wrapper=True)


def inlined[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, for a function with one caller and many callees.

    numba optimises all callees again at every level of the call tree, so saving a level
    shortens the wait for a first fit.
    """
    return _compile(function, inline="always")


def method[F: Callable[..., Any]](stub: F) -> F:
    """In compiled code, ``stub(record, ...)`` calls the named tuple's method of that name.

    The choice is made while compiling, so one kind of record costs the others nothing.
    """

    def choose(record: Any, *_: Any) -> Any:
        return getattr(record.instance_class, stub.__name__)

    overload(stub, jit_options=cast(Any, _OPTIONS), strict=False)(choose)
    return stub


def _refuse(*_: Any) -> None:
    raise RuntimeError(
        "skbms cannot fit or predict with NUMBA_DISABLE_JIT=1: its kernels are vector "
        "instructions that exist only when compiled. Unset that variable."
    )


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if _settings.DISABLE_JIT:
        return cast(F, _refuse)
    # numba notices edits to the kernel's own file only, not to the files of its callees.
    # It names cache files after the function, so the tag retires stale ones.
    function.__qualname__ += f"_{CACHE_TAG}"
    try:
        return _compile(function, cache=True, nogil=True)
    except RuntimeError:  # nowhere to write a cache
        return _compile(function, nogil=True)
