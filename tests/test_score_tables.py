"""Tables of scores as people hold them: the clean result, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from skbms import compare_scores

rng = np.random.default_rng(0)
SCORES = pd.DataFrame(rng.uniform(0.6, 0.9, (6, 2)).round(3), columns=["svm", "tree"])
WIDE = SCORES.assign(repeat=[1, 1, 1, 2, 2, 2], fold=[1, 2, 3] * 2)
LONG = WIDE.melt(["repeat", "fold"], var_name="model", value_name="auc")


def saved(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


def contrast(table, **options):
    result = compare_scores(table, **{"greater_is_better": True, "n_splits": 3} | options)
    assert sorted(result.models) == ["svm", "tree"]
    return result.contrast("svm", "tree").p_better


@pytest.mark.parametrize(
    "table",
    [
        WIDE,
        WIDE.set_index(["repeat", "fold"]),
        WIDE.rename(columns={"fold": " Fold No. ", "repeat": "RUN", "svm": " svm"}),
        WIDE.sample(frac=1, random_state=0),
        WIDE.astype(str),
        WIDE.convert_dtypes(dtype_backend="pyarrow"),
        pl.from_pandas(WIDE),
        pa.Table.from_pandas(WIDE),
        SCORES.assign(seed=[42, 7, 1234, 99, 5, 8]),
        SCORES.assign(
            id=[f"Repeat{k // 3}" for k in range(6)], id2=["Fold1", "Fold2", "Fold3"] * 2
        ),
        SCORES.assign(held_out=list("abcdef")),
        {"svm": SCORES["svm"], "tree": SCORES["tree"][::-1]},
        saved(WIDE.to_csv()),
        saved(WIDE.to_csv(index=False).replace("\n", ",\n") + ",,,,\n"),
        LONG,
        saved(LONG.sample(frac=1, random_state=0).to_csv()),
        LONG.assign(metric="auc"),
    ],
)
def test_layouts_agree(table):
    assert contrast(table) == pytest.approx(contrast(SCORES))


def test_choosing_a_metric():
    tables = [
        pd.concat([SCORES.add_suffix("_AUC"), SCORES.add_suffix("_RMSE") * 2], axis=1),
        LONG.rename(columns={"auc": "AUC"}).assign(RMSE=1.5),
        pd.concat([LONG.assign(metric="AUC"), LONG.assign(metric="RMSE", auc=1.5)]),
    ]
    for table in tables:
        assert contrast(table, metric="AUC") == contrast(SCORES)
        with pytest.raises(ValueError, match=r"metrics \['AUC', 'RMSE'\]"):
            contrast(table)


def test_labels_give_the_design():
    assert contrast(WIDE, n_splits=None) == contrast(SCORES, n_splits=None, n_repeats=2)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (SCORES, {"greater_is_better": None}, "which way these scores run"),
        (SCORES, {"n_splits": None}, "needs their design"),
        (SCORES, {"n_splits": 4}, "6 scores.*4 folds"),
        (WIDE, {"n_splits": 2}, "labels show 3 folds"),
        (SCORES[:1], {}, r"'svm'.*only \['fold 1'\]"),
        (WIDE.drop(columns="tree"), {}, r"two models.*\['svm'\]"),
        ({"svm": [1.5, 2.5, 3.5], "tree": [1.5, 2.5]}, {}, "'tree' has 2 scores.*fold 3"),
        (LONG[:-1], {}, "'tree' has no row for repeat 2, fold 3"),
        (LONG.drop(columns="repeat"), {}, "'svm' has two scores on fold 1"),
        (pd.concat([WIDE, WIDE[:1]]), {}, "two rows for repeat 1, fold 1"),
        (
            SCORES.assign(tree=[0.5, "failed", 0.5, 0.5, 0.5, 0.5]),
            {},
            "'tree' has the text 'failed' on fold 2",
        ),
        (saved(WIDE.to_csv(sep=";", decimal=","), sep=";"), {}, "'svm' has the text '0,.*decimal"),
        (saved(WIDE.to_csv(sep=";")), {}, "separator"),
        (SCORES.assign(tree=np.inf), {}, "'tree' scores inf on fold 1"),
        (
            SCORES.assign(tree=1.0),
            {"transform": "logit"},
            "'tree' scores 1 on fold 1.*between 0 and 1",
        ),
        (SCORES.assign(tree=-0.5), {"transform": "log"}, "'tree' scores -0.5 on fold 1"),
        (SCORES.assign(pli=[1, 2, 3] * 2), {}, "'pli' counts from 1 to 3"),
        (pd.concat([SCORES, SCORES.mean().to_frame("mean").T]), {}, "summary rows"),
        (SCORES.T.add_prefix("fold"), {}, "Transpose"),
        (WIDE.assign(dataset=list("aaabbb")), {}, "several data sets"),
        (WIDE, {"method": "signed_rank"}, "needs a `dataset` column"),
        (SCORES, {"priors": "blog"}, "belong to method"),
        (SCORES.assign(fit_time=0.25), {}, "'fit_time' is named like a measure"),
        (SCORES.assign(TrainSeconds=0.25), {}, "'TrainSeconds' is named like a measure"),
        (SCORES.set_axis(["rmse", "mae"], axis=1), {}, "'rmse' is named like a measure"),
        (LONG.rename(columns={"auc": "fit_time"}), {}, "only measure is 'fit_time'"),
        (SCORES.assign(graine=[42, 7, 1234, 99, 5, 8]), {}, "'graine' holds whole numbers"),
        (SCORES.assign(moyenne=SCORES.mean(axis=1)), {}, "'moyenne' looks like a summary"),
        (
            pd.concat([SCORES, SCORES.agg(["mean", "std"])], ignore_index=True),
            {},
            "Row 7 is the mean",
        ),
        (SCORES.assign(fold=[1, 2, 3, 4, 5, "Moyenne"]), {}, "Row 6 has 'Moyenne'"),
        (SCORES.assign(id=[*"abcde", "Std dev"]), {}, "Row 6 has 'Std dev'"),
        (SCORES.T, {}, "Transpose"),
        (SCORES.T.add_prefix("Fold ").rename_axis("model"), {}, "Transpose"),
        (SCORES, {"metric": "r2"}, r"holds the metrics \[\]"),
        (SCORES.add_suffix("_AUC"), {"metric": "r2"}, r"holds the metrics \['AUC'\]"),
        (LONG, {"metric": "r2"}, r"holds the metrics \['auc'\]"),
        (SCORES.assign(knn="failed"), {}, "'knn' has the text 'failed'"),
        ({"svm": SCORES["svm"], "tree": SCORES["tree"].rename(lambda k: k + 1)}, {}, "other fold"),
        ("scores.csv", {}, "read_csv"),
    ],
)
def test_bad_tables(table, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        contrast(table, **options)


def test_a_model_with_no_scores_is_reported():
    with pytest.warns(UserWarning, match="'knn' has no score on any fold"):
        assert contrast(SCORES.assign(knn=np.nan)) == contrast(SCORES)


def test_a_model_is_never_dropped_for_its_name():
    percent = (100 * SCORES).round().astype(int).assign(K=[90, 91, 92, 93, 95, 91])
    summary = compare_scores(percent, greater_is_better=True, n_splits=3).summary()
    assert summary.notes[0] == "Read 3 models (svm, tree, K) on 6 folds."
    summary = compare_scores(WIDE, greater_is_better=True).summary()
    assert summary.notes[0].endswith("on 6 folds, labelled by repeat, fold.")


def test_a_header_without_rows_is_refused():
    with pytest.raises(ValueError, match="no rows of scores"):
        compare_scores({"fold": [], "a": [], "b": []}, greater_is_better=True, n_splits=5)


def test_two_whole_scores_are_not_taken_for_seeds():
    scores = {"a": [1.5, 2.5], "b": [2.0, 4.0]}
    assert compare_scores(scores, greater_is_better=True, n_splits=2).models == ["a", "b"]
