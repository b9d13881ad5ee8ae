"""Pooling independent chains into one evidence, an error and a verdict on convergence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.integrate import trapezoid
from scipy.special import stdtrit

from .chain import Chain
from .kernels import Singles
from .likelihood import GAUSSIAN
from .state import Model

#: The largest error, in nats, of an evidence that counts as converged.
MAX_ERROR = 1.5
#: Runs shorter than this never count as converged, however well they happen to agree.
MIN_STEPS = 200


@dataclass(frozen=True)
class Evidence:
    log_evidence: float
    error: float
    converged: bool


def pool(chains: Sequence[Chain], n_steps: int, unbiased: bool = True) -> Evidence:
    """Average the chains' evidences if they are ``unbiased``, and otherwise their logs."""
    values = np.array([chain.log_evidence for chain in chains])
    mean = np.logaddexp.reduce(values) - math.log(len(values)) if unbiased else values.mean()
    error = _error(values)
    converged = error <= MAX_ERROR and n_steps >= MIN_STEPS and not _still_rising(chains)
    return Evidence(float(mean), error, converged)


def _error(values: Sequence[float] | np.ndarray) -> float:
    """A standard error, widened so that two of them cover 95% however few the values."""
    count = len(values)
    if count < 2 or not np.isfinite(values).all():
        return math.inf
    return float(np.std(values, ddof=1) / math.sqrt(count) * stdtrit(count - 1, 0.97725) / 2)


def _still_rising(chains: Sequence[Chain]) -> bool:
    """Whether the chains went on finding better fits after the evidence was taken."""
    if len(chains[0].log_likelihood) < 2:
        return False
    halves = [np.array_split(chain.log_likelihood, 2) for chain in chains]
    rises = [late.mean() - early.mean() for early, late in halves]
    return bool(np.mean(rises) > 2 + 2 * _error(rises))


def not_stuck(chains: Sequence[Chain], n: float) -> list[Chain]:
    """Without chains far below the best in both fit and evidence.

    Far is as if the noise were 15% larger. Chains in lesser modes than that still improve
    predictions, by their variety.
    """
    scores = np.array([(chain.log_likelihood.mean(), chain.log_evidence) for chain in chains])
    stuck = (scores < scores.max(axis=0) - 10 - 0.15 * n).all(axis=1)
    return [chain for chain, drop in zip(chains, stuck, strict=True) if not drop]


def exact_evidence(X: Singles, y: Singles, model: Model) -> Evidence | None:
    """The evidence by quadrature, which a linear model with normal prior and noise allows."""
    if model.network.hidden or model.noise != GAUSSIAN or model.prior.kind != "gaussian":
        return None
    n, (shape, rate) = model.power * len(y), model.precision_prior
    target = y.astype(np.float64)
    design = np.column_stack([X, np.ones(len(y))]) * np.sqrt(
        model.prior.variance[model.prior.group]
    )
    basis, singular, _ = np.linalg.svd(design, full_matrices=False)
    explained = basis.T @ target
    unexplained = np.sum((target - basis @ explained) ** 2)
    log_precision = np.arange(-30, math.log(50 * (n + 1) / rate), min(0.1, 0.5 / math.sqrt(n)))
    values = np.empty_like(log_precision)
    for part in np.array_split(np.arange(len(values)), 1 + len(values) // 1000):
        precision = np.exp(log_precision[part])
        growth = 1 + model.power * precision[:, None] * singular**2
        squares = unexplained + (explained**2 / growth).sum(axis=1)
        values[part] = (shape + n / 2) * log_precision[part] - np.log(growth).sum(axis=1) / 2
        values[part] -= precision * (rate + model.power * squares / 2)
    area = trapezoid(np.exp(values - values.max()), log_precision)
    return Evidence(float(values.max() + math.log(area) + model.log_constant(n)), 0.0, True)
