"""The model for one lead, whether or not its estimator has a spread of its own."""

from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri
from sklearn.base import clone

from .._core.distributions.predictive import ErrorForecast
from .._core.types import Floats, Ints
from .._data.reading.frames import read_columns
from .._estimators.bayesian import BayesianNetwork
from .._estimators.predictive import read_forecasts
from .._fit.warm_start import RowsLostError
from .._stats.robust import lone_outliers
from .._storage.stored import RECORDS
from .._utils.wrappers import final_step, innermost, template_model
from ..metrics import pit_values

#: A regressor without a spread gets its errors on this last share of the rows, unseen.
_HELD_OUT = 0.25


class Examples(NamedTuple):
    """Training rows in time order. X is a frame in the record's library."""

    X: Any
    y: Floats
    origins: Ints


class Lead(NamedTuple):
    estimator: Any
    errors: Floats | None  # sorted, for an estimator without a spread

    def read(self, X: Any, read: Any) -> Floats:
        """What ``read`` makes of each batch of rows and its `Forecast`."""
        if self.errors is None:
            return read_forecasts(self.estimator, X, read)
        return read(slice(len(X)), ErrorForecast(self.estimator.predict(X), self.errors))

    def scores(self, examples: Examples, rng: Generator) -> Floats:
        """The normal score of each training row's error."""
        if self.errors is None:
            chances = pit_values(self.estimator, examples.X, examples.y, rng)
        else:
            chances = self.read(examples.X, lambda rows, f: f.cdf(examples.y[rows, None])[:, 0])
        return np.asarray(ndtri(chances.clip(1e-3, 1 - 1e-3)))


RECORDS["Lead"] = Lead


def fit_lead(examples: Examples, estimator: Any) -> Lead:
    X, y, _ = examples
    fitted = clone(estimator).fit(X, y)
    if hasattr(innermost(fitted, None, "predict_interval")[0], "predict_interval"):
        return Lead(fitted, None)
    cut = int(len(y) * (1 - _HELD_OUT))
    errors = y[cut:] - clone(estimator).fit(X[:cut], y[:cut]).predict(X[cut:])
    slips = np.any([lone_outliers(values) for values in (y, *read_columns(X).numbers.T)], axis=0)
    return Lead(fitted, np.sort(errors if slips[cut:].all() else errors[~slips[cut:]]))


def update_lead(examples: Examples, lead: Lead, template: Any) -> Lead:
    """From the last posterior, if there is one. A search keeps its choice until there is news."""
    estimator = getattr(lead.estimator, "best_estimator_", lead.estimator)
    network, given = final_step(estimator)[0], template_model(template)
    if not isinstance(network, BayesianNetwork) or network.result_.history is None:
        return fit_lead(examples, template)
    estimator = deepcopy(estimator)
    network = final_step(estimator)[0]  # in which a search stated the share that it found
    network.set_params(warm_start=True, effective_n_samples=given.effective_n_samples)
    try:
        estimator.fit(examples.X, examples.y)
    except RowsLostError:  # the times show that the record is whole, so its values were revised
        return fit_lead(examples, template)
    searched = given is not final_step(template)[0]
    return fit_lead(examples, template) if searched and network._met_news else Lead(estimator, None)
