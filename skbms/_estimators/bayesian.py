"""What the Bayesian regressor and classifier share: fitting, and reading the posterior."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._core.blas import one_blas_thread
from .._core.compiled.activations import ACTIVATIONS
from .._core.model.likelihoods.protocol import Likelihood
from .._core.model.model import Model
from .._core.model.network import Network
from .._core.types import Flags, Floats
from .._data.features.encoder import fewest_features
from .._data.prepared import Prepared, Reading
from .._data.reading.frames import Columns, read_inputs
from .._data.reading.index import n_rows
from .._data.rows.design import Design
from .._fit.effective_rows import Screen, effective_rows, is_settled
from .._fit.plan import Plan
from .._fit.result import BayesianFit
from .._fit.run import run
from .._fit.sizing import choose, stated_layers
from .._fit.warm_start import warm_start
from .._storage import format_2
from .._storage.stored import Stored
from .._utils.atomic import atomic
from .._utils.limits import check_output, check_weights
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.validation import (
    check_choice,
    check_count,
    check_flag,
    check_number,
    fixed_seed,
)
from .predictive import gather

#: The `chain_disagreement_` above which a fit warns.
_MAX_DISAGREEMENT = 0.4


class BayesianNetwork(Stored):
    """Subclasses say how their target is read, and what its likelihood is.

    A search takes the steps of `fit` one at a time: `_prepare`, `_share`, `_plan` and `_adopt`.
    """

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    hidden_layer_sizes: Any
    activation: str
    prior: str
    prior_scale: float
    input_transform: str | None
    skip_connection: bool
    effective_n_samples: Any
    local_effect: str | bool
    sampler: str
    n_chains: int
    n_steps: int | None
    n_draws: int
    warm_start: bool
    n_jobs: int | None
    random_state: Any
    verbose: int

    result_: BayesianFit
    chain_disagreement_: float
    n_steps_: int
    _moving: bool
    #: A forecaster sets this, to spare a small network the steps that only its evidence needs.
    _for_forecasts = False

    _from_format_2 = staticmethod(format_2.bayesian)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    def _is_the_papers(self) -> bool:
        return self.sampler == "am"

    @property
    def _reading(self) -> Reading:
        reading = Reading(bool(self.input_transform), not stated_layers(self.hidden_layer_sizes))
        return replace(reading, indicators=0) if self._is_the_papers else reading

    def _check_parameters(self) -> None:
        stated_layers(self.hidden_layer_sizes)
        check_choice(self.activation, "activation", ACTIVATIONS)
        check_choice(self.input_transform, "input_transform", ("auto", None))
        check_number(self.prior_scale, "prior_scale", 1e-3, 1e3)
        check_flag(self.skip_connection, "skip_connection")
        check_flag(self.warm_start, "warm_start")
        if self.effective_n_samples is None or isinstance(self.effective_n_samples, str):
            check_choice(self.effective_n_samples, "effective_n_samples", ("auto", None))
        else:
            check_number(self.effective_n_samples, "effective_n_samples", 0, closed="neither")
        if self.local_effect is not False:
            check_choice(self.local_effect, "local_effect, unless False,", ("auto",))
        check_count(self.n_chains, "n_chains")
        check_count(self.n_draws, "n_draws")
        check_count(self.n_steps, "n_steps", optional=True)
        check_count(self.verbose, "verbose", 0)

    def _read(self, columns: Columns, y: Any, design: Design) -> Prepared:
        raise NotImplementedError

    def _prepare(self, columns: Columns, y: Any, design: Design) -> Prepared:
        check_weights(Network(fewest_features(columns), stated_layers(self.hidden_layer_sizes)))
        return self._read(columns, y, design)

    def _likelihood(self, data: Prepared, pilot: bool = False) -> Likelihood:
        raise NotImplementedError

    def _share(self, data: Prepared, before: BayesianFit | None = None) -> tuple[float, float]:
        """The independent rows that the data are worth, as a share of the rows given.

        Then the least that a linear fit allows. While that stays as it was ``before``, so does
        the first.
        """
        wanted, given = self.effective_n_samples, data.table.n_given
        if wanted != "auto":
            if wanted is not None and wanted > (count := max(given, len(data.table.given))):
                raise ValueError(
                    f"effective_n_samples={wanted} is more than the {count:.0f} rows given. Lower "
                    "it, or use 'auto'."
                )
            return 1.0 if wanted is None else float(wanted if wanted < 1 else wanted / given), 0.0
        data = data.by_default()
        screen = Screen.of(data)
        least, most = screen.fewest / given, min(data.table.count / given, 1.0)
        if before and before.history and is_settled(before.history.screened, least):
            return min(max(before.share, least), most), before.history.screened
        label = "Counting independent rows" if self.verbose and least < most else None
        task = Task(effective_rows, (data,), (self._likelihood(data, pilot=True), screen))
        return min(raise_first(run_tasks([task], 1, progress=label))[0] / given, most), least

    def _model(self, data: Prepared, hidden: tuple[int, ...]) -> Model:
        check_weights(Network(len(data.encoder.families), hidden))  # before the prior is laid out
        return Model.build(
            self._likelihood(data),
            data.encoder.families,
            hidden,
            "tanh" if self.activation == "auto" and self._is_the_papers else self.activation,
            bool(self.skip_connection),
            self.prior,
            self.prior_scale,
        )

    def _plan(self, data: Prepared) -> Plan:
        hidden, sampler = choose(self.hidden_layer_sizes, self.sampler, data.rows)
        settings = (self.n_chains, self.n_draws, self.n_steps, fixed_seed(self.random_state))
        dependent = self.effective_n_samples is not None
        local = bool(self.local_effect) and not self._is_the_papers
        return Plan(
            data, self._model(data, hidden), data.rows, sampler, *settings, local, dependent
        )

    def _adopt(self, data: Prepared, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Estimate the evidence and draw from the posterior.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_samples, n_features)
            It may hold text, categories and missing values. A pandas index gives the times.
        y : array-like of shape (n_samples,)
            The target.
        sample_weight : array-like of shape (n_samples,), default=None
            Whole numbers are counts: 2 is a row entered twice, and 0 drops it. Of other weights
            only the ratios matter.
        groups : array-like of shape (n_samples,), default=None
            Labels of rows that may share their errors, such as a site's.
        """
        self._check_parameters()
        warm = self.warm_start and not self._is_the_papers
        before = getattr(self, "result_", None) if warm else None
        self._fit(read_inputs(X), y, Design.read(X, y, sample_weight, groups), before)
        self._warn_if_chains_disagree()
        return self

    @atomic
    def _fit(self, columns: Columns, y: Any, design: Design, before: BayesianFit | None) -> None:
        data = self._prepare(columns, y, design)
        plan = replace(self._plan(data), for_forecasts=self._for_forecasts)
        with one_blas_thread():
            warm = warm_start(before, data, plan.model)
        self._met_news = warm is None or warm.surprised
        plan = plan.counting(*self._share(data, None if self._met_news else before))
        self._adopt(data, run(plan, warm, self.n_jobs, bool(self.verbose)))

    def _warn_if_chains_disagree(self) -> None:
        if not self._moving:
            warnings.warn(
                "No chain is moving, even after restarts, so the intervals are too narrow (see "
                "sample_stats_). Raise n_steps, or bring prior_scale nearer to 1.",
                ConvergenceWarning,
                stacklevel=3,
            )
        if self.chain_disagreement_ > _MAX_DISAGREEMENT:
            warnings.warn(
                "The chains disagree about predictions, so another seed could move a forecast by "
                "a good part of its standard deviation (see chain_disagreement_). Raise n_steps "
                f"from {self.n_steps_}, or n_chains.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _forecaster(
        self, X: Any, include_noise: bool, groups: Any
    ) -> tuple[list[slice], Callable[[slice], Any]]:
        """Batches of rows, and a function that gives the likelihood's forecast for any."""
        check_is_fitted(self, "result_")
        fit, posterior = self.result_, self.result_.posterior
        features = fit.encoder.encode(fit.schema.read(X, self))
        errors, found = fit.errors, None
        if errors is not None and errors.offsets is not None:
            found = errors.offsets.find(Design.read(X, groups=groups))

        def forecast(rows: slice) -> Any:
            outputs, count = fit.outputs(features, rows), rows.stop - rows.start
            own = None if found is None else found[rows]
            shift = None if errors is None else errors.shift(features.values[rows], own)
            return posterior.likelihood.forecast(
                outputs, count, posterior.flat[1], fit.units, include_noise, shift
            )

        return posterior.batches(len(features.values)), forecast

    def predict_draws(self, X: ArrayLike, *, groups: ArrayLike | None = None) -> Floats:
        """What each posterior draw predicts, without noise.

        That is a median shaped (n_samples, n_draws), or probabilities with a last axis for the
        classes. The draws are in the same order in every call.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        groups : array-like of shape (n_samples,), default=None
            Labels as in `fit`. A group that it saw is forecast with its own offset.
        """
        check_is_fitted(self, "result_")
        posterior = self.result_.posterior
        n_classes = getattr(posterior.likelihood, "n_classes", 1)
        check_output("The draws", n_rows(X), posterior.log_likelihood.size * n_classes)
        return gather(self, X, False, lambda _, forecast: forecast.draws, groups)

    def is_extrapolating(self, X: ArrayLike) -> Flags:
        """Whether each row lies outside what the training inputs covered.

        That is well beyond some input's range, a combination of inputs much further from the
        centre than any training row, or a new level of a column whose levels were all common.
        About 1 in 100 ordinary rows is flagged, or fewer.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        """
        check_is_fitted(self, "result_")
        return self.result_.excludes(self.result_.schema.read(X, self))

    @property
    def posterior_(self) -> dict[str, Floats]:
        """Posterior draws: a dict of arrays shaped (chain, draw, ...), as ArviZ takes them.

        Weights are for the encoded features, and leave out constant inputs. Chains that fit far
        worse than the best are left out, here and in predictions. Hidden units can swap places,
        so check convergence on the entries that do not depend on their order:
        ``total_log_likelihood``, ``input_strength`` (the root mean square weight leaving each
        feature), ``output_norm`` and, for a regressor, ``sigma`` (the noise scale, in the units
        of y or of its transform) with any ``dof``, ``tail`` and ``skew``. A second component of the
        noise adds entries named ``second_*``.
        """
        check_is_fitted(self, "result_")
        posterior = self.result_.posterior
        network, theta = posterior.network, posterior.theta
        draws = network.named_weights(theta)
        draws["input_strength"] = posterior.input_strength
        outputs = draws["output_weights"].reshape(*theta.shape[:2], -1)
        draws["output_norm"] = np.linalg.norm(outputs, axis=-1)
        draws |= posterior.likelihood.named(posterior.parameters, self.result_.units)
        draws["total_log_likelihood"] = posterior.log_likelihood
        return {name: values.copy() for name, values in draws.items()}
