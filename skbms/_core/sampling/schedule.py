"""How much work a chain gets, and how it is spent."""

import math

import numpy as np

from ..model.model import Model
from ..model.rows import Rows
from .state import HAMILTONIAN_STEP, LEAPFROGS, Workspace
from .sweep import SWEEP

#: The work in one of the user's ``n_steps``, in gradients.
GRADIENTS_PER_STEP = 20
#: A trajectory goes this many standard deviations, if that takes between these many leapfrogs.
_REACH, _LEAPFROGS = 1.5, (2, 16)
#: The most work between two chances to interrupt: about a tenth of a second.
CALL_COST = 4e9
#: The widest single layer whose evidence can converge in a fit of ordinary length.
_MEASURABLE = 16

#: With fewer rows than this, a forecast gets fewer steps in proportion.
_FEW_ROWS = 100


def gradient_cost(model: Model, n_rows: int) -> float:
    """Rough work in one gradient, in units of one weight on one row, as timed."""
    network = model.network
    return (n_rows + 100.0) * (network.n_weights + 12 * sum(network.hidden) + model.likelihood.cost)


def chain_cost(model: Model, n_rows: int, n_steps: int) -> float:
    """The work in a usual chain, which anneals and then draws."""
    return 1.6 * n_steps * GRADIENTS_PER_STEP * gradient_cost(model, n_rows)


def has_evidence(hidden: tuple[int, ...]) -> bool:
    """Whether a precise evidence may be within reach."""
    return len(hidden) < 2 and sum(hidden) <= _MEASURABLE


def brevity(rows: Rows) -> float:
    """The share of a full run that a forecast gets. Few rows leave the posterior near the prior."""
    return float(np.clip(max(len(rows.X), rows.n) / _FEW_ROWS, 0.2, 1))


def forecast_steps(model: Model, rows: Rows) -> int:
    """What a forecast needs on most tables. A fit whose chains then disagree goes on."""
    width = math.sqrt(model.likelihood.gain)  # a wider prior takes longer to cross
    return int(width * np.clip(9e7 / gradient_cost(model, len(rows.X)), 75, 400 * brevity(rows)))


def ranking_steps(model: Model, rows: Rows) -> int:
    """What it takes to tell apart sizes that are not close."""
    return int(np.clip(1.6e7 / gradient_cost(model, len(rows.X)), 50, 150))


def evidence_steps(model: Model, rows: Rows) -> int:
    """About the same work for any problem, but less for tiny ones and more for huge ones."""
    cost = gradient_cost(model, len(rows.X))
    affordable = np.clip(1.6e9 / cost * max(1, 3e5 / cost), 1500, 15_000)
    useful = max(1000, min(400 * model.network.n_weights, 30 * rows.n))
    return int(min(affordable, useful))


def batch_size(rows: Rows) -> int:
    """With small batches, the noise of a large table's gradient would swamp its finer patterns."""
    return int(np.clip(2.2 * math.sqrt(len(rows.X)), 224, 992))


def minibatch_steps(model: Model, rows: Rows) -> int:
    """The batches grow with the rows, so their number hardly needs to."""
    return int(np.clip(600 * (len(rows.X) / 5000) ** 0.12, 600, 1200))


class Budget:
    """Turns a number of steps into numbers of moves, as the trajectories are tuned."""

    def __init__(self, model: Model, n_rows: int, n_steps: int, work: Workspace) -> None:
        self.n_steps, self.tuning = n_steps, work.tuning
        self.gradient_cost = gradient_cost(model, n_rows)
        self.expected = chain_cost(model, n_rows, n_steps)

    def tune_trajectories(self) -> None:
        least, most = _LEAPFROGS
        self.tuning[LEAPFROGS] = min(
            max(round(_REACH / self.tuning[HAMILTONIAN_STEP]), least), most
        )

    @property
    def gradients_per_move(self) -> float:
        """A trajectory as now tuned, and a few gradients' worth for the other moves."""
        return float(self.tuning[LEAPFROGS]) + 3

    @property
    def move_cost(self) -> float:
        return self.gradients_per_move * self.gradient_cost

    @property
    def sweeps_per_call(self) -> int:
        return max(1, int(CALL_COST / (SWEEP * self.move_cost)))

    def moves(self, n_steps: float) -> float:
        return n_steps * GRADIENTS_PER_STEP / self.gradients_per_move
