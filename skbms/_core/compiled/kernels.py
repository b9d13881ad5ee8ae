"""The network's forward and backward passes, written once for every caller.

They work on a *tape*: a float32 matrix with a column for each row of data and a row for
each input, unit, output and derivative. `network.Network` lays it out and describes the
weights as *blocks*, each a dense matrix from one run of tape rows to another. The
derivative with respect to a row is kept ``lag`` rows further down.
"""

from typing import Any

import numpy as np

from ..types import Floats, Ints, Singles
from .activations import finish
from .jit import LANES, ONE, ZERO, inlined, inner, kernel
from .lookups import look_up, tally
from .simd import load, splat, store, totals

# Columns of the table of blocks. `EVEN` and `ODD` are the activations of alternate targets, and
# `PER_TARGET` is the distance between their weights.
START, SOURCE, N_SOURCES, TARGET, N_TARGETS, ADDS, EVEN, ODD, PER_TARGET, FED = range(10)
# What feeds a block. The last is a lookup, whose sources are categories.
FROM_INPUTS, FROM_UNITS, FROM_CODES = range(3)

#: A tape's width is a multiple of this.
STRIDE = 2 * LANES
#: Columns passed through all the layers together, so that they stay in cache.
_CHUNK = 1024
#: And through all the posterior draws together, even when the inputs are many.
_SHARED_CHUNK = 128


