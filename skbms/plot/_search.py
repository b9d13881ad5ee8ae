"""The plot of a search."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.types import Floats
from .._utils.reports import describe
from ..search import BayesFactorSearchCV
from ..search._results import quotable
from ._display import Display, name_ticks


@dataclass
class EvidenceDisplay(Display):
    """What decided a search, beside AIC, BIC and RMSE.

    Held-out density has a panel wherever it was measured. A converged evidence has two errors
    either side, and any other is an arrowhead at its bound.

    Parameters
    ----------
    results : dict
        A search's ``cv_results_``.
    best_index : int
        The chosen row.
    threshold : float
        Twice the depth of the band of adequate evidences.
    from_bic : bool, default=False
        Whether -BIC/2 stands in for the evidence.

    Examples
    --------
    >>> from skbms import BayesFactorSearchCV, BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> search = BayesFactorSearchCV(BayesianMLPRegressor(), {"hidden_layer_sizes": [0, 1]})
    >>> display = EvidenceDisplay.from_estimator(search.fit(X, y))
    """

    results: dict[str, Any]
    best_index: int
    threshold: float
    from_bic: bool = False

    @classmethod
    def from_estimator(cls, search: Any, *, ax: Any = None) -> Self:
        """Draw it for a fitted search.

        Parameters
        ----------
        search : BayesFactorSearchCV
            A fitted search.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        if not isinstance(search, BayesFactorSearchCV):
            raise TypeError(f"This plot needs a BayesFactorSearchCV. Got {type(search).__name__}.")
        check_is_fitted(search, "resolved_")
        outcome = search.result_
        width = search.threshold * outcome.tau
        results = quotable(search.cv_results_, outcome)
        return cls(results, search.best_index_, width, not outcome.bayesian).plot(ax)

    def _panels(self) -> list[Any]:
        def has(*keys: str) -> bool:
            return any(np.isfinite(self.results.get(key, np.nan)).any() for key in keys)

        wanted = {
            self._held_out: has("held_out_density"),
            self._evidence: has("log_evidence", "log_evidence_bound"),
            self._criteria: True,
            self._errors: has("rmse_in_sample"),
        }
        return [draw for draw, drawn in wanted.items() if drawn]

    def _n_panels(self) -> int:
        return len(self._panels())

    def _new_axes(self, figure: Any) -> Any:
        if self._n_panels() < 4:
            return super()._new_axes(figure)
        figure.set_size_inches(2 * np.array(self._panel_size))
        return figure.subplots(2, 2)

    def _mark(self, ax: Any, values: Floats, measure: str) -> None:
        """Those that this measure rules out, and the choice."""
        if len(out := np.flatnonzero(np.array(self.results["ruled_out_by"]) == measure)):
            ax.plot(out, values[out], "xk", markersize=10, zorder=4, label="ruled out")
        if np.isfinite(chosen := values[self.best_index]):
            ax.plot(self.best_index, chosen, "*C3", markersize=15, zorder=4, label="chosen")

    def _held_out(self, ax: Any) -> None:
        values, margins = self.results["held_out_density"], self.results["held_out_margin"]
        x, top = np.arange(len(values)), np.nanmax(values + self.results["held_out_gap"])
        ax.bar(x, -margins, 1, top, color="C2", alpha=0.25, label="within the margin")
        ax.plot(x, values, "o-C0")
        ax.use_sticky_edges = False
        self._mark(ax, values, "held-out")
        ax.set_ylabel("Held-out log density (higher is better)")

    def _evidence(self, ax: Any) -> None:
        results, bounds = self.results, self.results["log_evidence_bound"]
        values = np.where(results["evidence_converged"], results["log_evidence"], np.nan)
        x, bars = np.arange(len(values)), 2 * results["log_evidence_se"]
        label = "converged" if np.isfinite(values).any() and not self.from_bic else None
        self.errorbar_ = ax.errorbar(x, values, bars, fmt="o-", capsize=3, label=label)
        if np.isfinite(results["two_ln_bf"]).any():
            top = np.nanmax(values)
            ax.axhspan(top - self.threshold / 2, top, color="C2", alpha=0.25, label="adequate")
        if np.isfinite(bounds).any():
            ax.plot(x, bounds, "^", color="0.4", mfc="w", markersize=9, label="at least")
        self._mark(ax, values, "evidence")
        ax.set_ylabel("-BIC/2" if self.from_bic else "Log evidence (higher is better)")

    def _criteria(self, ax: Any) -> None:
        for name in ("aic", "bic"):
            ax.plot(self.results[name], "o-", label=name.upper())
        ax.set_ylabel("Information criterion (lower is better)")

    def _errors(self, ax: Any) -> None:
        for key, label in {"rmse_in_sample": "in sample", "rmse_held_out": "held out"}.items():
            if key in self.results:
                ax.plot(self.results[key], "o-", label=label)
        ax.set_ylabel("RMSE")

    def _draw(self, *axes: Any) -> None:
        for draw, ax in zip(self._panels(), axes, strict=True):
            draw(ax)
            name_ticks(ax, [describe(params) for params in self.results["params"]])
            ax.set_xlim(-0.5, len(self.results["params"]) - 0.5)
            ax.legend()
