"""What a fitted network has learnt about each input, with credible intervals.

These take a BayesianMLPRegressor or BayesianMLPClassifier, or a Pipeline or search that ends in
one, and work on the user's own columns. They explain what ``predict`` returns, or a ``quantile`` of
the forecast, and the intervals are the posterior's doubt about that. For two classes they explain
the probability of the second. For more, results have a row for each, named in a ``class`` column.
"""

from ._effects import input_relevance, response_curve, response_surface, sensitivities
from ._explain import Explanation, explain

__all__ = [
    "Explanation",
    "explain",
    "input_relevance",
    "response_curve",
    "response_surface",
    "sensitivities",
]
