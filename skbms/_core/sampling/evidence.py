"""Pooling independent chains into one evidence, an error and a verdict on convergence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.integrate import trapezoid
from scipy.special import stdtrit

from ..model.likelihoods.regression import Regression
from ..model.model import Model
from ..model.rows import Rows
from .chain import Chain

#: The largest error, in nats, of an evidence that counts as converged. At 1.5, log Bayes factors
#: still differed by 1.5 from seed to seed.
MAX_ERROR = 0.9
#: Runs shorter than this never count as converged, however well they happen to agree.
MIN_STEPS = 200
#: Overfitting gives a chain up to a nat for each weight and row, and up to this many in all.
_MOST_LUCK = 40


@dataclass(frozen=True)
class Evidence:
    log_evidence: float
    error: float
    converged: bool


def pool(chains: Sequence[Chain], n_steps: int, unbiased: bool = True) -> Evidence:
    """Average the chains' evidences if they are ``unbiased``, and otherwise their logs."""
    values = np.array([chain.log_evidence for chain in chains])
    if np.isnan(values).any():  # after a warm start
        return Evidence(math.nan, math.nan, False)
    mean = np.logaddexp.reduce(values) - math.log(len(values)) if unbiased else values.mean()
    # A few chains may agree by luck, so their spread is taken as at least what each one saw.
    least = math.sqrt(np.mean([chain.variance for chain in chains]) / len(chains))
    error = max(standard_error(values), least)
    if unbiased and math.isfinite(error):
        # A mean of weights whose logs vary by s^2 needs about exp(s^2) of them, or it is too low.
        spread = max(float(np.std(values, ddof=1)), least * math.sqrt(len(chains)))
        error = math.hypot(
            error, min(max(spread**2 / 2 - (mean - values.mean()), 0) / 4, spread / 2)
        )
    error = math.hypot(error, max(chain.missed for chain in chains) / 2)
    converged = error <= MAX_ERROR and n_steps >= MIN_STEPS and not _still_rising(chains)
    converged &= all(chain.moving for chain in chains)
    return Evidence(float(mean), error, converged)


def standard_error(values: Sequence[float] | np.ndarray) -> float:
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
    return bool(np.mean(rises) > 2 + 2 * standard_error(rises))


def not_stuck(chains: Sequence[Chain], n: float, n_weights: int) -> list[Chain]:
    """Without chains that stand still, or are far below the best in fit and in any evidence.

    Far is as if the noise were 15% larger. Chains in lesser modes than that still improve
    predictions, by their variety. On few rows a chain may also lead by overfitting them.
    """
    chains = [chain for chain in chains if chain.moving] or chains
    scores = np.array([(chain.log_likelihood.mean(), chain.log_evidence) for chain in chains])
    luck = min(n, n_weights, _MOST_LUCK)
    below = ~(scores >= scores.max(axis=0) - 10 - np.maximum(0.15 * n, [luck, 0]))
    stuck = below[:, 0] & (below[:, 1] | (chains[int(scores[:, 0].argmax())].missed > 0))
    return [chain for chain, drop in zip(chains, stuck, strict=True) if not drop]


def exact_evidence(rows: Rows, model: Model) -> Evidence | None:
    """The evidence by quadrature, which a linear model with normal prior and noise allows."""
    noise, prior = model.likelihood, model.prior
    if not (isinstance(noise, Regression) and noise.is_plain(rows) and not noise.scaled):
        return None
    if model.network.hidden or prior.kind != "gaussian":
        return None
    n, path, root = rows.n, noise.path(rows), np.sqrt(rows.weight)
    target, rate = root * rows.y[0], path.rate
    design = np.column_stack([rows.X, np.ones(len(root))]) * root[:, None]
    design *= np.sqrt(prior.variance[prior.group])
    basis, singular, _ = np.linalg.svd(design, full_matrices=False)
    explained = basis.T @ target
    unexplained = np.sum((target - basis @ explained) ** 2)
    log_precision = np.arange(-30, math.log(50 * (n + 1) / rate), min(0.1, 0.5 / math.sqrt(n)))
    values = np.empty_like(log_precision)
    for part in np.array_split(np.arange(len(values)), 1 + len(values) // 1000):
        precision = np.exp(log_precision[part])
        growth = 1 + precision[:, None] * singular**2
        squares = unexplained + (explained**2 / growth).sum(axis=1)
        values[part] = path.shape * log_precision[part] - np.log(growth).sum(axis=1) / 2
        values[part] -= precision * (rate + squares / 2)
    area = trapezoid(np.exp(values - values.max()), log_precision)
    return Evidence(float(values.max() + math.log(area) + path.constant), 0.0, True)
