"""The genetic algorithm against textbook DEAP and against MLPRegressor."""

import random
from itertools import product

import numpy as np
from deap import algorithms, base, creator, tools
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPRegressor

from skbms import GAMLPRegressor

from . import data
from .forecasters import mlp
from .harness import cpu_timed, each, isolated, resumable, table, timed, typical, warm_up
from .trees import encoded

UNITS, POPULATION = 8, 100


def _standardised(name):
    arrays = make_friedman1(2000, noise=1, random_state=0) if name == "friedman1" else table(name)
    return [(a - a.mean(axis=0)) / a.std(axis=0) for a in arrays]


def _rmse(a, b):
    return float(np.sqrt(np.mean((a - b) ** 2)))


def _textbook(X, y, n_generations):
    def loss(individual):
        theta = np.array(individual)
        hidden = theta[: -UNITS - 1].reshape(UNITS, -1)
        output = np.tanh(X @ hidden[:, :-1].T + hidden[:, -1]) @ theta[-UNITS - 1 : -1] + theta[-1]
        return (np.mean((y - output) ** 2),)

    random.seed(0)
    creator.create("Loss", base.Fitness, weights=(-1.0,))
    creator.create("Individual", list, fitness=creator.Loss)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", loss)
    toolbox.register("mate", tools.cxBlend, alpha=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.1, indpb=0.05)
    toolbox.register("select", tools.selTournament, tournsize=3)
    size = UNITS * (X.shape[1] + 2) + 1
    population = [
        creator.Individual(random.gauss(0, 0.2) for _ in range(size)) for _ in range(POPULATION)
    ]
    hall = tools.HallOfFame(1)
    algorithms.eaSimple(
        population, toolbox, 0.8, 1.0, n_generations, halloffame=hall, verbose=False
    )
    return hall[0].fitness.values[0] ** 0.5


@resumable
def _training(name):
    warm_up()
    (X, y), count = _standardised(name), 300

    def ours(**parameters):
        model = GAMLPRegressor(
            UNITS, activation="tanh", input_transform=None, random_state=0, **parameters
        )
        return _rmse(model.fit(X, y).predict(X), y)

    def best_of_three(function, *args, **kwargs):
        return min((timed(function, *args, **kwargs) for _ in range(3)), key=lambda run: run[1])

    def restarts():
        fits = (
            MLPRegressor(
                hidden_layer_sizes=(UNITS,), activation="tanh", solver="lbfgs", random_state=k
            )
            for k in range(10)
        )
        return min(_rmse(model.fit(X, y).predict(X), y) for model in fits)

    pure = {"local_search": False, "population_size": POPULATION, "n_generations": count}
    return [
        ("textbook DEAP", count, *best_of_three(_textbook, X, y, count)),
        ("skbms, `local_search=False`", count, *best_of_three(ours, **pure)),
        ("best of ten L-BFGS `MLPRegressor`", np.nan, *best_of_three(restarts)),
        ("skbms", np.nan, *best_of_three(ours)),
    ]


def genetic_training(quick):
    for name in ("teacher", "concrete", "friedman1")[: 1 if quick else None]:
        for method, count, error, seconds in isolated(_training, name, cores=1):
            yield {
                "data": name,
                "method": method,
                "training RMSE": error,
                "seconds": seconds,
                "generations per second": count / seconds,
            }


@resumable
def _held_out(name, seed):
    warm_up()
    X, y, X_new, y_new = data.split("tables", name, seed=seed)
    ours, seconds = cpu_timed(GAMLPRegressor(random_state=0).fit, X, y)
    A, B = encoded(X, X_new)
    (theirs, *_), their_seconds = cpu_timed(mlp, A, y, B, y_new, 0, max_iter=200)
    return _rmse(ours.predict(X_new), y_new) / _rmse(theirs, y_new), seconds, their_seconds


def genetic_held_out(quick):
    names = np.array(data.names("tables")[: 2 if quick else None])
    runs = each(_held_out, list(product(names.tolist(), data.SEEDS)))
    ratios, ours, theirs = np.reshape(runs, (len(names), -1, 3)).mean(axis=1).T
    yield {
        "tables won": f"{(ratios < 1).sum()} of {len(names)}",
        "RMSE ratio: mean": typical(ratios),
        "median": np.median(ratios),
        "lost on": ", ".join(
            f"{n} ({r:.2f})" for n, r in zip(names, ratios, strict=True) if r >= 1
        ),
        "median CPU seconds": np.median(ours),
        "`MLPRegressor`'s": np.median(theirs),
    }


STUDIES = {s.__name__: s for s in (genetic_training, genetic_held_out)}
