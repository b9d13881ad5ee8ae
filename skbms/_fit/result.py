"""What a fit leaves behind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.distributions.units import Units
from .._core.model.network import Network
from .._core.model.posterior import Posterior
from .._core.sampling.state import Population
from .._core.types import Flags, Floats, Ints, Singles
from .._data.features.encoder import Encoder, Features
from .._data.reading.cells import Labels
from .._data.reading.frames import Columns
from .._data.reading.schema import Schema
from .._data.rows.table import Table
from .._predict.domain import Domain
from .._predict.errors import ErrorModel
from .._predict.trends import Trends, continued

#: The training rows that a fit keeps as they were, against which it explains a forecast.
BACKGROUND_ROWS = 100


@dataclass(frozen=True)
class Sample:
    """Some rows that stand for a table."""

    numbers: Floats
    text: dict[int, list[str]]

    @classmethod
    def of(cls, table: Table) -> Sample:
        """Spread evenly over y, by which the rows are sorted. A short table is kept whole."""
        count = min(BACKGROUND_ROWS, len(table.y)) if not np.ptp(table.weight) else BACKGROUND_ROWS
        reached = np.cumsum(table.weight) / table.weight.sum()
        rows = table.columns.take(reached.searchsorted((np.arange(count) + 0.5) / count))
        return cls(rows.numbers, {k: [v.levels[c] for c in v.codes] for k, v in rows.text.items()})

    def columns(self, schema: Schema) -> Columns:
        text = {k: Labels.of(cells) for k, cells in self.text.items()}
        return Columns(schema.names, self.numbers, text, schema.dates)


@dataclass(frozen=True)
class Identity:
    """Which rows a `Pointwise` has, so that two fits' can be paired."""

    distinct: Any  # their positions among the distinct rows
    source: Any  # for each row given, which of them it is, or -1
    table: int  # a digest of the distinct rows, which is the same in any order
    targets: int  # and of y and the weights as given, which is the same for any inputs


@dataclass(frozen=True)
class Pointwise:
    """Log likelihoods of the distinct training rows, or if they are many, of some blocks."""

    log_likelihood: Singles  # unweighted, in the user's units: (draw, row)
    weight: Floats  # in the fit
    block: Ints  # the same for rows that depend on each other
    repeats: Floats | float = 1.0  # the independent observations that each stands for
    identity: Identity | None = None  # None in format 2


@dataclass(frozen=True)
class History:
    """What a warm start needs in order to see what is new."""

    hashes: Any  # of each distinct row's inputs, and then of the whole row
    runs: Any  # hashes of y alone, in runs of the order given
    n_given: float
    screened: float  # the least share of the rows that a linear fit took for independent


@dataclass(frozen=True)
class BayesianFit:
    """A posterior, and all that leads from the user's data to it and back."""

    schema: Schema
    encoder: Encoder
    units: Units | None  # None for classes
    domain: Domain
    posterior: Posterior
    probe: Singles  # some training rows' features, to compare chains and match hidden units
    # Models stored in format 1 have none of these.
    pointwise: Pointwise | None = None
    errors: ErrorModel | None = None
    ends: Population | None = None  # each chain's last state
    share: float = 1.0  # effective rows over given rows
    # Nor have those in format 2 these.
    history: History | None = None
    trends: Trends | None = None
    background: Sample | None = None

    def outputs(self, features: Features, rows: slice) -> Singles:
        """For a batch of rows. The draws disagree about any features that are unknown."""
        values, imputer = features.values[rows], self.encoder.imputer
        network, thetas, numbers = (
            self.posterior.network,
            self.posterior.flat[0],
            self.encoder.numbers,
        )
        outputs = continued(network, thetas, numbers, values, self.trends)
        if features.unknown is not None and imputer is not None:
            unknown = features.unknown[rows]
            if len(gaps := np.flatnonzero(unknown.any(axis=1))):
                versions = imputer.guesses(values[gaps], unknown[gaps])
                plain, count = network.outputs(thetas, values[gaps]), len(versions)
                for k, version in enumerate(versions[: len(thetas)]):
                    change = network.outputs(thetas[k::count], version) - plain[k::count]
                    outputs[k::count, :, gaps] += change[..., : len(gaps)]
        return outputs

    def excludes(self, columns: Columns) -> Flags:
        outside = self.domain.excludes(self.encoder.encode(columns).values)
        for category in self.encoder.categories:
            labels = columns.text[category.column]
            known = (np.array(labels.levels) != "")[labels.codes]
            outside |= (category.positions(labels) < 0) & known & category.closed
        return outside


@dataclass(frozen=True)
class GeneticFit:
    schema: Schema
    encoder: Encoder
    units: Units
    network: Network
    theta: Floats
    log: dict[str, Floats]  # by generation, in the units of y
    share: float = 1.0  # rows without copies over given rows
