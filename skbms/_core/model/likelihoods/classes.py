"""The likelihood of a class: a softmax of the outputs, or for two classes a logistic function.

Each row's ``y`` is a column with a 1 for its class. With two classes the first has no output of
its own, and a logit of 0. The level is a power of the likelihood.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from ...compiled.formulas import exp, log, maximum
from ...compiled.jit import LANES
from ...compiled.kernels import blank
from ...compiled.simd import load, splat, store, total
from ...distributions.predictive import ClassForecast
from ...distributions.shift import Shift, shifted_chances
from ...types import Floats, Ints, Singles
from ..paths import PowerPath
from ..rows import Rows
from . import protocol
from .protocol import LEVEL, Errors


class Labelled(NamedTuple):
    """`Classes` bound to rows: a row of ``data`` for each output, and then the weights."""

    data: Singles

    def misfit(self, tape: Singles, first: int, lag: int, state: Floats) -> float:
        data, count, result = self.data, self.data.shape[0] - 1, 0.0
        for i in range(0, tape.shape[1], LANES):
            top, chosen = splat(0.0 if count == 1 else -1e30), splat(0.0)
            for k in range(count):
                top = maximum(top, load(tape, first + k, i))
                chosen += load(data, k, i) * load(tape, first + k, i)
            mass = exp(-1.0 * top) if count == 1 else splat(0.0)
            for k in range(count):
                part = exp(load(tape, first + k, i) - top)
                store(tape, first + lag + k, i, part)
                mass += part
            weight = load(data, count, i) * state[LEVEL]
            for k in range(count):
                chance = load(tape, first + lag + k, i) / mass
                store(tape, first + lag + k, i, weight * (chance - load(data, k, i)))
            result += total(weight * (log(mass) + (top - chosen)))
        return result

    def move(
        self, rng: Any, tape: Singles, first: int, lag: int, state: Floats, free: bool
    ) -> float:
        return protocol.misfit(self, tape, first, lag, state)


def _log_chances(outputs: Singles) -> Floats:
    """Shaped like the outputs, with an entry for every class along their last axis but one."""
    logits = outputs.astype(float)
    if logits.shape[-2] == 1:
        logits = np.concatenate([np.zeros_like(logits), logits], axis=-2)
    return np.asarray(log_softmax(logits, axis=-2))


@dataclass(frozen=True)
class Classes:
    n_classes: int

    #: Logits spread further than a standardised number does, and classes have sharper edges. Twice
    #: this gain forecast no better on development splits, and took half as long again.
    gain = 2.0
    scaled, gated, n_parameters = False, False, 0

    @property
    def n_means(self) -> int:
        return 1 if self.n_classes == 2 else self.n_classes

    @property
    def cost(self) -> float:
        return 30.0 * self.n_classes

    def bind(self, rows: Rows) -> Labelled:
        data = blank(self.n_means + 1, len(rows.X))
        data[:, : len(rows.X)] = np.vstack([rows.y[-self.n_means :], rows.weight])
        return Labelled(data)

    def plainest(self) -> Classes:
        return self

    main = plainest

    def path(self, rows: Rows) -> PowerPath:
        return PowerPath(rows.n)

    def draw_states(self, rng: np.random.Generator, size: int) -> Floats:
        return np.zeros((size, 1))

    def log_constant(self, rows: Rows, levels: Floats) -> Floats:
        return np.zeros_like(levels)

    def best_level(self, rows: Rows, level: float, misfit: float) -> float:
        return 1.0

    def curvature(self, rows: Rows, outputs: Singles, state: Floats) -> Floats:
        chances = np.exp(_log_chances(outputs))[-self.n_means :]
        return rows.weight * chances * (1 - chances)

    def centring(self, rows: Rows) -> Floats:
        return rows.weight

    def kinds(self, rows: Rows) -> Ints:
        return rows.y.argmax(axis=0)

    def parameters(self, rows: Rows, states: Floats, mean_outputs: Floats) -> Floats:
        return states

    def log_likelihoods(self, outputs: Singles, parameters: Floats, y: Singles) -> Singles:
        logs = _log_chances(outputs[..., : y.shape[1]])
        return np.einsum("kcn,cn->kn", logs, y).astype(np.float32)

    def residuals(self, outputs: Singles, parameters: Floats, y: Singles) -> Floats:
        """A row for each class: whether it occurred, less its probability."""
        return y - np.exp(_log_chances(outputs[..., : y.shape[1]])).mean(axis=0)

    def errors(self, outputs: Singles, parameters: Floats, y: Singles) -> Errors:
        chances = np.exp(_log_chances(outputs[..., : y.shape[1]]))
        mean, ones = chances.mean(axis=0), np.ones(y.shape[1])
        return Errors(y - mean, ones, ones, (chances - mean).swapaxes(0, 1).astype(np.float32))

    def forecast(
        self,
        outputs: Singles,
        n_rows: int,
        parameters: Floats,
        units: Any,
        noisy: bool,
        shift: Shift | None = None,
    ) -> ClassForecast:
        draws = np.exp(_log_chances(outputs[..., :n_rows])).transpose(2, 0, 1)
        return ClassForecast(draws if shift is None else shifted_chances(draws, shift.mean))

    def spread(self, outputs: Singles, parameters: Floats) -> Floats:
        """The standard deviation of the logistic distribution."""
        return np.full(outputs.shape[-1], np.pi / np.sqrt(3))

    def named(self, parameters: Floats, units: Any) -> dict[str, Floats]:
        return {}
