"""Bad arguments and odd subgroup columns in the three reports."""

from datetime import time

import pandas as pd
import polars as pl
import pytest
from report_data import patients

import polars_metrics as pm

FRAME = patients()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        *(
            ({option: "nope"}, ValueError, rf"`{option}`: there is no column 'nope'. Choose from \['fold', ")
            for option in ("pred", "y", "by", "subgroups", "weight")
        ),
        ({"subgroups": [("sex", "nope")]}, ValueError, "no column 'nope'"),
        ({"subgroups": "overall"}, ValueError, "'overall' is taken"),
        ({"subgroups": ["old & sex", ("old", "sex")]}, ValueError, "'old & sex' is taken"),
        ({"subgroups": "list"}, TypeError, "'list' is a List"),
        ({"by": 3}, TypeError, "takes a column name or a Polars expression"),
        ({"by": ["fold", pl.col("fold") + 1]}, ValueError, "'fold' twice"),
        ({"pred": pl.col("a") / 2}, TypeError, "Make it a column first"),
        ({"pred": pl.selectors.starts_with("nope")}, ValueError, "names no model"),
        ({"pred": []}, ValueError, "names no model"),
        ({"pred": ["a", "a"]}, ValueError, "twice"),
        ({"metrics": "AUC"}, ValueError, "'AUC' is not a metric .* Choose from .*'auc'"),
        ({"metrics": []}, ValueError, "is empty"),
        ({"metrics": {"mine": lambda p, w: 1}}, TypeError, "must return a Polars expression"),
        ({"metrics": {"mine": lambda p, w: p * w}}, TypeError, "one number for each group"),
        (
            {"metrics": {"mine": lambda p, w: p.metrics.roc_curve("y")}},
            TypeError,
            "one number for each group",
        ),
        ({"metrics": "net_benefit"}, ValueError, "`threshold`"),
        ({"threshold": []}, ValueError, "`threshold`"),
        ({"threshold": float("nan")}, ValueError, "`threshold`"),
        ({"rows": "all"}, ValueError, "'common', 'each'"),
        ({"min_n": -1}, ValueError, "`min_n`"),
        ({"ci": 95}, ValueError, "`ci`"),
        ({"weight": "sex"}, TypeError, "`weight` .* wrong dtype"),
        ({"weight": "cost"}, pl.exceptions.PolarsError, "a negative weight"),
        ({"y": "code"}, pl.exceptions.PolarsError, "column 'code'"),
        ({"frame": {"y": [1]}}, TypeError, "Expected a Polars DataFrame or LazyFrame"),
    ],
)
def test_bad_arguments(options, error, message):
    frame = FRAME.with_columns(pl.lit(1).alias("old & sex"), overall=1, list=pl.lit([1]))
    with pytest.raises(error, match=message):
        pm.classification_report(**{"frame": frame, "pred": "a", "y": "y", "metrics": "ppv"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give the predictions"),
        ({"survival": {4: "a"}, "incidence": {4: "a"}}, "goes with neither"),
        ({"survival": {4: "a"}, "cause": 1}, "goes with neither"),
        ({"survival": "a"}, "maps times to columns"),
        ({"survival": {4: "nope"}}, "no column 'nope'"),
        ({"survival": {-1: "a"}}, "neither negative"),
        ({"risk": "a", "metrics": "brier_at"}, r"brier_at needs .* choose from \['c_index', 'uno_c'"),
        ({"risk": "a", "cause": 0}, "0 means censored"),
    ],
)
def test_bad_survival_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        pm.survival_report(FRAME, "time", "y", **options)


def test_nan_in_a_subgroup_column_is_refused():
    frame = pl.DataFrame({"y": [1.0, 2.0], "p": [1.0, 3.0], "band": [1.0, float("nan")]})
    with pytest.raises(pl.exceptions.InvalidOperationError, match=r"\(column 'band'\) has NaN"):
        pm.regression_report(frame, "p", "y", subgroups="band")
    assert pm.regression_report(frame.fill_nan(None), "p", "y", subgroups="band")["group"].has_nulls()


def test_times_of_day_less_than_a_second_apart_are_two_subgroups():
    frame = pl.DataFrame({"y": [0, 1], "p": [0, 0], "g": [time(9), time(9, microsecond=5)]})
    report = pm.classification_report(frame, "p", "y", subgroups="g", metrics="accuracy")
    assert report["group"].to_list() == ["overall", "09:00:00", "09:00:00.000005"]


def test_the_intervals_of_pandas_are_refused_as_labels():
    frame = pl.from_pandas(pd.DataFrame({"y": [0, 1], "p": [0.2, 0.7], "age": pd.cut([30, 60], 2)}))
    for call in (
        lambda: pm.fairness_table(frame, "p", "y", sensitive="age"),
        lambda: pm.plot.roc(frame, "p", "y", by="age"),
        lambda: pm.plot.forest(pm.classification_report(frame, "p", "y", by="age", metrics="auc")),
    ):
        with pytest.raises(TypeError, match=r"'age' .* \.astype\(str\)"):
            call()


@pytest.mark.parametrize("models", [{"old": "new"}, {"new": "new"}, {"new": object()}])
def test_a_mapping_of_models_is_refused(models):
    frame = pl.DataFrame({"y": [0, 1], "old": [0.7, 0.2], "new": [0.2, 0.7]})
    for function in (pm.classification_report, pm.regression_report, pm.tally):
        with pytest.raises(TypeError, match="`pred` takes column names, not a mapping"):
            function(frame, models, "y")
    with pytest.raises(TypeError, match="`risk` takes column names, not a mapping"):
        pm.survival_report(frame, "old", "y", risk=models)
    assert pm.classification_report(frame, models.keys(), "y", metrics="auc")["n"].item() == 2


def test_a_path_is_told_how_to_become_a_frame(tmp_path):
    for path in ("days/*.parquet", tmp_path):
        with pytest.raises(TypeError, match=r"pl\.scan_parquet"):
            pm.classification_report(path, "p", "y")


def test_a_spark_frame_is_pointed_to_the_adapter():
    sql = pytest.importorskip("pyspark.sql")
    with pytest.raises(TypeError, match=r"polars_metrics\.spark: `apply`"):
        pm.regression_report(object.__new__(sql.DataFrame), "p", "y")
