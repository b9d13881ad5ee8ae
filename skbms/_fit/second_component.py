"""Giving the default noise a second component, where the errors of a fit call for one.

Heavy tails take a cluster of errors for outliers and ignore it, which biases the mean. Whether two
components fit better is first asked with the network held still, which costs almost nothing.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice, product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from .._core.blas import one_blas_thread
from .._core.compiled.kernels import blank
from .._core.distributions.units import OPEN, PILE_REACH
from .._core.model.likelihoods.observed import OFFSET, PRECISION
from .._core.model.likelihoods.regression import NOISES, Regression
from .._core.model.likelihoods.two_components import TwoComponents
from .._core.model.model import Model
from .._core.model.priors import LOG_SCALE_LIMIT
from .._core.model.rows import Rows
from .._core.sampling.batches import move_noise
from .._core.sampling.chain import Chain, pooled
from .._core.sampling.samplers import HYBRID, Sampler, run_chain
from .._core.sampling.state import Population
from .._core.types import Flags, Floats
from .._stats.ridge import Ridge
from .._stats.series import shared_share
from .._utils.parallel import Task, raise_first, run_tasks
from .._utils.validation import draw_seeds
from .plan import Plan, Run

#: The question is asked of at most this many rows, and of the strongest features.
_MAX_ROWS, _MAX_FEATURES = 2000, 48
#: A second component is sought among these shares of the errors, at either end.
_SHARES = (0.02, 0.1, 0.4)
#: It must begin with at least this many rows.
_FEWEST = 3
#: Rounds of adjustment for each guess, and more for the best.
_ROUNDS = (2, 24)
#: It must gain the log of the number of rows, or of 400, and this many nats for each.
_GAIN = 0.02
#: With the network held still, this share of that gain is enough to go on.
_PROMISING = 0.75
#: How far beyond a limit a pile at it is put, in standard deviations of y.
_BEYOND = 0.05


class _Guess(NamedTuple):
    likelihood: TwoComponents
    state: Floats
    move: float  # of the main location
    logit: float  # of the chance in a typical row
    leaning: Floats  # what each row's inputs add to that
    flat: bool  # whether the main scale is made the same for all rows
    fit: float = -np.inf  # the log likelihood


def _commonest(rows: Rows) -> Flags:
    """The rows with the value that has most weight."""
    which = np.unique(rows.y[0] + 1j * rows.y[1], return_inverse=True)[1]
    return np.asarray(which == np.bincount(which, rows.weight).argmax())


class _Screen:
    """Some rows, and the outputs of a chain's last draw for them."""

    def __init__(self, plan: Plan, chain: Chain) -> None:
        self.rng, self.state = np.random.default_rng(0), chain.draws.state[-1]
        taken = self.rng.permutation(len(plan.rows.X))[:_MAX_ROWS]
        self.rows = rows = plan.rows.take(taken)
        outputs = plan.model.network.outputs(chain.draws.theta[-1:], rows.X)
        self.location, self.scale = outputs[0, :, : len(rows.X)]
        tied, self.piled = _commonest(plan.rows), np.zeros(len(rows.X), dtype=bool)
        self.pile = plan.rows.y[:, tied.argmax()]
        if plan.data.table.repeats[tied].sum() >= _FEWEST:
            self.piled = (self.pile == rows.y.T).all(axis=1)
        self.values = np.where(abs(rows.y) < OPEN / 2, rows.y, rows.y[::-1]).mean(axis=0)
        self.errors, table = self.values - self.location, plan.data.table
        #: The chance that two rows are of one group, times the correlation of their errors' skew.
        self.kinship = 0.0
        if table.design.labels is not None:
            labels = table.distinct(table.design.labels)[taken]
            shares, centred = np.bincount(labels) / len(labels), self.errors - self.errors.mean()
            self.kinship = float(shares @ shares) * shared_share(labels, centred) ** 3
        strength = pooled(plan.model, [chain]).input_strength
        strongest = np.argsort(-strength.mean(axis=(0, 1)))[:_MAX_FEATURES]
        self.ridge = Ridge(np.c_[rows.X[:, strongest], self.scale], rows.weight)

    def _guess(self, second: Flags, pile: bool, flat: bool, line: tuple[float, ...]) -> _Guess:
        move, (offset, slope, width) = float(np.median(self.errors[~second])), line
        spread = 1.5 * np.median((abs(self.errors - move) / self._widths(flat))[~second])
        precision = np.clip(1 / (spread**2 + 1e-12), *self.state[PRECISION] * np.array([0.1, 100]))
        state = np.array([precision, 0.3, 0.0, offset - slope * move, slope, -np.log(width)])
        chance = np.average(second, weights=self.rows.weight).clip(1e-3, 0.999)
        foreseen = second - self.ridge.residuals(second.astype(float))[1]
        leaning = (foreseen - chance) / chance / (1 - chance)
        likelihood = TwoComponents(**vars(NOISES["auto"]), pile=pile)
        return _Guess(likelihood, state, move, logit(chance), leaning, flat)

    def _widths(self, flat: bool) -> Floats:
        return np.exp(LOG_SCALE_LIMIT * (self.scale - self.scale.mean()) * (not flat))

    def guesses(self, flat: bool) -> Iterator[_Guess]:
        (low, high), piled = self.pile, self.piled
        if self.rows.weight[piled].sum() > _SHARES[0] * self.rows.n and not piled.all():
            at = high - _BEYOND if low < -OPEN / 2 else low + _BEYOND if high > OPEN / 2 else None
            yield self._guess(
                piled, True, flat, ((low + high) / 2 if at is None else at, 0, PILE_REACH / 6)
            )
        for side, share in product((-1, 1), _SHARES):
            ends = side * self.errors / self._widths(flat)
            if (second := ends > np.quantile(ends, 1 - share)).sum() >= _FEWEST:
                x, y = (v[second] - v[second].mean() for v in (self.location, self.values))
                slope = (x @ y + 0.1) / (x @ x + 0.1)
                offset = np.mean((self.values - slope * self.location)[second])
                yield self._guess(
                    second, False, flat, (offset, slope, (y - slope * x).std() + 0.01)
                )

    def _moved(
        self, likelihood: Regression, outputs: list[Any], state: Floats
    ) -> tuple[float, Floats]:
        """The log likelihood after the noise has moved, and the derivatives of the misfit."""
        tape = blank(2 * len(outputs), len(self.values))
        tape[: len(outputs), : len(self.values)] = np.broadcast_arrays(*outputs)
        misfit = move_noise(likelihood.bind(self.rows), self.rng, tape, state, 1)
        fit = likelihood.log_constant(self.rows, state[:1])[0] - misfit
        return float(fit), tape[len(outputs) :].sum(axis=1, dtype=float) / self.rows.n

    def adjusted(self, guess: _Guess, n_rounds: int) -> _Guess:
        """By Metropolis on the noise, and expectation-maximisation on the chance."""
        state, odds = guess.state.copy(), guess.logit
        for _ in range(n_rounds):
            outputs = [
                self.location + guess.move,
                odds + guess.leaning,
                self.scale * (not guess.flat),
            ]
            fit, slopes = self._moved(guess.likelihood, outputs, state)
            odds = logit(np.clip(expit(odds) - slopes[1], 1e-3, 0.999))
        return guess._replace(state=state, logit=odds, fit=fit)

    def best(self) -> _Guess | None:
        """None unless it gains enough."""
        # The scale may have grown where the second component is common, so it is also tried flat.
        guesses = (*self.guesses(flat=False), *self.guesses(flat=True))
        tried = [self.adjusted(guess, _ROUNDS[0]) for guess in guesses]
        if not tried:
            return None
        # A narrow normal can pass for a pile, so the pile has the benefit of what BIC spares it.
        spared = 1.5 * np.log(self.rows.n)
        best = max(tried, key=lambda guess: guess.fit + spared * guess.likelihood.pile)
        best = self.adjusted(best, _ROUNDS[1])
        before = self._moved(NOISES["auto"], [self.location, self.scale], self.state.copy())[0]
        return best if best.fit - before > _PROMISING * self.least_gain(self.rows.n) else None

    def least_gain(self, n: float) -> float:
        """The offsets of a few groups look like modes, so chance gives more the more they share."""
        return float(np.log(max(n, 400)) * (1 + self.kinship * n) + _GAIN * n)


