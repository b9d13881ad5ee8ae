"""Draws from a posterior, and the outputs that they give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..types import Floats, Singles
from .likelihoods.protocol import Likelihood
from .network import Network
from .rows import Rows

#: Rows times posterior draws times outputs in one batch, which bounds the memory of any prediction.
BATCH_CELLS = 2**18


@dataclass(frozen=True)
class Posterior:
    """For standardised data. The arrays are shaped (chain, draw, ...)."""

    network: Network
    likelihood: Likelihood
    theta: Floats
    parameters: Floats  # the likelihood's
    log_likelihood: Floats  # of all the rows, weighted, in the user's units

    @cached_property
    def flat(self) -> tuple[Floats, Floats]:
        """The weights and the parameters, a row for each draw."""
        size = self.log_likelihood.size
        theta = np.require(self.theta.reshape(size, -1), np.float64, ["C", "W"])
        return theta, self.parameters.reshape(size, -1)

    @property
    def input_strength(self) -> Floats:
        """The root mean square weight leaving each feature."""
        return np.sqrt(np.mean(self.network.blocks[0].of(self.theta)[..., :-1] ** 2, axis=-2))

    def thinned(self, most: int) -> Posterior:
        """With at most this many draws, or else the last of each chain."""
        kept = slice(None, None, self.log_likelihood.size // -most)
        fields = ("theta", "parameters", "log_likelihood")
        return replace(self, **{name: getattr(self, name)[:, kept] for name in fields})

    @property
    def batch_rows(self) -> int:
        cells = self.log_likelihood.size * self.network.n_means
        return max(1, BATCH_CELLS // cells // 64) * 64 - 32

    def batches(self, n_rows: int) -> list[slice]:
        return [
            slice(k, min(k + self.batch_rows, n_rows)) for k in range(0, n_rows, self.batch_rows)
        ]

    def outputs(self, X: Singles) -> Singles:
        return self.network.outputs(self.flat[0], X)

    def _over(self, rows: Rows, read: Any) -> Any:
        parts = (rows.take(batch) for batch in self.batches(len(rows.X)))
        return np.concatenate([read(self.outputs(p.X), self.flat[1], p.y) for p in parts], axis=-1)

    def pointwise(self, rows: Rows) -> Singles:
        """Each row's unweighted log likelihood, shaped (draw, row)."""
        return self._over(rows, self.likelihood.log_likelihoods)

    def residuals(self, rows: Rows) -> Floats:
        """Shaped (output, row)."""
        return np.atleast_2d(self._over(rows, self.likelihood.residuals))

    def errors(self, rows: Rows) -> list[Any]:
        """`Likelihood.errors`, and then `pointwise`."""
        found = []
        for part in map(rows.take, self.batches(len(rows.X))):
            given = self.outputs(part.X), self.flat[1], part.y
            found.append((*self.likelihood.errors(*given), self.likelihood.log_likelihoods(*given)))
        return [np.concatenate(parts, axis=-1) for parts in zip(*found, strict=True)]

    def disagreement(self, X: Singles, seen: tuple[float, float] = (-np.inf, np.inf)) -> float:
        """The Monte Carlo error of the mean output over the predictive standard deviation.

        That is a root mean square over the rows. Spreads under 2% of the target's count as 2%.
        Outputs that are well beyond the range ``seen``, as under a floor, all say the same, so a
        row that has no others is left out.
        """
        n_chains, outputs = len(self.theta), self.outputs(X)
        if n_chains < 2:
            return 0.0
        means = outputs[:, : self.network.n_means, : len(X)].astype(float)
        noise = self.likelihood.spread(outputs, self.flat[1])[: len(X)]
        low, high = seen[0] - 2 * noise, seen[1] + 2 * noise
        live = (means.max(axis=0) > low) & (means.min(axis=0) < high)
        means = means.clip(low, high)
        between = means.reshape(n_chains, -1, *means.shape[1:]).mean(axis=1).var(axis=0, ddof=1)
        squares = between / n_chains / (means.var(axis=0) + noise**2).clip(4e-4)
        return float(np.sqrt(squares.sum() / max(live.sum(), 1)))
