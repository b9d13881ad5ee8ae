"""Peers with a density, for numeric tables, each set up as its own documentation advises.

``forecaster(X, y, X_new, y_new, seed)`` returns the mean, quantiles at `LEVELS`, and the log
density of ``y_new``. A method that has no such thing gives NaN.
"""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbms.metrics import CRPS_LEVELS

from .harness import CORES

#: The 90% interval, then the quantiles for CRPS.
LEVELS = np.array([0.05, 0.95, *CRPS_LEVELS])
#: An exact Gaussian process is cubic in its rows, so it gets a random subset this large.
GP_ROWS = 1500


def from_skbms(model, X_new, y_new, levels=LEVELS):
    density = model.log_predictive_density(X_new, y_new)
    return model.predict(X_new), model.predict_quantiles(X_new, levels), density


def _normal(mean, sd, y_new):
    return mean, norm.ppf(LEVELS, mean[:, None], sd[:, None]), norm.logpdf(y_new, mean, sd)


def gaussian_process(X, y, X_new, y_new, seed):
    rows = np.random.default_rng(seed).permutation(len(y))[:GP_ROWS]
    kernel = ConstantKernel() * RBF(np.ones(X.shape[1])) + WhiteKernel(0.1)
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    return _normal(*model.fit(X[rows], y[rows]).predict(X_new, return_std=True), y_new)


def ngboost(X, y, X_new, y_new, seed):
    from ngboost import NGBRegressor

    model = NGBRegressor(
        n_estimators=2000, early_stopping_rounds=50, random_state=seed, verbose=False
    )
    fitted = model.fit(X, y).pred_dist(X_new, max_iter=model.best_val_loss_itr + 1).params
    return _normal(fitted["loc"], fitted["scale"], y_new)


def mlp(X, y, X_new, y_new, seed, **parameters):
    parameters = {"max_iter": 2000, "random_state": seed} | parameters
    model = make_pipeline(StandardScaler(), MLPRegressor(**parameters))
    mean = model.fit(X, (y - y.mean()) / y.std()).predict(X_new) * y.std() + y.mean()
    return _normal(mean, np.full(len(mean), np.nan), y_new)


def bde(X, y, X_new, y_new, seed):
    """The regression example in its README."""
    from bde import BdeRegressor
    from bde.loss import GaussianNLL

    scaler = StandardScaler().fit(X)
    model = BdeRegressor(
        hidden_layers=[16, 16],
        n_members=4 * CORES,
        seed=seed,
        loss=GaussianNLL(),
        epochs=200,
        warmup_steps=5000,
        n_samples=2000,
        n_thinning=2,
        patience=10,
    )
    model.fit(scaler.transform(X), (y - y.mean()) / y.std())
    raw = np.asarray(model.predict(scaler.transform(X_new), raw=True), float).reshape(
        -1, len(X_new), 2
    )
    means, sds = raw[..., 0] * y.std() + y.mean(), (np.logaddexp(0, raw[..., 1]) + 1e-6) * y.std()
    density = logsumexp(norm.logpdf(y_new, means, sds), axis=0) - np.log(len(raw))
    samples = np.random.default_rng(seed).normal(means, sds)
    return means.mean(axis=0), np.quantile(samples, LEVELS, axis=0).T, density
