"""What a fitted network has learnt about each input, with credible intervals.

These take a BayesianMLPRegressor or BayesianMLPClassifier, or a Pipeline or search that ends in
one, and work on the user's own columns. Each is worked out for every posterior draw, without the
noise. For two classes y is the probability of the second. For more, results have a row for each
class, named in a ``class`` column.
"""

from ._effects import input_relevance, response_curve, sensitivities

__all__ = ["input_relevance", "response_curve", "sensitivities"]
