"""Where pickles of format 1 look for the search."""

from ..search import BayesFactorSearchCV

__all__ = ["BayesFactorSearchCV"]
