"""Forecasts: the predictive distribution of each of a batch of rows, in the user's units."""

from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.random import Generator
from scipy.special import ndtr, ndtri, stdtrit

from .kernels import Floats, Singles
from .likelihood import CENTRE, DOF, LOG_SCALE_LIMIT, PRECISION, STUDENT
from .mixture import cdf_table, mixture_cdf, mixture_quantiles, standard_log_density
from .network import Network
from .scaling import TargetScaling

_ONE_SIGMA = np.array([ndtr(-1.0), ndtr(1.0)])
_NODES, _WEIGHTS = hermegauss(12)


class Forecast(Protocol):
    """Every array has a row for each row of data."""

    def point(self) -> Floats:
        """The mean, or the median where there is no mean."""

    def std(self) -> Floats:
        """The standard deviation, or half the central 68.3% interval where there is none."""

    def cdf(self, y: Floats) -> Floats:
        """At a matrix of values."""

    def quantiles(self, levels: Floats) -> Floats: ...

    def log_density(self, y: Floats) -> Floats: ...

    def sample(self, chooser: Generator, rng: Generator, size: int) -> Floats:
        """``chooser`` picks each column's posterior draw, and ``rng`` adds the noise."""


def noise_scale(noise: Floats, kind: int) -> Floats:
    """The usual scale parameter of each draw's noise, which the sampler holds as a peak."""
    scale = 1 / np.sqrt(noise[..., PRECISION])
    if kind == STUDENT:
        peak = standard_log_density(np.zeros(1), noise[..., DOF])
        scale = scale * np.exp(peak) * np.sqrt(2 * np.pi)
    return scale


class NetworkForecast:
    """The outputs of a network's posterior draws, without noise."""

    def __init__(self, outputs: Singles, target: TargetScaling) -> None:
        self.location = np.ascontiguousarray(outputs[:, 0].T)  # (row, draw)
        self.target = target

    @cached_property
    def draws(self) -> Floats:
        return self.target.invert(self.location)

    def point(self) -> Floats:
        return self.draws.mean(axis=1)

    def std(self) -> Floats:
        return self.draws.std(axis=1)

    def cdf(self, y: Floats) -> Floats:
        return np.column_stack([(self.draws <= column[:, None]).mean(axis=1) for column in y.T])

    def quantiles(self, levels: Floats) -> Floats:
        return self.target.invert(np.quantile(self.location, levels, axis=1).T)

    def log_density(self, y: Floats) -> Floats:
        raise ValueError("A forecast without noise has no density.")

    def sample(self, chooser: Generator, rng: Generator, size: int) -> Floats:
        return self.draws[:, chooser.integers(self.location.shape[1], size=size)]


