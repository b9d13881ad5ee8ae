"""The prior on the weights."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from ..types import Floats, Ints
from .network import Network

#: Degrees of freedom of the scaled-inv-chi2 hyperpriors of "ard": the fewest with a mean.
ARD_DOF = 3.0
#: That of Kingston, Maier and Lambert (2008).
UNIFORM_LIMIT = 100.0
#: The noise's log scale is this times a tanh, so that no input can make the noise explode.
LOG_SCALE_LIMIT = 3.0
#: Gives that log scale a prior spread of about 0.5 from each of its two sources.
_NOISE_VARIANCE = 0.25 / LOG_SCALE_LIMIT**2
#: Of the bias in the logit of a second component, which may well be rare.
_GATE_VARIANCE = 9.0


@dataclass(frozen=True)
class WeightPrior:
    """Weights in groups. A group shares one variance, which "ard" infers (Neal, 1996)."""

    kind: str
    group: Ints  # of each weight
    variance: Floats  # of each group; under "ard", the scale of its hyperprior
    inferred: Ints  # of each group, 1 where the variance is inferred

    @classmethod
    def build(
        cls,
        network: Network,
        kind: str,
        scale: float = 1.0,
        families: Ints | None = None,
        gain: float = 1.0,
    ) -> WeightPrior:
        """The prior for a network, with all standard deviations multiplied by ``scale``.

        ``gain`` is the likelihood's. Inputs with the same number in ``families`` share a variance.
        """
        group = np.empty(network.n_weights, dtype=np.int64)
        families = np.arange(network.n_inputs) if families is None else families
        n_families = max(len(np.unique(families)), 1)
        variance: list[float] = []
        inferred: list[bool] = []

        def add(value: float, infer: bool = True) -> int:
            variance.append(value * scale**2)
            inferred.append(infer and kind == "ard")
            return len(variance) - 1

        for block in network.blocks:
            groups, fan_in = block.of(group), block.n_sources - 1
            if block.name == "noise":
                groups[:] = add(_NOISE_VARIANCE / n_families)
                continue
            if block.source == 0:
                for family in np.unique(families):
                    groups[:, np.flatnonzero(families == family)] = add(gain / n_families)
            else:
                groups[:, :fan_in] = add(2 * gain / fan_in)
            if block.name != "skip":
                groups[:, fan_in] = add(gain, infer=block.name != "output")
            if block.name == "output" and network.gated:
                groups[1, :fan_in] = add(2 / fan_in if block.source else 1 / n_families)
                groups[1, fan_in] = add(_GATE_VARIANCE, infer=False)
            if block.name == "output" and network.scaled and network.hidden:
                groups[-1] = add(_NOISE_VARIANCE * 2 / fan_in)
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

    def squares(self, thetas: Floats) -> Floats:
        """Each group's sum of squared weights, for each row of ``thetas``."""
        order, starts = np.argsort(self.group, kind="stable"), self.counts.cumsum() - self.counts
        return np.add.reduceat(np.c_[thetas[:, order] ** 2, np.zeros(len(thetas))], starts, axis=1)

    def typical_variances(self, thetas: Floats) -> Floats:
        """Of the groups, for each row of ``thetas``."""
        typical = (ARD_DOF * self.variance + self.squares(thetas)) / (ARD_DOF + self.counts)
        return np.where(self.inferred, typical, self.variance)

    def log_density(self, thetas: Floats) -> Floats:
        """Of each row. Inferred variances are integrated out."""
        if self.kind == "uniform":
            inside = (abs(thetas) <= UNIFORM_LIMIT).all(axis=1)
            return np.where(inside, -len(self.group) * np.log(2 * UNIFORM_LIMIT), -np.inf)
        half, squares = self.counts / 2, self.squares(thetas) / self.variance
        normal = -half * np.log(2 * np.pi * self.variance) - squares / 2
        student = (
            gammaln(ARD_DOF / 2 + half)
            - gammaln(ARD_DOF / 2)
            - half * np.log(np.pi * ARD_DOF * self.variance)
            - (ARD_DOF / 2 + half) * np.log1p(squares / ARD_DOF)
        )
        each = np.where(half > 0, np.where(self.inferred, student, normal), 0.0)
        return np.asarray(each.sum(axis=1))
