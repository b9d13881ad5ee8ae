"""The misfit of many weight vectors at once, and local search on its compiled gradient."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from ..blas import one_blas_thread
from ..compiled.jit import kernel
from ..compiled.kernels import backward, forward
from ..interrupt import poll
from ..model.likelihoods.protocol import LEVEL, Likelihood, misfit
from ..model.likelihoods.regression import Regression
from ..model.network import Network
from ..model.rows import Rows
from ..types import Floats, Ints, Singles


@kernel
def misfits(
    tape: Singles,
    blocks: Ints,
    observed: Any,
    first: int,
    lag: int,
    state: Floats,
    thetas: Floats,
    weights: Singles,
    out: Floats,
) -> None:
    """The misfit of each weight vector. The tape is left as the last one has it."""
    for k in range(thetas.shape[0]):
        forward(tape, blocks, thetas[k], weights)
        out[k] = misfit(observed, tape, first, lag, state)


class Objective:
    """The fit of a network's weights to one set of rows. Not for sharing between threads."""

    def __init__(self, rows: Rows, network: Network, likelihood: Likelihood) -> None:
        self.rows, self.network, self.likelihood = rows, network, likelihood
        self.tape, self._observed = network.tape(rows.X), likelihood.bind(rows)
        self._weights = np.empty(network.n_weights, dtype=np.float32)

    def misfits(self, thetas: Floats, state: Floats) -> Floats:
        """Of each row of ``thetas``, in one compiled call."""
        poll()
        network, out = self.network, np.empty(len(thetas))
        fixed = (self.tape, network.table, self._observed, network.output.target, network.lag)
        misfits(*fixed, state, thetas, self._weights, out)
        return out

    def differentiate(self, theta: Floats, state: Floats) -> tuple[float, Floats]:
        value, gradient = self.misfits(theta[None], state)[0], np.empty(len(theta))
        backward(self.tape, self.network.table, self.network.lag, self._weights, gradient)
        return float(value), gradient

    def maximise_likelihood(self, theta: Floats, state: Floats) -> float:
        """The highest log likelihood near these weights and this state."""
        n, level = self.rows.n, state[LEVEL]

        def loss(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.differentiate(point, state)
            return value / n, gradient / n

        value = n * descend(loss, theta, 100)[1]
        best = self.likelihood.best_level(self.rows, level, value)
        return float(self.likelihood.log_constant(self.rows, np.array(best)) - value * best / level)


class LeastSquares(Objective):
    """The weighted mean squared error, plus any ``decay`` times each weight's square."""

    def __init__(self, rows: Rows, network: Network, decay: Floats | None = None) -> None:
        super().__init__(rows, network, Regression())
        self.decay = decay
        self._state = np.array([2 / rows.n, 0, 0])  # the precision that makes that the misfit

    def errors(self, thetas: Floats) -> Floats:
        return self.misfits(thetas, self._state)

    def losses(self, thetas: Floats) -> Floats:
        errors = self.errors(thetas)
        return errors if self.decay is None else errors + thetas**2 @ self.decay

    def refine(self, theta: Floats, n_iterations: int) -> Floats:
        """Weights with a lower loss."""
        decay = 0.0 if self.decay is None else self.decay

        def loss(point: Floats) -> tuple[float, Floats]:
            value, gradient = self.differentiate(point, self._state)
            return value + float(point @ (decay * point)), gradient + 2 * decay * point

        return descend(loss, theta, n_iterations)[0]


def descend(
    function: Callable[[Floats], tuple[float, Floats]], start: Floats, n_iterations: int
) -> tuple[Floats, float]:
    options = {"maxiter": n_iterations, "ftol": 1e-12, "gtol": 1e-9}
    with one_blas_thread():
        result = minimize(function, start, jac=True, method="L-BFGS-B", options=options)
    return result.x, float(result.fun)