def _start(plan: Plan, model: Model, chain: Chain, guess: _Guess) -> Population:
    """The chain's last draw, with a second component that has the same chance in every row."""
    theta = np.zeros((1, model.network.n_weights))
    named = model.network.named_weights(theta)
    for name, weights in plan.model.network.named_weights(chain.draws.theta[-1:]).items():
        named[name][:] = weights
    named["output_bias"] += guess.move
    named["second_bias"] += guess.logit
    model.network.shrink_noise(theta, not guess.flat)
    return Population(theta, model.prior.typical_variances(theta), guess.state[None])


def _resumed(
    rows: Rows,
    sampler: Sampler,
    model: Model,
    n_steps: int,
    n_draws: int,
    seed: int,
    start: Population,
) -> Chain:
    if sampler == HYBRID:  # whose own burn-in is for a state that is near the posterior
        start = run_chain(rows, sampler, model, 1 + n_steps // 2, 1, seed + 1, (start, False)).draws
    return run_chain(rows, sampler, model, n_steps, n_draws, seed, (start, False))


def _with_pile(plan: Plan, guess: _Guess) -> Plan:
    """Off any grid and limit, the units have to know a pile's very value."""
    units, row = plan.data.units, _commonest(plan.rows).argmax()
    if not guess.likelihood.pile or units is None or units.support.step:
        return plan
    if abs(plan.rows.y[:, row]).max() > OPEN / 2:
        return plan
    pile = float(plan.data.table.y[row])
    guess.state[OFFSET] = units.apply(np.array(pile))
    return replace(plan, data=replace(plan.data, units=units._replace(pile=pile)))


def with_second_component(first: Run, n_jobs: int | None, verbose: bool = False) -> Run:
    """The chains carried on under two components, or else the run as it is."""
    plan, kept = first.plan, first.kept
    if plan.model.likelihood != NOISES["auto"]:
        return first
    with one_blas_thread():
        screen = _Screen(plan, max(kept, key=lambda chain: chain.log_likelihood.mean()))
        guess = screen.best()
    if guess is None:
        return first
    model = plan.model.under(guess.likelihood)
    second = replace(_with_pile(plan, guess), model=model)
    settings = plan.sampler, model, plan.n_steps, plan.n_draws
    starts = (_start(plan, model, chain, guess) for chain in islice(cycle(kept), plan.n_chains))
    seeds = draw_seeds(plan.seed + 1, plan.n_chains)
    tasks = [
        Task(_resumed, (plan.rows,), (*settings, *each)) for each in zip(seeds, starts, strict=True)
    ]
    label = "Sampling a second component" if verbose else None
    last = Run(second, raise_first(run_tasks(tasks, n_jobs, progress=label)))
    before, after = (np.mean([c.log_likelihood for c in run.kept]) for run in (first, last))
    return last if after - before > screen.least_gain(plan.rows.n) else first
