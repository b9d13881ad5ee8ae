"""The genetic algorithm against textbook DEAP and against MLPRegressor."""

import random

import numpy as np
from deap import algorithms, base, creator, tools
from sklearn.neural_network import MLPRegressor

from skbms import GAMLPRegressor

from .forecasters import mlp
from .harness import UCI, isolated, resumable, table, timed, uci_split, warm_up

UNITS, POPULATION = 8, 100


def _standardised(name):
    return [(a - a.mean(axis=0)) / a.std(axis=0) for a in table(name)]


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
        model = GAMLPRegressor(UNITS, random_state=0, **parameters)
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
        ("skbms, default", np.nan, *best_of_three(ours)),
    ]


def genetic_training(quick):
    for name in ("teacher", "concrete")[: 1 if quick else None]:
        for method, count, error, seconds in isolated(_training, name, cores=1):
            yield {
                "data": name,
                "method": method,
                "training RMSE": error,
                "seconds": seconds,
                "generations per second": count / seconds,
            }


@resumable
def _held_out(name, n_splits):
    errors = []
    for split in range(n_splits):
        X, y, X_new, y_new = data = uci_split(name, split)
        same = {
            "hidden_layer_sizes": (10,),
            "activation": "tanh",
            "solver": "lbfgs",
            "max_iter": 200,
        }
        predictions = [
            GAMLPRegressor(random_state=split).fit(X, y).predict(X_new),
            mlp(*data, split, **same)[0],
            mlp(*data, split, max_iter=200)[0],
        ]
        errors.append([_rmse(prediction, y_new) for prediction in predictions])
    return np.mean(errors, axis=0)


def genetic_held_out(quick):
    names = (
        "`GAMLPRegressor()`",
        "`MLPRegressor`, same shape, L-BFGS",
        "`MLPRegressor()`, 100 ReLU units",
    )
    for name in UCI[: 1 if quick else None]:
        errors = isolated(_held_out, name, 2 if quick else 20, cores=1)
        yield {"table": name} | dict(zip(names, errors, strict=True))


STUDIES = {s.__name__: s for s in (genetic_training, genetic_held_out)}
