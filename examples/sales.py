"""From a raw table with dates and categories to a forecast, its explanation and a comparison.

    python examples/sales.py

The table is synthetic. docs/explaining.md walks through this file.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

from skbms import BayesianMLPRegressor, compare_forecasts, inspection, plot

rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=800).repeat(2)
table = pd.DataFrame({"day": days.astype(str), "store": ["harbour", "high street"] * 800})
table["price"] = rng.uniform(4, 8, 1600).round(2)
table["offer"] = rng.choice(["none", "leaflet", "window"], 1600, p=[0.7, 0.2, 0.1])
summer = np.sin(2 * np.pi * (days.day_of_year - 100) / 365) * (table["store"] == "harbour")
lift = table["offer"].map({"none": 0, "leaflet": 0.15, "window": 0.35})
log_demand = 5 - 0.2 * table["price"] + 0.4 * summer + 0.3 * (days.day_of_week > 4) + lift
table["sold"] = rng.poisson(np.exp(log_demand + np.arange(1600) / 8000))

# [fit]
X, y, past = table.drop(columns="sold"), table["sold"], table["day"] < "2023-10"
model = BayesianMLPRegressor(random_state=0, n_jobs=-1).fit(X[past], y[past])
row = X.loc[[1485]]
print(row, model.predict_interval(row), inspection.explain(model, row), sep="\n")

# [plots]
displays = {
    "row": plot.ExplanationDisplay.from_estimator(model, row),
    "rows": plot.BeeswarmDisplay.from_estimator(model, X[past].sample(40, random_state=0)),
    "surface": plot.SurfaceDisplay.from_estimator(model, X[past], ["price", "offer"]),
}

# [decide]
typical = model.predict_draws(row.assign(offer="window")) - model.predict_draws(
    row.assign(offer="none")
)
gain = 2.0 * typical[0] - 30  # a sale earns 2, and dressing the window costs 30
print(f"The window pays with probability {(gain > 0).mean():.2f}.")
print(f"Expected loss: {(-gain).clip(0).mean():.1f} if we do it, {gain.clip(0).mean():.1f} if not.")

demand, stock = model.sample_y(row, 2000, random_state=0)[0], np.arange(200)[:, None]
loss = 2.0 * (demand - stock).clip(0) + 0.5 * (stock - demand).clip(0)  # lost sales, and waste
print(f"The stock with the least expected loss is {loss.mean(axis=1).argmin()}.")

# [compare]
calendar = {"day": days.to_julian_date(), "weekday": days.day_of_week, "season": days.day_of_year}
numbers = X.assign(**calendar).astype({"store": "category", "offer": "category"})
boosting = HistGradientBoostingRegressor(loss="poisson").fit(numbers[past], y[past])
errors = {"skbms": model.predict(X[~past]), "boosting": boosting.predict(numbers[~past])}
losses = pd.DataFrame({name: abs(y[~past] - each) for name, each in errors.items()})
print(compare_forecasts(losses.assign(day=X["day"])))

# [done]
Path("demo-output").mkdir(exist_ok=True)
for name, display in displays.items():
    display.figure_.savefig(f"demo-output/sales-{name}.png", dpi=80)
