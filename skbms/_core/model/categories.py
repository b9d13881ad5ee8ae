"""Finding the features that a sampler can look up, and laying out its passes for that."""

from typing import Any, NamedTuple

import numpy as np

from ..compiled import kernels, lookups
from ..compiled.activations import LINEAR
from ..compiled.jit import LANES
from ..types import Ints, Singles
from .network import Block, Network

#: As timed, a lookup costs as much as multiplying this many features, and having any at all costs
#: as much as this many more.
_EACH, _ANY = 4, 14
#: The indicators in a run longer than this are as good as uncorrelated.
_LONG = 32


class Categories(NamedTuple):
    """Runs of two-valued features, of which no row has more than one raised."""

    runs: list[range]
    low: Singles  # of each feature
    high: Singles

    @classmethod
    def find(cls, network: Network, X: Singles) -> Categories:
        """Those that are worth looking up for this network."""
        low, high = X.min(axis=0), X.max(axis=0)
        some, runs, taken = X[:64], list[range](), np.zeros(len(X), dtype=bool)
        likely = ((some == low) | (some == high)).all(axis=0) & (low < high)
        wide = bool(network.hidden) and network.hidden[0] >= LANES // 2
        for d in np.flatnonzero(likely & wide):
            raised = X[:, d] == high[d]
            if not (raised | (X[:, d] == low[d])).all():
                continue
            if runs and runs[-1].stop == d and not (raised & taken).any():
                runs[-1], taken = range(runs[-1].start, d + 1), taken | raised
            else:
                runs, taken = [*runs, range(d, d + 1)], raised
        runs = [run for run in runs if len(run) >= _EACH]
        return cls(runs if sum(len(run) - _EACH for run in runs) > _ANY else [], low, high)

    def cuts(self, block: Block, most: int) -> list[tuple[Ints, bool]]:
        """A block's sources in stretches of at most so many, and whether each is uncorrelated."""
        runs = [run for run in self.runs if len(run) > _LONG and not block.source]
        edges = [edge for run in runs for edge in (run.start, run.stop)]
        return [
            (part, bool(k % 2))
            for k, stretch in enumerate(np.split(np.arange(block.n_sources), edges))
            if len(stretch)
            for part in np.array_split(stretch, -(-len(stretch) // most))
        ]

    def codes(self, X: Singles) -> Singles:
        """Shaped (category, row): the raised feature, or the one after the last if none is."""
        codes = np.empty((len(self.runs), len(X)), dtype=np.float32)
        for row, run in zip(codes, self.runs, strict=True):
            raised = X[:, run.start : run.stop] == self.high[run]
            row[:] = np.where(raised.any(axis=1), run.start + raised.argmax(axis=1), X.shape[1])
        return codes

    def lay_out(self, network: Network, X: Singles) -> tuple[Singles, Ints]:
        """A tape for these rows, and a table of blocks in which lookups read the categories."""
        plain = network.tape(X)
        if not self.runs:
            return plain, network.table
        first, end = network.blocks[0], len(plain) + len(self.runs)
        tape = kernels.blank(
            end - (-lookups.scratch_size(first.n_sources) // plain.shape[1]), len(X)
        )
        tape[: len(plain)], tape[len(plain) : end, : len(X)] = plain, self.codes(X)
        scratch, looked_up = tape[end:].reshape(-1, LANES), np.concatenate(self.runs)
        scratch[looked_up, lookups.LOW] = self.low[looked_up]
        scratch[looked_up, lookups.RISE] = (self.high - self.low)[looked_up]
        table: list[Any] = []
        for block, whole in zip(network.blocks, network.table, strict=True):
            # A lookup skips a constant between its targets' weights, which only the first has.
            suits = block is first or (not block.source and block.n_targets == 1)
            table += self._in_parts(block, len(plain)) if suits else [whole]
        return tape, np.array(table)

    def _in_parts(self, block: Block, codes: int) -> list[Any]:
        """A lookup, and then the stretches between the runs, of which the last activates."""
        stride = len(self.low) + 1
        opening = block._replace(source=codes, n_sources=len(self.runs))
        table = [(*opening[:8], stride, kernels.FROM_CODES)]
        edges = [0, *(edge for run in self.runs for edge in (run.start, run.stop)), block.n_sources]
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            last = start == self.runs[-1].stop
            part = block._replace(
                start=block.start + start, source=start, n_sources=stop - start, adds=1
            )
            part = part if last else part._replace(even=LINEAR, odd=LINEAR)
            table += [(*part[:8], stride, kernels.FROM_INPUTS)] * (last or stop > start)
        return table
