"""Plots of a comparison of scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..comparison import Comparison, Contrast, DatasetComparison
from ._display import Display, draw_density, literal, name_ticks

_MAX_LEGEND = 12


def _score_label(comparison: Comparison) -> str:
    direction = "higher" if comparison.greater_is_better else "lower"
    return f"{literal(comparison.metric or 'score')} ({direction} is better)"


@dataclass
class ScoresDisplay(Display):
    """The scores as box plots, and fold by fold.

    Parameters
    ----------
    comparison : Comparison
        From `compare_models` or `compare_scores`.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> scores = {"svm": [0.81, 0.84, 0.79, 0.86], "tree": [0.74, 0.80, 0.75, 0.77]}
    >>> result = compare_scores(scores, greater_is_better=True, n_splits=4)
    >>> display = ScoresDisplay.from_comparison(result)
    """

    comparison: Comparison

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Any = None) -> Self:
        """Draw it for a comparison.

        Parameters
        ----------
        comparison : Comparison
            From `compare_models` or `compare_scores`.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        return cls(comparison).plot(ax)

    def _n_panels(self) -> int:
        return 2

    def _draw(self, *axes: Any) -> None:
        (boxes, folds), names, scores = axes, self.comparison.models, self.comparison.scores
        boxes.boxplot([s[~np.isnan(s)] for s in scores.T], positions=range(len(names)))
        name_ticks(boxes, names)
        boxes.set_ylabel(_score_label(self.comparison))
        labels = [literal(name) for name in names]
        self.lines_ = folds.plot(1 + np.arange(len(scores)), scores, ".-", lw=1, label=labels)
        folds.set_xlabel("Fold" if self.comparison.rows.endswith("folds") else "Block")
        folds.locator_params(axis="x", integer=True)
        if len(names) <= _MAX_LEGEND:
            folds.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


@dataclass
class PosteriorDisplay(Display):
    """The posterior of each model's mean score.

    Parameters
    ----------
    comparison : Comparison
        From `compare_models` or `compare_scores`.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> scores = {"svm": [0.81, 0.84, 0.79, 0.86], "tree": [0.74, 0.80, 0.75, 0.77]}
    >>> result = compare_scores(scores, greater_is_better=True, n_splits=4)
    >>> display = PosteriorDisplay.from_comparison(result)
    """

    comparison: Comparison

    @classmethod
    def from_comparison(cls, comparison: Comparison, *, ax: Any = None) -> Self:
        """Draw it for a comparison.

        Parameters
        ----------
        comparison : Comparison
            From `compare_models` or `compare_scores`.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        if not isinstance(comparison, Comparison):
            raise TypeError("Across data sets, use SimplexDisplay or ContrastDisplay.")
        return cls(comparison).plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), names = axes, self.comparison.models
        for name, draws in zip(names, self.comparison.draws.T, strict=True):
            draw_density(ax, draws[draws >= self.comparison._floor], name)
        ax.set_xlabel(f"Mean {_score_label(self.comparison)}")
        if len(names) <= _MAX_LEGEND:
            ax.legend()


@dataclass
class ContrastDisplay(Display):
    """The posterior of a difference, with the region of practical equivalence.

    Parameters
    ----------
    contrast : Contrast
        From a comparison's ``contrast``.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> scores = {"svm": [0.81, 0.84, 0.79, 0.86], "tree": [0.74, 0.80, 0.75, 0.77]}
    >>> result = compare_scores(scores, greater_is_better=True, n_splits=4)
    >>> display = ContrastDisplay.from_comparison(result, "svm", "tree", rope=0.01)
    """

    contrast: Contrast

    @classmethod
    def from_comparison(
        cls, comparison: Any, a: str, b: str, *, rope: float = 0.0, ax: Any = None
    ) -> Self:
        """Draw it for a comparison.

        Parameters
        ----------
        comparison : Comparison
            From `compare_models` or `compare_scores`.
        a : str
            The name of one model.
        b : str
            The name of the model that it is set against.
        rope : float, default=0.0
            The region of practical equivalence: the largest difference that does not matter.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        return cls(comparison.contrast(a, b, rope)).plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), c = axes, self.contrast
        draw_density(ax, c.draws)
        self.rope_ = ax.axvspan(-c.rope, c.rope, color="0.5", alpha=0.3)
        ax.axvline(0, color="k", linewidth=0.8)
        ax.set_xlabel(
            literal(f"{c.a} minus {c.b}" + " (equivalent in the grey band)" * (c.rope > 0))
        )
        chances = f"better {c.p_better:.3f}, equivalent {c.p_equivalent:.3f}, worse {c.p_worse:.3f}"
        ax.set_title(literal(f"{c.a}: {chances}"), fontsize="medium")


@dataclass
class SimplexDisplay(Display):
    """Across data sets: how often each model wins, and how often they are equivalent.

    Parameters
    ----------
    contrast : Contrast
        From a comparison's ``contrast``.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> means = {"svm": [0.81, 0.64, 0.99, 0.86, 0.72], "tree": [0.74, 0.60, 0.95, 0.77, 0.68]}
    >>> result = compare_scores(means, greater_is_better=True, method="signed_rank")
    >>> display = SimplexDisplay.from_comparison(result, "svm", "tree", rope=0.01)
    """

    contrast: Contrast

    _panel_size = (6.4, 5.2)

    @classmethod
    def from_comparison(
        cls, comparison: DatasetComparison, a: str, b: str, *, rope: float, ax: Any = None
    ) -> Self:
        """Draw it for a comparison.

        Parameters
        ----------
        comparison : DatasetComparison
            From `compare_scores`, across data sets.
        a : str
            The name of one model.
        b : str
            The name of the model that it is set against.
        rope : float
            The region of practical equivalence: the largest difference that does not matter.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. None makes a new figure.
        """
        if not isinstance(comparison, DatasetComparison):
            raise TypeError("The simplex needs method='signed_rank' or 'hierarchical'.")
        return cls(comparison.contrast(a, b, rope)).plot(ax)

    def _draw(self, *axes: Any) -> None:
        (ax,), c = axes, self.contrast
        corners = np.array([[0, 0], [0.5, 3**0.5 / 2], [1, 0]])
        points = np.asarray(c.shares) @ corners
        self.hexbin_ = ax.hexbin(*points.T, gridsize=70, extent=(0, 1, 0, 1), mincnt=1)
        ax.fill(*corners.T, fill=False)
        for middle in (corners + np.roll(corners, 1, axis=0)) / 2:
            ax.plot(*np.column_stack([corners.mean(axis=0), middle]), color="C1", linewidth=1)
        ax.text(0, -0.02, literal(f"{c.a} better\n{c.p_better:.3f}"), ha="center", va="top")
        ax.text(0.5, 0.88, f"within {c.rope:g}\n{c.p_equivalent:.3f}", ha="center", va="bottom")
        ax.text(1, -0.02, literal(f"{c.b} better\n{c.p_worse:.3f}"), ha="center", va="top")
        ax.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.12, 1))
        ax.set_axis_off()
