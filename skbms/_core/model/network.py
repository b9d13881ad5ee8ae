"""The shape of a network: where each weight and each activation lives."""

from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiled import kernels
from ..compiled.activations import ACTIVATIONS, LINEAR, TANH
from ..types import Floats, Ints, Singles


class Block(NamedTuple):
    """A weight matrix with a row per target. Its first eight fields go to the kernels."""

    start: int
    source: int
    n_sources: int
    target: int
    n_targets: int
    adds: int
    even: int
    odd: int
    name: str

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.n_sources * self.n_targets)

    def of(self, theta: NDArray[Any]) -> NDArray[Any]:
        """A view of this block in weight vectors shaped (..., n_weights)."""
        return theta[..., self.span].reshape(*theta.shape[:-1], self.n_targets, self.n_sources)


@dataclass(frozen=True)
class Network:
    """Hidden layers, ``n_means`` linear outputs, and perhaps two more.

    Those are the logit of a second component if it is ``gated``, and the noise scale if ``scaled``.

    The tape holds the inputs and then each hidden layer, each followed by a row of ones;
    the outputs; the derivatives of all but the inputs; and a spare row.
    """

    n_inputs: int
    hidden: tuple[int, ...]
    skip: bool = False
    scaled: bool = False
    activation: str = "tanh"
    n_means: int = 1
    gated: bool = False

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached properties, which would change the key of a cached result."""
        return Network, astuple(self)

    @cached_property
    def blocks(self) -> tuple[Block, ...]:
        blocks: list[Block] = []

        def add(name: str, *fields: int, codes: Any = (LINEAR, LINEAR), adds: bool = False) -> None:
            start = blocks[-1].span.stop if blocks else 0
            blocks.append(Block._make((start, *fields, int(adds), *codes, name)))

        source, width = 0, self.n_inputs + 1
        codes = [activation.code for activation in ACTIVATIONS[self.activation]]
        for size in self.hidden:
            add("hidden", source, width, source + width, size, codes=codes)
            source, width = source + width, size + 1
        mean, deep = source + width, bool(self.hidden)
        add("output", source, width, mean, self.n_outputs - (self.scaled and not deep))
        if self.skip and deep:
            add("skip", 0, self.n_inputs, mean, self.n_means, adds=True)
        if self.scaled:
            last = mean + self.n_outputs - 1
            add("noise", 0, self.n_inputs, last, 1, codes=(TANH, TANH), adds=deep)
        return tuple(blocks)

    @cached_property
    def table(self) -> Ints:
        fed = [kernels.FROM_UNITS if block.source else kernels.FROM_INPUTS for block in self.blocks]
        rows = [(*b[:8], b.n_sources, source) for b, source in zip(self.blocks, fed, strict=True)]
        return np.array(rows, dtype=np.int64)

    @property
    def output(self) -> Block:
        return self.blocks[len(self.hidden)]

    @property
    def n_outputs(self) -> int:
        return self.n_means + self.gated + self.scaled

    @property
    def n_weights(self) -> int:
        return self.blocks[-1].span.stop

    @property
    def lag(self) -> int:
        """How far below a tape row its derivative is."""
        return self.output.target + self.n_outputs - self.n_inputs - 1

    @property
    def n_tape_rows(self) -> int:
        return self.output.target + self.n_outputs + self.lag + 1

    @property
    def log_symmetries(self) -> float:
        """The log of how many reorderings and sign flips give the same function."""
        even, odd = ACTIVATIONS[self.activation]
        if even is odd:
            return sum(map(even.log_symmetries, self.hidden))
        return sum(
            even.log_symmetries(n - n // 2) + odd.log_symmetries(n // 2) for n in self.hidden
        )

    def units_like(self, unit: int) -> Ints:
        """The units of the last hidden layer that have the same activation as this one."""
        even, odd = ACTIVATIONS[self.activation]
        return np.arange(self.hidden[-1])[slice(None) if even is odd else slice(unit % 2, None, 2)]

    def named_weights(self, theta: Floats) -> dict[str, Floats]:
        """Views of weight vectors shaped (..., n_weights), by their part in the network."""
        named, means = {}, 0 if self.n_means == 1 else slice(self.n_means)
        for depth, block in enumerate(self.blocks[: len(self.hidden)]):
            suffix = f"_{depth + 1}" if depth else ""
            named[f"hidden_weights{suffix}"] = block.of(theta)[..., :-1]
            named[f"hidden_bias{suffix}"] = block.of(theta)[..., -1]
        output = self.output.of(theta)
        named["output_weights"] = output[..., means, :-1]
        named["output_bias"] = output[..., means, -1]
        if self.gated:
            named["second_weights"], named["second_bias"] = output[..., 1, :-1], output[..., 1, -1]
        if self.scaled and self.hidden:
            named["noise_unit_weights"] = output[..., -1, :-1]
            named["noise_bias"] = output[..., -1, -1]
        for block in self.blocks[len(self.hidden) + 1 :]:
            named[f"{block.name}_weights"] = block.of(theta)[..., means, :]
        return named

    def shrink_noise(self, theta: Floats, factor: float) -> None:
        """Multiply, in place, every weight into the noise scale."""
        for name, weights in self.named_weights(theta).items():
            weights *= factor if name.startswith("noise") else 1

    def tape(self, X: Floats | Singles) -> Singles:
        """A fresh tape for the rows of ``X``."""
        tape = kernels.blank(self.n_tape_rows, len(X))
        tape[: self.n_inputs, : len(X)] = X.T
        for block in self.blocks[: len(self.hidden) + 1]:
            tape[block.source + block.n_sources - 1] = 1
        return tape

    def outputs(self, thetas: Floats, X: Floats | Singles) -> Singles:
        """Outputs shaped (weight vector, output, row), with the rows padded as a tape's are."""
        return self._read(thetas, X, self.output.target, self.n_outputs)

    def features(self, thetas: Floats, X: Floats | Singles) -> Singles:
        """Activations of the last hidden layer, shaped (weight vector, unit, row)."""
        return self._read(thetas, X, self.output.source, self.output.n_sources - 1)[..., : len(X)]

    def _read(self, thetas: Floats, X: Floats | Singles, first_row: int, count: int) -> Singles:
        tape, weights = self.tape(X), np.array(thetas, np.float32, order="C")
        out = np.empty((len(thetas) * count, tape.shape[1]), dtype=np.float32)
        kernels.evaluate(tape, self.table, weights, first_row, out)
        return out.reshape(len(thetas), count, -1)
