"""The search for the smallest adequate network."""

import numbers
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, RegressorMixin, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import accuracy_score, check_scoring
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.distributions.combined import SwitchedForecast, averaged
from .._core.types import Flags
from .._cross_validation.folds import Folds, apply_scorer, named_scorers
from .._cross_validation.splits import held_out_share, overlap
from .._data.reading.frames import take_rows
from .._data.rows.design import Design
from .._estimators.bayesian import BayesianNetwork
from .._estimators.predictive import (
    ForecastMixin,
    ProbabilityMixin,
    ScoreMixin,
    read_observed,
    schema_of,
)
from .._storage.stored import Stored
from .._utils.atomic import atomic
from .._utils.cache import call, remembering
from .._utils.limits import check_table_size
from .._utils.reports import Report, describe
from .._utils.validation import check_count, check_flag, check_number, fixed_seed
from .._utils.wrappers import final_step, unwrap
from ..diagnostics import check_redundancy
from ..metrics import neg_rmse
from . import _results
from ._candidate import Candidate, Sampled, Training
from ._outcome import Decision, Outcome, from_format_1
from ._pool import CandidatePool
from ._race import Race
from ._summary import summarise, unresolved_sentence

#: Candidates with less weight than this are left out of an average.
_NEGLIGIBLE = 1e-3


