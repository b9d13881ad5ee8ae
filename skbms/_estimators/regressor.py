"""The Bayesian neural network for a numeric target."""

from dataclasses import replace
from typing import Any

from numpy.random import Generator
from sklearn.base import RegressorMixin

from .._core.model.likelihoods.regression import NOISES, Regression
from .._core.types import Floats
from .._data.prepared import Prepared, Reading, prepare_numbers
from .._data.reading.frames import Columns
from .._data.reading.index import n_rows
from .._data.rows.design import Design
from .._data.target.support import as_parameter, check_support
from .._storage import format_1
from .._utils.validation import check_choice, check_number
from .bayesian import BayesianNetwork
from .predictive import ForecastMixin, ScoreMixin


class BayesianMLPRegressor(ForecastMixin, ScoreMixin, RegressorMixin, BayesianNetwork):
    """A neural network with a posterior over its weights, and its evidence.

    Pass raw data: text, categories and gaps in X, and a skewed, rounded or censored y.

    Parameters
    ----------
    hidden_layer_sizes : "auto", int or tuple of int, default="auto"
        Units in each hidden layer. 0 is the linear model. "auto" is (16, 16), and under minibatches
        (32, 16, 16) beyond 2,000 distinct rows and (48, 32, 32) beyond 20,000.
    activation : {"auto", "relu", "tanh"}, default="auto"
        "relu" has a rounded corner. "auto" alternates between the two within each layer.
    prior : {"ard", "gaussian", "uniform"}, default="ard"
        "ard" infers a prior variance for each input, "gaussian" fixes them, and "uniform" is
        flat on [-100, 100] and needs ``sampler="am"``.
    prior_scale : float, default=1.0
        Multiplies the prior standard deviation of every weight.
    noise : {"auto", "gaussian", "student", "heteroscedastic"}, default="auto"
        "student" infers its degrees of freedom and resists outliers. "heteroscedastic" is
        normal, with a log scale that depends on the inputs and the last hidden layer. "auto" has
        that scale, is as skewed and heavy-tailed as the data call for, and may have a second
        component or a point mass, whose chance depends on the inputs.
    target_transform : {"auto", None, "log", "boxcox"}, default="auto"
        Model this transform of ``y + target_offset``. "auto" chooses a power and an offset, or
        none. Predictions and evidence stay in the units of y.
    boxcox_power : float, default=0.2
        From 0 to 2, for "boxcox".
    target_offset : float, default=0.0
        Added before "log" or "boxcox", to allow zeros. Under those two, if no training value is
        negative, no forecast is.
    target_support : "auto", dict or None, default="auto"
        How y was recorded: a dict with any of ``floor``, ``ceiling`` and ``step``. A value at a
        limit means "this or beyond", and no forecast passes a limit that you state. "auto" finds
        the step from ties, and weighs the evidence for each limit. None takes every value as
        exact, even a code such as -9999.
    input_transform : "auto" or None, default="auto"
        "auto" reads codes such as -9999 as missing, scales numbers robustly, adds their ranks or
        roots and any cycles, and continues the trends that matter beyond their range. None only
        standardises them. The linear model has them unbent either way.
    skip_connection : bool, default=False
        Add a linear term beside the hidden units.
    effective_n_samples : "auto", float or None, default="auto"
        How many independent rows the data are worth, or below 1 their share of the rows; the
        likelihood is weighted to match. "auto" allows for series, groups and repeated rows.
        None takes every row as independent.
    local_effect : {"auto", False}, default="auto"
        "auto" corrects a forecast by the errors of the nearest training rows, and of the row's own
        group, where rows that were left out show that this helps. The model then stores the
        training rows' inputs and errors. False stores none for this, nor the 100 rows against
        which `inspection.explain` works by default.
    sampler : {"auto", "hybrid", "minibatch", "am"}, default="auto"
        "hybrid" is exact, and measures the evidence. "minibatch" is approximate, far faster on
        large tables, and measures none. "auto" takes it beyond 2,000 distinct rows, or 20,000 for
        one layer of up to 16 units, whose evidence can converge. "am" is the recipe of Kingston,
        Maier and Lambert (2008), under which "auto" means their model: tanh, normal noise and no
        transforms. Its evidence holds only for small networks without redundant units.
    n_chains : int, default=4
        Independent runs. The error of the evidence comes from their spread.
    n_steps : int, default=None
        Work for each chain. A step is about 20 gradients, of all the rows or of a batch. None sets
        it by the size of the problem, and raises it if the chains then disagree. An "am" step is
        one proposal; None takes 100,000.
    n_draws : int, default=30
        Posterior draws kept from each chain.
    warm_start : bool, default=False
        Start from the last fit's posterior. Pass all the rows, old and new: they are read afresh,
        and the result is as good as a fresh fit's. It is faster, but measures no evidence. After
        a change of the model or the columns, the fit is a fresh one.
    n_jobs : int, default=None
        Threads for fitting and predicting. It never changes the result.
    random_state : int, RandomState, Generator or None, default=None
        A seed makes the result repeatable.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    log_evidence_ : float
        The natural log of the marginal likelihood of y, in its own units. Fits to one y can be
        compared by it, whatever their inputs and however dependent each found the rows. NaN after
        minibatches or a warm start: ``sampler="hybrid"`` asks for it on a large table.
    log_evidence_se_ : float
        Its Monte Carlo error. Two of these cover about 95%. Infinite with one chain.
    evidence_converged_ : bool
        False if the chains disagree or were still improving. The evidence is then likely low.
    chain_log_evidence_ : ndarray of shape (n_chains,)
        Each chain's own estimate.
    chain_disagreement_ : float
        The Monte Carlo error of predictions, in predictive standard deviations.
    sample_stats_ : dict of ndarray of shape (n_chains, n_draws)
        For ArviZ, beside `posterior_`: the Hamiltonian moves' ``step_size``, and since the last
        draw their ``acceptance_rate`` and number of ``divergences``. A divergent move is refused.
        Empty for the other samplers.
    sampler_ : str
        The sampler that ran.
    hidden_layer_sizes_ : tuple of int
        The layers that were fitted.
    effective_n_samples_ : float
        How many independent rows the data were worth.
    local_effect_ : bool
        Whether forecasts use the nearest training rows, which the model then holds.
    target_support_ : dict
        Any ``step``, and any ``floor`` or ``ceiling`` that was stated or is more likely than not.
    limit_probabilities_ : dict
        For each value that may be a floor or ceiling, the probability that it is one.
    n_parameters_ : int
        Weights and noise parameters.
    n_steps_ : int
        The steps that each chain took.
    aic_, bic_ : float
        On the training data, at the best-fitting weights found. They compare as the evidence does.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X has column names.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(300, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(random_state=0).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.9
    True
    >>> model.predict_interval(X[200:], coverage=0.9).shape
    (100, 2)
    """

    def __init__(
        self,
        hidden_layer_sizes: str | int | tuple[int, ...] = "auto",
        *,
        activation: str = "auto",
        prior: str = "ard",
        prior_scale: float = 1.0,
        noise: str = "auto",
        target_transform: str | None = "auto",
        boxcox_power: float = 0.2,
        target_offset: float = 0.0,
        target_support: Any = "auto",
        input_transform: str | None = "auto",
        skip_connection: bool = False,
        effective_n_samples: str | float | None = "auto",
        local_effect: str | bool = "auto",
        sampler: str = "auto",
        n_chains: int = 4,
        n_steps: int | None = None,
        n_draws: int = 30,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.prior = prior
        self.prior_scale = prior_scale
        self.noise = noise
        self.target_transform = target_transform
        self.boxcox_power = boxcox_power
        self.target_offset = target_offset
        self.target_support = target_support
        self.input_transform = input_transform
        self.skip_connection = skip_connection
        self.effective_n_samples = effective_n_samples
        self.local_effect = local_effect
        self.sampler = sampler
        self.n_chains = n_chains
        self.n_steps = n_steps
        self.n_draws = n_draws
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    _from_format_1 = staticmethod(format_1.bayesian)

    def _unless_the_papers(self, value: Any) -> Any:
        return None if value == "auto" and self._is_the_papers else value

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self.prior, "prior", ("ard", "gaussian", "uniform"))
        check_choice(self.noise, "noise", NOISES)
        check_choice(self.target_transform, "target_transform", ("auto", None, "log", "boxcox"))
        check_choice(self.sampler, "sampler", ("auto", "hybrid", "minibatch", "am"))
        check_number(self.boxcox_power, "boxcox_power", 0, 2)
        check_number(self.target_offset, "target_offset")
        check_support(self.target_support)
        if self.prior == "uniform" and (not self._is_the_papers or self.prior_scale != 1):
            raise ValueError(
                "prior='uniform' needs sampler='am' and prior_scale=1: it is too wide to anneal "
                "from, and its limits are fixed. Otherwise use prior='ard'."
            )
        if self._is_the_papers and self.noise not in ("auto", "gaussian"):
            raise ValueError(
                f"sampler='am' has Gaussian noise only. Use sampler='auto' for {self.noise!r}."
            )
        if self._is_the_papers and self._unless_the_papers(self.target_support):
            raise ValueError("sampler='am' takes y as exact. Use sampler='auto' for a support.")

    @property
    def _reading(self) -> Reading:
        support, transform = map(
            self._unless_the_papers, (self.target_support, self.target_transform)
        )
        return replace(
            super()._reading,
            robust=self._unless_the_papers(self.input_transform) is not None,
            screened=support is not None,
            support=support,
            transform=transform,
            power=float(self.boxcox_power) * (transform == "boxcox"),
            offset=float(self.target_offset) * (transform in ("log", "boxcox")),
        )

    def _read(self, columns: Columns, y: Any, design: Design) -> Prepared:
        return prepare_numbers(columns, y, design, self._reading)

    def _likelihood(self, data: Prepared, pilot: bool = False) -> Regression:
        return NOISES["auto" if pilot else "gaussian" if self._is_the_papers else self.noise]

    @property
    def target_support_(self) -> dict[str, float]:
        units = self.result_.units
        return {} if units is None else as_parameter(units.probable)

    @property
    def limit_probabilities_(self) -> dict[float, float]:
        units = self.result_.units
        return {limit.value: 1 - limit.doubt for limit in (units.limits if units else ())}

    def _error_scores(self, rng: Generator, design: Design, X: Any, size: int) -> Floats:
        fit = self.result_
        if fit.errors is None:
            return rng.standard_normal((n_rows(X), size))
        features = fit.encoder.encode(fit.schema.read(X, self)).values
        return fit.errors.scores(rng, design, features, size)
