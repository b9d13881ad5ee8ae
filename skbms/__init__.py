"""Bayesian neural networks sized by their evidence, and Bayesian comparison of models."""

from importlib.metadata import version

from ._bayesian_mlp import BayesianMLPRegressor
from ._classifier import BayesianMLPClassifier
from ._ga_mlp import GAMLPRegressor
from .comparison import compare_models, compare_scores
from .forecasting import LagForecaster
from .search import BayesFactorSearchCV, prior_sensitivity, select_inputs

__version__ = version("skbms")

__all__ = [
    "BayesFactorSearchCV",
    "BayesianMLPClassifier",
    "BayesianMLPRegressor",
    "GAMLPRegressor",
    "LagForecaster",
    "compare_models",
    "compare_scores",
    "prior_sensitivity",
    "select_inputs",
]
