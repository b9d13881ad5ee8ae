"""Best-fitting weights: the loss of a population, and local search on the compiled gradient."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from .blas import one_blas_thread
from .interrupt import poll
from .jit import TRUE, kernel
from .kernels import Floats, Ints, Singles, backward, forward
from .likelihood import GAUSSIAN, PRECISION, STUDENT, misfit, new_noise
from .network import Network
from .priors import PRECISION_PRIOR


@kernel
def misfits(
    tape: Singles,
    blocks: Ints,
    rows: tuple[int, int, int],
    kind: int,
    noise: Floats,
    thetas: Floats,
    weights: Singles,
    out: Floats,
    gradient: Floats,
) -> None:
    """The misfit of each weight vector and, if there is room for it, the last one's gradient."""
    for k in range(thetas.shape[0]):
        forward(tape, blocks, thetas[k], weights)
        out[k] = misfit(tape, rows, kind, 1.0, noise, TRUE)
    if gradient.size > 0:
        backward(tape, blocks, rows[2], weights, gradient)


class Objective:
    """The fit of a network's weights to one set of rows. Not for sharing between threads."""

    def __init__(
        self,
        X: Singles,
        y: Singles,
        network: Network,
        kind: int = GAUSSIAN,
    ) -> None:
        self.n_rows = len(y)
        rows = (len(y), network.output.target, network.lag)
        self._fixed = (network.tape(X, y), network.table, rows, kind)
        self._weights = np.empty(network.n_weights, dtype=np.float32)
        self._mean_square = new_noise(2 / len(y))  # the noise that gives it as misfit

    def _evaluate(self, thetas: Floats, noise: Floats, gradient: Floats) -> Floats:
        poll()
        out = np.empty(len(thetas))
        misfits(*self._fixed, noise, thetas, self._weights, out, gradient)
        return out

    def losses(self, thetas: Floats) -> Floats:
        """The mean squared error of each row of ``thetas``, in one compiled call."""
        return self._evaluate(thetas, self._mean_square, np.empty(0))

    def loss_and_gradient(self, theta: Floats) -> tuple[float, Floats]:
        gradient = np.empty(len(theta))
        return float(self._evaluate(theta[None], self._mean_square, gradient)[0]), gradient

    def refine(self, theta: Floats, n_iterations: int) -> Floats:
        """Weights with a lower mean squared error."""
        return _descend(self.loss_and_gradient, theta, n_iterations)[0]

    def maximise_likelihood(self, theta: Floats, noise: Floats) -> float:
        """The highest log likelihood near these weights and noise."""
        n, noise = self.n_rows, noise.copy()
        # As in the prior: without a limit, a perfect fit would have infinite likelihood.
        rate = PRECISION_PRIOR[1]

        def loss(point: Floats) -> tuple[float, Floats]:
            gradient = np.empty(len(point))
            value = float(self._evaluate(point[None], noise, gradient)[0])
            return value / n, gradient / n

        theta, value = _descend(loss, theta, 100)
        if self._fixed[3] != STUDENT:  # the misfit is proportional to the precision
            slope = n * value / noise[PRECISION]
            noise[PRECISION] = n / 2 / max(slope, rate)
            value = slope * noise[PRECISION] / n
        return n * (math.log(noise[PRECISION] / (2 * math.pi)) / 2 - value)


def _descend(
    function: Callable[[Floats], tuple[float, Floats]], start: Floats, n_iterations: int
) -> tuple[Floats, float]:
    options = {"maxiter": n_iterations, "ftol": 1e-12, "gtol": 1e-9}
    with one_blas_thread():
        result = minimize(function, start, jac=True, method="L-BFGS-B", options=options)
    return result.x, float(result.fun)
