"""A row's forecast depends on that row alone: not on its batch, its container or a pickle."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from . import grammar, seeds
from .grammar import answers


def forms(frame):
    """The same rows, as other libraries, types and files would hold them."""
    text = [name for name in ("site", "rare") if name in frame]
    plain = frame.astype(dict.fromkeys(text, object))
    yield "polars", pl.from_pandas(plain.infer_objects())
    yield "arrow", pa.Table.from_pandas(frame, preserve_index=False)
    yield "objects", frame.astype(object)
    yield "text", frame.astype(str)
    yield "nullable", plain.convert_dtypes()
    yield "categories", frame.astype(dict.fromkeys(text, "category"))
    yield "upper case", plain.assign(site=plain["site"].astype(str).str.upper())
    yield "file", pd.read_csv(io.StringIO(frame.to_csv(index=False)))


@pytest.mark.long
@pytest.mark.parametrize("kind", grammar.KINDS)
@seeds(4, 60)
def test_tables(kind, seed):
    case = grammar.table(seed, kind)
    model, X = grammar.estimator(kind, case, seed).fit(case.X, case.y), case.X_new[:40]
    whole = answers(model, X)
    assert np.isfinite(whole).all()

    def check(got, rows, what):
        tolerance = 1e-4 * (np.ptp(whole) + 1)
        np.testing.assert_allclose(got, whole[rows], atol=tolerance, err_msg=f"{what}: {case}")

    check(answers(pickle.loads(pickle.dumps(model)), X), slice(None), "pickle")
    one_site = np.flatnonzero(X["site"] == X["site"].iloc[0])
    for rows in (np.arange(40)[::-1], [0], [7], [1, 2], one_site):
        check(answers(model, X.iloc[rows]), rows, "batch")
        for name, form in forms(X.iloc[rows]):
            check(answers(model, form), rows, name)
    if hasattr(model, "sample_y"):
        samples = model.sample_y(X, 3, random_state=0)
        for name, form in forms(X):
            np.testing.assert_allclose(
                model.sample_y(form, 3, 0), samples, 1e-4, 1e-4, err_msg=name
            )


@pytest.mark.long
@seeds(3, 40)
def test_records(seed):
    record = grammar.record(seed)
    model = grammar.forecaster(seed).fit(record[:200])
    columns = ["mean", "median", "lower", "upper"]
    whole, flat = model.forecast(record)[columns].to_numpy(), record.reset_index()
    others = (record[-12:], record[::-1], flat, pl.from_pandas(flat), pa.Table.from_pandas(flat))
    for each in (model, pickle.loads(pickle.dumps(model))):
        for form in (*others, record.astype(str), record.assign(other="x")):
            found = each.forecast(form)
            np.testing.assert_allclose(np.transpose([found[k] for k in columns]), whole, rtol=1e-6)
    # A hindcast issues all its forecasts in one batch.
    verified = model.hindcast(record, record.index[210]).forecasts[1]
    alone = model.forecast(record[:-1]).iloc[0]
    for name in ("mean", "lower", "upper"):
        assert verified[name][-1] == pytest.approx(alone[name], rel=1e-5, abs=1e-5)


@pytest.mark.long
@seeds(3, 40)
def test_networks(seed):
    table = grammar.gauges(seed)
    model, columns = grammar.forecaster(seed).fit(table), ["mean", "lower", "upper"]
    whole = model.forecast(table)[columns]
    shuffled = pickle.loads(pickle.dumps(model)).forecast(table.sample(frac=1, random_state=seed))
    pd.testing.assert_frame_equal(shuffled[columns], whole)
    for site in model.sites_:
        alone = pl.from_pandas(table.loc[[site]][-12:].reset_index())
        np.testing.assert_allclose(model.forecast(alone)[columns], whole.loc[site], rtol=1e-5)
