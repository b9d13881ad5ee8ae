"""Inputs for an estimator that takes neither text nor gaps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from .._core.types import Floats
from .._data.features.imputation import Imputer
from .._data.reading.long_table import positions
from .._storage.stored import RECORDS
from .._utils.wrappers import template_model


@dataclass(frozen=True)
class Plain:
    """Each level becomes a column, and a gap takes the value that the other inputs suggest."""

    levels: tuple[tuple[str, list[str]], ...]
    imputer: Imputer | None = None
    moments: Floats | None = None  # each column's mean and standard deviation

    @classmethod
    def suiting(cls, estimator: Any, X: Any) -> Plain | None:
        """None for our own networks, which read the frame as it is."""
        model = template_model(estimator)
        piped = any(
            isinstance(e, Pipeline) for e in (estimator, getattr(estimator, "estimator", 0))
        )
        ours = hasattr(model, "_reading")
        return None if ours and not piped else cls.fit(X, filled=not ours)

    @classmethod
    def fit(cls, X: Any, filled: bool = True) -> Plain:
        plain = cls(tuple((k, list(X[k].cat.categories)) for k in X.select_dtypes("category")))
        if not filled:
            return plain
        numbers = plain._encoded(X)
        moments = np.array([numbers.mean().fillna(0), numbers.std().fillna(0).replace(0, 1)])
        scores = (numbers.to_numpy() - moments[0]) / moments[1]
        imputer = replace(Imputer.fit(scores, np.ones(len(X)), 0), doubt=np.ones(scores.shape[1]))
        return replace(plain, imputer=imputer, moments=moments)

    def _encoded(self, X: Any) -> Any:
        """A level that training never saw is a gap."""
        columns = {name: X[name].to_numpy() for name in X if name not in dict(self.levels)}
        for name, levels in self.levels:
            place = np.r_[positions(X[name].cat.categories, levels), len(levels)][X[name].cat.codes]
            marks = np.where(place[:, None] < 0, np.nan, place[:, None] == np.arange(len(levels)))
            columns |= {f"{name}={level}": v for level, v in zip(levels, marks.T, strict=True)}
        return pd.DataFrame(columns, X.index)

    def transform(self, X: Any) -> Any:
        numbers = self._encoded(X)
        gaps = numbers.isna().to_numpy()
        if self.imputer is None or self.moments is None or not gaps.any():
            return numbers
        mean, spread = self.moments
        filled = self.imputer.fill((numbers.to_numpy() - mean) / spread, gaps)
        return numbers.mask(gaps, mean + spread * filled)

    def doubt(self, estimator: Any, X: Any) -> Floats:
        """The standard deviation of each row's prediction, over what its gaps might hold."""
        numbers, found = self._encoded(X), np.zeros(len(X))
        gaps = numbers.isna().to_numpy()
        if self.imputer is None or self.moments is None or not gaps.any():
            return found
        (mean, spread), rows = self.moments, gaps.any(axis=1)
        filled = self.imputer.fill((numbers.to_numpy()[rows] - mean) / spread, gaps[rows])
        guesses = mean + spread * np.vstack(list(self.imputer.guesses(filled, gaps[rows])))
        points = estimator.predict(pd.DataFrame(guesses, columns=numbers.columns))
        found[rows] = np.reshape(points, (-1, len(filled))).std(axis=0)
        return found


RECORDS["Plain"] = Plain
