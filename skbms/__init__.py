"""Bayesian neural networks sized by their evidence, and Bayesian comparison of models."""

from importlib.metadata import version

from ._bayesian_mlp import BayesianMLPRegressor
from ._ga_mlp import GAMLPRegressor
from .model_selection import BayesFactorSearchCV, compare_models, compare_scores, prior_sensitivity

__version__ = version("skbms")

__all__ = [
    "BayesFactorSearchCV",
    "BayesianMLPRegressor",
    "GAMLPRegressor",
    "compare_models",
    "compare_scores",
    "prior_sensitivity",
]
