"""Small dense solves, in place. `np.linalg` inside numba takes many seconds to compile."""

import math

from ..types import Floats
from .jit import inner


@inner
def cholesky(a: Floats, size: int) -> None:
    """Overwrite the lower triangle of ``a[:size, :size]`` with its Cholesky factor."""
    for i in range(size):
        for j in range(i + 1):
            value = a[i, j]
            for k in range(j):
                value -= a[i, k] * a[j, k]
            # The floor holds off rounding error where columns are collinear.
            a[i, j] = value / a[j, j] if j < i else math.sqrt(max(value, 1e-13 * a[i, i]))


@inner
def solve_lower(factor: Floats, x: Floats, size: int) -> None:
    """x = L^-1 x."""
    for i in range(size):
        value = x[i]
        for k in range(i):
            value -= factor[i, k] * x[k]
        x[i] = value / factor[i, i]


@inner
def solve_upper(factor: Floats, x: Floats, size: int) -> None:
    """x = L^-T x."""
    for i in range(size - 1, -1, -1):
        value = x[i] / factor[i, i]
        x[i] = value
        for k in range(i):
            x[k] -= factor[i, k] * value
