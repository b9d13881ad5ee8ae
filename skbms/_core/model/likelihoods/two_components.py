"""Noise with a second component, such as a discount or a shutdown, whose chance varies by row.

The second is normal about a straight line in the first's location. A *pile* is one with no slope
and no spread: a single value that has a probability of its own.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ...compiled.noise import prepared
from ...distributions.mixtures import Mixture
from ...distributions.units import Units
from ...types import Floats, Singles
from ..rows import Rows
from .observed import FREE, OFFSET, PILE, PRECISION, SHARPNESS, SLOPE, Observed
from .protocol import Errors
from .regression import Regression, log_likelihoods_of

#: The tail and skew with which Johnson's shape is normal, to single precision.
_NORMAL = (0.01, 0.0)


@dataclass(frozen=True)
class TwoComponents(Regression):
    pile: bool = False

    gated = True

    @property
    def cost(self) -> float:
        return 2 * super().cost

    def bind(self, rows: Rows) -> Observed:
        return super().bind(rows)._replace(second=PILE if self.pile else FREE)

    def curvature(self, rows: Rows, outputs: Singles, state: Floats) -> Floats:
        (location, scale), chance = super().curvature(rows, outputs[::2], state), expit(outputs[1])
        second = rows.weight * chance / state[PRECISION]
        pull = (state[SLOPE] * np.exp(state[SHARPNESS])) ** 2
        gate = second * (1 - chance)
        return np.stack([location * (1 - chance) + second * pull, gate, scale * (1 - chance)])

    def _whole(self, outputs: Singles, parameters: Floats, main: Mixture | None = None) -> Mixture:
        main = super()._whole(outputs, parameters, main)
        offset, slope, sharpness = parameters.T[OFFSET : SHARPNESS + 1, :, None]
        logit, root = outputs[:, 1].clip(-30, 30), np.exp(sharpness) + 0 * main.root
        return Mixture(
            self.kind,
            np.vstack([main.shapes, prepared(self.kind, np.tile(_NORMAL, (len(root), 1)))]),
            np.vstack([main.location, offset + slope * main.location], dtype=np.float32),
            np.vstack([main.root, root], dtype=np.float32),
            2 * expit(np.vstack([-logit, logit])),
        )

    def errors(self, outputs: Singles, parameters: Floats, y: Singles) -> Errors:
        """Of the main component, as far as each row belongs to it."""
        main = log_likelihoods_of(self._mixture(outputs, parameters), y)
        ratio = np.exp((main - self.log_likelihoods(outputs, parameters, y)).clip(-60, 30))
        belongs = (ratio * expit(-outputs[:, 1, : y.shape[1]])).mean(axis=0).clip(max=1)
        return super().errors(outputs, parameters, y)._replace(share=belongs)

    def named(self, parameters: Floats, units: Units) -> dict[str, Floats]:
        sigma = units.transformed_spread * np.exp(-parameters[..., SHARPNESS])
        second = (
            {} if self.pile else {"second_sigma": sigma, "second_slope": parameters[..., SLOPE]}
        )
        return super().named(parameters, units) | second
