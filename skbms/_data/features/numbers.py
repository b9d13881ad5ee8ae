"""Features of the numeric columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core.compiled.formulas import clip
from ..._core.compiled.jit import LANES, kernel
from ..._core.compiled.kernels import blank
from ..._core.compiled.simd import load, splat, store
from ..._core.distributions.units import LIMIT
from ..._core.types import Flags, Floats, Ints, Singles
from ..._stats.robust import mid_ranks, moments, wild

#: A column with more distinct values than this gets a second feature.
_FEW_VALUES = 10
#: A scaled column is linear up to this over its largest size, and logarithmic beyond. So a trend
#: in a column without outliers continues far, and a heavy tail is reined in early.
_REACH = 12.0
#: Beyond this skewness the second feature is a fourth root, and otherwise a rank.
_SKEWED = 1.0
_N_KNOTS = 33


def _soften(z: Floats, knee: Floats | float) -> Floats:
    """In place."""
    size, knees = np.abs(z), np.broadcast_to(knee, z.shape)
    if (far := size > knees).any():
        z[far] = np.copysign(knees[far] * (1 + np.arcsinh(size[far] / knees[far] - 1)), z[far])
    return z


def _curve(z: Floats, ranks: Floats, knee: float) -> tuple[Floats, Floats]:
    """The knots of a column's second feature, against its first."""
    mass, view = np.gradient(ranks), ranks
    offsets = (z - np.average(z, weights=mass)) / moments(z, mass)[1]
    if abs(skew := np.average(offsets.clip(-10, 10) ** 3, weights=mass)) > _SKEWED:
        above = np.sign(skew) * offsets - (np.sign(skew) * offsets).min()
        view = np.sign(skew) * (above + 0.01 * np.average(above, weights=mass)) ** 0.25
    centre, spread = moments(view, mass)
    x, view = _soften(z.copy(), knee), (view - centre) / spread
    spots = [
        np.searchsorted(v, np.linspace(v[0], v[-1], _N_KNOTS)[1:-1] - 1e-9) for v in (ranks, view)
    ]
    picks = np.unique(np.r_[0, *spots, len(x) - 1])
    return x[picks], view[picks]


@kernel
def _interpolate(pieces: Floats, x: Singles) -> None:
    """Each row of ``x`` through its own broken line, in place: a sum of ramps."""
    for row in range(x.shape[0]):
        for i in range(0, x.shape[1], LANES):
            value, result = load(x, row, i), splat(pieces[row, 0, 3])
            for k in range(pieces.shape[1]):
                start, width, slope = pieces[row, k, 0], pieces[row, k, 1], pieces[row, k, 2]
                result += slope * clip(value - start, 0.0, width)
            store(x, row, i, result)


@dataclass(frozen=True)
class Numbers:
    """Each column that varies, scaled; then the second features of those that have them."""

    columns: Ints
    centre: Floats
    spread: Floats
    knee: Floats | None = None
    curves: tuple[tuple[int, Floats, Floats], ...] = ()  # which first feature, and the knots
    box: Floats | None = None  # the lowest and highest first features in training

    @classmethod
    def fit(cls, X: Floats, weight: Floats, robust: bool) -> "Numbers":
        """Without ``robust``, that is plain standardising."""
        found: list[tuple[int, float, float, float]] = []
        curves = []
        for k, column in enumerate(X.T):
            known = ~np.isnan(column)
            values, mass = column[known], weight[known]
            centre, spread = moments(values, mass) if known.any() else (0.0, 0.0)
            knee = np.inf
            if spread and robust:
                z, ranks = mid_ranks(((values - centre) / spread).round(9), mass)
                if len(z) > _FEW_VALUES:  # centred on the median, and scaled without the tails
                    low, middle, high = np.interp([0.02, 0.5, 0.98], ranks, z)
                    width = max(moments(((values - centre) / spread).clip(low, high), mass)[1], 0.1)
                    centre, spread, z = (
                        centre + middle * spread,
                        spread * width,
                        (z - middle) / width,
                    )
                knee = float(np.clip(_REACH / abs(z).max(), 1, 8))
                if len(z) > _FEW_VALUES:
                    curves.append((len(found), *_curve(z, ranks, knee)))
            if spread:
                found.append((k, centre, spread, knee))
        columns, centres, spreads, knees = np.reshape(found, (-1, 4)).T
        plain = cls(columns.astype(int), centres, spreads)
        if not robust:
            return plain
        ends = np.full((2, X.shape[1]), np.nan)
        ends[:, plain.columns] = [
            pick(X[:, plain.columns], axis=0) for pick in (np.nanmin, np.nanmax)
        ]
        box = replace(plain, knee=knees).encode(ends).astype(float)
        return replace(plain, knee=knees, curves=tuple(curves), box=box)

    @property
    def sources(self) -> Ints:
        return np.r_[self.columns, self.columns[[k for k, _, _ in self.curves]]].astype(int)

    @cached_property
    def _pieces(self) -> tuple[Ints, Floats]:
        """Which first features have curves, and each piece's start, width, slope and height."""
        pieces = np.zeros((len(self.curves), max(len(x) for _, x, _ in self.curves) - 1, 4))
        for piece, (_, x, view) in zip(pieces, self.curves, strict=True):
            piece[: len(x) - 1].T[:] = x[:-1], np.diff(x), np.diff(view) / np.diff(x), view[:-1]
        return np.array([k for k, _, _ in self.curves]), pieces

    def _seconds(self, firsts: Singles) -> Singles:
        if not self.curves:
            return firsts[:, :0]
        (which, pieces), x = self._pieces, blank(len(self.curves), len(firsts))
        x[:, : len(firsts)] = firsts.T[which]
        _interpolate(pieces, x)
        return x[:, : len(firsts)].T

    def encode(self, X: Floats) -> Singles:
        """NaN stays NaN."""
        count = len(self.columns)
        out = np.empty((count + len(self.curves), len(X)), dtype=np.float32)
        with np.errstate(over="ignore"):
            z = (X.T[self.columns] - self.centre[:, None]) / self.spread[:, None]
        z.clip(-LIMIT, LIMIT, out=z)
        out[:count] = z if self.knee is None else _soften(z, self.knee[:, None])
        out[count:] = self._seconds(out.T).T
        return out.T

    def moved(self, values: Singles, steps: Floats) -> Singles:
        """All the features, with the first ones moved by ``steps`` and the second ones to match."""
        out, count = values.copy(), len(self.columns)
        out[:, :count] += steps
        out[:, count : count + len(self.curves)] += self._seconds(out) - self._seconds(values)
        return out


def tamed(X: Floats) -> Floats:
    """With wild cells as missing ones."""
    far: Flags = np.transpose([wild(column) for column in X.T])
    return np.where(far, np.nan, X) if far.any() else X
