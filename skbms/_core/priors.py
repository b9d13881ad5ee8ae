"""Priors on the weights and on the noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from .kernels import Floats, Ints
from .likelihood import LOG_SCALE_LIMIT
from .network import Network

#: sigma^2 ~ scaled-inv-chi2(0.1, 0.01), as the shape and rate of a gamma precision.
PRECISION_PRIOR = (0.05, 0.0005)
#: Degrees of freedom of the scaled-inv-chi2 hyperpriors of "ard".
ARD_DOF = 3.0
#: Student-t noise has 1 + Gamma(shape, rate) degrees of freedom.
DOF_PRIOR = (2.0, 0.1)
UNIFORM_LIMIT = 100.0


@dataclass(frozen=True)
class WeightPrior:
    """Weights in groups. A group shares one variance, which "ard" infers."""

    kind: str
    group: Ints  # of each weight
    variance: Floats  # of each group; under "ard", the scale of its hyperprior
    inferred: Ints  # of each group, 1 where the variance is inferred

    @classmethod
    def build(cls, network: Network, kind: str, scale: float = 1.0) -> "WeightPrior":
        """The prior for a network, with all standard deviations multiplied by ``scale``."""
        group = np.empty(network.n_weights, dtype=np.int64)
        variance: list[float] = []
        inferred: list[bool] = []

        def add(weights: Ints, value: float, infer: bool = True) -> None:
            weights[...] = len(variance)
            variance.append(value * scale**2)
            inferred.append(infer and kind == "ard")

        noise_variance = 0.25 / LOG_SCALE_LIMIT**2  # a log scale with a spread of about 0.5
        for block in network.blocks:
            groups = group[block.span].reshape(block.n_targets, block.n_sources)
            fan_in = network.n_inputs if block.source == 0 else block.n_sources - 1
            if block.name == "noise":
                add(groups, noise_variance / max(fan_in, 1))
                continue
            if block.source == 0:
                for column in range(fan_in):
                    add(groups[:, column], 1 / fan_in)
            else:
                add(groups[:, :fan_in], 2 / fan_in)
            if block.name != "skip":
                add(groups[:, fan_in], 1.0, infer=block.name != "output")
            if block.name == "output" and block.n_targets == 2:
                add(groups[1], noise_variance * 2 / fan_in)
        return cls(kind, group, np.array(variance), np.array(inferred, dtype=np.int64))

    @property
    def counts(self) -> Ints:
        return np.bincount(self.group, minlength=len(self.variance))

    def draw(self, rng: np.random.Generator, size: int) -> tuple[Floats, Floats]:
        """``size`` draws of the weights and of their groups' variances."""
        spread = ARD_DOF / rng.chisquare(ARD_DOF, (size, len(self.variance)))
        variances = self.variance * np.where(self.inferred, spread, 1.0)
        theta = rng.normal(size=(size, len(self.group))) * np.sqrt(variances[:, self.group])
        return theta, variances

    def log_constant(self) -> float:
        """The part of the log density of the weights that does not depend on them."""
        if self.kind == "uniform":
            return -len(self.group) * float(np.log(2 * UNIFORM_LIMIT))
        half = self.counts / 2
        normal = -half * np.log(2 * np.pi * self.variance)
        student = (
            gammaln(ARD_DOF / 2 + half)
            - gammaln(ARD_DOF / 2)
            - half * np.log(np.pi * ARD_DOF * self.variance)
        )
        return float(np.where(self.inferred, student, normal).sum())
