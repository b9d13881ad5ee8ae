"""On a synthetic river: size a network, verify its forecasts, and issue today's."""

from pathlib import Path

import pandas as pd

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, LagForecaster, plot
from skbms.datasets import make_river

LIMIT = 850

river = make_river(1200, random_state=0)
record = pd.DataFrame(river.data, river.dates, river.feature_names)
lags = {"salinity": [0, 1], "salinity_upstream": [0, 3], "flow": [0, 3]}
forecaster = LagForecaster("salinity", range(1, 8), lags, n_jobs=-1, random_state=0, verbose=1)
print("A synthetic river's salinity, up to 7 days ahead. The first run also compiles, once.")

print("\nHow big a network does the seventh day need?")
search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), n_jobs=-1)
print(search.fit(*forecaster.examples(record[:"2001"], lead=7)).summary())

print("\nHow good have its forecasts been since 2002?")
forecaster.set_params(estimator=BayesianMLPRegressor(**search.best_params_)).fit(record[:"2001"])
hindcast = forecaster.hindcast(record, start="2002", threshold=LIMIT)
print(hindcast)

print("\nToday's forecast, with 90% intervals:")
print(forecaster.forecast(record, threshold=LIMIT).round(2).to_string())
peaks = forecaster.sample_paths(record, random_state=0).max(axis=0)
print(f"Chance of passing {LIMIT} on any day of the week: {(peaks > LIMIT).mean():.0%}")

output = Path("demo-output")
output.mkdir(exist_ok=True)
plot.EvidenceDisplay.from_estimator(search).figure_.savefig(output / "evidence.png")
page = plot.OutlookDisplay.from_forecaster(forecaster, record, hindcast)
page.figure_.savefig(output / "outlook.png")
print(f"\nPlots are in {output}/")
