"""Beyond the training rows: carrying on the trend that a network has at their edge.

Left alone, a network levels off out there, as its prior has no reason to go on. So it is asked
at the nearest point within the range and at a point further in, and the line through the two is
continued. The draws take turns among four outlooks, so their forecasts fan out as far as the trend
is in doubt. An outlook that denies a column any effect takes what the network does at its edge for
chance, and turns back into the range.
"""

from typing import NamedTuple

import numpy as np

from .._core.model.network import Network
from .._core.types import Flags, Floats, Ints, Singles
from .._data.features.numbers import Numbers

#: How far in each outlook's second point is, as shares of the range.
_DEPTHS = np.array([0.3, 0.15, 1.0, 0.6])
#: No trend is sure to last, so the draws' slopes are also spread by these factors, in turn.
_DOUBTS = np.array([1.0, 1.08, 0.92, 1.2, 0.8])
#: Setting a spell aside moves a draw by at most this many of the draws' standard deviations.
_FURTHEST = 8.0


class Trends(NamedTuple):
    followed: Flags  # whether each outlook carries on each numeric column's
    #: The range without its furthest spells, from which the last outlook carries them on.
    usual: Floats | None


def _beyond(values: Singles, box: Floats) -> Ints:
    firsts = values[:, : box.shape[1]]
    return np.flatnonzero(((firsts < box[0]) | (firsts > box[1])).any(axis=1))


def continued(
    network: Network,
    thetas: Floats,
    numbers: Numbers,
    values: Singles,
    trends: Trends | None = None,
) -> Singles:
    """`Network.outputs`, with trends continued: by default all, from the ends of the range."""
    outputs, means, last = network.outputs(thetas, values), slice(network.n_means), len(_DEPTHS) - 1
    if numbers.box is None:
        return outputs

    def onward(outlook: int, rows: Ints, box: Floats) -> Singles:
        (low, high), depth, draws = box, _DEPTHS[outlook], thetas[outlook :: len(_DEPTHS)]
        nearest = values[rows, : len(low)].clip(low, high)
        excess = values[rows, : len(low)] - nearest
        followed = trends.followed[outlook] if trends else True
        back = np.where(followed, 0, excess.clip(depth * (low - high), depth * (high - low)))
        edge = numbers.moved(values[rows], -excess - back)
        edge[:, : len(low)] = nearest - back  # exactly, however far it was
        excess *= followed
        distance = np.abs(excess / (high - low)).max(axis=1) + 1e-30
        inner = numbers.moved(edge, -excess * (depth / distance)[:, None])
        both = network.outputs(draws, np.vstack([edge, inner]))[..., : 2 * len(rows)]
        (found, behind), doubt = np.split(both, 2, axis=-1), np.resize(_DOUBTS, len(draws))
        found[:, means] += (found - behind)[:, means] * (distance / depth) * doubt[:, None, None]
        return found

    if len(rows := _beyond(values, numbers.box)):
        for outlook in range(min(len(_DEPTHS), len(thetas))):
            outputs[outlook :: len(_DEPTHS), :, rows] = onward(outlook, rows, numbers.box)
    if trends is None or trends.usual is None or len(thetas) <= last:
        return outputs
    if len(rows := _beyond(values, trends.usual)):
        most, draws = (
            _FURTHEST * outputs[:, means, rows].std(axis=0),
            outputs[last :: last + 1, means],
        )
        change = onward(last, rows, trends.usual)[:, means] - draws[..., rows]
        draws[..., rows] += change.clip(-most, most)
    return outputs
