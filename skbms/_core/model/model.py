"""A network with its prior and its likelihood."""

from dataclasses import dataclass

from ..types import Ints
from .likelihoods.protocol import Likelihood
from .network import Network
from .priors import WeightPrior


@dataclass(frozen=True)
class Model:
    network: Network
    prior: WeightPrior
    likelihood: Likelihood

    @classmethod
    def build(
        cls,
        likelihood: Likelihood,
        families: Ints,
        hidden: tuple[int, ...],
        activation: str = "tanh",
        skip: bool = False,
        prior: str = "ard",
        prior_scale: float = 1.0,
    ) -> "Model":
        """``families`` has an entry for each input: see `WeightPrior.build`."""
        shape = (len(families), hidden, skip, likelihood.scaled, activation, likelihood.n_means)
        network, gain = Network(*shape), likelihood.gain
        return cls(
            network, WeightPrior.build(network, prior, prior_scale, families, gain), likelihood
        )

    @property
    def n_parameters(self) -> int:
        return self.network.n_weights + self.likelihood.n_parameters
