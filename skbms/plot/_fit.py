"""Plots of a posterior and a genetic algorithm."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._core.types import Floats
from .._utils.wrappers import unwrap
from ..diagnostics import Redundancy, check_redundancy
from ._display import Display


@dataclass
class RedundancyDisplay(Display):
    """The marginals of the output weights, and the joint posterior of one pair of them.

    These are Figures 1 and 2 of Kingston, Maier and Lambert (2008).

    Parameters
    ----------
    redundancy : Redundancy
        From `skbms.diagnostics.check_redundancy`.
    pair : (int, int), default=None
        The units to plot jointly. None takes a pair that passes through the origin, or else the
        weakest two.

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = RedundancyDisplay.from_estimator(model)
    """

    redundancy: Redundancy
    pair: tuple[int, int] | None = None

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, pair: tuple[int, int] | None = None, ax: Any = None
    ) -> Self:
        """Draw it for a fitted Bayesian network.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        pair : (int, int), default=None
            The units to plot jointly. None takes a pair that passes through the origin, or else the
            weakest two.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        return cls(check_redundancy(estimator), pair).plot(ax)

    def _n_panels(self) -> int:
        return min(2, len(self.redundancy.intervals))

    def _draw(self, *axes: Any) -> None:
        found, weights = self.redundancy, self.redundancy.output_weights
        units = np.arange(weights.shape[1])
        self.violins_ = axes[0].violinplot(weights, units, showextrema=False)["bodies"]
        for unit, body in enumerate(self.violins_):
            body.set(color="C3" if unit in found.units else "C0", alpha=0.5)
        axes[0].vlines(units, *found.intervals.T, color="k")
        axes[0].axhline(0, color="0.4", linewidth=0.8)
        axes[0].set(xticks=units, xlabel="Hidden unit (red includes zero)", ylabel="Output weight")
        if len(axes) > 1:
            a, b = self.pair or (found.pairs[-1] if found.pairs else units[-2:])
            self.scatter_ = axes[1].scatter(weights[:, a], weights[:, b], s=8, alpha=0.5)
            axes[1].axhline(0, color="0.4", linewidth=0.8)
            axes[1].axvline(0, color="0.4", linewidth=0.8)
            axes[1].set(xlabel=f"Output weight of unit {a}", ylabel=f"Output weight of unit {b}")


@dataclass
class TraceDisplay(Display):
    """Each chain's draws of quantities that do not depend on the order of the units.

    Parameters
    ----------
    traces : dict
        For each quantity, draws shaped (chain, draw).

    Examples
    --------
    >>> from skbms import BayesianMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> model = BayesianMLPRegressor(3, random_state=0).fit(X[:150], y[:150])
    >>> display = TraceDisplay.from_estimator(model)
    """

    traces: dict[str, Floats]

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : estimator
            A fitted model, or a Pipeline or search that ends in one.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        posterior = unwrap(estimator, needs="posterior_")[0].posterior_
        names = ("total_log_likelihood", "sigma", "output_norm", "dof", "tail")
        return cls({name: posterior[name] for name in names if name in posterior}).plot(ax)

    def _n_panels(self) -> int:
        return len(self.traces)

    def _draw(self, *axes: Any) -> None:
        for ax, (name, chains) in zip(axes, self.traces.items(), strict=True):
            ax.plot(chains.T, linewidth=0.8)
            ax.set(xlabel="Draw (a line for each chain)", ylabel=name)


@dataclass
class EvolutionDisplay(Display):
    """The genetic algorithm's RMSE by generation.

    Parameters
    ----------
    training : ndarray of shape (n_generations,)
        The RMSE on the training rows.
    validation : ndarray of shape (n_generations,), default=None
        That on the held-out rows.

    Examples
    --------
    >>> from skbms import GAMLPRegressor
    >>> from skbms.datasets import make_teacher
    >>> X, y = make_teacher(200, n_units=2, random_state=0)  # synthetic
    >>> display = EvolutionDisplay.from_estimator(GAMLPRegressor().fit(X, y))
    """

    training: Floats
    validation: Floats | None = None

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Draw it for a fitted estimator.

        Parameters
        ----------
        estimator : GAMLPRegressor
            Fitted, or inside a fitted Pipeline or search.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        logbook = unwrap(estimator, needs="logbook_", example="GAMLPRegressor")[0].logbook_
        held_out = np.sqrt(logbook.select("validation")) if "validation" in logbook[0] else None
        return cls(np.sqrt(logbook.select("min")), held_out).plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,) = axes
        ax.plot(self.training, label="training")
        if self.validation is not None:
            ax.plot(self.validation, label="validation")
            ax.axvline(self.validation.argmin(), color="0.4", linestyle=":", label="weights kept")
        ax.set(xlabel="Generation", ylabel="RMSE of the best individual")
        ax.locator_params(axis="x", integer=True)
        ax.legend()
