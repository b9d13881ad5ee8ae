"""The rows of a large table, as the minibatch sampler takes them."""

from typing import Any

import numpy as np

from ..compiled.jit import LANES, TRUE, ZERO, inner, kernel
from ..compiled.kernels import FED, FROM_CODES, N_SOURCES, blank
from ..compiled.simd import load, store
from ..model.categories import Categories
from ..model.likelihoods.protocol import misfit, move
from ..model.model import Model
from ..model.rows import Rows
from ..types import Floats, Ints, Singles
from .state import Problem

#: A batch is made of runs of this many shuffled rows, which are copied as whole vectors.
RUN = 16
#: Rows passed through the network together.
_CHUNK = 2016
#: The noise scale's output is a tanh. Where that is flat for all rows its batch gradient is quiet,
#: which draws a chain in. Its weights then wander unchecked, until some row's scale collapses.
_SATURATED = 0.95


def _leverage(rows: Rows) -> Floats:
    """Each row's share of the inputs' variances, as if they were uncorrelated."""
    weight, starts = (rows.weight / rows.n).astype(np.float32), range(0, len(rows.X), _CHUNK)
    mean, parts = weight @ rows.X, [slice(first, first + _CHUNK) for first in starts]
    variance = sum(weight[part] @ (rows.X[part] - mean) ** 2 for part in parts)
    precision = 1 / (variance + np.float32(1e-6))
    pulls = rows.weight * np.concatenate([(rows.X[p] - mean) ** 2 @ precision for p in parts])
    return np.asarray(pulls / (pulls.sum() + 1e-30))


def deal(rng: np.random.Generator, rows: Rows, model: Model) -> tuple[Ints, Floats]:
    """Row numbers in a random order, filling whole runs, and the weight of each entry.

    A heavy row, or one of a rare kind or with rare inputs, is entered several times and shares its
    weight among them. Otherwise most batches would miss what such rows have to say.
    """
    kinds = model.likelihood.kinds(rows)
    totals = np.bincount(kinds, rows.weight)
    share = rows.weight / rows.n + rows.weight / totals[kinds] / np.count_nonzero(totals)
    share = np.maximum(share / 2, _leverage(rows) / 10)  # which spares ordinary tails
    copies = np.rint(share * len(share)).clip(min=1).astype(int)
    entries = rng.permutation(np.repeat(np.arange(len(share)), copies))
    entries = np.resize(entries, -(-len(entries) // RUN) * RUN)
    return entries, (rows.weight / np.bincount(entries))[entries]


def pack(
    rows: Rows, model: Model, categories: Categories, entries: Ints, weight: Floats
) -> Singles:
    """Shaped (run, the inputs and the categories' codes and the likelihood's data, row)."""
    size = rows.X.shape[1] + len(categories.runs) + len(model.likelihood.bind(rows.take([0])).data)
    runs = np.empty((len(entries) // RUN, size, RUN), dtype=np.float32)
    for first in range(0, len(entries), _CHUNK):
        part = slice(first, first + _CHUNK)
        some = rows.take(entries[part])._replace(weight=weight[part])
        data = model.likelihood.bind(some).data[:, : len(some.X)]
        table = np.vstack([some.X.T, categories.codes(some.X), data])
        runs[first // RUN :][: _CHUNK // RUN] = table.reshape(len(table), -1, RUN).swapaxes(0, 1)
    return runs


@inner
def refill(rng: np.random.Generator, problem: Problem, runs: Singles) -> None:
    """Put a random batch in place of the problem's rows.

    It is drawn with replacement. Otherwise the batches' noises would cancel, and the weights would
    be cooler than the posterior's and overfit.
    """
    tape, data = problem.tape, problem.observed.data
    before_data, opening = runs.shape[1] - data.shape[0], problem.blocks[0]
    n_inputs = before_data - (opening[N_SOURCES] if opening[FED] == FROM_CODES else 0)
    for column in range(0, tape.shape[1], RUN):
        run = runs[int(rng.random() * runs.shape[0])]
        for i in range(0, RUN, LANES):
            for d in range(before_data):
                row = d if d < n_inputs else problem.spare + 1 + d - n_inputs
                store(tape, row, column + i, load(run, d, i))
            for d in range(data.shape[0]):
                store(data, d, column + i, load(run, before_data + d, i))


@kernel
def move_noise(observed: Any, rng: Any, tape: Singles, state: Floats, n_moves: int) -> float:
    """On a tape of nothing but the outputs and their derivatives. Returns the misfit."""
    for _ in range(n_moves):
        move(observed, rng, tape, ZERO, tape.shape[0] // 2, state, TRUE)
    return misfit(observed, tape, ZERO, tape.shape[0] // 2, state)


class NoiseUpdater:
    """Exact moves of the likelihood's own state, on a tape that holds nothing but outputs."""

    def __init__(self, rows: Rows, model: Model) -> None:
        self.X, self.network, self.observed = rows.X, model.network, model.likelihood.bind(rows)
        self.tape = blank(2 * model.network.n_outputs, len(rows.X))
        self.outputs = self.tape[: model.network.n_outputs, : len(rows.X)]

    def update(self, rng: np.random.Generator, theta: Floats, state: Floats, n_moves: int) -> float:
        """Returns the misfit, and leaves `outputs` as these weights give them.

        A saturated noise scale is first drawn back, in ``theta`` itself.
        """
        self._evaluate(theta)
        while self.network.scaled and abs(self.outputs[-1].mean()) > _SATURATED:
            self.network.shrink_noise(theta, 0.7)
            self._evaluate(theta)
        return move_noise(self.observed, rng, self.tape, state, n_moves)

    def _evaluate(self, theta: Floats) -> None:
        for first in range(0, len(self.X), _CHUNK):
            X = self.X[first : first + _CHUNK]
            found = self.network.outputs(theta[None], X)
            self.outputs[:, first : first + _CHUNK] = found[0, :, : len(X)]
