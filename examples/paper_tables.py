"""Tables 2, 3 and 4 of Kingston, Maier and Lambert (2008) on a later record, beside our default.

python examples/paper_tables.py murray_daily.csv
"""

import sys

import murray
import pandas as pd

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, GAMLPRegressor, metrics
from skbms.diagnostics import check_redundancy

if len(sys.argv) != 2:
    sys.exit(__doc__)
X, y, X_late, y_late = murray.load(sys.argv[1])
SIZES, cut = (2, 4, 6, 8, 10), int(0.8 * len(y))


def accuracy(model, X, y, label):
    r2 = y.corr(pd.Series(model.predict(X), y.index)) ** 2
    return {f"{label} RMSE": -metrics.neg_rmse(model, X, y), f"{label} r2": r2}


def show(title, rows):
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("units").round(2)
    print(f"\n{title}\n{table.to_string()}", flush=True)


# The conventional route: the pure genetic algorithm, stopped early on the last fifth.
network = {"activation": "tanh", "input_transform": None, "random_state": 0}
pure = network | {"local_search": False, "early_stopping": True}
genetic = {size: GAMLPRegressor(size, **pure).fit(X, y) for size in SIZES}
rows = {
    s: {"AIC": m.aic_, "BIC": m.bic_} | accuracy(m, X[cut:], y[cut:], "test")
    for s, m in genetic.items()
}
show("Table 2. Conventional selection", rows)

# The paper's Bayesian route, on the same four fifths, with every row taken as independent.
recipe = {"sampler": "am", "prior": "uniform", "effective_n_samples": None, "random_state": 0}
bayesian = {
    size: BayesianMLPRegressor(size, n_jobs=-1, **recipe).fit(X[:cut], y[:cut]) for size in SIZES
}
ranked = sorted(SIZES, key=lambda size: -bayesian[size].log_evidence_)
rows = {
    size: {
        "2 ln BF": 2 * (bayesian[ranked[0]].log_evidence_ - bayesian[size].log_evidence_),
        "its error": 2 * bayesian[size].log_evidence_se_,
        "converged": bayesian[size].evidence_converged_,
        "redundant units": check_redundancy(bayesian[size]).n_redundant,
    }
    for size in ranked
}
show("Table 3. Bayes factors by adaptive Metropolis and Chib-Jeliazkov", rows)

rows = {
    size: accuracy(bayesian[size], X_late, y_late, "Bayesian")
    | accuracy(genetic[size], X_late, y_late, "genetic")
    for size in SIZES
}
show("Table 4. The later years", rows)

search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), n_jobs=-1).fit(X, y)
size = str(search.best_params_["hidden_layer_sizes"])
show("The default search, on the later years", {size: accuracy(search, X_late, y_late, "Bayesian")})
