"""Will dissolved oxygen in the Goulburn River fall below 4 mg/L in the coming week?

    python examples/oxygen.py mdba_405232C_mccoy_bridge_historical.csv

docs/classes.md walks through this file.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import brier_score_loss
from tutorial import read_export

from skbms import BayesianMLPClassifier, plot

if len(sys.argv) != 2:
    sys.exit(__doc__)

# [fit]
LIMIT = 4  # mg/L
daily = read_export(sys.argv[1]).asfreq("D")
X = daily[["oxygen", "temperature", "flow"]]
X = pd.concat([X, X.diff(3).add_suffix("_change")], axis=1)
lowest = daily["oxygen"].rolling(7).min().shift(-7).dropna()  # of the next seven days
y = (lowest < LIMIT).map({True: "low", False: "fine"})
train, test = y[:"2019-12-24"], y["2020":]  # a week apart
model = BayesianMLPClassifier(random_state=0, n_jobs=-1).fit(X.loc[train.index], train)

# [verify]
chance = model.predict_proba(X.loc[test.index])[:, 1]  # of classes_[1], which is "low"
usual = [(train == "low").mean()] * len(test)
ours, climate = (brier_score_loss(test, p, pos_label="low") for p in (chance, usual))
print(f"Brier score {ours:.3f}, against {climate:.3f} for the usual rate")
display = plot.ReliabilityDisplay.from_estimator(model, X.loc[test.index], test, label="low")

today = X.dropna(how="all").tail(1)
chance, (low, high) = model.predict_proba(today)[0, 1], model.predict_proba_interval(today)[0, 1]
print(f"Chance of low oxygen this week: {chance:.1%} ({low:.1%} to {high:.1%})")
# [done]
Path("demo-output").mkdir(exist_ok=True)
display.figure_.savefig("demo-output/oxygen.png")
