"""Choosing a model by its evidence, and comparing models by their cross-validation scores."""

from ..comparison import (
    Comparison,
    Contrast,
    DatasetComparison,
    compare_forecasts,
    compare_models,
    compare_scores,
)
from ..search import BayesFactorSearchCV, InputSelector, prior_sensitivity, select_inputs

__all__ = [
    "BayesFactorSearchCV",
    "Comparison",
    "Contrast",
    "DatasetComparison",
    "InputSelector",
    "compare_forecasts",
    "compare_models",
    "compare_scores",
    "prior_sensitivity",
    "select_inputs",
]
