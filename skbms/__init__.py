from ._bayesian_mlp import BayesianMLPRegressor
from ._ga_mlp import GAMLPRegressor
