"""The model for one target and lead, whether or not its estimator has a spread of its own."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.base import clone

from .._core.distributions.predictive import ErrorForecast
from .._core.types import Flags, Floats, Ints
from .._data.reading.long_table import positions
from .._estimators.bayesian import BayesianNetwork
from .._estimators.predictive import ForecastMixin, read_forecasts
from .._fit.warm_start import RowsLostError
from .._stats.robust import lone_outliers
from .._storage.stored import RECORDS
from .._utils.wrappers import final_step, innermost, template_model
from ..metrics import pit_values
from ._plain import Plain

#: A regressor without a spread gets its errors on this last share of each site's rows, unseen.
_HELD_OUT = 0.25
#: A site's own errors count as much as the network's once it has this many.
_TRUSTED = 10


class Examples(NamedTuple):
    """Training rows in time order."""

    X: Any
    y: Floats
    site: Ints
    origin: Ints


class Lead(NamedTuple):
    estimator: Any
    errors: Floats | None  # sorted, for an estimator without a spread
    plain: Plain | None = None
    spreads: tuple[list[str], Floats] | None = None  # sites, and what multiplies their errors

    def table(self, X: Any) -> Any:
        """As the estimator takes it."""
        return X if self.plain is None else self.plain.transform(X)

    def read(self, X: Any, read: Any) -> Floats:
        """What ``read`` makes of each batch of rows and its `Forecast`."""
        if self.errors is None:
            return read_forecasts(self.estimator, self.table(X), read)
        spread = np.ones(len(X))
        if self.spreads is not None:
            names, spreads = self.spreads
            spread = np.r_[spreads, 1][positions(X.index.levels[0], names)][X.index.codes[0]]
        point = self.estimator.predict(self.table(X))
        if self.plain is not None and self.errors.any():
            spread = np.hypot(spread, self.plain.doubt(self.estimator, X) / self.errors.std())
        return read(slice(0, len(X)), ErrorForecast(point, self.errors, spread))

    def input_share(self, X: Any) -> Floats:
        """The share of each forecast's standard deviation that is doubt about inputs, not noise."""
        if self.errors is None:
            model, inputs = innermost(self.estimator, self.table(X), "predict_interval")
            if not isinstance(model, ForecastMixin):
                return np.zeros(len(X))
            doubt, whole = (
                np.diff(model.predict_interval(inputs, 0.68, include_noise=noisy))[:, 0]
                for noisy in (False, True)
            )
        else:
            doubt = np.zeros(len(X)) if self.plain is None else self.plain.doubt(self.estimator, X)
            whole = np.hypot(doubt, self.errors.std())
        return np.minimum(doubt / np.where(whole > 0, whole, np.inf), 1)

    def is_extrapolating(self, X: Any) -> Flags | None:
        model, inputs = innermost(self.estimator, self.table(X), "is_extrapolating")
        return model.is_extrapolating(inputs) if hasattr(model, "is_extrapolating") else None


RECORDS["Lead"] = Lead


#: A model, and the normal score of each training row's error, or NaN where that would flatter it.
Fitted = tuple[Lead, Floats]


def _scored(lead: Lead, examples: Examples) -> Fitted:
    chances = pit_values(lead.estimator, lead.table(examples.X), examples.y)
    return lead, ndtri(chances.clip(1e-3, 1 - 1e-3))


def _with_errors(lead: Lead, examples: Examples, template: Any) -> Fitted:
    X, y, site = lead.table(examples.X), examples.y, examples.site
    turn = pd.Series(site).groupby(site).cumcount().to_numpy()
    late = turn >= (np.bincount(site) * (1 - _HELD_OUT)).astype(int)[site]
    errors = y - np.ravel(clone(template).fit(X[~late], y[~late]).predict(X))
    numbers = examples.X.select_dtypes("number").to_numpy().T
    slips = np.any([lone_outliers(values) for values in (y, *numbers)], axis=0)
    rows = late if slips[late].all() else late & ~slips
    errors, scores = errors[rows], np.full(len(y), np.nan)
    if X.index.nlevels > 1:
        names, codes = X.index.levels[0], X.index.codes[0][rows]
        sizes = abs(errors) / (abs(errors).mean() or 1.0)
        total, count = (np.bincount(codes, weight, len(names)) for weight in (sizes, None))
        spreads = (total + _TRUSTED) / (count + _TRUSTED)
        lead, errors = lead._replace(spreads=(list(names), spreads)), errors / spreads[codes]
    scores[rows] = ndtri((rankdata(errors) - 0.5) / len(errors))
    return lead._replace(errors=np.sort(errors)), scores


def _lead_for(estimator: Any, examples: Examples, template: Any) -> Lead:
    if isinstance(network := final_step(estimator)[0], BayesianNetwork):
        network._for_forecasts = True
    return Lead(estimator, None, Plain.suiting(template, examples.X))


def fit_lead(examples: Examples, template: Any) -> Fitted:
    lead = _lead_for(clone(template), examples, template)
    lead.estimator.fit(lead.table(examples.X), examples.y)
    if hasattr(innermost(lead.estimator, None, "predict_interval")[0], "predict_interval"):
        return _scored(lead, examples)
    return _with_errors(lead, examples, template)


def update_lead(examples: Examples, lead: Lead, template: Any) -> Fitted:
    """From the last posterior, if there is one. A search keeps its choice until there is news."""
    estimator = getattr(lead.estimator, "best_estimator_", lead.estimator)
    network, given = final_step(estimator)[0], template_model(template)
    if not isinstance(network, BayesianNetwork) or network.result_.history is None:
        return fit_lead(examples, template)
    lead = _lead_for(deepcopy(estimator), examples, template)
    network = final_step(lead.estimator)[0]  # in which a search stated the share that it found
    network.set_params(warm_start=True, effective_n_samples=given.effective_n_samples)
    try:
        lead.estimator.fit(lead.table(examples.X), examples.y)
    except RowsLostError:  # the times show that the record is whole, so its values were revised
        return fit_lead(examples, template)
    searched = given is not final_step(template)[0]
    return (
        fit_lead(examples, template) if searched and network._met_news else _scored(lead, examples)
    )
