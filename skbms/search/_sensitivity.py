"""Whether a search's choice depends on the width of the prior."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from .._estimators.bayesian import BayesianNetwork
from .._utils.reports import Report, describe
from .._utils.validation import check_number
from .._utils.wrappers import final_step
from ._search import BayesFactorSearchCV


def prior_sensitivity(
    search: BayesFactorSearchCV,
    X: Any,
    y: Any,
    factors: Sequence[float] = (1 / 3, 1, 3),
    *,
    sample_weight: Any = None,
    groups: Any = None,
) -> Report:
    """Repeat a search with the weights' priors narrower and wider.

    Parameters
    ----------
    search : BayesFactorSearchCV
        Over a Bayesian network, fitted or not.
    X : array or frame of shape (n_samples, n_features)
        The training inputs. They may hold text, categories and missing values.
    y : array-like of shape (n_samples,)
        The target.
    factors : sequence of float, default=(1/3, 1, 3)
        Each multiplies ``prior_scale``.
    sample_weight : array-like of shape (n_samples,), default=None
        Whole numbers are counts of rows. Of other weights only the ratios matter.
    groups : array-like of shape (n_samples,), default=None
        Labels of rows that may share their errors, such as a site's.

    Returns
    -------
    Report
        For each factor: the ``choice``, what it was ``decided_by``, its ``log_evidence`` if that
        converged, and whether it was ``resolved``.
    """
    model, prefix = final_step(search.estimator)
    if not isinstance(model, BayesianNetwork) or "prior_scale" in repr(search.param_grid):
        raise ValueError(
            "This needs a search over a Bayesian network whose grid leaves out prior_scale."
        )
    for factor in factors:
        check_number(factor * model.prior_scale, "Each factor times prior_scale", 1e-3, 1e3)
    key = f"estimator__{prefix}prior_scale"
    searches = (clone(search).set_params(**{key: model.prior_scale * f}) for f in factors)
    fits = [each.fit(X, y, sample_weight=sample_weight, groups=groups) for each in searches]
    choices = [describe(fit.best_params_) for fit in fits]
    verdict = f"The choice survives all of these priors: {choices[0]}."
    if len(set(choices)) > 1:
        verdict = f"The choice depends on the prior: {'; '.join(dict.fromkeys(choices))}."
    columns = {
        "factor": [float(factor) for factor in factors],
        "choice": choices,
        "decided_by": [fit.decided_by_ for fit in fits],
        "log_evidence": [fit.cv_results_["log_evidence"][fit.best_index_] for fit in fits],
        "resolved": [fit.resolved_ for fit in fits],
    }
    return Report(columns, verdict, formats={"log_evidence": ".1f", "factor": ".3g"})
