"""Features of the numeric columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._core.compiled.formulas import clip
from ..._core.compiled.jit import LANES, kernel
from ..._core.compiled.kernels import blank
from ..._core.compiled.simd import load, splat, store
from ..._core.distributions.units import LIMIT
from ..._core.types import Flags, Floats, Ints, Singles
from ..._stats.robust import bulk, mid_ranks, moments, stand_out

#: A column with more distinct values than this gets a second feature.
_FEW_VALUES = 10
#: A scaled column is linear up to this over its largest size, and logarithmic beyond. So a trend
#: in a column without outliers continues far, and a heavy tail is reined in early.
_REACH = 12.0
#: Beyond this skewness the second feature is a fourth root, and otherwise a rank.
_SKEWED = 1.0
_N_KNOTS = 33
#: The share at each end that is left out of a column's spread.
_TAIL = 0.02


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
    if abs(skew := np.average(offsets**3, weights=mass)) > _SKEWED:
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


def _scale(values: Floats, weight: Floats, bent: bool) -> tuple[float, float, float, Any]:
    """A column's centre, spread and knee, and the knots of its second feature if it has one."""
    centre, spread = moments(values, weight)
    if not (spread and bent):
        return centre, spread, np.inf, None
    z, ranks = mid_ranks(((values - centre) / spread).round(9), weight)
    if many := len(z) > _FEW_VALUES:  # centred on the median, and scaled without the tails
        low, middle, high = np.interp([_TAIL, 0.5, 1 - _TAIL], ranks, z)
        width = max(moments(((values - centre) / spread).clip(low, high), weight)[1], 0.1)
        centre, spread, z = centre + middle * spread, spread * width, (z - middle) / width
    knee = max(_REACH / float(abs(z).max()), 1.0)
    return centre, spread, knee, _curve(z, ranks, knee) if many else None


def _borne_out(far: Flags, targets: Floats, known: Flags) -> bool:
    """Whether there are such outliers among a column's known rows, with extreme targets too."""
    return bool(far.any()) and any(stand_out(s * t[known], far) for t in targets for s in (1, -1))


class Outliers(NamedTuple):
    """A column's outliers on one side, which may be real or may be slips of the keyboard.

    They take the scaled value of the rest's edge, and a feature of their own says how far out they
    are. So they can have any effect, or none, without bending the fit to the other rows. Just past
    the edge the column's trend goes on. From a turn, it gives way to that feature.
    """

    feature: int
    side: int  # 1 above the rest, and -1 below
    edge: float  # times the side
    distances: tuple[float, float, float]  # past the edge: the turn, the nearest and the furthest
    heights: tuple[float, float]  # of their feature at those two. It has about unit variance

    def split(self, z: Floats) -> tuple[Floats, Floats]:
        """The scaled column as the network sees it, and the outliers' feature."""
        (turn, nearest, furthest), beyond = self.distances, self.side * z - self.edge
        kept = np.interp(beyond, [0, turn, nearest], [0, turn, 0]) + (beyond - furthest).clip(0)
        own = np.interp(beyond, self.distances, [0, *self.heights])
        return np.where(beyond > 0, self.side * (self.edge + kept), z), own


@dataclass(frozen=True)
class Numbers:
    """Each column that varies, scaled; then any second features; then those of `Outliers`."""

    columns: Ints
    centre: Floats
    spread: Floats
    knee: Floats | None = None
    curves: tuple[tuple[int, Floats, Floats], ...] = ()  # which first feature, and the knots
    box: Floats | None = None  # the lowest and highest first features in training
    outliers: tuple[Outliers, ...] = ()

    @classmethod
    def fit(cls, X: Floats, weight: Floats, targets: Floats, robust: bool, bent: bool) -> Numbers:
        """With neither ``robust`` nor ``bent``, that is plain standardising."""
        found: list[tuple[Any, ...]] = []
        curves: list[Any] = []
        for k in np.flatnonzero(~np.isnan(X).all(axis=0)):
            known = ~np.isnan(X[:, k])
            values, mass = X[known, k], weight[known]
            low, high = bulk(values, mass) if robust else (values.min(), values.max())
            if bent and _borne_out(values < low, targets, known):
                low = values.min()
            if bent and _borne_out(values > high, targets, known):
                high = values.max()
            inside = (values >= low) & (values <= high)
            centre, spread, knee, knots = _scale(values[inside], mass[inside], bent)
            if knots:
                curves.append((len(found), *knots))
            if spread:
                found.append((k, centre, spread, knee, low, high))
        columns, centres, spreads, knees, *ends = np.reshape(found, (-1, 6)).T
        scaled = cls(columns.astype(int), centres, spreads, knees if bent else None)
        box, outliers = scaled._scaled(np.transpose(ends)).T, []
        for feature, z in enumerate(scaled._scaled(X.T[scaled.columns])):
            for side, edge in ((-1, -box[0, feature]), (1, box[1, feature])):
                if len(far := side * z[side * z > edge] - edge):
                    turn = min(np.ptp(box[:, feature]), far.min() / 2)
                    size = np.sqrt(weight.sum() / weight[side * z > edge].sum())
                    least = 0.5 if bent and np.ptp(far) else far.min() / far.max()
                    distances, heights = (turn, far.min(), far.max()), (least * size, size)
                    outliers.append(Outliers(feature, side, edge, distances, heights))
        box = box.astype(np.float32).astype(float)
        return replace(
            scaled, curves=tuple(curves), box=box if bent else None, outliers=tuple(outliers)
        )

    @property
    def sources(self) -> Ints:
        extras = [k for k, _, _ in self.curves] + [each.feature for each in self.outliers]
        return np.r_[self.columns, self.columns[extras]].astype(int)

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

    def _scaled(self, columns: Floats) -> Floats:
        """From a row for each of the columns that vary."""
        with np.errstate(over="ignore"):
            z = (columns - self.centre[:, None]) / self.spread[:, None]
        z.clip(-LIMIT, LIMIT, out=z)
        return z if self.knee is None else _soften(z, self.knee[:, None])

    def usual(self, X: Floats) -> Floats:
        """With NaN for outliers."""
        X, z = X.copy(), self._scaled(X.T[self.columns])
        for feature, side, edge, *_ in self.outliers:
            X[side * z[feature] > edge, self.columns[feature]] = np.nan
        return X

    def encode(self, X: Floats) -> Singles:
        """NaN stays NaN."""
        count, z = len(self.columns), self._scaled(X.T[self.columns])
        last = count + len(self.curves)
        out = np.empty((last + len(self.outliers), len(X)), dtype=np.float32)
        for row, outliers in enumerate(self.outliers, last):
            z[outliers.feature], out[row] = outliers.split(z[outliers.feature])
        out[:count] = z
        out[count:last] = self._seconds(out.T).T
        return out.T

    def moved(self, values: Singles, steps: Floats) -> Singles:
        """All the features, with the first ones moved by ``steps`` and the second ones to match."""
        out, count = values.copy(), len(self.columns)
        out[:, :count] += steps
        out[:, count : count + len(self.curves)] += self._seconds(out) - self._seconds(values)
        return out
