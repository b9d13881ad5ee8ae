"""Inputs for an estimator that takes neither text nor gaps."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from .._core.types import Floats
from .._data.features.imputation import Imputer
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
        if hasattr(model, "_reading") and not piped:
            return None
        return cls.fit(X, filled=not get_tags(model).input_tags.allow_nan)

    @classmethod
    def fit(cls, X: Any, filled: bool = True) -> Plain:
        plain = cls(tuple((k, list(X[k].cat.categories)) for k in X.select_dtypes("category")))
        if not filled:
            return plain
        numbers = plain.transform(X)
        moments = np.array([numbers.mean().fillna(0), numbers.std().fillna(0).replace(0, 1)])
        scores = (numbers.to_numpy() - moments[0]) / moments[1]
        return replace(plain, imputer=Imputer.fit(scores, np.ones(len(X)), 0), moments=moments)

    def transform(self, X: Any) -> Any:
        columns = {name: X[name].to_numpy() for name in X if name not in dict(self.levels)}
        for name, levels in self.levels:
            columns |= {f"{name}={level}": (X[name] == level).to_numpy(float) for level in levels}
        numbers = pd.DataFrame(columns, X.index)
        if self.imputer is None or self.moments is None:
            return numbers
        (mean, spread), gaps = self.moments, numbers.isna().to_numpy()
        guesses = mean + spread * self.imputer.fill((numbers.to_numpy() - mean) / spread, gaps)
        return numbers.mask(gaps, guesses) if gaps.any() else numbers


RECORDS["Plain"] = Plain
