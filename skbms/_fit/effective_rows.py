"""Counting the independent rows, from the residuals of a pilot fit."""

from typing import NamedTuple

import numpy as np

from .._core.blas import one_blas_thread
from .._core.model.likelihoods.protocol import Likelihood
from .._core.model.model import Model
from .._core.sampling.chain import Chain, pooled
from .._core.types import Floats
from .._data.prepared import Prepared
from .._data.rows.dependence import belief_in_order, cells_vary, inflation
from .._data.rows.table import kish
from .._stats.ridge import Ridge
from .._stats.series import slots, totals
from .sizing import choose

#: tau is settled when a refit changes it by under this factor, or after this many.
_SETTLED, _MAX_ROUNDS = 1.1, 4
#: However dependent the rows, they count as at least this many.
_FEWEST = 5.0
#: A network that counts the rows as this many, or as a fifth, follows a sorted table's signal but
#: not the slow noise of a series.
_WARY = 300.0


class Screen(NamedTuple):
    """What the residuals of a linear fit show. Its misfit looks like shared noise too."""

    belief: float  # that the rows are a series
    fewest: float  # that they can be worth

    @classmethod
    def of(cls, data: Prepared) -> Screen:
        table, X = data.table, data.rows.X
        with one_blas_thread():
            ridge = Ridge(X, table.weight)
            residuals = np.array([ridge.residuals(target)[0] for target in data.targets])
            belief = belief_in_order(table, residuals)
            related = belief or table.design.group is not None or cells_vary(table)
            tau = inflation(table, X, residuals, belief) if related else 1.0
        return cls(belief, min(max(table.count / tau, _FEWEST), table.count))


def is_settled(before: float, after: float) -> bool:
    """Whether two counts, or two shares, are as good as the same."""
    return max(before, after) < _SETTLED * min(before, after)


def effective_rows(data: Prepared, likelihood: Likelihood, screen: Screen) -> float:
    """How many independent rows the data are worth. It depends on no seed and no parameter.

    A fit that trusts every row absorbs some of the shared noise, so the pilot is refitted with the
    weight that its residuals call for. Groups are distrusted at first, since a network that had
    memorised them would leave no trace of that in its residuals.
    """
    table, X, (belief, fewest) = data.table, data.rows.X, screen
    design, most = table.design, table.count
    if fewest >= most:
        return most

    hidden, sampler = choose("auto", "auto", data.rows, pilot=True)
    model = Model.build(likelihood, data.encoder.families, hidden, "auto")
    n_steps, resume = sampler.default_steps(model, data.rows), sampler.resume
    assert resume is not None

    def residuals(chain: Chain) -> Floats:
        with one_blas_thread():
            return pooled(model, [chain]).residuals(data.rows)

    def count(errors: Floats) -> float:
        with one_blas_thread():
            variances = None if data.classes is None else abs(errors) * (1 - abs(errors))
            tau = inflation(table, X, errors, belief, variances)
        return min(max(table.count / tau, fewest), most)

    def anneal(n: float, steps: int, seed: int) -> Chain:
        return sampler.run(data.rows.worth(n), model, steps, 16, seed)

    n = most
    shared = design.group
    if shared is None and design.time is not None and table.columns.dates:
        shared = slots(design.time)[0]  # as inputs, dates can be memorised too
    if shared is not None:
        n = min(max(kish(totals(shared, design.weight)), 4 * _FEWEST), most)
    if belief and design.time is None:
        wary = anneal(min(max(_WARY, most / _FEWEST), most), n_steps, 0)
        belief = min(belief, belief_in_order(table, residuals(wary)))
    chain = anneal(n, n_steps // 2, 0)
    found = count(residuals(chain))
    if found * _SETTLED < n:  # a pattern that a short run missed would look like shared noise
        chain = max(chain, anneal(n, n_steps, 1), key=lambda c: c.log_likelihood.mean())
        found = count(residuals(chain))
    fell = False
    for seed in range(2, 2 + _MAX_ROUNDS):
        if is_settled(n, found) or min(n, found) >= most:
            break
        if found < n:
            # Each refit shows only a little more dependence than it assumed, so go much further.
            # A wide range of counts can be self-consistent, and the fewest are the steadiest.
            n, fell = max(found / min((n / found) ** 4, 6), fewest), True
        elif fell:  # the chain is slow to give up the noise, so it gets another turn there
            fell = False
        else:
            n = found
        chain = resume(data.rows.worth(n), model, 2 * n_steps, 16, seed, chain.draws)
        found = count(residuals(chain))
    return found
