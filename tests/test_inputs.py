"""Data as people hold it, bad data, and limits, for all the estimators."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from skbms import BayesFactorSearchCV, GAMLPRegressor

from .conftest import brief, quick

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

ESTIMATORS = {
    "bayesian": quick(),
    "default": brief(2, n_steps=200),
    "genetic": GAMLPRegressor(2, n_generations=5, random_state=0),
    "search": BayesFactorSearchCV(quick(), {"hidden_layer_sizes": [0, 1]}),
}
rng = np.random.default_rng(0)
X = rng.integers(0, 20, (40, 3)).astype(float)
X[:, 2] = X[:, 2] > 9
y = np.round(X @ [1, -2, 5] + 3 * rng.normal(size=40))
frame = pd.DataFrame(X, columns=["flow", "rain", "wet"])


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return clone(ESTIMATORS[request.param])


def with_cell(values, value):
    changed = values.astype(float)
    changed.flat[7] = value
    return changed


@pytest.mark.long
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
def test_containers_and_dtypes_give_the_clean_result(estimator, tmp_path):
    np.save(tmp_path / "X.npy", X)
    forms = [
        (X.tolist(), y.tolist()),
        (X.astype(np.float32), y.astype(np.float32)),
        (X.astype(np.uint8), y.astype(int)),
        (np.asfortranarray(X), y[:, None]),
        (np.load(tmp_path / "X.npy", mmap_mode="r"), y),
        (frame.astype({"wet": bool}), pd.DataFrame({"y": y})),
        (frame.convert_dtypes(), pd.Series(y).convert_dtypes()),
        (frame.convert_dtypes(dtype_backend="pyarrow"), pd.Series(y, dtype="double[pyarrow]")),
        (pl.from_pandas(frame), pl.Series(y)),
        (pa.Table.from_pandas(frame), pa.chunked_array([y])),
        (sparse.csr_array(X), pa.array(y)),
        (np.ma.masked_array(X), np.ma.masked_array(y)),
        (frame.astype(str), pd.Series(y).astype(str)),
    ]
    clean = estimator.fit(X, y).predict(X)
    for inputs, target in forms:
        np.testing.assert_array_equal(estimator.fit(inputs, target).predict(inputs), clean)


@pytest.mark.long
@pytest.mark.parametrize(
    ("inputs", "target", "message"),
    [
        (with_cell(X, np.inf), y, r"X contains infinity in 1 row \(2\), in columns \[1\]"),
        (frame.mask(frame > 18, -np.inf), y, "infinity.*'rain'"),
        (X, np.ma.masked_greater(y, y.max() - 0.5), "y contains NaN or infinity in 1 row"),
        (X, pd.Series(pd.to_timedelta(y, "D")), "dates or durations"),
        (frame, pd.Series(y)[::-1], "same labels.*different order"),
        (X, with_cell(y, np.nan), r"y contains NaN or infinity in 1 row \(7\)"),
        (X, with_cell(y, -np.inf), "y contains NaN or infinity"),
        (X[:1], y[:1], "1 sample"),
        (X, y[:-1], "inconsistent numbers of samples"),
        (frame.assign(site=[f"s{k}" for k in range(40)]), y, "'site'.*identifier"),
        (frame.assign(rain=[*X[1:, 1] / 3, "<0.1"]), y, r"not numeric: \['rain'\].*<0.1"),
        (frame.assign(rain=[f"{k % 9},5" for k in range(40)]), y, "decimal commas"),
        (frame.assign(wait=pd.to_timedelta(y, "D")), y, r"not numeric: \['wait'\]"),
        (pl.DataFrame({"wait": np.arange(40).astype("m8[ms]")}), y, r"not numeric: \['wait'\]"),
        (pa.table({"wait": np.arange(40).astype("m8[ms]")}), y, r"not numeric: \['wait'\]"),
        (np.arange(40).astype("m8[D]")[:, None], y, "durations"),
        (X, ["high"] * 40, "y must be a column of numbers"),
        (X, np.column_stack([y, y]), "y has 2 columns"),
        (np.broadcast_to(0.0, (10**9, 3)), y, "1,000,000,000 rows.*limit of 5,000,000"),
        (np.broadcast_to(0.0, (40, 10**6)), y, "1,000,000 inputs.*limit of 2,000"),
    ],
)
def test_bad_data_is_refused_and_changes_nothing(estimator, inputs, target, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(inputs, target)
    with pytest.raises(NotFittedError):
        estimator.predict(X)
    before = estimator.fit(X[:, :2], y).predict(X[:, :2])
    with pytest.raises(ValueError, match=message):
        estimator.fit(inputs, target)
    np.testing.assert_array_equal(estimator.predict(X[:, :2]), before)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"hidden_layer_sizes": -1}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": 2.5}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (4, 0)}, "hidden_layer_sizes"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "weights, over the limit"),
        ({"prior": "flat"}, "prior must be one of"),
        ({"prior": "uniform"}, "needs sampler='am'"),
        ({"sampler": "am", "noise": "student"}, "Gaussian noise only"),
        ({"sampler": "am", "hidden_layer_sizes": 500}, "limited to 1,000 weights"),
        ({"boxcox_power": -1}, "boxcox_power"),
        ({"prior_scale": np.nan}, "prior_scale"),
        ({"effective_n_samples": 41}, "more than the 40 rows"),
        ({"effective_n_samples": "yes"}, "effective_n_samples"),
        ({"n_chains": 0}, "n_chains"),
        ({"n_draws": 10**8}, r"GiB, over the limit.*Lower n_draws"),
        ({"random_state": -1}, "random_state"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        quick().set_params(**parameters).fit(X, y)


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="needs an address-space limit")
def test_limits_are_checked_before_memory_is_taken():
    program = """
