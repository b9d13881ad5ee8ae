"""Choosing a network's size, or its inputs, by the evidence."""

from ._inputs import select_inputs
from ._search import BayesFactorSearchCV
from ._selector import InputSelector
from ._sensitivity import prior_sensitivity

__all__ = ["BayesFactorSearchCV", "InputSelector", "prior_sensitivity", "select_inputs"]
