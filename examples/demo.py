"""Size a network on a synthetic river, verify its forecasts, and save the plots."""

from pathlib import Path

from skbms import BayesFactorSearchCV, BayesianMLPRegressor, metrics, plot
from skbms.datasets import make_river

river = make_river(2000, random_state=0)
X, y = river.data[:1500], river.target[:1500]
X_new, y_new = river.data[1507:], river.target[1507:]  # after a gap of one lead time

print("A synthetic river: salinity 7 days ahead. The first run also compiles, once.")
search = BayesFactorSearchCV(BayesianMLPRegressor(random_state=0), n_jobs=-1, verbose=1).fit(X, y)
print(f"\n{search.summary()}\n\nOn {len(y_new)} held-out days:")
scores = {
    "RMSE": -metrics.neg_rmse(search, X_new, y_new),
    "CRPS": -metrics.neg_crps(search, X_new, y_new),
    "Skill against persistence": metrics.make_skill_scorer(0)(search, X_new, y_new),
    "Share inside the 90% interval": metrics.interval_coverage(search, X_new, y_new),
}
for name, value in scores.items():
    print(f"  {name:30}{value:7.2f}")

output = Path("demo-output")
output.mkdir(exist_ok=True)
forecast = plot.ForecastDisplay.from_estimator(search, X_new, y_new)
forecast.ax_.set(xlabel="Held-out day", ylabel="Salinity a week ahead (synthetic)")
displays = {
    "forecast": forecast,
    "evidence": plot.EvidenceDisplay.from_estimator(search),
    "calibration": plot.CalibrationDisplay.from_estimator(search, X_new, y_new),
}
for name, display in displays.items():
    display.figure_.savefig(output / f"{name}.png")
print(f"\nPlots are in {output}/")
