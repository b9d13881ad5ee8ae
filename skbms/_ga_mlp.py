"""A neural network trained by a genetic algorithm."""

import math
from typing import Any, Self

import numpy as np
from deap.tools import Logbook
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from ._base import Stored, Table, atomic, information_criteria
from ._core.genetic import Settings, evolve
from ._core.kernels import Floats, Ints
from ._core.network import Network
from ._core.optimize import Objective
from ._core.priors import PRECISION_PRIOR
from ._core.scaling import InputScaling, TargetScaling
from ._validation import (
    check_bytes,
    check_choice,
    check_count,
    check_flag,
    check_inputs,
    check_network_size,
    check_number,
    draw_seeds,
    layer_sizes,
)

#: With fewer rows than this for each weight, ``early_stopping="auto"`` is on.
_ROWS_PER_WEIGHT = 10
_MIN_VALIDATION_ROWS = 2
_BATCH_ROWS = 2**14


class GAMLPRegressor(RegressorMixin, Stored):
    """A tanh network whose weights are found by a real-coded, elitist genetic algorithm.

    Pass raw data: inputs and target are standardised inside `fit`.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default=10
        Units in each hidden layer. 0 is the linear model.
    population_size : int, default=50
    n_generations : int, default=None
        The most generations. None is 24 with local search and 3,000 without.
    n_elites : int, default=2
        The best individuals, which pass unchanged to the next generation.
    tournament_size : int, default=3
    crossover_rate : float, default=0.8
        The share of children made by blending two parents.
    mutation_rate : float, default=0.05
        The share of genes that get normal noise.
    mutation_scale : float, default=0.1
        The standard deviation of that noise.
    local_search : bool, default=True
        Refine the best elite and one child by L-BFGS in each generation. False is the pure
        genetic algorithm of Kingston, Maier and Lambert (2008).
    early_stopping : bool or "auto", default="auto"
        Hold out rows, and return the weights with the lowest loss on them. "auto" does so where
        a network would otherwise overfit: with under ten rows for each weight, or a time index.
        Rows are then too scarce to waste, so it ends with a local search on all of them, half as
        long as the one that led to those weights.
    validation_fraction : float, default=0.2
    n_iter_no_change : int, default=None
        Stop after this many generations without improvement. None is 10 with local search
        and 300 without.
    tol : float, default=1e-4
        The relative fall in loss that counts as improvement.
    shuffle : bool, default=True
        Hold out random rows. If False, or if the data have a time index, hold out the last.
    random_state : int, RandomState, Generator or None, default=None

    Attributes
    ----------
    loss_curve_ : list of float
        Each generation's best mean squared error on the training rows, in the units of y.
    validation_scores_ : list of float or None
        That individual's R^2 on the held-out rows, if there are any.
    validation_rows_ : ndarray of int
        The positions of the held-out rows, counted in time order if there is a time index.
    logbook_ : deap.tools.Logbook
        By generation, mean squared errors in the units of y: "min", "avg" and "validation".
    n_iter_ : int
        Generations run.
    n_parameters_ : int
        Weights and the noise variance.
    aic_, bic_ : float
        On all the rows given to `fit`, so that they compare between sizes.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X has column names.
    """

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = 10,
        *,
        population_size: int = 50,
        n_generations: int | None = None,
        n_elites: int = 2,
        tournament_size: int = 3,
        crossover_rate: float = 0.8,
        mutation_rate: float = 0.05,
        mutation_scale: float = 0.1,
        local_search: bool = True,
        early_stopping: bool | str = "auto",
        validation_fraction: float = 0.2,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.population_size = population_size
        self.n_generations = n_generations
        self.n_elites = n_elites
        self.tournament_size = tournament_size
        self.crossover_rate = crossover_rate
        self.mutation_rate = mutation_rate
        self.mutation_scale = mutation_scale
        self.local_search = local_search
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.shuffle = shuffle
        self.random_state = random_state

    def _settings(self) -> Settings:
        check_count(self.n_elites, "n_elites")
        check_count(self.population_size, "population_size", self.n_elites + 1)
        check_count(self.n_generations, "n_generations", optional=True)
        check_count(self.n_iter_no_change, "n_iter_no_change", optional=True)
        check_count(self.tournament_size, "tournament_size")
        check_number(self.crossover_rate, "crossover_rate", 0, 1)
        check_number(self.mutation_rate, "mutation_rate", 0, 1)
        check_number(self.mutation_scale, "mutation_scale", 0)
        check_number(self.validation_fraction, "validation_fraction", 0, 1, "neither")
        check_number(self.tol, "tol", 0, 1, "left")
        check_flag(self.local_search, "local_search")
        check_flag(self.shuffle, "shuffle")
        if not isinstance(self.early_stopping, bool | np.bool_):
            check_choice(self.early_stopping, "early_stopping, unless True or False,", ("auto",))
        generations, patience = (24, 10) if self.local_search else (3000, 300)
        given = {name: getattr(self, name) for name in Settings.__dataclass_fields__}
        given["n_generations"] = self.n_generations or generations
        given["n_iter_no_change"] = self.n_iter_no_change or patience
        return Settings(**given)

    def _hold_out(self, table: Table, network: Network, rng: np.random.Generator) -> Ints:
        n = len(table.y)
        count = math.ceil(round(self.validation_fraction * n, 9))
        usable = _MIN_VALIDATION_ROWS <= count <= n - 2
        wanted = self.early_stopping
        if wanted == "auto":
            scarce = table.timed or n < _ROWS_PER_WEIGHT * network.n_weights
            wanted = usable and scarce and bool(network.hidden)
        if wanted and not usable:
            raise ValueError(
                f"validation_fraction={self.validation_fraction} of {n} rows leaves {count} to "
                f"validate on and {n - count} to train on, and each needs at least 2. Change it, "
                "or set early_stopping=False."
            )
        order = rng.permutation(n) if self.shuffle and not table.timed else np.arange(n)
        return np.sort(order[n - count :]) if wanted else order[:0]

    @atomic
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Evolve the weights."""
        settings, hidden = self._settings(), layer_sizes(self.hidden_layer_sizes)
        rng = np.random.default_rng(draw_seeds(self.random_state, 1))
        table = Table.read(self, X, y)
        inputs, target = InputScaling.fit(table.X), TargetScaling.fit(table.y)
        network, n = Network(int(inputs.used.sum()), hidden), len(table.y)
        check_network_size(network, n)
        size = 40 * self.population_size * network.n_weights
        check_bytes(size, "The population", "Lower population_size.")
        held = self._hold_out(table, network, rng)
        scaled_X, scaled_y = table.standardised(inputs, target)

        def objective(rows: Ints) -> Objective:
            return Objective(scaled_X[rows], scaled_y[rows], network)

        training = objective(np.delete(np.arange(n), held))
        result = evolve(network, training, objective(held) if len(held) else None, settings, rng)
        theta, everything = result.theta, objective(np.arange(n))
        if len(held) and self.early_stopping == "auto" and result.depth:
            theta = everything.refine(theta, result.depth // 2)
        self._state: dict[str, Any] = {
            "inputs": inputs._asdict(),
            "target": target._asdict(),
            "network": network.fields(),
            "theta": theta,
            "log": {
                name: np.array(result.logbook.select(name)) * (target.spread * target.spread)
                for name in result.logbook[0]
                if name != "gen"
            },
        }
        log = self._state["log"]
        self.loss_curve_, self.n_iter_ = log["min"].tolist(), len(log["min"])
        self.validation_rows_, self.validation_scores_ = held, None
        if len(held):
            losses = np.array(result.logbook.select("validation"))
            self.validation_scores_ = (1 - losses / (float(scaled_y[held].var()) or 1.0)).tolist()
        # The floor is the Bayesian model's, and keeps a perfect fit's likelihood finite.
        loss = max(everything.losses(theta[None])[0], 2 * PRECISION_PRIOR[1] / n)
        log_likelihood = -n * (math.log(2 * math.pi * loss) / 2 + 0.5 + math.log(target.spread))
        self.n_parameters_ = network.n_weights + 1
        self.aic_, self.bic_ = information_criteria(log_likelihood, self.n_parameters_, n)
        return self

    @property
    def logbook_(self) -> Any:
        """Rebuilt from plain arrays, so that a stored model does not depend on DEAP's classes."""
        check_is_fitted(self)
        logbook, log = Logbook(), self._state["log"]
        logbook.header = ["gen", *log]
        for generation in range(self.n_iter_):
            logbook.record(gen=generation, **{k: float(v[generation]) for k, v in log.items()})
        return logbook

    def predict(self, X: ArrayLike) -> Floats:
        """The network's output, in the units of y."""
        check_is_fitted(self)
        values, state = check_inputs(self, X, fitting=False), self._state
        network, inputs = Network(**state["network"]), InputScaling(**state["inputs"])
        outputs = [
            network.outputs(state["theta"][None], inputs.apply(values[k : k + _BATCH_ROWS]))[0, 0]
            for k in range(0, len(values), _BATCH_ROWS)
        ]
        return TargetScaling(**state["target"]).invert(np.concatenate(outputs))
