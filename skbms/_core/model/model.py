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
    settings: tuple[str, float, Ints]  # of the prior: its kind and scale, and the families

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
    ) -> Model:
        """``families`` has an entry for each input: see `WeightPrior.build`."""
        shape = (len(families), hidden, skip, likelihood.scaled, activation, likelihood.n_means)
        network, settings = Network(*shape, likelihood.gated), (prior, prior_scale, families)
        return cls(
            network, WeightPrior.build(network, *settings, likelihood.gain), likelihood, settings
        )

    def under(self, likelihood: Likelihood) -> Model:
        """The same layers and prior, with the outputs that another likelihood needs."""
        network, (prior, scale, families) = self.network, self.settings
        shape = network.hidden, network.activation, network.skip
        return self.build(likelihood, families, *shape, prior, scale)

    @property
    def n_parameters(self) -> int:
        return self.network.n_weights + self.likelihood.n_parameters
