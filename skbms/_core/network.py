"""The shape of a network: where each weight and each activation lives."""

import math
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import kernels
from .kernels import LINEAR, STRIDE, TANH, Floats, Ints, Singles


class Block(NamedTuple):
    """A weight matrix with a row per target. Its first seven fields go to the kernels."""

    start: int
    source: int
    n_sources: int
    target: int
    n_targets: int
    finish: int
    adds: int
    name: str

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.n_sources * self.n_targets)

    def of(self, theta: NDArray[Any]) -> NDArray[Any]:
        """A view of this block in weight vectors shaped (..., n_weights)."""
        return theta[..., self.span].reshape(*theta.shape[:-1], self.n_targets, self.n_sources)


@dataclass(frozen=True)
class Network:
    """Tanh layers, a linear mean and, if ``scaled``, a second output for the noise scale.

    The tape holds the inputs and then each hidden layer, each followed by a row of ones;
    the outputs; the derivatives of all but the inputs; a spare row; and the target.
    """

    n_inputs: int
    hidden: tuple[int, ...]
    skip: bool = False
    scaled: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached properties, which would change the key of a cached result."""
        return Network, astuple(self)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        blocks: list[Block] = []

        def add(name: str, *fields: int, adds: bool = False) -> None:
            source, n_sources, target, n_targets, finish = fields
            start = blocks[-1].span.stop if blocks else 0
            blocks.append(
                Block(start, source, n_sources, target, n_targets, finish, int(adds), name)
            )

        source, width = 0, self.n_inputs + 1
        for size in self.hidden:
            add("hidden", source, width, source + width, size, TANH)
            source, width = source + width, size + 1
        mean, deep = source + width, bool(self.hidden)
        add("output", source, width, mean, self.n_outputs if deep else 1, LINEAR)
        if self.skip and deep:
            add("skip", 0, self.n_inputs, mean, 1, LINEAR, adds=True)
        if self.scaled:
            add("noise", 0, self.n_inputs, mean + 1, 1, TANH, adds=deep)
        return tuple(blocks)

    @cached_property
    def table(self) -> Ints:
        return np.array([block[:7] for block in self.blocks], dtype=np.int64)

    @property
    def output(self) -> Block:
        return self.blocks[len(self.hidden)]

    @property
    def n_outputs(self) -> int:
        return 1 + self.scaled

    @property
    def n_weights(self) -> int:
        return self.blocks[-1].span.stop

    @property
    def lag(self) -> int:
        """How far below a tape row its derivative is."""
        return self.output.target + self.n_outputs - self.n_inputs - 1

    @property
    def n_tape_rows(self) -> int:
        return self.output.target + self.n_outputs + self.lag + 2

    @property
    def log_symmetries(self) -> float:
        """The log of how many reorderings and sign flips give the same function."""
        return sum(math.lgamma(size + 1) + size * math.log(2) for size in self.hidden)

    def fields(self) -> dict[str, Any]:
        """Plain values from which ``Network(**fields)`` rebuilds this."""
        return asdict(self)

    def named_weights(self, theta: Floats) -> dict[str, Floats]:
        """Views of weight vectors shaped (..., n_weights), by their part in the network."""
        named = {}
        for depth, block in enumerate(self.blocks[: len(self.hidden)]):
            suffix = f"_{depth + 1}" if depth else ""
            named[f"hidden_weights{suffix}"] = block.of(theta)[..., :-1]
            named[f"hidden_bias{suffix}"] = block.of(theta)[..., -1]
        output = self.output.of(theta)
        named["output_weights"], named["output_bias"] = output[..., 0, :-1], output[..., 0, -1]
        if self.output.n_targets == 2:
            named["noise_unit_weights"], named["noise_bias"] = (
                output[..., 1, :-1],
                output[..., 1, -1],
            )
        for block in self.blocks[len(self.hidden) + 1 :]:
            named[f"{block.name}_weights"] = block.of(theta)[..., 0, :]
        return named

    def tape(self, X: Floats | Singles, y: Floats | Singles | None = None) -> Singles:
        """A fresh tape for the rows of ``X``."""
        # An odd number of strides keeps the rows from competing for the same cache sets,
        # and a 64-byte boundary keeps each load within one cache line.
        width = (-(-len(X) // STRIDE) | 1) * STRIDE
        memory = np.zeros(self.n_tape_rows * width + 16, dtype=np.float32)
        offset = -memory.ctypes.data % 64 // 4
        tape = memory[offset : offset + self.n_tape_rows * width].reshape(-1, width)
        tape[: self.n_inputs, : len(X)] = X.T
        for block in self.blocks[: len(self.hidden) + 1]:
            tape[block.source + block.n_sources - 1] = 1
        if y is not None:
            tape[-1, : len(y)] = y
        return tape

    def outputs(self, thetas: Floats, X: Floats | Singles) -> Singles:
        """Outputs shaped (weight vector, output, row)."""
        return self._read(thetas, X, self.output.target, self.n_outputs)

    def features(self, thetas: Floats, X: Floats | Singles) -> Singles:
        """Activations of the last hidden layer, shaped (weight vector, unit, row)."""
        return self._read(thetas, X, self.output.source, self.output.n_sources - 1)

    def _read(self, thetas: Floats, X: Floats | Singles, first_row: int, count: int) -> Singles:
        out = np.empty((len(thetas), count, len(X)), dtype=np.float32)
        thetas = np.require(thetas, np.float64, ["C", "W"])
        weights = np.empty(self.n_weights, dtype=np.float32)
        kernels.evaluate(self.tape(X), self.table, thetas, weights, first_row, out)
        return out
