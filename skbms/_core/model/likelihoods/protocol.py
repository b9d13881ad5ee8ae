"""What the sampler, the optimiser and the forecasts need of a likelihood.

A likelihood has two halves. A `Likelihood` is plain settings, used from Python. Binding it to
rows gives a named tuple with the methods `misfit` and `move`, used from compiled code.

The *misfit* is minus the weighted log likelihood, less a term that depends on the *level* alone.
The level is the first entry of a chain's `state`, and all that the sampler knows of that state:
the misfit vanishes at level 0, and annealing raises the level along the likelihood's `Path`.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from ...compiled.jit import method
from ...distributions.shift import Shift
from ...types import Floats, Ints, Singles
from ..paths import Path
from ..rows import Rows

LEVEL = 0


@method
def misfit(observed: Any, tape: Singles, first: int, lag: int, state: Floats) -> float:
    """Of the outputs from tape row ``first`` on. Writes its derivatives ``lag`` rows below them."""
    raise NotImplementedError("Only compiled code can call this.")


@method
def move(
    observed: Any, rng: Any, tape: Singles, first: int, lag: int, state: Floats, free: bool
) -> float:
    """Update the state given the outputs, and return the new misfit.

    The level moves only if it is ``free`` and a parameter of the model.
    """
    raise NotImplementedError("Only compiled code can call this.")


class Errors(NamedTuple):
    """With the rows along the last axis."""

    residuals: Floats  # for each output
    clarity: Floats  # how much of its error a row shows. One deep under a floor shows none
    share: Floats  # how far the row belongs to the part of the forecast that a shift moves
    swings: Singles  # how far each draw is above the mean, in the residuals' units


class Likelihood(Protocol):
    """``outputs`` are from `Network.outputs`, and ``parameters`` have a row for each draw."""

    @property
    def n_means(self) -> int:
        """The network's linear outputs."""

    @property
    def scaled(self) -> bool:
        """Whether the network has an output for the noise scale."""

    @property
    def gated(self) -> bool:
        """Whether it has one for the logit of a second component."""

    @property
    def gain(self) -> float:
        """Multiplies the prior variance of every weight but the noise's."""

    @property
    def n_parameters(self) -> int:
        """Its own, beside the weights."""

    @property
    def cost(self) -> float:
        """Of the misfit beyond a sum of squares, as so many weights of a network."""

    def bind(self, rows: Rows) -> Any:
        """The record that compiled code calls. Its ``data`` has a column for each row."""

    def main(self) -> Likelihood:
        """Itself, without any second component."""

    def plainest(self) -> Likelihood:
        """Its counterpart under which no row can be explained away as noisier than the rest."""

    def path(self, rows: Rows) -> Path: ...

    def draw_states(self, rng: np.random.Generator, size: int) -> Floats:
        """From the prior, at level 0."""

    def log_constant(self, rows: Rows, levels: Floats) -> Floats:
        """The log likelihood plus the misfit."""

    def best_level(self, rows: Rows, level: float, misfit: float) -> float:
        """A guess at the level of highest likelihood, from the misfit at another."""

    def curvature(self, rows: Rows, outputs: Singles, state: Floats) -> Floats:
        """Roughly, the misfit's expected second derivative over the level: (output, row)."""

    def parameters(self, rows: Rows, states: Floats, mean_outputs: Floats) -> Floats:
        """What a forecast needs of each draw. It begins with the state.

        ``mean_outputs`` are each draw's outputs, averaged with the weights `centring` gives.
        """

    def centring(self, rows: Rows) -> Floats: ...

    def kinds(self, rows: Rows) -> Ints:
        """Labels for the kinds of row, of which a batch should have some of each."""

    def log_likelihoods(self, outputs: Singles, parameters: Floats, y: Singles) -> Singles:
        """Unweighted, shaped (draw, row)."""

    def residuals(self, outputs: Singles, parameters: Floats, y: Singles) -> Floats:
        """One for each row, with mean 0 under the forecast, and free of the noise's scale."""

    def errors(self, outputs: Singles, parameters: Floats, y: Singles) -> Errors:
        """What a `Shift` is made from."""

    def forecast(
        self,
        outputs: Singles,
        n_rows: int,
        parameters: Floats,
        units: Any,
        noisy: bool,
        shift: Shift | None = None,
    ) -> Any: ...

    def spread(self, outputs: Singles, parameters: Floats) -> Floats:
        """Each row's typical noise, on the scale of the linear outputs."""

    def named(self, parameters: Floats, units: Any) -> dict[str, Floats]:
        """Its parameters as users know them."""
