"""Choosing a model by its evidence, and comparing models by their cross-validation scores."""

from ._compare_models import compare_models
from ._compare_scores import compare_scores
from ._comparison import Comparison, Contrast, DatasetComparison
from ._search import BayesFactorSearchCV
from ._sensitivity import prior_sensitivity

__all__ = [
    "BayesFactorSearchCV",
    "Comparison",
    "Contrast",
    "DatasetComparison",
    "compare_models",
    "compare_scores",
    "prior_sensitivity",
]
