"""Pickling: fitted state is stored as plain arrays and dicts, with a format version."""

import dataclasses
from typing import Any

from sklearn.base import BaseEstimator

from .._core.distributions.units import Support, Units
from .._core.model.likelihoods.classes import Classes
from .._core.model.likelihoods.regression import Regression
from .._core.model.network import Network
from .._core.model.posterior import Posterior
from .._core.sampling.state import Population
from .._data.features.categories import Category
from .._data.features.encoder import Encoder
from .._data.features.imputation import Imputer
from .._data.features.numbers import Numbers
from .._fit.result import BayesianFit, GeneticFit, Pointwise
from .._predict.domain import Domain
from .._predict.errors import ErrorModel

#: Of a fitted estimator's state. Raise it when that changes, and add a migration.
FORMAT_VERSION = 2

#: Records are stored by these names, so their classes are free to move.
RECORDS: dict[str, type] = {
    record.__name__: record
    for record in (
        *(BayesianFit, GeneticFit, Pointwise, Posterior, Population, Network, Regression, Classes),
        *(Units, Support, Encoder, Numbers, Category, Imputer, Domain, ErrorModel),
    )
}


def _plain(value: Any) -> Any:
    if type(value) in RECORDS.values():
        names = getattr(value, "_fields", None) or [f.name for f in dataclasses.fields(value)]
        return {"record": type(value).__name__, **{k: _plain(getattr(value, k)) for k in names}}
    return tuple(map(_plain, value)) if type(value) is tuple else value


def _rebuilt(value: Any) -> Any:
    if type(value) is dict and "record" in value:
        fields = {name: _rebuilt(field) for name, field in value.items() if name != "record"}
        return RECORDS[value["record"]](**fields)
    return tuple(map(_rebuilt, value)) if type(value) is tuple else value


class Stored(BaseEstimator):
    """An estimator whose pickles carry a format version. Its records are under ``result_``."""

    def _from_format_1(self, state: dict[str, Any]) -> dict[str, Any]:
        return state

    def __getstate__(self) -> dict[str, Any]:
        state = {**super().__getstate__(), "_format_version": FORMAT_VERSION}
        return state | ({"result_": _plain(state["result_"])} if "result_" in state else {})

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
        elif "result_" in state:
            state["result_"] = _rebuilt(state["result_"])
        self.__dict__.update(state)