import resource, numpy as np, skbms
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
X = np.random.default_rng(0).normal(size=(400_000, 2))
for model in (skbms.BayesianMLPRegressor(5000, sampler="hybrid"), skbms.GAMLPRegressor(5000)):
    try:
        model.fit(X, X[:, 0])
    except ValueError as error:
        print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.count("would take about 14.9 GiB") == 2


@pytest.mark.long
@pytest.mark.parametrize(
    ("inputs", "target"),
    [
        (np.tile(X[:5], (8, 1)), np.tile(y[:5], 8)),
        (np.tile(X, 3), y),
        (X, np.full(40, 7.0)),
        (X, np.zeros(40)),
        (X, X @ [1, 2, 3]),
        (np.ones((40, 2)), y),
        (rng.normal(size=(10, 200)), y[:10]),
        (X[:2], y[:2]),
        (X * 1e200, y * 1e-200),
    ],
)
def test_degenerate_data_still_fits(estimator, inputs, target):
    error = estimator.fit(inputs, target).predict(inputs) - target
    assert abs(error).max() <= 2 * np.ptp(target) + 0.01
    if hasattr(estimator, "predict_interval"):
        assert np.isfinite(estimator.predict_interval(inputs)).all()


@pytest.mark.long
@pytest.mark.parametrize("noise", ["student", "heteroscedastic"])
def test_flexible_noise_does_not_collapse_onto_rounded_values(noise):
    inputs = np.random.default_rng(0).normal(size=(600, 2))
    grades = np.round(0.4 * inputs[:, 0] + 0.25 * np.random.default_rng(1).normal(size=600))
    model = quick(6, noise=noise, n_steps=600, target_support="auto").fit(
        inputs[:300], grades[:300]
    )
    density = model.log_predictive_density(inputs[300:], grades[300:])
    assert density.max() < 1.5  # a grade is one unit wide, so an honest density is about 1
    assert density.mean() > -1


def test_a_constant_column_takes_no_part():
    padded = np.column_stack([np.full(40, 0.1), X])
    assert quick().fit(padded, y).log_evidence_ == quick().fit(X, y).log_evidence_


@pytest.mark.long
def test_columns_renamed_or_reordered_are_refused(estimator):
    estimator.fit(frame, y)
    for changed in (frame.rename(columns={"rain": "snow"}), frame.iloc[:, ::-1]):
        with pytest.raises(ValueError, match="feature names should match"):
            estimator.predict(changed)


@pytest.mark.long
@pytest.mark.parametrize("name", ESTIMATORS)
@given(
    column=st.integers(0, 2),
    shift=st.integers(-1000, 1000),
    scale=st.sampled_from([1e-9, 0.3, 7.0, 1e9]),
    target_scale=st.sampled_from([1e-9, 0.3, 1e9]),
)
def test_units_do_not_matter(name, column, shift, scale, target_scale):
    inputs, target = np.sin(X) + X, y + np.cos(np.arange(40))
    moved = inputs.copy()
    moved[:, column] = (moved[:, column] + shift) * scale
    plain = clone(ESTIMATORS[name]).fit(inputs, target)
    scaled = clone(ESTIMATORS[name]).fit(moved, (target + shift) * target_scale)
    np.testing.assert_allclose(
        scaled.predict(moved) / target_scale - shift, plain.predict(inputs), atol=1e-4
    )
    if name != "genetic":
        widths = np.diff(scaled.predict_interval(moved)) / target_scale
        np.testing.assert_allclose(widths, np.diff(plain.predict_interval(inputs)), rtol=1e-4)
    if name == "search":
        drop = plain.cv_results_["log_evidence"] - scaled.cv_results_["log_evidence"]
        np.testing.assert_allclose(drop, 40 * np.log(target_scale), atol=1e-6)


@pytest.mark.long
@given(
    levels=st.lists(st.integers(1, 9999), min_size=2, max_size=6, unique=True),
    noise=st.sampled_from(["gaussian", "student", "heteroscedastic"]),
)
def test_quantiles_are_ordered_and_match_intervals(levels, noise):
    model, levels = quick(noise=noise).fit(X, y), np.sort(levels) / 10_000
    assert (np.diff(model.predict_quantiles(X, levels)) > 0).all()
    tail = min(levels[0], 0.49)
    expected = model.predict_quantiles(X, [tail, 1 - tail])
    np.testing.assert_allclose(model.predict_interval(X, 1 - 2 * tail), expected, rtol=1e-6)
