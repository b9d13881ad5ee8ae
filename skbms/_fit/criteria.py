"""The evidence, AIC and BIC, on a scale that all fits to one y share.

A fit weights its likelihood by 1 / tau, and tau depends on the inputs. Totals over the effective
rows would then favour whichever fit counted the fewest. So each is stated for all the rows given:
the fit to them counts in full, and the charge for complexity grows with tau.
"""

import math
from typing import Any


def information_criteria(
    log_likelihood: float, n_weights: int, n_noise: int, n_effective: float, n_given: float
) -> tuple[float, float]:
    """AIC and BIC, from the weighted log likelihood. For independent rows they are the usual ones.

    Dependence multiplies a small penalty for the weights by tau (Takeuchi, 1976). A large one takes
    the form of Akaike's final prediction error, so that an input which removes independent noise,
    and so raises tau, is never charged more than it gains.
    """
    tau = n_given / n_effective

    def penalised(each: float) -> float:
        usual = each * n_weights / n_given
        extra = n_given * (math.log1p(tau * usual) - math.log1p(usual))
        return -2 * tau * log_likelihood + each * (n_weights + n_noise) + extra

    return penalised(2), penalised(math.log(n_effective))


def for_all_rows(log_evidence: Any, n_noise: int, n_effective: float, n_given: float) -> Any:
    """From the evidence of the weighted likelihood. Fits with one tau keep their order.

    Every model of a number pays about ln n + 5 to learn the level and the noise. That is charged
    once, so that small differences in tau do not multiply it.
    """
    common = (math.log(n_effective) + 5) * bool(n_noise)
    return (log_evidence + common) * n_given / n_effective - common
