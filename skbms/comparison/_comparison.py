"""The results of comparing scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import expit, logit, stdtr, stdtrit

from .._core.types import Floats, Ints
from .._utils.reports import Report, probability
from .._utils.validation import central_levels, check_number
from ._dataset_models import hierarchical, lead, signed_rank
from ._fold_models import Overlap, corrected_draws

#: Each transform, its inverse, and the open interval of scores that it accepts.
TRANSFORMS: dict[str | None, tuple[Any, Any, tuple[float, float]]] = {
    None: (np.asarray, np.asarray, (-np.inf, np.inf)),
    "log": (np.log, lambda z: np.exp(np.minimum(z, 300)), (0, np.inf)),
    "logit": (logit, expit, (0, 1)),
    "fisher": (np.arctanh, np.tanh, (-1, 1)),
}
#: A sentence claims nothing that is less probable than this.
_SURE = 0.95
_FIGURES = ("difference", "lower", "upper", "p_better", "p_equivalent", "p_worse")
_PROBABILITIES = dict.fromkeys(("p_best", "p_better", "p_equivalent", "p_worse"), ".3f")


@dataclass(frozen=True)
class Contrast:
    """Model ``a`` against model ``b``. Printing it gives a sentence.

    Attributes
    ----------
    difference, lower, upper : float
        a's score minus b's, in the scores' own units, and its credible interval. Across data sets
        it is the typical difference.
    p_better, p_equivalent, p_worse : float
        That a is better by more than ``rope``, within ``rope``, or worse by more than it.
    draws : ndarray
        Of the difference.
    shares : ndarray of shape (n_draws, 3), or None
        Across data sets: draws of how often a is better, equivalent and worse.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> scores = {"svm": [0.81, 0.84, 0.79, 0.86], "tree": [0.74, 0.80, 0.75, 0.77]}
    >>> result = compare_scores(scores, greater_is_better=True, n_splits=4)
    >>> round(result.contrast("svm", "tree").difference, 2)
    0.06
    """

    a: str
    b: str
    rope: float
    coverage: float
    difference: float
    lower: float
    upper: float
    p_better: float
    p_equivalent: float
    p_worse: float
    draws: Floats = field(repr=False, compare=False)
    shares: Floats | None = field(default=None, repr=False, compare=False)

    def __str__(self) -> str:
        margin = f" by more than {self.rope:g}" if self.rope else ""
        claims = [
            (self.p_better, f"{self.a} is better than {self.b}{margin}"),
            (self.p_worse, f"{self.b} is better than {self.a}{margin}"),
            (self.p_equivalent, f"{self.a} and {self.b} are within {self.rope:g} of each other"),
        ]
        chance, claim = max(claims)
        detail = (
            f"difference {self.difference:.3g}, {100 * self.coverage:g}% interval "
            f"{self.lower:.3g} to {self.upper:.3g}"
        )
        if round(chance, 3) >= _SURE:
            return f"{claim} (probability {probability(chance)}; {detail})."
        return f"Undecided: the probability that {claim} is only {probability(chance)} ({detail})."


def _contrast(a: Any, b: Any, rope: float, coverage: float, figures: Any, **draws: Any) -> Contrast:
    named: dict[str, Any] = dict(zip(_FIGURES, map(float, figures), strict=True))
    return Contrast(str(a), str(b), rope, coverage, **named, **draws)


@dataclass(frozen=True, repr=False, eq=False)
class _Scores:
    """What both kinds of comparison hold and do."""

    models: list[str]
    scores: Floats
    greater_is_better: bool
    method: str
    metric: str | None
    notes: list[str]
    labels: Sequence[str]  # the columns that were read as labels
    overlap: Overlap
    n_draws: int
    seed: int

    @property
    def test_fraction(self) -> float:
        return self.overlap.test_fraction

    def _notes(self, rows: str) -> list[str]:
        """What was read, and then the others."""
        labels = f", labelled by {', '.join(self.labels)}" if self.labels else ""
        names = ", ".join(self.models[:12]) + ", ..." * (len(self.models) > 12)
        return [f"Read {len(self.models)} models ({names}) on {rows}{labels}.", *self.notes]

    @property
    def _sign(self) -> int:
        return 1 if self.greater_is_better else -1

    def _pair(self, a: Any, b: Any, rope: float) -> tuple[int, int]:
        check_number(rope, "rope", 0)
        if unknown := [name for name in (a, b) if str(name) not in self.models]:
            raise ValueError(f"There is no model {unknown[0]!r}. The models are {self.models}.")
        return self.models.index(str(a)), self.models.index(str(b))

    def contrast(self, a: str, b: str, rope: float = 0.0, coverage: float = 0.9) -> Contrast:
        raise NotImplementedError

    def pairs(self, rope: float = 0.0, coverage: float = 0.9) -> Report:
        """`contrast` for every pair of models, a row each.

        Parameters
        ----------
        rope : float, default=0.0
            The region of practical equivalence: the largest difference that does not matter.
        coverage : float, default=0.9
            The probability inside each central interval.
        """
        names = ("a", "b", *_FIGURES)
        contrasts = (self.contrast(a, b, rope, coverage) for a, b in combinations(self.models, 2))
        rows = [[getattr(contrast, name) for name in names] for contrast in contrasts]
        columns = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
        return Report(columns, notes=self.notes, formats=_PROBABILITIES)

    def summary(self) -> Report:
        raise NotImplementedError

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Scores):
    """The posterior of several models' mean scores on one data set.

    Attributes
    ----------
    models : list of str
    scores : ndarray of shape (n_folds, n_models)
        NaN where missing. Negated errors are positive here.
    draws : ndarray of shape (n_draws, n_models)
        Of each model's mean score, on the original scale.
    greater_is_better : bool
    notes : list of str
        What was left out or converted.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> scores = {"svm": [0.81, 0.84, 0.79, 0.86], "tree": [0.74, 0.80, 0.75, 0.77]}
    >>> result = compare_scores(scores, greater_is_better=True, n_splits=4)
    >>> result.summary()["model"]
    ['svm', 'tree']
    """

    transform: str | None
    draws: Floats
    rows: str = "{} folds"  # what the scores' rows are

    @property
    def _floor(self) -> float:
        """Errors are never negative, though the t distribution of a few of them may reach there."""
        return -np.inf if self.greater_is_better or (self.scores < 0).any() else 0.0

    def _centres(self, columns: Any) -> Floats:
        """Posterior means on the transformed scale, transformed back."""
        forward, back, _ = TRANSFORMS[self.transform]
        known = self.scores if self.method == "corrected" else self.draws
        values = known[:, columns]
        return np.asarray(back(forward(values[~np.isnan(values).any(axis=1)]).mean(axis=0)))

    def summary(self, coverage: float = 0.9) -> Report:
        """A row for each model, best first: mean score, interval and chance of being the best.

        Parameters
        ----------
        coverage : float, default=0.9
            The probability inside each central interval.
        """
        lower, upper = np.quantile(self.draws, central_levels(coverage), axis=0).clip(self._floor)
        signed, means = self._sign * self.draws, self._centres(slice(None))
        leading = signed >= signed.max(axis=1, keepdims=True) - 1e-12 * np.abs(means).max()
        p_best = (leading / leading.sum(axis=1, keepdims=True)).mean(axis=0)
        if len(self.models) == 2:  # then it is their contrast, which may be exact
            pair = self.contrast(self.models[0], self.models[1])
            p_best = np.array([pair.p_better, pair.p_worse]) + pair.p_equivalent / 2
        order = np.argsort(-self._sign * means, kind="stable")
        first, chance = self.models[order[0]], probability(p_best[order[0]])
        verdict = (
            f"No clear winner: {first} scores best, but is the best with probability {chance}."
        )
        if round(p_best[order[0]], 3) >= _SURE:
            verdict = f"{first} is the best (probability {chance})."
        columns = {"mean": means, "lower": lower, "upper": upper, "p_best": p_best}
        table = {
            "model": [self.models[k] for k in order],
            **{k: v[order] for k, v in columns.items()},
        }
        return Report(
            table, verdict, self._notes(self.rows.format(len(self.scores))), _PROBABILITIES
        )

    def _paired(self, pair: list[int]) -> Floats:
        """Two models' transformed scores, on all the folds that both have."""
        both = self.scores[:, pair]
        return np.asarray(TRANSFORMS[self.transform][0](both[~np.isnan(both).any(axis=1)]))

    def _difference_draws(self, pair: list[int]) -> Floats:
        first, second = self.draws[:, pair[0]], self.draws[:, pair[1]]
        if self.method == "corrected" and (self.transform or np.isnan(self.scores).any()):
            # From these two alone, so that no other model has a bearing on their contrast.
            rng, back = np.random.default_rng(self.seed), TRANSFORMS[self.transform][1]
            draws = corrected_draws(rng, self._paired(pair), self.overlap, self.n_draws)
            first, second = back(draws).T
        return first - second

    def _exact(self, pair: list[int]) -> tuple[float, float, float] | None:
        """Degrees of freedom, centre and scale of the transformed difference's t posterior."""
        both = self._paired(pair)
        differences = both[:, 0] - both[:, 1]
        if self.method != "corrected" or np.ptp(differences) <= 1e-14 * abs(both).max():
            return None
        variance = differences.var(ddof=1) * self.overlap.factor(len(differences))
        return min(len(differences) - 1, self.overlap.dof), differences.mean(), np.sqrt(variance)

    def contrast(self, a: str, b: str, rope: float = 0.0, coverage: float = 0.9) -> Contrast:
        """Compare two models.

        Parameters
        ----------
        a : str
            The name of one model.
        b : str
            The name of the model that it is set against.
        rope : float, default=0.0
            The region of practical equivalence: the largest difference that does not matter.
        coverage : float, default=0.9
            The probability inside each central interval.
        """
        pair, levels = list(self._pair(a, b, rope)), central_levels(coverage)
        draws, exact = self._difference_draws(pair), self._exact(pair)
        if exact and not (self.transform and rope):  # a transform keeps a difference's sign
            dof, centre, scale = exact
            above, below = stdtr(dof, np.array([centre - rope, -centre - rope]) / scale)
        else:
            limit = rope + 1e-12 * abs(self.draws[0, pair[0]])  # rounding is no difference
            above, below = np.mean(draws > limit), np.mean(draws < -limit)
        if exact and not self.transform:
            interval = centre + scale * stdtrit(dof, levels)
        else:
            interval = np.quantile(draws, levels)
        better, worse = (above, below) if self.greater_is_better else (below, above)
        chances = (better, max(0.0, round(1 - better - worse, 15)), worse)
        figures = (np.subtract(*self._centres(pair)), *interval, *chances)
        return _contrast(a, b, rope, coverage, figures, draws=draws)


