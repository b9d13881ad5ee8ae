"""The evidence and the sampler: against peers, on hard tables, and from seed to seed."""

import numpy as np

from skbms import BayesFactorSearchCV, BayesianMLPRegressor
from skbms.search._race import SIZES

from .harness import CORES, TWO_DEVICES, fastest, isolated, resumable, table, timed, warm_up
from .rivers import murray_search

TRUTH = 157.86  # teacher, 4 units: importance sampling at the mode, times its symmetric copies
NAUTILUS_SECONDS = 120


@resumable
def _ours(name, seed, parameters):
    warm_up()
    X, y = table(name)
    model = BayesianMLPRegressor(random_state=seed, n_jobs=CORES, **parameters)
    seconds = timed(model.fit, X, (y - y.mean()) / y.std())[1]
    return model.log_evidence_, seconds, model.log_evidence_se_, model.evidence_converged_


def _seeds(name, count, parameters):
    return np.array([_ours(name, seed, parameters) for seed in range(count)])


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

    model = {"hidden_layer_sizes": 4, "prior": "gaussian"}
    yield row("skbms, default", isolated(_seeds, "teacher", 2 if quick else 10, model))
    if quick:
        return
    short = model | {"n_steps": 1500, "n_draws": 20}
    yield row("skbms, `n_steps=1500, n_draws=20`", isolated(_seeds, "teacher", 10, short))
    runs = np.array([isolated(_blackjax, seed) for seed in range(2)])
    yield row("BlackJAX tempered SMC", runs, runs[:, 2].mean())
    *run, finished = isolated(_nautilus)
    yield row("nautilus" if finished else "nautilus, stopped unfinished", np.array([run]))


def hard_evidence(quick):
    """Each budget takes a little under a minute."""
    cases = [("concrete", 12, 150_000), ("yacht", 6, 200_000), ("energy", 8, 110_000)]
    for name, size, n_steps in cases[: 1 if quick else None]:
        parameters = {"hidden_layer_sizes": size, "n_steps": 4000 if quick else n_steps}
        evidence, seconds, error, converged = isolated(_seeds, name, 3, parameters).T
        yield {
            "table": name,
            "units": size,
            "log evidence by seed": ", ".join(f"{value:.1f}" for value in evidence),
            "spread (sd)": evidence.std(ddof=1),
            "mean stated error": error.mean(),
            "flagged": f"{int(3 - converged.sum())} of 3",
            "seconds": seconds.mean(),
        }


@resumable
def _choice(name, seed):
    warm_up()
    X, y = table(name)
    search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=seed), n_jobs=CORES)
    seconds = timed(search.fit, X, y)[1]
    return search.best_params_["hidden_layer_sizes"], search.resolved_, seconds


def _murray_choice(seed):
    found = murray_search(seed)
    return found["units"], found["resolved"], found["seconds"]


def stable_choice(quick):
    for name in ("murray", "concrete", "energy")[: 1 if quick else None]:
        run = (_murray_choice,) if name == "murray" else (_choice, name)
        runs = [isolated(*run, seed) for seed in range(1 if quick else 10)]
        sizes, resolved, seconds = np.array(runs).T
        steps = np.searchsorted(SIZES, sizes)
        yield {
            "data": name,
            "units chosen": " ".join(f"{size:.0f}" for size in sizes),
            "within a step of the median": int(
                (abs(steps - np.sort(steps)[len(steps) // 2]) <= 1).sum()
            ),
            "resolved": int(resolved.sum()),
            "seconds": seconds.mean(),
        }


@resumable
def _draws():
    from numpyro.diagnostics import effective_sample_size

    from . import jax_peers

    def effective(predictions):  # shaped (chain, draw, row)
        return np.median(effective_sample_size(predictions))

    warm_up()
    X, y = table("teacher")
    many, rows = np.tile(X, (10, 1)), X[:100]
    model = BayesianMLPRegressor(4, prior="gaussian", random_state=0, n_jobs=CORES, n_chains=2)
    seconds = timed(model.set_params(n_steps=1000, n_draws=4000).fit, X, y)[1]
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

    model.set_params(n_draws=250).fit(X, y)
    same_count = {
        name: values[:, ::4].reshape(500, *values.shape[2:]) for name, values in draws.items()
    }
    return [
        ("skbms", ours, seconds, np.nan, fastest(lambda: model.predict_interval(many), 3)),
        (
            "NumPyro NUTS",
            theirs,
            nuts_seconds,
            compiling,
            jax_peers.interval_seconds(same_count, many, 4),
        ),
    ]


def effective_draws(quick):
    for method, count, seconds, compiling, predicting in isolated(_draws, **TWO_DEVICES):
        yield {
            "method": method,
            "effective draws": count,
            "seconds, with warm-up": seconds,
            "per second": count / seconds,
            "compiling (s)": compiling,
            "16,000 intervals from 500 draws (s)": predicting,
        }


STUDIES = {s.__name__: s for s in (evidence_peers, hard_evidence, stable_choice, effective_draws)}
