"""How much work a chain gets, and how it is spent."""

import math

import numpy as np

from ..model.model import Model
from ..model.rows import Rows
from .state import HAMILTONIAN_STEP, LONGEST, Workspace
from .sweep import SHORTEST, SWEEP

#: The work in one of the user's ``n_steps``, in gradients.
GRADIENTS_PER_STEP = 20
#: Annealing gains from many moves, each of which refreshes the misfit. Draws gain from long ones,
#: which follow curved valleys.
ANNEALING_REACH, DRAWING_REACH = 4.0, 20.0
#: The most work between two chances to interrupt: about a tenth of a second.
_CALL_COST = 4e9


def gradient_cost(model: Model, n_rows: int) -> float:
    """Rough work in one gradient, in units of one weight on one row, as timed."""
    network = model.network
    return (n_rows + 100.0) * (network.n_weights + 12 * sum(network.hidden) + model.likelihood.cost)


def forecast_steps(model: Model, rows: Rows) -> int:
    """What a forecast needs. On real tables, four times as much gains about 1%."""
    return int(np.clip(5e8 / gradient_cost(model, len(rows.X)), 500, 2000))


def default_steps(model: Model, rows: Rows) -> int:
    """About the same work for any problem, but less for tiny ones and more for huge ones.

    With one hidden layer and cheap gradients a precise evidence is within reach, so those get
    more. Deeper networks get what their forecasts need.
    """
    cost = gradient_cost(model, len(rows.X))
    if len(model.network.hidden) > 1:
        return forecast_steps(model, rows)
    affordable = np.clip(1.6e9 / cost * max(1, 3e5 / cost), 1500, 15_000)
    useful = max(1000, min(400 * model.network.n_weights, 30 * rows.n))
    return int(min(affordable, useful))


class Budget:
    """Turns a number of steps into numbers of moves, as the trajectories are tuned."""

    def __init__(self, model: Model, n_rows: int, n_steps: int, work: Workspace) -> None:
        self.n_steps, self.tuning = n_steps, work.tuning
        self.gradient_cost = gradient_cost(model, n_rows)
        self.longest = 1.2 * math.sqrt(n_steps) if model.network.hidden else 0.0

    def tune_trajectories(self, reach: float = ANNEALING_REACH) -> None:
        """Let the longest go this many standard deviations, within reason."""
        self.tuning[LONGEST] = 2 * SHORTEST + min(
            reach / self.tuning[HAMILTONIAN_STEP], self.longest
        )

    @property
    def gradients_per_move(self) -> float:
        """The mean trajectory as now tuned, and a few gradients' worth for the other moves."""
        longest = float(self.tuning[LONGEST])
        return (longest - SHORTEST) / math.log(longest / SHORTEST) + 4

    @property
    def move_cost(self) -> float:
        return self.gradients_per_move * self.gradient_cost

    @property
    def sweeps_per_call(self) -> int:
        return max(1, int(_CALL_COST / (SWEEP * self.move_cost)))

    def moves(self, n_steps: float) -> float:
        return n_steps * GRADIENTS_PER_STEP / self.gradients_per_move
