"""Law's (2021) comparison on synthetic cubic data, with our two networks added.

The post gives the form of its data but not its coefficients, so these are our own.
"""

from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from skbms import BayesianMLPRegressor, GAMLPRegressor, compare_models, compare_scores, plot


def true_terms(X):
    return X ** [1, 2, 3]


rng = np.random.default_rng(0)
X = rng.normal(size=(1000, 3))
y = true_terms(X) @ [2.0, 1.0, 1.0] + rng.normal(size=1000)
models = {
    "linear": LinearRegression(),
    "true polynomial": make_pipeline(FunctionTransformer(true_terms), LinearRegression()),
    "random forest": RandomForestRegressor(random_state=0),
    "Bayesian network": BayesianMLPRegressor(random_state=0),
    "genetic network": GAMLPRegressor(random_state=0),
}
folds = KFold(5, shuffle=True, random_state=0)
ours = compare_models(
    models, X, y, cv=folds, scoring="neg_root_mean_squared_error", transform="log", n_jobs=-1
)
scores = dict(zip(ours.models, ours.scores.T, strict=True))
blog = compare_scores(
    scores, greater_is_better=False, method="random_intercept", priors="blog", transform="log"
)
for title, result in (("The default", ours), ("The blog's model", blog)):
    print(f"{title}\n{result}\n{result.contrast('true polynomial', 'linear')}\n")

output = Path("demo-output")
output.mkdir(exist_ok=True)
displays = {
    "scores": plot.ScoresDisplay.from_comparison(ours),
    "posteriors": plot.PosteriorDisplay.from_comparison(ours),
    "contrast": plot.ContrastDisplay.from_comparison(
        ours, "Bayesian network", "true polynomial", rope=0.05
    ),
}
for name, display in displays.items():
    display.figure_.savefig(output / f"blog-{name}.png")