class BayesFactorSearchCV(
    ForecastMixin, ProbabilityMixin, ScoreMixin, MetaEstimatorMixin, RegressorMixin, Stored
):
    """Rank models, and choose the smallest that is adequate.

    The evidence decides among candidates for which it has converged. Elsewhere cross-validated log
    density decides, on folds that respect times and groups. More is spent only on a comparison
    that may change the choice. Over a classifier, the search is a classifier.

    Parameters
    ----------
    estimator : one of our networks, or a Pipeline that ends in one
        An estimator that has ``bic_``, ``aic_`` and ``n_parameters_`` but no evidence is ranked
        by -BIC/2.
    param_grid : dict or list of dicts, default=None
        As for GridSearchCV. None tries the estimator's own size and the default network, doubles
        one layer from 0, 1 and 2 up to 64 units while that could matter, and tries a size between
        the choice and the one below.
    threshold : float, default=6.0
        A converged evidence is ruled out beyond this 2 ln BF from the best. 0 takes the best by
        either measure.
    cv : int, splitter or iterable, default=None
        Add GridSearchCV's held-out columns. The choice does not use these folds. A number
        of folds holds out whole groups, or runs forward in time, as in `compare_models`.
    scoring : str, callable, list or dict, default=None
        For those columns and for `score`. None is R^2, or accuracy.
    refit : bool or str, default=True
        True keeps the model that the rule chose, and False keeps none. A string chooses by that
        column of ``cv_results_`` (such as "bic" or "rmse_held_out") or that metric.
    average : bool, default=False
        Predict from all the candidates, by the ``weight`` in ``cv_results_``.
    linear_fallback : bool, default=False
        For rows that `is_extrapolating` flags, predict from the best linear model.
    error_score : float or "raise", default=np.nan
        Recorded for a candidate or a fold that fails. Such a candidate is never chosen by it.
    memory : str, Path or joblib.Memory, default=None
        Keep finished chains here, so that an interrupted search resumes.
    n_jobs : int, default=None
        Chains to run at once; None takes the estimator's. It never changes the result.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    cv_results_ : dict of columns
        Loads into a DataFrame. Beside the parameters, ``n_parameters`` and ``n_steps``:

        - Where ``evidence_converged``: ``log_evidence``, ``log_evidence_se``, ``rank_evidence``,
          ``two_ln_bf`` (the best against each, over tau), ``ln_bf_se``, ``evidence_against``, and
          if the evidence decided, ``probability``. Elsewhere only ``log_evidence_bound``.
        - Unless all converged: ``held_out_density`` (the mean log density of a held-out row), its
          ``held_out_gap`` from the best, and the ``held_out_margin`` that rules it out.
        - ``ruled_out_by``, ``as_good`` (not ruled out), and the ``weight`` for an average.
        - ``aic``, ``bic``, ``rmse_in_sample``, and with ``cv``, ``rmse_held_out``.
    best_estimator_ : estimator
        The chosen model. Its parameters state the effective rows and the steps that it had.
    best_params_ : dict
    best_index_ : int
    best_score_ : float
        Its ``log_evidence_``, converged or not, or its value in the column that ``refit`` names.
    decided_by_ : str
        "evidence", "held-out", or the column that ``refit`` names.
    resolved_ : bool
        False if the runs were too short, so that another seed could choose a size far from this.
    effective_n_samples_ : float
        One value for all the candidates.
    n_redundant_units_ : int or None
        In the chosen network; None if it has no posterior or no hidden units.
    n_splits_, test_fraction_, fold_overlap_
        Only with ``cv``. `compare_scores` reads them.

    Examples
    --------
    >>> from skbms import BayesFactorSearchCV, BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic, from 2 tanh units
    >>> network = BayesianMLPRegressor(activation="tanh", random_state=0)
    >>> BayesFactorSearchCV(network, {"hidden_layer_sizes": [0, 2, 4]}).fit(X, y).best_params_
    {'hidden_layer_sizes': 2}
    """

    __metadata_request__fit = {"groups": True, "sample_weight": True}  # noqa: RUF012
    __metadata_request__score = {"sample_weight": True}  # noqa: RUF012
    _from_format_1 = staticmethod(from_format_1)

    def __init__(
        self,
        estimator: Any,
        param_grid: Any = None,
        *,
        threshold: float = 6.0,
        cv: Any = None,
        scoring: Any = None,
        refit: bool | str = True,
        average: bool = False,
        linear_fallback: bool = False,
        error_score: float | str = np.nan,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.threshold = threshold
        self.cv = cv
        self.scoring = scoring
        self.refit = refit
        self.average = average
        self.linear_fallback = linear_fallback
        self.error_score = error_score
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self.estimator)
        tags.input_tags, tags.estimator_type = inner.input_tags, inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        return tags

    def _check_parameters(self) -> None:
        check_number(self.threshold, "threshold", 0)
        check_count(self.verbose, "verbose", 0)
        if self.error_score != "raise" and not isinstance(self.error_score, numbers.Real):
            raise ValueError(f"error_score must be a number or 'raise', got {self.error_score!r}.")
        if self.scoring is not None and self.cv is None:
            raise ValueError("scoring is for held-out folds. Pass cv too, or leave scoring out.")
        for name in ("average", "linear_fallback"):
            check_flag(getattr(self, name), name)
            if getattr(self, name) and not (self.refit and self._is_bayesian()):
                raise ValueError(f"{name}=True needs refit and a Bayesian network.")

    def _scorers(self) -> dict[str, Any]:
        named = named_scorers(self.scoring)
        for metric in named.values():
            check_scoring(self.estimator, metric)
        return named if is_classifier(self) else {**named, "rmse_held_out": neg_rmse}

    def _refit_column(self, metrics: list[str]) -> str | None:
        if not isinstance(self.refit, str):
            check_flag(self.refit, "refit, unless the name of a column,")
            return None
        held_out = {
            name: name if name == "rmse_held_out" else f"mean_test_{name}" for name in metrics
        }
        columns = ["log_evidence", "aic", "bic", *held_out.values()]
        columns += ["held_out_density"] * self._is_bayesian()
        columns += ["rmse_in_sample"] * (not is_classifier(self))
        column = held_out.get(self.refit, self.refit)
        if column not in columns:
            raise ValueError(
                f"refit must be True, False or one of {columns}, got {self.refit!r}. Held-out "
                "columns need cv."
            )
        return column

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Run the search. Weights and groups go to the estimator and to ``cv``.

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
        with remembering(self.memory):
            self._search(X, y, sample_weight, groups)
        self._warn()
        return self

    @atomic
    def _search(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        self._check_parameters()
        if not isinstance(self.estimator, Pipeline):  # whose steps may make the table smaller
            check_table_size(X)
        grid = None if self.param_grid is None else list(ParameterGrid(self.param_grid))
        if grid == []:
            raise ValueError("param_grid is empty. Pass None to grow the size.")
        scorers = {} if self.cv is None else self._scorers()
        column, weights = self._refit_column(list(scorers)), {"sample_weight": sample_weight}
        design = Design.read(X, y, sample_weight, groups)
        folds = Folds.draw(self.cv, [self.estimator], X, y, groups, weights) if scorers else None
        pool = CandidatePool(
            self.estimator,
            Training(X, y, sample_weight, groups, design),
            cache(lambda: call(fixed_seed, (None,))),  # one for each memory, so that it resumes
            threshold=self.threshold,
            n_jobs=self.n_jobs or getattr(final_step(self.estimator)[0], "n_jobs", None),
            verbose=bool(self.verbose),
            strict=self.error_score == "raise",
        )
        race = Race(pool)
        race.settle(grid)
        held_out = {} if folds is None else self._cross_validate(pool, folds, scorers)
        while True:  # the longer fits of those that are kept may change the table
            pool.cross_validate(always=column == "held_out_density")
            self.cv_results_ = results = _results.ranking_columns(pool, self.error_score) | held_out
            decision = _results.decide(pool)
            if column is not None:
                decision = decision._replace(
                    chosen=_results.best_by(results, column), resolved=True
                )
            winner = pool.candidates[decision.chosen]
            members = [(1.0, winner)] if self.refit else []
            if self.average:
                pairs = zip(results["weight"].tolist(), pool.candidates, strict=True)
                members = [(weight, c) for weight, c in pairs if weight >= _NEGLIGIBLE]
            fallback = race.best_linear(winner) if self.linear_fallback else None
            kept = [winner, fallback or winner, *(c for _, c in members)] if self.refit else []
            if not [c for c in kept if c.complete(pool.n_jobs, pool.verbose)]:
                break
        self._adopt(pool, decision, column, members, fallback)

    def _cross_validate(self, pool: CandidatePool, folds: Folds, scorers: dict[str, Any]) -> Any:
        self.n_splits_, self.test_fraction_ = len(folds.splits), held_out_share(folds.splits)
        self.fold_overlap_ = overlap(folds.splits)
        named = [(c.name, clone(c.estimator)) for c in pool.candidates]
        running = {"n_jobs": self.n_jobs, "progress": "Folds" if self.verbose else None}
        return _results.held_out_columns(folds.score(named, scorers, self.error_score, **running))

    def _adopt(
        self,
        pool: CandidatePool,
        decision: Decision,
        column: str | None,
        members: list[tuple[float, Candidate]],
        fallback: Candidate | None,
    ) -> None:
        winner, design = pool.candidates[decision.chosen], pool.data.design
        count = design.weight.sum() if design.counted else np.count_nonzero(design.weight)
        self.best_index_, self.best_params_ = decision.chosen, winner.params
        self.best_score_ = float(winner.tau * winner.standing().log_evidence)
        if column is not None:
            self.best_score_ = float(_results.merits(self.cv_results_, column)[decision.chosen])
        self.resolved_ = decision.resolved
        self.effective_n_samples_ = getattr(winner.model, "effective_n_samples_", count)
        self.n_redundant_units_ = None
        if isinstance(winner, Sampled) and len(winner.plan.model.network.hidden) == 1:
            self.n_redundant_units_ = check_redundancy(winner.model).n_redundant
        for name in ("n_features_in_", "feature_names_in_", "classes_"):
            if hasattr(winner.estimator, name):
                setattr(self, name, getattr(winner.estimator, name))
        self.result_ = Outcome(
            decision,
            column,
            isinstance(winner, Sampled),
            self.threshold,
            int(count),
            self.param_grid is None,
            {k: repr(c.error) for k, c in enumerate(pool.candidates) if c.error},
            [(p, c.estimator) for p, c in members],
            fallback and fallback.estimator,
            winner.tau,
        )
        winner.settle()
        if self.refit:
            self.best_estimator_ = winner.estimator

    def _warn(self) -> None:
        outcome = self.result_
        if outcome.errors:
            message = (
                f"{len(outcome.errors)} candidates failed and were left out; summary() lists them. "
                f"The first raised {next(iter(outcome.errors.values()))}"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        if not self.resolved_:
            names = list(map(describe, self.cv_results_["params"]))
            message = unresolved_sentence(
                names, outcome, self.cv_results_["n_steps"][self.best_index_]
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        elif self.refit and outcome.bayesian:
            final_step(self.best_estimator_)[0]._warn_if_chains_disagree()

    @property
    def decided_by_(self) -> str:
        return self.result_.column or self.result_.decision.basis or "evidence"

    def summary(self) -> Report:
        """A row for each candidate, and a verdict. Prints as text, or as a table in a notebook."""
        check_is_fitted(self)
        counts = float(self.effective_n_samples_), self.n_redundant_units_
        return summarise(self.cv_results_, self.result_, *counts)

    @property
    def _repr_html_(self) -> Callable[[], str]:
        diagram = super()._repr_html_
        table = self.summary()._repr_html_() if hasattr(self, "result_") else ""
        return lambda: table + diagram()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = super()._repr_mimebundle_(**options)
        return {**bundle, "text/html": self._repr_html_()} if "text/html" in bundle else bundle

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """By ``scoring``: of several, the one that ``refit`` names, or else the first.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        y : array-like of shape (n_samples,)
            The observed values.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.
        """
        named = named_scorers(self.scoring)
        if (scoring := named.get(str(self.refit), next(iter(named.values())))) is not None:
            if schema_of(self) and not is_classifier(self):
                weight = read_observed(self, X, y, sample_weight)[1]
                if weight is not None and not weight.all():  # as where y is a code
                    rows = np.flatnonzero(weight)
                    X, y = take_rows(X, rows), take_rows(y, rows)
                    sample_weight = None if sample_weight is None else weight[rows]
            return float(apply_scorer(scoring, self, X, y, sample_weight))
        if is_classifier(self):
            return float(accuracy_score(y, self.predict(X), sample_weight=sample_weight))
        return float(super().score(X, y, sample_weight))

    def _is_bayesian(self) -> bool:
        estimator = getattr(self, "best_estimator_", self.estimator)
        return isinstance(final_step(estimator)[0], BayesianNetwork)

    def _has_forecasts(self) -> bool:
        return self._is_bayesian() and not is_classifier(self)

    def _best(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise AttributeError("This search kept no model to predict with. Set refit=True.")
        return self.best_estimator_

    def _error_scores(self, rng: np.random.Generator, design: Design, X: Any, size: int) -> Any:
        model, inputs = unwrap(self._best(), X)
        return model._error_scores(rng, design, inputs, size)

    def _forecaster(
        self, X: Any, include_noise: bool, groups: Any
    ) -> tuple[list[slice], Callable[[slice], Any]]:
        self._best()
        if not self._is_bayesian():
            raise TypeError("Only a search over a Bayesian network has a predictive spread.")
        weights, estimators = map(list, zip(*self.result_.members, strict=True))
        if (fallback := self.result_.fallback) is not None:
            outside = self.is_extrapolating(X)
            estimators.append(fallback)
        members = (unwrap(estimator, X) for estimator in estimators)
        plans, makers = zip(
            *(m._forecaster(x, include_noise, groups) for m, x in members), strict=True
        )

        def forecast(rows: slice) -> Any:
            parts = [make(rows) for make in makers]
            usual = averaged(parts[: len(weights)], np.divide(weights, sum(weights)))
            return usual if fallback is None else SwitchedForecast(usual, parts[-1], outside[rows])

        return max(plans, key=len), forecast

    def _quantiles(self, X: Any, quantiles: ArrayLike, include_noise: bool, groups: Any) -> Any:
        if is_classifier(self):
            raise TypeError("Classes have no quantiles. Use predict_proba_interval.")
        return super()._quantiles(X, quantiles, include_noise, groups)

    def _predict_point(self, X: Any, include_noise: bool, groups: Any) -> Any:
        if not self._is_bayesian():
            return self._best().predict(X)
        point = super()._predict_point(X, include_noise, groups)
        return self.classes_[point.argmax(axis=1)] if is_classifier(self) else point

    @available_if(_is_bayesian)
    def is_extrapolating(self, X: ArrayLike) -> Flags:
        """Whether each row lies outside what the chosen model's training inputs covered.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            Inputs, with the columns that `fit` had.
        """
        model, inputs = unwrap(self._best(), X)
        return np.asarray(model.is_extrapolating(inputs))
