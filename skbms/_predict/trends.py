"""Beyond the training range: carrying on the trend that a network has at its edge.

Left alone, a network levels off out there, as its prior has no reason to go on. So it is asked
at the nearest point within the range and at a point further in, and the line through the two is
continued. Draws look in to different depths, so their forecasts fan out as far as the trend bends.
"""

import numpy as np

from .._core.model.network import Network
from .._core.types import Floats, Singles
from .._data.features.numbers import Numbers

#: How far in the second point is, as shares of the range.
_DEPTHS = np.array([0.3, 0.15, 1.0, 0.6])
#: No trend is sure to last, so the draws' slopes are also spread by these factors, in turn.
_DOUBTS = np.array([1.0, 1.08, 0.92, 1.2, 0.8])


def continued(network: Network, thetas: Floats, numbers: Numbers, values: Singles) -> Singles:
    """`Network.outputs`, with trends continued."""
    if numbers.box is None:
        return network.outputs(thetas, values)
    low, high = numbers.box
    firsts = values[:, : len(low)]
    if not len(beyond := np.flatnonzero(((firsts < low) | (firsts > high)).any(axis=1))):
        return network.outputs(thetas, values)
    nearest, means = firsts[beyond].clip(low, high), slice(network.n_means)
    excess, values = firsts[beyond] - nearest, values.copy(order="K")
    edge = numbers.moved(values[beyond], -excess)
    edge[:, : len(low)] = nearest  # exactly, however far it was
    values[beyond] = edge
    outputs = network.outputs(thetas, values)
    distance = np.abs(excess / (high - low)).max(axis=1)
    steps = np.vstack([-excess * (depth / distance)[:, None] for depth in _DEPTHS])
    inners = np.split(numbers.moved(np.tile(edge, (len(_DEPTHS), 1)), steps), len(_DEPTHS))
    for k, (depth, inner) in enumerate(zip(_DEPTHS[: len(thetas)], inners, strict=False)):
        draws = outputs[k :: len(_DEPTHS), means]
        behind = network.outputs(thetas[k :: len(_DEPTHS)], inner)[:, means, : len(beyond)]
        doubt = np.resize(_DOUBTS, len(draws))[:, None, None]
        draws[..., beyond] += (draws[..., beyond] - behind) * (distance / depth) * doubt
    return outputs