class NoisyForecast:
    """A mixture over posterior draws of the network's output plus its noise."""

    def __init__(self, outputs: Singles, noise: Floats, kind: int, target: TargetScaling) -> None:
        self.location = np.ascontiguousarray(outputs[:, 0].T)  # (row, draw)
        self.dof = np.ascontiguousarray(noise[:, DOF]) if kind == STUDENT else None
        self.target = target
        self._outputs, self._noise, self._kind = outputs, noise, kind

    @cached_property
    def scale(self) -> Singles:
        typical = noise_scale(self._noise, self._kind)
        if self._outputs.shape[1] == 1:
            return np.broadcast_to(typical.astype(np.float32), self.location.shape)
        relative = np.exp(np.float32(LOG_SCALE_LIMIT) * self._outputs[:, 1].T, order="C")
        return relative * (typical * np.exp(-self._noise[:, CENTRE])).astype(np.float32)

    @cached_property
    def _mixture(self) -> tuple[Floats, Singles, Singles]:
        return cdf_table(self.dof), self.location, np.divide(np.float32(1), self.scale, order="C")

    @cached_property
    def _centre(self) -> Floats:
        return self.location.mean(axis=1, dtype=np.float64)

    @cached_property
    def _spread(self) -> Floats:
        """The standard deviation in standardised units, were the noise normal."""
        offsets = self.location - self._centre.astype(np.float32)[:, None]
        squares = sum(np.einsum("nk,nk->n", a, a, dtype=float) for a in (offsets, self.scale))
        return np.sqrt(squares / offsets.shape[1])

    @cached_property
    def _transformed_moments(self) -> tuple[Floats, Floats]:
        """Mean and standard deviation after transforming back, by Gauss-Hermite quadrature."""
        origin = self.target.invert(self._centre)
        first, second = np.zeros_like(origin), np.zeros_like(origin)
        for node, weight in zip(_NODES, _WEIGHTS / _WEIGHTS.sum(), strict=True):
            values = self.target.invert(self.location + np.float32(node) * self.scale)
            values -= origin[:, None]
            first += weight * values.mean(axis=1)
            second += weight * np.einsum("nk,nk->n", values, values) / values.shape[1]
        return origin + first, np.sqrt(np.maximum(second - first**2, 0))

    def point(self) -> Floats:
        if self.target.power is None:
            return self.target.invert(self._centre)
        if self.dof is not None:
            return self.quantiles(np.array([0.5]))[:, 0]
        return self._transformed_moments[0]

    def std(self) -> Floats:
        if self.dof is not None:
            return np.diff(self.quantiles(_ONE_SIGMA))[:, 0] / 2
        if self.target.power is None:
            return self._spread * self.target.spread
        return self._transformed_moments[1]

    def cdf(self, y: Floats) -> Floats:
        out = np.empty(y.shape)
        mixture_cdf(*self._mixture, self.target.apply(y).clip(-1e200, 1e200).copy(), out)
        if self.target.power is not None:
            out[y < self.target.floor] = 0
        return out.clip(0, 1)

    def quantiles(self, levels: Floats) -> Floats:
        standard = ndtri(levels) if self.dof is None else stdtrit(np.median(self.dof), levels)
        z = self._centre[:, None] + self._spread[:, None] * standard
        mixture_quantiles(*self._mixture, np.array(levels), self._spread, z)
        return self.target.invert(z)

    def log_density(self, y: Floats) -> Floats:
        z = (self.target.apply(y).clip(-1e100, 1e100)[:, None] - self.location) / self.scale
        logs = standard_log_density(z, self.dof) - np.log(self.scale)
        top = logs.max(axis=1)
        return top + np.log(np.exp(logs - top[:, None]).mean(axis=1)) + self.target.log_slope(y)

    def sample(self, chooser: Generator, rng: Generator, size: int) -> Floats:
        picks, shape = (
            chooser.integers(self.location.shape[1], size=size),
            (len(self.location), size),
        )
        noise = (
            rng.normal(size=shape) if self.dof is None else rng.standard_t(self.dof[picks], shape)
        )
        return self.target.invert(self.location[:, picks] + self.scale[:, picks] * noise)


def disagreement(network: Network, theta: Floats, noise: Floats, kind: int, X: Singles) -> float:
    """The Monte Carlo error of the mean forecast over the predictive standard deviation.

    ``theta`` and ``noise`` are shaped (chain, draw, ...). The result is a root mean square
    over the rows of ``X``. Spreads under 2% of the target's count as 2%.
    """
    n_chains = len(theta)
    if n_chains < 2:
        return 0.0
    outputs = network.outputs(theta.reshape(-1, theta.shape[-1]), X)
    standard = TargetScaling(None, 0.0, 1.0, 0.0, 0.0, 1.0)
    spread = NoisyForecast(outputs, noise.reshape(len(outputs), -1), kind, standard).std()
    means = outputs[:, 0].reshape(n_chains, -1, len(X)).mean(axis=1)
    ratio = means.var(axis=0, ddof=1) / n_chains / np.maximum(spread, 0.02) ** 2
    return float(np.sqrt(ratio.mean()))
