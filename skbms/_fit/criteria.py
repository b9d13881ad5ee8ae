"""Information criteria."""

import math


def information_criteria(log_likelihood: float, n_parameters: int, n: float) -> tuple[float, float]:
    """AIC and BIC."""
    deviance = -2 * log_likelihood
    return deviance + 2 * n_parameters, deviance + n_parameters * math.log(n)
