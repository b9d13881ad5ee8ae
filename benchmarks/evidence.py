"""The evidence and the sampler: against peers, on a synthetic table whose truth is known."""

import numpy as np

from skbms import BayesianMLPRegressor

from .harness import CORES, PLAIN, TWO_DEVICES, isolated, resumable, table, timed, warm_up

TRUTH = 157.86  # teacher, 4 units: importance sampling at the mode, times its symmetric copies
NAUTILUS_SECONDS = 120
MODEL = PLAIN | {"hidden_layer_sizes": 4, "prior": "gaussian"}


@resumable
def _ours(seed):
    warm_up()
    X, y = table("teacher")
    model = BayesianMLPRegressor(random_state=seed, n_jobs=CORES, **MODEL)
    seconds = timed(model.fit, X, (y - y.mean()) / y.std())[1]
    return model.log_evidence_, seconds, model.log_evidence_se_


def _seeds(count):
    return np.array([_ours(seed) for seed in range(count)])


@resumable
def _blackjax(seed):
    from .jax_peers import smc_evidence

    return smc_evidence(*table("teacher"), 4, seed)


@resumable
def _nautilus():
    from nautilus import Sampler
    from scipy.special import ndtri

    from .jax_peers import log_likelihood, prior_sd

    (X, y), sd = table("teacher"), prior_sd(13, 4)
    sampler = Sampler(
        lambda u: ndtri(u) * sd,
        lambda t: log_likelihood(t, X, y, 4, np),
        len(sd),
        seed=0,
        pool=(None, CORES),
    )
    finished, seconds = timed(sampler.run, timeout=NAUTILUS_SECONDS)
    return sampler.log_z, seconds, finished


def evidence_peers(quick):
    def row(method, runs, compiling=np.nan):
        errors = runs[:, 0] - TRUTH
        return {
            "method": method,
            "runs": len(runs),
            "within 1 nat": int((abs(errors) <= 1).sum()),
            "RMS error (nats)": np.sqrt(np.mean(errors**2)),
            "seconds": runs[:, 1].mean(),
            "compiling (s)": compiling,
        }

    runs = isolated(_seeds, 2 if quick else 20)
    covered = int((abs(runs[:, 0] - TRUTH) <= 2 * runs[:, 2]).sum())
    yield row("skbms", runs) | {"within two stated errors": covered}
    if quick:
        return
    runs = np.array([isolated(_blackjax, seed) for seed in range(3)])
    yield row("BlackJAX tempered SMC", runs, runs[:, 2].mean())
    *run, finished = isolated(_nautilus)
    yield row("nautilus" if finished else "nautilus, stopped unfinished", np.array([run]))


@resumable
def _draws():
    from numpyro.diagnostics import effective_sample_size

    from . import jax_peers

    def effective(predictions):  # shaped (chain, draw, row)
        return np.median(effective_sample_size(predictions))

    warm_up()
    X, y = table("teacher")
    rows = X[:100]
    model = BayesianMLPRegressor(random_state=0, n_jobs=CORES, n_chains=2, n_draws=1000, **MODEL)
    seconds = timed(model.fit, X, y)[1]
    named = model.posterior_
    hidden = (
        np.einsum("cdhi,ni->cdnh", named["hidden_weights"], rows) + named["hidden_bias"][:, :, None]
    )
    ours = effective(
        np.einsum("cdnh,cdh->cdn", np.tanh(hidden), named["output_weights"])
        + named["output_bias"][..., None]
    )
    draws, nuts_seconds, compiling = jax_peers.nuts_network(X, y, 4)
    theirs = effective(
        np.array([[jax_peers.network(t, rows, 4, np) for t in c] for c in draws["theta"]])
    )
    return [("skbms", ours, seconds, np.nan), ("NumPyro NUTS", theirs, nuts_seconds, compiling)]


def effective_draws(quick):
    for method, count, seconds, compiling in isolated(_draws, **TWO_DEVICES):
        yield {
            "method": method,
            "effective draws of 2,000": count,
            "seconds, with warm-up": seconds,
            "per second": count / seconds,
            "compiling (s)": compiling,
        }


STUDIES = {s.__name__: s for s in (evidence_peers, effective_draws)}
