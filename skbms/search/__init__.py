"""Choosing a network's size, or its inputs, by the evidence."""

from ._inputs import select_inputs
from ._search import BayesFactorSearchCV
from ._sensitivity import prior_sensitivity

__all__ = ["BayesFactorSearchCV", "prior_sensitivity", "select_inputs"]