@dataclass(frozen=True, repr=False, eq=False)
class DatasetComparison(_Scores):
    """Models compared across many data sets, a pair at a time.

    Attributes
    ----------
    models : list of str
    scores : ndarray of shape (n_rows, n_models)
    dataset : ndarray of shape (n_rows,)
        The number of each row's data set.

    Examples
    --------
    >>> from skbms import compare_scores
    >>> means = {"svm": [0.81, 0.64, 0.99, 0.86, 0.72], "tree": [0.74, 0.60, 0.95, 0.77, 0.68]}
    >>> result = compare_scores(means, greater_is_better=True, method="signed_rank")
    >>> result.contrast("svm", "tree").p_better > 0.95
    True
    """

    dataset: Ints

    def _by_dataset(self, values: Floats, least: int = 1) -> list[Floats]:
        groups = (values[self.dataset == d] for d in np.unique(self.dataset))
        present = (group[~np.isnan(group)] for group in groups)
        return [group for group in present if len(group) >= least]

    def summary(self) -> Report:
        """A row for each model, best first, and a sentence on the leading two.

        Models are ordered by how many others each ``beats`` in the signed-rank test, on the data
        sets that both have. Their ``mean`` scores may mix units, and play no part.
        """
        count, each = len(self.models), [self._by_dataset(scores) for scores in self.scores.T]
        leads = np.zeros((count, count))
        for i, j in combinations(range(count), 2):
            gains = self._by_dataset(self._sign * (self.scores[:, i] - self.scores[:, j]))
            leads[i, j] = lead(np.array([gain.mean() for gain in gains]))
        leads -= leads.T.copy()
        beats = (leads > 0).sum(axis=1)
        order = np.lexsort((-leads.sum(axis=1), -beats))
        top = self.contrast(self.models[order[0]], self.models[order[1]])
        if top.p_worse > top.p_better:
            order[:2] = order[1::-1].copy()
            top = self.contrast(top.b, top.a)
        columns = {
            "model": [self.models[k] for k in order],
            "beats": beats[order],
            "data_sets": np.array([len(each[k]) for k in order]),
            "mean": np.array([np.mean([group.mean() for group in each[k]]) for k in order]),
        }
        return Report(columns, str(top), self._notes(f"{len(np.unique(self.dataset))} data sets"))

    def contrast(self, a: str, b: str, rope: float = 0.0, coverage: float = 0.9) -> Contrast:
        """The probability that each outcome is the commonest one on data sets like these.

        Parameters
        ----------
        a : str
            The name of one model.
        b : str
            The name of the model that it is set against.
        rope : float, default=0.0
            The region of practical equivalence: the largest difference that does not matter.
        coverage : float, default=0.9
            The probability inside each central interval.
        """
        (i, j), levels = self._pair(a, b, rope), central_levels(coverage)
        rng, folded = np.random.default_rng(self.seed), self.method == "hierarchical"
        gains = self._by_dataset(self._sign * (self.scores[:, i] - self.scores[:, j]), 1 + folded)
        if len(gains) < 2:
            raise ValueError(f"Models {a!r} and {b!r} have enough scores on under two data sets.")
        if not any(g.any() for g in gains):
            shares, gain = np.tile([0.0, 1.0, 0.0], (self.n_draws, 1)), np.zeros(self.n_draws)
        elif folded:
            shares, gain = hierarchical(rng, gains, self.overlap, rope, self.n_draws)
        else:
            shares, gain = signed_rank(rng, np.array([g.mean() for g in gains]), rope, self.n_draws)
        draws = self._sign * gain
        chances = np.bincount(shares.argmax(axis=1), minlength=3) / len(shares)
        figures = (np.median(draws), *np.quantile(draws, levels), *chances)
        return _contrast(a, b, rope, coverage, figures, draws=draws, shares=shares)
