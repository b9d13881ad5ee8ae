"""A forecaster of a record: one model for each lead, joined by the dependence of their errors."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy.special import ndtr
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._core.types import Floats, Ints
from .._data.reading.record import Record
from .._data.reading.schema import Schema
from .._estimators.regressor import BayesianMLPRegressor
from .._storage.stored import Stored
from .._utils.atomic import atomic
from .._utils.limits import check_bytes, check_shape
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.validation import central_levels, check_count, check_flag, check_number, draw_seeds
from .._utils.wrappers import innermost, screens_target
from ._hindcast import Hindcast, roll
from ._inputs import Recipe, Steps
from ._lead import Examples, Lead, fit_lead, update_lead

#: The fewest examples from which a lead is learnt.
_FEWEST = 20


def _in_words(time: Any) -> str:
    return str(time.astype("datetime64[us]").item()).removesuffix(" 00:00:00")


def _correlation(scores: Floats) -> Floats:
    """Of normal scores with gaps: pair by pair, then made positive definite.

    Training rows' scores vary less than new ones will. What they lack is the models' own
    uncertainty, which the leads share, since they are issued from the same inputs.
    """
    known = ~np.isnan(scores)
    centred = np.where(known, scores - np.nanmean(scores, axis=1, keepdims=True), 0)
    covariance = centred @ centred.T / (1.0 * known @ known.T).clip(min=1)
    lacking = np.sqrt((1 - np.diag(covariance)).clip(min=0))
    values, vectors = np.linalg.eigh(covariance + np.outer(lacking, lacking))
    covariance = (vectors * values.clip(min=1e-4)) @ vectors.T
    return np.asarray(covariance / np.sqrt(np.outer(np.diag(covariance), np.diag(covariance))))


class LagForecaster(Stored):
    """Forecast one column of a record at several leads, from its past and from other columns'.

    A record is a frame with a time index, or with one column of dates, at any regular step. It may
    have gaps and be in any order. Leads, lags and windows are counted in that step.

    Parameters
    ----------
    target : str
        The column to forecast.
    leads : int or sequence of int, default=1
        Steps ahead. Lead 0, with no present value of the target, is a simulation.
    lags : dict, default=None
        For each column, how many steps before the forecast is issued to read it. With no inputs
        stated at all, these are the target's 0, 1 and 2.
    means, sums : dict, default=None
        For each column, the widths of rolling windows that end when the forecast is issued.
    ahead : dict, default=None
        For each column that is known ahead, such as forecast rain, how many steps before the
        *valid* time to read it.
    season : bool, default=False
        Add the time of year.
    estimator : regressor or search, default=None
        None is `BayesianMLPRegressor`. One without a spread, such as `GAMLPRegressor`, takes
        that of its errors on the last quarter of the record.
    n_jobs : int, default=None
        Leads to fit at once. It never changes the result.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the parts of the estimator that have no seed.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    estimators_ : dict
        The fitted estimator for each lead. `examples` gives its data.
    correlation_ : ndarray of shape (n_leads, n_leads)
        Of the errors of forecasts issued together.

    Examples
    --------
    >>> import pandas as pd
    >>> from skbms import LagForecaster
    >>> from skbms.datasets import make_river
    >>> river = make_river(400, random_state=0)  # synthetic
    >>> record = pd.DataFrame(river.data, river.dates, river.feature_names)
    >>> forecaster = LagForecaster("salinity", [1, 7], {"salinity": [0, 1], "flow": [0]})
    >>> forecaster.fit(record).forecast(record).index.strftime("%Y-%m-%d").tolist()
    ['2001-02-04', '2001-02-10']
    """

    _records = ("result_", "schema_")

    def __init__(
        self,
        target: Any,
        leads: int | Sequence[int] = 1,
        lags: Steps | None = None,
        *,
        means: Steps | None = None,
        sums: Steps | None = None,
        ahead: Steps | None = None,
        season: bool = False,
        estimator: Any = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.target = target
        self.leads = leads
        self.lags = lags
        self.means = means
        self.sums = sums
        self.ahead = ahead
        self.season = season
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _from_format_2(self, state: dict[str, Any]) -> dict[str, Any]:
        return state | ({"schema_": None, "first_time_": None} if "result_" in state else {})

    @property
    def _leads(self) -> list[int]:
        leads = np.ravel(self.leads).tolist()
        for lead in leads or [None]:
            check_count(lead, "Each of leads", 0)
        return sorted(set(leads))

    @property
    def estimators_(self) -> dict[int, Any]:
        return {k: lead.estimator for k, lead in zip(self.leads_, self.result_, strict=True)}

    def _read(self, record: Any) -> Record:
        check_flag(self.season, "season")
        return Record.read(record, Recipe.of(self).columns, step=getattr(self, "step_", None))

    def _schema(self, record: Record) -> Schema | None:
        wanted = self.estimator is None or screens_target(self.estimator, foreign=True)
        return record.schema() if wanted else None

    def _table(self, record: Record, origins: Ints, inputs: Floats) -> Any:
        """The inputs as a frame, which in pandas is indexed by the time of issue."""
        names = Recipe.of(self).names
        frame = nw.from_native(record.frame(origins, dict(zip(names, inputs.T, strict=True))))
        return frame.select(names).to_native()

    def _examples(self, record: Record, lead: int) -> Examples:
        recipe, origins = Recipe.of(self), np.arange(max(record.length - lead, 0))
        check_shape(len(origins), len(recipe.names))
        inputs, y = recipe.build(record, origins, lead), record.at(self.target, origins + lead)
        # Before the longest lag has begun, inputs are missing for a reason that will never recur.
        begun = np.cumsum(~np.isnan(inputs).any(axis=1)) > 0
        rows = np.flatnonzero(recipe.usable(inputs) & begun & ~np.isnan(y))
        if empty := [name for name, values in record.series.items() if np.isnan(values).all()]:
            raise ValueError(f"The record has no values in {empty}. Leave out such columns.")
        if len(rows) < _FEWEST:
            raise ValueError(
                f"The record is too short: lead {lead} has {len(rows)} examples with their inputs "
                f"and target, and needs {_FEWEST}. Use a longer record, or shorter leads and lags."
            )
        return Examples(self._table(record, rows, inputs[rows]), y[rows], rows)

    def examples(self, record: Any, lead: int) -> tuple[Any, Floats]:
        """X and y for one lead, as `fit` makes them, for `skbms.inspection` or `select_inputs`.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        lead : int
            Steps ahead.
        """
        check_count(lead, "lead", 0)
        read = self._read(record)
        schema = self.schema_ if hasattr(self, "schema_") else self._schema(read)
        return self._examples(read.without_codes(schema), lead)[:2]

    def _templates(self) -> list[Any]:
        estimator = BayesianMLPRegressor() if self.estimator is None else self.estimator
        if not is_regressor(estimator):
            raise TypeError(f"estimator must be a regressor, got {type(estimator).__name__}.")
        unseeded = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        seeds = draw_seeds(self.random_state, len(self._leads))
        return [clone(estimator).set_params(**dict.fromkeys(unseeded, s % 2**32)) for s in seeds]

    @atomic
    def _learn(self, record: Record, before: Sequence[Lead] | None = None) -> Self:
        check_count(self.verbose, "verbose", 0)
        leads, templates = self._leads, self._templates()
        check_shape(record.length, width := len(Recipe.of(self).names))
        what = f"{width:,} inputs at {len(leads):,} leads"
        check_bytes(8 * record.length * width * len(leads), what, "Use fewer lags or leads.")
        self.schema_ = self._schema(record)
        record = record.without_codes(self.schema_)
        examples = [self._examples(record, lead) for lead in leads]
        if before is None:
            jobs = [(fit_lead, (template,)) for template in templates]
        else:
            jobs = [(update_lead, pair) for pair in zip(before, templates, strict=True)]  # type: ignore[misc]
        tasks = [
            Task(f, (data,), args, False) for data, (f, args) in zip(examples, jobs, strict=True)
        ]
        fitted = raise_first(
            run_tasks(tasks, self.n_jobs, progress="Leads" if self.verbose else None)
        )
        scores, rng = np.full((len(leads), record.length), np.nan), np.random.default_rng(0)
        for row, lead, data in zip(scores, fitted, examples, strict=True):
            row[data.origins] = lead.scores(data, rng)
        self.result_: tuple[Lead, ...] = tuple(fitted)
        self.leads_, self.correlation_, self.step_ = leads, _correlation(scores), record.clock.step
        self.first_time_, self.last_time_ = record.clock.times(np.array([0, record.length - 1]))
        return self

    def fit(self, record: Any, y: None = None) -> Self:
        """Fit a model for each lead.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        y : ignored
            The target is a column of the record.
        """
        return self._learn(clone(self)._read(record))

    def update(self, record: Any) -> Self:
        """Refit on a record that has grown, starting from the last posteriors.

        The result is as good as `fit`'s. It comes several times as fast, unless the new rows hold
        something that the models have yet to learn.

        Parameters
        ----------
        record : DataFrame
            The whole record, with the earlier rows, or a window of it that is no shorter.
        """
        check_is_fitted(self)
        read = self._read(record)
        start, end = read.clock.times(np.array([0, read.length - 1]))
        first = start if self.first_time_ is None else self.first_time_
        if start > self.last_time_ or (start > first and end - start < self.last_time_ - first):
            raise ValueError(
                f"update needs the whole record, but this one starts at {_in_words(start)} and the "
                f"fitted one ran to {_in_words(self.last_time_)}. Join the new rows to the earlier "
                "ones, or call fit to learn from these alone."
            )
        return self._learn(read, self.result_)

    def _today(self, record: Any, future: Any) -> tuple[Record, list[Any]]:
        """The record, and for each lead the inputs at its last row."""
        check_is_fitted(self)
        read, recipe = self._read(record).without_codes(self.schema_), Recipe.of(self)
        last, ahead, whole = np.array([read.length - 1]), dict(recipe.ahead), read
        known = np.flatnonzero(~np.isnan(read.series[self.target]))
        reach = max([k for column, k in recipe.measured if column == self.target], default=np.inf)
        blank = np.isnan(recipe.build(read, last, 0)[0, : len(recipe.measured)])
        age = last[0] - known[-1] if len(known) else np.inf
        if (len(blank) and blank.all()) or age > max(reach, self.leads_[-1]):
            when = list(map(_in_words, read.clock.times(np.r_[known[-1:], last])))
            raise ValueError(
                f"The record's last row, at {when[-1]}, is too stale to forecast from: "
                f"{self.target!r} was {f'last read at {when[0]}' if len(known) else 'never read'}. "
                "Add the latest readings, or drop the empty rows. Values known ahead are `future`."
            )
        if ahead and self.leads_[-1] > min(k for _, k in recipe.ahead):
            if future is None:
                raise ValueError(f"Pass `future`: a frame with {list(ahead)} at the times to come.")
            coming, after = (
                Record.read(future, ahead, read.clock).without_codes(self.schema_),
                read.length + np.arange(self.leads_[-1]),
            )
            if np.isnan([coming.at(name, after) for name in ahead]).all():
                raise ValueError("`future` has no values in the steps after the record's last row.")
            longer = {name: np.r_[read.series[name], coming.at(name, after)] for name in ahead}
            whole = replace(read, series=read.series | longer)
        inputs = np.vstack([recipe.build(whole, last, lead) for lead in self.leads_])
        table = self._table(read, np.repeat(last, len(inputs)), inputs)
        return read, [table[k : k + 1] for k in range(len(inputs))]

    def forecast(
        self,
        record: Any,
        *,
        coverage: float = 0.9,
        threshold: float | None = None,
        future: Any = None,
    ) -> Any:
        """The forecast from the record's last row, with a row for each time that it is for.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        coverage : float, default=0.9
            The probability inside each central interval.
        threshold : float, default=None
            Add ``p_above``, the probability of a higher value at each time.
        future : DataFrame, default=None
            The columns in ``ahead``, at the times after the record's last.

        Returns
        -------
        DataFrame, in the record's library
            ``lead``, ``mean``, ``median``, ``lower``, ``upper``, and for a Bayesian network
            ``extrapolating``.
        """
        levels = np.r_[0.5, central_levels(coverage)]
        check_number(0 if threshold is None else threshold, "threshold")
        read, inputs = self._today(record, future)

        def figures(_: slice, forecast: Any) -> Floats:
            above = 1 - forecast.cdf(np.array([[threshold or 0.0]]))
            return np.c_[forecast.point(), forecast.quantiles(levels), above]

        pairs = list(zip(self.result_, inputs, strict=True))
        values = np.vstack([lead.read(X, figures) for lead, X in pairs])
        names = ["mean", "median", "lower", "upper"] + ["p_above"] * (threshold is not None)
        columns = {"lead": np.array(self.leads_), **dict(zip(names, values.T, strict=False))}
        if self.result_[0].errors is None:
            models = (innermost(lead.estimator, X, "is_extrapolating") for lead, X in pairs)
            columns["extrapolating"] = np.concatenate([m.is_extrapolating(X) for m, X in models])
        return read.frame(read.length - 1 + columns["lead"], columns)

    def sample_paths(
        self, record: Any, n_samples: int = 1000, random_state: Any = None, *, future: Any = None
    ) -> Floats:
        """Possible futures from the record's last row, shaped (lead, sample).

        Each lead has its own forecast's distribution, and the leads go together as their errors
        did in training. So ``(paths.max(axis=0) > limit).mean()`` is the chance of passing a limit
        at any lead.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        n_samples : int, default=1000
            The number of paths.
        random_state : int, RandomState, Generator or None, default=None
            Under None, separate calls are independent. A seed repeats a call on the same record.
        future : DataFrame, default=None
            The columns in the forecaster's ``ahead``, at the times after the record's last.
        """
        check_count(n_samples, "n_samples")
        read, inputs = self._today(record, future)
        check_bytes(24 * n_samples * len(inputs), f"{n_samples:,} paths", "Ask for fewer.")
        origin = int(read.clock.times(np.array([read.length]))[0].astype("int64")) % 2**63
        rng = np.random.default_rng([*draw_seeds(random_state, 1), origin])
        scores = np.linalg.cholesky(self.correlation_) @ rng.standard_normal(
            (len(inputs), n_samples)
        )
        paths = np.empty_like(scores)
        for path, score, lead, X in zip(paths, scores, self.result_, inputs, strict=True):
            order = np.argsort(score)
            levels = ndtr(np.r_[-5, score[order].clip(-4.9, 4.9), 5])
            path[order] = lead.read(X, lambda _, f, p=levels: f.ensemble(p))[0, 1:-1]
        return paths

    def hindcast(
        self,
        record: Any,
        start: Any,
        *,
        refit: int | None = None,
        threshold: float | None = None,
        coverage: float = 0.9,
    ) -> Hindcast:
        """Forecast from every step since ``start``, knowing only the past, and verify that.

        The models are this forecaster's if it was fitted only on rows before ``start``. Otherwise a
        copy is fitted on those rows. Columns in ``ahead`` are taken as they turned out.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        start : str or datetime
            Such as "2019" or "2019-07-01".
        refit : int, default=None
            `update` the models after every so many steps.
        threshold : float, default=None
            Also verify the probability of a higher value.
        coverage : float, default=0.9
            The probability inside each central interval.
        """
        check_count(refit, "refit", optional=True)
        check_number(0 if threshold is None else threshold, "threshold")
        levels, read = central_levels(coverage), self._read(record)
        first = read.slot_of(start)
        if not 0 < first < read.length - self._leads[-1]:
            ends = " to ".join(map(str, read.clock.times(np.array([0, read.length - 1])).tolist()))
            raise ValueError(
                f"start={start!r} leaves nothing to fit or to verify: the record is from {ends}."
            )
        model, unseen = clone(self), read.clock.times(np.array([first]))[0]
        if hasattr(self, "result_") and self.last_time_ < unseen:
            vars(model).update({k: v for k, v in vars(self).items() if k.endswith("_")})
        else:
            model._learn(read.before(first))
        return roll(model, Recipe.of(self), read, first, refit, threshold, levels)
