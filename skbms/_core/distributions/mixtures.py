"""A mixture, over posterior draws, of noise with a location and a scale for each row.

Arrays are shaped (draw, row). Each vector holds neighbouring rows, which never affect each other.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from ..compiled.formulas import clip, exp, formula, log, maximum, minimum, sqrt, where_less
from ..compiled.jit import LANES, inner, kernel
from ..compiled.kernels import blank
from ..compiled.noise import NORMAL, from_score, tail
from ..compiled.simd import load, splat, store, total
from ..types import Floats, Singles
from .shift import Shift
from .units import Units, record, unwarp

#: Moments use the trapezoid rule on this many normal scores, this far apart.
_N_NODES, _SPACING = 14, 0.8
#: Moments count a value beyond `Units.seen` as no further than this from its draw's location, in
#: standard deviations of the target. Heavy tails, once a transform is undone, would set them.
_REACH = 2.0
#: Newton's method stops at this error in a log probability, which its last step squares.
_TOLERANCE = 5e-3
#: Under two components it starts between these distances from each, in its standard deviations.
_KNOTS = np.array([-3.3, -2.2, -1.2, -0.4, 0.4, 1.2, 2.2, 3.3])


@inner
def _mass_and_density(
    kind: int,
    shapes: Floats,
    location: Singles,
    root: Singles,
    weight: Singles,
    i: int,
    x: Any,
    side: float,
) -> tuple[Any, Any]:
    """The mass below x if ``side`` is 1, or above it if -1."""
    mass = density = splat(0.0)
    for k in range(location.shape[0]):
        r = load(root, k, i)
        z = maximum(minimum((x - load(location, k, i)) * r, 1e12), -1e12)
        shape = (kind, shapes[k, 0], shapes[k, 1], shapes[k, 2], shapes[k, 3])
        sign, power, beyond, height = tail(shape, z)
        scale = exp(maximum(-1.0 * power, -60.0))  # any less could be subnormal, which is slow
        share = load(weight, k, i) if weight.size else splat(1.0)
        mass += share * where_less(side * sign, 0.0, beyond * scale, 1.0 - beyond * scale)
        density += share * height * r * scale
    return mass / location.shape[0], density / location.shape[0]


@formula()
def _widening(reach: Any, variance: Any, score: Any) -> Any:
    """How far the draws' disagreement would push a quantile out, if all were normal."""
    push = sqrt(reach * reach + score * score * maximum(variance, 0.0)) - abs(reach)
    return where_less(score, 0.0, -push, push)


@formula(4)
def _newton(
    x: Any, low: Any, high: Any, mass: Any, density: Any, level: Any, side: Any, loose: Any
) -> Any:
    """A step on the log of the mass, or a bisection. Returns the bracket too, and what is open.

    Unless ``loose`` is 1, the mass may be flat between two modes, so no last step is trusted.
    """
    excess = log(maximum(mass, 1e-30) / level)
    low, high = where_less(side * excess, 0.0, x, low), where_less(side * excess, 0.0, high, x)
    guess = x - side * excess * mass / maximum(density, 1e-30)
    held = maximum(minimum(guess, high), low)
    safe = where_less(0.0, abs(guess - held), 0.5 * (low + high), guess)
    tolerance = _TOLERANCE * maximum(loose, 0.05)
    open_ = where_less(tolerance, abs(excess), where_less(2e-7 * abs(x), high - low, 1.0, 0.0), 0.0)
    open_ = where_less(abs(guess - x), (1.0 - loose) * 4e-7 * (1.0 + abs(x)), 0.0, open_)
    return where_less(0.0, open_, safe, where_less(0.0, loose, held, x)), low, high, open_


@kernel
def _solve(
    kind: int,
    shapes: Floats,
    location: Singles,
    root: Singles,
    weight: Singles,
    levels: Floats,
    scores: Floats,
    standard: Floats,
    x: Singles,
) -> None:
    """Fill row j of ``x`` with quantiles, given each draw's ``standard[j]`` quantile.

    Without ``levels``, turn ``x`` into the distribution function at ``x``. With two components,
    ``x`` comes with a row of guesses for each level, then with rows below those and rows above.
    """
    count, loose = location.shape[0], 0.0 if weight.size else 1.0
    for i in range(0, x.shape[1], LANES):
        for j in range(levels.size or x.shape[0]):
            guess, low, high, side, level = load(x, j, i), splat(1e30), splat(-1e30), 1.0, 0.5
            if levels.size > 0:
                level, side = min(levels[j], 1.0 - levels[j]), 1.0 if levels[j] <= 0.5 else -1.0
            if levels.size > 0 and weight.size > 0:
                low, high = load(x, levels.size + j, i), load(x, 2 * levels.size + j, i)
            elif levels.size > 0:  # the mixture's quantile lies among the draws' own
                base = load(location, 0, i)
                guess = squares = reach = splat(0.0)
                for k in range(count):
                    offset = standard[j, k] / load(root, k, i)
                    own = load(location, k, i) + offset
                    low, high, reach = minimum(low, own), maximum(high, own), reach + offset
                    guess, squares = guess + (own - base), squares + (own - base) * (own - base)
                guess, squares, reach = guess / count, squares / count, reach / count
                guess = clip(
                    base + guess + _widening(reach, squares - guess * guess, scores[j]), low, high
                )
            moving = splat(1.0)
            for _ in range(60):
                mass, density = _mass_and_density(
                    kind, shapes, location, root, weight, i, guess, side
                )
                if levels.size == 0:
                    guess = mass
                    break
                step, low, high, open_ = _newton(
                    guess, low, high, mass, density, level, side, loose
                )
                guess, moving = where_less(0.0, moving, step, guess), moving * open_
                if total(moving) == 0:
                    break
            store(x, j, i, guess)


