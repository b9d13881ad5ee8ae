"""Bayesian comparison of cross-validation scores, and of forecasts."""

from ._compare_forecasts import compare_forecasts
from ._compare_models import compare_models
from ._compare_scores import compare_scores
from ._comparison import Comparison, Contrast, DatasetComparison

__all__ = [
    "Comparison",
    "Contrast",
    "DatasetComparison",
    "compare_forecasts",
    "compare_models",
    "compare_scores",
]
