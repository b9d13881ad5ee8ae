"""A forecaster of a record: one model for each lead, joined by the dependence of their errors."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import check_is_fitted

from .._core.types import Floats
from .._data.reading.clock import time_in_words
from .._data.reading.long_table import LongTable
from .._data.reading.record import Record
from .._estimators.regressor import BayesianMLPRegressor
from .._storage.stored import Stored
from .._utils.reports import Report
from .._utils.validation import check_count, draw_seeds
from . import _format_2
from ._future import Future
from ._hindcast import Hindcast, tabulate
from ._models import Models, examples_of, learn, span_of, training_view
from ._recipe import Recipe, Steps
from ._roll import Stretch
from ._thresholds import read_coverages, read_thresholds
from ._today import Today

#: A network with more readings of a target than this gets two chains, and not four. On nine rivers
#: that halved the time, and moved the CRPS by about 1%.
_LARGE = 20_000


class LagForecaster(Stored):
    """Forecast columns of a record at several leads, at one site or across a network.

    A record is a frame with a time index, or with one column of dates, at any regular step. It may
    have gaps and be in any order. Leads, lags and windows are counted in that step. For a network
    it has a row for each site and time.

    Parameters
    ----------
    target : str or list of str
        The column to forecast, or several.
    leads : int or sequence of int, default=1
        Steps ahead. Lead 0, with no present value of the target, is a simulation.
    lags : dict, default=None
        For each column, how many steps before the forecast is issued to read it. With no inputs
        stated at all, these are each target's 0, 1 and 2. In a network, here and in the next three,
        the key ``(column, other)`` reads another site: ``other`` is its label, or a column that
        names one for each site.
    means, sums : dict, default=None
        For each column, the widths of rolling windows that end when the forecast is issued.
    ahead : dict, default=None
        For each column that is known ahead, such as forecast rain, how many steps before the
        *valid* time to read it. Earlier steps since the issue time are added.
    season : bool, default=False
        Add the time of day, the weekday and the time of year: those that the step can show and
        the record spans.
    site : str, default=None
        The column that labels the sites. None takes them from a (site, time) index, if any.
    static : list of str, default=None
        Columns with one value for each site, such as its area.
    estimator : regressor or search, default=None
        None is `BayesianMLPRegressor`, with two chains for a network of over 20,000 readings. One
        without a spread, such as `GAMLPRegressor`, takes that of its errors on the last quarter of
        the record.
    n_jobs : int, default=None
        Leads to fit at once. It never changes the result.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the parts of the estimator that have no seed.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    estimators_ : dict
        The fitted estimator for each lead, or for a list of targets each ``(target, lead)``.
        `examples` gives its data.
    sites_ : list
        The labels of the fitted sites, sorted. It is empty without sites.
    leads_ : list of int
    correlation_ : ndarray
        Of the errors of forecasts issued together, with a row for each target, site and lead.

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

    result_: Models

    _from_format_2 = staticmethod(_format_2.upgraded)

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
        site: Any = None,
        static: Sequence[Any] | None = None,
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
        self.site = site
        self.static = static
        self.estimator = estimator
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @property
    def _leads(self) -> list[int]:
        leads = np.ravel(self.leads).tolist()
        for lead in leads or [None]:
            check_count(lead, "Each of leads", 0)
        return sorted(set(leads))

    @property
    def estimators_(self) -> dict[Any, Any]:
        models = self.result_
        return {
            (target, lead) if models.recipe.listed else lead: models.model(t, lead).estimator
            for t, target in enumerate(models.recipe.targets)
            for lead in models.leads
        }

    @property
    def sites_(self) -> list[Any]:
        return [name for name in self.result_.sites.names if name is not None]

    @property
    def leads_(self) -> list[int]:
        return list(self.result_.leads)

    @property
    def correlation_(self) -> Floats:
        return self.result_.correlation

    @property
    def _estimator(self) -> Any:
        estimator = BayesianMLPRegressor() if self.estimator is None else self.estimator
        if not is_regressor(estimator):
            raise TypeError(f"estimator must be a regressor, got {type(estimator).__name__}.")
        return estimator

    @property
    def _parameters(self) -> str:
        """Those that shape the models, as text that shows whether they have changed."""
        idle = ("n_jobs", "verbose")
        return repr([(k, v) for k, v in self.get_params().items() if not k.endswith(idle)])

    @property
    def _current(self) -> Models | None:
        """The fitted models, unless the parameters have changed since."""
        models = getattr(self, "result_", None)
        return models if models and models.parameters in ("", self._parameters) else None

    def _read(self, record: Any, models: Models | None = None) -> tuple[Recipe, Record]:
        """As the parameters now state, at the step of any fitted ``models``."""
        table = LongTable(record)
        recipe = Recipe.of(self, table)
        read = recipe.read(table, self._leads[-1], None if models is None else models.step)
        recipe.check_against(read)
        return recipe, read

    def _learn(self, recipe: Recipe, record: Record, before: Models | None = None) -> Models:
        check_count(self.verbose, "verbose", 0)
        estimator, leads = self._estimator, self._leads
        if self.estimator is None and len(record.sites) > 1:
            large = np.isfinite(record.series[recipe.targets[0]]).sum() > _LARGE
            estimator.set_params(**{"n_chains": 2} if large else {})
        unseeded = [
            k for k, v in estimator.get_params().items() if k.endswith("random_state") and v is None
        ]
        templates = [
            clone(estimator).set_params(**dict.fromkeys(unseeded, seed % 2**32))
            for seed in draw_seeds(self.random_state, len(recipe.targets) * len(leads))
        ]
        settings = self._parameters, self.n_jobs, bool(self.verbose)
        return learn(recipe, record, leads, templates, before, *settings)

    def examples(self, record: Any, lead: int, target: Any = None) -> tuple[Any, Floats]:
        """X and y for one lead, as `fit` makes them, for `skbms.inspection` or `select_inputs`.

        X is a pandas frame, indexed by any site and by the time of issue. In a network, the
        targets are measured in each site's own size, which makes their mean 1.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        lead : int
            Steps ahead.
        target : str, default=None
            Which of several targets. None is the first.
        """
        check_count(lead, "lead", 0)
        if (models := self._current) is None:
            recipe, sites, read = training_view(*self._read(record), self._estimator)
        else:
            recipe, read = models.recipe, models.read(record)
            sites = models.sites.of(read, recipe.targets)
        if (target := recipe.targets[0] if target is None else target) not in recipe.targets:
            raise ValueError(f"There is no target {target!r}. They are {list(recipe.targets)}.")
        X, y, *_ = examples_of(recipe, sites.prepared(read, models is None), target, lead)
        if not len(y):
            raise ValueError(f"The record is too short: lead {lead} has no examples.")
        return X, y

    def fit(self, record: Any, y: None = None) -> Self:
        """Fit a model for each target and lead. The sites of a network share it.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        y : ignored
            The target is a column of the record.
        """
        self.result_ = self._learn(*self._read(record))
        return self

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
        recipe, read = self._read(record, self.result_)
        (first, last), (start, end) = self.result_.span, span_of(read)
        if start > last or (start > first and end - start < last - first - np.timedelta64(1, "h")):
            ended = pd.Timestamp(last, tz="UTC").tz_convert(self.result_.step.zone)
            raise ValueError(
                f"update needs the whole record, but this one starts at "
                f"{time_in_words(read.times[0])} and the fitted one ran to {time_in_words(ended)}. "
                "Join the new rows to the earlier ones, or call fit to learn from these alone."
            )
        self.result_ = self._learn(recipe, read, self.result_)
        return self

    def _today(self, record: Any, future: Any) -> Today:
        check_is_fitted(self)
        return Today(self.result_, record, future)

    def forecast(
        self, record: Any, *, coverage: Any = 0.9, threshold: Any = None, future: Any = None
    ) -> Any:
        """The forecast from the record's last time, with a row for each target, site and lead.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        coverage : float or list of float, default=0.9
            The probability inside each central interval. A list gives ``lower_50`` and so on.
        threshold : float, list or dict, default=None
            Add ``p_above``, the probability of a higher value at each time. A list gives
            ``p_above_150`` and so on, and a dict of named levels ``p_above_minor``. For a network,
            a dict or Series has an entry for each site, and a DataFrame a row for each site and a
            column for each level. For several targets, give a dict of these by target.
        future : DataFrame, default=None
            The columns in ``ahead``, at the times after the record's last, for each site. A column
            ``member`` makes it an ensemble. With a column ``issued``, the latest issue is used.

        Returns
        -------
        DataFrame, in the record's library
            ``lead``, ``mean``, ``median``, ``lower``, ``upper``, and for a Bayesian network
            ``extrapolating``. If any input was missing, ``guessed`` names those of each row.
        """
        return self._today(record, future).table(coverage, threshold)

    def chance_above(self, record: Any, threshold: Any, *, future: Any = None) -> Report:
        """The chance of passing a threshold at any of the leads: at each site, and at any.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        threshold : float, list or dict
            As in `forecast`.
        future : DataFrame, default=None
            The columns in ``ahead``, at the times after the record's last, for each site. A column
            ``member`` makes it an ensemble. With a column ``issued``, the latest issue is used.

        Returns
        -------
        Report
            ``threshold`` and ``chance``, with any ``level``, ``target`` and ``site``. Where there
            are several thresholds to pass, a level's last row is for "any". Chances are counted on
            10,000 paths.
        """
        return self._today(record, future).chances(threshold)

    def sample_paths(
        self, record: Any, n_samples: int = 1000, random_state: Any = None, *, future: Any = None
    ) -> Floats:
        """Possible futures from the record's last time, shaped (lead, sample).

        A network's are (site, lead, sample), and a list of targets adds a first axis. The record's
        sites come in the order of ``sites_``, and then any new ones, as the rows of `forecast` do.

        Each has its own forecast's distribution, and they go together as their errors did in
        training. So totals and peaks over sites and leads can be read from the paths.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        n_samples : int, default=1000
            The number of paths.
        random_state : int, RandomState, Generator or None, default=None
            Under None, separate calls are independent. A seed repeats a call on the same record.
        future : DataFrame, default=None
            The columns in ``ahead``, at the times after the record's last, for each site. A column
            ``member`` makes it an ensemble. With a column ``issued``, the latest issue is used.
        """
        paths, recipe = (
            self._today(record, future).paths(n_samples, random_state),
            self.result_.recipe,
        )
        paths = paths[:, 0] if recipe.site is None else paths
        return paths if recipe.listed else paths[0]

    def hindcast(
        self,
        record: Any,
        start: Any,
        *,
        refit: int | None = None,
        threshold: Any = None,
        coverage: Any = 0.9,
        future: Any = None,
    ) -> Hindcast:
        """Forecast from every step since ``start``, knowing only the past, and verify that.

        The models are this forecaster's if it was fitted only on rows before ``start``, under its
        present parameters. Otherwise a copy is fitted on those rows.

        Parameters
        ----------
        record : DataFrame
            Readings at a regular step, with a time index or one column of dates.
        start : str or datetime
            Such as "2019" or "2019-07-01".
        refit : int, default=None
            `update` the models after every so many steps.
        threshold : float, list or dict, default=None
            Also verify the probability of a higher value. See `forecast`.
        coverage : float or list of float, default=0.9
            The probability inside each central interval.
        future : DataFrame, default=None
            An archive of forecasts of the columns in ``ahead``, with their time of issue in
            ``issued`` and any ``member``. Only the steps that had an issue are verified, each with
            its latest. A column that is not there is taken as it turned out.
        """
        check_count(refit, "refit", optional=True)
        recipe, read = self._read(record, models := self._current)
        bands, leads = read_coverages(coverage), self._leads
        limits, first = read_thresholds(threshold, recipe, read.sites), read.clock.slot_from(start)
        if not 0 < first < read.length - leads[-1]:
            ends = " to ".join(map(time_in_words, read.times[[0, -1]]))
            raise ValueError(
                f"start={start!r} leaves nothing to fit or to verify: the record is from {ends}."
            )
        archive = None if future is None else Future.read(future, recipe, read, leads[-1], first)
        if models is None or models.span[1] >= read.times.to_numpy("datetime64[us]")[first]:
            models = self._learn(recipe, read.before(first))
        else:
            read = models.recipe.read(read.table, leads[-1], models.step)
        found: list[Any] = []
        every = refit or read.length
        for end in range(first, read.length, every):
            models = self._learn(recipe, read.before(end), models) if end > first else models
            origins = np.arange(end, min(end + every, read.length))
            found += Stretch(models, read, origins, archive, bands, limits).forecasts()
        if unverified := set(leads) - {part["lead"][0] for part in found}:
            raise ValueError(
                f"At lead {min(unverified)}, no step after `start` has "
                f"{'any input' if archive is None else 'a forecast in `future` that reaches it'} "
                "and a later reading to verify."
            )
        ahead = recipe.ahead if recipe.steps_needed(leads[-1]) else []
        observed = [name for name in ahead if archive is None or name not in archive.series]
        result = tabulate(
            pd.concat(found, ignore_index=True), recipe, read, bands, limits, observed
        )
        result.target, result.threshold, result.coverage = self.target, threshold, coverage
        return result
