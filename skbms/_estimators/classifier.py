"""The Bayesian neural network for classes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from .._core.model.likelihoods.classes import Classes
from .._data.prepared import Prepared, prepare_classes
from .._data.reading.frames import Columns
from .._data.rows.design import Design
from .._utils.validation import check_choice
from .bayesian import BayesianNetwork
from .predictive import ProbabilityMixin


class BayesianMLPClassifier(ProbabilityMixin, ClassifierMixin, BayesianNetwork):
    """Probabilities of classes from a neural network, with credible intervals and an evidence.

    It takes the same raw frames, weights, groups and dependent rows as `BayesianMLPRegressor`,
    and shares its parameters and attributes. ``hidden_layer_sizes=0`` is Bayesian logistic
    regression.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default=(16, 16)
    activation : {"auto", "relu", "tanh"}, default="auto"
    prior : {"ard", "gaussian"}, default="ard"
    prior_scale : float, default=1.0
    input_transform : "auto" or None, default="auto"
    skip_connection : bool, default=False
    effective_n_samples : "auto", float or None, default="auto"
    n_chains : int, default=6
    n_steps : int, default=None
    n_draws : int, default=50
    warm_start : bool, default=False
    n_jobs : int, default=None
    random_state : int, RandomState, Generator or None, default=None
    verbose : int, default=0

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    log_evidence_, log_evidence_se_ : float
        The natural log of the probability of the labels, and its Monte Carlo error.
    aic_, bic_ : float

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbms import BayesianMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = BayesianMLPClassifier(random_state=0).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.9
    True
    >>> model.predict_proba_interval(X[:5]).shape
    (5, 3, 2)
    """

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = (16, 16),
        *,
        activation: str = "auto",
        prior: str = "ard",
        prior_scale: float = 1.0,
        input_transform: str | None = "auto",
        skip_connection: bool = False,
        effective_n_samples: str | float | None = "auto",
        n_chains: int = 6,
        n_steps: int | None = None,
        n_draws: int = 50,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.prior = prior
        self.prior_scale = prior_scale
        self.input_transform = input_transform
        self.skip_connection = skip_connection
        self.effective_n_samples = effective_n_samples
        self.n_chains = n_chains
        self.n_steps = n_steps
        self.n_draws = n_draws
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice(self.prior, "prior", ("ard", "gaussian"))

    def _read(self, columns: Columns, y: Any, design: Design) -> Prepared:
        return prepare_classes(columns, y, design, self._reading)

    def _likelihood(self, data: Prepared, pilot: bool = False) -> Classes:
        return Classes(len(data.rows.y))

    def _adopt(self, data: Prepared, attributes: dict[str, Any]) -> None:
        super()._adopt(data, attributes)
        self.classes_ = data.classes

    def predict(self, X: ArrayLike) -> Any:
        """The most probable class."""
        chosen = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_)[chosen]
