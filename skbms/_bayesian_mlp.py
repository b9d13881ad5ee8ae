"""The Bayesian neural network."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ._base import Stored, atomic
from ._core.kernels import Floats
from ._core.likelihood import DOF, NOISE_KINDS, STUDENT
from ._core.network import Network
from ._core.predictive import Forecast, NetworkForecast, NoisyForecast, noise_scale
from ._core.scaling import Domain, InputScaling, TargetScaling
from ._forecasting import BATCH_CELLS, ForecastMixin
from ._parallel import raise_first, run_tasks
from ._sampling import Plan
from ._validation import (
    check_choice,
    check_count,
    check_flag,
    check_inputs,
    check_number,
    layer_sizes,
)

#: The `chain_disagreement_` above which a fit warns.
_MAX_DISAGREEMENT = 0.4


class BayesianMLPRegressor(ForecastMixin, RegressorMixin, Stored):
    """A tanh network with a posterior over its weights, and its evidence.

    Pass raw data: inputs and target are standardised inside `fit`.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int, default=10
        Units in each hidden layer. 0 is the linear model.
    prior : {"ard", "gaussian", "uniform"}, default="ard"
        "ard" infers a prior variance for each input, "gaussian" fixes them, and "uniform" is
        flat on [-100, 100] and needs ``sampler="am"``.
    prior_scale : float, default=1.0
        Multiplies the prior standard deviation of every weight.
    noise : {"gaussian", "student", "heteroscedastic"}, default="gaussian"
        "student" infers its degrees of freedom and resists outliers. "heteroscedastic" is
        normal, with a log scale that depends on the inputs and the last hidden layer.
    target_transform : {None, "log", "boxcox"}, default=None
        Model this transform of ``y + target_offset``. Predictions and evidence stay in the
        units of y, so they can be compared between transforms.
    boxcox_power : float, default=0.2
        From 0 to 2. A negative power would put some probability on an infinite y.
    target_offset : float, default=0.0
        Added before a transform, to allow zeros. If no training value is negative, no
        forecast is.
    skip_connection : bool, default=False
        Add a linear term beside the hidden units.
    effective_n_samples : "auto", float or None, default="auto"
        How many independent rows the data are worth; the likelihood is weighted to match.
        "auto" lowers it when the rows are a series with autocorrelated residuals. None takes
        every row as independent.
    sampler : {"hybrid", "am"}, default="hybrid"
        "am" is the recipe of Kingston, Maier and Lambert (2008). Its evidence holds only for
        small networks without redundant units.
    n_chains : int, default=4
        Independent runs. The error of the evidence comes from their spread.
    n_steps : int, default=None
        Work for each chain. A hybrid step is about 20 gradients; None takes 1,000 to 15,000
        by the size of the problem. An "am" step is one proposal; None takes 100,000.
    n_draws : int, default=125
        Posterior draws kept from each chain.
    n_jobs : int, default=None
        Chains to run at once. It never changes the result.
    random_state : int, RandomState, Generator or None, default=None
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    log_evidence_ : float
        The natural log of the marginal likelihood of y, in its own units.
    log_evidence_se_ : float
        Its Monte Carlo error. Two of these cover about 95%. Infinite with one chain.
    evidence_converged_ : bool
        False if the chains disagree or were still improving. The evidence is then likely low.
    chain_log_evidence_ : ndarray of shape (n_chains,)
    chain_disagreement_ : float
        The Monte Carlo error of predictions, in predictive standard deviations.
    effective_n_samples_ : float
    n_parameters_ : int
        Weights and noise parameters.
    n_steps_ : int
    aic_, bic_ : float
        On the training data, at the best-fitting weights found.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)
        Only when X has column names.
    """

    _state: dict[str, Any]
    chain_disagreement_: float
    n_steps_: int

    def __init__(
        self,
        hidden_layer_sizes: int | tuple[int, ...] = 10,
        *,
        prior: str = "ard",
        prior_scale: float = 1.0,
        noise: str = "gaussian",
        target_transform: str | None = None,
        boxcox_power: float = 0.2,
        target_offset: float = 0.0,
        skip_connection: bool = False,
        effective_n_samples: str | float | None = "auto",
        sampler: str = "hybrid",
        n_chains: int = 4,
        n_steps: int | None = None,
        n_draws: int = 125,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.prior = prior
        self.prior_scale = prior_scale
        self.noise = noise
        self.target_transform = target_transform
        self.boxcox_power = boxcox_power
        self.target_offset = target_offset
        self.skip_connection = skip_connection
        self.effective_n_samples = effective_n_samples
        self.sampler = sampler
        self.n_chains = n_chains
        self.n_steps = n_steps
        self.n_draws = n_draws
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        layer_sizes(self.hidden_layer_sizes)
        check_choice(self.prior, "prior", ("ard", "gaussian", "uniform"))
        check_choice(self.noise, "noise", NOISE_KINDS)
        check_choice(self.target_transform, "target_transform", (None, "log", "boxcox"))
        check_choice(self.sampler, "sampler", ("hybrid", "am"))
        check_number(self.prior_scale, "prior_scale", 1e-3, 1e3)
        check_number(self.boxcox_power, "boxcox_power", 0, 2)
        check_number(self.target_offset, "target_offset")
        check_flag(self.skip_connection, "skip_connection")
        if self.effective_n_samples is None or isinstance(self.effective_n_samples, str):
            check_choice(self.effective_n_samples, "effective_n_samples", ("auto", None))
        else:
            check_number(self.effective_n_samples, "effective_n_samples", 1)
        check_count(self.n_chains, "n_chains")
        check_count(self.n_draws, "n_draws")
        check_count(self.n_steps, "n_steps", optional=True)
        check_count(self.verbose, "verbose", 0)
        if self.prior == "uniform" and (self.sampler != "am" or self.prior_scale != 1):
            raise ValueError(
                "prior='uniform' needs sampler='am' and prior_scale=1: it is too wide to anneal "
                "from, and its limits are fixed. Otherwise use prior='ard'."
            )
        if self.sampler == "am" and self.noise != "gaussian":
            raise ValueError(
                f"sampler='am' has Gaussian noise only. Use sampler='hybrid' for {self.noise!r}."
            )

    @atomic
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Estimate the evidence and draw from the posterior."""
        plan = Plan(self, X, y)
        if pilot := plan.pilot():
            plan.discount(*raise_first(run_tasks([pilot], 1)))
        label = "Chains" if self.verbose else None
        chains = run_tasks(plan.tasks(plan.n_steps), self.n_jobs, progress=label)
        plan.finish(raise_first(chains), plan.n_steps)
        self._warn_if_chains_disagree()
        return self

    def _warn_if_chains_disagree(self) -> None:
        if self.chain_disagreement_ > _MAX_DISAGREEMENT:
            warnings.warn(
                "The chains disagree about predictions, so another seed could move a forecast by "
                "a good part of its standard deviation (see chain_disagreement_). Raise n_steps "
                f"from {self.n_steps_}, or n_chains.",
                ConvergenceWarning,
                stacklevel=4,
            )

    @property
    def _network(self) -> Network:
        check_is_fitted(self)
        return Network(**self._state["network"])

    @property
    def _batch_rows(self) -> int:
        return max(32, BATCH_CELLS // self._state["log_likelihood"].size)

    def _forecasts(
        self, X: Any, include_noise: bool, batch_rows: int | None = None
    ) -> Iterator[tuple[slice, Forecast]]:
        network, state = self._network, self._state
        values = check_inputs(self, X, fitting=False)
        inputs, target = InputScaling(**state["inputs"]), TargetScaling(**state["target"])
        theta, noise = (state[key].reshape(-1, state[key].shape[-1]) for key in ("theta", "noise"))
        size = batch_rows or self._batch_rows
        for first in range(0, len(values), size):
            rows = slice(first, first + size)
            outputs = network.outputs(theta, inputs.apply(values[rows]))
            if include_noise:
                yield rows, NoisyForecast(outputs, noise, state["noise_kind"], target)
            else:
                yield rows, NetworkForecast(outputs, target)

    def is_extrapolating(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row lies outside what the training inputs covered.

        That is outside some input's range, or a combination of inputs further from the
        centre (by Mahalanobis distance) than any training row.
        """
        check_is_fitted(self)
        values = check_inputs(self, X, fitting=False)
        scaled = InputScaling(**self._state["inputs"]).apply(values)
        return Domain(**self._state["domain"]).excludes(values, scaled)

    @property
    def posterior_(self) -> dict[str, Floats]:
        """Posterior draws: a dict of arrays shaped (chain, draw, ...), as ArviZ takes them.

        Weights are for standardised data, and leave out constant inputs. Chains that fit far
        worse than the best are left out, here and in predictions. Hidden units can swap places
        and signs, so check convergence on the entries that do not depend on their order:
        ``sigma`` (the noise scale, in the units of y or of its transform), ``dof``,
        ``total_log_likelihood``, ``input_strength`` (the root mean square weight leaving each
        input) and ``output_norm``.
        """
        network, state = self._network, self._state
        theta, target = state["theta"], TargetScaling(**state["target"])
        draws = network.named_weights(theta)
        first = network.blocks[0].of(theta)[..., :-1]
        draws["input_strength"] = np.sqrt(np.mean(first**2, axis=-2))
        draws["output_norm"] = np.linalg.norm(draws["output_weights"], axis=-1)
        draws["sigma"] = (
            noise_scale(state["noise"], state["noise_kind"]) * target.transformed_spread
        )
        if state["noise_kind"] == STUDENT:
            draws["dof"] = state["noise"][..., DOF]
        draws["total_log_likelihood"] = state["log_likelihood"]
        return {name: values.copy() for name, values in draws.items()}
