"""The first layer's sums over categories, by looking up each row's level.

A category is a run of features of which each row has at most one raised. Multiplying them all
would mostly add up the same low values. Here a vector holds neighbouring units of one row of data,
where the other kernels hold neighbouring rows of one unit.

A *lookup* is the layer's first weight, its inputs with a constant that is never looked up, its
first tape row, its units, the first of the tape rows that hold each category's raised feature, and
their number. The rest of the tape is scratch, read as a matrix one vector wide: a row for each
input with its low value and its rise, which are 0 if it is not looked up; then a row of weights for
each input; and then a square.
"""

import numpy as np

from ..types import Floats, Singles
from .jit import LANES, inner
from .simd import load, splat, store, transpose

Lookup = tuple[int, int, int, int, int, int]
LOW, RISE = range(2)


def scratch_size(n_sources: int) -> int:
    return (2 * n_sources + LANES) * LANES


@inner
def look_up(
    tape: Singles, weights: Singles, lookup: Lookup, columns: tuple[int, int], adds: int
) -> None:
    """Fill the layer's rows with the categories' part of its weighted sums, or add that to them."""
    start, n_sources, target, n_targets, codes, n_codes = lookup
    scratch, square = tape[codes + n_codes :].reshape(-1, LANES), 2 * n_sources
    for first in range(0, n_targets, LANES):
        count, lows = min(LANES, n_targets - first), splat(0.0)
        for d in range(n_sources - 1):
            for j in range(count):
                weight = weights[np.uint64(start + (first + j) * n_sources + d)]
                scratch[np.uint64(n_sources + d), np.uint64(j)] = weight
        for d in range(n_sources):
            row = load(scratch, n_sources + d, 0)
            lows += row * scratch[d, LOW]
            store(scratch, n_sources + d, 0, row * scratch[d, RISE])
        for left in range(columns[0], columns[1], LANES):
            for i in range(0, LANES, 2):
                a = b = lows
                for c in range(n_codes):
                    raised = tape[np.uint64(codes + c)]
                    a += load(scratch, n_sources + np.int32(raised[np.uint64(left + i)]), 0)
                    b += load(scratch, n_sources + np.int32(raised[np.uint64(left + i + 1)]), 0)
                store(scratch, square + i, 0, a)
                store(scratch, square + i + 1, 0, b)
            transpose(scratch, square)
            for j in range(count):
                before = load(tape, target + first + j, left) if adds else splat(0.0)
                store(tape, target + first + j, left, before + load(scratch, square + j, 0))
        for d in range(n_sources):  # a short last group would otherwise scale these again
            store(scratch, n_sources + d, 0, splat(0.0))


@inner
def tally(tape: Singles, gradient: Floats, lookup: Lookup, columns: tuple[int, int]) -> None:
    """Add to the gradient of the categories' weights. The lookup names the derivatives' rows."""
    start, n_sources, target, n_targets, codes, n_codes = lookup
    scratch, square = tape[codes + n_codes :].reshape(-1, LANES), 2 * n_sources
    for first in range(0, n_targets, LANES):
        count, everything = min(LANES, n_targets - first), splat(0.0)
        for left in range(columns[0], columns[1], LANES):
            for j in range(LANES):
                slopes = load(tape, target + first + j, left) if j < count else splat(0.0)
                store(scratch, square + j, 0, slopes)
            transpose(scratch, square)
            for i in range(LANES):
                slopes = load(scratch, square + i, 0)
                everything += slopes
                for c in range(n_codes):
                    at = n_sources + np.int32(tape[np.uint64(codes + c), np.uint64(left + i)])
                    store(scratch, at, 0, load(scratch, at, 0) + slopes)
        store(scratch, square - 1, 0, splat(0.0))  # the rows that have no level raised
        for d in range(n_sources - 1):
            sums = load(scratch, n_sources + d, 0) * scratch[d, RISE]
            store(scratch, square, 0, sums + everything * scratch[d, LOW])
            store(scratch, n_sources + d, 0, splat(0.0))
            for j in range(count):
                gradient[np.uint64(start + (first + j) * n_sources + d)] += scratch[square, j]
