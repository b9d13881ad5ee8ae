"""The same network and priors in JAX, for the peers that take a log density.

Import this only inside an isolated process: JAX sizes its thread pool once.
"""

from contextlib import contextmanager

import blackjax
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from blackjax.smc import resampling
from numpyro.infer import MCMC, NUTS, Predictive
from scipy.special import gammaln

from .harness import fastest, timed

SHAPE, RATE = 0.05, 0.0005  # of the noise precision's gamma prior


def prior_sd(n_inputs, size):
    """Of the flat weight vector under prior="gaussian"."""
    unit = [n_inputs**-0.5] * n_inputs + [1.0]
    return np.array(unit * size + [(2 / size) ** 0.5] * size + [1.0])


def network(theta, X, size, xp=jnp):
    hidden = theta[: -size - 1].reshape(size, -1)
    return xp.tanh(X @ hidden[:, :-1].T + hidden[:, -1]) @ theta[-size - 1 : -1] + theta[-1]


def log_likelihood(theta, X, y, size, xp=jnp):
    """With the noise precision integrated out."""
    half, squares = len(y) / 2, xp.sum((y - network(theta, X, size, xp)) ** 2)
    constant = SHAPE * np.log(RATE) - gammaln(SHAPE) + gammaln(SHAPE + half)
    return constant - half * np.log(2 * np.pi) - (SHAPE + half) * xp.log(RATE + squares / 2)


def gradient_seconds(X, y, theta, size, count):
    """Inside one compiled loop, so that dispatch is not counted."""
    gradient = jax.grad(lambda t, X, y: jnp.sum((y - network(t, X, size)) ** 2))

    @jax.jit
    def loop(theta, X, y):
        return jax.lax.fori_loop(0, count, lambda _, t: t - 1e-9 * gradient(t, X, y), theta)

    arrays = [jnp.asarray(a, jnp.float32) for a in (theta, X, y)]
    return fastest(lambda: loop(*arrays).block_until_ready()) / count


def smc_evidence(X, y, size, seed, n_particles=500):
    """Adaptive tempered SMC with HMC, its mass and step tuned from the particles."""
    sd = jnp.asarray(prior_sd(X.shape[1], size))
    X, y = jnp.asarray(X, jnp.float32), jnp.asarray(y, jnp.float32)

    def sampler(step_size, inverse_mass):
        tuning = {
            "step_size": step_size,
            "inverse_mass_matrix": inverse_mass,
            "num_integration_steps": 20,
        }
        return blackjax.adaptive_tempered_smc(
            lambda t: -0.5 * jnp.sum((t / sd) ** 2),
            lambda t: log_likelihood(t, X, y, size),
            blackjax.hmc.build_kernel(),
            blackjax.hmc.init,
            {name: jnp.asarray(value)[None] for name, value in tuning.items()},
            resampling.systematic,
            0.7,
            num_mcmc_steps=5,
        )

    @jax.jit
    def step(key, state, step_size):
        state, info = sampler(step_size, state.particles.var(axis=0)).step(key, state)
        return state, info.log_likelihood_increment, info.update_info.acceptance_rate.mean()

    key, first = jax.random.split(jax.random.key(seed))
    start = sampler(0.1, sd**2).init(sd * jax.random.normal(first, (n_particles, len(sd))))
    compiled, compiling = timed(lambda: step.lower(key, start, 0.1).compile())

    def run(key=key, state=start, step_size=0.1, total=0.0):
        while state.lmbda < 1:
            key, now = jax.random.split(key)
            state, increment, acceptance = compiled(now, state, step_size)
            total += float(increment)
            step_size *= float(np.exp(1.5 * (np.nan_to_num(float(acceptance)) - 0.75)))
        return total

    return *timed(run), compiling


def _model(X, y, size):
    theta = numpyro.sample("theta", dist.Normal(0, prior_sd(X.shape[1], size)))
    precision = numpyro.sample("precision", dist.Gamma(SHAPE, RATE))
    numpyro.sample("y", dist.Normal(network(theta, X, size), precision**-0.5), obs=y)


def run_nuts(model, *args, n_draws=1000):
    """Two chains at once. Returns draws, seconds, and the first run's extra for compiling."""
    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=n_draws, num_chains=2, progress_bar=False)

    def run():
        mcmc.run(jax.random.key(0), *args)
        return jax.block_until_ready(mcmc.get_samples(group_by_chain=True))

    with compile_clock() as compiling:
        draws, seconds = timed(run)
    return {k: np.asarray(v) for k, v in draws.items()}, seconds - sum(compiling), sum(compiling)


@contextmanager
def compile_clock():
    """Collects the durations of JAX's tracing, lowering and compiling."""
    spans = []

    def listen(event, start, end, **_):
        if "/compile/" in event:
            while spans and spans[-1][0] >= start:  # nested in this one
                spans.pop()
            spans.append((start, end))

    jax.monitoring.register_event_time_span_listener(listen)
    durations = []
    yield durations
    durations += [end - start for start, end in spans]


def nuts_network(X, y, size):
    return run_nuts(lambda: _model(jnp.asarray(X), jnp.asarray(y), size))


def interval_seconds(X, widths, n_draws=500):
    """Predictive intervals as NumPyro's examples make them: sample, then take percentiles.

    The network has a mean and a scale. Its weights are random, which does not affect the time.
    """
    shapes = list(zip((X.shape[1], *widths), (*widths, 2), strict=True))

    def model(values):
        for k, shape in enumerate(shapes):
            weights = numpyro.sample(f"w{k}", dist.Normal().expand(shape))
            bias = numpyro.sample(f"b{k}", dist.Normal().expand(shape[1:]))
            values = (jax.nn.relu(values) if k else values) @ weights + bias
        numpyro.sample("y", dist.Normal(values[:, 0], jax.nn.softplus(values[:, 1])))

    draws = Predictive(model, num_samples=n_draws)(jax.random.key(0), X[:1])
    predictive = Predictive(model, {k: v for k, v in draws.items() if k != "y"}, parallel=True)
    sample = jax.jit(lambda key, X: predictive(key, X)["y"])
    batches = np.split(X, len(X) // 2000)
    return fastest(
        lambda: [np.percentile(sample(jax.random.key(0), b), [5, 95], axis=0) for b in batches], 3
    )


def nuts_random_intercept(scores, repeat):
    """The model and priors of skbms's method="random_intercept", non-centred."""
    spread, (n, m) = scores.std(ddof=1), scores.shape

    def model():
        means = numpyro.sample("means", dist.Normal(scores.mean(), 2.5 * spread).expand([m]))
        sd = numpyro.sample("sd", dist.Exponential(1 / spread).expand([3]))
        folds = numpyro.sample("folds", dist.Normal().expand([n]))
        repeats = numpyro.sample("repeats", dist.Normal().expand([repeat.max() + 1]))
        effects = sd[1] * folds + sd[2] * repeats[repeat]
        numpyro.sample("scores", dist.Normal(means + effects[:, None], sd[0]), obs=scores)

    return run_nuts(model, n_draws=4000)
