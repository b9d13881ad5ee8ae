"""A neural network trained by a genetic algorithm."""

import math
from typing import Any, Self

import numpy as np
from deap.tools import Logbook
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.compiled.activations import ACTIVATIONS
from .._core.model.likelihoods.regression import PRECISION_PRIOR
from .._core.model.network import Network
from .._core.model.priors import WeightPrior
from .._core.optimize.genetic import Settings, train
from .._core.optimize.objective import LeastSquares
from .._core.types import Flags, Floats, Ints
from .._data.features.encoder import fewest_features
from .._data.prepared import Reading, prepare_numbers
from .._data.reading.frames import read_inputs
from .._data.rows.design import Design
from .._data.rows.table import Table
from .._fit.criteria import information_criteria
from .._fit.result import GeneticFit
from .._predict.trends import continued
from .._storage import format_1
from .._storage.stored import Stored
from .._utils.atomic import atomic
from .._utils.limits import check_bytes, check_network_size, check_weights
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.validation import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    draw_seeds,
    layer_sizes,
)
from .predictive import ScoreMixin

#: With fewer rows than this for each weight, ``early_stopping="auto"`` is on.
_ROWS_PER_WEIGHT = 10
_MIN_VALIDATION_ROWS = 2
_BATCH_ROWS = 2**14


def _last_rows(table: Table, fraction: float, shuffle: bool, rng: np.random.Generator) -> Flags:
    """About this share of the given rows: whole groups, the latest, or any."""
    design, n = table.design, len(table.source)
    turn: Any = rng.permutation(len(table.y))[table.source] if shuffle else np.arange(n)
    station = np.zeros(n, dtype=int)
    if design.group is not None:
        turn = rng.permutation(design.group.max() + 1)[design.group] if shuffle else design.group
    elif design.time is not None:
        turn, station = design.time, station if design.station is None else design.station
    last = np.zeros(n, dtype=bool)
    for rows in np.split(np.argsort(station, kind="stable"), np.bincount(station).cumsum()[:-1]):
        if len(turns := np.unique(turn[rows])):
            last[rows] = turn[rows] >= turns[-math.ceil(round(fraction * len(turns), 9))]
    return last


def _time_ranks(design: Design) -> Ints:
    """Each given row's position, were the rows in time order, station by station."""
    keys = [key for key in (design.time, design.station) if key is not None]
    return np.argsort(np.lexsort(keys)) if keys else np.arange(len(design.weight))