@kernel
def _moments(
    location: Singles,
    root: Singles,
    weight: Singles,
    nodes: Floats,
    weights: Floats,
    warp: Floats,
    support: Floats,
    out: Singles,
) -> None:
    """The mean and variance of what would be recorded."""
    spread, mean, power, low, high, low_slope, high_slope = warp
    floor, ceiling, step, origin, least, most, reach = support
    for i in range(0, out.shape[1], LANES):
        first = second = centre = splat(0.0)
        for k in range(location.shape[0]):
            middle, scale = load(location, k, i), 1.0 / load(root, k, i)
            share = load(weight, k, i) if weight.size else splat(1.0)
            bottom, top = minimum(middle - reach, least), maximum(middle + reach, most)
            for j in range(-1 if k == 0 else 0, nodes.shape[1]):
                x = clip(middle + scale * nodes[k, j], bottom, top) if j >= 0 else middle
                x = x * spread + mean
                if power > 0:
                    x = unwarp(x, power, low, high, low_slope, high_slope)
                x = record(x, floor, ceiling, step, origin)
                if j < 0:  # differences from a typical value keep their precision
                    centre = x
                else:
                    first += (x - centre) * share * weights[k, j]
                    second += (x - centre) * (x - centre) * share * weights[k, j]
        store(out, 0, i, centre + first)
        store(out, 1, i, maximum(second - first * first, 0.0))


@lru_cache(maxsize=32)
def _standard(kind: int, shapes: bytes, scores: bytes, n_columns: int) -> Floats:
    """Each draw's noise at these scores, which are one row for all or a row for each."""
    numbers = np.frombuffer(shapes).reshape(-1, 4).T[..., None]
    return from_score(kind, np.frombuffer(scores).reshape(-1, n_columns), *numbers)


