"""Bayesian neural networks sized by their evidence, and Bayesian comparison of models."""

from importlib.metadata import version

from ._estimators.classifier import BayesianMLPClassifier
from ._estimators.genetic import GAMLPRegressor
from ._estimators.regressor import BayesianMLPRegressor
from ._storage.moved import register_former_modules
from .comparison import compare_forecasts, compare_models, compare_scores
from .forecasting import LagForecaster
from .search import BayesFactorSearchCV, InputSelector, prior_sensitivity, select_inputs

__version__ = version("skbms")
register_former_modules()

__all__ = [
    "BayesFactorSearchCV",
    "BayesianMLPClassifier",
    "BayesianMLPRegressor",
    "GAMLPRegressor",
    "InputSelector",
    "LagForecaster",
    "compare_forecasts",
    "compare_models",
    "compare_scores",
    "prior_sensitivity",
    "select_inputs",
]