def blank(n_rows: int, n_columns: int) -> Singles:
    """Zeros, with at least this many columns, laid out for vector loads."""
    # An odd number of strides keeps long rows from competing for the same cache sets,
    # and a 64-byte boundary keeps each load within one cache line.
    strides = max(-(-n_columns // STRIDE), 1)
    width = (strides | (strides > 4)) * STRIDE
    memory = np.zeros(n_rows * width + 16, dtype=np.float32)
    offset = -memory.ctypes.data % 64 // 4
    return memory[offset : offset + n_rows * width].reshape(n_rows, width)


@inner
def _finish(tape: Singles, row: int, column: int, value: Any, code: int, lag: int) -> None:
    store(tape, row, column, finish(code, value, load(tape, row - lag, column)))


@inner
def combine(
    tape: Singles,
    weights: Singles,
    block: tuple[int, int, int, int, int, int, int, int],
    strides: tuple[int, int],
    columns: tuple[int, int],
    lag: int,
) -> None:
    """Fill a block's target rows with weighted sums of its source rows.

    ``strides`` are the distances in ``weights`` between targets and between sources.
    """
    start, source, n_sources, target, n_targets, adds, even, odd = block
    per_target, per_source = strides
    in_tiles = n_targets - n_targets % 4
    for left in range(columns[0], columns[1], STRIDE):
        right = left + LANES
        for j in range(0, in_tiles, 4):  # eight independent sums keep the multipliers busy
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            row = target + j
            if adds:
                a0, b0 = load(tape, row, left), load(tape, row, right)
                a1, b1 = load(tape, row + 1, left), load(tape, row + 1, right)
                a2, b2 = load(tape, row + 2, left), load(tape, row + 2, right)
                a3, b3 = load(tape, row + 3, left), load(tape, row + 3, right)
            for d in range(n_sources):
                a, b = load(tape, source + d, left), load(tape, source + d, right)
                at = start + j * per_target + d * per_source
                w0 = weights[np.uint64(at)]
                w1 = weights[np.uint64(at + per_target)]
                w2 = weights[np.uint64(at + 2 * per_target)]
                w3 = weights[np.uint64(at + 3 * per_target)]
                a0, a1, a2, a3 = a0 + w0 * a, a1 + w1 * a, a2 + w2 * a, a3 + w3 * a
                b0, b1, b2, b3 = b0 + w0 * b, b1 + w1 * b, b2 + w2 * b, b3 + w3 * b
            _finish(tape, row, left, a0, even, lag)
            _finish(tape, row, right, b0, even, lag)
            _finish(tape, row + 1, left, a1, odd, lag)
            _finish(tape, row + 1, right, b1, odd, lag)
            _finish(tape, row + 2, left, a2, even, lag)
            _finish(tape, row + 2, right, b2, even, lag)
            _finish(tape, row + 3, left, a3, odd, lag)
            _finish(tape, row + 3, right, b3, odd, lag)
        for j in range(in_tiles, n_targets):
            row, code = target + j, odd if j % 2 else even
            a0 = load(tape, row, left) if adds else splat(0.0)
            b0 = load(tape, row, right) if adds else splat(0.0)
            for d in range(n_sources):
                w0 = weights[np.uint64(start + j * per_target + d * per_source)]
                a0 += w0 * load(tape, source + d, left)
                b0 += w0 * load(tape, source + d, right)
            _finish(tape, row, left, a0, code, lag)
            _finish(tape, row, right, b0, code, lag)


@inner
def _add_totals(out: Floats, at: int, count: int, a: Any, b: Any, c: Any, d: Any) -> None:
    sums = totals(a, b, c, d)
    for k in range(4):
        if k < count:
            out[np.uint64(at + k)] += sums[k]


@inner
def cross(
    tape: Singles, out: Floats, block: tuple[int, int, int, int, int, int], columns: tuple[int, int]
) -> None:
    """Add the dot product of each target row with each source row to ``out``."""
    start, source, n_sources, target, n_targets, per_target = block
    in_tiles = n_targets - n_targets % 4
    last = source + n_sources - 1
    for s0 in range(source, last + 1, 4):
        s1, s2, s3 = min(s0 + 1, last), min(s0 + 2, last), min(s0 + 3, last)
        count = last + 1 - s0
        for j in range(0, in_tiles, 4):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = splat(0.0)
            row = target + j
            for i in range(columns[0], columns[1], LANES):
                x0, x1 = load(tape, s0, i), load(tape, s1, i)
                x2, x3 = load(tape, s2, i), load(tape, s3, i)
                t = load(tape, row, i)
                a0, a1, a2, a3 = a0 + t * x0, a1 + t * x1, a2 + t * x2, a3 + t * x3
                t = load(tape, row + 1, i)
                b0, b1, b2, b3 = b0 + t * x0, b1 + t * x1, b2 + t * x2, b3 + t * x3
                t = load(tape, row + 2, i)
                c0, c1, c2, c3 = c0 + t * x0, c1 + t * x1, c2 + t * x2, c3 + t * x3
                t = load(tape, row + 3, i)
                d0, d1, d2, d3 = d0 + t * x0, d1 + t * x1, d2 + t * x2, d3 + t * x3
            at = start + j * per_target + s0 - source
            _add_totals(out, at, count, a0, a1, a2, a3)
            _add_totals(out, at + per_target, count, b0, b1, b2, b3)
            _add_totals(out, at + 2 * per_target, count, c0, c1, c2, c3)
            _add_totals(out, at + 3 * per_target, count, d0, d1, d2, d3)
        for j in range(in_tiles, n_targets):
            a0 = a1 = a2 = a3 = splat(0.0)
            for i in range(columns[0], columns[1], LANES):
                t = load(tape, target + j, i)
                a0, a1 = a0 + t * load(tape, s0, i), a1 + t * load(tape, s1, i)
                a2, a3 = a2 + t * load(tape, s2, i), a3 + t * load(tape, s3, i)
            _add_totals(out, start + j * per_target + s0 - source, count, a0, a1, a2, a3)


@inlined
def _propagate(tape: Singles, blocks: Ints, weights: Singles, columns: tuple[int, int]) -> None:
    for k in range(blocks.shape[0]):
        b = blocks[k]
        if b[FED] == FROM_CODES:
            lookup = (b[START], b[PER_TARGET], b[TARGET], b[N_TARGETS], b[SOURCE], b[N_SOURCES])
            look_up(tape, weights, lookup, columns, b[ADDS])
        else:
            block = (b[0], b[1], b[2], b[3], b[4], b[5], b[6], b[7])
            combine(tape, weights, block, (b[PER_TARGET], ONE), columns, ZERO)


@inner
def forward(tape: Singles, blocks: Ints, theta: Floats, weights: Singles) -> None:
    """Evaluate the network with weights ``theta``, leaving them in ``weights`` as float32."""
    for i in range(theta.size):
        weights[i] = theta[i]
    for first in range(0, tape.shape[1], _CHUNK):
        _propagate(tape, blocks, weights, (first, min(first + _CHUNK, tape.shape[1])))


@kernel
def backward(tape: Singles, blocks: Ints, lag: int, weights: Singles, gradient: Floats) -> None:
    """Turn derivatives with respect to the outputs into the gradient of the weights."""
    for i in range(gradient.size):
        gradient[i] = 0.0
    for first in range(0, tape.shape[1], _CHUNK):
        columns = (first, min(first + _CHUNK, tape.shape[1]))
        for k in range(blocks.shape[0] - 1, -1, -1):
            b = blocks[k]
            start, source, n_sources = b[START], b[SOURCE], b[N_SOURCES]
            deltas, n_targets = b[TARGET] + lag, b[N_TARGETS]
            if b[FED] == FROM_CODES:
                lookup = (start, b[PER_TARGET], deltas, n_targets, source, n_sources)
                tally(tape, gradient, lookup, columns)
                continue
            block = (start, source, n_sources, deltas, n_targets, b[PER_TARGET])
            cross(tape, gradient, block, columns)
            if b[FED] == FROM_UNITS:  # of the block before, and then the constant
                even, odd = -blocks[k - 1, EVEN], -blocks[k - 1, ODD]
                back = (start, deltas, n_targets, source + lag, n_sources - 1, ZERO, even, odd)
                combine(tape, weights, back, (ONE, n_sources), columns, lag)


@kernel
def evaluate(tape: Singles, blocks: Ints, weights: Singles, first_row: int, out: Singles) -> None:
    """For each row of ``weights`` in turn, append tape rows from ``first_row`` on to ``out``."""
    count = out.shape[0] // weights.shape[0]
    for first in range(0, tape.shape[1], _SHARED_CHUNK):
        last = min(first + _SHARED_CHUNK, tape.shape[1])
        for k in range(weights.shape[0]):
            _propagate(tape, blocks, weights[k], (first, last))
            for j in range(count):
                for i in range(first, last, LANES):
                    store(out, k * count + j, i, load(tape, first_row + j, i))