@lru_cache(maxsize=8)
def _grid(n_draws: int) -> tuple[Floats, Floats]:
    """Scores and weights. The draws' grids interleave, which averages out kinks and steps."""
    shifts = (np.arange(n_draws) // 2 * (np.sqrt(5) - 1) / 2 % 1 - 0.5) * (-1) ** np.arange(n_draws)
    scores = _SPACING * (np.arange(_N_NODES) - (_N_NODES - 1) / 2 + shifts[:, None])
    weights = np.exp(-(scores**2) / 2)
    return scores, weights / weights.sum(axis=1, keepdims=True) / n_draws


class Mixture(NamedTuple):
    """On the standardised scale. Results have a row for each row, and may be padded."""

    kind: int
    shapes: Floats  # from `noise.prepared`
    location: Singles
    root: Singles  # 1 / scale
    #: If each draw has two components, the second ones follow the first, and these are twice their
    #: chances.
    weight: Singles = np.empty((0, 0), dtype=np.float32)

    @property
    def n_draws(self) -> int:
        return len(self.shapes) // (2 if self.weight.size else 1)

    def _noise(self, scores: Floats) -> Floats:
        return _standard(self.kind, self.shapes.tobytes(), scores.tobytes(), scores.shape[-1])

    def _solve(self, levels: Floats, standard: Floats, x: Singles) -> Floats:
        _solve(*self, levels, ndtri(levels), standard, x)
        return x.T.astype(float)

    def cdf(self, z: Floats) -> Floats:
        x = blank(z.shape[1], len(z))
        x[:, : len(z)] = z.T
        return self._solve(np.empty(0), np.empty((0, 0)), x)[: len(z)]

    def _brackets(self, levels: Floats) -> Singles:
        """Guesses at quantiles, and values on either side, from a table of the mass."""
        scores, knots = ndtri(levels), []
        ends = self._noise(np.array([min(scores.min(), -5), 0.0, max(scores.max(), 5)])).T[
            ..., None
        ]
        lowest, middle, highest = self.location + ends / self.root
        for part in np.split(np.arange(len(self.shapes)), 2):
            spread = np.hypot(middle[part].std(axis=0), (1 / self.root[part]).mean(axis=0))
            knots += [middle[part].mean(axis=0) + spread * _KNOTS[:, None]]
            knots += [lowest[part].min(axis=0), highest[part].max(axis=0)]
        table = np.sort(np.vstack(knots), axis=0)
        reached = ndtri(self.cdf(table.T).T.clip(1e-12, 1 - 1e-7))
        after = (reached[:, None] < scores[:, None]).sum(axis=0).clip(1, len(table) - 1)
        low, high, a, b = (
            np.take_along_axis(v, after - k, 0) for v in (table, reached) for k in (1, 0)
        )
        guess = low + (high - low) * ((scores[:, None] - a) / (b - a + 1e-9)).clip(0, 1)
        high = np.where(levels[:, None] > 0.9999, table[-1], high)  # where the table is too coarse
        return np.ascontiguousarray(np.vstack([guess, low, high]), dtype=np.float32)

    def quantiles(self, levels: Floats) -> Floats:
        if self.weight.size:
            return self._solve(np.array(levels), np.empty((0, 0)), self._brackets(levels))[
                :, : len(levels)
            ]
        x = np.zeros((len(levels), self.root.shape[1]), dtype=np.float32)
        return self._solve(np.array(levels), self._noise(ndtri(levels)).T.copy(), x)

    def moments(self, units: Units) -> tuple[Floats, Floats]:
        """The mean and standard deviation of what would be recorded, in the user's units."""
        if units.power is None:
            size, shift, warp = units.spread, units.mean, [1.0, 0.0, *np.zeros(5)]
        else:
            size, shift = units.unit, units.unit - units.offset
            warp = [units.spread, units.mean, *units.warp]
        floor, ceiling, step, origin = units.support
        origin = (origin - shift) % step / size if step else 0.0
        support = [(floor - shift) / size, (ceiling - shift) / size, step / size or 2**-40, origin]
        (scores, weights), out = _grid(len(self.shapes)), np.empty((2, self.root.shape[1]), "f4")
        settings = (
            np.array(warp),
            np.array([*support, *units.seen, np.inf if self.kind == NORMAL else _REACH]),
        )
        _moments(*self[2:], self._noise(scores), weights, *settings, out)
        mean, variance = out.astype(float)
        return (shift + size * mean).clip(floor, ceiling), size * np.sqrt(variance)

    def shifted(self, shift: Shift, stretched: bool) -> Mixture:
        """With the median at about the quantile whose normal score is the shift's mean.

        If ``stretched``, all distances from the median are multiplied by the shift's spread.
        """
        score, gain = np.zeros(self.root.shape[1]), np.ones(self.root.shape[1], dtype=np.float32)
        score[: len(shift.mean)] = shift.mean[:, 0]
        gain[: len(shift.mean)] = shift.spread if stretched else 1
        medians, shapes = self.medians(), self.shapes[:: -(-len(self.shapes) // 8)].T[..., None]
        noise = from_score(self.kind, np.r_[0, score], *shapes).mean(axis=0)
        reach = (noise[1:] - noise[0]) * (1 / self.root).mean(axis=0)
        move = np.sign(score) * np.hypot(reach, score * medians.std(axis=0))
        centre = medians.mean(axis=0)
        location = centre + move + (self.location - centre) * gain
        return self._replace(location=location.astype(np.float32), root=self.root / gain)

    def medians(self) -> Floats:
        """Of each draw, shaped (draw, row)."""
        if not self.weight.size:
            return np.asarray(self.location + self._noise(np.zeros(1)) / self.root)
        return np.hstack([draw.quantiles(np.array([0.5])) for draw in self.draws()]).T

    def draws(self) -> Iterator[Mixture]:
        """Each one alone."""
        for own in np.arange(len(self.shapes)).reshape(-1, self.n_draws).T:
            weight = self.weight[own] if self.weight.size else self.weight
            yield Mixture(self.kind, self.shapes[own], self.location[own], self.root[own], weight)

    def sample(self, picks: Any, scores: Floats) -> Floats:
        """For each column of normal ``scores``, the values under the draw that it picks."""
        rows = np.arange(len(scores))[:, None]
        if self.weight.size:  # the lower component takes the lower scores
            other = picks + self.n_draws
            side = np.where(self.location[other, rows] < self.location[picks, rows], 1.0, -1.0)
            chance, level = self.weight[other, rows] / 2.0, ndtr(side * scores)
            second = level < chance
            inner = np.where(second, level / chance, (level - chance) / (1 - chance + 1e-12))
            picks, scores = np.where(second, other, picks), side * ndtri(inner.clip(1e-9, 1 - 1e-9))
        noise = from_score(self.kind, scores, *np.moveaxis(self.shapes[picks], -1, 0))
        return np.asarray(self.location[picks, rows] + noise / self.root[picks, rows])
