"""Pickling: fitted state is stored as plain arrays and dicts, with a format version."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

from .._core.distributions.units import Limit, Support, Units
from .._core.model.likelihoods.classes import Classes
from .._core.model.likelihoods.regression import Regression
from .._core.model.likelihoods.two_components import TwoComponents
from .._core.model.network import Network
from .._core.model.posterior import Posterior
from .._core.sampling.state import Population
from .._data.features.calendar import Calendar
from .._data.features.categories import Category
from .._data.features.encoder import Encoder
from .._data.features.imputation import Imputer
from .._data.features.numbers import Numbers, Outliers
from .._data.features.waves import Wave
from .._data.reading.missing_codes import MissingCodes
from .._data.reading.schema import Schema
from .._fit.result import BayesianFit, GeneticFit, History, Identity, Pointwise, Sample
from .._predict.domain import Domain
from .._predict.errors import ErrorModel, Offsets
from .._predict.local import Kernel, LocalEffect
from .._predict.trends import Trends
from . import format_2

#: Of a fitted estimator's state. Raise it when that changes, and add a migration.
FORMAT_VERSION = 3

#: Records are stored by these names, so their classes are free to move.
RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (
        *(BayesianFit, GeneticFit, Pointwise, Posterior, Population, Network, Regression, Classes),
        *(Units, Support, Encoder, Numbers, Category, Imputer, Domain, ErrorModel),
        *(Schema, MissingCodes, Outliers, Limit, History, Offsets, LocalEffect, Kernel),
        *(TwoComponents, Wave, Trends, Identity, Calendar, Sample),
    )
}


def _plain(value: Any) -> Any:
    if type(value) in RECORDS.values():
        names = getattr(value, "_fields", None) or [f.name for f in dataclasses.fields(value)]
        return {"record": type(value).__name__, **{k: _plain(getattr(value, k)) for k in names}}
    return tuple(map(_plain, value)) if type(value) is tuple else value


def _rebuilt(value: Any, upgrade: Callable[[str, dict[str, Any]], dict[str, Any]]) -> Any:
    if type(value) is dict and "record" in value:
        fields = {k: _rebuilt(field, upgrade) for k, field in value.items() if k != "record"}
        return RECORDS[value["record"]](**upgrade(value["record"], fields))
    return tuple(_rebuilt(item, upgrade) for item in value) if type(value) is tuple else value


class Stored(BaseEstimator):
    """An estimator whose pickles carry a format version."""

    #: The attributes that hold records.
    _records: tuple[str, ...] = ("result_",)

    def _from_format_1(self, state: dict[str, Any]) -> dict[str, Any]:
        return state

    def _from_format_2(self, state: dict[str, Any]) -> dict[str, Any]:
        return state

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_format_version": FORMAT_VERSION}
        return state | {name: _plain(state[name]) for name in self._records if name in state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise ValueError(
                f"This model was stored in format {version}, but this skbms reads formats up to "
                f"{FORMAT_VERSION}. Upgrade skbms."
            )
        # The state is plain arrays, so scikit-learn's version has no bearing on it.
        state.pop("_sklearn_version", None)
        if version == 1:
            state = self._from_format_1(state)
        else:
            upgrade = partial(format_2.upgraded, state=state) if version == 2 else lambda _, f: f
            state |= {k: _rebuilt(state[k], upgrade) for k in self._records if k in state}
            state = self._from_format_2(state) if version == 2 else state
        self.__dict__.update(state)