class GAMLPRegressor(ScoreMixin, RegressorMixin, Stored):
    """A network whose weights are found by a real-coded, elitist genetic algorithm.

    It takes the same raw frames, weights and groups as `BayesianMLPRegressor`. A missing input
    is replaced by what the other inputs suggest.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default=32
        Units in each hidden layer. 0 is the linear model.
    activation : {"auto", "relu", "tanh"}, default="auto"
        "relu" has a rounded corner. "auto" alternates between it and tanh within each layer.
    input_transform : "auto" or None, default="auto"
        "auto" encodes numbers as `BayesianMLPRegressor` does, and leaves out rows whose y is a code
        or a slip. None standardises X, and takes every value as it is.
    population_size : int, default=50
        The number of networks in each generation.
    n_generations : int, default=None
        The most generations. None is 24 with local search and 3,000 without.
    n_elites : int, default=2
        The best individuals, which pass unchanged to the next generation.
    tournament_size : int, default=3
        Each parent is the best of this many, drawn at random.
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
        a network would otherwise overfit: with under ten rows for each weight, times or groups.
        Rows are then too scarce to waste, so it ends with a local search on all of them, under
        the weight decay that suits the held-out rows.
    validation_fraction : float, default=0.2
        The share of the rows that early stopping holds out.
    n_iter_no_change : int, default=None
        Stop after this many generations without improvement. None is 10 with local search
        and 300 without.
    tol : float, default=1e-4
        The relative fall in loss that counts as improvement.
    shuffle : bool, default=True
        Hold out random rows, or if False the last. Given groups, whole groups are held out.
        Otherwise, given times, the last dates of every station are.
    random_state : int, RandomState, Generator or None, default=None
        A seed makes the result repeatable.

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

    Examples
    --------
    >>> from skbms import GAMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(300, random_state=0)  # synthetic
    >>> GAMLPRegressor(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9
    True
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012
    _from_format_1 = staticmethod(format_1.genetic)
    n_iter_: int

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = 32,
        *,
        activation: str = "auto",
        input_transform: str | None = "auto",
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
        self.activation = activation
        self.input_transform = input_transform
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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _settings(self) -> Settings:
        check_choice(self.activation, "activation", ACTIVATIONS)
        check_choice(self.input_transform, "input_transform", ("auto", None))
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

    @property
    def _reading(self) -> Reading:
        robust, linear = bool(self.input_transform), not layer_sizes(self.hidden_layer_sizes)
        return Reading(robust, linear, 0, screened=robust, support=None, transform=None)

    def _hold_out(self, table: Table, network: Network, rng: np.random.Generator) -> Flags:
        """Which of the distinct rows to validate on."""
        design, n = table.design, len(table.y)
        related = design.time is not None or design.group is not None
        held = np.zeros(n, dtype=bool)
        held[table.source[_last_rows(table, self.validation_fraction, self.shuffle, rng)]] = True
        count, wanted = int(held.sum()), self.early_stopping
        usable = _MIN_VALIDATION_ROWS <= count <= n - 2
        if wanted == "auto":
            scarce = related or n < _ROWS_PER_WEIGHT * network.n_weights
            wanted = usable and scarce and bool(network.hidden)
        if wanted and not usable:
            raise ValueError(
                f"validation_fraction={self.validation_fraction} of {n} rows leaves {count} to "
                f"validate on and {n - count} to train on, and each needs at least 2. Change it, "
                "or set early_stopping=False."
            )
        return held & bool(wanted)

    @atomic
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Evolve the weights. The arguments are as for `BayesianMLPRegressor.fit`.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The training inputs. They may hold text, categories and missing values.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            Whole numbers are counts of rows. Of other weights only the ratios matter.
        groups : array-like of shape (n_samples,), default=None
            Labels of rows that may share their errors, such as a site's.
        """
        settings, hidden = self._settings(), layer_sizes(self.hidden_layer_sizes)
        split_seed, seed = draw_seeds(self.random_state, 2)
        columns, design = read_inputs(X), Design.read(X, y, sample_weight, groups)
        check_weights(Network(fewest_features(columns), hidden))
        data = prepare_numbers(columns, y, design, self._reading)
        rows, table, units = data.rows, data.table, data.units
        assert units is not None
        network = Network(rows.X.shape[1], hidden, activation=self.activation)
        check_network_size(network, len(rows.X))
        size = 40 * self.population_size * network.n_weights
        check_bytes(size, "The population", "Lower population_size.")
        prior = WeightPrior.build(network, "gaussian", families=data.encoder.families)
        held = self._hold_out(table, network, np.random.default_rng(split_seed))
        rows = rows._replace(weight=table.weight)
        task = Task(
            train, (rows,), (network, prior, held, self.early_stopping == "auto", settings, seed)
        )
        ((theta, losses),) = raise_first(run_tasks([task], 1))
        log = {name: values * (units.spread * units.spread) for name, values in losses.items()}
        self.result_ = GeneticFit(
            data.schema, data.encoder, units, network, theta, log, table.count / table.n_given
        )
        self.loss_curve_, self.n_iter_ = log["min"].tolist(), len(log["min"])
        self.validation_rows_ = np.sort(_time_ranks(design)[table.given[held[table.source]]])
        self.validation_scores_ = None
        if held.any():
            variance = float(np.cov(rows.y[0, held], aweights=rows.weight[held], ddof=0))
            self.validation_scores_ = (1 - losses["validation"] / (variance or 1.0)).tolist()
        # The floor is the Bayesian model's, and keeps a perfect fit's likelihood finite.
        n, error = table.count, LeastSquares(rows, network).errors(theta[None])[0]
        loss = max(error, 2 * PRECISION_PRIOR[1] / n)
        log_likelihood = -n * (math.log(2 * math.pi * loss) / 2 + 0.5 + math.log(units.spread))
        self.n_parameters_ = network.n_weights + 1
        criteria = information_criteria(log_likelihood, network.n_weights, 1, n, table.n_given)
        self.aic_, self.bic_ = (value - 2 * data.log_slips for value in criteria)
        self._left_out = np.setdiff1d(np.flatnonzero(design.weight), table.given)
        self.__dict__.update(columns.attributes())
        return self

    @property
    def logbook_(self) -> Any:
        """Rebuilt from plain arrays, so that a stored model does not depend on DEAP's classes."""
        check_is_fitted(self)
        logbook, log = Logbook(), self.result_.log
        logbook.header = ["gen", *log]
        for generation in range(self.n_iter_):
            logbook.record(gen=generation, **{k: float(v[generation]) for k, v in log.items()})
        return logbook

    def predict(self, X: ArrayLike) -> Floats:
        """The network's output, in the units of y.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        """
        check_is_fitted(self)
        fit = self.result_
        values = fit.encoder.encode(fit.schema.read(X, self)).values
        parts = (values[k : k + _BATCH_ROWS] for k in range(0, len(values), _BATCH_ROWS))
        fixed = (fit.network, fit.theta[None], fit.encoder.numbers)
        outputs = [continued(*fixed, part)[0, 0, : len(part)] for part in parts]
        return fit.units.invert(np.concatenate(outputs))
