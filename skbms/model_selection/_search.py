"""The search for the smallest adequate network."""

import numbers
import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import MetaEstimatorMixin, RegressorMixin, clone
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, check_memory

from .._base import Stored, atomic, final_step, unwrap
from .._bayesian_mlp import BayesianMLPRegressor
from .._core.combined import AveragedForecast, SwitchedForecast
from .._core.predictive import Forecast
from .._forecasting import ForecastMixin
from .._report import Report
from .._validation import check_count, check_flag, check_number, check_table_size, fixed_seed
from ..diagnostics import check_redundancy
from ..metrics import neg_rmse
from . import _results
from ._folds import Folds, named_scorers
from ._race import Race

#: Candidates less probable than this are left out of an average.
_NEGLIGIBLE = 1e-3


class BayesFactorSearchCV(ForecastMixin, MetaEstimatorMixin, RegressorMixin, Stored):
    """Rank models by their evidence, and choose the smallest that is adequate.

    Every candidate gets a cheap fit, and those that could change the choice get a full one. If
    the estimator's ``n_steps`` is None, close rivals then get up to three times the chains or
    the steps. If the winner has redundant units and the grid lacks the smaller size, that size
    is tried too.

    Parameters
    ----------
    estimator : BayesianMLPRegressor, GAMLPRegressor, or a Pipeline that ends in one
        An estimator that has ``bic_``, ``aic_`` and ``n_parameters_`` but no evidence is ranked
        by -BIC/2.
    param_grid : dict or list of dicts, default=None
        As for GridSearchCV. None grows one hidden layer through 0, 1, 2, 3, 4, 6, 8, 12, 16,
        24, 32, 48 and 64 units, until a step up gains less than ``threshold``.
    threshold : float, default=6.0
        Choose the fewest parameters within this 2 ln BF of the best evidence. 0 takes the best.
    cv : int, splitter or iterable, default=None
        Add GridSearchCV's held-out columns. The evidence itself needs no held-out data.
    scoring : str, callable, list or dict, default=None
        For those columns. None is R^2.
    refit : bool or str, default=True
        True keeps the model chosen by evidence, and False keeps none. A string chooses by that
        column of ``cv_results_`` (such as "bic" or "rmse_held_out") or that metric.
    average : bool, default=False
        Predict from all the candidates, weighted by posterior probability.
    linear_fallback : bool, default=False
        For rows that `is_extrapolating` flags, predict from the best linear candidate. Tanh
        units level off outside their data, where a linear model often does better.
    error_score : float or "raise", default=np.nan
        Recorded for a candidate that fails, which is never chosen.
    memory : str or joblib.Memory, default=None
        Keep finished chains here, so that an interrupted search resumes.
    n_jobs : int, default=None
        Chains to run at once; None takes the estimator's. It never changes the result.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    cv_results_ : dict of columns
        Loads into a DataFrame. Beside the parameters: ``log_evidence``, ``log_evidence_se``,
        ``evidence_converged``, ``rank_evidence``, ``two_ln_bf`` (the best against each),
        ``evidence_against``, ``probability``, ``n_parameters``, ``aic``, ``bic``,
        ``rmse_in_sample`` and ``n_steps``; with ``cv``, also ``rmse_held_out``.
    best_estimator_ : estimator
    best_params_ : dict
    best_index_ : int
    best_score_ : float
        Its log evidence, or its value in the column that ``refit`` names.
    resolved_ : bool
        False if Monte Carlo error could still change the choice by evidence.
    effective_n_samples_ : float
        One value for all the candidates.
    n_redundant_units_ : int or None
        In the chosen network; None if it has no posterior or no hidden units.
    n_splits_, test_fraction_ : int, float
        Only with ``cv``.
    """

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
        tags.input_tags = get_tags(self.estimator).input_tags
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
            if getattr(self, name) and not (self.refit and self._has_forecasts()):
                raise ValueError(f"{name}=True needs refit and a BayesianMLPRegressor.")

    def _scorers(self) -> dict[str, Any]:
        named = named_scorers(self.scoring).items()
        return {name: check_scoring(self.estimator, metric) for name, metric in named}

    def _refit_column(self, metrics: list[str]) -> str | None:
        if not isinstance(self.refit, str):
            check_flag(self.refit, "refit, unless the name of a column,")
            return None
        held_out = ["rmse_held_out", *(f"mean_test_{name}" for name in metrics)] if metrics else []
        columns = ["log_evidence", "aic", "bic", "rmse_in_sample", *held_out]
        column = f"mean_test_{self.refit}" if self.refit in metrics else self.refit
        if column not in columns:
            raise ValueError(
                f"refit must be True, False or one of {columns}, got {self.refit!r}. Held-out "
                "columns need cv."
            )
        return column

    @atomic
    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """Run the search. ``groups`` goes to the ``cv`` splitter."""
        self._check_parameters()
        if not isinstance(self.estimator, Pipeline):  # whose steps may make the table smaller
            check_table_size(X)
        grid = None if self.param_grid is None else list(ParameterGrid(self.param_grid))
        if grid == []:
            raise ValueError("param_grid is empty. Pass None to grow the size.")
        scorers = {} if self.cv is None else self._scorers()
        self._chosen_by = self._refit_column(list(scorers))
        folds = Folds.draw(self.cv, [self.estimator], X, y, groups) if scorers else None
        # An unseeded estimator gets one seed for each cache, or a rerun could reuse nothing.
        race = Race(self, X, y, check_memory(self.memory).cache(fixed_seed)(None))
        race.settle(grid)
        self._fallback = race.best_linear().estimator if self.linear_fallback else None
        self.cv_results_ = _results.evidence_columns(race, self.error_score)
        if folds is not None:
            self._cross_validate(race, folds, scorers)
        self._choose(race)
        self._warn()
        return self

    def _cross_validate(self, race: Race, folds: Folds, scorers: dict[str, Any]) -> None:
        scores = folds.score(
            [(c.name, clone(c.estimator)) for c in race.candidates],
            {**scorers, "rmse_held_out": neg_rmse},
            self.error_score,
            n_jobs=self.n_jobs,
            memory=self.memory,
            progress="Folds" if self.verbose else None,
        )
        self.cv_results_ |= _results.held_out_columns(scores)
        self.n_splits_, self.test_fraction_ = len(folds.splits), folds.test_fraction

    def _choose(self, race: Race) -> None:
        results, column, ranking = self.cv_results_, self._chosen_by, race.ranking
        self.best_index_ = ranking.winner
        if column is not None:
            values = np.where(np.isnan(ranking.log_evidence), np.nan, results[column])
            best = np.nanargmin if column in _results.LOWER_IS_BETTER else np.nanargmax
            self.best_index_ = int(best(values))
        winner = race.candidates[self.best_index_]
        self.best_params_ = winner.params
        self.best_score_ = float(results[column or "log_evidence"][self.best_index_])
        self._undecided = race.undecided()
        self._errors = {k: repr(c.error) for k, c in enumerate(race.candidates) if c.error}
        self._bayesian, self._threshold = winner.bayesian, self.threshold
        self._n_rows, self._grown = len(np.asarray(race.data[1])), self.param_grid is None
        self.resolved_ = not self._undecided
        race.run([winner], 1)  # one that `refit` chose may have had only a cheap fit
        self.effective_n_samples_ = getattr(winner.model, "effective_n_samples_", self._n_rows)
        self.n_redundant_units_ = None
        if winner.bayesian and winner.model._network.hidden:
            self.n_redundant_units_ = check_redundancy(winner.model).n_redundant
        for name in ("n_features_in_", "feature_names_in_"):
            if hasattr(winner.estimator, name):
                setattr(self, name, getattr(winner.estimator, name))
        self._members = [(1.0, winner.estimator)] if self.refit else []
        if self.average:
            pairs = zip(ranking.probability.tolist(), race.candidates, strict=True)
            self._members = [(p, c.estimator) for p, c in pairs if p >= _NEGLIGIBLE]
        if self.refit:
            self.best_estimator_ = winner.estimator

    def _warn(self) -> None:
        if self._errors:
            message = (
                f"{len(self._errors)} candidates failed and were left out; summary() lists them. "
                f"The first raised {next(iter(self._errors.values()))}"
            )
            warnings.warn(message, FitFailedWarning, stacklevel=4)
        if not self.resolved_:
            message = _results.undecided_sentence(self.cv_results_, self._undecided)
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        elif self.refit and self._bayesian:
            final_step(self.best_estimator_)[0]._warn_if_chains_disagree()

    def summary(self) -> Report:
        """A row for each candidate, and a verdict. Prints as text, or as a table in a notebook."""
        check_is_fitted(self)
        return _results.summarise(self)

    def _has_forecasts(self) -> bool:
        estimator = getattr(self, "best_estimator_", self.estimator)
        return isinstance(final_step(estimator)[0], BayesianMLPRegressor)

    def _best(self) -> Any:
        check_is_fitted(self)
        if not hasattr(self, "best_estimator_"):
            raise AttributeError("This search kept no model to predict with. Set refit=True.")
        return self.best_estimator_

    def _forecasts(self, X: Any, include_noise: bool) -> Iterator[tuple[slice, Forecast]]:
        self._best()
        if not self._has_forecasts():
            raise TypeError("Only a search over BayesianMLPRegressor has a predictive spread.")
        weights, estimators = map(list, zip(*self._members, strict=True))
        if self._fallback is not None:
            outside = self.is_extrapolating(X)
            estimators.append(self._fallback)
        members = [unwrap(estimator, X) for estimator in estimators]
        size = min(model._batch_rows for model, _ in members)
        streams = [model._forecasts(inputs, include_noise, size) for model, inputs in members]
        for batches in zip(*streams, strict=True):
            rows, parts = batches[0][0], [forecast for _, forecast in batches]
            forecast = parts[0]
            if len(weights) > 1:
                forecast = AveragedForecast(parts[: len(weights)], np.divide(weights, sum(weights)))
            if self._fallback is not None:
                forecast = SwitchedForecast(forecast, parts[-1], outside[rows])
            yield rows, forecast

    def _predict_point(self, X: Any, include_noise: bool) -> Any:
        if self._has_forecasts():
            return super()._predict_point(X, include_noise)
        return self._best().predict(X)

    @available_if(_has_forecasts)
    def is_extrapolating(self, X: ArrayLike) -> NDArray[np.bool_]:
        """Whether each row lies outside what the chosen model's training inputs covered."""
        model, inputs = unwrap(self._best(), X)
        return np.asarray(model.is_extrapolating(inputs))
