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
    and has its attributes, but for those of a numeric target.

    Parameters
    ----------
    hidden_layer_sizes : "auto", int or tuple of int, default="auto"
        Units in each hidden layer. 0 is Bayesian logistic regression. "auto" is (16, 16), and grows
        on large tables as the regressor's does.
    activation : {"auto", "relu", "tanh"}, default="auto"
        "relu" has a rounded corner. "auto" alternates between it and tanh within each layer.
    prior : {"ard", "gaussian"}, default="ard"
        "ard" infers a prior variance for each input, and "gaussian" fixes them.
    prior_scale : float, default=1.0
        Multiplies the prior standard deviation of every weight.
    input_transform : "auto" or None, default="auto"
        "auto" reads codes such as -9999 as missing, scales numbers robustly and adds their ranks or
        roots and any cycles. None only standardises them.
    skip_connection : bool, default=False
        Add a linear term beside the hidden units.
    effective_n_samples : "auto", float or None, default="auto"
        How many independent rows the data are worth, or below 1 their share of the rows. "auto"
        allows for series, groups and copies. None takes every row as independent.
    local_effect : {"auto", False}, default="auto"
        "auto" corrects a forecast by the errors of the nearest training rows, and of the row's own
        group, where rows that were left out show that this helps. The model then stores the
        training rows' inputs and errors. False stores none for this.
    sampler : {"auto", "hybrid", "minibatch"}, default="auto"
        "hybrid" is exact, and measures the evidence. "minibatch" is approximate, far faster on
        large tables, and measures none. "auto" chooses as the regressor does.
    n_chains : int, default=6
        Independent runs. The error of the evidence comes from their spread.
    n_steps : int, default=None
        Work for each chain. None sets it by the size of the problem, and raises it if the chains
        then disagree.
    n_draws : int, default=50
        Posterior draws kept from each chain.
    warm_start : bool, default=False
        Start from the last fit's posterior. Pass all the rows, old and new. It is faster than a
        fresh fit, but measures no evidence.
    n_jobs : int, default=None
        Threads for fitting and predicting. It never changes the result.
    random_state : int, RandomState, Generator or None, default=None
        A seed makes the result repeatable.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, with any whose rows had no weight.
    log_evidence_, log_evidence_se_ : float
        The natural log of the probability of the labels, and its Monte Carlo error. NaN after
        minibatches or a warm start.
    aic_, bic_ : float
        On the training data, at the best-fitting weights found.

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
        hidden_layer_sizes: str | int | tuple[int, ...] = "auto",
        *,
        activation: str = "auto",
        prior: str = "ard",
        prior_scale: float = 1.0,
        input_transform: str | None = "auto",
        skip_connection: bool = False,
        effective_n_samples: str | float | None = "auto",
        local_effect: str | bool = "auto",
        sampler: str = "auto",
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
        self.local_effect = local_effect
        self.sampler = sampler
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
        check_choice(self.sampler, "sampler", ("auto", "hybrid", "minibatch"))

    def _read(self, columns: Columns, y: Any, design: Design) -> Prepared:
        return prepare_classes(columns, y, design, self._reading)

    def _likelihood(self, data: Prepared, pilot: bool = False) -> Classes:
        return Classes(len(data.rows.y))

    def _adopt(self, data: Prepared, attributes: dict[str, Any]) -> None:
        super()._adopt(data, attributes)
        self.classes_ = data.classes

    def predict(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> Any:
        """The most probable class.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        chosen = self.predict_proba(X, groups=groups).argmax(axis=1)
        return np.asarray(self.classes_)[chosen]
